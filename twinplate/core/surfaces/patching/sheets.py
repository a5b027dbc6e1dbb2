"""A surface as it was filmed and as it should look, from a clean frame or from an invention.

All colours here are a `Tone`'s working values, without any alpha.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from twinplate.core.fill.plates import Masked
from twinplate.core.fill.sources import cutout
from twinplate.core.geometry import Box, Size, dilated, transform, translation
from twinplate.core.media.pixels import Tone, colour_of
from twinplate.core.surfaces.quads import is_in_front, magnification
from twinplate.core.surfaces.resampling import into, reach, resampled, warped_weight


class SheetMaking(NamedTuple):
    surround: float = 0.65
    """So much of the surface round a patch is kept, as a share of the root of its area: to light it, and to copy."""
    least_surround: int = 16
    """Pixels."""
    most_pixels: int = 2_500_000
    """A larger flattened surface is reduced."""
    least_change: float = 1.5 / 255
    """Between a clean frame and its footage. Less is rounding."""
    change_margin: int = 2
    """Pixels round what was painted that are replaced too, for the errors of the track."""


TUNING = SheetMaking()


class Shown(NamedTuple):
    """A surface in one picture."""

    picture: Masked
    pose: np.ndarray
    """The 3x3 map from the plane to the picture."""
    pace: np.ndarray
    """(2,): how far the picture slides over the plane in one frame, in the plane's units."""

    @property
    def frame(self) -> Box:
        return Box.of(self.picture.pixels.shape[1::-1])


class PlaneGrid(Struct, frozen=True, eq=False):
    """Pixels laid over a plane."""

    to_plane: np.ndarray
    size: Size

    @classmethod
    def flat(cls, points: np.ndarray, pose: np.ndarray) -> PlaneGrid:
        """Square to the plane, over (N, 2) points of it and their surround, about as fine as a picture shows them."""
        low, high = points.min(axis=0), points.max(axis=0)
        scale = magnification(pose, (low + high) / 2)
        margin = max(TUNING.surround * math.sqrt((high - low).prod()), TUNING.least_surround / scale)
        span = high - low + 2 * margin
        scale = min(scale, math.sqrt(TUNING.most_pixels / span.prod()))
        width, height = np.ceil(span * scale).astype(int).tolist()
        return cls(translation(*(low - margin)) @ np.diag([1 / scale, 1 / scale, 1]), (width, height))

    @classmethod
    def over(cls, box: Box, pose: np.ndarray) -> PlaneGrid:
        """A picture's own pixels."""
        return cls(np.linalg.inv(into(box) @ pose), box.size)

    def to(self, other: PlaneGrid) -> np.ndarray:
        """The 3x3 map from these pixels to another grid's."""
        return np.linalg.inv(other.to_plane) @ self.to_plane

    def weight_from(self, other: PlaneGrid, weight: np.ndarray) -> np.ndarray:
        """(height, width) float32, from weights on another grid. It is 0 beyond that."""
        return warped_weight(np.asarray(weight, np.float32), self.to(other), self.size)


class Sheet(Struct, frozen=True, eq=False):
    grid: PlaneGrid
    pace: np.ndarray
    """As `Shown` has it, in the picture that this was cut from."""
    before: np.ndarray
    """(height, width, channels) float32: the footage."""
    known: np.ndarray
    """Where that is in view."""
    after: np.ndarray
    """What is wanted in its place."""
    changed: np.ndarray
    """Where the two differ."""
    invented: np.ndarray
    """Where `after` is made up."""


def colours_of(picture: Masked, box: Box, tone: Tone) -> tuple[np.ndarray, np.ndarray]:
    """A box of a picture, and where that is known."""
    inside = box & Box.of(picture.pixels.shape[1::-1])
    values, _ = cutout(Masked(picture.pixels, None), inside)
    colours = np.ascontiguousarray(tone.working(colour_of(values)))
    padding = (inside.y0 - box.y0, box.y1 - inside.y1), (inside.x0 - box.x0, box.x1 - inside.x1)
    known = np.ones(inside.shape, bool) if not picture.hidden else picture.hidden.over(inside) == 0
    return np.pad(colours, (*padding, (0, 0)), "edge"), np.pad(known, padding)


def seen_on(grid: PlaneGrid, shown: Shown, tone: Tone) -> tuple[np.ndarray, np.ndarray]:
    """A picture's colours on a grid, and where they are known."""
    to_picture = shown.pose @ grid.to_plane
    box = reach(to_picture, grid.size, shown.frame, margin=4)
    if box.empty:
        channels = colour_of(shown.picture.pixels[:1, :1]).shape[2]
        return np.zeros((*grid.size[::-1], channels), np.float32), np.zeros(grid.size[::-1], bool)
    colours, known = colours_of(shown.picture, box, tone)
    own = PlaneGrid.over(box, shown.pose)
    return resampled(colours, grid.to(own), grid.size), grid.weight_from(own, known) > 0.99


def footage_sheet(shown: Shown, grid: PlaneGrid, tone: Tone) -> Sheet:
    """With nothing changed yet."""
    colours, known = seen_on(grid, shown, tone)
    nowhere = np.zeros_like(known)
    return Sheet(grid, shown.pace, colours, known, colours, nowhere, nowhere)


def painted_sheet(shown: Shown, clean: Masked, points: np.ndarray, tone: Tone) -> Sheet | None:
    """From a clean frame, round (N, 2) points of the plane. It keeps its own pixels, so that it is resampled once."""
    if not is_in_front(shown.pose, points):
        return None
    shape = Box.around(transform(shown.pose, points).clip(-1e6, 1e6))
    if (shape & shown.frame).empty:
        return None
    margin = max(round(TUNING.surround * math.sqrt(math.prod((shape & shown.frame).size))), TUNING.least_surround)
    box = shape.grown(margin) & shown.frame.grown(max(shown.frame.size) // 2)
    before, known = colours_of(shown.picture, box, tone)
    after, painted = colours_of(clean, box, tone)
    changed = dilated(painted & (np.abs(after - before).max(axis=2) > TUNING.least_change), TUNING.change_margin)
    return Sheet(
        PlaneGrid.over(box, shown.pose), shown.pace, before, known & painted, after, changed & painted, ~painted
    )


def with_invention(
    sheet: Sheet,
    hole: np.ndarray,
    readable: np.ndarray,
    invent: Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray],
) -> Sheet:
    """`invent` is given the colours, the hole and what it may read, which is the surface alone if any of that shows."""
    readable = readable & sheet.known & ~hole
    readable = readable if readable.any() else sheet.known & ~hole
    if not (hole.any() and readable.any()):
        return sheet
    after = invent(sheet.after, hole, readable)
    return replace(sheet, after=after, changed=sheet.changed | hole, invented=sheet.invented | hole)
