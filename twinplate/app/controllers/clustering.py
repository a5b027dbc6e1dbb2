"""From the artist's intents to edits of the clusters."""

from msgspec.structs import replace

from twinplate.app.controllers.background_jobs import BackgroundJobs, JobKind
from twinplate.app.controllers.document import Document
from twinplate.core.document import edits
from twinplate.core.document.drawn_mask import DrawnMask
from twinplate.core.errors import notices
from twinplate.core.extent import ViewFrame
from twinplate.core.pipeline.scene import Scene
from twinplate.core.pipeline.tracking import track_and_cluster
from twinplate.core.roto.strokes import Stroke
from twinplate.core.segment.clusters import Clusters


class Clustering:
    def __init__(self, document: Document, jobs: BackgroundJobs) -> None:
        self._document = document
        self._state = document.state
        self._change = document.change
        self._jobs = jobs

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
