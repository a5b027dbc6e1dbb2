"""Least squares that a few wild observations cannot drag."""

from typing import NamedTuple

import numpy as np


class Solution(NamedTuple):
    terms: np.ndarray
    noise: float
    """The median miss of the observations, in the targets' units."""


def robust_least_squares(
    design: np.ndarray,
    targets: np.ndarray,
    *,
    stiffness: np.ndarray,
    tolerance: float,
    rounds: int,
    start: np.ndarray | None = None,
    leniency: float = 1,
    trust: np.ndarray | float = 1,
) -> Solution:
    """The terms for which `design @ terms` best gives `targets`, by iterated Cauchy weights.

    `design` is (N, terms), and `targets` (N,) or (N, outputs). Where an observation is several equations, such as
    the x and y of one point, they are (N, equations, terms) and (N, equations).

    An observation counts half if it misses by `leniency` times the median miss plus `tolerance`. `trust` is its
    weight before that. `stiffness` holds each term towards 0, in observations' worth of evidence. Without a
    `start`, the first round goes by `trust` alone.
    """
    count = len(design)
    rows = design.reshape(-1, design.shape[-1])
    wanted = targets.reshape(len(rows), *targets.shape[design.ndim - 1 :])

    def misses(terms: np.ndarray) -> np.ndarray:
        return np.linalg.norm((rows @ terms - wanted).reshape(count, -1), axis=1)

    terms = start
    for _ in range(rounds):
        weights = np.broadcast_to(trust, count)
        if terms is not None:
            miss = misses(terms)
            scale = leniency * np.median(miss) + tolerance
            weights = weights / (1 + (miss / scale) ** 2)
        weighted = rows.T * np.repeat(weights, len(rows) // count)
        terms = np.linalg.solve(weighted @ rows + np.diag(stiffness), weighted @ wanted)
    assert terms is not None
    return Solution(terms, float(np.median(misses(terms))))
