"""Between the footage's size and the one at which effects are sought."""

import math

import cv2
import numpy as np

from twinplate.core.fill.reduced_plates import enlarged_box, reduced_box
from twinplate.core.geometry import Box, Matte
from twinplate.core.media.pixels import Tone, to_float, to_rgb

LONGEST_SEARCHED_SIDE = 800


def step_of(frame: Box) -> int:
    """How many of the footage's pixels make one."""
    return math.ceil(max(frame.size) / LONGEST_SEARCHED_SIDE)


def reduced_frame(frame: Box) -> Box:
    return reduced_box(frame, step_of(frame))


def reduced_picture(pixels: np.ndarray, tone: Tone) -> np.ndarray:
    """A picture of any depth, as (height, width, 3) uint8."""
    frame = Box.of(pixels.shape[1::-1])
    small = reduced_frame(frame)
    rgb = to_rgb(pixels) if pixels.dtype == np.uint8 else to_float(to_rgb(pixels))
    below = -frame.y1 % step_of(frame)
    beside = -frame.x1 % step_of(frame)
    padded = cv2.copyMakeBorder(rgb, 0, below, 0, beside, cv2.BORDER_REPLICATE)
    return tone.apply(cv2.resize(padded, small.size, interpolation=cv2.INTER_AREA))


def reduced(matte: Matte, frame: Box) -> Matte | None:
    """Solid where it covers half of a pixel."""
    step = step_of(frame)
    box = reduced_box(matte.box, step)
    small = cv2.resize(matte.over(enlarged_box(box, step)), box.size, interpolation=cv2.INTER_AREA)
    return Matte.trimmed((small > small.max() // 2) * np.uint8(255), *box.origin)


def enlarged(matte: Matte, frame: Box) -> Matte | None:
    """A solid matte at the footage's size, with its stairs smoothed."""
    step = step_of(frame)
    box = matte.box.grown(1) & reduced_frame(frame)
    alpha = cv2.resize(matte.over(box), None, fx=step, fy=step) > 127
    large = Matte(enlarged_box(box, step), alpha * np.uint8(255))
    return Matte.trimmed(large.over(large.box & frame), *large.box.origin)
