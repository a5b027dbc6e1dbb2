"""The viewer: a pane for each eye, with overlays, and the tools that work in it."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from PyQt6.QtCore import QPointF, QRectF, Qt, pyqtSignal
from PyQt6.QtGui import QColor, QMouseEvent, QPainter
from PyQt6.QtWidgets import QHBoxLayout, QWidget

from twinplate.core.geometry import Matte
from twinplate.core.project.scene import Scene
from twinplate.core.roto.masks import Mask
from twinplate.core.roto.strokes import Stroke
from twinplate.widgets import overlays
from twinplate.widgets.gesture import Gesture, Shape
from twinplate.widgets.pane import Camera, Pane
from twinplate.widgets.pictures import Pictures, Screened, Wish
from twinplate.widgets.state import State
from twinplate.widgets.style import ROLE_COLOURS, translucent

READ_AHEAD = 8
PAINT_SHAPES: dict[str, Shape] = {"brush": "brush", "eraser": "brush", "rectangle": "rectangle", "lasso": "lasso"}


class Viewer(QWidget):
    """It keeps a frame on screen, with that frame's own overlays, until the next is ready."""

    split = pyqtSignal(int)
    merged = pyqtSignal(list)
    painted = pyqtSignal(str, int, Stroke)
    gathered = pyqtSignal(str, int, Stroke)

    def __init__(self, state: State, pictures: Pictures, fill_of: Callable[[str, int], str | None]) -> None:
        super().__init__()
        self._state, self._pictures, self._fill_of = state, pictures, fill_of
        self.camera = Camera()
        self.panes = [Pane(self.camera), Pane(self.camera)]
        self._shown: dict[Pane, tuple[Wish, Screened]] = {}
        self._mattes: dict[tuple[str, int], list[Matte | None]] = {}
        self._gesture: Gesture | None = None
        self._sizing: tuple[float, float] | None = None
        self._pointer: tuple[Pane, QPointF] | None = None
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(2)
        for pane in self.panes:
            layout.addWidget(pane, 1)
            pane.painting.connect(self._draw)
            pane.pressed.connect(self._press)
            pane.dragged.connect(self._move)
            pane.released.connect(self._release)
            pane.left.connect(self._leave)
        state.opened.connect(self._open)
        state.edited.connect(self._mattes.clear)
        for signal in (state.edited, state.viewed, pictures.arrived):
            signal.connect(self.refresh)

    def _open(self) -> None:
        self._shown.clear()
        self._gesture = None
        self._pictures.open(Scene(self._state.project, self._state.shot))
        self.camera.reset(self._state.shot.size, self._state.shot.pixel_aspect)

    def _wishes(self, frame: int) -> list[Wish]:
        state, result = self._state, self._state.view.result
        computed = tuple(mask for mask in state.project.masks if not isinstance(mask, Mask))
        fills = [tuple(self._fill_of(view, frame) if result else None for view in views) for views in state.panes]
        return [
            Wish(frame, *pane, computed, state.view.tint, state.project.look)
            for pane in zip(state.panes, fills, strict=True)
        ]

    @property
    def is_current(self) -> bool:
        """Whether the screen has caught up with the view."""
        return [wish for wish, _ in self._shown.values()] == self._wishes(self._state.view.frame)

    def refresh(self) -> None:
        state = self._state
        frames, wishes = state.shot.frames, self._wishes(state.view.frame)
        ahead = min(READ_AHEAD, 2**27 // (state.shot.size[0] * state.shot.size[1] * 6))
        nearby = [frames[(state.view.frame + step - frames[0]) % len(frames)] for step in (*range(ahead + 1), -1)]
        self._pictures.want([wish for frame in nearby for wish in self._wishes(frame)])
        ready = [(wish, picture) for wish in wishes if (picture := self._pictures.get(wish))]
        if len(ready) == len(wishes) and not self.is_current:
            self._shown = dict(zip(self.panes, ready, strict=False))
            self._mattes.clear()
            for pane, (wish, picture) in self._shown.items():
                pane.views = wish.views
                pane.show_picture(picture.rgb)
        self.panes[1].setVisible(len(self._shown or wishes) == 2)
        painting = state.view.tool in PAINT_SHAPES
        for pane in self.panes:
            pane.viewport().setCursor(Qt.CursorShape.CrossCursor if painting else Qt.CursorShape.ArrowCursor)
            pane.viewport().update()

    def markers(self, pane: Pane) -> dict[int, QPointF]:
        """Where each cluster's marker is on the screen."""
        state, clusters = self._state, self._state.project.clusters
        if not (clusters and pane in self._shown and state.view.overlays and state.view.tracks):
            return {}
        wish, placed = self._shown[pane][0], dict[int, QPointF]()
        for number, centroid in clusters.centroids(state.shot.views.index(wish.views[0]), wish.frame).items():
            spot = pane.to_screen.map(QPointF(*map(float, centroid)))
            while any((spot - other).manhattanLength() < 2 * overlays.MARKER_RADIUS for other in placed.values()):
                spot += QPointF(overlays.MARKER_RADIUS, 0)  # So that every marker can be clicked.
            placed[number] = spot
        return placed

    def _marker_at(self, pane: Pane, position: QPointF) -> int | None:
        away = {n: np.hypot((spot - position).x(), (spot - position).y()) for n, spot in self.markers(pane).items()}
        return min((n for n in away if away[n] < overlays.MARKER_RADIUS + 5), key=away.__getitem__, default=None)

    def _draw(self, pane: Pane, painter: QPainter) -> None:
        if pane not in self._shown:
            return
        state, view, clusters = self._state, self._state.view, self._state.project.clusters
        wish, picture = self._shown[pane]
        place = wish.views[0], wish.frame
        if view.matte or (view.overlays and view.masks):
            if place not in self._mattes:
                ready, box = dict(zip(wish.computed, picture.computed, strict=True)), state.shot.box
                self._mattes[place] = [
                    m.matte(*place, box) if isinstance(m, Mask) else ready.get(m) for m in state.project.masks
                ]
            self._draw_mattes(painter, self._mattes[place], filled=bool(wish.fills[0]))
        pointer = self._pointer[1] if self._pointer and self._pointer[0] is pane else None
        if clusters and view.overlays and view.tracks and not view.matte:
            # Hovering with the split tool shows the split as it would be.
            preview = view.tool == "split" and view.hovered in clusters.numbers
            shown = clusters.split(view.hovered) if preview and view.hovered is not None else clusters
            bright = {view.hovered, clusters.spare_number} if preview else {view.cluster} - {None}
            overlays.draw_tracks(painter, shown, state.shot.views.index(place[0]), wish.frame, bright)
            overlays.draw_markers(painter, self.markers(pane), dict(clusters.names), view.cluster, view.hovered)
        if self._gesture and self._gesture.view == place[0]:
            self._gesture.draw(painter)
        if pointer and PAINT_SHAPES.get(view.tool) == "brush":
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setBrush(Qt.BrushStyle.NoBrush)
            for colour, width in (("black", 3), ("white", 1)):
                painter.setPen(overlays.pen(QColor(colour), width))
                painter.drawEllipse(pane.to_picture(pointer), view.radius, view.radius)

    def _draw_mattes(self, painter: QPainter, mattes: list[Matte | None], *, filled: bool) -> None:
        view, size = self._state.view, self._state.shot.size
        if view.matte:
            painter.fillRect(QRectF(-0.5, -0.5, *size), QColor("black"))
        for index, (mask, matte) in enumerate(zip(self._state.project.masks, mattes, strict=True)):
            if matte and view.matte and mask.role == "remove":
                overlays.draw_matte(painter, matte, QColor("white"), 1, outline=False)
            elif matte:  # Over a finished fill only the outline is drawn, so that the fill can be judged.
                colour = translucent(ROLE_COLOURS[mask.role], 255 if index == view.mask else 120)
                overlays.draw_matte(painter, matte, colour, 0 if filled else 0.35 * colour.alphaF())

    def _press(self, pane: Pane, event: QMouseEvent) -> None:
        if pane not in self._shown:
            return
        state, wish, keys = self._state, self._shown[pane][0], event.modifiers()
        tool, marker = state.view.tool, self._marker_at(pane, event.position())
        if PAINT_SHAPES.get(tool) == "brush" and keys & Qt.KeyboardModifier.ControlModifier:
            self._sizing = event.position().x(), state.view.radius
        elif tool in PAINT_SHAPES or (tool == "merge" and marker is None):
            erase = tool == "eraser" or bool(keys & Qt.KeyboardModifier.AltModifier)
            self._gesture = Gesture(
                wish.views[0], wish.frame, PAINT_SHAPES.get(tool, "rectangle"), state.view.radius, erase
            )
        elif tool == "gather" and marker is None:
            self._gesture = Gesture(wish.views[0], wish.frame, "lasso", 8 / pane.zoom, erase=False)
        elif tool == "split":
            if marker is not None:
                self.split.emit(marker)
        elif (tool == "merge" or keys & Qt.KeyboardModifier.ShiftModifier) and len(
            {state.view.cluster, marker} - {None}
        ) == 2:
            self.merged.emit([state.view.cluster, marker])
        else:
            state.change(cluster=marker)
        self._move(pane, event)

    def _move(self, pane: Pane, event: QMouseEvent) -> None:
        if self._sizing:
            start, radius = self._sizing
            self._state.change(radius=max(1, radius + (event.position().x() - start) / pane.zoom))
        else:
            self._pointer = pane, event.position()
        if self._gesture:
            self._gesture.extend(pane.to_picture(event.position()))
        hovered = (
            None if self._gesture or self._state.view.tool in PAINT_SHAPES else self._marker_at(pane, event.position())
        )
        self._state.change(hovered=hovered)
        pane.viewport().update()

    def _release(self, pane: Pane, event: QMouseEvent) -> None:
        self._move(pane, event)
        gesture, self._gesture, self._sizing = self._gesture, None, None
        if gesture and self._state.view.tool == "merge":
            area = pane.to_screen.map(overlays.polygon(gesture.stroke.outline)).boundingRect()
            if len(inside := [number for number, spot in self.markers(pane).items() if area.contains(spot)]) > 1:
                self.merged.emit(inside)
            else:
                self._state.change(cluster=next(iter(inside), None))
        elif gesture and self._state.view.tool == "gather":
            self.gathered.emit(gesture.view, gesture.frame, gesture.lasso_or_scribble)
        elif gesture:
            self.painted.emit(gesture.view, gesture.frame, gesture.stroke)

    def _leave(self) -> None:
        self._pointer = None
        if self._state.is_open:
            self._state.change(hovered=None)
        for pane in self.panes:
            pane.viewport().update()
