"""The facts and tasks that read the footage."""

from __future__ import annotations

from functools import partial
from typing import Literal

import numpy as np

from twinplate.core.extent import Extent, ViewFrame
from twinplate.core.jobs.tasks import Deferred, Work, fact, task
from twinplate.core.media.pixels import Tone
from twinplate.core.motion.small_pictures import small_rgb
from twinplate.core.pipeline.scene import Scene

Form = Literal["pixels", "values", "grey"]
"""As `Shot.read`, `Shot.values` and `Shot.grey` give a picture."""


@fact
def extent(scene: Scene) -> Extent:
    shot = scene.shot
    linear = shot.format.encoding == "linear"
    deep = shot.format.bit_depth > 8
    return Extent(shot.views, shot.frames[0], shot.frames[-1], shot.box, shot.format.channels, linear, deep)


@fact
def _stored(scene: Scene, at: ViewFrame, form: Form) -> Deferred[np.ndarray]:
    shot = scene.shot
    read = {"pixels": shot.read, "values": shot.values, "grey": shot.grey}[form]
    return Deferred(shot.stamp(*at), partial(read, *at))


def decoded(work: Work, at: ViewFrame, form: Form) -> np.ndarray:
    """Straight from its file, for a task that keeps something smaller."""
    return _stored(work, at, form).read()


@task
def picture(work: Work, at: ViewFrame) -> np.ndarray:
    """A decoded frame. In the cache it is mapped, so later tasks pay only for the crops that they read."""
    return decoded(work, at, "values")


@task
def tone(work: Work) -> Tone:
    shot = extent(work)
    if not shot.deep:
        return Tone()
    frames = {shot.frames[len(shot.frames) * quarter // 4] for quarter in (1, 2, 3)}
    samples = [picture(work, ViewFrame(shot.views[0], frame)) for frame in sorted(frames)]
    return Tone.measure(samples, linear=shot.linear)


@task
def small_picture(work: Work, at: ViewFrame) -> np.ndarray:
    """The whole frame as 8-bit RGB, reduced for tracking."""
    return small_rgb(decoded(work, at, "pixels"), tone(work))
