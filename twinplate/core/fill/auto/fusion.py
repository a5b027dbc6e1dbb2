"""Joining what several sources say about a hole into one picture."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import cv2
import numpy as np
from msgspec.structs import astuple

from twinplate.core.fill.analysis_window import AnalysisWindow
from twinplate.core.fill.blending import add_weighted, chosen, copy_where
from twinplate.core.fill.matching import blurred
from twinplate.core.fill.membrane import spread
from twinplate.core.geometry import Box, dilated
from twinplate.core.kernels import kernel
from twinplate.core.media.patch import Origin, Provenance
from twinplate.core.media.pixels import luma
from twinplate.core.motion.masked_flow import masked_flow

NOISE = 0.02
"""Sources that differ by less than this share of white are taken to agree."""
UNCHECKED = 0.05
"""The error that is expected of a source which no other can check."""
BLUR = 3.0
"""Pixels, over which errors are averaged."""
FADE = 1e-4
"""A correction of light dies away from the ring over about 1 / sqrt(FADE) pixels."""
SPECK = 0.6
ROUGH = 3
"""How a candidate meets the ring varies slowly, and is worked out on a grid so many times as coarse."""
CANDOUR = 0.35
"""Confidence is this power of the sureness, which spreads it over its range."""
CRISP = 12
"""The power of the weights that chooses the fine detail."""


@dataclass(frozen=True)
class Candidate:
    """One way to fill a box, over the hole and its ring."""

    values: np.ndarray
    weight: np.ndarray
    """How much it deserves before it is compared with anything; 0 where it has nothing."""
    frames: np.ndarray
    origin: np.ndarray
    side: int
    """Candidates of different sides have no source in common: before, after, the other eye."""


class Canvas(NamedTuple):
    """The box that is being filled."""

    plate: np.ndarray
    known: np.ndarray
    window: AnalysisWindow
    look: Callable[[np.ndarray], np.ndarray]

    @property
    def box(self) -> Box:
        return Box.of(self.known.shape[::-1], *self.window.box.origin)

    def small(self, values: np.ndarray) -> np.ndarray:
        return self.look(self.window.reduced(values))

    def enlarged(self, field: np.ndarray) -> np.ndarray:
        return self.window.enlarged(field, self.box)


def _read(field: np.ndarray, places: np.ndarray, how: int = cv2.INTER_LINEAR) -> np.ndarray:
    return cv2.remap(field, places, None, how, borderMode=cv2.BORDER_REPLICATE).reshape(field.shape)


def _local_mean(values: np.ndarray, where: np.ndarray, otherwise: float) -> np.ndarray:
    total, share = (cv2.GaussianBlur(x.astype(np.float32), (17, 17), BLUR) for x in (np.where(where, values, 0), where))
    return (total + 0.02 * otherwise) / (share + 0.02)


def bridged(one: Candidate, other: Candidate, canvas: Canvas) -> list[Candidate]:
    """Two candidates from opposite sides in time, each moved to meet the other wherever that makes them agree.

    Motion that shows only inside the hole has led them astray in opposite directions, so the truth
    lies between them, nearer to the one that took fewer steps.
    """
    both = (one.weight > 0) & (other.weight > 0) & ~canvas.known
    both &= (one.origin != Origin.CLEAN_FRAME) & (other.origin != Origin.CLEAN_FRAME)  # They differ on purpose.
    if both.sum() < 50:
        return [one, other]
    present = [canvas.known | (c.weight > 0) for c in (one, other)]
    values = [chosen(canvas.known, canvas.plate, c.values) for c in (one, other)]
    greys = [
        np.where(canvas.window.any_of(~p), np.nan, 255 * luma(canvas.small(v)))
        for p, v in zip(present, values, strict=True)
    ]
    flow = masked_flow(greys[0], greys[1])
    grid = Box.of(canvas.window.shape[::-1]).grid()
    lateness = np.abs(one.frames) / np.maximum(np.abs(other.frames - one.frames), 1, dtype=np.float32)
    part = _local_mean(canvas.window.reduced(lateness.astype(np.float32)), ~canvas.window.any_of(~both), 0.5)[..., None]
    start = grid
    for _ in range(4):
        start = grid - part * _read(flow, start)
    ends = start, start + _read(flow, start)
    misses = (np.abs(greys[0] - greys[1]), np.abs(_read(greys[0], ends[0]) - _read(greys[1], ends[1])))
    before, after = (_local_mean(miss, np.isfinite(miss), 30) for miss in misses)
    better = both * canvas.enlarged(((before - 1.15 * after - 0.2) / (0.1 * before + 0.2)).clip(0, 1))
    result = []
    for candidate, seen, plain, end in zip((one, other), present, values, ends, strict=True):
        places = Box.of(both.shape[::-1]).grid() + canvas.window.step * canvas.enlarged(end - grid)
        inside = cv2.blur(seen.astype(np.float32), (4 * canvas.window.step + 1,) * 2)
        share = better * cv2.pow(_read(inside, places), 16)
        moved = candidate.values.copy()
        add_weighted(moved, share.astype(np.float32), _read(plain, places, cv2.INTER_CUBIC) - moved)
        result.append(replace(candidate, values=moved))
    return result


def _disagreements(candidates: list[Candidate], canvas: Canvas) -> list[np.ndarray]:
    """Each one's local square distance from the candidate of another side that bears it out best."""
    looks = [canvas.small(c.values) for c in candidates]
    present = [~canvas.window.any_of(c.weight == 0) for c in candidates]
    least = [np.full(canvas.window.shape, np.inf, np.float32) for _ in candidates]
    for i, j in itertools.combinations(range(len(candidates)), 2):
        if candidates[i].side != candidates[j].side and (both := present[i] & present[j]).any():
            apart = np.where(both, _local_mean(square(looks[i] - looks[j]), both, UNCHECKED**2), np.inf)
            least[i], least[j] = np.minimum(least[i], apart), np.minimum(least[j], apart)
    return [np.where(np.isinf(apart), UNCHECKED**2, apart) for apart in least]


