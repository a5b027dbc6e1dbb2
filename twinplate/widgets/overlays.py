"""What is drawn over the picture: tracks and cluster markers. Painters here work in the picture's pixels."""

from collections.abc import Set
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike
from PyQt6.QtCore import QLineF, QPointF, QRectF, QSize, Qt
from PyQt6.QtGui import QColor, QGuiApplication, QPainter, QPen, QPixmap, QPolygonF
from pyqtgraph.functions import create_qpolygonf, ndarray_from_qpolygonf
from pyqtgraph.Qt.internals import PrimitiveArray

from twinplate.core.motion.tracks import groups
from twinplate.core.segment.clusters import Clusters
from twinplate.widgets.cluster_looks import cluster_colours
from twinplate.widgets.style import DONE, FAILED, translucent

TRAIL_FRAMES = 3
MARKER_RADIUS = 9
_MARKER_ROOM = 14


def polygon(points: np.ndarray) -> QPolygonF:
    shape = create_qpolygonf(len(points))
    ndarray_from_qpolygonf(shape)[:] = points
    return shape


def pen(colour: QColor, width: float = 1, style: Qt.PenStyle = Qt.PenStyle.SolidLine) -> QPen:
    """As wide on the screen at any zoom."""
    screen = QGuiApplication.primaryScreen()  # Such a pen counts in the device's own pixels.
    result = QPen(colour, width * (screen.devicePixelRatio() if screen else 1), style)
    result.setCosmetic(True)
    return result


@lru_cache(maxsize=256)
def _track_points(clusters: Clusters, view: int, frame: int) -> dict[int, tuple[QPolygonF, np.ndarray]]:
    """By cluster, where its tracks are, and the two ends of each one's trail."""
    tracks = clusters.tracks
    found = {}
    alive, points = tracks.at(view, frame)
    for number, members in groups(clusters.labels[alive]).items():
        past = np.maximum(points[members] - TRAIL_FRAMES, tracks.offsets[alive[members]])
        here = tracks.xy[points[members]]
        found[number] = polygon(here), np.hstack([tracks.xy[past], here])
    return found


centroids = lru_cache(maxsize=256)(Clusters.centroids)


def draw_tracks(
    painter: QPainter, clusters: Clusters, view: int, frame: int, bright: Set[int | None], *, trails: bool
) -> None:
    """One call per cluster, as point by point is far slower. If any are `bright`, the others fade."""
    colours = cluster_colours(clusters)
    lines = PrimitiveArray(QLineF, 4)
    for number, (points, ends) in _track_points(clusters, view, frame).items():
        faded = bright and number not in bright
        if trails:
            lines.resize(len(ends))
            lines.ndarray()[:] = ends
            painter.setPen(pen(translucent(colours[number], 45 if faded else 130)))
            painter.drawLines(*lines.drawargs())
        painter.setPen(pen(translucent(colours[number], 110 if faded else 255), 2 if faded else 3))
        painter.drawPoints(points)


@lru_cache(maxsize=256)
def _marker(number: int, colour: str, selected: bool, hovered: bool, density: float) -> QPixmap:
    """Drawn once, since round edges and text are slow."""
    radius = MARKER_RADIUS + 2 * hovered
    side = 2 * _MARKER_ROOM
    picture = QPixmap(QSize(side, side) * density)
    picture.setDevicePixelRatio(density)
    picture.fill(Qt.GlobalColor.transparent)
    with QPainter(picture) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        _embolden(painter, 11)
        painter.setPen(QPen(QColor("white" if selected else "black"), 2 + selected))
        painter.setBrush(QColor(colour))
        painter.drawEllipse(QPointF(_MARKER_ROOM, _MARKER_ROOM), radius, radius)
        painter.setPen(QColor("black"))
        painter.drawText(0, 0, side, side, Qt.AlignmentFlag.AlignCenter, str(number + 1))
    return picture


def _embolden(painter: QPainter, size: int) -> None:
    font = painter.font()
    font.setPixelSize(size)
    font.setBold(True)
    painter.setFont(font)


def draw_markers(
    painter: QPainter, markers: dict[int, QPointF], clusters: Clusters, selected: int | None, hovered: int | None
) -> None:
    """At positions on the screen."""
    painter.save()
    painter.resetTransform()
    _embolden(painter, 11)
    density = device.devicePixelRatioF() if (device := painter.device()) else 1
    names = dict(clusters.names)
    colours = cluster_colours(clusters)
    for number, centre in markers.items():
        corner = (centre - QPointF(_MARKER_ROOM, _MARKER_ROOM)).toPoint()
        marker = _marker(number, colours[number].name(), number == selected, number == hovered, density)
        painter.drawPixmap(corner, marker)
        for shadow, colour in ((1, "black"), (0, "white")) if number in names else ():
            painter.setPen(QColor(colour))
            painter.drawText(centre + QPointF(_MARKER_ROOM + shadow, 4 + shadow), names[number])
    painter.restore()


def draw_clicks(painter: QPainter, on: ArrayLike, off: ArrayLike) -> None:
    """The places that the artist said are on an object, and those that are not."""
    for places, colour in ((on, DONE), (off, FAILED)):
        for shade, width in ((QColor("white"), 9), (colour, 6)):
            painter.setPen(pen(shade, width))
            painter.drawPoints(polygon(np.reshape(places, (-1, 2))))


def draw_badges(painter: QPainter, corner: QPointF, badges: list[tuple[str, QColor]]) -> None:
    """A row of small labels, from a position on the screen."""
    painter.save()
    painter.resetTransform()
    _embolden(painter, 10)
    for text, colour in badges:
        box = QRectF(corner.x(), corner.y(), painter.fontMetrics().horizontalAdvance(text) + 12, 18)
        painter.fillRect(box, QColor(20, 20, 20, 215))
        painter.setPen(colour)
        painter.drawText(box, Qt.AlignmentFlag.AlignCenter, text)
        corner = box.topRight() + QPointF(3, 0)
    painter.restore()
