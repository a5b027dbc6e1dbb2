"""Filling in the background, outwards from the frame on screen, and again after every edit that matters."""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from typing import Any

from PyQt6.QtCore import QObject, pyqtSignal

from twinplate.core.fill.auto import filled, groundwork
from twinplate.core.jobs.scheduler import Job, Scheduler
from twinplate.core.media.patch import Patch
from twinplate.core.project.scene import Scene
from twinplate.widgets.state import State, View
from twinplate.widgets.timeline import FillState

LEAD = 6
"""By how many frames groundwork runs ahead of the fills that need it, so that workers seldom wait for each other."""


class LiveFill(QObject):
    changed = pyqtSignal()
    failed = pyqtSignal(Exception)
    _finished = pyqtSignal(Job, str, int, Future)

    def __init__(self, state: State, scheduler: Scheduler) -> None:
        super().__init__()
        self._state, self._scheduler = state, scheduler
        self._job: Job | None = None
        self._inputs: object = None
        self._results: dict[tuple[str, int], str | None] = {}
        """The digest of each finished fill, or None where it failed."""
        self._finished.connect(self._receive)
        state.opened.connect(self._forget)
        state.edited.connect(self._follow_edit)
        state.viewed.connect(self._follow_frame)

    @property
    def progress(self) -> tuple[int, int] | None:
        """Pictures done and in all, while any are left."""
        total = len(self._state.shot.frames) * len(self._state.shot.views) if self._job else 0
        return (len(self._results), total) if len(self._results) < total else None

    @property
    def is_on(self) -> bool:
        return self._job is not None

    def digest(self, view: str, frame: int) -> str | None:
        return self._results.get((view, frame))

    def load(self, digest: str) -> Patch | None:
        return self._scheduler.cache.load(digest, filled.kind)

    def state_of(self, frame: int) -> FillState:
        results = [self._results.get((view, frame), "") for view in self._state.shot.views]
        return "failed" if None in results else "done" if all(results) else "queued" if self._job else "none"

    def start(self) -> None:
        self.stop()
        self._results.clear()
        shot = self._state.shot
        self._job = job = Scene(self._state.project).job(self._scheduler)
        for frame in sorted(shot.frames, key=lambda frame: abs(frame - self._state.view.frame)):
            for view in shot.views:
                future = job.submit(filled.receipt, view, frame, rank=self._rank(filled.receipt, view, frame))
                future.add_done_callback(partial(self._finished.emit, job, view, frame))
                job.submit(groundwork, view, frame, rank=self._rank(groundwork, view, frame))
        self.changed.emit()

    def stop(self) -> None:
        """Finished frames stay, until an edit outdates them."""
        job, self._job = self._job, None
        if job:
            job.cancel()
        self.changed.emit()

    def recover(self) -> None:
        """The cache has lost a finished frame."""
        self._results.clear()
        self.start() if self._job else self.changed.emit()

    def _rank(self, function: Callable[..., Any], view: str, frame: int) -> float:
        distance = abs(frame - self._state.view.frame)
        return distance - LEAD if function is groundwork else distance or -2 * LEAD

    def _forget(self) -> None:
        self._results.clear()
        self.stop()

    def _follow_edit(self) -> None:
        project = self._state.project
        before, self._inputs = self._inputs, (project.masks, project.engine)
        if self._inputs != before:
            self.recover()

    def _follow_frame(self, before: View) -> None:
        if self._job and before.frame != self._state.view.frame:
            self._job.rerank(self._rank)

    def _receive(self, job: Job, view: str, frame: int, future: Future[str]) -> None:
        if job is not self._job or future.cancelled():
            return
        error = future.exception()
        if error and None not in self._results.values():
            self.failed.emit(error)
        self._results[view, frame] = None if error else future.result()
        self.changed.emit()
