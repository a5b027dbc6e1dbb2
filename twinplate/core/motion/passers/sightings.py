"""What one picture shows around its masks that is not the ground."""

from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np
from msgspec import Struct

from twinplate.core.extent import ViewFrame
from twinplate.core.geometry import Box, Matte, dilated
from twinplate.core.jobs.stages import stage
from twinplate.core.morphology import closed, opened
from twinplate.core.motion.differences import levels_beyond
from twinplate.core.motion.passers.ground_plates import UNKNOWN, ground_in, is_ground_known, watched
from twinplate.core.motion.passers.scenery import Scenery


class Spotting(NamedTuple):
    sure: int = 30
    """In levels: a difference from the ground that starts a sighting."""
    likely: int = 14
    """And one that continues it."""
    spread_weight: float = 0.7
    """Both are raised by this share of the ground's own spread."""
    gain_sampling: int = 8
    """One pixel in so many each way is plenty to measure a change of light."""
    reach: int = 4
    """Pixels by which it may continue, so that it does not spread over a rippling ground."""
    closing: int = 2
    """The radius of the gaps that are closed, where a thing happens to match the ground."""
    least_area: int = 12
    """Pixels."""
    touching: int = 3
    """So near to a mask, a thing may already be partly behind it."""


TUNING = Spotting()


class Sighting(Struct, frozen=True, eq=False, dict=True):
    matte: Matte
    is_cut: bool
    """Whether it touches a mask."""
    is_whole: bool
    """Whether it touches neither that nor the edge of what is watched."""

    @cached_property
    def area(self) -> int:
        return cv2.countNonZero(self.matte.alpha)


def _foreign(rgb: np.ndarray, ground: np.ndarray, spread: np.ndarray, hidden: np.ndarray) -> np.ndarray:
    known = (spread != UNKNOWN) & ~hidden
    difference = levels_beyond(rgb, ground, known, TUNING.gain_sampling)
    excess = cv2.addWeighted(difference, 1, spread, -TUNING.spread_weight, 0) * known
    sure = opened(excess > TUNING.sure, 1)
    likely = (excess > TUNING.likely) & dilated(sure, TUNING.reach)
    return closed(likely, TUNING.closing) & ~hidden


@stage
def _sightings(scenery: Scenery, at: ViewFrame) -> list[Sighting]:
    frame = scenery.extent.box
    if not (hidden := scenery.hidden(at)):
        return []
    box = watched(hidden.box, frame)
    if not (ground := ground_in(scenery, at, box)):
        return []
    covered = hidden.over(box) > 0
    foreign = _foreign(scenery.rgb(at, box), *ground, covered)
    beside_mask = dilated(covered, TUNING.touching)
    _, labels, statistics, _ = cv2.connectedComponentsWithStats(foreign.view(np.uint8))
    found = []
    for label, (x, y, width, height, area) in enumerate(statistics.tolist()):
        if label and area >= TUNING.least_area:
            part = Box.of((width, height), x, y)
            own = labels[part.slices] == label
            matte = Matte(part.moved(*box.origin), own * np.uint8(255))
            is_cut = bool((own & beside_mask[part.slices]).any())
            around = matte.box.grown(1) & frame
            found.append(Sighting(matte, is_cut, not is_cut and around & box == around))
    return found


def sightings(scenery: Scenery, at: ViewFrame) -> list[Sighting]:
    return _sightings(scenery, at) if is_ground_known(scenery, at) else []
