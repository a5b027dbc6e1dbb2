"""The `auto` affinity: a sparse graph that weighs motion models, speed, colour and depth."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from scipy import sparse

from twinplate.core.kernels import kernel
from twinplate.core.motion.camera import own_velocities
from twinplate.core.motion.tracks import Tracks
from twinplate.core.segment import neighbours
from twinplate.core.segment.models import shared_preferences

POWERS = (3, 2)
"""Of the shared preferences for models from anywhere and from nearby."""
SPEED = 3.0
COLOUR = 20.0
"""CIELAB units by which two tracks differ before their affinity falls to 1 / e. Lightness counts less."""
AT_REST = 0.3
"""Pixels a frame."""


@kernel
def _compared(
    pairs: np.ndarray, start: np.ndarray, offsets: np.ndarray, velocity: np.ndarray, depth: np.ndarray
) -> np.ndarray:
    """Over each pair's common life, the means of: each one's speed, their relative speed, and the step in depth."""
    means = np.zeros((4, len(pairs)), np.float32)
    speed = np.sqrt(velocity[:, 0] ** 2 + velocity[:, 1] ** 2)
    for n in range(len(pairs)):
        i, j = pairs[n]
        a = offsets[i] + max(start[j] - start[i], 0)
        b = offsets[j] + max(start[i] - start[j], 0)
        count = min(offsets[i + 1] - a, offsets[j + 1] - b)
        one = other = apart = step = 0.0
        for t in range(count):
            one = one + speed[a + t]
            other = other + speed[b + t]
            step = step + depth[a + t] - depth[b + t]
            apart += np.sqrt(
                (velocity[a + t, 0] - velocity[b + t, 0]) ** 2 + (velocity[a + t, 1] - velocity[b + t, 1]) ** 2
            )
        means[0, n] = one / count
        means[1, n] = other / count
        means[2, n] = apart / count
        means[3, n] = abs(step) / count
    return means


def affinity_graph(tracks: Tracks, check: Callable[[], None]) -> sparse.csr_array:
    """Symmetric, with weights from 0 to 1."""
    velocity = own_velocities(tracks)
    depth = np.where(tracks.view[tracks.owner], -1, 1).astype(np.float32) * tracks.points[:, 2]
    depth_scale = np.ptp(np.percentile(depth, (10, 90))) / 2 + 1
    colour = tracks.colour * np.array((0.4, 1, 1), np.float32)

    def cues(pairs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """How alike pairs are in speed, colour and depth; and their relative motion, as a share of their speed."""
        one, other, apart, step = _compared(pairs, tracks.start.astype(np.int64), tracks.offsets, velocity, depth)
        hue = np.linalg.norm(colour[pairs[:, 0]] - colour[pairs[:, 1]], axis=1)
        both = one + other + AT_REST
        # Limbs differ in direction but all move, so speed holds a body together and parts it from the ground.
        return np.exp(-SPEED * np.abs(one - other) / both - hue / COLOUR - step / depth_scale), apart / both

    near = neighbours.in_one_eye(tracks)
    weights = cues(near)[0] * (shared_preferences(tracks, near, check) ** POWERS).prod(axis=1)
    strong = np.percentile(weights, 90) if len(weights) else 1
    twins = neighbours.across_eyes(tracks)
    alike, apart = cues(twins)
    crowd = len(tracks.points) / len(tracks.pictures(tracks.age >= 0))
    spacing = float(np.sqrt(np.ptp(tracks.points[:, :2], axis=0).prod() / crowd)) + 1e-3
    sequels, fit = neighbours.across_gaps(tracks, velocity, spacing)
    weights = np.concatenate([weights, strong * alike * np.exp(-4 * apart), strong * fit])
    graph = sparse.coo_array((weights, tuple(np.vstack([near, twins, sequels]).T)), shape=(len(tracks),) * 2).tocsr()
    return graph + graph.T
