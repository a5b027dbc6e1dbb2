"""Sources found by moving each layer as a whole, for when more than one thing moves around a hole.

Motion interpolated from a hole's edge bends a fence that a horse passes, and takes whatever it meets
first for the source. A layer keeps its shape, and takes only pixels that move as it does.
"""

from typing import NamedTuple

import cv2
import numpy as np

from twinplate.core.extent import ViewFrame
from twinplate.core.fill.auto.routes.enclosure import contact
from twinplate.core.fill.auto.routes.motion import unbroken_motion
from twinplate.core.fill.auto.routes.visibility import LOST, OCCLUDED, Matches, occluder, visibility
from twinplate.core.fill.flow.flow_completion import MotionField
from twinplate.core.fill.pixels.analysis_window import AnalysisWindow
from twinplate.core.fill.plates import Plates
from twinplate.core.geometry import Box, covers, offset, values_at
from twinplate.core.jobs.stages import stage
from twinplate.core.motion.layers import NONE
from twinplate.core.motion.tracks import groups

BACKGROUND_LAYER = 0


class LayerSearch(NamedTuple):
    longest: int = 48
    """Frames. Beyond that, small errors of the planes have grown too large."""
    patience: int = 2
    """For so many frames in view, a pixel may fail to belong to a layer in front and still be sought in it."""
    least_contact: float = 0.2
    """The share of a hole's rim which the background must have. Less may be plain parts, which fit any motion."""
    stuck_contact: float = 0.6
    """Or so much, if the hole that is being filled is stuck to one surface."""
    crossing: float = 0.05
    """And then a layer in front must have this share where it comes into view, or it was never in the hole."""
    enclosing: float = 0.8
    """A layer with more of it is the surface that the hole lies on, which chains follow better than a plane does."""
    jolt: float = 5
    """In tolerances a frame. A source whose speed differs by more from its path's is something else."""
    stuck_jolt: float = 2
    """The same for a stuck hole, whose path is surer."""
    speed_allowance: float = 0.3
    """And by this share of its own speed, since fast motion is measured less well."""


TUNING = LayerSearch()


def _step(plates: Plates, at: ViewFrame, way: int) -> MotionField | None:
    return unbroken_motion(plates, at, at.later(way))


@stage
def _successors(plates: Plates, at: ViewFrame, way: int) -> np.ndarray:
    """Which layer of the step from the next frame each layer of the step from this one becomes."""
    this = _step(plates, at, way)
    following = _step(plates, at.later(way), way)
    assert this and following
    return this.layers.heirs(following.layers)


def _lies_elsewhere(share: float | None, *, in_front: bool, stuck: bool) -> bool:
    """Whether a layer's share of the rim says that its plane is no guide to the hole."""
    if share is None:
        return False
    return share > TUNING.enclosing if in_front else share < (TUNING.stuck_contact if stuck else TUNING.least_contact)


