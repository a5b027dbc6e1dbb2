"""Movie frames that stay in their own Y'CbCr planes, so that untouched samples are never converted."""

from collections.abc import Callable

import av
import av.video.format
import cv2
import numpy as np

from twinplate.core.geometry import Box, reframe, translation
from twinplate.core.media.coded import CodedPixels, Pixels
from twinplate.core.media.movie import chroma, ycbcr
from twinplate.core.media.movie.chroma import Grid, regrid
from twinplate.core.media.movie.frames import (
    SUBSAMPLINGS,
    depth_of,
    has_alpha,
    planes_of,
    size_of,
    writable_copy,
    yuv_format,
)
from twinplate.core.media.movie.orientation import UPRIGHT, as_stored, is_sideways, turned_size
from twinplate.core.media.naming import MONO
from twinplate.core.media.patch import Patch
from twinplate.core.media.pixels import to_float, upright


def _format_with(frame: av.VideoFrame, grid: Grid) -> str | None:
    """The frame's format with another subsampling, if there is such a format."""
    if grid.steps not in SUBSAMPLINGS:
        return None
    name = yuv_format(grid.steps, depth_of(frame.format), alpha=has_alpha(frame.format))
    return name if name in av.video.format.names else None


def _unshared(frame: av.VideoFrame) -> av.VideoFrame:
    """In 4:4:4, so that it can be cut or mirrored anywhere. Chroma is repeated, which keeps every sample."""
    full = ycbcr.reshaped(frame, size_of(frame), _format_with(frame, Grid()) or frame.format.name)
    for old, grid, new in zip(planes_of(frame), ycbcr.grids_of(frame), planes_of(full), strict=True):
        across, down = grid.steps
        new[:] = old.repeat(down, axis=0).repeat(across, axis=1)[: frame.height, : frame.width]
    return full


def _turned_siting(siting: int, orientation: int) -> int:
    """Chroma on the right has no code, and the centre is nearest to it."""
    places = np.zeros((3, 3), int)
    for code, (x, y) in chroma.SITINGS.items():
        places[round(2 * y), round(2 * x)] = code
    return int(places[upright(places, orientation) == siting].item()) or chroma.SITED_CENTRE


def _cropped(frame: av.VideoFrame, box: Box) -> av.VideoFrame:
    if not ycbcr.chroma_grid(frame).divides(box.origin):
        frame = _unshared(frame)
    crop = ycbcr.reshaped(frame, box.size, frame.format.name)
    for whole, grid, part in zip(planes_of(frame), ycbcr.grids_of(frame), planes_of(crop), strict=True):
        part[:] = whole[grid.samples(box).slices]
    return crop


def _coded(frame: av.VideoFrame, orientation: int) -> CodedPixels:
    grid = ycbcr.chroma_grid(frame)
    left, right = grid.across.margins(frame.width)
    top, bottom = grid.down.margins(frame.height)
    by_corner = np.array([[(left, top), (right, top)], [(left, bottom), (right, bottom)]])
    margins = upright(by_corner, orientation)[0, 0]
    if is_sideways(orientation):
        margins = margins[::-1]
        grid = grid.transposed()
    to_pixels = translation(*margins) @ np.diag([*grid.steps, 1])
    luma, *colour = (upright(plane, orientation) for plane in planes_of(frame))
    return CodedPixels(luma, np.array(colour), np.linalg.inv(to_pixels), ycbcr.from_codes(frame))


