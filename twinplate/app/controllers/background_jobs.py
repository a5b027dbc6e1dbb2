"""Long actions, such as tracking and export, each waited for by a thread so that the window stays live."""

import threading
from collections.abc import Callable, Hashable
from enum import Enum, auto
from typing import Any

from PyQt6.QtCore import QObject, pyqtSignal

from twinplate.core.errors import Cancelled
from twinplate.core.jobs.scheduler import Job, Scheduler
from twinplate.core.pipeline.scene import Scene
from twinplate.widgets.activity import Activity


class JobKind(Enum):
    """A job's identity is its kind or, where several may run at once, its kind and what it is about."""

    CLEAN_FRAME = auto()
    COMPILE = auto()
    CONNECT = auto()
    DEMO = auto()
    DOWNLOAD = auto()
    EXPORT = auto()
    FIND_EDGES = auto()
    FIND_OBJECT = auto()
    ISOLATE = auto()
    LOCK = auto()
    PICK_COLOUR = auto()
    SHAPES = auto()
    STABILISE = auto()
    SURFACE = auto()
    TRACK = auto()


class _Running(Activity):
    job: Job
    thread: threading.Thread

    def __init__(self, identity: Hashable, title: str, then: Callable[[Any], object]) -> None:
        super().__init__(title, self._cancel)
        self.identity = identity
        self.then = then

    def _cancel(self) -> None:
        self.job.cancel()
        self.going.set()


class BackgroundJobs(QObject):
    changed = pyqtSignal()
    failed = pyqtSignal(Exception)
    _ended = pyqtSignal(object, object, object)

    def __init__(self, scheduler: Scheduler) -> None:
        super().__init__()
        self._scheduler = scheduler
        self.running = list[_Running]()
        self._ended.connect(self._end)

    def __contains__(self, identity: Hashable) -> bool:
        return any(one.identity == identity and not one.job.cancelled for one in self.running)

    def start[Value](
        self,
        identity: Hashable,
        title: str,
        scene: Scene | None,
        work: Callable[[Job], Value],
        then: Callable[[Value], object],
    ) -> None:
        """Run `work` in a thread, and hand its result to `then` in the window's. It replaces one of that identity."""

        def report(stage: str, done: int, total: int) -> None:
            running.report(stage, done, total)
            self.changed.emit()
            running.going.wait()
            if running.job.cancelled:
                raise Cancelled

        def run() -> None:
            try:
                self._ended.emit(running, work(running.job), None)
            except Exception as error:
                self._ended.emit(running, None, error)

        self.cancel(identity)
        running = _Running(identity, title, then)
        running.job = scene.job(self._scheduler, report) if scene else self._scheduler.job(None, progress=report)
        running.thread = threading.Thread(target=run, name=title)
        self.running.append(running)
        running.thread.start()
        self.changed.emit()

    def cancel(self, identity: Hashable | None = None) -> None:
        """The one with this identity, or all."""
        for one in self.running:
            if identity in (None, one.identity):
                one.cancel()

    def close(self) -> None:
        self.cancel()
        for one in self.running:
            one.thread.join()

    def _end(self, running: _Running, result: object, error: Exception | None) -> None:
        self.running.remove(running)
        cancelled = running.job.cancelled
        running.job.cancel()
        self.changed.emit()
        if cancelled or isinstance(error, Cancelled):
            return
        if error:
            self.failed.emit(error)
        else:
            running.then(result)
