"""Doing something a little later, and once, however often it is asked for."""

from collections.abc import Callable

from PyQt6.QtCore import QObject, QTimer


class Delay(QTimer):
    def __init__(self, parent: QObject, milliseconds: int, action: Callable[[], object]) -> None:
        super().__init__(parent)
        self.setSingleShot(True)
        self.setInterval(milliseconds)
        self.timeout.connect(action)

    def ask(self) -> None:
        """Unlike `start`, this does not put off what was already asked for."""
        if not self.isActive():
            self.start()
