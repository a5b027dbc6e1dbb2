"""The logo detection of the thesis (A.2.4), which watches a shot frame by frame."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import cv2
import numpy as np

from twinplate.core.geometry import Box, Matte, coverage, disc
from twinplate.core.stabilise.logos import objects
from twinplate.core.stabilise.thesis import split_blocks
from twinplate.core.stabilise.warps import Warp


class ThesisLogoFinding(NamedTuple):
    frames_averaged: int = 11
    """t_start: the moving frames that it takes to blur the scenery out of the mean picture."""
    camera_moving: float = 10
    """theta_m, in squared pixels. Slower frames would not blur the scenery, and are left out of the mean."""
    block_resting: float = 2
    """theta_c, in squared pixels: a block that moves less is at rest."""
    fewest_resting: float = 2
    """Of the nine blocks at an object's centre, so many must rest, since a logo is what does not move."""
    canny: tuple[int, int] = (100, 200)
    """The edge detector's two thresholds, which blurred scenery does not reach."""
    dilation: int = 10
    """Pixels by which edges are grown, so that they join."""
    erosion: int = 8
    """Pixels of that growth that are taken back. The rest covers a soft rim."""
    fewest_pixels: int = 1000
    """A smaller object, once grown, is a speck of scenery."""
    thinnest: int = 30
    """Pixels. A thinner one is a line that runs the way the picture moves."""


TUNING = ThesisLogoFinding()


class MeasuredFrame(NamedTuple):
    """One frame, with its motion in its own pixels."""

    rgb: np.ndarray
    blocks: np.ndarray
    """As `block_motion` gives them."""
    dominant: np.ndarray
    """(2,)."""
    warp: Warp

    def steadied(self) -> np.ndarray:
        return self.warp.apply(self.rgb, cv2.INTER_LINEAR)


def _detected(mean: np.ndarray, rest: np.ndarray) -> np.ndarray:
    """Where the mean picture has objects that rest. `rest` says how much each block has lately, from 0 to 1."""
    channels = cv2.split(cv2.convertScaleAbs(mean))
    edges = np.any([cv2.Canny(channel, *TUNING.canny) for channel in channels], axis=0)
    frame = Box.of(edges.shape[::-1])
    resting_nearby = cv2.boxFilter(rest, -1, (3, 3), normalize=False)
    resting_nearby = cv2.resize(resting_nearby, frame.size, interpolation=cv2.INTER_NEAREST)
    kept = []
    for area in objects(edges, TUNING.dilation):
        row, column = np.argwhere(area.alpha).mean(axis=0).astype(int)
        rests = resting_nearby[area.box.slices][row, column] >= TUNING.fewest_resting
        is_large = np.count_nonzero(area.alpha) >= TUNING.fewest_pixels and min(area.box.size) >= TUNING.thinnest
        if rests and is_large:
            kept.append(area)
    return cv2.erode(coverage(Matte.union(kept), frame), disc(TUNING.erosion)) > 0


def _post_matched(current: np.ndarray, previous: np.ndarray, frame: MeasuredFrame, last: MeasuredFrame) -> np.ndarray:
    """For each object, whichever of the two logo maps, or neither, makes the steady frames differ least."""
    error_if_held = cv2.absdiff(frame.rgb, last.rgb).sum(axis=2, dtype=float)
    error_if_moved = cv2.absdiff(frame.steadied(), last.steadied()).sum(axis=2, dtype=float)
    count, labels = cv2.connectedComponents((current | previous).view(np.uint8))
    maps = np.array([previous, current, np.zeros_like(current)])
    errors = [
        np.bincount(labels.ravel(), np.where(logo, error_if_held, error_if_moved).ravel(), count) for logo in maps
    ]
    best_map = np.argmin(errors, axis=0)
    return np.take_along_axis(maps, best_map[labels][None], axis=0)[0]


def logo_maps(frames: Iterable[MeasuredFrame]) -> Iterator[Matte | None]:
    """A.15 to A.17: the logos of each frame, from it and those before."""
    last = None
    moving_frames = 0
    for frame in frames:
        vectors, _ = split_blocks(frame.blocks)
        resting = ((vectors**2).sum(axis=2) < TUNING.block_resting).astype(np.float32)
        if last is None:
            mean = np.zeros(frame.rgb.shape, np.float32)
            rest = resting
            logo = np.zeros(frame.rgb.shape[:2], bool)
        rest = (rest + resting) / 2
        if frame.dominant @ frame.dominant > TUNING.camera_moving:
            moving_frames += 1
            cv2.accumulateWeighted(frame.rgb, mean, 1 / min(moving_frames, TUNING.frames_averaged))
        if last and moving_frames >= TUNING.frames_averaged:
            logo = _post_matched(_detected(mean, rest), logo, frame, last)
        last = frame
        yield Matte.trimmed(logo * np.uint8(255))
