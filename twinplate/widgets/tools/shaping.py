"""Drawing Bézier shapes: point by point, or as an ellipse or a rectangle."""

import numpy as np

from twinplate.core.extent import ViewFrame
from twinplate.core.roto.splines import HANDLES, POINT
from twinplate.core.shapes import editing
from twinplate.widgets.shape_overlays import draw_knots, draw_shapes
from twinplate.widgets.tools.tool import Canvas, Pointer, Tool

LEAST_DRAG = 3
"""Pixels on the screen. A shorter drag is a click."""


class ShapeTool(Tool):
    """It shows the current mask's shapes."""

    def compose(self, canvas: Canvas) -> None:
        if mask := self.state.drawn_mask:
            draw_shapes(canvas.painter, mask, canvas.at, onion=self.state.selection if self.state.view.onion else ())


class Pen(ShapeTool):
    """A click makes a corner and a drag a curve. A click on the first point closes the shape.

    The tool for open splines ends one with a click on its last point.
    """

    _knots = editing.polygon(np.empty((0, 2)))
    _picture = ViewFrame("", 0)
    _pulling = False
    _closed = True

    @property
    def is_busy(self) -> bool:
        return bool(len(self._knots))

    def press(self, pointer: Pointer) -> None:
        self._closed = self.state.view.tool == "pen"
        if len(self._knots) > 1 and pointer.nearest(self._knots[0 if self._closed else -1, POINT]) is not None:
            self.finish()
        elif not len(self._knots) or pointer.at.view == self._picture.view:
            self._picture = self._picture if len(self._knots) else pointer.at
            self._knots = np.concatenate([self._knots, editing.polygon(pointer.place[None])])
            self._pulling = True

    def move(self, pointer: Pointer) -> None:
        if self._pulling:
            point = self._knots[-1, POINT]
            pull = (pointer.place - point) * (pointer.nearest(point, LEAST_DRAG) is None)
            self._knots[-1, HANDLES] = point - pull, point + pull

    def release(self, pointer: Pointer) -> None:
        self._pulling = False

    def take_back(self) -> bool:
        was_busy = self.is_busy
        self._knots = self._knots[:-1]
        self._pulling = False
        return was_busy

    def finish(self) -> None:
        knots = self._knots
        self._knots = self._knots[:0]
        self._pulling = False
        if len(knots) > 1:
            self.intents.drawn.emit(self._picture, knots, self._closed)

    def draw(self, canvas: Canvas) -> None:
        if len(self._knots) and canvas.at.view == self._picture.view:
            ahead = [editing.polygon(canvas.pointer.place[None])] if canvas.pointer and not self._pulling else []
            draw_knots(canvas.painter, np.concatenate([self._knots, *ahead]), closed=False)


class Primitive(ShapeTool):
    """An ellipse or a rectangle. Shift makes it as wide as it is high, and Alt draws from the middle."""

    _drag: tuple[Pointer, Pointer] | None = None

    @property
    def is_busy(self) -> bool:
        return self._drag is not None

    def _knots(self, start: Pointer, end: Pointer) -> np.ndarray:
        span = end.place - start.place
        if end.shift:
            aspect = np.array((self.state.shot.pixel_aspect, 1))
            span = np.copysign(np.abs(span * aspect).max(), span) / aspect
        shape = editing.ellipse if self.state.view.tool == "ellipse" else editing.rectangle
        return shape(start.place - span * end.alt, start.place + span)

    def press(self, pointer: Pointer) -> None:
        self._drag = pointer, pointer

    def move(self, pointer: Pointer) -> None:
        if self._drag:
            self._drag = self._drag[0], pointer

    def release(self, pointer: Pointer) -> None:
        drag = self._drag
        self._drag = None
        if drag and np.abs(pointer.place - drag[0].place).min() * pointer.zoom >= LEAST_DRAG:
            self.intents.drawn.emit(drag[0].at, self._knots(drag[0], pointer), True)

    def draw(self, canvas: Canvas) -> None:
        if self._drag and self._drag[0].at.view == canvas.at.view:
            draw_knots(canvas.painter, self._knots(*self._drag))
