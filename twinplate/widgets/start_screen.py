"""What the window shows before a shot is open."""

from __future__ import annotations

from PyQt6.QtCore import QSize, Qt
from PyQt6.QtGui import QAction
from PyQt6.QtWidgets import QHBoxLayout, QToolButton, QVBoxLayout, QWidget

from twinplate.widgets.style import label


class StartScreen(QWidget):
    def __init__(self, actions: list[QAction]) -> None:
        super().__init__()
        row, layout = QHBoxLayout(), QVBoxLayout(self)
        row.addStretch()
        for action in actions:
            button = QToolButton()
            button.setDefaultAction(action)
            button.setProperty("role", "card")
            button.setIconSize(QSize(44, 44))
            button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextUnderIcon)
            row.addWidget(button)
        row.addStretch()
        layout.setSpacing(14)
        layout.addStretch()
        for text, role in (
            ("Twinplate", "title"),
            ("Rotoscoping and clean plates for stereo and mono footage", "hint"),
        ):
            layout.addWidget(label(text, role), alignment=Qt.AlignmentFlag.AlignHCenter)
        layout.addSpacing(16)
        layout.addLayout(row)
        layout.addWidget(label("or drop a shot or a project here", "hint"), alignment=Qt.AlignmentFlag.AlignHCenter)
        layout.addStretch()
