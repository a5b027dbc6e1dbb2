"""Reading pictures between their pixels."""

from __future__ import annotations

import cv2
import numpy as np

from twinplate.core.geometry import Box, Matte, coverage
from twinplate.core.kernels import kernel
from twinplate.core.media.pixels import to_float

REACH = 3
"""How far from a position its sample reads."""
PHASES = 64
_TAPS = np.arange(1 - REACH, REACH + 1) - np.linspace(0, 1, PHASES + 1)[:, None]
_LANCZOS = np.sinc(_TAPS) * np.sinc(_TAPS / REACH)
_WEIGHTS = (_LANCZOS / _LANCZOS.sum(axis=1, keepdims=True)).astype(np.float32)


@kernel
def _sample(values: np.ndarray, points: np.ndarray) -> np.ndarray:
    """`values` has a margin of REACH, and NaN where it must not be read."""
    result = np.zeros((len(points), values.shape[2]), np.float32)
    for n in range(len(points)):
        x, y = int(points[n, 0]), int(points[n, 1])
        across, down = _WEIGHTS[round((points[n, 0] - x) * PHASES)], _WEIGHTS[round((points[n, 1] - y) * PHASES)]
        for c in range(values.shape[2]):
            nearest = values[round(points[n, 1]) + REACH, round(points[n, 0]) + REACH, c]
            total, low, high = np.float32(0), nearest, nearest
            for j in range(2 * REACH):
                for i in range(2 * REACH):
                    value = values[y + j + 1, x + i + 1, c]
                    value = value if value == value else nearest
                    total, low, high = total + down[j] * across[i] * value, min(low, value), max(high, value)
            # Unclamped, a bright highlight rings below black.
            result[n, c] = min(max(total, low), high)
    return result


def sample(pixels: np.ndarray, points: np.ndarray, hole: Matte | None = None) -> np.ndarray:
    """(N, channels) float32 values at (N, 2) positions, by Lanczos interpolation; NaN for those in the hole."""
    points = points.clip(0, np.subtract(pixels.shape[1::-1], 1))
    box = Box.around(points).grown(REACH) & Box.of(pixels.shape[1::-1])
    values = to_float(pixels[box.slices])
    values[coverage(hole, box) > 0] = np.nan
    values = cv2.copyMakeBorder(values, *[REACH] * 4, cv2.BORDER_REPLICATE)
    return _sample(values.reshape(*values.shape[:2], -1), (points - box[:2]).astype(np.float32))
