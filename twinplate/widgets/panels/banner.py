"""A message over the viewer, which blocks nothing."""

from PyQt6.QtCore import Qt
from PyQt6.QtGui import QGuiApplication
from PyQt6.QtWidgets import QFrame, QHBoxLayout, QPushButton, QToolButton

from twinplate.widgets.style import icon, label

MOST_LINES = 4


class Banner(QFrame):
    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("banner")
        self.text = label(wrap=True)
        self._copy = QPushButton("Copy log")
        self._log = ""
        self.text.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        close = QToolButton()
        close.setIcon(icon("close"))
        layout = QHBoxLayout(self)
        layout.setContentsMargins(12, 4, 4, 4)
        layout.addWidget(self.text, 1)
        layout.addWidget(self._copy)
        layout.addWidget(close)
        close.clicked.connect(self.dismiss)
        self._copy.clicked.connect(self._copy_log)
        self.hide()

    def tell(self, message: str, log: str = "") -> None:
        lines = [line for line in self.text.text().splitlines() if line != message]
        self.text.setText("\n".join([*lines, message][-MOST_LINES:]))
        self._log = log
        self._copy.setVisible(bool(log))
        self.show()

    def retract(self, message: str) -> None:
        self.text.setText("\n".join(line for line in self.text.text().splitlines() if line != message))
        self.setVisible(bool(self.text.text()))

    def dismiss(self) -> None:
        self.text.clear()
        self.hide()

    def _copy_log(self) -> None:
        if clipboard := QGuiApplication.clipboard():
            clipboard.setText(self._log)
