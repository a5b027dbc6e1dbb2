"""The data terms of equation 4. Pictures are (sources, height, width, channels), from 0 to 1."""

from typing import NamedTuple

import cv2
import numpy as np


class PlanarEnergy(NamedTuple):
    patch: int = 5
    """Pixels on the side of the patches that E1 compares, so that grain does not decide."""
    weights: tuple[float, float, float] = (1 / 15, 2.0, 1 / 15)
    """Of E0, E1 and E2. Agreement between sources is better evidence than likeness to a guess."""
    seams: float = 10.0
    """Alpha of equation 3: a seam shows more than a slightly worse source does."""
    rounds: int = 5
    """The most of alpha-expansion, which stops sooner once it gains little."""


TUNING = PlanarEnergy()


def alignment_error(target: np.ndarray, aligned: np.ndarray, known: np.ndarray) -> float:
    """E0, for one source: the log of its mean square error in 8-bit levels, where both it and the target are known."""
    error = ((target[known] - aligned[known]) ** 2).mean() if known.any() else 1
    return float(np.log1p(255**2 * error))


def stationarity(aligned: np.ndarray, known: np.ndarray) -> np.ndarray:
    """E1, as (sources, height, width): the mean square distance from each source's patch to all that are known."""
    count = np.maximum(known.sum(axis=0), 1)
    mean = (aligned * known[..., None]).sum(axis=0) / count[..., None]
    # The mean distance to all others is the distance to their mean, plus their variance.
    away = ((aligned - mean) ** 2).sum(axis=-1) * known
    distance = (away + away.sum(axis=0) / count) * known
    size = (TUNING.patch, TUNING.patch)
    shares = (cv2.blur(seen.astype(np.float32), size) + 1e-9 for seen in known)
    return np.array([cv2.blur(one, size) / share for one, share in zip(distance, shares, strict=True)], np.float32)


def prediction_error(aligned: np.ndarray, guess: np.ndarray) -> np.ndarray:
    """E2, as (sources, height, width): the square distance from the guess."""
    return ((aligned - guess) ** 2).sum(axis=-1)
