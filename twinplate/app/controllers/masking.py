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
from twinplate.core.document.masks import Anchor, Mask, halo
from twinplate.core.document.model import AnyMask, MoverMask
from twinplate.core.document.reshaping import Scope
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

    def _put(self, name: str, mask: AnyMask | None, *, new: bool = False) -> None:
        """Add a mask, or replace or remove the current one."""
        masks = list(self._state.project.masks)
        place = slice(len(masks), None) if new else slice(self._state.view.mask, self._state.view.mask + 1)
        masks[place] = [mask] if mask else []
        self._document.change(name, masks=tuple(masks))
        if new:
            self._state.change(mask=len(masks) - 1)

    def _blank(self) -> Mask:
        taken = {mask.name for mask in self._state.project.masks}
        return Mask(name=next(name for count in itertools.count(1) if (name := f"Mask {count}") not in taken))

    def add(self, name: str, mask: AnyMask | None = None) -> None:
        self._put(name, mask or self._blank(), new=True)

    def mask_movers(self) -> None:
        if not any(isinstance(mask, MoverMask) for mask in self._state.project.masks):
            self.add("Mask what moves", MoverMask(name="What moves"))

    def delete(self) -> None:
        self._put("Delete mask", None)

    def _anchored(self, mask: Mask, anchor: Anchor | int) -> Mask:
        clusters = self._state.project.clusters
        shot = self._state.shot
        if isinstance(anchor, int):
            return anchored(mask, "cluster", clusters, shot, anchor)
        return anchored(mask, anchor, clusters, shot)

    def change(self, name: str, fields: dict[str, Any]) -> None:
        """An anchor may be a cluster's number."""
        mask = self._state.mask
        anchor = fields.get("anchor")
        if mask and anchor != "cluster":
            mask = replace(mask, **{field: value for field, value in fields.items() if field != "anchor"})
            if isinstance(mask, Mask) and fields.keys() & {"anchor", "depth"}:
                mask = self._anchored(mask, mask.anchor if anchor is None else anchor)
            self._put(name, mask)

    def live_from_here(self, *, start: bool) -> None:
        if mask := self._state.mask:
            here = self._state.view.frame
            frames = self._state.shot.frames
            first, last = mask.lifetime or (frames[0], frames[-1])
            self.change("Change lifetime", {"lifetime": (here, max(last, here)) if start else (min(first, here), here)})

    def _cluster_under(self, matte: Matte | None, view: str, frame: int) -> int | None:
        """The cluster that a shape is about: the one with the most, and the largest share, of its tracks there."""
        if not (clusters := self._state.project.clusters):
            return None
        eye = self._state.shot.views.index(view)
        under = edits.tracks_under(clusters.tracks, matte, eye, frame)
        alive = np.bincount(clusters.labels[clusters.tracks.at(eye, frame)[0]])
        covered = np.bincount(clusters.labels[under], minlength=len(alive))
        return int(np.argmax(covered**2 / np.maximum(alive, 1))) if len(under) else None

    def _draw(self, name: str, view: str, frame: int, edit: Callable[[Mask], Mask], *, fresh: bool = False) -> None:
        """Edit the current mask, or a new one. Its first mark attaches it to the selected cluster, or to its own."""
        state = self._state
        current = self._state.mask
        before = current if isinstance(current, Mask) and not fresh else self._blank()
        if (mask := edit(before)) is before:
            return
        if not before.marks:
            box = state.shot.box
            number = state.view.cluster
            if number is None:
                number = self._cluster_under(mask.matte(view, frame, box, mask.paint(view, frame, box)), view, frame)
            mask = self._anchored(mask, number if before.anchor == "hand" and number is not None else before.anchor)
        if not mask.lives_in(view, frame):  # Or the mark could not be seen.
            span = mask.lifetime and (min(mask.lifetime[0], frame), max(mask.lifetime[1], frame))
            mask = replace(mask, lifetime=span, eyes=mask.eyes if mask.eyes in (view, "both") else "each")
        self._put(name, mask, new=before is not current)

    def _scope(self, view: str, frame: int) -> Scope:
        frames = self._state.shot.frames
        shown = self._state.view
        span = {"frame": None, "range": shown.span if frame in shown.span else None, "all": frames}[shown.reach]
        return Scope(view, frame, frames, span)

    def _paint_at(self, mask: Mask, view: str, frame: int) -> Matte | None:
        return Overlay(mask, view, frame, self._results.matte(mask, view, frame)).paint(self._state.shot, self._cache)

    def paint(self, view: str, frame: int, stroke: Stroke) -> None:
        def edit(mask: Mask) -> Mask:
            scope = self._scope(view, frame) if mask.keys else Scope(view, frame, self._state.shot.frames)
            return reshaping.painted(mask, scope, partial(self._paint_at, mask), stroke, self._state.shot.box)

        self._draw("Erase" if stroke.erase else "Paint", view, frame, edit)

    def key_from_model(self, view: str, frame: int, matte: Matte) -> None:
        """A mask that was drawn by hand is left as it is, and the object gets a new one."""
        current = self._state.mask
        fresh = isinstance(current, Mask) and bool(current.marks) and current.method != "sam"

        def edit(mask: Mask) -> Mask:
            grow = mask.grow if mask.marks or mask.role != "remove" else halo(self._state.shot.box)
            return replace(mask.with_key(Key.of(view, frame, matte)), method="sam", grow=grow)

        self._draw("Point at an object", view, frame, edit, fresh=fresh)

    def add_spline(self, view: str, frame: int, knots: np.ndarray) -> None:
        self._draw("Draw shape", view, frame, lambda mask: reshaping.with_spline(mask, view, frame, knots))

    def _reshape(self, name: str, edit: Callable[[Mask], Mask]) -> None:
        if isinstance(mask := self._state.mask, Mask):
            self._put(name, edit(mask))

    def pose(self, view: str, frame: int, index: int, knots: np.ndarray) -> None:
        self._reshape("Adjust shape", lambda mask: reshaping.posed(mask, self._scope(view, frame), index, knots))

    def add_knot(self, index: int, place: int) -> None:
        self._reshape(
            "Add point", lambda mask: reshaping.reknotted(mask, index, partial(splines.with_knot, place=place))
        )

    def remove_knot(self, index: int, knot: int) -> None:
        self._reshape(
            "Remove point", lambda mask: reshaping.reknotted(mask, index, lambda all_: np.delete(all_, knot, 0))
        )

    def move(self, view: str, frame: int, by: np.ndarray) -> None:
        scope = self._scope(view, frame)
        self._reshape("Move mask", lambda mask: reshaping.moved(mask, scope, partial(self._paint_at, mask), by))

    def delete_key(self) -> None:
        if isinstance(mask := self._state.mask, Mask):
            for view in (view for pane in self._state.panes for view in pane):
                mask = mask.without_key(view, self._state.view.frame)
            self._put("Delete key", mask)

    def go_to_key(self, way: int) -> None:
        mask = self._state.mask
        here = self._state.view.frame
        ahead = [mark.frame for mark in (mask.marks if isinstance(mask, Mask) else ()) if (mark.frame - here) * way > 0]
        self._state.go_to(min(ahead, key=lambda frame: abs(frame - here), default=here))
