"""From the state of the window to the renderings that a pane needs, and the drawing of them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from PyQt6.QtCore import QLineF, QRectF, Qt
from PyQt6.QtGui import QColor, QImage, QPainter, QTransform
from pyqtgraph.functions import ndarray_to_qimage

from twinplate.core.document.effect_masks import EffectMask
from twinplate.core.document.model import Project
from twinplate.core.extent import ViewFrame
from twinplate.core.geometry import Size
from twinplate.widgets import overlays
from twinplate.widgets.results import Results
from twinplate.widgets.state import State, View
from twinplate.widgets.style import mask_colour, translucent
from twinplate.widgets.viewer.frame_cache import FrameCache
from twinplate.widgets.viewer.pane import image_of
from twinplate.widgets.viewer.renderings import (
    DisplaySettings,
    EyeValues,
    OutlinedMatte,
    Overlay,
    PanePicture,
    Rendering,
)

READ_AHEAD = 8
"""Frames, while playing. Masks are never made farther ahead, since every stroke outdates them all."""
WITH_FILL = ("result", "wipe", "change", "sources", "confidence", "disparity", "stabilised")
_IN_THE_PICTURE = ("change", "sources", "confidence", "disparity")


class PaneContent(NamedTuple):
    """All that one pane shows of one frame."""

    screens: tuple[PanePicture, ...]
    """Its picture and, for a wipe, the original."""
    masks: tuple[Overlay, ...]

    @property
    def eye(self) -> EyeValues:
        """The one that is drawn on."""
        return self.screens[0].eyes[0]


class ViewSnapshot:
    """The state at one moment, from which another thread can tell what any frame needs."""

    def __init__(self, state: State, results: Results, reduction: int, size: Size | None) -> None:
        view = state.view
        self._results = results
        self._shown_masks = state.shown_masks
        self._view = view
        self._panes = state.panes
        if view.mode == "disparity":
            self._panes = [
                (eyes[0], *(other for other in state.shot.views if other != eyes[0])) for eyes in state.panes
            ]
        shared = len(state.panes[0]) == 2
        glasses = "" if not shared else "difference" if view.arrangement == "difference" else view.glasses
        mode = view.mode if view.mode in _IN_THE_PICTURE else ""
        self._style = DisplaySettings(
            state.project.look, view.gain, view.gamma, mode, glasses, view.convergence * shared, reduction, size
        )

    def screens(self, eyes: tuple[str, ...], frame: int) -> tuple[PanePicture, ...]:
        fills = [self._view.mode in WITH_FILL] + [False] * (self._view.mode == "wipe")
        return tuple(
            PanePicture(tuple(self._values(ViewFrame(eye, frame), on) for eye in eyes), self._style) for on in fills
        )

    def footage(self, at: ViewFrame) -> PanePicture:
        return PanePicture((EyeValues(at, None),), self._style._replace(mode="", reduction=1, size=None))

    def _values(self, at: ViewFrame, filled: bool) -> EyeValues:
        steadying = self._results.steadied(at) if self._view.mode == "stabilised" else None
        return EyeValues(at, self._results.fill(at) if filled else None, steadying)

    def _masks(self, at: ViewFrame) -> tuple[Overlay, ...]:
        view = self._view
        results = self._results
        shown = view.mode == "matte" or (view.overlays and view.masks and view.mode != "original")
        masks = self._shown_masks if shown else []
        return tuple(Overlay(mask, at, results.matte(mask, at), self._style.reduction) for mask in masks)

    def contents(self, frame: int) -> list[PaneContent]:
        return [PaneContent(self.screens(eyes, frame), self._masks(ViewFrame(eyes[0], frame))) for eyes in self._panes]

    def pictures(self, frame: int) -> list[PanePicture]:
        return [screen for eyes in self._panes for screen in self.screens(eyes, frame)]

    def renderings(self, count: int) -> Iterator[Rendering]:
        """For so many frames, in the order in which they are likely to be shown."""
        view = self._view
        way = self._view.playing or 1
        ahead = [
            view.span[(view.frame + way * step - view.span[0]) % len(view.span)] for step in (1, -1, *range(2, count))
        ]
        frames = list(dict.fromkeys([view.frame, *ahead[: count - 1]]))
        for frame in frames[:READ_AHEAD]:
            for content in self.contents(frame):
                yield from content.screens
                yield from content.masks
        for frame in frames[READ_AHEAD:]:
            yield from self.pictures(frame)


def _draw_image(painter: QPainter, frame: QRectF, image: QImage) -> None:
    """One that has a pixel for each of the screen's is copied, which is several times as quick as scaling."""
    to_device = painter.deviceTransform()
    target = to_device.mapRect(frame)
    is_upright = to_device.type() == QTransform.TransformationType.TxScale and to_device.m11() > 0 < to_device.m22()
    if not (is_upright and target.size().toSize() == image.size()):
        painter.drawImage(frame, image)
        return
    painter.save()
    painter.resetTransform()
    painter.setTransform(painter.deviceTransform().inverted()[0])
    painter.drawImage(target.topLeft().toPoint(), image)
    painter.restore()


