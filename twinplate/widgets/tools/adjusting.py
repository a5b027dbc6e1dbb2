"""Selecting shapes and their points, and dragging them."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from PyQt6.QtCore import QLineF, Qt

from twinplate.core.document.drawn_mask import DrawnMask
from twinplate.core.extent import ViewFrame
from twinplate.core.geometry import Box, covers, translation
from twinplate.core.roto.splines import FEATHER, HANDLES, POINT, outline
from twinplate.core.shapes import editing
from twinplate.core.shapes.rendering import crisp_matte
from twinplate.widgets.overlays import pen
from twinplate.widgets.shape_overlays import draw_knots, draw_shapes
from twinplate.widgets.state import NOTHING
from twinplate.widgets.style import ACCENT
from twinplate.widgets.tools.cage import Cage
from twinplate.widgets.tools.gesture import Gesture
from twinplate.widgets.tools.shaping import LEAST_DRAG
from twinplate.widgets.tools.tool import Canvas, Pointer, Tool

Shapes = dict[int, np.ndarray]
"""Knots, by their shape's place in the mask."""
_NEAR_OUTLINE = 12
"""Pixels on the screen."""


@dataclass
class _Drag:
    start: Pointer
    end: Pointer
    shapes: Callable[[Pointer], Shapes] | None = None
    """Those that it changes, given where the pointer is. With none, the whole mask is dragged."""
    matrix: Callable[[Pointer], np.ndarray] | None = None
    """What becomes of the cage."""
    clicked: Callable[[], object] | None = None
    """What it does if it turns out to be a click."""
    snaps: bool = False
    begun: bool = False


def _nearest(pointer: Pointer, places: Shapes, within: float = 8) -> tuple[int, int] | None:
    """A shape and a place among its (N, 2) positions. Where several are as near, the shape on top wins."""
    order = sorted(places, reverse=True)
    found = pointer.nearest(np.concatenate([np.empty((0, 2)), *(places[index] for index in order)]), within)
    for index in order if found is not None else ():
        assert found is not None
        if found < len(places[index]):
            return index, found
        found -= len(places[index])
    return None


