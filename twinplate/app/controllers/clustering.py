"""From the artist's intents to edits of the clusters."""

from collections import deque
from typing import TYPE_CHECKING

import numpy as np
from msgspec.structs import replace

from twinplate.app.controllers.background_jobs import BackgroundJobs, JobKind
from twinplate.app.controllers.document import Document
from twinplate.core.document import edits
from twinplate.core.document.drawn_mask import DrawnMask
from twinplate.core.errors import Cancelled, notices
from twinplate.core.extent import ViewFrame
from twinplate.core.jobs.scheduler import Job
from twinplate.core.motion.tracks import Tracks
from twinplate.core.pipeline.scene import Scene
from twinplate.core.pipeline.tracking import track_and_cluster
from twinplate.core.roto.strokes import Stroke
from twinplate.core.segment.clusters import Click, Clusters

if TYPE_CHECKING:
    from twinplate.core.segment.lookalikes import Ties


class Clustering:
    def __init__(self, document: Document, jobs: BackgroundJobs) -> None:
        self._document = document
        self._state = document.state
        self._change = document.change
        self._jobs = jobs
        self._waiting_clicks = deque[tuple[int, bool]]()
        """Each is a track, and whether it is on the object."""
        self._ties: tuple[Tracks, Ties] | None = None
        self._state.opened.connect(self._forget_ties)

    def track(self) -> None:
        scene = Scene(self._state.project, self._state.shot)
        self._jobs.start(JobKind.TRACK, "Tracking", scene, lambda job: track_and_cluster(job, scene), self._inherit)

    def _inherit(self, fresh: Clusters) -> None:
        """Carry the artist's clusters over to new tracks: as they are when that ends, not as when it began."""
        from twinplate.core.segment.inheritance import inherited  # scipy is slow to load.

        old = self._state.project.clusters

        def adopt_unless_edited(clusters: Clusters) -> None:
            if self._state.project.clusters is old:
                self._adopt(clusters)
            else:
                self._inherit(fresh)

        if old:
            self._jobs.start(JobKind.TRACK, "Tracking", None, lambda _: inherited(fresh, old), adopt_unless_edited)
        else:
            self._adopt(fresh)

    def _adopt(self, clusters: Clusters) -> None:
        self._change("Track", clusters=clusters)
        self._state.change(cluster=None, tracks=True, tool="select")

    def isolate(self, at: ViewFrame, place: np.ndarray, on: bool) -> None:
        """Clicks are taken in turn, however quickly they come."""
        clusters = self._state.project.clusters
        if (
            not clusters
            or (track := clusters.track_near(self._state.shot.views.index(at.view), at.frame, place)) is None
        ):
            notices.warning("This frame has no tracks to click.")
        elif JobKind.ISOLATE in self._jobs:
            self._waiting_clicks.append((track, on))
        else:
            self._waiting_clicks.clear()
            self._take_click(clusters, track, on)

    def _take_click(self, clusters: Clusters, track: int, on: bool) -> None:
        selected = self._state.view.cluster
        if selected is None and not on:
            notices.warning("Click the object first, and then Alt-click what does not belong to it.")
            return

        def work(job: Job) -> tuple[Clusters, int]:
            from twinplate.core.segment.isolating import corrected, started  # scipy is slow to load.

            ties = self._ties_of(clusters.tracks, job)
            if selected is None or (on and selected not in clusters.isolated):
                return started(clusters, ties, track)
            return corrected(clusters, ties, Click(track, selected, on)), selected

        def adopt(outcome: tuple[Clusters, int]) -> None:
            if self._state.project.clusters is not clusters:  # An undo or another edit has overtaken the click.
                return
            changed, number = outcome
            self._change("Isolate object", clusters=changed)
            self._state.change(cluster=number if number in changed.numbers else None)
            if self._waiting_clicks:
                self._take_click(changed, *self._waiting_clicks.popleft())

        self._jobs.start(JobKind.ISOLATE, "Isolating", None, work, adopt)

    def _ties_of(self, tracks: Tracks, job: Job) -> Ties:
        """They are kept, so that only the first click waits for them."""
        from twinplate.core.segment.lookalikes import ties_of

        def check() -> None:
            if job.cancelled:
                raise Cancelled

        known = self._ties
        if not known or known[0] is not tracks:
            known = self._ties = tracks, ties_of(tracks, check)
        return known[1]

    def _forget_ties(self) -> None:
        self._ties = None

    def split(self, number: int) -> None:
        if clusters := self._state.project.clusters:
            if not clusters.offshoot(number).any():
                notices.warning(f"{clusters.name(number)} moves as one, and cannot be split further.")
            self._change("Split cluster", clusters=clusters.split(number))

    def merge(self, numbers: list[int]) -> None:
        if clusters := self._state.project.clusters:
            merged = clusters.merged(numbers)
            self._change("Merge clusters", clusters=merged)
            self._state.change(cluster=next(number for number in numbers if number in merged.numbers))

    def cut(self, count: int, continued: bool) -> None:
        if clusters := self._state.project.clusters:
            self._document.edit("Cut the tree", replace(self._state.project, clusters=clusters.cut(count)), continued)

    def rename(self, number: int, name: str) -> None:
        if clusters := self._state.project.clusters:
            project = replace(self._state.project, clusters=clusters.renamed(number, name))
            for mask in project.masks_of(DrawnMask):
                if mask.follows == clusters.name(number):
                    project = project.with_mask(replace(mask, follows=name))
            self._document.edit("Rename cluster", project)

    def move_tracks(self, at: ViewFrame, stroke: Stroke) -> None:
        """Into the selected cluster, or into a new one."""
        state = self._state
        if clusters := state.project.clusters:
            caught = edits.tracks_caught(
                clusters, stroke.matte(state.shot.box), state.shot.views.index(at.view), at.frame
            )
            number = clusters.spare_number if state.view.cluster is None else state.view.cluster
            if len(caught):
                self._change("Move tracks", clusters=clusters.moved(caught, number))
                state.change(cluster=number)
