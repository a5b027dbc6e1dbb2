"""Where each pixel of a fill came from, so that a larger picture can fetch its detail from the same place.

Addresses are (height, width, 4) float32, and count from the pixel itself. One that is all 0 is the pixel's own.
"""

import numpy as np

SHIFT = np.s_[..., :2]
"""Pixels across and down."""
FRAMES = np.s_[..., 2]
"""How many frames later."""
EYE = np.s_[..., 3]
"""1 for the other eye."""


def own_addresses(shape: tuple[int, ...]) -> np.ndarray:
    return np.zeros((*shape, 4), np.float32)


def forwarded(addresses: np.ndarray, shifts: np.ndarray, frames: int = 0, *, other_eye: bool = False) -> np.ndarray:
    """For pixels that copy others which lie so far off and have these addresses. The array is changed."""
    addresses[SHIFT] += shifts
    addresses[FRAMES] += frames
    if other_eye:
        addresses[EYE] = 1 - addresses[EYE]
    return addresses
