"""From one piece's contours to a shape: a tracked transform, and keys for what that leaves."""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from twinplate.core.extent import ViewFrame
from twinplate.core.geometry import Size, translation
from twinplate.core.motion.poses import Motion
from twinplate.core.roto.splines import Pose, Spline, Style, tweened
from twinplate.core.shapes.tracing.contours import Contour, Piece
from twinplate.core.shapes.tracing.curves import first_fit, line_of, points_needed, refit
from twinplate.core.shapes.tracing.matching import DISPARITY, SIMILARITY, Edge, carried


class Tracing(NamedTuple):
    usual_tolerance: float = 1 / 1280
    """Of the frame's longer side, and at least a pixel."""
    thickness_share: float = 0.04
    """But for a thin object, at most this share of its area over its outline, which costs about 3 % of overlap."""
    least_tolerance: float = 0.3
    """Pixels. The stairs of a hard edge are nearly as large."""
    fit_share: float = 0.3
    """Of the tolerance, within which a shape has enough points to follow its keys."""
    span_growth: float = 1.4
    """Each span that is tried between two keys is so much longer than the last."""
    eye_leniency: float = 2
    """The second eye gets keys of its own only where it is off by so many times the tolerance."""


TUNING = Tracing()


def usual_tolerance(frames: Iterable[Sequence[Contour]], size: Size) -> float:
    """In pixels, for a matte with these contours in each frame."""
    thickness = [
        sum(one.area * (-1) ** one.depth for one in contours) / sum(len(one.points) for one in contours)
        for contours in frames
        if contours
    ]
    widest = max(TUNING.usual_tolerance * max(size), 1)
    return float(np.clip(TUNING.thickness_share * np.median(thickness), TUNING.least_tolerance, widest))


class _Key(NamedTuple):
    frame: int
    """Counted from the piece's first."""
    knots: np.ndarray
    """On the plane of the transform."""
    miss: float
    """What its points cannot help missing the contour by."""


def _between(first: _Key, second: _Key, frame: int) -> np.ndarray:
    return tweened(first.knots, second.knots, (frame - first.frame) / (second.frame - first.frame or 1), "linear")


def _shift(before: Edge, after: Edge) -> np.ndarray:
    shift = after.points.mean() - before.points.mean()
    return translation(shift.real, shift.imag)


class _Eye:
    """A piece's contours in one eye, by their place in its lifetime."""

    def __init__(self, contours: Sequence[Contour], tolerance: float, check: Callable[[], None]) -> None:
        self.count = len(contours)
        self.tolerance = tolerance
        self._check = check
        self._edges = lru_cache(32)(lambda frame: Edge(contours[frame].points))

    def edge(self, frame: int) -> Edge:
        self._check()
        return self._edges(frame)

    def key(self, frame: int, pose: np.ndarray, expected: np.ndarray) -> _Key:
        edge = self.edge(frame)
        knots = refit(edge, carried(pose, expected), self.tolerance)
        return _Key(frame, carried(np.linalg.inv(pose), knots), edge.matches(line_of(knots)).miss)


class _Follower:
    """Sets each key as far after the last as the frames between them allow."""

    def __init__(self, eye: _Eye, points: int) -> None:
        self._eye = eye
        self._steps = [self._step(frame) for frame in range(eye.count - 1)]
        knots = first_fit(eye.edge(0), points)
        self.keys = [_Key(0, knots, eye.edge(0).matches(line_of(knots)).miss)]
        self.poses = [np.eye(3)]
        while len(self.poses) < eye.count:
            self._go_on()

    def _step(self, frame: int) -> np.ndarray:
        """From one frame to the next. A piece that gains or loses a part has moved its middle, and not itself."""
        before, after = self._eye.edge(frame), self._eye.edge(frame + 1)
        start = min(_shift(before, after), np.eye(3), key=lambda guess: after.matches(carried(guess, before.line)).miss)
        return after.aligned(before.line, start, SIMILARITY)[0]

    def _poses_until(self, end: int, key: _Key) -> list[np.ndarray] | None:
        """Those after the last key and before `end`, on the way to another key. None if a frame is missed."""
        last = self.keys[-1]
        allowed = math.hypot(self._eye.tolerance, max(last.miss, key.miss))
        poses = self.poses[-1:]
        for frame in range(last.frame + 1, end):
            line = line_of(_between(last, key, frame))
            pose, miss = self._eye.edge(frame).aligned(line, self._steps[frame - 1] @ poses[-1], SIMILARITY)
            if miss > allowed:
                return None
            poses.append(pose)
        return poses[1:]

    def _span_to(self, frame: int) -> tuple[_Key, list[np.ndarray]] | None:
        last = self.keys[-1]
        pose = self.poses[-1]
        for step in self._steps[last.frame : frame]:
            pose = step @ pose
        pose, _ = self._eye.edge(frame).aligned(line_of(last.knots), pose, SIMILARITY)
        key = self._eye.key(frame, pose, last.knots)
        poses = self._poses_until(frame, key)
        return None if poses is None else (key, [*poses, pose])

    def _go_on(self) -> None:
        last = self.keys[-1]
        if (held := self._poses_until(self._eye.count, last)) is not None:
            self.poses += held
            return
        left = self._eye.count - 1 - last.frame
        length = 1
        best = None
        while length < left:
            length = min(math.ceil(length * TUNING.span_growth), left)
            if not (longer := self._span_to(last.frame + length)):
                break
            best = longer
        best = best or self._span_to(last.frame + 1)
        assert best
        self.keys.append(best[0])
        self.poses += best[1]