def draw_picture(painter: QPainter, frame: QRectF, pictures: list, view: View) -> None:
    if view.mode == "matte":
        painter.fillRect(frame, QColor("black"))
        return
    _draw_image(painter, frame, image_of(pictures[0]))
    if pictures[1:]:
        x = frame.left() + view.wipe * frame.width()
        original = image_of(pictures[1])
        part = QRectF(0, 0, view.wipe * original.width(), original.height())
        painter.drawImage(QRectF(frame.left(), frame.top(), view.wipe * frame.width(), frame.height()), original, part)
        painter.setPen(overlays.pen(QColor("white"), 2))
        painter.drawLine(QLineF(x, frame.top(), x, frame.bottom()))


def _draw_matte(
    painter: QPainter, matte: OutlinedMatte, colour: QColor, opacity: float, line: Qt.PenStyle | None
) -> None:
    if opacity:
        image = ndarray_to_qimage(matte.alpha, QImage.Format.Format_Indexed8)
        alphas = np.rint(np.arange(256) * opacity).astype(int)
        image.setColorTable((alphas << 24 | colour.rgb() & 0xFFFFFF).tolist())
        painter.drawImage(QRectF(matte.box.x0 - 0.5, matte.box.y0 - 0.5, *matte.box.size), image)
    if line:
        painter.setPen(overlays.pen(colour, 1, line))
        painter.setBrush(Qt.BrushStyle.NoBrush)
        for contour in matte.contours:
            painter.drawPolygon(overlays.polygon(contour))


def draw_masks(painter: QPainter, content: PaneContent, frame_cache: FrameCache, project: Project, view: View) -> None:
    """Over a fill only outlines are drawn, so that it can be judged. They are dashed while edges are being followed."""
    # Effects go first, since they overlap their parent.
    for overlay in sorted(content.masks, key=lambda overlay: not isinstance(overlay.mask, EffectMask)):
        matte: OutlinedMatte | None = frame_cache.now(overlay)
        mask = overlay.mask
        is_draft = mask.cache_key() is not None and not overlay.digest
        if matte and view.mode == "matte" and mask.role in ("remove", "matte"):
            _draw_matte(painter, matte, QColor("white"), 1, None)
        elif matte:
            colour = translucent(mask_colour(project, mask), 255 if view.mask in (mask.id, mask.parent_id) else 130)
            opacity = 0 if content.eye.fill or view.mode in _IN_THE_PICTURE else view.tint / 100 * colour.alphaF()
            _draw_matte(painter, matte, colour, opacity, Qt.PenStyle.DashLine if is_draft else Qt.PenStyle.SolidLine)
