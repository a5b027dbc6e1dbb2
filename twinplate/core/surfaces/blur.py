"""Blur as a 2x2 covariance, in square pixels.

Covariances add as blurs follow each other, so one can also stand for the difference between two pictures. It is
then negative in any direction in which the second is the sharper.
"""

import math
from functools import cache

import cv2
import numpy as np

LEAST_VARIANCE = 0.01
"""Less cannot be seen."""
STREAK_VARIANCE = 1 / 12
"""That of an even streak one pixel long."""
MOST_SHARPENING = 6
"""Variance: a streak of eight pixels. Undoing more only rings."""
SHARPENING_DAMPING = 0.08
"""Wiener's constant, with which no detail gains more than about twofold."""


def streak(move: np.ndarray) -> np.ndarray:
    """The blur of a (2,) move while the shutter is open."""
    return STREAK_VARIANCE * np.outer(move, move)


def _axes(blur: np.ndarray) -> tuple[float, float, float]:
    """Its least variance, its greatest, and the angle of that. `np.linalg.eigh` takes ten times as long."""
    (xx, xy), (_, yy) = blur.tolist()
    spread = math.hypot((xx - yy) / 2, xy)
    return (xx + yy) / 2 - spread, (xx + yy) / 2 + spread, math.atan2(2 * xy, xx - yy) / 2


def widest(blur: np.ndarray) -> float:
    """Its greatest variance in any direction, of either sign."""
    narrow, wide, _ = _axes(blur)
    return max(-narrow, wide)


def within(blur: np.ndarray, least: float, most: float) -> np.ndarray:
    """With its variance in every direction brought into a range."""
    *variances, angle = _axes(blur)
    narrow, wide = (min(max(variance, least), most) for variance in variances)
    x, y = math.cos(angle), math.sin(angle)
    extra = wide - narrow
    return np.array([[narrow + extra * x * x, extra * x * y], [extra * x * y, narrow + extra * y * y]])


def _response(blur: np.ndarray, room: int = 1) -> np.ndarray | None:
    """By frequency, of a round Gaussian and an even streak. A kernel drawn in pixels would miss small variances.

    The kernel is `room` times as wide as the blur needs.
    """
    narrow, wide, angle = _axes(blur)
    if wide < LEAST_VARIANCE:
        return None
    narrow = max(narrow, 0)
    length = math.sqrt((wide - narrow) / STREAK_VARIANCE)
    radius = room * math.ceil(length / 2 + 2.5 * math.sqrt(narrow)) + 1
    across = np.arange(-radius, radius + 1) / (2 * radius + 1)
    down = across[:, None]
    along = across * math.cos(angle) + down * math.sin(angle)
    return np.exp(-2 * np.pi**2 * narrow * (across**2 + down**2)) * np.sinc(length * along)


@cache
def _waves(side: int) -> np.ndarray:
    """The inverse Fourier transform as a matrix, with both frequencies and places counted from the middle."""
    steps = np.arange(side) - side // 2
    return np.exp(2j * np.pi * np.outer(steps, steps) / side) / side


def _filtered(values: np.ndarray, response: np.ndarray) -> np.ndarray:
    waves = _waves(len(response))
    kernel = (waves @ response @ waves).real.astype(np.float32)
    return cv2.filter2D(values, -1, kernel, borderType=cv2.BORDER_REPLICATE).reshape(values.shape)


def as_light(values: np.ndarray) -> np.ndarray:
    """Roughly linear light, from values with a display's gamma. That is what a lens and a shutter mix."""
    return values * np.abs(values)


def from_light(light: np.ndarray) -> np.ndarray:
    return np.copysign(np.sqrt(np.abs(light)), light)


def spread_by(values: np.ndarray, blur: np.ndarray) -> np.ndarray:
    """Float32 values of any channels, averaged by the positive part of a blur."""
    response = _response(blur)
    return values if response is None else _filtered(values, response)


def softened(picture: np.ndarray, blur: np.ndarray) -> np.ndarray:
    """A float32 picture with a display's gamma, as a camera with the positive part of this blur would see it."""
    response = _response(blur)
    return picture if response is None else from_light(_filtered(as_light(picture), response))


def sharpened(picture: np.ndarray, blur: np.ndarray) -> np.ndarray:
    """With the negative part of a blur undone, as far as that can be done without ringing."""
    response = _response(within(-blur, 0, MOST_SHARPENING), room=2)
    if response is None:
        return picture
    return _filtered(picture, (response + SHARPENING_DAMPING) / (response**2 + SHARPENING_DAMPING))
