"""A drag in the viewer, from press to release, and how it looks meanwhile."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from PyQt6.QtCore import Qt
from PyQt6.QtGui import QBrush, QColor, QPainter, QPen

from twinplate.core.extent import ViewFrame
from twinplate.core.roto.strokes import Stroke
from twinplate.widgets.overlays import pen, polygon
from twinplate.widgets.style import MASK, translucent
from twinplate.widgets.tools.tool import Pointer

Shape = Literal["brush", "rectangle", "lasso"]


@dataclass
class Gesture:
    at: ViewFrame
    shape: Shape
    radius: float
    erase: bool
    points: list[tuple[float, float]] = field(default_factory=list)
    pressures: list[float] = field(default_factory=list)

    def extend(self, pointer: Pointer) -> None:
        self.points.append(tuple(pointer.place))
        self.pressures.append(pointer.pressure)

    @property
    def stroke(self) -> Stroke:
        return Stroke(self.shape, np.array(self.points), self.radius, self.erase, np.array(self.pressures))

    @property
    def lasso_or_scribble(self) -> Stroke:
        """A drag that ends near its start encloses something; any other covers what it crosses."""
        points = self.stroke.points
        closed = np.hypot(*(points[0] - points[-1])) < 0.4 * np.ptp(points, axis=0).min()
        return self.stroke._replace(shape="lasso" if closed else "brush")

    def draw(self, painter: QPainter, ink: QBrush | None = None) -> None:
        outline = self.stroke.outline
        colour = QColor("black") if self.erase else MASK
        if self.shape != "brush":
            painter.setPen(pen(QColor("white"), 1, Qt.PenStyle.DashLine))
            painter.setBrush(translucent(colour, 60))
            painter.drawPolygon(polygon(outline))
            return
        widths = np.maximum(np.rint(2 * self.radius * np.array(self.pressures)), 1)
        for run in np.split(np.arange(len(widths)), np.flatnonzero(np.diff(widths)) + 1):
            rounded = Qt.PenStyle.SolidLine, Qt.PenCapStyle.RoundCap, Qt.PenJoinStyle.RoundJoin
            painter.setPen(QPen(ink or QBrush(translucent(colour, 130)), widths[run[0]], *rounded))
            painter.drawPolyline(polygon(np.vstack([outline[max(run[0] - 1, 0)] + 0.01, outline[run]])))
