"""What an object changes beyond its mask, as children of that mask."""

from collections.abc import Hashable
from typing import Annotated, get_args

import numpy as np
from msgspec import Meta, Struct
from msgspec.structs import replace

from twinplate.core.document.drawn_mask import picture_of
from twinplate.core.document.mask_recipes import Finish, MaskInputs, RawMatte, Recipe
from twinplate.core.document.masks import Mask
from twinplate.core.effects.names import Effect
from twinplate.core.extent import ViewFrame
from twinplate.core.geometry import Matte
from twinplate.core.media.clip import LONGEST_SIDE
from twinplate.core.roto.keys import Key

WEAKEST = 25
STRONGEST = 400


class TouchUp(Struct, frozen=True, forbid_unknown_fields=True):
    """A stroke that the artist painted on an effect. In other frames it keeps its place by the object."""

    mark: Key
    erase: bool
    frames: tuple[int, int]
    """The first and last that it applies to."""
    disparity: Annotated[float, Meta(ge=-LONGEST_SIDE, le=LONGEST_SIDE)] | None = None
    """Pixels to the right at which the other eye shows the surface under it. With None, it stays in its own eye."""

    def __post_init__(self) -> None:
        first, last = self.frames
        if not first <= self.mark.frame <= last:
            raise ValueError(f"a stroke on frame {self.mark.frame} applies to frames {first} to {last}")
        if max(abs(self.mark.x), abs(self.mark.y)) > LONGEST_SIDE:
            raise ValueError("a stroke lies outside the frame")

    def applies_to(self, at: ViewFrame) -> bool:
        first, last = self.frames
        return first <= at.frame <= last and (self.mark.view == at.view or self.disparity is not None)

    def matte(self, inputs: MaskInputs, parent: str, at: ViewFrame) -> Matte | None:
        """None once the object that it was painted by has gone."""
        before = inputs.finished_matte(parent, picture_of(self.mark))
        after = inputs.finished_matte(parent, at.in_view(self.mark.view))
        if not (mark := self.mark.matte()) or (before and not after):
            return None
        travel = after.centre - before.centre if before and after else np.zeros(2)
        across = 0 if at.view == self.mark.view else self.disparity
        return mark.moved(*(travel + np.array((across, 0)))).grown(0, inputs.frame_box)


class FoundEffect(Recipe, frozen=True):
    parent: str
    effect: Effect
    strength: int
    touch_ups: tuple[TouchUp, ...]

    def evaluate(self, inputs: MaskInputs, at: ViewFrame) -> RawMatte:
        matte = inputs.effect(self.parent, self.effect, self.strength, at)
        for touch_up in self.touch_ups:
            mark = touch_up.matte(inputs, self.parent, at)
            matte = (matte and matte.less(mark)) if touch_up.erase else Matte.union([matte, mark])
        return RawMatte(matte)


def _id_of(effect: Effect, parent: Mask) -> str:
    return f"{parent.id}-{effect}"


class EffectMask(Mask, frozen=True, kw_only=True, tag="effect"):
    parent: str
    effect: Effect
    on: bool = True
    dormant: bool = False
    """While its parent has another role than to be removed."""
    strength: Annotated[int, Meta(ge=WEAKEST, le=STRONGEST)] = 100
    """In per cent. A stronger one is content with fainter evidence, and reaches farther."""
    relit: bool = True
    """Whether the ground under a cast keeps its own texture. Otherwise the fill replaces it."""
    touch_ups: tuple[TouchUp, ...] = ()

    @property
    def is_active(self) -> bool:
        return self.on and not self.dormant

    @property
    def is_cast(self) -> bool:
        """Whether it lies on the ground, and is removed."""
        return self.role == "remove" and self.effect in ("shadow", "reflection", "spray")

    def given_to(self, parent: Mask) -> EffectMask:
        return replace(self, id=_id_of(self.effect, parent), parent=parent.id)

    def recipe(self, at: ViewFrame) -> Recipe:
        touch_ups = tuple(one for one in self.touch_ups if one.applies_to(at))
        return FoundEffect(self.parent, self.effect, self.strength, touch_ups)

    def cache_key(self) -> Hashable | None:
        return (self.parent, self.effect, self.strength, self.touch_ups) if self.is_active else None

    def finish(self, at: ViewFrame) -> Finish | None:
        return super().finish(at) if self.is_active else None

    @property
    def parent_id(self) -> str:
        return self.parent

    @property
    def reads_other_masks(self) -> bool:
        return True

    @property
    def marks(self) -> list[Key]:
        return [touch_up.mark for touch_up in self.touch_ups]


def effects_of(parent: Mask) -> list[EffectMask]:
    """A child for each effect, for a mask that is to be removed."""
    return [
        EffectMask(
            id=_id_of(effect, parent),
            name=effect.capitalize(),
            role="keep" if effect == "occluders" else "remove",
            parent=parent.id,
            effect=effect,
        )
        for effect in get_args(Effect)
    ]
