"""Whether, when and where a hole's pixels come into view."""

import cv2
import numpy as np
from msgspec import Struct

from twinplate.core.extent import ViewFrame
from twinplate.core.fill.pixels.analysis_window import AnalysisWindow
from twinplate.core.fill.plates import Plates
from twinplate.core.fill.scenery import passers_in
from twinplate.core.fill.sources import RING, unusable
from twinplate.core.geometry import Box, Matte, covers, reframe
from twinplate.core.jobs.stages import stage

OVERHANG = 0.75
"""Pixels by which a position may lie beyond the centres of the frame's outermost pixels, and still be read."""

OCCLUDED = 0
"""A pixel that has not come into view yet."""
LOST = -1
"""One that never will."""


class Matches(Struct, frozen=True, eq=False):
    """Where the pixels of a box have got to."""

    box: Box
    places: np.ndarray
    """(height, width, 2) positions in the frame."""
    steps: np.ndarray
    """After how many frames each came into view, or else `OCCLUDED` or `LOST`."""

    @classmethod
    def enlarged(cls, window: AnalysisWindow, places: np.ndarray, steps: np.ndarray, box: Box) -> Matches:
        """From those at a window's pixels."""
        whole_steps = window.enlarged(steps.astype(np.float32), box, cv2.INTER_NEAREST).astype(np.int32)
        return cls(box, places_over(window, places, box), whole_steps)


def places_over(window: AnalysisWindow, places: np.ndarray, box: Box) -> np.ndarray:
    """At every pixel of a box, from those at a window's. Between neighbours that move alike it interpolates."""
    moves = (places - window.grid()).astype(np.float32, copy=False)
    whole = window.enlarged(moves, box, cv2.INTER_NEAREST)
    if window.step > 1:
        smooth = window.enlarged(moves, box, cv2.INTER_LINEAR)
        np.copyto(whole, smooth, where=cv2.absdiff(smooth, whole) < window.step / 2)
    whole += box.grid()
    return whole


class Hop(Struct, frozen=True, eq=False):
    """`Matches` as the cache keeps them: at every pixel of a window."""

    window: AnalysisWindow
    places: np.ndarray
    steps: np.ndarray

    @property
    def box(self) -> Box:
        return self.window.box

    def over(self, box: Box) -> Matches:
        """What lies beyond the window is lost."""
        matches = Matches.enlarged(self.window, self.places, self.steps, box)
        known = self.box.grown(self.window.step - 1) & box
        return Matches(box, matches.places, reframe(matches.steps[known.within(box)], known, box, LOST))


@stage
def occluder(plates: Plates, at: ViewFrame) -> Matte | None:
    """Where a picture has no pixels to give, made solid, with its ring."""
    if not (covered := Matte.union([unusable(plates, at), passers_in(plates, at)])):
        return None
    return covered.solid().grown(RING, plates.extent.box)


def visibility(plates: Plates, at: ViewFrame, places: np.ndarray) -> np.ndarray:
    """For pixels that have arrived at (..., 2) positions: 1 if they are in view there, or else `OCCLUDED` or `LOST`."""
    width, height = plates.extent.box.size
    x, y = np.moveaxis(places, -1, 0)
    inside = (x > -OVERHANG) & (x < width - 1 + OVERHANG) & (y > -OVERHANG) & (y < height - 1 + OVERHANG)
    return np.where(inside, ~covers(occluder(plates, at), places), LOST).astype(np.int32)
