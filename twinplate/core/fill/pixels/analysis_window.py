"""A box of the frame at a whole fraction of its size, so that analysis costs the same at any resolution."""

import cv2
import numpy as np
from msgspec import Struct

from twinplate.core.geometry import Box, offset, scaling, translation, values_at

WINDOW_PIXELS = 130_000
"""A window has at most so many, unless it is given a step."""


class AnalysisWindow(Struct, frozen=True):
    box: Box
    step: int
    """How many pixels of the frame lie along one of its own."""

    @classmethod
    def over(cls, box: Box, step: int = 0) -> AnalysisWindow:
        """It may stop up to a step short of the box's far sides."""
        step = step or min(int(np.ceil((np.prod(box.size) / WINDOW_PIXELS) ** 0.5)), *box.size)
        return cls(Box.of((box.size[0] // step * step, box.size[1] // step * step), box.x0, box.y0), step)

    @property
    def shape(self) -> tuple[int, int]:
        return self.box.size[1] // self.step, self.box.size[0] // self.step

    @property
    def to_frame(self) -> np.ndarray:
        return translation(*self.box.origin) @ scaling(self.step)

    @property
    def first_centre(self) -> np.ndarray:
        """Where its top left pixel lies in the frame."""
        return np.add(self.box.origin, (self.step - 1) / 2)

    def own_places(self, places: np.ndarray) -> np.ndarray:
        """(..., 2) positions in the frame, in its own pixels."""
        return offset(places, *-self.first_centre) / np.float32(self.step)

    def grid(self) -> np.ndarray:
        """Where each of its pixels lies in the frame."""
        return offset(self.step * Box.of(self.shape[::-1]).grid(), *self.first_centre)

    def values_at(self, field: np.ndarray, places: np.ndarray) -> np.ndarray:
        """One of its fields at the pixels nearest to (..., 2) positions in the frame."""
        return values_at(field, self.own_places(places))

    def reduced(self, crop: np.ndarray) -> np.ndarray:
        """From an array that starts at the box's corner."""
        crop = crop[: self.box.size[1], : self.box.size[0]]
        if self.step == 1:
            return crop
        return cv2.resize(crop, self.shape[::-1], interpolation=cv2.INTER_AREA).reshape(*self.shape, *crop.shape[2:])

    def sampled(self, crop: np.ndarray) -> np.ndarray:
        """Like `reduced`, but one pixel stands for each block, which keeps the strength of the finest detail."""
        crop = crop[: self.box.size[1], : self.box.size[0]]
        small = cv2.resize(crop, self.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
        return small.reshape(*self.shape, *crop.shape[2:])

    def any_of(self, flags: np.ndarray) -> np.ndarray:
        """Whether each of its pixels covers a true one of an array that starts at the box's corner."""
        return self.reduced(flags * np.uint16(65535)) > 0

    def resampled(self, field: np.ndarray, other: AnalysisWindow, how: int = cv2.INTER_LINEAR) -> np.ndarray:
        """One of its fields at every pixel of another window."""
        if field.shape[2:] == (2,):  # OpenCV's quick paths take one, three or four channels.
            return cv2.merge([self.resampled(part, other, how) for part in cv2.split(field)])
        matrix = (np.linalg.inv(self.to_frame) @ other.to_frame)[:2]
        flags = (cv2.INTER_NEAREST if self.step == other.step == 1 else how) | cv2.WARP_INVERSE_MAP
        whole = cv2.warpAffine(field, matrix, other.shape[::-1], flags=flags, borderMode=cv2.BORDER_REPLICATE)
        return whole.reshape(*other.shape, *field.shape[2:])

    def enlarged(self, field: np.ndarray, box: Box, how: int = cv2.INTER_LINEAR) -> np.ndarray:
        """One of its fields at every pixel of a box."""
        return self.resampled(field, AnalysisWindow(box, 1), how)
