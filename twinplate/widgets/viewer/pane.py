"""One picture on the screen, and the pan and zoom that all panes share."""

import numpy as np
from PyQt6.QtCore import QEvent, QObject, QPointF, QRectF, Qt, pyqtSignal
from PyQt6.QtGui import (
    QImage,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QPixmap,
    QResizeEvent,
    QTabletEvent,
    QTransform,
    QWheelEvent,
)
from PyQt6.QtWidgets import QWidget
from pyqtgraph.functions import ndarray_to_qimage

from twinplate.core.geometry import Size
from twinplate.widgets.style import BACKDROP


class Camera(QObject):
    moved = pyqtSignal()

    def __init__(self) -> None:
        super().__init__()
        self.reset((1, 1), 1)

    def reset(self, size: Size, pixel_aspect: float) -> None:
        self.size = size
        self.pixel_aspect = pixel_aspect
        self.fit()

    @property
    def frame(self) -> QRectF:
        return QRectF(-0.5, -0.5, *self.size)

    def fit(self) -> None:
        self.look(self.frame.center(), None)

    def look(self, centre: QPointF, zoom: float | None) -> None:
        """With no zoom, the picture fits whatever size the pane has."""
        self.centre = centre
        self.zoom = zoom
        self.moved.emit()


def image_of(bgra: np.ndarray) -> QImage:
    return ndarray_to_qimage(bgra, QImage.Format.Format_RGB32)


class Pane(QWidget):
    """Its signals carry the pane itself, and then the Qt event or a painter that works in the picture's pixels."""

    pressed = pyqtSignal(object, QMouseEvent)
    dragged = pyqtSignal(object, QMouseEvent)
    released = pyqtSignal(object, QMouseEvent)
    left = pyqtSignal()
    composing = pyqtSignal(object, QPainter)
    """For the picture and its overlays, which are kept until `recompose`."""
    painting = pyqtSignal(object, QPainter)
    """For what follows the pointer."""

    def __init__(self, camera: Camera) -> None:
        super().__init__()
        self._camera = camera
        self._backing = QPixmap()
        self._composed = False
        self._pan_from: QPointF | None = None
        self.pressure = 1.0
        self.steadying = QTransform()
        self.playing = False
        self.setMouseTracking(True)
        self.setMinimumSize(80, 80)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        camera.moved.connect(self.recompose)

    @property
    def zoom(self) -> float:
        width, height = self._camera.size
        return self._camera.zoom or min(self.width() / width / self._camera.pixel_aspect, self.height() / height)

    @property
    def lens(self) -> QTransform:
        matrix = QTransform.fromTranslate(self.width() / 2, self.height() / 2)
        matrix.scale(self.zoom * self._camera.pixel_aspect, self.zoom)
        return matrix.translate(-self._camera.centre.x(), -self._camera.centre.y())

    @property
    def to_screen(self) -> QTransform:
        """From the picture's pixel centres to the widget."""
        return self.steadying * self.lens

    def to_picture(self, position: QPointF) -> QPointF:
        return self.to_screen.inverted()[0].map(position)

    def recompose(self) -> None:
        self._composed = False
        self.update()

    def resizeEvent(self, _: QResizeEvent | None) -> None:
        self._camera.moved.emit()

    def _compose(self, device: QWidget | QPixmap) -> None:
        with QPainter(device) as painter:
            painter.fillRect(self.rect(), BACKDROP)
            painter.setFont(self.font())
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, self.zoom < 2)
            painter.setTransform(self.to_screen)
            self.composing.emit(self, painter)

    def paintEvent(self, _: QPaintEvent | None) -> None:
        if self._backing.size() != (size := self.size() * self.devicePixelRatioF()):
            self._backing = QPixmap(size)
            self._composed = False
            self._backing.setDevicePixelRatio(self.devicePixelRatioF())
        if self.playing or not self._composed:  # A frame that is playing is shown once, so it is not kept.
            self._compose(self if self.playing else self._backing)
            self._composed = not self.playing
        with QPainter(self) as painter:
            if self._composed:
                painter.drawPixmap(0, 0, self._backing)
            painter.setTransform(self.to_screen)
            self.painting.emit(self, painter)

    def _under(self, position: QPointF) -> QPointF:
        return self.lens.inverted()[0].map(position)

    def wheelEvent(self, event: QWheelEvent | None) -> None:
        assert event
        under = self._under(event.position())
        zoom = min(max(self.zoom * 1.0015 ** event.angleDelta().y(), 0.02), 64)
        self._camera.look(under + (self._camera.centre - under) * (self.zoom / zoom), zoom)

    def tabletEvent(self, event: QTabletEvent | None) -> None:
        """Left unaccepted, it comes again as a mouse event, which has no pressure of its own."""
        assert event
        self.pressure = event.pressure() if event.buttons() else self.pressure
        event.ignore()

    def mousePressEvent(self, event: QMouseEvent | None) -> None:
        assert event
        if event.button() == Qt.MouseButton.LeftButton:
            self.pressed.emit(self, event)
        else:  # A laptop has no middle button, so the right one pans too.
            self._pan_from = self._under(event.position())

    mouseDoubleClickEvent = mousePressEvent

    def mouseMoveEvent(self, event: QMouseEvent | None) -> None:
        assert event
        if self._pan_from is None:
            self.dragged.emit(self, event)
        else:
            self._camera.look(self._camera.centre + self._pan_from - self._under(event.position()), self.zoom)

    def mouseReleaseEvent(self, event: QMouseEvent | None) -> None:
        assert event
        if event.button() == Qt.MouseButton.LeftButton:
            self.released.emit(self, event)
            self.pressure = 1.0
        else:
            self._pan_from = None

    def leaveEvent(self, _: QEvent | None) -> None:
        self.left.emit()
