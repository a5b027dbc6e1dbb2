"""Recursive normalised cuts, with the thesis's stopping rule (3.4.1 and 3.4.2)."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh
from scipy.sparse.linalg import LinearOperator, eigsh

from twinplate.core.kernels import kernel


class Cutting(NamedTuple):
    most_bad_pairs: float = 0.2
    """The thesis's stopping rule: a group is coherent if no more than this share of its pairs have a low affinity."""
    fewest_to_split: int = 3
    """A pair is left to the linkage."""
    lanczos_from: int = 700
    """Smaller matrices are solved densely, since Lanczos is slow on the weak links of a sparse graph."""
    lanczos_tolerance: float = 1e-3
    """Only the order of the eigenvector's entries is used."""
    lanczos_vectors: int = 12
    """One eigenvector needs fewer than the solver's default."""


TUNING = Cutting()


def _indicator(affinity: np.ndarray, degree: np.ndarray) -> np.ndarray:
    """The second eigenvector of equation 3.14: the first, once the trivial one is taken out."""
    count = len(degree)
    scale = degree**-0.5
    trivial = np.sqrt(degree / degree.sum())

    def product(x: np.ndarray) -> np.ndarray:
        return scale * (affinity @ (scale * x).astype(np.float32)) - trivial * (trivial @ x)

    if count < TUNING.lanczos_from:
        normalised = affinity * np.outer(scale, scale) - np.outer(trivial, trivial)
        _, vector = eigh(normalised, subset_by_index=(count - 1, count - 1))
    else:
        operator = LinearOperator((count, count), product, dtype=float)
        guess = np.random.default_rng(0).normal(size=count)
        _, vector = eigsh(operator, k=1, which="LA", v0=guess, tol=TUNING.lanczos_tolerance, ncv=TUNING.lanczos_vectors)
    return scale * vector.ravel()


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
    """For an (N, N) affinity, true on one side of the split along the eigenvector with the least Ncut (3.12)."""
    degree = affinity.sum(axis=1).astype(float)
    order = np.argsort(_indicator(affinity, degree))
    rank = np.argsort(order).astype(np.int32)
    added_within = 2 * _ties_to_earlier(affinity, rank) + affinity.diagonal()
    # Of the first side, for each place at which the order could be split.
    volume = np.cumsum(degree[order])[:-1]
    cut = volume - np.cumsum(added_within[order])[:-1]
    return rank <= np.argmin(cut / volume + cut / (degree.sum() - volume))


@kernel
def _mean_above(affinity: np.ndarray, floor: float) -> float:
    total = count = 0.0
    for value in affinity.ravel():
        total += value * (value > floor)
        count += value > floor
    return total / count if count else floor


def coherent_groups(affinity: np.ndarray, at_least: int, check: Callable[[], None]) -> np.ndarray:
    """Label each track of an (N, N) affinity with one of at least so many groups, with few pairs of low affinity."""
    mean = _mean_above(affinity, -1.0)
    high = _mean_above(affinity, mean)
    settled: list[np.ndarray] = []
    waiting = [(np.arange(len(affinity)), affinity)]
    while waiting:
        check()
        members, ties = waiting.pop()
        count = len(members)
        bad_pairs = np.count_nonzero(ties <= high)
        if count < TUNING.fewest_to_split or bad_pairs <= TUNING.most_bad_pairs * count * (count - 1):
            settled.append(members)
        else:
            side = normalised_cut(ties)
            waiting += [(members[half], ties[np.ix_(half, half)]) for half in (side, ~side)]
    while len(settled) < min(at_least, len(affinity)):
        largest = int(np.argmax([len(group) for group in settled]))
        members = settled.pop(largest)
        side = normalised_cut(affinity[np.ix_(members, members)])
        settled += [members[side], members[~side]]
    labels = np.empty(len(affinity), np.int32)
    for label, members in enumerate(settled):
        labels[members] = label
    return labels
