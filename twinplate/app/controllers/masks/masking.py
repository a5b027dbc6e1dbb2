"""From the artist's intents to edits of the masks."""

import itertools
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from msgspec.structs import replace
from PyQt6.QtCore import QSettings

from twinplate.app.controllers.document import Document
from twinplate.core.document import edits, families, reshaping, surfacing
from twinplate.core.document.anchoring import anchored, shift_to_other_eye
from twinplate.core.document.computed_masks import DerivedMask, MoverMask
from twinplate.core.document.drawn_mask import Anchor, DrawnMask, Method
from twinplate.core.document.effect_masks import EffectMask, TouchUp, effects_of
from twinplate.core.document.fill_groups import is_filled
from twinplate.core.document.masks import halo
from twinplate.core.document.model import AnyMask
from twinplate.core.document.reshaping import Scope
from twinplate.core.document.surfacing import SurfaceId
from twinplate.core.effects.figures import area_of
from twinplate.core.extent import ViewFrame
from twinplate.core.geometry import Matte
from twinplate.core.jobs.cache import Cache
from twinplate.core.roto.keys import Key
from twinplate.core.roto.strokes import Stroke
from twinplate.widgets.results import Results
from twinplate.widgets.viewer.renderings import Overlay

SAME_OBJECT = 0.3
"""Two mattes are of one object if they share this much of the smaller."""
SURFACE_MARGIN = 12
"""Pixels around a stroke, so that even a thin one has the texture to be found by in the other eye."""


