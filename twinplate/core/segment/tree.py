"""The binary tree of clusters, built by min-max linkage (thesis 3.4.3)."""

from functools import cached_property

import numpy as np
from msgspec import Struct


class Tree(Struct, frozen=True, eq=False, dict=True, forbid_unknown_fields=True):
    """With K leaves, nodes 0 to K - 1 are the leaves and node K + i joins the two nodes merges[i]."""

    leaf: np.ndarray
    """Per track."""
    merges: np.ndarray
    """(K - 1, 2)."""

    def __post_init__(self) -> None:
        shaped = self.merges.ndim == 2 and self.merges.shape[1] == 2 and self.leaf.ndim == 1
        if not (shaped and self.leaf.dtype.kind == self.merges.dtype.kind == "i"):
            raise ValueError("the arrays of the tree do not fit together")
        once = np.array_equal(np.sort(self.merges, axis=None), np.arange(self.root))
        ordered = (np.arange(self.leaves, self.root + 1) > self.merges.T).all()
        if not (once and ordered and ((self.leaf >= 0) & (self.leaf < self.leaves)).all()):
            raise ValueError("the tree is not a tree")

    @property
    def leaves(self) -> int:
        return len(self.merges) + 1

    @property
    def root(self) -> int:
        return 2 * len(self.merges)

    def children(self, node: int) -> tuple[int, ...]:
        return tuple(self.merges[node - self.leaves].tolist()) if node >= self.leaves else ()

    @cached_property
    def spans(self) -> np.ndarray:
        """(nodes, 2): the start and the stop of the places that a node's leaves take when the tree is laid out flat."""
        counts = [1] * self.leaves
        for first, second in self.merges.tolist():
            counts.append(counts[first] + counts[second])
        starts = [0] * len(counts)
        for node in range(self.root, self.leaves - 1, -1):
            first, second = self.children(node)
            starts[first] = starts[node]
            starts[second] = starts[node] + counts[first]
        return np.column_stack([starts, np.add(starts, counts)])

    @cached_property
    def _places(self) -> np.ndarray:
        """Per track, its leaf's place in that layout."""
        starts, _ = self.spans.T
        return starts[self.leaf]

    def under(self, node: int) -> np.ndarray:
        """Per track, whether it lies under a node."""
        start, stop = self.spans[node]
        return (self._places >= start) & (self._places < stop)

    def fork(self, members: np.ndarray) -> int:
        """The lowest node that has all of these tracks under it."""
        places = self._places[members]
        return self.spanning(places.min(), places.max())

    def spanning(self, first: int, last: int) -> int:
        """The lowest node that has the leaves at these places under it."""
        starts, stops = self.spans.T
        return int(np.argmax((starts <= first) & (stops > last)))

    def labels(self, count: int) -> np.ndarray:
        """Per track, its cluster when the last merges are undone to leave `count` of them, the largest first."""
        nodes = [self.root]
        while len(nodes) < min(count, self.leaves):
            nodes.sort()
            nodes += self.children(nodes.pop())
        _, stops = self.spans[nodes].T
        labels = np.searchsorted(np.sort(stops), self._places, side="right")
        largest_first = np.argsort(-np.bincount(labels), kind="stable")
        return np.argsort(largest_first)[labels].astype(np.int32)

    def beside(self, aside: np.ndarray) -> Tree:
        """A tree for more tracks: those marked `aside` form one leaf under the root, and the rest are ours."""
        leaf = np.zeros(len(aside), np.int32)
        leaf[~aside] = self.leaf + 1
        return Tree(leaf, np.vstack([self.merges + 1, (0, self.root + 1)]).astype(np.int32))


def min_max_linkage(ties: np.ndarray) -> np.ndarray:
    """A tree's `merges` for K groups, by equation 3.17. `ties` is (K, K): the summed affinity between each two."""
    nodes = list(range(len(ties)))
    ties = ties.astype(float)
    merges = []
    link = ties / np.outer(ties.diagonal(), ties.diagonal())
    np.fill_diagonal(link, -1)
    gone = np.zeros(len(ties), bool)
    for node in range(len(ties), 2 * len(ties) - 1):
        p, q = divmod(int(link.argmax()), len(link))
        merges.append((nodes[p], nodes[q]))
        nodes[p] = node
        gone[q] = True
        ties[p] += ties[q]
        ties[:, p] += ties[:, q]
        link[p] = link[:, p] = np.where(gone, -1, ties[p] / (ties[p, p] * ties.diagonal()))
        link[q] = link[:, q] = link[p, p] = -1
    return np.array(merges, np.int32).reshape(-1, 2)
