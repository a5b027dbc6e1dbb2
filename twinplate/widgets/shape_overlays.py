"""How Bézier shapes are drawn over the picture. Painters here work in the picture's pixels."""

from collections.abc import Collection

import numpy as np
from PyQt6.QtCore import QLineF, Qt
from PyQt6.QtGui import QColor, QPainter

from twinplate.core.document.drawn_mask import DrawnMask
from twinplate.core.extent import ViewFrame
from twinplate.core.geometry import transform
from twinplate.core.roto.splines import FEATHER, HANDLES, POINT, feather_knots, has_feather, outline
from twinplate.widgets.overlays import pen, polygon
from twinplate.widgets.style import ACCENT, TEXT, translucent

_IDLE = QColor("#c9913f")
_FEATHER = QColor("#7fd6ff")
_BEFORE = QColor(90, 169, 255, 190)
_AFTER = QColor(90, 209, 154, 190)
_SHADOW = QColor("black")
_WHITE = QColor("white")


def draw_dots(painter: QPainter, places: np.ndarray, colour: QColor, size: float, *, rounded: bool = False) -> None:
    """With a dark rim, so that they show on any picture."""
    for shade, width in ((_SHADOW, size + 2), (colour, size)):
        ink = pen(shade, width)
        ink.setCapStyle(Qt.PenCapStyle.RoundCap if rounded else Qt.PenCapStyle.SquareCap)
        painter.setPen(ink)
        painter.drawPoints(polygon(places))


def _draw_outline(
    painter: QPainter, knots: np.ndarray, colour: QColor, closed: bool, line: Qt.PenStyle = Qt.PenStyle.SolidLine
) -> None:
    """One pixel of the device wide, which Qt draws many times faster than any other width."""
    curve = outline(knots, closed=closed)
    painter.setPen(pen(colour, 0, line))
    painter.drawPolyline(polygon(np.vstack([curve, curve[:1]]) if closed else curve))


def draw_knots(
    painter: QPainter, knots: np.ndarray, weights: np.ndarray | None = None, *, closed: bool = True, plain: bool = False
) -> None:
    """A shape that is being edited, with its feather and its handles. Its points are lit by their weights.

    A `plain` one, among many, has no handles.
    """
    painter.setRenderHint(QPainter.RenderHint.Antialiasing, not plain)
    _draw_outline(painter, knots, ACCENT, closed)
    if not plain:
        _draw_outline(painter, knots, _SHADOW, closed, Qt.PenStyle.DotLine)  # So that it shows on white, too.
        painter.setPen(pen(translucent(TEXT, 160), 0))
        painter.drawLines(
            *(QLineF(*knot[POINT], *knot[part]) for knot in knots.tolist() for part in (*HANDLES, FEATHER))
        )
    if closed and has_feather(knots):
        _draw_outline(painter, feather_knots(knots), _FEATHER, closed, Qt.PenStyle.DashLine)
        draw_dots(painter, knots[:, FEATHER], _FEATHER, 4)
    painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
    if not plain:
        draw_dots(painter, knots[:, HANDLES].reshape(-1, 2), TEXT, 3)
    draw_dots(painter, knots[:, POINT], _WHITE, 5)
    if weights is not None:
        draw_dots(painter, knots[(weights > 0) & (weights < 1), POINT], _IDLE, 5)
        draw_dots(painter, knots[weights == 1, POINT], ACCENT, 7)


def _draw_onion_skins(painter: QPainter, mask: DrawnMask, index: int, at: ViewFrame) -> None:
    """The key before and the key after, carried here by the shape's motion so that they show what the keys change."""
    spline = mask.splines[index]
    frames = [pose.frame for pose in mask.poses_for(spline, at.view)]
    before = max((frame for frame in frames if frame < at.frame), default=None)
    after = min((frame for frame in frames if frame > at.frame), default=None)
    for frame, colour in ((before, _BEFORE), (after, _AFTER)):
        if frame is not None and (knots := mask.knots(spline, there := ViewFrame(at.view, frame))) is not None:
            _draw_outline(painter, transform(mask.shape_between(spline, there, at), knots), colour, spline.style.closed)


def draw_shapes(
    painter: QPainter, mask: DrawnMask, at: ViewFrame, *, skip: Collection[int] = (), onion: Collection[int] = ()
) -> None:
    """A mask's shapes with their points, but for those to `skip`; and the onion skins of some."""
    shapes = mask.all_knots(at)
    idle = {index: knots for index, knots in shapes.items() if index not in skip}
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    for index in shapes.keys() & set(onion):
        _draw_onion_skins(painter, mask, index, at)
    for index, knots in idle.items():
        _draw_outline(painter, knots, _IDLE, mask.splines[index].style.closed)
    painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
    if idle:
        draw_dots(painter, np.concatenate([knots[:, POINT] for knots in idle.values()]), _IDLE, 3)
