"""The tools that leave a stroke: brush, eraser, rectangle, lasso and clone."""

from __future__ import annotations

import numpy as np
from PyQt6.QtCore import QPointF, Qt
from PyQt6.QtGui import QBrush, QColor, QPainter, QTransform

from twinplate.core.errors import notices
from twinplate.widgets.overlays import pen
from twinplate.widgets.style import ACCENT
from twinplate.widgets.tools.gesture import Gesture, Shape
from twinplate.widgets.tools.tool import Canvas, Tool, Touch

LARGEST = 2000
_SHAPES: dict[str, Shape] = {"rectangle": "rectangle", "lasso": "lasso"}


def _ring(painter: QPainter, place: np.ndarray, radius: float, colour: QColor) -> None:
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.setBrush(Qt.BrushStyle.NoBrush)
    for shade, width in ((QColor("black"), 3), (colour, 1)):
        painter.setPen(pen(shade, width))
        painter.drawEllipse(QPointF(*place), radius, radius)


class Brush(Tool):
    _gesture: Gesture | None = None
    _sizing: tuple[Touch, float] | None = None

    @property
    def _shape(self) -> Shape:
        return _SHAPES.get(self.state.view.tool, "brush")

    def press(self, touch: Touch) -> None:
        view = self.state.view
        if self._shape == "brush" and touch.control:
            self._sizing = touch, view.radius
        else:
            self._gesture = Gesture(*touch[:2], self._shape, view.radius, view.tool == "eraser" or touch.alt)

    def move(self, touch: Touch) -> None:
        if self._sizing:
            start, radius = self._sizing
            self.state.change(radius=float(np.clip(radius + touch.place[0] - start.place[0], 1, LARGEST)))
        elif self._gesture:
            self._gesture.extend(touch)

    def release(self, touch: Touch) -> None:
        gesture = self._gesture
        self._gesture = None
        self._sizing = None
        if gesture:
            self._commit(gesture)

    def _commit(self, gesture: Gesture) -> None:
        self.intents.painted.emit(gesture.view, gesture.frame, gesture.stroke)

    def _ink(self, canvas: Canvas) -> QBrush | None:
        return None

    def draw(self, canvas: Canvas) -> None:
        if self._gesture and self._gesture.view == canvas.view:
            self._gesture.draw(canvas.painter, self._ink(canvas))
        if canvas.pointer and self._shape == "brush":
            touch = self._sizing[0] if self._sizing else canvas.pointer
            _ring(canvas.painter, touch.place, self.state.view.radius, QColor("white"))


class CloneBrush(Brush):
    """Alt-click chooses the source, which from the first stroke on keeps its distance from the brush."""

    _source: np.ndarray | None = None
    _offset: np.ndarray | None = None

    def press(self, touch: Touch) -> None:
        if touch.alt:
            self._source = touch.place
            self._offset = None
        elif touch.control:
            super().press(touch)
        elif self._source is None:
            notices.warning("Alt-click where the clone brush should copy from.")
        else:
            self._offset = np.rint(self._source - touch.place) if self._offset is None else self._offset
            super().press(touch)

    def move(self, touch: Touch) -> None:
        super().move(touch._replace(pressure=1))

    def _commit(self, gesture: Gesture) -> None:
        self.intents.cloned.emit(gesture.view, gesture.frame, gesture.stroke, self._offset)

    def _ink(self, canvas: Canvas) -> QBrush:
        assert self._offset is not None
        ink = QBrush(canvas.picture)
        width, height = self.state.shot.size
        placing = QTransform.fromTranslate(*(-0.5 - self._offset))
        ink.setTransform(placing.scale(width / canvas.picture.width(), height / canvas.picture.height()))
        return ink

    def draw(self, canvas: Canvas) -> None:
        super().draw(canvas)
        if canvas.pointer and self._source is not None:
            source = self._source if self._offset is None else canvas.pointer.place + self._offset
            _ring(canvas.painter, source, self.state.view.radius, ACCENT)
