"""The stabiliser's settings and measures, with a plot of the camera's path before and after."""

import numpy as np
from PyQt6.QtCore import QLineF, QRectF, Qt
from PyQt6.QtGui import QAction, QMouseEvent, QPainter, QPaintEvent
from PyQt6.QtWidgets import QVBoxLayout, QWidget

from twinplate.core.document.surfacing import surface_names
from twinplate.core.pipeline.shake_report import Report
from twinplate.core.stabilise.settings import Stabilisation
from twinplate.widgets.fields import Choice, Form, Number, Tick, buttons
from twinplate.widgets.overlays import pen, polygon
from twinplate.widgets.results import Results
from twinplate.widgets.state import State
from twinplate.widgets.style import ACCENT, BACKDROP, DIM, DONE, label

_AXES = (("x", "px"), ("y", "px"), ("roll", "\N{DEGREE SIGN}"))


class PathPlot(QWidget):
    def __init__(self, state: State, results: Results) -> None:
        super().__init__()
        self._state = state
        self._results = results
        self.setMinimumHeight(108)
        self.setToolTip("The camera's path: grey before, green after")
        state.viewed.connect(lambda _: self.update())

    def mouseMoveEvent(self, event: QMouseEvent | None) -> None:
        assert event
        frames = self._state.shot.frames
        self._state.go_to(frames[0] + round(event.position().x() / self.width() * (len(frames) - 1)))

    mousePressEvent = mouseMoveEvent

    def paintEvent(self, _: QPaintEvent | None) -> None:
        if not (report := self._results.shake_report):
            return
        x = np.linspace(0, self.width() - 1, report.paths.shape[1])
        height = self.height() / len(_AXES)
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), BACKDROP)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for row, (paths, (name, unit)) in enumerate(zip(np.moveaxis(report.paths, 2, 0), _AXES, strict=True)):
                paths = paths - paths.mean(axis=1, keepdims=True)
                span = max(float(np.ptp(paths)), 0.1)
                for path, colour in zip((paths - paths.min()) / span, (DIM, DONE), strict=True):
                    painter.setPen(pen(colour, 1.2))
                    painter.drawPolyline(
                        polygon(np.column_stack([x, height * (row + 0.1 + 0.8 * path)])[:: len(x) // 999 + 1])
                    )
                painter.setPen(DIM)
                painter.drawText(
                    QRectF(4, row * height, 200, 16), Qt.AlignmentFlag.AlignLeft, f"{name}  {span:.1f} {unit}"
                )
            here = x[self._state.view.frame - self._state.shot.frames[0]]
            painter.setPen(pen(ACCENT))
            painter.drawLine(QLineF(here, 0, here, self.height()))


class StabilisePanel(QWidget):
    def __init__(self, state: State, results: Results, actions: list[QAction]) -> None:
        super().__init__()
        self._state = state
        self._results = results
        self._lock = Choice({}, "Hold a cluster or a surface still")
        self._shown: Report | None = None
        self.form = Form(
            method=("Method", Choice({"auto": "Automatic", "thesis": "Adaptive filter (thesis)"})),
            lock=("Lock to", self._lock),
            borders=("Borders", Choice({"crop": "Cropped", "fill": "Filled on export"})),
            crop=("At most", Number(1, 50, " % of the width")),
            shutter=("", Tick("Undo rolling shutter")),
            logos=("", Tick("Hold logos still")),
        )
        self.plot = PathPlot(state, results)
        self.measures = label(role="hint", wrap=True)
        layout = QVBoxLayout(self)
        self.measures.setContentsMargins(10, 4, 10, 4)
        bar = buttons(actions[:1])
        bar.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self.form.rows.addRow("Remove logo", buttons(actions[1:]))
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        for widget in (bar, self.plot, self.measures, self.form):
            layout.addWidget(widget)
        layout.addStretch()
        self.plot.hide()
        state.edited.connect(self._show_settings)
        results.changed.connect(self._show_report)

    def _show_settings(self) -> None:
        settings = self._state.project.stabilisation or Stabilisation()
        clusters = self._state.project.clusters
        own = {settings.locked_to: settings.locked_to} if settings.lock else {}
        others = {number: clusters.name(number) for number in clusters.numbers} if clusters else {}
        others = {number: name for number, name in others.items() if name not in own}
        self._lock.offer({None: "Nothing"} | own | others | surface_names(self._state.project))
        self.form.display(settings, lock=next(iter(own), None))

    def _show_report(self) -> None:
        if self._shown is not (report := self._results.shake_report):
            self._shown = report
            self.measures.setText(str(report or ""))
            for widget in (self.plot, self.measures):
                widget.setVisible(report is not None)
            self.plot.update()
