"""Asking the artist something."""

from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import QMessageBox, QWidget


def ask(parent: QWidget, text: str, *answers: str) -> str | None:
    """One of the answers, of which the first is the default; or None for Cancel."""
    box = QMessageBox(QMessageBox.Icon.NoIcon, "Twinplate", "", QMessageBox.StandardButton.Cancel, parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setText(text)
    roles = QMessageBox.ButtonRole.AcceptRole, QMessageBox.ButtonRole.DestructiveRole
    buttons = {box.addButton(answer, role): answer for answer, role in zip(answers, roles, strict=False)}
    box.setDefaultButton(next(iter(buttons)))
    box.exec()
    box.deleteLater()
    return next((answer for button, answer in buttons.items() if button is box.clickedButton()), None)
