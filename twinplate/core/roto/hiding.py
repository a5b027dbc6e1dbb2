"""Waiting for an object that has gone behind something or out of the frame, and finding whatever shows of it."""

from typing import NamedTuple

import cv2
import numpy as np
from msgspec.structs import replace

from twinplate.core.geometry import Box, signed_distance, translation
from twinplate.core.motion.flow import dense_flow
from twinplate.core.roto import appearance, searching
from twinplate.core.roto.crops import Belief, Crop, Plate, between
from twinplate.core.roto.cues import TwoWayFlow, graph_cut, sizes_outside, touching
from twinplate.core.roto.searching import Template
from twinplate.core.roto.trail import Start, Trail, fresh_examples, from_key, known_examples, placed


class Hiding(NamedTuple):
    """Weights are in log odds. A size is the root of the object's area."""

    flow_margin: float = 1.0
    """Sizes around the object in which the flow is found. What passes in front is often quick, and needs room."""
    pan_pixels: int = 60_000
    """The camera's motion is found on the whole frame, reduced to so many pixels, since a van may fill any crop."""
    own_speeds: float = 0.12
    """Sizes a frame by which the object's own parts may move against it."""
    least_own_speed: float = 1.5
    """Pixels a frame, so that the flow's error makes no part of a small object foreign."""
    foreign_cost: float = 6
    """Of surely moving otherwise. It outweighs any look, since red letters on a van look like a red coat."""
    last_shape_weight: float = 2
    """Of having shown in the last picture."""
    appearance_weight: float = 0.9
    """More than in plain view, since what comes out has nothing else to speak for it."""
    benefit_of_doubt: float = 0.3
    """Of lying where the object should be."""
    straying: float = 0.12
    """The sizes by which a pixel may lie outside of that at the cost of one log odd."""
    attached: float = 0.1
    """A piece must come within so many sizes of it."""
    far_outside: float = 0.25
    """What lies so many sizes outside is learnt as what may pass in front next."""
    training_steps: int = 60
    training_rate: float = 0.008
    """Both are more than in plain view, as that is learnt afresh for each frame and then forgotten."""
    reliable_trust: float = 0.5
    """Pixels whose flow is trusted more than this tell the velocity of what is in front."""
    telling_area: float = 0.15
    """Once this share of the object shows, it tells where the rest is, and how fast it goes."""
    least_area: float = 0.03
    """A smaller share of it is a scrap of something else."""
    patience: int = 48
    """Frames. After so long, whatever turns up is more likely someone else."""
    out_area: float = 0.75
    """Once this share of it shows, it has come out."""


TUNING = Hiding()


def _motion(trail: Trail, crop: Crop, before: Plate, after: Plate) -> list[np.ndarray]:
    """In a crop: each pixel's velocity, the trust in that, and what the last picture said of it from -1 to 1."""
    wide = Crop.around(crop.box, after.box, TUNING.flow_margin / 2)
    last_wide = wide.carried(translation(*-trail.velocity))
    flow = TwoWayFlow(before.padded(last_wide), after.rgb(wide.box, wide.size))
    fields = flow.velocities(last_wide, wide), flow.trust, np.tanh(flow.carried(trail.seen.over(last_wide)) / 2)
    return [crop.warped(field, np.linalg.inv(wide.to_frame)) for field in fields]


def _shifted(trail: Trail, by: np.ndarray) -> Trail:
    """With the whole expected so many (2,) pixels further on."""
    back = translation(*-by)
    whole = replace(trail.whole, from_frame=trail.whole.from_frame @ back)
    return replace(trail, whole=whole, to_key=trail.to_key @ back)


def pan_between(before: Plate, after: Plate) -> np.ndarray:
    """The (2,) pixels by which most of the picture has moved."""
    frame = Crop.reduced(after.box, max(np.prod(after.box.size) / TUNING.pan_pixels, 1) ** 0.5)
    greys = (cv2.cvtColor(plate.rgb(frame.box, frame.size), cv2.COLOR_RGB2GRAY) for plate in (before, after))
    return frame.scale * np.median(dense_flow(*greys), axis=(0, 1))


def _steadied(trail: Trail, pan: np.ndarray) -> Trail:
    """An object keeps its speed over the ground, whatever the camera does."""
    jolt = 0 if trail.pan is None else pan - trail.pan
    return replace(trail, velocity=trail.velocity + jolt, pan=pan)


