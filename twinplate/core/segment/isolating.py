"""From clicks on an object to its cluster. Each click moves the best isolated piece around it in, or out.

The tree knew of no clicks, so its branches are not kept to. The tracks are put in the order in which heat from the
click reaches them, and cut where that is cheapest (after Andersen, Chung and Lang, FOCS 2006).
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import cg

from twinplate.core.segment.clusters import Click, Clusters
from twinplate.core.segment.lookalikes import Ties


class Isolating(NamedTuple):
    alike_in: float = 0.06
    """The weight of lookalikes when a piece is taken in. They join islands, and must not blur a plain edge."""
    alike_out: float = 0.5
    """And when one is put out. What clings to an object, as its wake does, is held together by little else."""
    cooling: float = 1e-3
    """The share of its heat that a track loses at each step. So little lets it fill a large object evenly."""
    tolerance: float = 1e-5
    """Of the solver. Heat is faint far from the click, and its order there counts too."""
    most_iterations: int = 500
    size_power: float = 0.4
    """A piece's cost grows as this power of its size, since any half of a scene has a small edge for its size."""
    least_cut: float = 0.02
    """In a track's usual ties. It is added to every cut, or a speck that nothing touches would be perfect."""
    largest_share: float = 0.5
    """Of the tracks that a piece is taken from, unless an opposite click says where the rest is."""
    same_cluster: float = 0.5
    """An object takes the number and name of a cluster if it has more than this share of that one's tracks."""


TUNING = Isolating()


def _by_heat(ties: sparse.csr_array, clicked: int, opposed: np.ndarray) -> np.ndarray:
    """The tracks from the warmest, if the clicked one is heated and those flagged as opposed are chilled."""
    degree = ties.sum(axis=1)
    diagonal = degree + TUNING.cooling * degree.mean() + 1e-9
    sources = np.where(opposed, -1 / max(opposed.sum(), 1), 0)
    sources[clicked] = 1
    system = sparse.diags_array(diagonal) - ties
    scaling = sparse.diags_array(1 / diagonal)
    heat, _ = cg(system, sources, M=scaling, rtol=TUNING.tolerance, maxiter=TUNING.most_iterations)
    heat[clicked] = np.inf
    return np.argsort(-heat, kind="stable")


def _costs(ties: sparse.csr_array, order: np.ndarray) -> np.ndarray:
    """Of parting the first one, two and so on of the tracks in this order from the rest: about a normalised cut."""
    rank = np.argsort(order)
    pairs = ties.tocoo()
    to_earlier = np.bincount(pairs.row, pairs.data * (rank[pairs.col] < rank[pairs.row]), len(order))
    volume = np.cumsum(ties.sum(axis=1)[order])
    cut = volume - 2 * np.cumsum(to_earlier[order])
    volume += 1e-9
    rest = volume[-1] - volume + 1e-9
    return (cut + TUNING.least_cut) * (1 / volume + 1 / rest) * volume**TUNING.size_power


def _piece(
    ties: Ties, alike: float, among: np.ndarray, clicked: int, opposed: list[int], usual_size: int
) -> np.ndarray:
    """Of the tracks flagged `among`, the indices of those that go with the clicked one, and none that is opposed.

    `alike` weighs the lookalikes. A piece of more than `usual_size` tracks must be that much better isolated.
    """
    tracks = np.flatnonzero(among)
    graph = (ties.near + alike * ties.alike)[tracks][:, tracks]
    is_opposed = np.isin(tracks, opposed)
    order = _by_heat(graph, int(np.searchsorted(tracks, clicked)), is_opposed)
    sizes = np.arange(1, len(tracks) + 1)
    costs = _costs(graph, order) * np.maximum(sizes / usual_size, 1)
    largest = is_opposed[order].argmax() if is_opposed.any() else math.ceil(TUNING.largest_share * len(tracks))
    return tracks[order[: costs[:largest].argmin() + 1]]


def _without(clusters: Clusters, ties: Ties, number: int, leaving: np.ndarray) -> Clusters:
    """With some of a cluster's tracks in the larger one that they are most tied to, or else in a new one."""
    pull = np.bincount(clusters.labels, ties.near[leaving].sum(axis=0))
    larger = np.flatnonzero(clusters.sizes > clusters.sizes[number]).tolist()
    homes = [other for other in larger if other not in clusters.isolated]
    return clusters.moved(leaving, max(homes, key=lambda other: pull[other], default=clusters.spare_number))


def _free(clusters: Clusters, track: int) -> np.ndarray:
    """Per track, whether a click on this one may take it. What the artist isolated or named is otherwise safe."""
    taken = (clusters.isolated | dict(clusters.names).keys()) - {clusters.labels[track]}
    return ~np.isin(clusters.labels, list(taken))


def started(clusters: Clusters, ties: Ties, track: int) -> tuple[Clusters, int]:
    """After the first click on an object; and the number of its cluster."""
    number = int(clusters.labels[track])
    if number not in clusters.isolated:
        piece = _piece(ties, TUNING.alike_in, _free(clusters, track), track, [], len(clusters.tracks))
        members = np.flatnonzero(clusters.labels == number)
        if np.isin(members, piece).mean() > TUNING.same_cluster:
            clusters = _without(clusters, ties, number, np.setdiff1d(members, piece))
        else:
            number = clusters.spare_number
        clusters = clusters.moved(piece, number)
    return clusters.with_click(Click(track, number, on=True)), number


def corrected(clusters: Clusters, ties: Ties, click: Click) -> Clusters:
    """After a further click, which says that a track is on a cluster's object or is not."""
    track, number, on = click
    inside = clusters.labels == number
    opposed = [other for other in clusters.clicked(number, on=not on) if other != track]
    if on and not inside[track]:
        piece = _piece(ties, TUNING.alike_in, _free(clusters, track) & ~inside, track, opposed, inside.sum())
        clusters = clusters.moved(piece, number)
    elif not on and inside[track]:
        piece = _piece(ties, TUNING.alike_out, inside, track, opposed, inside.sum())
        clusters = _without(clusters, ties, number, piece)
    return clusters.with_click(click)
