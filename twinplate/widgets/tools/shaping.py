"""Drawing Bézier shapes, and adjusting them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from PyQt6.QtCore import QLineF, Qt

from twinplate.core.document.masks import Mask
from twinplate.core.geometry import Box, covers
from twinplate.core.roto import splines
from twinplate.widgets.overlays import draw_knots, pen
from twinplate.widgets.style import ACCENT
from twinplate.widgets.tools.tool import Canvas, Tool, Touch


class Pen(Tool):
    """A click makes a corner and a drag a curve. A click on the first point closes the shape."""

    _knots = np.empty((0, 3, 2))
    _picture = "", 0
    _pulling = False

    @property
    def is_busy(self) -> bool:
        return bool(len(self._knots))

    def press(self, touch: Touch) -> None:
        if len(self._knots) > 1 and touch.nearest(self._knots[0, 1]) is not None:
            self.finish()
        elif not len(self._knots) or touch.view == self._picture[0]:
            self._picture = self._picture if len(self._knots) else (touch.view, touch.frame)
            self._knots = np.concatenate([self._knots, [[touch.place] * 3]])
            self._pulling = True

    def move(self, touch: Touch) -> None:
        if self._pulling:
            self._knots[-1, ::2] = 2 * self._knots[-1, 1] - touch.place, touch.place

    def release(self, touch: Touch) -> None:
        self._pulling = False

    def finish(self) -> None:
        knots = self._knots
        self._knots = self._knots[:0]
        self._pulling = False
        if len(knots) > 1:
            self.intents.drawn.emit(*self._picture, knots)

    def draw(self, canvas: Canvas) -> None:
        if len(self._knots) and canvas.view == self._picture[0]:
            ahead = [[canvas.pointer.place] * 3] if canvas.pointer and not self._pulling else np.empty((0, 3, 2))
            draw_knots(canvas.painter, np.concatenate([self._knots, ahead]), ACCENT, closed=False)


@dataclass
class _Drag:
    start: Touch
    end: Touch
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

    def _shapes(self, view: str, frame: int) -> dict[int, np.ndarray]:
        return mask.all_knots(view, frame) if isinstance(mask := self.state.mask, Mask) else {}

    def press(self, touch: Touch) -> None:
        shapes = self._shapes(*touch[:2])
        for index, knots in shapes.items():
            point = touch.nearest(knots[:, 1])
            handle = touch.nearest(knots)
            if touch.control and point is not None:
                self.intents.knot_removed.emit(index, point)
            elif touch.control and (place := touch.nearest(splines.outline(knots), 12)) is not None:
                self.intents.knot_added.emit(index, place)
            elif handle is not None:
                self._drag = _Drag(touch, touch, index, divmod(handle, 3) if point is None else (point, 1))
            else:
                continue
            return
        spot = Box.around(touch.place[None])
        under = (index for index, knots in shapes.items() if covers(splines.matte_of(knots, spot), touch.place))
        self._drag = None if touch.control else _Drag(touch, touch, next(under, None))

    def move(self, touch: Touch) -> None:
        if self._drag:
            self._drag.end = touch

    def release(self, touch: Touch) -> None:
        drag = self._drag
        self._drag = None
        if not drag or np.hypot(*(by := touch.place - drag.start.place)) * touch.zoom < 1:
            return
        if drag.spline is None:
            self.intents.moved.emit(*drag.start[:2], by)
        elif (knots := self._shapes(*drag.start[:2]).get(drag.spline)) is not None:
            self.intents.posed.emit(*drag.start[:2], drag.spline, drag.applied(knots))

    def draw(self, canvas: Canvas) -> None:
        drag = self._drag if self._drag and self._drag.start.view == canvas.view else None
        for index, knots in self._shapes(canvas.view, canvas.frame).items():
            draw_knots(canvas.painter, drag.applied(knots) if drag and drag.spline in (index, None) else knots, ACCENT)
        if drag and drag.spline is None:
            canvas.painter.setPen(pen(ACCENT, 2))
            canvas.painter.drawLine(QLineF(*drag.start.place, *drag.end.place))
