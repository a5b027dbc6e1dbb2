"""Clustering the tracks between two pictures into layers that each move as one plane (thesis 8.2)."""

from __future__ import annotations

import cv2
import numpy as np
from msgspec import Struct

from twinplate.core.geometry import Box, transform, translation

MOST_LAYERS = 4
FEWEST_TRACKS = 6
APART = 2.0
"""A track needs a layer of its own if every other one misses it by so many times the tolerance."""
NONE = -1


class Layers(Struct, frozen=True, eq=False):
    planes: np.ndarray
    """(layers, 3, 3). The first is the background, which the others pass in front of."""
    points: np.ndarray
    moved: np.ndarray
    labels: np.ndarray
    """Each track's layer, or NONE."""
    tolerance: int
    """The pixels by which a plane may miss its tracks."""

    @property
    def haste(self) -> float:
        """How many pixels the layers in front move against the background."""
        front = self.labels > 0
        return np.percentile(_misses(self.planes[0], self.points[front], self.moved[front]), 75) if front.any() else 0

    def heirs(self, following: Layers) -> np.ndarray:
        """Per layer, the one of the following step that most of its tracks run on in, or NONE."""
        votes = np.zeros((len(self.planes) + 1, len(following.planes) + 1))
        if len(self.points) and len(following.points):
            distance, nearest = cv2.batchDistance(
                self.moved.astype(np.float32), following.points.astype(np.float32), -1, K=1
            )
            same = distance[:, 0] < 3 * self.tolerance
            np.add.at(votes, (self.labels[same], following.labels[nearest[same, 0]]), 1)
        votes = votes[:-1, :-1]
        return np.where(votes.max(axis=1) >= 2, votes.argmax(axis=1), NONE)


def _distance_from(box: Box, points: np.ndarray) -> np.ndarray:
    return np.hypot(*np.maximum(np.maximum(box.origin - points, points - box[2:]), 0).T)


def _main_plane(points: np.ndarray, moved: np.ndarray, near: Box, tolerance: float) -> np.ndarray:
    if not len(points):
        return np.eye(3)
    outside = _distance_from(near, points)
    nearest = np.argsort(outside, kind="stable")[: max(60, np.count_nonzero(outside == 0))]
    points = points[nearest]
    moved = moved[nearest]
    shift = np.median(moved - points, axis=0)
    matrix = cv2.findHomography(points, moved, cv2.USAC_MAGSAC, tolerance)[0] if len(points) >= 12 else None
    if matrix is None or np.abs(transform(matrix, near.corners) - near.corners - shift).max() > 0.3 * max(near.size):
        return translation(*shift)
    return matrix


def _next_plane(points: np.ndarray, moved: np.ndarray, tolerance: float) -> np.ndarray | None:
    """The plane of the largest group of neighbours that move alike."""
    if len(points) < FEWEST_TRACKS:
        return None
    step = len(points) // 200 + 1
    places, moves = (x[::step].astype(np.float32).view(np.complex64) for x in (points, moved - points))
    gap = np.abs(places - places.T)
    alike = (np.abs(moves - moves.T) < tolerance + 0.02 * gap) & (gap < 60 * tolerance)
    group = alike[alike.sum(axis=1).argmax()]
    if group.sum() < FEWEST_TRACKS:
        return None
    before = points[::step][group]
    after = moved[::step][group]
    for _ in range(4):
        # The shape is held back towards a plain shift, as a few tracks in a corner say little of it.
        centre = before.mean(axis=0)
        size = 20 * tolerance
        design = np.column_stack([(before - centre) / size, np.ones(len(before))])
        terms = np.linalg.solve(design.T @ design + np.diag([3, 3, 0]), design.T @ (after - before))
        plane = np.eye(3)
        plane[:2] += np.column_stack([terms[:2].T / size, terms[2] - centre @ terms[:2] / size])
        fits = _misses(plane, points, moved) < tolerance
        if fits.sum() < FEWEST_TRACKS:
            return None
        before = points[fits]
        after = moved[fits]
    return plane


def _misses(plane: np.ndarray, points: np.ndarray, moved: np.ndarray) -> np.ndarray:
    return np.hypot(*(transform(plane, points) - moved).T)


def _peeled(points: np.ndarray, moved: np.ndarray, free: np.ndarray, tolerance: float, most: int) -> list[np.ndarray]:
    """Planes for the free tracks, the best supported first."""
    planes: list[np.ndarray] = []
    while len(planes) < most and (plane := _next_plane(points[free], moved[free], tolerance)) is not None:
        planes.append(plane)
        free = free & (_misses(plane, points, moved) > APART * tolerance)
    return planes


def layers_of(points: np.ndarray, moved: np.ndarray, near: Box, tolerance: int) -> Layers:
    """From (N, 2) positions in two pictures, with the background's plane fitted `near` a place."""
    behind = np.ones(len(points), bool)
    if groups := [_misses(plane, points, moved) for plane in _peeled(points, moved, behind, tolerance, 3)]:
        # The background is what lies all around, though a large mover may have more tracks.
        areas = [cv2.contourArea(cv2.convexHull(points[miss < tolerance].astype(np.float32))) for miss in groups]
        widest = groups.pop(int(np.argmax(areas)))
        for miss in groups:
            behind &= (miss > tolerance) | (widest < APART * tolerance)
    back = _main_plane(points[behind], moved[behind], near, tolerance)
    planes = [
        back,
        *_peeled(points, moved, _misses(back, points, moved) > APART * tolerance, tolerance, MOST_LAYERS - 1),
    ]
    misses = np.array([_misses(plane, points, moved) for plane in planes])
    labels = np.where(misses.min(axis=0) < tolerance, misses.argmin(axis=0), NONE)
    return Layers(np.array(planes), points, moved, labels, tolerance)
