"""Closed Bézier shapes, whose points are keyed on top of a mask's motion."""

from __future__ import annotations

from typing import Annotated

import cv2
import numpy as np
from msgspec import Meta, Struct, convert

from twinplate.core.geometry import Box, Matte

STEPS = 24
"""Straight pieces to a segment."""
_FINE = 4
_T = np.arange(STEPS)[:, None] / STEPS
_BERNSTEIN = np.hstack([(1 - _T) ** 3, 3 * _T * (1 - _T) ** 2, 3 * _T**2 * (1 - _T), _T**3])

Point = tuple[Annotated[float, Meta(ge=-1e6, le=1e6)], Annotated[float, Meta(ge=-1e6, le=1e6)]]
Knot = tuple[Point, Point, Point]
"""The handle that leads in, the point, and the handle that leads out. Arrays of them are (knots, 3, 2)."""


class Pose(Struct, frozen=True, forbid_unknown_fields=True):
    """A shape's knots in one picture."""

    view: str
    frame: int
    knots: Annotated[tuple[Knot, ...], Meta(min_length=2)]

    @classmethod
    def of(cls, view: str, frame: int, knots: np.ndarray) -> Pose:
        return cls(view, frame, convert(knots.clip(-1e6, 1e6).round(3).tolist(), tuple[Knot, ...]))


class Spline(Struct, frozen=True, forbid_unknown_fields=True):
    poses: Annotated[tuple[Pose, ...], Meta(min_length=1)]

    def __post_init__(self) -> None:
        if len({len(pose.knots) for pose in self.poses}) > 1:
            raise ValueError("a shape must have the same points at each key")


def outline(knots: np.ndarray) -> np.ndarray:
    """(knots * STEPS, 2) positions along the curve."""
    following = np.roll(knots, -1, axis=0)
    return (_BERNSTEIN @ np.concatenate([knots[:, 1:], following[:, :2]], axis=1)).reshape(-1, 2)


def with_knot(knots: np.ndarray, place: int) -> np.ndarray:
    """The same curve with one more knot, at this index of its outline (de Casteljau)."""
    index = place // STEPS
    t = max(place % STEPS, 0.5) / STEPS
    knots = knots.copy()
    after = (index + 1) % len(knots)
    levels = [np.array([*knots[index, 1:], *knots[after, :2]])]
    for _ in range(3):
        levels.append((1 - t) * levels[-1][:-1] + t * levels[-1][1:])
    knots[index, 2] = levels[1][0]
    knots[after, 0] = levels[1][2]
    return np.insert(knots, index + 1, [levels[2][0], levels[3][0], levels[2][1]], axis=0)


def matte_of(knots: np.ndarray, limit: Box) -> Matte | None:
    """What the curve encloses inside `limit`, with each edge pixel's true coverage."""
    points = outline(knots)
    if (box := Box.around(points).grown(1) & limit).empty:
        return None
    fine = np.zeros((_FINE * box.size[1], _FINE * box.size[0]), np.uint8)
    cv2.fillPoly(fine, [np.rint(((points - box.origin + 0.5) * _FINE - 0.5) * 16).astype(np.int32)], 255, cv2.LINE_8, 4)
    return Matte.trimmed(cv2.resize(fine, box.size, interpolation=cv2.INTER_AREA), box.x0, box.y0)
