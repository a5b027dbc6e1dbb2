"""From the artist's intents to edits of the current mask's shapes and keys."""

import itertools
from collections.abc import Callable, Collection
from functools import partial
from typing import Any

import numpy as np
from msgspec.structs import replace
from PyQt6.QtCore import QMimeData
from PyQt6.QtWidgets import QApplication, QWidget

from twinplate.app.controllers.background_jobs import BackgroundJobs, JobKind
from twinplate.app.controllers.masks.masking import Masking
from twinplate.core.document import reshaping, shape_edits
from twinplate.core.document.anchoring import anchored
from twinplate.core.document.drawn_mask import DrawnMask
from twinplate.core.document.model import AnyMask
from twinplate.core.document.shape_edits import Copied
from twinplate.core.document.shape_files import imported_motion, patch_on_motion_from
from twinplate.core.errors import Fault
from twinplate.core.extent import ViewFrame
from twinplate.core.geometry import translation
from twinplate.core.jobs.scheduler import Job
from twinplate.core.media.naming import short_name
from twinplate.core.media.pixels import Tone
from twinplate.core.motion.poses import Motion
from twinplate.core.pipeline.scene import Scene
from twinplate.core.pipeline.snapping import on_edges
from twinplate.core.pipeline.tracing import trace
from twinplate.core.roto import splines
from twinplate.core.roto.splines import POINT, Pose, Spline, Style, Timing
from twinplate.core.shapes import editing, snapping
from twinplate.core.shapes.tracing.settings import Fidelity
from twinplate.widgets.dialogs.path_field import ask_for_motion
from twinplate.widgets.state import State

CLIPBOARD_TYPE = "application/x-twinplate-shapes"
Change = Callable[[np.ndarray, np.ndarray, Style], np.ndarray]
"""New knots, from a shape's knots, a flag for each that is selected, and its style."""


