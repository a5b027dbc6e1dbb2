"""The graphs that clicks spread along: the affinity, and ties between tracks that merely behave alike.

A dancer's tracks are too short to meet each other, and no two ripples move together. But each lot is alike in
speed, colour and unruliness, which is enough once the artist has pointed at one of them.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from twinplate.core.motion.camera import own_velocities
from twinplate.core.motion.tracks import Tracks
from twinplate.core.segment import affinity, neighbours


class Likeness(NamedTuple):
    lookalikes: int = 8
    """For each track."""
    speed_scale: float = 0.4
    """In its logarithm. This and the next four are each about as much as the tracks of one object differ."""
    unruliness_scale: float = 0.5
    """In its logarithm."""
    length_scale: float = 1
    """In its logarithm."""
    place_scale: float = 0.5
    """In standard deviations of all places."""
    frame_scale: float = 40
    slack: float = 1
    """The search may miss the nearest by this share, which makes it quicker."""
    beside: int = 6
    """Unruliness is how far a track's steps are from those of the closer half of so many neighbours."""
    least_unruliness: float = 0.05
    """Pixels a frame that are the tracker's own noise."""
    unruliness_power: float = 2.5
    """Affinity is divided by this power of two tracks' ratio in it, which parts a solid thing from its wake."""


TUNING = Likeness()


class Ties(NamedTuple):
    """Each is (tracks, tracks) and symmetric, and a track's ties in it add up to about 1."""

    near: sparse.csr_array
    """The affinity."""
    alike: sparse.csr_array


def _unruliness(tracks: Tracks, check: Callable[[], None]) -> np.ndarray:
    """Per track, in pixels a frame."""
    steps = tracks.xy - tracks.xy[tracks.neighbour(-1)]
    apart = np.zeros(len(steps))
    for points in tracks.pictures(tracks.age > 0).values():
        check()
        if len(points) > TUNING.beside:
            others = points[neighbours.nearest(tracks.xy[points], tracks.xy[points], TUNING.beside + 1)[:, 1:]]
            differences = np.linalg.norm(steps[others] - steps[points, None], axis=2)
            apart[points] = np.sort(differences, axis=1)[:, : TUNING.beside // 2].mean(axis=1)
    return np.add.reduceat(apart, tracks.first_point) / np.maximum(tracks.length - 1, 1) + TUNING.least_unruliness


def _traits(tracks: Tracks, unruliness: np.ndarray) -> np.ndarray:
    """A row for each track, in which a distance of 1 is a small difference."""
    speed = np.add.reduceat(np.hypot(*own_velocities(tracks).T), tracks.first_point) / tracks.length
    middle = tracks.first_point + tracks.length // 2
    x, y, disparity = tracks.points[middle].T
    in_first_eye = np.column_stack([x + tracks.view * disparity, y])
    return np.column_stack(
        [
            np.log(speed + affinity.TUNING.at_rest) / TUNING.speed_scale,
            np.log(unruliness) / TUNING.unruliness_scale,
            np.log(tracks.length) / TUNING.length_scale,
            tracks.colour * neighbours.TUNING.lab_weights / neighbours.TUNING.colour_scale,
            in_first_eye / (TUNING.place_scale * in_first_eye.std(axis=0).mean() + 1e-6),
            tracks.frame[middle] / TUNING.frame_scale,
        ]
    )


def _lookalikes(traits: np.ndarray) -> sparse.csr_array:
    count = len(traits)
    ranks = range(1, min(TUNING.lookalikes + 1, count) + 1)
    _, found = KDTree(traits).query(traits, ranks, eps=TUNING.slack)
    seekers, _ = np.indices(found.shape)
    others = found != seekers
    graph = sparse.csr_array((np.ones(others.sum()), (seekers[others], found[others])), shape=(count, count))
    graph += graph.T
    scale = sparse.diags_array(np.maximum(graph.sum(axis=1), 1) ** -0.5)
    return scale @ graph @ scale


def ties_of(tracks: Tracks, check: Callable[[], None] = lambda: None) -> Ties:
    unruliness = _unruliness(tracks, check)
    graph = affinity.affinity_graph(tracks, check).tocoo()
    graph.data *= np.exp(-TUNING.unruliness_power * np.abs(np.log(unruliness[graph.row] / unruliness[graph.col])))
    usual = graph.sum() / len(tracks) + 1e-12
    return Ties(sparse.csr_array(graph / usual), _lookalikes(_traits(tracks, unruliness)))
