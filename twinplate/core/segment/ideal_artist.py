"""The clicks of an artist who knows which tracks belong to an object. It drives the demo and measures trees."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from twinplate.core.segment.clusters import Clusters


class Isolation(NamedTuple):
    clusters: Clusters
    number: int
    """The cluster that is the object."""
    clicks: int
    score: float
    """Its F-measure over the tracks."""


def _best_union(clusters: Clusters, wanted: np.ndarray, splits: int, goal: float) -> Isolation:
    """Merge the purest clusters for as long as it helps; a merge is one click."""
    sizes = np.bincount(clusters.labels)
    hits = np.bincount(clusters.labels, wanted)
    order = np.argsort(-hits / np.maximum(sizes, 1), kind="stable")
    chosen: list[int] = []

    def score(numbers: list[int]) -> float:
        return float(2 * hits[numbers].sum() / (sizes[numbers].sum() + wanted.sum()))

    while score(chosen) < goal:
        best = max(
            (number for number in order.tolist() if number not in chosen),
            key=lambda n: score([*chosen, n]),
            default=None,
        )
        if best is None or (chosen and score([*chosen, best]) <= score(chosen)):
            break
        chosen.append(best)
    number = max(chosen, key=lambda n: sizes[n])
    merged = clusters.merged(chosen)
    return Isolation(merged, int(merged.labels[clusters.labels == number][0]), splits + len(chosen) - 1, score(chosen))


def _mixture(clusters: Clusters, wanted: np.ndarray) -> np.ndarray:
    """Per cluster, its Gini impurity times its size."""
    sizes = np.bincount(clusters.labels)
    hits = np.bincount(clusters.labels, wanted)
    return hits * (sizes - hits) / np.maximum(sizes, 1)


def isolate(clusters: Clusters, wanted: np.ndarray, goal: float = 0.9, most_splits: int = 30) -> Isolation:
    """Split the most mixed cluster until merges can reach the goal; return the cheapest way, or the best try."""
    tries = []
    for splits in range(most_splits + 1):
        tries.append(_best_union(clusters, wanted, splits, goal))
        mixture = _mixture(clusters, wanted)
        mixed = (int(number) for number in np.argsort(-mixture) if mixture[number] > 0)
        number = next((number for number in mixed if clusters.offshoot(number).any()), None)
        if number is None or any(one.score >= goal and one.clicks <= splits + 1 for one in tries):
            break
        clusters = clusters.split(number)
    return min(tries, key=lambda one: (-min(one.score, goal), one.clicks))
