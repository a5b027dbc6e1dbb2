"""Where a subject stands in each picture, also where its mask drops out."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from twinplate.core.effects.subject import Subjects
from twinplate.core.extent import ViewFrame
from twinplate.core.geometry import Box, Matte, dilated
from twinplate.core.jobs.stages import stage


class Figuring(NamedTuple):
    longest_gap: int = 15
    """Frames. A mask that is off for longer is meant to be."""
    dropped_share: float = 0.35
    """A mask has dropped out where it has less than this share of its area on both sides."""
    whole_share: float = 0.75
    """And is whole again where it has this share."""
    gap: float = 0.06
    """Pieces that lie nearer than this share of the subject's size are one figure."""
    upright_gap: float = 0.15
    """And nearer than this, if one is above the other: what passes in front may cut a figure in two."""
    strips: int = 3
    """A figure is mirrored in so many upright strips, since each foot is at its own height over the water."""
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


def size_of(box: Box) -> float:
    width, height = box.size
    return max(height, 0.4 * width)


class Bridge(NamedTuple):
    """The whole silhouettes on either side of a gap in a mask."""

    before: ViewFrame
    after: ViewFrame


@stage
def _area(inputs: Subjects, subject: str, at: ViewFrame) -> int:
    return area_of(inputs.silhouette(subject, at))


def _bridge_within(inputs: Subjects, subject: str, at: ViewFrame, reach: int) -> Bridge | None:
    def areas(way: int) -> dict[ViewFrame, int]:
        others = (at.later(way * distance) for distance in range(1, reach + 1))
        return {other: _area(inputs, subject, other) for other in others if inputs.extent.has(other)}

    sides = [areas(-1), areas(1)]
    whole = min(max(side.values(), default=0) for side in sides)
    if _area(inputs, subject, at) >= TUNING.whole_share * whole:
        return None
    ends = (next(other for other, area in side.items() if area >= TUNING.whole_share * whole) for side in sides)
    before, after = ends
    # The gap takes in the frames on its rims, where the feet may already be hidden.
    gap = [_area(inputs, subject, before.later(step)) for step in range(1, after.frame - before.frame)]
    is_gap = min(gap) < TUNING.dropped_share * whole and len(gap) <= TUNING.longest_gap
    return Bridge(before, after) if is_gap else None


@stage
def bridge(inputs: Subjects, subject: str, at: ViewFrame) -> Bridge | None:
    """If the mask has dropped out here, or the subject is hidden. Where whole ones lie too far, nearer parts serve."""
    longest = TUNING.longest_gap
    return _bridge_within(inputs, subject, at, longest) or _bridge_within(inputs, subject, at, longest // 2 + 1)


@stage
def stand_in(inputs: Subjects, subject: str, at: ViewFrame) -> Matte | None:
    """In a gap: the silhouettes on either side, both slid to where the subject should be."""
    if not (ends := bridge(inputs, subject, at)):
        return None
    early, late = (inputs.silhouette(subject, end) for end in ends)
    assert early and late
    travel = late.centre - early.centre
    share = (at.frame - ends.before.frame) / (ends.after.frame - ends.before.frame)
    return Matte.union([early.moved(*share * travel), late.moved(*(share - 1) * travel)])


def expected(inputs: Subjects, subject: str, at: ViewFrame) -> Matte | None:
    """The silhouette, or its stand-in."""
    return stand_in(inputs, subject, at) or inputs.silhouette(subject, at)


def travel_of(inputs: Subjects, subject: str, at: ViewFrame) -> np.ndarray:
    """How far a subject moves over the picture in a frame: the lesser of its steps in and out, as a mask may jump."""
    own = expected(inputs, subject, at)
    neighbours = {way: expected(inputs, subject, at.later(way)) for way in (-1, 1) if inputs.extent.has(at.later(way))}
    steps = [way * (other.centre - own.centre) for way, other in neighbours.items() if own and other]
    return min(steps, key=lambda step: np.hypot(*step), default=np.zeros(2))


def figures_of(matte: Matte | None) -> list[Figure]:
    if not matte or not (solid := matte.alpha > 127).any():
        return []
    gap = max(round(TUNING.gap * np.sqrt(solid.sum())), 1)
    upright = np.ones((2 * round(TUNING.upright_gap * np.sqrt(solid.sum())) + 1, 1), np.uint8)
    count, labels = cv2.connectedComponents(cv2.dilate(dilated(solid, gap).view(np.uint8), upright))
    areas = np.bincount(labels[solid], minlength=count)
    figures = []
    for label in np.flatnonzero(areas >= TUNING.least_share * areas.max()):
        piece = Matte.trimmed((solid & (labels == label)) * np.uint8(255), *matte.box.origin)
        assert piece
        x, _ = piece.centre
        figures.append(Figure(piece, np.array([x, piece.box.y1 - 1]), size_of(piece.box)))
    return figures


def strips_of(figure: Figure) -> Iterator[Figure]:
    """Of equal area. Each keeps the whole figure's foot and size."""
    box = figure.matte.box
    columns = np.cumsum(np.count_nonzero(figure.matte.alpha, axis=0))
    strip_of = (columns - 1) * TUNING.strips // columns[-1]
    for strip in range(TUNING.strips):
        if part := Matte.trimmed(figure.matte.alpha * (strip_of == strip), *box.origin):
            yield figure._replace(matte=part)
