"""Which pairs of tracks are compared at all. Each track meets a few dozen others, so the graph is sparse."""

from __future__ import annotations

import numpy as np
from scipy.spatial import KDTree

from twinplate.core.motion.tracks import Tracks

EVERY = 3
"""Frames. Every track that the tracker keeps lives through at least one such frame."""
RINGS = ((1, 8), (4, 4), (16, 3))
"""Among one in so many of the tracks, the so many nearest. The wider rings reach across whatever lies between."""
GAPS = (5, 9, 14, 20, 28)
"""The lengths of occlusion, in frames, across which an ended track looks for its sequel."""


def nearest(among: np.ndarray, places: np.ndarray, count: int) -> np.ndarray:
    """For each place, the indices of the nearest few."""
    return KDTree(among).query(places, range(1, min(count, len(among)) + 1))[1]


def _distinct(found: list[tuple[np.ndarray, np.ndarray]], count: int) -> np.ndarray:
    """From tracks and the rows of tracks that they met, each unordered pair once, as (N, 2)."""
    codes = [(np.minimum(a[:, None], b) * count + np.maximum(a[:, None], b))[a[:, None] != b] for a, b in found]
    ordered = np.sort(np.concatenate([np.empty(0, np.int64), *codes]))
    return np.column_stack(np.divmod(ordered[np.diff(ordered, prepend=-1) > 0], count)).astype(np.int32)


def _looked_at(tracks: Tracks) -> dict[tuple[int, int], np.ndarray]:
    return tracks.pictures((tracks.frame % EVERY == 0) | (tracks.length[tracks.owner] < EVERY))


def in_one_eye(tracks: Tracks) -> np.ndarray:
    """Pairs of tracks that come near each other."""
    luck = np.random.default_rng(0).random(len(tracks))
    found = []
    for (_, frame), points in _looked_at(tracks).items():
        places = tracks.points[points, :2]
        owners = tracks.owner[points]
        # A small set of tracks can afford new far neighbours in every frame, and a large one cannot.
        turn = 0.309 * frame * (len(points) < 1000)
        for one_in, count in RINGS:
            if len(among := np.flatnonzero((luck[owners] + turn) % 1 < 1 / one_in)):
                found.append((owners, owners[among[nearest(places[among], places, count + (one_in == 1))]]))
    return _distinct(found, len(tracks))


def across_eyes(tracks: Tracks) -> np.ndarray:
    """Pairs of a track and those nearest to where the other eye sees it."""
    pictures = _looked_at(tracks)
    found = []
    for (view, frame), points in pictures.items():
        if (others := pictures.get((1 - view, frame))) is not None:
            x, y, disparity = tracks.points[points].T
            twins = nearest(tracks.points[others, :2], np.column_stack([x + disparity, y]), 2)
            found.append((tracks.owner[points], tracks.owner[others[twins]]))
    return _distinct(found, len(tracks))


def across_gaps(tracks: Tracks, velocity: np.ndarray, spacing: float) -> tuple[np.ndarray, np.ndarray]:
    """Pairs of a moving track and a later one that carries on where it was heading, and how well, from 0 to 1."""
    places = tracks.points[:, :2]
    steps = places - places[tracks.neighbour(-1)] - velocity
    camera = np.zeros((2, np.ptp(tracks.frame) + 1, 2))
    for (view, frame), points in tracks.pictures(tracks.age > 0).items():
        camera[view, frame - tracks.frame.min()] = np.median(steps[points], axis=0)
    steady = places - camera.cumsum(axis=1)[tracks.view[tracks.owner], tracks.frame - tracks.frame.min()]
    heading = np.add.reduceat(velocity, tracks.offsets[:-1]) / tracks.length[:, None]
    speed = np.hypot(*heading.T)
    moving = np.flatnonzero(speed > spacing / 20)
    if not len(moving):
        return np.empty((0, 2), np.int32), np.empty(0)
    # In these units, a difference of 1 in anything is about as much as one object shows.
    direction = 3 * heading / (speed[:, None] + 1e-9)
    pace = 2 * np.log(speed + 1e-9)
    look = np.column_stack([direction, pace, tracks.colour * (0.4, 1, 1) / 15, 100 * tracks.view])[moving]
    first, last = tracks.offsets[:-1][moving], tracks.offsets[1:][moving] - 1
    starts = KDTree(np.column_stack([steady[first] / (3 * spacing), tracks.frame[first] / 3, look]))
    pairs = []
    fits = []
    for gap in GAPS:
        expected = (steady[last] + gap * heading[moving]) / (3 * spacing)
        apart, sequel = starts.query(np.column_stack([expected, (tracks.frame[last] + gap) / 3, look]), 2, 0.5, 2, 2.5)
        ended, rank = np.nonzero(np.isfinite(apart))
        pairs.append(moving[np.column_stack([ended, sequel[ended, rank]])])
        fits.append(np.exp(-(apart[ended, rank] ** 2) / 2))
    return np.vstack(pairs), np.concatenate(fits)
