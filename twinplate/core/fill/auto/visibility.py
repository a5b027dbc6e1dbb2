"""The motion around each hole, and the provenance of where a hole's pixels come into view."""

from __future__ import annotations

from functools import reduce
from operator import or_

import cv2
import numpy as np
from msgspec import Struct

from twinplate.core.document.clean_frames import is_painted
from twinplate.core.fill.analysis_window import AnalysisWindow
from twinplate.core.fill.flow_completion import Corners, MotionField, completed_motion, corners_around
from twinplate.core.fill.sources import holed, is_source
from twinplate.core.geometry import Box, Matte, covers, reframe
from twinplate.core.jobs.tasks import Work, task
from twinplate.core.pipeline.mattes import hidden
from twinplate.core.pipeline.scene import Scene, extent, tone

RING = 2
"""A hole is followed with a ring of known pixels around it, which shows how well a source fits.
No source is read that near to its own hole, where the object's halo lies."""

HIDDEN = 0
LOST = -1


class Reach(Struct, frozen=True, eq=False):
    """Where the pixels of a box have got to."""

    box: Box
    places: np.ndarray
    steps: np.ndarray
    """After how many frames each came into view, or HIDDEN if it has not yet, or LOST if it never will."""

    @classmethod
    def enlarged(cls, window: AnalysisWindow, places: np.ndarray, steps: np.ndarray, box: Box) -> Reach:
        """From x and y at a window's pixels. Between those that end in one frame it interpolates."""
        moves = (places - window.grid()).astype(np.float32, copy=False)
        whole, smooth = (window.enlarged(moves, box, how) for how in (cv2.INTER_NEAREST, cv2.INTER_LINEAR))
        np.copyto(whole, smooth, where=cv2.absdiff(smooth, whole) < window.step / 2)
        whole += box.grid()
        return cls(box, whole, window.enlarged(steps.astype(np.float32), box, cv2.INTER_NEAREST).astype(np.int32))


class Hop(Struct, frozen=True, eq=False):
    """A `Reach` as the cache keeps it: at every pixel of a window."""

    window: AnalysisWindow
    places: np.ndarray
    steps: np.ndarray

    @property
    def box(self) -> Box:
        return self.window.box

    def over(self, box: Box) -> Reach:
        reach = Reach.enlarged(self.window, self.places, self.steps, box)
        known = self.box.grown(self.window.step - 1) & box
        return Reach(box, reach.places, reframe(reach.steps[known.within(box)], known, box, LOST))


@task
def hole(work: Work[Scene], view: str, frame: int) -> Matte | None:
    """Where a picture has no pixels to give, made solid, with its ring."""
    box = extent(work).box
    if is_painted(work, view, frame):
        return None
    if not is_source(work, frame):
        return Matte(box, np.full(box.shape, 255, np.uint8))
    covered = hidden(work, view, frame)
    return covered and Matte(covered.box, (covered.alpha > 0) * np.uint8(255)).grown(RING, box)


def fates(work: Work[Scene], view: str, frame: int, places: np.ndarray) -> np.ndarray:
    """For pixels that have arrived in a picture: 1 if they are in view there, or else HIDDEN or LOST."""
    width, height = extent(work).box.size
    x = places[..., 0]
    y = places[..., 1]
    inside = (x > -0.75) & (x < width - 0.25) & (y > -0.75) & (y < height - 0.25)
    return np.where(inside, ~covers(hole(work, view, frame), places), LOST).astype(np.int32)


def _around_holes(work: Work[Scene], pictures: list[tuple[str, int]]) -> Box | None:
    holes = (hole(work, view, frame) for view, frame in pictures if frame in extent(work).frames)
    boxes = [one.box for one in holes if one]
    return reduce(or_, boxes) if boxes else None


@task
def _corners(work: Work[Scene], view: str, frame: int, to_view: str, to_frame: int) -> Corners:
    """They serve the way back too."""
    beyond = [(view, frame - 1), (view, to_frame + 1)] if view == to_view else []
    box = _around_holes(work, [(view, frame), (to_view, to_frame), *beyond])
    assert box
    return corners_around(holed(work, view, frame), holed(work, to_view, to_frame), box, tone(work))


@task
def field(work: Work[Scene], view: str, frame: int, to_view: str, to_frame: int) -> MotionField | None:
    """The motion around this picture's hole, and around those that its pixels are about to enter."""
    here = (view, frame)
    there = (to_view, to_frame)
    gaps = (-1, 0, 1) if view == to_view else (0,)
    if not (box := _around_holes(work, [(view, frame + gap) for gap in gaps])):
        return None
    corners = _corners(work, *here, *there) if here < there else _corners(work, *there, *here).reversed()
    return completed_motion(holed(work, *here), holed(work, *there), box, tone(work), corners, stereo=view != to_view)
