"""From a shape's knots in every frame to few keys that give them again."""

import itertools
from collections.abc import Iterable
from typing import get_args

import numpy as np

from twinplate.core.roto.splines import Timing, tweened


def _misses(knots: np.ndarray, timing: Timing) -> np.ndarray:
    """For each frame, how far the worst knot lies from where keys on the first and the last would put it."""
    shares = np.linspace(0, 1, len(knots))[:, None, None, None]
    return np.linalg.norm(tweened(knots[0], knots[-1], shares, timing) - knots, axis=-1).max(axis=(1, 2))


def keys_for(knots: np.ndarray, given: Iterable[int], tolerance: float) -> dict[int, Timing]:
    """In order, the places in (frames, knots, 4, 2) that need a key, each with its timing.

    They are both ends, those that are `given`, and as many more as keep every knot within so many pixels.
    """
    last = len(knots) - 1
    keys: dict[int, Timing] = {last: "linear"}
    spans = list(itertools.pairwise(sorted({0, last, *given})))
    while spans:
        start, end = spans.pop()
        misses = {timing: _misses(knots[start : end + 1], timing) for timing in get_args(Timing)}
        keys[start] = min(misses, key=lambda timing: round(misses[timing].max(), 6))
        if misses[keys[start]].max() > tolerance:
            worst = start + 1 + int(misses["linear"][1:-1].argmax())
            spans += [(start, worst), (worst, end)]
    return dict(sorted(keys.items()))
