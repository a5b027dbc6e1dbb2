"""Movie frames that stay in their own Y'CbCr planes, so that untouched samples are never converted.

The conversion is ours because swscale's 16-bit paths darken the picture by 0.4 % and clip super-whites.
"""

from __future__ import annotations

from collections.abc import Callable

import av
import cv2
import numpy as np

from twinplate.core.geometry import Box, Size, reframe
from twinplate.core.media.naming import MONO
from twinplate.core.media.patch import Patch
from twinplate.core.media.pixels import to_float, to_rgb, upright
from twinplate.core.media.stills import Still

TAGS = ("colorspace", "color_range", "color_primaries", "color_trc")
LIMITED = 1
FULL = 2

# By H.273 code: the shares of red and blue in luma.
_LUMA = {1: (0.2126, 0.0722), 4: (0.30, 0.11), 5: (0.299, 0.114), 7: (0.212, 0.087), 9: (0.2627, 0.0593)}
_LUMA[6] = _LUMA[5]


def matrix_of(frame: av.VideoFrame) -> int:
    """Players take untagged HD for BT.709 and anything smaller for BT.601."""
    return frame.colorspace if frame.colorspace in _LUMA else 1 if frame.width >= 1280 or frame.height > 576 else 6


def is_full_range(frame: av.VideoFrame) -> bool:
    return frame.color_range == FULL or frame.format.name.startswith("yuvj")


def is_yuv(frame: av.VideoFrame) -> bool:
    return frame.format.name.startswith("yuv") and not frame.format.is_big_endian


def depth_of(frame: av.VideoFrame) -> int:
    return max(8, frame.format.components[0].bits)


def planes_of(frame: av.VideoFrame) -> list[np.ndarray]:
    """Views of the frame's own memory."""
    dtype = np.uint16 if depth_of(frame) > 8 else np.uint8
    memory = [np.frombuffer(plane, dtype) for plane in frame.planes]  # type: ignore[call-overload]
    return [rows.reshape(plane.height, -1)[:, : plane.width] for rows, plane in zip(memory, frame.planes, strict=True)]


def blank_like(frame: av.VideoFrame, size: Size, pixel_format: str = "") -> av.VideoFrame:
    """A frame with the same colour tags, and the same meaning for its codes at any size."""
    blank = av.VideoFrame(*size, pixel_format or frame.format.name)
    for tag in TAGS:
        setattr(blank, tag, getattr(frame, tag))
    if matrix_of(blank) != matrix_of(frame):
        blank.colorspace = matrix_of(frame)
    return blank


def codes_of(frame: av.VideoFrame) -> np.ndarray:
    """The affine map from R'G'B'A, where white is 1, to the planes' code values."""
    red, blue = _LUMA[matrix_of(frame)]
    luma = np.array([red, 1 - red - blue, blue])
    unit = 2 ** (depth_of(frame) - 8)
    top = 2 ** depth_of(frame) - 1
    black, white, swing = (0, top, top) if is_full_range(frame) else (16 * unit, 219 * unit, 224 * unit)
    codes = np.eye(len(frame.planes) + 1) * top
    codes[0, :3] = white * luma
    codes[1, :3] = swing * ((0, 0, 1) - luma) / (2 - 2 * blue)
    codes[2, :3] = swing * ((1, 0, 0) - luma) / (2 - 2 * red)
    codes[:3, -1] = (black, 128 * unit, 128 * unit)
    codes[-1, -1] = 1
    return codes


