"""Surfaces: keeping them tracked, correcting them, and the patches, markers and wires that are made in one gesture."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from msgspec.structs import replace
from PyQt6.QtCore import QObject, pyqtSignal
from PyQt6.QtWidgets import QFileDialog, QWidget

from twinplate.app.controllers.background_jobs import BackgroundJobs, JobKind
from twinplate.app.controllers.document import Document
from twinplate.app.controllers.masks.masking import Masking
from twinplate.core.document import surfacing
from twinplate.core.document.drawn_mask import DrawnMask
from twinplate.core.document.model import Project
from twinplate.core.document.reshaping import with_spline
from twinplate.core.document.stickers import sticker_from
from twinplate.core.document.surfaces import Corners, Patching, Surface
from twinplate.core.errors import notices
from twinplate.core.export.stills import write_flattened
from twinplate.core.extent import ViewFrame
from twinplate.core.geometry import Matte
from twinplate.core.pipeline.rigging import markers_at, wire_shape
from twinplate.core.pipeline.scene import Scene
from twinplate.core.pipeline.surface_tracking import Tracked, loss_of_hold, lost_frames, track_surface
from twinplate.core.roto.keys import Key
from twinplate.core.roto.splines import Spline
from twinplate.core.roto.strokes import Stroke
from twinplate.widgets.dialogs.path_field import ask_for_footage


class Surfacing(QObject):
    ready = pyqtSignal()
    """Something that was just made can now be filled."""
    retracted = pyqtSignal(str)
    """A warning that no longer holds."""

    def __init__(
        self, window: QWidget, document: Document, jobs: BackgroundJobs, masking: Masking, say: Callable[[str], None]
    ) -> None:
        super().__init__()
        self._window = window
        self._document = document
        self._state = document.state
        self._jobs = jobs
        self._masking = masking
        self._say = say
        self._asked: dict[str, Surface] = {}
        """By id, what each job was started on. One that was cancelled is not started again unasked."""
        self._told: dict[str, str] = {}
        self._state.opened.connect(self._asked.clear)
        self._state.edited.connect(self._catch_up)

    def _catch_up(self) -> None:
        waiting = surfacing.untracked(self._state.project)
        for name in self._asked.keys() - waiting.keys():
            self._jobs.cancel((JobKind.SURFACE, name))
            del self._asked[name]
        for name, mask in waiting.items():
            if mask.surface and self._asked.get(name) is not mask.surface:
                self._asked[name] = mask.surface
                scene = Scene(self._state.project, self._state.shot)
                work = partial(track_surface, scene=scene, mask=mask)
                self._jobs.start(
                    (JobKind.SURFACE, name), f"Tracking {mask.name}", scene, work, partial(self._take, mask)
                )

    def _take(self, asked: DrawnMask, tracked: Tracked) -> None:
        """A track is no step of its own: it completes each state, past or present, that was waiting for it."""

        def completed(project: Project) -> Project:
            is_waiting = any(mask.surface is asked.surface for mask in project.masks_of(DrawnMask))
            return surfacing.with_surface(project, *tracked) if is_waiting else project

        state = self._state
        self._document.amend(completed)
        if state.view.steady and state.view.steady[0] is asked.motion:
            state.change(steady=(tracked.motion, state.view.steady[1]))
        if mask := surfacing.surfaces_of(state.project).get(tracked.surface.id):
            self._tell_of_loss(tracked.surface.id, loss_of_hold(mask, state.shot))
            if mask.is_patch:
                self.ready.emit()

    def _tell_of_loss(self, surface_id: str, loss: str) -> None:
        """In place of what was said of its last track."""
        self.retracted.emit(self._told.pop(surface_id, ""))
        if loss:
            self._told[surface_id] = f"{loss} With the patch tool, drag its corners there to correct it."
            notices.warning(self._told[surface_id])

    def track_again(self) -> None:
        if (mask := self._state.surface_mask) and mask.surface:
            again = surfacing.with_surface(self._state.project, replace(mask.surface, errors=None))
            self._document.edit("Track surface", again)

    def go_to_loss(self) -> None:
        """To the start of the next run of frames in which hold was lost."""
        if mask := self._state.surface_mask:
            here = self._state.view.frame
            lost = set(lost_frames(mask, self._state.shot))
            starts = [frame for frame in lost if frame - 1 not in lost]
            self._state.go_to(min(starts, key=lambda frame: (frame <= here, frame), default=here))

    def set_corners(self, at: ViewFrame, corners: np.ndarray) -> None:
        if mask := self._state.surface_mask:
            project = surfacing.with_corners(self._state.project, mask, Corners.of(at, corners), self._state.shot)
            self._document.edit("Drag corners", project)

    def delete_corners(self) -> None:
        state = self._state
        if (mask := state.surface_mask) and mask.surface:
            self._document.edit(
                "Delete corners", surfacing.without_corners(state.project, mask.surface, state.view.frame)
            )

    def change(self, name: str, fields: dict[str, Any]) -> None:
        """The model of the current mask's surface, whether the mask is a patch, or how that is matched."""
        if not ((mask := self._state.surface_mask) and mask.surface):
            return
        if "model" in fields:
            surface = replace(mask.surface, errors=None, **fields)
            self._document.edit(name, surfacing.with_surface(self._state.project, surface))
        elif "is_patch" in fields:
            self.toggle_patch()
        elif patching := mask.patching:
            self._masking.put(
                name, replace(mask, patching=replace(patching, matching=replace(patching.matching, **fields)))
            )

    def _as_patch(self, mask: DrawnMask) -> DrawnMask:
        mask = mask if mask.surface else surfacing.on_own_surface(mask, self._state.shot)
        return replace(mask, role="remove", method="affine", patching=mask.patching or Patching())

    def toggle_patch(self) -> None:
        if (mask := self._state.drawn_mask) and mask.is_patch:
            self._masking.put("Stop patching", replace(mask, patching=None))
        elif mask:
            self._masking.put("Make a patch", self._as_patch(mask))
            self.ready.emit()

    def add_patch(self, at: ViewFrame, corners: np.ndarray) -> None:
        drawn = with_spline(self._masking.blank("Patch"), at, surfacing.sharp_knots(corners))
        if (mask := self._as_patch(drawn)).surface:
            self._masking.put("New patch", mask)

    def add_markers(self, at: ViewFrame, around: Stroke) -> None:
        def add(matte: Matte | None) -> None:
            if matte:
                self._masking.put(
                    "Mask markers", self._as_patch(self._masking.blank("Markers").with_key(Key.of(*at, matte)))
                )
            else:
                notices.warning("No small spots stand out there. Draw round them, with some of the surface.")

        if area := around.matte(self._state.shot.box):
            scene = Scene(self._state.project)
            self._jobs.start(
                JobKind.FIND_OBJECT, "Finding markers", scene, lambda job: job.result(markers_at, at, area), add
            )

    def add_wire(self, at: ViewFrame, ends: np.ndarray) -> None:
        def add(shape: Spline) -> None:
            self._masking.put("Mask a wire", self._masking.blank("Wire").with_marks((), (shape,)), bare=True)
            self.ready.emit()

        scene = Scene(self._state.project, self._state.shot)
        identity = JobKind.SURFACE, at, ends.tobytes()
        self._jobs.start(identity, "Following the wire", scene, lambda job: wire_shape(job, scene, at, ends), add)

    @property
    def _here(self) -> ViewFrame:
        return ViewFrame(self._state.panes[0][0], self._state.view.frame)

    def _stick(self, mask_id: str, path: str, at: ViewFrame, *, painted: bool) -> None:
        if mask := self._state.project.drawn_mask(mask_id):
            mask = self._as_patch(mask)
            sticker = sticker_from(path, at, self._state.shot, painted=painted)
            self._masking.put(
                "Insert image", replace(mask, patching=replace(mask.patching or Patching(), sticker=sticker))
            )
            self.ready.emit()

    def insert(self) -> None:
        if (mask := self._state.surface_mask) and (path := ask_for_footage(self._window, "Choose the image to insert")):
            self._stick(mask.id, path, self._here, painted=False)

    def send_out(self) -> None:
        """Write the surface as this frame shows it, flattened, and lay that file on it from now on."""

        def use(_: object) -> None:
            self._stick(mask_id, str(file), at, painted=True)
            self._say(f"Paint {file} in any program. The patch follows each time that you save it.")

        if not (mask := self._state.surface_mask):
            return
        mask_id = mask.id
        at = self._here
        suffix = ".exr" if self._state.shot.format.encoding == "linear" else ".png"
        start = f"{self._document.stem}-surface-{at.frame}{suffix}"
        if path := QFileDialog.getSaveFileName(self._window, "Save the flattened surface for painting", start)[0]:
            file = Path(path if Path(path).suffix else path + suffix)
            scene = Scene(self._state.project, self._state.shot)
            work = partial(write_flattened, scene=scene, mask_id=mask_id, at=at, path=file)
            self._jobs.start((JobKind.CLEAN_FRAME, file), f"Writing {file.name}", scene, work, use)

    def drop_image(self) -> None:
        if (mask := self._state.surface_mask) and mask.patching:
            self._masking.put("Remove image", replace(mask, patching=replace(mask.patching, sticker=None)))
