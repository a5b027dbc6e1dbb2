"""Mixing float32 pictures by one weight for each pixel, which numpy does slowly for want of a long last axis."""

import cv2
import numpy as np

from twinplate.core.kernels import kernel


def copy_where(flags: np.ndarray, source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Copy pixels into the target where the (height, width) flags are true, and return it."""
    cv2.copyTo(source.astype(target.dtype, copy=False), flags.view(np.uint8), target)
    return target


def chosen(flags: np.ndarray, source: np.ndarray, otherwise: np.ndarray) -> np.ndarray:
    """A new picture: the source where the flags are true."""
    return copy_where(flags, source, otherwise.copy())


@kernel
def add_weighted(total: np.ndarray, weight: np.ndarray, values: np.ndarray) -> None:
    """Add (height, width, channels) values, each times its (height, width) weight, to the total in place."""
    height, width, channels = total.shape
    for y in range(height):
        for x in range(width):
            if weight[y, x]:
                for c in range(channels):
                    total[y, x, c] += weight[y, x] * values[y, x, c]
