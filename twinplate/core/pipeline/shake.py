"""The tasks that measure a shot for stabilising. Each takes a run of frames, so that a movie is decoded in order."""

import cv2
import numpy as np

from twinplate.core.extent import ViewFrame
from twinplate.core.geometry import Size, stretching, translation
from twinplate.core.jobs.tasks import Work, fact, task
from twinplate.core.pipeline.footage import active_box, decoded, extent, tone
from twinplate.core.pipeline.scene import Scene
from twinplate.core.stabilise import logos, thesis
from twinplate.core.stabilise.settings import Stabilisation
from twinplate.core.stabilise.steps import Steps, step_between

RUN_FRAMES = 16
THUMBNAIL_SIDE = 640
SAME_GRAPHIC = 0.9
"""A graphic that an earlier one covers this share of may be that one again."""


@fact
def settings_of(scene: Scene) -> Stabilisation:
    return scene.project.stabilisation or Stabilisation()


def thumbnail_size(work: Work) -> Size:
    width, height = active_box(work).size
    by = -(-max(width, height) // THUMBNAIL_SIDE)
    return max(width // by, 1), max(height // by, 1)


def into_thumbnail(work: Work) -> np.ndarray:
    """The 3x3 map from the frame's pixels to a thumbnail's."""
    active = active_box(work)
    return stretching(active.size, thumbnail_size(work)) @ translation(-active.x0, -active.y0)


def run_of(work: Work, frame: int) -> tuple[int, int]:
    """The first frame of this one's run, and this one's place in it."""
    place = (frame - extent(work).first) % RUN_FRAMES
    return frame - place, place


@task
def thumbnails(work: Work, view: str, start: int) -> np.ndarray:
    """Small grey pictures, without any bars: of the frame before a run, and then of its own."""
    shot = extent(work)
    found = []
    for frame in (max(start - 1, shot.first), *range(start, min(start + RUN_FRAMES, shot.last + 1))):
        grey = decoded(work, ViewFrame(view, frame), "grey")[active_box(work).slices]
        small = cv2.resize(grey, thumbnail_size(work), interpolation=cv2.INTER_AREA)
        found.append(tone(work).apply(small))
    return np.array(found)


def thumbnail(work: Work, at: ViewFrame) -> np.ndarray:
    start, place = run_of(work, at.frame)
    return thumbnails(work, at.view, start)[place + 1]


@task
def steps(work: Work, start: int) -> Steps:
    """Both eyes take the first one's."""
    greys = thumbnails(work, extent(work).views[0], start)
    return Steps.joined([step_between(*pair) for pair in zip(greys[1:], greys, strict=False)])


@task
def block_motions(work: Work, start: int) -> np.ndarray:
    greys = thumbnails(work, extent(work).views[0], start)
    return np.array([thesis.block_motion(*pair) for pair in zip(greys[1:], greys, strict=False)])


def block_motion(work: Work, frame: int) -> np.ndarray:
    start, place = run_of(work, frame)
    return block_motions(work, start)[place]


@task
def _graphics_of_run(work: Work, view: str, start: int) -> list[logos.Graphic]:
    greys = thumbnails(work, view, start)[1:]
    run = steps(work, start)
    longest = max(run.scenes(), key=lambda scene: scene.stop - scene.start)
    return logos.graphics_in(greys[longest], run.matrices[longest]) if len(greys[longest]) > RUN_FRAMES // 4 else []


@task
def graphics(work: Work, view: str) -> list[logos.Graphic]:
    """All that any run shows. Of one that is found again, the first sight is kept."""
    found: list[logos.Graphic] = []
    for start in extent(work).frames[::RUN_FRAMES]:
        for new in _graphics_of_run(work, view, start):
            new_area = new.area.alpha > 0
            over = (old for old in found if (old.area.over(new.area.box)[new_area] > 0).mean() > SAME_GRAPHIC)
            if not any(old.is_in(thumbnail(work, ViewFrame(view, start))) for old in over):
                found.append(new)
    return found


def measure_run(work: Work, start: int) -> None:
    """All the work on one run that waits for no other."""
    settings = settings_of(work)
    steps(work, start)
    if settings.method == "thesis":
        block_motions(work, start)
    elif settings.logos:
        for view in extent(work).views:
            _graphics_of_run(work, view, start)
