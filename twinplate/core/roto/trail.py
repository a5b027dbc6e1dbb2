"""What is known of an object while it is followed with no model: its key, where it is, and what it looks like."""

from typing import NamedTuple

import cv2
import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from twinplate.core.geometry import Box, Matte, signed_distance
from twinplate.core.roto import appearance
from twinplate.core.roto.appearance import Network
from twinplate.core.roto.crops import CERTAIN, Belief, Crop, Plate
from twinplate.core.roto.cues import by_key


class Remembering(NamedTuple):
    """Pixels are those of a crop."""

    key_examples: int = 6000
    """Pixels of the key to learn from. Half are used on each frame, and outweigh any one frame's."""
    frame_examples: int = 800
    frames_remembered: int = 6
    """The last two and a few older ones, so that a side that has turned away is still known."""
    sure_depth: float = 1
    """Once a frame is decided, pixels so deep inside are remembered as the object."""
    sure_clearance: float = 3
    """And those so far outside as its background. This is wider, since missed limbs lie there."""
    sure_odds: float = 1
    """The cues must agree by so much, and not just the cut."""
    shrinking: float = 0.975
    """The share to which the area that is expected falls in each frame, so that in the end what is left is accepted."""

    key_blur_from: float = 1.3
    """The key is blurred if it is to be shrunk by more than this, or it would alias."""
    key_blur: float = 0.4
    """The sigma of that, for each factor of shrinking."""
    most_key_shrink: float = 9
    """Beyond this the key is of no use, and a wider blur would only be slow."""
    beyond_key: float = 9
    """Pixels outside the object at which anything beyond the key's crop is taken to be."""


TUNING = Remembering()


class Start(Struct, frozen=True, eq=False):
    """What is kept of a key."""

    crop: Crop
    rgb: np.ndarray
    depth: np.ndarray
    """The signed distance from its edge."""
    examples: np.ndarray

    @property
    def belief(self) -> Belief:
        return Belief(self.crop, CERTAIN * np.sign(self.depth))


class Whole(Struct, frozen=True, eq=False):
    """The object as it was when all of it was last seen, and where that would be now."""

    belief: Belief
    """Never empty."""
    from_frame: np.ndarray
    """The 3x3 map from this frame to that one, which shifts and zooms."""
    area: float
    """Its recent area, in the frame's pixels."""
    age: int = 0
    """In frames."""

    @property
    def box(self) -> Box:
        return self.belief.carried(np.linalg.inv(self.from_frame)).crop.bounds(self.belief.odds > 0)

    @property
    def fading(self) -> float:
        """The share of it that is still expected."""
        return TUNING.shrinking**self.age

    def over(self, crop: Crop) -> np.ndarray:
        """Its boolean shape."""
        to_odds = np.linalg.inv(self.belief.crop.to_frame) @ self.from_frame
        return crop.warped(self.belief.odds, to_odds, outside=-CERTAIN) > 0

    def moved(self, to_last: np.ndarray) -> Whole:
        """A frame on, given the 3x3 map from that frame to this."""
        area = TUNING.shrinking * self.area / float(np.linalg.det(to_last))
        return Whole(self.belief, self.from_frame @ to_last, area, self.age + 1)


class Trail(Struct, frozen=True, eq=False):
    """All that is known of an object, some way from its key."""

    seen: Belief
    whole: Whole
    velocity: np.ndarray
    """(2,) pixels a frame."""
    to_key: np.ndarray
    """The 3x3 map from the frame to the key's crop."""
    network: Network
    examples: list[np.ndarray]
    """From each of a few earlier frames."""
    usual_area: float
    """In the frame's pixels. It changes slowly, and so remembers the object's own when another has joined it."""
    rivals: Belief
    """Where other things move."""
    age: int = 0
    hidden: bool = False
    """Whether most of it is behind something, or all of it beyond the frame."""
    pan: np.ndarray | None = None
    """While it is: the (2,) pixels a frame by which the whole picture last moved."""

    def coasted(self, to_last: np.ndarray) -> Trail:
        """A frame on, with nothing learnt, given the 3x3 map from that frame to this."""
        whole = self.whole.moved(to_last)
        return replace(self, whole=whole, to_key=self.to_key @ to_last, rivals=Belief.nothing(), age=self.age + 1)


def start_of(plate: Plate, matte: Matte) -> Start:
    crop = Crop.around(matte.box, plate.box)
    rgb = plate.rgb(crop.box, crop.size)
    coverage = crop.of(matte)
    shape = coverage >= coverage.max() / 2
    examples = appearance.examples(appearance.features(rgb, shape), shape, ~shape, TUNING.key_examples, seed=0)
    return Start(crop, rgb, signed_distance(shape), examples)


def placed(start: Start, network: Network, from_key: np.ndarray) -> Trail:
    """A fresh trail, with the key's shape where a 3x3 map that shifts and zooms puts it."""
    belief = start.belief.carried(from_key)
    area = float((start.depth > 0).sum()) * belief.crop.scale**2
    to_key = np.linalg.inv(belief.crop.to_frame)
    return Trail(belief, Whole(belief, np.eye(3), area), np.zeros(2), to_key, network, [], area, Belief.nothing())


def begun(start: Start, training_steps: int = appearance.TUNING.first_steps) -> Trail:
    """The trail at its key."""
    return placed(start, appearance.trained(start.examples, training_steps), np.eye(3))


def from_key(start: Start, crop: Crop, to_key: np.ndarray, rgb: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The key's cue in a crop, and a better map to it."""
    shrink = float(abs(np.linalg.det(to_key @ crop.to_frame)) ** 0.5 + 1e-3)
    grey, key_grey = (cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY) for picture in (rgb, start.rgb))
    if shrink > TUNING.key_blur_from:
        key_grey = cv2.GaussianBlur(key_grey, (0, 0), TUNING.key_blur * min(shrink, TUNING.most_key_shrink))
    key_depth = crop.warped(start.depth, to_key, outside=-TUNING.beyond_key) / shrink
    odds, alignment = by_key(grey, crop.warped(key_grey, to_key), key_depth)
    return odds, to_key @ crop.to_frame @ alignment @ np.linalg.inv(crop.to_frame)


def known_examples(trail: Trail, start: Start) -> np.ndarray:
    """Half of the key's, and those of earlier frames."""
    return np.vstack([start.examples[trail.age % 2 :: 2], *trail.examples])


def fresh_examples(trail: Trail, features: np.ndarray, on: np.ndarray, off: np.ndarray) -> np.ndarray:
    """One frame's share, from the pixels that lie on the object and off it."""
    return appearance.examples(features, on, off, TUNING.frame_examples, seed=trail.age)


def remembered(trail: Trail, features: np.ndarray, shape: np.ndarray, odds: np.ndarray) -> list[np.ndarray]:
    """The last two frames' examples, and a few older ones."""
    depth = signed_distance(shape)
    on = (depth > TUNING.sure_depth) & (odds > TUNING.sure_odds)
    off = (depth < -TUNING.sure_clearance) & (odds < -TUNING.sure_odds)
    examples = [*trail.examples, fresh_examples(trail, features, on, off)]
    if len(examples) > TUNING.frames_remembered:
        del examples[np.random.default_rng(trail.age).integers(len(examples) - 2)]
    return examples
