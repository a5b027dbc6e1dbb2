"""The timeline: real frame numbers, each mask's lifetime and keys, and how far each frame has got."""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np
from PyQt6.QtCore import QEvent, QLineF, QPointF, QRectF, Qt, pyqtSignal
from PyQt6.QtGui import QColor, QHelpEvent, QMouseEvent, QPainter, QPaintEvent, QPixmap
from PyQt6.QtWidgets import QMenu, QToolTip, QWidget

from twinplate.core.document.drawn_mask import DrawnMask
from twinplate.core.document.model import AnyMask
from twinplate.core.pipeline.surface_tracking import lost_frames
from twinplate.core.roto.keys import Key
from twinplate.core.roto.splines import Pose
from twinplate.widgets.delay import Delay
from twinplate.widgets.overlays import pen, polygon
from twinplate.widgets.results import Results
from twinplate.widgets.state import State, View
from twinplate.widgets.style import (
    ACCENT,
    BACKDROP,
    DIM,
    DOUBT,
    FAILED,
    HELD,
    KEY,
    PANEL,
    STATE_COLOURS,
    TEXT,
    mask_colour,
    translucent,
)

NAMES_WIDTH = 96
RIGHT_MARGIN = 22
RULER_HEIGHT = 24
ROW_HEIGHT = 18
MOST_ROWS = 3
FIT_TOP = RULER_HEIGHT + ROW_HEIGHT * (1 + MOST_ROWS)
FIT_HEIGHT = 24
_DRAWN = ("span", "mask", "selection")
_KEY_REACH = 6
"""Pixels from a key in which it can be grabbed."""
_CACHED = QColor("#7c8fa6")
_DIAMOND = np.array([(-4.5, 0), (0, -4.5), (4.5, 0), (0, 4.5)])
_KEY_SIGNS = {
    "linear": _DIAMOND,
    "ease": np.array([(4 * math.cos(turn), 4 * math.sin(turn)) for turn in np.linspace(0, math.tau, 13)]),
    "hold": np.array([(-3.5, -3.5), (3.5, -3.5), (3.5, 3.5), (-3.5, 3.5)]),
}
_NOTCH = np.array([(-3.5, 0), (3.5, 0), (0, 6)])


