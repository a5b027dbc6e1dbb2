"""What every engine reads: the fill's settings, and pictures with their holes."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np

from twinplate.core.errors import NothingToCopy
from twinplate.core.fill.blending import copy_where
from twinplate.core.geometry import Box, Matte, coverage, reframe
from twinplate.core.jobs.tasks import Work, fact
from twinplate.core.media.patch import Patch
from twinplate.core.media.pixels import colour_of, to_float
from twinplate.core.pipeline.mattes import hidden
from twinplate.core.pipeline.scene import Scene, extent, picture, tone

SEGMENT = 24
"""Engines that feed on their own results start afresh every so many frames, so that segments run side by side."""

Inventor = Callable[[np.ndarray, np.ndarray, np.ndarray, Callable[[], None]], np.ndarray]


class Holed(NamedTuple):
    """A picture, and the part of it that must not be looked at."""

    pixels: np.ndarray
    hole: Matte | None


def holed(work: Work[Scene], view: str, frame: int) -> Holed:
    return Holed(picture(work, view, frame), hidden(work, view, frame))


@fact
def source_frames(work: Work[Scene]) -> tuple[int, int]:
    """The first and last frames that pixels may be taken from."""
    frames = work.world.shot.frames
    first, last = work.world.project.fill.sources or (frames[0], frames[-1])
    return max(first, frames[0]), min(last, frames[-1])


def is_source(work: Work[Scene], frame: int) -> bool:
    first, last = source_frames(work)
    return first <= frame <= last


def crop(
    work: Work[Scene], view: str, frame: int, box: Box, patch: Patch | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """A box of a picture as float32, with any finished fill in place, and where it is known. The rest is 0."""
    inside = box & extent(work).box
    values = reframe(
        to_float(picture(work, view, frame)[inside.slices if not inside.empty else np.s_[:0, :0]]), inside, box
    )
    known = reframe(coverage(hidden(work, view, frame), inside) == 0, inside, box)
    copy_where(~known, np.zeros_like(values), values)
    if patch:
        covered = patch.matte.over(box) > 0
        copy_where(covered, reframe(patch.values, patch.box, box), values)
        known |= covered
    return values, known


def look_of(work: Work[Scene], values: np.ndarray) -> np.ndarray:
    """Colours from 0 to 1, in which differences count about as an eye would count them."""
    return tone(work).curve(colour_of(values))


def pieces(matte: Matte, gap: int) -> list[Box]:
    """Boxes around the parts of a matte that lie more than `gap` apart, so that the space between costs nothing."""
    boxes = [Box.of((w, h), x, y) for x, y, w, h, _ in cv2.connectedComponentsWithStats(matte.alpha)[2][1:].tolist()]
    merged: list[Box] = []
    while boxes:
        box = boxes.pop()
        if near := [other for other in merged if not (other & box.grown(gap)).empty]:
            merged = [other for other in merged if other not in near]
            for other in near:
                box |= other
            boxes.append(box)
        else:
            merged.append(box)
    return sorted(box.moved(*matte.box.origin) for box in merged)


def invented(
    work: Work[Scene], view: str, frame: int, box: Box, plate: np.ndarray, known: np.ndarray, inventor: Inventor
) -> np.ndarray:
    """A box of a picture with all that is not known made up from the surroundings."""
    frame_box = extent(work).box
    for around in (box.grown(max(48, min(box.size))) & frame_box, frame_box):
        values, usable = crop(work, view, frame, around)
        values[box.within(around)] = plate * known[..., None]
        usable[box.within(around)] = known
        if usable.any():
            return inventor(values, look_of(work, values), ~usable, work.check)[box.within(around)]
    raise NothingToCopy(frame)


def earlier(work: Work[Scene], view: str, frame: int) -> list[tuple[str, int]]:
    """The pictures of this one's segment that are filled before it, in order. The eyes take turns to go first."""
    shot = extent(work)
    frames = range(frame - (frame - shot.first) % SEGMENT, frame + 1)
    order = [(eye, f) for f in frames for eye in shot.views[:: -1 if (f - shot.first) % 2 else 1]]
    return order[: order.index((view, frame))]
