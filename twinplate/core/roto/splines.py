"""Closed Bézier shapes, whose points are keyed on top of a mask's motion."""

from __future__ import annotations

from typing import Annotated

import cv2
import numpy as np
from msgspec import Meta, Struct, convert

from twinplate.core.geometry import FRACTION_BITS, Box, Matte, fixed_point

STEPS = 24
"""Straight pieces to a segment."""
_SUPERSAMPLING = 4
_HANDLE_IN, _ON_CURVE, _HANDLE_OUT = range(3)
"""The parts of a knot."""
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


def _segments(knots: np.ndarray) -> np.ndarray:
    """(knots, 4, 2): the control points from each knot to the next."""
    following = np.roll(knots, -1, axis=0)
    return np.concatenate([knots[:, [_ON_CURVE, _HANDLE_OUT]], following[:, [_HANDLE_IN, _ON_CURVE]]], axis=1)


def outline(knots: np.ndarray) -> np.ndarray:
    """(knots * STEPS, 2) positions along the curve."""
    return (_BERNSTEIN @ _segments(knots)).reshape(-1, 2)


def with_knot(knots: np.ndarray, place: int) -> np.ndarray:
    """The same curve with one more knot, at this index of its outline (de Casteljau)."""
    index, step = divmod(place, STEPS)
    t = max(step, 0.5) / STEPS  # Never on the old knot itself.

    def between(points: np.ndarray) -> np.ndarray:
        return (1 - t) * points[:-1] + t * points[1:]

    outer = between(_segments(knots)[index])
    handles = between(outer)
    [point] = between(handles)
    knots = knots.copy()
    knots[index, _HANDLE_OUT] = outer[0]
    knots[(index + 1) % len(knots), _HANDLE_IN] = outer[-1]
    return np.insert(knots, index + 1, [handles[0], point, handles[-1]], axis=0)


def matte_of(knots: np.ndarray, limit: Box) -> Matte | None:
    """What the curve encloses inside `limit`, with each edge pixel's true coverage."""
    points = outline(knots)
    box = Box.around(points).grown(1) & limit
    if box.empty:
        return None
    fine = np.zeros(np.multiply(box.shape, _SUPERSAMPLING), np.uint8)
    fine_points = (points - box.origin + 0.5) * _SUPERSAMPLING - 0.5
    cv2.fillPoly(fine, [fixed_point(fine_points)], 255, cv2.LINE_8, FRACTION_BITS)
    return Matte.trimmed(cv2.resize(fine, box.size, interpolation=cv2.INTER_AREA), *box.origin)
