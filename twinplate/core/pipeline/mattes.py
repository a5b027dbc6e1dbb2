"""The tasks that turn a project's masks into mattes."""

from __future__ import annotations

from typing import Any

import cv2
import numpy as np

from twinplate.core.document.masks import Mask, Role
from twinplate.core.document.model import ImportedMask, MoverMask
from twinplate.core.geometry import Matte
from twinplate.core.jobs.tasks import Work, fact, task
from twinplate.core.motion import features
from twinplate.core.motion.movers import movers
from twinplate.core.pipeline.following import followed
from twinplate.core.pipeline.scene import Scene, extent, small_picture

WITNESSES = (-24, -10, 10, 24)
"""What moves is found by comparison with frames so far away."""


@fact
def roles(work: Work[Scene]) -> list[Role]:
    return [mask.role for mask in work.world.project.masks]


@fact
def _recipe(work: Work[Scene], index: int, view: str, frame: int) -> Any:
    """All that one mask's matte depends on, but for the footage."""
    mask = work.world.project.masks[index]
    if not mask.lives_in(view, frame):
        return None
    finish = mask.grow, mask.feather, mask.invert
    if isinstance(mask, Mask):
        paint = mask.carried(view, frame) if mask.method == "affine" else mask.method
        return finish, bool(mask.marks), paint, list(mask.all_knots(view, frame).values())
    if isinstance(mask, ImportedMask):
        return finish, [work.world.reader(file).stamp(view, frame) for file in mask.files]
    return finish


@task
def _landmarks(work: Work[Scene], view: str, frame: int) -> features.Features:
    return features.detect(cv2.cvtColor(small_picture(work, view, frame), cv2.COLOR_RGB2GRAY))


@task
def _movers(work: Work[Scene], view: str, frame: int) -> Matte | None:
    shot = extent(work)
    # Near an end of the shot, the witnesses that are missing on one side are found on the other.
    wanted = [frame + gap if frame + gap in shot.frames else frame - gap * 3 // 2 for gap in WITNESSES]
    scale = min(1, len(shot.frames) / (3 * max(WITNESSES)))
    numbers = {min(max(frame + round((other - frame) * scale), shot.first), shot.last) for other in wanted} - {frame}
    witnesses = []
    for other in sorted(numbers):
        plane = features.plane_between(*features.matches(_landmarks(work, view, frame), _landmarks(work, view, other)))
        if plane is not None:
            witnesses.append((small_picture(work, view, other), plane))
    moving = movers(small_picture(work, view, frame), witnesses)
    return Matte.trimmed(cv2.resize(moving * np.uint8(255), shot.box.size, interpolation=cv2.INTER_NEAREST_EXACT))


@task
def layer(work: Work[Scene], index: int, view: str, frame: int) -> Matte | None:
    """The matte of one of the project's masks."""
    if _recipe(work, index, view, frame) is None:
        return None
    mask = work.world.project.masks[index]
    box = extent(work).box
    if isinstance(mask, Mask):
        paint = mask.paint(view, frame, box) if mask.method == "affine" else followed(work, index, view, frame).paint
        return mask.matte(view, frame, box, paint)
    if isinstance(mask, MoverMask):
        shape = mask.inverted(_movers(work, view, frame), box)
    else:  # Its reader inverts it, so that a frame with no file stays untouched.
        shape = Matte.union(work.world.reader(file).read(view, frame, invert=mask.invert) for file in mask.files)
    return mask.finished(shape, box)


def _union(work: Work[Scene], view: str, frame: int, *wanted: Role) -> Matte | None:
    return Matte.union(layer(work, index, view, frame) for index, role in enumerate(roles(work)) if role in wanted)


@task
def matte(work: Work[Scene], view: str, frame: int) -> Matte | None:
    """What is to be replaced in one picture: all that is to be removed, less what is kept in front of it."""
    removed = _union(work, view, frame, "remove")
    return removed and removed.less(_union(work, view, frame, "keep"))


@task
def exported(work: Work[Scene], view: str, frame: int) -> Matte | None:
    """The one matte that stands for all masks: what is replaced, and what is there only to be exported."""
    return Matte.union([matte(work, view, frame), _union(work, view, frame, "matte")])


@task
def hidden(work: Work[Scene], view: str, frame: int) -> Matte | None:
    """What a fill may neither look at nor copy from."""
    return _union(work, view, frame, "remove", "keep", "avoid")
