"""The ways in which two eyes share one frame."""

from typing import Literal, NamedTuple

import cv2
import numpy as np

from twinplate.core.geometry import Box, Size
from twinplate.core.media.pixels import convert, to_float, to_rgb

Layout = Literal["mono", "side-by-side", "half-side-by-side", "top-bottom", "half-top-bottom"]

DOWN = 0
ACROSS = 1


class Packing(NamedTuple):
    axis: int
    """The axis of an array along which the eyes follow each other: DOWN or ACROSS."""
    squeezed: bool

    def halves(self, size: Size) -> tuple[Box, Box]:
        """Where the first and the second eye lie in a frame."""
        width, height = size
        first = Box.of((width // 2, height) if self.axis == ACROSS else (width, height // 2))
        return first, first.moved(width - first.x1, height - first.y1)

    @property
    def stretch(self) -> float:
        """What the squeeze does to the shape of a pixel."""
        if not self.squeezed:
            return 1.0
        return 2.0 if self.axis == ACROSS else 0.5


PACKINGS: dict[str, Packing] = {
    "side-by-side": Packing(ACROSS, squeezed=False),
    "half-side-by-side": Packing(ACROSS, squeezed=True),
    "top-bottom": Packing(DOWN, squeezed=False),
    "half-top-bottom": Packing(DOWN, squeezed=True),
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
    """A red-cyan (height, width, 3) picture at the eyes' own depth."""
    eyes = [to_rgb(eye if eye.dtype == np.uint8 else to_float(eye)) for eye in (left, right)]
    return convert(cv2.transform(cv2.merge(eyes), _DUBOIS), left.dtype)


def rescaled(pixels: np.ndarray, x: float, y: float) -> np.ndarray:
    """An eye scaled by `x` across and `y` down: squeezed into a half layout, or stretched back out of one."""
    width = round(pixels.shape[1] * x)
    height = round(pixels.shape[0] * y)
    interpolation = cv2.INTER_AREA if x * y < 1 else cv2.INTER_CUBIC
    values = cv2.resize(to_float(pixels), (width, height), interpolation=interpolation)
    return convert(values.reshape(height, width, -1), pixels.dtype)
