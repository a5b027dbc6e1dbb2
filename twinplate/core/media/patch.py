"""What a fill makes: new values under a matte, and a record of where each came from."""

from enum import IntEnum

import cv2
import numpy as np
from msgspec import Struct, field
from msgspec.structs import astuple

from twinplate.core.geometry import Box, Matte, reframe
from twinplate.core.media.pixels import from_float, mix, to_float

_SHALLOW_STEPS = 1024
"""From black to white: four to each level of 8-bit footage."""


class Origin(IntEnum):
    INVENTED = 0
    THIS_EYE = 1
    OTHER_EYE = 2
    CLEAN_FRAME = 3


class Provenance(Struct, frozen=True, eq=False):
    """Per pixel, its main source and how sure the fill is."""

    origin: np.ndarray
    frames: np.ndarray
    """How many frames later its source is; negative for earlier."""
    confidence: np.ndarray
    """From 0 to 255."""

    @classmethod
    def invented(cls, shape: tuple[int, ...]) -> Provenance:
        return cls(np.zeros(shape, np.uint8), np.zeros(shape, np.int32), np.zeros(shape, np.uint8))

    def took(
        self, where: np.ndarray, frames: np.ndarray | int, origin: np.ndarray | int, sure: np.ndarray | float
    ) -> None:
        self.origin[where] = origin
        self.frames[where] = frames
        self.confidence[where] = np.rint(255 * sure)


class Patch(Struct, frozen=True, eq=False):
    """What replaces the pixels under a matte. Its arrays cover the matte's box."""

    matte: Matte
    values: np.ndarray
    """float32, with the footage's own channels and range."""
    provenance: Provenance = field(name="record")  # The name under which locked frames store it.

    @classmethod
    def assembled(cls, matte: Matte, parts: list[tuple[Box, Box, np.ndarray, Provenance]]) -> Patch:
        """From each piece of the matte, with the box that its values and provenance cover."""
        _, _, first_values, _ = parts[0]
        values = np.zeros((*matte.box.shape, first_values.shape[2]), np.float32)
        provenance = Provenance.invented(matte.box.shape)
        for piece, box, own_values, own in parts:
            for whole, part in zip((values, *astuple(provenance)), (own_values, *astuple(own)), strict=True):
                whole[piece.within(matte.box)] = part[piece.within(box)]
        return cls(matte, values, provenance)

    @property
    def box(self) -> Box:
        return self.matte.box

    @property
    def invented(self) -> np.ndarray:
        """True where no frame of either eye showed the pixel."""
        return (self.provenance.origin == Origin.INVENTED) & (self.matte.alpha > 0)

    def moved(self, x: int, y: int) -> Patch:
        return Patch(self.matte.moved(x, y), self.values, self.provenance)

    def pared(self, *, deep: bool) -> Patch:
        """Without the values and the digits that nobody will see, which would not compress."""
        values = cv2.copyTo(self.values, self.matte.alpha).reshape(self.values.shape)
        if not deep:
            values = np.rint(values * _SHALLOW_STEPS) / _SHALLOW_STEPS
        return Patch(self.matte, values, self.provenance)

    def over(self, under: Patch) -> Patch:
        """One patch that does what laying both would."""
        box = self.box | under.box
        top, low = (to_float(one.matte.over(box)) for one in (self, under))
        low *= 1 - top
        alpha = top + low
        share = (top / np.maximum(alpha, 1e-6))[..., None]
        values = share * reframe(self.values, self.box, box) + (1 - share) * reframe(under.values, under.box, box)
        records = zip(astuple(self.provenance), astuple(under.provenance), strict=True)
        merged = (
            np.where(top > low, reframe(own, self.box, box), reframe(old, under.box, box)) for own, old in records
        )
        return Patch(Matte(box, from_float(alpha, np.uint8)), values, Provenance(*merged))

    def lay_over(self, pixels: np.ndarray) -> None:
        mix(pixels[self.box.slices], self.values, self.matte.alpha)


def stacked(under: Patch | None, over: Patch | None) -> Patch | None:
    """One patch for two, of which either may be lacking."""
    return over.over(under) if over and under else over or under
