"""The work at hand and its steps, with those that are done ticked and the next one lit."""

from collections.abc import Mapping, Sequence
from functools import partial

from PyQt6.QtCore import Qt
from PyQt6.QtGui import QAction
from PyQt6.QtWidgets import QHBoxLayout, QToolButton, QWidget

from twinplate.widgets.style import BACKDROP, DIM, DONE, icon, label

STEPS = 3


class StepBar(QWidget):
    def __init__(self, chooser: QWidget) -> None:
        super().__init__()
        self.buttons = [QToolButton() for _ in range(STEPS)]
        self._actions: list[QAction] = []
        row = QHBoxLayout(self)
        row.setContentsMargins(0, 0, 0, 0)
        row.setSpacing(4)
        row.addWidget(chooser)
        row.addSpacing(12)
        for index, button in enumerate(self.buttons):
            if index:
                row.addWidget(label("\N{SINGLE RIGHT-POINTING ANGLE QUOTATION MARK}", "hint"))
            button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
            button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
            button.clicked.connect(partial(self._run, index))
            row.addWidget(button)

    def _run(self, index: int) -> None:
        self._actions[index].trigger()

    def display(self, steps: Mapping[str, QAction], done: Sequence[bool]) -> None:
        """The next step is the one after the last that is done: an earlier one may be left out."""
        self._actions = list(steps.values())
        following = max((index + 1 for index, over in enumerate(done) if over), default=0)
        for index, (button, (title, action)) in enumerate(zip(self.buttons, steps.items(), strict=True)):
            state = "done" if done[index] else "next" if index == following else "later"
            button.setText(title)
            button.setEnabled(action.isEnabled())
            button.setToolTip(action.toolTip())
            if button.property("step") != state and (style := button.style()):
                button.setProperty("step", state)
                number = f"numeric-{index + 1}-circle-outline"
                button.setIcon(
                    icon("check-circle", DONE) if done[index] else icon(number, BACKDROP if state == "next" else DIM)
                )
                style.polish(button)
