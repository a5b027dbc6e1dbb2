"""The order of work for engines that feed on their own results."""

from twinplate.core.extent import ViewFrame
from twinplate.core.fill.plates import Plates
from twinplate.core.fill.sources import lends_fill

SEGMENT_FRAMES = 24
"""They start afresh every so many frames, so that segments run side by side."""


def filled_before(plates: Plates, at: ViewFrame) -> list[ViewFrame]:
    """The pictures of this one's segment whose fills it may use, in order. The eyes take turns to go first."""
    shot = plates.extent
    start = at.frame - (at.frame - shot.first) % SEGMENT_FRAMES
    order = []
    for frame in range(start, at.frame + 1):
        views = reversed(shot.views) if (frame - shot.first) % 2 else shot.views
        order += [ViewFrame(view, frame) for view in views]
    return [earlier for earlier in order[: order.index(at)] if lends_fill(plates, earlier, at)]
