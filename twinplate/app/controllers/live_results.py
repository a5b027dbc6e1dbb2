"""Keeping mattes and the fill up to date in the background. The planner says in what order."""

import threading
import time
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from typing import Any

from msgspec.structs import replace
from PyQt6.QtCore import QObject, pyqtSignal

from twinplate.core.document.effect_masks import EffectMask
from twinplate.core.document.masks import Role
from twinplate.core.document.model import AnyMask, Project
from twinplate.core.errors import CacheMiss, Cancelled, Fault
from twinplate.core.extent import ViewFrame
from twinplate.core.geometry import Matte
from twinplate.core.jobs.scheduler import Job, Scheduler
from twinplate.core.pipeline import previews
from twinplate.core.pipeline.forecast import forecast
from twinplate.core.pipeline.planner import CHECKING, FINISHING, Agenda, Assignment, Step, matte_step, steps_before_fill
from twinplate.core.pipeline.scene import Scene
from twinplate.widgets.activity import Activity
from twinplate.widgets.delay import Delay
from twinplate.widgets.results import Result, Results
from twinplate.widgets.state import State, View
from twinplate.widgets.viewer.renderings import Overlay

SETTLING_MS = 30
AIMING_MS = 150
"""With the pointing tool, a playhead that rests so long is where the gesture will be."""
URGENT_RANK = -1
"""Among the scheduler's calls. Those of other jobs have 0."""
USUAL_RANK = 1
FORECAST_RANK = 2
SUBJECT_LEAD = 50
"""An effect reads its object far around its own frame. The object is followed so far ahead, and is seen to be."""


def _matte_inputs(project: Project) -> object:
    return [replace(mask, name="") for mask in project.working_masks], project.sam_model


def _fill_inputs(project: Project) -> object:
    filled = (mask for mask in project.working_masks if mask.role != "matte")
    used = [one for mask in filled for one in (mask, *project.masks_read_by(mask))]
    return [replace(mask, name="") for mask in used], project.fill, project.locks, project.sam_model


