"""One stroke of paint, and what it covers."""

from typing import Annotated, Literal

import cv2
import numpy as np
from msgspec import Meta, Struct

from twinplate.core.extent import ViewFrame
from twinplate.core.geometry import Box, Matte, offset, smoothstep, transform, translation

BrushName = Literal["clone", "heal", "colour", "blur"]
Share = Annotated[float, Meta(ge=0, le=1)]
Pixels = Annotated[float, Meta(ge=-1e6, le=1e6)]
Number = Annotated[float, Meta(ge=-1e12, le=1e12)]
Colour = tuple[Number, Number, Number]
FARTHEST_SOURCE = 100
"""Frames. Alignment goes through each, and its small errors add up."""


class PaintStroke(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    brush: BrushName
    points: Annotated[tuple[tuple[Pixels, Pixels], ...], Meta(min_length=1)]
    radius: Annotated[float, Meta(ge=0, le=5000)]
    hardness: Share = 1.0
    """The share of the radius that is solid."""
    opacity: Share = 1.0
    offset: tuple[Pixels, Pixels] = (0.0, 0.0)
    """Where clone and heal read, against where they paint."""
    source: ViewFrame | None = None
    """Another picture of the footage for them to read, once it is aligned with this one."""
    colour: Colour = (0.0, 0.0, 0.0)
    """In the footage's own values."""
    plane: Annotated[tuple[Number, ...], Meta(min_length=9, max_length=9)] | None = None
    """If it was painted on a flattened surface, the 3x3 map from that to the picture. Its lengths are then on that."""
    confined: bool = False
    """On a clean frame, whether it shows only under the masks."""

    def __post_init__(self) -> None:
        if self.plane and not np.linalg.det(self._to_picture):
            raise ValueError("a stroke's plane has no area")

    @property
    def _to_picture(self) -> np.ndarray:
        return np.reshape(self.plane, (3, 3)) if self.plane else np.eye(3)

    @property
    def has_source(self) -> bool:
        return self.source is not None or any(self.offset)

    def places_read(self, box: Box) -> np.ndarray:
        """(height, width, 2) float32: for each pixel of a box, the one that lies at the offset."""
        if not self.plane:
            return offset(box.grid(), *np.rint(self.offset))
        shift = self._to_picture @ translation(*self.offset) @ np.linalg.inv(self._to_picture)
        return cv2.perspectiveTransform(box.grid(), shift)

    def _drawn(self, limit: Box) -> Matte | None:
        """In its own units."""
        points = np.rint(self.points).astype(np.int32)
        reach = round(self.radius) + 2
        if (box := Box.around(points).grown(reach) & limit.grown(reach)).empty:
            return None
        off_path = np.ones(box.shape, np.uint8)
        cv2.polylines(off_path, [np.vstack([points[:1], points]) - np.array(box.origin, np.int32)], False, 0)
        distance = cv2.distanceTransform(off_path, cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
        inside = ((self.radius + 0.5 - distance) / ((1 - self.hardness) * self.radius + 1)).clip(0, 1)
        return Matte(box, np.rint(255 * self.opacity * smoothstep(inside)).astype(np.uint8))

    def matte(self, frame: Box) -> Matte | None:
        """How much of each pixel of a frame it changes."""
        if not self.plane:
            drawn = self._drawn(frame)
            return drawn and drawn.grown(0, frame)
        flat = self._drawn(Box.around(np.array(self.points[:1])).grown(max(frame.size)))
        assert flat
        if (box := Box.around(transform(self._to_picture, flat.box.corners).clip(-1e6, 1e6)) & frame).empty:
            return None
        placing = translation(-box.x0, -box.y0) @ self._to_picture @ translation(*flat.box.origin)
        return Matte.trimmed(cv2.warpPerspective(flat.alpha, placing, box.size), *box.origin)
