"""Pixel values: their depths, their orientation, and patches laid over them.

A picture is (height, width, channels) with 1 to 4 channels: grey or RGB, then any alpha.
"""

from typing import NamedTuple

import cv2
import numpy as np
from msgspec import Struct


class ToneMapping(NamedTuple):
    stride: int = 4
    """A shot's level is measured on every so many rows and columns, which is plenty for a percentile."""
    white_percentile: float = 99.9
    """Display-referred footage is scaled so that this share of it fits, whatever a few highlights do."""
    median_to_level: float = 2.0
    """Linear light has no white, so its level is this many times its median, which then maps near mid-grey."""
    gamma: float = 2.5
    """Linear light is filled under this gamma, where an error is about as visible in shadows as in highlights."""
    working_level: float = 0.5
    """Where a linear shot's level lies among working values, which leaves room for highlights below 1."""


TUNING = ToneMapping()

_UINT16_PER_UINT8 = 257
_EXACT_IN_FLOAT32 = 2**24
_LEAST_ALPHA = 1e-6
_TRANSPOSED = (5, 6, 7, 8)
_FLIPPED_DOWN = (3, 4, 7, 8)
_FLIPPED_ACROSS = (2, 3, 6, 7)


def _made_finite(values: np.ndarray) -> np.ndarray:
    """What is not a finite number takes the mean of its neighbours, so that it spreads into nothing."""
    finite = np.isfinite(values)
    values[~finite] = 0
    mean = cv2.blur(values, (3, 3)).reshape(values.shape)
    finite_share = cv2.blur(finite.astype(np.float32), (3, 3)).reshape(values.shape)
    return np.divide(mean, finite_share, out=values, where=~finite & (finite_share > 0))


def _widened(halves: np.ndarray) -> np.ndarray:
    """As float32. OpenCV has the processor convert them, which is three times as quick as numpy."""
    rows = halves.reshape(len(halves), -1)
    return cv2.addWeighted(rows, 1, rows, 0, 0, dtype=cv2.CV_32F).reshape(halves.shape)


def to_float(pixels: np.ndarray) -> np.ndarray:
    """A float32 copy in which white is 1 and every value is finite."""
    if pixels.dtype.kind == "f":
        values = _widened(pixels) if pixels.dtype == np.float16 and pixels.size else pixels.astype(np.float32)
        return values if np.isfinite(values).all() else _made_finite(values)
    return np.multiply(pixels, 1 / np.iinfo(pixels.dtype).max, dtype=np.float32)


def from_float(values: np.ndarray, dtype: np.typing.DTypeLike) -> np.ndarray:
    """Values in which white is 1, rounded and clipped to what this type holds."""
    if np.dtype(dtype).kind == "f":
        return values.clip(np.finfo(dtype).min, np.finfo(dtype).max).astype(dtype)
    white = np.iinfo(dtype).max
    scale = white if white < _EXACT_IN_FLOAT32 else np.float64(white)
    return np.rint(values.clip(0, 1) * scale).astype(dtype)


def convert(pixels: np.ndarray, dtype: np.typing.DTypeLike) -> np.ndarray:
    """The same picture at another depth; the very same array if that is its own."""
    if pixels.dtype == np.uint16 and dtype == np.uint8:
        return cv2.convertScaleAbs(pixels, alpha=1 / _UINT16_PER_UINT8).reshape(pixels.shape)
    return pixels if pixels.dtype == dtype else from_float(to_float(pixels), dtype)


def has_alpha(channels: int) -> bool:
    return channels in (2, 4)


def has_colour(channels: int) -> bool:
    return channels >= 3


def colour_of(pixels: np.ndarray) -> np.ndarray:
    """A view of the channels before the alpha: (height, width, 1 or 3)."""
    return pixels[..., : 3 if has_colour(pixels.shape[2]) else 1]


def to_rgb(pixels: np.ndarray) -> np.ndarray:
    """Contiguous (height, width, 3), at the same depth."""
    colour = colour_of(pixels)
    return np.ascontiguousarray(colour) if colour.shape[2] == 3 else np.repeat(colour, 3, axis=2)


