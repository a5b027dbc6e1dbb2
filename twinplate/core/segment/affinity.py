"""The `auto` affinity: a sparse graph that weighs motion models, speed, colour and depth."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import sparse

from twinplate.core.geometry import X, Y
from twinplate.core.kernels import kernel
from twinplate.core.motion.camera import own_velocities
from twinplate.core.motion.tracks import Tracks
from twinplate.core.segment import neighbours
from twinplate.core.segment.models import shared_preferences


class AffinityCues(NamedTuple):
    preference_powers: tuple[int, int] = (3, 2)
    """Of the shared preferences for models from anywhere and from nearby. They sharpen what chance leaves blunt."""
    speed: float = 3.0
    """The weight of a difference in speed. Limbs differ in direction but all move, so speed holds a body together."""
    at_rest: float = 0.3
    """Pixels a frame added to two tracks' speeds, so that the noise of resting ones does not part them."""
    colour: float = 20.0
    """CIELAB units by which two tracks differ before their affinity falls to 1 / e."""
    depth_percentiles: tuple[int, int] = (10, 90)
    """A step in disparity is measured against half of this range, so that the rig's baseline does not matter."""
    least_depth_scale: float = 1
    """Pixels added to that, or noise would part a flat scene."""
    strong_percentile: float = 90
    """Ties across eyes and gaps are few, so they are made as strong as this percentile of the others."""
    across_eyes: float = 4
    """The weight of relative motion between the eyes, where no models are shared to tell objects apart."""


TUNING = AffinityCues()


class _PairMeans(NamedTuple):
    """Per pair of tracks, over their common life."""

    first_speed: np.ndarray
    second_speed: np.ndarray
    relative_speed: np.ndarray
    depth_step: np.ndarray


@kernel
def _pair_means(
    pairs: np.ndarray, start: np.ndarray, offsets: np.ndarray, velocity: np.ndarray, depth: np.ndarray
) -> _PairMeans:
    blank = np.zeros(len(pairs), np.float32)
    means = _PairMeans(blank, blank.copy(), blank.copy(), blank.copy())
    speed = np.sqrt(velocity[:, X] ** 2 + velocity[:, Y] ** 2)
    for n in range(len(pairs)):
        i, j = pairs[n]
        a = offsets[i] + max(start[j] - start[i], 0)
        b = offsets[j] + max(start[i] - start[j], 0)
        count = min(offsets[i + 1] - a, offsets[j + 1] - b)
        first = second = relative = step = 0.0
        for t in range(count):
            first += speed[a + t]
            second += speed[b + t]
            du = velocity[a + t, X] - velocity[b + t, X]
            dv = velocity[a + t, Y] - velocity[b + t, Y]
            relative += np.sqrt(du**2 + dv**2)
            step = step + depth[a + t] - depth[b + t]
        means.first_speed[n] = first / count
        means.second_speed[n] = second / count
        means.relative_speed[n] = relative / count
        means.depth_step[n] = abs(step) / count
    return means


def affinity_graph(tracks: Tracks, check: Callable[[], None]) -> sparse.csr_array:
    """(tracks, tracks) and symmetric, with weights from 0 to 1."""
    velocity = own_velocities(tracks)
    depth = tracks.rightward_disparity
    depth_scale = np.ptp(np.percentile(depth, TUNING.depth_percentiles)) / 2 + TUNING.least_depth_scale
    colour = tracks.colour * np.array(neighbours.TUNING.lab_weights, np.float32)

    def cues(pairs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """How alike pairs are in speed, colour and depth; and their relative motion, as a share of their speed."""
        means = _pair_means(pairs, tracks.start.astype(np.int64), tracks.offsets, velocity, depth)
        first, second = pairs.T
        total_speed = means.first_speed + means.second_speed + TUNING.at_rest
        by_speed = TUNING.speed * np.abs(means.first_speed - means.second_speed) / total_speed
        by_colour = np.linalg.norm(colour[first] - colour[second], axis=1) / TUNING.colour
        by_depth = means.depth_step / depth_scale
        return np.exp(-by_speed - by_colour - by_depth), means.relative_speed / total_speed

    near = neighbours.in_one_eye(tracks)
    likeness, _ = cues(near)
    near_weights = likeness * (shared_preferences(tracks, near, check) ** TUNING.preference_powers).prod(axis=1)
    strong = np.percentile(near_weights, TUNING.strong_percentile) if len(near) else 1

    stereo = neighbours.across_eyes(tracks)
    likeness, relative_motion = cues(stereo)
    stereo_weights = strong * likeness * np.exp(-TUNING.across_eyes * relative_motion)

    continued, continuity = neighbours.across_gaps(tracks, velocity)

    rows, columns = np.vstack([near, stereo, continued]).T
    weights = np.concatenate([near_weights, stereo_weights, strong * continuity])
    graph = sparse.coo_array((weights, (rows, columns)), shape=(len(tracks), len(tracks))).tocsr()
    return graph + graph.T
