"""Feature tracks, stored end to end so that their size grows with the shot and not with its square."""

from __future__ import annotations

from functools import cached_property

import numpy as np
from msgspec import Struct

SHORTEST = 5
"""Frames; shorter tracks are dropped (thesis 3.2.1)."""


class Tracks(Struct, frozen=True, eq=False, dict=True, forbid_unknown_fields=True):
    """Track i has one point in each of the frames from start[i], and they are points[offsets[i]:offsets[i + 1]]."""

    view: np.ndarray
    """Per track, its eye's place among the shot's views."""
    start: np.ndarray
    offsets: np.ndarray
    points: np.ndarray
    """float32 x, y and disparity: what to add to x to reach the other eye."""
    colour: np.ndarray
    """Per track, its mean as uint8 CIELAB; all zero where that is not known."""
    stray: np.ndarray
    """Per track, the farthest that one of its steps was from the dense flow, in pixels."""

    def __post_init__(self) -> None:
        count = self.view.shape
        whole = all(array.dtype.kind in "iu" and array.ndim == 1 for array in (self.view, self.start, self.offsets))
        fits = whole and self.start.shape == count and len(self.offsets) == len(self) + 1 and self.offsets[0] == 0
        fits = fits and self.colour.shape == (*count, 3) and self.stray.shape == count
        if not (fits and self.points.shape == (self.offsets[-1], 3) and (self.length > 0).all()):
            raise ValueError("the arrays of the tracks do not fit together")
        if not (np.isfinite(self.points).all() and np.isin(self.view, (0, 1)).all()):
            raise ValueError("the tracks hold values that cannot be")

    @classmethod
    def of(
        cls,
        view: np.ndarray,
        start: np.ndarray,
        length: np.ndarray,
        points: np.ndarray,
        colour: np.ndarray | float = 0,
        stray: np.ndarray | float = 0,
    ) -> Tracks:
        return cls(
            view.astype(np.uint8),
            start.astype(np.int32),
            np.concatenate([[0], np.cumsum(length)]).astype(np.int64),
            np.ascontiguousarray(points, np.float32),
            np.full((len(view), 3), colour, np.uint8),
            np.full(len(view), stray, np.float32),
        )

    @classmethod
    def from_dense(cls, xy: np.ndarray) -> Tracks:
        """From (tracks, frames, 2) with NaN where a track is absent. A gap inside a track is bridged."""
        if xy.ndim != 3 or xy.shape[2] != 2 or xy.dtype.kind not in "fiu" or not xy.size:
            raise ValueError(f"xy must be numbers of shape (tracks, frames, 2), not {xy.dtype} of shape {xy.shape}")
        starts = []
        pieces = []
        for track in xy:
            seen = np.flatnonzero(np.isfinite(track).all(axis=1))
            life = np.arange(seen[0], seen[-1] + 1) if len(seen) else np.zeros(1, int)
            known = [np.interp(life, seen, axis[seen]) if len(seen) else life for axis in track.T]
            starts.append(life[0])
            pieces.append(np.column_stack([*known, np.zeros(len(life))]))
        return cls.of(np.zeros(len(xy)), np.array(starts), np.array([len(p) for p in pieces]), np.vstack(pieces))

    def __len__(self) -> int:
        return len(self.view)

    @cached_property
    def length(self) -> np.ndarray:
        return np.diff(self.offsets)

    @cached_property
    def owner(self) -> np.ndarray:
        """Per point, its track."""
        return np.repeat(np.arange(len(self)), self.length)

    @cached_property
    def age(self) -> np.ndarray:
        """Per point, how many frames its track has lived before it."""
        return np.arange(len(self.points)) - self.offsets[self.owner]

    @cached_property
    def to_live(self) -> np.ndarray:
        """Per point, how many frames its track lives after it."""
        return self.length[self.owner] - 1 - self.age

    @cached_property
    def frame(self) -> np.ndarray:
        """Per point."""
        return self.start[self.owner] + self.age

    def select(self, chosen: np.ndarray) -> Tracks:
        """The tracks for which `chosen` is true."""
        points = self.points[chosen[self.owner]]
        extras = (self.colour[chosen], self.stray[chosen])
        return Tracks.of(self.view[chosen], self.start[chosen], self.length[chosen], points, *extras)

    def at(self, view: int, frame: int) -> tuple[np.ndarray, np.ndarray]:
        """The tracks that are alive in one picture, and the indices of their points there."""
        age = frame - self.start
        alive = np.flatnonzero((self.view == view) & (age >= 0) & (age < self.length))
        return alive, self.offsets[alive] + age[alive]

    def pictures(self, chosen: np.ndarray) -> dict[tuple[int, int], np.ndarray]:
        """The indices of the points for which `chosen` is true, by view and frame."""
        points = np.flatnonzero(chosen)
        by_picture = groups(2 * self.frame[points] + self.view[self.owner[points]])
        return {(key % 2, key // 2): points[members] for key, members in by_picture.items()}

    def neighbour(self, step: int) -> np.ndarray:
        """Per point, the index of the one `step` frames on, held at its track's ends."""
        first, last = self.offsets[self.owner], self.offsets[self.owner + 1] - 1
        return np.clip(np.arange(len(self.points)) + step, first, last)

    def greatest(self, values: np.ndarray) -> np.ndarray:
        """Per track, the greatest of its points' values."""
        return np.maximum.reduceat(values, self.offsets[:-1]) if len(self) else values


def groups(keys: np.ndarray) -> dict[int, np.ndarray]:
    """The indices at which each key occurs, in order of key."""
    if not len(keys):
        return {}
    ranks = keys - keys.min()
    order = np.argsort(ranks.astype(np.min_scalar_type(ranks.max())), kind="stable")  # Small types sort in linear time.
    parts = np.split(order, np.flatnonzero(np.diff(keys[order])) + 1)
    return {int(keys[part[0]]): part for part in parts}
