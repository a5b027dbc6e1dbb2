"""The tasks that measure a shot for stabilising. Each takes a run of frames, so that a movie is decoded in order."""

from __future__ import annotations

import cv2
import numpy as np

from twinplate.core.geometry import Size
from twinplate.core.jobs.tasks import Work, task
from twinplate.core.pipeline.scene import Scene, extent, picture_stamp, tone
from twinplate.core.stabilise import logos, thesis
from twinplate.core.stabilise.steps import Steps, step_between

RUN = 16
LONGEST_SIDE = 640


def small_size(size: Size) -> Size:
    by = -(-max(size) // LONGEST_SIDE)
    return max(size[0] // by, 1), max(size[1] // by, 1)


def run_of(work: Work[Scene], frame: int) -> tuple[int, int]:
    """The first frame of this one's run, and this one's place in it."""
    place = (frame - extent(work).first) % RUN
    return frame - place, place


@task
def glimpses(work: Work[Scene], view: str, start: int) -> np.ndarray:
    """Small grey pictures: of the frame before a run, and then of its own."""
    shot = extent(work)
    found = []
    for frame in (max(start - 1, shot.first), *range(start, min(start + RUN, shot.last + 1))):
        picture_stamp(work, view, frame)
        small = cv2.resize(work.world.shot.grey(view, frame), small_size(shot.box.size), interpolation=cv2.INTER_AREA)
        found.append(tone(work).apply(small))
    return np.array(found)


def glimpse(work: Work[Scene], view: str, frame: int) -> np.ndarray:
    start, place = run_of(work, frame)
    return glimpses(work, view, start)[place + 1]


@task
def steps(work: Work[Scene], start: int) -> Steps:
    """Both eyes take the first one's."""
    greys = glimpses(work, extent(work).views[0], start)
    return Steps.joined([step_between(*pair) for pair in zip(greys[1:], greys, strict=False)])


@task
def block_motions(work: Work[Scene], start: int) -> np.ndarray:
    greys = glimpses(work, extent(work).views[0], start)
    return np.array([thesis.block_motion(*pair) for pair in zip(greys[1:], greys, strict=False)])


def block_motion(work: Work[Scene], frame: int) -> np.ndarray:
    start, place = run_of(work, frame)
    return block_motions(work, start)[place]


@task
def _graphics_of_run(work: Work[Scene], view: str, start: int) -> list[logos.Graphic]:
    greys = glimpses(work, view, start)[1:]
    run = steps(work, start)
    longest = max(run.scenes(), key=lambda scene: scene.stop - scene.start)
    return logos.graphics_in(greys[longest], run.matrices[longest]) if len(greys[longest]) > RUN // 4 else []


@task
def graphics(work: Work[Scene], view: str) -> list[logos.Graphic]:
    """All that any run shows. Of one that is found again, the first sight is kept."""
    found: list[logos.Graphic] = []
    for start in extent(work).frames[::RUN]:
        for new in _graphics_of_run(work, view, start):
            over = (old for old in found if (old.area.over(new.area.box)[new.area.alpha > 0] > 0).mean() > 0.9)
            if not any(old.is_in(glimpse(work, view, start)) for old in over):
                found.append(new)
    return found


def survey(work: Work[Scene], start: int) -> None:
    """All the work on one run that waits for no other."""
    settings = work.world.project.stabilisation
    steps.receipt(work, start)
    if settings and settings.method == "thesis":
        block_motions.receipt(work, start)
    elif settings and settings.logos:
        for view in extent(work).views:
            _graphics_of_run.receipt(work, view, start)