def _step(frame: av.VideoFrame, plane: np.ndarray) -> tuple[int, int]:
    """How many pixels share a sample of this plane, across and down."""
    return -(-frame.width // plane.shape[1]), -(-frame.height // plane.shape[0])


def _interleaved(frame: av.VideoFrame, dtype: type | None = None) -> np.ndarray:
    """The code values, with chroma at full size."""
    planes = []
    for plane in planes_of(frame):
        x, y = _step(frame, plane)
        plane = plane.astype(dtype) if dtype else plane
        planes.append(cv2.resize(plane, None, fx=x, fy=y)[: frame.height, : frame.width] if x * y > 1 else plane)
    return cv2.merge(planes)


def draw(pixels: np.ndarray, frame: av.VideoFrame) -> None:
    """Fill a blank frame with pixels of any depth, as its tags say."""
    values = pixels if pixels.dtype == np.uint16 else to_float(pixels)
    values = values if values.shape[2] == len(frame.planes) else to_rgb(values)
    codes = codes_of(frame)[:-1]
    codes[:, :-1] /= 65535 if values.dtype == np.uint16 else 1
    for plane, full in zip(planes_of(frame), cv2.split(cv2.transform(values, codes)), strict=True):
        samples = cv2.resize(full, plane.shape[::-1], interpolation=cv2.INTER_AREA)
        plane[:] = samples if samples.dtype.kind == "u" else np.rint(samples).clip(0, 2 ** depth_of(frame) - 1)


class YuvPicture:
    """A `Picture` of one planar frame per view."""

    def __init__(self, frames: dict[str, av.VideoFrame], orientation: int = 1) -> None:
        self.frames = {MONO: next(iter(frames.values()))} | frames
        self.orientation = orientation

    @classmethod
    def packed(cls, eyes: list[YuvPicture], axis: int) -> YuvPicture | None:
        """The eyes' planes end to end, or None where their samples do not line up."""
        first, second = (eye.frames[MONO] for eye in eyes)
        alike = first.format.name == second.format.name and np.array_equal(codes_of(first), codes_of(second))
        ragged = (first.height, first.width)[axis] % _step(first, planes_of(first)[1])[1 - axis]
        if not alike or ragged or any(eye.orientation != 1 for eye in eyes):
            return None
        whole = blank_like(first, (first.width * (1 + axis), first.height * (2 - axis)))
        for plane, *halves in zip(planes_of(whole), planes_of(first), planes_of(second), strict=True):
            plane[:] = np.concatenate(halves, axis)
        return cls({MONO: whole})

    def pixels(self, view: str = MONO) -> np.ndarray:
        codes = _interleaved(frame := self.frames[view])
        white = np.iinfo(codes.dtype).max
        return upright(cv2.transform(codes, white * np.linalg.inv(codes_of(frame))[:-1]), self.orientation)

    def values(self, view: str = MONO) -> np.ndarray:
        frame = self.frames[view]
        values = cv2.transform(_interleaved(frame, np.float32), np.linalg.inv(codes_of(frame))[:-1])
        return upright(values.astype(np.float16) if depth_of(frame) == 8 else values, self.orientation)

    def grey(self, view: str = MONO) -> np.ndarray:
        frame = self.frames[view]
        plane = planes_of(frame)[0]
        return upright(plane if plane.dtype == np.uint8 else plane / np.float32(2 ** depth_of(frame)), self.orientation)

    def _own(self, view: str) -> av.VideoFrame:
        """A frame that may be changed. The decoder may still predict from the one that it gave."""
        shared = self.frames[view]
        frame = blank_like(shared, (shared.width, shared.height))
        for source, copy in zip(planes_of(shared), planes_of(frame), strict=True):
            copy[:] = source
        self.frames = {name: frame if one is shared else one for name, one in self.frames.items()}
        return frame

    def resample(self, change: Callable[[np.ndarray], np.ndarray], view: str, box: Box) -> None:
        frame = self._own(view)
        for plane in planes_of(frame):
            x, y = _step(frame, plane)[:: -1 if self.orientation > 4 else 1]
            part = upright(plane, self.orientation)[box.y0 // y : -(-box.y1 // y), box.x0 // x : -(-box.x1 // x)]
            part[:] = change(part) if depth_of(frame) == 8 else np.minimum(change(part), 2 ** depth_of(frame) - 1)

    def paste(self, patch: Patch, view: str = MONO) -> None:
        box, alpha, values = self._as_stored(patch, frame := self._own(view))
        codes = cv2.transform(values, codes_of(frame)[:-1])
        for index, plane in enumerate(planes_of(frame)):
            x, y = _step(frame, plane)
            samples = Box(box.x0 // x, box.y0 // y, -(-box.x1 // x), -(-box.y1 // y))
            pixels = Box(samples.x0 * x, samples.y0 * y, samples.x1 * x, samples.y1 * y)
            real = pixels & Box.of((frame.width, frame.height))  # An odd size leaves the last sample short.
            weight, new, area = (
                reframe(array, covers, pixels).reshape(samples.shape[0], y, -1, x).sum((1, 3))
                for array, covers in ((alpha, box), (alpha * codes[..., index], box), (np.ones(real.shape), real))
            )
            old = plane[samples.slices]
            old[:] = np.rint(old * (1 - weight / area) + new / area).clip(0, 2 ** depth_of(frame) - 1)

    def _as_stored(self, patch: Patch, frame: av.VideoFrame) -> tuple[Box, np.ndarray, np.ndarray]:
        """An upright patch's box, alpha and values, turned to the stored orientation."""
        rows, columns = (
            upright(np.broadcast_to(index, (frame.height, frame.width)), self.orientation)[patch.box.slices]
            for index in np.ogrid[: frame.height, : frame.width]
        )
        box = Box.around(np.array([(columns[i, i], rows[i, i]) for i in (0, -1)]))
        undo = {6: 8, 8: 6}.get(self.orientation, self.orientation)
        return (box, upright(to_float(patch.matte.alpha), undo), np.ascontiguousarray(upright(patch.values, undo)))

    def part(self, view: str, box: Box) -> YuvPicture | Still:
        frame = self.frames[view]
        planes = planes_of(frame)
        if box.shape == upright(planes[0], self.orientation).shape:
            return YuvPicture({MONO: frame}, self.orientation)
        x, y = _step(frame, planes[1])
        if self.orientation != 1 or box.x0 % x or box.y0 % y:
            return Still.of(self.pixels(view)[box.slices])
        crop = blank_like(frame, box.size)
        for whole, piece in zip(planes, planes_of(crop), strict=True):
            x, y = _step(frame, whole)
            piece[:] = whole[Box.of(piece.shape[::-1], box.x0 // x, box.y0 // y).slices]
        return YuvPicture({MONO: crop})
