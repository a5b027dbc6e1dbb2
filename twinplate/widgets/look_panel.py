"""Choosing how the viewer shows colour."""

from __future__ import annotations

from collections.abc import Callable

from PyQt6.QtCore import pyqtSignal
from PyQt6.QtWidgets import QComboBox, QFormLayout, QWidget

from twinplate.core.media import display
from twinplate.core.project.model import Look
from twinplate.widgets.state import State


class _Choice(QComboBox):
    """Its list is made when it is first opened, since that loads OpenColorIO."""

    def __init__(self, names: Callable[[], list[str]]) -> None:
        super().__init__()
        self._names = names
        self.addItem("Automatic", None)
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)

    def showPopup(self) -> None:
        for name in self._names():
            self._offer(name)
        super().showPopup()

    def _offer(self, name: str | None) -> int:
        if self.findData(name) < 0:
            self.addItem(name, name)
        return self.findData(name)

    def choose(self, name: str | None) -> None:
        self.setCurrentIndex(self._offer(name) if name else 0)


class LookPanel(QWidget):
    chosen = pyqtSignal(Look)

    def __init__(self, state: State) -> None:
        super().__init__()
        self.space, self.view = _Choice(display.colour_spaces), _Choice(display.views)
        form = QFormLayout(self)
        for name, box in (("Footage is", self.space), ("View", self.view)):
            form.addRow(name, box)
            box.activated.connect(lambda: self.chosen.emit(Look(self.space.currentData(), self.view.currentData())))
        state.edited.connect(lambda: self._show(state.project.look))

    def _show(self, look: Look) -> None:
        self.space.choose(look.colour_space)
        self.view.choose(look.view)
