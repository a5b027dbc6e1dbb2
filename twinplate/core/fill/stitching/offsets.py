"""Inventing from a picture's dominant offsets: shifted copies of it, stitched together (He and Sun, 2012)."""

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np

from twinplate.core.fill.invention.patch_match import self_similarity
from twinplate.core.fill.pixels.membrane import spread
from twinplate.core.fill.stitching.labelling import FORBIDDEN, best_labels
from twinplate.core.geometry import Box, reframe, square


class OffsetStitching(NamedTuple):
    offsets: int = 30
    """As in the planar paper (III-C)."""
    vote_blur: float = 2**0.5
    """Pixels, so that offsets that nearly agree vote together."""
    peak_radius: int = 4
    """An offset must beat all within so many pixels, or one peak would take every place."""
    sides_per_offset: int = 15
    """An offset is at least the longer side over this, since a patch's own neighbours are always like it."""
    shortest_offset: int = 2
    """Pixels, likewise."""
    most_stitched: int = 3000
    """Pixels of hole. Larger holes are stitched at a smaller size, and copied at their own."""
    rim_weight: float = 2
    """A known pixel on the hole's edge pays so many times its squared difference, as a seam has two ends."""
    rounds: int = 2
    """Of expansion. The result is only a guide."""


TUNING = OffsetStitching()


def dominant_offsets(look: np.ndarray, hole: np.ndarray, apart: int) -> np.ndarray:
    """(N, 2): the commonest offsets from a known patch to the most similar one at least so many pixels away."""
    dx, dy = self_similarity(look, hole, apart).T
    height, width = hole.shape
    votes = np.zeros((2 * height, 2 * width), np.float32)
    np.add.at(votes, (dy + height, dx + width), 1)
    votes = cv2.GaussianBlur(votes, (0, 0), TUNING.vote_blur)
    rows, columns = np.nonzero((votes == cv2.dilate(votes, square(TUNING.peak_radius))) & (votes > 0))
    commonest = np.argsort(-votes[rows, columns], kind="stable")[: TUNING.offsets]
    return np.column_stack([columns - width, rows - height])[commonest]


def _shifted(array: np.ndarray, offset: np.ndarray, outside: float) -> np.ndarray:
    box = Box.of(array.shape[1::-1])
    return reframe(array, box, box.moved(*offset), outside)


def _labels(look: np.ndarray, hole: np.ndarray, offsets: np.ndarray, check: Callable[[], None]) -> np.ndarray:
    """The offset that each pixel of the hole and its rim is copied by, and -1 elsewhere."""
    region = cv2.dilate(hole.view(np.uint8), square(1)) > 0
    colours = np.array([_shifted(look, offset, 0)[region] for offset in offsets])
    lacking = np.array([_shifted(hole, offset, True)[region] for offset in offsets])
    differences = ((colours - look[region]) ** 2).sum(axis=2)
    costs = np.where(hole[region], 0, TUNING.rim_weight * differences)
    some_have_it = ~lacking.all(axis=0)
    costs = np.where(lacking, FORBIDDEN * some_have_it, costs)
    labels = np.full(hole.shape, -1, np.int16)
    labels[region] = best_labels(costs, colours, region, seams=1, rounds=TUNING.rounds, check=check)
    return labels


def stitched(values: np.ndarray, look: np.ndarray, hole: np.ndarray, check: Callable[[], None]) -> np.ndarray:
    """(height, width, channels) values with the hole filled. Patches are compared in `look`, the same from 0 to 1."""
    step = min(int(np.ceil((hole.sum() / TUNING.most_stitched) ** 0.5)), *hole.shape)
    height, width = (-(-side // step) for side in hole.shape)
    small_look = cv2.resize(look, (width, height), interpolation=cv2.INTER_AREA).reshape(height, width, -1)
    small_hole = cv2.resize(hole.astype(np.float32), (width, height), interpolation=cv2.INTER_AREA) > 0
    apart = max(max(width, height) // TUNING.sides_per_offset, TUNING.shortest_offset)
    offsets = dominant_offsets(small_look, small_hole, apart)
    result = values.copy()
    missing = hole.copy()
    if len(offsets):
        labels = _labels(small_look, small_hole, offsets, check)
        labels = cv2.resize(labels, hole.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
        for label in np.unique(labels[hole]):
            offset = step * offsets[label]
            taken = hole & (labels == label) & ~_shifted(hole, offset, True)
            result[taken] = _shifted(values, offset, 0)[taken]
            missing[taken] = False
    return np.where(missing[..., None], spread(result, ~missing), result) if missing.any() else result
