"""Giving a guide the texture of patches from the same picture (PatchMatch, coarse to fine)."""

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np

from twinplate.core.fill.invention.guide import Gap, Guide, mean_nearby, resized
from twinplate.core.fill.matching import blurred
from twinplate.core.fill.pixels.membrane import spread
from twinplate.core.geometry import Box, X, Y, dilated, gradients, square
from twinplate.core.kernels import kernel


class PatchMatching(NamedTuple):
    radius: int = 3
    """Of a patch. The coarser levels see to larger structure."""
    height_cost: float = 1.0
    """Of a patch that lies a hole's radius higher or lower: sky belongs beside sky, and ground beside ground."""
    texture_weight: float = 5.0
    """Matching local contrast too keeps a smooth first guess from attracting smooth patches."""
    texture_window: int = 5
    """Pixels on the side of the box over which that is averaged."""
    shallowest: float = 1.5
    """In patch radii. A hole that is no deeper is the coarsest level, since its patches all reach known pixels."""
    fewest_patches: int = 200
    """So is one whose half would leave no more than these to choose from."""
    coarsest_rounds: int = 5
    """Of searching and voting at that level, which starts from the guide and costs little."""
    finer_rounds: int = 3
    """At each finer level, which starts from the matches of the one above."""
    finer_reach: int = 8
    """Pixels. After its first round, such a level searches only so far around each match."""
    most_searched: int = 60_000
    """Pixels of hole. Larger levels take their matches from the one above, and only copy."""
    usual_cost: float = 75
    """The percentile of the costs at which a patch's vote falls to 1 / e, so that only the worst are muted."""
    faintest_vote: float = 20
    """As a power of 1 / e, so that a pixel's votes never sum to 0."""
    seam_blur: float = 1.5
    """Pixels. Coarser than this, the vote of all patches hides the seams; finer, one patch keeps the texture crisp."""
    coarse_blur: float = 2
    """Pixels of a level. After each vote, what is coarser goes back to the guide as far as that is sure."""
    fine_pull: float = 0.7
    """What is finer goes back by this share of that: enough to keep a thin line, and too little to smooth texture."""
    least_pull: float = 0.15
    """Even an unsure guide keeps one surface from growing over the others."""
    light_blur: float = 0.3
    """In depths of the hole. What is coarser is taken for light."""
    light_pull: float = 0.5
    """The share of the light that comes from the guide, however unsure that is."""
    stray_spreads: float = 3
    """Patches have strayed where they differ from the guide by so many interquartile ranges of the hole's rim."""
    least_stray: float = 0.02
    """And by this much more, however plain that is."""
    stray_blur: float = 0.7
    """Pixels. Enough to pass over grain, and too little to hide a streak."""
    self_similarity_rounds: int = 2
    """Only the commonest offsets are wanted, and they are found first."""


TUNING = PatchMatching()


@kernel
def _cost(image: np.ndarray, x: int, y: int, u: int, v: int, limit: float) -> float:
    """The squared difference of the patches at (x, y) and (u, v), or part of it once that passes the limit."""
    height, width, channels = image.shape
    radius = TUNING.radius
    left = max(-radius, -x)
    right = min(radius + 1, width - x)
    flat = image.reshape(-1)
    count = (right - left) * channels
    total = np.float32(0)
    for dy in range(max(-radius, -y), min(radius + 1, height - y)):
        here = flat[((y + dy) * width + x + left) * channels :]
        there = flat[((v + dy) * width + u + left) * channels :]
        for i in range(count):
            total += (here[i] - there[i]) * (here[i] - there[i])
        if total >= limit:
            break
    return float(total)


@kernel
def _random_step(state: int, radius: int) -> tuple[int, int, int]:
    """A linear congruential generator's next state, and from its high bits an x and a y within the radius."""
    state = (state * 1103515245 + 12345) & 0x7FFFFFFFFFFF
    side = 2 * radius + 1
    return state, (state >> 16) % side - radius, (state >> 30) % side - radius


