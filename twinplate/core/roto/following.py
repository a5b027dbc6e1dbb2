"""Following an object's edges from one picture to the next, with no model."""

from typing import NamedTuple

import cv2
import numpy as np
from msgspec.structs import replace

from twinplate.core.geometry import Box, Matte, Y, signed_distance, translation
from twinplate.core.motion.flow import shift_under
from twinplate.core.roto import appearance, backdrop, hiding, rivals, searching
from twinplate.core.roto.backdrop import Neighbours, Subject
from twinplate.core.roto.crops import Belief, Crop, Plate, between
from twinplate.core.roto.cues import TwoWayFlow, graph_cut, sizes_outside, touching
from twinplate.core.roto.open_ground import openness
from twinplate.core.roto.searching import Template
from twinplate.core.roto.trail import (
    Start,
    Trail,
    Whole,
    begun,
    fresh_examples,
    from_key,
    known_examples,
    remembered,
    start_of,
)


class EdgeFollowing(NamedTuple):
    """Pixels are those of a crop. A size is the root of the object's area."""

    distances: tuple[int, ...] = (4, 10, 25)
    """Of the frames on each side that show the background: a foot has moved by the first, and a body by the second."""
    appearance_weight: float = 0.55
    """Of the object's look: the least, since its surroundings may share its colours."""
    last_shape_weight: float = 1.3
    """Of its shape in the last picture, carried by the flow."""
    motion_weight: float = 0.8
    """Of moving as it does."""
    changed_weight: float = 0.8
    """Of differing from the background."""
    unlike_share: float = 0.5
    """What is left of that where it does not look like the object, since shadows and other walkers differ too."""
    unchanged_weight: float = 1.2
    """Of matching the background."""
    open_ground_cost: float = 8
    """Of being plain ground. It must outweigh all that has been learnt, and the key too."""
    rival_cost: float = 3
    """Of having lain on something else that moves."""
    least_trust: float = 0.2
    """The last shape counts this much even where the flow has failed."""
    last_shape_softness: float = 2
    """It fades out within so many pixels of its edge, so that other cues place the outline."""
    straying: float = 0.12
    """The sizes by which a pixel may lie outside the expected shape at the cost of one log odd."""
    attached: float = 0.05
    """A piece must come within so many sizes of the expected shape, or it is something else that looks alike."""
    ground_outside: float = 0.1
    """Other frames are aligned by what lies so many sizes outside it."""

    whole_area: float = 0.88
    """While an object has less than this share of its recent area, the rest is still expected, as behind a post."""
    hidden_area: float = 0.5
    """With less than this share of what should be in the frame, it is hidden."""

    usual_area_rate: float = 0.04
    """The share of the way that the usual area goes towards each frame's."""

    reliable_trust: float = 0.5
    """Before a frame is decided, only pixels whose flow is trusted more than this are learnt from."""
    reliable_depth: float = 2
    """And only if they are so many pixels from the edge."""
    doubted_odds: float = -1.5
    """Nor is a pixel learnt as the object's if the background says this much against it."""
    far_outside: float = 0.25
    """Pixels so many sizes outside are background whatever the flow, which teaches what has just come into view."""
    fit_depth: float = 1
    """The object's own motion is fitted to pixels so deep inside it."""
    stereo_steps: int = 100
    """Of training, to cross to the other eye. It looks so alike that a little will do."""


TUNING = EdgeFollowing()


class _Step(NamedTuple):
    """Crops of two pictures that hold the object at about the same place."""

    last_crop: Crop
    crop: Crop
    leap: np.ndarray | None
    """The 3x3 map from the second frame to the first, if the object was found far from where it was expected."""


def _step(trail: Trail, before: Plate, after: Plate) -> _Step:
    whole = trail.whole.box
    box = (trail.seen.box or whole) & before.box
    last_crop = Crop.around(before.box if box.empty else (box | whole) & before.box, before.box)
    shape = trail.seen.over(last_crop) > 0
    if shape.any():
        box = last_crop.bounds(shape)
        look = Template.of(before.rgb(last_crop.box, last_crop.size), shape)
        speed = float(np.hypot(*trail.velocity)) if trail.age else np.inf
        landing = searching.leapt_to(look, after, box.moved(*np.rint(trail.velocity).astype(int).tolist()), speed)
        if landing and not (landing & after.box).empty:
            crop = Crop.around(landing & after.box, after.box)
            leap = between(landing, box)
            return _Step(crop.carried(leap), crop, leap)
    return _Step(last_crop, last_crop.slid(trail.velocity, after.box), None)


def _typical(velocities: np.ndarray, where: np.ndarray, otherwise: np.ndarray) -> np.ndarray:
    """The median, of every other pixel."""
    sample = velocities[::2, ::2][where[::2, ::2]]
    return np.median(sample, axis=0).astype(float) if len(sample) else otherwise


def _from_last_shape(carried: np.ndarray, depth: np.ndarray, trust: np.ndarray) -> np.ndarray:
    """The cue of the last picture's odds, once they are carried into this one."""
    away_from_edge = np.minimum(np.abs(depth) / TUNING.last_shape_softness, 1)
    return (TUNING.least_trust + trust) * np.tanh(carried / 2) * away_from_edge


def _weighed_change(by_change: np.ndarray, by_look: np.ndarray) -> np.ndarray:
    alike = TUNING.unlike_share + (1 - TUNING.unlike_share) * appearance.probability(by_look)
    return by_change * np.where(by_change > 0, TUNING.changed_weight * alike, TUNING.unchanged_weight)


