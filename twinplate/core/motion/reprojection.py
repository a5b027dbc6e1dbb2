"""Carrying points of the still world from one picture of a stereo shot into another.

A *point* here is x, y and disparity. Both a move of the rig and the step to the other eye are 4x4 projective maps
of points, so they can be chained, and nothing needs calibrating.
"""

from typing import NamedTuple

import numpy as np

from twinplate.core.fitting import robust_least_squares
from twinplate.core.geometry import transform


class RigFitting(NamedTuple):
    """Distances are in tolerances: multiples of the pixels to within which tracks were found."""

    fewest_points: int = 30
    """Six times the five that fix a map."""
    scale: float = 100
    """Points are divided by this, so that the terms of a map are of like size."""
    stiffness: float = 1e-5
    """Holds a map at no change wherever the points say nothing, as before a flat wall."""
    noise: float = 0.1
    """Of a good track."""
    rounds: int = 8
    trials: int = 120
    """Random samples to start from: enough to draw a clean one when a third of the tracks are on a van."""
    sample: int = 7
    agreed: float = 0.6
    """This share of the tracks must lie within one tolerance of the map, or the scene is not rigid enough to go by."""


TUNING = RigFitting()

_TERMS = 15


def _likeliest(design: np.ndarray, targets: np.ndarray, stiffness: np.ndarray) -> np.ndarray:
    """Of the terms that fit random samples of the points, those with the least median miss."""
    samples = np.random.default_rng(0).integers(len(design), size=(TUNING.trials, TUNING.sample))
    rows = design[samples].reshape(TUNING.trials, -1, _TERMS)
    columns = rows.swapaxes(1, 2)
    wanted = targets[samples].reshape(TUNING.trials, -1, 1)
    trials = np.linalg.solve(columns @ rows + np.diag(stiffness), columns @ wanted)[..., 0]
    misses = ((design @ trials.T - targets[..., None]) ** 2).sum(axis=1)
    return trials[np.median(misses, axis=0).argmin()]


def rig_move(points: np.ndarray, moved: np.ndarray, tolerance: float) -> np.ndarray | None:
    """The map that takes most of (N, 3) points to where they are in the next frame, if they agree on one."""
    if len(points) < TUNING.fewest_points:
        return None
    scale = TUNING.scale * tolerance
    centring = np.eye(4)
    centring[:3] = np.column_stack([np.eye(3), -points.mean(axis=0)]) / scale
    start = transform(centring, points)
    end = transform(centring, moved)
    design = np.zeros((len(points), 3, _TERMS))
    for axis in range(3):
        design[:, axis, 4 * axis : 4 * axis + 4] = np.column_stack([start, np.ones(len(start))])
        design[:, axis, -3:] = -end[:, axis, None] * start
    stiffness = np.full(_TERMS, TUNING.stiffness)
    noise = TUNING.noise / TUNING.scale
    targets = end - start
    first = _likeliest(design, targets, stiffness)
    change, _ = robust_least_squares(
        design, targets, stiffness=stiffness, tolerance=noise, rounds=TUNING.rounds, start=first
    )
    onward = np.linalg.inv(centring) @ (np.eye(4) + np.append(change, 0).reshape(4, 4)) @ centring
    agree = np.linalg.norm(transform(onward, points) - moved, axis=1) < tolerance
    return onward if agree.mean() >= TUNING.agreed else None


def eye_change(places: np.ndarray, in_other_eye: np.ndarray, tolerance: float) -> np.ndarray:
    """The map to the other eye, from (N, 2) positions in both. Few rigs are level, so it moves y a little too."""
    disparity, rise = (in_other_eye - places).T
    design = np.column_stack([places, disparity, np.ones(len(places))]).astype(float)
    stiffness = np.full(4, TUNING.stiffness)
    noise = TUNING.noise * tolerance
    tilt, _ = robust_least_squares(design, rise, stiffness=stiffness, tolerance=noise, rounds=TUNING.rounds)
    return np.array([(1, 0, 1, 0), np.add(tilt, (0, 1, 0, 0)), (0, 0, -1, 0), (0, 0, 0, 1)])
