"""The tasks that carry a mask's keys along the object's edges, through time and into the other eye.

A *trail* runs from one key, a frame at a time, and reads no other. So a new key spoils only the frames up to the next.
"""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from twinplate.core.document.drawn_mask import DrawnMask, Method, picture_of
from twinplate.core.document.mask_recipes import RawMatte
from twinplate.core.extent import ViewFrame, view_frames
from twinplate.core.geometry import Matte
from twinplate.core.jobs.tasks import Task, Work, fact, task
from twinplate.core.media.naming import RIGHT
from twinplate.core.pipeline.footage import extent, picture, tone
from twinplate.core.pipeline.recurrence import previous
from twinplate.core.pipeline.scene import Scene
from twinplate.core.roto import edges, following
from twinplate.core.roto.backdrop import Neighbours
from twinplate.core.roto.crops import Belief, Plate
from twinplate.core.roto.keys import Key
from twinplate.core.roto.propagation import blended
from twinplate.core.roto.sam import hub
from twinplate.core.roto.sam.trail import SamTrail
from twinplate.core.roto.trail import Start, Trail, begun, start_of


class _Route(NamedTuple):
    """How one picture's paint is come by."""

    method: Method
    offset: float
    """Pixels that are added to the disparity."""
    shares: list[tuple[ViewFrame, float]]
    """Each key that it depends on, with its share."""


def plate(work: Work, at: ViewFrame) -> Plate:
    return Plate(picture(work, at), tone(work))


def plates_around(work: Work, at: ViewFrame, way: int, distances: Sequence[int]) -> Neighbours:
    """The frames at these distances, earlier if `way` is -1, each with its distance. None lies past the shot's end."""
    shot = extent(work)
    room = shot.last - at.frame if way > 0 else at.frame - shot.first
    reachable = sorted({min(distance, room) for distance in distances} - {0})
    return [(distance, plate(work, at.later(way * distance))) for distance in reachable]


@fact
def _key(scene: Scene, mask_id: str, at: ViewFrame) -> Key | None:
    mask = scene.project.drawn_mask(mask_id)
    return mask.key_at(at) if mask else None


@fact
def _route(scene: Scene, mask_id: str, at: ViewFrame) -> _Route:
    mask = scene.project.drawn_mask(mask_id)
    assert mask
    return _Route(mask.method, mask.offset, [(picture_of(one.key), one.weight) for one in mask.carried(at)])


@fact
def sam_model(scene: Scene) -> hub.Model:
    return hub.require(scene.project.sam_model)


def _in_frame(work: Work, matte: Matte | None) -> Matte | None:
    return matte and Matte.trimmed(matte.over(extent(work).box))


def _key_matte(work: Work, mask_id: str, at: ViewFrame) -> Matte | None:
    key = _key(work, mask_id, at)
    return _in_frame(work, key.matte()) if key else None


@task
def _start(work: Work, mask_id: str, key: ViewFrame) -> Start | None:
    matte = _key_matte(work, mask_id, key)
    return start_of(plate(work, key), matte) if matte else None


@task
def _trail(work: Work, mask_id: str, key: ViewFrame, frame: int) -> Trail | None:
    if not (start := _start(work, mask_id, key)):
        return None
    if frame == key.frame:
        return begun(start)
    trail = previous(partial(_trail, work, mask_id, key), key.frame, frame)
    here = ViewFrame(key.view, frame)
    way = 1 if frame > key.frame else -1
    behind, ahead = (plates_around(work, here, side, following.TUNING.distances) for side in (-way, way))
    return trail and following.advanced(trail, start, plate(work, here.later(-way)), plate(work, here), (behind, ahead))


@task
def _sam_trail(work: Work, mask_id: str, key: ViewFrame, frame: int) -> SamTrail | None:
    model = sam_model(work)
    from twinplate.core.roto.sam import network

    if frame == key.frame:
        matte = _key_matte(work, mask_id, key)
        return network.begun(model, plate(work, key), matte) if matte else None
    trail = previous(partial(_sam_trail, work, mask_id, key), key.frame, frame)
    return trail and network.advanced(model, trail, plate(work, ViewFrame(key.view, frame)))


_TRAILS: dict[str, Task] = {"auto": _trail, "sam": _sam_trail}


@task
def _crossed(work: Work, mask_id: str, start: ViewFrame, at: ViewFrame) -> Belief | None:
    """One eye's finished paint in the other, so that the two always agree."""
    paint = _in_frame(work, followed(work, mask_id, start).matte)
    return following.across(paint, plate(work, start), plate(work, at)) if paint else None


def _belief_from(work: Work, mask_id: str, route: _Route, key: ViewFrame, at: ViewFrame) -> tuple[Belief | None, float]:
    """What one key says of a picture, and the object's speed there in pixels a frame."""
    if key.view != at.view:
        belief = _crossed(work, mask_id, at.in_view(key.view), at)
        shift = round(route.offset) * (1 if at.view == RIGHT else -1)
        return belief and belief.moved(shift, 0), 0
    trail = _TRAILS[route.method](work, mask_id, key, at.frame)
    speed = float(np.hypot(*trail.velocity)) if isinstance(trail, Trail) else 0
    return trail and trail.seen, speed


@task
def followed(work: Work, mask_id: str, at: ViewFrame) -> RawMatte:
    route = _route(work, mask_id, at)
    if not route.shares:
        return RawMatte(None)
    if own_key := _key(work, mask_id, at):
        return RawMatte(own_key.matte())
    beliefs = list[tuple[Belief, float]]()
    speed = 0.0
    for key, share in route.shares:
        belief, speed = _belief_from(work, mask_id, route, key, at)
        if belief:
            beliefs.append((belief, share))
    here = plate(work, at)
    doubt = edges.doubt([belief for belief, _ in beliefs])
    if doubt == 1 and len(beliefs) == 2 and all(belief.box for belief, _ in beliefs):
        # They have nothing in common, so their mean would be empty.
        (early, _), (late, share) = beliefs
        first = edges.matte_of(early, here)
        second = edges.matte_of(late, here)
        return RawMatte(first and second and blended(first, second, share), doubt)
    return RawMatte(edges.matte_of(edges.weighed(beliefs, here), here, speed), doubt)


class TrailStep(NamedTuple):
    distance: int
    """From the key, in frames. Steps sort by it."""
    mask_id: str
    method: Method
    key: ViewFrame
    way: int


def take_step(work: Work, step: TrailStep) -> None:
    _TRAILS[step.method](work, step.mask_id, step.key, step.key.frame + step.way * step.distance)


def trail_steps(scene: Scene, frames: Sequence[int]) -> list[TrailStep]:
    """All that these frames need, in an order in which trails run side by side."""
    lengths: dict[TrailStep, int] = {}
    for mask in scene.project.masks_of(DrawnMask):
        pictures = view_frames(scene.shot.views, frames) if mask.follows_edges else []
        for at in filter(mask.lives_in, pictures):
            for key in (picture_of(one.key) for one in mask.carried(at)):
                trail = TrailStep(0, mask.id, mask.method, key, 1 if at.frame > key.frame else -1)
                lengths[trail] = max(lengths.get(trail, 0), abs(at.frame - key.frame))
    return sorted(trail._replace(distance=far) for trail, length in lengths.items() for far in range(1, length + 1))