def _in_view(trail: Trail, start: Start, before: Plate, after: Plate, around: tuple[Neighbours, Neighbours]) -> Trail:
    # Predict where the object is.
    last_crop, crop, leap = _step(trail, before, after)
    rgb = after.rgb(crop.box, crop.size)
    flow = TwoWayFlow(before.padded(last_crop), rgb)
    velocities = flow.velocities(last_crop, crop)
    last_odds = trail.seen.over(last_crop)
    carried = flow.carried(last_odds)
    depth = signed_distance(carried > 0)
    velocity = _typical(velocities, carried > 0, otherwise=trail.velocity)
    whole = trail.whole.moved(translation(*-velocity) if leap is None else leap)
    whole_shape = whole.over(crop)
    expected = (carried > 0) | whole_shape if trail.whole.age else carried > 0
    outside = sizes_outside(expected, expected.sum() ** 0.5)

    rival = flow.carried((trail.rivals.over(last_crop) > 0).astype(np.float32))

    # Compare with the background, and learn a little from what is already known of this picture.
    ground = outside > TUNING.ground_outside
    pace = _typical(velocities, ground, otherwise=np.zeros(2))
    from_all, from_clear = backdrop.departures_around(
        Subject(after, crop, rgb, ground), carried > 0, around, velocity, pace
    )
    by_change = backdrop.by_change(carried > 0, from_all, from_clear)
    open_ground = openness(rgb, carried > 0, ground, from_all)
    features = appearance.features(rgb, expected)
    reliable = flow.trust > TUNING.reliable_trust
    on = reliable & (depth > TUNING.reliable_depth) & (by_change > TUNING.doubted_odds) & (open_ground < 1 / 2)
    backgrounds = reliable & (depth < -TUNING.reliable_depth), outside > TUNING.far_outside
    fresh = [fresh_examples(trail, features, on, off) for off in backgrounds]
    network = appearance.retrained(trail.network, np.vstack([known_examples(trail, start), *fresh]))

    # Weigh the cues, and cut.
    to_last = last_crop.to_frame @ flow.back_map(depth > TUNING.fit_depth) @ np.linalg.inv(crop.to_frame)
    by_key, to_key = from_key(start, crop, trail.to_key @ to_last, rgb)
    by_look = appearance.odds(network, features)
    odds = (
        TUNING.appearance_weight * by_look
        + TUNING.last_shape_weight * _from_last_shape(carried, depth, flow.trust)
        + TUNING.motion_weight * flow.by_motion(last_odds > 0)
        + _weighed_change(by_change, by_look) * (1 - rival)
        - TUNING.rival_cost * (TUNING.least_trust + flow.trust) * rival
        + by_key
        - TUNING.open_ground_cost * open_ground
        - outside / TUNING.straying
    )
    shape = touching(graph_cut(odds, rgb), outside < TUNING.attached)
    # Pieces that come straight from the key are all meant, or the other eye would lose one.
    key_palette = rivals.palette(start.rgb, start.depth > 0)
    own = rivals.own_piece(shape, rgb, trail.usual_area / crop.scale**2, key_palette) if trail.age else None
    known_rivals = rival > 1 / 2
    if own is not None:
        known_rivals |= shape & ~own
        shape = own
    seen = Belief.settled(crop, shape, odds)

    # Learn from the result, unless the object is hidden or gone.
    if own is None and shape.sum() <= TUNING.hidden_area * trail.whole.fading * whole_shape.sum():
        coasted = trail.coasted(translation(*-trail.velocity) if leap is None else leap)
        return replace(coasted, seen=seen, hidden=True, pan=hiding.pan_between(before, after))
    area = float(shape.sum()) * crop.scale**2
    if own is not None:
        whole = Whole(seen, np.eye(3), area)
    elif area >= TUNING.whole_area * whole.area:
        whole = Whole(seen, np.eye(3), max(area, whole.area))
    velocity = _typical(velocities, shape, otherwise=velocity)
    if trail.age and leap is None:
        velocity = (velocity + trail.velocity) / 2
    usual_area = trail.usual_area + TUNING.usual_area_rate * (area - trail.usual_area)
    others = Belief.settled(crop, rivals.around(shape, whole_shape, from_all, open_ground, known_rivals), odds * 0)
    examples = remembered(trail, features, shape, odds)
    return Trail(seen, whole, velocity, to_key, network, examples, usual_area, others, trail.age + 1)


def advanced(
    trail: Trail, start: Start, before: Plate, after: Plate, around: tuple[Neighbours, Neighbours] = ((), ())
) -> Trail:
    """The trail, carried from the picture that it has reached to the next.

    `around` has the frames at `TUNING.distances` from that next one: those behind it on the trail, and those ahead.
    """
    if trail.hidden:
        return hiding.awaited(trail, start, before, after)
    return _in_view(trail, start, before, after, around)


def across(matte: Matte, here: Plate, there: Plate) -> Belief:
    """A matte of one eye in the other, found as if that were the next frame and this one a key."""
    start = start_of(here, matte)
    box = start.crop.box
    scale = start.crop.scale
    band = Box(0, box.y0, here.box.x1, box.y1)
    size = round(band.x1 / scale), start.crop.size[Y]
    eyes = (cv2.cvtColor(plate.rgb(band, size), cv2.COLOR_RGB2GRAY) for plate in (here, there))
    shape = Matte.trimmed((start.depth > 0) * np.uint8(255), x=round(box.x0 / scale))
    disparity = scale * shift_under(shape, *eyes) if shape else 0
    trail = replace(begun(start, TUNING.stereo_steps), velocity=np.array((disparity, 0)))
    return advanced(trail, start, here, there).seen
