"""Motion under a hole, completed from the pixels around it."""

import math
from typing import NamedTuple

import cv2
import numpy as np
from msgspec import Struct

from twinplate.core.fill.flow.layer_assignment import Trial, owners_of
from twinplate.core.fill.light_jumps import equally_lit, light_jump
from twinplate.core.fill.pixels.analysis_window import AnalysisWindow
from twinplate.core.fill.pixels.membrane import smoothed_over
from twinplate.core.fill.plates import Masked
from twinplate.core.geometry import Box, coverage, transform
from twinplate.core.media.pixels import Tone
from twinplate.core.motion.layers import Layers, layers_of
from twinplate.core.motion.masked_flow import masked_flow
from twinplate.core.motion.pairs import paired

UNMATCHED = 20
"""The error, in 8-bit levels, that is recorded where there was nothing to match."""


class FlowCompletion(NamedTuple):
    coarsest_frame: int = 640
    """However far holes are spread, motion is measured as finely as in a frame of so many pixels a side."""
    least_surround: int = 18
    """Pixels around a hole in which flow is measured, so that even a small one has texture to go by."""
    surround_divisor: int = 4
    """A large hole gets its shorter side over this."""
    corner_divisor: int = 5
    """Corners are matched the frame's side over this farther out, since planes need a wide base."""
    stray: int = 32
    """Pixels of a window by which the flow may leave the background's plane and still find its target."""
    error_side: int = 5
    """Matching errors are averaged over such a square, as single pixels are noisy."""
    least_seen: float = 0.1
    """The share of that square which must be visible for its error to mean anything."""
    layer_spacing: int = 2
    """Layers are told apart at one pixel in so many each way."""


TUNING = FlowCompletion()


class CornerPairs(Struct, frozen=True, eq=False):
    """(N, 2) points of one picture, and where they are in another to within `tolerance` pixels."""

    points: np.ndarray
    moved: np.ndarray
    tolerance: int
    cut: bool
    light_jump: bool

    def reversed(self) -> CornerPairs:
        return CornerPairs(self.moved, self.points, self.tolerance, self.cut, self.light_jump)


class MotionField(Struct, frozen=True, eq=False):
    """The motion of a window of one picture into another. Its arrays cover that window."""

    window: AnalysisWindow
    layers: Layers
    membership: np.ndarray
    """A bit for each layer that a pixel moves with."""
    flow: np.ndarray
    """In pixels of the frame."""
    miss: np.ndarray
    """The local error of the match in 8-bit levels, or `UNMATCHED`."""
    cut: bool
    """Whether the pictures have nothing in common."""
    light_jump: bool
    """Whether their light is quite different, in which case they were made alike to be matched."""

    @property
    def background(self) -> np.ndarray:
        """The 3x3 map of the layer that lies all around."""
        return self.layers.planes[0]

    def flow_at(self, places: np.ndarray) -> np.ndarray:
        """At (..., 2) positions in the frame."""
        return self.window.values_at(self.flow, places)

    def places(self, window: AnalysisWindow) -> np.ndarray:
        """Where each pixel of another window goes."""
        return window.grid() + self.window.resampled(self.flow, window)

    def departure(self, places: np.ndarray) -> np.ndarray:
        """The flow at (N, 2) positions, less the background's."""
        planar = cv2.perspectiveTransform(places[None], self.background)[0] if len(places) else places
        return places + self.flow_at(places) - planar

    def moves_with(self, layer: int, places: np.ndarray) -> np.ndarray:
        """Whether the pixels at these positions belong to a layer. The background has all that it could explain."""
        own_bit = 1 << layer
        background_bit = 1
        return self.window.values_at(self.membership, places) & (own_bit | background_bit) == own_bit


def _read(window: AnalysisWindow, picture: Masked, tone: Tone) -> tuple[np.ndarray, np.ndarray]:
    """The grey picture, and where it is hidden."""
    hidden = (coverage(picture.hidden, window.box) > 0) * np.uint8(255)
    return window.reduced(tone.grey(picture.pixels[window.box.slices])), window.reduced(hidden) > 0


def _grey_or_nan(window: AnalysisWindow, picture: Masked, tone: Tone) -> np.ndarray:
    grey, hidden = _read(window, picture, tone)
    return np.where(hidden, np.nan, grey).astype(np.float32)


def _window(box: Box, frame: Box) -> AnalysisWindow:
    coarsest_step = math.ceil(max(frame.size) / TUNING.coarsest_frame)
    return AnalysisWindow.over(box, min(AnalysisWindow.over(box).step, coarsest_step))


