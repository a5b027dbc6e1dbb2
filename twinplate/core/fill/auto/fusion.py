"""Joining what several sources say about a hole into one picture.

A *ring* here is the flat indices of the known pixels just around the hole. Errors are squares, with white at 1.
"""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from twinplate.core.fill.auto.addresses import own_addresses
from twinplate.core.fill.auto.candidates import Candidate, FillArea, local_mean, mean_square, tamed
from twinplate.core.fill.auto.visibility import RING
from twinplate.core.fill.matching import blurred
from twinplate.core.fill.pixels.analysis_window import AnalysisWindow
from twinplate.core.fill.pixels.blending import add_weighted, chosen, copy_where
from twinplate.core.fill.pixels.membrane import spread
from twinplate.core.geometry import Box, dilated
from twinplate.core.kernels import kernel
from twinplate.core.media.patch import Provenance


class Fusion(NamedTuple):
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
    """In pixels of the window, where half of that is left."""
    ring_coarseness: int = 3
    """The error from the ring varies slowly, and is worked out on a grid so many times as coarse."""
    ring_pull: float = 0.02
    """How firmly that field keeps to each pixel of the ring: loosely, so that one bad pixel is averaged away."""
    ring_fade: float = 1e-6
    """How firmly it is drawn to 0 everywhere, which matters only if a source has no ring."""
    solidity_power: int = 3
    """A source fades towards its own edges by this power, so that neither they nor its stray specks show."""
    least_solidity: float = 0.6
    """Where sources cover less of the neighbourhood, what is inherited or invented looks better."""
    detail_power: int = 12
    """The power of the weights that chooses the fine detail, which a mean would blur."""
    light_pull: float = 0.3
    """How firmly the correction of light keeps to the ring."""
    light_outlier: float = 25
    """So many times the median error is another object on the ring, not a change of light."""
    light_fade: float = 1e-4
    """The correction dies away from the ring over about one over the root of this, in pixels."""
    confidence_power: float = 0.35
    """The confidence that is recorded is this power of the agreement, which spreads it over its range."""


TUNING = Fusion()
_DETAIL_POWER = TUNING.detail_power
"""As a plain constant, which numba unrolls into products."""


class Fused(NamedTuple):
    values: np.ndarray
    found: np.ndarray
    """Where the candidates gave anything."""
    provenance: Provenance
    addresses: np.ndarray
    """Those of the candidate that leads at each pixel."""


class _Verdict(NamedTuple):
    """On one candidate, over the window."""

    agreement: np.ndarray
    """From 0 to 1."""
    weight: np.ndarray


def _disagreements(candidates: list[Candidate], area: FillArea) -> list[np.ndarray]:
    """Each one's local error against the candidate of another side that bears it out best."""
    unchecked = TUNING.unchecked_error**2
    colours = [area.small(one.values) for one in candidates]
    present = [area.all_of(one.weight > 0) for one in candidates]
    least = [np.full(area.window.shape, np.inf, np.float32) for _ in candidates]
    for i, j in itertools.combinations(range(len(candidates)), 2):
        if candidates[i].side != candidates[j].side and (both := present[i] & present[j]).any():
            apart = np.where(both, local_mean(mean_square(colours[i] - colours[j]), both, unchecked), np.inf)
            least[i] = np.minimum(least[i], apart)
            least[j] = np.minimum(least[j], apart)
    return [np.where(np.isinf(apart), unchecked, apart) for apart in least]


def _on(ring: np.ndarray, values: np.ndarray) -> np.ndarray:
    return values.reshape(-1, values.shape[2])[ring]


def _ring_errors(values: np.ndarray, ring: np.ndarray, area: FillArea) -> np.ndarray:
    offered = area.perceptual(_on(ring, values)[None])
    wanted = area.perceptual(_on(ring, area.plate)[None])
    return mean_square(offered - wanted)[0]


