"""The timeline: real frame numbers, the current mask's keys, and how far each frame's fill has got."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from typing import Literal

import numpy as np
from PyQt6.QtCore import QPointF, QRectF, Qt
from PyQt6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QPolygonF
from PyQt6.QtWidgets import QWidget

from twinplate.core.roto.masks import Mask
from twinplate.widgets.overlays import pen, polygon
from twinplate.widgets.state import State
from twinplate.widgets.style import ACCENT, DIM, DONE, DOUBT, FAILED, KEY, translucent

FillState = Literal["none", "queued", "done", "failed"]
_COLOURS = {"none": QColor("#333333"), "queued": QColor("#6b6248"), "done": DONE, "failed": FAILED}
MARGIN = 20


class Timeline(QWidget):
    def __init__(self, state: State, fill_state: Callable[[int], FillState], doubtful: Callable[[], list[int]]) -> None:
        super().__init__()
        self._state, self._fill_state, self._doubtful = state, fill_state, doubtful
        self._errors: tuple[np.ndarray, QColor] | None = None
        self.setFixedHeight(68)
        self.setMinimumWidth(200)
        state.edited.connect(self.update)
        state.viewed.connect(lambda _: self.update())

    def plot(self, errors: np.ndarray | None, colour: QColor) -> None:
        """Show a cluster's fit error in each frame, where NaN marks a frame that is bridged."""
        self._errors = None if errors is None else (errors, colour)
        self.update()

    def _draw_errors(self, painter: QPainter, errors: np.ndarray, colour: QColor) -> None:
        x, bridged = self.x_of(self._state.shot.frames[0]) + self._step * np.arange(len(errors)), np.isnan(errors)
        top = max(float(np.nan_to_num(errors).max()), 1.0)
        points = np.column_stack([x, 54 - 28 * np.nan_to_num(errors) / top])
        edges = np.flatnonzero(np.diff(bridged)) + 1
        for run, gap in zip(np.split(points, edges), np.split(bridged, edges), strict=True):
            painter.setPen(pen(DIM, 1, Qt.PenStyle.DotLine) if gap[0] else pen(colour, 1.5))
            painter.drawPolyline(polygon(run))
        painter.setPen(DIM)
        painter.drawText(QPointF(MARGIN, 34), f"fit error, up to {top:.1f} px")

    @property
    def _step(self) -> float:
        return (self.width() - 2 * MARGIN) / len(self._state.shot.frames)

    def x_of(self, frame: float) -> float:
        """The middle of a frame's slot."""
        return MARGIN + (frame - self._state.shot.frames[0] + 0.5) * self._step

    def _frame_at(self, x: float) -> int:
        return self._state.shot.frames[0] + int((x - MARGIN) // self._step)

    def mousePressEvent(self, event: QMouseEvent | None) -> None:
        if event and self._state.is_open:
            self._state.go_to(self._frame_at(event.position().x()))

    mouseMoveEvent = mousePressEvent

    def paintEvent(self, _: QPaintEvent | None) -> None:
        if not self._state.is_open:
            return
        frames, step, painter = self._state.shot.frames, self._step, QPainter(self)
        stride = max(1, int(1 / step))
        for fill, run in itertools.groupby(frames[::stride], self._fill_state):
            first, *rest = run
            painter.fillRect(QRectF(self.x_of(first - 0.5), 56, step * stride * (1 + len(rest)), 6), _COLOURS[fill])
        for frame in self._doubtful():
            painter.fillRect(QRectF(self.x_of(frame - 0.5), 63, max(step, 2), 3), DOUBT)
        font = painter.font()
        font.setPixelSize(11)
        painter.setFont(font)
        painter.setPen(DIM)
        every = next(n * 10**power for power in itertools.count() for n in (1, 2, 5) if n * 10**power * step > 55)
        for frame in frames[-frames[0] % every :: every]:
            painter.drawLine(QPointF(self.x_of(frame), 18), QPointF(self.x_of(frame), 23))
            painter.drawText(QRectF(self.x_of(frame) - 30, 2, 60, 15), Qt.AlignmentFlag.AlignCenter, str(frame))
        x = self.x_of(self._state.view.frame)
        painter.fillRect(QRectF(x - step / 2, 18, step, 44), translucent(ACCENT, 60))
        painter.fillRect(QRectF(x - 1, 18, 2, 48), ACCENT)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        if self._errors:
            self._draw_errors(painter, *self._errors)
        painter.setPen(KEY)
        mask = self._state.mask
        for key in mask.keys if isinstance(mask, Mask) else ():
            painter.setBrush(KEY if key.png else Qt.BrushStyle.NoBrush)
            corners = ((-5, 0), (0, -5), (5, 0), (0, 5))
            painter.drawPolygon(QPolygonF(QPointF(self.x_of(key.frame) + dx, 47 + dy) for dx, dy in corners))
