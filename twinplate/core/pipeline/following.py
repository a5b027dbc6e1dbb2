"""The tasks that carry a mask's keys along the object's edges, through time and into the other eye.

A trail runs from one key, a frame at a time, and reads no other. So a new key spoils only the frames up to the next.
"""

from __future__ import annotations

import itertools
from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from twinplate.core.document.masks import Mask, Method
from twinplate.core.geometry import Matte
from twinplate.core.jobs.scheduler import Job
from twinplate.core.jobs.tasks import Task, Work, fact, task
from twinplate.core.media.naming import RIGHT
from twinplate.core.pipeline.scene import Scene, extent, picture, tone
from twinplate.core.roto import edges, following
from twinplate.core.roto.crops import Belief, Plate
from twinplate.core.roto.following import Start, Trail
from twinplate.core.roto.keys import Key
from twinplate.core.roto.propagation import blended
from twinplate.core.roto.sam.hub import require
from twinplate.core.roto.sam.trail import SamTrail
from twinplate.core.roto.strokes import Prompt


class Followed(Struct, frozen=True, eq=False):
    paint: Matte | None
    doubt: float = 0.0
    """From 0 to 1."""


def plate(work: Work[Scene], view: str, frame: int) -> Plate:
    return Plate(picture(work, view, frame), tone(work))


def _mask(work: Work[Scene], index: int) -> Mask:
    mask = work.world.project.masks[index]
    assert isinstance(mask, Mask)
    return mask


@fact
def _key(work: Work[Scene], index: int, view: str, frame: int) -> Key | None:
    masks = work.world.project.masks
    keys = mask.keys if index < len(masks) and isinstance(mask := masks[index], Mask) else ()
    return next((key for key in keys if (key.view, key.frame) == (view, frame)), None)


@fact
def _plan(work: Work[Scene], index: int, view: str, frame: int) -> tuple[Method, float, list[tuple[str, int, float]]]:
    """The method, the offset of the disparity, and each key that a picture depends on, with its share."""
    mask = _mask(work, index)
    return mask.method, mask.offset, [(one.key.view, one.key.frame, one.weight) for one in mask.carried(view, frame)]


@fact
def _model(work: Work[Scene]) -> str:
    return work.world.project.sam_model


def _in_frame(work: Work[Scene], index: int, view: str, frame: int) -> Matte | None:
    matte = (key := _key(work, index, view, frame)) and key.matte()
    return Matte.trimmed(matte.over(extent(work).box)) if matte else None


def _way_to(key: int, frame: int) -> list[int]:
    """Frames at halving strides, up to the one before `frame`. Taken in turn, they keep the recursion shallow."""
    far = abs(frame - key) - 1
    way = 1 if frame > key else -1
    return [key + way * (far >> bits << bits) for bits in reversed(range(far.bit_length() + 1))]


@task
def _start(work: Work[Scene], index: int, view: str, key: int) -> Start | None:
    matte = _in_frame(work, index, view, key)
    return following.start_of(plate(work, view, key), matte) if matte else None


@task
def _trail(work: Work[Scene], index: int, view: str, key: int, frame: int) -> Trail | None:
    start = _start(work, index, view, key)
    if not start or frame == key:
        return following.begun(start) if start else None
    way = _way_to(key, frame)
    *_, trail = (_trail(work, index, view, key, step) for step in way)
    return trail and following.advanced(trail, start, plate(work, view, way[-1]), plate(work, view, frame))


@task
def _sam_trail(work: Work[Scene], index: int, view: str, key: int, frame: int) -> SamTrail | None:
    model = require(_model(work))
    from twinplate.core.roto.sam import network

    if frame == key:
        matte = _in_frame(work, index, view, key)
        return network.begun(model, plate(work, view, key), matte) if matte else None
    *_, trail = (_sam_trail(work, index, view, key, step) for step in _way_to(key, frame))
    return trail and network.advanced(model, trail, plate(work, view, frame))


_TRAILS: dict[str, Task] = {"auto": _trail, "sam": _sam_trail}


@task
def _crossed(work: Work[Scene], index: int, from_view: str, view: str, frame: int) -> Belief | None:
    """One eye's finished paint in the other, so that the two always agree."""
    paint = followed(work, index, from_view, frame).paint
    paint = paint and Matte.trimmed(paint.over(extent(work).box))
    return following.across(paint, plate(work, from_view, frame), plate(work, view, frame)) if paint else None


@task
def followed(work: Work[Scene], index: int, view: str, frame: int) -> Followed:
    method, offset, keys = _plan(work, index, view, frame)
    if keys and keys[0][:2] == (view, frame) and (key := _key(work, index, view, frame)):
        return Followed(key.matte())
    beliefs = list[tuple[Belief, float]]()
    speed = 0.0
    for key_view, number, share in keys:
        if key_view != view:
            belief = _crossed(work, index, key_view, view, frame)
            belief = belief and belief.moved(round(offset) * (1 if view == RIGHT else -1), 0)
        else:
            trail = _TRAILS[method](work, index, view, number, frame)
            belief = trail and trail.seen
            speed = float(np.hypot(*trail.velocity)) if isinstance(trail, Trail) else 0
        if belief:
            beliefs.append((belief, share))
    here = plate(work, view, frame)
    doubt = edges.doubt([belief for belief, _ in beliefs])
    if doubt == 1 and all(belief.box for belief, _ in beliefs) and len(beliefs) == 2:
        first, second = (edges.matte_of(belief, here) for belief, _ in beliefs)
        return Followed(first and second and blended(first, second, beliefs[1][1]), doubt)
    belief = edges.weighed(beliefs, here)
    return Followed(edges.matte_of(belief, here, speed), doubt if keys else 0)


def _step(work: Work[Scene], method: str, *trail: str | int) -> None:
    _TRAILS[method].receipt(work, *trail)


def follow_all(job: Job, scene: Scene, frames: Sequence[int]) -> None:
    """Run the trails that these frames need side by side, where frame by frame each would wait for the last."""
    ends: dict[tuple[str, int, str, int, bool], int] = {}
    for index, mask in enumerate(scene.project.masks):
        if isinstance(mask, Mask) and mask.method != "affine":
            for view, frame in itertools.product(scene.shot.views, frames):
                for key in (one.key for one in mask.carried(view, frame) if mask.lives_in(view, frame)):
                    trail = mask.method, index, key.view, key.frame, frame > key.frame
                    ends[trail] = max(ends.get(trail, 0), abs(frame - key.frame))
    steps = sorted((far, *trail) for trail, end in ends.items() for far in range(1, end + 1))
    job.run("Following edges", _step, [(*trail, key, key + (far if on else -far)) for far, *trail, key, on in steps])


def prompted(work: Work[Scene], view: str, frame: int, prompt: Prompt) -> Matte | None:
    """The object that the artist pointed at."""
    here = plate(work, view, frame)
    model = require(_model(work))
    from twinplate.core.roto.sam import network

    return edges.matte_of(network.prompted(model, here, prompt), here)