def _knots_at(keys: dict[int, _Key], frame: int) -> tuple[np.ndarray, float]:
    """With the miss of the keys on either side."""
    before = keys[max(key for key in keys if key <= frame)]
    after = keys[min((key for key in keys if key >= frame), default=before.frame)]
    return _between(before, after, frame), max(before.miss, after.miss)


def _second_eye(first: _Eye, second: _Eye, follower: _Follower) -> tuple[list[np.ndarray], list[_Key]]:
    """Its poses, which are the first eye's with a disparity, and keys of its own where those are not enough."""
    keys = {key.frame: key for key in follower.keys}
    poses = []
    for frame, pose in enumerate(follower.poses):
        left, right = first.edge(frame), second.edge(frame)
        poses.append(right.aligned(left.line, _shift(left, right), DISPARITY)[0] @ pose)

    def excess(frame: int) -> float:
        knots, least = _knots_at(keys, frame)
        miss = second.edge(frame).matches(carried(poses[frame], line_of(knots))).miss
        return miss - math.hypot(TUNING.eye_leniency * second.tolerance, least)

    own = []
    excesses = {frame: excess(frame) for frame in range(second.count)}
    while excesses and excesses[worst := max(excesses, key=excesses.__getitem__)] > 0:
        keys[worst] = second.key(worst, poses[worst], _knots_at(keys, worst)[0])
        own.append(keys[worst])
        del excesses[worst]
        after = min((key for key in keys if key > worst), default=second.count)
        before = max((key for key in keys if key < worst), default=-1)
        excesses |= {frame: excess(frame) for frame in range(before + 1, after) if frame != worst}
    return poses, own


def traced(
    piece: Piece, views: Sequence[str], frames: range, tolerance: float, most_points: int, check: Callable[[], None]
) -> Spline:
    """A shape that stays within `tolerance` pixels of a piece, as a root mean square, beyond what its points cannot.

    The piece's start is a place among `frames`. `check` is called often, and may raise to cancel.
    """
    eye = _Eye(piece.contours, tolerance, check)
    by_length = np.argsort([len(contour.points) for contour in piece.contours]).tolist()
    hardest = {by_length[-1], by_length[len(by_length) // 2], 0}
    points = max(points_needed(eye.edge(frame), TUNING.fit_share * tolerance, most_points) for frame in hardest)
    follower = _Follower(eye, points)
    eyes = {views[piece.eye]: (follower.poses, follower.keys)}
    if piece.fellows:
        eyes[views[1]] = _second_eye(eye, _Eye(piece.fellows, tolerance, check), follower)
    own = frames[piece.start : piece.start + eye.count]
    placed = {
        ViewFrame(view, own[key.frame]): carried(poses[key.frame], key.knots)
        for view, (poses, keys) in eyes.items()
        for key in keys
    }
    in_order = sorted(placed, key=lambda at: (at.frame, at.view))
    return Spline(
        tuple(Pose.of(*at, np.stack([placed[at].real, placed[at].imag], axis=-1)) for at in in_order),
        style=Style(holdout=bool(piece.contours[0].depth % 2)),
        lifetime=(own[0], own[-1]),
        eye=views[piece.eye] if len(eyes) < len(views) else "",
        motion=Motion(own[0], np.array([poses for poses, _ in eyes.values()])),
    )
