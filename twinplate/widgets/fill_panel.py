"""The fill's settings, what it expects to invent, and the frames that the artist has painted."""

from __future__ import annotations

from pathlib import Path

from msgspec.structs import replace
from PyQt6.QtCore import QSignalBlocker, pyqtSignal
from PyQt6.QtGui import QAction
from PyQt6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QFormLayout,
    QHBoxLayout,
    QListWidget,
    QPushButton,
    QSpinBox,
    QToolBar,
    QWidget,
)

from twinplate.core.fill.auto.forecast import Forecast
from twinplate.core.project.model import Fill
from twinplate.widgets.state import State
from twinplate.widgets.style import label

_ENGINES = {"auto": "Automatic", "exemplar": "Exemplar (Raimbault)", "planar": "Planar (Ebdelli et al.)"}


class FillPanel(QWidget):
    changed = pyqtSignal(str, Fill)

    def __init__(self, state: State, actions: list[QAction]) -> None:
        super().__init__()
        self._state, self._best = state, 0
        self.engine, self.twice, self.span = QComboBox(), QCheckBox("Second iteration"), (QSpinBox(), QSpinBox())
        self.forecast, self.go, self.painted = (
            label(role="hint", wrap=True),
            QPushButton("Go to that frame"),
            QListWidget(),
        )
        for engine, title in _ENGINES.items():
            self.engine.addItem(title, engine)
        self._form, span, buttons = QFormLayout(self), QHBoxLayout(), QToolBar()
        for box in self.span:
            box.setKeyboardTracking(False)
            box.valueChanged.connect(self._choose_span)
            span.addWidget(box)
        buttons.addActions(actions)
        self._form.addRow("Engine", self.engine)
        self._form.addRow(self.twice)
        self._form.addRow("Sources", span)
        self._form.addRow(self.forecast)
        self._form.addRow(self.go)
        self._form.addRow("Clean frames", buttons)
        self._form.addRow(self.painted)
        self.engine.activated.connect(lambda: self._change("Choose engine", engine=self.engine.currentData()))
        self.twice.clicked.connect(lambda on: self._change("Choose iterations", iterations=1 + on))
        self.go.clicked.connect(lambda: state.go_to(self._best))
        self.painted.itemClicked.connect(
            lambda: state.go_to(state.project.fill.clean_frames[self.painted.currentRow()].frame)
        )
        state.edited.connect(self._show)
        self.predict(None)

    def predict(self, forecast: Forecast | None) -> None:
        self._best = forecast.frame if forecast else 0
        self.forecast.setText(str(forecast or ""))
        self._form.setRowVisible(self.forecast, forecast is not None)
        self._form.setRowVisible(self.go, forecast is not None and forecast.share >= 0.005)

    def _change(self, name: str, **fields: object) -> None:
        self.changed.emit(name, replace(self._state.project.fill, **fields))

    def _choose_span(self) -> None:
        frames, (first, last) = self._state.shot.frames, sorted(box.value() for box in self.span)
        self._change(
            "Choose source frames", sources=None if (first, last) == (frames[0], frames[-1]) else (first, last)
        )

    def _show(self) -> None:
        fill, frames = self._state.project.fill, self._state.shot.frames
        self.engine.setCurrentIndex(self.engine.findData(fill.engine))
        self.twice.setChecked(fill.iterations > 1)
        self._form.setRowVisible(self.twice, fill.engine == "planar")
        for box, frame in zip(self.span, fill.sources or (frames[0], frames[-1]), strict=True):
            with QSignalBlocker(box):
                box.setRange(frames[0], frames[-1])
                box.setValue(frame)
        self.painted.clear()
        self.painted.addItems([f"{one.frame}  {Path(one.path).name}" for one in fill.clean_frames])
        self.painted.setEnabled(fill.engine == "auto")
