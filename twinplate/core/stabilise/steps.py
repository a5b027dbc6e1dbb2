"""The camera's motion from each frame to the one before."""

from __future__ import annotations

import numpy as np
from msgspec import Struct

from twinplate.core.geometry import Box, transform
from twinplate.core.motion.camera import evenly_spread
from twinplate.core.motion.layers import layers_of
from twinplate.core.motion.pairs import paired
from twinplate.core.motion.poses import fit_step
from twinplate.core.stabilise.warps import KNOTS

FEWEST_CORNERS = 8
ROUGH = 200_000
"""Pixels."""
NEAR = 2.5
"""Pixels by which a corner may miss the background's plane and still count, since a rolling shutter bends that."""


class Steps(Struct, frozen=True, eq=False):
    """One row for each frame."""

    matrices: np.ndarray
    wobbles: np.ndarray
    """(frames, 2, KNOTS, 2): how much farther than that each scan line moved, by its left and its right half."""
    cuts: np.ndarray
    """Whether the frame has nothing in common with the one before."""

    @classmethod
    def joined(cls, parts: list[Steps]) -> Steps:
        return cls(*(np.concatenate([getattr(part, name) for part in parts]) for name in cls.__struct_fields__))

    def scenes(self) -> list[slice]:
        """The runs of frames between cuts."""
        starts = [0, *(np.flatnonzero(self.cuts[1:]) + 1).tolist()]
        return [slice(start, end) for start, end in zip(starts, [*starts[1:], len(self.cuts)], strict=True)]


def by_scan_line(rows: np.ndarray, vectors: np.ndarray, weights: np.ndarray, spread: float) -> np.ndarray:
    """Equation A.14: (KNOTS, 2) Gaussian mixtures of vectors, whose rows and spread are shares of the height."""
    shares = weights * np.exp(-0.5 * ((np.linspace(0, 1, KNOTS)[:, None] - rows) / spread) ** 2)
    return shares @ vectors / (shares.sum(axis=1, keepdims=True) + 1e-12)


def step_between(grey: np.ndarray, previous: np.ndarray) -> Steps:
    """By the plane that lies all around, so that a large mover cannot take over."""
    nothing = np.zeros(grey.shape, bool)
    box = Box.of(grey.shape[::-1])
    points, moved, cut = paired(grey, nothing, previous, nothing, rough=grey.size > ROUGH)
    matrix = np.eye(3)
    wobble = np.zeros((2, KNOTS, 2))
    if not cut and len(points) >= FEWEST_CORNERS:
        points, moved = (places[evenly_spread(points)] for places in (points, moved))
        behind = np.hypot(*(transform(layers_of(points, moved, box, 1).planes[0], points) - moved).T) < NEAR
        if behind.sum() >= FEWEST_CORNERS:
            points = points[behind]
            moved = moved[behind]
            matrix = fit_step(points, moved, "homography")[0]
            misses = moved - transform(matrix, points)
            trust = 1 / (1 + (misses**2).sum(axis=1))
            left = points[:, 0] < box.x1 / 2
            wobble[:] = [by_scan_line(points[:, 1] / box.y1, misses, trust * half, 0.06) for half in (left, ~left)]
    return Steps(matrix[None], wobble[None], np.array([cut]))
