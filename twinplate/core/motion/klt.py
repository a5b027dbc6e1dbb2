"""Kanade-Lucas-Tomasi feature points."""

from __future__ import annotations

import cv2
import numpy as np

WINDOW = 11
ROUND_TRIP = 1.0
"""Pixels by which a point tracked there and back may miss its start."""


def new_features(grey: np.ndarray, taken: np.ndarray, spacing: int, allowed: np.ndarray | bool = True) -> np.ndarray:
    """(N, 2) corners that lie at least `spacing` from each other and from the points already taken."""
    free = np.full(grey.shape, 255, np.uint8)
    x, y = np.rint(taken).astype(int).T
    free[y.clip(0, grey.shape[0] - 1), x.clip(0, grey.shape[1] - 1)] = 0
    free = cv2.erode(free, np.ones((2 * spacing - 1,) * 2, np.uint8)) * allowed
    corners = cv2.goodFeaturesToTrack(grey, 0, 0.01, spacing, mask=free, blockSize=5)
    return np.empty((0, 2), np.float32) if corners is None else corners.reshape(-1, 2)


def follow(
    first: np.ndarray, second: np.ndarray, points: np.ndarray, guess: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Where (N, 2) points of the first picture are in the second, and which of them can be trusted."""
    if not len(points):
        return points, np.zeros(0, bool)
    options = {
        "winSize": (WINDOW, WINDOW),
        "maxLevel": 4 if guess is None else 1,
        "flags": cv2.OPTFLOW_USE_INITIAL_FLOW,
        "criteria": (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 15, 0.02),
    }
    points = points.astype(np.float32)
    shift = np.zeros_like(points) if guess is None else (guess - points).astype(np.float32)
    there, found, _ = cv2.calcOpticalFlowPyrLK(first, second, points, points + shift, **options)
    back, returned, _ = cv2.calcOpticalFlowPyrLK(second, first, there, there - shift, **options)
    inside = ((there >= 0) & (there <= np.subtract(first.shape[::-1], 1))).all(axis=1)
    return there, inside & (found & returned).ravel().astype(bool) & (np.hypot(*(back - points).T) < ROUND_TRIP)
