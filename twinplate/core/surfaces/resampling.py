"""Reading one picture on the grid of another."""

import cv2
import numpy as np

from twinplate.core.geometry import Box, Size, transform, translation
from twinplate.core.surfaces.quads import is_in_front, magnification

MOST_SKIPPING = 1.5
"""A picture is halved until a step on the grid crosses no more of its pixels than this, or it would alias."""


def warped(values: np.ndarray, to_values: np.ndarray, size: Size, how: int = cv2.INTER_LINEAR) -> np.ndarray:
    """On a grid of this size, given the 3x3 map from the grid to the values. Their edge pixels carry on outwards."""
    flags = how | cv2.WARP_INVERSE_MAP
    result = cv2.warpPerspective(values, to_values, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)
    return result.reshape(*size[::-1], *values.shape[2:])


def warped_weight(weight: np.ndarray, to_weight: np.ndarray, size: Size) -> np.ndarray:
    """As `warped`, but 0 beyond the edges."""
    return cv2.warpPerspective(weight, to_weight, size, flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)


def halvings(to_values: np.ndarray, size: Size) -> int:
    """How often a picture must be halved to be read on a grid."""
    step = magnification(to_values, np.divide(size, 2))
    return int(np.clip(np.ceil(np.log2(step / MOST_SKIPPING + 1e-9)), 0, 12))


def to_halved(times: int) -> np.ndarray:
    """The 3x3 map from a picture to what so many `cv2.pyrDown` make of it."""
    return np.diag([0.5**times, 0.5**times, 1])


def resampled(values: np.ndarray, to_values: np.ndarray, size: Size) -> np.ndarray:
    """As `warped`, as sharply as can be without aliasing."""
    times = halvings(to_values, size)
    layers = values.shape[2:]
    for _ in range(times):
        values = cv2.pyrDown(values)
    values = values.reshape(*values.shape[:2], *layers)
    return warped(values, to_halved(times) @ to_values, size, cv2.INTER_CUBIC)


def reach(to_picture: np.ndarray, size: Size, frame: Box, margin: int = 0) -> Box:
    """The part of a picture that a grid covers, with a margin."""
    corners = Box.of(size).corners
    if not is_in_front(to_picture, corners):
        return frame
    return Box.around(transform(to_picture, corners).clip(-1e6, 1e6)).grown(margin) & frame


def into(box: Box) -> np.ndarray:
    """The 3x3 map from a picture to an array that covers a box of it."""
    return translation(-box.x0, -box.y0)
