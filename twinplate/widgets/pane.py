"""One picture on the screen, and the pan and zoom that all panes share."""

from __future__ import annotations

import numpy as np
import pyqtgraph as pg
from PyQt6.QtCore import QEvent, QObject, QPointF, QRectF, Qt, pyqtSignal
from PyQt6.QtGui import QMouseEvent, QPainter, QResizeEvent, QTransform, QWheelEvent

from twinplate.core.geometry import Size
from twinplate.widgets.style import BACKDROP


class Camera(QObject):
    moved = pyqtSignal()

    def __init__(self) -> None:
        super().__init__()
        self.reset((1, 1), 1)

    def reset(self, size: Size, pixel_aspect: float) -> None:
        self.size, self.pixel_aspect = size, pixel_aspect
        self.fit()

    def fit(self) -> None:
        self.look(QPointF(self.size[0] - 1, self.size[1] - 1) / 2, None)

    def look(self, centre: QPointF, zoom: float | None) -> None:
        """With no zoom, the picture fits whatever size the pane has."""
        self.centre, self.zoom = centre, zoom
        self.moved.emit()


class Pane(pg.GraphicsView):
    """The scene's coordinates are the widget's. Mouse signals carry this pane and the Qt event."""

    pressed = pyqtSignal(object, QMouseEvent)
    dragged = pyqtSignal(object, QMouseEvent)
    released = pyqtSignal(object, QMouseEvent)
    left = pyqtSignal()
    painting = pyqtSignal(object, QPainter)

    def __init__(self, camera: Camera) -> None:
        self._camera = camera
        self._pan_from: QPointF | None = None
        self._image = pg.ImageItem(axisOrder="row-major")
        super().__init__(background=BACKDROP)
        self.views: tuple[str, ...] = ()
        self.addItem(self._image)
        self._image.setCacheMode(self._image.CacheMode.DeviceCoordinateCache)  # Overlays change far more often.
        self.setViewportUpdateMode(self.ViewportUpdateMode.FullViewportUpdate)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.setAcceptDrops(False)
        camera.moved.connect(self._place)

    def show_picture(self, rgb: np.ndarray) -> None:
        self._image.setImage(rgb, autoLevels=False, levels=None)

    @property
    def zoom(self) -> float:
        width, height = self._camera.size
        return self._camera.zoom or max(
            min(self.width() / width / self._camera.pixel_aspect, self.height() / height), 1e-3
        )

    @property
    def to_screen(self) -> QTransform:
        """From the picture's pixel centres to the widget."""
        matrix = QTransform.fromTranslate(self.width() / 2, self.height() / 2)
        matrix.scale(self.zoom * self._camera.pixel_aspect, self.zoom)
        return matrix.translate(-self._camera.centre.x(), -self._camera.centre.y())

    def to_picture(self, position: QPointF) -> QPointF:
        return self.to_screen.inverted()[0].map(position)

    def _place(self) -> None:
        self._image.setTransform(self.to_screen.translate(-0.5, -0.5))
        self.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, self.zoom < 2)
        self.viewport().update()

    def resizeEvent(self, event: QResizeEvent | None) -> None:
        super().resizeEvent(event)
        self._place()

    def drawForeground(self, painter: QPainter, _: QRectF) -> None:
        painter.save()
        painter.setTransform(self.to_screen)
        self.painting.emit(self, painter)
        painter.restore()

    def wheelEvent(self, event: QWheelEvent) -> None:
        under = self.to_picture(event.position())
        zoom = min(max(self.zoom * 1.0015 ** event.angleDelta().y(), 0.02), 64)
        self._camera.look(under + (self._camera.centre - under) * (self.zoom / zoom), zoom)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            self.pressed.emit(self, event)
        else:  # A laptop has no middle button, so the right one pans too.
            self._pan_from = self.to_picture(event.position())

    mouseDoubleClickEvent = mousePressEvent

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._pan_from is None:
            self.dragged.emit(self, event)
        else:
            self._camera.look(self._camera.centre + self._pan_from - self.to_picture(event.position()), self.zoom)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            self.released.emit(self, event)
        else:
            self._pan_from = None

    def leaveEvent(self, _: QEvent) -> None:
        self.left.emit()