@kernel
def _search(
    image: np.ndarray,
    targets: np.ndarray,
    usable: np.ndarray,
    match: np.ndarray,
    reach: int,
    apart: int,
    height_cost: float,
    seed: int,
) -> np.ndarray:
    """Improve each (row, column) target's match in place, and return the costs. No match is nearer than `apart`."""
    height, width = usable.shape
    costs = np.zeros((height, width), np.float32)
    state = seed + 1
    for way in (1, -1):
        for n in range(len(targets)):
            y, x = targets[n if way > 0 else len(targets) - 1 - n]
            best = _cost(image, x, y, match[y, x, X], match[y, x, Y], np.inf) + height_cost * (match[y, x, Y] - y) ** 2
            trial = 0
            radius = reach
            while radius:
                if trial < 2:  # Propagation, from the last neighbour in the column and then in the row.
                    dx, dy = (0, way) if trial == 0 else (way, 0)
                    row = min(max(y - dy, 0), height - 1)
                    column = min(max(x - dx, 0), width - 1)
                else:  # Random search, ever nearer to the best match.
                    state, dx, dy = _random_step(state, radius)
                    row, column = y, x
                    radius //= 2
                trial += 1
                u = match[row, column, X] + dx
                v = match[row, column, Y] + dy
                if 0 <= u < width and 0 <= v < height and usable[v, u] and max(abs(u - x), abs(v - y)) >= apart:
                    cost = height_cost * (v - y) ** 2
                    cost += _cost(image, x, y, u, v, best - cost)
                    if cost < best:
                        best = cost
                        match[y, x, X] = u
                        match[y, x, Y] = v
            costs[y, x] = best
    return costs


@kernel
def _vote(image: np.ndarray, hole: np.ndarray, match: np.ndarray, trust: np.ndarray, radius: int) -> None:
    """Set each pixel of the hole to the weighted mean of what the patches over it say."""
    height, width, channels = image.shape
    total = np.zeros(channels, np.float32)
    for y in range(height):
        for x in range(width):
            if hole[y, x]:
                total[:] = 0
                weight = 0.0
                for row in range(max(y - radius, 0), min(y + radius + 1, height)):
                    for column in range(max(x - radius, 0), min(x + radius + 1, width)):
                        u = match[row, column, X] + x - column
                        v = match[row, column, Y] + y - row
                        weight += trust[row, column]
                        for c in range(channels):
                            total[c] += trust[row, column] * image[v, u, c]
                for c in range(channels):
                    image[y, x, c] = total[c] / weight


def _contrast(gap: Gap, guide: Guide) -> np.ndarray:
    """(height, width, 1): how rough the picture is locally. In the hole, as the surroundings or the guide's lines."""
    clear = cv2.erode(gap.known.view(np.uint8), square(1))
    slope_x, slope_y = gradients(guide.values.mean(axis=2))
    slope = TUNING.texture_weight * (np.abs(slope_x) + np.abs(slope_y))
    window = (TUNING.texture_window, TUNING.texture_window)
    around = cv2.blur(slope * clear, window) / (cv2.blur(clear.astype(np.float32), window) + 1e-6)
    return np.maximum(spread(around[..., None], clear > 0, sweeps=1), (cv2.blur(slope, window) * ~gap.known)[..., None])


def _usable(hole: np.ndarray) -> np.ndarray:
    """Centres of the patches that lie wholly on known pixels."""
    return cv2.erode((~hole).view(np.uint8), square(TUNING.radius), borderType=cv2.BORDER_CONSTANT, borderValue=0) > 0


def _nearest_usable(usable: np.ndarray) -> np.ndarray:
    """(height, width, 2) positions."""
    unusable = (~usable).view(np.uint8)
    _, labels = cv2.distanceTransformWithLabels(unusable, cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL)
    return np.fliplr(np.argwhere(usable))[labels - 1]


def _steer(gap: Gap, guide: Guide, box: Box) -> None:
    """Draw the colours in the hole, which lies in a box, back towards the guide."""
    colours = gap.values[box.slices][..., :-1]
    away = guide.values[box.slices] - colours
    coarse = blurred(away, TUNING.coarse_blur)
    sure = guide.sureness[box.slices]
    pull = (TUNING.fine_pull * sure)[..., None] * (away - coarse) + sure.clip(TUNING.least_pull)[..., None] * coarse
    np.add(colours, pull, out=colours, where=gap.hole[box.slices][..., None])


def _box_of(hole: np.ndarray) -> Box:
    x, y, width, height = cv2.boundingRect(hole.view(np.uint8))
    return Box.of((width, height), x, y).grown(TUNING.radius) & Box.of(hole.shape[::-1])


