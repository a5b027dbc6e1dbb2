"""The part of a frame that holds an object, at a size that costs the same whatever the footage's."""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np
from msgspec import Struct

from twinplate.core.geometry import Box, Matte, Size, transform, translation
from twinplate.core.media.pixels import Tone, to_float, to_rgb

MOST_PIXELS = 60_000
OUTSIDE = -4.0
"""The log odds of whatever lies beyond a crop."""


class Plate(NamedTuple):
    """A frame, of any depth."""

    pixels: np.ndarray
    tone: Tone

    @property
    def box(self) -> Box:
        return Box.of(self.pixels.shape[1::-1])

    def rgb(self, box: Box, size: Size) -> np.ndarray:
        """A box of it at some size, in 8 bits."""
        part = to_rgb(self.pixels[box.slices])
        how = cv2.INTER_AREA if size[0] <= box.size[0] and size[1] <= box.size[1] else cv2.INTER_LINEAR
        return self.tone.apply(cv2.resize(part if part.dtype == np.uint8 else to_float(part), size, interpolation=how))


class Crop(Struct, frozen=True):
    box: Box
    size: Size

    @classmethod
    def around(cls, box: Box, frame: Box, margin: float = 0.3) -> Crop:
        box = box.grown(int(margin * np.prod(box.size) ** 0.5) + 12) & frame
        scale = max(1, (np.prod(box.size) / MOST_PIXELS) ** 0.5)
        return cls(box, (max(int(box.size[0] / scale), 1), max(int(box.size[1] / scale), 1)))

    @property
    def scale(self) -> float:
        """The frame's pixels along one of its own."""
        return float(np.sqrt(np.prod(self.box.size) / np.prod(self.size)))

    @property
    def to_frame(self) -> np.ndarray:
        stretch = np.diag([*np.divide(self.box.size, self.size), 1])
        return translation(self.box.x0 - 0.5, self.box.y0 - 0.5) @ stretch @ translation(0.5, 0.5)

    def slid(self, by: np.ndarray, frame: Box) -> Crop:
        """As far as the frame allows."""
        shift = np.rint(by).clip(np.subtract(frame[:2], self.box.origin), np.subtract(frame[2:], self.box[2:]))
        return Crop(self.box.moved(*shift.astype(int).tolist()), self.size)

    def of(self, matte: Matte) -> np.ndarray:
        """A matte's coverage in this crop, from 0 to 1."""
        return cv2.resize(to_float(matte.over(self.box)), self.size, interpolation=cv2.INTER_AREA)

    def warped(self, field: np.ndarray, from_frame: np.ndarray, outside: float | None = None) -> np.ndarray:
        """A field in this crop, given the map from the frame to that field."""
        border = {"borderMode": cv2.BORDER_REPLICATE} if outside is None else {"borderValue": outside}
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(field, (from_frame @ self.to_frame)[:2], self.size, flags=flags, **border)

    def bounds(self, flags: np.ndarray) -> Box:
        """The box in the frame around the true pixels, of which there must be some."""
        x, y, width, height = cv2.boundingRect(flags.view(np.uint8))
        return Box.around(transform(self.to_frame, np.array([(x, y), (x + width - 1, y + height - 1)])))


class Belief(Struct, frozen=True, eq=False):
    """The log of the odds that each pixel of a crop lies on an object."""

    crop: Crop
    odds: np.ndarray

    def over(self, crop: Crop) -> np.ndarray:
        return crop.warped(self.odds, np.linalg.inv(self.crop.to_frame), OUTSIDE)

    @classmethod
    def settled(cls, crop: Crop, shape: np.ndarray, odds: np.ndarray) -> Belief:
        """A shape that has been decided, still with the odds' word on how sure that is."""
        return cls(crop, np.where(shape, 1, -1).astype(np.float32) * np.abs(cv2.blur(odds, (3, 3))).clip(0.7, -OUTSIDE))

    def moved(self, x: int, y: int) -> Belief:
        return Belief(Crop(self.crop.box.moved(x, y), self.crop.size), self.odds)

    @property
    def box(self) -> Box | None:
        return self.crop.bounds(self.odds > 0) if (self.odds > 0).any() else None
