"""Joining what several sources say about a hole into one picture."""

from typing import NamedTuple

import cv2
import numpy as np

from twinplate.core.fill.auto.addresses import own_addresses
from twinplate.core.fill.auto.candidates import Candidate, FillArea, local_mean, mean_square, tamed
from twinplate.core.fill.auto.verdicts import TUNING as JUDGING
from twinplate.core.fill.auto.verdicts import from_ring, on_ring, ring_errors, verdicts
from twinplate.core.fill.invention.guide import mean_nearby
from twinplate.core.fill.matching import blurred
from twinplate.core.fill.pixels.blending import add_weighted, chosen, copy_where
from twinplate.core.fill.sources import RING
from twinplate.core.geometry import dilated
from twinplate.core.kernels import kernel
from twinplate.core.media.patch import Provenance


class Fusion(NamedTuple):
    """Lengths are in pixels of the area's window."""

    least_solidity: float = 0.6
    """Where sources cover less of the neighbourhood, what is inherited or invented looks better."""
    crack_solidity: float = 0.55
    """A gap whose next neighbours are filled by this share is a crack, and takes their mean."""
    detail_blur: float = 1
    """What this blur removes is the fine detail, which a mean of the sources would lose."""
    detail_power: int = 8
    """The power of the weights that chooses that detail."""
    choice_blur: float = 1.5
    """Those weights are blurred so much, or sources would take turns pixel by pixel, in a stipple."""
    strength_blur: float = 2
    """Details that differ cancel when they are mixed. Their strength is measured over so much, and given back."""
    most_given_back: float = 2
    """As a factor."""
    light_pull: float = 0.3
    """How firmly the correction of light keeps to the ring."""
    light_outlier: float = 25
    """So many times the median error is another object on the ring, not a change of light."""
    light_fade: float = 1e-4
    """The correction dies away from the ring over about one over the root of this, in pixels."""


TUNING = Fusion()


class Fused(NamedTuple):
    values: np.ndarray
    found: np.ndarray
    """Where the candidates gave anything."""
    provenance: Provenance
    addresses: np.ndarray
    """Those of the candidate that leads at each pixel."""


def _light(values: np.ndarray, ring: np.ndarray, area: FillArea) -> np.ndarray:
    """The smooth correction that brings values to the plate on the ring."""
    errors = ring_errors(values, ring, area)
    outlier = TUNING.light_outlier * np.median(errors) + JUDGING.noise**2
    pull = TUNING.light_pull / (1 + errors / outlier)
    gaps = on_ring(ring, area.plate) - on_ring(ring, values)
    return area.enlarged(from_ring(gaps, pull, ring, area.box, area.window, TUNING.light_fade))


@kernel
def _leaders(weights: np.ndarray, smooth: np.ndarray) -> np.ndarray:
    """Of (candidates, height, width) weights: among those that count, the best when smoothed; or else -1."""
    count, height, width = weights.shape
    leader = np.full((height, width), -1, np.int8)
    best = np.full((height, width), -1, np.float32)
    for n in range(count):
        for y in range(height):
            for x in range(width):
                if weights[n, y, x] > 0 and smooth[n, y, x] > best[y, x]:
                    best[y, x] = smooth[n, y, x]
                    leader[y, x] = n
    return leader


def _shares(weights: np.ndarray) -> np.ndarray:
    return weights / (weights.sum(axis=0) + np.float32(1e-30))


def _detail_shares(smooth: np.ndarray) -> np.ndarray:
    relative = smooth / (smooth.max(axis=0) + np.float32(1e-30))
    relative = np.maximum(relative, 0.01)  # Smaller powers are denormal, and slow.
    return _shares(np.array([cv2.pow(own, TUNING.detail_power) for own in relative]))


def _detail(candidates: list[Candidate], mean: np.ndarray, shares: np.ndarray, step: int) -> np.ndarray:
    """The candidates' fine detail in these shares, as strong as they have it."""
    mixed = np.zeros_like(mean)
    power = np.zeros(mean.shape[:2], np.float32)
    for candidate, share in zip(candidates, shares, strict=True):
        values = chosen(candidate.weight > 0, candidate.values, mean)
        own = values - blurred(values, TUNING.detail_blur * step)
        add_weighted(mixed, share, own)
        power += share * mean_square(own)
    wanted, left = (blurred(one, TUNING.strength_blur * step) for one in (power, mean_square(mixed)))
    gain = np.sqrt(wanted / (left + np.float32(1e-12))).clip(1, TUNING.most_given_back)
    add_weighted(mixed, gain - 1, mixed)
    return mixed


def fused(candidates: list[Candidate], area: FillArea) -> Fused:
    """The candidates as one, lit to meet the ring. Their mean gives the coarse picture, and the best the detail."""
    provenance = Provenance.invented(area.known.shape)
    addresses = own_addresses(area.known.shape)
    if not candidates:
        return Fused(area.plate, np.zeros_like(area.known), provenance, addresses)
    candidates, area, highlights = tamed(candidates, area)
    step = area.window.step
    ring = np.flatnonzero(area.known & dilated(~area.known, RING))
    judged = verdicts(candidates, ring, area)
    weights = np.array(
        [one.weight * verdict.weight for one, verdict in zip(candidates, judged, strict=True)], np.float32
    )
    smooth = np.array([blurred(weight, TUNING.choice_blur * step) for weight in weights])
    leader = _leaders(weights, smooth)
    found = (leader >= 0) & (local_mean(leader >= 0, ~area.known, 1) > TUNING.least_solidity)

    mean = np.zeros_like(area.plate)
    for index, (candidate, share, verdict) in enumerate(zip(candidates, _shares(weights), judged, strict=True)):
        add_weighted(mean, share, candidate.values)
        leads = leader == index
        copy_where(leads, candidate.origin, provenance.origin)
        copy_where(leads, candidate.frames, provenance.frames)
        copy_where(leads, candidate.addresses, addresses)
        copy_where(leads, verdict.confidence, provenance.confidence)
    copy_where(~found, area.plate, mean)
    ring = ring[found.ravel()[ring]]
    if not (filled := found | area.known).all():
        copy_where(~filled, mean_nearby(mean, filled, step), mean)
        found |= ~area.known & (blurred(filled.astype(np.float32), 1) > TUNING.crack_solidity)

    result = blurred(mean, TUNING.detail_blur * step) + _detail(candidates, mean, _detail_shares(smooth), step)
    if len(ring):
        result += _light(result, ring, area)
    return Fused(highlights.restored(result), found, provenance, addresses)
