"""Bézier shapes, whose points are keyed on top of a motion.

A shape's *knots* are an array of (knots, 4, 2) positions: the handle that leads in, the point, the handle that leads
out, and where the point's feather ends. The feather's outline has the same handles, as it does in Nuke.
"""

import sys
from typing import Annotated, Literal

import numpy as np
from msgspec import Meta, Struct, convert
from msgspec.structs import force_setattr

from twinplate.core.geometry import smoothstep
from twinplate.core.motion.poses import Motion

STEPS = 24
"""Straight pieces to a segment."""
HANDLE_IN, POINT, HANDLE_OUT, FEATHER = range(4)
"""The parts of a knot."""
HANDLES = [HANDLE_IN, HANDLE_OUT]
FARTHEST = 1e6
"""Pixels from the origin."""
WIDEST = 500
"""Of a stroke or a feather, in pixels."""

Coordinate = Annotated[float, Meta(ge=-FARTHEST, le=FARTHEST)]
Point = tuple[Coordinate, Coordinate]
Knot = tuple[Point, Point, Point]
"""The handle that leads in, the point, and the handle that leads out."""
Timing = Literal["linear", "ease", "hold"]
"""How a shape goes from a key to the next."""


class Pose(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """A shape's knots in one picture: one of its keys."""

    view: str
    frame: int
    knots: Annotated[tuple[Knot, ...], Meta(min_length=2)]
    feather: tuple[Point, ...] = ()
    """Where each point's feather ends. Empty if no point has any."""
    timing: Timing = "linear"

    def __post_init__(self) -> None:
        # A default is left out of the file by identity, which a trip through a worker loses.
        force_setattr(self, "timing", sys.intern(self.timing))
        if self.feather and len(self.feather) != len(self.knots):
            raise ValueError("a shape must have a feather for each point, or for none")

    @classmethod
    def of(cls, view: str, frame: int, knots: np.ndarray, timing: Timing = "linear", decimals: int = 3) -> Pose:
        knots = with_feather(knots).clip(-FARTHEST, FARTHEST).round(decimals)
        feather = knots[:, FEATHER].tolist() if has_feather(knots) else []
        curve = convert(knots[:, :FEATHER].tolist(), tuple[Knot, ...])
        return cls(view, frame, curve, convert(feather, tuple[Point, ...]), timing)

    @property
    def array(self) -> np.ndarray:
        """(knots, 4, 2)."""
        knots = with_feather(np.array(self.knots))
        if self.feather:
            knots[:, FEATHER] = self.feather
        return knots


class Style(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """How a shape's outline becomes a matte."""

    closed: bool = True
    width: Annotated[float, Meta(ge=0, le=WIDEST)] = 2.0
    """Of an open shape's stroke, in pixels."""
    feather: Annotated[float, Meta(ge=-WIDEST, le=WIDEST)] = 0.0
    """Pixels of soft edge all round, beside each point's own: outside the outline, or inside it if negative."""
    falloff: Literal["smooth", "linear"] = "smooth"
    shutter: Annotated[float, Meta(ge=0, le=720)] = 0.0
    """Motion blur, in degrees of a frame and centred on it."""
    opacity: Annotated[float, Meta(ge=0, le=100)] = 100.0
    """Per cent."""
    invert: bool = False
    holdout: bool = False
    """Whether it is cut out of the paint and the shapes before it."""

    def __post_init__(self) -> None:
        force_setattr(self, "falloff", sys.intern(self.falloff))  # As a pose does with its timing.


PLAIN = Style()


class Spline(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    poses: Annotated[tuple[Pose, ...], Meta(min_length=1)]
    name: str = ""
    style: Style = PLAIN
    lifetime: tuple[int, int] | None = None
    """Its first and last frames."""
    eye: str = ""
    """The only view that it is in, if it is not in all."""
    motion: Motion | None = None
    """What it rides on, in place of its mask's motion."""

    def __post_init__(self) -> None:
        if len({len(pose.knots) for pose in self.poses}) > 1:
            raise ValueError("a shape must have the same points at each key")

    def lives_on(self, frame: int) -> bool:
        first, last = self.lifetime or (frame, frame)
        return first <= frame <= last


def with_feather(knots: np.ndarray) -> np.ndarray:
    """(knots, 4, 2) from that or from (knots, 3, 2), where each feather ends on its point."""
    return knots if knots.shape[1] > FEATHER else knots[:, [HANDLE_IN, POINT, HANDLE_OUT, POINT]]


def has_feather(knots: np.ndarray) -> bool:
    return not np.allclose(knots[:, FEATHER], knots[:, POINT], rtol=0, atol=1e-6)


def feather_knots(knots: np.ndarray) -> np.ndarray:
    """Those of the outline where the feather ends."""
    return knots + knots[:, [FEATHER]] - knots[:, [POINT]]


def tweened(first: np.ndarray, second: np.ndarray, share: float | np.ndarray, timing: Timing) -> np.ndarray:
    """What lies between two keys' values, when this share of the time between them has gone."""
    gone = np.asarray(share)
    weight = {"linear": gone, "ease": smoothstep(gone), "hold": np.floor(gone)}[timing]
    return (1 - weight) * first + weight * second


def bernstein(shares: np.ndarray) -> np.ndarray:
    """(N, 4): the weights of a segment's control points, at N shares of its parameter."""
    t = shares[:, None]
    return np.hstack([(1 - t) ** 3, 3 * t * (1 - t) ** 2, 3 * t**2 * (1 - t), t**3])


def _segments(knots: np.ndarray) -> np.ndarray:
    """(knots, 4, 2): the control points from each knot to the next."""
    following = np.roll(knots, -1, axis=0)
    return np.concatenate([knots[:, [POINT, HANDLE_OUT]], following[:, [HANDLE_IN, POINT]]], axis=1)


def outline(knots: np.ndarray, *, closed: bool = True, steps: int = STEPS) -> np.ndarray:
    """(knots * steps, 2) positions along the curve. An open one stops at its last point."""
    points = (bernstein(np.arange(steps) / steps) @ _segments(knots)).reshape(-1, 2)
    return points if closed else points[: len(points) - steps + 1]


def with_knot(knots: np.ndarray, place: int) -> np.ndarray:
    """The same curve with one more knot, at this index of its outline (de Casteljau)."""
    index, step = divmod(place, STEPS)
    t = max(step, 0.5) / STEPS  # Never on the old knot itself.

    def between(points: np.ndarray) -> np.ndarray:
        return (1 - t) * points[:-1] + t * points[1:]

    outer = between(_segments(knots)[index])
    handles = between(outer)
    [point] = between(handles)
    [feather] = bernstein(np.array([t])) @ _segments(feather_knots(knots))[index]
    knots = knots.copy()
    knots[index, HANDLE_OUT] = outer[0]
    knots[(index + 1) % len(knots), HANDLE_IN] = outer[-1]
    return np.insert(knots, index + 1, [handles[0], point, handles[-1], feather], axis=0)
