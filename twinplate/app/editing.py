"""From the artist's intents to edits of the project."""

from __future__ import annotations

import itertools
from typing import Any

import numpy as np
from msgspec.structs import replace

from twinplate.app.document import Document
from twinplate.core.errors import notices
from twinplate.core.project import edits
from twinplate.core.project.model import AnyMask, Fill, ImportedMask, Look, MoverMask
from twinplate.core.roto.masks import Mask
from twinplate.core.roto.strokes import Stroke
from twinplate.core.segment.clusters import Affinity, Clusters


class Editing:
    def __init__(self, document: Document) -> None:
        self._document, self._state = document, document.state

    def _change(self, name: str, **fields: Any) -> None:
        self._document.edit(name, replace(self._state.project, **fields))

    def set_look(self, look: Look) -> None:
        self._change("Change display", look=look)

    def set_clusters(self, clusters: Clusters) -> None:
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

    def set_affinity(self, affinity: Affinity) -> None:
        self._change("Choose affinity", affinity=affinity)

    def cut(self, count: int, continued: bool) -> None:
        if clusters := self._state.project.clusters:
            self._document.edit("Cut the tree", replace(self._state.project, clusters=clusters.cut(count)), continued)

    def rename_cluster(self, number: int, name: str) -> None:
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

    def _put(self, name: str, mask: AnyMask | None, *, new: bool = False) -> None:
        """Add a mask, or replace or remove the current one."""
        masks = list(self._state.project.masks)
        place = slice(len(masks), None) if new else slice(self._state.view.mask, self._state.view.mask + 1)
        masks[place] = [mask] if mask else []
        self._change(name, masks=tuple(masks))
        if new:
            self._state.change(mask=len(masks) - 1)

    def _blank_mask(self) -> Mask:
        taken = {mask.name for mask in self._state.project.masks}
        return Mask(name=next(name for count in itertools.count(1) if (name := f"Mask {count}") not in taken))

    def new_mask(self) -> None:
        self._put("New mask", self._blank_mask(), new=True)

    def import_mask(self, mask: ImportedMask) -> None:
        self._put("Import mask", mask, new=True)

    def mask_movers(self) -> None:
        if not any(isinstance(mask, MoverMask) for mask in self._state.project.masks):
            self._put("Mask what moves", MoverMask(name="What moves"), new=True)

    def set_fill(self, name: str, fill: Fill) -> None:
        self._change(name, fill=fill)

    def delete_mask(self) -> None:
        self._put("Delete mask", None)

    def change_mask(self, name: str, fields: dict[str, Any]) -> None:
        if mask := self._state.mask:
            self._put(name, replace(mask, **fields))

    def _following(self, mask: Mask, number: int | None) -> Mask:
        clusters, shot = self._state.project.clusters, self._state.shot
        if not clusters or number is None:
            return edits.held_still(mask, shot)
        return edits.attached(mask, clusters, number, shot)

    def attach(self, number: int | None) -> None:
        if isinstance(mask := self._state.mask, Mask):
            self._put("Detach mask" if number is None else "Attach mask", self._following(mask, number))

    def _cluster_under(self, stroke: Stroke, view: str, frame: int) -> int | None:
        """The cluster that a stroke is about: the one with the most, and the largest share, of its tracks there."""
        if not (clusters := self._state.project.clusters):
            return None
        shot = self._state.shot
        under = edits.tracks_under(clusters.tracks, stroke.matte(shot.box), shot.views.index(view), frame)
        alive = np.bincount(clusters.labels[clusters.tracks.at(shot.views.index(view), frame)[0]])
        covered = np.bincount(clusters.labels[under], minlength=len(alive))
        return int(np.argmax(covered**2 / np.maximum(alive, 1))) if len(under) else None

    def paint(self, view: str, frame: int, stroke: Stroke) -> None:
        """Paint on the current mask. The first stroke makes one, and attaches it to the selected cluster or its own."""
        state, current = self._state, self._state.mask
        before = current if isinstance(current, Mask) else self._blank_mask()
        mask = before.painted(view, frame, stroke, state.shot.box)
        if mask is before:
            return
        if not (before.keys or before.follows):
            selected = state.view.cluster
            mask = self._following(mask, self._cluster_under(stroke, view, frame) if selected is None else selected)
        self._put("Erase" if stroke.erase else "Paint", mask, new=before is not current)

    def delete_key(self) -> None:
        if isinstance(mask := self._state.mask, Mask):
            for view in (view for pane in self._state.panes for view in pane):
                mask = mask.without_key(view, self._state.view.frame)
            self._put("Delete key", mask)

    def go_to_key(self, way: int) -> None:
        mask, here = self._state.mask, self._state.view.frame
        ahead = [key.frame for key in (mask.keys if isinstance(mask, Mask) else ()) if (key.frame - here) * way > 0]
        self._state.go_to(min(ahead, key=lambda frame: abs(frame - here), default=here))
