"""What the window shows before a shot is open."""

from collections.abc import Sequence
from pathlib import Path

from PyQt6.QtCore import QSize, Qt, pyqtSignal
from PyQt6.QtGui import QAction
from PyQt6.QtWidgets import QFrame, QHBoxLayout, QListWidget, QListWidgetItem, QToolButton, QVBoxLayout

from twinplate.core.media.naming import short_name
from twinplate.core.media.shot import Footage
from twinplate.widgets.style import DIM, icon, label

WIDTH = 600


class StartScreen(QFrame):
    chosen = pyqtSignal(object)
    """A project's path, or a shot's footage."""

    def __init__(self, actions: list[QAction], projects: Sequence[Path], shots: Sequence[Footage]) -> None:
        super().__init__()
        recent = [*projects, *shots]
        self.setObjectName("start")
        cards = QHBoxLayout()
        column = QVBoxLayout()
        self.recent = QListWidget()
        for action in actions:
            button = QToolButton()
            button.setDefaultAction(action)
            button.setProperty("role", "card" if cards.count() or recent else "first card")
            button.setIconSize(QSize(40, 40))
            button.setFixedSize((WIDTH - 24) // len(actions), 124)
            button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextUnderIcon)
            cards.addWidget(button)
        for path in projects:
            QListWidgetItem(icon("file-outline", DIM), f"{path.stem}      {path.parent}", self.recent)
        for place in (footage.paths[0] for footage in shots):
            QListWidgetItem(icon("filmstrip", DIM), f"{short_name(place)}      {Path(place).parent}", self.recent)
        self.recent.setFixedSize(WIDTH, 32 * len(recent))
        self.recent.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.recent.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.recent.itemClicked.connect(lambda: self.chosen.emit(recent[self.recent.currentRow()]))
        column.setSpacing(12)
        column.addStretch(2)
        column.addWidget(label("Twinplate", "title"))
        column.addWidget(label("Rotoscoping and clean plates for stereo and mono footage", "hint"))
        column.addSpacing(14)
        column.addLayout(cards)
        column.addWidget(label("Or drop a movie, a frame of a sequence, a folder or a project here", "drop"))
        if recent:
            column.addSpacing(10)
            column.addWidget(label("RECENT", "heading"))
            column.addWidget(self.recent)
        column.addStretch(3)
        row = QHBoxLayout(self)
        row.addStretch()
        row.addLayout(column)
        row.addStretch()
