"""What other frames show of the ground around a subject, and how this frame differs from that."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np
from msgspec import Struct

from twinplate.core.effects.figures import expected, size_of
from twinplate.core.effects.ground import grey_of, ground_maps, masked, probes_of, refined, underfoot
from twinplate.core.effects.subject import Subjects
from twinplate.core.extent import ViewFrame
from twinplate.core.fitting import robust_least_squares
from twinplate.core.geometry import Box, Matte, coverage, dilated, transform, translation, values_at
from twinplate.core.kernels import kernel
from twinplate.core.motion.flow import dense_flow


class BackgroundModel(NamedTuple):
    beside: float = 2.0
    """In the subject's sizes: how far to either side effects are sought. A low sun casts a long shadow."""
    above: float = 0.25
    """And above its top."""
    below: float = 1.25
    """And below its feet, where a reflection is as tall as itself."""
    gaps: tuple[int, ...] = (2, 4, 7, 11, 16, 22, 30, 42, 60)
    """The frames that may be compared. Near ones align best, and far ones see under what moves slowly."""
    references: int = 7
    """At most. Their median hides what passes through fewer than half."""
    fewest_references: int = 4
    """If fewer have been cleared, the others make up the number."""
    cleared: float = 0.6
    """A frame is worth comparing once the subject has moved this share of its width over the ground."""
    least_overlap: float = 0.3
    """And for as long as it shows this share of the area."""
    clearance: float = 0.07
    """In the subject's sizes, around a reference's own masks: what they may have missed."""
    window: float = 1.2
    """In its sizes. Where no frame shows the ground, this one's median over so wide a window stands in."""
    light_samples: int = 1200
    """Pixels on which a reference's light is matched."""
    light_stiffness: float = 3
    """In samples' worth: holds that gain even where little is shared."""
    black: float = 10.0
    """In 8-bit levels, added before ratios are taken, since those of near-blacks are noise."""
    noise: float = 2.5
    """In levels: what the references are taken to differ by, even if they do not."""
    slip: float = 0.3
    """The share of the range of a pixel's neighbours that misalignment adds to that."""
    convincing: float = 1.5
    """A change of so many times that is as likely real as not."""
    tint: float = 4
    """The sky tints a shadow, so one colour may darken so many times less than their mean."""
    tint_noise: float = 0.04
    """And by this much less again, in a faint one."""
    lone_spread: float = 6.0
    """And what one alone is taken to err by."""


TUNING = BackgroundModel()


