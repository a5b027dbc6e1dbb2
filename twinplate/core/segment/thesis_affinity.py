"""The affinity between every two tracks, overlapping or not, in either eye (thesis 3.3)."""

import math
from typing import NamedTuple

import numpy as np

from twinplate.core.geometry import X, Y
from twinplate.core.kernels import kernel
from twinplate.core.motion.tracks import DISPARITY, Tracks


class ThesisAffinity(NamedTuple):
    end_frames: int = 4
    """n_f: how many frames at the ends of disjoint tracks are compared. One alone is noisy."""
    decay_frames: float = 100.0
    """Sigma_alpha of equation 3.8. Across a longer gap, two tracks' ends say little about each other."""


TUNING = ThesisAffinity()

_SPACE, _MOTION = 0, 1
"""The two distances, which lie above and below the diagonal of one matrix."""
_LARGEST_EXPONENT = 50.0
"""Beyond it, affinities would be such small floats as are slow to work with."""


def in_both_eyes(tracks: Tracks, vectors: np.ndarray) -> np.ndarray:
    """(2, points, 3): each (x, y, d) position or velocity as the left and as the right eye has it (equation 3.3)."""
    x, y, d = vectors.T
    both = np.stack([vectors, np.column_stack([x + d, y, -d])])
    return np.ascontiguousarray(np.where(tracks.view[tracks.owner, None], both[::-1], both), np.float32)


def _end_means(tracks: Tracks, vectors: np.ndarray) -> np.ndarray:
    """Per eye, the mean over each track's first few frames and then over each one's last few."""
    steps = range(TUNING.end_frames)
    heads = np.mean([vectors[:, tracks.neighbour(step)[tracks.first_point]] for step in steps], axis=0)
    tails = np.mean([vectors[:, tracks.neighbour(-step)[tracks.last_point]] for step in steps], axis=0)
    return np.ascontiguousarray(np.concatenate([heads, tails], axis=1))


@kernel
def _apart(vectors: np.ndarray, eye: int, a: int, b: int) -> float:
    x = vectors[eye, a, X] - vectors[eye, b, X]
    y = vectors[eye, a, Y] - vectors[eye, b, Y]
    d = vectors[eye, a, DISPARITY] - vectors[eye, b, DISPARITY]
    return math.sqrt(x * x + y * y + d * d)


@kernel
def _distances(
    view: np.ndarray,
    start: np.ndarray,
    offsets: np.ndarray,
    places: np.ndarray,
    speeds: np.ndarray,
    end_places: np.ndarray,
    end_speeds: np.ndarray,
) -> np.ndarray:
    """Equations 3.5 to 3.7. To halve the memory, D_s lies above the diagonal and D_t below."""
    count = len(view)
    stop = start + offsets[1:] - offsets[:-1]
    result = np.zeros((count, count), np.float32)
    for i in range(count):
        for j in range(i + 1, count):
            first = max(start[i], start[j])
            last = min(stop[i], stop[j])
            eyes = range(min(view[i], view[j]), max(view[i], view[j]) + 1)
            space = motion = 0.0
            for eye in eyes:
                if first < last:
                    total = worst = 0.0
                    for frame in range(first, last):
                        a = offsets[i] + frame - start[i]
                        b = offsets[j] + frame - start[j]
                        total += _apart(places, eye, a, b)
                        worst = max(worst, _apart(speeds, eye, a, b))
                    space += total / (last - first)
                    motion += worst
                else:
                    tail, head = (count + i, j) if start[i] < start[j] else (count + j, i)
                    space += _apart(end_places, eye, tail, head)
                    motion += _apart(end_speeds, eye, tail, head)
            result[i, j] = space / len(eyes)
            result[j, i] = motion / len(eyes)
    return result


@kernel
def _to_affinity(matrix: np.ndarray, start: np.ndarray, stop: np.ndarray) -> None:
    """Equations 3.4 and 3.8 to 3.10, in place."""
    count = len(matrix)
    least = np.full(2, np.inf)
    total = np.zeros(2)
    squares = np.zeros(2)
    for i in range(count):
        for j in range(count):
            if i != j:
                side = _SPACE if i < j else _MOTION
                value = float(matrix[i, j])
                least[side] = min(least[side], value)
                total[side] += value
                squares[side] += value * value
    pairs = count * (count - 1) / 2
    deviation = np.sqrt(np.maximum(squares / pairs - (total / pairs) ** 2, 1e-12))
    overlapping = neutral = 0.0
    for i in range(count):
        for j in range(i + 1, count):
            space = (matrix[i, j] - least[_SPACE]) / deviation[_SPACE]
            distance = (1 + space) * (matrix[j, i] - least[_MOTION]) / deviation[_MOTION]
            matrix[i, j] = math.exp(-min(distance * distance, _LARGEST_EXPONENT))
            if max(start[i], start[j]) < min(stop[i], stop[j]):
                overlapping += 1
                neutral += matrix[i, j]
    neutral /= max(overlapping, 1)
    for i in range(count):
        matrix[i, i] = 1
        for j in range(i + 1, count):
            gap = max(start[i], start[j]) - min(stop[i], stop[j]) + 1
            decay = math.exp(-gap * gap / (2 * TUNING.decay_frames**2)) if gap > 0 else 1.0
            matrix[i, j] = matrix[j, i] = decay * matrix[i, j] + (1 - decay) * neutral


def distances(tracks: Tracks, velocities: np.ndarray) -> np.ndarray:
    """(tracks, tracks): distances in pixels above the diagonal, and in pixels a frame below it."""
    places = in_both_eyes(tracks, tracks.points)
    speeds = in_both_eyes(tracks, velocities)
    view = tracks.view.astype(np.int64)
    start = tracks.start.astype(np.int64)
    end_places = _end_means(tracks, places)
    end_speeds = _end_means(tracks, speeds)
    return _distances(view, start, tracks.offsets, places, speeds, end_places, end_speeds)


def thesis_affinity(tracks: Tracks, velocities: np.ndarray) -> np.ndarray:
    """(tracks, tracks) float32 and symmetric, from 0 to 1. `velocities` are (points, 3), less the camera's."""
    matrix = distances(tracks, velocities)
    start = tracks.start.astype(np.int64)
    _to_affinity(matrix, start, start + tracks.length)
    return matrix
