"""Motion under a hole, completed from the pixels around it."""

from __future__ import annotations

import cv2
import numpy as np
from msgspec import Struct

from twinplate.core.fill.analysis_window import AnalysisWindow
from twinplate.core.fill.layer_assignment import Trial, owners_of
from twinplate.core.fill.membrane import smoothed_over
from twinplate.core.fill.sources import Holed
from twinplate.core.geometry import Box, coverage, transform
from twinplate.core.media.pixels import Tone
from twinplate.core.motion.layers import Layers, layers_of
from twinplate.core.motion.masked_flow import masked_flow
from twinplate.core.motion.pairs import paired

UNSEEN = 20
COARSEST_FRAME = 640
"""However far holes are spread, motion is measured as finely as in a frame of so many pixels a side."""


class Corners(Struct, frozen=True, eq=False):
    """Points of one picture, and where they are in another to within `tolerance` pixels."""

    points: np.ndarray
    moved: np.ndarray
    tolerance: int
    cut: bool

    def reversed(self) -> Corners:
        return Corners(self.moved, self.points, self.tolerance, self.cut)


class MotionField(Struct, frozen=True, eq=False):
    """The motion of a window of one picture into another."""

    window: AnalysisWindow
    layers: Layers
    owners: np.ndarray
    """A bit for each layer that a pixel moves with."""
    flow: np.ndarray
    """In pixels of the frame."""
    miss: np.ndarray
    """The local error of the match in 8-bit levels; large where there was nothing to match."""
    cut: bool
    """Whether the pictures have nothing in common."""

    def places(self, window: AnalysisWindow) -> np.ndarray:
        """Where each pixel of another window goes."""
        return window.grid() + self.window.resampled(self.flow, window)

    def departure(self, places: np.ndarray) -> np.ndarray:
        """The flow at (N, 2) positions, less the background's."""
        planar = cv2.perspectiveTransform(places[None], self.layers.planes[0])[0] if len(places) else places
        return places + self.window.values_at(self.flow, places) - planar

    def moves_with(self, layer: int, places: np.ndarray) -> np.ndarray:
        """Whether the pixels at these positions belong to a layer. The background has all that it could explain."""
        return self.window.values_at(self.owners, places) & (1 << layer | 1) == 1 << layer


def _read(window: AnalysisWindow, picture: Holed, tone: Tone) -> tuple[np.ndarray, np.ndarray]:
    """The grey picture, and where it is hidden."""
    hidden = window.reduced((coverage(picture.hole, window.box) > 0) * np.uint8(255)) > 0
    return window.reduced(tone.grey(picture.pixels[window.box.slices])), hidden


def _window(box: Box, frame: Box) -> AnalysisWindow:
    return AnalysisWindow.over(box, min(AnalysisWindow.over(box).step, -(-max(frame.size) // COARSEST_FRAME)))


def _near(box: Box, frame: Box) -> Box:
    return box.grown(max(24, min(box.size) // 4)) & frame


def corners_around(source: Holed, target: Holed, box: Box, tone: Tone) -> Corners:
    frame = Box.of(source.pixels.shape[1::-1])
    window = _window(_near(box, frame).grown(max(frame.size) // 5) & frame, frame)
    first, first_hidden = _read(window, source, tone)
    second, second_hidden = _read(window, target, tone)
    pairs = paired(
        smoothed_over(first, first_hidden), first_hidden, smoothed_over(second, second_hidden), second_hidden
    )
    points, moved = (transform(window.to_frame, places) for places in pairs[:2])
    return Corners(points, moved, window.step, pairs.cut)


def _local_miss(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    miss = np.abs(second - first)
    seen = np.isfinite(miss)
    total, share = (cv2.blur(x, (5, 5)) for x in (np.where(seen, miss, 0), seen.astype(np.float32)))
    return np.where(share > 0.1, total / (share + 1e-6), np.nan)


def completed_motion(
    source: Holed, target: Holed, box: Box, tone: Tone, corners: Corners | None = None, *, stereo: bool
) -> MotionField:
    """The motion of a box and its surroundings. The object and the hole's edge are never looked at."""
    frame = Box.of(source.pixels.shape[1::-1])
    near = _near(box, frame)
    corners = corners or corners_around(source, target, box, tone)
    layers = layers_of(corners.points, corners.moved, near, corners.tolerance)
    cut = corners.cut
    near = near.grown(round(layers.haste)) & frame  # A fast layer needs room to be seen in both pictures.
    window = _window(near, frame)
    plane = layers.planes[0]
    grid = window.grid()
    reach = Box.around(transform(plane, near.corners)).grown(32 * window.step) & frame
    if cut or min(reach.size) < window.step:
        owners = np.ones(window.shape, np.uint8)
        miss = np.full(window.shape, UNSEEN, np.float32)
        return MotionField(window, layers, owners, cv2.perspectiveTransform(grid, plane) - grid, miss, cut)
    far = AnalysisWindow.over(reach, window.step)
    first, second = (
        np.where(hidden, np.nan, grey).astype(np.float32)
        for grey, hidden in (_read(window, source, tone), _read(far, target, tone))
    )

    def warped(flow: np.ndarray) -> np.ndarray:
        """The target, by a flow in the window's pixels and then by the background's plane."""
        there = cv2.perspectiveTransform(grid + window.step * flow, np.linalg.inv(far.to_frame) @ plane)
        return cv2.remap(second, there, None, cv2.INTER_LINEAR, borderValue=np.nan)

    def tried(flow: np.ndarray) -> Trial:
        return Trial(flow * (window.step / layers.tolerance), _local_miss(first, warped(flow)))

    rigid = [(cv2.perspectiveTransform(grid, np.linalg.inv(plane) @ own) - grid) / window.step for own in layers.planes]
    residual = masked_flow(first, warped(rigid[0]), guesses=rigid[1:], stereo=stereo)
    free = tried(residual)
    flow = cv2.perspectiveTransform(grid + window.step * residual, plane) - grid
    owners = owners_of(first, [tried(own) for own in rigid], free)
    return MotionField(window, layers, owners, flow, np.nan_to_num(free.miss, nan=UNSEEN), cut)
