"""The calmest camera path within a crop limit, by linear programming (after Grundmann, Kwatra and Essa, 2011).

A similarity is two complex numbers: it takes z to a * z + b, with z counted from the frame's centre.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.optimize import linprog

SMOOTH, LOCKED = (8, 60, 200), (1000, 0, 0)
"""What a pixel of velocity, acceleration and jerk costs."""
CROP, TILT = 3.0, 2.5
"""What a pixel of crop on each side costs in each frame, and a pixel by which a corner is turned."""
WINDOW, OVERLAP, PINNED = 400, 100, 3
"""A long shot is solved in overlapping windows, so that time is linear and memory flat."""


class Problem(NamedTuple):
    corner: complex
    """The frame's bottom right."""
    least_zoom: float
    """The share of the width that must be kept."""
    costs: tuple[int, int, int]
    level: bool
    """Whether turning is barred and the zoom must hold, as stereo needs."""


def _real(matrix: sparse.sparray) -> sparse.sparray:
    return sparse.block_array([[matrix.real, -matrix.imag], [matrix.imag, matrix.real]])


def _motion_rows(steps: np.ndarray, problem: Problem) -> tuple[sparse.sparray, np.ndarray, np.ndarray]:
    """The velocity, acceleration, jerk and tilt of the steady frame as rows, with their constants and their costs."""
    count = len(steps)
    carry = sparse.diags_array([-np.ones(count - 1), steps[1:, 0]], offsets=[0, 1], shape=(count - 1, count)).tocsr()
    shift = steps[1:, 1]
    rows = []
    constants = []
    costs = []
    for cost in problem.costs[: count - 1]:
        rows.append(sparse.block_diag([abs(problem.corner) * _real(carry), _real(carry)]))
        constants += [np.zeros(2 * len(shift)), shift.real, shift.imag]
        costs.append(cost * np.repeat([1 + 99 * problem.level, 1, 1, 1], len(shift)))
        carry = carry[1:] - carry[:-1]
        shift = np.diff(shift)
    tilt = abs(problem.corner) * sparse.eye_array(count, 4 * count, k=count)
    return sparse.vstack([*rows, tilt]), np.hstack([*constants, np.zeros(count)]), np.hstack([*costs, [TILT] * count])


def _inside_rows(edges: np.ndarray, corner: complex) -> tuple[sparse.sparray, np.ndarray]:
    """Each corner of the steady frame lies within the two edges that meet there."""
    rows = []
    limits = []
    for across, down in np.ndindex(2, 2):
        x, y = corner.real * (2 * across - 1), corner.imag * (2 * down - 1)
        for p, q, r in (edges[:, across].T, edges[:, 2 + down].T):
            rows.append(-sparse.hstack([sparse.diags_array(term) for term in (p * x + q * y, q * x - p * y, p, q)]))
            limits.append(r)
    return sparse.vstack(rows), np.concatenate(limits)


def _solved(steps: np.ndarray, edges: np.ndarray, pinned: np.ndarray, problem: Problem) -> np.ndarray:
    """The unknowns are both parts of each a and b, the least a, and each motion row's excess above and below 0."""
    count = len(steps)
    motion, constants, costs = _motion_rows(steps, problem)
    inside, limits = _inside_rows(edges, problem.corner)
    excess = sparse.eye_array(len(costs))
    least = sparse.hstack([-sparse.eye_array(count, 4 * count), np.ones((count, 1))])
    unequal = sparse.vstack([sparse.hstack([inside, sparse.coo_array((len(limits), 1))]), least])
    bounds = np.tile([-np.inf, np.inf], (4, count, 1))
    bounds[1] = np.array((-1, 1)) * (0 if problem.level else 0.2)
    bounds[:, : len(pinned)] = pinned.view(float).T[..., None]
    solution = linprog(
        np.concatenate([np.zeros(4 * count), [-CROP * count * problem.corner.real], costs, costs]),
        sparse.hstack([unequal, sparse.coo_array((unequal.shape[0], 2 * len(costs)))]),
        np.concatenate([limits + 1e-6, np.full(count, 1e-6)]),
        sparse.hstack([motion, sparse.coo_array((len(costs), 1)), -excess, excess]),
        -constants,
        np.vstack([bounds.reshape(-1, 2), (problem.least_zoom, 1), np.tile((0, np.inf), (2 * len(costs), 1))]),
        "highs-ipm",
    )
    assert solution.success, f"a centred crop at the limit always fits, but: {solution.message}"
    return np.ascontiguousarray(solution.x[: 4 * count].reshape(4, count).T).view(complex)


def calmest(steps: np.ndarray, edges: np.ndarray, problem: Problem) -> np.ndarray:
    """(frames, 2): the similarity from each steady frame into its source.

    `steps` take each frame to the one before. `edges` are (frames, 4, 3): the lines at its left, right,
    top and bottom, as p, q and r with p * x + q * y + r >= 0 inside.
    """
    path = np.empty((0, 2), complex)
    while len(path) < len(steps):
        start = max(len(path) - PINNED, 0)
        window = slice(start, start + WINDOW)
        solved = _solved(steps[window], edges[window], path[start:], problem)
        path = np.vstack([path[:start], solved if window.stop >= len(steps) else solved[:-OVERLAP]])
    return path
