"""Sources for what is wholly inside a hole, where no motion around the edge can tell of it.

Each pixel keeps the velocity that it had in plain view, so that a car drives on through the hole.
"""

from __future__ import annotations

import cv2
import numpy as np

from twinplate.core.fill.analysis_window import AnalysisWindow
from twinplate.core.fill.auto.visibility import LOST, Reach, field, hole
from twinplate.core.geometry import Box, Matte, covers
from twinplate.core.jobs.tasks import Work, task
from twinplate.core.kernels import frozen, kernel
from twinplate.core.pipeline.scene import Scene, extent

LONGEST = 24
"""Frames. Beyond that, small errors of velocity have grown too large."""
DOUBT, AGE = 0.15, 0.1
"""What a level of matching error, and the log of the frames travelled, cost a pixel in the race to be in front."""


@task
def _acceleration(work: Work[Scene], view: str, frame: int, way: int) -> np.ndarray | None:
    """(5, 2): how velocities change on passing through a frame, as a linear function of 1, x, y, u and v."""
    came, goes = (field(work, view, frame, view, frame + side) for side in (-way, way))
    if not (came and goes) or came.cut or goes.cut:
        return None
    points, velocity = (x[::4, ::4].reshape(-1, 2) for x in (came.window.grid(), -came.flow))
    after = goes.window.values_at(goes.flow, points)
    miss = came.miss[::4, ::4].ravel() + goes.window.values_at(goes.miss, points)
    trust = 1 / (1 + (miss / 6) ** 4)
    centre = points.mean(axis=0)
    size = max(came.window.box.size)
    design = np.column_stack([np.ones(len(points)), (points - centre) / size, velocity / came.window.step])
    weight = trust
    stiffness = np.diag([1e-9, 1e-6, 1e-6, 1e-3, 1e-3])
    for _ in range(8):
        weighted = design.T * weight / weight.sum()
        terms = np.linalg.solve(weighted @ design + stiffness, weighted @ (after - velocity))
        miss = np.linalg.norm(design @ terms - after + velocity, axis=1)
        weight = trust / (1 + (miss / (np.median(miss) + 0.01)) ** 2)
    return np.vstack([terms[0] - centre @ terms[1:3] / size, terms[1:3] / size, terms[3:] / came.window.step]).astype(
        np.float32
    )


@kernel
def _advance(particles: np.ndarray, acceleration: np.ndarray, hole: np.ndarray, left: int, top: int) -> np.ndarray:
    kept = np.empty_like(particles)
    count = 0
    for n in range(len(particles)):
        for axis in range(2):
            speed = particles[n, 2 + axis] + acceleration[0, axis]
            for term in range(4):
                speed += particles[n, term] * acceleration[1 + term, axis]
            kept[count, axis] = particles[n, axis] + speed
            kept[count, 2 + axis] = speed
        column, row = np.rint(kept[count, 0]) - left, np.rint(kept[count, 1]) - top
        if 0 <= column < hole.shape[1] and 0 <= row < hole.shape[0] and hole[int(row), int(column)]:
            for rest in range(4, 8):
                kept[count, rest] = particles[n, rest] + (rest == 6)
            count += 1
    return kept[:count]


def _advanced(particles: np.ndarray, acceleration: np.ndarray | None, into: Matte | None) -> np.ndarray:
    """Those that a frame later are in a hole.

    Rows are x, y, u, v, the x and y in the source, the age, and how far in front.
    """
    if acceleration is None or not into:
        return particles[:0]
    return _advance(particles, frozen(acceleration), frozen(into.alpha), *into.box.origin)


@task
def _entrants(work: Work[Scene], view: str, frame: int, way: int) -> np.ndarray:
    """The pixels in view in this frame that the hole hides one frame further in the direction `way`."""
    came = field(work, view, frame, view, frame - way)
    acceleration = _acceleration(work, view, frame, way)
    if not came:
        return np.empty((0, 8), np.float32)
    grid = came.window.grid()
    particles = cv2.merge([grid, -came.flow, grid, np.zeros_like(came.miss), -DOUBT * came.miss]).reshape(-1, 8)
    moved = _advanced(particles, acceleration, hole(work, view, frame + way))
    moved = moved[~covers(hole(work, view, frame), moved[:, 4:6])]
    # What moves most against the background is nearest: parallax says so, and a mover hides what it passes.
    moved[:, 7] += np.log(np.hypot(*came.departure(moved[:, 4:6]).T) / came.window.step + 0.5)
    return moved


@kernel
def _splat(
    particles: np.ndarray, x0: float, y0: float, step: int, places: np.ndarray, steps: np.ndarray, age_cost: float
) -> None:
    best = np.full(steps.shape, -np.inf, np.float32)
    for x, y, _, _, source_x, source_y, age, front in particles:
        x = (x - x0) / step
        y = (y - y0) / step
        front = front - age_cost * np.log(age)
        for row in range(max(int(np.floor(y - 0.2)), 0), min(int(np.ceil(y + 0.2)) + 1, steps.shape[0])):
            for column in range(max(int(np.floor(x - 0.2)), 0), min(int(np.ceil(x + 0.2)) + 1, steps.shape[1])):
                score = front - 0.3 * ((column - x) ** 2 + (row - y) ** 2)
                if score > best[row, column]:
                    best[row, column] = score
                    steps[row, column] = age
                    places[row, column, 0] = source_x + step * (column - x)
                    places[row, column, 1] = source_y + step * (row - y)


def with_momentum(work: Work[Scene], view: str, frame: int, way: int, box: Box, longest: int) -> Reach:
    """`way` points to the sources, which are sought up to `longest` frames away."""
    shot = extent(work)
    particles = np.empty((0, 8), np.float32)
    spacing = 1
    room = (shot.last - frame if way > 0 else frame - shot.first) - 1
    for here in range(frame + way * max(min(longest, LONGEST, room), 0), frame, -way):
        moved = _advanced(particles, _acceleration(work, view, here, -way), hole(work, view, here - way))
        particles = np.vstack([moved, _entrants(work, view, here, -way)])
        if came := field(work, view, here, view, here + way):
            spacing = came.window.step
    window = AnalysisWindow.over(box, min(spacing, *box.size))
    places = window.grid()
    steps = np.full(window.shape, LOST, np.int32)
    left, top = window.to_frame[:2, 2]
    _splat(particles, left, top, window.step, places, steps, AGE)
    return Reach.enlarged(window, places, steps, box)
