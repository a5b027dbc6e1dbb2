"""Region-based registration (section III-A.3): each large region of a source gets a homography of its own."""

from __future__ import annotations

import cv2
import numpy as np

from twinplate.core.fitting import robust_least_squares
from twinplate.core.geometry import transform, values_at
from twinplate.core.motion import features, klt

SMALLEST_REGION = 0.25
"""As a share of the frame."""
DETERMINANTS = (0.7, 3.0)
SEGMENTED_SIDE = 128
SAMPLES = 4000
STEPS = 5


def _borders(labels: np.ndarray) -> np.ndarray:
    pairs = np.hstack([[labels[:, 1:].ravel(), labels[:, :-1].ravel()], [labels[1:].ravel(), labels[:-1].ravel()]])
    touching = np.zeros((labels.max() + 1,) * 2, bool)
    touching[pairs[0], pairs[1]] = touching[pairs[1], pairs[0]] = True
    return touching


def regions(rgb: np.ndarray) -> np.ndarray:
    """uint8 labels: mean-shift modes, with each small one joined to the neighbour that is nearest in colour."""
    scale = min(SEGMENTED_SIDE / max(rgb.shape), 1)
    size = max(round(rgb.shape[1] * scale), 1), max(round(rgb.shape[0] * scale), 1)
    lab = cv2.cvtColor(cv2.resize(rgb, size, interpolation=cv2.INTER_AREA), cv2.COLOR_RGB2Lab)
    modes = cv2.pyrMeanShiftFiltering(lab, 6, 14, maxLevel=0)
    labels = cv2.ximgproc.segmentation.createGraphSegmentation(0.01, 30, 20).processImage(modes)
    touching = _borders(labels)
    area = np.bincount(labels.ravel()).astype(float)
    colour = np.column_stack([np.bincount(labels.ravel(), plane.ravel()) for plane in cv2.split(modes)])
    owner = np.arange(len(area))
    while area[small := int(area.argmin())] < SMALLEST_REGION * labels.size:
        apart = np.linalg.norm(colour / area[:, None] - colour[small] / area[small], axis=1)
        host = int(
            np.where(touching[small] & np.isfinite(area) & (np.arange(len(area)) != small), apart, np.inf).argmin()
        )
        area[host] = area[host] + area[small]
        colour[host] = colour[host] + colour[small]
        area[small] = np.inf
        touching[host] = touching[:, host] = touching[host] | touching[small]
        owner[owner == small] = host
    numbered = np.unique(owner, return_inverse=True)[1][labels].astype(np.uint8)
    return cv2.resize(numbered, rgb.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT)


def is_plausible(homography: np.ndarray) -> bool:
    return bool(DETERMINANTS[0] <= np.linalg.det(homography / homography[2, 2]) <= DETERMINANTS[1])


def region_planes(labels: np.ndarray, source: np.ndarray, target: np.ndarray) -> dict[int, np.ndarray]:
    """From matched (N, 2) positions, the homography to the target of each region that has a plausible one."""
    owner = values_at(labels, source)
    planes = {n: features.plane_between(source[owner == n], target[owner == n]) for n in range(labels.max() + 1)}
    return {region: plane for region, plane in planes.items() if plane is not None and is_plausible(plane)}


def polished(
    planes: dict[int, np.ndarray], labels: np.ndarray, source: np.ndarray, target: np.ndarray
) -> dict[int, np.ndarray]:
    """Give each region whichever homography fits its pixels best, and then fit that to them.

    A region such as a road has its few features along one edge, and their homography is wild elsewhere.
    The pictures are float32 grey, NaN where hidden.
    """
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    size = source.shape[::-1]
    slopes = [cv2.Sobel(source, cv2.CV_32F, x, 1 - x, ksize=1, scale=0.5) for x in (1, 0)]
    steepness = np.nan_to_num(cv2.magnitude(*slopes))
    result = {}
    candidates = [
        (p, np.abs(cv2.warpPerspective(target, p, size, flags=flags, borderValue=np.nan) - source))
        for p in planes.values()
    ]
    for region in range(labels.max() + 1 if planes else 0):
        own = np.flatnonzero((labels == region) & (steepness > 2))
        own = own[:: len(own) // SAMPLES + 1]
        plane = min(candidates, key=lambda one: np.fmin(one[1].flat[own], 20).sum())[0]
        y, x = np.divmod(own, size[0])
        u = x / max(size)
        v = y / max(size)
        gx = slopes[0].flat[own]
        gy = slopes[1].flat[own]
        along = -(gx * u + gy * v)
        design = np.column_stack([gx * u, gx * v, gx, gy * u, gy * v, gy, along * u, along * v]) * max(size)
        for _ in range(STEPS if len(own) > 100 else 0):  # Inverse compositional Lucas-Kanade.
            places = transform(plane, np.column_stack([x, y])).astype(np.float32)[None]
            miss = cv2.remap(target, places, None, cv2.INTER_LINEAR, borderValue=np.nan)[0] - source.flat[own]
            if (seen := np.isfinite(miss)).sum() < 50:
                break
            step, _ = robust_least_squares(
                design[seen],
                miss[seen],
                stiffness=np.full(8, 1e4),
                tolerance=1,
                rounds=1,
                start=np.zeros(8),
                leniency=2,
            )
            unit = np.diag([max(size), max(size), 1])
            plane = plane @ unit @ np.linalg.inv(np.eye(3) + np.append(step, 0).reshape(3, 3)) @ np.linalg.inv(unit)
        if is_plausible(plane):
            result[region] = plane
    return result


def rigid_plane(source: np.ndarray, target: np.ndarray, allowed: np.ndarray) -> np.ndarray:
    """The fallback: a shift and a turn between two grey pictures, from Lucas-Kanade tracks."""
    points = klt.peaks(klt.corner_strength(source), 9, allowed)
    moved, kept = klt.follow(source, target, points)
    similar, inliers = cv2.estimateAffinePartial2D(points[kept], moved[kept]) if kept.sum() > 2 else (None, None)
    if similar is None or inliers is None:
        return np.eye(3)
    before, after = (places[kept][inliers.ravel() > 0].mean(axis=0) for places in (points, moved))
    turn = similar[:, :2] / max(np.hypot(*similar[:, 0]), 1e-9)
    return np.vstack([np.column_stack([turn, after - turn @ before]), (0, 0, 1)])
