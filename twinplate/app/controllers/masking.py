"""From the artist's intents to edits of the masks."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from msgspec.structs import replace

from twinplate.app.controllers.document import Document
from twinplate.core.document import edits, reshaping
from twinplate.core.document.anchoring import anchored
from twinplate.core.document.computed_masks import DerivedMask, MoverMask
from twinplate.core.document.drawn_mask import Anchor, DrawnMask
from twinplate.core.document.masks import halo
from twinplate.core.document.model import AnyMask
from twinplate.core.document.reshaping import Scope
from twinplate.core.extent import ViewFrame
from twinplate.core.geometry import Matte
from twinplate.core.jobs.cache import Cache
from twinplate.core.roto import splines
from twinplate.core.roto.keys import Key
from twinplate.core.roto.strokes import Stroke
from twinplate.widgets.results import Results
from twinplate.widgets.viewer.renderings import Overlay


class Masking:
    def __init__(self, document: Document, results: Results, cache: Cache) -> None:
        self._document = document
        self._state = document.state
        self._results = results
        self._cache = cache

    def put(self, name: str, mask: AnyMask) -> None:
        """Add a mask or replace it, as an edit of this name, and make it the current one."""
        self._document.edit(name, self._state.project.with_mask(mask))
        self._state.change(mask=mask.id)

    def _blank(self) -> DrawnMask:
        taken = {mask.name for mask in self._state.project.masks}
        return DrawnMask(name=next(name for count in itertools.count(1) if (name := f"Mask {count}") not in taken))

    def add_blank(self) -> None:
        self.put("New mask", self._blank())

    def mask_movers(self) -> None:
        if not self._state.project.masks_of(MoverMask):
            self.put("Mask what moves", MoverMask(name="What moves"))

    def derive(self) -> None:
        """It starts as a matte only, so that it changes no fill until it is given a role."""
        if parent := self._state.mask:
            self.put("Derive mask", DerivedMask(name=f"From {parent.name}", parent=parent.id, role="matte"))

    def delete(self) -> None:
        if mask := self._state.mask:
            self._document.edit("Delete mask", self._state.project.without_mask(mask.id))

    def _anchored(self, mask: DrawnMask, anchor: Anchor | int) -> DrawnMask:
        clusters = self._state.project.clusters
        if isinstance(anchor, int):
            return anchored(mask, "cluster", clusters, self._state.shot, anchor)
        return anchored(mask, anchor, clusters, self._state.shot)

    def change(self, name: str, fields: dict[str, Any]) -> None:
        """Set fields of the current mask. An anchor may be a cluster's number."""
        drawn = self._state.drawn_mask
        if drawn and fields.keys() & {"anchor", "depth"}:
            if fields.get("anchor") != "cluster":  # That is the one that it has.
                drawn = replace(drawn, depth=fields.get("depth", drawn.depth))
                self.put(name, self._anchored(drawn, fields.get("anchor", drawn.anchor)))
        elif mask := self._state.mask:
            self.put(name, replace(mask, **fields))

    def live_from_here(self, *, start: bool) -> None:
        if mask := self._state.mask:
            here = self._state.view.frame
            frames = self._state.shot.frames
            first, last = mask.lifetime or (frames[0], frames[-1])
            self.change("Change lifetime", {"lifetime": (here, max(last, here)) if start else (min(first, here), here)})

    def _cluster_under(self, mask: DrawnMask, at: ViewFrame) -> int | None:
        """The cluster that a shape is about: the one with the most, and the largest share, of its tracks there."""
        if not (clusters := self._state.project.clusters):
            return None
        shot = self._state.shot
        eye = shot.views.index(at.view)
        matte = mask.matte(at, shot.box, mask.draft(at, shot.box))
        under = edits.tracks_under(clusters.tracks, matte, eye, at.frame)
        alive, _ = clusters.tracks.at(eye, at.frame)
        sizes = np.bincount(clusters.labels[alive])
        covered = np.bincount(clusters.labels[under], minlength=len(sizes))
        return int(np.argmax(covered**2 / np.maximum(sizes, 1))) if len(under) else None

    def _draw(self, name: str, at: ViewFrame, edit: Callable[[DrawnMask], DrawnMask], *, fresh: bool = False) -> None:
        """Edit the current mask, or a new one. Its first mark attaches it to the selected cluster, or to its own."""
        before = (None if fresh else self._state.drawn_mask) or self._blank()
        if (mask := edit(before)) is before:
            return
        if before.is_blank:
            selected = self._state.view.cluster
            number = self._cluster_under(mask, at) if selected is None else selected
            mask = self._anchored(mask, number if before.anchor == "hand" and number is not None else before.anchor)
        if not mask.lives_in(at):  # Or the mark could not be seen.
            lifetime = mask.lifetime and (min(*mask.lifetime, at.frame), max(*mask.lifetime, at.frame))
            mask = replace(mask, lifetime=lifetime, eyes=mask.eyes if mask.is_in_view(at.view) else "each")
        self.put(name, mask)

    def _scope(self, at: ViewFrame) -> Scope:
        frames = self._state.shot.frames
        view = self._state.view
        spans = {"frame": None, "range": view.span if at.frame in view.span else None, "all": frames}
        return Scope(at, frames, spans[view.edit_range])

    def _paint_at(self, mask: DrawnMask, at: ViewFrame) -> Matte | None:
        return Overlay(mask, at, self._results.matte(mask, at)).raw_matte(self._state.shot, self._cache)

    def paint(self, at: ViewFrame, stroke: Stroke) -> None:
        def edit(mask: DrawnMask) -> DrawnMask:
            scope = self._scope(at) if mask.keys else Scope(at, self._state.shot.frames)
            return reshaping.painted(mask, scope, partial(self._paint_at, mask), stroke, self._state.shot.box)

        self._draw("Erase" if stroke.erase else "Paint", at, edit)

    def key_from_model(self, at: ViewFrame, matte: Matte) -> None:
        """A mask that was drawn by hand is left as it is, and the object gets a new one."""
        current = self._state.drawn_mask
        fresh = current is not None and not current.is_blank and current.method != "sam"

        def edit(mask: DrawnMask) -> DrawnMask:
            grow = halo(self._state.shot.box) if mask.is_blank and mask.role == "remove" else mask.grow
            return replace(mask.with_key(Key.of(*at, matte)), method="sam", grow=grow)

        self._draw("Point at an object", at, edit, fresh=fresh)

    def add_spline(self, at: ViewFrame, knots: np.ndarray) -> None:
        self._draw("Draw shape", at, lambda mask: reshaping.with_spline(mask, at, knots))

    def pose(self, at: ViewFrame, index: int, knots: np.ndarray) -> None:
        if mask := self._state.drawn_mask:
            self.put("Adjust shape", reshaping.posed(mask, self._scope(at), index, knots))

    def add_knot(self, index: int, place: int) -> None:
        if mask := self._state.drawn_mask:
            self.put("Add point", reshaping.reknotted(mask, index, partial(splines.with_knot, place=place)))

    def remove_knot(self, index: int, knot: int) -> None:
        if mask := self._state.drawn_mask:
            self.put("Remove point", reshaping.reknotted(mask, index, lambda knots: np.delete(knots, knot, 0)))

    def move(self, at: ViewFrame, by: np.ndarray) -> None:
        if mask := self._state.drawn_mask:
            self.put("Move mask", reshaping.moved(mask, self._scope(at), partial(self._paint_at, mask), by))

    def delete_key(self) -> None:
        if mask := self._state.drawn_mask:
            for view in itertools.chain(*self._state.panes):
                mask = mask.without_key(ViewFrame(view, self._state.view.frame))
            self.put("Delete key", mask)

    def go_to_key(self, way: int) -> None:
        here = self._state.view.frame
        marks = self._state.mask.marks if self._state.mask else ()
        ahead = [mark.frame for mark in marks if (mark.frame - here) * way > 0]
        self._state.go_to(min(ahead, key=lambda frame: abs(frame - here), default=here))
