"""Following a hole's pixels along the completed motion until they come into view.

Chains are cached in hops of 1, 2, 4... frames from frames at multiples of that stride, so any frame
reaches the end of the shot in a logarithmic number of hops, and an edit spoils only the hops across it.
"""

from __future__ import annotations

import numpy as np
from msgspec.structs import replace

from twinplate.core.fill.analysis_window import AnalysisWindow
from twinplate.core.fill.auto.visibility import HIDDEN, LOST, RING, Hop, fates, field, hole
from twinplate.core.fill.flow_completion import UNSEEN, MotionField
from twinplate.core.fill.sources import source_frames
from twinplate.core.geometry import dilated
from twinplate.core.jobs.tasks import Work, task
from twinplate.core.kernels import kernel
from twinplate.core.pipeline.scene import Scene, extent

STEADY = 2
"""Frames on either side, over which guessed disparity is averaged."""
MARGIN = 12
"""Around a hole, the first step is kept for all that it brings into view: that shows a source's grain and sharpness."""


def _steady_disparity(work: Work[Scene], view: str, frame: int, to_view: str, across: MotionField) -> MotionField:
    """Disparity under a hole is a guess, and the mean of a few frames' guesses is a better and calmer one."""
    grid = across.window.grid()
    pairs = []
    ends = dict.fromkeys((-1, 1), grid)
    for distance in range(1, STEADY + 1):
        found = []
        for way, places in ends.items():
            last = frame + way * (distance - 1)
            here = frame + way * distance
            onward = here in extent(work).frames and field(work, view, last, view, here)
            if onward and not onward.cut and (beside := field(work, view, here, to_view, here)) and not beside.cut:
                ends[way] = places = places + onward.window.values_at(onward.flow, places)
                found.append(beside.window.values_at(beside.flow, places))
        if len(found) < 2:  # From one side alone, what comes nearer would lag.
            break
        pairs += found
    if not pairs:
        return across
    guesses = np.array([across.flow, *pairs])  # The extremes are left out, as a near edge may have captured one.
    typical = (guesses.sum(axis=0) - guesses.min(axis=0) - guesses.max(axis=0)) / (len(guesses) - 2)
    return replace(across, flow=np.where((across.miss >= UNSEEN)[..., None], typical, across.flow))


@task
def link(work: Work[Scene], view: str, frame: int, to_view: str, to_frame: int) -> Hop | None:
    """One step from a picture's hole into another picture."""
    start = hole(work, view, frame)
    motion = field(work, view, frame, to_view, to_frame)
    if not (start and motion):
        return None
    box = start.box.grown(MARGIN) & extent(work).box
    # No finer than the motion is known, and no coarser than the ring around a source's hole forgives.
    window = AnalysisWindow.over(box, min(motion.window.step, RING, *box.size))
    places = (motion if view == to_view else _steady_disparity(work, view, frame, to_view, motion)).places(window)
    steps = fates(work, to_view, to_frame, places)
    # Pixels just outside the hole are followed too, as a chain of several hops may land a little wide.
    steps[motion.cut | ((steps == HIDDEN) & ~window.any_of(dilated(start.over(box) > 0, 2)))] = LOST
    return Hop(window, places, steps)


@kernel
def _extend(
    places: np.ndarray,
    steps: np.ndarray,
    taken: int,
    onward: np.ndarray,
    more: np.ndarray,
    x0: float,
    y0: float,
    step: int,
) -> None:
    height, width = more.shape
    for n in range(len(steps)):
        if steps[n] != HIDDEN:
            continue
        x, y = (places[n, 0] - x0) / step, (places[n, 1] - y0) / step
        column, row = min(max(round(x), 0), width - 1), min(max(round(y), 0), height - 1)
        fate = more[row, column]
        steps[n] = fate + taken if fate > 0 else fate
        # Slopes come only from neighbours that end in the same frame.
        side = column + (1 if x > column else -1)
        level = row + (1 if y > row else -1)
        for axis in range(2):
            here = onward[row, column, axis]
            across = step * (x - column) * (axis == 0)
            down = step * (y - row) * (axis == 1)
            if 0 <= side < width and more[row, side] == fate:
                across = abs(x - column) * (onward[row, side, axis] - here)
            if 0 <= level < height and more[level, column] == fate:
                down = abs(y - row) * (onward[level, column, axis] - here)
            places[n, axis] = here + across + down


def _extended(reach: Hop, taken: int, onward: Hop | None) -> Hop:
    """A reach of `taken` frames, with its hidden pixels carried on."""
    assert onward, "a pixel is hidden only where there is a hole"
    places = reach.places.copy()
    steps = reach.steps.copy()
    x0, y0 = onward.window.to_frame[:2, 2]
    step = onward.window.step
    _extend(places.reshape(-1, 2), steps.reshape(-1), taken, onward.places, onward.steps, x0, y0, step)
    return Hop(reach.window, places, steps)


def hop(work: Work[Scene], view: str, frame: int, stride: int) -> Hop | None:
    """A hole carried `stride` frames on; that is a power of two of either sign."""
    return link(work, view, frame, view, frame + stride) if abs(stride) == 1 else _long_hop(work, view, frame, stride)


@task
def _long_hop(work: Work[Scene], view: str, frame: int, stride: int) -> Hop | None:
    half = stride // 2
    reach = hop(work, view, frame, half)
    if reach and (reach.steps == HIDDEN).any():
        return _extended(reach, abs(half), hop(work, view, frame + half, half))
    return reach


def stride_at(index: int) -> int:
    """The longest hop from the frame at this index of the shot: the largest power of two that divides it."""
    return index & -index or 1 << 30


def chain(work: Work[Scene], view: str, frame: int, way: int) -> Hop | None:
    """A hole followed forwards (`way` 1) or backwards (-1) until all of it is seen or the sources end."""
    first = extent(work).first
    end = source_frames(work)[way > 0]
    here = frame
    reach = None
    while (room := (end - here) * way) > 0 and (not reach or (reach.steps == HIDDEN).any()):
        stride = way * min(stride_at(here - first), 1 << room.bit_length() - 1)
        onward = hop(work, view, here, stride)
        reach = _extended(reach, abs(here - frame), onward) if reach else onward
        here += stride
    return reach
