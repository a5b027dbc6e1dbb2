"""How far a line lies from a contour, and the transform that brings it nearest."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import cKDTree

from twinplate.core.fitting import robust_least_squares
from twinplate.core.geometry import translation
from twinplate.core.shapes.tracing.contours import headings


class LineMatching(NamedTuple):
    most_points: int = 600
    """Of a contour, that are matched. More add time and no accuracy."""
    heading_weight: float = 3
    """Pixels that a radian of direction counts for, so that one side of a limb is not taken for the other."""
    rounds: int = 8
    settled: float = 0.03
    """Pixels. A smaller move is not made, so that what is still stays still."""
    tolerance: float = 0.5
    """Pixels that no point is blamed for."""
    shift_stiffness: float = 0.002
    stiffness: float = 0.02
    """As shares of all points' evidence. They hold what an outline leaves open, such as a wheel's turn."""
    most_change: float = 0.2
    """Of size or slant in one round."""


TUNING = LineMatching()

SIMILARITY = np.array([[[0, 0, 1], [0, 0, 0]], [[0, 0, 0], [0, 0, 1]], [[1, 0, 0], [0, 1, 0]], [[0, -1, 0], [1, 0, 0]]])
"""(terms, 2, 3): how an outline may move from frame to frame. Two shifts come first, then zoom and turn."""
DISPARITY = np.concatenate([SIMILARITY[:2], [[[1, 0, 0], [0, 0, 0]], [[0, 1, 0], [0, 0, 0]]]])
"""And from eye to eye, where a slanted object is stretched and sheared sideways."""


def carried(matrix: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Complex positions through an affine 3x3 map."""
    across, down, shift = matrix[0] + 1j * matrix[1]
    return across * points.real + down * points.imag + shift


def dot(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return (first * second.conj()).real


def features(points: np.ndarray, directions: np.ndarray) -> np.ndarray:
    """(N, 4), in which distance says how unlike two places on outlines are."""
    weighted = TUNING.heading_weight * directions
    return np.column_stack([points.real, points.imag, weighted.real, weighted.imag])


class PointPairs(NamedTuple):
    """Pairs of a point on a line and a point on a contour."""

    places: np.ndarray
    """Along the line."""
    normals: np.ndarray
    gaps: np.ndarray
    """Along those, from the line to the contour."""
    miss: float
    """The root mean square of the distance between the two, in pixels."""


class Edge:
    """A contour's points, ready to be matched."""

    def __init__(self, points: np.ndarray) -> None:
        self.points = points.astype(complex)
        self._headings = headings(self.points)
        self._features = features(self.points, self._headings)
        self._tree = cKDTree(self._features, balanced_tree=False)
        self._few = slice(0, None, len(points) // TUNING.most_points + 1)

    @property
    def line(self) -> np.ndarray:
        """Enough of its points to match it to another."""
        return self.points[self._few]

    def matches(self, line: np.ndarray) -> PointPairs:
        """Both ways, so that neither has a part that the other lacks."""
        directions = headings(line)
        own = features(line, directions)
        _, on_contour = self._tree.query(own)
        _, on_line = cKDTree(own, balanced_tree=False).query(self._features[self._few])
        places = np.concatenate([np.arange(len(line)), on_line])
        apart = np.concatenate([self.points[on_contour], self.line]) - line[places]
        normals = 1j * np.concatenate([self._headings[on_contour], directions[on_line]])
        gaps = dot(apart, normals)
        spacing = np.concatenate([np.ones(len(line)), np.abs(np.roll(line, -1) - line)[on_line]])
        distances = np.maximum(np.abs(gaps), np.abs(apart) - spacing - 1)
        return PointPairs(places, normals, gaps, float(np.sqrt(np.mean(distances**2))))

    def aligned(self, line: np.ndarray, start: np.ndarray, model: np.ndarray) -> tuple[np.ndarray, float]:
        """The 3x3 map, near `start`, that lays a line on this contour, and the miss that is left."""
        matrix = start
        stiffness = np.where(model[:, :, 2].any(axis=1), TUNING.shift_stiffness, TUNING.stiffness)
        for rounds_left in reversed(range(TUNING.rounds)):
            moved = carried(matrix, line)
            found = self.matches(moved)
            centre = moved.mean()
            radius = max(float(moved.std()), 1)
            local = (moved[found.places] - centre) / radius
            design = np.column_stack([dot(carried(term, local), found.normals) for term in model])
            terms, _ = robust_least_squares(
                design, found.gaps, stiffness=stiffness * len(design), tolerance=TUNING.tolerance, rounds=2, leniency=3
            )
            if np.abs(terms).max() < TUNING.settled or not rounds_left:
                break
            change = np.tensordot(terms, model, 1)
            change[:, :2] = (change[:, :2] / radius).clip(-TUNING.most_change, TUNING.most_change)
            about = translation(centre.real, centre.imag)
            matrix = about @ (np.eye(3) + np.vstack([change, np.zeros(3)])) @ np.linalg.inv(about) @ matrix
        return matrix, found.miss
