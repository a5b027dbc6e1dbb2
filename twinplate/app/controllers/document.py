"""The open project, its undo stack and its file."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from msgspec.structs import replace
from PyQt6.QtCore import QObject, pyqtSignal
from PyQt6.QtGui import QUndoCommand, QUndoStack

from twinplate.app.data_folder import data_folder
from twinplate.core.document.listing import locked_mask_changed
from twinplate.core.document.model import Project
from twinplate.core.document.own_files import gathered, own_folder
from twinplate.core.document.storage import save_project
from twinplate.core.errors import notices
from twinplate.core.export.targets import refuse_to_replace_sources
from twinplate.core.files import stamp
from twinplate.core.media.shot import Shot
from twinplate.widgets.state import State


class _Edit(QUndoCommand):
    """Projects are immutable and share what did not change, so an edit simply keeps both."""

    def __init__(self, name: str, state: State, after: Project, continued: bool) -> None:
        super().__init__(name)
        self._state = state
        self._before = state.project
        self._after = after
        self._continued = continued

    def id(self) -> int:
        return 1

    def mergeWith(self, other: QUndoCommand | None) -> bool:
        """One drag is one step."""
        if not (isinstance(other, _Edit) and other._continued and other.text() == self.text()):
            return False
        self._after = other._after
        return True

    def amend(self, change: Callable[[Project], Project]) -> None:
        self._before = change(self._before)
        self._after = change(self._after)

    def redo(self) -> None:
        self._state.show(self._after)

    def undo(self) -> None:
        self._state.show(self._before)


class Document(QObject):
    renamed = pyqtSignal()

    def __init__(self) -> None:
        super().__init__()
        self.state = State()
        self.history = QUndoStack(self)
        self.path: Path | None = None
        self._stamp: str | None = None

    def open(self, project: Project, shot: Shot, path: Path | None = None, *, saved: bool = True) -> None:
        self.history.clear()
        if not saved:
            self.history.resetClean()
        self._remember(path)
        self.state.open(project, shot)
        self.renamed.emit()

    def edit(self, name: str, project: Project, continued: bool = False) -> None:
        """Every edit passes here, so this is where a lock holds."""
        if mask := locked_mask_changed(self.state.project, project):
            notices.warning(f"{mask.name} is locked. Click its padlock in the Masks panel to change it.")
        elif project != self.state.project:
            self.history.push(_Edit(name, self.state, project, continued))

    def change(self, name: str, **fields: Any) -> None:
        self.edit(name, replace(self.state.project, **fields))

    def save(self, path: Path) -> None:
        refuse_to_replace_sources([path], self.state.project, self.state.shot)
        save_project(self.state.project, path)
        moved = path != self.path
        self._remember(path)
        if moved:  # So that the old folder can be deleted.
            self.amend(partial(gathered, folder=self.own_folder))
        self.history.setClean()
        self.renamed.emit()

    def amend(self, change: Callable[[Project], Project]) -> None:
        """Change the project, and all that undo and redo can bring back, without a step of its own."""
        for index in range(self.history.count()):
            if isinstance(edit := self.history.command(index), _Edit):
                edit.amend(change)
        project = change(self.state.project)
        if project is not self.state.project:
            self.history.resetClean()
            self.state.show(project)

    def _remember(self, path: Path | None) -> None:
        self.path = path
        self._stamp = stamp(path) if path and path.exists() else None

    def distrust_file(self) -> None:
        """The file holds later work than this, so saving must ask."""
        self._stamp = None

    @property
    def is_changed_on_disk(self) -> bool:
        """Whether something else has written the project's file since it was opened or saved here."""
        return bool(self.path and self.path.exists() and stamp(self.path) != self._stamp)

    @property
    def modified(self) -> bool:
        return not self.history.isClean()

    @property
    def stem(self) -> Path:
        """Where this project's own files go by default: beside it, or else in the home folder."""
        return self.path.with_suffix("") if self.path else Path.home() / self.name

    @property
    def own_folder(self) -> Path:
        return own_folder(self.path.absolute()) if self.path else data_folder() / "frames"

    @property
    def name(self) -> str:
        return self.path.stem if self.path else self.state.shot.name
