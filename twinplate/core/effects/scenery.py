"""A subject's surroundings as the scenery in which passers are sought, who are none of its effects."""

import numpy as np

from twinplate.core.effects.ground import ground_step, masked
from twinplate.core.effects.setting import Setting
from twinplate.core.effects.subject import Subjects
from twinplate.core.extent import Extent, ViewFrame
from twinplate.core.geometry import Box, Matte, coverage, dilated
from twinplate.core.jobs.stages import DerivedInputs
from twinplate.core.motion.passers.crossings import crossings, showing

FRINGE = 2
"""Pixels around a mask that are the subject's, whoever passes there."""
REACH = 8
"""Pixels by which a passer may reach beyond the outline that was followed. Farther, it has met the subject's shadow."""


class SubjectScenery(DerivedInputs[Subjects]):
    """Its `part` is the subject."""

    @property
    def extent(self) -> Extent:
        return self.base.extent

    def rgb(self, at: ViewFrame, box: Box) -> np.ndarray:
        return self.base.picture(at)[box.slices]

    def hidden(self, at: ViewFrame) -> Matte | None:
        matte = masked(self.base, self.part, at)
        return matte and matte.solid().grown(FRINGE, self.extent.box)

    def ground_step(self, at: ViewFrame) -> np.ndarray:
        return ground_step(self.base, self.part, at)


def passing(inputs: Subjects, subject: str, at: ViewFrame, setting: Setting) -> np.ndarray:
    """Flags over the setting's box. Close behind the subject, only following a passer tells the two apart."""
    scenery = SubjectScenery(inputs, subject)
    box = setting.background.box
    flags = np.zeros(box.shape, bool)
    for crossing in crossings(scenery, at):
        expected = dilated(crossing.outline_in(at.frame).over(box) > 0, REACH)
        flags |= expected & (coverage(showing(scenery, at, crossing), box) > 0)
    return dilated(flags, 1) & ~dilated(setting.outline, FRINGE)