def square(difference: np.ndarray) -> np.ndarray:
    return (difference * difference) @ np.full(difference.shape[-1], 1 / difference.shape[-1], np.float32)


def _on(ring: np.ndarray, values: np.ndarray) -> np.ndarray:
    """A ring is the flat indices of its pixels."""
    return values.reshape(-1, values.shape[2])[ring]


def _misses(values: np.ndarray, ring: np.ndarray, canvas: Canvas) -> np.ndarray:
    """The square error at each pixel of the ring."""
    return square(canvas.look(_on(ring, values)[None]) - canvas.look(_on(ring, canvas.plate)[None]))[0]


def _from_ring(
    samples: np.ndarray, trust: np.ndarray | float, ring: np.ndarray, box: Box, window: AnalysisWindow, fade: float
) -> np.ndarray:
    """Values on the ring of a box, spread smoothly over a window."""
    sums = np.zeros((*window.shape, samples.shape[1] + 1), np.float32)
    cells = (
        np.minimum(at // window.step, side - 1)
        for at, side in zip(divmod(ring, box.size[0]), window.shape, strict=True)
    )
    weighted = np.column_stack([samples, np.ones(len(samples))]) * np.reshape(trust, (-1, 1)) / window.step
    np.add.at(sums, tuple(cells), weighted)
    weight = sums[..., -1] + np.float32(fade)
    return spread(sums[..., :-1] / weight[..., None], weight)


def _light(values: np.ndarray, ring: np.ndarray, canvas: Canvas) -> np.ndarray:
    """The smooth correction that brings values to the plate on the ring."""
    miss = _misses(values, ring, canvas)
    # A large miss is another object on the ring, not a change of light, and must not bleed into the hole.
    trust = 0.3 / (1 + miss / (25 * np.median(miss) + NOISE**2))
    gaps = _on(ring, canvas.plate) - _on(ring, values)
    return canvas.enlarged(_from_ring(gaps, trust, ring, canvas.box, canvas.window, FADE))


def _judged(candidates: list[Candidate], ring: np.ndarray, canvas: Canvas) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Over the window, how sure each candidate is from 0 to 1, and how much it counts."""
    hole = canvas.window.any_of(~canvas.known)
    coarse = AnalysisWindow.over(canvas.box, min(ROUGH * canvas.window.step, *canvas.box.size))
    # How a candidate meets the ring says the most near the ring.
    strictness = 0.55 + 0.7 / (1 + cv2.distanceTransform(hole.view(np.uint8), cv2.DIST_L2, 3) / 6)
    for candidate, disagreement in zip(candidates, _disagreements(candidates, canvas), strict=True):
        own = ring[candidate.weight.ravel()[ring] > 0]
        misses = _misses(candidate.values, own, canvas)[:, None]
        misfit = _from_ring(misses, 0.02 * (coarse.step / canvas.window.step), own, canvas.box, coarse, 1e-6 * ROUGH**2)
        misfit = cv2.resize(misfit, canvas.window.shape[::-1])
        sure = NOISE**2 / (NOISE**2 + misfit / 2 + disagreement)
        # A candidate fades towards its own edges, so that neither they nor its stray specks show.
        solid = _local_mean(~canvas.window.any_of(candidate.weight == 0), hole, 1) ** 3 + 1e-6
        yield sure, np.sqrt(sure) * solid * (1 + misfit / (NOISE / 2) ** 2) ** -strictness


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
            best = total = crisp = np.float32(0)
            for n in range(count):
                total += weights[n, y, x]
                if weights[n, y, x] > best:
                    best = weights[n, y, x]
                    leader[y, x] = n
            for n in range(count if best else 0):
                extra[n, y, x] = max(weights[n, y, x] / best, np.float32(0.01)) ** CRISP * (weights[n, y, x] > 0)
                crisp += extra[n, y, x]
            for n in range(count if best else 0):
                weights[n, y, x] /= total
                extra[n, y, x] = extra[n, y, x] / crisp - weights[n, y, x]
    return extra, leader


def expected_error(confidence: np.ndarray) -> np.ndarray:
    """The square error that a recorded confidence stands for."""
    sureness = ((np.arange(256) + 1) / 256) ** (1 / CANDOUR)
    return cv2.LUT(confidence, (NOISE**2 / sureness).astype(np.float32))


def fused(candidates: list[Candidate], canvas: Canvas) -> tuple[np.ndarray, np.ndarray, Provenance]:
    """The candidates as one, lit to meet the ring; where that exists; and each pixel's main source.

    Each counts by how well it meets the ring and how well another side bears it out. Their mean
    gives the coarse picture, and the best of them the fine detail, which a mean would blur.
    """
    ring = np.flatnonzero(canvas.known & dilated(~canvas.known, 2))
    provenance = Provenance.invented(canvas.known.shape)
    if not candidates:
        return canvas.plate, np.zeros_like(canvas.known), provenance
    surenesses, trusts = zip(*_judged(candidates, ring, canvas), strict=True)
    shares = np.array([c.weight * canvas.enlarged(t) for c, t in zip(candidates, trusts, strict=True)], np.float32)
    extras, leader = _shares(shares)
    # Where the sources give only specks, what is inherited or invented looks better.
    found = (leader >= 0) & (_local_mean(leader >= 0, ~canvas.known, 1) > SPECK)
    mean = np.zeros_like(canvas.plate)
    for index, (candidate, share, sure) in enumerate(zip(candidates, shares, surenesses, strict=True)):
        add_weighted(mean, share, candidate.values)
        own = candidate.origin, candidate.frames, canvas.enlarged(cv2.convertScaleAbs(sure**CANDOUR, alpha=255))
        for source, target in zip(own, astuple(provenance), strict=True):
            copy_where(leader == index, source, target)
    result = copy_where(~found, canvas.plate, mean).copy()
    for candidate, extra in zip(candidates, extras, strict=True):
        values = chosen(candidate.weight > 0, candidate.values, mean)
        add_weighted(result, extra, values - blurred(values, canvas.window.step))
    ring = ring[found.ravel()[ring]]
    return result + _light(result, ring, canvas) if len(ring) else result, found, provenance
