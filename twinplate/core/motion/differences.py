"""What has changed between two aligned pictures, beyond a pixel's slip and a change of light."""

from functools import reduce

import cv2
import numpy as np

from twinplate.core.geometry import square

GAIN_FLOOR = np.float32(8)
"""Levels added before brightnesses are divided, since the ratio of two blacks is noise."""


def levels_beyond(picture: np.ndarray, reference: np.ndarray, shared: np.ndarray, step: int) -> np.ndarray:
    """(height, width) uint8: how far each pixel lies outside the range of the reference's pixels near it.

    Both are 8-bit RGB. Their light is matched where `shared` is true, on one pixel in `step` each way.
    """
    here, there = (cv2.blur(rgb, (3, 3)) for rgb in (picture, reference))
    sampled = np.s_[::step, ::step]
    wanted, found = (rgb[sampled][shared[sampled]] + GAIN_FLOOR for rgb in (here, there))
    if len(wanted):
        there = cv2.transform(there, np.diag(np.median(wanted / found, axis=0)))
    above = cv2.subtract(here, cv2.dilate(there, square(1)))
    below = cv2.subtract(cv2.erode(there, square(1)), here)
    return reduce(np.maximum, cv2.split(cv2.max(above, below)))
