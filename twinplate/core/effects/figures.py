"""Where a subject stands in each picture, also where its mask drops out."""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np

from twinplate.core.effects.subject import Subjects
from twinplate.core.extent import ViewFrame
from twinplate.core.geometry import Box, Matte, dilated
from twinplate.core.jobs.stages import stage


class Figuring(NamedTuple):
    longest_dropout: int = 4
    """Frames. A mask that is off for longer is meant to be."""
    dropped_share: float = 0.35
    """A mask has dropped out where it has less than this share of its area on both sides."""
    gap: float = 0.06
    """Pieces that lie nearer than this share of the subject's size are one figure."""
    least_share: float = 0.15
    """A piece with less than this share of the largest one's area is a stray, and no figure."""


TUNING = Figuring()


class Figure(NamedTuple):
    """One thing that stands on the ground. A subject may be several."""

    matte: Matte
    foot: np.ndarray
    """Under its middle, on its lowest row."""
    size: float
    """Its height in pixels or, if it is long and low, a share of its length."""


def area_of(matte: Matte | None) -> int:
    return int(np.count_nonzero(matte.alpha > 127)) if matte else 0


def centre_of(matte: Matte) -> np.ndarray:
    moments = cv2.moments(matte.alpha)
    return np.array([moments["m10"], moments["m01"]]) / moments["m00"] + matte.box.origin


def size_of(box: Box) -> float:
    width, height = box.size
    return max(height, 0.4 * width)


def moved(matte: Matte, by: np.ndarray) -> Matte:
    return Matte(matte.box.moved(*np.rint(by).astype(int).tolist()), matte.alpha)


def _nearest_whole(inputs: Subjects, subject: str, at: ViewFrame, way: int, area: int) -> tuple[int, Matte] | None:
    """The nearest silhouette on one side that is far larger than this area, and how many frames away it is."""
    for distance in range(1, TUNING.longest_dropout + 1):
        other = at.later(way * distance)
        matte = inputs.silhouette(subject, other) if inputs.extent.has(other) else None
        if matte and TUNING.dropped_share * area_of(matte) > area:
            return distance, matte
    return None


@stage
def stand_in(inputs: Subjects, subject: str, at: ViewFrame) -> Matte | None:
    """Where the mask has dropped out: the silhouettes on either side, both slid to where the subject should be."""
    area = area_of(inputs.silhouette(subject, at))
    before = _nearest_whole(inputs, subject, at, -1, area)
    after = before and _nearest_whole(inputs, subject, at, 1, area)
    if not (before and after):
        return None
    (back, early), (forth, late) = before, after
    if back + forth - 1 > TUNING.longest_dropout:
        return None
    travel = centre_of(late) - centre_of(early)
    share = back / (back + forth)
    return Matte.union([moved(early, share * travel), moved(late, (share - 1) * travel)])


def expected(inputs: Subjects, subject: str, at: ViewFrame) -> Matte | None:
    """The silhouette, or its stand-in."""
    return stand_in(inputs, subject, at) or inputs.silhouette(subject, at)


def figures_of(matte: Matte | None) -> list[Figure]:
    if not matte or not (solid := matte.alpha > 127).any():
        return []
    gap = max(round(TUNING.gap * np.sqrt(solid.sum())), 1)
    count, labels = cv2.connectedComponents(dilated(solid, gap).view(np.uint8))
    areas = np.bincount(labels[solid], minlength=count)
    figures = []
    for label in np.flatnonzero(areas >= TUNING.least_share * areas.max()):
        piece = Matte.trimmed((solid & (labels == label)) * np.uint8(255), *matte.box.origin)
        assert piece
        x, _ = centre_of(piece)
        figures.append(Figure(piece, np.array([x, piece.box.y1 - 1]), size_of(piece.box)))
    return figures
