"""Drawing Bézier shapes, and adjusting them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from PyQt6.QtCore import QLineF, Qt

from twinplate.core.extent import ViewFrame
from twinplate.core.geometry import Box, covers
from twinplate.core.roto import splines
from twinplate.core.shapes.rendering import crisp_matte
from twinplate.widgets.overlays import draw_knots, pen
from twinplate.widgets.style import ACCENT
from twinplate.widgets.tools.tool import Canvas, Pointer, Tool


class Pen(Tool):
    """A click makes a corner and a drag a curve. A click on the first point closes the shape."""

    _knots = np.empty((0, 3, 2))
    _picture = ViewFrame("", 0)
    _pulling = False

    @property
    def is_busy(self) -> bool:
        return bool(len(self._knots))

    def press(self, pointer: Pointer) -> None:
        if len(self._knots) > 1 and pointer.nearest(self._knots[0, 1]) is not None:
            self.finish()
        elif not len(self._knots) or pointer.at.view == self._picture.view:
            self._picture = self._picture if len(self._knots) else pointer.at
            self._knots = np.concatenate([self._knots, [[pointer.place] * 3]])
            self._pulling = True

    def move(self, pointer: Pointer) -> None:
        if self._pulling:
            self._knots[-1, ::2] = 2 * self._knots[-1, 1] - pointer.place, pointer.place

    def release(self, pointer: Pointer) -> None:
        self._pulling = False

    def finish(self) -> None:
        knots = self._knots
        self._knots = self._knots[:0]
        self._pulling = False
        if len(knots) > 1:
            self.intents.drawn.emit(self._picture, knots)

    def draw(self, canvas: Canvas) -> None:
        if len(self._knots) and canvas.at.view == self._picture.view:
            ahead = [[canvas.pointer.place] * 3] if canvas.pointer and not self._pulling else np.empty((0, 3, 2))
            draw_knots(canvas.painter, np.concatenate([self._knots, ahead]), ACCENT, closed=False)


@dataclass
class _Drag:
    start: Pointer
    end: Pointer
    spline: int | None = None
    """With none, the whole mask is dragged."""
    part: tuple[int, int] | None = None
    """A knot, and 1 for its point or else one of its handles. With none, the whole shape is dragged."""

    def applied(self, knots: np.ndarray) -> np.ndarray:
        by = self.end.place - self.start.place
        knots = knots.copy()
        if not self.part:
            return knots + by
        knot = knots[self.part[0]]
        side = self.part[1]
        if side == 1 and not self.start.alt:
            knot += by
        elif side == 1:  # Alt pulls fresh handles out of a point.
            knot[::2] = knot[1] - by, knot[1] + by
        else:
            knot[side] += by
            if not self.start.alt:
                away = knot[1] - knot[side]
                knot[2 - side] = knot[1] + away * np.hypot(*knot[2 - side] - knot[1]) / (np.hypot(*away) + 1e-9)
        return knots


class Adjusting(Tool):
    cursor = Qt.CursorShape.ArrowCursor
    _drag: _Drag | None = None

    def _shapes(self, at: ViewFrame) -> dict[int, np.ndarray]:
        return mask.all_knots(at) if (mask := self.state.drawn_mask) else {}

    def press(self, pointer: Pointer) -> None:
        shapes = self._shapes(pointer.at)
        for index, knots in shapes.items():
            point = pointer.nearest(knots[:, 1])
            handle = pointer.nearest(knots[:, :3])
            if pointer.control and point is not None:
                self.intents.knot_removed.emit(index, point)
            elif pointer.control and (place := pointer.nearest(splines.outline(knots), 12)) is not None:
                self.intents.knot_added.emit(index, place)
            elif handle is not None:
                self._drag = _Drag(pointer, pointer, index, divmod(handle, 3) if point is None else (point, 1))
            else:
                continue
            return
        spot = Box.around(pointer.place[None])
        under = (index for index, knots in shapes.items() if covers(crisp_matte(knots, spot), pointer.place))
        self._drag = None if pointer.control else _Drag(pointer, pointer, next(under, None))

    def move(self, pointer: Pointer) -> None:
        if self._drag:
            self._drag.end = pointer

    def release(self, pointer: Pointer) -> None:
        drag = self._drag
        self._drag = None
        if not drag or np.hypot(*(by := pointer.place - drag.start.place)) * pointer.zoom < 1:
            return
        if drag.spline is None:
            self.intents.moved.emit(drag.start.at, by)
        elif (knots := self._shapes(drag.start.at).get(drag.spline)) is not None:
            self.intents.posed.emit(drag.start.at, drag.spline, drag.applied(knots))

    def draw(self, canvas: Canvas) -> None:
        drag = self._drag if self._drag and self._drag.start.at.view == canvas.at.view else None
        for index, knots in self._shapes(canvas.at).items():
            draw_knots(canvas.painter, drag.applied(knots) if drag and drag.spline in (index, None) else knots, ACCENT)
        if drag and drag.spline is None:
            canvas.painter.setPen(pen(ACCENT, 2))
            canvas.painter.drawLine(QLineF(*drag.start.place, *drag.end.place))
