"""A first picture of what a hole holds: right in its structure, and without texture."""

from typing import NamedTuple

import cv2
import numpy as np

from twinplate.core.fill.matching import blurred
from twinplate.core.fill.pixels.membrane import spread


def resized(array: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """A float32 picture or plane at another (height, width)."""
    if array.shape[:2] == shape:
        return array
    if array.ndim == 3 and array.shape[2] > 4:  # More than OpenCV takes.
        return np.dstack([resized(array[..., :4], shape), resized(array[..., 4:], shape)])
    how = cv2.INTER_AREA if shape[0] < array.shape[0] else cv2.INTER_LINEAR
    return cv2.resize(array, shape[::-1], interpolation=how).reshape(*shape, *array.shape[2:])


def mean_nearby(values: np.ndarray, counted: np.ndarray, sigma: float) -> np.ndarray:
    """The Gaussian mean of those of (height, width, channels) values that count; 0 far from all."""
    weight = counted.astype(np.float32)[..., None]
    step = max(int(sigma / 2), 1)  # A wide blur is as good at a smaller size.
    small = -(-counted.shape[0] // step), -(-counted.shape[1] // step)
    total, share = (blurred(resized(part, small), sigma / step) for part in (values * weight, weight))
    return resized(total / (share + 1e-9), counted.shape)


class Gap(NamedTuple):
    """A picture with a hole. It may have pixels that are neither known nor wanted."""

    values: np.ndarray
    """(height, width, channels) float32, with white near 1."""
    known: np.ndarray
    hole: np.ndarray

    @property
    def depth(self) -> float:
        """Pixels from the middle of the hole to its edge."""
        return float(np.clip(cv2.distanceTransform(self.hole.view(np.uint8), cv2.DIST_L2, 3).max(), 1, self.reach))

    @property
    def reach(self) -> int:
        return max(self.hole.shape)

    def reduced(self, factor: float) -> Gap:
        """A pixel that covers any of the hole is hole."""
        if factor <= 1:
            return self
        shape = tuple(int(np.ceil(side / factor)) for side in self.hole.shape)
        unknown, hole = (resized(flags.astype(np.float32), shape) > 0 for flags in (~self.known, self.hole))
        return Gap(resized(self.values, shape), ~unknown, hole)


class Guide(NamedTuple):
    values: np.ndarray
    """Of the whole picture."""
    sureness: np.ndarray
    """(height, width), from 0 to 1."""
    softness: float = 1
    """Pixels. It says nothing of what is finer."""

    @classmethod
    def smooth(cls, gap: Gap) -> Guide:
        """One that knows of no structure."""
        values = np.where(gap.known[..., None], gap.values, spread(gap.values, gap.known))
        return cls(values, np.zeros(gap.hole.shape, np.float32))

    def fitted_to(self, gap: Gap) -> Guide:
        """At the size of another gap, and with what that knows."""
        shape = gap.hole.shape
        values = np.where(gap.known[..., None], gap.values, resized(self.values, shape))
        return Guide(values, resized(self.sureness, shape), self.softness * shape[0] / len(self.values))
