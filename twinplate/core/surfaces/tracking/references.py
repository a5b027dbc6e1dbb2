"""What the tracker looks for, and a picture in which it looks."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from twinplate.core.fill.matching import blurred
from twinplate.core.fill.plates import Masked
from twinplate.core.geometry import Box, Size, coverage, gradients, signed_distance, square, transform, translation
from twinplate.core.media.pixels import to_float
from twinplate.core.surfaces.pooling import weighted_quantile
from twinplate.core.surfaces.quads import area_of
from twinplate.core.surfaces.resampling import halvings, into, reach, to_halved, warped, warped_weight


class Framing(NamedTuple):
    """Lengths are in pixels of the level in hand, and greys run from 0 to 1."""

    surround: float = 0.65
    """So much lies round the shape, as a share of the root of its area."""
    least_surround: int = 14
    """A tiny shape has too few pixels of its own."""
    most_pixels: int = 45_000
    """A larger shape is reduced. So many already fix it to a few hundredths of a pixel."""
    coarsest: int = 22
    """Levels are halved for as long as the root of the shape's area stays above this."""
    smoothing: float = 0.8
    """Takes out grain and aliasing, and makes slopes mean something."""
    pooling: float = 2.0
    """Texture and misfit are averaged over this, since one pixel says little."""
    rim: float = 1.5
    """The edge of a sign belongs to the sign, even if it is drawn a little tight."""
    surround_say: float = 0.4
    """All that is round the shape counts this much against what is in it, so a busy background cannot take over."""
    least_surround_weight: float = 0.03
    """But a blank shape must go by its surroundings."""
    flat_share: float = 0.15
    """The slopes in the flattest so much of a reference are taken for grain."""
    grain_slopes: float = 2.5
    """A slope of so many times that is half believed."""
    faint_slopes: tuple[float, float] = (1 / 255, 5 / 255)
    """The range of that slope, from rounding to coarse grain."""


TUNING = Framing()


class GreyPyramid:
    """A (height, width) uint8 picture, which can be read on any grid."""

    def __init__(self, picture: Masked) -> None:
        self.box = Box.of(picture.pixels.shape[1::-1])
        self.grey = picture.pixels[:]
        self._greys = [self.grey]
        self._knowns = [255 - coverage(picture.hidden, self.box)]

    def on(self, to_picture: np.ndarray, size: Size) -> tuple[np.ndarray, np.ndarray]:
        """As float32 on a grid: its greys from 0 to 1, and 1 where they are known or else 0."""
        times = halvings(to_picture, size)
        while len(self._greys) <= times:
            self._greys.append(cv2.pyrDown(self._greys[-1]))
            self._knowns.append(cv2.pyrDown(self._knowns[-1]))
        grey = self._greys[times]
        to_level = to_halved(times) @ to_picture
        box = reach(to_level, size, Box.of(grey.shape[::-1]), margin=2)
        if box.empty:
            return np.zeros(size[::-1], np.float32), np.zeros(size[::-1], np.float32)
        to_crop = into(box) @ to_level
        known = cv2.erode(warped_weight(self._knowns[times][box.slices], to_crop, size), square(1)) > 230
        return blurred(warped(to_float(grey[box.slices]), to_crop, size), TUNING.smoothing), known.astype(np.float32)


def pooled_slopes(across: np.ndarray, down: np.ndarray) -> np.ndarray:
    """The mean squared slope round each pixel."""
    return blurred(across * across + down * down, TUNING.pooling)


class Level(NamedTuple):
    """A reference at one size. The arrays are (height, width) float32."""

    to_plane: np.ndarray
    grey: np.ndarray
    known: np.ndarray
    inside: np.ndarray
    """1 within the shape, and 0 round it."""
    say: np.ndarray
    """How much each pixel counts towards whether the shape is found."""
    faint: float
    """The squared slope that is as likely grain as texture."""

    @property
    def size(self) -> Size:
        return self.grey.shape[1], self.grey.shape[0]

    def resized(self, weight: np.ndarray) -> np.ndarray:
        """Weights of another level, for this one."""
        return cv2.resize(weight, self.size, interpolation=cv2.INTER_LINEAR)


def _level(sight: GreyPyramid, to_picture: np.ndarray, size: Size, pose: np.ndarray, outline: np.ndarray) -> Level:
    grey, known = sight.on(to_picture, size)
    to_plane = np.linalg.inv(pose) @ to_picture
    shape = np.zeros(grey.shape, np.uint8)
    cv2.fillPoly(shape, [np.rint(transform(np.linalg.inv(to_plane), outline).clip(-1e6, 1e6)).astype(np.int32)], 1)
    inside = (signed_distance(shape > 0) > -TUNING.rim).astype(np.float32)
    slopes = pooled_slopes(*gradients(grey))
    grain = math.sqrt(weighted_quantile(slopes, known, TUNING.flat_share))
    faint = float(np.clip(TUNING.grain_slopes * grain, *TUNING.faint_slopes)) ** 2
    texture = known * slopes / (slopes + faint)
    around = TUNING.surround_say * (texture * inside).sum() / ((texture * (1 - inside)).sum() + 1e-6)
    say = np.maximum(inside, np.float32(np.clip(around, TUNING.least_surround_weight, 1)))
    return Level(to_plane, grey, known, inside, say, faint)


class SurfaceReference(NamedTuple):
    """A surface as one picture shows it, in and around an outline."""

    levels: list[Level]
    """From the finest."""
    pose: np.ndarray
    """The 3x3 map from the plane to that picture."""
    outline: np.ndarray
    """(N, 2) on the plane."""

    @classmethod
    def of(cls, sight: GreyPyramid, pose: np.ndarray, outline: np.ndarray) -> SurfaceReference | None:
        """None if the picture shows too little of the outline or its surround."""
        frame = sight.box
        drawn = transform(pose, outline).clip(-1e6, 1e6)
        breadth = math.sqrt(min(area_of(drawn), math.prod(frame.size)))
        box = Box.around(drawn).grown(max(round(TUNING.surround * breadth), TUNING.least_surround)) & frame
        if min(box.size) < TUNING.least_surround:
            return None
        step = max(math.sqrt(math.prod(box.size) / TUNING.most_pixels), 1)
        levels: list[Level] = []
        while not levels or min(breadth, *box.size) / step >= TUNING.coarsest:
            width, height = (max(int(side / step), 2) for side in box.size)
            to_picture = translation(*box.origin) @ np.diag([step, step, 1])
            levels.append(_level(sight, to_picture, (width, height), pose, outline))
            step *= 2
        return cls(levels, pose, outline)

    @property
    def step(self) -> float:
        """Pixels of its picture to one of its finest level."""
        to_picture = self.pose @ self.levels[0].to_plane
        return float(to_picture[0, 0] / to_picture[2, 2])
