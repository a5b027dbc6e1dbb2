"""Carrying bricks, planks and windows across a hole in step.

A pattern shows as offsets by which the hole's surroundings match the picture. Copies by those offsets are blended.
"""

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np

from twinplate.core.fill.invention.guide import Gap, Guide, mean_nearby, resized
from twinplate.core.fill.matching import blurred
from twinplate.core.fill.pixels.blending import add_weighted
from twinplate.core.fill.pixels.membrane import spread
from twinplate.core.geometry import Box, reframe, square


class Repetition(NamedTuple):
    """Lengths are in depths of the hole, unless they are pixels. Likeness is 1 for a perfect match, and 0 by chance."""

    most_pixels: int = 130_000
    """Of the picture. A larger one is worked on at a smaller size."""
    light_blur: float = 0.67
    """What is coarser is taken for light, which need not repeat."""
    surround: float = 0.4
    """The surroundings count less and less over this distance from the hole."""
    least_length: float = 4
    """Pixels, for both of those."""
    longest_offset: float = 0.6
    """Of the picture's side. Beyond that, too little overlaps."""
    least_overlap: float = 0.25
    """The share of the surroundings that an offset must be tried on."""
    least_cover: float = 0.2
    """The share of the hole that it must have something for."""
    least_likeness: float = 0.25
    """Below this, it is not worth a closer look."""
    peak_radius: int = 3
    """Pixels within which an offset must be the best."""
    least_dip: float = 0.5
    """Likeness must fall by this share on setting out for an offset. Otherwise that only runs along a line."""
    offsets: int = 16
    """Several are needed to reach all of a hole, and each costs a copy."""
    noise: float = 0.007
    """A pattern that is fainter than this is none."""
    coarseness: int = 4
    """How a copy meets the surroundings is spread over the hole on a grid of so many pixels."""
    ring_pull: float = 0.3
    """How firmly that keeps to each cell, so that one bad cell is averaged away."""
    even_miss: float = 0.42
    """A copy that is this far from a likeness of 1 counts as much as the lines do."""
    decisiveness: float = 10
    """The power by which that tips either way, since half of a window is worse than all or none."""
    edge_blur: float = 2
    """Pixels over which a copy fades towards what it lacks."""
    share_blur: float = 0.25
    """The choice between copies and lines changes no faster than this."""


TUNING = Repetition()


