"""The dominant motion of each frame (thesis A.2.1), and track velocities with it taken out (3.2.2)."""

from __future__ import annotations

import cv2
import numpy as np
from msgspec.structs import replace

from twinplate.core.geometry import transform
from twinplate.core.motion.tracks import Tracks, groups

LAYER_MEMORY = 0.5
"""Beta of equation A.3."""
VELOCITY_MEMORY = 0.75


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
        layer = textured * (LAYER_MEMORY * layer + (1 - LAYER_MEMORY) * (distance < 1 + weights @ distance))
        layer = np.where(layer <= 0.25, 0, np.where(layer >= 0.75, 1, layer))
    return centre_of_mass()[0], layer


def velocities(tracks: Tracks) -> np.ndarray:
    """Backward differences of x, y and disparity, less the dominant motion, and smoothed along each track."""
    velocity = tracks.points - tracks.points[tracks.neighbour(-1)]
    low, high = tracks.points[:, :2].min(axis=0), tracks.points[:, :2].max(axis=0)
    positions = 2 * (tracks.points[:, :2] - low) / np.maximum(high - low, 1) - 1
    layer = np.ones(len(tracks))
    for here in tracks.pictures(tracks.age > 0).values():
        owners = tracks.owner[here]
        dominant, layer[owners] = dominant_motion(velocity[here, :2], positions[here], layer[owners])
        velocity[here, :2] -= dominant
    firsts = tracks.offsets[:-1]
    velocity[firsts] = velocity[tracks.neighbour(1)[firsts]]
    for step, lived in ((-1, tracks.age), (1, tracks.to_live)):
        for age, here in groups(lived).items():
            if age:
                velocity[here] += VELOCITY_MEMORY * (velocity[here + step] - velocity[here])
    return velocity


def dominant_plane(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """The homography that explains most of the motion between (N, 2) positions."""
    plane = cv2.findHomography(before, after, cv2.LMEDS)[0] if len(before) > 8 else None
    return np.eye(3) if plane is None or not 0.1 < abs(np.linalg.det(plane)) < 10 else plane


def evenly_spread(places: np.ndarray) -> np.ndarray:
    """Indices of one position in each cell of a grid, so that a densely tracked object cannot outvote the ground."""
    cells = (20 * (places - places.min(axis=0)) / (np.ptp(places, axis=0) + 1e-3)).astype(int)
    return np.unique(cells @ (1, 20), return_index=True)[1]


def own_velocities(tracks: Tracks) -> np.ndarray:
    """Per point, its velocity against the dominant plane, averaged over three frames."""
    places = tracks.points[:, :2]
    velocity = np.zeros((len(tracks.points), 2), np.float32)
    for here in tracks.pictures(tracks.age > 0).values():
        some = here[evenly_spread(places[here])]
        velocity[here] = places[here] - transform(dominant_plane(places[some - 1], places[some]), places[here - 1])
    velocity[tracks.offsets[:-1]] = velocity[tracks.neighbour(1)[tracks.offsets[:-1]]]
    return np.mean([velocity[tracks.neighbour(step)] for step in (-1, 0, 1)], axis=0)


def with_steady_disparity(tracks: Tracks) -> Tracks:
    """A three-tap median hides the frames where a point strays across a depth edge."""
    points = tracks.points.copy()
    points[:, 2] = np.median([points[tracks.neighbour(step), 2] for step in (-1, 0, 1)], axis=0)
    return replace(tracks, points=points)
