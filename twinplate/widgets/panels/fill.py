"""The fill's settings, the current mask's own, what it expects to invent, and the frames that have been painted."""

from pathlib import Path

from PyQt6.QtCore import Qt
from PyQt6.QtGui import QAction
from PyQt6.QtWidgets import QListWidget, QPushButton, QSizePolicy, QVBoxLayout, QWidget

from twinplate.core.document.fill_groups import is_filled, treatment_of
from twinplate.core.fill.engines import ENGINES
from twinplate.core.fill.invention import lama
from twinplate.core.pipeline.forecast import Forecast
from twinplate.core.surfaces.settings import MOST_PER_CENT
from twinplate.widgets.fields import Choice, Form, Number, Span, buttons
from twinplate.widgets.state import State
from twinplate.widgets.style import label

INVENTORS = {lama.OWN: "Twinplate's own", lama.LAMA: "LaMa", lama.SUFFIX: "LaMa from a file..."}


class FillPanel(QWidget):
    def __init__(self, state: State, actions: list[QAction]) -> None:
        super().__init__()
        self._state = state
        self._best = 0
        self._inventor = Choice(INVENTORS, "What makes up the pixels that no frame shows")
        engines = {name: engine.title for name, engine in ENGINES.items()}
        self.form = Form(
            engine=("Engine", Choice(engines)),
            iterations=("Passes", Choice({1: "One", 2: "Two"})),
            inventor=("Inventor", self._inventor),
            sources=("Sources", Span(lambda: state.shot.frames)),
        )
        self.own = Form(
            engine=("Engine", Choice({None: "As above"} | engines)),
            sources=("Sources", Span(lambda: state.shot.frames)),
            grain=("Grain", Number(0, MOST_PER_CENT, " %", 10, "How much of the footage's grain its fill takes")),
        )
        self._own_title = label(role="heading")
        self.own.rows.insertRow(0, self._own_title)
        self.forecast = label(role="hint", wrap=True)
        self.go = QPushButton("Go to that frame")
        self.painted = QListWidget()
        layout = QVBoxLayout(self)
        self.form.rows.addRow(self.forecast)
        self.form.rows.addRow(self.go)
        self.form.rows.addRow("Clean frames", buttons(actions))
        self.painted.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Ignored)
        for widget in (self.painted, self.go):
            widget.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        layout.addWidget(self.form)
        layout.addWidget(self.painted, 1)
        layout.addWidget(self.own)
        self.go.clicked.connect(lambda: state.go_to(self._best))
        self.painted.itemClicked.connect(
            lambda: state.go_to(state.project.fill.clean_frames[self.painted.currentRow()].frame)
        )
        self._inventor.chosen.connect(self._show)  # A choice holds only once the project has it.
        state.edited.connect(self._show)
        state.viewed.connect(lambda before: self._show_own() if before.mask != state.view.mask else None)
        self.predict(None)

    def predict(self, forecast: Forecast | None) -> None:
        self._best = forecast.best_to_paint.frame if forecast else 0
        self.forecast.setText(str(forecast or ""))
        self.form.rows.setRowVisible(self.forecast, forecast is not None)
        self.form.rows.setRowVisible(self.go, forecast is not None and forecast.invents)

    def _show(self) -> None:
        fill = self._state.project.fill
        engine = ENGINES[fill.engine]
        self._inventor.offer(INVENTORS | {fill.inventor: INVENTORS.get(fill.inventor, Path(fill.inventor).name)})
        self.form.display(fill, () if len(engine.passes) > 1 else ("iterations",))
        self.painted.clear()
        self.painted.addItems([f"{one.frame}  {Path(one.path).name}" for one in fill.clean_frames])
        self.painted.setEnabled(engine.takes_clean_frames)
        self._show_own()

    def _show_own(self) -> None:
        project = self._state.project
        mask = self._state.subject
        self.own.setVisible(mask is not None and is_filled(mask))
        if mask:
            treatment = treatment_of(project, mask)
            self._own_title.setText(f"For {mask.name} alone")
            self.own.setEnabled(not project.entry(mask).locked)
            hidden = () if ENGINES[treatment.engine].regrains else ("grain",)
            self.own.display(mask.filling, hidden, sources=treatment.sources)
