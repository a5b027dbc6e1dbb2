"""Inventing from a picture's dominant offsets: shifted copies of it, stitched together (He and Sun, 2012)."""

from __future__ import annotations

from collections.abc import Callable

import cv2
import numpy as np

from twinplate.core.fill.labelling import FORBIDDEN, best_labels
from twinplate.core.fill.membrane import spread
from twinplate.core.fill.patch_match import self_similarity
from twinplate.core.geometry import Box, reframe

OFFSETS = 30
MOST_STITCHED = 3000
"""Pixels of hole. Larger holes are stitched at a smaller size, and copied at their own."""


def dominant_offsets(look: np.ndarray, hole: np.ndarray, apart: int) -> np.ndarray:
    """(N, 2): the commonest offsets from a known patch to the most similar one that is at least so far away."""
    offsets = self_similarity(look, hole, apart)
    height, width = hole.shape
    votes = np.zeros((2 * height, 2 * width), np.float32)
    np.add.at(votes, (offsets[:, 1] + height, offsets[:, 0] + width), 1)
    votes = cv2.GaussianBlur(votes, (0, 0), 2**0.5)
    peaks = np.argwhere((votes == cv2.dilate(votes, np.ones((9, 9), np.uint8))) & (votes > 0))
    return peaks[np.argsort(-votes[tuple(peaks.T)], kind="stable")[:OFFSETS], ::-1] - (width, height)


def _shifted(array: np.ndarray, offset: np.ndarray, outside: float) -> np.ndarray:
    box = Box.of(array.shape[1::-1])
    return reframe(array, box, box.moved(*offset), outside)


def stitched(values: np.ndarray, look: np.ndarray, hole: np.ndarray, check: Callable[[], None]) -> np.ndarray:
    """`values` with the hole filled. Patches are compared in `look`, the same picture from 0 to 1."""
    step = min(int(np.ceil((hole.sum() / MOST_STITCHED) ** 0.5)), *hole.shape)
    size = -(-hole.shape[1] // step), -(-hole.shape[0] // step)
    small = cv2.resize(look, size, interpolation=cv2.INTER_AREA).reshape(*size[::-1], -1)
    gap = cv2.resize(hole.astype(np.float32), size, interpolation=cv2.INTER_AREA) > 0
    offsets = dominant_offsets(small, gap, max(max(size) // 15, 2))
    result = values.copy()
    missing = hole.copy()
    if len(offsets):
        # Known pixels on the hole's edge take part, and pay for differing from their copy.
        region = cv2.dilate(gap.view(np.uint8), np.ones((3, 3), np.uint8)) > 0
        colours = np.array([_shifted(small, offset, 0)[region] for offset in offsets])
        lacking = np.array([_shifted(gap, offset, True)[region] for offset in offsets])
        costs = np.where(gap[region], 0, 2 * ((colours - small[region]) ** 2).sum(axis=2))
        costs = np.where(lacking, FORBIDDEN * ~lacking.all(axis=0), costs)
        chosen = np.full(gap.shape, -1, np.int16)
        chosen[region] = best_labels(costs, colours, region, 1, 2, check)
        chosen = cv2.resize(chosen, hole.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
        for label in np.unique(chosen[hole]):
            taken = hole & (chosen == label) & ~_shifted(hole, step * offsets[label], True)
            result[taken] = _shifted(values, step * offsets[label], 0)[taken]
            missing[taken] = False
    return np.where(missing[..., None], spread(result, ~missing), result) if missing.any() else result
