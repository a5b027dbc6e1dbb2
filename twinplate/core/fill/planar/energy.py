"""The data terms of equation 4. Pictures are (sources, height, width, channels), from 0 to 1."""

from __future__ import annotations

import cv2
import numpy as np

PATCH = 5
WEIGHTS = (1 / 15, 2.0, 1 / 15)
"""Of E0, E1 and E2. Agreement between sources is better evidence than likeness to a guess."""
SEAMS = 10.0
"""Alpha of equation 3."""
ROUNDS = 5


def alignment_error(target: np.ndarray, aligned: np.ndarray, known: np.ndarray) -> float:
    """E0, for one source, over the pixels that both it and the target have. The error is in 8-bit levels."""
    return float(np.log1p(255**2 * (((target[known] - aligned[known]) ** 2).mean() if known.any() else 1)))


def stationarity(aligned: np.ndarray, known: np.ndarray) -> np.ndarray:
    """E1: the mean square distance from each source's patch to those of all sources that have it."""
    count = np.maximum(known.sum(axis=0), 1)[..., None]
    mean = (aligned * known[..., None]).sum(axis=0) / count
    # The mean distance to all others is the distance to their mean, plus their variance.
    away = ((aligned - mean) ** 2).sum(axis=-1) * known
    distance = (away + away.sum(axis=0) / count[..., 0]) * known
    size = (PATCH, PATCH)
    shares = (cv2.blur(seen.astype(np.float32), size) + 1e-9 for seen in known)
    return np.array([cv2.blur(one, size) / share for one, share in zip(distance, shares, strict=True)], np.float32)


def prediction_error(aligned: np.ndarray, guess: np.ndarray) -> np.ndarray:
    """E2."""
    return ((aligned - guess) ** 2).sum(axis=-1)
