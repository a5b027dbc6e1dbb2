"""Colours, icons and labels that the widgets share."""

from __future__ import annotations

import qtawesome
from PyQt6.QtCore import Qt
from PyQt6.QtGui import QColor, QIcon
from PyQt6.QtWidgets import QLabel

ACCENT = QColor("#4aa3ff")
BACKDROP = QColor("#161616")
TEXT = QColor("#d6d6d6")
DIM = QColor("#8a8a8a")
MASK = QColor("#ff4d6a")
KEY = QColor("#ffc94d")
DONE = QColor("#4cc38a")
DOUBT = QColor("#ff9d3c")
ROLE_COLOURS = {"remove": MASK, "keep": DONE, "avoid": ACCENT}
FAILED = QColor("#e5484d")


def cluster_colour(number: int) -> QColor:
    """Hues a golden angle apart stay distinct however many there are. Pure blues would be too dark."""
    hue = (0.52 + 0.381966 * number) % 1
    return QColor.fromHsvF(hue, 0.8 - 0.2 * (number // 8 % 2) - 0.3 * (0.58 < hue < 0.8), 1.0)


def translucent(colour: QColor, alpha: int) -> QColor:
    return QColor(colour.red(), colour.green(), colour.blue(), alpha)


def icon(name: str) -> QIcon:
    return qtawesome.icon(f"mdi6.{name}", color=TEXT, color_on=QColor("white"), color_disabled=QColor("#555555"))


def label(text: str = "", role: str = "", *, wrap: bool = False) -> QLabel:
    """A label that never reads its text as markup. The theme styles it by `role`."""
    widget = QLabel()
    widget.setTextFormat(Qt.TextFormat.PlainText)
    widget.setText(text)
    widget.setWordWrap(wrap)
    widget.setProperty("role", role)
    return widget
