"""The two ways from tracks to clusters."""

from collections.abc import Callable

import numpy as np

from twinplate.core.errors import Fault
from twinplate.core.motion.camera import with_steady_disparity
from twinplate.core.motion.tracks import Tracks
from twinplate.core.segment import thesis
from twinplate.core.segment.affinity import affinity_graph
from twinplate.core.segment.clusters import Affinity, Clusters
from twinplate.core.segment.hierarchy import first_cut, tree_of


def clusters_of(
    tracks: Tracks, affinity: Affinity, pixel: float = 1, check: Callable[[], None] = lambda: None
) -> Clusters:
    """A shot's tree, with a first cut through it. `pixel` is the size of those that the tracks were found in."""
    tracks = with_steady_disparity(tracks)
    if affinity == "thesis":
        tracks, tree = thesis.segment(tracks, pixel, check)
        return Clusters(tracks, tree, tree.labels(2))
    graph = affinity_graph(tracks, check)
    tree, fits = tree_of(tracks, graph, leaves=1, check=check)
    return Clusters(tracks, tree, first_cut(tree, fits, graph))


def labels_of(tracks: Tracks, count: int, affinity: Affinity) -> np.ndarray:
    """One of `count` labels for every track. Nothing is dropped or set aside."""
    if not 1 <= count <= len(tracks):
        raise Fault(f"{len(tracks)} tracks cannot form {count} clusters.")
    tracks = with_steady_disparity(tracks)
    if affinity == "thesis":
        return thesis.labels_of(tracks, count)
    graph = affinity_graph(tracks, check=lambda: None)
    tree, _ = tree_of(tracks, graph, leaves=count, check=lambda: None)
    return tree.labels(count)
