"""The smoothest camera path within a crop limit, by linear programming (after Grundmann, Kwatra and Essa, 2011).

The path's unknowns are four runs with one entry for each frame: the real and the imaginary parts of its
similarities' factors, and then those of their shifts.
"""

from itertools import product
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.optimize import linprog


class PathCosts(NamedTuple):
    free: tuple[int, int, int] = (8, 60, 200)
    """What a pixel of velocity, acceleration and jerk costs. The eye forgives a pan, but not a jolt."""
    locked: tuple[int, int, int] = (1000, 0, 0)
    """The same when locked to an object, which is to stand still whatever that takes."""
    stereo_zoom: int = 100
    """A change of zoom costs so many times more in stereo, where it changes depth."""
    crop: float = 3.0
    """What a pixel of crop on each side costs in each frame, so that no more is cropped than the shake needs."""
    tilt: float = 2.5
    """What a pixel by which a corner is turned costs, so that the horizon does not drift."""
    most_tilt: float = 0.2
    """In radians, roughly. Beyond it the real part of a factor no longer stands for the zoom."""


TUNING = PathCosts()

WINDOW = 400
"""A long shot is solved in windows of so many frames, so that time is linear and memory flat."""
OVERLAP = 100
"""The last frames of a window, which could not see ahead, are solved again in the next."""
_PINNED = 3
"""Frames that a window takes over unchanged, so that even jerk is continuous across the join."""
_SLACK = 1e-6
"""Keeps rounding from making a crop at the very limit infeasible."""


class Similarities(NamedTuple):
    """Each takes a complex position z, counted in pixels from the frame's centre, to factor * z + shift."""

    factors: np.ndarray
    """(frames,) complex: zoom and turn."""
    shifts: np.ndarray
    """(frames,) complex."""

    def part(self, frames: slice) -> Similarities:
        return Similarities(self.factors[frames], self.shifts[frames])

    def matrices(self) -> np.ndarray:
        """(frames, 3, 3)."""
        pairs = zip(self.factors, self.shifts, strict=True)
        return np.array([[(a.real, -a.imag, b.real), (a.imag, a.real, b.imag), (0, 0, 1)] for a, b in pairs])


class PathProblem(NamedTuple):
    corner: complex
    """The frame's bottom right."""
    least_zoom: float
    """The share of the width that must be kept."""
    locked: bool
    """Whether the picture is to stand still, and not just move smoothly."""
    level: bool
    """Whether turning is barred and the zoom must hold, as stereo needs."""


def _real(matrix: sparse.sparray) -> sparse.sparray:
    """A complex matrix, as it acts on real parts stacked above imaginary ones."""
    return sparse.block_array([[matrix.real, -matrix.imag], [matrix.imag, matrix.real]])


def _widened(matrix: sparse.sparray, columns: int) -> sparse.sparray:
    return sparse.hstack([matrix, sparse.coo_array((matrix.shape[0], columns))])


def _motion_rows(steps: Similarities, problem: PathProblem) -> tuple[sparse.sparray, np.ndarray, np.ndarray]:
    """The velocity, acceleration, jerk and tilt of the steady frame as rows, with their constants and their costs."""
    count = len(steps.factors)
    radius = abs(problem.corner)  # Turns a factor into pixels at a corner.
    diagonals = [-np.ones(count - 1), steps.factors[1:]]
    derivative = sparse.diags_array(diagonals, offsets=[0, 1], shape=(count - 1, count)).tocsr()
    shifts = steps.shifts[1:]
    zoom_weight = TUNING.stereo_zoom if problem.level else 1
    rows = []
    constants = []
    costs = []
    for cost in (TUNING.locked if problem.locked else TUNING.free)[: count - 1]:
        rows.append(sparse.block_diag([radius * _real(derivative), _real(derivative)]))
        constants += [np.zeros(2 * len(shifts)), shifts.real, shifts.imag]
        costs.append(cost * np.repeat([zoom_weight, 1, 1, 1], len(shifts)))
        derivative = derivative[1:] - derivative[:-1]
        shifts = np.diff(shifts)
    rows.append(radius * sparse.eye_array(count, 4 * count, k=count))
    constants.append(np.zeros(count))
    costs.append(np.full(count, TUNING.tilt))
    return sparse.vstack(rows), np.hstack(constants), np.hstack(costs)


