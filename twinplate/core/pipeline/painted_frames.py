"""The project's clean frames, as fills and patches read them."""

from functools import partial
from pathlib import Path

import numpy as np

from twinplate.core.document.clean_frames import read_clean_frame
from twinplate.core.extent import ViewFrame
from twinplate.core.files import stamp
from twinplate.core.jobs.tasks import Deferred, Work, fact, task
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
    return Deferred((stamp(Path(one.path)), one.clones, form), partial(read_clean_frame, one, shot))


@task
def painted(work: Work, at: ViewFrame) -> np.ndarray:
    """The picture must have a clean frame."""
    found = clean_frame(work, at)
    assert found
    return found.read()
