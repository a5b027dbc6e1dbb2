"""Selecting, isolating, splitting and merging clusters, and moving tracks between them."""

import numpy as np
from PyQt6.QtCore import Qt

from twinplate.widgets.overlays import MARKER_RADIUS, draw_clicks
from twinplate.widgets.tools.gesture import Gesture, Shape
from twinplate.widgets.tools.tool import Canvas, Pointer, Tool

LONGEST_CLICK = 6
"""Pixels on the screen. What moves farther is a drag, even if it starts on a marker."""
_DRAGGED_SHAPES: dict[str, Shape] = {"merge": "rectangle", "gather": "lasso"}


def _marker(pointer: Pointer) -> int | None:
    index = pointer.nearest(np.array(list(pointer.markers.values())), MARKER_RADIUS + 5)
    return None if index is None else list(pointer.markers)[index]


class Picking(Tool):
    cursor = Qt.CursorShape.ArrowCursor
    _gesture: Gesture | None = None

    def press(self, pointer: Pointer) -> None:
        if shape := _DRAGGED_SHAPES.get(self.state.view.tool):
            self._gesture = Gesture(pointer.at, shape, 8 / pointer.zoom, False)
        else:
            self._click(pointer)

    def _click(self, pointer: Pointer) -> None:
        tool = self.state.view.tool
        selected = self.state.view.cluster
        marker = _marker(pointer)
        if tool == "split":
            if marker is not None:
                self.intents.split.emit(marker)
        elif (tool == "merge" or pointer.shift) and len({selected, marker} - {None}) == 2:
            self.intents.merged.emit([selected, marker])
        else:
            self.state.change(cluster=marker)

    def move(self, pointer: Pointer) -> None:
        if self._gesture:
            self._gesture.extend(pointer)
        self.state.change(hovered=None if self._gesture else _marker(pointer))

    def release(self, pointer: Pointer) -> None:
        gesture = self._gesture
        self._gesture = None
        if not gesture:
            return
        is_click = np.ptp(gesture.stroke.points, axis=0).max() * pointer.zoom < LONGEST_CLICK
        if is_click and _marker(pointer) is not None:
            self._click(pointer)
        elif self.state.view.tool == "gather":
            self.intents.gathered.emit(gesture.at, gesture.lasso_or_scribble)
        else:
            low, high = np.sort(gesture.stroke.points[[0, -1]], axis=0)
            if len(inside := [n for n, spot in pointer.markers.items() if ((low <= spot) & (spot <= high)).all()]) > 1:
                self.intents.merged.emit(inside)
            else:
                self.state.change(cluster=next(iter(inside), None))

    def draw(self, canvas: Canvas) -> None:
        if self._gesture and self._gesture.at.view == canvas.at.view:
            self._gesture.draw(canvas.painter)


class IsolatingTool(Tool):
    """Clicks add up on the selected cluster, in any frame and eye, and ride on their tracks."""

    def press(self, pointer: Pointer) -> None:
        if ((pointer.place >= 0) & (pointer.place < self.state.shot.size)).all():
            self.intents.isolated.emit(pointer.at, pointer.place, not pointer.alt)

    def finish(self) -> None:
        if self.state.view.tool == "isolate":  # The next tool wants the selection.
            self.state.change(cluster=None)

    def compose(self, canvas: Canvas) -> None:
        if clusters := self.state.project.clusters:
            alive, points = clusters.tracks.at(self.state.shot.views.index(canvas.at.view), canvas.at.frame)
            on, off = (np.isin(alive, clusters.clicked(self.state.view.cluster, on=on)) for on in (True, False))
            draw_clicks(canvas.painter, clusters.tracks.xy[points[on]], clusters.tracks.xy[points[off]])
