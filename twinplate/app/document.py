"""The open project, its undo stack and its file."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from msgspec.structs import replace
from PyQt6.QtCore import QObject, pyqtSignal
from PyQt6.QtGui import QUndoCommand, QUndoStack

from twinplate.app.preferences import data_folder
from twinplate.core.export.targets import refuse_to_replace_sources
from twinplate.core.media.shot import Shot
from twinplate.core.project.model import Project
from twinplate.core.project.storage import save_project
from twinplate.widgets.state import State


class _Edit(QUndoCommand):
    """Projects are immutable and share what did not change, so an edit simply keeps both."""

    def __init__(self, name: str, state: State, after: Project, continued: bool) -> None:
        super().__init__(name)
        self._state, self._before, self._after = state, state.project, after
        self._continued = continued

    def id(self) -> int:
        return 1

    def mergeWith(self, other: QUndoCommand | None) -> bool:
        """One drag is one step."""
        if not (isinstance(other, _Edit) and other._continued and other.text() == self.text()):
            return False
        self._after = other._after
        return True

    def redo(self) -> None:
        self._state.show(self._after)

    def undo(self) -> None:
        self._state.show(self._before)


class Document(QObject):
    renamed = pyqtSignal()

    def __init__(self) -> None:
        super().__init__()
        self.state, self.history = State(), QUndoStack(self)
        self.path: Path | None = None

    def open(self, project: Project, shot: Shot, path: Path | None = None, *, saved: bool = True) -> None:
        self.history.clear()
        if not saved:
            self.history.resetClean()
        self.path = path
        self.state.open(project, shot)
        self.renamed.emit()

    def edit(self, name: str, project: Project, continued: bool = False) -> None:
        if project != self.state.project:
            self.history.push(_Edit(name, self.state, project, continued))

    def change(self, name: str, **fields: Any) -> None:
        self.edit(name, replace(self.state.project, **fields))

    def save(self, path: Path) -> None:
        refuse_to_replace_sources([path], self.state.project, self.state.shot)
        save_project(self.state.project, path)
        self.path = path
        self.history.setClean()
        self.renamed.emit()

    @property
    def modified(self) -> bool:
        return not self.history.isClean()

    @property
    def stem(self) -> Path:
        """Where this project's own files go by default: beside it, or else in the home folder."""
        return self.path.with_suffix("") if self.path else Path.home() / self.name

    @property
    def own_folder(self) -> Path:
        """For locked frames and the clean frames that the clone brush makes. They are work, and no cache."""
        return Path(f"{self.stem}-frames") if self.path else data_folder() / "frames"

    @property
    def name(self) -> str:
        return self.path.stem if self.path else self.state.shot.name
