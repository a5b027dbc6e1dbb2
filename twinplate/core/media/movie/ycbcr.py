"""What the planes of a Y'CbCr frame mean, and converting to, from and between such frames.

The conversion is ours because swscale's 16-bit paths darken the picture by 0.4 % and clip super-whites.
"""

from typing import NamedTuple

import av
import cv2
import numpy as np

from twinplate.core.geometry import Size
from twinplate.core.media.movie import chroma
from twinplate.core.media.movie.chroma import Grid, regrid
from twinplate.core.media.movie.frames import blank_like, depth_of, planes_of, size_of
from twinplate.core.media.pixels import to_float, to_rgb

# FFmpeg's codes for the range.
LIMITED = 1
FULL = 2

# H.273's codes for the matrix.
BT709 = 1
BT470 = 5
BT601 = 6

_RED_AND_BLUE = {
    BT709: (0.2126, 0.0722),
    4: (0.30, 0.11),  # FCC
    BT470: (0.299, 0.114),
    BT601: (0.299, 0.114),
    7: (0.212, 0.087),  # SMPTE 240M
    9: (0.2627, 0.0593),  # BT.2020
    10: (0.2627, 0.0593),  # BT.2020 with constant luminance, to a first approximation
}
"""Their shares in luma."""

_NARROWEST_HD = 1280
_TALLEST_SD = 576


class Levels(NamedTuple):
    """A plane's code is `zero + span * value`."""

    zero: int
    span: int


def matrix_of(frame: av.VideoFrame) -> int:
    """Players take untagged HD for BT.709 and anything smaller for BT.601."""
    if frame.colorspace in _RED_AND_BLUE:
        return frame.colorspace
    return BT709 if frame.width >= _NARROWEST_HD or frame.height > _TALLEST_SD else BT601


def luma_shares(frame: av.VideoFrame) -> tuple[float, float]:
    """Of red and blue."""
    return _RED_AND_BLUE[matrix_of(frame)]


def is_full_range(frame: av.VideoFrame) -> bool:
    return frame.color_range == FULL or frame.format.name.startswith("yuvj")


def siting_of(frame: av.VideoFrame) -> int:
    """Untagged chroma is sited as JPEG's if it has JPEG's range, and otherwise as in broadcast video."""
    if frame.chroma_location in chroma.SITINGS:
        return frame.chroma_location
    return chroma.SITED_CENTRE if is_full_range(frame) else chroma.SITED_LEFT


def chroma_grid(frame: av.VideoFrame) -> Grid:
    by_field = Grid.of(frame.format, siting_of(frame), by_field=frame.interlaced_frame)
    _, rows = by_field.block
    return by_field._replace(by_field=False) if frame.height % rows else by_field


def grids_of(frame: av.VideoFrame) -> list[Grid]:
    """One for each plane: Y', Cb, Cr and any alpha."""
    shared = chroma_grid(frame)
    return [Grid(), shared, shared, Grid()][: len(frame.planes)]


def highest_code(frame: av.VideoFrame) -> int:
    return 2 ** depth_of(frame.format) - 1


def _levels_of(frame: av.VideoFrame) -> list[Levels]:
    """One for each plane, as H.273 gives them."""
    full = highest_code(frame)
    unit = 2 ** (depth_of(frame.format) - 8)
    luma = Levels(0, full) if is_full_range(frame) else Levels(16 * unit, 219 * unit)
    colour = Levels(128 * unit, full if is_full_range(frame) else 224 * unit)
    return [luma, colour, colour, Levels(0, full)][: len(frame.planes)]


