"""What an object changes beyond its mask, as children of that mask."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Annotated, get_args

import numpy as np
from msgspec import Meta, Struct

from twinplate.core.document.drawn_mask import picture_of
from twinplate.core.document.mask_recipes import Finish, MaskInputs, RawMatte, Recipe
from twinplate.core.document.masks import Mask
from twinplate.core.effects.figures import centre_of, moved
from twinplate.core.effects.names import Effect
from twinplate.core.extent import ViewFrame
from twinplate.core.geometry import Matte
from twinplate.core.roto.keys import Key

WEAKEST = 25
STRONGEST = 400


class TouchUp(Struct, frozen=True, forbid_unknown_fields=True):
    """A stroke that the artist painted on an effect, in one eye. In other frames it keeps its place by the object."""

    mark: Key
    erase: bool
    frames: tuple[int, int]
    """The first and last that it applies to."""

    def applies_to(self, at: ViewFrame) -> bool:
        first, last = self.frames
        return self.mark.view == at.view and first <= at.frame <= last


class FoundEffect(Recipe, frozen=True):
    parent: str
    effect: Effect
    strength: int
    touch_ups: tuple[TouchUp, ...]

    def evaluate(self, inputs: MaskInputs, at: ViewFrame) -> RawMatte:
        matte = inputs.effect(self.parent, self.effect, self.strength, at)
        for touch_up in self.touch_ups:
            mark = touch_up.mark.matte()
            mark = mark and moved(mark, self._travel(inputs, picture_of(touch_up.mark), at))
            matte = (matte and matte.less(mark)) if touch_up.erase else Matte.union([matte, mark])
        return RawMatte(matte)

    def _travel(self, inputs: MaskInputs, start: ViewFrame, end: ViewFrame) -> np.ndarray:
        before = inputs.finished_matte(self.parent, start)
        after = inputs.finished_matte(self.parent, end)
        return centre_of(after) - centre_of(before) if before and after else np.zeros(2)


class EffectMask(Mask, frozen=True, kw_only=True, tag="effect"):
    parent: str
    effect: Effect
    on: bool = True
    strength: Annotated[int, Meta(ge=WEAKEST, le=STRONGEST)] = 100
    """In per cent. A stronger one is content with fainter evidence, and reaches farther."""
    touch_ups: tuple[TouchUp, ...] = ()

    def recipe(self, at: ViewFrame) -> Recipe:
        touch_ups = tuple(one for one in self.touch_ups if one.applies_to(at))
        return FoundEffect(self.parent, self.effect, self.strength, touch_ups)

    def cache_key(self) -> Hashable | None:
        return (self.parent, self.effect, self.strength, self.touch_ups) if self.on else None

    def finish(self, at: ViewFrame) -> Finish | None:
        return super().finish(at) if self.on else None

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
            id=f"{parent.id}-{effect}",
            name=effect.capitalize(),
            role="keep" if effect == "occluders" else "remove",
            parent=parent.id,
            effect=effect,
        )
        for effect in get_args(Effect)
    ]
