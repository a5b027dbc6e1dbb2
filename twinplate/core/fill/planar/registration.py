"""Region-based registration (section III-A.3): each large region of a source gets a homography of its own."""

from typing import NamedTuple

import cv2
import numpy as np

from twinplate.core.fitting import robust_least_squares
from twinplate.core.geometry import gradients, transform, values_at
from twinplate.core.motion import features, klt


class Registering(NamedTuple):
    """Levels are 8-bit."""

    smallest_region: float = 0.25
    """As a share of the frame. A smaller one has too few features for a homography."""
    segmented_side: int = 128
    """Pixels. Regions that large need no finer picture, and mean shift is slow."""
    mean_shift_radii: tuple[int, int] = (6, 14)
    """In those pixels and in levels of CIELAB: wide enough to flatten texture."""
    grouping: tuple[float, int, int] = (0.01, 30, 20)
    """The blur, threshold and least pixels of the graph segmentation. They are low, as it need only label the modes."""
    determinants: tuple[float, float] = (0.7, 3.0)
    """The paper's test: a homography outside this range is a failed fit."""
    least_slope: float = 2
    """Levels a pixel. Flatter pixels say nothing of alignment."""
    most_pixels: int = 4000
    """Of a region, to refine its homography on. More would add only time."""
    fewest_pixels: int = 100
    """A region with no more is not refined."""
    fewest_seen: int = 50
    """Nor is one with fewer that fall on the target."""
    worst_miss: float = 20
    """Levels. All larger errors are equally wrong, so that an occluder does not choose the homography."""
    steps: int = 5
    """Of refinement, which starts within about a pixel."""
    damping: float = 1e4
    """Holds still the terms that a region's texture leaves open."""
    tolerance: float = 1
    """Levels that no pixel is blamed for."""
    leniency: float = 2
    """A pixel counts half if it misses by so many times the median."""
    corner_cell: int = 9
    """Pixels that have one corner between them, for the rigid fallback."""


TUNING = Registering()

_TERMS = 8
"""Of a homography."""


def _borders(labels: np.ndarray) -> np.ndarray:
    """(labels, labels): whether two touch."""
    count = labels.max() + 1
    touching = np.zeros((count, count), bool)
    touching[labels[:, 1:], labels[:, :-1]] = True
    touching[labels[1:], labels[:-1]] = True
    return touching | touching.T


def _merged(labels: np.ndarray, lab: np.ndarray) -> np.ndarray:
    """The labels, with each small region joined to the neighbour that is nearest in colour, the smallest first."""
    touching = _borders(labels)
    area = np.bincount(labels.ravel()).astype(float)
    colour_sum = np.column_stack([np.bincount(labels.ravel(), plane.ravel()) for plane in cv2.split(lab)])
    merged_into = np.arange(len(area))
    while area.min() < TUNING.smallest_region * labels.size:
        small = area.argmin()
        colour = colour_sum / area[:, None]
        small_area = area[small]
        area[small] = np.inf  # It is gone.
        neighbours = touching[small] & np.isfinite(area)
        host = np.where(neighbours, np.linalg.norm(colour - colour[small], axis=1), np.inf).argmin()
        area[host] += small_area
        colour_sum[host] += colour_sum[small]
        touching[host] = touching[:, host] = touching[host] | touching[small]
        merged_into[merged_into == small] = host
    _, renumbered = np.unique(merged_into, return_inverse=True)
    return renumbered[labels]


def regions(rgb: np.ndarray) -> np.ndarray:
    """(height, width) uint8 labels for an 8-bit picture: its mean-shift modes, joined until all are large."""
    size = rgb.shape[1::-1]
    scale = min(TUNING.segmented_side / max(size), 1)
    small_size = [max(round(side * scale), 1) for side in size]
    lab = cv2.cvtColor(cv2.resize(rgb, small_size, interpolation=cv2.INTER_AREA), cv2.COLOR_RGB2Lab)
    modes = cv2.pyrMeanShiftFiltering(lab, *TUNING.mean_shift_radii, maxLevel=0)
    labels = cv2.ximgproc.segmentation.createGraphSegmentation(*TUNING.grouping).processImage(modes)
    return cv2.resize(_merged(labels, modes).astype(np.uint8), size, interpolation=cv2.INTER_NEAREST_EXACT)


