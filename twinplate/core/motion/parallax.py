"""How the still world moves in a stereo shot, where each point's depth is known.

A rigid move is a projective map of x, y and disparity, whatever the rig, so nothing needs calibrating. An oncoming
car follows the same lines as the ground does, and only its depth shows that it is too quick.
"""

from typing import NamedTuple

import numpy as np

from twinplate.core.geometry import transform


class WorldFit(NamedTuple):
    trials: int = 100
    """Random samples: enough to draw a clean one when a quarter of the points move or are mismatched."""
    sample: int = 8
    """Points in each. Six would fix the map, and all their noise with it."""
    fewest_points: int = 40
    """With fewer, one sample would be much of the median that judges it."""
    inlier: float = 2.5
    """The map is fitted again to the points within so many times the median miss."""
    refits: int = 2
    needed_gain: float = 2
    """Depth must cut a plane's median miss by this factor. Before a flat wall it could explain away any mover."""
    noise: float = 0.1
    """Pixels added to that miss, so that a plane which fits is never beaten by chance."""


TUNING = WorldFit()

_UNKNOWNS = 11


def _fitted(points: np.ndarray, places: np.ndarray) -> np.ndarray:
    """The (..., 3, 4) maps that best take centred (..., N, 3) points to (..., N, 2) places."""
    full = np.concatenate([points, np.ones_like(points[..., :1])], axis=-1)
    blank = np.zeros_like(full)
    x, y = np.split(places, 2, axis=-1)
    rows = np.block([[full, blank, -x * points], [blank, full, -y * points]])
    columns = rows.swapaxes(-1, -2)
    terms = np.linalg.solve(columns @ rows + 1e-9 * np.eye(_UNKNOWNS), columns @ np.concatenate([x, y], axis=-2))
    return np.concatenate([terms, np.ones_like(terms[..., :1, :])], axis=-2).reshape(*terms.shape[:-2], 3, 4)


def still_world(points: np.ndarray, places: np.ndarray, on_plane: np.ndarray) -> np.ndarray | None:
    """The 3x4 map that takes most of (N, 3) points to their (N, 2) places in another frame.

    `on_plane` is where the dominant plane takes them. None if that does about as well, as it does without depth.
    """
    if len(points) < TUNING.fewest_points or not (spread := points.std(axis=0)).all():
        return None
    centre = points.mean(axis=0)
    source = (points - centre).astype(float) / spread
    target = (places - centre[:2]).astype(float) / spread[:2]

    def misses(world: np.ndarray) -> np.ndarray:
        return np.linalg.norm((transform(world, source) - target) * spread[:2], axis=1)

    samples = np.random.default_rng(0).integers(len(points), size=(TUNING.trials, TUNING.sample))
    trials = _fitted(source[samples], target[samples])
    world = trials[np.median([misses(trial) for trial in trials], axis=1).argmin()]
    for _ in range(TUNING.refits):
        miss = misses(world)
        inliers = miss <= TUNING.inlier * np.median(miss)
        world = _fitted(source[inliers], target[inliers])
    plane_miss = np.median(np.linalg.norm(on_plane - places, axis=1))
    if TUNING.needed_gain * (np.median(misses(world)) + TUNING.noise) > plane_miss:
        return None
    from_pixels = np.vstack([np.column_stack([np.diag(1 / spread), -centre / spread]), (0, 0, 0, 1)])
    to_pixels = np.vstack([np.column_stack([np.diag(spread[:2]), centre[:2]]), (0, 0, 1)])
    return to_pixels @ world @ from_pixels
