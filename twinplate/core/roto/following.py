"""Following an object's edges from one picture to the next, with no model."""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from twinplate.core.geometry import Box, Matte, Y, signed_distance, translation
from twinplate.core.motion.flow import shift_under
from twinplate.core.roto import appearance
from twinplate.core.roto.appearance import Network
from twinplate.core.roto.crops import CERTAIN, Belief, Crop, Plate
from twinplate.core.roto.cues import TwoWayFlow, by_key, graph_cut, touching


class EdgeFollowing(NamedTuple):
    """Pixels are those of a crop. A size is the root of the object's area."""

    appearance_weight: float = 0.55
    """Of the object's look: the least, since its surroundings may share its colours."""
    last_shape_weight: float = 1.3
    """Of its shape in the last picture, carried by the flow."""
    motion_weight: float = 0.8
    """Of moving as it does."""
    least_trust: float = 0.2
    """The last shape counts this much even where the flow has failed."""
    last_shape_softness: float = 2
    """It fades out within so many pixels of its edge, so that other cues place the outline."""
    straying: float = 0.12
    """The sizes by which a pixel may lie outside the expected shape at the cost of one log odd."""
    attached: float = 0.05
    """A piece must come within so many sizes of the expected shape, or it is something else that looks alike."""
    least_size: float = 5
    """Pixels, so that a speck still has room to move."""

    occluded_area: float = 0.65
    """An object that shrinks to this share of its recent area is taken to be passing behind something."""
    shrinking: float = 0.93
    """The share to which that recent area may fall in a frame, so that an object can recede."""
    occluded_shrinking: float = 0.97
    """The same while it is hidden: slower, but in the end what is left is accepted."""

    key_examples: int = 6000
    """Pixels of the key to learn from. Half are used on each frame, and outweigh any one frame's."""
    frame_examples: int = 800
    frames_remembered: int = 6
    """The last two and a few older ones, so that a side that has turned away is still known."""
    reliable_trust: float = 0.5
    """Before a frame is decided, only pixels whose flow is trusted more than this are learnt from."""
    reliable_depth: float = 2
    """And only if they are so many pixels from the edge."""
    far_outside: float = 0.25
    """Pixels so many sizes outside are background whatever the flow, which teaches what has just come into view."""
    sure_depth: float = 1
    """Once it is decided, pixels so deep inside are remembered as the object."""
    sure_clearance: float = 3
    """And those so far outside as its background. This is wider, since missed limbs lie there."""
    sure_odds: float = 1
    """The cues must agree by so much, and not just the cut."""

    key_blur_from: float = 1.3
    """The key is blurred if it is to be shrunk by more than this, or it would alias."""
    key_blur: float = 0.4
    """The sigma of that, for each factor of shrinking."""
    most_key_shrink: float = 9
    """Beyond this the key is of no use, and a wider blur would only be slow."""
    beyond_key: float = 9
    """Pixels outside the object at which anything beyond the key's crop is taken to be."""
    stereo_steps: int = 100
    """Of training, to cross to the other eye. It looks so alike that a little will do."""


TUNING = EdgeFollowing()


class Start(Struct, frozen=True, eq=False):
    """What is kept of a key."""

    crop: Crop
    grey: np.ndarray
    depth: np.ndarray
    """The signed distance from its edge."""
    examples: np.ndarray


class Trail(Struct, frozen=True, eq=False):
    """All that is known of an object, some way from its key."""

    seen: Belief
    whole: Belief
    """Where all of it is expected to be. That is `seen`, unless part of it is hidden."""
    area: float
    """Its recent area, in the frame's pixels."""
    velocity: np.ndarray
    """(2,) pixels a frame."""
    unoccluded_motion: np.ndarray | None
    """The histogram of its velocities when it was last in plain view, if it is not now."""
    to_key: np.ndarray
    """The 3x3 map from the frame to the key's crop."""
    network: Network
    examples: list[np.ndarray]
    """From each of a few earlier frames."""
    age: int = 0


def start_of(plate: Plate, matte: Matte) -> Start:
    crop = Crop.around(matte.box, plate.box)
    rgb = plate.rgb(crop.box, crop.size)
    coverage = crop.of(matte)
    shape = coverage > coverage.max() / 2
    examples = appearance.examples(appearance.features(rgb, shape), shape, ~shape, TUNING.key_examples, seed=0)
    return Start(crop, cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), signed_distance(shape), examples)


def begun(start: Start, training_steps: int = appearance.TUNING.first_steps) -> Trail:
    """The trail at its key."""
    belief = Belief(start.crop, CERTAIN * np.sign(start.depth))
    return Trail(
        seen=belief,
        whole=belief,
        area=(start.depth > 0).sum() * start.crop.scale**2,
        velocity=np.zeros(2),
        unoccluded_motion=None,
        to_key=np.linalg.inv(start.crop.to_frame),
        network=appearance.trained(start.examples, training_steps),
        examples=[],
    )


