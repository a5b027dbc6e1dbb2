"""A picture's finished fill: composed from its sources, smoothed by its neighbours, and given grain."""

import numpy as np

from twinplate.core.extent import ViewFrame
from twinplate.core.fill.auto.chains import chain, link
from twinplate.core.fill.auto.composition import composed
from twinplate.core.fill.auto.grain import measured_grain
from twinplate.core.fill.auto.temporal_smoothing import smoothing
from twinplate.core.fill.engine import Engine, Preparation, Unseen
from twinplate.core.fill.matching import regrained
from twinplate.core.fill.plates import Plates
from twinplate.core.fill.sources import cutout, visible
from twinplate.core.jobs.stages import stage
from twinplate.core.media.patch import Patch
from twinplate.core.media.pixels import colour_of

GRAIN_MARGIN = 4
"""Pixels around a patch that regraining sees, so that the patch's edge is not taken for detail."""


def _measure_motion(plates: Plates, at: ViewFrame) -> None:
    if not plates.hole(at):  # It may never be needed, and then is not even decoded.
        return
    for other in (at.later(1), at.later(-1)):  # By then, another worker has matched the frame before.
        if plates.extent.has(other):
            link(plates, at, other)


@stage
def _unseen(plates: Plates, at: ViewFrame) -> Unseen:
    """The work that this takes is work that the fill needs anyway."""
    if not (hole := plates.hole(at)):
        return Unseen(0, 0)
    unseen = (hole.alpha > 0) & (not plates.clean_frame(at))
    across = [link(plates, at, other) for other in plates.extent.other_eyes(at)]
    for found in filter(None, (chain(plates, at, -1), chain(plates, at, 1), *across)):
        unseen &= found.over(hole.box).steps <= 0
    return Unseen(int(unseen.sum()), int(np.count_nonzero(hole.alpha)))


def _finished(plates: Plates, at: ViewFrame) -> Patch | None:
    """Smoothing and grain come last, so that no other picture inherits them."""
    patch = composed(plates, at)
    if not patch or plates.clean_frame(at):
        return patch
    box = patch.box.grown(GRAIN_MARGIN) & plates.extent.box
    inner = patch.box.within(box)
    values, _ = cutout(visible(plates, at), box, patch)
    colour = plates.tone.working(colour_of(values))
    colour[inner] += smoothing(plates, at, patch)
    if grain := measured_grain(plates, at):
        seed = [at.frame % 2**32, plates.extent.views.index(at.view)]
        colour = regrained(colour, *grain, seed)
    colour_of(values)[:] = plates.tone.from_working(colour)
    return Patch(patch.matte, values[inner], patch.provenance)


AUTO = Engine(
    "Automatic",
    preparations=(
        Preparation("Measuring motion", _measure_motion, lead=6),
        Preparation("Filling", composed, lead=1, eye_by_eye=True),
    ),
    passes=(_finished,),
    forecast=_unseen,
    takes_clean_frames=True,
    takes_inventor=True,
)
