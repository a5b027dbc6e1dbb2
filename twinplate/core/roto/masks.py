"""A painted mask: its keys, and the motion that carries them."""

from __future__ import annotations

from typing import Annotated, Literal

from msgspec import Meta, Struct, field
from msgspec.structs import replace

from twinplate.core.geometry import Box, Matte
from twinplate.core.media.naming import RIGHT
from twinplate.core.motion.poses import Motion
from twinplate.core.roto.keys import Key
from twinplate.core.roto.propagation import Carried, render
from twinplate.core.roto.strokes import Stroke

MOST_GROW = 500
Grow = Annotated[int, Meta(ge=-MOST_GROW, le=MOST_GROW)]
Role = Literal["remove", "keep", "avoid"]
"""What to keep stays in front of the fill. Neither that nor what to avoid is ever copied from."""


class Layer(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, tag_field="kind"):
    """What every kind of mask has."""

    name: str
    role: Role = "remove"
    grow: Grow = 0
    feather: Annotated[int, Meta(ge=0, le=MOST_GROW)] = 0
    """The width of a soft edge, which is added outside so that the object stays wholly covered."""

    def finished(self, shape: Matte | None, frame: Box) -> Matte | None:
        grown = shape and shape.grown(self.grow, frame)
        return grown and grown.feathered(self.feather, frame)


class Mask(Layer, frozen=True, kw_only=True, tag="painted"):
    both_eyes: bool = True
    hero: str = ""
    """The eye that was painted first. Its keys carry to the other eye, whose own keys stay there."""
    follows: str = ""
    """The name of the cluster that the motion was taken from. It is a copy, so later splits move no mask."""
    keys: tuple[Key, ...] = ()
    motion: Motion = field(default_factory=Motion.fixed)

    def carried(self, view: str, frame: int) -> tuple[Carried, ...]:
        """The nearest key on each side of a picture: all that its matte depends on."""
        keys = {key.frame: key for key in self.keys if self.both_eyes and key.view == self.hero}
        keys |= {key.frame: key for key in self.keys if key.view == view}
        before = max((number for number in keys if number <= frame), default=None)
        after = min((number for number in keys if number >= frame), default=None)
        ends = sorted({number for number in (before, after) if number is not None})
        share = (frame - ends[0]) / (ends[1] - ends[0]) if len(ends) == 2 else 0.0
        if len(ends) == 2 and not keys[ends[0]].png:
            return ()  # A blank key holds until the next.
        return tuple(
            Carried(keys[end], self.motion.between((keys[end].view == RIGHT, end), (view == RIGHT, frame)), weight)
            for end, weight in zip(ends, (1 - share, share), strict=False)
        )

    def shape(self, view: str, frame: int, box: Box) -> Matte | None:
        """As painted, before it is grown or cut to the frame's `box`."""
        return render(self.carried(view, frame), box)

    def matte(self, view: str, frame: int, box: Box) -> Matte | None:
        return self.finished(self.shape(view, frame, box), box)

    def with_key(self, key: Key) -> Mask:
        keys = [*self.without_key(key.view, key.frame).keys, key]
        keys.sort(key=lambda key: (key.frame, key.view))
        return replace(self, keys=tuple(keys), hero=self.hero if self.keys else key.view)

    def without_key(self, view: str, frame: int) -> Mask:
        keys = tuple(key for key in self.keys if (key.view, key.frame) != (view, frame))
        views = [key.view for key in keys]
        return replace(self, keys=keys, hero=self.hero if self.hero in views else next(iter(views), ""))

    def painted(self, view: str, frame: int, stroke: Stroke, box: Box) -> Mask:
        """With a key made of what the picture showed, and the stroke on top."""
        shape = self.shape(view, frame, box)
        painted = stroke.applied_to(shape, box.grown(max(box.size) // 2))
        return self if painted is shape else self.with_key(Key.of(view, frame, painted))
