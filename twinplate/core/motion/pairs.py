"""Corners matched between two pictures, of which parts are hidden."""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np

from twinplate.core.geometry import Box, dilated, values_at
from twinplate.core.motion import klt
from twinplate.core.motion.flow import dense_flow

CUT = 0.08
"""Two pictures have nothing in common if less than this share of one's corners is found in the other."""
SCOUTS, FARTHEST = 24, 56
"""So many of the corners that were lost search so many pixels around for a motion that the flow missed."""


class Pairs(NamedTuple):
    points: np.ndarray
    moved: np.ndarray
    cut: bool
    """Whether the pictures have nothing in common."""


def _common_shifts(first: np.ndarray, second: np.ndarray, points: np.ndarray) -> list[np.ndarray]:
    """Up to two shifts that several of these points have."""
    first = cv2.pyrDown(first)
    second = cv2.pyrDown(second)
    whole = Box.of(first.shape[::-1])
    shifts = []
    for x, y in (points[:: len(points) // SCOUTS + 1] / 2).astype(int).tolist():
        patch = Box.of((1, 1), x, y).grown(5) & whole
        reach = patch.grown(FARTHEST // 2) & whole
        scores = cv2.matchTemplate(second[reach.slices], first[patch.slices], cv2.TM_SQDIFF)
        shifts.append(2 * (np.add(cv2.minMaxLoc(scores)[2], reach[:2]) - patch[:2]))
    left = np.array(shifts).reshape(-1, 2)
    found = list[np.ndarray]()
    while len(left) and len(found) < 2:
        alike = np.abs(left[:, None] - left).max(axis=2) <= 2
        group = alike[alike.sum(axis=1).argmax()]
        if group.sum() < 3:
            break
        found.append(left[group].mean(axis=0))
        left = left[~group]
    return found


def paired(
    first: np.ndarray, first_hidden: np.ndarray, second: np.ndarray, second_hidden: np.ndarray, *, rough: bool = False
) -> Pairs:
    """The pictures are 8-bit grey, and smooth where they are hidden. `rough` is quicker, but loses small movers."""
    points = klt.peaks(klt.corner_strength(first), 15 if rough else 9, ~dilated(first_hidden, 5))
    unseen = dilated(second_hidden, 5)

    def followed(some: np.ndarray, shifts: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        moved, kept = klt.follow(first, second, some, some + shifts)
        kept &= ~values_at(unseen, moved)
        # Wide patches, since any small one finds its like somewhere by chance.
        return moved, kept, kept & (klt.likeness(klt.patches(first, some, 3), klt.patches(second, moved, 3)) > 0.85)

    moved, kept, sure = followed(points, values_at(dense_flow(first, second, rough=rough), points))
    for shift in _common_shifts(first, second, points[~sure & ~values_at(unseen, moved)]):
        again, _, found = followed(points[~sure], shift)
        regained = np.flatnonzero(~sure)[found]
        moved[regained] = again[found]
        kept[regained] = True
        sure[regained] = True
    return Pairs(points[kept], moved[kept], bool(len(points) >= 30 and sure.sum() < CUT * len(points)))
