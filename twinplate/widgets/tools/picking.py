"""Selecting, splitting and merging clusters, and moving tracks between them."""

from __future__ import annotations

import numpy as np
from PyQt6.QtCore import Qt

from twinplate.widgets.overlays import MARKER_RADIUS
from twinplate.widgets.tools.gesture import Gesture
from twinplate.widgets.tools.tool import Canvas, Pointer, Tool


def _marker(pointer: Pointer) -> int | None:
    index = pointer.nearest(np.array(list(pointer.markers.values())), MARKER_RADIUS + 5)
    return None if index is None else list(pointer.markers)[index]


class Picking(Tool):
    cursor = Qt.CursorShape.ArrowCursor
    _gesture: Gesture | None = None

    def press(self, pointer: Pointer) -> None:
        tool = self.state.view.tool
        selected = self.state.view.cluster
        marker = _marker(pointer)
        if tool in ("merge", "gather") and marker is None:
            self._gesture = Gesture(pointer.at, "rectangle" if tool == "merge" else "lasso", 8 / pointer.zoom, False)
        elif tool == "split":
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
        if gesture and self.state.view.tool == "gather":
            self.intents.gathered.emit(gesture.at, gesture.lasso_or_scribble)
        elif gesture:
            low, high = np.sort(gesture.stroke.points[[0, -1]], axis=0)
            if len(inside := [n for n, spot in pointer.markers.items() if ((low <= spot) & (spot <= high)).all()]) > 1:
                self.intents.merged.emit(inside)
            else:
                self.state.change(cluster=next(iter(inside), None))

    def draw(self, canvas: Canvas) -> None:
        if self._gesture and self._gesture.at.view == canvas.at.view:
            self._gesture.draw(canvas.painter)
