"""The logo detection of the thesis (A.2.4), which watches a shot frame by frame."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import cv2
import numpy as np

from twinplate.core.geometry import Box, Matte, coverage, disc
from twinplate.core.stabilise.logos import objects
from twinplate.core.stabilise.warps import Warp

START, MOVING, STILL = 11, 10, 2
"""t_start, theta_m and theta_c."""
DILATION = 10
EROSION = 8
FEWEST_PIXELS = 1000
THINNEST = 30


class Look(NamedTuple):
    """One frame, with its motion in its own pixels."""

    rgb: np.ndarray
    field: np.ndarray
    dominant: np.ndarray
    warp: Warp


def _detected(mean: np.ndarray, rest: np.ndarray) -> np.ndarray:
    edges = np.any([cv2.Canny(channel, 100, 200) for channel in cv2.split(cv2.convertScaleAbs(mean))], axis=0)
    frame = Box.of(edges.shape[::-1])
    kept = []
    around = cv2.resize(cv2.boxFilter(rest, -1, (3, 3), normalize=False), frame.size, interpolation=cv2.INTER_NEAREST)
    for one in objects(edges, DILATION):
        y, x = np.argwhere(one.alpha).mean(axis=0).astype(int) + one.box[1::-1]
        if np.count_nonzero(one.alpha) >= FEWEST_PIXELS and min(one.box.size) >= THINNEST and around[y, x] >= STILL:
            kept.append(one)
    return cv2.erode(coverage(Matte.union(kept), frame), disc(EROSION)) > 0


def _matched(current: np.ndarray, previous: np.ndarray, look: Look, last: Look) -> np.ndarray:
    """For each object, whichever of the two maps, or neither, makes the steady frames differ least."""
    held = cv2.absdiff(look.rgb, last.rgb).sum(axis=2, dtype=float)
    moved = cv2.absdiff(*(one.warp.apply(one.rgb, cv2.INTER_LINEAR) for one in (look, last))).sum(axis=2, dtype=float)
    count, labels = cv2.connectedComponents((current | previous).view(np.uint8))
    maps = np.array([previous, current, np.zeros_like(current)])
    errors = [np.bincount(labels.ravel(), np.where(one, held, moved).ravel(), count) for one in maps]
    return np.take_along_axis(maps, np.argmin(errors, axis=0)[labels][None], 0)[0]


def logo_maps(looks: Iterable[Look]) -> Iterator[Matte | None]:
    last = None
    seen = 0
    for look in looks:
        resting = ((look.field[..., :2] ** 2).sum(axis=2) < STILL).astype(np.float32)
        if last is None:
            mean = np.zeros(look.rgb.shape, np.float32)
            rest = resting
            logo = np.zeros(look.rgb.shape[:2], bool)
        rest = (rest + resting) / 2
        if look.dominant @ look.dominant > MOVING:
            seen += 1
            cv2.accumulateWeighted(look.rgb, mean, 1 / min(seen, START))
        if last and seen >= START:
            logo = _matched(_detected(mean, rest), logo, look, last)
        last = look
        yield Matte.trimmed(logo * np.uint8(255))
