"""From the sparse graph of tracks to their tree: as in the thesis, split too far and then link up again.

Tracks are first gathered into a few hundred leaves, so that all later work has a fixed size.
Normalised cuts split those down to single leaves, the weakest link first. The top of that tree is
then built again from below, where rigidity can speak as well as affinity.
"""

import heapq
import itertools
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from twinplate.core.motion.tracks import Tracks
from twinplate.core.segment.cuts import normalised_cut
from twinplate.core.segment.rigidity import Rigidity
from twinplate.core.segment.tree import Tree


class TreeBuilding(NamedTuple):
    most_leaves: int = 600
    """Few enough for dense eigenproblems, and more than an artist will ever split."""
    joined_per_round: float = 0.25
    """The share of groups that join their best partner at once. With more, weak links would chain."""
    glue: float = 1e-3
    """A faint tie between all tracks, so that a few stray ones are not the easiest thing to cut off."""
    pieces: int = 16
    """The top of the tree is built again from so many: more than a shot has objects."""
    most_pieces: int = 64
    """Even if more clusters are asked for, since every two are tried together."""
    tracks_per_piece: int = 4
    """With fewer on average, a piece has no motion of its own to test."""
    small_piece: int = 16
    """A set of no more tracks is split last, so that specks do not use up the pieces."""
    weakest_cut: float = 2e-4
    """Normalised cuts below this are all as good as none, and rigidity decides."""
    strain_weight: float = 8.0
    """Of rigidity against the log of affinity: enough to part a slow object from the ground that it touches."""
    telling_size: int = 60
    """A group's strain counts half if it has so many tracks, since a few may simply be bad."""
    separate_fit: float = -7.5
    """Clusters that fit each other worse than this are apart in the first cut."""
    most_at_first: int = 6
    """Clusters in the first cut. Splitting is one click, and a crowd of colours is hard to read."""
    smallest_at_first: float = 0.005
    """As a share of the tracks. A smaller cluster is more likely noise than an object."""
    limb_ties: float = 2
    """A cluster is a limb of another if it is tied to that so many times more firmly than to the background."""


TUNING = TreeBuilding()


class _Split(NamedTuple):
    """Of a set of leaves. Splits are made in the order in which these sort."""

    is_small: bool
    cost: float
    first_leaf: int
    halves: tuple[np.ndarray, np.ndarray]


def _contracted(graph: sparse.csr_array, group: np.ndarray) -> sparse.csr_array:
    """The summed ties between groups of nodes."""
    member = sparse.csr_array((np.ones(len(group)), (group, np.arange(len(group)))))
    return member @ graph @ member.T


def _leaves(graph: sparse.csr_array, wanted: int) -> tuple[np.ndarray, np.ndarray]:
    """Each track's leaf, and the ties between leaves. Min-max linkage, joining many pairs at a time."""
    leaf = np.arange(graph.shape[0])
    while (count := graph.shape[0]) > wanted:
        scale = sparse.diags_array(1 / (graph.sum(axis=1) + 1e-12))
        between = graph - sparse.diags_array(graph.diagonal())
        link = sparse.csr_array(scale @ between @ scale)
        partner = link.argmax(axis=1)
        strength = link.max(axis=1).toarray()
        surplus = count - wanted
        joining = np.argsort(-strength)[: min(int(TUNING.joined_per_round * count) + 1, surplus)]
        joins = sparse.coo_array((np.ones(len(joining)), (joining, partner[joining])), shape=graph.shape)
        left, group = connected_components(joins, directed=False)
        if left == count:  # Nothing ties what remains, so the smallest are pooled.
            rank_by_size = np.argsort(np.argsort(np.bincount(leaf)))
            group = np.maximum(rank_by_size - surplus, 0)
        leaf = group[leaf]
        graph = _contracted(graph, group)
    return leaf, graph.toarray()


def _ncut(between: float, first: float, second: float) -> float:
    return between / first + between / second


def _best_split(ties: np.ndarray, sizes: np.ndarray, leaves: np.ndarray) -> _Split:
    own = ties[np.ix_(leaves, leaves)]
    side = normalised_cut(own)
    cost = _ncut(own[np.ix_(side, ~side)].sum(), own[side].sum(), own[~side].sum())
    is_small = bool(sizes[leaves].sum() <= TUNING.small_piece)
    return _Split(is_small, cost, int(leaves[0]), (leaves[side], leaves[~side]))


def _divided(ties: np.ndarray, sizes: np.ndarray, check: Callable[[], None]) -> list[tuple[np.ndarray, np.ndarray]]:
    """Every split of a set of leaves in two, in the order in which they are made."""
    waiting: list[_Split] = []
    splits: list[tuple[np.ndarray, np.ndarray]] = []
    new_sets: tuple[np.ndarray, ...] = (np.arange(len(ties)),)
    while True:
        check()
        for leaves in new_sets:
            if len(leaves) > 1:
                heapq.heappush(waiting, _best_split(ties, sizes, leaves))
        if not waiting:
            return splits
        new_sets = heapq.heappop(waiting).halves
        splits.append(new_sets)


