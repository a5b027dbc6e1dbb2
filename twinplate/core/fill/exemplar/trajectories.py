"""Repaired motion and disparity (6.1.3), and the boxes that follow a hole along them."""

from typing import NamedTuple

import cv2
import numpy as np

from twinplate.core.extent import ViewFrame
from twinplate.core.fill.exemplar.search import FLOW_STEP, RADIUS
from twinplate.core.fill.flow.flow_completion import completed_motion
from twinplate.core.fill.pixels.analysis_window import AnalysisWindow
from twinplate.core.fill.plates import Plates
from twinplate.core.fill.sources import visible
from twinplate.core.geometry import Box
from twinplate.core.jobs.stages import stage

FEWEST_FRAMES = 2
MOST_FRAMES_EACH_WAY = 50
MOST_VOLUME_BYTES = 400 * 2**20
"""So a large hole reaches fewer frames."""
VOLUME_PIXEL_BYTES = 22
PROBES = 8
"""A box follows the median of about so many points each way."""


class Links(NamedTuple):
    """A picture's neighbours, where it has them."""

    following: ViewFrame | None
    previous: ViewFrame | None
    other_eye: ViewFrame | None


def links_of(plates: Plates, at: ViewFrame) -> Links:
    shot = plates.extent
    following, previous = (other if shot.has(other) else None for other in (at.later(1), at.later(-1)))
    return Links(following, previous, next(iter(shot.other_eyes(at)), None))


@stage
def repaired_flow(plates: Plates, at: ViewFrame, to: ViewFrame) -> np.ndarray:
    """Motion or disparity over the whole frame, completed under the hole, every FLOW_STEP pixels."""
    frame = plates.extent.box
    motion = completed_motion(visible(plates, at), visible(plates, to), frame, plates.tone, stereo=at.view != to.view)
    flow = motion.places(AnalysisWindow(frame, 1)) - frame.grid()
    return flow[::FLOW_STEP, ::FLOW_STEP]


def flow_at(plates: Plates, at: ViewFrame, to: ViewFrame, points: np.ndarray) -> np.ndarray:
    """At (rows, columns, 2) positions."""
    places = (points / FLOW_STEP).astype(np.float32)
    return cv2.remap(repaired_flow(plates, at, to), places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def boxes_along(plates: Plates, start: ViewFrame, piece: Box) -> dict[ViewFrame, Box]:
    """Boxes of one size that follow a piece of the hole along its trajectory in both eyes. The start's is first."""
    shot = plates.extent
    width, height = piece.size
    box = piece.grown(2 * RADIUS + FLOW_STEP + max(piece.size) // 3)
    bytes_a_step = VOLUME_PIXEL_BYTES * np.prod(box.size) * 2 * len(shot.views)
    steps = np.clip(MOST_VOLUME_BYTES // bytes_a_step, FEWEST_FRAMES, MOST_FRAMES_EACH_WAY)
    probes = piece.grid()[:: height // PROBES + 1, :: width // PROBES + 1]
    shifts = {start: np.zeros_like(probes)}
    for other in shot.other_eyes(start):
        shifts[other] = flow_at(plates, start, other, probes)
    for first in list(shifts):
        for way in (1, -1):
            for step in range(steps):
                here = first.later(way * step)
                there = here.later(way)
                if not shot.has(there):
                    break
                shift = shifts[here] + flow_at(plates, here, there, probes + shifts[here])
                if (Box.around((probes + shift).reshape(-1, 2)) & shot.box).empty:
                    break
                shifts[there] = shift
    medians = {at: np.rint(np.median(shift, axis=(0, 1))).astype(int) for at, shift in shifts.items()}
    return {at: box.moved(*median.tolist()) for at, median in medians.items()}
