"""The ground around the masks with nobody on it: the median of frames that lie some way apart."""

import itertools
from typing import NamedTuple

import cv2
import numpy as np
from msgspec import Struct

from twinplate.core.extent import ViewFrame
from twinplate.core.geometry import Box, coverage, dilated, transform, translation
from twinplate.core.jobs.stages import stage
from twinplate.core.motion.median_plate import take_median
from twinplate.core.motion.passers.scenery import Scenery, ground_map, ground_maps

UNKNOWN = 255
"""The spread where too few frames show the ground."""


class Plating(NamedTuple):
    run: int = 8
    """Frames that share one plate."""
    spacing: int = 4
    """Frames between the pictures that it is the median of."""
    span: int = 12
    """They reach so many frames to either side. What takes longer to move its own width is ground."""
    fewest_views: int = 3
    """So that two can outvote one."""
    margins: tuple[int, int] = (64, 110)
    """The least and the most pixels that are watched around the masks. In between, it is their height."""
    quickest_mask: float = 6.5
    """Pixels a frame over the ground. A quicker one hides nobody for long, and is not worth the frames to be read."""
    rough: int = 15
    """In levels. Where the pictures spread by more, they do not agree."""
    most_rough: float = 0.15
    """If they disagree on a larger share, the scene is a crowd or has depth, and passers cannot be told from it."""


TUNING = Plating()


class _Plate(Struct, frozen=True, eq=False):
    box: Box
    pixels: np.ndarray
    """(height, width, 4) uint8: RGB, and then how far the pictures lie from that."""


def watched(hidden: Box, frame: Box) -> Box:
    _, height = hidden.size
    return hidden.grown(int(np.clip(height, *TUNING.margins))) & frame


def _carried(box: Box, matrix: np.ndarray, limit: Box) -> Box:
    return Box.around(transform(matrix, box.corners).clip(limit.origin, limit.end)) & limit


def _aligned(pixels: np.ndarray, own: Box, to_own: np.ndarray, box: Box, outside: int) -> np.ndarray:
    """Pixels that cover their `own` box, as they lie over a box of another picture."""
    matrix = translation(-own.x0, -own.y0) @ to_own @ translation(*box.origin)
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpPerspective(pixels, matrix, box.size, flags=flags, borderValue=(outside,) * pixels.shape[2])


def _middle(scenery: Scenery, at: ViewFrame) -> ViewFrame:
    """Of a picture's run."""
    shot = scenery.extent
    start = at.frame - (at.frame - shot.first) % TUNING.run
    return at._replace(frame=min(start + TUNING.run // 2, shot.last))


def _is_mask_quick(scenery: Scenery, at: ViewFrame) -> bool:
    centres = [
        transform(to_here, hidden.centre)
        for other in filter(scenery.extent.has, (at.later(-1), at, at.later(1)))
        if (hidden := scenery.hidden(other)) and (to_here := ground_map(scenery, other, at)) is not None
    ]
    return len(centres) > 1 and np.hypot(*(centres[-1] - centres[0])) > TUNING.quickest_mask * (len(centres) - 1)


def _watched_in_run(scenery: Scenery, middle: ViewFrame) -> Box | None:
    frame = scenery.extent.box
    run = (middle.later(distance) for distance in range(-TUNING.run // 2, TUNING.run // 2))
    corners = [
        _carried(watched(hidden.box, frame), to_middle, frame.grown(min(TUNING.margins))).corners
        for at in filter(scenery.extent.has, run)
        if (hidden := scenery.hidden(at)) and (to_middle := ground_map(scenery, at, middle)) is not None
    ]
    return Box.around(np.vstack(corners)) if corners else None


def _references(scenery: Scenery, middle: ViewFrame) -> list[tuple[ViewFrame, np.ndarray]]:
    """By an end of the shot, they reach farther the other way."""
    shot = scenery.extent
    found = [(middle, np.eye(3))]
    for way, room_behind in ((1, middle.frame - shot.first), (-1, shot.last - middle.frame)):
        span = 2 * TUNING.span - min(room_behind, TUNING.span)
        found += itertools.islice(ground_maps(scenery, middle, way), TUNING.spacing - 1, span, TUNING.spacing)
    return found


@stage
def _plate(scenery: Scenery, middle: ViewFrame) -> _Plate | None:
    """As the middle frame of a run sees it."""
    if _is_mask_quick(scenery, middle) or not (box := _watched_in_run(scenery, middle)):
        return None
    views = []
    for other, matrix in _references(scenery, middle):
        if not (there := _carried(box, matrix, scenery.extent.box)).empty:
            shown = ~dilated(coverage(scenery.hidden(other), there) > 0, 1) * np.uint8(255)
            views.append(_aligned(cv2.merge([scenery.rgb(other, there), shown]), there, matrix, box, 0))
    if len(views) < TUNING.fewest_views:
        return None
    stack = np.array([cv2.cvtColor(view, cv2.COLOR_RGBA2RGB) for view in views])
    usable = np.array([view[..., -1] == 255 for view in views])
    ground = np.zeros_like(stack[0])
    spread = np.zeros(box.shape, np.uint8)
    take_median(stack, usable, stack[0], ground, spread)
    known = usable.sum(axis=0) >= TUNING.fewest_views
    if (known & (spread > TUNING.rough)).sum() >= TUNING.most_rough * known.sum():
        return None
    spread[~known] = UNKNOWN
    return _Plate(box, cv2.merge([ground, spread]))


@stage
def _has_plate(scenery: Scenery, middle: ViewFrame) -> bool:
    """Any edit nearby changes a plate, and this keeps that from what only asks whether there is one."""
    return _plate(scenery, middle) is not None


def is_ground_known(scenery: Scenery, at: ViewFrame) -> bool:
    return _has_plate(scenery, _middle(scenery, at))


def ground_in(scenery: Scenery, at: ViewFrame, box: Box) -> tuple[np.ndarray, np.ndarray] | None:
    """Its colours and their spread in levels, over a box of a picture."""
    middle = _middle(scenery, at)
    if not (plate := _plate(scenery, middle)) or (to_middle := ground_map(scenery, at, middle)) is None:
        return None
    pixels = _aligned(plate.pixels, plate.box, to_middle, box, UNKNOWN)
    return cv2.cvtColor(pixels, cv2.COLOR_RGBA2RGB), pixels[..., -1].copy()
