"""From shapes to mattes: crisp, feathered point by point, stroked, or blurred by their own motion."""

import math
import operator
import threading
from collections.abc import Hashable, Iterable, Iterator
from functools import reduce
from typing import NamedTuple

import cv2
import numpy as np
from cachetools import LRUCache, cached
from msgspec import Struct

from twinplate.core.geometry import FRACTION_BITS, Box, Matte, coverage, fixed_point, smoothstep
from twinplate.core.kernels import kernel
from twinplate.core.roto.splines import PLAIN, Style, feather_knots, has_feather, outline


class Rendering(NamedTuple):
    supersampling: int = 4
    """Of a crisp shape, along each axis."""
    snap: float = 2.0**-16
    """Pixels. Outlines are rounded to this first, so that the last bits of a float flip no sample."""
    outlines_per_pixel: float = 1.5
    """A feather or a blur is the mean of many outlines. So close together, they show no steps."""
    most_outlines: int = 128
    """Of either, by when a step is two levels."""
    most_of_both: int = 32
    """Of each, where a shape has both and their steps hide each other."""
    cap_steps: int = 8
    """Straight pieces to the round end of a stroke."""
    kept_bytes: int = 16_000_000
    """Of the latest shapes' mattes, so that an edit of one among many draws only that one again."""


TUNING = Rendering()


class Placed(Struct, frozen=True, eq=False):
    """A shape as it lies in one picture."""

    knots: np.ndarray
    style: Style = PLAIN
    before: np.ndarray | None = None
    after: np.ndarray | None = None
    """Its knots in the frames on either side, if it is blurred."""


def crisp_matte(knots: np.ndarray, limit: Box) -> Matte | None:
    """What a closed curve encloses inside `limit`, with an anti-aliased edge."""
    points = np.rint(outline(knots) / TUNING.snap) * TUNING.snap
    box = Box.around(points).grown(1) & limit
    if box.empty:
        return None
    fine = np.zeros(np.multiply(box.shape, TUNING.supersampling), np.uint8)
    fine_points = (points - box.origin + 0.5) * TUNING.supersampling - 0.5
    cv2.fillPoly(fine, [fixed_point(fine_points)], 255, cv2.LINE_8, FRACTION_BITS)
    return Matte.trimmed(cv2.resize(fine, box.size, interpolation=cv2.INTER_AREA), *box.origin)


@kernel
def _area_left_of(column: int, left: float, right: float) -> float:
    """The mean, along an edge that spans these x, of how far the start of a column lies to its right."""
    if column <= left:
        return 0.0
    if column >= right:
        return column - (left + right) / 2
    return (column - left) ** 2 / (2 * (right - left))


@kernel
def _add_polygon(steps: np.ndarray, polygon: np.ndarray, weight: float) -> None:
    """Add a polygon's exact signed coverage to `steps`, as differences along each row. Pixels span whole numbers."""
    height, width = steps.shape
    for index in range(len(polygon)):
        x0, y0 = polygon[index - 1]
        x1, y1 = polygon[index]
        if y0 == y1:
            continue
        slope = (x1 - x0) / (y1 - y0)
        for row in range(max(math.floor(min(y0, y1)), 0), min(math.ceil(max(y0, y1)), height)):
            entry = min(max(y0, row), row + 1)
            exit_ = min(max(y1, row), row + 1)
            left = x0 + slope * (entry - y0)
            right = x0 + slope * (exit_ - y0)
            left, right = min(left, right), max(left, right)
            covered = 0.0
            for column in range(max(math.floor(left), 0), min(max(math.floor(right) + 2, 1), width)):
                now = _area_left_of(column + 1, left, right) - _area_left_of(column, left, right)
                steps[row, column] += weight * (exit_ - entry) * (now - covered)
                covered = now


def _stroke(line: np.ndarray, radius: float) -> np.ndarray:
    """The polygon around an open line, with round ends and corners."""
    line = line[np.r_[True, np.diff(line, axis=0).any(axis=1)]]
    there_and_back = np.vstack([line, line[-2:0:-1]]) @ (1, 1j)
    headings = np.angle(np.roll(there_and_back, -1) - there_and_back)
    turns = (headings - np.roll(headings, 1) + np.pi) % (2 * np.pi) - np.pi
    turns[[0, len(line) - 1]] = np.pi if len(line) > 1 else 2 * np.pi
    counts = np.ceil(np.abs(turns) / np.pi * TUNING.cap_steps).astype(int).clip(1) + 1
    corner = np.repeat(np.arange(len(turns)), counts)
    to_go = (np.cumsum(counts)[corner] - 1 - np.arange(len(corner))) / (counts[corner] - 1)
    rim = there_and_back[corner] - 1j * radius * np.exp(1j * (headings[corner] - to_go * turns[corner]))
    return np.column_stack([rim.real, rim.imag])


