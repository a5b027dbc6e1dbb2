"""Kanade-Lucas-Tomasi feature points."""

from __future__ import annotations

import cv2
import numpy as np

WINDOW = 9
ROUND_TRIP = 1.0
"""Pixels by which a point tracked there and back may miss its start."""
FAINTEST = 2e-5
"""The least corner strength: a little above what the grain of 8-bit video gives."""
_PATCH = (np.argwhere(np.ones((7, 7))) - 3).astype(np.float32)


def corner_strength(grey: np.ndarray) -> np.ndarray:
    """Shi and Tomasi's."""
    strength = cv2.cornerMinEigenVal(grey, 5)
    strength[:2] = strength[-2:] = strength[:, :2] = strength[:, -2:] = 0
    return strength


def peaks(strength: np.ndarray, cell: int, allowed: np.ndarray) -> np.ndarray:
    """(N, 2): each allowed corner that is the best within a cell. None is compared with far, stronger ones."""
    strength = strength * allowed
    best = (strength == cv2.dilate(strength, np.ones((cell | 1, cell | 1), np.uint8))) & (strength > FAINTEST)
    return np.column_stack(np.divmod(np.flatnonzero(best), best.shape[1])[::-1]).astype(np.float32)


def clear_of(points: np.ndarray, shape: tuple[int, ...], distance: int) -> np.ndarray:
    """True at the pixels that are at least so far from every point."""
    free = np.ones(shape, np.uint8)
    x, y = np.rint(points).astype(int).T
    free[y.clip(0, shape[0] - 1), x.clip(0, shape[1] - 1)] = 0
    return cv2.erode(free, np.ones((2 * distance - 1,) * 2, np.uint8)) > 0


def around(picture: np.ndarray, points: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """(points, offsets[, channels]) float32 samples of a picture."""
    places = (points[:, None] + offsets).astype(np.float32)
    blocks = [places[start : start + 30_000] for start in range(0, len(points), 30_000)]  # OpenCV's limit.
    rows = [cv2.remap(picture, block, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE) for block in blocks]
    return np.concatenate([np.empty((0, len(offsets), *picture.shape[2:]), np.float32), *rows])


def patches(grey: np.ndarray, points: np.ndarray, spacing: int = 1) -> np.ndarray:
    """(N, 49): the pixels around each point, less their mean."""
    values = around(grey, points, spacing * _PATCH)
    return values - values.mean(axis=1, keepdims=True)


def likeness(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Per pair of patches, 1 if they are the same and about 0 if unrelated. Noise is forgiven."""
    return 1 - ((first - second) ** 2).mean(axis=1) / ((first**2 + second**2).mean(axis=1) + 12)


def follow(
    first: np.ndarray, second: np.ndarray, points: np.ndarray, guess: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Where (N, 2) points of the first picture are in the second, and which of them can be trusted."""
    if not len(points):
        return points.copy(), np.zeros(0, bool)
    options = {
        "winSize": (WINDOW, WINDOW),
        "maxLevel": 4 if guess is None else 1,
        "minEigThreshold": 1e-5,
        "flags": cv2.OPTFLOW_USE_INITIAL_FLOW,
        "criteria": (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 15, 0.02),
    }
    points = points.astype(np.float32)
    shift = np.zeros_like(points) if guess is None else (guess - points).astype(np.float32)
    there, found, _ = cv2.calcOpticalFlowPyrLK(first, second, points, points + shift, **options)
    back, returned, _ = cv2.calcOpticalFlowPyrLK(second, first, there, there - shift, **options)
    inside = ((there >= 0) & (there <= np.subtract(first.shape[::-1], 1))).all(axis=1)
    return there, inside & (found & returned).ravel().astype(bool) & (np.hypot(*(back - points).T) < ROUND_TRIP)
