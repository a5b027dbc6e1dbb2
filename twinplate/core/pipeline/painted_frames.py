"""The project's clean frames, as fills and patches read them."""

from functools import partial
from pathlib import Path

import numpy as np

from twinplate.core.document.clean_frames import read_clean_frame
from twinplate.core.extent import ViewFrame
from twinplate.core.files import stamp
from twinplate.core.jobs.tasks import Deferred, Work, fact, task
from twinplate.core.media.patch import Patch
from twinplate.core.paint.brushes import Easel, paint_of
from twinplate.core.paint.strokes import PaintStroke
from twinplate.core.pipeline.painting import all_touched, easel_with
from twinplate.core.pipeline.scene import Scene


@fact
def painted_pictures(scene: Scene) -> list[ViewFrame]:
    shot = scene.shot
    pictures = (one.at for one in scene.project.fill.clean_frames)
    return sorted(at for at in pictures if at.view in shot.views and at.frame in shot.frames)


@fact
def clean_frame(scene: Scene, at: ViewFrame) -> Deferred[np.ndarray] | None:
    if not (one := scene.project.fill.clean_frame(at)):
        return None
    shot = scene.shot
    form = shot.box, shot.format.channels, shot.format.premultiplied
    return Deferred((stamp(Path(one.path)), form), partial(read_clean_frame, one, shot))


@fact
def _strokes(scene: Scene, at: ViewFrame) -> tuple[PaintStroke, ...]:
    one = scene.project.fill.clean_frame(at)
    return one.strokes if one else ()


@fact
def _stroke(scene: Scene, at: ViewFrame, index: int) -> PaintStroke | None:
    one = scene.project.fill.clean_frame(at)
    return one.strokes[index] if one and index < len(one.strokes) else None


@task
def _file(work: Work, at: ViewFrame) -> np.ndarray:
    found = clean_frame(work, at)
    assert found
    return found.read()


def _easel(work: Work, at: ViewFrame, count: int) -> Easel:
    """With so many of the strokes."""
    return easel_with(work, at, _file(work, at), (_paint(work, at, index) for index in range(count)))


@task
def _paint(work: Work, at: ViewFrame, index: int) -> Patch | None:
    stroke = _stroke(work, at, index)
    return paint_of(stroke, _easel(work, at, index)) if stroke else None


@task
def painted(work: Work, at: ViewFrame) -> np.ndarray:
    """The picture must have a clean frame."""
    return _easel(work, at, len(_strokes(work, at))).values


def clean_strokes(work: Work, at: ViewFrame) -> Patch | None:
    """What the brushes did to a picture's clean frame, if it has one. It shows beyond the masks too."""
    strokes = [_paint(work, at, index) for index, stroke in enumerate(_strokes(work, at)) if not stroke.confined]
    return all_touched(painted(work, at), strokes) if strokes else None
