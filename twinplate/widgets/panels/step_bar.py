"""The steps of the job, with those that are done ticked and the next one lit."""

from collections.abc import Mapping, Sequence

from PyQt6.QtCore import Qt
from PyQt6.QtGui import QAction
from PyQt6.QtWidgets import QHBoxLayout, QToolButton, QWidget

from twinplate.widgets.style import BACKDROP, DIM, DONE, icon, label


class StepBar(QWidget):
    def __init__(self, steps: Mapping[str, QAction]) -> None:
        super().__init__()
        self.buttons = dict[str, QToolButton]()
        self._actions = steps
        row = QHBoxLayout(self)
        row.setContentsMargins(0, 0, 0, 0)
        row.setSpacing(4)
        for title, action in steps.items():
            if self.buttons:
                row.addWidget(label("\N{SINGLE RIGHT-POINTING ANGLE QUOTATION MARK}", "hint"))
            button = self.buttons[title] = QToolButton()
            button.setText(title)
            button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
            button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
            button.clicked.connect(action.trigger)
            row.addWidget(button)

    def display(self, done: Sequence[bool]) -> None:
        """The next step is the one after the last that is done: an earlier one may be left out."""
        following = max((index + 1 for index, over in enumerate(done) if over), default=0)
        for index, (title, button) in enumerate(self.buttons.items()):
            state = "done" if done[index] else "next" if index == following else "later"
            button.setEnabled(self._actions[title].isEnabled())
            button.setToolTip(self._actions[title].toolTip())
            if button.property("step") != state and (style := button.style()):
                button.setProperty("step", state)
                number = f"numeric-{index + 1}-circle-outline"
                button.setIcon(
                    icon("check-circle", DONE) if done[index] else icon(number, BACKDROP if state == "next" else DIM)
                )
                style.polish(button)
