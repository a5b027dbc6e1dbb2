"""How much each source deserves to be believed: by how it meets the ring, and by how another side bears it out.

A *ring* here is the flat indices of the known pixels just around the hole. Errors are squares, with white at 1.
Fields have a channel for each candidate, and are coarser than the area's window.
"""

import itertools
from typing import NamedTuple

import cv2
import numpy as np

from twinplate.core.fill.auto.candidates import Candidate, FillArea, local_mean, mean_square
from twinplate.core.fill.pixels.analysis_window import AnalysisWindow
from twinplate.core.fill.pixels.membrane import spread
from twinplate.core.geometry import Box


class Judging(NamedTuple):
    """Lengths are in pixels of the area's window."""

    coarseness: int = 2
    """Candidates are compared at one pixel in so many each way."""
    noise: float = 0.02
    """Sources that differ by less than this share of white are taken to agree."""
    unchecked_error: float = 0.05
    """The share of white by which a source is expected to err when no other can check it."""
    ring_tolerance: float = 0.01
    """A source that misses the ring by more than this share of white begins to lose its say."""
    ring_share: float = 0.5
    """How much of the error on the ring is expected inside too. Relighting takes away the rest."""
    deep_strictness: float = 0.55
    """The power by which that error counts, deep in the hole."""
    edge_strictness: float = 0.7
    """So much is added at the edge, since how a source meets the ring says the most near the ring."""
    edge_depth: float = 6
    """Where half of that is left."""
    ring_coarseness: int = 4
    """The error from the ring varies slowly, and is worked out on a grid so many times as coarse."""
    ring_pull: float = 0.25
    """How firmly that field keeps to each pixel of the ring: loosely, so that one bad pixel is averaged away."""
    least_ring: float = 1e-3
    """A source with less of the ring than this share cannot be judged by it."""
    solidity_power: int = 3
    """A source fades towards its own edges by this power, so that neither they nor its stray specks show."""
    confidence_power: float = 0.35
    """The confidence that is recorded is this power of the agreement, which spreads it over its range."""


TUNING = Judging()


class Verdict(NamedTuple):
    """On one candidate, over the area's box."""

    weight: np.ndarray
    confidence: np.ndarray
    """From 0 to 255."""


def expected_error(confidence: np.ndarray) -> np.ndarray:
    """The error that a recorded confidence stands for."""
    agreement = ((np.arange(256) + 1) / 256) ** (1 / TUNING.confidence_power)
    return cv2.LUT(confidence, (TUNING.noise**2 / agreement).astype(np.float32))


def on_ring(ring: np.ndarray, values: np.ndarray) -> np.ndarray:
    return values.reshape(-1, values.shape[2]).take(ring, axis=0)


def ring_errors(values: np.ndarray, ring: np.ndarray, area: FillArea) -> np.ndarray:
    offered = area.perceptual(on_ring(ring, values)[None])
    wanted = area.perceptual(on_ring(ring, area.plate)[None])
    return mean_square(offered - wanted)[0]


def from_ring(
    samples: np.ndarray, pull: np.ndarray | float, ring: np.ndarray, box: Box, window: AnalysisWindow, fade: float
) -> np.ndarray:
    """(N, channels) values on the ring of a box, spread smoothly over a window, and drawn to 0 by `fade`."""
    y, x = divmod(ring, box.size[0])
    height, width = window.shape
    cells = np.minimum(y // window.step, height - 1), np.minimum(x // window.step, width - 1)
    weighted = np.column_stack([samples, np.ones(len(samples))]) * np.reshape(pull, (-1, 1)) / window.step
    sums = np.zeros((height, width, weighted.shape[1]), np.float32)
    np.add.at(sums, cells, weighted.astype(np.float32))
    weight = sums[..., -1] + np.float32(fade)
    return spread(sums[..., :-1] / weight[..., None], weight)


def _ring_error_fields(
    candidates: list[Candidate], ring: np.ndarray, area: FillArea, window: AnalysisWindow
) -> np.ndarray:
    """Each one's errors on its own part of the ring, spread over a window."""
    coarse = AnalysisWindow.over(area.box, min(TUNING.ring_coarseness * area.window.step, *area.box.size))
    has = np.array([one.weight.ravel()[ring] > 0 for one in candidates])
    errors = np.array([ring_errors(one.values, ring, area) for one in candidates])
    fields = from_ring(np.vstack([errors * has, has]).T, TUNING.ring_pull, ring, area.box, coarse, 1e-9)
    total, share = np.split(np.moveaxis(fields, -1, 0), 2)
    return np.array([coarse.resampled(field, window) for field in total / (share + TUNING.least_ring)])


def _disagreements(candidates: list[Candidate], colours: list[np.ndarray], present: np.ndarray) -> np.ndarray:
    """Each one's local error against the candidate of another side that bears it out best."""
    unchecked = TUNING.unchecked_error**2
    least = np.full(present.shape, np.inf, np.float32)
    for i, j in itertools.combinations(range(len(candidates)), 2):
        if candidates[i].side != candidates[j].side and (both := present[i] & present[j]).any():
            apart = local_mean(mean_square(colours[i] - colours[j]), both, unchecked, TUNING.coarseness)
            np.minimum(least[i], apart, out=least[i], where=both)
            np.minimum(least[j], apart, out=least[j], where=both)
    return np.where(np.isinf(least), np.float32(unchecked), least)


def verdicts(candidates: list[Candidate], ring: np.ndarray, area: FillArea) -> list[Verdict]:
    window = AnalysisWindow.over(area.box, min(TUNING.coarseness * area.window.step, *area.box.size))
    hole = window.any_of(~area.known)
    present = np.array([window.sampled(one.weight) > 0 for one in candidates])
    colours = [area.perceptual(window.sampled(one.values)) for one in candidates]
    ring_error = _ring_error_fields(candidates, ring, area, window)
    error = TUNING.ring_share * ring_error + _disagreements(candidates, colours, present)
    agreement = TUNING.noise**2 / (TUNING.noise**2 + error)
    depth = cv2.distanceTransform(hole.view(np.uint8), cv2.DIST_L2, 3)
    strictness = TUNING.deep_strictness + TUNING.edge_strictness / (1 + depth / (TUNING.edge_depth / TUNING.coarseness))
    ring_fit = (1 + ring_error / TUNING.ring_tolerance**2) ** -strictness
    solidity = np.array([local_mean(own, hole, 1, TUNING.coarseness) for own in present]) ** TUNING.solidity_power
    weights = np.sqrt(agreement) * (solidity + 1e-6) * ring_fit
    confidences = np.rint(255 * agreement**TUNING.confidence_power).astype(np.uint8)
    return [
        Verdict(window.enlarged(weight, area.box), window.enlarged(confidence, area.box))
        for weight, confidence in zip(weights, confidences, strict=True)
    ]
