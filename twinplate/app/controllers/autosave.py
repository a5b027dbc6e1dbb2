"""A copy of unsaved work, kept up to date, that outlives a crash."""

import os
import uuid
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout
from PyQt6.QtCore import QObject, pyqtSignal

from twinplate.app.controllers.document import Document
from twinplate.app.data_folder import data_folder
from twinplate.core.document.model import Project
from twinplate.core.document.storage import SUFFIX, save_recovery_copy
from twinplate.core.errors import Fault
from twinplate.core.files import atomic
from twinplate.widgets.delay import Delay

DELAY_MS = 1500


class RecoveryCopy(NamedTuple):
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


def abandoned_copies() -> list[RecoveryCopy]:
    """Copies whose window is gone, the newest first. A live window holds a lock, which dies with it."""
    found = []
    for file in sorted((data_folder() / "autosave").glob(f"[!.]*{SUFFIX}"), key=os.path.getmtime, reverse=True):
        with suppress(Timeout, OSError), FileLock(file.with_suffix(".lock"), blocking=False):
            found.append(RecoveryCopy(file))
    return found


class Autosave(QObject):
    failed = pyqtSignal(Exception)

    def __init__(self, document: Document) -> None:
        super().__init__()
        self._document = document
        self._copy = RecoveryCopy(data_folder() / "autosave" / f"{uuid.uuid4().hex}{SUFFIX}")
        self._lock = FileLock(self._copy.file.with_suffix(".lock"), thread_local=False)
        self._writer = ThreadPoolExecutor(1, "autosave")
        self._timer = Delay(self, DELAY_MS, self.update)
        for signal in (document.state.edited, document.renamed):
            signal.connect(self._timer.ask)

    def update(self, replaces: RecoveryCopy | None = None) -> None:
        if self._document.modified:
            update = self._writer.submit(self._write, self._document.state.project, self._document.path, replaces)
        else:
            update = self._writer.submit(self._remove)
        update.add_done_callback(self._report)

    def _report(self, update: Future[None]) -> None:
        if error := update.exception():
            fault = Fault(f"Autosave failed. {error if isinstance(error, Fault) else repr(error)}")
            fault.__cause__ = error
            self.failed.emit(fault)

    def close(self) -> None:
        """The artist has saved their work, or chosen not to."""
        self._timer.stop()
        self._writer.submit(self._remove)
        self._writer.shutdown()

    def _write(self, project: Project, origin: Path | None, replaces: RecoveryCopy | None) -> None:
        with atomic(self._copy.file.with_suffix(".origin"), disposable=True) as draft:
            self._lock.acquire()
            draft.write_bytes(os.fsencode(origin.absolute()) if origin else b"")
        save_recovery_copy(project, self._copy.file)
        if replaces:
            replaces.discard()

    def _remove(self) -> None:
        self._lock.release(force=True)
        self._copy.discard()