def _followed(
    plates: Plates, at: ViewFrame, way: int, layer: int, grid: np.ndarray, reach: int, *, stuck: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Where the hole's pixels come into view if they belong to a layer, and after how many frames."""
    places = grid.copy()
    steps = np.full(grid.shape[:2], LOST, np.int32)
    waiting = np.flatnonzero(covers(occluder(plates, at), grid))
    moved = grid.reshape(-1, 2)[waiting]
    refusals = np.zeros(len(waiting), np.uint8)
    in_front = layer != BACKGROUND_LAYER
    has_held = False
    patience = 0 if stuck else TUNING.patience
    motion = _step(plates, at, way)
    for step in range(1, min(reach, TUNING.longest) + 1):
        if not (motion and len(waiting)):
            break
        here = at.later(way * step)
        share = contact(plates, here.later(-way), way, layer, Box.around(moved))
        if not has_held and _lies_elsewhere(share, in_front=in_front, stuck=stuck):
            break
        moved = cv2.perspectiveTransform(moved[None], motion.layers.planes[layer])[0]
        outcome = visibility(plates, here, moved)
        motion = _step(plates, here, way)
        heir = _successors(plates, here.later(-way), way)[layer] if motion else NONE
        if not in_front:
            # While the background is the one that had the rim at first, whatever else has it is only passing.
            has_held = (has_held or step == 1) and heir == BACKGROUND_LAYER
        elif (layer := heir) in (BACKGROUND_LAYER, NONE):
            break
        if stuck and in_front and (contact(plates, here, way, layer, Box.around(moved)) or 0) < TUNING.crossing:
            outcome[outcome > 0] = LOST
        if measured := motion or _step(plates, here, -way):
            foreign = (outcome > 0) & ~measured.moves_with(layer, moved)
            refusals += foreign
            # The background is there somewhere behind what passes, but another layer may not be there at all.
            outcome[foreign] = np.where(refusals[foreign] > patience, LOST, OCCLUDED) if in_front else OCCLUDED
        seen = np.flatnonzero(outcome > 0)
        places.reshape(-1, 2)[waiting[seen]] = moved.take(seen, axis=0)
        steps.ravel()[waiting[seen]] = step
        occluded = np.flatnonzero(outcome == OCCLUDED)
        waiting = waiting[occluded]
        moved = moved.take(occluded, axis=0)
        refusals = refusals[occluded]
    return places, steps


def along_layers(
    plates: Plates, at: ViewFrame, way: int, box: Box, *, stuck: bool = False, reach: int = TUNING.longest
) -> tuple[Matches, np.ndarray]:
    """`way` points to the sources. Also says, from 0 to 1, where a layer lies in front of the background."""
    window = AnalysisWindow.over(box)
    motion = _step(plates, at, way)
    grid = window.grid()
    in_front = np.zeros(window.shape, bool)
    places, steps = _followed(plates, at, way, BACKGROUND_LAYER, grid, reach, stuck=stuck)
    for layer in range(1, len(motion.layers.planes) if motion else 0):
        own_places, own_steps = _followed(plates, at, way, layer, grid, reach, stuck=stuck)
        found = cv2.morphologyEx((own_steps > 0).view(np.uint8), cv2.MORPH_OPEN, np.ones((3, 3), np.uint8)) > 0
        found &= ~in_front | (own_steps < steps)
        places[found] = own_places[found]
        steps[found] = own_steps[found]
        in_front[found] = True
    return Matches.enlarged(window, places, steps, box), window.enlarged(in_front.astype(np.float32), box)


def false_matches(plates: Plates, at: ViewFrame, way: int, matches: Matches, *, stuck: bool) -> np.ndarray:
    """Where a source moves quite unlike the path that led to it, and so is something else that was passing.

    For a hole that is stuck to a surface, so is one that belongs to no layer.
    """
    jolt = TUNING.stuck_jolt if stuck else TUNING.jolt
    window = AnalysisWindow.over(matches.box)
    grid = window.grid()
    in_box = offset(grid, -matches.box.x0, -matches.box.y0)
    steps = values_at(matches.steps, in_box).ravel()
    ends = values_at(matches.places, in_box).reshape(-1, 2)
    starts = np.rint(grid).reshape(-1, 2)
    found = np.zeros(len(steps), np.uint8)
    seen = np.flatnonzero(steps > 0)
    by_step = groups(steps[seen])
    background = np.eye(3)
    motion = _step(plates, at, way)
    for step in range(1, min(max(by_step, default=0), TUNING.longest) + 1):
        if not motion:
            break
        background = motion.background @ background
        motion = _step(plates, at.later(way * step), way)
        if motion and step in by_step:
            members = seen[by_step[step]]
            end = ends.take(members, axis=0)
            planar_end = cv2.perspectiveTransform(starts.take(members, axis=0)[None], background)[0]
            path_velocity = (end - planar_end) / step
            own_velocity = motion.departure(end)
            allowed = jolt * motion.layers.tolerance + TUNING.speed_allowance * np.hypot(*own_velocity.T)
            found[members] = np.hypot(*(own_velocity - path_velocity).T) > allowed
            if stuck:
                found[members] |= motion.window.values_at(motion.membership, end) == 0
    return window.enlarged(found.reshape(window.shape), matches.box, cv2.INTER_NEAREST) > 0
