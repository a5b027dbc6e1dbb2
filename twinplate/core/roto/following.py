"""Following an object's edges from one picture to the next, with no model."""

from __future__ import annotations

import cv2
import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from twinplate.core.geometry import Box, Matte, signed_distance, translation
from twinplate.core.motion.flow import shift_under
from twinplate.core.roto import appearance
from twinplate.core.roto.appearance import Network
from twinplate.core.roto.crops import OUTSIDE, Belief, Crop, Plate
from twinplate.core.roto.cues import Step, by_key, decided, touching

LOOK, LAST, SPEED = 0.55, 1.3, 0.8
"""How much the object's look, its shape in the last picture and its speed count."""
STRIDE = 0.12
"""The share of the object's size by which a pixel may lie outside its expected shape at the cost of one log odd."""
HIDDEN = 0.65
"""An object that shrinks to this share of its recent area is taken to be passing behind something."""
SHRINKING, FADE = 0.93, 0.97
"""The share to which that recent area may fall in a frame: while the object is in view, and while it is hidden."""
KEY_LESSONS = 6000
NEW_LESSONS = 800
FRAMES_REMEMBERED = 6


class Start(Struct, frozen=True, eq=False):
    """What is kept of a key."""

    crop: Crop
    grey: np.ndarray
    depth: np.ndarray
    """The signed distance from its edge."""
    lessons: np.ndarray


class Trail(Struct, frozen=True, eq=False):
    """All that is known of an object, some way from its key."""

    seen: Belief
    whole: Belief
    """Where all of it is expected to be. That is `seen`, unless part of it is hidden."""
    area: float
    velocity: np.ndarray
    habit: np.ndarray | None
    """How its parts moved when it was last in plain view, if it is not now."""
    to_key: np.ndarray
    network: Network
    lessons: list[np.ndarray]
    age: int = 0


def start_of(plate: Plate, matte: Matte) -> Start:
    crop = Crop.around(matte.box, plate.box)
    rgb = plate.rgb(crop.box, crop.size)
    coverage = crop.of(matte)
    shape = coverage > coverage.max() / 2
    lessons = appearance.examples(appearance.features(rgb, shape), shape, ~shape, KEY_LESSONS, 0)
    return Start(crop, cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), signed_distance(shape), lessons)


def begun(start: Start, training: int = 400) -> Trail:
    belief = Belief(start.crop, OUTSIDE * -np.sign(start.depth))
    area = (start.depth > 0).sum() * start.crop.scale**2
    to_key = np.linalg.inv(start.crop.to_frame)
    return Trail(belief, belief, area, np.zeros(2), None, to_key, appearance.trained(start.lessons, training), [])


