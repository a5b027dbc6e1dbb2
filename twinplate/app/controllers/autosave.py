"""A copy of unsaved work, kept up to date, that outlives a crash."""

from __future__ import annotations

import os
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout
from PyQt6.QtCore import QObject

from twinplate.app.controllers.document import Document
from twinplate.app.shell.preferences import data_folder
from twinplate.core.document.model import Project
from twinplate.core.document.storage import SUFFIX, save_project
from twinplate.core.errors import Fault, notices
from twinplate.core.files import atomic
from twinplate.widgets.delay import Delay

DELAY_MS = 1500


class Orphan(NamedTuple):
    """The copy that a window left behind."""

    file: Path

    @property
    def origin(self) -> Path | None:
        """Where its project was saved, if it ever was."""
        with suppress(OSError):
            if place := self.file.with_suffix(".origin").read_bytes():
                return Path(os.fsdecode(place))
        return None

    def discard(self) -> None:
        for suffix in (SUFFIX, ".origin", ".lock"):
            with suppress(OSError):
                self.file.with_suffix(suffix).unlink()


def orphans() -> list[Orphan]:
    """Copies whose window is gone, the newest first. A live window holds a lock, which dies with it."""
    found = []
    for file in sorted((data_folder() / "autosave").glob(f"[!.]*{SUFFIX}"), key=os.path.getmtime, reverse=True):
        with suppress(Timeout, OSError), FileLock(file.with_suffix(".lock"), blocking=False):
            found.append(Orphan(file))
    return found


class Autosave(QObject):
    def __init__(self, document: Document) -> None:
        super().__init__()
        self._document = document
        self._copy = Orphan(data_folder() / "autosave" / f"{uuid.uuid4().hex}{SUFFIX}")
        self._lock = FileLock(self._copy.file.with_suffix(".lock"), thread_local=False)
        self._writer = ThreadPoolExecutor(1, "autosave")
        self._timer = Delay(self, DELAY_MS, self.update)
        for signal in (document.state.edited, document.renamed):
            signal.connect(self._timer.ask)

    def update(self, replaces: Orphan | None = None) -> None:
        if self._document.modified:
            self._writer.submit(self._write, self._document.state.project, self._document.path, replaces)
        else:
            self._writer.submit(self._remove)

    def close(self) -> None:
        """The artist has saved their work, or chosen not to."""
        self._timer.stop()
        self._writer.submit(self._remove)
        self._writer.shutdown()

    def _write(self, project: Project, origin: Path | None, replaces: Orphan | None) -> None:
        try:
            with atomic(self._copy.file.with_suffix(".origin")) as draft:
                self._lock.acquire()
                draft.write_bytes(os.fsencode(origin.absolute()) if origin else b"")
            save_project(project, self._copy.file, relative=False)
        except Fault as fault:
            notices.warning(f"Autosave failed. {fault}")
        else:
            if replaces:
                replaces.discard()

    def _remove(self) -> None:
        self._lock.release(force=True)
        self._copy.discard()
