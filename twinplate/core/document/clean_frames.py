"""Pictures that the artist has painted clean, as sources for a fill."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from twinplate.core.document.model import CleanFrame, Clone
from twinplate.core.errors import Fault
from twinplate.core.files import stamp
from twinplate.core.geometry import Box
from twinplate.core.jobs.tasks import Work, fact, task
from twinplate.core.media.naming import MONO, is_still
from twinplate.core.media.pixels import luma, mix, to_float, to_rgb
from twinplate.core.media.shot import Shot, open_clip
from twinplate.core.pipeline.scene import Scene, picture
from twinplate.core.roto.strokes import Stroke


def _apply(clone: Clone, values: np.ndarray, frame: Box) -> None:
    """The outer third of the brush is soft."""
    x, y = np.rint(clone.source).astype(int).tolist()
    soft = round(clone.radius / 3)
    limit = frame & frame.moved(-x, -y)
    core = Stroke("brush", np.array(clone.points), clone.radius - soft).matte(limit)
    if mark := core and core.feathered(soft, limit):
        mix(values[mark.box.slices], values[mark.box.moved(x, y).slices], mark.alpha)


def read_clean_frame(painted: CleanFrame, shot: Shot) -> np.ndarray:
    """As float32 with the shot's own channels, whatever the painting program saved."""
    if not (is_still(painted.path) and Path(painted.path).is_file()):
        raise Fault(f"The clean frame {painted.path} is missing, or is not a still.")
    still = open_clip(painted.path)
    if still.format.size != shot.size:
        sizes = [f"{width}x{height}" for width, height in (still.format.size, shot.size)]
        raise Fault(f"The clean frame {painted.path} is {sizes[0]} pixels, but the shot is {sizes[1]}.")
    values = to_float(still.load(still.frames[0]).pixels(painted.view if len(still.format.views) > 1 else MONO))
    colour = to_rgb(values) if shot.format.channels > 2 else luma(values)[..., None]
    alpha = values[..., -1] if values.shape[2] % 2 == 0 else np.ones_like(values[..., 0])
    values = colour if shot.format.channels % 2 else np.dstack([colour, alpha])
    for clone in painted.clones:
        _apply(clone, values, shot.box)
    return values


@fact
def _clean_frame(work: Work[Scene], view: str, frame: int) -> CleanFrame | None:
    return next((one for one in work.world.project.fill.clean_frames if (one.view, one.frame) == (view, frame)), None)


@fact
def _stamp(work: Work[Scene], path: str) -> str:
    return stamp(Path(path))


@fact
def first_eye(work: Work[Scene]) -> str:
    """The eye that the other takes invented pixels from: the one that was painted, if any was."""
    painted = work.world.project.fill.clean_frames
    return painted[0].view if painted else work.world.shot.views[0]


def is_painted(work: Work[Scene], view: str, frame: int) -> bool:
    return _clean_frame(work, view, frame) is not None


@task
def _painted(work: Work[Scene], view: str, frame: int) -> np.ndarray:
    painted = _clean_frame(work, view, frame)
    assert painted
    _stamp(work, painted.path)
    return read_clean_frame(painted, work.world.shot)


def source_picture(work: Work[Scene], view: str, frame: int) -> np.ndarray:
    return (_painted if is_painted(work, view, frame) else picture)(work, view, frame)
