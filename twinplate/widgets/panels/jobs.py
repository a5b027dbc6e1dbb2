"""What is running, how long it will take, and buttons to pause and cancel it."""

from collections.abc import Sequence

from PyQt6.QtCore import Qt, pyqtSignal
from PyQt6.QtWidgets import QGridLayout, QHBoxLayout, QProgressBar, QToolButton, QVBoxLayout, QWidget

from twinplate.widgets.activity import Activity
from twinplate.widgets.style import icon, label


class JobRow(QWidget):
    paused = pyqtSignal()

    def __init__(self, *, flat: bool = False) -> None:
        super().__init__()
        self._activity: Activity | None = None
        self._stage = label()
        self._status = label(role="hint")
        self._bar = QProgressBar()
        self.pause = QToolButton()
        self.cancel = QToolButton()
        self._bar.setTextVisible(False)
        self.pause.setCheckable(True)
        for button, picture, tip in ((self.pause, "pause", "Pause"), (self.cancel, "close", "Cancel")):
            button.setIcon(icon(picture))
            button.setToolTip(tip)
            button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        if flat:
            self._bar.setFixedWidth(110)
            row = QHBoxLayout(self)
            row.setContentsMargins(0, 0, 0, 0)
            for widget in (self._stage, self._bar, self._status, self.pause, self.cancel):
                row.addWidget(widget)
        else:
            grid = QGridLayout(self)
            grid.setSpacing(2)
            for line, part in enumerate((self._stage, self._bar, self._status)):
                grid.addWidget(part, line, 0)
            grid.addWidget(self.pause, 0, 1, 3, 1)
            grid.addWidget(self.cancel, 0, 2, 3, 1)
        self.pause.clicked.connect(self._pause)
        self.cancel.clicked.connect(lambda: self._activity and self._activity.cancel())
        self.hide()

    def _pause(self, on: bool) -> None:
        if self._activity:
            self._activity.pause(on)
            self.paused.emit()

    def display(self, activity: Activity | None) -> None:
        self._activity = activity
        self.setVisible(activity is not None)
        if activity:
            self._stage.setText(activity.stage)
            self._status.setText(activity.status)
            self._bar.setRange(0, activity.total if activity.total > 1 else 0)
            self._bar.setValue(activity.done)
            self.pause.setChecked(not activity.going.is_set())


class JobsPanel(QWidget):
    paused = pyqtSignal()

    def __init__(self) -> None:
        super().__init__()
        self.rows = list[JobRow]()
        self._idle = label("Nothing is running.", "empty")
        self._column = QVBoxLayout(self)
        self._column.setContentsMargins(0, 0, 0, 0)
        self._column.setSpacing(0)
        self._column.addWidget(self._idle)
        self._column.addStretch()

    def display(self, activities: Sequence[Activity]) -> None:
        while len(self.rows) < len(activities):
            self.rows.append(row := JobRow())
            row.paused.connect(self.paused)
            self._column.insertWidget(len(self.rows), row)
        for index, row in enumerate(self.rows):
            row.display(activities[index] if index < len(activities) else None)
        self._idle.setVisible(not activities)
