"""What the painting tools do to a matte."""

from typing import Literal, NamedTuple

import cv2
import numpy as np

from twinplate.core.geometry import FRACTION_BITS, Box, Matte, fixed_point, transform


class Prompt(NamedTuple):
    """Pointing at an object: clicks on it and off it, and a box around it."""

    on: tuple[tuple[float, float], ...] = ()
    off: tuple[tuple[float, float], ...] = ()
    box: Box | None = None


class Stroke(NamedTuple):
    """One drag. A rectangle lies between its first and last points."""

    shape: Literal["brush", "rectangle", "lasso"]
    points: np.ndarray
    """(N, 2) pixels."""
    radius: float = 1
    erase: bool = False
    pressures: np.ndarray | None = None
    """At each point, the share of the radius that a pen's pressure gives."""

    def carried(self, matrix: np.ndarray) -> Stroke:
        """As it would lie in another picture, given the 3x3 map into that."""
        if np.allclose(matrix, np.eye(3)):
            return self
        zoom = abs(np.linalg.det(matrix / matrix[-1, -1])) ** 0.5
        return self._replace(
            shape="brush" if self.shape == "brush" else "lasso",
            points=transform(matrix, self.outline),
            radius=self.radius * zoom,
        )

    @property
    def outline(self) -> np.ndarray:
        if self.shape != "rectangle":
            return self.points
        x0, y0 = self.points[0]
        x1, y1 = self.points[-1]
        return np.array([(x0, y0), (x1, y0), (x1, y1), (x0, y1)])

    def matte(self, limit: Box) -> Matte | None:
        """What the stroke covers inside `limit`."""
        box = Box.around(self.outline).grown(round(self.radius) + 2) & limit
        if box.empty:
            return None
        alpha = np.zeros(box.shape, np.uint8)
        points = fixed_point(self.outline - box.origin)
        if self.shape == "brush":
            pressures = np.ones(len(points)) if self.pressures is None else self.pressures
            widths = 2 * self.radius * pressures
            for start, end, width in zip([points[0], *points], points, widths, strict=False):
                cv2.line(alpha, start, end, 255, max(1, round(width)), cv2.LINE_8, FRACTION_BITS)
        elif cv2.contourArea(cv2.convexHull(points)):
            cv2.fillPoly(alpha, [points], 255, cv2.LINE_8, FRACTION_BITS)
        return Matte.trimmed(alpha, box.x0, box.y0)

    def applied_to(self, matte: Matte | None, limit: Box) -> Matte | None:
        mark = self.matte(limit)
        return (matte and matte.less(mark)) if self.erase else Matte.union([matte, mark])
