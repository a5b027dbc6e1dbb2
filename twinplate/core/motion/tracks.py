"""Feature tracks, stored end to end so that their size grows with the shot and not with its square."""

from functools import cached_property

import numpy as np
from msgspec import Struct

SHORTEST = 5
"""Frames; shorter tracks are dropped (thesis 3.2.1)."""
XY = slice(0, 2)
DISPARITY = 2
"""With XY, the columns of a point, and of its velocity."""


class Tracks(Struct, frozen=True, eq=False, dict=True, forbid_unknown_fields=True):
    """Track i has one point in each of the frames from start[i], and they are points[offsets[i]:offsets[i + 1]]."""

    view: np.ndarray
    """Per track, its eye's place among the shot's views."""
    start: np.ndarray
    """Per track, its first frame."""
    offsets: np.ndarray
    points: np.ndarray
    """(points, 3) float32 pixels: `xy` and `disparity`."""
    colour: np.ndarray
    """Per track, its mean as uint8 CIELAB; all zero where that is not known."""
    stray: np.ndarray
    """Per track, the farthest that one of its steps was from the dense flow, in pixels."""

    def __post_init__(self) -> None:
        if not self._fits_together():
            raise ValueError("the arrays of the tracks do not fit together")
        if not (np.isfinite(self.points).all() and np.isin(self.view, (0, 1)).all()):
            raise ValueError("the tracks hold values that cannot be")

    def _fits_together(self) -> bool:
        if not all(array.dtype.kind in "iu" and array.ndim == 1 for array in (self.view, self.start, self.offsets)):
            return False
        count = len(self)
        return (
            self.start.shape == self.stray.shape == (count,)
            and self.colour.shape == (count, 3)
            and self.offsets.shape == (count + 1,)
            and self.offsets[0] == 0
            and self.points.shape == (self.offsets[-1], 3)
            and bool((self.length > 0).all())
        )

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
        """From arrays of any type, with each track's length in frames in place of the offsets."""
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
        starts, pieces = zip(*map(_without_gaps, xy), strict=True)
        lengths = np.array([len(piece) for piece in pieces])
        places = np.vstack(pieces)
        points = np.column_stack([places, np.zeros(len(places))])
        return cls.of(view=np.zeros(len(xy)), start=np.array(starts), length=lengths, points=points)

    def __len__(self) -> int:
        return len(self.view)

    @property
    def xy(self) -> np.ndarray:
        """(points, 2) pixels, as a view of `points`."""
        return self.points[:, XY]

    @property
    def disparity(self) -> np.ndarray:
        """Per point, the pixels to add to its x to reach the other eye, as a view of `points`."""
        return self.points[:, DISPARITY]

    @property
    def rightward_disparity(self) -> np.ndarray:
        """Per point, the right eye's x less the left eye's, so that both eyes agree on it."""
        return np.where(self.view[self.owner], -self.disparity, self.disparity)

    @property
    def first_point(self) -> np.ndarray:
        """Per track, an index into `points`."""
        return self.offsets[:-1]

    @property
    def last_point(self) -> np.ndarray:
        """Per track, an index into `points`."""
        return self.offsets[1:] - 1

    @cached_property
    def length(self) -> np.ndarray:
        """Per track, in frames."""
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
    def frames_left(self) -> np.ndarray:
        """Per point, how many frames its track lives after it."""
        return self.length[self.owner] - 1 - self.age

    @cached_property
    def frame(self) -> np.ndarray:
        """Per point."""
        return self.start[self.owner] + self.age

    def select(self, chosen: np.ndarray) -> Tracks:
        """The tracks for which `chosen` is true."""
        points = self.points[chosen[self.owner]]
        return Tracks.of(
            self.view[chosen], self.start[chosen], self.length[chosen], points, self.colour[chosen], self.stray[chosen]
        )

    def at(self, view: int, frame: int) -> tuple[np.ndarray, np.ndarray]:
        """The tracks that are alive in one picture, and the indices of their points there."""
        age = frame - self.start
        alive = np.flatnonzero((self.view == view) & (age >= 0) & (age < self.length))
        return alive, self.offsets[alive] + age[alive]

    def pictures(self, chosen: np.ndarray | None = None) -> dict[tuple[int, int], np.ndarray]:
        """The indices of all points, or of those for which `chosen` is true, by view and frame."""
        points = np.arange(len(self.points)) if chosen is None else np.flatnonzero(chosen)
        by_picture = groups(2 * self.frame[points] + self.view[self.owner[points]])
        return {(key % 2, key // 2): points[members] for key, members in by_picture.items()}

    def neighbour(self, step: int) -> np.ndarray:
        """Per point, the index of the one `step` frames on, held at its track's ends."""
        return np.clip(np.arange(len(self.points)) + step, self.first_point[self.owner], self.last_point[self.owner])

    def greatest(self, values: np.ndarray) -> np.ndarray:
        """Per track, the greatest of its points' values."""
        return np.maximum.reduceat(values, self.first_point) if len(self) else values


def _without_gaps(track: np.ndarray) -> tuple[int, np.ndarray]:
    """The first frame of a (frames, 2) track, and its places from then to its last. An empty one gets one point."""
    seen = np.flatnonzero(np.isfinite(track).all(axis=1))
    if not len(seen):
        return 0, np.zeros((1, 2))
    life = np.arange(seen[0], seen[-1] + 1)
    return seen[0], np.column_stack([np.interp(life, seen, axis[seen]) for axis in track.T])


def groups(keys: np.ndarray) -> dict[int, np.ndarray]:
    """The indices at which each of some integer keys occurs, in order of key."""
    if not len(keys):
        return {}
    ranks = keys - keys.min()
    order = np.argsort(ranks.astype(np.min_scalar_type(ranks.max())), kind="stable")  # Small types sort in linear time.
    parts = np.split(order, np.flatnonzero(np.diff(keys[order])) + 1)
    return {int(keys[part[0]]): part for part in parts}
