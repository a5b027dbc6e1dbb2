"""Joining pixels from several sources into the picture around a hole."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from twinplate.core.fill.smoothing import spread

NOISE = 0.02
"""A mismatch on the ring smaller than this, as a share of white, says nothing about a source."""
FADE = 1e-4
"""How quickly a correction dies away from the ring: over about 1 / sqrt(FADE) pixels."""


class Candidate(NamedTuple):
    """One source's pixels over the hole and its ring."""

    values: np.ndarray
    weight: np.ndarray
    """0 where the source has nothing."""


def relit(values: np.ndarray, plate: np.ndarray, ring: np.ndarray) -> np.ndarray:
    """Poisson blending: the values keep their gradients, and meet the plate on the ring."""
    return values + spread(plate - values, ring) if ring.any() else values


def blend(candidates: list[Candidate], plate: np.ndarray, known: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The candidates' mean, favouring those that fit the known pixels, lit to meet them; and where it exists."""
    total, weights = np.zeros_like(plate), np.zeros(known.shape, np.float32)
    level = np.abs(plate[known]).mean() * 2 + 1e-6 if known.any() else 1
    for values, weight in candidates:
        ring = known & (weight > 0)
        miss = (((plate - values) / level) ** 2).mean(axis=2, keepdims=True)
        misfit = spread(miss, ring * 0.02)[..., 0] if ring.any() else 1
        weight = weight / (NOISE**2 + misfit)
        total += values * weight[..., None]
        weights += weight
    found = weights > 0
    mean = total / np.maximum(weights, 1e-30)[..., None]
    ring = known & found
    return mean + spread((plate - mean) * ring[..., None], ring * 0.3 + FADE), found
