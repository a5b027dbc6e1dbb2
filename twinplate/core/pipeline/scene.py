"""The world that tasks see: a project with its footage open, and the facts and tasks that read it."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import cv2
import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from twinplate.core.document.model import Project
from twinplate.core.geometry import Box
from twinplate.core.jobs.scheduler import Job, Progress, Scheduler
from twinplate.core.jobs.tasks import Work, fact, task
from twinplate.core.media.mask_files import MaskFile, MaskReader
from twinplate.core.media.pixels import Tone, to_float, to_rgb
from twinplate.core.media.shot import Footage, Shot

ANALYSIS_SIDE = 1300
"""Whole frames are tracked no larger than this."""


class Scene:
    """A snapshot of a project. It opens its files when first asked, in whichever process that is."""

    def __init__(self, project: Project, shot: Shot | None = None) -> None:
        self.project = project
        self._readers = dict[MaskFile, MaskReader]()
        self._others: dict[Footage, Shot] = {}
        if shot:
            self.shot = shot

    def __reduce__(self) -> tuple[type, tuple[Project]]:
        return Scene, (replace(self.project, clusters=None),)  # They are large, and no task reads them.

    @cached_property
    def shot(self) -> Shot:
        return Shot(self.project.footage)

    @property
    def scope(self) -> str:
        return repr(self.project.footage)

    def job(self, scheduler: Scheduler, progress: Progress | None = None) -> Job:
        return scheduler.job(self, self.scope, progress)

    def reader(self, file: MaskFile) -> MaskReader:
        if file not in self._readers:
            self._readers[file] = MaskReader(file, self.shot)
        return self._readers[file]

    def other_shot(self, footage: Footage) -> Shot:
        if footage not in self._others:
            self._others[footage] = Shot(footage)
        return self._others[footage]


class Extent(Struct, frozen=True):
    """A shot's views, frames and size."""

    views: tuple[str, ...]
    first: int
    last: int
    box: Box
    linear: bool
    deep: bool

    @property
    def frames(self) -> range:
        return range(self.first, self.last + 1)

    @property
    def reduction(self) -> int:
        """How many pixels of the footage lie along one pixel of `small_picture`."""
        return -(-max(self.box.size) // ANALYSIS_SIDE)

    def others(self, view: str) -> list[str]:
        return [other for other in self.views if other != view]


@fact
def extent(work: Work[Scene]) -> Extent:
    shot = work.world.shot
    linear = shot.format.encoding == "linear"
    deep = shot.format.bit_depth > 8
    return Extent(shot.views, shot.frames[0], shot.frames[-1], shot.box, linear, deep)


@fact
def picture_stamp(work: Work[Scene], view: str, frame: int) -> Any:
    return work.world.shot.stamp(view, frame)


@task
def picture(work: Work[Scene], view: str, frame: int) -> np.ndarray:
    """A decoded frame. In the cache it is mapped, so later tasks pay only for the crops that they read."""
    picture_stamp(work, view, frame)
    return work.world.shot.values(view, frame)


@task
def tone(work: Work[Scene]) -> Tone:
    shot = extent(work)
    if not shot.deep:
        return Tone()
    frames = {shot.frames[len(shot.frames) * quarter // 4] for quarter in (1, 2, 3)}
    return Tone.measure([picture(work, shot.views[0], frame) for frame in sorted(frames)], linear=shot.linear)


@task
def small_picture(work: Work[Scene], view: str, frame: int) -> np.ndarray:
    """The whole frame as 8-bit RGB, reduced for tracking."""
    picture_stamp(work, view, frame)
    pixels = to_rgb(work.world.shot.read(view, frame))
    step = extent(work).reduction
    height, width = (max(side // step, 1) for side in pixels.shape[:2])
    pixels = pixels[: height * step, : width * step]
    small = cv2.resize(
        pixels if pixels.dtype == np.uint8 else to_float(pixels), (width, height), interpolation=cv2.INTER_AREA
    )
    return tone(work).apply(small)