def _surroundings(box: Box, frame: Box) -> Box:
    return box.grown(max(TUNING.least_surround, min(box.size) // TUNING.surround_divisor)) & frame


def corners_around(start: Masked, end: Masked, box: Box, tone: Tone) -> CornerPairs:
    """Corners matched in and well around a box of the first picture."""
    frame = Box.of(start.pixels.shape[1::-1])
    wide = _surroundings(box, frame).grown(max(frame.size) // TUNING.corner_divisor) & frame
    window = _window(wide, frame)
    if jumps := bool(light_jump(start, end, tone)):
        start, end = equally_lit(start, end)
    first, first_hidden = _read(window, start, tone)
    second, second_hidden = _read(window, end, tone)
    first = smoothed_over(first, first_hidden)
    second = smoothed_over(second, second_hidden)
    points, moved, cut = paired(first, first_hidden, second, second_hidden)
    return CornerPairs(transform(window.to_frame, points), transform(window.to_frame, moved), window.step, cut, jumps)


def _local_miss(first: np.ndarray, second: np.ndarray, side: int) -> np.ndarray:
    miss = np.abs(second - first)
    seen = np.isfinite(miss)
    total = cv2.blur(np.where(seen, miss, 0), (side, side))
    share = cv2.blur(seen.astype(np.float32), (side, side))
    return np.where(share > TUNING.least_seen, total / (share + 1e-6), np.nan)


def completed_motion(
    start: Masked, end: Masked, box: Box, tone: Tone, corners: CornerPairs | None = None, *, stereo: bool
) -> MotionField:
    """The motion of a box and its surroundings. The object and the hole's edge are never looked at."""
    frame = Box.of(start.pixels.shape[1::-1])
    near = _surroundings(box, frame)
    corners = corners or corners_around(start, end, box, tone)
    layers = layers_of(corners.points, corners.moved, near, corners.tolerance)
    near = near.grown(round(layers.haste)) & frame  # A fast layer needs room to be seen in both pictures.
    window = _window(near, frame)
    background = layers.planes[0]
    grid = window.grid()
    landing = Box.around(transform(background, near.corners)).grown(TUNING.stray * window.step) & frame
    if corners.cut or min(landing.size) < window.step:
        flow = cv2.perspectiveTransform(grid, background) - grid
        miss = np.full(window.shape, UNMATCHED, np.float32)
        return MotionField(window, layers, np.ones(window.shape, np.uint8), flow, miss, corners.cut, corners.light_jump)
    end_window = AnalysisWindow.over(landing, window.step)
    if corners.light_jump:
        start, end = equally_lit(start, end)
    first = _grey_or_nan(window, start, tone)
    second = _grey_or_nan(end_window, end, tone)

    def warped(places: np.ndarray, plane: np.ndarray) -> np.ndarray:
        """The second picture, where a plane takes places of the first."""
        there = cv2.perspectiveTransform(places, np.linalg.inv(end_window.to_frame) @ plane)
        return cv2.remap(second, there, None, cv2.INTER_LINEAR, borderValue=np.nan)

    def residual_of(plane: np.ndarray, places: np.ndarray) -> np.ndarray:
        """Its flow before the background's, in the window's pixels."""
        return (cv2.perspectiveTransform(places, np.linalg.inv(background) @ plane) - places) / window.step

    guesses = [residual_of(plane, grid) for plane in layers.planes[1:]]
    residual = masked_flow(first, warped(grid, background), guesses=guesses, stereo=stereo)
    before_plane = grid + window.step * residual
    miss = _local_miss(first, warped(before_plane, background), TUNING.error_side)
    flow = cv2.perspectiveTransform(before_plane, background) - grid
    membership = np.ones(window.shape, np.uint8)
    if not stereo:  # Nothing asks which layer a disparity belongs to.
        some = np.s_[:: TUNING.layer_spacing, :: TUNING.layer_spacing]
        places = grid[some].copy()
        in_tolerances = window.step / layers.tolerance
        side = math.ceil(TUNING.error_side / TUNING.layer_spacing)
        trials = [
            Trial(in_tolerances * residual_of(plane, places), _local_miss(first[some], warped(places, plane), side))
            for plane in layers.planes
        ]
        owners = owners_of(first[some], trials, Trial(in_tolerances * residual[some], miss[some]))
        membership = cv2.resize(owners, window.shape[::-1], interpolation=cv2.INTER_NEAREST)
    miss = np.nan_to_num(miss, nan=UNMATCHED)
    return MotionField(window, layers, membership, flow, miss, corners.cut, corners.light_jump)
