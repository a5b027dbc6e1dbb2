"""Clustering the tracks between two pictures into layers that each move as one plane (thesis 8.2)."""

from typing import NamedTuple

import cv2
import numpy as np
from msgspec import Struct

from twinplate.core.geometry import Box, transform, translation

NONE = -1
"""The label of a track that no layer explains."""


class Layering(NamedTuple):
    """Distances are in tolerances: multiples of the pixels by which a plane may miss its tracks."""

    most_layers: int = 4
    """With the background. Each costs a trial motion of every pixel."""
    background_candidates: int = 3
    """The background is among the so many groups with the most tracks."""
    fewest_tracks: int = 6
    """Twice the three that fix an affine map, so that a layer is no accident."""
    apart: float = 2.0
    """A track needs a layer of its own if every other one misses it by so much."""
    fewest_near: int = 60
    """The background's plane is fitted to the tracks near the hole, but to no fewer than these."""
    fewest_for_homography: int = 12
    """With fewer, the background only shifts."""
    wildest: float = 0.3
    """A homography that moves a corner of the hole's box so much of its size more than the shift does is a bad fit."""
    most_compared: int = 200
    """Tracks, in the search for a group. It compares every two."""
    neighbourhood: float = 60
    """Tracks farther apart than this cannot start a group together."""
    strain: float = 0.02
    """Pixels by which two neighbours' motions may differ for each pixel between them, as on a turning object."""
    growth_rounds: int = 4
    """A group takes in the tracks that fit it so many times, by when it has settled."""
    shape_scale: float = 20
    """The distance over which a plane's change of shape is measured."""
    shape_stiffness: float = 3
    """In tracks' worth of evidence for a plain shift, as a few tracks in a corner say little of a shape."""
    speed_percentile: float = 75
    """Of the tracks in front, that gives their speed: the quick ones, but no outliers."""
    same_track: float = 3
    """A track that starts within this of another's end carries it on."""
    fewest_carried: int = 2
    """A layer runs on in another if so many of its tracks do. One may be chance."""


TUNING = Layering()


class Layers(Struct, frozen=True, eq=False):
    planes: np.ndarray
    """(layers, 3, 3). The first is the background, which the others pass in front of."""
    points: np.ndarray
    """(N, 2): the tracks in the first picture."""
    moved: np.ndarray
    """(N, 2): and in the second."""
    labels: np.ndarray
    """Each track's layer, or NONE."""
    tolerance: int
    """The pixels by which a plane may miss its tracks."""

    @property
    def haste(self) -> float:
        """How many pixels the layers in front move against the background."""
        front = self.labels > 0
        if not front.any():
            return 0
        return np.percentile(_misses(self.planes[0], self.points[front], self.moved[front]), TUNING.speed_percentile)

    def heirs(self, following: Layers) -> np.ndarray:
        """Per layer, the one of the following step that most of its tracks run on in, or NONE."""
        votes = np.zeros((len(self.planes), len(following.planes)))
        if len(self.points) and len(following.points):
            ends = self.moved.astype(np.float32)
            starts = following.points.astype(np.float32)
            distance, nearest = cv2.batchDistance(ends, starts, -1, K=1)
            next_labels = following.labels[nearest.ravel()]
            runs_on = distance.ravel() < TUNING.same_track * self.tolerance
            voters = runs_on & (self.labels != NONE) & (next_labels != NONE)
            np.add.at(votes, (self.labels[voters], next_labels[voters]), 1)
        return np.where(votes.max(axis=1) >= TUNING.fewest_carried, votes.argmax(axis=1), NONE)


def _misses(plane: np.ndarray, points: np.ndarray, moved: np.ndarray) -> np.ndarray:
    return np.hypot(*(transform(plane, points) - moved).T)


def _distance_from(box: Box, points: np.ndarray) -> np.ndarray:
    beyond = np.maximum(box.origin - points, points - box.end)
    return np.hypot(*np.maximum(beyond, 0).T)


def _background_plane(points: np.ndarray, moved: np.ndarray, near: Box, tolerance: float) -> np.ndarray:
    if not len(points):
        return np.eye(3)
    distance = _distance_from(near, points)
    count = max(TUNING.fewest_near, np.count_nonzero(distance == 0))
    nearest = np.argsort(distance, kind="stable")[:count]
    points = points[nearest]
    moved = moved[nearest]
    shift = np.median(moved - points, axis=0)
    if len(points) >= TUNING.fewest_for_homography:
        plane, _ = cv2.findHomography(points, moved, cv2.USAC_MAGSAC, tolerance)
        if plane is not None:
            distortion = np.abs(transform(plane, near.corners) - near.corners - shift).max()
            if distortion <= TUNING.wildest * max(near.size):
                return plane
    return translation(*shift)


