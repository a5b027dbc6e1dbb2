"""A large shot at a fraction of its size, where deciding what fills a hole costs a fraction too."""

import math
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np
from msgspec.structs import replace

from twinplate.core.extent import Extent, ViewFrame, view_frames
from twinplate.core.fill.invention.inventor import Guider
from twinplate.core.fill.plates import Masked, Plates
from twinplate.core.geometry import Box, Matte, scaling, signed_distance
from twinplate.core.jobs.stages import DerivedInputs, stage
from twinplate.core.media.coded import CodedPixels
from twinplate.core.media.pixels import Tone, to_float


class Reducing(NamedTuple):
    pixels: int = 480 * 270
    """A reduced frame has at least so many."""
    softening: float = 0.45
    """The blur before reducing, in reduced pixels. An aliased picture cannot be moved by part of a pixel."""
    depth: int = 12
    """In reduced pixels. A hole that is nowhere so deep is cheap anyway, and is filled more exactly at full size."""
    run: int = 16
    """Frames that are all filled at one size, so that a hole near that depth does not flicker between the two."""
    sample_every: int = 4
    """Of those, one in so many is measured."""


TUNING = Reducing()


def reduction_of(frame: Box) -> int:
    """How many of a frame's pixels lie along one of its reduced frame's."""
    return max(math.isqrt(math.prod(frame.size) // TUNING.pixels), 1)


def reduced_box(box: Box, step: int) -> Box:
    """The reduced pixels that a box touches."""
    x0, y0 = (edge // step for edge in box.origin)
    x1, y1 = (math.ceil(edge / step) for edge in box.end)
    return Box(x0, y0, x1, y1)


def enlarged_box(box: Box, step: int) -> Box:
    return Box(*(step * edge for edge in box))


def _reduced(values: np.ndarray, step: int) -> np.ndarray:
    height, width, *channels = values.shape
    values = cv2.GaussianBlur(values, (2 * step + 1,) * 2, TUNING.softening * step)
    if height % step or width % step:
        values = cv2.copyMakeBorder(values, 0, -height % step, 0, -width % step, cv2.BORDER_REPLICATE)
    small = reduced_box(Box.of((width, height)), step)
    return cv2.resize(values, small.size, interpolation=cv2.INTER_AREA).reshape(*small.shape, *channels)


def reduced_pixels(pixels: np.ndarray, step: int) -> np.ndarray:
    """Of (height, width, channels) pixels: as uint8 if they are, and otherwise as float32."""
    return _reduced(pixels if pixels.dtype == np.uint8 else to_float(pixels), step)


def _reduced_matte(matte: Matte | None, frame: Box) -> Matte | None:
    """Solid on every pixel that it touches or is blurred into."""
    if not matte:
        return None
    step = reduction_of(frame)
    box = reduced_box(matte.box, step)
    touched = cv2.dilate(matte.over(enlarged_box(box, step)), np.ones((step, step), np.uint8), anchor=(0, 0))
    return Matte(box, (touched[::step, ::step] > 0) * np.uint8(255)).grown(1, reduced_box(frame, step))


@stage
def _picture(plates: Plates, at: ViewFrame) -> np.ndarray:
    pixels = plates.picture(at)
    step = reduction_of(plates.extent.box)
    if not isinstance(pixels, CodedPixels):
        return reduced_pixels(pixels, step)
    return pixels.coloured(_reduced(pixels.luma, step), scaling(step)).astype(pixels.dtype)


@stage
def _hole(plates: Plates, at: ViewFrame) -> Matte | None:
    return _reduced_matte(plates.hole(at), plates.extent.box)


@stage
def _hidden(plates: Plates, at: ViewFrame) -> Matte | None:
    return _reduced_matte(plates.hidden(at), plates.extent.box)


@stage
def _clean_frame(plates: Plates, at: ViewFrame) -> tuple[np.ndarray, Matte | None] | None:
    """The parts of a `Masked`, which the cache cannot hold whole: its pixels may be of two types."""
    painted = plates.clean_frame(at)
    step = reduction_of(plates.extent.box)
    return painted and (reduced_pixels(painted.pixels[:], step), _reduced_matte(painted.hidden, plates.extent.box))


class ReducedPlates(DerivedInputs[Plates]):
    @cached_property
    def extent(self) -> Extent:
        whole = self.base.extent
        return replace(whole, box=reduced_box(whole.box, reduction_of(whole.box)))

    @property
    def tone(self) -> Tone:
        return self.base.tone

    @property
    def source_frames(self) -> range:
        return self.base.source_frames

    @property
    def hero_view(self) -> str:
        return self.base.hero_view

    @property
    def guider(self) -> Guider:
        return self.base.guider

    @property
    def grain(self) -> float:
        return self.base.grain

    def picture(self, at: ViewFrame) -> np.ndarray:
        return _picture(self.base, at)

    def hole(self, at: ViewFrame) -> Matte | None:
        return _hole(self.base, at)

    def hidden(self, at: ViewFrame) -> Matte | None:
        return _hidden(self.base, at)

    def clean_frame(self, at: ViewFrame) -> Masked | None:
        parts = _clean_frame(self.base, at)
        return Masked(*parts) if parts else None


@stage
def _has_deep_hole(plates: Plates, start: int) -> bool:
    """In either eye, in the run of frames from `start`."""
    shot = plates.extent
    frames = range(start, min(start + TUNING.run, shot.last + 1), TUNING.sample_every)
    holes = filter(None, (_hole(plates, at) for at in view_frames(shot.views, frames)))
    depths = (signed_distance(hole.over(hole.box.grown(1)) > 0).max() for hole in holes)
    return any(depth >= TUNING.depth for depth in depths)


def for_deciding(plates: Plates, at: ViewFrame) -> tuple[Plates, int]:
    """The plates on which a picture's fill is decided, and by how much they are reduced."""
    step = reduction_of(plates.extent.box)
    start = at.frame - (at.frame - plates.extent.first) % TUNING.run
    return (ReducedPlates(plates), step) if step > 1 and _has_deep_hole(plates, start) else (plates, 1)
