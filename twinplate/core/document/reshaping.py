"""Edits to a mask's paint and shapes, in one frame or in many."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from twinplate.core.document.masks import Mask, put
from twinplate.core.geometry import Box, Matte, transform
from twinplate.core.roto.keys import Key
from twinplate.core.roto.splines import Pose, Spline
from twinplate.core.roto.strokes import Stroke

PaintAt = Callable[[str, int], Matte | None]
"""A mask's paint in any picture, as the artist sees it."""


class Scope(NamedTuple):
    """Where an edit is made, and the frames that it applies to. With no span it only keys its own."""

    view: str
    frame: int
    shot: range
    span: range | None = None

    def pictures(self, mask: Mask, marks: Sequence[Key | Pose]) -> tuple[list[tuple[str, int]], list[tuple[str, int]]]:
        """The pictures to change, and those to pin as they are so that nothing changes outside the span."""
        if not self.span:
            return [(self.view, self.frame)], []
        first, last = self.span[0], self.span[-1]
        borders = [(edge, out) for edge, out in ((first, first - 1), (last, last + 1)) if out in self.shot]
        carry = (self.view, mask.hero) if mask.eyes != "each" else (self.view,)
        keyed = {mark.frame for mark in marks if mark.view in carry and mark.frame in self.span}
        here = {self.frame} if self.frame in self.span and not keyed else set()
        changed = sorted(keyed | here | {edge for edge, _ in borders})
        return [(self.view, frame) for frame in changed], [(self.view, out) for _, out in borders]


def _rekeyed(
    mask: Mask, scope: Scope, paint_at: PaintAt, change: Callable[[Matte | None, np.ndarray], Matte | None]
) -> Mask:
    """`change` is given a picture's paint, and the map to there from the picture that the edit was made in."""
    changed, pinned = scope.pictures(mask, mask.keys)
    before = {picture: paint_at(*picture) for picture in changed}
    after = {at: change(paint, mask.between(Key(*scope[:2]), *at)) for at, paint in before.items()}
    if all(after[picture] is paint for picture, paint in before.items()):
        return mask
    for picture, paint in (after | {picture: paint_at(*picture) for picture in pinned}).items():
        mask = mask.with_key(Key.of(*picture, paint))
    return mask


def painted(mask: Mask, scope: Scope, paint_at: PaintAt, stroke: Stroke, box: Box) -> Mask:
    """With keys made of what each picture showed, and the stroke on top."""
    limit = box.grown(max(box.size) // 2)
    return _rekeyed(mask, scope, paint_at, lambda paint, matrix: stroke.carried(matrix).applied_to(paint, limit))


def with_spline(mask: Mask, view: str, frame: int, knots: np.ndarray) -> Mask:
    return mask.with_marks(mask.keys, (*mask.splines, Spline((Pose.of(view, frame, knots),))))


def with_poses(mask: Mask, index: int, poses: tuple[Pose, ...]) -> Mask:
    """With no poses, the shape goes."""
    return mask.with_marks(
        mask.keys, (*mask.splines[:index], *([Spline(poses)] if poses else []), *mask.splines[index + 1 :])
    )


def posed(mask: Mask, scope: Scope, index: int, knots: np.ndarray) -> Mask:
    """With a shape's knots moved to these places. In the scope's other frames, each moves by as much."""
    spline = mask.splines[index]
    start = mask.knots(spline, *scope[:2])
    poses = spline.poses
    changed, pinned = scope.pictures(mask, spline.poses)
    for picture in (*changed, *pinned):
        if start is not None and (there := mask.knots(spline, *picture)) is not None:
            matrix = mask.between(Key(*scope[:2]), *picture)
            change = transform(matrix, knots) - transform(matrix, start) if picture in changed else 0
            poses = put(poses, Pose.of(*picture, there + change))
    return with_poses(mask, index, poses)


def reknotted(mask: Mask, index: int, change: Callable[[np.ndarray], np.ndarray]) -> Mask:
    """With knots added or removed, at every key alike. A shape that is left with one goes."""
    poses = [(pose, change(np.array(pose.knots))) for pose in mask.splines[index].poses]
    return with_poses(mask, index, tuple(Pose.of(pose.view, pose.frame, new) for pose, new in poses if len(new) > 1))


def moved(mask: Mask, scope: Scope, paint_at: PaintAt, by: np.ndarray) -> Mask:
    """With all of its paint and shapes dragged by so many whole pixels."""
    x, y = np.rint(by).astype(int).tolist()
    if not (x or y):
        return mask
    mask = _rekeyed(mask, scope, paint_at, lambda paint, _: paint and Matte(paint.box.moved(x, y), paint.alpha))
    for index, knots in mask.all_knots(*scope[:2]).items():
        mask = posed(mask, scope, index, knots + np.array((x, y)))
    return mask