def _lag(shape: np.ndarray, whole: np.ndarray) -> np.ndarray:
    """The (2,) pixels by which a boolean whole must move to cover what shows, on average."""
    if not whole.any():
        return np.zeros(2)
    distance = np.maximum(-signed_distance(whole), 0)
    return np.array([(distance * slope)[shape].mean() for slope in reversed(np.gradient(distance))])


def _foreign(trail: Trail, velocities: np.ndarray, in_front: np.ndarray) -> np.ndarray:
    """From 0 to 1: whether each pixel moves otherwise than the object does, given some that lie on what hides it."""
    own_speed = max(TUNING.own_speeds * trail.whole.area**0.5, TUNING.least_own_speed)
    from_own = np.linalg.norm(velocities - trail.velocity, axis=2)
    foreign = np.tanh((from_own / own_speed) ** 2)
    if in_front.any():
        from_front = np.linalg.norm(velocities - np.median(velocities[in_front], axis=0), axis=2)
        foreign = np.maximum(foreign, np.tanh((from_own - from_front) / TUNING.least_own_speed))
    return foreign.astype(np.float32)


def _by_look(trail: Trail, start: Start, features: np.ndarray, others: np.ndarray) -> np.ndarray:
    """By a network that is told that the `others` are not the object, even when they come to lie where it should."""
    known = known_examples(trail, start)
    rivals = fresh_examples(trail, features, on=np.zeros_like(others), off=others)
    rivals = appearance.in_places_of(np.vstack([rivals, rivals]), known)
    network = appearance.retrained(
        trail.network, np.vstack([known, rivals]), TUNING.training_steps, TUNING.training_rate
    )
    return appearance.odds(network, features)


def _recognised(trail: Trail, start: Start, plate: Plate) -> Trail | None:
    """A fresh trail, if the key is plainly seen near where the object went."""
    shape = start.depth > 0
    box = trail.whole.box
    nearest = Box.of(box.size, *np.clip(box.origin, 0, np.subtract(plate.box.size, box.size).clip(0)).tolist())
    found = searching.recognised(Template.of(start.rgb, shape), plate, nearest)
    return found and placed(start, trail.network, between(start.crop.bounds(shape), found))


def awaited(trail: Trail, start: Start, before: Plate, after: Plate) -> Trail:
    """The trail of a hidden object, carried to the next picture. It coasts, and learns nothing."""
    if trail.whole.age > TUNING.patience:
        return replace(trail, seen=Belief.nothing())
    last = _steadied(trail, pan_between(before, after))
    trail = last.coasted(translation(*-last.velocity))
    if (box := trail.whole.box & after.box).empty:
        return _recognised(last, start, after) or replace(last.coasted(np.eye(3)), seen=Belief.nothing())
    crop = Crop.around(box, after.box)
    rgb = after.rgb(crop.box, crop.size)
    whole = trail.whole.over(crop)
    size = trail.whole.area**0.5

    velocities, trust, last_shape = _motion(trail, crop, before, after)
    foreign = _foreign(trail, velocities, in_front=whole & (last_shape < 0) & (trust > TUNING.reliable_trust))
    still_shown = trust * last_shape.clip(0) * (1 - foreign)
    outside = sizes_outside(whole | (still_shown > 1 / 4), size / crop.scale)
    others = (outside > TUNING.far_outside) | (trust * foreign > 1 / 2)
    by_key, _ = from_key(start, crop, trail.to_key, rgb)
    by_look = _by_look(trail, start, appearance.features(rgb, whole), others)
    odds = (
        TUNING.appearance_weight * by_look
        + TUNING.last_shape_weight * still_shown
        - TUNING.foreign_cost * trust * foreign
        + by_key
        + TUNING.benefit_of_doubt
        - outside / TUNING.straying
    )
    shape = touching(graph_cut(odds, rgb), outside < TUNING.attached)
    shape &= shape.sum() * crop.scale**2 > TUNING.least_area * trail.whole.area

    if shape.sum() > TUNING.telling_area * whole.sum():
        velocity = (trail.velocity + np.median(velocities[shape], axis=0)) / 2
        trail = replace(_shifted(trail, crop.scale * _lag(shape, whole)), velocity=velocity)
    elif not shape.any() and (elsewhere := _recognised(trail, start, after)):
        return elsewhere
    hidden = bool(shape.sum() <= TUNING.out_area * trail.whole.fading * whole.sum())
    return replace(trail, seen=Belief.settled(crop, shape, odds), hidden=hidden)