def _shares(pixels: float, most: int) -> np.ndarray:
    """The middles of enough equal parts of a distance."""
    count = min(math.floor(pixels * TUNING.outlines_per_pixel + 0.99) + 1, most)
    return (np.arange(count) + 0.5) / count


def _exposures(shape: Placed, most: int) -> list[np.ndarray]:
    """Its knots at moments while the shutter is open."""
    if shape.before is None or shape.after is None:
        return [shape.knots]
    frames_open = shape.style.shutter / 360
    back = shape.before - shape.knots
    ahead = shape.after - shape.knots
    reach = frames_open * np.linalg.norm([back, ahead], axis=-1).max()
    moments = frames_open * (_shares(reach, most) - 0.5)
    return [shape.knots + abs(moment) * (ahead if moment > 0 else back) for moment in moments]


def _polygons(shape: Placed) -> Iterator[tuple[np.ndarray, float]]:
    """Outlines whose mean is the shape's matte, each with its weight."""
    style = shape.style
    most = TUNING.most_of_both if style.shutter and has_feather(shape.knots) else TUNING.most_outlines
    exposures = _exposures(shape, most)
    for knots in exposures:
        edge = outline(knots, closed=style.closed)
        if not style.closed:
            yield _stroke(edge, style.width / 2), 1 / len(exposures)
            continue
        feather = outline(feather_knots(knots)) - edge
        shares = _shares(np.linalg.norm(feather, axis=1).max(), most)
        bounds = np.linspace(0, 1, len(shares) + 1)
        weights = np.diff(smoothstep(bounds) if style.falloff == "smooth" else bounds)
        for share, weight in zip(shares, weights, strict=True):
            yield edge + share * feather, weight / len(exposures)


def _mean_matte(shape: Placed, limit: Box) -> Matte | None:
    polygons = list(_polygons(shape))
    box = Box.around(np.vstack([polygon for polygon, _ in polygons])).grown(1) & limit
    if box.empty:
        return None
    steps = np.zeros(box.shape)
    for polygon, weight in polygons:
        _add_polygon(steps, polygon - box.origin + 0.5, weight)
    alpha = np.abs(steps.cumsum(axis=1)).clip(0, 1)
    return Matte.trimmed(np.rint(255 * alpha).astype(np.uint8), *box.origin)


def _inverse(matte: Matte | None, box: Box) -> Matte | None:
    return Matte.trimmed(255 - coverage(matte, box), *box.origin)


def _identity(shape: Placed, frame: Box) -> Hashable:
    moments = (knots.tobytes() for knots in (shape.knots, shape.before, shape.after) if knots is not None)
    return shape.style, frame, *moments


def _weight(matte: Matte | None) -> int:
    """In bytes, with an allowance for its key."""
    return (matte.alpha.size if matte else 0) + 10_000


@cached(LRUCache(TUNING.kept_bytes, _weight), _identity, threading.Lock())
def matte_of(shape: Placed, frame: Box) -> Matte | None:
    """All that one shape covers of a frame, whether it then adds that or holds it out."""
    style = shape.style
    limit = frame.grown(math.ceil(abs(style.feather)))
    is_crisp = style.closed and not style.shutter and not has_feather(shape.knots)
    matte = crisp_matte(shape.knots, limit) if is_crisp else _mean_matte(shape, limit)
    smooth = style.falloff == "smooth"
    if matte and style.feather > 0:
        matte = matte.feathered(style.feather, limit, smooth=smooth)
    elif matte and style.feather < 0:
        box = matte.box.grown(1)
        outside = _inverse(matte, box)
        matte = _inverse(outside and outside.feathered(-style.feather, box, smooth=smooth), box)
    if style.invert:
        matte = _inverse(matte, frame)
    if not matte or (box := matte.box & frame).empty:
        return None
    return Matte.trimmed(cv2.convertScaleAbs(matte.over(box), alpha=style.opacity / 100), *box.origin)


def composited(paint: Matte | None, shapes: Iterable[Placed], frame: Box) -> Matte | None:
    """Paint with shapes laid over it in their order."""
    layers = [(matte, shape.style.holdout) for shape in shapes if (matte := matte_of(shape, frame))]
    if not layers:
        return paint
    box = reduce(operator.or_, (matte.box for matte in (paint, *(one for one, _ in layers)) if matte))
    alpha = coverage(paint, box)
    for matte, holdout in layers:
        under = alpha[matte.box.within(box)]
        under[:] = np.minimum(under, 255 - matte.alpha) if holdout else np.maximum(under, matte.alpha)
    return Matte.trimmed(alpha, *box.origin)
