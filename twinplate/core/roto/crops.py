"""The part of a frame that holds an object, at a size that costs the same whatever the footage's."""

from typing import NamedTuple

import cv2
import numpy as np
from msgspec import Struct

from twinplate.core.geometry import Box, Matte, Size, reframe, transform, translation
from twinplate.core.media.coded import CodedPixels, Pixels
from twinplate.core.media.pixels import Tone, to_float, to_rgb

CERTAIN = 4.0
"""The log odds of a key's pixels, and against whatever lies beyond a crop."""


class Cropping(NamedTuple):
    most_pixels: int = 60_000
    """A larger crop is reduced. Its edge is found again at full size, so more would only cost time."""
    margin: float = 0.3
    """Around an object, as a share of its size: room to move, and some background to learn."""
    least_margin: int = 12
    """Pixels added to that, so that the flow has room around a small object."""
    rim: int = 4
    """Pixels along a crop's sides that can stand for the background when nothing else does."""
    least_odds: float = 0.7
    """A pixel that has been decided is at least this sure, or resampling would move the outline."""


TUNING = Cropping()


class Plate(NamedTuple):
    """A frame, of any depth."""

    pixels: Pixels
    tone: Tone

    @property
    def box(self) -> Box:
        return Box.of(self.pixels.shape[1::-1])

    def rgb(self, box: Box, size: Size) -> np.ndarray:
        """(height, width, 3): a box of it at some size, in 8 bits."""
        interpolation = cv2.INTER_AREA if np.less_equal(size, box.size).all() else cv2.INTER_LINEAR
        if isinstance(self.pixels, CodedPixels):  # Video is resized first, so that fewer pixels are coloured.
            luma = cv2.resize(self.pixels.luma[box.slices], size, interpolation=interpolation)
            return self.tone.apply(self.pixels.coloured(luma, Crop(box, size).to_frame))
        part = to_rgb(self.pixels[box.slices])
        if part.dtype != np.uint8:
            part = to_float(part)
        return self.tone.apply(cv2.resize(part, size, interpolation=interpolation))

    def padded(self, crop: Crop) -> np.ndarray:
        """The same for a crop that may reach past the frame, whose edge is then repeated."""
        shown = crop.box & self.box
        if shown == crop.box:
            return self.rgb(shown, crop.size)
        part = Crop.reduced(self.box if shown.empty else shown, crop.scale)
        return crop.warped(self.rgb(part.box, part.size), np.linalg.inv(part.to_frame))


def _carried(box: Box, matrix: np.ndarray) -> Box:
    outer_corners = np.array([box.origin, box.end]) - 0.5
    (x0, y0), (x1, y1) = np.rint(transform(matrix, outer_corners) + 0.5).astype(int).tolist()
    return Box(x0, y0, max(x1, x0 + 1), max(y1, y0 + 1))


def between(start: Box, end: Box) -> np.ndarray:
    """The 3x3 map that takes one box onto another."""
    return Crop(end, start.size).to_frame @ translation(-start.x0, -start.y0)


