"""A path that can be typed or browsed for."""

from __future__ import annotations

from collections.abc import Callable

from PyQt6.QtWidgets import QFileDialog, QLineEdit, QWidget

from twinplate.core.media.naming import MOVIE_SUFFIXES, STILL_SUFFIXES
from twinplate.widgets.style import icon

_SUFFIXES = sorted(STILL_SUFFIXES | MOVIE_SUFFIXES)
FOOTAGE_FILTER = f"Footage ({' '.join(f'*{s} *{s.upper()}' for s in _SUFFIXES)});;All files (*)"


def ask_for_footage(parent: QWidget, title: str, start: str = "") -> str:
    return QFileDialog.getOpenFileName(
        parent, title, start, FOOTAGE_FILTER, options=QFileDialog.Option.HideNameFilterDetails
    )[0]


class PathField(QLineEdit):
    def __init__(self, hint: str, browse: Callable[[QWidget, str, str], str]) -> None:
        super().__init__()
        self.setPlaceholderText(hint)
        self.setMinimumWidth(380)
        if button := self.addAction(icon("folder-open-outline"), QLineEdit.ActionPosition.TrailingPosition):
            button.triggered.connect(lambda: self.setText(browse(self, hint, self.path) or self.text()))

    @property
    def path(self) -> str:
        return self.text().strip().strip('"')  # Windows's "Copy as path" adds the quotes.