def to_codes(frame: av.VideoFrame) -> np.ndarray:
    """The (planes, planes + 1) affine map from R'G'B' and any alpha, where white is 1, to the frame's codes."""
    red, blue = luma_shares(frame)
    luma = np.array([red, 1 - red - blue, blue])
    blue_difference = ((0, 0, 1) - luma) / (2 * (1 - blue))
    red_difference = ((1, 0, 0) - luma) / (2 * (1 - red))
    mixing = np.eye(len(frame.planes))
    mixing[:3, :3] = luma, blue_difference, red_difference
    zeros, spans = zip(*_levels_of(frame), strict=True)
    return np.column_stack([np.diag(spans) @ mixing, zeros])


def from_codes(frame: av.VideoFrame) -> np.ndarray:
    """The inverse of `to_codes`."""
    return np.linalg.inv(np.vstack([to_codes(frame), np.eye(len(frame.planes) + 1)[-1]]))[:-1]


def alike(first: av.VideoFrame, second: av.VideoFrame) -> bool:
    """Whether the same planes would show the same picture in both."""
    return (
        first.format.name == second.format.name
        and Grid.of(first.format, siting_of(first)) == Grid.of(second.format, siting_of(second))
        and np.array_equal(to_codes(first), to_codes(second))
    )


def reshaped(frame: av.VideoFrame, size: Size, pixel_format: str) -> av.VideoFrame:
    """A blank frame like another, tagged with any matrix and range that only the other's size and format implied."""
    blank = blank_like(frame, size, pixel_format)
    if matrix_of(blank) != matrix_of(frame):
        blank.colorspace = matrix_of(frame)
    if is_full_range(frame):
        blank.color_range = FULL
    return blank


def interleaved(frame: av.VideoFrame, dtype: type | None = None) -> np.ndarray:
    """The codes as (height, width, planes), with chroma at every pixel."""
    planes = [plane.astype(dtype) if dtype else plane for plane in planes_of(frame)]
    grids = grids_of(frame)
    return cv2.merge([regrid(plane, grid, Grid(), size_of(frame)) for plane, grid in zip(planes, grids, strict=True)])


def values_of(frame: av.VideoFrame) -> np.ndarray:
    """(height, width, planes) float32 R'G'B' and any alpha, where white is 1. Nothing is clipped."""
    return cv2.transform(interleaved(frame, np.float32), from_codes(frame))


def store(codes: np.ndarray, plane: np.ndarray, frame: av.VideoFrame) -> None:
    """Round codes into a plane of a frame, or into a part of one."""
    plane[:] = (codes if codes.dtype.kind == "u" else np.rint(codes)).clip(0, highest_code(frame))


def draw(pixels: np.ndarray, frame: av.VideoFrame) -> None:
    """Fill a blank frame, as its tags say, with (height, width, channels) pixels of any depth."""
    values = pixels if pixels.dtype == np.uint16 else to_float(pixels)
    values = values if values.shape[2] == len(frame.planes) else to_rgb(values)
    mapping = to_codes(frame)
    if values.dtype == np.uint16:
        mapping[:, :-1] /= np.iinfo(np.uint16).max
    channels = cv2.split(cv2.transform(values, mapping))
    for codes, plane, grid in zip(channels, planes_of(frame), grids_of(frame), strict=True):
        store(regrid(codes, Grid(), grid, size_of(frame)), plane, frame)


def transcribe(source: av.VideoFrame, target: av.VideoFrame) -> None:
    """Fill a blank frame from another of its size. A plane whose depth, range and grid are the same is copied."""
    if luma_shares(source) != luma_shares(target):
        draw(values_of(source), target)
        return
    old_planes = zip(planes_of(source), _levels_of(source), grids_of(source), strict=True)
    new_planes = zip(planes_of(target), _levels_of(target), grids_of(target), strict=True)
    for (codes, old, old_grid), (plane, new, new_grid) in zip(old_planes, new_planes, strict=False):
        if old != new:
            gain = new.span / old.span
            codes = cv2.addWeighted(codes, gain, codes, 0, new.zero - gain * old.zero, dtype=cv2.CV_16U)
        store(regrid(codes, old_grid, new_grid, size_of(target)), plane, target)
