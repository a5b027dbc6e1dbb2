"""Motion under a hole, completed from the pixels around it."""

from __future__ import annotations

import cv2
import numpy as np
from msgspec import Struct

from twinplate.core.fill.site import Holed
from twinplate.core.fill.smoothing import smoothed_over
from twinplate.core.fill.window import Window
from twinplate.core.geometry import Box, coverage, dilated, transform, translation
from twinplate.core.media.pixels import Tone
from twinplate.core.motion import klt
from twinplate.core.motion.flow import at, dense_flow
from twinplate.core.motion.masked_flow import masked_flow

CUT = 0.08
"""Two pictures have nothing in common if less than this share of one's corners is found in the other."""


class Field(Struct, frozen=True, eq=False):
    """The motion of a window of one picture into another."""

    window: Window
    plane: np.ndarray
    """The homography that explains most of it."""
    flow: np.ndarray
    """In pixels of the frame."""
    miss: np.ndarray
    """The local error of the match in 8-bit levels; large where there was nothing to match."""
    cut: bool
    """Whether the pictures have nothing in common."""

    def places(self, box: Box) -> np.ndarray:
        """Where each pixel of a box goes."""
        return box.grid() + self.window.enlarged(self.flow, box)

    def departure(self) -> np.ndarray:
        """The flow less the plane's."""
        grid = self.window.grid()
        return grid + self.flow - cv2.perspectiveTransform(grid, self.plane)


def _read(window: Window, picture: Holed, tone: Tone) -> tuple[np.ndarray, np.ndarray]:
    """The grey picture, and where it is hidden."""
    hidden = window.reduced((coverage(picture.hole, window.box) > 0) * np.uint8(255)) > 0
    return window.reduced(tone.grey(picture.pixels[window.box.slices])), hidden


def _matches(source: Holed, target: Holed, near: Box, tone: Tone) -> tuple[np.ndarray, np.ndarray, bool, int]:
    frame = Box.of(source.pixels.shape[1::-1])
    window = Window.over(near.grown(max(frame.size) // 5) & frame)
    (first, first_hidden), (second, second_hidden) = _read(window, source, tone), _read(window, target, tone)
    first, second = smoothed_over(first, first_hidden), smoothed_over(second, second_hidden)
    points = klt.peaks(klt.corner_strength(first), 9, ~dilated(first_hidden, 5))
    moved, kept = klt.follow(first, second, points, points + at(dense_flow(first, second), points))
    kept &= ~at(dilated(second_hidden, 5), moved)
    # Wide patches, since any small one finds its like somewhere by chance.
    alike = kept & (klt.likeness(klt.patches(first, points, 3), klt.patches(second, moved, 3)) > 0.85)
    cut = len(points) >= 30 and alike.sum() < CUT * len(points)
    return transform(window.to_frame, points[kept]), transform(window.to_frame, moved[kept]), bool(cut), window.step


def _plane(points: np.ndarray, moved: np.ndarray, near: Box, tolerance: float) -> np.ndarray:
    """The plane that best explains the motion around a box."""
    if not len(points):
        return np.eye(3)
    outside = np.maximum(np.maximum(near[:2] - points, points - near[2:]), 0)
    nearest = np.argsort(np.hypot(*outside.T), kind="stable")[: max(60, np.count_nonzero(outside.max(axis=1) == 0))]
    points, moved = points[nearest], moved[nearest]
    shift = np.median(moved - points, axis=0)
    matrix = cv2.findHomography(points, moved, cv2.USAC_MAGSAC, tolerance)[0] if len(points) >= 12 else None
    if matrix is not None and np.abs(transform(matrix, near.corners) - near.corners - shift).max() < 0.3 * max(
        near.size
    ):
        return matrix
    return translation(*shift)


def completed_motion(source: Holed, target: Holed, box: Box, tone: Tone) -> Field:
    """The motion of a box and its surroundings. The object and the hole's edge are never looked at."""
    frame = Box.of(source.pixels.shape[1::-1])
    near = box.grown(max(24, min(box.size) // 4)) & frame
    points, moved, cut, step = _matches(source, target, near, tone)
    plane, window = _plane(points, moved, near, step), Window.over(near)
    grid, residual = window.grid(), np.zeros((*window.shape, 2), np.float32)
    miss = np.full(window.shape, np.nan, np.float32)
    reach = Box.around(transform(plane, near.corners)).grown(32 * window.step) & frame
    if min(reach.size) >= window.step and not cut:
        far = Window.over(reach, window.step)
        first, second = (
            np.where(hidden, np.nan, grey).astype(np.float32)
            for grey, hidden in (_read(window, source, tone), _read(far, target, tone))
        )

        def warped(places: np.ndarray) -> np.ndarray:
            there = cv2.perspectiveTransform(places, np.linalg.inv(far.to_frame) @ plane)
            return cv2.remap(second, there, None, cv2.INTER_LINEAR, borderValue=np.nan)

        residual = window.step * masked_flow(first, warped(grid))
        miss = np.abs(warped(grid + residual) - first)
    seen = np.isfinite(miss)
    miss = (cv2.blur(np.where(seen, miss, 0), (5, 5)) + 0.4) / (cv2.blur(seen.astype(np.float32), (5, 5)) + 0.02)
    return Field(window, plane, cv2.perspectiveTransform(grid + residual, plane) - grid, miss, cut)
