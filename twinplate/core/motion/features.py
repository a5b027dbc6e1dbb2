"""SIFT features, which match across motions too large to track."""

from __future__ import annotations

import cv2
import numpy as np
from msgspec import Struct

MOST_FEATURES = 1500
RATIO = 0.8
FEWEST_INLIERS = 10
TOLERANCE = 1.5
"""Pixels."""


class Features(Struct, frozen=True, eq=False):
    points: np.ndarray
    descriptors: np.ndarray


def detect(grey: np.ndarray, allowed: np.ndarray | None = None) -> Features:
    sift = cv2.SIFT_create(MOST_FEATURES, contrastThreshold=0.02, enable_precise_upscale=True)
    found, descriptors = sift.detectAndCompute(grey, None if allowed is None else allowed.view(np.uint8))
    points = np.array([feature.pt for feature in found], np.float32).reshape(-1, 2)
    return Features(points, (descriptors if found else np.empty((0, 128))).astype(np.uint8))


def matches(first: Features, second: Features) -> tuple[np.ndarray, np.ndarray]:
    """The positions, in each picture, of the features whose best match is plainly better than their next."""
    if len(second.points) < 2:
        return first.points[:0], first.points[:0]
    one = first.descriptors.astype(np.float32)
    other = second.descriptors.astype(np.float32)
    apart = (other**2).sum(axis=1) - 2 * one @ other.T
    rows = np.arange(len(one))
    best = apart.argmin(axis=1)
    own = (one**2).sum(axis=1)
    least = apart[rows, best] + own
    apart[rows, best] = np.inf
    sure = least < RATIO**2 * (apart.min(axis=1) + own)
    return first.points[sure], second.points[best[sure]]


def plane_between(first: np.ndarray, second: np.ndarray) -> np.ndarray | None:
    """The homography that most matches agree on, if enough do."""
    if len(first) < FEWEST_INLIERS:
        return None
    plane, inliers = cv2.findHomography(first, second, cv2.RANSAC, TOLERANCE)
    return plane if plane is not None and inliers.sum() >= FEWEST_INLIERS else None