class Adjusting(Tool):
    cursor = Qt.CursorShape.ArrowCursor
    _drag: _Drag | None = None
    _marquee: Gesture | None = None
    _known: tuple[DrawnMask | None, dict[ViewFrame, Shapes]] = None, {}

    @property
    def is_busy(self) -> bool:
        return bool(self._drag or self._marquee)

    def _shapes(self, at: ViewFrame) -> Shapes:
        """Kept for the frame on screen, since every move of the pointer draws them."""
        if not (mask := self.state.drawn_mask):
            return {}
        known = self._known[1] if mask is self._known[0] else {}
        if at not in known:
            known = {other: shapes for other, shapes in known.items() if other.frame == at.frame}
            self._known = mask, known | {at: mask.all_knots(at)}
        return self._known[1][at]

    def _is_closed(self, index: int) -> bool:
        return not (mask := self.state.drawn_mask) or mask.splines[index].style.closed

    def _selected(self, at: ViewFrame) -> Shapes:
        selection = self.state.selection
        return {index: knots for index, knots in self._shapes(at).items() if index in selection}

    def _cage(self, at: ViewFrame, zoom: float) -> Cage | None:
        chosen = self.state.selection
        is_whole = not self.state.view.selection.points
        places = [
            outline(knots, closed=self._is_closed(index), steps=8) if is_whole else knots[chosen[index], POINT]
            for index, knots in self._selected(at).items()
        ]
        points = np.concatenate([np.empty((0, 2)), *places])
        return Cage.around(points, zoom, self.state.shot.pixel_aspect) if len(points) > 1 else None

    def _warping(self, pointer: Pointer, matrix: Callable[[Pointer], np.ndarray]) -> _Drag:
        """Of all that is selected."""
        before = self._selected(pointer.at)
        weights = self.state.weights(before)

        def shapes(end: Pointer) -> Shapes:
            now = matrix(end)
            return {index: editing.warped(knots, weights[index], now) for index, knots in before.items()}

        return _Drag(pointer, pointer, shapes, matrix)

    def _moving(self, pointer: Pointer) -> _Drag:
        return self._warping(pointer, lambda end: translation(*(end.place - pointer.place)))

    def _pulling(self, pointer: Pointer, index: int, knot: int, part: int) -> _Drag:
        """A handle or a feather or, from the point itself, fresh handles."""
        before = self._shapes(pointer.at)[index]

        def shapes(end: Pointer) -> Shapes:
            knots = before.copy()
            by = end.place - pointer.place
            if part == POINT:
                knots[knot, HANDLES] = knots[knot, POINT] + np.array([-by, by])
            elif part == FEATHER:
                knots[knot, FEATHER] = knots[knot, POINT if pointer.control else FEATHER] + by
            else:
                knots = editing.with_handle(knots, knot, part, knots[knot, part] + by, alone=pointer.alt)
            return {index: knots}

        return _Drag(pointer, pointer, shapes)

    def _press_point(self, pointer: Pointer, index: int, knot: int) -> _Drag | None:
        selection = self.state.view.selection
        points = selection.points if self.state.selection else frozenset()
        if pointer.shift:
            self.state.select(points=points ^ {(index, knot)})
            return None
        if (index, knot) not in points:
            self.state.select(points={(index, knot)})
        if pointer.control:
            drag = self._pulling(pointer, index, knot, FEATHER)
            drag.clicked = lambda: self.intents.knot_removed.emit(index, knot)
        elif pointer.alt:
            drag = self._pulling(pointer, index, knot, POINT)
        else:
            drag = self._moving(pointer)
            drag.clicked = lambda: self.state.select(points={(index, knot)})
            drag.snaps = True
        return drag

    def _press_shape(self, pointer: Pointer, index: int) -> _Drag | None:
        shapes = set(self.state.selection)
        if pointer.shift:
            self.state.select(shapes ^ {index})
            return None
        self.state.select(shapes if index in shapes else {index})
        drag = self._moving(pointer)
        drag.clicked = lambda: self.state.select({index})
        return drag

    def _shape_under(self, pointer: Pointer) -> int | None:
        """Of those that enclose it, the smallest, which could not be reached otherwise."""
        spot = Box.around(pointer.place[None])
        shapes = self._shapes(pointer.at)
        under = [
            i for i, knots in shapes.items() if self._is_closed(i) and covers(crisp_matte(knots, spot), pointer.place)
        ]
        return min(reversed(under), key=lambda index: abs(editing.area(outline(shapes[index]))), default=None)

    def _is_on_paint(self, pointer: Pointer) -> bool:
        mask = self.state.drawn_mask
        return bool(mask and covers(mask.draft(pointer.at, self.state.shot.box), pointer.place))

    def _grab(self, pointer: Pointer) -> _Drag | None:
        """The smallest thing under the pointer goes first."""
        shapes = self._shapes(pointer.at)
        selected = self._selected(pointer.at)
        if near := _nearest(pointer, {index: knots.reshape(-1, 2) for index, knots in selected.items()}):
            index, (knot, part) = near[0], divmod(near[1], FEATHER + 1)
            if np.abs(shapes[index][knot, part] - shapes[index][knot, POINT]).max() * pointer.zoom < LEAST_DRAG:
                part = POINT
            return (
                self._press_point(pointer, index, knot) if part == POINT else self._pulling(pointer, index, knot, part)
            )
        if near := _nearest(pointer, {index: knots[:, POINT] for index, knots in shapes.items()}):
            return self._press_point(pointer, *near)
        cage = self._cage(pointer.at, pointer.zoom)
        if cage and (grip := pointer.nearest(cage.grips)) is not None:
            return self._warping(pointer, lambda end: cage.matrix(grip, pointer, end))
        lines = {index: outline(knots, closed=self._is_closed(index)) for index, knots in shapes.items()}
        on_line = _nearest(pointer, lines, _NEAR_OUTLINE)
        if pointer.control:
            clicked = on_line and (lambda: self.intents.knot_added.emit(*on_line))
            return _Drag(pointer, pointer, clicked=clicked)
        if (
            not (pointer.alt or pointer.shift)
            and cage
            and self.state.view.selection.points
            and cage.holds(pointer.place)
        ):
            drag = self._moving(pointer)
            drag.clicked = self.state.select
            return drag
        on_stroke = on_line[0] if on_line and not self._is_closed(on_line[0]) else None
        if not pointer.alt and (under := self._shape_under(pointer) if on_stroke is None else on_stroke) is not None:
            return self._press_shape(pointer, under)
        if not (pointer.alt or pointer.shift) and self._is_on_paint(pointer):
            return _Drag(pointer, pointer)
        self._marquee = Gesture(pointer.at, "lasso" if pointer.alt else "rectangle", 0, False)
        return None

    def press(self, pointer: Pointer) -> None:
        self._drag = self._grab(pointer)

    def move(self, pointer: Pointer) -> None:
        if self._marquee:
            self._marquee.extend(pointer)
        elif drag := self._drag:
            drag.end = pointer
            drag.begun |= np.hypot(*(pointer.place - drag.start.place)) * pointer.zoom >= LEAST_DRAG

    def _select_within(self, marquee: Gesture, pointer: Pointer) -> None:
        fence = marquee.stroke.outline
        shapes = self._shapes(marquee.at).items()
        caught = {(i, int(k)) for i, knots in shapes for k in np.flatnonzero(editing.inside(knots[:, POINT], fence))}
        kept = self.state.view.selection if pointer.shift and self.state.selection else NOTHING
        self.state.select(points=kept.points | caught)

    def release(self, pointer: Pointer) -> None:
        drag, marquee = self._drag, self._marquee
        self._drag = self._marquee = None
        if marquee:
            self._select_within(marquee, pointer)
        elif drag and not drag.begun:
            if drag.clicked:
                drag.clicked()
        elif drag and drag.shapes:
            self.intents.posed.emit(drag.start.at, drag.shapes(pointer), drag.snaps)
        elif drag:
            self.intents.moved.emit(drag.start.at, pointer.place - drag.start.place)

    def compose(self, canvas: Canvas) -> None:
        if mask := self.state.drawn_mask:
            selection = self.state.selection
            onion = selection or range(len(mask.splines))
            draw_shapes(canvas.painter, mask, canvas.at, skip=selection, onion=onion if self.state.view.onion else ())

    def draw(self, canvas: Canvas) -> None:
        if not (self.state.view.overlays or self.is_busy):
            return
        painter = canvas.painter
        drag = self._drag if self._drag and self._drag.begun and self._drag.start.at == canvas.at else None
        shapes = self._selected(canvas.at)
        weights = self.state.weights(shapes) if self.state.view.selection.points else {}
        if drag and drag.shapes:
            shapes |= drag.shapes(drag.end)
        for index, knots in shapes.items():
            draw_knots(painter, knots, weights.get(index), closed=self._is_closed(index), plain=len(shapes) > 8)
        if (not drag or drag.matrix) and (cage := self._cage(canvas.at, canvas.zoom)):
            cage.draw(painter, drag.matrix(drag.end) if drag and drag.matrix else np.eye(3))
        if drag and not drag.shapes:
            painter.setPen(pen(ACCENT, 2))
            painter.drawLine(QLineF(*drag.start.place, *drag.end.place))
        if self._marquee and self._marquee.at.view == canvas.at.view:
            self._marquee.draw(painter)
