"""The viewer: a pane for each eye, with overlays, and the tool that works in it."""

import itertools
import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from PyQt6.QtCore import QPointF, QRectF, Qt, pyqtSignal
from PyQt6.QtGui import QColor, QImage, QMouseEvent, QPainter, QResizeEvent, QTransform
from PyQt6.QtWidgets import QBoxLayout, QHBoxLayout, QWidget

from twinplate.core.document.surfacing import untracked
from twinplate.core.extent import ViewFrame
from twinplate.core.geometry import Box, transform, translation
from twinplate.core.media.naming import RIGHT
from twinplate.widgets import overlays, surface_overlays
from twinplate.widgets.results import Results
from twinplate.widgets.state import State, View
from twinplate.widgets.style import STATE_COLOURS, TEXT
from twinplate.widgets.tools.adjusting import Adjusting
from twinplate.widgets.tools.brushes import Brush
from twinplate.widgets.tools.painting import ColourBrush, CopyingBrush, PaintBrush
from twinplate.widgets.tools.picking import IsolatingTool, Picking
from twinplate.widgets.tools.pointing import PointingTool
from twinplate.widgets.tools.shaping import Pen, Primitive
from twinplate.widgets.tools.surfaces import Cornering, MarkerBox, WireLine
from twinplate.widgets.tools.tool import Canvas, Intents, Pointer, Tool
from twinplate.widgets.viewer import loupe
from twinplate.widgets.viewer.frame_cache import FrameCache
from twinplate.widgets.viewer.pane import Camera, Pane, image_of
from twinplate.widgets.viewer.pane_contents import (
    READ_AHEAD,
    WITH_FILL,
    PaneContent,
    ViewSnapshot,
    draw_masks,
    draw_picture,
)

MOST_TRAILS = 3000
"""While playing, more tracks than this are drawn as points alone."""
STACKING_GAIN = 1.1
"""Eyes are stacked if that shows them so much larger."""
TOOLS: dict[str, type[Tool]] = {"isolate": IsolatingTool, "point": PointingTool, "pen": Pen, "adjust": Adjusting}
TOOLS |= {"clone": CopyingBrush, "heal": CopyingBrush, "colour": ColourBrush, "blur": PaintBrush}
TOOLS |= {"wire": Pen, "ellipse": Primitive, "box": Primitive}
TOOLS |= {"patch": Cornering, "markers": MarkerBox, "rig": WireLine}
TOOLS |= dict.fromkeys(("select", "split", "merge", "gather"), Picking)
TOOLS |= dict.fromkeys(("brush", "eraser", "rectangle", "lasso"), Brush)


class _Shown(NamedTuple):
    content: PaneContent
    pictures: list[np.ndarray]


