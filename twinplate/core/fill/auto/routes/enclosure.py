"""Whether one surface lies all around a hole. Then the hole is on that surface, and nothing shows through it."""

from typing import NamedTuple

import cv2
import numpy as np

from twinplate.core.extent import ViewFrame
from twinplate.core.fill.auto.routes.motion import unbroken_motion
from twinplate.core.fill.auto.routes.visibility import occluder
from twinplate.core.fill.flow.flow_completion import MotionField
from twinplate.core.fill.pixels.analysis_window import AnalysisWindow
from twinplate.core.fill.plates import Plates
from twinplate.core.geometry import Box, coverage, covers, dilated, transform
from twinplate.core.jobs.stages import stage
from twinplate.core.motion.layers import NONE


class Enclosing(NamedTuple):
    rim: int = 4
    """Pixels of a window around a hole, that say which layers it touches."""
    whole: float = 0.9
    """A layer with this share of the rim encloses the hole. The rest is allowed for noise."""
    stuck: float = 0.93
    """A hole is stuck to a surface that carries this share of it into the next frame's hole."""
    sample_spacing: int = 3
    """Pixels of a window, between the places at which that is tried."""
    apart: float = 3
    """In tolerances. A track that its plane misses by more is on something else."""
    other_scenery: float = 0.5
    """With fewer such tracks for each of its own, the surface is the scene itself, and they are its loose parts."""


TUNING = Enclosing()


class Enclosure(NamedTuple):
    to: ViewFrame
    motion: MotionField
    layer: int
    rim: np.ndarray
    """(N, 2) positions."""

    def surface_in(self, box: Box) -> np.ndarray:
        """Whether each pixel of a box is on the enclosing surface, going by the nearest track or pixel of the rim."""
        layers = self.motion.layers
        misses = np.hypot(*(transform(layers.planes[self.layer], layers.points) - layers.moved).T)
        is_own = misses < TUNING.apart * layers.tolerance
        is_other = ~is_own & (layers.labels != NONE)  # A track that no layer explains may just be wrong.
        if is_other.sum() < TUNING.other_scenery * is_own.sum():
            return np.ones(box.shape, bool)

        def distance_to(points: np.ndarray) -> np.ndarray:
            x, y = (np.rint(points[box.holds(points)]).astype(int) - box.origin).T
            elsewhere = np.ones(box.shape, np.uint8)
            elsewhere[y, x] = 0
            return cv2.distanceTransform(elsewhere, cv2.DIST_L2, 3)

        return distance_to(np.vstack([self.rim, layers.points[is_own]])) <= distance_to(layers.points[is_other])


@stage
def _rim(plates: Plates, at: ViewFrame, way: int) -> tuple[np.ndarray, np.ndarray]:
    """(N, 2) positions just around a picture's holes, and a bit for each layer that they move with."""
    motion = unbroken_motion(plates, at, at.later(way))
    assert motion
    hole = motion.window.any_of(coverage(occluder(plates, at), motion.window.box) > 0)
    rim = dilated(hole, TUNING.rim) & ~hole
    return motion.window.grid()[rim], motion.membership[rim]


def _rim_near(plates: Plates, at: ViewFrame, way: int, box: Box, step: int) -> tuple[np.ndarray, np.ndarray]:
    places, membership = _rim(plates, at, way)
    near = box.grown(2 * TUNING.rim * step).holds(places)
    return places[near], membership[near]


def contact(plates: Plates, at: ViewFrame, way: int, layer: int, box: Box) -> float | None:
    """A layer's share of the rim of the hole in a box; None if there is no rim, or no motion that way."""
    if not (motion := unbroken_motion(plates, at, at.later(way))):
        return None
    _, membership = _rim_near(plates, at, way, box, motion.window.step)
    return float((membership >> layer & 1).mean()) if len(membership) else None


def enclosure_of(plates: Plates, at: ViewFrame, box: Box) -> Enclosure | None:
    """For the hole in a box. Either way in time may tell, since one step can be too blurred to."""
    for way in (1, -1):
        if motion := unbroken_motion(plates, at, at.later(way)):
            for layer in range(len(motion.layers.planes)):
                if (contact(plates, at, way, layer, box) or 0) >= TUNING.whole:
                    return Enclosure(
                        at.later(way), motion, layer, _rim_near(plates, at, way, box, motion.window.step)[0]
                    )
    return None


def is_stuck(plates: Plates, at: ViewFrame, box: Box) -> bool:
    """Whether the hole in a box travels with a surface that encloses it, as a sign does with its wall.

    That surface then reveals next to nothing, so whatever seems to come into view is suspect.
    """
    if not (enclosure := enclosure_of(plates, at, box)):
        return False
    spacing = min(TUNING.sample_spacing * enclosure.motion.window.step, *box.size)
    places = AnalysisWindow.over(box, spacing).grid()
    places = places[covers(occluder(plates, at), places)]
    moved = transform(enclosure.motion.layers.planes[enclosure.layer], places)
    return bool(covers(occluder(plates, enclosure.to), moved).sum() > TUNING.stuck * len(places))
