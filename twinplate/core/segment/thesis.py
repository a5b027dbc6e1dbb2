"""Chapter 3 of the thesis, from tracks to a tree."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from twinplate.core.motion.camera import velocities
from twinplate.core.motion.tracks import Tracks
from twinplate.core.segment.cuts import coherent_groups
from twinplate.core.segment.thesis_affinity import thesis_affinity
from twinplate.core.segment.tree import Tree, min_max_linkage

STILL_PIXELS = 2.0
TRACKS_PER_VIEW = 5000


def without_outliers(tracks: Tracks) -> Tracks:
    """Drop tracks that stray from the dense flow by a deviation more than the mean (3.2.1).

    The thesis also drops those that are a deviation better than the mean, which serves no purpose.
    """
    return tracks.select(tracks.stray <= tracks.stray.mean() + tracks.stray.std())


def background_of(tracks: Tracks, velocity: np.ndarray, pixel: float = 1) -> np.ndarray:
    """The tracks that move only with the camera, if they are at least half of all (3.2.3)."""
    still = tracks.greatest(np.hypot(velocity[:, 0], velocity[:, 1])) < STILL_PIXELS * pixel
    return still & (0.5 <= still.mean() < 1)


def _tree(tracks: Tracks, velocity: np.ndarray, leaves: int, check: Callable[[], None]) -> Tree:
    affinity = thesis_affinity(tracks, velocity)
    leaf = coherent_groups(affinity, leaves, check)
    member = sparse.csr_array((np.ones(len(leaf), np.float32), (leaf, np.arange(len(leaf)))))
    return Tree(leaf, min_max_linkage(member @ (member @ affinity).T))


def _sample(tracks: Tracks, candidates: np.ndarray) -> np.ndarray:
    """At most 5000 of the candidates in each view, the same ones every time."""
    chosen = np.zeros(len(tracks), bool)
    for view in np.unique(tracks.view):
        own = np.flatnonzero(candidates & (tracks.view == view))
        chosen[np.random.default_rng(0).permutation(own)[:TRACKS_PER_VIEW]] = True
    return chosen


def labels_of(tracks: Tracks, count: int) -> np.ndarray:
    """One of `count` labels for every track, with no background set aside."""
    velocity = velocities(tracks)
    chosen = _sample(tracks, np.ones(len(tracks), bool))
    labels = np.zeros(len(tracks), np.int32)
    labels[chosen] = _tree(tracks.select(chosen), velocity[chosen[tracks.owner]], count, lambda: None).labels(count)
    # Tracks beyond the sample join the one that passes nearest to their middle, in place and in motion.
    state = np.column_stack([1e4 * tracks.view[tracks.owner], 50 * tracks.frame, tracks.points, 20 * velocity])
    sampled = np.flatnonzero(chosen[tracks.owner])
    nearest = KDTree(state[sampled]).query(state[(tracks.offsets[:-1] + tracks.length // 2)[~chosen]])[1]
    labels[~chosen] = labels[tracks.owner[sampled[nearest]]]
    return labels


def segment(tracks: Tracks, pixel: float, check: Callable[[], None]) -> tuple[Tracks, Tree]:
    """The tracks that are kept, and their tree. `pixel` is the size of the pixels that they were tracked in."""
    tracks = without_outliers(tracks)
    velocity = velocities(tracks)
    background = background_of(tracks, velocity, pixel)
    moving = _sample(tracks, ~background)
    tree = _tree(tracks.select(moving), velocity[moving[tracks.owner]], 1, check)
    kept = moving | background
    return tracks.select(kept), tree.beside(background[kept]) if background.any() else tree
