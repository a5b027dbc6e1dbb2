"""The ways in which two eyes share one frame."""

from __future__ import annotations

from typing import Literal, NamedTuple

import cv2
import numpy as np

from twinplate.core.geometry import Box, Size
from twinplate.core.media.pixels import convert, to_float, to_rgb

Layout = Literal["mono", "side-by-side", "half-side-by-side", "top-bottom", "half-top-bottom"]


class Packing(NamedTuple):
    axis: int
    """Of an array: 0 stacks the eyes and 1 sets them side by side."""
    squeezed: bool

    def halves(self, size: Size) -> tuple[Box, Box]:
        """Where the first and the second eye lie in a frame."""
        width, height = (size[0] // 2, size[1]) if self.axis else (size[0], size[1] // 2)
        return Box.of((width, height)), Box.of((width, height), size[0] - width, size[1] - height)

    @property
    def stretch(self) -> float:
        """What the squeeze does to the shape of a pixel."""
        return (2.0 if self.axis else 0.5) if self.squeezed else 1.0


PACKINGS: dict[str, Packing] = {
    "side-by-side": Packing(1, False),
    "half-side-by-side": Packing(1, True),
    "top-bottom": Packing(0, False),
    "half-top-bottom": Packing(0, True),
}

# Eric Dubois's least-squares projection for red-cyan glasses: rows are R, G, B, columns left RGB, right RGB.
_DUBOIS = np.array(
    [
        [0.456, 0.500, 0.176, -0.043, -0.088, -0.002],
        [-0.040, -0.038, -0.016, 0.378, 0.734, -0.018],
        [-0.015, -0.021, -0.005, -0.072, -0.113, 1.226],
    ],
    np.float32,
)


def anaglyph(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """A red-cyan picture at the eyes' own depth."""
    eyes = [to_rgb(eye if eye.dtype == np.uint8 else to_float(eye)) for eye in (left, right)]
    return convert(cv2.transform(cv2.merge(eyes), _DUBOIS), left.dtype)


def rescaled(pixels: np.ndarray, x: float, y: float) -> np.ndarray:
    """An eye squeezed into a half layout, or stretched back out of one."""
    size = round(pixels.shape[1] * x), round(pixels.shape[0] * y)
    values = cv2.resize(to_float(pixels), size, interpolation=cv2.INTER_AREA if x * y < 1 else cv2.INTER_CUBIC)
    return convert(values.reshape(*size[::-1], -1), pixels.dtype)
