"""A subject's surroundings as the scenery in which passers are sought, who are none of its effects."""

from typing import NamedTuple

import numpy as np

from twinplate.core.effects.ground import ground_step, masked
from twinplate.core.effects.search import predicted_casts
from twinplate.core.effects.setting import FRINGE, Setting
from twinplate.core.effects.subject import Subjects
from twinplate.core.extent import Extent, ViewFrame
from twinplate.core.geometry import Box, Matte, coverage, dilated
from twinplate.core.jobs.stages import DerivedInputs
from twinplate.core.motion.passers.crossings import crossings, showing


class Sparing(NamedTuple):
    reach: int = 8
    """Pixels by which a passer, or a cast, may reach beyond the outline that is expected of it."""
    least_area: float = 0.4
    """As a share of the subject's. A smaller passer may be a scrap of its shadow, and the fill puts a real one back."""
    own_cast: float = 0.7
    """What lies by this share within the subject's casts is one of them, come loose in a leap."""


TUNING = Sparing()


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


def _is_someone_else(inputs: Subjects, subject: str, start: ViewFrame, outline: Matte, area: int) -> bool:
    casts = predicted_casts(inputs, subject, start)
    near_casts = coverage(casts and casts.grown(TUNING.reach, inputs.extent.box), outline.box) > 0
    body = outline.alpha > 0
    return bool(body.sum() > TUNING.least_area * area and near_casts[body].mean() < TUNING.own_cast)


def passing(inputs: Subjects, subject: str, at: ViewFrame, setting: Setting) -> np.ndarray:
    """Flags over the setting's box. Close behind the subject, only following a passer tells the two apart."""
    scenery = SubjectScenery(inputs, subject)
    box = setting.background.box
    flags = np.zeros(box.shape, bool)
    for crossing in crossings(scenery, at):
        start = at._replace(frame=crossing.start)
        if _is_someone_else(inputs, subject, start, crossing.outline, int(setting.outline.sum())):
            expected = dilated(crossing.outline_in(at.frame).over(box) > 0, TUNING.reach)
            flags |= expected & (coverage(showing(scenery, at, crossing), box) > 0)
    own = setting.outline | setting.shadow.flags | setting.reflection.flags
    return dilated(flags, 1) & ~dilated(own, FRINGE)
