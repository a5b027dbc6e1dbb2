"""A picture's finished fill: composed from its sources, smoothed by its neighbours, enlarged and given grain."""

from collections.abc import Callable

import numpy as np
from msgspec.structs import replace

from twinplate.core.extent import ViewFrame
from twinplate.core.fill.auto.composition import composed
from twinplate.core.fill.auto.enlarging import enlarged
from twinplate.core.fill.auto.grain import measured_grain
from twinplate.core.fill.auto.passers import with_passers
from twinplate.core.fill.auto.routes.chains import chains_of, link
from twinplate.core.fill.auto.temporal_smoothing import smoothing
from twinplate.core.fill.engine import Engine, Preparation, Unseen
from twinplate.core.fill.matching import regrained
from twinplate.core.fill.plates import Plates
from twinplate.core.fill.reduced_plates import for_deciding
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
    for found in filter(None, (*chains_of(plates, at, hole).by_way.values(), *across)):
        unseen &= found.over(hole.box).steps <= 0
    return Unseen(int(unseen.sum()), int(np.count_nonzero(hole.alpha)))


def _smoothed(plates: Plates, at: ViewFrame, patch: Patch) -> Patch:
    values = patch.values.copy()
    colour_of(values)[:] = plates.tone.from_working(
        plates.tone.working(colour_of(values)) + smoothing(plates, at, patch)
    )
    return replace(patch, values=values)


def _with_grain(plates: Plates, at: ViewFrame, patch: Patch) -> Patch:
    if not (grain := measured_grain(plates, at)):
        return patch
    box = patch.box.grown(GRAIN_MARGIN) & plates.extent.box
    values, _ = cutout(visible(plates, at), box, patch)
    seed = [at.frame % 2**32, plates.extent.views.index(at.view)]
    colour = regrained(plates.tone.working(colour_of(values)), *grain, seed, plates.grain)
    colour_of(values)[:] = plates.tone.from_working(colour)
    return replace(patch, values=values[patch.box.within(box)])


def _finished(plates: Plates, at: ViewFrame) -> Patch | None:
    """Smoothing, passers and grain come last, so that no other picture inherits them."""
    if plates.clean_frame(at):
        painted = composed(plates, at)
        return painted.patch if painted else None
    if not (hole := plates.hole(at)):
        return None
    small, reduction = for_deciding(plates, at)
    composite = composed(small, at)
    assert composite
    composite = with_passers(small, at, replace(composite, patch=_smoothed(small, at, composite.patch)))
    patch = composite.patch
    if reduction > 1:
        patch = enlarged(plates, at, hole, patch, composite.addresses, reduction)
    return _with_grain(plates, at, patch)


def _when_deciding[Result](step: Callable[[Plates, ViewFrame], Result]) -> Callable[[Plates, ViewFrame], Result]:
    def run(plates: Plates, at: ViewFrame) -> Result:
        small, _ = for_deciding(plates, at) if plates.hole(at) else (plates, 1)
        return step(small, at)

    return run


AUTO = Engine(
    "Automatic",
    preparations=(
        Preparation("Measuring motion", _when_deciding(_measure_motion), lead=6),
        Preparation("Filling", _when_deciding(composed), lead=1, eye_by_eye=True),
    ),
    passes=(_finished,),
    forecast=_when_deciding(_unseen),
    regrains=True,
    takes_clean_frames=True,
    takes_inventor=True,
)
