"""The facts and tasks that read the footage."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Literal

import numpy as np

from twinplate.core.errors import Fault
from twinplate.core.extent import Extent, ViewFrame, view_frames
from twinplate.core.geometry import Box
from twinplate.core.jobs.tasks import Deferred, Work, fact, task
from twinplate.core.media.active_picture import active_picture
from twinplate.core.media.coded import Pixels, StoredPixels
from twinplate.core.media.pixels import Tone
from twinplate.core.motion.small_pictures import reduction_of, small_rgb
from twinplate.core.pipeline.scene import Scene

PixelForm = Literal["pixels", "values", "grey"]
"""As `Shot.read`, `Shot.values` and `Shot.grey` give a picture."""
BAR_SAMPLES = 7
"""Bars are sought in so many frames, from the first to the last."""


@fact
def extent(scene: Scene) -> Extent:
    shot = scene.shot
    linear = shot.format.encoding == "linear"
    deep = shot.format.bit_depth > 8
    return Extent(shot.views, shot.frames[0], shot.frames[-1], shot.box, shot.format.channels, linear, deep)


@fact
def _stored(scene: Scene, at: ViewFrame, form: PixelForm) -> Deferred[Pixels]:
    shot = scene.shot
    read = {"pixels": shot.read, "values": shot.values, "grey": shot.grey}[form]
    return Deferred(shot.stamp(*at), partial(read, *at))


def decoded(work: Work, at: ViewFrame, form: PixelForm) -> np.ndarray:
    """Straight from its file, for a task that keeps something smaller."""
    return _stored(work, at, form).read()[:]


@task
def stored_picture(work: Work, at: ViewFrame) -> StoredPixels:
    return StoredPixels.of(_stored(work, at, "values").read())


def picture(work: Work, at: ViewFrame) -> Pixels:
    """A decoded frame. In the cache it is mapped, so later tasks pay only for the crops that they read."""
    return stored_picture(work, at).pixels


@task
def tone(work: Work) -> Tone:
    shot = extent(work)
    if not shot.deep:
        return Tone()
    frames = {shot.frames[len(shot.frames) * quarter // 4] for quarter in (1, 2, 3)}
    samples = [picture(work, ViewFrame(shot.views[0], frame))[:] for frame in sorted(frames)]
    return Tone.measure(samples, linear=shot.linear)


@task
def active_box(work: Work) -> Box:
    """The part of the frame that lies within any letterbox and pillarbox bars."""
    shot = extent(work)
    frames = np.unique(np.linspace(shot.first, shot.last, BAR_SAMPLES).round().astype(int)).tolist()

    def samples() -> Iterator[np.ndarray]:
        for at in view_frames(shot.views, frames):
            with suppress(Fault):  # A damaged frame stops only the work that needs it.
                yield tone(work).apply(decoded(work, at, "grey"))

    return active_picture(samples(), shot.box)


@task
def small_picture(work: Work, at: ViewFrame) -> np.ndarray:
    """The whole frame as 8-bit RGB, reduced for tracking."""
    return small_rgb(decoded(work, at, "pixels"), tone(work))


def small_active_box(work: Work) -> Box:
    """The pixels of a small picture that lie wholly within any bars."""
    active = active_box(work)
    step = reduction_of(extent(work).box)
    left, top = (-(-place // step) for place in active.origin)
    return Box(left, top, max(active.x1 // step, left + 1), max(active.y1 // step, top + 1))


def small_active_picture(work: Work, at: ViewFrame) -> np.ndarray:
    return np.ascontiguousarray(small_picture(work, at)[small_active_box(work).slices])