class Background(Struct, frozen=True, eq=False, dict=True):
    """Its arrays cover `box`."""

    box: Box
    picture: np.ndarray
    """This frame, as uint8 RGB, slightly blurred."""
    plate: np.ndarray
    """The median of the references, likewise."""
    spread: np.ndarray
    """How far they lie from that, in levels."""
    seen: np.ndarray
    """Where other frames show the pixel. Elsewhere the plate is a guess from the surroundings."""

    @cached_property
    def log_ratio(self) -> np.ndarray:
        """Per colour. It is negative where this frame is darker."""
        logs = np.log(np.arange(256, dtype=np.float32) + TUNING.black)
        return cv2.LUT(self.picture, logs) - cv2.LUT(self.plate, logs)

    @cached_property
    def darkening(self) -> np.ndarray:
        return -cv2.transform(self.log_ratio, np.full((1, 3), 1 / 3))

    @cached_property
    def chance(self) -> np.ndarray:
        """The levels by which this frame could differ from the plate for no reason: noise, and a pixel's slip."""
        slope = cv2.morphologyEx(grey_of(self.plate), cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
        return cv2.addWeighted(self.spread, 1, slope, TUNING.slip, TUNING.noise, dtype=cv2.CV_32F)

    @cached_property
    def difference(self) -> np.ndarray:
        """The greatest of any colour, in levels."""
        return np.maximum.reduce(cv2.split(cv2.absdiff(self.picture, self.plate)))

    @cached_property
    def change(self) -> np.ndarray:
        """That, in multiples of what chance could give."""
        return self.difference / self.chance

    @cached_property
    def certainty(self) -> np.ndarray:
        """From 0 to 1: that a pixel has really changed."""
        return self.change**2 / (self.change**2 + TUNING.convincing**2)

    @cached_property
    def shade(self) -> np.ndarray:
        """The darkening that is certain, and that takes from every colour as a shadow does. Below 0 is brighter."""
        least = -np.maximum.reduce(cv2.split(self.log_ratio))
        most = np.maximum(TUNING.tint * least + TUNING.tint_noise, 0)
        return self.certainty * np.minimum(self.darkening, most)

    @cached_property
    def contrast(self) -> np.ndarray:
        """Any change that is certain, as a log ratio."""
        return self.certainty * np.maximum.reduce(cv2.split(np.abs(self.log_ratio)))

    @cached_property
    def excess_contrast(self) -> np.ndarray:
        """Above its mean, so that a cast gains nothing by being large."""
        return self.contrast - self.contrast.mean()


def surroundings(subject: Box, frame: Box) -> Box:
    size = size_of(subject)
    beside, above, below = (round(share * size) + 8 for share in (TUNING.beside, TUNING.above, TUNING.below))
    return Box(subject.x0 - beside, subject.y0 - above, subject.x1 + beside, subject.y1 + below) & frame


class _Reference(NamedTuple):
    at: ViewFrame
    matrix: np.ndarray
    """The ground's map into it."""
    travel: float
    """How far the subject has moved over the ground by then, in its own widths."""


def _foot(box: Box) -> np.ndarray:
    return np.array([(box.x0 + box.x1) / 2, box.y1])


def _candidates(inputs: Subjects, subject: str, at: ViewFrame, way: int, own: Box) -> Iterator[_Reference]:
    """On one side, the nearest first."""
    shot = inputs.extent
    box = surroundings(own, shot.box)
    width, height = box.size
    corners = box.grid()[:: height // 6 + 1, :: width // 6 + 1].reshape(-1, 2)
    for other, matrix in itertools.islice(ground_maps(inputs, subject, at, way), TUNING.gaps[-1]):
        if abs(other.frame - at.frame) in TUNING.gaps or not shot.has(other.later(way)):
            places = transform(matrix, corners)
            if ((places >= 0) & (places < shot.box.size)).all(axis=1).mean() < TUNING.least_overlap:
                return
            there = expected(inputs, subject, other)
            travel = np.hypot(*transform(matrix, _foot(own)) - _foot(there.box)) if there else np.inf
            yield _Reference(other, matrix, travel / own.size[0])


def _references(inputs: Subjects, subject: str, at: ViewFrame, own: Box) -> list[_Reference]:
    """The nearest frames in which the subject has moved away, from both sides in turn; or else the best there are."""
    sides = [_candidates(inputs, subject, at, way, own) for way in (-1, 1)]
    cleared: list[_Reference] = []
    lingering: list[_Reference] = []
    for reference in filter(None, itertools.chain.from_iterable(itertools.zip_longest(*sides))):
        (cleared if reference.travel > TUNING.cleared else lingering).append(reference)
        if len(cleared) == TUNING.references:
            break
    lingering.sort(key=lambda reference: -reference.travel)
    return cleared + lingering[: max(TUNING.fewest_references - len(cleared), 0)]


@kernel
def _take_median(stack: np.ndarray, usable: np.ndarray, own: np.ndarray, plate: np.ndarray, spread: np.ndarray) -> None:
    """Where any of (references, height, width, 3) pictures is usable, take that of middle brightness as the plate.

    Of two in the middle, it takes the one that is more like this frame's `own`.
    """
    count, height, width, _ = stack.shape
    sums = np.empty(count, np.int32)
    order = np.empty(count, np.int32)
    for y in range(height):
        for x in range(width):
            found = 0
            for n in range(count):
                if usable[n, y, x]:
                    total = np.int32(stack[n, y, x, 0]) + np.int32(stack[n, y, x, 1]) + np.int32(stack[n, y, x, 2])
                    place = found
                    while place and sums[place - 1] > total:
                        sums[place] = sums[place - 1]
                        order[place] = order[place - 1]
                        place -= 1
                    sums[place] = total
                    order[place] = n
                    found += 1
            if not found:
                continue
            wanted = np.int32(own[y, x, 0]) + np.int32(own[y, x, 1]) + np.int32(own[y, x, 2])
            low, high = (found - 1) // 2, found // 2
            middle = low if abs(sums[low] - wanted) < abs(sums[high] - wanted) else high
            for c in range(3):
                plate[y, x, c] = stack[order[middle], y, x, c]
            # The narrowest range that holds a majority.
            majority = found // 2
            narrowest = 765
            for first in range(found - majority):
                narrowest = min(narrowest, sums[first + majority] - sums[first])
            spread[y, x] = min(narrowest // 3, 254) if found > 1 else TUNING.lone_spread


def _relit(aligned: np.ndarray, picture: np.ndarray, shared: np.ndarray) -> np.ndarray | None:
    """A reference in this frame's light. A lens darkens its corners, so the gain is a smooth field."""
    height, width = shared.shape
    step = int(np.sqrt(shared.size / TUNING.light_samples)) + 1
    some = shared[::step, ::step]
    x, y = np.moveaxis(2 * Box.of(some.shape[::-1]).grid() / some.shape[::-1] - 1, 2, 0)
    basis = np.dstack([np.ones_like(x), x, y, x * x, x * y, y * y])
    if some.sum() < 4 * basis.shape[2]:
        return None
    ratios = np.log((picture[::step, ::step][some] + TUNING.black) / (aligned[::step, ::step][some] + TUNING.black))
    start = np.zeros((basis.shape[2], 3))
    start[0] = np.median(ratios, axis=0)
    stiffness = np.array([1e-3, *[TUNING.light_stiffness] * (basis.shape[2] - 1)])
    terms, _ = robust_least_squares(basis[some], ratios, start=start, stiffness=stiffness, tolerance=0.01, rounds=2)
    gain = cv2.resize(np.exp(basis @ terms).astype(np.float32), (width, height))
    black = (TUNING.black,) * 3
    return cv2.subtract(cv2.multiply(cv2.add(aligned, black, dtype=cv2.CV_32F), gain), black, dtype=cv2.CV_8U)


def _warped(picture: np.ndarray, matrix: np.ndarray, box: Box, border: int = cv2.BORDER_REPLICATE) -> np.ndarray:
    return cv2.warpPerspective(picture, matrix, box.size, None, cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, border)


def _softened(rgb: np.ndarray) -> np.ndarray:
    """So that grain, and slight misalignment, are no change."""
    return cv2.GaussianBlur(rgb, (3, 3), 0)


def _from_surroundings(picture: np.ndarray, hidden: np.ndarray, size: float) -> tuple[np.ndarray, np.ndarray]:
    """A plate and its spread from this frame alone: the colour that most of the ground nearby has."""
    height, width = hidden.shape
    side = 11
    step = max(TUNING.window * size / side, 1)
    cells = max(round(width / step), 1), max(round(height / step), 1)
    small = cv2.resize(picture, cells, interpolation=cv2.INTER_NEAREST_EXACT)
    gap = cv2.resize(hidden.view(np.uint8), cells, interpolation=cv2.INTER_NEAREST_EXACT)
    if not gap.all():
        _, nearest = cv2.distanceTransformWithLabels(gap, cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL)
        small = small[gap == 0][nearest - 1]
    plate = cv2.medianBlur(small, side)
    spread = cv2.medianBlur(grey_of(cv2.absdiff(small, plate)), side)
    return cv2.resize(plate, (width, height)), cv2.resize(cv2.add(spread, spread), (width, height))


def background_of(
    inputs: Subjects, subject: str, at: ViewFrame, own: Matte, spoilt: Callable[[ViewFrame], Matte | None] | None = None
) -> Background:
    """Around the subject's `own` matte. `spoilt` says what else of a picture is no background."""
    frame = inputs.extent.box
    box = surroundings(own.box, frame)
    picture = _softened(inputs.picture(at)[box.slices])
    grey = grey_of(picture)
    hidden = coverage(Matte.union([masked(inputs, subject, at), spoilt and spoilt(at)]), box) > 0
    probes = underfoot(probes_of(grey, hidden), own.box.moved(-box.x0, -box.y0))
    clearance = round(TUNING.clearance * size_of(own.box)) + 2
    references = _references(inputs, subject, at, own.box)
    if not spoilt:  # Where the subject lingers, so do its effects.
        references = [reference for reference in references if reference.travel > TUNING.cleared]
    stack = []
    usable = []
    for other, matrix, _ in references:
        rgb = inputs.picture(other)
        unusable = Matte.union([masked(inputs, subject, other), spoilt and spoilt(other)])
        clear = 255 - coverage(unusable and unusable.grown(clearance, frame), frame)
        # Steps that were chained have drifted.
        matrix = matrix @ translation(*box.origin)
        shown = _warped(clear, matrix, box, cv2.BORDER_CONSTANT) == 255
        flow = dense_flow(grey, np.where(shown & ~hidden, _warped(grey_of(rgb), matrix, box), grey))
        matrix = matrix @ refined(np.eye(3), flow, probes.weighted(values_at(shown, probes.places)))
        shown = _warped(clear, matrix, box, cv2.BORDER_CONSTANT) == 255
        if (lit := _relit(_softened(_warped(rgb, matrix, box)), picture, shown & ~hidden)) is not None:
            stack.append(lit)
            usable.append(shown)
    plate, spread = _from_surroundings(picture, dilated(hidden, clearance), size_of(own.box))
    seen = np.any(usable, axis=0) if usable else np.zeros(box.shape, bool)
    if stack:
        _take_median(np.array(stack), np.array(usable), picture, plate, spread)
    return Background(box, picture, plate, spread, seen)
