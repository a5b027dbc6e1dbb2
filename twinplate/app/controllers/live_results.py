"""Keeping mattes and the fill up to date in the background, outwards from the frame on screen."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from typing import Any, Literal, NamedTuple

from msgspec.structs import replace
from PyQt6.QtCore import QObject, pyqtSignal

from twinplate.core.document.model import Project
from twinplate.core.errors import Cancelled, Fault
from twinplate.core.fill.auto.forecast import Forecast, forecast
from twinplate.core.fill.engines import groundwork
from twinplate.core.geometry import Matte
from twinplate.core.jobs.scheduler import Job, Scheduler
from twinplate.core.pipeline import previews
from twinplate.core.pipeline.scene import Scene
from twinplate.widgets.activity import Activity
from twinplate.widgets.delay import Delay
from twinplate.widgets.results import Picture, Result, Results, essence
from twinplate.widgets.state import State
from twinplate.widgets.viewer.renderings import Overlay

LEAD = 6
"""By how many frames groundwork runs ahead of the fills that need it, so that workers seldom wait for each other."""
SURVEYED = 12
"""Frames that one call checks, after an edit."""
SETTLING_MS = 30


class _Call(NamedTuple):
    kind: Literal["draft", "survey", "matte", "groundwork", "fill"]
    view: str
    frame: int
    mask: int = 0


def _inputs(project: Project) -> object:
    """All that a fill depends on."""
    masks = [replace(mask, name="") for mask in project.masks if mask.role != "matte"]
    return masks, project.fill, project.locks, project.sam_model


def _usable(results: dict[Picture, Result], lost: str | None = None) -> dict[Picture, Result]:
    return {picture: result for picture, result in results.items() if result.digest not in (None, lost)}


class Live(QObject):
    """It hands out only as many calls as there are workers, so that each can be chosen for the moment.

    Drafts have a worker of their own, so that they never wait for a long call.
    """

    changed = pyqtSignal()
    failed = pyqtSignal(Exception)
    foreseen = pyqtSignal(object)
    """A Forecast, or None when the last one no longer holds."""
    _foreseen = pyqtSignal(Job, Forecast)
    _finished = pyqtSignal(Job, object, Future)

    def __init__(self, state: State, results: Results, scheduler: Scheduler, drafter: Scheduler) -> None:
        super().__init__()
        self._state = state
        self._results = results
        self._scheduler = scheduler
        self._drafter = drafter
        self._model = ""
        self._job: Job | None = None
        self._drafts: Job | None = None
        self._inputs: object = None
        self._essences: list[object] = []
        self._waiting = set[_Call]()
        self._running = set[_Call]()
        self._complained = False
        self._fill = Activity("Filling", self.stop)
        self._mattes = Activity("Following masks", self._drop_mattes)
        self._settling = Delay(self, SETTLING_MS, self._plan)
        self._foreseen.connect(lambda job, expected: self.foreseen.emit(expected) if job is self._job else None)
        self._finished.connect(self._receive)
        state.opened.connect(self._forget)
        state.edited.connect(self._follow_edit)
        state.viewed.connect(lambda _: self.feed())

    @property
    def activities(self) -> list[Activity]:
        return [one for one in (self._mattes, self._fill) if one.done < one.total]

    @property
    def is_busy(self) -> bool:
        return bool(self.activities) or self._settling.isActive()

    def start(self) -> None:
        self._results.filling = True
        self._fill.pause(False)
        self._results.fills = _usable(self._results.fills)
        self._plan()

    def stop(self) -> None:
        """Finished frames stay, until an edit outdates them."""
        self._results.filling = False
        self._plan()

    def close(self) -> None:
        self._settling.stop()
        self._abandon()

    def make_again(self, digest: str) -> None:
        """One result is gone from the cache."""
        results = self._results
        results.fills = _usable(results.fills, digest)
        results.mattes = {core: _usable(made, digest) for core, made in results.mattes.items()}
        self._restart()

    def recover(self) -> None:
        """Start again from nothing."""
        self._results.fills.clear()
        self._results.mattes.clear()
        self._restart()

    def outdate(self) -> None:
        """Until it is shown otherwise, every fill may have been touched."""
        fills = self._results.fills
        self._results.fills = {at: result._replace(quality="stale") for at, result in fills.items() if result.digest}
        self.foreseen.emit(None)
        self._restart()

    def _forget(self) -> None:
        self._results.filling = False
        self._inputs = None
        self.recover()

    def _follow_edit(self) -> None:
        project = self._state.project
        essences: list[object] = [(essence(mask), mask.lifetime) for mask in project.masks]
        before = (self._inputs, self._essences)
        self._inputs = _inputs(project)
        self._essences = essences
        if self._model != project.sam_model:
            self._model = project.sam_model
            self._results.mattes.clear()
        if self._inputs != before[0]:
            self.outdate()
        elif essences != before[1]:
            self._restart()

    def _abandon(self) -> None:
        jobs = (self._job, self._drafts)
        self._job = None
        self._drafts = None
        for job in filter(None, jobs):
            job.cancel()
        self._waiting.clear()
        self._running.clear()

    def _restart(self) -> None:
        self._abandon()
        self._settling.start()
        self._announce()

    def _drop_mattes(self) -> None:
        self._waiting = {call for call in self._waiting if call.kind != "matte"}
        self._mattes.total = 0
        self._announce()

    def _plan(self) -> None:
        self.close()
        shot = self._state.shot
        project = self._state.project
        results = self._results
        pictures = [(view, frame) for frame in shot.frames for view in shot.views]
        slow = {index: core for index, mask in enumerate(project.masks) if (core := essence(mask))}
        results.mattes = {core: _usable(results.mattes.get(core, {})) for core in slow.values()}
        for index, core in slow.items():
            missing = (at for at in pictures if at not in results.mattes[core] and project.masks[index].lives_in(*at))
            self._waiting |= {_Call("matte", *picture, index) for picture in missing}
        self._mattes.report("Following masks", 0, len(self._waiting))
        stale = {frame for (_, frame), result in results.fills.items() if result.quality == "stale"}
        self._waiting |= {_Call("survey", "", frame - (frame - shot.frames[0]) % SURVEYED) for frame in stale}
        self._job = Scene(project).job(self._scheduler)
        self._complained = False
        self._drafts = Scene(project).job(self._drafter)
        if results.filling:
            unfinished = [at for at in pictures if not self._is_final(at)]
            self._waiting |= {_Call(kind, *at) for at in unfinished for kind in ("draft", "groundwork", "fill")}
            if project.fill.engine == "auto":
                threading.Thread(target=self._foresee, args=(self._job, shot.views, shot.frames), daemon=True).start()
        self.feed()
        self._announce()

    def _is_final(self, picture: tuple[str, int]) -> bool:
        return picture in self._results.fills and self._results.fills[picture].quality in ("done", "failed")

    def _foresee(self, job: Job, views: tuple[str, ...], frames: range) -> None:
        with suppress(Cancelled, Fault):  # A fault is reported by the frames that it spoils.
            self._foreseen.emit(job, forecast(job, views, frames, rank=2))

    def _rank(self, call: _Call) -> float | None:
        """None for what must wait."""
        view = self._state.view
        distance = abs(call.frame - view.frame) + (call.frame not in view.span) * len(view.span)
        if call.kind == "survey":
            return -3 * LEAD - 1 / (1 + distance)
        if call.kind == "draft" or not (self._mattes if call.kind == "matte" else self._fill).going.is_set():
            return None
        if call.kind == "matte":
            return distance / 2 - 3 * LEAD
        return distance - LEAD if call.kind == "groundwork" else distance or -2 * LEAD

    def _hole(self, view: str, frame: int) -> Matte | None:
        """What the viewer shows as removed, which may itself be a draft."""
        mattes: dict[str, list[Matte | None]] = {"remove": [], "keep": []}
        for mask in self._state.project.masks:
            with suppress(KeyError):
                overlay = Overlay(mask, view, frame, self._results.matte(mask, view, frame))
                mattes[mask.role].append(overlay.matte(self._state.shot, self._scheduler.cache))
        removed = Matte.union(mattes["remove"])
        return removed and removed.less(Matte.union(mattes["keep"]))

    def _surveyed(self, call: _Call) -> list[tuple[str, int]]:
        shot = self._state.shot
        return [(v, f) for f in range(call.frame, min(call.frame + SURVEYED, shot.frames.stop)) for v in shot.views]

    def _request(self, call: _Call) -> tuple[Callable[..., Any], tuple[object, ...]]:
        picture = call.view, call.frame
        if call.kind == "draft":
            return previews.drafted, (*picture, self._hole(*picture), self._results.fill(*picture))
        if call.kind == "survey":
            return previews.untouched, (self._surveyed(call),)
        if call.kind == "matte":
            return previews.matte, (*picture, call.mask)
        return previews.fill if call.kind == "fill" else groundwork, picture

    def _hand_out(self, call: _Call, job: Job, rank: float) -> None:
        self._waiting.remove(call)
        self._running.add(call)
        function, arguments = self._request(call)
        job.submit(function, *arguments, rank=rank).add_done_callback(partial(self._finished.emit, self._job, call))

    def feed(self) -> None:
        if self._drafts and not self._state.view.playing and self._fill.going.is_set():
            on_screen = {_Call("draft", eye, self._state.view.frame) for eye in self._state.shot.views}
            for draft in on_screen & self._waiting:
                self._hand_out(draft, self._drafts, -time.monotonic())  # The latest first.
        while self._job and sum(call.kind != "draft" for call in self._running) < self._scheduler.count:
            ranked = ((rank, call) for call in self._waiting if (rank := self._rank(call)) is not None)
            if not (best := min(ranked, default=None)):
                return
            self._hand_out(best[1], self._job, -1 if best[0] <= -2 * LEAD else 1)

    def _settle(self, picture: tuple[str, int], result: Result) -> None:
        self._results.fills[picture] = result
        self._waiting -= {_Call(kind, *picture) for kind in ("draft", "groundwork", "fill")}

    def _receive(self, job: Job, call: _Call, future: Future[Any]) -> None:
        if job is not self._job or future.cancelled():
            return
        self._running.remove(call)
        picture = (call.view, call.frame)
        fills = self._results.fills
        error = future.exception()
        if error and call.kind in ("matte", "fill") and not self._complained:
            self._complained = True
            self.failed.emit(error)
        if call.kind == "fill":
            self._settle(picture, Result("failed") if error else Result("done", *future.result()))
        elif call.kind == "matte":
            made = self._results.mattes[essence(self._state.project.masks[call.mask])]
            made[picture] = Result("failed") if error else Result("done", *future.result())
            self._mattes.report(self._mattes.stage, self._mattes.done + 1, self._mattes.total)
        elif call.kind == "draft" and not (error or self._is_final(picture)):
            fills[picture] = Result("draft", *future.result())
        elif call.kind == "survey" and not error:
            for picture, digest in zip(self._surveyed(call), future.result(), strict=True):
                if digest and picture in fills and digest == fills[picture].digest:
                    self._settle(picture, fills[picture]._replace(quality="done"))
        self.feed()
        self._announce()

    def _announce(self) -> None:
        shot = self._state.shot
        results = self._results
        done = sum(result.quality in ("done", "failed") for result in results.fills.values())
        self._fill.report("Filling", done, len(shot.frames) * len(shot.views) if results.filling else 0)
        results.working = {call.frame for call in self._running if call.kind == "fill"}
        results.changed.emit()
        self.changed.emit()
