"""SIFT features, which match across motions too large to track."""

from typing import NamedTuple

import cv2
import numpy as np
from msgspec import Struct

_DESCRIPTOR_LENGTH = 128


class FeatureMatching(NamedTuple):
    most_features: int = 1500
    """In a picture. Matching costs the square of this."""
    least_contrast: float = 0.02
    """Half of OpenCV's default, so that dull ground has features too."""
    ratio: float = 0.8
    """Lowe's test: a match must be nearer than this share of the distance to the next best."""
    fewest_inliers: int = 10
    """Fewer matches can agree on a homography by chance."""
    tolerance: float = 1.5
    """Pixels by which an inlier may miss: about what SIFT's coarser features are off by."""


TUNING = FeatureMatching()


class Features(Struct, frozen=True, eq=False):
    points: np.ndarray
    """(N, 2) float32."""
    descriptors: np.ndarray
    """(N, 128) uint8."""


def detect(grey: np.ndarray, allowed: np.ndarray | None = None, most: int = TUNING.most_features) -> Features:
    """In an 8-bit (height, width) picture, at the pixels where `allowed` is true."""
    sift = cv2.SIFT_create(most, contrastThreshold=TUNING.least_contrast, enable_precise_upscale=True)
    found, descriptors = sift.detectAndCompute(grey, None if allowed is None else allowed.view(np.uint8))
    if not found:
        descriptors = np.empty((0, _DESCRIPTOR_LENGTH))
    points = np.array([feature.pt for feature in found], np.float32).reshape(-1, 2)
    return Features(points, descriptors.astype(np.uint8))


def matches(first: Features, second: Features) -> tuple[np.ndarray, np.ndarray]:
    """The (N, 2) positions, in each picture, of the features whose best match is plainly better than their next."""
    if len(second.points) < 2:
        return first.points[:0], first.points[:0]
    one = first.descriptors.astype(np.float32)
    other = second.descriptors.astype(np.float32)
    # Squared distances, less the term that is the same all along a row.
    distances = (other**2).sum(axis=1) - 2 * one @ other.T
    row_terms = (one**2).sum(axis=1)
    rows = np.arange(len(one))
    best = distances.argmin(axis=1)
    to_best = distances[rows, best] + row_terms
    distances[rows, best] = np.inf
    to_next = distances.min(axis=1) + row_terms
    sure = to_best < TUNING.ratio**2 * to_next
    return first.points[sure], second.points[best[sure]]


def plane_between(first: np.ndarray, second: np.ndarray, tolerance: float = TUNING.tolerance) -> np.ndarray | None:
    """The 3x3 homography that most (N, 2) matches agree on, if enough do."""
    if len(first) < TUNING.fewest_inliers:
        return None
    plane, inliers = cv2.findHomography(first, second, cv2.RANSAC, tolerance)
    return plane if plane is not None and inliers.sum() >= TUNING.fewest_inliers else None
