"""Reading pictures between their pixels."""

from __future__ import annotations

import numpy as np

from twinplate.core.geometry import Box
from twinplate.core.kernels import kernel
from twinplate.core.media.pixels import to_float

REACH = 2
"""How far from a position its sample reads."""
_SHARPNESS = -0.8


@kernel
def _cubic(t: float, weights: np.ndarray) -> None:
    a, s = _SHARPNESS, 1 - t
    weights[0], weights[3] = a * t * s * s, a * s * t * t
    weights[1], weights[2] = ((a + 2) * t - (a + 3)) * t * t + 1, ((a + 2) * s - (a + 3)) * s * s + 1


@kernel
def _sample(values: np.ndarray, points: np.ndarray) -> np.ndarray:
    height, width, channels = values.shape
    result = np.zeros((len(points), channels), np.float32)
    across, down = np.empty(4, np.float32), np.empty(4, np.float32)
    for n in range(len(points)):
        x, y = int(np.floor(points[n, 0])), int(np.floor(points[n, 1]))
        _cubic(points[n, 0] - x, across)
        _cubic(points[n, 1] - y, down)
        for c in range(channels):
            total, low, high = np.float32(0), np.float32(np.inf), np.float32(-np.inf)
            for j in range(4):
                for i in range(4):
                    value = values[min(max(y + j - 1, 0), height - 1), min(max(x + i - 1, 0), width - 1), c]
                    total += down[j] * across[i] * value
                    low, high = min(low, value), max(high, value)
            # Unclamped, a bright highlight rings below black.
            result[n, c] = min(max(total, low), high)
    return result


def sample(pixels: np.ndarray, points: np.ndarray) -> np.ndarray:
    """(N, channels) float32 values of a picture of any depth at (N, 2) positions, by bicubic interpolation."""
    points = points.clip(0, np.subtract(pixels.shape[1::-1], 1))
    box = Box.around(points).grown(REACH) & Box.of(pixels.shape[1::-1])
    return _sample(to_float(pixels[box.slices]), (points - box[:2]).astype(np.float32))
