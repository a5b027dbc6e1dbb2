"""Following a hole's pixels along the completed motion until they come into view.

Chains are kept in hops of 1, 2, 4... frames from frames at multiples of that stride, so any frame
reaches the end of the shot in a logarithmic number of hops, and an edit spoils only the hops across it.
"""

from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from twinplate.core.extent import ViewFrame
from twinplate.core.fill.auto.routes.motion import motion_field, unbroken_motion
from twinplate.core.fill.auto.routes.visibility import LOST, OCCLUDED, Hop, occluder, visibility
from twinplate.core.fill.flow.flow_completion import UNMATCHED, MotionField
from twinplate.core.fill.pixels.analysis_window import AnalysisWindow
from twinplate.core.fill.plates import Plates
from twinplate.core.fill.sources import RING
from twinplate.core.geometry import Matte, dilated
from twinplate.core.jobs.stages import stage
from twinplate.core.kernels import kernel

HOLE_MARGIN = 12
"""Pixels around a hole that are worked on with it. They show a source's grain and sharpness."""
LONGEST_STRIDE = 1 << 30


class Chaining(NamedTuple):
    disparity_frames: int = 2
    """On either side. Disparity under a hole is a guess, and the mean of a few is a better and calmer one."""
    first_reach: int = 6
    """Frames. It is doubled until the whole hole has been seen."""
    overshoot: int = 2
    """Pixels outside a hole that are followed too, as a chain of several hops may land a little wide."""


TUNING = Chaining()


def _steady_disparity(plates: Plates, at: ViewFrame, to: ViewFrame, across: MotionField) -> MotionField:
    """With the guesses under the hole averaged along the motion."""
    guesses = [across.flow]
    ends = dict.fromkeys((-1, 1), across.window.grid())
    for distance in range(1, TUNING.disparity_frames + 1):
        found = []
        for way, places in ends.items():
            here = at.later(way * distance)
            onward = unbroken_motion(plates, here.later(-way), here)
            if onward and (beside := unbroken_motion(plates, here, here.in_view(to.view))):
                ends[way] = places + onward.flow_at(places)
                found.append(beside.flow_at(ends[way]))
        if len(found) < 2:  # From one side alone, what comes nearer would lag.
            break
        guesses += found
    if len(guesses) == 1:
        return across
    stack = np.array(guesses)  # The extremes are left out, as a near edge may have captured one.
    typical = (stack.sum(axis=0) - stack.min(axis=0) - stack.max(axis=0)) / (len(stack) - 2)
    guessed = across.miss >= UNMATCHED
    return replace(across, flow=np.where(guessed[..., None], typical, across.flow))


@stage
def link(plates: Plates, at: ViewFrame, to: ViewFrame) -> Hop | None:
    """One step from a picture's hole into another picture."""
    start = occluder(plates, at)
    motion = motion_field(plates, at, to)
    if not (start and motion):
        return None
    if at.view != to.view:
        motion = _steady_disparity(plates, at, to, motion)
    box = start.box.grown(HOLE_MARGIN) & plates.extent.box
    # No finer than the motion is known, and no coarser than the ring around a source's hole forgives.
    window = AnalysisWindow.over(box, min(motion.window.step, RING, *box.size))
    places = motion.places(window)
    steps = visibility(plates, to, places)
    followed = window.any_of(dilated(start.over(box) > 0, TUNING.overshoot))
    steps[motion.cut | ((steps == OCCLUDED) & ~followed)] = LOST
    return Hop(window, places, steps.astype(np.int8))


