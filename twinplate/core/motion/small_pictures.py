"""Whole frames at the size and depth at which they are tracked."""

import math

import cv2
import numpy as np

from twinplate.core.geometry import Box
from twinplate.core.media.pixels import Tone, to_float, to_rgb

LONGEST_TRACKED_SIDE = 1300


def reduction_of(frame: Box) -> int:
    """How many pixels of the footage lie along one pixel of a small picture."""
    return math.ceil(max(frame.size) / LONGEST_TRACKED_SIDE)


def small_rgb(pixels: np.ndarray, tone: Tone) -> np.ndarray:
    """A picture of any depth, reduced, as (height, width, 3) uint8."""
    frame = Box.of(pixels.shape[1::-1])
    step = reduction_of(frame)
    width, height = (max(side // step, 1) for side in frame.size)
    rgb = to_rgb(pixels)[: height * step, : width * step]
    rgb = rgb if rgb.dtype == np.uint8 else to_float(rgb)
    return tone.apply(cv2.resize(rgb, (width, height), interpolation=cv2.INTER_AREA))
