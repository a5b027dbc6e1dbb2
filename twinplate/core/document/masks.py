"""A drawn mask: its painted keys, its shapes, and the motion that carries them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Annotated, Literal, TypeVar

import numpy as np
from msgspec import Meta, Struct, field
from msgspec.structs import replace

from twinplate.core.geometry import Box, Matte, coverage, transform, translation
from twinplate.core.media.naming import LEFT, RIGHT
from twinplate.core.motion.poses import Motion
from twinplate.core.roto import splines
from twinplate.core.roto.keys import Key
from twinplate.core.roto.propagation import Carried, carried_matte
from twinplate.core.roto.splines import Pose, Spline

MOST_GROW = 500
Grow = Annotated[int, Meta(ge=-MOST_GROW, le=MOST_GROW)]
Role = Literal["remove", "keep", "avoid", "matte"]
"""What to keep stays in front of the fill. Neither that nor what to avoid is copied from. A matte is only exported."""
Eyes = Literal["both", "left", "right", "each"]
"""With "each", no key carries to the other eye."""
Anchor = Literal["cluster", "background", "screen", "hand"]
"""What a mask moves with. Keys blend into each other, but on the screen each holds until the next."""
Depth = Literal["own", "surface"]
Method = Literal["affine", "auto", "sam"]
Keyed = TypeVar("Keyed", Key, Pose)


class Layer(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, tag_field="kind"):
    """What every kind of mask has."""

    name: str
    role: Role = "remove"
    grow: Grow = 0
    feather: Annotated[int, Meta(ge=0, le=MOST_GROW)] = 0
    """The width of a soft edge, which is added outside so that the object stays wholly covered."""
    invert: bool = False
    lifetime: tuple[int, int] | None = None
    """Its first and last frames."""
    eyes: Eyes = "both"

    def lives_in(self, view: str, frame: int) -> bool:
        first, last = self.lifetime or (frame, frame)
        return first <= frame <= last and {view, self.eyes} != {LEFT, RIGHT}

    def finished(self, shape: Matte | None, frame: Box) -> Matte | None:
        """A shape grown, feathered and cut to the frame."""
        grown = shape and shape.grown(self.grow, frame)
        return grown and grown.feathered(self.feather, frame)

    def inverted(self, shape: Matte | None, frame: Box) -> Matte | None:
        return Matte.trimmed(255 - coverage(shape, frame)) if self.invert else shape


def halo(frame: Box) -> int:
    """By how much a matte that hugs an object must grow to take its blur and its stray tips too."""
    return max(round(max(frame.size) / 130), 2)


def put(items: Sequence[Keyed], item: Keyed) -> tuple[Keyed, ...]:
    """Keys or poses in order, with one more in place of any for the same picture."""
    by_picture = {(one.frame, one.view): one for one in items} | {(item.frame, item.view): item}
    return tuple(by_picture[picture] for picture in sorted(by_picture))


class Mask(Layer, frozen=True, kw_only=True, tag="painted"):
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

    @property
    def marks(self) -> list[Key | Pose]:
        """All that is keyed."""
        return [*self.keys, *(pose for spline in self.splines for pose in spline.poses)]

    def between(self, start: Key | Pose, view: str, frame: int) -> np.ndarray:
        """The map from a key's picture to another."""
        into, out_of = (translation(self.offset * (eye == RIGHT), 0) for eye in (view, start.view))
        moves = self.motion.between((start.view == RIGHT, start.frame), (view == RIGHT, frame))
        return into @ moves @ np.linalg.inv(out_of)

    def _nearest(self, items: Sequence[Keyed], view: str, frame: int) -> list[tuple[Keyed, float]]:
        """The one on each side of a picture, with its share."""
        usable = {item.frame: item for item in items if self.eyes != "each" and item.view == self.hero}
        usable |= {item.frame: item for item in items if item.view == view}
        before = max((number for number in usable if number <= frame), default=None)
        after = min((number for number in usable if number >= frame), default=None)
        ends = sorted({number for number in (before, after) if number is not None})
        if len(ends) < 2 or self.anchor == "screen":
            return [(usable[end], 1.0) for end in ends[:1]]
        share = (frame - ends[0]) / (ends[1] - ends[0])
        return [(usable[ends[0]], 1 - share), (usable[ends[1]], share)]

    def carried(self, view: str, frame: int) -> tuple[Carried, ...]:
        """The keys that a picture's matte depends on. A blank one holds until the next."""
        nearest = self._nearest(self.keys, view, frame)
        if len(nearest) == 2 and not nearest[0][0].png:
            return ()
        return tuple(Carried(key, self.between(key, view, frame), share) for key, share in nearest if key.png)

    def knots(self, spline: Spline, view: str, frame: int) -> np.ndarray | None:
        poses = self._nearest(spline.poses, view, frame)
        carried = [share * transform(self.between(pose, view, frame), np.array(pose.knots)) for pose, share in poses]
        return np.sum(carried, axis=0) if carried else None

    def all_knots(self, view: str, frame: int) -> dict[int, np.ndarray]:
        """Those of each shape that is in a picture, by its place among the shapes."""
        found = {index: self.knots(spline, view, frame) for index, spline in enumerate(self.splines)}
        return {index: knots for index, knots in found.items() if knots is not None}

    def paint(self, view: str, frame: int, box: Box) -> Matte | None:
        """What the keys give by the motion alone, before it is grown or cut to the frame's `box`."""
        return carried_matte(self.carried(view, frame), box)

    def matte(self, view: str, frame: int, box: Box, paint: Matte | None) -> Matte | None:
        """The finished matte, given the picture's paint."""
        if not (self.lives_in(view, frame) and self.marks):
            return None
        shapes = (splines.matte_of(knots, box) for knots in self.all_knots(view, frame).values())
        return self.finished(self.inverted(Matte.union([paint, *shapes]), box), box)

    def with_marks(self, keys: tuple[Key, ...], shapes: tuple[Spline, ...]) -> Mask:
        changed = replace(self, keys=keys, splines=shapes)
        views = [mark.view for mark in changed.marks]
        return replace(changed, hero=self.hero if self.hero in views else next(iter(views), ""))

    def with_key(self, key: Key) -> Mask:
        return self.with_marks(put(self.keys, key), self.splines)

    def without_key(self, view: str, frame: int) -> Mask:
        """A shape keeps its only pose, or it would be lost."""

        def others(items: tuple[Keyed, ...]) -> tuple[Keyed, ...]:
            return tuple(item for item in items if (item.view, item.frame) != (view, frame))

        return self.with_marks(others(self.keys), tuple(Spline(others(one.poses) or one.poses) for one in self.splines))