def is_plausible(homography: np.ndarray) -> bool:
    least, most = TUNING.determinants
    return bool(least <= np.linalg.det(homography / homography[-1, -1]) <= most)


def region_planes(labels: np.ndarray, source: np.ndarray, target: np.ndarray) -> dict[int, np.ndarray]:
    """From matched (N, 2) positions, the 3x3 homography to the target of each region that has a plausible one."""
    owner = values_at(labels, source)
    planes = {n: features.plane_between(source[owner == n], target[owner == n]) for n in range(labels.max() + 1)}
    return {region: plane for region, plane in planes.items() if plane is not None and is_plausible(plane)}


def _refined(
    plane: np.ndarray, source: np.ndarray, slopes: list[np.ndarray], target: np.ndarray, pixels: np.ndarray
) -> np.ndarray:
    """By inverse compositional Lucas-Kanade, on the source's pixels with these flat indices."""
    side = max(source.shape)
    from_unit = np.diag([side, side, 1])
    y, x = np.unravel_index(pixels, source.shape)
    u = x / side
    v = y / side
    gx, gy = (slope.flat[pixels] for slope in slopes)
    along = -(gx * u + gy * v)
    design = np.column_stack([gx * u, gx * v, gx, gy * u, gy * v, gy, along * u, along * v]) * side
    for _ in range(TUNING.steps):
        places = transform(plane, np.column_stack([x, y])).astype(np.float32)
        found = cv2.remap(target, places[None], None, cv2.INTER_LINEAR, borderValue=np.nan).ravel()
        miss = found - source.flat[pixels]
        seen = np.isfinite(miss)
        if seen.sum() < TUNING.fewest_seen:
            break
        step, _ = robust_least_squares(
            design[seen],
            miss[seen],
            stiffness=np.full(_TERMS, TUNING.damping),
            tolerance=TUNING.tolerance,
            rounds=1,
            start=np.zeros(_TERMS),
            leniency=TUNING.leniency,
        )
        update = np.eye(3) + np.append(step, 0).reshape(3, 3)
        plane = plane @ from_unit @ np.linalg.inv(update) @ np.linalg.inv(from_unit)
    return plane


def polished(
    planes: dict[int, np.ndarray], labels: np.ndarray, source: np.ndarray, target: np.ndarray
) -> dict[int, np.ndarray]:
    """Give each region whichever homography fits its pixels best, and then fit that to them.

    A region such as a road has its few features along one edge, and their homography is wild elsewhere.
    The pictures are float32 grey up to 255, NaN where hidden.
    """
    if not planes:
        return {}
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    slopes = gradients(source)
    textured = np.nan_to_num(cv2.magnitude(*slopes)) > TUNING.least_slope
    candidates = list(planes.values())
    misses = [
        np.abs(cv2.warpPerspective(target, plane, source.shape[::-1], flags=flags, borderValue=np.nan) - source)
        for plane in candidates
    ]
    result = {}
    for region in range(labels.max() + 1):
        pixels = np.flatnonzero((labels == region) & textured)
        pixels = pixels[:: len(pixels) // TUNING.most_pixels + 1]
        errors = [np.fmin(miss.flat[pixels], TUNING.worst_miss).sum() for miss in misses]
        plane = candidates[np.argmin(errors)]
        if len(pixels) > TUNING.fewest_pixels:
            plane = _refined(plane, source, slopes, target, pixels)
        if is_plausible(plane):
            result[region] = plane
    return result


def rigid_plane(source: np.ndarray, target: np.ndarray, allowed: np.ndarray) -> np.ndarray:
    """The fallback: the 3x3 shift and turn between two 8-bit grey pictures, from Lucas-Kanade tracks."""
    points = klt.peaks(klt.corner_strength(source), TUNING.corner_cell, allowed)
    moved, kept = klt.follow(source, target, points)
    if kept.sum() <= 2:
        return np.eye(3)
    similarity, inliers = cv2.estimateAffinePartial2D(points[kept], moved[kept])
    if similarity is None:
        return np.eye(3)
    before, after = (places[kept][inliers.ravel() > 0].mean(axis=0) for places in (points, moved))
    x_axis, y_axis, _ = similarity.T
    turn = np.column_stack([x_axis, y_axis]) / max(np.hypot(*x_axis), 1e-9)
    return np.vstack([np.column_stack([turn, after - turn @ before]), (0, 0, 1)])
