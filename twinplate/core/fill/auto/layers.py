"""Sources found by moving each layer as a whole, for when more than one thing moves around a hole.

Motion interpolated from a hole's edge bends a fence that a horse passes, and takes whatever it meets
first for the source. A layer keeps its shape, and takes only pixels that move as it does.
"""

from __future__ import annotations

import cv2
import numpy as np

from twinplate.core.fill.analysis_window import AnalysisWindow
from twinplate.core.fill.auto.visibility import HIDDEN, LOST, Reach, fates, field, hole
from twinplate.core.fill.flow_completion import MotionField
from twinplate.core.geometry import Box, covers, offset, values_at
from twinplate.core.jobs.tasks import Work, task
from twinplate.core.motion.layers import NONE
from twinplate.core.motion.tracks import groups
from twinplate.core.pipeline.scene import Scene, extent

LONGEST = 48
"""Frames. Beyond that, small errors of the planes have grown too large."""
PATIENCE = 2
"""For so many frames in view, a pixel may fail to belong to a layer in front and still be sought in it."""
JOLT = 5
"""In tolerances a frame."""


def _step(work: Work[Scene], view: str, frame: int, way: int) -> MotionField | None:
    motion = field(work, view, frame, view, frame + way) if frame + way in extent(work).frames else None
    return motion if motion and not motion.cut else None


@task
def _heirs(work: Work[Scene], view: str, frame: int, way: int) -> np.ndarray:
    """Which layer of the step from the next frame each layer of the step from this one becomes."""
    this, following = (_step(work, view, number, way) for number in (frame, frame + way))
    assert this and following
    return this.layers.heirs(following.layers)


def _followed(
    work: Work[Scene], view: str, frame: int, way: int, layer: int, grid: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Where the hole's pixels come into view if they belong to a layer, and after how many frames."""
    places = grid.copy()
    steps = np.full(grid.shape[:2], LOST, np.int32)
    waiting = np.flatnonzero(covers(hole(work, view, frame), grid))
    moved = grid.reshape(-1, 2)[waiting]
    refusals = np.zeros(len(waiting), np.uint8)
    motion = _step(work, view, frame, way)
    for step in range(1, LONGEST + 1):
        if not (motion and len(waiting)):
            break
        here = frame + way * step
        moved = cv2.perspectiveTransform(moved[None], motion.layers.planes[layer])[0]
        fate = fates(work, view, here, moved)
        motion = _step(work, view, here, way)
        if layer and (not motion or (layer := _heirs(work, view, here - way, way)[layer]) in (0, NONE)):
            break
        if witness := motion or _step(work, view, here, -way):
            foreign = (fate > 0) & ~witness.moves_with(layer, moved)
            refusals += foreign
            # The background is there somewhere behind what passes, but another layer may not be there at all.
            fate[foreign] = np.where(refusals[foreign] > PATIENCE, LOST, HIDDEN) if layer else HIDDEN
        seen = np.flatnonzero(fate > 0)
        hidden = np.flatnonzero(fate == HIDDEN)
        places.reshape(-1, 2)[waiting[seen]] = moved.take(seen, axis=0)
        steps.ravel()[waiting[seen]] = step
        waiting = waiting[hidden]
        moved = moved.take(hidden, axis=0)
        refusals = refusals[hidden]
    return places, steps


def along_layers(work: Work[Scene], view: str, frame: int, way: int, box: Box) -> tuple[Reach, np.ndarray]:
    """`way` points to the sources. Also says, from 0 to 1, where a layer lies in front of the background."""
    window = AnalysisWindow.over(box)
    motion = _step(work, view, frame, way)
    grid = window.grid()
    in_front = np.zeros(window.shape, bool)
    places, steps = _followed(work, view, frame, way, 0, grid)
    for layer in range(1, len(motion.layers.planes) if motion else 0):
        own_places, own_steps = _followed(work, view, frame, way, layer, grid)
        found = cv2.morphologyEx((own_steps > 0).view(np.uint8), cv2.MORPH_OPEN, np.ones((3, 3), np.uint8)) > 0
        found &= ~in_front | (own_steps < steps)
        places[found] = own_places[found]
        steps[found] = own_steps[found]
        in_front[found] = True
    return Reach.enlarged(window, places, steps, box), window.enlarged(in_front.astype(np.float32), box)


def impostors(work: Work[Scene], view: str, frame: int, way: int, reach: Reach) -> np.ndarray:
    """Where a source moves quite unlike the path that led to it, and so is something else that was passing."""
    window = AnalysisWindow.over(reach.box)
    start = window.grid()
    steps, ends = (values_at(part, offset(start, -reach.box.x0, -reach.box.y0)) for part in (reach.steps, reach.places))
    start = np.rint(start).reshape(-1, 2)
    found = np.zeros(steps.size, np.uint8)
    ground = np.eye(3)
    seen = np.flatnonzero(steps > 0)
    by_step = groups(steps.ravel()[seen])
    motion = _step(work, view, frame, way)
    for step in range(1, min(max(by_step, default=0), LONGEST) + 1):
        if not motion:
            break
        ground = motion.layers.planes[0] @ ground
        motion = _step(work, view, frame + way * step, way)
        if motion and step in by_step:
            here = seen[by_step[step]]
            end = ends.reshape(-1, 2).take(here, axis=0)
            path = (end - cv2.perspectiveTransform(start.take(here, axis=0)[None], ground)[0]) / step
            own = motion.departure(end)
            found[here] = np.hypot(*(own - path).T) > JOLT * motion.layers.tolerance + 0.3 * np.hypot(*own.T)
    return window.enlarged(found.reshape(steps.shape), reach.box, cv2.INTER_NEAREST) > 0
