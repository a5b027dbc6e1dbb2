"""A path that can be typed or browsed for."""

from collections.abc import Callable

from PyQt6.QtWidgets import QFileDialog, QLineEdit, QWidget

from twinplate.core.media.naming import MOVIE_SUFFIXES, STILL_SUFFIXES
from twinplate.widgets.style import icon

_SUFFIXES = sorted(STILL_SUFFIXES | MOVIE_SUFFIXES)
_SHAPES = [".nk", ".fxs"]


def _ask(parent: QWidget, title: str, start: str, kind: str, suffixes: list[str]) -> str:
    kinds = f"{kind} ({' '.join(f'*{s} *{s.upper()}' for s in suffixes)});;All files (*)"
    return QFileDialog.getOpenFileName(parent, title, start, kinds, options=QFileDialog.Option.HideNameFilterDetails)[0]


def ask_for_footage(parent: QWidget, title: str, start: str = "") -> str:
    return _ask(parent, title, start, "Footage", _SUFFIXES)


def ask_for_mask(parent: QWidget) -> str:
    return _ask(parent, "Import a mask", "", "Mattes and shapes", _SUFFIXES + _SHAPES)


def ask_for_motion(parent: QWidget) -> str:
    return _ask(parent, "Take the motion of a corner pin or a layer", "", "Nuke and Silhouette", _SHAPES)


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
