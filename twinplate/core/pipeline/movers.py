"""The tasks that find whatever moves against the background."""

import cv2
import numpy as np

from twinplate.core.extent import Extent, ViewFrame
from twinplate.core.geometry import Matte
from twinplate.core.jobs.tasks import Work, task
from twinplate.core.motion.movers import Sketch, Sketched, movers, sketch_of
from twinplate.core.pipeline.footage import extent, small_picture

COMPARED_GAPS = (-24, -10, 10, 24)
"""What moves is found by comparison with frames so far away."""


@task
def _sketch(work: Work, at: ViewFrame) -> Sketch:
    return sketch_of(small_picture(work, at))


def _sketched(work: Work, at: ViewFrame) -> Sketched:
    return small_picture(work, at), _sketch(work, at)


def _compared_frames(shot: Extent, frame: int) -> list[int]:
    """Near an end of the shot, those that are missing on one side are found on the other. A short shot's are nearer."""
    gaps = [gap if frame + gap in shot.frames else -(gap * 3 // 2) for gap in COMPARED_GAPS]
    scale = min(1, len(shot.frames) / (3 * max(COMPARED_GAPS)))
    frames = {min(max(frame + round(gap * scale), shot.first), shot.last) for gap in gaps}
    return sorted(frames - {frame})


@task
def moving(work: Work, at: ViewFrame) -> Matte | None:
    shot = extent(work)
    others = [_sketched(work, ViewFrame(at.view, frame)) for frame in _compared_frames(shot, at.frame)]
    found = movers(_sketched(work, at), others) * np.uint8(255)
    return Matte.trimmed(cv2.resize(found, shot.box.size, interpolation=cv2.INTER_NEAREST_EXACT))