def _inside_rows(edges: np.ndarray, corner: complex) -> tuple[sparse.sparray, np.ndarray]:
    """Each corner of the steady frame lies within the two edges that meet there: rows, and their upper limits."""
    left, right, top, bottom = edges.transpose(1, 2, 0)
    sides = [(-corner.real, left), (corner.real, right)]
    ends = [(-corner.imag, top), (corner.imag, bottom)]
    rows = []
    limits = []
    for (x, side), (y, end) in product(sides, ends):
        for p, q, r in (side, end):
            rows.append(-sparse.hstack([sparse.diags_array(term) for term in (p * x + q * y, q * x - p * y, p, q)]))
            limits.append(r)
    return sparse.vstack(rows), np.concatenate(limits)


def _path_bounds(count: int, pinned: Similarities, problem: PathProblem) -> np.ndarray:
    """(4 * count, 2): the least and the greatest value of each of the path's unknowns."""
    tilt = 0 if problem.level else TUNING.most_tilt
    greatest = np.array([np.inf, tilt, np.inf, np.inf])
    bounds = np.repeat(np.column_stack([-greatest, greatest])[:, None], count, axis=1)
    known = np.array([pinned.factors.real, pinned.factors.imag, pinned.shifts.real, pinned.shifts.imag])
    bounds[:, : len(pinned.factors)] = known[..., None]
    return bounds.reshape(-1, 2)


def _solved(steps: Similarities, edges: np.ndarray, pinned: Similarities, problem: PathProblem) -> Similarities:
    """After the path's unknowns come its least zoom, and each motion row's excess above and below 0."""
    count = len(edges)
    motion, constants, costs = _motion_rows(steps, problem)
    inside, limits = _inside_rows(edges, problem.corner)
    excess = sparse.eye_array(len(costs))
    excess_count = 2 * len(costs)
    least_zoom = sparse.hstack([-sparse.eye_array(count, 4 * count), np.ones((count, 1))])
    zoom_reward = TUNING.crop * count * problem.corner.real
    excess_bounds = np.tile((0, np.inf), (excess_count, 1))
    solution = linprog(
        c=np.concatenate([np.zeros(4 * count), [-zoom_reward], costs, costs]),
        A_ub=_widened(sparse.vstack([_widened(inside, 1), least_zoom]), excess_count),
        b_ub=np.concatenate([limits, np.zeros(count)]) + _SLACK,
        A_eq=sparse.hstack([_widened(motion, 1), -excess, excess]),
        b_eq=-constants,
        bounds=np.vstack([_path_bounds(count, pinned, problem), (problem.least_zoom, 1), excess_bounds]),
        method="highs-ipm",
    )
    assert solution.success, f"a centred crop at the limit always fits, but: {solution.message}"
    zoom, tilt, across, down = solution.x[: 4 * count].reshape(4, count)
    return Similarities(zoom + 1j * tilt, across + 1j * down)


def smoothest_path(steps: Similarities, edges: np.ndarray, problem: PathProblem) -> Similarities:
    """The map from each steady frame into its source.

    `steps` take each frame to the one before. `edges` are (frames, 4, 3): the lines at its left, right,
    top and bottom, as p, q and r with p * x + q * y + r >= 0 inside.
    """
    count = len(edges)
    path = Similarities(np.empty(count, complex), np.empty(count, complex))
    settled = 0
    while settled < count:
        start = max(settled - _PINNED, 0)
        window = slice(start, start + WINDOW)
        solved = _solved(steps.part(window), edges[window], path.part(slice(start, settled)), problem)
        path.factors[window] = solved.factors
        path.shifts[window] = solved.shifts
        settled = count if window.stop >= count else window.stop - OVERLAP
    return path
