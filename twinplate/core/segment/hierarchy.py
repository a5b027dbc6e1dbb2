"""From the sparse graph of tracks to their tree: as in the thesis, split too far and then link up again.

Tracks are first gathered into a few hundred leaves, so that all later work has a fixed size.
Normalised cuts split those down to single leaves, the weakest link first. The top of that tree is
then built again from below, where rigidity can speak as well as affinity.
"""

from __future__ import annotations

import heapq
import itertools
from collections.abc import Callable
from functools import cache

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from twinplate.core.motion.tracks import Tracks
from twinplate.core.segment.cuts import normalised_cut
from twinplate.core.segment.rigidity import Rigidity
from twinplate.core.segment.tree import Tree

MOST_LEAVES = 600
PIECES = 16
SMALLEST_PIECE = 16
GLUE = 1e-3
"""A faint tie between all tracks, so that a few stray ones are not the easiest thing to cut off."""
WEAKEST = 2e-4
"""Normalised cuts below this are all as good as none, and rigidity decides."""
STRAIN = 8.0
TELLING_SIZE = 60
"""A group's strain counts half if it has so many tracks, since a few may simply be bad."""
APART = -7.5
"""Clusters that fit each other worse than this are apart in the first cut."""
MOST_AT_FIRST = 6
SMALLEST_AT_FIRST = 0.005


def _contracted(graph: sparse.csr_array, group: np.ndarray) -> sparse.csr_array:
    member = sparse.csr_array((np.ones(len(group)), (group, np.arange(len(group)))))
    return member @ graph @ member.T


def _leaves(graph: sparse.csr_array, wanted: int) -> tuple[np.ndarray, np.ndarray]:
    """Each track's leaf, and the ties between leaves. Min-max linkage, joining many pairs at a time."""
    leaf = np.arange(graph.shape[0])
    while (count := graph.shape[0]) > wanted:
        scale = sparse.diags_array(1 / (graph.sum(axis=1) + 1e-12))
        link = sparse.csr_array(scale @ (graph - sparse.diags_array(graph.diagonal())) @ scale)
        partner = link.argmax(axis=1)
        strength = link.max(axis=1).toarray()
        joining = np.argsort(-strength)[: min(count // 4 + 1, count - wanted)]
        joins = sparse.coo_array((np.ones(len(joining)), (joining, partner[joining])), shape=graph.shape)
        left, group = connected_components(joins, directed=False)
        if left == count:  # Nothing ties what remains, so the smallest are pooled.
            group = np.maximum(np.argsort(np.argsort(np.bincount(leaf))) - (count - wanted), 0)
        leaf = group[leaf]
        graph = _contracted(graph, group)
    return leaf, graph.toarray()


def _ncut(between: float, first: float, second: float) -> float:
    return between / first + between / second


def _divided(ties: np.ndarray, sizes: np.ndarray, check: Callable[[], None]) -> list[tuple[np.ndarray, np.ndarray]]:
    """Every split of a set of leaves in two, in the order in which they are made."""
    waiting: list[tuple[bool, float, int, np.ndarray, np.ndarray]] = []
    splits: list[tuple[np.ndarray, np.ndarray]] = []
    halves: tuple[np.ndarray, ...] = (np.arange(len(ties)),)
    while True:
        check()
        for leaves in (half for half in halves if len(half) > 1):
            own = ties[np.ix_(leaves, leaves)]
            side = normalised_cut(own)
            cost = _ncut(own[np.ix_(side, ~side)].sum(), own[side].sum(), own[~side].sum())
            small = bool(sizes[leaves].sum() <= SMALLEST_PIECE)
            heapq.heappush(waiting, (small, cost, int(leaves[0]), leaves[side], leaves[~side]))
        if not waiting:
            return splits
        splits.append(halves := heapq.heappop(waiting)[3:])


def _relinked(ties: np.ndarray, sizes: np.ndarray, rigidity: Rigidity) -> list[tuple[int, int, float]]:
    """Merge pieces two by two. Gives the piece that is kept, the one that joins it, and how well they fit."""
    alive = list(range(len(ties)))
    age = [0] * len(ties)
    joins = []
    strain = cache(lambda a, b, *_: rigidity.strain(a, b))

    def fit(a: int, b: int) -> float:
        link = _ncut(ties[a, b], ties[a, alive].sum(), ties[b, alive].sum())
        size = min(sizes[a], sizes[b])
        return np.log(link + WEAKEST) - STRAIN * strain(a, b, age[a], age[b]) * size / (size + TELLING_SIZE)

    while len(alive) > 1:
        score, kept, gone = max((fit(a, b), a, b) for a, b in itertools.combinations(alive, 2))
        joins.append((kept, gone, score))
        rigidity.merge(kept, gone)
        ties[kept] += ties[gone]
        ties[:, kept] += ties[:, gone]
        sizes[kept] = sizes[kept] + sizes[gone]
        age[kept] = age[kept] + 1
        alive.remove(gone)
    return joins


def tree_of(
    tracks: Tracks, graph: sparse.csr_array, leaves: int, check: Callable[[], None]
) -> tuple[Tree, dict[int, float]]:
    """A tree with at least so many leaves, and for each of its top nodes how well the two sides fit."""
    leaf, ties = _leaves(graph, max(MOST_LEAVES, 2 * leaves))
    sizes = np.bincount(leaf)
    ties += (GLUE * ties.sum() + 1e-12) * np.outer(sizes, sizes) / len(leaf) ** 2
    splits = _divided(ties, sizes, check)
    pieces = min(max(PIECES, leaves), 4 * PIECES, len(leaf) // 4 + 1, len(ties))
    node = np.arange(len(ties))
    merges = []

    def join(first: np.ndarray, second: np.ndarray) -> None:
        merges.append((node[first][0], node[second][0]))
        node[first] = node[second] = len(ties) + len(merges) - 1

    for halves in reversed(splits[pieces - 1 :]):
        join(*halves)
    piece = np.unique(node, return_inverse=True)[1]
    between = _contracted(sparse.csr_array(ties), piece).toarray()
    joins = _relinked(between, np.bincount(piece[leaf]), Rigidity(tracks, piece[leaf]))
    for kept, gone, _ in joins:
        join(piece == kept, piece == gone)
        piece[piece == gone] = kept
    tree = Tree(leaf.astype(np.int32), np.array(merges, np.int32).reshape(-1, 2))
    return tree, {tree.root - back: score for back, (*_, score) in enumerate(reversed(joins))}


def first_cut(tree: Tree, fits: dict[int, float], graph: sparse.csr_array) -> np.ndarray:
    """Peel off the background whatever fits it badly, and leave each such thing whole, limbs and all."""
    peels = []
    node = tree.root
    while node in fits:
        fit = fits[node]
        lesser, node = sorted(tree.children(node), key=lambda child: tree.under(child).sum())
        if tree.under(lesser).mean() >= SMALLEST_AT_FIRST:
            peels.append((fit, lesser))
    labels = np.zeros(len(tree.leaf), np.int32)
    for number, (fit, lesser) in enumerate(sorted(peels)[: MOST_AT_FIRST - 1], 1):
        if fit < APART or number == 1:
            labels[tree.under(lesser)] = number
    ties = _contracted(graph, labels).toarray()
    np.fill_diagonal(ties, 0)
    for number in np.argsort(np.bincount(labels)):  # Legs fit no rigid body, but they hang on one.
        host = int(ties[number].argmax())
        if number and host and ties[number, host] > 2 * ties[number, 0]:
            labels[labels == number] = host
            ties[:, number] = 0
    return np.unique(labels, return_inverse=True)[1].astype(np.int32)
