"""The dominant motion of each frame (thesis A.2.1), and track velocities with it taken out (3.2.2)."""

from typing import NamedTuple

import cv2
import numpy as np
from msgspec.structs import replace

from twinplate.core.geometry import transform
from twinplate.core.motion.parallax import still_world
from twinplate.core.motion.tracks import DISPARITY, XY, Tracks, groups


class DominantMotion(NamedTuple):
    layer_memory: float = 0.5
    """Beta of equation A.3: how much of a vector's membership of the dominant layer is kept each frame."""
    surely_out: float = 0.25
    """A membership up to this becomes 0, so that a mover soon has no say at all."""
    surely_in: float = 0.75
    """One from this up becomes 1."""
    least_spread: float = 1
    """Squared pixels by which a member may always differ, or perfect agreement would shed half of the layer."""
    velocity_memory: float = 0.75
    """The weight of the past in smoothing along a track (3.2.2), since one step is mostly noise."""
    fewest_for_plane: int = 9
    """The least median of squares needs over twice the four points that fix a homography."""
    area_changes: tuple[float, float] = (0.1, 10)
    """A homography that scales areas by less or more than this is a failed fit."""
    cells: int = 20
    """Along each side of the grid that evens out votes: enough for a homography, and few enough to be quick."""


TUNING = DominantMotion()


def dominant_motion(
    vectors: np.ndarray, positions: np.ndarray, layer: np.ndarray, iterations: int = 1, textured: np.ndarray | int = 1
) -> tuple[np.ndarray, np.ndarray]:
    """The dominant vector of (N, 2) vectors, and how much each belongs to the dominant layer.

    `positions` run from -1 to 1 across the frame, and `layer` is the previous frame's membership.
    A vector counts only where it is `textured`.
    """
    prior = np.exp(-0.5 * (positions**2).sum(axis=1))
    layer = layer * textured

    def centre_of_mass() -> tuple[np.ndarray, np.ndarray]:
        weights = prior * (layer if layer.any() else 1)
        return weights @ vectors / weights.sum(), weights / weights.sum()

    for _ in range(iterations):
        dominant, weights = centre_of_mass()
        distance = ((vectors - dominant) ** 2).sum(axis=1)
        agrees = distance < TUNING.least_spread + weights @ distance
        layer = textured * (TUNING.layer_memory * layer + (1 - TUNING.layer_memory) * agrees)
        layer[layer <= TUNING.surely_out] = 0
        layer[layer >= TUNING.surely_in] = 1
    dominant, _ = centre_of_mass()
    return dominant, layer


def _fill_first_points(tracks: Tracks, velocity: np.ndarray) -> None:
    """A track's first point has no step behind it, and takes the next one's."""
    velocity[tracks.first_point] = velocity[tracks.neighbour(1)[tracks.first_point]]


def velocities(tracks: Tracks) -> np.ndarray:
    """(points, 3) pixels a frame in x, y and disparity, less the dominant motion, and smoothed along each track."""
    velocity = tracks.points - tracks.points[tracks.neighbour(-1)]
    low = tracks.xy.min(axis=0)
    high = tracks.xy.max(axis=0)
    positions = 2 * (tracks.xy - low) / np.maximum(high - low, 1) - 1
    layer = np.ones(len(tracks))
    for here in tracks.pictures(tracks.age > 0).values():
        owners = tracks.owner[here]
        dominant, layer[owners] = dominant_motion(velocity[here, XY], positions[here], layer[owners])
        velocity[here, XY] -= dominant
    _fill_first_points(tracks, velocity)
    for step, from_end in ((-1, tracks.age), (1, tracks.frames_left)):  # Forwards and then back, so that nothing lags.
        for distance, here in groups(from_end).items():
            if distance:
                velocity[here] += TUNING.velocity_memory * (velocity[here + step] - velocity[here])
    return velocity


def dominant_plane(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """The 3x3 homography that explains most of the motion between (N, 2) positions, or else the identity."""
    if len(before) < TUNING.fewest_for_plane:
        return np.eye(3)
    plane, _ = cv2.findHomography(before, after, cv2.LMEDS)
    least, most = TUNING.area_changes
    return plane if plane is not None and least < abs(np.linalg.det(plane)) < most else np.eye(3)


def evenly_spread(places: np.ndarray) -> np.ndarray:
    """Indices of one of (N, 2) positions in each cell of a grid, so that a dense object cannot outvote the ground."""
    span = np.ptp(places, axis=0) + 1e-3
    column, row = (TUNING.cells * (places - places.min(axis=0)) / span).astype(int).T
    _, first_in_cell = np.unique(row * TUNING.cells + column, return_index=True)
    return first_in_cell


def own_velocities(tracks: Tracks) -> np.ndarray:
    """(points, 2) pixels a frame against the still world, or else the dominant plane, averaged over three frames."""
    places = tracks.xy
    velocity = np.zeros(places.shape, np.float32)
    for here in tracks.pictures(tracks.age > 0).values():
        voters = here[evenly_spread(places[here])]
        plane = dominant_plane(places[voters - 1], places[voters])
        world = still_world(tracks.points[voters - 1], places[voters], transform(plane, places[voters - 1]))
        if_still = transform(plane, places[here - 1]) if world is None else transform(world, tracks.points[here - 1])
        velocity[here] = places[here] - if_still
    _fill_first_points(tracks, velocity)
    return np.mean([velocity[tracks.neighbour(step)] for step in (-1, 0, 1)], axis=0)


def with_steady_disparity(tracks: Tracks) -> Tracks:
    """A three-tap median hides the frames where a point strays across a depth edge."""
    points = tracks.points.copy()
    points[:, DISPARITY] = np.median([tracks.disparity[tracks.neighbour(step)] for step in (-1, 0, 1)], axis=0)
    return replace(tracks, points=points)
