"""A magnified view of what is under the pointer, beside it."""

from collections.abc import Callable

from PyQt6.QtCore import QLineF, QPointF, QRectF, Qt
from PyQt6.QtGui import QColor, QPainter, QTransform

from twinplate.widgets.overlays import pen
from twinplate.widgets.style import BACKDROP, TEXT

SIDE = 180
GAP = 24
"""Between the pointer and the loupe's nearest corner."""
POWER = 4
"""Times the viewer's own zoom, or times 100 % if that is less."""
_HAIR = 4, 12
"""How far from the middle each cross hair starts and ends. The middle itself is left clear."""


def box_beside(spot: QPointF, pane: QRectF) -> QRectF:
    """Above and to the right of a place on the screen, or on whichever side has room."""
    left = spot.x() + GAP if spot.x() + GAP + SIDE <= pane.right() else spot.x() - GAP - SIDE
    top = spot.y() - GAP - SIDE if spot.y() - GAP - SIDE >= pane.top() else spot.y() + GAP
    return QRectF(round(left), round(top), SIDE, SIDE)


def draw_loupe(painter: QPainter, spot: QPointF, box: QRectF, zoom: float, draw: Callable[[QTransform], None]) -> None:
    """`draw` is given the map from the screen into the loupe. Pixels stay square, so that they can be counted."""
    power = POWER * max(1 / zoom, 1)
    middle = box.center()
    painter.save()
    painter.resetTransform()
    painter.fillRect(box, BACKDROP)
    painter.setClipRect(box)
    painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, False)
    draw(QTransform.fromTranslate(middle.x(), middle.y()).scale(power, power).translate(-spot.x(), -spot.y()))
    painter.resetTransform()
    painter.setClipping(False)
    painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
    painter.setBrush(Qt.BrushStyle.NoBrush)
    for colour, width in ((QColor("black"), 3), (TEXT, 1)):
        painter.setPen(pen(colour, width))
        painter.drawRect(box)
        for way in (QPointF(1, 0), QPointF(0, 1), QPointF(-1, 0), QPointF(0, -1)):
            painter.drawLine(QLineF(*(middle + way * reach for reach in _HAIR)))
    painter.restore()
