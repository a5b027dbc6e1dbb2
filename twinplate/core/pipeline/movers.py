"""The tasks that find whatever moves against the background."""

import cv2
import numpy as np

from twinplate.core.extent import Extent, ViewFrame
from twinplate.core.geometry import Matte
from twinplate.core.jobs.tasks import Work, task
from twinplate.core.motion import features
from twinplate.core.motion.movers import movers
from twinplate.core.pipeline.footage import extent, small_picture

COMPARED_GAPS = (-24, -10, 10, 24)
"""What moves is found by comparison with frames so far away."""


@task
def _features(work: Work, at: ViewFrame) -> features.Features:
    return features.detect(cv2.cvtColor(small_picture(work, at), cv2.COLOR_RGB2GRAY))


def _compared_frames(shot: Extent, frame: int) -> list[int]:
    """Near an end of the shot, those that are missing on one side are found on the other. A short shot's are nearer."""
    gaps = [gap if frame + gap in shot.frames else -(gap * 3 // 2) for gap in COMPARED_GAPS]
    scale = min(1, len(shot.frames) / (3 * max(COMPARED_GAPS)))
    frames = {min(max(frame + round(gap * scale), shot.first), shot.last) for gap in gaps}
    return sorted(frames - {frame})


@task
def moving(work: Work, at: ViewFrame) -> Matte | None:
    shot = extent(work)
    others = []
    for frame in _compared_frames(shot, at.frame):
        other = ViewFrame(at.view, frame)
        plane = features.plane_between(*features.matches(_features(work, at), _features(work, other)))
        if plane is not None:
            others.append((small_picture(work, other), plane))
    found = movers(small_picture(work, at), others) * np.uint8(255)
    return Matte.trimmed(cv2.resize(found, shot.box.size, interpolation=cv2.INTER_NEAREST_EXACT))