def _matches(gap: Gap, guide: Guide, check: Callable[[], None]) -> tuple[np.ndarray, np.ndarray]:
    """For each pixel, the centre of a known patch that suits its surroundings, and how far to trust it.

    The gap's values are the guide's with the contrast after them, and are changed.
    """
    image, known, hole = gap
    usable = _usable(~known)
    match = _nearest_usable(usable)
    depth = gap.depth
    box = _box_of(hole)
    half = gap.reduced(2)
    if depth > TUNING.shallowest * TUNING.radius and _usable(~half.known).sum() > TUNING.fewest_patches:
        half_guide = Guide(resized(guide.values, half.hole.shape), resized(guide.sureness, half.hole.shape))
        coarse, coarse_trust = _matches(half, half_guide, check)
        y, x = np.mgrid[box.slices]
        doubled = 2 * coarse[y // 2, x // 2] + np.dstack([x % 2, y % 2])
        doubled = doubled.clip(0, np.subtract(hole.shape[::-1], 1))
        match[box.slices] = match[doubled[..., Y], doubled[..., X]]
        trust = np.ones(hole.shape, np.float32)
        trust[box.slices] = coarse_trust[y // 2, x // 2]
        if hole.sum() >= TUNING.most_searched:
            return match, trust
        _vote(image, hole, match, trust, TUNING.radius)
        _steer(gap, guide, box)
        reaches = [gap.reach] + [TUNING.finer_reach] * (TUNING.finer_rounds - 1)
    else:
        reaches = [gap.reach] * TUNING.coarsest_rounds
    targets = np.argwhere(cv2.dilate(hole.view(np.uint8), square(TUNING.radius)))
    for seed, reach in enumerate(reaches):
        check()
        costs = _search(image, targets, usable, match, reach, 0, TUNING.height_cost / depth**2, seed)
        usual = np.percentile(costs[hole], TUNING.usual_cost) + 1e-9
        trust = np.exp(-np.minimum(costs / usual, TUNING.faintest_vote)).astype(np.float32)
        _vote(image, hole, match, trust, TUNING.radius)
        _steer(gap, guide, box)
    return match, trust


def self_similarity(look: np.ndarray, hole: np.ndarray, apart: int) -> np.ndarray:
    """(N, 2): from each known patch, the offset to the most similar one that is at least so many pixels away."""
    usable = _usable(hole)
    targets = np.argwhere(usable)
    places = np.fliplr(targets)
    match = np.zeros((*hole.shape, 2), np.int64)
    match[usable] = np.random.default_rng(0).permutation(places)
    for seed in range(TUNING.self_similarity_rounds):
        _search(np.ascontiguousarray(look), targets, usable, match, max(hole.shape), apart, 0.0, seed)
    offsets = match[usable] - places
    return offsets[np.abs(offsets).max(axis=1) >= apart]


class Invention(NamedTuple):
    values: np.ndarray
    copied: np.ndarray
    """(height, width, 2): for each pixel of the hole, the position that its texture came from; or else its own."""


def _strayed(gap: Gap, guide: np.ndarray, made: np.ndarray) -> np.ndarray:
    """From 0 to 1, over a crop of the guide and the same of what patches made of it.

    A small plain board has too few patches of its own, and is given a piece of whatever is beside it.
    """
    rim = gap.values[dilated(gap.hole, 2) & gap.known]
    spread_of_rim = np.ptp(np.percentile(rim, (25, 75), axis=0), axis=0).max() if len(rim) else np.inf
    relief = cv2.morphologyEx(guide, cv2.MORPH_GRADIENT, square(TUNING.radius)).reshape(guide.shape)
    excess = (np.abs(blurred(made - guide, TUNING.stray_blur)) - relief).max(axis=2)
    strayed = dilated(excess > TUNING.stray_spreads * spread_of_rim + TUNING.least_stray, 2 * TUNING.radius)
    return blurred(strayed.astype(np.float32), TUNING.seam_blur)


def textured(gap: Gap, guide: Guide, check: Callable[[], None]) -> Invention:
    """The gap with its hole filled by known patches, which keep to the guide as far as that is sure."""
    if not _usable(~gap.known).any():
        return Invention(guide.values, Box.of(gap.hole.shape[::-1]).grid())
    match, trust = _matches(gap._replace(values=np.dstack([guide.values, _contrast(gap, guide)])), guide, check)
    result = guide.values.copy()
    seamless = guide.values.copy()
    _vote(result, gap.hole, match, trust, 0)
    _vote(seamless, gap.hole, match, trust, TUNING.radius)

    part = _box_of(gap.hole).slices
    crisp = result[part]
    hole = gap.hole[part]
    crisp += blurred(seamless[part] - crisp, TUNING.seam_blur)
    crisp += _strayed(gap, guide.values[part], crisp)[..., None] * (guide.values[part] - crisp)
    # Patches bring the light of their own place, and a line may have slipped by a pixel.
    light_blur = max(TUNING.light_blur * gap.depth, TUNING.coarse_blur)
    crisp += TUNING.light_pull * mean_nearby(guide.values[part] - crisp, hole, light_blur)
    structure_blur = max(TUNING.coarse_blur, guide.softness)
    crisp += guide.sureness[part][..., None] * mean_nearby(guide.values[part] - crisp, hole, structure_blur)
    return Invention(np.where(gap.hole[..., None], result, gap.values), match)