class LiveResults(QObject):
    """It hands out only as many calls as there are workers, so that each can be chosen for the moment.

    Drafts have a worker of their own, so that they never wait for a long call.
    """

    changed = pyqtSignal()
    failed = pyqtSignal(Exception)
    outdated = pyqtSignal()
    forecast_changed = pyqtSignal(object)
    """A Forecast, or None when the last one no longer holds."""
    _forecast_made = pyqtSignal(Job, object)
    _step_ended = pyqtSignal(Job, object, Future)
    _draft_ended = pyqtSignal(Job, object, Future)

    def __init__(self, state: State, results: Results, scheduler: Scheduler, drafter: Scheduler) -> None:
        super().__init__()
        self._state = state
        self._results = results
        self._scheduler = scheduler
        self._drafter = drafter
        self._followed: Project | None = None
        self._opened: Project | None = None
        self._job: Job | None = None
        self._draft_job: Job | None = None
        self._agenda = Agenda((), range(0))
        self._fill_steps: list[Step] = []
        self._matte_steps: dict[Step, str] = {}
        self.running: set[Assignment] = set()
        self._drafted: dict[ViewFrame, list[str | None]] = {}
        """The digests of the mattes that each draft was asked for with."""
        self._drafting: set[ViewFrame] = set()
        self._has_failed = False
        self._filling = Activity("Filling", self.stop)
        self._following = Activity("Following masks", self._stop_following)
        self._settling = Delay(self, SETTLING_MS, self._plan)
        self._aiming = Delay(self, AIMING_MS, self._read_for_gesture)
        self._forecast_made.connect(self._receive_forecast)
        self._step_ended.connect(self._receive)
        self._draft_ended.connect(self._receive_draft)
        state.opened.connect(self._forget)
        state.edited.connect(self._follow_edit)
        state.viewed.connect(self._follow_view)

    @property
    def activities(self) -> list[Activity]:
        return [one for one in (self._following, self._filling) if one.done < one.total]

    @property
    def is_busy(self) -> bool:
        return bool(self.activities) or self._settling.isActive()

    def start(self) -> None:
        self._results.filling = True
        self._filling.pause(False)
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
        self._results.forget(digest)
        self._restart()

    def recover(self) -> None:
        """Start again from nothing."""
        self._results.clear()
        self._restart()

    def outdate(self) -> None:
        self._results.outdate_fills()
        self.outdated.emit()
        self.forecast_changed.emit(None)
        self._restart()

    def _forget(self) -> None:
        self._results.filling = False
        self._followed = None
        self._opened = self._state.project

    def _follow_edit(self) -> None:
        before = self._followed
        project = self._followed = self._state.project
        if not before or _fill_inputs(before) != _fill_inputs(project):
            self.outdate()
        elif _matte_inputs(before) != _matte_inputs(project):
            self._restart()

    def _follow_view(self, before: View) -> None:
        view = self._state.view
        if view.tool == "point" and (before.tool, before.frame) != (view.tool, view.frame):
            self._aiming.start()
        self.feed()

    def _read_for_gesture(self) -> None:
        if self._draft_job and not self._state.view.playing:
            self._draft_job.submit(previews.read_for_gesture, self._state.on_screen[0])

    def _abandon(self) -> None:
        jobs = self._job, self._draft_job
        self._job = self._draft_job = None  # First, since cancelling reports at once.
        for job in filter(None, jobs):
            job.cancel()
        self.running.clear()
        self._drafted.clear()
        self._drafting.clear()

    def _restart(self) -> None:
        self._abandon()
        self._settling.start()
        self._announce()

    def _stop_following(self) -> None:
        for step in self._matte_steps:
            self._agenda.drop(step)
        self._following.total = 0
        self._announce()

    def _plan(self) -> None:
        self.close()
        shot = self._state.shot
        scene = Scene(self._state.project, shot)
        self._job = scene.job(self._scheduler)
        self._draft_job = scene.job(self._drafter)
        self._has_failed = False
        self._results.forget(None)
        self._agenda = Agenda(shot.views, shot.frames)
        self._plan_mattes()
        self._plan_fills()
        if self._results.filling:
            threading.Thread(target=self._forecast, args=(self._job, scene), daemon=True).start()
        self.feed()
        self._announce()

    def _plan_mattes(self) -> None:
        shot = self._state.shot
        self._matte_steps = {}
        for mask in self._state.project.masks:
            if mask.id in self._results.mattes:
                step = matte_step(mask)
                if self._state.project.effects(mask):
                    step = step._replace(lead=max(step.lead, SUBJECT_LEAD))
                self._matte_steps[step] = mask.id
                self._agenda.add(step, filter(mask.is_in_view, shot.views), mask.frames_within(shot.frames))
                for at in self._results.mattes[mask.id]:
                    self._agenda.discard([step], at)
        self._following.report(self._following.title, 0, sum(map(self._agenda.count, self._matte_steps)))

    def _plan_fills(self) -> None:
        shot = self._state.shot
        stale = [at.frame for at in self._results.stale_fills]
        if self._state.project is self._opened and self._opened.masks:  # The cache may hold its fills.
            stale = [shot.frames[0], shot.frames[-1]]
        if stale:
            self._agenda.add(CHECKING, shot.views[:1], range(min(stale), max(stale) + 1, previews.CHECKED_TOGETHER))
        self._fill_steps = [*steps_before_fill(self._state.project), FINISHING] if self._results.filling else []
        for step in self._fill_steps:
            self._agenda.add(step, shot.views, shot.frames)
        for at, result in self._results.fills.items():
            if result.is_final:
                self._agenda.discard(self._fill_steps, at)

    def _forecast(self, job: Job, scene: Scene) -> None:
        with suppress(Cancelled, Fault):  # A fault is reported by the frames that it spoils.
            self._forecast_made.emit(job, forecast(job, scene, scene.shot.frames, FORECAST_RANK))

    def _receive_forecast(self, job: Job, expected: object) -> None:
        if job is self._job:
            self.forecast_changed.emit(expected)

    def _shown(self, mask: AnyMask, at: ViewFrame) -> Matte | None:
        """As the viewer shows it, which may itself be a draft."""
        with suppress(CacheMiss):
            return Overlay(mask, at, self._results.matte(mask, at)).matte(self._state.shot, self._scheduler.cache)
        return None

    def _sketch(self, at: ViewFrame) -> previews.Sketch:
        project = self._state.project
        shown = {mask.id: self._shown(mask, at) for mask in project.masks if mask.role in ("remove", "keep")}

        def union_of(role: Role) -> Matte | None:
            return Matte.union(shown[mask.id] for mask in project.masks if mask.role == role)

        shadows = [one for one in project.masks_of(EffectMask) if one.effect == "shadow" and one.finish(at)]
        subjects = (shown.get(shadow.parent) for shadow in shadows if not self._results.matte(shadow, at))
        return previews.Sketch(union_of("remove"), union_of("keep"), tuple(filter(None, subjects)))

    def _feed_drafts(self, job: Job) -> None:
        """A picture is drafted again when its mattes have improved."""
        for at in self._state.on_screen:
            mattes = [self._results.matte(mask, at) for mask in self._state.project.masks]
            result = self._results.fills.get(at)
            if at not in self._drafting and mattes != self._drafted.get(at) and not (result and result.is_final):
                self._drafted[at] = mattes
                self._drafting.add(at)
                stale = self._results.stale_fills.get(at)
                arguments = at, self._sketch(at), stale and stale.digest
                future = job.submit(previews.make_draft, *arguments, rank=-time.monotonic())  # The latest first.
                future.add_done_callback(partial(self._draft_ended.emit, job, at))

    def feed(self) -> None:
        view = self._state.view
        filling = self._results.filling and self._filling.going.is_set()
        if self._draft_job and filling and not view.playing:
            self._feed_drafts(self._draft_job)
        paused = [] if filling else [*self._fill_steps]
        paused += [] if self._following.going.is_set() else self._matte_steps
        while self._job and len(self.running) < self._scheduler.count:
            if not (assignment := self._agenda.take(view.frame, view.span, paused)):
                return
            self.running.add(assignment)
            step, at, urgent = assignment
            future = self._job.submit(step.function, at, *step.args, rank=URGENT_RANK if urgent else USUAL_RANK)
            future.add_done_callback(partial(self._step_ended.emit, self._job, assignment))

    def _settle(self, at: ViewFrame, result: Result) -> None:
        self._results.fills[at] = result
        self._results.stale_fills.pop(at, None)
        self._agenda.discard(self._fill_steps, at)

    def _result_of(self, future: Future[previews.Made]) -> Result:
        """Only the first failure is reported, since the rest usually have its cause."""
        if not (error := future.exception()):
            return Result("done", *future.result())
        if not self._has_failed:
            self._has_failed = True
            self.failed.emit(error)
        return Result("failed")

    def _receive(self, job: Job, assignment: Assignment, future: Future[Any]) -> None:
        if job is not self._job or future.cancelled():
            return
        self.running.remove(assignment)
        step, at, _ = assignment
        if step == FINISHING:
            self._settle(at, self._result_of(future))
        elif step in self._matte_steps:
            self._results.mattes[self._matte_steps[step]][at] = self._result_of(future)
            self._following.report(self._following.title, self._following.done + 1, self._following.total)
        elif step == CHECKING and not future.exception():
            for checked, made in future.result().items():
                self._settle(checked, Result("done", *made))
        self.feed()
        self._announce()

    def _receive_draft(self, job: Job, at: ViewFrame, future: Future[previews.Made]) -> None:
        if job is not self._draft_job or future.cancelled():
            return
        self._drafting.discard(at)
        result = self._results.fills.get(at)
        if not future.exception() and not (result and result.is_final):
            self._results.fills[at] = Result("draft", *future.result())
        self.feed()
        self._announce()

    def _announce(self) -> None:
        shot = self._state.shot
        results = self._results
        finishing = [at for step, at, _ in self.running if step == FINISHING]
        total = len(shot.frames) * len(shot.views) if results.filling else 0
        left = self._agenda.count(FINISHING) + len(finishing) if self._job else total
        self._filling.report(self._filling.title, total - left, total)
        results.working = {at.frame for at in finishing}
        results.changed.emit()
        self.changed.emit()
