"""The paint brushes: where a stroke is kept, and the colour that they pick up."""

from contextlib import suppress

import numpy as np
from msgspec.structs import replace

from twinplate.app.controllers.background_jobs import BackgroundJobs, JobKind
from twinplate.app.controllers.clean_frames import CleanFrames
from twinplate.app.controllers.document import Document
from twinplate.core.errors import CacheMiss, notices
from twinplate.core.extent import ViewFrame
from twinplate.core.geometry import Box, Matte, coverage
from twinplate.core.jobs.cache import Cache
from twinplate.core.media.pixels import to_float, to_rgb
from twinplate.core.paint.strokes import PaintStroke
from twinplate.widgets.results import Results
from twinplate.widgets.viewer.renderings import Overlay


class Painting:
    def __init__(
        self, document: Document, jobs: BackgroundJobs, clean_frames: CleanFrames, results: Results, cache: Cache
    ) -> None:
        self._document = document
        self._state = document.state
        self._jobs = jobs
        self._clean_frames = clean_frames
        self._results = results
        self._cache = cache

    def _touches_a_removal(self, at: ViewFrame, mark: Matte) -> bool:
        """Going by the mattes that the viewer shows."""
        for mask in (mask for mask in self._state.project.masks if mask.role == "remove"):
            with suppress(CacheMiss):
                matte = Overlay(mask, at, self._results.matte(mask, at)).matte(self._state.shot, self._cache)
                if np.minimum(coverage(matte, mark.box), mark.alpha).any():
                    return True
        return False

    def add(self, at: ViewFrame, stroke: PaintStroke) -> None:
        project = self._state.project
        if any(lock.at == at for lock in project.locks):
            notices.warning(f"Frame {at.frame} is locked. Unlock it to paint on it.")
        elif not (mark := stroke.matte(self._state.shot.box)):
            return
        elif self._state.view.brush.carried and self._touches_a_removal(at, mark):
            self._clean_frames.paint(at, stroke)
        else:
            self._document.change(stroke.brush.capitalize(), fill=project.fill.retouched(at, stroke))

    @property
    def is_on_retouched_frame(self) -> bool:
        return any(one.frame == self._state.view.frame for one in self._state.project.fill.retouches)

    def clear(self) -> None:
        fill = self._state.project.fill
        kept = tuple(one for one in fill.retouches if one.frame != self._state.view.frame)
        self._document.change("Remove paint", fill=replace(fill, retouches=kept))

    def pick_colour(self, at: ViewFrame, place: np.ndarray) -> None:
        """The mean of a few pixels of the footage, so that grain does not decide."""
        state = self._state
        shot = state.shot
        if (box := Box.of((1, 1), *np.rint(place).astype(int).tolist()).grown(1) & shot.box).empty:
            return
        self._jobs.start(
            JobKind.PICK_COLOUR,
            "Picking the colour",
            None,
            lambda _: tuple(to_rgb(to_float(shot.read(*at)[box.slices])).mean(axis=(0, 1)).tolist()),
            lambda colour: state.change_brush(colour=colour),
        )