def _relinked(ties: np.ndarray, sizes: np.ndarray, rigidity: Rigidity) -> list[tuple[int, int, float]]:
    """Merge pieces two by two. Gives the piece that is kept, the one that joins it, and how well they fit."""
    alive = list(range(len(ties)))
    joins = []

    @cache
    def strain(a: int, b: int, _sizes: tuple[int, int]) -> float:
        """The sizes are in the key so that a piece that has grown is tried again."""
        return rigidity.strain(a, b)

    def fit(a: int, b: int) -> float:
        link = _ncut(ties[a, b], ties[a, alive].sum(), ties[b, alive].sum())
        size = min(sizes[a], sizes[b])
        penalty = TUNING.strain_weight * strain(a, b, (sizes[a], sizes[b])) * size / (size + TUNING.telling_size)
        return np.log(link + TUNING.weakest_cut) - penalty

    while len(alive) > 1:
        score, kept, gone = max((fit(a, b), a, b) for a, b in itertools.combinations(alive, 2))
        joins.append((kept, gone, score))
        rigidity.merge(kept, gone)
        ties[kept] += ties[gone]
        ties[:, kept] += ties[:, gone]
        sizes[kept] += sizes[gone]
        alive.remove(gone)
    return joins


def tree_of(
    tracks: Tracks, graph: sparse.csr_array, leaves: int, check: Callable[[], None]
) -> tuple[Tree, dict[int, float]]:
    """A tree with at least so many leaves, and for each of its top nodes how well the two sides fit."""
    leaf, ties = _leaves(graph, max(TUNING.most_leaves, 2 * leaves))
    sizes = np.bincount(leaf)
    glue = TUNING.glue * ties.sum() + 1e-12
    ties += glue * np.outer(sizes, sizes) / len(tracks) ** 2
    splits = _divided(ties, sizes, check)
    most_pieces = min(TUNING.most_pieces, len(tracks) // TUNING.tracks_per_piece + 1, len(ties))
    pieces = min(max(TUNING.pieces, leaves), most_pieces)
    top_node = np.arange(len(ties))
    merges = list[tuple[int, int]]()

    def join(first: np.ndarray, second: np.ndarray) -> int:
        """Put two sets of leaves under a new node, and return that."""
        node = len(ties) + len(merges)
        merges.append((top_node[first][0], top_node[second][0]))
        top_node[first] = top_node[second] = node
        return node

    for halves in reversed(splits[pieces - 1 :]):
        join(*halves)
    _, piece = np.unique(top_node, return_inverse=True)
    between = _contracted(sparse.csr_array(ties), piece).toarray()
    fits = {}
    for kept, gone, score in _relinked(between, np.bincount(piece[leaf]), Rigidity(tracks, piece[leaf])):
        node = join(piece == kept, piece == gone)
        fits[node] = score
        piece[piece == gone] = kept
    return Tree(leaf.astype(np.int32), np.array(merges, np.int32).reshape(-1, 2)), fits


def _attach_limbs(labels: np.ndarray, graph: sparse.csr_array) -> None:
    """Legs fit no rigid body, but they hang on one. Label 0 is the background."""
    ties = _contracted(graph, labels).toarray()
    np.fill_diagonal(ties, 0)
    for limb in np.argsort(np.bincount(labels)):
        body = int(ties[limb].argmax())
        if limb and body and ties[limb, body] > TUNING.limb_ties * ties[limb, 0]:
            labels[labels == limb] = body
            ties[:, limb] = 0


def first_cut(tree: Tree, fits: dict[int, float], graph: sparse.csr_array) -> np.ndarray:
    """Per track, a label. Whatever fits the background badly is peeled off it, and left whole, limbs and all."""
    branches = []
    node = tree.root
    while node in fits:
        smaller, larger = sorted(tree.children(node), key=lambda child: tree.under(child).sum())
        if tree.under(smaller).mean() >= TUNING.smallest_at_first:
            branches.append((fits[node], smaller))
        node = larger
    labels = np.zeros(len(tree.leaf), np.int32)
    worst_fitting = sorted(branches)[: TUNING.most_at_first - 1]
    for number, (fit, branch) in enumerate(worst_fitting, 1):
        if fit < TUNING.separate_fit or number == 1:
            labels[tree.under(branch)] = number
    _attach_limbs(labels, graph)
    _, renumbered = np.unique(labels, return_inverse=True)
    return renumbered.astype(np.int32)
