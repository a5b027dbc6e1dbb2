"""Between the footage's size and the one at which effects are sought."""

import math

import cv2
import numpy as np

from twinplate.core.geometry import Box, Matte
from twinplate.core.media.pixels import Tone, to_float, to_rgb

LONGEST_SEARCHED_SIDE = 800


def step_of(frame: Box) -> int:
    """How many of the footage's pixels make one."""
    return math.ceil(max(frame.size) / LONGEST_SEARCHED_SIDE)


def reduced_frame(frame: Box) -> Box:
    width, height = (math.ceil(side / step_of(frame)) for side in frame.size)
    return Box.of((width, height))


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
    x0, y0 = (edge // step for edge in matte.box.origin)
    x1, y1 = (math.ceil(edge / step) for edge in matte.box.end)
    alpha = matte.over(Box(step * x0, step * y0, step * x1, step * y1))
    small = cv2.resize(alpha, (x1 - x0, y1 - y0), interpolation=cv2.INTER_AREA)
    return Matte.trimmed((small > small.max() // 2) * np.uint8(255), x0, y0)


def enlarged(matte: Matte, frame: Box) -> Matte | None:
    """A solid matte at the footage's size, with its stairs smoothed."""
    step = step_of(frame)
    box = matte.box.grown(1) & reduced_frame(frame)
    alpha = cv2.resize(matte.over(box), None, fx=step, fy=step) > 127
    large = Matte(Box(*(step * edge for edge in box)), alpha * np.uint8(255))
    return Matte.trimmed(large.over(large.box & frame), *large.box.origin)