class Timeline(QWidget):
    key_dragged = pyqtSignal(int, int, bool)
    """From one frame to another, and whether it is to be copied."""

    def __init__(self, state: State, results: Results, cached: Callable[[range], list[bool]]) -> None:
        super().__init__()
        self._state = state
        self._results = results
        self._cached = cached
        self._errors: tuple[np.ndarray, QColor] | None = None
        self._backing: QPixmap | None = None
        self._grabbed: tuple[int, QPointF] | None = None
        """The frame of the key that is being dragged, and where it was pressed."""
        self.key_menu = QMenu(self)
        self.redraw_soon = Delay(self, 150, self._redraw)
        self.setMinimumWidth(300)
        self.setFixedHeight(FIT_TOP + FIT_HEIGHT + 4)  # So a new mask moves no picture.
        state.edited.connect(self._redraw)
        state.viewed.connect(self._follow_view)
        results.changed.connect(self.redraw_soon.ask)

    def _redraw(self) -> None:
        if self._state.is_open:
            self._backing = None
            self.update()

    def _follow_view(self, before: View) -> None:
        view = self._state.view
        if any(getattr(before, name) != getattr(view, name) for name in _DRAWN):
            self._redraw()
        else:
            self.update()

    def plot(self, errors: np.ndarray | None, colour: QColor) -> None:
        """Show a cluster's fit error in each frame, where NaN marks a frame that is bridged."""
        self._errors = None if errors is None else (errors, colour)
        self._redraw()

    @property
    def _rows(self) -> range:
        """The masks that have a row: all of a few, or those around the current one."""
        count = len(self._state.project.subjects)
        first = max(min(self._state.mask_row - MOST_ROWS // 2, count - MOST_ROWS), 0)
        return range(first, min(first + MOST_ROWS, count))

    @property
    def _step(self) -> float:
        return (self.width() - NAMES_WIDTH - RIGHT_MARGIN) / len(self._state.shot.frames)

    def x_of(self, frame: float) -> float:
        """The middle of a frame's slot."""
        return NAMES_WIDTH + (frame - self._state.shot.frames[0] + 0.5) * self._step

    def _frame_at(self, x: float) -> int:
        return self._state.shot.frames[0] + int((x - NAMES_WIDTH) // self._step)

    def _bar(self, first: float, last: float, y: float, height: float) -> QRectF:
        return QRectF(self.x_of(first - 0.5), y, max((last - first + 1) * self._step, 1), height)

    def _marks(self, mask: AnyMask) -> Sequence[Key | Pose]:
        """The keys of a mask's selected shapes, or else all of its keys."""
        drawn = self._state.drawn_mask
        chosen = self._state.selection if mask is drawn else {}
        return [pose for index in chosen for pose in drawn.splines[index].poses] if drawn and chosen else mask.marks

    def _key_near(self, x: float) -> int | None:
        frames = {mark.frame for mark in self._marks(mask)} if (mask := self._state.drawn_mask) else set()
        near = (frame for frame in frames if abs(self.x_of(frame) - x) <= _KEY_REACH)
        return min(near, key=lambda frame: abs(self.x_of(frame) - x), default=None)

    def mousePressEvent(self, event: QMouseEvent | None) -> None:
        assert event
        key = None
        if 0 <= (row := int((event.position().y() - RULER_HEIGHT) // ROW_HEIGHT) - 1) < len(self._rows):
            self._state.change(mask=self._state.project.subjects[self._rows[row]].id)
            key = self._key_near(event.position().x())
        if key is not None:
            self._state.go_to(key)
            if event.button() == Qt.MouseButton.RightButton:
                self.key_menu.popup(event.globalPosition().toPoint())
            else:
                self._grabbed = key, event.position()
        elif event.position().x() >= NAMES_WIDTH:
            self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent | None) -> None:
        assert event
        if self._grabbed:
            key, start = self._grabbed
            self._state.go_to(key + round((event.position().x() - start.x()) / self._step))
        else:
            self._state.go_to(self._frame_at(event.position().x()))

    def mouseReleaseEvent(self, event: QMouseEvent | None) -> None:
        assert event
        grabbed = self._grabbed
        self._grabbed = None
        self.update()
        if grabbed and grabbed[0] != self._state.view.frame:
            copying = Qt.KeyboardModifier.AltModifier | Qt.KeyboardModifier.ControlModifier
            self.key_dragged.emit(grabbed[0], self._state.view.frame, bool(event.modifiers() & copying))

    def event(self, event: QEvent | None) -> bool:
        if isinstance(event, QHelpEvent) and (frame := self._frame_at(event.x())) in self._state.shot.frames:
            words = [self._results.state_of(frame).replace("none", "not filled")]
            words += ["cached"] * self._cached(range(frame, frame + 1))[0]
            if (mask := self._state.surface_mask) and (error := mask.track_error(frame)) is not None:
                words.append("surface lost" if math.isnan(error) else f"surface held to {error:.2f} px")
            QToolTip.showText(event.globalPos(), f"{frame}: {', '.join(words)}", self)
            return True
        return super().event(event)

    def _runs[Shown](self, frames: range, values: Iterable[Shown]) -> Iterator[tuple[Shown, int, int]]:
        for value, run in itertools.groupby(zip(frames, values, strict=True), lambda pair: pair[1]):
            numbers = [frame for frame, _ in run]
            yield value, numbers[0], min(numbers[-1] + frames.step, frames.stop) - 1

    def _draw_name(self, painter: QPainter, y: float, text: str, colour: QColor) -> None:
        painter.setPen(colour)
        text = painter.fontMetrics().elidedText(text, Qt.TextElideMode.ElideRight, NAMES_WIDTH - 18)
        painter.drawText(
            QRectF(0, y, NAMES_WIDTH - 10, ROW_HEIGHT),
            Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter,
            text,
        )

    def _draw_notches(self, painter: QPainter, frames: list[int], y: float) -> None:
        painter.setPen(pen(BACKDROP))
        painter.setBrush(DOUBT)
        for frame in frames:
            painter.drawPolygon(polygon(_NOTCH + np.array((self.x_of(frame), y))))

    def _draw_ruler(self, painter: QPainter) -> None:
        frames = self._state.shot.frames
        step = self._step
        painter.setPen(DIM)
        every = next(n * 10**power for power in itertools.count() for n in (1, 2, 5) if n * 10**power * step > 55)
        for frame in frames if step > 5 else ():
            painter.drawLine(QLineF(self.x_of(frame), RULER_HEIGHT - 5, self.x_of(frame), RULER_HEIGHT - 3))
        for frame in frames[-frames[0] % every :: every]:
            painter.drawLine(QLineF(self.x_of(frame), RULER_HEIGHT - 8, self.x_of(frame), RULER_HEIGHT - 3))
            painter.drawText(QRectF(self.x_of(frame) - 30, 1, 60, 15), Qt.AlignmentFlag.AlignCenter, str(frame))

    def _draw_states(self, painter: QPainter) -> None:
        sampled = self._state.shot.frames[:: max(1, int(3 / self._step))]
        for cached, first, last in self._runs(sampled, self._cached(sampled)):
            painter.fillRect(self._bar(first, last, RULER_HEIGHT - 1, 2), _CACHED if cached else PANEL)
        for state, first, last in self._runs(sampled, map(self._results.state_of, sampled)):
            painter.fillRect(self._bar(first, last, RULER_HEIGHT + 5, ROW_HEIGHT - 10), STATE_COLOURS[state])
        self._draw_name(painter, RULER_HEIGHT, "Fill", DIM)

    def _draw_surface(self, painter: QPainter, mask: DrawnMask, y: float) -> None:
        """Its error as a curve that reaches the top of the row at a pixel, where it was lost, and its keys."""
        if not (surface := mask.surface):
            return
        for frame in lost_frames(mask, self._state.shot):
            painter.fillRect(self._bar(frame, frame, y + 3, ROW_HEIGHT - 6), FAILED)
        painter.setPen(pen(HELD, 1.2))
        if surface.errors is not None:
            x = self.x_of(mask.motion.first) + self._step * np.arange(len(surface.errors))
            points = np.column_stack([x, y + ROW_HEIGHT - 3 - (ROW_HEIGHT - 6) * np.minimum(surface.errors, 1)])
            for run in np.ma.clump_unmasked(np.ma.masked_invalid(surface.errors)):
                painter.drawPolyline(polygon(points[run]))
        for key in surface.keys:
            painter.drawLine(QLineF(self.x_of(key.frame), y + 1, self.x_of(key.frame), y + ROW_HEIGHT - 1))

    def _draw_mask(self, painter: QPainter, mask: AnyMask, y: float, *, current: bool) -> None:
        frames = self._state.shot.frames
        first, last = np.clip(mask.lifetime or (frames[0], frames[-1]), frames[0], frames[-1]).tolist()
        self._draw_name(painter, y, mask.name, TEXT if current else DIM)
        shade = translucent(mask_colour(self._state.project, mask), 95 if current else 45)
        painter.fillRect(self._bar(first, last, y + 3, ROW_HEIGHT - 6), shade)
        self._draw_notches(painter, self._results.doubtful_mattes(mask), y + 2)
        drawn = self._state.project.drawn_mask(mask.id)
        if drawn:
            self._draw_surface(painter, drawn, y)
        looks = {
            (mark.frame, mark.view, getattr(mark, "timing", "linear"), bool(getattr(mark, "png", True))): None
            for mark in self._marks(mask)
        }
        for frame, view, timing, is_solid in looks:
            # The second eye's own keys are blue, and a blank key is hollow.
            colour = KEY if drawn and view == drawn.hero else STATE_COLOURS["locked"]
            painter.setPen(pen(colour))
            painter.setBrush(colour if is_solid else BACKDROP)
            painter.drawPolygon(polygon(_KEY_SIGNS[timing] + np.array((self.x_of(frame), y + ROW_HEIGHT / 2))))

    def _draw_errors(self, painter: QPainter, errors: np.ndarray, colour: QColor) -> None:
        x = self.x_of(self._state.shot.frames[0]) + self._step * np.arange(len(errors))
        bridged = np.isnan(errors)
        top = max(float(np.nan_to_num(errors).max()), 1.0)
        points = np.column_stack([x, FIT_TOP + FIT_HEIGHT - 2 - (FIT_HEIGHT - 5) * np.nan_to_num(errors) / top])
        edges = np.flatnonzero(np.diff(bridged)) + 1
        for run, gap in zip(np.split(points, edges), np.split(bridged, edges), strict=True):
            painter.setPen(pen(DIM, 1, Qt.PenStyle.DotLine) if gap[0] else pen(colour, 1.2))
            painter.drawPolyline(polygon(run))
        self._draw_name(painter, FIT_TOP + 3, f"Fit: {top:.1f} px", colour)

    def _painter(self, device: QWidget | QPixmap) -> QPainter:
        painter = QPainter(device)
        font = self.font()
        font.setPixelSize(11)
        painter.setFont(font)
        return painter

    def _composed(self) -> QPixmap:
        backing = QPixmap(self.size() * self.devicePixelRatioF())
        view = self._state.view
        frames = self._state.shot.frames
        backing.setDevicePixelRatio(self.devicePixelRatioF())
        backing.fill(PANEL)
        with self._painter(backing) as painter:
            painter.fillRect(
                self._bar(frames[0], frames[-1], RULER_HEIGHT, self.height() - RULER_HEIGHT - 4), QColor("#1b1b1b")
            )
            self._draw_ruler(painter)
            self._draw_states(painter)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            self._draw_notches(painter, self._results.doubtful_fills(), RULER_HEIGHT + 3)
            for row, index in enumerate(self._rows, 1):
                # An effect borrows its parent's row while it is the current mask.
                current = self._state.mask if index == self._state.mask_row else None
                mask = current or self._state.project.subjects[index]
                self._draw_mask(painter, mask, RULER_HEIGHT + row * ROW_HEIGHT, current=bool(current))
            painter.fillRect(self._bar(frames[0], frames[-1], FIT_TOP, 1), PANEL)
            if self._errors:
                self._draw_errors(painter, *self._errors)
            for first, last, edge in (
                (frames[0], view.span[0] - 1, view.span[0]),
                (view.span[-1] + 1, frames[-1], view.span[-1] + 1),
            ):
                if first <= last:
                    painter.fillRect(self._bar(first, last, 0, self.height()), translucent(PANEL, 160))
                    painter.fillRect(QRectF(self.x_of(edge - 0.5) - 1, 8, 2, self.height() - 12), TEXT)
        return backing

    def paintEvent(self, _: QPaintEvent | None) -> None:
        if not self._state.is_open:
            return
        if not self._backing or self._backing.size() != self.size() * self.devicePixelRatioF():
            self._backing = self._composed()
        with self._painter(self) as painter:
            painter.drawPixmap(0, 0, self._backing)
            x = self.x_of(self._state.view.frame)
            number = str(self._state.view.frame)
            tag = QRectF(0, 0, painter.fontMetrics().horizontalAdvance(number) + 12, 15)
            tag.moveCenter(QPointF(x, 9))
            painter.fillRect(QRectF(x - 0.5, 10, 1.5, self.height() - 14), ACCENT)
            painter.fillRect(tag, ACCENT)
            if self._grabbed:
                painter.setBrush(ACCENT)
                painter.drawPolygon(polygon(_DIAMOND + np.array((x, self._grabbed[1].y()))))
            painter.setPen(BACKDROP)
            painter.drawText(tag, Qt.AlignmentFlag.AlignCenter, number)
