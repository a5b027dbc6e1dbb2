"""The motion around each picture's hole, into the next frames and the other eye."""

from collections.abc import Iterable
from functools import reduce
from operator import or_

from twinplate.core.extent import ViewFrame
from twinplate.core.fill.auto.routes.visibility import occluder
from twinplate.core.fill.flow.corners import corner_pairs
from twinplate.core.fill.flow.flow_completion import MotionField, completed_motion
from twinplate.core.fill.plates import Plates
from twinplate.core.fill.scenery import ground_of
from twinplate.core.fill.sources import visible
from twinplate.core.geometry import Box
from twinplate.core.jobs.stages import stage


def _around_holes(plates: Plates, pictures: Iterable[ViewFrame]) -> Box | None:
    holes = [occluder(plates, at) for at in pictures if plates.extent.has(at)]
    boxes = [hole.box for hole in holes if hole]
    return reduce(or_, boxes) if boxes else None


@stage
def motion_field(plates: Plates, at: ViewFrame, to: ViewFrame) -> MotionField | None:
    """The motion around this picture's hole, and around those that its pixels are about to enter."""
    stereo = at.view != to.view
    if not (box := _around_holes(plates, [at] if stereo else [at.later(-1), at, at.later(1)])):
        return None
    corners = corner_pairs(plates, at, to)
    start, end = (ground_of(plates, one, visible(plates, one)) for one in (at, to))
    return completed_motion(start, end, box, plates.tone, corners, stereo=stereo)


def light_jumps_at(plates: Plates, at: ViewFrame, to: ViewFrame) -> bool:
    """Whether the light jumps from a picture to the next."""
    motion = motion_field(plates, at, to)
    return bool(motion and motion.light_jump)


def unbroken_motion(plates: Plates, at: ViewFrame, to: ViewFrame) -> MotionField | None:
    """None also at an end of the shot, and across a cut."""
    motion = motion_field(plates, at, to) if plates.extent.has(to) else None
    return motion if motion and not motion.cut else None