def _from_ring(
    samples: np.ndarray, pull: np.ndarray | float, ring: np.ndarray, box: Box, window: AnalysisWindow, fade: float
) -> np.ndarray:
    """(N, channels) values on the ring of a box, spread smoothly over a window."""
    y, x = divmod(ring, box.size[0])
    height, width = window.shape
    cells = np.minimum(y // window.step, height - 1), np.minimum(x // window.step, width - 1)
    weighted = np.column_stack([samples, np.ones(len(samples))]) * np.reshape(pull, (-1, 1)) / window.step
    sums = np.zeros((height, width, weighted.shape[1]), np.float32)
    np.add.at(sums, cells, weighted)
    weight = sums[..., -1] + np.float32(fade)
    return spread(sums[..., :-1] / weight[..., None], weight)


def _light(values: np.ndarray, ring: np.ndarray, area: FillArea) -> np.ndarray:
    """The smooth correction that brings values to the plate on the ring."""
    errors = _ring_errors(values, ring, area)
    outlier = TUNING.light_outlier * np.median(errors) + TUNING.noise**2
    pull = TUNING.light_pull / (1 + errors / outlier)
    gaps = _on(ring, area.plate) - _on(ring, values)
    return area.enlarged(_from_ring(gaps, pull, ring, area.box, area.window, TUNING.light_fade))


def _ring_error_field(candidate: Candidate, ring: np.ndarray, area: FillArea) -> np.ndarray:
    """A candidate's errors on the ring, spread over the window."""
    coarse = AnalysisWindow.over(area.box, min(TUNING.ring_coarseness * area.window.step, *area.box.size))
    own = ring[candidate.weight.ravel()[ring] > 0]
    errors = _ring_errors(candidate.values, own, area)[:, None]
    pull = TUNING.ring_pull * (coarse.step / area.window.step)
    fade = TUNING.ring_fade * TUNING.ring_coarseness**2
    return cv2.resize(_from_ring(errors, pull, own, area.box, coarse, fade), area.window.shape[::-1])


def _verdicts(candidates: list[Candidate], ring: np.ndarray, area: FillArea) -> Iterator[_Verdict]:
    hole = area.window.any_of(~area.known)
    depth = cv2.distanceTransform(hole.view(np.uint8), cv2.DIST_L2, 3)
    strictness = TUNING.deep_strictness + TUNING.edge_strictness / (1 + depth / TUNING.edge_depth)
    for candidate, disagreement in zip(candidates, _disagreements(candidates, area), strict=True):
        ring_error = _ring_error_field(candidate, ring, area)
        agreement = TUNING.noise**2 / (TUNING.noise**2 + TUNING.ring_share * ring_error + disagreement)
        solidity = local_mean(area.all_of(candidate.weight > 0), hole, 1) ** TUNING.solidity_power + 1e-6
        ring_fit = (1 + ring_error / TUNING.ring_tolerance**2) ** -strictness
        yield _Verdict(agreement, np.sqrt(agreement) * solidity * ring_fit)


@kernel
def _shares(weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Turn (candidates, height, width) weights into shares, in place.

    Returns how much more each has of the fine detail than that, and the first of them, or -1 where none counts.
    """
    count, height, width = weights.shape
    extra = np.zeros_like(weights)
    leader = np.full((height, width), -1, np.int8)
    for y in range(height):
        for x in range(width):
            best = total = detail_total = np.float32(0)
            for n in range(count):
                total += weights[n, y, x]
                if weights[n, y, x] > best:
                    best = weights[n, y, x]
                    leader[y, x] = n
            if not best:
                continue
            for n in range(count):
                relative = max(weights[n, y, x] / best, np.float32(0.01))  # Smaller powers are denormal, and slow.
                extra[n, y, x] = relative**_DETAIL_POWER * (weights[n, y, x] > 0)
                detail_total += extra[n, y, x]
            for n in range(count):
                weights[n, y, x] /= total
                extra[n, y, x] = extra[n, y, x] / detail_total - weights[n, y, x]
    return extra, leader


def expected_error(confidence: np.ndarray) -> np.ndarray:
    """The error that a recorded confidence stands for."""
    agreement = ((np.arange(256) + 1) / 256) ** (1 / TUNING.confidence_power)
    return cv2.LUT(confidence, (TUNING.noise**2 / agreement).astype(np.float32))


def fused(candidates: list[Candidate], area: FillArea) -> Fused:
    """The candidates as one, lit to meet the ring.

    Each counts by how well it meets the ring and how well another side bears it out. Their mean
    gives the coarse picture, and the best of them the fine detail.
    """
    provenance = Provenance.invented(area.known.shape)
    addresses = own_addresses(area.known.shape)
    if not candidates:
        return Fused(area.plate, np.zeros_like(area.known), provenance, addresses)
    candidates, area, highlights = tamed(candidates, area)
    ring = np.flatnonzero(area.known & dilated(~area.known, RING))
    verdicts = list(_verdicts(candidates, ring, area))
    weights = [one.weight * area.enlarged(verdict.weight) for one, verdict in zip(candidates, verdicts, strict=True)]
    shares = np.array(weights, np.float32)
    extra_detail, leader = _shares(shares)
    found = (leader >= 0) & (local_mean(leader >= 0, ~area.known, 1) > TUNING.least_solidity)

    mean = np.zeros_like(area.plate)
    for index, (candidate, verdict) in enumerate(zip(candidates, verdicts, strict=True)):
        add_weighted(mean, shares[index], candidate.values)
        confidence = cv2.convertScaleAbs(verdict.agreement**TUNING.confidence_power, alpha=255)
        leads = leader == index
        copy_where(leads, candidate.origin, provenance.origin)
        copy_where(leads, candidate.frames, provenance.frames)
        copy_where(leads, candidate.addresses, addresses)
        copy_where(leads, area.enlarged(confidence), provenance.confidence)
    copy_where(~found, area.plate, mean)

    result = mean.copy()
    for candidate, extra in zip(candidates, extra_detail, strict=True):
        values = chosen(candidate.weight > 0, candidate.values, mean)
        add_weighted(result, extra, values - blurred(values, area.window.step))
    ring = ring[found.ravel()[ring]]
    if len(ring):
        result += _light(result, ring, area)
    return Fused(highlights.restored(result), found, provenance, addresses)