class Shaping:
    def __init__(self, window: QWidget, state: State, jobs: BackgroundJobs, masking: Masking) -> None:
        self._window = window
        self._state = state
        self._jobs = jobs
        self._masking = masking

    @property
    def _here(self) -> ViewFrame:
        """The picture that a command applies to: the selection's own eye or the mask's, if that is on screen."""
        state = self._state
        shown = [views[0] for views in state.panes]
        mask = state.drawn_mask
        own = [mask.splines[index].eye for index in state.selection] + [mask.hero] if mask else []
        return ViewFrame(next((view for view in own if view in shown), shown[0]), state.view.frame)

    def _edit(self, name: str, edit: Callable[[DrawnMask], DrawnMask]) -> None:
        if mask := self._state.drawn_mask:
            self._masking.put(name, edit(mask))

    def _change_shapes(self, name: str, change: Callable[[Spline], Spline | None]) -> None:
        """Those that are selected, or else all."""
        self._edit(
            name, lambda mask: shape_edits.changed(mask, self._state.selection or range(len(mask.splines)), change)
        )

    def _add(self, name: str, at: ViewFrame, edit: Callable[[DrawnMask], DrawnMask]) -> None:
        """Make new shapes, and select them."""
        before = self._state.drawn_mask
        self._masking.draw(name, at, edit, before)
        if after := self._state.drawn_mask:
            self._state.select(range(len(before.splines) if before else 0, len(after.splines)))

    def _snapped(self, at: ViewFrame, knots: np.ndarray, chosen: np.ndarray, style: Style) -> np.ndarray:
        shot = self._state.shot
        picture = shot.read(*at)
        tone = Tone.measure([picture], linear=shot.format.encoding == "linear")
        normals = editing.unit(editing.mitres(knots, closed=style.closed))
        offsets = snapping.offsets_to_edges(snapping.profiles_across(picture, tone, knots[:, POINT], normals))
        return knots + ((offsets * chosen)[:, None] * normals)[:, None]

    def draw(self, at: ViewFrame, knots: np.ndarray, closed: bool) -> None:
        style = Style(closed=closed)
        if self._state.view.magnetic and closed:
            knots = self._snapped(at, knots, np.ones(len(knots), bool), style)

        def edit(mask: DrawnMask) -> DrawnMask:
            # Roto is a matte and no more, unless it is drawn amid a removal.
            is_roto = self._state.view.workflow == "roto" and not self._masking.removes_anything
            if is_roto and mask.is_blank and mask.role == "remove":
                mask = replace(mask, role="matte")
            return reshaping.with_spline(mask, at, knots, style)

        self._add("Draw shape", at, edit)

    def _pose(self, name: str, at: ViewFrame, shapes: dict[int, np.ndarray]) -> None:
        def edit(mask: DrawnMask) -> DrawnMask:
            for index, knots in shapes.items():
                mask = reshaping.posed(mask, self._masking.scope(at), index, knots)
            return mask

        self._edit(name, edit)

    def pose(self, at: ViewFrame, shapes: dict[int, np.ndarray], snaps: bool) -> None:
        if (mask := self._state.drawn_mask) and snaps and self._state.view.magnetic:
            chosen = self._state.selection
            shapes = {i: self._snapped(at, knots, chosen[i], mask.splines[i].style) for i, knots in shapes.items()}
        self._pose("Adjust shape", at, shapes)

    def _selected_knots(self) -> dict[int, np.ndarray]:
        shapes = mask.all_knots(self._here) if (mask := self._state.drawn_mask) else {}
        return {index: knots for index, knots in shapes.items() if index in self._state.selection}

    def _change_points(self, name: str, change: Change) -> None:
        if mask := self._state.drawn_mask:
            chosen = self._state.selection
            shapes = self._selected_knots().items()
            self._pose(name, self._here, {i: change(knots, chosen[i], mask.splines[i].style) for i, knots in shapes})

    def nudge(self, x: float, y: float) -> None:
        shapes = self._selected_knots()
        weights = self._state.weights(shapes)
        moved = {index: editing.warped(knots, weights[index], translation(x, y)) for index, knots in shapes.items()}
        self._pose("Nudge", self._here, moved)

    def smooth(self) -> None:
        self._change_points("Smooth", lambda knots, chosen, style: editing.smoothed(knots, chosen, closed=style.closed))

    def cusp(self) -> None:
        self._change_points("Cusp", lambda knots, chosen, _: editing.cusped(knots, chosen))

    def feather(self, by: float) -> None:
        self._change_points("Feather points", lambda knots, chosen, _: editing.feathered(knots, chosen, by))

    def snap(self) -> None:
        self._change_points("Snap to edges", partial(self._snapped, self._here))

    def set_key(self) -> None:
        self._change_points("Set key", lambda knots, *_: knots)

    def add_knot(self, index: int, place: int) -> None:
        self._edit("Add point", lambda mask: reshaping.reknotted(mask, index, partial(splines.with_knot, place=place)))
        self._state.select(points={(index, place // splines.STEPS + 1)})

    def _delete_points(self, doomed: dict[int, np.ndarray]) -> None:
        def edit(mask: DrawnMask) -> DrawnMask:
            for index in sorted(doomed, reverse=True):
                mask = reshaping.reknotted(mask, index, partial(np.delete, obj=doomed[index], axis=0))
            return mask

        self._state.select()
        self._edit("Delete points", edit)

    def remove_knot(self, index: int, knot: int) -> None:
        self._delete_points({index: np.array([knot])})

    def delete(self) -> None:
        """The selected points, or else the selected shapes."""
        self._delete_points(self._state.selection)

    def select_all(self) -> None:
        if mask := self._state.drawn_mask:
            self._state.change(tool="adjust")
            self._state.select(range(len(mask.splines)))

    def restack(self, *, top: bool) -> None:
        """A holdout cuts only what lies below it."""
        if mask := self._state.drawn_mask:
            chosen = self._state.selection
            order = sorted(range(len(mask.splines)), key=lambda index: (index in chosen) == top)
            self._masking.put("Restack shapes", replace(mask, splines=tuple(mask.splines[index] for index in order)))
            self._state.select(map(order.index, chosen))

    def _motion_of(self, source: int | str | Motion) -> Motion | None:
        """A cluster's, by its number, or a mask's, by its id. The current mask's needs no copy."""
        project = self._state.project
        if isinstance(source, Motion):
            return source
        if isinstance(source, int):
            return project.clusters.fit(source, self._state.shot.frames).motion if project.clusters else None
        if source == self._state.view.mask or not (other := project.drawn_mask(source)):
            return None
        if other.surface and other.surface.errors is None:
            raise Fault(f"The surface of {other.name} has not been tracked yet.")
        return other.motion

    def change(self, name: str, fields: dict[str, Any]) -> None:
        """Set one of the selected shapes' own fields, or one of their style's."""
        match fields:
            case {"timing": timing}:
                self.retime(self._state.view.frame, timing)
            case {"motion": source}:
                if source != "own":
                    self._change_shapes(name, partial(replace, motion=self._motion_of(source)))
            case {"name": _} | {"lifetime": _}:
                self._change_shapes(name, partial(replace, **fields))
            case _:
                self._change_shapes(name, lambda one: replace(one, style=replace(one.style, **fields)))

    def take_motion(self) -> None:
        """From a file: for a patch's surface, for the selected shapes, or else for the mask."""
        shot = self._state.shot
        if not ((mask := self._state.drawn_mask) and (path := ask_for_motion(self._window))):
            return
        if mask.is_patch:
            self._masking.put("Take motion", patch_on_motion_from(path, mask, shot))
        elif self._state.selection:
            self._change_shapes("Take motion", partial(replace, motion=imported_motion(path, shot, mask.motion)))
        else:
            mask = anchored(mask, "hand", None, shot)
            motion = imported_motion(path, shot, mask.motion)
            self._masking.put("Take motion", replace(mask, anchor="cluster", follows=short_name(path), motion=motion))

    def retime(self, frame: int, timing: Timing) -> None:
        self._change_shapes("Change timing", lambda one: shape_edits.retimed(one, frame, timing))

    def move_keys(self, start: int, end: int, copy: bool) -> None:
        state = self._state
        edit = partial(shape_edits.with_keys_moved, chosen=state.selection, start=start, end=end, frame=state.shot.box)
        self._edit("Copy key" if copy else "Move key", partial(edit, copy=copy))

    def delete_key(self) -> None:
        """That of the selected shapes, or else all of the mask's on this frame."""
        if self._state.selection:
            shown = [ViewFrame(view, self._state.view.frame) for view in itertools.chain(*self._state.panes)]
            self._change_shapes("Delete key", lambda one: shape_edits.without_poses(one, shown))
        else:
            self._masking.delete_key()

    def _copied(self) -> bytes:
        mask = self._state.drawn_mask
        assert mask
        return shape_edits.copied(mask, self._state.selection, self._here)

    def copy(self) -> None:
        data = QMimeData()
        data.setData(CLIPBOARD_TYPE, self._copied())
        if clipboard := QApplication.clipboard():
            clipboard.setMimeData(data)

    def _on_clipboard(self) -> list[Copied]:
        data = clipboard.mimeData() if (clipboard := QApplication.clipboard()) else None
        if not (data and data.hasFormat(CLIPBOARD_TYPE)):
            raise Fault("There are no shapes on the clipboard. Select some, and copy them first.")
        return shape_edits.from_clipboard(data.data(CLIPBOARD_TYPE).data())

    def _paste(self, name: str, shapes: list[Copied]) -> None:
        self._state.change(tool="adjust")
        self._add(name, self._here, lambda mask: shape_edits.pasted(mask, shapes, self._state.shot.views))

    def paste(self) -> None:
        self._paste("Paste shapes", self._on_clipboard())

    def duplicate(self) -> None:
        self._paste("Duplicate shapes", shape_edits.from_clipboard(self._copied()))

    def paste_here(self) -> None:
        """The copied outlines become a key of the selected shapes, if their points match, or else new shapes."""
        shapes = self._on_clipboard()
        selected = self._selected_knots()
        at = self._here
        if [len(knots) for knots in selected.values()] == [len(one.here.knots) for one in shapes]:
            self._pose("Paste on this frame", at, dict(zip(selected, (one.here.array for one in shapes), strict=True)))
            return
        still = (Spline((Pose.of(*at, one.here.array),), one.spline.name, one.spline.style) for one in shapes)
        self._state.change(tool="adjust")
        self._add("Paste on this frame", at, lambda mask: mask.with_marks(mask.keys, (*mask.splines, *still)))

    def _finish_job(self, name: str, before: AnyMask, after: AnyMask) -> None:
        if self._state.project.mask(before.id) != before:
            raise Fault(f"{before.name} was edited in the meantime, and is left as it is. Try again.")
        self._masking.put(name, after)

    def follow_edges(self) -> None:
        if not (mask := self._state.drawn_mask):
            return
        chosen: Collection[tuple[int, np.ndarray]] = self._state.selection.items()
        view = self._here.view
        span = self._state.view.span

        def follow(job: Job) -> DrawnMask:
            result = mask
            for index, points in chosen:
                poses = on_edges(job, mask, mask.splines[index], points, view, span)
                result = reshaping.with_poses(result, index, poses)
            return result

        scene = Scene(self._state.project, self._state.shot)
        self._jobs.start(
            JobKind.SHAPES, "Following edges", scene, follow, partial(self._finish_job, "Follow edges", mask)
        )

    def trace(self) -> None:
        """The mask becomes shapes. It keeps its settings and its effects."""
        if not (mask := self._state.subject):
            return
        fidelity = Fidelity(self._state.view.tolerance or None)
        scene = Scene(self._state.project.with_mask(replace(mask, grow=0, feather=0)), self._state.shot)

        def finish(traced: DrawnMask) -> None:
            self._finish_job("Trace into shapes", mask, shape_edits.in_place_of(mask, traced))
            self._state.change(tool="adjust")

        self._jobs.start(
            JobKind.SHAPES, "Tracing", scene, lambda job: trace(job, scene, mask, scene.shot.frames, fidelity), finish
        )
