"""How alike two tracks' motions are, judged by affine models (after Xu, Cheong and Li, CVPR 2018).

Between two frames, many models are fitted to random triples of tracks. Each track ranks them by
how well they explain it, and two tracks on one object rank the same ones best. Triples from
anywhere tell large motions apart, and triples of neighbours find small objects.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from twinplate.core.kernels import kernel
from twinplate.core.motion.tracks import Tracks
from twinplate.core.segment.neighbours import nearest

HYPOTHESES = 256
BEST = 26
NEIGHBOURHOOD = 30
GAP = 2
UNKNOWN = 0.3
"""The share that two tracks are given if they never lived through the same pair of frames."""


def _best_models(before: np.ndarray, after: np.ndarray, triples: np.ndarray) -> np.ndarray:
    """Per point, 64-bit words with a bit for each triple's model, set if it is among the point's best."""
    corners = before[triples]
    normal = corners.swapaxes(1, 2) @ corners + 1e-9 * np.eye(3)
    maps = np.linalg.solve(normal, corners.swapaxes(1, 2) @ after[triples]).astype(np.float32)
    x, y = (before.astype(np.float32) @ maps[..., axis].T - after[:, axis, None].astype(np.float32) for axis in (0, 1))
    errors = x * x + y * y
    return np.packbits(errors < np.partition(errors, BEST, axis=1)[:, BEST, None], axis=1).view(np.uint64)


def _preferences(before: np.ndarray, after: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    centre = before.mean(axis=0)
    scale = before.std() + 1e-6
    before = np.column_stack([(before - centre) / scale, np.ones(len(before))])
    after = (after - centre) / scale
    anywhere = rng.integers(len(before), size=(HYPOTHESES, 1)) + rng.integers(
        1, len(before) // 2, (HYPOTHESES, 3)
    ).cumsum(1)
    around = nearest(before, before[rng.integers(len(before), size=HYPOTHESES)], NEIGHBOURHOOD)
    nearby = np.column_stack([around[:, 0], rng.permuted(around[:, 1:], axis=1)[:, :2]])
    return np.stack([_best_models(before, after, triples) for triples in (anywhere % len(before), nearby)], axis=1)


@kernel
def _ones(word: np.uint64) -> np.uint64:
    word -= (word >> np.uint64(1)) & np.uint64(0x5555555555555555)
    word = (word & np.uint64(0x3333333333333333)) + ((word >> np.uint64(2)) & np.uint64(0x3333333333333333))
    return (
        ((word + (word >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)) * np.uint64(0x0101010101010101)
    ) >> np.uint64(56)


@kernel
def _shares(pairs: np.ndarray, first: np.ndarray, offsets: np.ndarray, bits: np.ndarray) -> np.ndarray:
    """Track i has rows offsets[i]:offsets[i + 1] of `bits`, for consecutive pairs of frames from first[i]."""
    shares = np.full((len(pairs), 2), UNKNOWN, np.float32)
    for n in range(len(pairs)):
        i, j = pairs[n]
        a = offsets[i] + max(first[j] - first[i], 0)
        b = offsets[j] + max(first[i] - first[j], 0)
        count = min(offsets[i + 1] - a, offsets[j + 1] - b)
        for kind in range(2 if count > 0 else 0):
            total = np.uint64(0)
            for row in range(count):
                for word in range(HYPOTHESES // 64):
                    total += _ones(bits[a + row, kind, word] & bits[b + row, kind, word])
            shares[n, kind] = total / (count * BEST)
    return shares


def shared_preferences(tracks: Tracks, pairs: np.ndarray, check: Callable[[], None]) -> np.ndarray:
    """(pairs, 2): the share of their best models that two tracks have in common, from anywhere and from nearby."""
    rng = np.random.default_rng(0)
    chosen = (tracks.frames_left >= GAP) & (tracks.frame % GAP == 0)
    row = np.cumsum(chosen) - 1
    places = tracks.points[:, :2]
    bits = np.zeros((row[-1] + 1, 2, HYPOTHESES // 64), np.uint64)
    for points in tracks.pictures(chosen).values():
        check()
        if len(points) >= 6:
            bits[row[points]] = _preferences(places[points].astype(float), places[points + GAP].astype(float), rng)
    offsets = np.concatenate([[0], row[tracks.offsets[1:] - 1] + 1])
    return _shares(pairs, -(-tracks.start.astype(np.int64) // GAP), offsets, bits)
