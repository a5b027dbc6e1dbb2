"""A surface's plane, and the four corners that pin it to a picture.

On the plane, a surface is the rectangle from the origin to its size. Corners run anticlockwise from the bottom left.
"""

import cv2
import numpy as np

from twinplate.core.geometry import transform

PlaneSize = tuple[float, float]


def rectangle(size: PlaneSize) -> np.ndarray:
    """(4, 2): a surface's corners on its plane."""
    width, height = size
    return np.array([(0, height), (width, height), (width, 0), (0, 0)], float)


def side_lengths(corners: np.ndarray) -> np.ndarray:
    """(..., 4) from (..., 4, 2): the bottom, the right, the top and the left."""
    return np.linalg.norm(np.roll(corners, -1, axis=-2) - corners, axis=-1)


def size_of(corners: np.ndarray) -> PlaneSize:
    """The size of a plane that has about one unit to each pixel of the picture that these corners are in."""
    bottom, right, top, left = side_lengths(corners).tolist()
    return max((bottom + top) / 2, 1.0), max((left + right) / 2, 1.0)


def turns(corners: np.ndarray) -> np.ndarray:
    """At each corner, the area that its two sides span: positive where the outline turns anticlockwise on screen."""
    sides = np.roll(corners, -1, axis=0) - corners
    following = np.roll(sides, -1, axis=0)
    return sides[:, 1] * following[:, 0] - sides[:, 0] * following[:, 1]


def is_convex(corners: np.ndarray) -> bool:
    """Whether a flat rectangle can look like this, from the front or from behind."""
    spans = turns(corners)
    return bool((spans > 0).all() or (spans < 0).all())


def pinned(size: PlaneSize, corners: np.ndarray) -> np.ndarray:
    """The 3x3 map from a plane to a picture in which it has these (4, 2) corners. They must be convex."""

    def from_basis(points: np.ndarray) -> np.ndarray:
        columns = np.vstack([points.T, np.ones(4)])
        return columns[:, :3] * np.linalg.solve(columns[:, :3], columns[:, 3])

    pose = from_basis(corners) @ np.linalg.inv(from_basis(rectangle(size)))
    return pose / pose[2, 2]


def corners_of(pose: np.ndarray, size: PlaneSize) -> np.ndarray:
    """(4, 2): where a 3x3 map from the plane puts its corners."""
    return transform(pose, rectangle(size))


def area_of(outline: np.ndarray) -> float:
    """What a polygon of (N, 2) points encloses."""
    return cv2.contourArea(outline.astype(np.float32))


def is_in_front(matrix: np.ndarray, points: np.ndarray) -> bool:
    """Whether a 3x3 map keeps (N, 2) points on one side of its horizon."""
    depths = points @ matrix[2, :2] + matrix[2, 2]
    return bool((depths > 0).all() or (depths < 0).all())


def jacobian(matrix: np.ndarray, place: np.ndarray) -> np.ndarray:
    """The 2x2 map that a 3x3 one amounts to near a place."""
    depth = matrix[2] @ (*place, 1)
    return (matrix[:2, :2] - np.outer(transform(matrix, place), matrix[2, :2])) / depth


def magnification(matrix: np.ndarray, place: np.ndarray) -> float:
    """By how much a 3x3 map enlarges lengths near a place."""
    return float(np.sqrt(abs(np.linalg.det(jacobian(matrix, place)))))


def is_within(corners: np.ndarray, place: np.ndarray) -> bool:
    return cv2.pointPolygonTest(corners.astype(np.float32), place.tolist(), False) > 0
