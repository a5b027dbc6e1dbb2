"""What the readers share: their limits, and the way from a file's animation to a shape of our own."""

import math
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from msgspec import convert

from twinplate.core.geometry import transform
from twinplate.core.motion.poses import Motion
from twinplate.core.roto.splines import FARTHEST, Pose, Spline, Style
from twinplate.core.shapes.formats.layers import ShotFormat
from twinplate.core.shapes.keying import keys_for


class Reading(NamedTuple):
    most_bytes: int = 100_000_000
    """A thousand frames of a traced figure, keyed on each, take a fifth of this."""
    deepest: int = 100
    """Braces or elements within each other: room for thirty nested layers."""
    most_shapes: int = 10_000
    most_points: int = 5_000
    """In one shape."""
    most_values: int = 20_000_000
    """Points times frames, over all shapes, so that a small file cannot ask for hours of work."""
    largest_number: float = 1e9
    tolerance: float = 0.05
    """Pixels. Where a file's timing is none of ours, keys are added until it is followed so closely."""
    decimals: int = 6
    """Of a pixel, that are kept."""


LIMITS = Reading()


def checked(value: float) -> float:
    if not abs(value) <= LIMITS.largest_number:
        raise ValueError(f"it has the number {value}")
    return value


class Found(NamedTuple):
    spline: Spline
    """Its poses name no view yet."""
    names: tuple[str, ...]
    """Of its node and its layers, and its own."""
    eye: str
    hidden: bool


def from_b_spline(controls: np.ndarray, *, closed: bool) -> np.ndarray:
    """(frames, points, 3, 2) handles and points of the uniform cubic B-spline on (frames, points, 2) controls."""
    padding = ((0, 0), (1, 1), (0, 0))
    padded = np.pad(controls, padding, "wrap") if closed else np.pad(controls, padding, "reflect", reflect_type="odd")
    handle_in = (padded[:, :-2] + 2 * controls) / 3
    handle_out = (padded[:, 2:] + 2 * controls) / 3
    return np.stack([handle_in, (handle_in + handle_out) / 2, handle_out], axis=2)


def _motion(poses: np.ndarray, first: int) -> Motion | None:
    """Without the frames at either end in which it rests."""
    steps = np.flatnonzero(np.diff(poses, axis=0).any(axis=(1, 2)))
    return Motion(first + int(steps[0]), poses[None, steps[0] : steps[-1] + 2].copy()) if len(steps) else None


def _runs(flags: np.ndarray) -> Iterator[tuple[int, int]]:
    """The first and last place of each run of true flags."""
    edges = np.flatnonzero(np.diff(np.r_[False, flags, False]))
    return zip(edges[::2].tolist(), (edges[1::2] - 1).tolist(), strict=True)


class Findings:
    """All that has been read from one file."""

    def __init__(self, stage: ShotFormat) -> None:
        self.stage = stage
        self.frames = np.array(stage.frames, float)
        self.shapes: list[Found] = []
        """From the bottom up."""
        self.lacks: dict[str, list[str]] = {}
        """What cannot be represented, each with the names of what has it."""
        self.remarks: list[str] = []
        self._times: list[float] = []
        self._values = 0

    def lack(self, what: str, name: str) -> None:
        self.lacks.setdefault(what, []).append(name)

    def steady(self, values: np.ndarray, what: str, name: str) -> float:
        """One value for a setting that a file may animate."""
        if np.ptp(values) > 1e-6:
            self.lack(f"an animated {what}", name)
        return float(np.median(values))

    def note_times(self, times: Iterable[float]) -> None:
        """Those at which something that moves has keys."""
        if len(distinct := set(times)) > 1:
            self._times = [min(*distinct, *self._times), max(*distinct, *self._times)]

    @property
    def keyed_elsewhere(self) -> list[float]:
        """The first and last keyed time, if all lie outside the shot."""
        outside = self._times and (self._times[1] < self.frames[0] or self._times[0] > self.frames[-1])
        return self._times if outside else []

    def spend(self, points: int, frames: int) -> None:
        self._values += points * frames
        if self._values > LIMITS.most_values:
            raise ValueError(f"it has more than the limit of {LIMITS.most_values:,} points in all frames together")

    def _keys(
        self, times: set[float], points: int, knots_at: Callable[[np.ndarray], np.ndarray], poses: np.ndarray
    ) -> Iterator[Pose]:
        first = self.stage.frames[0]
        whole = {way(time) for time in times for way in (math.floor, math.ceil)} or {first}
        given = np.unique(np.clip(list(whole), first, self.stage.frames[-1])) - first
        span = slice(given[0], given[-1] + 1)
        self.spend(points, given[-1] - given[0] + 1)
        knots = knots_at(self.frames[span])
        low, high = knots.min(axis=(0, 1, 2)), knots.max(axis=(0, 1, 2))
        reach = poses @ np.array([(x, y, 1) for x in (low[0], high[0]) for y in (low[1], high[1])]).T
        if not (np.abs(reach[:, :2]) < FARTHEST * reach[:, 2:] * np.sign(reach[:, 2:, :1])).all():
            raise ValueError(f"a shape lies more than {FARTHEST:,.0f} pixels from the frame")
        zoom = np.sqrt(np.abs(np.linalg.det(poses[span]) / reach[span, 2, 0] ** 3)).max()
        for index, timing in keys_for(knots, (given - given[0]).tolist(), LIMITS.tolerance / max(zoom, 1)).items():
            frame = int(given[0]) + index
            yield Pose.of("", first + frame, transform(poses[frame], knots[index]), timing, LIMITS.decimals)

    def add(
        self,
        names: tuple[str, ...],
        *,
        points: int,
        times: set[float],
        knots_at: Callable[[np.ndarray], np.ndarray],
        poses: np.ndarray,
        opacity: np.ndarray,
        style: dict[str, Any],
        eye: str,
        hidden: bool,
    ) -> None:
        """Take in one shape, once for each run of frames in which it shows.

        It has keys at `times`, and `knots_at` gives (frames, points, 4, 2) on its plane. `poses` (frames, 3, 3) and
        `opacity` (frames,), from 0 to 1, are for each frame of the shot.
        """
        name = names[-1]
        if points > LIMITS.most_points:
            raise ValueError(f"a shape has more than the limit of {LIMITS.most_points:,} points")
        if points < 2:
            self.lack("a shape of one point", name)
            return
        self.note_times(times)
        shown = opacity > 0
        if not shown.any():
            self.lack("a shape that shows on no frame of the shot", name)
            return
        first = self.stage.frames[0]
        keys = tuple(self._keys(times, points, knots_at, poses))
        strength = round(100 * min(self.steady(opacity[shown], "opacity", name), 1), LIMITS.decimals)
        look = convert(style | {"opacity": strength}, Style)
        motion = _motion(poses, first)
        for start, end in _runs(shown):
            lifetime = None if shown.all() else (first + start, first + end)
            self.shapes.append(Found(Spline(keys, name, look, lifetime, motion=motion), names, eye, hidden))
            self.spend(points, len(keys))
        if len(self.shapes) > LIMITS.most_shapes:
            raise ValueError(f"it has more than the limit of {LIMITS.most_shapes:,} shapes")
