"""Ready-made shapes, and changes to a shape's knots. Arrays are as in `roto.splines`."""

import cv2
import numpy as np

from twinplate.core.geometry import smoothstep, transform
from twinplate.core.roto.splines import FEATHER, HANDLE_IN, HANDLE_OUT, HANDLES, POINT, outline, with_feather

_QUARTER_CIRCLE = 0.5523
"""The handle, in radii, that makes a segment one."""
_LONGEST_MITRE = 2.0
"""A sharp corner goes at most so many times as far as its sides."""


def polygon(corners: np.ndarray) -> np.ndarray:
    """The knots of straight sides between (N, 2) corners."""
    return np.repeat(np.asarray(corners, float)[:, None], FEATHER + 1, axis=1)


def rectangle(corner: np.ndarray, opposite: np.ndarray) -> np.ndarray:
    (left, top), (right, bottom) = np.sort([corner, opposite], axis=0)
    return polygon(np.array([(left, top), (right, top), (right, bottom), (left, bottom)]))


def ellipse(corner: np.ndarray, opposite: np.ndarray) -> np.ndarray:
    """The one that fills a box."""
    points = np.array([(0, -1), (1, 0), (0, 1), (-1, 0)])
    handles = _QUARTER_CIRCLE * np.roll(points, -1, axis=0)
    circle = with_feather(np.stack([points - handles, points, points + handles], axis=1))
    return (corner + opposite + circle * np.abs(opposite - corner)) / 2


def unit(vectors: np.ndarray) -> np.ndarray:
    """(..., 2) vectors at a length of 1. Those with none stay 0."""
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9)


def area(points: np.ndarray) -> float:
    """Of a polygon of (N, 2) positions: positive if it runs clockwise on the screen."""
    x, y = points.T
    return float(x @ np.roll(y, -1) - y @ np.roll(x, -1)) / 2


def _neighbours(knots: np.ndarray, closed: bool) -> tuple[np.ndarray, np.ndarray]:
    """The point before each, and the one after. An open end is its own neighbour."""
    padded = np.pad(knots[:, POINT], ((1, 1), (0, 0)), "wrap" if closed else "edge")
    return padded[:-2], padded[2:]


def mitres(knots: np.ndarray, *, closed: bool = True) -> np.ndarray:
    """(knots, 2): where each point goes when the outline moves out by one pixel."""
    points = knots[:, POINT]
    handles = knots[:, HANDLES] - points[:, None]
    chords = np.stack(_neighbours(knots, closed), axis=1) - points[:, None]
    back, ahead = unit(np.where(np.abs(handles).max(axis=2, keepdims=True) > 1e-3, handles, chords)).swapaxes(0, 1)
    heading = unit(ahead - back)
    stretch = 1 / np.maximum(np.maximum((heading * ahead).sum(axis=1), -(heading * back).sum(axis=1)), 1e-9)
    outwards = heading[:, ::-1] * (1, -1) * (1 if area(outline(knots)) >= 0 else -1)
    return outwards * np.minimum(stretch, _LONGEST_MITRE)[:, None]


def grown(knots: np.ndarray, by: float) -> np.ndarray:
    """A closed shape about so many pixels larger all round, or smaller if that is negative, with the same points."""
    moved = knots + by * mitres(knots)[:, None]
    for handle, old, new in zip(HANDLES, _neighbours(knots, True), _neighbours(moved, True), strict=True):
        before = np.linalg.norm(old - knots[:, POINT], axis=1, keepdims=True)
        after = np.linalg.norm(new - moved[:, POINT], axis=1, keepdims=True)
        moved[:, handle] = moved[:, POINT] + (knots[:, handle] - knots[:, POINT]) * (after + 1e-9) / (before + 1e-9)
    return moved


def smoothed(knots: np.ndarray, chosen: np.ndarray, *, closed: bool = True) -> np.ndarray:
    """With the handles of the chosen points in line, each a third of the way to its neighbour."""
    points = knots[:, POINT]
    before, after = _neighbours(knots, closed)
    heading = unit(unit(after - points) - unit(before - points))
    smooth = knots.copy()
    smooth[:, HANDLE_IN] = points - heading * np.linalg.norm(before - points, axis=1, keepdims=True) / 3
    smooth[:, HANDLE_OUT] = points + heading * np.linalg.norm(after - points, axis=1, keepdims=True) / 3
    return np.where(chosen[:, None, None], smooth, knots)


def cusped(knots: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """With no handles at the chosen points."""
    return np.where(chosen[:, None, None], knots[:, [POINT, POINT, POINT, FEATHER]], knots)


def feathered(knots: np.ndarray, chosen: np.ndarray, by: float) -> np.ndarray:
    """With the feather of the chosen points so many pixels further out, or further in."""
    result = knots.copy()
    result[chosen, FEATHER] += by * mitres(knots)[chosen]
    return result


def with_handle(knots: np.ndarray, index: int, handle: int, place: np.ndarray, *, alone: bool) -> np.ndarray:
    """With one handle moved. If its fellow was in line with it, that turns too, unless it moves `alone`."""
    result = knots.copy()
    point = knots[index, POINT]
    fellow = HANDLE_IN + HANDLE_OUT - handle
    own, other = knots[index, [handle, fellow]] - point
    result[index, handle] = place
    if not alone and unit(own) @ unit(other) < -0.999:
        result[index, fellow] = point + unit(point - place) * np.linalg.norm(other)
    return result


def soft_weights(knots: np.ndarray, chosen: np.ndarray, reach: float, *, closed: bool = True) -> np.ndarray:
    """How much each point takes of a move: 1 if chosen, and fading to 0 at `reach` pixels along the outline."""
    if not (reach and chosen.any()):
        return chosen.astype(float)
    sides = np.linalg.norm(_neighbours(knots, closed)[1] - knots[:, POINT], axis=1)
    along = np.cumsum(sides) - sides
    apart = np.abs(along[:, None] - along[chosen])
    if closed:
        apart = np.minimum(apart, sides.sum() - apart)
    return smoothstep((1 - apart.min(axis=1) / reach).clip(0, 1))


def warped(knots: np.ndarray, weights: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """With each knot taken through a 3x3 map, by its weight's share of the way."""
    return knots + weights[:, None, None] * (transform(matrix, knots) - knots)


def inside(points: np.ndarray, fence: np.ndarray) -> np.ndarray:
    """Whether each of (N, 2) positions lies within a polygon."""
    corners = fence.astype(np.float32)
    return np.array([cv2.pointPolygonTest(corners, point, False) > 0 for point in map(tuple, points.tolist())])
