"""Long actions, such as tracking and export, each waited for by a thread so that the window stays live."""

from __future__ import annotations

import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from PyQt6.QtCore import QObject, pyqtSignal

from twinplate.core.errors import Cancelled
from twinplate.core.jobs.scheduler import Job, Scheduler
from twinplate.core.project.scene import Scene

Result = TypeVar("Result")


@dataclass
class _Errand:
    job: Job
    thread: threading.Thread
    then: Callable[[Any], None]
    progress: tuple[str, int, int]


class Errands(QObject):
    changed = pyqtSignal()
    failed = pyqtSignal(Exception)
    _ended = pyqtSignal(str, object, object)

    def __init__(self, scheduler: Scheduler) -> None:
        super().__init__()
        self._scheduler, self._running = scheduler, dict[str, _Errand]()
        self._ended.connect(self._end)

    def __contains__(self, name: str) -> bool:
        return name in self._running

    @property
    def progress(self) -> tuple[str, int, int] | None:
        return next((errand.progress for errand in self._running.values()), None)

    def start(
        self, name: str, scene: Scene | None, work: Callable[[Job], Result], then: Callable[[Result], None]
    ) -> None:
        """Run `work` in a thread, and hand its result to `then` in the window's."""

        def report(stage: str, done: int, total: int) -> None:
            if job.cancelled:
                raise Cancelled
            errand.progress = stage, done, total
            self.changed.emit()

        def run() -> None:
            try:
                self._ended.emit(name, work(job), None)
            except Exception as error:
                self._ended.emit(name, None, error)

        if name not in self._running:
            job = scene.job(self._scheduler, report) if scene else self._scheduler.job(None, progress=report)
            errand = self._running[name] = _Errand(job, threading.Thread(target=run, name=name), then, (name, 0, 0))
            errand.thread.start()
            self.changed.emit()

    def cancel(self, *names: str) -> None:
        """Those named, or all."""
        for name in self._running.keys() & (names or self._running.keys()):
            self._running[name].job.cancel()

    def close(self) -> None:
        self.cancel()
        for errand in self._running.values():
            errand.thread.join()

    def _end(self, name: str, result: object, error: Exception | None) -> None:
        errand = self._running.pop(name)
        cancelled = errand.job.cancelled
        errand.job.cancel()
        self.changed.emit()
        if not cancelled:
            self.failed.emit(error) if error else errand.then(result)
