"""The default engine: real pixels from other frames and the other eye, and invention only for the rest."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from twinplate.core.errors import Fault
from twinplate.core.fill.blending import Candidate, blend
from twinplate.core.fill.chains import HIDDEN, Reach, chain, hole, hop, link, stride_at
from twinplate.core.fill.patches import invent
from twinplate.core.fill.sampling import REACH, sample
from twinplate.core.geometry import Box, reframe
from twinplate.core.jobs.tasks import Work, task
from twinplate.core.media.patch import Patch, Record
from twinplate.core.media.pixels import colour_of, to_float
from twinplate.core.motion.tracks import groups
from twinplate.core.project.mattes import matte
from twinplate.core.project.scene import Scene, extent, picture, tone

OTHER_EYE = 1.0
"""How much the other eye counts, where the next frame counts 1."""


def groundwork(work: Work[Scene], view: str, frame: int) -> None:
    """The part of a frame's fill that its neighbours need too, and that can be done in any order."""
    for neighbour in (frame - 1, frame + 1):
        if neighbour in extent(work).frames:
            link(work, view, frame, view, neighbour)


def _pulled(work: Work[Scene], reach: Reach, view: str, frame: int, way: int, channels: int) -> Candidate:
    values = np.zeros((reach.steps.size, channels), np.float32)
    for steps, members in groups(reach.steps.ravel()).items():
        if steps > 0:
            values[members] = sample(picture(work, view, frame + way * steps), reach.places.reshape(-1, 2)[members])
    weight = (reach.steps > 0) / np.maximum(reach.steps, 1) * (1 if way else OTHER_EYE)
    return Candidate(values.reshape(*reach.steps.shape, channels), weight.astype(np.float32))


def _seen(work: Work[Scene], view: str, frame: int, channels: int) -> Iterator[Candidate]:
    for way in (-1, 1):
        if reach := chain(work, view, frame, way):
            yield _pulled(work, reach, view, frame, way, channels)
    for other in extent(work).others(view):
        if reach := link(work, view, frame, other, frame):
            yield _pulled(work, reach, other, frame, 0, channels)


def _elders(work: Work[Scene], view: str, frame: int) -> Iterator[tuple[Reach | None, str, int]]:
    """The pictures that invent before this one: the first eye, then the frames that bracket it at a longer stride."""
    shot = extent(work)
    if view != shot.views[0]:
        yield link(work, view, frame, shot.views[0], frame), shot.views[0], frame
    stride = stride_at(frame - shot.first)
    for elder in sorted((frame - stride, frame + stride), key=lambda other: -stride_at(other - shot.first)):
        if elder in shot.frames:
            yield hop(work, view, frame, elder - frame), view, elder


def _inherited(work: Work[Scene], reach: Reach, view: str, frame: int) -> Candidate:
    """What an elder's finished fill has where this hole's pixels are still hidden."""
    hidden = reach.steps == HIDDEN
    box = Box.around(reach.places[hidden]).grown(REACH) & extent(work).box
    plate = to_float(picture(work, view, frame)[box.slices])
    if patch := fill(work, view, frame):
        covered = patch.matte.over(box) > 0
        plate[covered] = reframe(patch.values, patch.box, box)[covered]
    values = np.zeros((*hidden.shape, plate.shape[2]), np.float32)
    values[hidden] = sample(plate, reach.places[hidden] - box[:2])
    return Candidate(values, hidden.astype(np.float32))


def _invented(work: Work[Scene], view: str, frame: int, box: Box, plate: np.ndarray, missing: np.ndarray) -> np.ndarray:
    gap = Box.around(np.argwhere(missing)[:, ::-1]).moved(box.x0, box.y0)
    around = (gap.grown(max(48, min(gap.size))) | box) & extent(work).box
    values, unknown = to_float(picture(work, view, frame)[around.slices]), reframe(missing, box, around)
    values[box.within(around)] = plate
    if unknown.all():
        raise Fault(f"The mask covers all of frame {frame}, and no other frame shows what is under it.")
    values[unknown] = 0
    look = to_float(tone(work).apply(colour_of(values)))
    return invent(values, look, unknown, work.check)[box.within(around)]


@task
def fill(work: Work[Scene], view: str, frame: int) -> Patch | None:
    removed, ringed = matte(work, view, frame), hole(work, view, frame)
    if not (removed and ringed):
        return None
    box = ringed.box
    plate, missing = to_float(picture(work, view, frame)[box.slices]), removed.over(box) > 0

    def take(candidates: list[Candidate]) -> None:
        values, found = blend(candidates, plate, ~missing)
        plate[missing & found] = values[missing & found]
        missing[found] = False

    take(list(_seen(work, view, frame, plate.shape[2])))
    invented, elders = missing.copy(), _elders(work, view, frame)
    while missing.any() and (elder := next(elders, None)):
        reach, elder_view, elder_frame = elder
        if reach and (missing & (reach.steps == HIDDEN)).any():
            take([_inherited(work, reach, elder_view, elder_frame)])
    if missing.any():
        plate = _invented(work, view, frame, box, plate, missing)
    inside = removed.box.within(box)
    return Patch(
        removed,
        plate[inside],
        Record(1 - invented[inside].view(np.uint8), *np.zeros((2, *removed.box.shape), np.uint8)),
    )
