"""A drawn mask: its painted keys, its shapes, and the motion that carries them."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Annotated, Literal, Self

import numpy as np
from msgspec import Meta, field
from msgspec.structs import replace

from twinplate.core.document.mask_recipes import Finish, FollowedKeys, Recipe, RigidKeys
from twinplate.core.document.masks import Mask
from twinplate.core.document.surfaces import Patching, Surface
from twinplate.core.extent import ViewFrame
from twinplate.core.geometry import Box, Matte, transform, translation
from twinplate.core.media.naming import RIGHT
from twinplate.core.motion.poses import Motion
from twinplate.core.roto.keys import Key
from twinplate.core.roto.propagation import Carried, carried_matte
from twinplate.core.roto.splines import Pose, Spline, tweened
from twinplate.core.shapes.rendering import Placed

Anchor = Literal["cluster", "surface", "background", "screen", "hand"]
"""What a mask moves with. Keys blend into each other, but on the screen each holds until the next."""
Depth = Literal["own", "surface"]
Method = Literal["affine", "auto", "sam"]


def picture_of(mark: Key | Pose) -> ViewFrame:
    return ViewFrame(mark.view, mark.frame)


def put[Mark: (Key, Pose)](marks: Sequence[Mark], new: Mark) -> tuple[Mark, ...]:
    """Keys or poses in order, with one more in place of any for the same picture."""
    by_picture = {(mark.frame, mark.view): mark for mark in marks}
    by_picture[new.frame, new.view] = new
    return tuple(by_picture[picture] for picture in sorted(by_picture))


class DrawnMask(Mask, frozen=True, kw_only=True, tag="painted"):
    hero: str = ""
    """The eye that was drawn in first. Its keys carry to the other eye, whose own keys stay there."""
    anchor: Anchor = "hand"
    follows: str = ""
    """The name of the cluster that the motion was taken from. It is a copy, so later splits move no mask."""
    depth: Depth = "own"
    offset: Annotated[float, Meta(ge=-2000, le=2000)] = 0.0
    """Pixels that are added to its disparity."""
    method: Method = "affine"
    """How painted keys travel. Shapes go by the motion alone."""
    keys: tuple[Key, ...] = ()
    splines: tuple[Spline, ...] = ()
    motion: Motion = field(default_factory=Motion.fixed)
    surface: Surface | None = None
    """What the motion was tracked from, if the anchor is a surface."""
    patching: Patching | None = None

    def __post_init__(self) -> None:
        errors = self.surface.errors if self.surface else None
        if errors is not None and not 0 < len(errors) <= self.motion.poses.shape[1]:
            raise ValueError("a surface must have one error for each frame")

    @property
    def is_patch(self) -> bool:
        """Whether a patch on its surface replaces what it covers, and not the fill."""
        return bool(self.patching and self.surface and self.role == "remove")

    def track_error(self, frame: int) -> float | None:
        """Its surface's, in pixels: NaN where hold was lost, and None if that has not been tracked."""
        errors = self.surface.errors if self.surface else None
        return None if errors is None else float(errors[np.clip(frame - self.motion.first, 0, len(errors) - 1)])

    def with_paths(self, change: Callable[[str], str]) -> Self:
        return replace(self, patching=self.patching and self.patching.with_paths(change))

    @property
    def follows_edges(self) -> bool:
        return self.method != "affine" and bool(self.keys)

    def recipe(self, at: ViewFrame) -> Recipe:
        return FollowedKeys(self.id) if self.follows_edges else RigidKeys(self.carried(at))

    def cache_key(self) -> Hashable | None:
        return (self.hero, self.eyes, self.anchor, self.offset, self.method, self.keys) if self.follows_edges else None

    def draft(self, at: ViewFrame, frame: Box) -> Matte | None:
        """What the keys give by the motion alone. It may reach past the frame."""
        return carried_matte(self.carried(at), frame)

    def finish(self, at: ViewFrame) -> Finish | None:
        finish = None if self.is_blank else super().finish(at)
        return finish and replace(finish, shapes=tuple(self._placed(at)))

    @property
    def marks(self) -> list[Key | Pose]:
        return [*self.keys, *(pose for spline in self.splines for pose in spline.poses)]

    @property
    def is_blank(self) -> bool:
        return not (self.keys or self.splines)

    def pose(self, at: ViewFrame) -> np.ndarray:
        """The 3x3 map into a picture from the plane of its motion."""
        return translation(self.offset * (at.view == RIGHT), 0) @ self.motion.pose(at.view == RIGHT, at.frame)

    def between(self, start: ViewFrame, end: ViewFrame) -> np.ndarray:
        """The 3x3 map from one picture to another."""
        return self.pose(end) @ np.linalg.inv(self.pose(start))

    def _usable[Mark: (Key, Pose)](self, marks: Sequence[Mark], view: str) -> dict[int, Mark]:
        """By frame, an eye's own and those that the hero eye lends it."""
        lent = {mark.frame: mark for mark in marks if self.eyes != "each" and mark.view == self.hero}
        return lent | {mark.frame: mark for mark in marks if mark.view == view}

    def _nearest[Mark: (Key, Pose)](self, marks: Sequence[Mark], at: ViewFrame) -> list[tuple[Mark, float]]:
        """The one on each side of a picture, with its share."""
        usable = self._usable(marks, at.view)
        before = max((frame for frame in usable if frame <= at.frame), default=None)
        after = min((frame for frame in usable if frame >= at.frame), default=None)
        ends = sorted({frame for frame in (before, after) if frame is not None})
        if len(ends) < 2 or self.anchor == "screen":
            return [(usable[end], 1.0) for end in ends[:1]]
        first, last = ends
        share = (at.frame - first) / (last - first)
        return [(usable[first], 1 - share), (usable[last], share)]

    def carried(self, at: ViewFrame) -> tuple[Carried, ...]:
        """The keys that a picture's matte depends on. A blank one holds until the next."""
        nearest = self._nearest(self.keys, at)
        keys = [key for key, _ in nearest]
        if not keys or not keys[0].png:
            return ()
        return tuple(Carried(key, self.between(picture_of(key), at), share) for key, share in nearest if key.png)

    def key_at(self, at: ViewFrame) -> Key | None:
        return next((key for key in self.keys if picture_of(key) == at), None)

    def shape_pose(self, spline: Spline, at: ViewFrame) -> np.ndarray:
        """The 3x3 map into a picture from the plane that a shape rides on."""
        motion = spline.motion or self.motion
        return translation(self.offset * (at.view == RIGHT), 0) @ motion.pose(at.view == RIGHT, at.frame)

    def shape_between(self, spline: Spline, start: ViewFrame, end: ViewFrame) -> np.ndarray:
        """The 3x3 map that carries a shape from one picture to another."""
        return self.shape_pose(spline, end) @ np.linalg.inv(self.shape_pose(spline, start))

    def poses_for(self, spline: Spline, view: str) -> list[Pose]:
        """Those that a shape goes by in one eye, in order."""
        return (
            []
            if spline.eye not in ("", view)
            else [pose for _, pose in sorted(self._usable(spline.poses, view).items())]
        )

    def knots(self, spline: Spline, at: ViewFrame) -> np.ndarray | None:
        """(knots, 4, 2), or None if the shape is not in that eye."""
        nearest = self._nearest(spline.poses, at) if spline.eye in ("", at.view) else []
        carried = [transform(self.shape_between(spline, picture_of(pose), at), pose.array) for pose, _ in nearest]
        if len(carried) < 2:
            return next(iter(carried), None)
        (first, _), (_, share) = nearest
        return tweened(carried[0], carried[1], share, first.timing)

    def all_knots(self, at: ViewFrame) -> dict[int, np.ndarray]:
        """Those of each shape that is in a picture, by its place among the shapes."""
        found = {index: self.knots(one, at) for index, one in enumerate(self.splines) if one.lives_on(at.frame)}
        return {index: knots for index, knots in found.items() if knots is not None}

    def _placed(self, at: ViewFrame) -> Iterator[Placed]:
        for index, knots in self.all_knots(at).items():
            spline = self.splines[index]
            neighbours = [self.knots(spline, at.later(way)) for way in (-1, 1) if spline.style.shutter]
            yield Placed(knots, spline.style, *neighbours)

    def with_marks(self, keys: tuple[Key, ...], shapes: tuple[Spline, ...]) -> DrawnMask:
        changed = replace(self, keys=keys, splines=shapes)
        views = [mark.view for mark in changed.marks]
        return replace(changed, hero=self.hero if self.hero in views else next(iter(views), ""))

    def with_key(self, key: Key) -> DrawnMask:
        return self.with_marks(put(self.keys, key), self.splines)

    def without_key(self, at: ViewFrame) -> DrawnMask:
        """A shape keeps its only pose, or it would be lost."""

        def others[Mark: (Key, Pose)](marks: tuple[Mark, ...]) -> tuple[Mark, ...]:
            return tuple(mark for mark in marks if picture_of(mark) != at)

        shapes = tuple(replace(one, poses=others(one.poses) or one.poses) for one in self.splines)
        return self.with_marks(others(self.keys), shapes)
