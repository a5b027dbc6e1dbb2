"""Pixel values: their depths, their orientation, and patches laid over them.

A picture is (height, width, channels) with 1 to 4 channels: grey or RGB, then any alpha.
"""

from __future__ import annotations

import cv2
import numpy as np
from msgspec import Struct


def _healed(values: np.ndarray) -> np.ndarray:
    """What is not a finite number takes the mean of its neighbours, so that it spreads into nothing."""
    finite = np.isfinite(values)
    values[~finite] = 0
    total, count = (cv2.blur(x, (3, 3)).reshape(values.shape) for x in (values, finite.astype(np.float32)))
    return np.where(finite, values, total / np.maximum(count, 0.1))


def to_float(pixels: np.ndarray) -> np.ndarray:
    """A float32 copy in which white is 1 and every value is finite."""
    if pixels.dtype.kind == "f":
        values = pixels.astype(np.float32)
        return values if np.isfinite(values).all() else _healed(values)
    return np.multiply(pixels, 1 / np.iinfo(pixels.dtype).max, dtype=np.float32)


def from_float(values: np.ndarray, dtype: np.typing.DTypeLike) -> np.ndarray:
    if np.dtype(dtype).kind == "f":
        return values.clip(np.finfo(dtype).min, np.finfo(dtype).max).astype(dtype)
    white = np.iinfo(dtype).max
    return np.rint(values.clip(0, 1) * (white if white < 2**24 else np.float64(white))).astype(dtype)


def convert(pixels: np.ndarray, dtype: np.typing.DTypeLike) -> np.ndarray:
    if pixels.dtype == np.uint16 and dtype == np.uint8:
        return cv2.convertScaleAbs(pixels, alpha=1 / 257).reshape(pixels.shape)
    return pixels if pixels.dtype == dtype else from_float(to_float(pixels), dtype)


def colour_of(pixels: np.ndarray) -> np.ndarray:
    """The channels before the alpha."""
    return pixels[..., : 3 if pixels.shape[2] > 2 else 1]


def to_rgb(pixels: np.ndarray) -> np.ndarray:
    colour = colour_of(pixels)
    return np.ascontiguousarray(colour) if colour.shape[2] == 3 else np.repeat(colour, 3, axis=2)


def luma(pixels: np.ndarray) -> np.ndarray:
    """Brightness, as uint8 for 8-bit pixels and otherwise as float32."""
    pixels = pixels if pixels.dtype == np.uint8 else to_float(pixels)
    if pixels.shape[2] < 3:
        return np.ascontiguousarray(pixels[..., 0])
    return cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY if pixels.shape[2] == 3 else cv2.COLOR_RGBA2GRAY)


class Tone(Struct, frozen=True):
    """How a shot's values become the 8 bits that motion analysis takes, however dark or deep they are."""

    level: float = 1.0
    linear: bool = False

    @classmethod
    def measure(cls, samples: list[np.ndarray], *, linear: bool) -> Tone:
        values = np.concatenate([to_float(luma(sample[::4, ::4])).ravel() for sample in samples])
        values = values[values > 0]
        if not values.size:
            return cls(1.0, linear)
        if linear:
            return cls(float(2 ** np.round(np.log2(2 * np.median(values)))), linear)
        return cls(float(2 ** np.ceil(np.log2(min(np.percentile(values, 99.9), 1)))), linear)

    def curve(self, values: np.ndarray) -> np.ndarray:
        """Float values from 0 to 1."""
        values = np.maximum(values, 0) / np.float32(self.level)
        return np.sqrt(values / (1 + values)) if self.linear else np.minimum(values, 1)

    def apply(self, pixels: np.ndarray) -> np.ndarray:
        """Grey or colour pixels of any depth, as uint8."""
        if pixels.dtype == np.uint8 and self == Tone():
            return pixels
        return from_float(self.curve(to_float(pixels)), np.uint8)

    def working(self, values: np.ndarray) -> np.ndarray:
        """Like `curve`, but it clips nothing and `from_working` undoes it."""
        values = values / np.float32(self.level)
        return np.sign(values) * np.abs(values) ** 0.4 / 2 if self.linear else values

    def from_working(self, values: np.ndarray) -> np.ndarray:
        return (np.sign(values) * np.abs(2 * values) ** 2.5 if self.linear else values) * np.float32(self.level)

    def grey(self, pixels: np.ndarray) -> np.ndarray:
        return self.apply(luma(pixels))


def upright(stored: np.ndarray, orientation: int) -> np.ndarray:
    """A view of an array as an Exif orientation from 1 to 8 says to show it. Writing to it writes through."""
    if orientation > 4:
        stored = stored.swapaxes(0, 1)
    return stored[:: -1 if orientation in (3, 4, 7, 8) else 1, :: -1 if orientation in (2, 3, 6, 7) else 1]


def mix(old: np.ndarray, new: np.ndarray, alpha: np.ndarray) -> None:
    """Lay float values over pixels of any depth, in place. Where `alpha` is 0, no bit changes."""
    weight = to_float(alpha).repeat(old.size // alpha.size).reshape(old.shape)
    np.copyto(old, from_float(to_float(old) * (1 - weight) + new * weight, old.dtype), where=weight > 0)
