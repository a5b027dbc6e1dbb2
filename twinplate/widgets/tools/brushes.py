"""The tools that leave a stroke on a mask: brush, eraser, rectangle and lasso."""

import numpy as np
from PyQt6.QtCore import QPointF, Qt
from PyQt6.QtGui import QBrush, QColor, QPainter

from twinplate.widgets.overlays import pen
from twinplate.widgets.tools.gesture import Gesture, Shape
from twinplate.widgets.tools.tool import Canvas, Pointer, Tool

LARGEST_BRUSH = 2000
_SHAPES: dict[str, Shape] = {"rectangle": "rectangle", "lasso": "lasso"}


def draw_ring(painter: QPainter, place: np.ndarray, radius: float, colour: QColor) -> None:
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.setBrush(Qt.BrushStyle.NoBrush)
    for shade, width in ((QColor("black"), 3), (colour, 1)):
        painter.setPen(pen(shade, width))
        painter.drawEllipse(QPointF(*place), radius, radius)


class Brush(Tool):
    _gesture: Gesture | None = None
    _sizing: tuple[Pointer, float] | None = None

    @property
    def _shape(self) -> Shape:
        return _SHAPES.get(self.state.view.tool, "brush")

    def press(self, pointer: Pointer) -> None:
        view = self.state.view
        if self._shape == "brush" and pointer.control:
            self._sizing = pointer, view.radius
        else:
            self._gesture = Gesture(pointer.at, self._shape, view.radius, view.tool == "eraser" or pointer.alt)

    def move(self, pointer: Pointer) -> None:
        if self._sizing:
            start, radius = self._sizing
            self.state.change(radius=float(np.clip(radius + pointer.place[0] - start.place[0], 1, LARGEST_BRUSH)))
        elif self._gesture:
            self._gesture.extend(pointer)

    def release(self, pointer: Pointer) -> None:
        gesture = self._gesture
        self._gesture = None
        self._sizing = None
        if gesture:
            self._commit(gesture)

    def _commit(self, gesture: Gesture) -> None:
        self.intents.painted.emit(gesture.at, gesture.stroke)

    def _ink(self, canvas: Canvas) -> QBrush | None:
        return None

    def draw(self, canvas: Canvas) -> None:
        if self._gesture and self._gesture.at.view == canvas.at.view:
            self._gesture.draw(canvas.painter, self._ink(canvas))
        if canvas.pointer and self._shape == "brush":
            pointer = self._sizing[0] if self._sizing else canvas.pointer
            draw_ring(canvas.painter, pointer.place, self.state.view.radius, QColor("white"))
