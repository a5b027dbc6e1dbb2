"""How a stereo rig moves through the still world, from one picture to the next."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np
from msgspec import Struct

from twinplate.core.extent import ViewFrame
from twinplate.core.fill.flow.corners import corner_pairs
from twinplate.core.fill.plates import Plates
from twinplate.core.geometry import transform
from twinplate.core.jobs.stages import stage
from twinplate.core.motion.reprojection import TUNING as FITTING
from twinplate.core.motion.reprojection import eye_change, rig_move


class RigFollowing(NamedTuple):
    """Distances are in tolerances."""

    same_corner: float = 1.25
    """A track takes the disparity of a corner that is so near. Tracks on no corner are too rough to be worth having."""
    least_parallax: float = 0.3
    """If depth changes the motion of the scene's points by less, a plane does as well."""
    longest: int = 24
    """Frames. Beyond that, small errors of the moves have grown too large."""


TUNING = RigFollowing()


class Move(Struct, frozen=True, eq=False):
    """From a picture's x, y and disparity."""

    onward: np.ndarray
    """To those in the next frame."""
    across: np.ndarray
    """And from there to the other eye's."""
    depth_range: float
    """The spread of the scene's disparities, in pixels."""


def _with_disparity(plates: Plates, at: ViewFrame, places: np.ndarray) -> np.ndarray:
    """(N, 3) points, with NaN where it was not measured."""
    pairs = corner_pairs(plates, at, *plates.extent.other_eyes(at))
    distance, nearest = cv2.batchDistance(places.astype(np.float32), pairs.points.astype(np.float32), -1, K=1)
    disparity = (pairs.moved - pairs.points)[nearest.ravel(), 0]
    is_same = distance.ravel() < TUNING.same_corner * pairs.tolerance
    return np.column_stack([places, np.where(is_same, disparity, np.nan)])


def to_other_eye(plates: Plates, at: ViewFrame) -> np.ndarray:
    pairs = corner_pairs(plates, at, *plates.extent.other_eyes(at))
    return eye_change(pairs.points, pairs.moved, pairs.tolerance)


@stage
def move(plates: Plates, at: ViewFrame, way: int) -> Move | None:
    """None if the rig stands still or only turns, or if its move cannot be told."""
    shot = plates.extent
    to = at.later(way)
    if not (shot.other_eyes(at) and shot.has(to)):
        return None
    tracks = corner_pairs(plates, at, to)
    eyes = [corner_pairs(plates, one, *shot.other_eyes(one)) for one in (at, to)]
    if any(pairs.cut or len(pairs.points) < FITTING.fewest_points for pairs in (tracks, *eyes)):
        return None
    points = _with_disparity(plates, at, tracks.points)
    moved = _with_disparity(plates, to, tracks.moved)
    measured = np.isfinite(points + moved).all(axis=1)
    points = points[measured]
    if (onward := rig_move(points, moved[measured], tracks.tolerance)) is None:
        return None
    far, near = np.percentile(points[:, 2], (10, 90))
    as_far, as_near = (transform(onward, points * (1, 1, 0) + (0, 0, disparity))[:, :2] for disparity in (far, near))
    if np.median(np.hypot(*(as_far - as_near).T)) < TUNING.least_parallax * tracks.tolerance:
        return None
    return Move(onward, to_other_eye(plates, to), float(near - far))


def path(plates: Plates, at: ViewFrame, way: int) -> Iterator[tuple[int, dict[str, np.ndarray]]]:
    """Each frame one way in time, with the map from this picture's points to those of each of its eyes."""
    [other] = plates.extent.other_eyes(at)
    so_far = np.eye(4)
    for distance in range(TUNING.longest):
        if not (step := move(plates, at.later(way * distance), way)):
            return
        so_far = step.onward @ so_far
        yield at.frame + way * (distance + 1), {at.view: so_far, other.view: step.across @ so_far}
