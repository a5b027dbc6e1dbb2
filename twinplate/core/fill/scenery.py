"""A fill's plates as the scenery in which passers are sought, so that the ground can be filled without them."""

import numpy as np

from twinplate.core.extent import Extent, ViewFrame
from twinplate.core.fill.flow.corners import corner_pairs
from twinplate.core.fill.plates import Masked, Plates
from twinplate.core.fill.reduced_plates import reduction_of
from twinplate.core.geometry import Box, Matte
from twinplate.core.jobs.stages import DerivedInputs, stage
from twinplate.core.media.pixels import to_rgb
from twinplate.core.motion.layers import background_of
from twinplate.core.motion.passers.crossings import passers_in_view
from twinplate.core.motion.passers.ground_plates import watched


@stage
def _ground_step(plates: Plates, at: ViewFrame) -> np.ndarray | None:
    pairs = corner_pairs(plates, at, at.later(1))
    frame = plates.extent.box
    near = watched(hidden.box, frame) if (hidden := plates.hidden(at)) else frame
    return None if pairs.cut else background_of(pairs.points, pairs.moved, near, pairs.tolerance)


class PlateScenery(DerivedInputs[Plates]):
    @property
    def extent(self) -> Extent:
        return self.base.extent

    def rgb(self, at: ViewFrame, box: Box) -> np.ndarray:
        return self.base.tone.apply(to_rgb(self.base.picture(at)[box.slices]))

    def hidden(self, at: ViewFrame) -> Matte | None:
        return self.base.hidden(at)

    def ground_step(self, at: ViewFrame) -> np.ndarray | None:
        return _ground_step(self.base, at)


def are_passers_sought(plates: Plates, at: ViewFrame) -> bool:
    """Not on large plates, whose holes are thin; nor if one eye has no hole, and shows them as they are."""
    is_small = reduction_of(plates.extent.box) == 1
    return is_small and all(plates.hole(at.in_view(view)) for view in plates.extent.views)


def passers_in(plates: Plates, at: ViewFrame) -> Matte | None:
    """Where a picture shows those who pass its hole. What the artist painted is all ground."""
    if not are_passers_sought(plates, at) or plates.clean_frame(at):
        return None
    return passers_in_view(PlateScenery(plates), at)


def ground_of(plates: Plates, at: ViewFrame, picture: Masked) -> Masked:
    """A picture with its passers hidden too."""
    return picture._replace(hidden=Matte.union([picture.hidden, passers_in(plates, at)]))