@kernel
def _extend(
    places: np.ndarray,
    steps: np.ndarray,
    taken: int,
    onward_places: np.ndarray,
    onward_steps: np.ndarray,
    x0: float,
    y0: float,
    spacing: int,
) -> None:
    """Carry the occluded ones of (N, 2) places through a hop whose first pixel lies at (x0, y0)."""
    height, width = onward_steps.shape
    for n in range(len(steps)):
        if steps[n] != OCCLUDED:
            continue
        x, y = (places[n, 0] - x0) / spacing, (places[n, 1] - y0) / spacing
        column = min(max(round(x), 0), width - 1)
        row = min(max(round(y), 0), height - 1)
        outcome = onward_steps[row, column]
        steps[n] = outcome + taken if outcome > 0 else outcome
        next_column = column + (1 if x > column else -1)
        next_row = row + (1 if y > row else -1)
        for axis in range(2):
            here = onward_places[row, column, axis]
            across = spacing * (x - column) * (axis == 0)
            down = spacing * (y - row) * (axis == 1)
            # Slopes come only from neighbours that end in the same frame.
            if 0 <= next_column < width and onward_steps[row, next_column] == outcome:
                across = abs(x - column) * (onward_places[row, next_column, axis] - here)
            if 0 <= next_row < height and onward_steps[next_row, column] == outcome:
                down = abs(y - row) * (onward_places[next_row, column, axis] - here)
            places[n, axis] = here + across + down


def _extended(so_far: Hop, taken: int, onward: Hop | None) -> Hop:
    """A hop of `taken` frames, with its occluded pixels carried on."""
    assert onward, "a pixel is occluded only where there is a hole"
    places = so_far.places.copy()
    steps = so_far.steps.astype(np.int32)
    x0, y0 = onward.window.first_centre
    _extend(places.reshape(-1, 2), steps.reshape(-1), taken, onward.places, onward.steps, x0, y0, onward.window.step)
    return Hop(so_far.window, places, steps)


def hop(plates: Plates, at: ViewFrame, stride: int) -> Hop | None:
    """A hole carried `stride` frames on; that is a power of two of either sign."""
    return link(plates, at, at.later(stride)) if abs(stride) == 1 else _long_hop(plates, at, stride)


@stage
def _long_hop(plates: Plates, at: ViewFrame, stride: int) -> Hop | None:
    half = stride // 2
    first_half = hop(plates, at, half)
    if first_half and (first_half.steps == OCCLUDED).any():
        return _extended(first_half, abs(half), hop(plates, at.later(half), half))
    return first_half


def stride_at(plates: Plates, at: ViewFrame) -> int:
    """The longest hop from a picture: the largest power of two that divides its distance from the first source."""
    index = at.frame - plates.source_frames.start
    return index & -index or LONGEST_STRIDE


def chain(plates: Plates, at: ViewFrame, way: int, reach: int = LONGEST_STRIDE) -> Hop | None:
    """A hole followed forwards (`way` 1) or backwards (-1) until all of it is seen, for at most `reach` frames."""
    sources = plates.source_frames
    end = min(sources.stop - 1, at.frame + reach) if way > 0 else max(sources.start, at.frame - reach)
    here = at
    so_far = None
    while (room := (end - here.frame) * way) > 0 and (not so_far or (so_far.steps == OCCLUDED).any()):
        # A hop is made for all of its hole, which may hide far longer. So none is longer than the way so far.
        longest_that_fits = 1 << (min(room, abs(here.frame - at.frame) + 1).bit_length() - 1)
        stride = way * min(stride_at(plates, here), longest_that_fits)
        onward = hop(plates, here, stride)
        so_far = _extended(so_far, abs(here.frame - at.frame), onward) if so_far else onward
        here = here.later(stride)
    return so_far


class Chains(NamedTuple):
    by_way: dict[int, Hop]
    reach: int
    """Frames. Nothing needs to be sought farther away."""


def chains_of(plates: Plates, at: ViewFrame, hole: Matte) -> Chains:
    """Both ways, but only until one or the other has seen each pixel. Much farther sources would have no say."""
    reach = TUNING.first_reach
    while True:
        by_way = {way: found for way in (-1, 1) if (found := chain(plates, at, way, reach))}
        seen = np.any([found.over(hole.box).steps > 0 for found in by_way.values()], axis=0)
        if (seen | (hole.alpha == 0)).all() or reach >= len(plates.extent.frames):
            return Chains(by_way, reach)
        reach *= 2
