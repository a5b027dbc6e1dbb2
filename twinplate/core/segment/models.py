"""How alike two tracks' motions are, judged by affine models (after Xu, Cheong and Li, CVPR 2018).

Between two frames, many models are fitted to random triples of tracks. Each track ranks them by
how well they explain it, and two tracks on one object rank the same ones best. Triples from
anywhere tell large motions apart, and triples of neighbours find small objects.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from twinplate.core.geometry import X, Y
from twinplate.core.kernels import kernel
from twinplate.core.motion.tracks import Tracks
from twinplate.core.segment.neighbours import nearest


class ModelPreferences(NamedTuple):
    hypotheses: int = 256
    """Models of each kind for a pair of frames: a multiple of 64, since each is a bit of a word."""
    preferred: int = 26
    """Those that a track ranks best. A tenth lets an object with few models of its own stand out."""
    neighbourhood: int = 30
    """A nearby triple is drawn from so many tracks: about as many as a small object has."""
    gap: int = 2
    """Frames between a pair. It doubles the motion against the noise, and halves the work."""
    fewest_tracks: int = 6
    """With fewer in a picture, every triple would share a track with most others."""
    unknown: float = 0.3
    """The share that two tracks are given if they never lived through the same pair of frames."""


TUNING = ModelPreferences()

_WORDS = TUNING.hypotheses // 64


def _best_models(before: np.ndarray, after: np.ndarray, triples: np.ndarray) -> np.ndarray:
    """Per point, 64-bit words with a bit for each triple's model, set if it is among the point's best."""
    corners = before[triples]
    normal = corners.swapaxes(1, 2) @ corners + 1e-9 * np.eye(3)
    maps = np.linalg.solve(normal, corners.swapaxes(1, 2) @ after[triples]).astype(np.float32)
    before = before.astype(np.float32)
    after = after.astype(np.float32)
    dx = before @ maps[..., X].T - after[:, X, None]
    dy = before @ maps[..., Y].T - after[:, Y, None]
    errors = dx * dx + dy * dy
    limit = np.partition(errors, TUNING.preferred, axis=1)[:, TUNING.preferred, None]
    return np.packbits(errors < limit, axis=1).view(np.uint64)


def _triples_anywhere(count: int, rng: np.random.Generator) -> np.ndarray:
    """Each goes round the points in strides of under a half, so that it never takes one twice."""
    starts = rng.integers(count, size=(TUNING.hypotheses, 1))
    strides = rng.integers(1, count // 2, (TUNING.hypotheses, 3))
    return (starts + strides.cumsum(axis=1)) % count


def _triples_nearby(places: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    centres = places[rng.integers(len(places), size=TUNING.hypotheses)]
    itself, others = np.hsplit(nearest(places, centres, TUNING.neighbourhood), [1])
    return np.hstack([itself, rng.permuted(others, axis=1)[:, :2]])


def _preferences(before: np.ndarray, after: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """(points, 2, words): the best models from anywhere, and from nearby."""
    centre = before.mean(axis=0)
    scale = before.std() + 1e-6
    before = np.column_stack([(before - centre) / scale, np.ones(len(before))])
    after = (after - centre) / scale
    anywhere = _best_models(before, after, _triples_anywhere(len(before), rng))
    nearby = _best_models(before, after, _triples_nearby(before, rng))
    return np.stack([anywhere, nearby], axis=1)


@kernel
def _bit_count(word: np.uint64) -> np.uint64:
    """The usual sums over pairs of bits, nibbles and bytes."""
    word -= (word >> np.uint64(1)) & np.uint64(0x5555555555555555)
    word = (word & np.uint64(0x3333333333333333)) + ((word >> np.uint64(2)) & np.uint64(0x3333333333333333))
    word = (word + (word >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return (word * np.uint64(0x0101010101010101)) >> np.uint64(56)


@kernel
def _shares(pairs: np.ndarray, first: np.ndarray, offsets: np.ndarray, bits: np.ndarray) -> np.ndarray:
    """Track i has rows offsets[i]:offsets[i + 1] of `bits`, for consecutive pairs of frames from first[i]."""
    shares = np.full((len(pairs), 2), TUNING.unknown, np.float32)
    for n in range(len(pairs)):
        i, j = pairs[n]
        a = offsets[i] + max(first[j] - first[i], 0)
        b = offsets[j] + max(first[i] - first[j], 0)
        count = min(offsets[i + 1] - a, offsets[j + 1] - b)
        if count <= 0:
            continue
        for kind in range(2):
            total = np.uint64(0)
            for row in range(count):
                for word in range(_WORDS):
                    total += _bit_count(bits[a + row, kind, word] & bits[b + row, kind, word])
            shares[n, kind] = total / (count * TUNING.preferred)
    return shares


def shared_preferences(tracks: Tracks, pairs: np.ndarray, check: Callable[[], None]) -> np.ndarray:
    """(pairs, 2): the share of their best models that two tracks have in common, from anywhere and from nearby."""
    rng = np.random.default_rng(0)
    gap = TUNING.gap
    chosen = (tracks.frames_left >= gap) & (tracks.frame % gap == 0)
    row = np.cumsum(chosen) - 1
    bits = np.zeros((chosen.sum(), 2, _WORDS), np.uint64)
    for points in tracks.pictures(chosen).values():
        check()
        if len(points) >= TUNING.fewest_tracks:
            before = tracks.xy[points].astype(float)
            after = tracks.xy[points + gap].astype(float)
            bits[row[points]] = _preferences(before, after, rng)
    offsets = np.concatenate([[0], row[tracks.last_point] + 1])
    first_pair = -(-tracks.start.astype(np.int64) // gap)
    return _shares(pairs, first_pair, offsets, bits)
