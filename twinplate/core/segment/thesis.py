"""Chapter 3 of the thesis, from tracks to a tree."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from twinplate.core.motion.camera import velocities
from twinplate.core.motion.tracks import XY, Tracks
from twinplate.core.segment.cuts import coherent_groups
from twinplate.core.segment.thesis_affinity import thesis_affinity
from twinplate.core.segment.tree import Tree, min_max_linkage


class ThesisSegmenting(NamedTuple):
    still: float = 2.0
    """3.2.3: a track that never moves so many pixels a frame against the camera is background."""
    least_background: float = 0.5
    """If a smaller share of the tracks is that still, the camera's motion is no shift, and none is set aside."""
    tracks_per_view: int = 5000
    """The most that are compared, since the affinity is dense."""
    frame_weight: float = 50
    """In pixels, when a track beyond those looks for its like: so that it keeps to its own frame if it can."""
    velocity_weight: float = 20
    """The same for a pixel a frame, so that motion tells apart what touches."""


TUNING = ThesisSegmenting()

_OTHER_VIEW_PIXELS = 1e4
"""Farther than anything in the same view."""


def without_outliers(tracks: Tracks) -> Tracks:
    """Drop tracks that stray from the dense flow by a deviation more than the mean (3.2.1).

    The thesis also drops those that are a deviation better than the mean, which serves no purpose.
    """
    return tracks.select(tracks.stray <= tracks.stray.mean() + tracks.stray.std())


def background_of(tracks: Tracks, velocity: np.ndarray, pixel: float = 1) -> np.ndarray:
    """Per track, whether it moves only with the camera (3.2.3). `velocity` is as `velocities` gives it."""
    top_speed = tracks.greatest(np.hypot(*velocity[:, XY].T))
    still = top_speed < TUNING.still * pixel
    return still & (TUNING.least_background <= still.mean() < 1)


def _tree(tracks: Tracks, velocity: np.ndarray, leaves: int, check: Callable[[], None]) -> Tree:
    affinity = thesis_affinity(tracks, velocity)
    leaf = coherent_groups(affinity, leaves, check)
    member = sparse.csr_array((np.ones(len(leaf), np.float32), (leaf, np.arange(len(leaf)))))
    return Tree(leaf, min_max_linkage(member @ (member @ affinity).T))


def _sample(tracks: Tracks, candidates: np.ndarray) -> np.ndarray:
    """No more of the candidates than can be compared, the same ones every time."""
    chosen = np.zeros(len(tracks), bool)
    for view in np.unique(tracks.view):
        own = np.flatnonzero(candidates & (tracks.view == view))
        chosen[np.random.default_rng(0).permutation(own)[: TUNING.tracks_per_view]] = True
    return chosen


def labels_of(tracks: Tracks, count: int) -> np.ndarray:
    """One of `count` labels for every track, with no background set aside."""
    velocity = velocities(tracks)
    chosen = _sample(tracks, np.ones(len(tracks), bool))
    labels = np.zeros(len(tracks), np.int32)
    tree = _tree(tracks.select(chosen), velocity[chosen[tracks.owner]], count, lambda: None)
    labels[chosen] = tree.labels(count)
    # Tracks beyond the sample join the one that passes nearest to their middle, in place and in motion.
    view = _OTHER_VIEW_PIXELS * tracks.view[tracks.owner]
    time = TUNING.frame_weight * tracks.frame
    state = np.column_stack([view, time, tracks.points, TUNING.velocity_weight * velocity])
    sampled = np.flatnonzero(chosen[tracks.owner])
    middles = tracks.first_point + tracks.length // 2
    _, nearest = KDTree(state[sampled]).query(state[middles[~chosen]])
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
    if background.any():
        tree = tree.beside(background[kept])
    return tracks.select(kept), tree
