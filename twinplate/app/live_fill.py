"""Filling in the background, outwards from the frame on screen, and again after every edit that matters."""

from __future__ import annotations

import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
from PyQt6.QtCore import QObject, pyqtSignal

from twinplate.core.errors import Cancelled, Fault
from twinplate.core.fill.auto.forecast import Forecast, forecast
from twinplate.core.fill.engines import filled, groundwork
from twinplate.core.jobs.scheduler import Job, Scheduler
from twinplate.core.jobs.tasks import Work
from twinplate.core.project.scene import Scene
from twinplate.widgets.state import State, View
from twinplate.widgets.timeline import FillState

LEAD = 6
"""By how many frames groundwork runs ahead of the fills that need it, so that workers seldom wait for each other."""


def _fill(work: Work[Scene], view: str, frame: int) -> tuple[str, float]:
    """The digest of a picture's fill, and its doubt from 0 to 1."""
    patch = filled(work, view, frame)
    doubt = 1 - patch.record.confidence[patch.matte.alpha > 0].mean() / 255 if patch else 0
    return filled.receipt(work, view, frame), float(doubt)


class LiveFill(QObject):
    changed = pyqtSignal()
    failed = pyqtSignal(Exception)
    foreseen = pyqtSignal(object)
    """A Forecast, or None when the last one no longer holds."""
    _foreseen = pyqtSignal(Job, Forecast)
    _finished = pyqtSignal(Job, str, int, Future)

    def __init__(self, state: State, scheduler: Scheduler) -> None:
        super().__init__()
        self._state, self._scheduler = state, scheduler
        self._job: Job | None = None
        self._inputs: object = None
        self._results: dict[tuple[str, int], str | None] = {}
        """The digest of each finished fill, or None where it failed."""
        self._doubts: dict[int, float] = {}
        self._foreseen.connect(lambda job, expected: self.foreseen.emit(expected) if job is self._job else None)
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

    def doubtful(self) -> list[int]:
        """The finished frames that most need a look: the least sure fifth, unless even those are sure."""
        bar = max(np.percentile([*self._doubts.values(), 0], 80), 0.35)
        return sorted(frame for frame, doubt in self._doubts.items() if doubt >= bar)

    def state_of(self, frame: int) -> FillState:
        results = [self._results.get((view, frame), "") for view in self._state.shot.views]
        return "failed" if None in results else "done" if all(results) else "queued" if self._job else "none"

    def start(self) -> None:
        self.stop()
        self._clear()
        shot = self._state.shot
        self._job = job = Scene(self._state.project).job(self._scheduler)
        for frame in sorted(shot.frames, key=lambda frame: abs(frame - self._state.view.frame)):
            for view in shot.views:
                future = job.submit(_fill, view, frame, rank=self._rank(_fill, view, frame))
                future.add_done_callback(partial(self._finished.emit, job, view, frame))
                job.submit(groundwork, view, frame, rank=self._rank(groundwork, view, frame))
        if self._state.project.fill.engine == "auto":
            threading.Thread(target=self._foresee, args=(job, shot.views, shot.frames), daemon=True).start()
        self.changed.emit()

    def _foresee(self, job: Job, views: tuple[str, ...], frames: range) -> None:
        with suppress(Cancelled, Fault):  # A fault is reported by the frames that it spoils.
            self._foreseen.emit(job, forecast(job, views, frames))

    def _clear(self) -> None:
        self._results.clear()
        self._doubts.clear()
        self.foreseen.emit(None)

    def stop(self) -> None:
        """Finished frames stay, until an edit outdates them."""
        job, self._job = self._job, None
        if job:
            job.cancel()
        self.changed.emit()

    def recover(self) -> None:
        """What was finished can no longer be trusted."""
        self._clear()
        self.start() if self._job else self.changed.emit()

    def _rank(self, function: Callable[..., Any], view: str, frame: int) -> float:
        distance = abs(frame - self._state.view.frame)
        if function is _fill:
            return distance or -2 * LEAD
        return distance - LEAD if function is groundwork else 0

    def _forget(self) -> None:
        self._clear()
        self.stop()

    def _follow_edit(self) -> None:
        project = self._state.project
        before, self._inputs = self._inputs, (project.masks, project.fill)
        if self._inputs != before:
            self.recover()

    def _follow_frame(self, before: View) -> None:
        if self._job and before.frame != self._state.view.frame:
            self._job.rerank(self._rank)

    def _receive(self, job: Job, view: str, frame: int, future: Future[tuple[str, float]]) -> None:
        if job is not self._job or future.cancelled():
            return
        error = future.exception()
        if error and None not in self._results.values():
            self.failed.emit(error)
        self._results[view, frame] = None if error else future.result()[0]
        if not error:
            self._doubts[frame] = max(self._doubts.get(frame, 0), future.result()[1])
        self.changed.emit()
