"""What is drawn over the picture: tracks, cluster markers and masks. Painters here work in the picture's pixels."""

from __future__ import annotations

from collections.abc import Set

import cv2
import numpy as np
from PyQt6.QtCore import QLineF, QPointF, Qt
from PyQt6.QtGui import QColor, QImage, QPainter, QPen, QPolygonF
from pyqtgraph.functions import create_qpolygonf, ndarray_from_qpolygonf, ndarray_to_qimage
from pyqtgraph.Qt.internals import PrimitiveArray

from twinplate.core.geometry import Matte
from twinplate.core.motion.tracks import groups
from twinplate.core.segment.clusters import Clusters
from twinplate.widgets.style import cluster_colour, translucent

TRAIL_FRAMES = 3
MARKER_RADIUS = 9


def polygon(points: np.ndarray) -> QPolygonF:
    shape = create_qpolygonf(len(points))
    ndarray_from_qpolygonf(shape)[:] = points
    return shape


def pen(colour: QColor, width: float = 1, style: Qt.PenStyle = Qt.PenStyle.SolidLine) -> QPen:
    """As wide on the screen at any zoom."""
    result = QPen(colour, width, style)
    result.setCosmetic(True)
    return result


def draw_tracks(painter: QPainter, clusters: Clusters, view: int, frame: int, bright: Set[int | None]) -> None:
    """One call per cluster, as point by point is far slower. If any are `bright`, the others fade."""
    tracks = clusters.tracks
    alive, points = tracks.at(view, frame)
    lines = PrimitiveArray(QLineF, 4)
    for number, members in groups(clusters.labels[alive]).items():
        past = np.maximum(points[members, None] - np.arange(TRAIL_FRAMES + 1), tracks.offsets[alive[members], None])
        path = tracks.points[past, :2]
        lines.resize(len(members) * TRAIL_FRAMES)
        lines.ndarray()[:] = np.concatenate([path[:, :-1], path[:, 1:]], axis=2).reshape(-1, 4)
        faded = bright and number not in bright
        painter.setPen(pen(translucent(cluster_colour(number), 45 if faded else 130)))
        painter.drawLines(*lines.drawargs())
        painter.setPen(pen(translucent(cluster_colour(number), 110 if faded else 255), 2 if faded else 3))
        painter.drawPoints(polygon(path[:, 0]))


def draw_markers(
    painter: QPainter, markers: dict[int, QPointF], names: dict[int, str], selected: int | None, hovered: int | None
) -> None:
    """At positions on the screen."""
    painter.save()
    painter.resetTransform()
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    font = painter.font()
    font.setPixelSize(11)
    font.setBold(True)
    painter.setFont(font)
    for number, centre in markers.items():
        radius = MARKER_RADIUS + 2 * (number == hovered)
        painter.setPen(QPen(QColor("white" if number == selected else "black"), 3 if number == selected else 2))
        painter.setBrush(cluster_colour(number))
        painter.drawEllipse(centre, radius, radius)
        painter.setPen(QColor("black"))
        painter.drawText(
            round(centre.x()) - 15, round(centre.y()) - 15, 30, 30, Qt.AlignmentFlag.AlignCenter, str(number + 1)
        )
        for shadow, colour in ((1, "black"), (0, "white")) if number in names else ():
            painter.setPen(QColor(colour))
            painter.drawText(centre + QPointF(radius + 5 + shadow, 4 + shadow), names[number])
    painter.restore()


def draw_matte(painter: QPainter, matte: Matte, colour: QColor, opacity: float, *, outline: bool = True) -> None:
    if opacity:
        image = ndarray_to_qimage(matte.alpha.copy(), QImage.Format.Format_Indexed8)
        image.setColorTable([round(level * opacity) << 24 | colour.rgb() & 0xFFFFFF for level in range(256)])
        painter.drawImage(QPointF(matte.box.x0 - 0.5, matte.box.y0 - 0.5), image)
    if outline:
        painter.setPen(pen(colour))
        painter.setBrush(Qt.BrushStyle.NoBrush)
        solid = (matte.alpha > 127).view(np.uint8)
        for contour in cv2.findContours(solid, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE, offset=matte.box[:2])[0]:
            painter.drawPolygon(polygon(contour.reshape(-1, 2)))
