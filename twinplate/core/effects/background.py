"""What other frames show of the ground around a subject, and how this frame differs from that."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np
from msgspec import Struct

from twinplate.core.effects.figures import size_of
from twinplate.core.effects.ground import grey_of, masked
from twinplate.core.effects.references import BLACK, OwnCrop, aligned, references_for
from twinplate.core.effects.subject import Subjects
from twinplate.core.extent import ViewFrame
from twinplate.core.geometry import Box, Matte, dilated
from twinplate.core.motion.median_plate import take_median


class BackgroundModel(NamedTuple):
    beside: float = 2.0
    """In the subject's sizes: how far to either side effects are sought. A low sun casts a long shadow."""
    above: float = 0.25
    """And above its top."""
    below: float = 1.25
    """And below its feet, where a reflection is as tall as itself."""
    clearance: float = 0.07
    """In the subject's sizes, around a reference's own masks: what they may have missed."""
    feet: float = 0.2
    """In those sizes, from its bottom."""
    least_vacated: float = 0.4
    """A reference shows this share of the ground under those, if the subject has really moved."""
    window: float = 1.2
    """In its sizes. Where no frame shows the ground, this one's median over so wide a window stands in."""
    plain: float = 0.2
    """It is plain if its pixels stray from that by no more than this share of its brightness."""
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
        logs = np.log(np.arange(256, dtype=np.float32) + BLACK)
        return cv2.LUT(self.picture, logs) - cv2.LUT(self.plate, logs)

    @cached_property
    def smooth_pair(self) -> tuple[np.ndarray, np.ndarray]:
        """The picture and the plate, as blurred as a reflection is."""
        return cv2.blur(self.picture, (5, 5)), cv2.blur(self.plate, (5, 5))

    @cached_property
    def darkening(self) -> np.ndarray:
        return -cv2.transform(self.log_ratio, np.full((1, 3), 1 / 3))

    @cached_property
    def chance(self) -> np.ndarray:
        """The levels by which this frame could differ from the plate for no reason: noise, and a pixel's slip."""
        slope = cv2.morphologyEx(grey_of(self.plate), cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
        return cv2.addWeighted(self.spread, 1, slope, TUNING.slip, TUNING.noise, dtype=cv2.CV_32F)

    @cached_property
    def is_plain(self) -> np.ndarray:
        """Where a guessed plate is worth anything: not in a crowd or a hedge."""
        return self.spread < np.float32(TUNING.plain) * grey_of(self.plate) + BLACK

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


def surroundings(subject: Box, frame: Box) -> Box:
    size = size_of(subject)
    beside, above, below = (round(share * size) + 8 for share in (TUNING.beside, TUNING.above, TUNING.below))
    return Box(subject.x0 - beside, subject.y0 - above, subject.x1 + beside, subject.y1 + below) & frame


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


def _shows_under_feet(usable: np.ndarray, own: Matte, box: Box) -> bool:
    """Steps of the ground that were chained may have drifted, so that a subject who stood still seemed to move."""
    feet = own.box._replace(y0=round(own.box.y1 - TUNING.feet * size_of(own.box))) & own.box & box
    under = usable[feet.within(box)][own.over(feet) > 0]
    return bool(under.sum() >= TUNING.least_vacated * len(under))


def background_of(
    inputs: Subjects,
    subject: str,
    at: ViewFrame,
    own: Matte,
    box: Box,
    spoilt: Callable[[ViewFrame], Matte | None] | None = None,
) -> Background:
    """In a box around the subject's `own` matte. `spoilt` says what else of a picture is no background."""

    def unusable(other: ViewFrame) -> Matte | None:
        return Matte.union([masked(inputs, subject, other), spoilt and spoilt(other)])

    size = size_of(own.box)
    clearance = round(TUNING.clearance * size) + 2
    target = OwnCrop.of(inputs.picture(at), box, unusable(at), own.box)
    references = references_for(inputs, subject, at, own.box, box)
    if not spoilt:  # Where the subject lingers, so do its effects.
        references = [reference for reference in references if reference.is_clear]
    views = []
    for other, matrix, _ in references:
        hidden = unusable(other)
        views.append(
            aligned(inputs.picture(other), hidden and hidden.grown(clearance, inputs.extent.box), matrix, target)
        )
    if not spoilt:
        views = [view for view in views if view and _shows_under_feet(view[1], own, box)]
    plate, spread = _from_surroundings(target.picture, dilated(target.hidden, clearance), size)
    seen: np.ndarray = np.zeros(box.shape, bool)
    if any(views):
        stack, usable = map(np.array, zip(*filter(None, views), strict=True))
        take_median(stack, usable, target.picture, plate, spread)
        seen = np.logical_or.reduce(usable)
    return Background(box, target.picture, plate, spread, seen)