def _from_key(start: Start, crop: Crop, to_key: np.ndarray, grey: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The key's cue, and a better map to it."""
    shrink = float(abs(np.linalg.det(to_key @ crop.to_frame)) ** 0.5 + 1e-3)
    key_grey = start.grey
    if shrink > TUNING.key_blur_from:
        key_grey = cv2.GaussianBlur(key_grey, (0, 0), TUNING.key_blur * min(shrink, TUNING.most_key_shrink))
    key_depth = crop.warped(start.depth, to_key, outside=-TUNING.beyond_key) / shrink
    odds, alignment = by_key(grey, crop.warped(key_grey, to_key), key_depth)
    return odds, to_key @ crop.to_frame @ alignment @ np.linalg.inv(crop.to_frame)


def _from_last_shape(carried: np.ndarray, depth: np.ndarray, trust: np.ndarray) -> np.ndarray:
    """The cue of the last picture's odds, once they are carried into this one."""
    away_from_edge = np.minimum(np.abs(depth) / TUNING.last_shape_softness, 1)
    return (TUNING.least_trust + trust) * np.tanh(carried / 2) * away_from_edge


def _retrained(
    trail: Trail, start: Start, features: np.ndarray, trust: np.ndarray, depth: np.ndarray, far: np.ndarray
) -> Network:
    """The network, trained a little more: on the key, on earlier frames, and on what is already known of this one."""
    reliable = trust > TUNING.reliable_trust
    on = reliable & (depth > TUNING.reliable_depth)
    off = reliable & (depth < -TUNING.reliable_depth)
    fresh = [appearance.examples(features, on, where, TUNING.frame_examples, trail.age) for where in (off, far)]
    half_of_key = start.examples[trail.age % 2 :: 2]
    return appearance.retrained(trail.network, np.vstack([half_of_key, *trail.examples, *fresh]))


def _remembered(trail: Trail, features: np.ndarray, shape: np.ndarray, odds: np.ndarray) -> list[np.ndarray]:
    """The last two frames' examples, and a few older ones."""
    depth = signed_distance(shape)
    on = (depth > TUNING.sure_depth) & (odds > TUNING.sure_odds)
    off = (depth < -TUNING.sure_clearance) & (odds < -TUNING.sure_odds)
    examples = [*trail.examples, appearance.examples(features, on, off, TUNING.frame_examples, trail.age)]
    if len(examples) > TUNING.frames_remembered:
        del examples[np.random.default_rng(trail.age).integers(len(examples) - 2)]
    return examples


def advanced(trail: Trail, start: Start, before: Plate, after: Plate) -> Trail:
    """The trail, carried from the picture that it has reached to the next."""
    # Predict where the object is.
    last_crop = Crop.around(trail.whole.box or start.crop.box, before.box)
    crop = last_crop.slid(trail.velocity, after.box)
    rgb = after.rgb(crop.box, crop.size)
    flow = TwoWayFlow(before.rgb(last_crop.box, last_crop.size), rgb)
    last_odds = trail.seen.over(last_crop)
    carried = flow.carried(last_odds)
    depth = signed_distance(carried > 0)
    coasted = trail.whole.moved(*np.rint(trail.velocity).astype(int).tolist())
    in_view = trail.unoccluded_motion is None
    expected = carried > 0 if in_view else (carried > 0) | (coasted.over(crop) > 0)
    size = max(trail.area**0.5 / crop.scale, TUNING.least_size)
    sizes_outside = np.maximum(-signed_distance(expected), 0) / size

    # Weigh the cues, and cut.
    features = appearance.features(rgb, expected)
    by_last_shape = _from_last_shape(carried, depth, flow.trust)
    if in_view:
        network = _retrained(trail, start, features, flow.trust, depth, far=sizes_outside > TUNING.far_outside)
        to_last = last_crop.to_frame @ flow.back_map(depth > TUNING.sure_depth) @ np.linalg.inv(crop.to_frame)
    else:
        network = trail.network
        to_last = translation(*-trail.velocity)
        by_last_shape[expected] = 0  # What comes out from behind something must not pay for having been hidden.
    from_key, to_key = _from_key(start, crop, trail.to_key @ to_last, flow.grey)
    by_motion, motion = flow.by_motion(last_odds > 0, trail.unoccluded_motion)
    odds = (
        TUNING.appearance_weight * appearance.odds(network, features)
        + TUNING.last_shape_weight * by_last_shape
        + TUNING.motion_weight * by_motion
        + from_key
        - sizes_outside / TUNING.straying
    )
    shape = touching(graph_cut(odds, rgb), sizes_outside < TUNING.attached)

    # Learn from the result, unless the object is hidden or gone.
    area = shape.sum() * crop.scale**2
    trail = replace(trail, seen=Belief.settled(crop, shape, odds), age=trail.age + 1)
    if area < TUNING.occluded_area * trail.area and coasted.box and not (coasted.box & after.box).empty:
        recent_area = TUNING.occluded_shrinking * trail.area
        return replace(trail, whole=coasted, area=recent_area, unoccluded_motion=motion, to_key=to_key)
    if not shape.any():  # It has left the frame, and is awaited where it went.
        return replace(trail, unoccluded_motion=motion, velocity=np.zeros(2))
    within_crop = np.median((flow.grid - flow.origin)[shape], axis=0)
    velocity = within_crop * crop.scale + np.subtract(crop.box.origin, last_crop.box.origin)
    return replace(
        trail,
        whole=trail.seen,
        area=max(area, TUNING.shrinking * trail.area),
        velocity=velocity if trail.age == 1 else (velocity + trail.velocity) / 2,
        unoccluded_motion=None,
        to_key=to_key,
        network=network,
        examples=_remembered(trail, features, shape, odds),
    )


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
