"""What a mask's matte in one picture is made from, and how.

A matte is made in two steps. Its *recipe* gives the raw matte, and may need the footage or other masks. Its *finish*
is quick and needs neither. Each holds only what that one picture depends on, so an edit elsewhere leaves it equal.
"""

from typing import Protocol

from msgspec import Struct

from twinplate.core.effects.names import Effect
from twinplate.core.extent import ViewFrame
from twinplate.core.geometry import Box, Matte, coverage
from twinplate.core.media.masks.files import MaskFile
from twinplate.core.roto.propagation import Carried, carried_matte
from twinplate.core.shapes.rendering import Placed, composited


class RawMatte(Struct, frozen=True, eq=False):
    matte: Matte | None
    doubt: float = 0.0
    """From 0 to 1."""


class MaskInputs(Protocol):
    """What a recipe may ask for. The pipeline answers."""

    @property
    def frame_box(self) -> Box: ...

    def followed_keys(self, mask_id: str, at: ViewFrame) -> RawMatte: ...

    def file_matte(self, file: MaskFile, at: ViewFrame, invert: bool) -> Matte | None: ...

    def movers(self, at: ViewFrame) -> Matte | None: ...

    def effect(self, mask_id: str, effect: Effect, strength: int, at: ViewFrame) -> Matte | None: ...

    def finished_matte(self, mask_id: str, at: ViewFrame) -> Matte | None: ...


class Recipe(Struct, frozen=True, eq=False, tag=True):
    def evaluate(self, inputs: MaskInputs, at: ViewFrame) -> RawMatte:
        raise NotImplementedError


class RigidKeys(Recipe, frozen=True):
    keys: tuple[Carried, ...]

    def evaluate(self, inputs: MaskInputs, at: ViewFrame) -> RawMatte:
        return RawMatte(carried_matte(self.keys, inputs.frame_box))


class FollowedKeys(Recipe, frozen=True):
    mask_id: str

    def evaluate(self, inputs: MaskInputs, at: ViewFrame) -> RawMatte:
        return inputs.followed_keys(self.mask_id, at)


class FromFiles(Recipe, frozen=True):
    files: tuple[MaskFile, ...]
    invert: bool
    """It is done on reading, so that a frame with no file stays untouched."""

    def evaluate(self, inputs: MaskInputs, at: ViewFrame) -> RawMatte:
        return RawMatte(Matte.union(inputs.file_matte(file, at, self.invert) for file in self.files))


class FromMotion(Recipe, frozen=True):
    def evaluate(self, inputs: MaskInputs, at: ViewFrame) -> RawMatte:
        return RawMatte(inputs.movers(at))


class FromMask(Recipe, frozen=True):
    mask_id: str

    def evaluate(self, inputs: MaskInputs, at: ViewFrame) -> RawMatte:
        return RawMatte(inputs.finished_matte(self.mask_id, at))


class Finish(Struct, frozen=True, eq=False):
    """What is done to a raw matte, in this order."""

    shapes: tuple[Placed, ...] = ()
    """Each is added or held out in its turn."""
    invert: bool = False
    grow: int = 0
    feather: int = 0

    def applied(self, raw: Matte | None, frame: Box) -> Matte | None:
        """The finished matte, cut to the frame."""
        matte = composited(raw, self.shapes, frame)
        if self.invert:
            matte = Matte.trimmed(255 - coverage(matte, frame))
        matte = matte and matte.grown(self.grow, frame)
        return matte and matte.feathered(self.feather, frame)
