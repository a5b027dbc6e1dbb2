"""Editing how a shot is stabilised, and keeping the preview's corrections up to date."""

from typing import Any

from msgspec.structs import replace

from twinplate.app.controllers.background_jobs import BackgroundJobs, JobKind
from twinplate.app.controllers.document import Document
from twinplate.core.document.drawn_mask import DrawnMask
from twinplate.core.document.surfacing import SurfaceId, surfaces_of, untracked
from twinplate.core.errors import Fault
from twinplate.core.pipeline.scene import Scene
from twinplate.core.pipeline.shake_report import Report, analyse
from twinplate.core.stabilise.settings import Stabilisation
from twinplate.widgets.results import Results


class Stabilising:
    def __init__(self, document: Document, results: Results, jobs: BackgroundJobs) -> None:
        self._document = document
        self._state = document.state
        self._results = results
        self._jobs = jobs
        self._followed: object = None
        self._state.edited.connect(self.catch_up)
        self._state.viewed.connect(lambda before: self.catch_up() if before.mode != self._state.view.mode else None)

    def toggle(self) -> None:
        on = self._state.project.stabilisation is None
        self._document.change("Stabilise" if on else "Stop stabilising", stabilisation=Stabilisation() if on else None)
        self._state.change(mode="stabilised" if on else "result", tracks=False)

    def change(self, name: str, fields: dict[str, Any]) -> None:
        """A lock is a cluster's number, a surface, None, or the name of the one that it has."""
        state = self._state
        lock = fields.get("lock")
        clusters = self._state.project.clusters
        if isinstance(lock, str):
            return
        if isinstance(lock, SurfaceId):
            rider = surfaces_of(state.project)[lock.id]
            if lock.id in untracked(state.project):
                raise Fault(f"The surface of {rider.name} has not been tracked yet.")
            fields = {"lock": rider.motion, "locked_to": rider.name}
        elif clusters and lock is not None:
            fields = {"lock": clusters.fit(lock, state.shot.frames).motion, "locked_to": clusters.name(lock)}
        self._document.change(name, stabilisation=replace(state.project.stabilisation or Stabilisation(), **fields))
        state.change(mode="stabilised")

    def mask_logo(self) -> None:
        """The logo goes, so it is no longer held."""
        project = self._state.project
        report = self._results.shake_report
        if project.stabilisation and report and report.logos:
            mask = DrawnMask(name="Logo", anchor="screen", eyes="each", grow=1).with_marks(report.logos, ())
            settings = replace(project.stabilisation, logos=False)
            self._document.change("Mask the logo", masks=(*project.masks, mask), stabilisation=settings)
            self._state.change(mask=mask.id)

    def catch_up(self) -> None:
        """With the settings; or with an analysis that was cancelled."""
        scene = Scene(self._state.project, self._state.shot)
        before = self._followed
        self._followed = scene.shot, scene.project.stabilisation
        if self._followed != before or not (self._results.shake_report or JobKind.STABILISE in self._jobs):
            self._jobs.cancel(JobKind.STABILISE)
            self._show(None)
            if scene.project.stabilisation:
                self._jobs.start(JobKind.STABILISE, "Stabilising", scene, lambda job: analyse(job, scene), self._show)

    def _show(self, report: Report | None) -> None:
        if report is not self._results.shake_report:
            self._results.shake_report = report
            self._results.changed.emit()
