"""A finished fill, with the ground's own texture back under what the objects cast."""

import math

import numpy as np

from twinplate.core.effects.reduction import step_of
from twinplate.core.effects.relighting import REACH, relit
from twinplate.core.extent import ViewFrame
from twinplate.core.fill.plates import Masked
from twinplate.core.fill.sources import cutout
from twinplate.core.geometry import coverage, reframe
from twinplate.core.jobs.tasks import Work
from twinplate.core.media.patch import Patch
from twinplate.core.media.pixels import colour_of
from twinplate.core.pipeline import footage
from twinplate.core.pipeline.object_mattes import off_ground, relit_matte


def with_casts_relit(work: Work, at: ViewFrame, patch: Patch) -> Patch:
    if not (casts := relit_matte(work, at)):
        return patch
    frame = footage.extent(work).box
    tone = footage.tone(work)
    scale = step_of(frame)
    box = casts.box.grown(math.ceil(REACH * scale)) & frame
    picture = Masked(footage.picture(work, at), None)
    shot, _ = cutout(picture, box)
    fill, _ = cutout(picture, box, patch)
    ground = coverage(off_ground(work, at), box) == 0
    colour = relit(tone.working(colour_of(shot)), tone.working(colour_of(fill)), ground, scale)
    values = patch.values.copy()
    lifted = reframe(tone.from_working(colour), box, patch.box)
    np.copyto(colour_of(values), lifted, where=casts.over(patch.box)[..., None] > 0)
    return Patch(patch.matte, values, patch.provenance)
