"""Long actions, such as tracking and export, each waited for by a thread so that the window stays live."""

from __future__ import annotations

import threading
from collections.abc import Callable
from typing import Any, TypeVar

from PyQt6.QtCore import QObject, pyqtSignal

from twinplate.core.errors import Cancelled
from twinplate.core.jobs.scheduler import Job, Scheduler
from twinplate.core.pipeline.scene import Scene
from twinplate.widgets.activity import Activity

Result = TypeVar("Result")


class _Errand(Activity):
    job: Job
    thread: threading.Thread

    def __init__(self, name: str, then: Callable[[Any], object]) -> None:
        super().__init__(name, self._cancel)
        self.then = then

    def _cancel(self) -> None:
        self.job.cancel()
        self.going.set()


class Errands(QObject):
    changed = pyqtSignal()
    failed = pyqtSignal(Exception)
    _ended = pyqtSignal(object, object, object)

    def __init__(self, scheduler: Scheduler) -> None:
        super().__init__()
        self._scheduler = scheduler
        self.running = list[_Errand]()
        self._ended.connect(self._end)

    def __contains__(self, name: str) -> bool:
        return any(errand.name == name and not errand.job.cancelled for errand in self.running)

    def start(
        self, name: str, scene: Scene | None, work: Callable[[Job], Result], then: Callable[[Result], object]
    ) -> None:
        """Run `work` in a thread, and hand its result to `then` in the window's. It replaces one of the same name."""

        def report(stage: str, done: int, total: int) -> None:
            errand.report(stage, done, total)
            self.changed.emit()
            errand.going.wait()
            if errand.job.cancelled:
                raise Cancelled

        def run() -> None:
            try:
                self._ended.emit(errand, work(errand.job), None)
            except Exception as error:
                self._ended.emit(errand, None, error)

        self.cancel(name)
        errand = _Errand(name, then)
        errand.job = scene.job(self._scheduler, report) if scene else self._scheduler.job(None, progress=report)
        errand.thread = threading.Thread(target=run, name=name)
        self.running.append(errand)
        errand.thread.start()
        self.changed.emit()

    def cancel(self, name: str | None = None) -> None:
        """The one named, or all."""
        for errand in self.running:
            if name in (None, errand.name):
                errand.cancel()

    def close(self) -> None:
        self.cancel()
        for errand in self.running:
            errand.thread.join()

    def _end(self, errand: _Errand, result: object, error: Exception | None) -> None:
        self.running.remove(errand)
        cancelled = errand.job.cancelled
        errand.job.cancel()
        self.changed.emit()
        if not cancelled:
            if error:
                self.failed.emit(error)
            else:
                errand.then(result)
