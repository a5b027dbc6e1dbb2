"""Telling the plain ground between and around an object's limbs.

A flow finds that a flat road moves with whatever is beside it, and so every cue that learns would keep it for good.
"""

from typing import NamedTuple

import cv2
import numpy as np

from twinplate.core.kernels import kernel
from twinplate.core.roto.backdrop import Departures


class OpenGround(NamedTuple):
    """Levels are 8-bit."""

    faint: float = 0.25
    """An edge or a change is faint at this share of the object's median one, as the shade about its feet is."""
    faint_edges: tuple[float, float] = (4, 25)
    """The levels between which that is kept: grain is never an edge, and a face is always one."""
    sweeps: int = 4
    """Down and up in turn. A way that winds more than that is not open."""


TUNING = OpenGround()


@kernel
def _barriers(rgb: np.ndarray, sources: np.ndarray) -> np.ndarray:
    """For each pixel, about the least range of levels that a way to it from a source must pass through."""
    height, width, channels = rgb.shape
    barriers = np.where(sources, 0, 256).astype(np.float32)
    highest = rgb.copy()
    lowest = rgb.copy()
    for sweep in range(TUNING.sweeps):
        way = 1 - 2 * (sweep % 2)
        for y in range(height) if way > 0 else range(height - 1, -1, -1):
            for x in range(width) if way > 0 else range(width - 1, -1, -1):
                for j, i in ((y - way, x), (y, x - way)):
                    if not (0 <= j < height and 0 <= i < width) or barriers[j, i] >= barriers[y, x]:
                        continue
                    barrier = 0
                    for c in range(channels):
                        barrier = max(barrier, max(highest[j, i, c], rgb[y, x, c]) - min(lowest[j, i, c], rgb[y, x, c]))
                    if barrier < barriers[y, x]:
                        barriers[y, x] = barrier
                        for c in range(channels):
                            highest[y, x, c] = max(highest[j, i, c], rgb[y, x, c])
                            lowest[y, x, c] = min(lowest[j, i, c], rgb[y, x, c])
    return barriers


def openness(rgb: np.ndarray, shape: np.ndarray, ground: np.ndarray, from_all: Departures) -> np.ndarray:
    """From 0 to 1: whether a pixel is both joined to the ground with no edge between, and all but unchanged.

    `shape` is roughly the object, and `ground` is true where that is unlikely to be.
    """
    known = shape & np.isfinite(from_all.usual)
    if not known.any():
        return np.zeros(shape.shape, np.float32)
    barriers = _barriers(cv2.blur(rgb, (3, 3)).astype(np.int32), ground & (from_all.usual < 1))
    faint_edge = np.clip(TUNING.faint * np.median(barriers[shape]), *TUNING.faint_edges)
    faint_change = max(TUNING.faint * np.median(from_all.usual[known]), 1)
    return np.exp(-(np.hypot(barriers / faint_edge, from_all.least / faint_change) ** 4)).astype(np.float32)