class YuvPicture:
    """A `Picture` of one planar frame per view."""

    def __init__(self, frames: dict[str, av.VideoFrame], orientation: int = UPRIGHT) -> None:
        self.frames = {MONO: next(iter(frames.values()))} | frames
        self.orientation = orientation

    @classmethod
    def packed(cls, eyes: list[YuvPicture], axis: int) -> YuvPicture | None:
        """The eyes' planes end to end along an array's axis, or None where their codes mean different things."""
        first, second = (eye.upright_frame() for eye in eyes)
        seam = (first.width, 0) if axis else (0, first.height)
        if first.format.name != second.format.name or not ycbcr.chroma_grid(first).divides(seam):
            first = _unshared(first)
            second = _unshared(second)
        if not ycbcr.alike(first, second):
            return None
        size = (2 * first.width, first.height) if axis else (first.width, 2 * first.height)
        whole = ycbcr.reshaped(first, size, first.format.name)
        for plane, *halves in zip(planes_of(whole), planes_of(first), planes_of(second), strict=True):
            plane[:] = np.concatenate(halves, axis)
        return cls({MONO: whole})

    def pixels(self, view: str = MONO) -> np.ndarray:
        frame = self.frames[view]
        codes = ycbcr.interleaved(frame)
        white = np.iinfo(codes.dtype).max
        return upright(cv2.transform(codes, white * ycbcr.from_codes(frame)), self.orientation)

    def values(self, view: str = MONO) -> Pixels:
        frame = self.frames[view]
        if not (has_alpha(frame.format) or ycbcr.chroma_grid(frame).by_field):
            return _coded(frame, self.orientation)
        values = ycbcr.values_of(frame)
        return upright(values.astype(np.float16) if depth_of(frame.format) == 8 else values, self.orientation)

    def grey(self, view: str = MONO) -> np.ndarray:
        frame = self.frames[view]
        luma, *_ = planes_of(frame)
        if luma.dtype != np.uint8:
            luma = luma / np.float32(2 ** depth_of(frame.format))
        return upright(luma, self.orientation)

    def upright_frame(self, view: str = MONO) -> av.VideoFrame:
        """A view's samples, moved to where the orientation shows them."""
        frame = self.frames[view]
        if self.orientation == UPRIGHT:
            return frame
        grid = ycbcr.chroma_grid(frame)
        pixel_format = _format_with(frame, self._upright_grid(grid))
        if not (pixel_format and grid.divides(size_of(frame))):
            frame = _unshared(frame)
            pixel_format = frame.format.name
        turned = ycbcr.reshaped(frame, turned_size(size_of(frame), self.orientation), pixel_format)
        turned.chroma_location = _turned_siting(ycbcr.siting_of(frame), self.orientation)
        for old, new in zip(planes_of(frame), planes_of(turned), strict=True):
            new[:] = upright(old, self.orientation)
        return turned

    def resample(self, change: Callable[[np.ndarray], np.ndarray], view: str, box: Box) -> None:
        frame = self._own(view)
        for plane, grid in zip(planes_of(frame), ycbcr.grids_of(frame), strict=True):
            part = upright(plane, self.orientation)[self._upright_grid(grid).samples(box).slices]
            ycbcr.store(change(part), part, frame)

    def paste(self, patch: Patch, view: str = MONO) -> None:
        frame = self._own(view)
        box = self._stored_box(patch.box, frame)
        region = ycbcr.chroma_grid(frame).whole_blocks(box) & Box.of(size_of(frame))
        alpha = reframe(as_stored(to_float(patch.matte.alpha), self.orientation), box, region)
        values = reframe(as_stored(patch.values, self.orientation), box, region)
        channels = cv2.split(cv2.transform(values, ycbcr.to_codes(frame)))
        for codes, plane, grid in zip(channels, planes_of(frame), ycbcr.grids_of(frame), strict=True):
            # A sample takes its colour from where it is sited, but changes only as far as its own pixels are covered.
            nearby = regrid(alpha, Grid(), grid, region.size)
            new = regrid(alpha * codes, Grid(), grid, region.size) / np.where(nearby > 0, nearby, 1)
            covered = regrid(alpha, Grid(), grid, region.size, centred=True) * (nearby > 0)
            old = plane[grid.samples(region).slices]
            ycbcr.store(old + covered * (new - old), old, frame)

    def part(self, view: str, box: Box) -> YuvPicture:
        frame = self.frames[view]
        if box.size == turned_size(size_of(frame), self.orientation):
            return YuvPicture({MONO: frame}, self.orientation)
        return YuvPicture({MONO: _cropped(self.upright_frame(view), box)})

    def _own(self, view: str) -> av.VideoFrame:
        """A frame that may be changed. The decoder may still predict from the one that it gave."""
        shared = self.frames[view]
        frame = writable_copy(shared)
        self.frames = {name: frame if one is shared else one for name, one in self.frames.items()}
        return frame

    def _upright_grid(self, grid: Grid) -> Grid:
        return grid.transposed() if is_sideways(self.orientation) else grid

    def _stored_box(self, box: Box, frame: av.VideoFrame) -> Box:
        """Where an upright box lies in the frame."""
        rows, columns = (
            upright(np.broadcast_to(index, (frame.height, frame.width)), self.orientation)[box.slices]
            for index in np.ogrid[: frame.height, : frame.width]
        )
        return Box.around(np.array([(columns[corner, corner], rows[corner, corner]) for corner in (0, -1)]))
