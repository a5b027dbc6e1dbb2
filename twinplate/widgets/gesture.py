"""A drag in the viewer, from press to release, and how it looks meanwhile."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from PyQt6.QtCore import QPointF, Qt
from PyQt6.QtGui import QColor, QPainter, QPen

from twinplate.core.roto.strokes import Stroke
from twinplate.widgets.overlays import pen, polygon
from twinplate.widgets.style import MASK, translucent

Shape = Literal["brush", "rectangle", "lasso"]


@dataclass
class Gesture:
    view: str
    frame: int
    shape: Shape
    radius: float
    erase: bool
    points: list[tuple[float, float]] = field(default_factory=list)

    def extend(self, point: QPointF) -> None:
        self.points.append((point.x(), point.y()))

    @property
    def stroke(self) -> Stroke:
        return Stroke(self.shape, np.array(self.points), self.radius, self.erase)

    @property
    def lasso_or_scribble(self) -> Stroke:
        """A drag that ends near its start encloses something; any other covers what it crosses."""
        points = self.stroke.points
        closed = np.hypot(*(points[0] - points[-1])) < 0.4 * np.ptp(points, axis=0).min()
        return self.stroke._replace(shape="lasso" if closed else "brush")

    def draw(self, painter: QPainter) -> None:
        outline, colour = self.stroke.outline, QColor("black") if self.erase else MASK
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        if self.shape == "brush":
            painter.setPen(
                QPen(
                    translucent(colour, 130),
                    2 * self.radius,
                    cap=Qt.PenCapStyle.RoundCap,
                    join=Qt.PenJoinStyle.RoundJoin,
                )
            )
            painter.drawPolyline(polygon(np.vstack([outline, outline[-1] + 0.01])))
        else:
            painter.setPen(pen(QColor("white"), 1, Qt.PenStyle.DashLine))
            painter.setBrush(translucent(colour, 60))
            painter.drawPolygon(polygon(outline))
