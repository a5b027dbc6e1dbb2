"""Whether a pixel has the colours of one set of pixels or of another."""

import numpy as np

LEVELS = 16
"""Per colour, in a histogram."""


def _bins(rgb: np.ndarray) -> np.ndarray:
    red, green, blue = np.moveaxis(rgb // (256 // LEVELS), -1, 0)
    return (red.astype(np.uint16) * LEVELS + green) * LEVELS + blue


def _histogram(colours: np.ndarray) -> np.ndarray:
    counts = np.bincount(_bins(colours), minlength=LEVELS**3).astype(np.float32).reshape((LEVELS,) * 3)
    for axis in range(3):
        counts = counts + 0.3 * (np.roll(counts, 1, axis) + np.roll(counts, -1, axis))
    return counts.ravel() / max(float(counts.sum()), 1) + 1e-4


def colour_odds(rgb: np.ndarray, own: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Per pixel of a uint8 picture, the log odds that it is one of (N, 3) `own` colours and not of the `other`."""
    return np.log(_histogram(own) / _histogram(other))[_bins(rgb)]