def _likeness(pattern: np.ndarray, gap: Gap, surround: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For every offset, with none in the middle: how well the surroundings match, and how much of the hole it fills."""
    height, width = gap.hole.shape
    shape = [cv2.getOptimalDFTSize(int((1 + TUNING.longest_offset) * side) + 1) for side in (height, width)]

    def spectrum(plane: np.ndarray) -> np.ndarray:
        return cv2.dft(np.pad(plane.astype(np.float32), ((0, shape[0] - height), (0, shape[1] - width))))

    def correlated(there: np.ndarray, here: np.ndarray) -> np.ndarray:
        product = cv2.mulSpectrums(there, here, 0, conjB=True)
        return np.fft.fftshift(cv2.idft(product, flags=cv2.DFT_REAL_OUTPUT | cv2.DFT_SCALE))

    grey = pattern.mean(axis=2) * gap.known
    known = spectrum(gap.known)
    weight = spectrum(surround)
    overlap = correlated(known, weight)
    shared = correlated(spectrum(grey), spectrum(grey * surround))
    power = correlated(spectrum(grey**2), weight) + correlated(known, spectrum(grey**2 * surround))
    tried = overlap > TUNING.least_overlap * surround.sum()
    likeness = np.divide(2 * shared, power + overlap * TUNING.noise**2, out=np.zeros_like(shared), where=tried)
    return likeness, correlated(known, spectrum(gap.hole)) / gap.hole.sum()


def _offsets(likeness: np.ndarray, cover: np.ndarray, depth: float) -> list[tuple[int, int, float]]:
    """The most useful, as x, y and likeness."""
    peaks = likeness == cv2.dilate(likeness, square(TUNING.peak_radius))
    rows, columns = np.nonzero(peaks & (cover > TUNING.least_cover) & (likeness > TUNING.least_likeness))
    scores = likeness[rows, columns]
    middle = np.array(likeness.shape)[:, None] // 2
    moves = np.array([rows, columns]) - middle
    start = moves * np.minimum(depth / np.hypot(*moves), 1)
    on_the_way = (np.rint(middle + share * start).astype(int) for share in np.linspace(0.1, 1, 16))
    dips = 1 - np.min([likeness[tuple(places)] for places in on_the_way], axis=0) / scores
    ranked = np.argsort(-scores * cover[rows, columns] ** 0.25, kind="stable")
    best = ranked[dips[ranked] > TUNING.least_dip][: TUNING.offsets]
    return [(int(moves[1, n]), int(moves[0, n]), float(scores[n])) for n in best]


def _spread_coarsely(values: np.ndarray, weight: np.ndarray) -> np.ndarray:
    small = tuple(-(-side // TUNING.coarseness) for side in weight.shape)
    share = resized(weight, small)
    means = resized(values * weight[..., None], small) / (share[..., None] + 1e-9)
    return resized(spread(means, TUNING.ring_pull * share + 1e-6), weight.shape)


def repeated(whole: Gap, lines: Guide, check: Callable[[], None]) -> Guide:
    """The guide, with copies of the picture's pattern wherever it has one."""
    gap = Gap(lines.values, whole.known, whole.hole).reduced((whole.hole.size / TUNING.most_pixels) ** 0.5)
    depth = gap.depth
    everywhere = np.ones_like(gap.hole)
    pattern = gap.values - mean_nearby(gap.values, everywhere, max(TUNING.light_blur * depth, TUNING.least_length))
    distance = cv2.distanceTransform((~gap.hole).view(np.uint8), cv2.DIST_L2, 3)
    surround = gap.known * np.exp(-(distance / max(TUNING.surround * depth, TUNING.least_length)).clip(0, 20))
    if not (offsets := _offsets(*_likeness(pattern, gap, surround), depth)):
        return lines

    picture = Box.of(gap.hole.shape[::-1])
    box = Box.around(np.fliplr(np.argwhere(gap.hole))).grown(3 * TUNING.coarseness) & picture
    own = Gap(*(part[box.slices] for part in gap))
    own_pattern = pattern[box.slices]
    total = np.zeros_like(own.values)
    weight = np.zeros(box.shape, np.float32)
    best = np.zeros(box.shape, np.float32)
    for x, y, likeness in offsets:
        check()
        copy, copied_pattern, present = (reframe(a, picture, box.moved(x, y)) for a in (gap.values, pattern, gap.known))
        squares = np.mean([(copied_pattern - own_pattern) ** 2, copied_pattern**2 + own_pattern**2], axis=3)
        error, power = cv2.split(_spread_coarsely(np.dstack(list(squares)), present * surround[box.slices]))
        local_miss = (error + 2 * TUNING.noise**2) / (power + 2 * TUNING.noise**2)
        merit = present * TUNING.even_miss / np.sqrt(local_miss * (1.01 - min(likeness, 1)))
        copy += _spread_coarsely(own.values - copy, (present & own.known).astype(np.float32))
        share = blurred(present.astype(np.float32), TUNING.edge_blur) ** 4 * merit**TUNING.decisiveness
        add_weighted(total, share, copy)
        weight += share
        best = np.maximum(best, merit)

    offered = own.hole & (weight > 1e-12)
    odds = mean_nearby(best[..., None], offered, TUNING.share_blur * depth)[..., 0] ** TUNING.decisiveness
    share = resized(reframe(offered * odds / (1 + odds), box, picture), whole.hole.shape)
    copies = gap.values.copy()
    copies[box.slices][offered] = total[offered] / weight[offered, None]
    values = lines.values.copy()
    add_weighted(values, share * whole.hole, resized(copies, whole.hole.shape) - values)
    return Guide(values, np.maximum(lines.sureness, share), lines.softness)
