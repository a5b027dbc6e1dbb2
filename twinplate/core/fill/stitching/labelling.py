"""Choosing a source for each pixel so that the seams between sources do not show (alpha-expansion)."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

FORBIDDEN = 1e4
"""The cost of a source that has nothing at a pixel."""


class AlphaExpansion(NamedTuple):
    least_gain: float = 0.01
    """A round that lowers the energy by less than this share is the last, since the next would not show."""


TUNING = AlphaExpansion()


def neighbours_in(region: np.ndarray) -> np.ndarray:
    """(2, edges): the pairs of 4-neighbours in a region, whose pixels are numbered in reading order."""
    number = np.cumsum(region).reshape(region.shape) - 1
    across = region[:, :-1] & region[:, 1:]
    down = region[:-1] & region[1:]
    side_by_side = [number[:, :-1][across], number[:, 1:][across]]
    stacked = [number[:-1][down], number[1:][down]]
    return np.hstack([side_by_side, stacked])


def seam_cost(colours: np.ndarray, edges: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Equation 5 of Ebdelli et al.: per edge, how much the sources `first` and `second` differ at its two ends."""
    cost = np.zeros(edges.shape[1], np.float32)
    seams = np.flatnonzero(first != second)
    for end in edges[:, seams]:
        cost[seams] += ((colours[first[seams], end] - colours[second[seams], end]) ** 2).sum(axis=1)
    return cost


def _expand(
    costs: np.ndarray, colours: np.ndarray, edges: np.ndarray, labels: np.ndarray, label: int, seams: float
) -> np.ndarray:
    """Let any set of pixels switch to one label, by a minimum cut."""
    import maxflow

    free = (labels != label) & (costs[label] < FORBIDDEN)
    nodes = np.flatnonzero(free)
    if not len(nodes):
        return labels
    edges = edges[:, free[edges].any(axis=0)]
    p, q = edges
    p_now, q_now = labels[edges]
    p_then, q_then = np.where(free[edges], label, labels[edges])
    # Each edge's cost, by which of its ends switch.
    neither = seams * seam_cost(colours, edges, p_now, q_now)
    only_p = seams * seam_cost(colours, edges, p_then, q_now)
    only_q = seams * seam_cost(colours, edges, p_now, q_then)
    both = seams * seam_cost(colours, edges, p_then, q_then)
    count = len(labels)
    data_rise = costs[label] - costs[labels, np.arange(count)]
    rise = data_rise + np.bincount(p, only_p - neither, count) + np.bincount(q, both - only_p, count)
    # Squared differences are no metric, so some edges cannot be cut exactly; they are left out.
    weight = only_p + only_q - neither - both
    inner = free[p] & free[q] & (weight > 0)
    node_of = np.cumsum(free) - 1
    graph = maxflow.Graph[float](len(nodes), int(inner.sum()))
    ids = graph.add_nodes(len(nodes))
    graph.add_grid_tedges(ids, np.maximum(rise[nodes], 0), np.maximum(-rise[nodes], 0))
    graph.add_edges(node_of[p[inner]], node_of[q[inner]], weight[inner], np.zeros(inner.sum()))
    graph.maxflow()
    result = labels.copy()
    result[nodes[graph.get_grid_segments(ids)]] = label
    return result


def energy(costs: np.ndarray, colours: np.ndarray, edges: np.ndarray, labels: np.ndarray, seams: float) -> float:
    """Equation 3, in which `seams` is alpha."""
    data = costs[labels, np.arange(len(labels))].sum(dtype=float)
    return float(data + seams * seam_cost(colours, edges, *labels[edges]).sum(dtype=float))


def best_labels(
    costs: np.ndarray, colours: np.ndarray, region: np.ndarray, seams: float, rounds: int, check: Callable[[], None]
) -> np.ndarray:
    """A source for each pixel of a region, given (sources, pixels) costs and (sources, pixels, channels) colours."""
    edges = neighbours_in(region)
    labels = costs.argmin(axis=0)
    commonest_first = np.argsort(-np.bincount(labels, minlength=len(costs)), kind="stable")
    least = energy(costs, colours, edges, labels, seams)
    for _ in range(rounds):
        before = least
        for label in commonest_first.tolist():
            check()
            trial = _expand(costs, colours, edges, labels, label, seams)
            if (trial != labels).any() and (lower := energy(costs, colours, edges, trial, seams)) < least:
                labels = trial
                least = lower
        if least > (1 - TUNING.least_gain) * before:
            break
    return labels