def luma(pixels: np.ndarray) -> np.ndarray:
    """Brightness as (height, width): uint8 for 8-bit pixels, and otherwise float32."""
    pixels = pixels if pixels.dtype == np.uint8 else to_float(pixels)
    channels = pixels.shape[2]
    if not has_colour(channels):
        return np.ascontiguousarray(pixels[..., 0])
    return cv2.cvtColor(pixels, cv2.COLOR_RGBA2GRAY if has_alpha(channels) else cv2.COLOR_RGB2GRAY)


def with_channels(pixels: np.ndarray, count: int) -> np.ndarray:
    """A picture as grey or RGB, with or without alpha, at the same depth. An alpha that it lacks is opaque."""
    if pixels.shape[2] == count:
        return pixels
    colour = to_rgb(pixels) if has_colour(count) else convert(luma(pixels)[..., None], pixels.dtype)
    if not has_alpha(count):
        return colour
    if has_alpha(pixels.shape[2]):
        return np.dstack([colour, pixels[..., -1]])
    return np.dstack([colour, from_float(np.ones(pixels.shape[:2], np.float32), pixels.dtype)])


def premultiplied(straight: np.ndarray) -> np.ndarray:
    """A picture whose last channel is alpha, as float32 with its colour multiplied by that."""
    values = to_float(straight)
    values[..., :-1] *= values[..., -1:]
    return values


def unpremultiplied(pixels: np.ndarray) -> np.ndarray:
    """The reverse of `premultiplied`. Light where alpha is 0, such as a glow, stays as it is."""
    values = to_float(pixels)
    colour = values[..., :-1]
    alpha = values[..., -1:]
    np.divide(colour, alpha, out=colour, where=alpha > _LEAST_ALPHA)
    return values


def _signed_power(values: np.ndarray, exponent: float) -> np.ndarray:
    return np.sign(values) * np.abs(values) ** exponent


class Tone(Struct, frozen=True):
    """How a shot's values become the 8 bits that motion analysis takes, however dark or deep they are."""

    level: float = 1.0
    """The value that is scaled to 1. It is a whole number of stops, so that a small edit leaves it alone."""
    linear: bool = False

    @classmethod
    def measure(cls, samples: list[np.ndarray], *, linear: bool) -> Tone:
        """From a few pictures of the shot."""
        sparse = [sample[:: TUNING.stride, :: TUNING.stride] for sample in samples]
        values = np.concatenate([to_float(luma(sample)).ravel() for sample in sparse])
        values = values[values > 0]
        if not values.size:
            stops = 0
        elif linear:
            stops = np.round(np.log2(TUNING.median_to_level * np.median(values)))
        else:
            white = min(np.percentile(values, TUNING.white_percentile), 1)
            stops = np.ceil(np.log2(white))
        return cls(float(2**stops), linear)

    def curve(self, values: np.ndarray) -> np.ndarray:
        """Float values of any shape, brought between 0 and 1."""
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
        if not self.linear:
            return values
        return _signed_power(values, 1 / TUNING.gamma) * TUNING.working_level

    def from_working(self, values: np.ndarray) -> np.ndarray:
        if self.linear:
            values = _signed_power(values / TUNING.working_level, TUNING.gamma)
        return values * np.float32(self.level)

    def grey(self, pixels: np.ndarray) -> np.ndarray:
        """A picture's brightness as (height, width) uint8."""
        return self.apply(luma(pixels))


def is_sideways(orientation: int) -> bool:
    """Whether an Exif orientation exchanges width and height."""
    return orientation in _TRANSPOSED


def upright(stored: np.ndarray, orientation: int) -> np.ndarray:
    """A view of an array as an Exif orientation from 1 to 8 says to show it. Writing to it writes through."""
    shown = stored.swapaxes(0, 1) if is_sideways(orientation) else stored
    if orientation in _FLIPPED_DOWN:
        shown = shown[::-1]
    if orientation in _FLIPPED_ACROSS:
        shown = shown[:, ::-1]
    return shown


def mix(old: np.ndarray, new: np.ndarray, alpha: np.ndarray) -> None:
    """Lay float values over pixels of any depth, in place. Where the (height, width) `alpha` is 0, no bit changes."""
    weight = to_float(alpha).repeat(old.size // alpha.size).reshape(old.shape)
    mixed = to_float(old) * (1 - weight) + new * weight
    np.copyto(old, from_float(mixed, old.dtype), where=weight > 0)
