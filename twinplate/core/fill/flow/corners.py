"""The corners that are matched around each picture's hole, into the next frames and the other eye."""

from collections.abc import Iterable
from functools import reduce
from operator import or_

from twinplate.core.extent import ViewFrame
from twinplate.core.fill.flow.flow_completion import CornerPairs, corners_around
from twinplate.core.fill.plates import Plates
from twinplate.core.fill.sources import RING, unusable, visible
from twinplate.core.geometry import Box
from twinplate.core.jobs.stages import stage


def _around_holes(plates: Plates, pictures: Iterable[ViewFrame]) -> Box | None:
    holes = [unusable(plates, at) for at in pictures if plates.extent.has(at)]
    boxes = [hole.box for hole in holes if hole]
    return reduce(or_, boxes).grown(RING) & plates.extent.box if boxes else None


@stage
def _corners(plates: Plates, at: ViewFrame, to: ViewFrame) -> CornerPairs:
    """They serve the way back too."""
    beyond = [at.later(-1), to.later(1)] if at.view == to.view else []
    box = _around_holes(plates, [at, to, *beyond]) or plates.extent.box
    return corners_around(visible(plates, at), visible(plates, to), box, plates.tone)


def corner_pairs(plates: Plates, at: ViewFrame, to: ViewFrame) -> CornerPairs:
    """Well around the pictures' holes, or everywhere if they have none."""
    return _corners(plates, at, to) if at < to else _corners(plates, to, at).reversed()
