"""The box around a selection, whose grips scale, turn, skew and corner-pin it."""

from typing import NamedTuple

import numpy as np
from PyQt6.QtCore import QLineF, Qt
from PyQt6.QtGui import QPainter

from twinplate.core.geometry import transform, translation
from twinplate.core.surfaces.quads import is_convex, pinned
from twinplate.widgets.overlays import pen, polygon
from twinplate.widgets.shape_overlays import draw_dots
from twinplate.widgets.style import TEXT, translucent
from twinplate.widgets.tools.tool import Pointer

MARGIN = 16
"""Pixels on the screen between the selection and the box, so that no grip hides a point."""
KNOB_HEIGHT = 24
TURN_STEP = np.radians(15)
_LEAST_SCALE = 0.01
_CORNERS = np.array([(-1, 1), (1, 1), (1, -1), (-1, -1)])
_SIDES = (_CORNERS + np.roll(_CORNERS, -1, axis=0)) / 2
_PLACES = np.vstack([_CORNERS, _SIDES])
"""Of the grips, from the middle, in half sides. The knob that turns comes after them."""


def _about(centre: np.ndarray, linear: np.ndarray) -> np.ndarray:
    matrix = np.eye(3)
    matrix[:2, :2] = linear
    return translation(*centre) @ matrix @ translation(*-centre)


class Cage(NamedTuple):
    centre: np.ndarray
    half: np.ndarray
    """Of the width and the height of what is selected."""
    pixel: np.ndarray
    """The width and height, in the picture, of a pixel on the screen."""

    @classmethod
    def around(cls, points: np.ndarray, zoom: float, pixel_aspect: float) -> Cage:
        low, high = points.min(axis=0), points.max(axis=0)
        return cls((low + high) / 2, (high - low) / 2, 1 / zoom / np.array((pixel_aspect, 1)))

    @property
    def grips(self) -> np.ndarray:
        """(9, 2): the corners, the middles of the sides, and the knob."""
        reach = self.half + MARGIN * self.pixel
        return self.centre + np.vstack([_PLACES * reach, (0, -reach[1] - KNOB_HEIGHT * self.pixel[1])])

    def holds(self, place: np.ndarray) -> bool:
        return bool((np.abs(place - self.centre) <= self.half + MARGIN * self.pixel).all())

    def _turned(self, start: Pointer, end: Pointer) -> np.ndarray:
        before, after = (complex(*(pointer.place - self.centre) / self.pixel) for pointer in (start, end))
        angle = np.angle(after * before.conjugate())
        angle = round(angle / TURN_STEP) * TURN_STEP if end.shift else angle
        turn = np.array([(np.cos(angle), -np.sin(angle)), (np.sin(angle), np.cos(angle))])
        return _about(self.centre, self.pixel[:, None] * turn / self.pixel)

    def _pinned(self, corner: int, by: np.ndarray) -> np.ndarray:
        before = self.centre + _CORNERS * np.maximum(self.half, self.pixel)
        after = before + np.outer(np.arange(4) == corner, by)
        return pinned((1, 1), after) @ np.linalg.inv(pinned((1, 1), before)) if is_convex(after) else np.eye(3)

    def matrix(self, grip: int, start: Pointer, end: Pointer) -> np.ndarray:
        """The 3x3 map that a drag of a grip asks for.

        Ctrl pins a corner or skews a side. Shift keeps the proportions, and Alt holds the middle and not the far side.
        """
        if grip == len(_PLACES):
            return self._turned(start, end)
        by = end.place - start.place
        if start.control and grip < len(_CORNERS):
            return self._pinned(grip, by)
        place = _PLACES[grip]
        fixed = self.centre - place * self.half * (not end.alt)
        lever = place / np.maximum(self.half * (2 - end.alt), self.pixel)
        if start.control:
            return _about(fixed, np.eye(2) + np.outer(by * (place == 0), lever))
        scale = 1 + by * lever
        if end.shift:
            scale[:] = scale[place != 0].mean()
        return _about(fixed, np.diag(np.copysign(np.maximum(np.abs(scale), _LEAST_SCALE), scale)))

    def draw(self, painter: QPainter, matrix: np.ndarray) -> None:
        grips = transform(matrix, self.grips)
        painter.setPen(pen(translucent(TEXT, 150), 1, Qt.PenStyle.DashLine))
        painter.setBrush(Qt.BrushStyle.NoBrush)
        painter.drawPolygon(polygon(grips[: len(_CORNERS)]))
        painter.drawLine(QLineF(*grips[2:4].mean(axis=0), *grips[-1]))
        draw_dots(painter, grips[:-1], TEXT, 5)
        draw_dots(painter, grips[-1:], TEXT, 8, rounded=True)
