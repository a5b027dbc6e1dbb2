"""Following features through one eye, a frame at a time (thesis 3.2.1)."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
from msgspec import Struct

from twinplate.core.motion import klt
from twinplate.core.motion.flow import at, dense_flow
from twinplate.core.motion.tracks import SHORTEST, Tracks

CELLS = 3000
"""Features are spaced so that about this many would cover a frame."""
_AROUND = np.argwhere(np.ones((3, 3))) - 1


class Sighting(Struct, frozen=True, eq=False):
    """The features that are alive in one picture."""

    ids: np.ndarray
    points: np.ndarray
    """x, y and disparity."""
    error: np.ndarray
    """How far each one's last step was from the dense flow around it."""
    next_id: int


NOTHING = Sighting(np.empty(0, np.int64), np.empty((0, 3), np.float32), np.empty(0, np.float32), 0)


def _disparity(grey: np.ndarray, other_eye: np.ndarray, points: np.ndarray) -> np.ndarray:
    guess = points + at(dense_flow(grey, other_eye), points)
    matched, trusted = klt.follow(grey, other_eye, points, guess)
    return np.where(trusted, matched[:, 0], guess[:, 0]) - points[:, 0]


def advance(last: Sighting, previous: np.ndarray | None, grey: np.ndarray, others: list[np.ndarray]) -> Sighting:
    """Follow the last sighting into `grey`, start tracks where there is room, and find them in any other eye."""
    ids, points, error = last.ids, last.points[:, :2], last.error
    if previous is not None and len(ids):
        moved, kept = klt.follow(previous, grey, points)
        backward = at(dense_flow(grey, previous), moved[:, None] + _AROUND)
        error = np.linalg.norm(backward - (points - moved)[:, None], axis=2).min(axis=1)[kept]
        ids, points = ids[kept], moved[kept]
    fresh = klt.new_features(grey, points, max(4, round((grey.size / CELLS) ** 0.5 * 0.7)))
    points = np.vstack([points, fresh])
    disparity = _disparity(grey, others[0], points) if others else np.zeros(len(points))
    return Sighting(
        np.concatenate([ids, last.next_id + np.arange(len(fresh))]),
        np.column_stack([points, disparity]).astype(np.float32),
        np.concatenate([error, np.zeros(len(fresh))]).astype(np.float32),
        last.next_id + len(fresh),
    )


def gather(sightings: Iterable[tuple[int, int, Sighting]], scale: int) -> Tracks:
    """Join each (view, frame, sighting) into tracks, in pixels `scale` times as fine, and drop the bad ones."""
    rows = [(2 * s.ids + view, np.full(len(s.ids), frame), s.points, s.error) for view, frame, s in sightings]
    ids, frames, points, errors = (np.concatenate(column) for column in zip(*rows, strict=True))
    order = np.lexsort((frames, ids))
    names, firsts, lengths = np.unique(ids[order], return_index=True, return_counts=True)
    centre = (scale - 1) / 2
    tracks = Tracks.of(names % 2, frames[order][firsts], lengths, points[order] * scale + (centre, centre, 0))
    worst, long = tracks.greatest(errors[order]), tracks.length >= SHORTEST
    if not long.any():
        return tracks.select(long)
    # The thesis also drops tracks that are a deviation better than the mean, which serves no purpose.
    return tracks.select(long & (worst <= worst[long].mean() + worst[long].std()))
