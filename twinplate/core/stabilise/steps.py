"""The camera's motion from each frame to the one before."""

from typing import NamedTuple

import numpy as np
from msgspec import Struct

from twinplate.core.geometry import Box, transform
from twinplate.core.motion.camera import evenly_spread
from twinplate.core.motion.layers import layers_of
from twinplate.core.motion.pairs import paired
from twinplate.core.motion.poses import fit_step
from twinplate.core.stabilise.warps import KNOTS


class StepFitting(NamedTuple):
    fewest_corners: int = 8
    """With fewer, a fit is mostly noise, and the camera is taken to rest."""
    rough_above: int = 50_000
    """Pictures of more pixels are matched roughly, since only one corner in each cell of a grid is kept."""
    plane_tolerance: float = 2.5
    """Pixels by which a corner may miss the background's plane and still count, since a rolling shutter bends that."""
    wobble_spread: float = 0.06
    """The share of the height over which residuals are averaged: about the gap between two knots."""


TUNING = StepFitting()


class Steps(Struct, frozen=True, eq=False):
    """One row for each frame."""

    matrices: np.ndarray
    """(frames, 3, 3): from each frame's pixels to those of the one before."""
    wobbles: np.ndarray
    """(frames, 2, KNOTS, 2): how much farther than that each scan line moved, by its left and its right half."""
    cuts: np.ndarray
    """(frames,): whether the frame has nothing in common with the one before."""

    @classmethod
    def joined(cls, parts: list[Steps]) -> Steps:
        return cls(*(np.concatenate([getattr(part, name) for part in parts]) for name in cls.__struct_fields__))

    def scenes(self) -> list[slice]:
        """The runs of frames between cuts."""
        starts = [0, *(np.flatnonzero(self.cuts[1:]) + 1).tolist()]
        return [slice(start, end) for start, end in zip(starts, [*starts[1:], len(self.cuts)], strict=True)]


def by_scan_line(rows: np.ndarray, vectors: np.ndarray, weights: np.ndarray, spread: float) -> np.ndarray:
    """Equation A.14: (KNOTS, 2) Gaussian mixtures of (N, 2) vectors, whose rows and spread are shares of the height."""
    gaps = np.linspace(0, 1, KNOTS)[:, None] - rows
    shares = weights * np.exp(-0.5 * (gaps / spread) ** 2)
    return shares @ vectors / (shares.sum(axis=1, keepdims=True) + 1e-12)


def _on_background(points: np.ndarray, moved: np.ndarray, frame: Box) -> np.ndarray:
    """Indices of evenly spread corners on the plane that lies all around, so that a large mover cannot take over."""
    spread = evenly_spread(points)
    background = layers_of(points[spread], moved[spread], frame, 1).planes[0]
    misses = np.hypot(*(transform(background, points[spread]) - moved[spread]).T)
    return spread[misses < TUNING.plane_tolerance]


def _wobble(points: np.ndarray, residuals: np.ndarray, frame: Box) -> np.ndarray:
    x, y = points.T
    trust = 1 / (1 + (residuals**2).sum(axis=1))
    left = x < frame.x1 / 2
    halves = [by_scan_line(y / frame.y1, residuals, trust * half, TUNING.wobble_spread) for half in (left, ~left)]
    return np.array(halves)


def step_between(grey: np.ndarray, previous: np.ndarray) -> Steps:
    """The one step from an 8-bit (height, width) picture to the one before."""
    nothing = np.zeros(grey.shape, bool)
    frame = Box.of(grey.shape[::-1])
    points, moved, cut = paired(grey, nothing, previous, nothing, rough=grey.size > TUNING.rough_above)
    matrix = np.eye(3)
    wobble = np.zeros((2, KNOTS, 2))
    if not cut and len(points) >= TUNING.fewest_corners:
        chosen = _on_background(points, moved, frame)
        points = points[chosen]
        moved = moved[chosen]
        if len(points) >= TUNING.fewest_corners:
            matrix, _ = fit_step(points, moved, "perspective")
            wobble = _wobble(points, moved - transform(matrix, points), frame)
    return Steps(matrix[None], wobble[None], np.array([cut]))
