"""Edits to a mask's paint and shapes, in one frame or in many."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from twinplate.core.document.drawn_mask import DrawnMask, put
from twinplate.core.extent import ViewFrame
from twinplate.core.geometry import Box, Matte, transform
from twinplate.core.roto.keys import Key
from twinplate.core.roto.splines import PLAIN, Pose, Spline, Style, Timing, with_feather
from twinplate.core.roto.strokes import Stroke

PaintAt = Callable[[ViewFrame], Matte | None]
"""A mask's paint in any picture, as the artist sees it."""


class Scope(NamedTuple):
    """Where an edit is made, and the frames that it applies to. With no span it only keys its own."""

    at: ViewFrame
    shot: range
    span: range | None = None

    def pictures(self, mask: DrawnMask, marks: Sequence[Key | Pose]) -> tuple[list[ViewFrame], list[ViewFrame]]:
        """The pictures to change, and those to pin as they are so that nothing changes outside the span."""
        if not self.span:
            return [self.at], []
        view, frame = self.at
        first, last = self.span[0], self.span[-1]
        edges = {edge for edge, out in ((first, first - 1), (last, last + 1)) if out in self.shot}
        pinned = [out for out in (first - 1, last + 1) if out in self.shot]
        carrying = (view,) if mask.eyes == "each" else (view, mask.hero)
        keyed = {mark.frame for mark in marks if mark.view in carrying and mark.frame in self.span}
        if not keyed and frame in self.span:
            keyed = {frame}
        changed = sorted(keyed | edges)
        return [ViewFrame(view, one) for one in changed], [ViewFrame(view, one) for one in pinned]


def _rekeyed(
    mask: DrawnMask, scope: Scope, paint_at: PaintAt, change: Callable[[Matte | None, np.ndarray], Matte | None]
) -> DrawnMask:
    """`change` is given a picture's paint, and the map to there from the picture that the edit was made in."""
    changed, pinned = scope.pictures(mask, mask.keys)
    before = {at: paint_at(at) for at in changed}
    after = {at: change(paint, mask.between(scope.at, at)) for at, paint in before.items()}
    if all(after[at] is paint for at, paint in before.items()):
        return mask
    for at, paint in (after | {at: paint_at(at) for at in pinned}).items():
        mask = mask.with_key(Key.of(*at, paint))
    return mask


def painted(mask: DrawnMask, scope: Scope, paint_at: PaintAt, stroke: Stroke, box: Box) -> DrawnMask:
    """With keys made of what each picture showed, and the stroke on top."""
    limit = box.grown(max(box.size) // 2)
    return _rekeyed(mask, scope, paint_at, lambda paint, matrix: stroke.carried(matrix).applied_to(paint, limit))


def with_spline(mask: DrawnMask, at: ViewFrame, knots: np.ndarray, style: Style = PLAIN) -> DrawnMask:
    return mask.with_marks(mask.keys, (*mask.splines, Spline((Pose.of(*at, knots),), style=style)))


def with_poses(mask: DrawnMask, index: int, poses: tuple[Pose, ...]) -> DrawnMask:
    """With no poses, the shape goes."""
    splines = list(mask.splines)
    splines[index : index + 1] = [replace(splines[index], poses=poses)] if poses else []
    return mask.with_marks(mask.keys, tuple(splines))


def timing_at(mask: DrawnMask, spline: Spline, at: ViewFrame) -> Timing:
    """That of the key on a picture or before it, which a new key there takes over."""
    poses = mask.poses_for(spline, at.view)
    return next((pose.timing for pose in reversed(poses) if pose.frame <= at.frame), "linear")


def posed(mask: DrawnMask, scope: Scope, index: int, knots: np.ndarray) -> DrawnMask:
    """With a shape's knots moved to these places. In the scope's other frames, each moves by as much."""
    spline = mask.splines[index]
    start = mask.knots(spline, scope.at)
    poses = spline.poses
    changed, pinned = scope.pictures(mask, spline.poses)
    for at in (*changed, *pinned):
        if start is not None and (there := mask.knots(spline, at)) is not None:
            matrix = mask.shape_between(spline, scope.at, at)
            change = transform(matrix, with_feather(knots)) - transform(matrix, start) if at in changed else 0
            poses = put(poses, Pose.of(*at, there + change, timing_at(mask, spline, at)))
    return with_poses(mask, index, poses)


def reknotted(mask: DrawnMask, index: int, change: Callable[[np.ndarray], np.ndarray]) -> DrawnMask:
    """With knots added or removed, at every key alike. A shape that is left with one goes."""
    poses = [(pose, change(pose.array)) for pose in mask.splines[index].poses]
    return with_poses(
        mask, index, tuple(Pose.of(pose.view, pose.frame, new, pose.timing) for pose, new in poses if len(new) > 1)
    )


def moved(mask: DrawnMask, scope: Scope, paint_at: PaintAt, by: np.ndarray) -> DrawnMask:
    """With all of its paint and shapes dragged by so many whole pixels."""
    x, y = np.rint(by).astype(int).tolist()
    if not (x or y):
        return mask
    mask = _rekeyed(mask, scope, paint_at, lambda paint, _: paint and paint.moved(x, y))
    for index, knots in mask.all_knots(scope.at).items():
        mask = posed(mask, scope, index, knots + np.array((x, y)))
    return mask
