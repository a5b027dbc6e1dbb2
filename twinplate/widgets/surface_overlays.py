"""How a surface is drawn over the picture: its grid, its corners, and each of those magnified."""

from collections.abc import Sequence

import numpy as np
from PyQt6.QtCore import QLineF, QPointF, QRectF, Qt
from PyQt6.QtGui import QColor, QImage, QPainter, QTransform

from twinplate.core.document.drawn_mask import DrawnMask
from twinplate.core.extent import ViewFrame
from twinplate.core.geometry import transform, translation
from twinplate.core.surfaces.quads import PlaneSize, corners_of, rectangle
from twinplate.widgets.overlays import pen, polygon
from twinplate.widgets.style import BACKDROP, DIM, FAILED, HELD, TEXT, translucent

GRID_CELLS = 4
LOUPE_SIDE = 76
"""Pixels on the screen."""
LOUPE_POWER = 4
"""Of those to one of the key's picture."""
LOUPE_INSET = 30
"""It leaves room for the badges."""


def qt_transform(matrix: np.ndarray) -> QTransform:
    """Scaled so that Qt, which clips at the horizon, keeps the side that is not mirrored."""
    return QTransform(*(matrix / np.cbrt(np.linalg.det(matrix))).T.ravel().tolist())


def draw_grid(painter: QPainter, pose: np.ndarray, size: PlaneSize, colour: QColor) -> None:
    """Given the 3x3 map from a surface's plane to the picture."""
    shares = np.linspace(0, 1, GRID_CELLS + 1)[1:-1]
    ends = [[(share, 0), (share, 1)] for share in shares] + [[(0, share), (1, share)] for share in shares]
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.setPen(pen(translucent(colour, 110)))
    painter.drawLines(*(QLineF(*line.ravel().tolist()) for line in transform(pose, np.multiply(ends, size))))
    painter.setPen(pen(colour, 1.2))
    painter.setBrush(Qt.BrushStyle.NoBrush)
    painter.drawPolygon(polygon(corners_of(pose, size)))


def draw_surface(painter: QPainter, mask: DrawnMask, at: ViewFrame) -> None:
    """Its grid is grey until it is tracked, and red where it is guessed."""
    surface = mask.surface
    if surface and mask.lives_in(at):
        error = mask.track_error(at.frame)
        colour = DIM if error is None else FAILED if np.isnan(error) else HELD
        painter.save()
        draw_grid(painter, mask.pose(at), surface.size, colour)
        painter.restore()


def draw_handles(painter: QPainter, corners: np.ndarray) -> None:
    for shade, width in ((QColor("black"), 9), (HELD, 7)):
        painter.setPen(pen(shade, width))
        painter.drawPoints(polygon(corners))


def _draw_loupe(painter: QPainter, box: QRectF, title: str, picture: QImage, about_corner: np.ndarray) -> None:
    """`about_corner` maps the picture to the key's pixels, with the corner at the origin."""
    middle = box.center()
    to_screen = translation(middle.x(), middle.y()) @ np.diag([LOUPE_POWER, LOUPE_POWER, 1]) @ about_corner
    painter.fillRect(box, BACKDROP)
    painter.save()
    painter.setClipRect(box)
    painter.setTransform(qt_transform(to_screen))
    painter.drawImage(QPointF(-0.5, -0.5), picture)
    painter.restore()
    painter.setPen(pen(HELD))
    for way in (QPointF(1, 0), QPointF(-1, 0), QPointF(0, 1), QPointF(0, -1)):
        painter.drawLine(middle + way * 4, middle + way * 14)
    painter.drawRect(box)
    strip = QRectF(box.left() + 1, box.bottom() - 13, box.width() - 1, 13)
    painter.fillRect(strip, translucent(BACKDROP, 190))
    painter.setPen(TEXT)
    painter.drawText(strip, Qt.AlignmentFlag.AlignCenter, title)


def draw_loupes(painter: QPainter, views: Sequence[tuple[str, QImage, np.ndarray]], size: PlaneSize) -> None:
    """In each corner of the pane, that corner of a surface in some pictures, each with a title and a pose.

    All are warped to look as the first does, so that they are alike when the track is right.
    """
    device = painter.device()
    if not device:
        return
    room = QRectF(0, 0, device.width(), device.height()).adjusted(6, LOUPE_INSET, -6, -6)
    width = LOUPE_SIDE * len(views)
    _, _, key_pose = views[0]
    painter.save()
    painter.resetTransform()
    painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
    painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
    painter.setBrush(Qt.BrushStyle.NoBrush)
    font = painter.font()
    font.setPixelSize(10)
    painter.setFont(font)
    for (across, down), corner in zip(rectangle((1, 1)), corners_of(key_pose, size), strict=True):
        left = room.left() + across * (room.width() - width)
        top = room.top() + down * (room.height() - LOUPE_SIDE)
        for index, (title, picture, pose) in enumerate(views):
            box = QRectF(left + index * LOUPE_SIDE, top, LOUPE_SIDE, LOUPE_SIDE)
            _draw_loupe(painter, box, title, picture, translation(*-corner) @ key_pose @ np.linalg.inv(pose))
    painter.restore()