def _from_key(start: Start, crop: Crop, to_key: np.ndarray, grey: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    shrink = float(abs(np.linalg.det(to_key @ crop.to_frame)) ** 0.5 + 1e-3)
    key_grey = cv2.GaussianBlur(start.grey, (0, 0), 0.4 * min(shrink, 9)) if shrink > 1.3 else start.grey
    odds, better = by_key(grey, crop.warped(key_grey, to_key), crop.warped(start.depth, to_key, -9) / shrink)
    return odds, to_key @ crop.to_frame @ better @ np.linalg.inv(crop.to_frame)


def _refreshed(trail: Trail, start: Start, described: np.ndarray, on: np.ndarray, off: list[np.ndarray]) -> Network:
    """The network, trained a little more: on the key, on earlier frames, and on what is already known of this one."""
    fresh = [appearance.examples(described, on, where, NEW_LESSONS, trail.age) for where in off]
    return appearance.retrained(trail.network, np.vstack([start.lessons[trail.age % 2 :: 2], *trail.lessons, *fresh]))


def _remembered(trail: Trail, described: np.ndarray, shape: np.ndarray, odds: np.ndarray) -> list[np.ndarray]:
    """The last two frames' lessons, and a few older ones."""
    depth = signed_distance(shape)
    on = (depth > 1) & (odds > 1)
    off = (depth < -3) & (odds < -1)
    lessons = [*trail.lessons, appearance.examples(described, on, off, NEW_LESSONS, trail.age)]
    if len(lessons) > FRAMES_REMEMBERED:
        del lessons[np.random.default_rng(trail.age).integers(len(lessons) - 2)]
    return lessons


def advanced(trail: Trail, start: Start, before: Plate, after: Plate) -> Trail:
    """The trail, carried from the picture that it has reached to the next."""
    old = Crop.around(trail.whole.box or start.crop.box, before.box)
    crop = old.slid(trail.velocity, after.box)
    coasted = trail.whole.moved(*np.rint(trail.velocity).astype(int).tolist())
    rgb = after.rgb(crop.box, crop.size)
    last = trail.seen.over(old)
    in_view = trail.habit is None
    step = Step(before.rgb(old.box, old.size), rgb)
    carried = step.carried(last)
    expected = carried > 0 if in_view else (carried > 0) | (coasted.over(crop) > 0)
    depth = signed_distance(carried > 0)
    reach = signed_distance(expected) / max(trail.area**0.5 / crop.scale, 5)

    described = appearance.features(rgb, expected)
    reliable = step.trust > 0.5
    network = trail.network
    if in_view:
        network = _refreshed(trail, start, described, reliable & (depth > 2), [reliable & (depth < -2), reach < -0.25])
    back = old.to_frame @ step.back_map(depth > 1) @ np.linalg.inv(crop.to_frame)
    keyed, to_key = _from_key(
        start, crop, trail.to_key @ (back if in_view else translation(*-trail.velocity)), step.grey
    )
    speed, habit = step.by_speed(last > 0, trail.habit)
    memory = (0.2 + step.trust) * np.tanh(carried / 2) * np.minimum(np.abs(depth) / 2, 1)
    if not in_view:  # What comes out from behind something was not there a moment ago, and must not pay for that.
        memory[expected] = 0
    look = appearance.odds(network, described).clip(-4, 4)
    odds = LOOK * look + LAST * memory + SPEED * speed + keyed + np.minimum(reach, 0) / STRIDE

    shape = touching(decided(odds, rgb), reach > -0.05)
    area = shape.sum() * crop.scale**2
    trail = replace(trail, seen=Belief.settled(crop, shape, odds), age=trail.age + 1)
    if area < HIDDEN * trail.area and coasted.box and not (coasted.box & after.box).empty:
        return replace(trail, whole=coasted, area=FADE * trail.area, habit=habit, to_key=to_key)
    if not shape.any():  # It has left the frame, and is awaited where it went.
        return replace(trail, habit=habit, velocity=np.zeros(2))
    velocity = np.median((step.grid - step.origin)[shape], axis=0) * crop.scale + np.subtract(
        crop.box.origin, old.box.origin
    )
    return replace(
        trail,
        whole=trail.seen,
        area=max(area, SHRINKING * trail.area),
        velocity=velocity if trail.age == 1 else (velocity + trail.velocity) / 2,
        habit=None,
        to_key=to_key,
        network=network,
        lessons=_remembered(trail, described, shape, odds),
    )


def across(matte: Matte, here: Plate, there: Plate) -> Belief:
    """A matte of one eye in the other, found as if that were the next frame and this one a key."""
    start = start_of(here, matte)
    box = start.crop.box
    scale = start.crop.scale
    band = Box(0, box.y0, here.box.x1, box.y1)
    size = round(band.size[0] / scale), start.crop.size[1]
    eyes = (cv2.cvtColor(plate.rgb(band, size), cv2.COLOR_RGB2GRAY) for plate in (here, there))
    shape = Matte.trimmed((start.depth > 0) * np.uint8(255), round(box.x0 / scale))
    shift = scale * shift_under(shape, *eyes) if shape else 0
    return advanced(replace(begun(start, 100), velocity=np.array((shift, 0))), start, here, there).seen
