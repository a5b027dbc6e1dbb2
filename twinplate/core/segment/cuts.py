"""Recursive normalised cuts, with the thesis's stopping rule (3.4.1 and 3.4.2)."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from scipy.linalg import eigh
from scipy.sparse.linalg import LinearOperator, eigsh

from twinplate.core.kernels import kernel

MOST_BAD_PAIRS = 0.2
FEWEST_TO_SPLIT = 3


def _indicator(affinity: np.ndarray, degree: np.ndarray) -> np.ndarray:
    """The second eigenvector of equation 3.14."""
    count = len(degree)
    scale = degree**-0.5
    trivial = np.sqrt(degree / degree.sum())
    if count < 700:  # Lanczos is slow on the weak links of a sparse graph, and these are small.
        normalised = affinity * np.outer(scale, scale) - np.outer(trivial, trivial)
        return scale * eigh(normalised, subset_by_index=(count - 1, count - 1))[1][:, 0]

    def product(x: np.ndarray) -> np.ndarray:
        return scale * (affinity @ (scale * x).astype(np.float32)) - trivial * (trivial @ x)

    guess = np.random.default_rng(0).normal(size=count)
    return (
        scale
        * eigsh(LinearOperator((count, count), product, dtype=float), 1, which="LA", v0=guess, tol=1e-3, ncv=12)[1][
            :, 0
        ]
    )


@kernel
def _ties_to_earlier(affinity: np.ndarray, rank: np.ndarray) -> np.ndarray:
    ties = np.zeros(len(rank))
    for i in range(len(rank)):
        total = 0.0
        for j in range(len(rank)):
            total += affinity[i, j] * (rank[j] < rank[i])
        ties[i] = total
    return ties


def normalised_cut(affinity: np.ndarray) -> np.ndarray:
    """True on one side of the split along the eigenvector that has the least Ncut (equation 3.12)."""
    degree = affinity.sum(axis=1).astype(float)
    order = np.argsort(_indicator(affinity, degree))
    rank = np.argsort(order).astype(np.int32)
    volume = np.cumsum(degree[order])[:-1]
    cut = volume - np.cumsum((2 * _ties_to_earlier(affinity, rank) + affinity.diagonal())[order])[:-1]
    return rank <= np.argmin(cut / volume + cut / (degree.sum() - volume))


@kernel
def _mean_above(affinity: np.ndarray, floor: float) -> float:
    total = count = 0.0
    for value in affinity.ravel():
        total = total + value * (value > floor)
        count = count + (value > floor)
    return total / count if count else floor


def coherent_groups(affinity: np.ndarray, at_least: int, check: Callable[[], None]) -> np.ndarray:
    """Label each track with a small group in which at most a fifth of the pairs have a low affinity."""
    high = _mean_above(affinity, _mean_above(affinity, -1.0))
    settled: list[np.ndarray] = []
    waiting = [(np.arange(len(affinity)), affinity)]
    while waiting:
        check()
        members, ties = waiting.pop()
        count = len(members)
        if count < FEWEST_TO_SPLIT or np.count_nonzero(ties <= high) <= MOST_BAD_PAIRS * count * (count - 1):
            settled.append(members)
        else:
            side = normalised_cut(ties)
            waiting += [(members[half], ties[np.ix_(half, half)]) for half in (side, ~side)]
    while len(settled) < min(at_least, len(affinity)):
        members = settled.pop(int(np.argmax([len(group) for group in settled])))
        side = normalised_cut(affinity[np.ix_(members, members)])
        settled += [members[side], members[~side]]
    labels = np.empty(len(affinity), np.int32)
    for label, members in enumerate(settled):
        labels[members] = label
    return labels
