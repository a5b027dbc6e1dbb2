"""From the artist's intents to edits of the clusters."""

from __future__ import annotations

from msgspec.structs import replace

from twinplate.app.controllers.background_jobs import Errands
from twinplate.app.controllers.document import Document
from twinplate.core.document import edits
from twinplate.core.document.masks import Mask
from twinplate.core.errors import notices
from twinplate.core.pipeline.scene import Scene
from twinplate.core.pipeline.tracking import track_and_cluster
from twinplate.core.roto.strokes import Stroke
from twinplate.core.segment.clusters import Clusters


class Clustering:
    def __init__(self, document: Document, errands: Errands) -> None:
        self._document = document
        self._state = document.state
        self._change = document.change
        self._errands = errands

    def track(self) -> None:
        scene = Scene(self._state.project, self._state.shot)
        self._errands.start("Tracking", scene, lambda job: track_and_cluster(job, scene), self._adopt)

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
            old = clusters.name(number)
            masks = tuple(
                replace(mask, follows=name) if isinstance(mask, Mask) and mask.follows == old else mask
                for mask in self._state.project.masks
            )
            self._change("Rename cluster", clusters=clusters.renamed(number, name), masks=masks)

    def move_tracks(self, view: str, frame: int, stroke: Stroke) -> None:
        """Into the selected cluster, or into a new one."""
        state = self._state
        if clusters := state.project.clusters:
            caught = edits.tracks_caught(clusters, stroke.matte(state.shot.box), state.shot.views.index(view), frame)
            number = clusters.spare_number if state.view.cluster is None else state.view.cluster
            if len(caught):
                self._change("Move tracks", clusters=clusters.moved(caught, number))
                state.change(cluster=number)