def _largest_group(points: np.ndarray, moved: np.ndarray, tolerance: float) -> np.ndarray:
    """Indices of the most neighbours that move alike."""
    compared = np.arange(0, len(points), len(points) // TUNING.most_compared + 1)
    places = points[compared].astype(np.float32).view(np.complex64)
    moves = (moved - points)[compared].astype(np.float32).view(np.complex64)
    gap = np.abs(places - places.T)
    alike = np.abs(moves - moves.T) < tolerance + TUNING.strain * gap
    alike &= gap < TUNING.neighbourhood * tolerance
    return compared[alike[alike.sum(axis=1).argmax()]]


def _stiff_affine(points: np.ndarray, moved: np.ndarray, tolerance: float) -> np.ndarray:
    """The 3x3 least-squares map, held back towards a plain shift."""
    centre = points.mean(axis=0)
    scale = TUNING.shape_scale * tolerance
    design = np.column_stack([(points - centre) / scale, np.ones(len(points))])
    stiffness = np.diag([TUNING.shape_stiffness, TUNING.shape_stiffness, 0])
    terms = np.linalg.solve(design.T @ design + stiffness, design.T @ (moved - points))
    shape = terms[:-1]
    shift = terms[-1]
    plane = np.eye(3)
    plane[:-1] += np.column_stack([shape.T / scale, shift - centre @ shape / scale])
    return plane


def _next_plane(points: np.ndarray, moved: np.ndarray, tolerance: float) -> np.ndarray | None:
    """The plane of the largest group, grown to all the tracks that fit it."""
    if len(points) < TUNING.fewest_tracks:
        return None
    members = _largest_group(points, moved, tolerance)
    for _ in range(TUNING.growth_rounds):
        if len(members) < TUNING.fewest_tracks:
            return None
        plane = _stiff_affine(points[members], moved[members], tolerance)
        members = np.flatnonzero(_misses(plane, points, moved) < tolerance)
    return plane if len(members) >= TUNING.fewest_tracks else None


def _planes_of(points: np.ndarray, moved: np.ndarray, tolerance: float, most: int) -> list[np.ndarray]:
    """The best supported first, each from the tracks that the earlier ones leave unexplained."""
    planes: list[np.ndarray] = []
    while len(planes) < most and (plane := _next_plane(points, moved, tolerance)) is not None:
        planes.append(plane)
        unexplained = _misses(plane, points, moved) > TUNING.apart * tolerance
        points = points[unexplained]
        moved = moved[unexplained]
    return planes


def _may_be_background(points: np.ndarray, moved: np.ndarray, tolerance: float) -> np.ndarray:
    """False for the tracks of movers. The background is what lies all around, though a mover may have more tracks."""
    planes = _planes_of(points, moved, tolerance, TUNING.background_candidates)
    misses = [_misses(plane, points, moved) for plane in planes]
    behind = np.ones(len(points), bool)
    if misses:
        areas = [cv2.contourArea(cv2.convexHull(points[miss < tolerance].astype(np.float32))) for miss in misses]
        fits_widest = misses.pop(int(np.argmax(areas))) < TUNING.apart * tolerance
        for miss in misses:
            behind &= (miss > tolerance) | fits_widest
    return behind


def background_of(points: np.ndarray, moved: np.ndarray, near: Box, tolerance: int) -> np.ndarray:
    """The plane of the first layer alone."""
    behind = _may_be_background(points, moved, tolerance)
    return _background_plane(points[behind], moved[behind], near, tolerance)


def layers_of(points: np.ndarray, moved: np.ndarray, near: Box, tolerance: int) -> Layers:
    """From (N, 2) positions in two pictures, with the background's plane fitted `near` a place. All are in pixels."""
    background = background_of(points, moved, near, tolerance)
    in_front = _misses(background, points, moved) > TUNING.apart * tolerance
    planes = [background, *_planes_of(points[in_front], moved[in_front], tolerance, TUNING.most_layers - 1)]
    misses = np.array([_misses(plane, points, moved) for plane in planes])
    labels = np.where(misses.min(axis=0) < tolerance, misses.argmin(axis=0), NONE)
    return Layers(np.array(planes), points, moved, labels, tolerance)