class Masking:
    def __init__(self, document: Document, results: Results, cache: Cache, preferences: QSettings) -> None:
        self._document = document
        self._state = document.state
        self._results = results
        self._cache = cache
        self._preferences = preferences

    @property
    def finds_effects(self) -> bool:
        """Whether a mask gets its effects when it comes to be removed."""
        return self._preferences.value("effects", True, bool)

    def toggle_finding_effects(self) -> None:
        self._preferences.setValue("effects", not self.finds_effects)

    @property
    def tracks_surfaces(self) -> bool:
        """Whether a new mask with no tracks under it rides on its own surface."""
        return self._preferences.value("surfaces", True, bool)

    def toggle_tracking_surfaces(self) -> None:
        self._preferences.setValue("surfaces", not self.tracks_surfaces)

    def put(self, name: str, mask: AnyMask, *, bare: bool = False) -> None:
        """Add a mask or replace it, as an edit of this name, and make it current. A bare one gets no effects."""
        before = self._state.project.mask(mask.id)
        project = self._state.project.with_mask(mask)
        if isinstance(before, DrawnMask) and isinstance(mask, DrawnMask):
            project = surfacing.with_redrawn(project, before, mask, self._state.shot)
        if not before or is_filled(before) != is_filled(mask):
            # The shadow of what moves is moving too, and so is masked already.
            find = self.finds_effects and not (bare or isinstance(mask, MoverMask))
            project = families.with_effects_for_role(project, mask, find=find)
        self._document.edit(name, project)
        self._state.change(mask=mask.id)

    @property
    def removes_anything(self) -> bool:
        return any(mask.role == "remove" and not mask.is_blank for mask in self._state.project.subjects)

    def remove_current(self) -> None:
        """Give a matte the role of being removed."""
        if (mask := self._state.subject) and mask.role == "matte":
            self.put("Change role", replace(mask, role="remove"))

    @property
    def lacks_effects(self) -> bool:
        mask = self._state.subject
        if not (mask and is_filled(mask)):
            return False
        return len(self._state.project.effects(mask)) < len(effects_of(mask))

    def find_effects(self) -> None:
        if mask := self._state.subject:
            self._document.edit("Find effects", self._state.project.with_effects(mask))

    def switch_effect(self, mask_id: str, on: bool) -> None:
        if isinstance(effect := self._state.project.mask(mask_id), EffectMask):
            name = f"Turn {effect.effect} {'on' if on else 'off'}"
            self._document.edit(name, self._state.project.with_mask(replace(effect, on=on)))

    def duplicate(self) -> None:
        if mask := self._state.subject:
            project, copy = families.duplicated(self._state.project, mask)
            self._document.edit("Duplicate mask", project)
            self._state.change(mask=copy.id)

    def blank(self, kind: str = "Mask") -> DrawnMask:
        taken = {mask.name for mask in self._state.project.masks}
        return DrawnMask(name=next(name for count in itertools.count(1) if (name := f"{kind} {count}") not in taken))

    def add_blank(self) -> None:
        self.put("New mask", self.blank())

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

    def _anchored(self, mask: DrawnMask, anchor: Anchor | int | SurfaceId) -> DrawnMask:
        clusters = self._state.project.clusters
        if isinstance(anchor, SurfaceId):
            return surfacing.on_surface_of(mask, surfacing.surfaces_of(self._state.project)[anchor.id])
        if anchor == "surface":
            return surfacing.on_own_surface(mask, self._state.shot)
        if isinstance(anchor, int):
            return anchored(mask, "cluster", clusters, self._state.shot, anchor)
        return anchored(mask, anchor, clusters, self._state.shot)

    def change(self, name: str, fields: dict[str, Any]) -> None:
        """Set fields of the current mask. An anchor may be a cluster's number, or another mask's surface."""
        drawn = self._state.drawn_mask
        if drawn and fields.keys() & {"anchor", "depth"}:
            is_followed = drawn.surface or drawn.anchor == "cluster"
            if not (is_followed and fields.get("anchor") == surfacing.anchor_of(drawn)):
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

    def _first_anchor(self, mask: DrawnMask, at: ViewFrame) -> Anchor | int | SurfaceId:
        """Unless the artist has chosen one: the selected cluster, the one under the mask, or else its own surface."""
        if mask.anchor != "hand":
            return surfacing.anchor_of(mask)
        selected = self._state.view.cluster
        if (number := self._cluster_under(mask, at) if selected is None else selected) is not None:
            return number
        has_own_way = mask.follows_edges or len(mask.marks) > 1 or any(shape.motion for shape in mask.splines)
        return "surface" if self.tracks_surfaces and not has_own_way else "hand"

    def draw(self, name: str, at: ViewFrame, edit: Callable[[DrawnMask], DrawnMask], before: DrawnMask | None) -> None:
        """Edit a mask, or a new one. Its first mark gives it a motion."""
        before = before or self.blank()
        if (mask := edit(before)) is before:
            return
        if before.is_blank:
            mask = self._anchored(mask, self._first_anchor(mask, at))
        if not mask.lives_in(at):  # Or the mark could not be seen.
            lifetime = mask.lifetime and (min(*mask.lifetime, at.frame), max(*mask.lifetime, at.frame))
            mask = replace(mask, lifetime=lifetime, eyes=mask.eyes if mask.is_in_view(at.view) else "each")
        self.put(name, mask)

    def scope(self, at: ViewFrame) -> Scope:
        frames = self._state.shot.frames
        view = self._state.view
        spans = {"frame": None, "range": view.span if at.frame in view.span else None, "all": frames}
        return Scope(at, frames, spans[view.edit_range])

    def _paint_at(self, mask: DrawnMask, at: ViewFrame) -> Matte | None:
        return Overlay(mask, at, self._results.matte(mask, at)).raw_matte(self._state.shot, self._cache)

    def _touch_up(self, effect: EffectMask, at: ViewFrame, stroke: Stroke) -> None:
        """A stroke in the leading eye carries to the other, on the surface that it was painted on."""
        shot = self._state.shot
        parent = self._state.subject
        if not (parent and (mark := stroke.matte(shot.box))):
            return
        hero = parent.hero if isinstance(parent, DrawnMask) else shot.views[0]
        disparity = None
        if len(shot.views) == 2 and at.view == hero and parent.eyes == "both":
            disparity = shift_to_other_eye(mark.grown(SURFACE_MARGIN, shot.box) or mark, at, shot)
        frames = self.scope(at).span or [at.frame]
        touch_up = TouchUp(Key.of(*at, mark), stroke.erase, (frames[0], frames[-1]), disparity)
        name = f"{'Erase' if stroke.erase else 'Paint'} {effect.effect}"
        self.put(name, replace(effect, on=True, touch_ups=(*effect.touch_ups, touch_up)))

    def paint(self, at: ViewFrame, stroke: Stroke) -> None:
        def edit(mask: DrawnMask) -> DrawnMask:
            scope = self.scope(at) if mask.keys else Scope(at, self._state.shot.frames)
            return reshaping.painted(mask, scope, partial(self._paint_at, mask), stroke, self._state.shot.box)

        if isinstance(effect := self._state.mask, EffectMask):
            self._touch_up(effect, at, stroke)
        else:
            self.draw("Erase" if stroke.erase else "Paint", at, edit, self._state.drawn_mask)

    def _is_of(self, mask: DrawnMask, at: ViewFrame, matte: Matte) -> bool:
        """Whether a mask follows the object that a matte covers."""
        if not (mask.follows_edges and (shown := self._paint_at(mask, at))):
            return False
        shared = area_of(matte) - area_of(matte.less(shown))
        return shared > SAME_OBJECT * min(area_of(matte), area_of(shown))

    def key_object(self, at: ViewFrame, matte: Matte, method: Method) -> None:
        """On the current mask, if that is blank or follows this object. Any other object gets a new one."""
        current = self._state.subject
        if not (isinstance(current, DrawnMask) and (current.is_blank or self._is_of(current, at, matte))):
            current = None

        def edit(mask: DrawnMask) -> DrawnMask:
            if mask.is_blank:
                is_bare = mask.role == "remove" and not self.finds_effects  # Its edges would take in the blur.
                mask = replace(mask, method=method, grow=halo(self._state.shot.box) if is_bare else mask.grow)
            return mask.with_key(Key.of(*at, matte))

        self.draw("Point at an object", at, edit, current)

    def move(self, at: ViewFrame, by: np.ndarray) -> None:
        if mask := self._state.drawn_mask:
            self.put("Move mask", reshaping.moved(mask, self.scope(at), partial(self._paint_at, mask), by))

    def delete_key(self) -> None:
        if isinstance(effect := self._state.mask, EffectMask):
            kept = tuple(one for one in effect.touch_ups if one.mark.frame != self._state.view.frame)
            self.put("Delete key", replace(effect, touch_ups=kept))
        elif mask := self._state.drawn_mask:
            for view in itertools.chain(*self._state.panes):
                mask = mask.without_key(ViewFrame(view, self._state.view.frame))
            self.put("Delete key", mask)

    def go_to_key(self, way: int) -> None:
        here = self._state.view.frame
        marks = self._state.mask.marks if self._state.mask else ()
        ahead = [mark.frame for mark in marks if (mark.frame - here) * way > 0]
        self._state.go_to(min(ahead, key=lambda frame: abs(frame - here), default=here))