class Crop(Struct, frozen=True):
    """A box of a frame, and the size that it is resampled to."""

    box: Box
    size: Size

    @classmethod
    def around(cls, box: Box, frame: Box, margin: float = TUNING.margin) -> Crop:
        box = box.grown(int(margin * np.prod(box.size) ** 0.5) + TUNING.least_margin) & frame
        scale = max(1, (np.prod(box.size) / TUNING.most_pixels) ** 0.5)
        width, height = (max(int(side / scale), 1) for side in box.size)
        return cls(box, (width, height))

    @classmethod
    def reduced(cls, box: Box, scale: float) -> Crop:
        """With about `scale` pixels of the frame along one of its own."""
        width, height = (max(round(side / scale), 1) for side in box.size)
        return cls(box, (width, height))

    @property
    def scale(self) -> float:
        """The frame's pixels along one of its own."""
        return float(np.sqrt(np.prod(self.box.size) / np.prod(self.size)))

    @property
    def to_frame(self) -> np.ndarray:
        """The 3x3 map from its pixels to the frame's."""
        stretch = np.diag([*np.divide(self.box.size, self.size), 1])
        return translation(self.box.x0 - 0.5, self.box.y0 - 0.5) @ stretch @ translation(0.5, 0.5)

    @property
    def rim(self) -> np.ndarray:
        """True along its four sides."""
        flags = np.ones(self.size[::-1], bool)
        flags[TUNING.rim : -TUNING.rim, TUNING.rim : -TUNING.rim] = False
        return flags

    def slid(self, by: np.ndarray, frame: Box) -> Crop:
        """By (2,) pixels of the frame, or as far as that allows."""
        shift = np.rint(by).clip(np.subtract(frame.origin, self.box.origin), np.subtract(frame.end, self.box.end))
        return Crop(self.box.moved(*shift.astype(int).tolist()), self.size)

    def carried(self, matrix: np.ndarray) -> Crop:
        """By a 3x3 map that shifts and zooms. It may then reach past the frame."""
        return Crop(_carried(self.box, matrix), self.size)

    def in_frame(self, box: Box) -> Box:
        """Where a box of its own pixels lies."""
        return _carried(box, self.to_frame)

    def inside(self, box: Box) -> np.ndarray:
        """Whether each of its pixels lies in a box of the frame."""
        own = _carried(box, np.linalg.inv(self.to_frame)) & Box.of(self.size)
        return reframe(np.ones(own.shape, bool), own, Box.of(self.size))

    def of(self, matte: Matte) -> np.ndarray:
        """A matte's coverage in this crop, from 0 to 1."""
        return cv2.resize(to_float(matte.over(self.box)), self.size, interpolation=cv2.INTER_AREA)

    def warped(self, field: np.ndarray, from_frame: np.ndarray, outside: float | None = None) -> np.ndarray:
        """A field in this crop, given the 3x3 map from the frame to that field."""
        border = {"borderMode": cv2.BORDER_REPLICATE} if outside is None else {"borderValue": outside}
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        to_field = from_frame @ self.to_frame
        return cv2.warpAffine(field, to_field[:-1], self.size, flags=flags, **border)

    def bounds(self, flags: np.ndarray) -> Box:
        """The box in the frame around the true pixels, of which there must be some."""
        x, y, width, height = cv2.boundingRect(flags.view(np.uint8))
        return Box.around(transform(self.to_frame, np.array([(x, y), (x + width - 1, y + height - 1)])))


class Belief(Struct, frozen=True, eq=False):
    """The log of the odds that each pixel of a crop lies on an object."""

    crop: Crop
    odds: np.ndarray

    def over(self, crop: Crop) -> np.ndarray:
        return crop.warped(self.odds, np.linalg.inv(self.crop.to_frame), outside=-CERTAIN)

    @classmethod
    def settled(cls, crop: Crop, shape: np.ndarray, odds: np.ndarray) -> Belief:
        """A shape that has been decided, still with the odds' word on how sure that is."""
        sureness = np.abs(cv2.blur(odds, (3, 3))).clip(TUNING.least_odds, CERTAIN)
        return cls(crop, np.where(shape, sureness, -sureness))

    @classmethod
    def nothing(cls) -> Belief:
        return cls(Crop(Box.of((1, 1)), (1, 1)), np.full((1, 1), -CERTAIN, np.float32))

    def carried(self, matrix: np.ndarray) -> Belief:
        """By a 3x3 map that shifts and zooms."""
        return Belief(self.crop.carried(matrix), self.odds)

    def moved(self, x: int, y: int) -> Belief:
        return Belief(Crop(self.crop.box.moved(x, y), self.crop.size), self.odds)

    @property
    def box(self) -> Box | None:
        return self.crop.bounds(self.odds > 0) if (self.odds > 0).any() else None