class Viewer(QWidget):
    """It keeps a frame on screen, with that frame's own overlays, until the next is ready."""

    probed = pyqtSignal(str)
    """The pixel under the pointer, in words."""
    zoomed = pyqtSignal(float)
    """The screen's pixels for each of the picture's."""

    def __init__(self, state: State, results: Results, frame_cache: FrameCache) -> None:
        super().__init__()
        self._state = state
        self._results = results
        self._frame_cache = frame_cache
        self.camera = Camera()
        self.intents = Intents()
        self.panes = [Pane(self.camera), Pane(self.camera)]
        self.tool: Tool = Picking(state, self.intents)
        self._shown: dict[Pane, _Shown] = {}
        self._markers: dict[Pane, dict[int, QPointF]] = {}
        self._pointer: tuple[Pane, Pointer] | None = None
        self._wiping = False
        self.is_current = False
        self._badged = ""
        layout = self._layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(2)
        for pane in self.panes:
            layout.addWidget(pane, 1)
            pane.composing.connect(self._compose)
            pane.painting.connect(self._paint)
            pane.pressed.connect(self._press)
            pane.dragged.connect(self._move)
            pane.released.connect(self._release)
            pane.left.connect(self._leave)
        state.opened.connect(self._open)
        state.viewed.connect(self._follow_view)
        state.edited.connect(self._redraw)
        self.camera.moved.connect(self._redraw)
        results.changed.connect(self._follow_results)
        frame_cache.arrived.connect(lambda: self._probe() if self.is_current else self._catch_up())

    def _open(self) -> None:
        self._shown.clear()
        self._pointer = None
        self._badged = ""
        self.drop_gesture()
        self.camera.reset(self._state.shot.size, self._state.shot.pixel_aspect)

    def _lay_out_eyes(self) -> None:
        view = self._state.view
        width = self.camera.size[0] * self.camera.pixel_aspect
        height = self.camera.size[1]
        beside = min(self.width() / 2 / width, self.height() / height)
        above = min(self.width() / width, self.height() / 2 / height)
        stacks = view.stacks and view.arrangement == "pair" and above > STACKING_GAIN * beside
        self._layout.setDirection(QBoxLayout.Direction.TopToBottom if stacks else QBoxLayout.Direction.LeftToRight)

    def resizeEvent(self, _: QResizeEvent | None) -> None:
        self._lay_out_eyes()

    def drop_gesture(self) -> bool:
        """Whether there was one."""
        old = self.tool
        self.tool = TOOLS[self._state.view.tool](self._state, self.intents)
        for pane in self.panes:
            pane.setCursor(self.tool.cursor)
            pane.update()
        return old.is_busy

    def _follow_view(self, before: View) -> None:
        if before.tool != self._state.view.tool:
            old = self.tool
            self.drop_gesture()
            old.finish()
        if before.flat != self._state.view.flat:
            self._frame_surface()
        self._lay_out_eyes()
        self._redraw()

    def _frame_surface(self) -> None:
        """A flattened surface fills half of the pane."""
        mask = self._state.surface_mask
        if not (self._state.view.flat and mask and mask.surface):
            self.camera.fit()
            return
        width, height = mask.surface.size
        zoom = min(self.panes[0].width() / width, self.panes[0].height() / height) / 2
        self.camera.look(self.camera.frame.center(), zoom)

    def _follow_results(self) -> None:
        if self._state.is_open:
            if self._badged != self._results.state_of(self._state.view.frame):
                self._redraw()
            else:
                self._catch_up()

    def _redraw(self) -> None:
        if self._state.is_open:
            self._markers.clear()
            self._catch_up()
            for pane in self.panes:
                pane.recompose()
            self.zoomed.emit(self.panes[0].zoom * self.devicePixelRatioF())

    def _snapshot(self) -> ViewSnapshot:
        """A picture is halved for as long as it still has a pixel for each of the screen's. A loupe needs all.

        One that is shrunk to fit the pane is then made just that large.
        """
        pane = self.panes[0]
        density = pane.zoom * self.devicePixelRatioF() * max(self.camera.pixel_aspect, 1)
        density = 1 if self._state.view.loupe else density
        fitted = None
        if density < 1 and not self.camera.zoom:
            size = (pane.lens.mapRect(self.camera.frame).size() * self.devicePixelRatioF()).toSize()
            fitted = max(size.width(), 1), max(size.height(), 1)
        return ViewSnapshot(self._state, self._results, 2 ** int(np.clip(-math.log2(density), 0, 3)), fitted)

    def cached(self, frames: range) -> list[bool]:
        snapshot = self._snapshot()
        held = self._frame_cache.held
        likely = self._frame_cache.frames()  # In a long shot most are not, and need no closer look.
        return [frame in likely and all(screen in held for screen in snapshot.pictures(frame)) for frame in frames]

    def _catch_up(self) -> None:
        self._frame_cache.turn_to(self._state.shot)
        snapshot = self._snapshot()
        view = self._state.view
        contents = snapshot.contents(view.frame)
        self.panes[1].setVisible(len(contents) == 2)
        pictures = [[self._frame_cache.get(screen) for screen in content.screens] for content in contents]
        self.is_current = all(picture is not None for some in pictures for picture in some)
        if self.is_current and contents != [shown.content for shown in self._shown.values()]:
            self._shown = {
                pane: _Shown(*one) for pane, one in zip(self.panes, zip(contents, pictures, strict=True), strict=False)
            }
            self._markers.clear()
            for pane in self._shown:
                pane.recompose()
        for pane, (content, _) in self._shown.items():
            pane.steadying = self._steadying(content)
            pane.playing = bool(view.playing)
        # Half of the room, or reading ahead would push out the frame on screen.
        size = sum(picture.nbytes for shown in self._shown.values() for picture in shown.pictures)
        room = int(self._frame_cache.held.maxsize) // (2 * size) if size and self.is_current else 1
        probed = [self._shown[self._pointer[0]].content.eye] if self._is_probing and self._pointer else []
        count = max(min(room, READ_AHEAD if view.playing else len(view.span)), 1)
        self._frame_cache.request(itertools.chain(probed * self.is_current, snapshot.renderings(count)))
        self._probe()

    def _steadying(self, content: PaneContent) -> QTransform:
        """From the footage's pixels, in which overlays and tools work, to where they are shown."""
        if content.eye.steadying:
            matrix = np.linalg.inv(content.eye.steadying[0].matrix)
        elif self._state.view.flat and (mask := self._state.surface_mask) and mask.surface:
            to_middle = translation(*np.subtract(self.camera.size, mask.surface.size) / 2)
            matrix = to_middle @ np.linalg.inv(mask.pose(content.eye.at))
        elif steady := self._state.view.steady:
            eye = content.eye.at.view == RIGHT
            motion, held_frame = steady
            matrix = motion.between((eye, content.eye.at.frame), (eye, held_frame))
        else:
            return QTransform()
        return surface_overlays.qt_transform(matrix)

    @property
    def _is_probing(self) -> bool:
        return bool(self._pointer and self._pointer[0] in self._shown and not self._state.view.playing)

    def _probe(self) -> None:
        words = ""
        if self._is_probing and self._pointer:
            eye = self._shown[self._pointer[0]].content.eye
            place = self._pointer[1].place
            place = transform(np.linalg.inv(eye.steadying[0].matrix), place) if eye.steadying else place
            x, y = np.rint(place).astype(int).tolist()
            if not (Box.of((1, 1), x, y) & self._state.shot.box).empty:
                values = self._frame_cache.get(eye)
                words = f"x {x}  y {y}   " + "  ".join(
                    f"{v:.5g}" for v in (() if values is None else values[y, x].tolist())
                )
        self.probed.emit(words)

    def markers(self, pane: Pane) -> dict[int, QPointF]:
        """Where each cluster's marker is on the screen."""
        state = self._state
        clusters = self._state.project.clusters
        if not (clusters and pane in self._shown and self._shows_tracks):
            return {}
        if pane not in self._markers:
            eye = self._shown[pane].content.eye.at
            placed = self._markers.setdefault(pane, {})
            for number, centroid in overlays.centroids(clusters, state.shot.views.index(eye.view), eye.frame).items():
                spot = pane.to_screen.map(QPointF(*centroid.tolist()))
                while any((spot - other).manhattanLength() < 2 * overlays.MARKER_RADIUS for other in placed.values()):
                    spot += QPointF(overlays.MARKER_RADIUS, 0)  # So that every marker can be clicked.
                placed[number] = spot
        return self._markers[pane]

    @property
    def _shows_tracks(self) -> bool:
        view = self._state.view
        return view.overlays and view.tracks and view.mode != "matte"

    def _compose(self, pane: Pane, painter: QPainter) -> None:
        if pane not in self._shown:
            return
        state = self._state
        view = self._state.view
        clusters = self._state.project.clusters
        content, pictures = self._shown[pane]
        eye, frame = content.eye.at
        painter.setTransform(pane.lens if content.eye.steadying else pane.to_screen)
        draw_picture(painter, self.camera.frame, pictures, view)
        painter.setTransform(pane.to_screen)
        draw_masks(painter, content, self._frame_cache, state.project, view)
        if clusters and self._shows_tracks:
            # Hovering with the split tool shows the split as it would be.
            preview = view.tool == "split" and view.hovered in clusters.numbers
            shown = clusters.split(view.hovered) if preview and view.hovered is not None else clusters
            bright = {view.hovered, clusters.spare_number} if preview else {view.cluster} - {None}
            trails = not view.playing or len(clusters.tracks.points) < MOST_TRAILS * len(state.shot.frames)
            overlays.draw_tracks(painter, shown, state.shot.views.index(eye), frame, bright, trails=trails)
            overlays.draw_markers(painter, self.markers(pane), clusters, view.cluster, view.hovered)
        if (
            view.overlays
            and view.masks
            and view.mode != "matte"
            and (mask := state.surface_mask)
            and mask in state.shown_masks
        ):
            surface_overlays.draw_surface(painter, mask, content.eye.at)
        if view.overlays:
            self.tool.compose(self._canvas(pane, painter, None))
        self._draw_badges(pane, painter, content)

    def _footage(self, at: ViewFrame) -> QImage:
        return image_of(self._frame_cache.now(self._snapshot().footage(at)))

    def _canvas(self, pane: Pane, painter: QPainter, pointer: Pointer | None) -> Canvas:
        content, pictures = self._shown[pane]
        return Canvas(painter, content.eye.at, image_of(pictures[0]), pointer, pane.zoom, self._footage)

    def badges(self, pane: Pane) -> list[tuple[str, QColor]]:
        """Even with overlays off, a fill that is not final says so, and so does the lack of one."""
        content = self._shown[pane].content
        view = self._state.view
        at = content.eye.at
        fill = content.eye.fill
        result = self._results.fill_result(at)
        quality: str = (
            (result.quality if result.digest == fill else "stale") if result and (fill or not result.digest) else ""
        )
        quality = "locked" if quality and self._results.state_of(at.frame) == "locked" else quality
        named = view.overlays and len(self._state.shot.views) > 1 and len(content.screens[0].eyes) == 1
        badges = [(at.view.upper(), TEXT)] * named
        badges += [(quality.upper(), STATE_COLOURS[quality].lighter(150))] if quality not in ("", "done") else []
        removes = any(mask.role == "remove" and mask.finish(at) for mask in self._state.project.subjects)
        if view.mode in WITH_FILL and removes and not quality:
            badges.append(("NOT FILLED", STATE_COLOURS["draft"]))
        shown = self._state.shown_masks
        if view.overlays and (hidden := sum(mask not in shown for mask in self._state.project.subjects)):
            badges.append(("SOLO" if view.solo else f"{hidden} HIDDEN", TEXT))
        if untracked(self._state.project):
            badges.append(("NOT TRACKED", STATE_COLOURS["draft"]))
        if view.mode == "stabilised" and not content.eye.steadying:
            badges.append(("NOT YET STABILISED", STATE_COLOURS["draft"]))
        return badges

    def _draw_badges(self, pane: Pane, painter: QPainter, content: PaneContent) -> None:
        self._badged = self._results.state_of(content.eye.at.frame)
        corner = pane.lens.mapRect(self.camera.frame).topLeft()
        overlays.draw_badges(painter, QPointF(max(corner.x(), 0) + 6, max(corner.y() - 24, 6)), self.badges(pane))

    def _paint(self, pane: Pane, painter: QPainter) -> None:
        if pane in self._shown:
            pointer = self._pointer[1] if self._pointer and self._pointer[0] is pane else None
            self.tool.draw(self._canvas(pane, painter, pointer))
            if pointer and self._state.view.loupe:
                self._draw_loupe(pane, painter, pointer)

    def _draw_loupe(self, pane: Pane, painter: QPainter, pointer: Pointer) -> None:
        """Masks are outlines in it, so that their edges can be judged."""

        def draw(magnifying: QTransform) -> None:
            painter.setTransform((pane.lens if content.eye.steadying else pane.to_screen) * magnifying)
            draw_picture(painter, self.camera.frame, pictures, view)
            painter.setTransform(pane.to_screen * magnifying)
            draw_masks(painter, content, self._frame_cache, self._state.project, replace(view, tint=0))
            self.tool.draw(self._canvas(pane, painter, pointer)._replace(zoom=pane.zoom * magnifying.m11()))

        view = self._state.view
        content, pictures = self._shown[pane]
        spot = pane.to_screen.map(QPointF(*pointer.place))
        loupe.draw_loupe(painter, spot, loupe.box_beside(spot, QRectF(pane.rect())), pane.zoom, draw)

    def _pointer_at(self, pane: Pane, event: QMouseEvent) -> Pointer:
        def place(position: QPointF) -> np.ndarray:
            return np.array(((point := pane.to_picture(position)).x(), point.y()))

        markers = (
            {number: place(spot) for number, spot in self.markers(pane).items()}
            if isinstance(self.tool, Picking)
            else {}
        )
        at = self._shown[pane].content.eye.at
        keys = event.modifiers() | Qt.KeyboardModifier.AltModifier if self._state.view.alt else event.modifiers()
        return Pointer(at, place(event.position()), pane.zoom, keys, pane.pressure, markers)

    def _press(self, pane: Pane, event: QMouseEvent) -> None:
        if pane in self._shown:
            pointer = self._pointer_at(pane, event)
            view = self._state.view
            self._wiping = (
                view.mode == "wipe" and abs(pointer.place[0] - view.wipe * self.camera.size[0]) * pane.zoom < 8
            )
            if not self._wiping:
                self.tool.press(pointer)
            self._move(pane, event)

    def _move(self, pane: Pane, event: QMouseEvent) -> None:
        if pane not in self._shown:
            return
        entered = not self._pointer or self._pointer[0] is not pane
        pointer = self._pointer_at(pane, event)
        self._pointer = pane, pointer
        if self._wiping:
            self._state.change(wipe=float(np.clip(pointer.place[0] / self.camera.size[0], 0, 1)))
        else:
            self.tool.move(pointer)
        if entered:
            self._catch_up()
        else:
            self._probe()
        pane.update()

    def _release(self, pane: Pane, event: QMouseEvent) -> None:
        self._move(pane, event)
        if pane in self._shown and not self._wiping:
            self.tool.release(self._pointer_at(pane, event))
            self._state.change(alt=False)
        self._wiping = False

    def _leave(self) -> None:
        self._pointer = None
        if self._state.is_open:
            self._state.change(hovered=None)
        self.probed.emit("")
        for pane in self.panes:
            pane.update()
