"""A flat surface that a mask rides on, and the patch that it lays there."""

from collections.abc import Callable
from typing import Annotated

import numpy as np
from msgspec import Meta, Struct, convert
from msgspec.structs import replace

from twinplate.core.extent import ViewFrame
from twinplate.core.motion.poses import MotionModel
from twinplate.core.roto.splines import Point
from twinplate.core.surfaces.quads import is_convex
from twinplate.core.surfaces.settings import Matching


class Corners(Struct, frozen=True, forbid_unknown_fields=True):
    """Where the artist says that a surface is in one picture, anticlockwise from the bottom left."""

    view: str
    frame: int
    points: tuple[Point, Point, Point, Point]

    def __post_init__(self) -> None:
        if not is_convex(self.array):
            raise ValueError("a surface's corners must be those of a convex shape, in order")

    @classmethod
    def of(cls, at: ViewFrame, points: np.ndarray) -> Corners:
        return cls(*at, convert(points.clip(-1e6, 1e6).round(3).tolist(), tuple[Point, Point, Point, Point]))

    @property
    def at(self) -> ViewFrame:
        return ViewFrame(self.view, self.frame)

    @property
    def array(self) -> np.ndarray:
        return np.array(self.points)


class Surface(Struct, frozen=True, eq=False, forbid_unknown_fields=True):
    """Masks that ride on the same surface each hold it, with its motion as their own."""

    id: str
    size: tuple[Annotated[float, Meta(ge=1, le=1e6)], Annotated[float, Meta(ge=1, le=1e6)]]
    """On the plane of the motion, its corners are those of a rectangle of this size, from the origin."""
    outline: Annotated[tuple[Point, ...], Meta(min_length=3)]
    """On that plane, the shape in and around which it is tracked."""
    keys: Annotated[tuple[Corners, ...], Meta(min_length=1)]
    model: MotionModel = "perspective"
    errors: np.ndarray | None = None
    """For each frame of the motion, the miss in pixels, or NaN where hold was lost. None until it is tracked."""

    def __post_init__(self) -> None:
        if self.errors is not None and self.errors.ndim != 1:
            raise ValueError("a surface must have one error for each frame")


class Sticker(Struct, frozen=True, forbid_unknown_fields=True):
    """An image that is stretched to a surface's corners."""

    path: str
    view: str
    frame: int
    """With `view`, the picture in whose light it has its own colours."""
    painted: bool = False
    """Whether it is that picture's own surface, flattened and painted, and so is already as soft as that."""


class Patching(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """A mask with this takes nothing from other footage: it shows a sticker, else clean frames, else an invention."""

    sticker: Sticker | None = None
    matching: Matching = Matching()

    def with_paths(self, change: Callable[[str], str]) -> Patching:
        return replace(self, sticker=self.sticker and replace(self.sticker, path=change(self.sticker.path)))
