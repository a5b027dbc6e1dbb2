"""Mixing float32 pictures by one weight for each pixel, which numpy does slowly for want of a long last axis."""

from __future__ import annotations

import cv2
import numpy as np

from twinplate.core.kernels import kernel


def copy_where(flags: np.ndarray, source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """In place, and returns the target."""
    cv2.copyTo(source.astype(target.dtype, copy=False), flags.view(np.uint8), target)
    return target


def chosen(flags: np.ndarray, source: np.ndarray, otherwise: np.ndarray) -> np.ndarray:
    return copy_where(flags, source, otherwise.copy())


@kernel
def add_weighted(total: np.ndarray, weight: np.ndarray, values: np.ndarray) -> None:
    for y in range(total.shape[0]):
        for x in range(total.shape[1]):
            if weight[y, x]:
                for c in range(total.shape[2]):
                    total[y, x, c] += weight[y, x] * values[y, x, c]
