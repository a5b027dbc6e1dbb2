"""The manual, from the pages that come with the program."""

import re
from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path

from PyQt6.QtCore import Qt, QUrl
from PyQt6.QtGui import QDesktopServices, QTextBlock, QTextCursor
from PyQt6.QtWidgets import QDialog, QHBoxLayout, QListWidget, QTextBrowser, QWidget

_PACKAGE = Path(str(files("twinplate")))
FOLDER = packed if (packed := _PACKAGE / "resources/manual").is_dir() else _PACKAGE.parent / "docs"
"""A wheel holds a copy of what a checkout has in `docs`."""
_FIRST_PAGES = "window.md", "jobs.md"


def _title(page: Path) -> str:
    return page.read_text(encoding="utf-8").partition("\n")[0].lstrip("# ")


def _anchor(heading: str) -> str:
    """As GitHub makes it, since the links are written for that."""
    return re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-")


class Manual(QDialog):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Twinplate's manual")
        self._pages = list(dict.fromkeys([*_FIRST_PAGES, *sorted(page.name for page in FOLDER.glob("*.md"))]))
        self.contents = QListWidget()
        self.text = QTextBrowser()
        self.contents.addItems([_title(FOLDER / page) for page in self._pages])
        self.contents.setFixedWidth(210)
        self.contents.setSpacing(3)
        self.contents.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.text.setOpenLinks(False)
        if document := self.text.document():
            document.setDocumentMargin(18)
        row = QHBoxLayout(self)
        row.setContentsMargins(0, 0, 0, 0)
        row.addWidget(self.contents)
        row.addWidget(self.text)
        self.contents.currentRowChanged.connect(self._load)
        self.text.anchorClicked.connect(self.follow)
        self.resize(1040, 720)

    def _load(self, row: int) -> None:
        self.text.setSource(QUrl.fromLocalFile(str(FOLDER / self._pages[row])))
        for block in self._blocks():
            if not (cursor := QTextCursor(block)).currentTable() and not block.blockFormat().nonBreakableLines():
                spacing = block.blockFormat()
                spacing.setTopMargin(24 if spacing.headingLevel() else 10)
                spacing.setBottomMargin(8)
                cursor.setBlockFormat(spacing)

    def _blocks(self) -> Iterator[QTextBlock]:
        block = QTextCursor(self.text.document()).block()
        while block.isValid():
            yield block
            block = block.next()

    def follow(self, link: QUrl) -> None:
        """To a page, a heading such as `window.md#keys`, or the web."""
        if link.scheme() in ("http", "https"):
            QDesktopServices.openUrl(link)
        elif link.path() in self._pages:
            self.contents.setCurrentRow(self._pages.index(link.path()))
        elif link.path():
            return
        for block in self._blocks():
            if block.blockFormat().headingLevel() and _anchor(block.text()) == link.fragment():
                self.text.moveCursor(QTextCursor.MoveOperation.End)  # So that the heading comes in at the top.
                self.text.setTextCursor(QTextCursor(block))
