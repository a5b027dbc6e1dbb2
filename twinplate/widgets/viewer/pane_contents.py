"""From the state of the window to the renderings that a pane needs, and the drawing of them."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from PyQt6.QtCore import QLineF, QRectF, Qt
from PyQt6.QtGui import QColor, QPainter

from twinplate.widgets import overlays
from twinplate.widgets.results import Results, essence
from twinplate.widgets.state import State, View
from twinplate.widgets.style import ROLE_COLOURS, translucent
from twinplate.widgets.viewer.frame_cache import Pictures
from twinplate.widgets.viewer.pane import image_of
from twinplate.widgets.viewer.renderings import Outlined, Overlay, Screen, Style, Values, Wish

WITH_FILL = ("result", "wipe", "change", "sources", "confidence", "disparity", "stabilised")
_IN_THE_PICTURE = ("change", "sources", "confidence", "disparity")


class Sight(NamedTuple):
    """All that one pane shows of one frame."""

    screens: tuple[Screen, ...]
    """Its picture and, for a wipe, the original."""
    masks: tuple[Overlay, ...]

    @property
    def eye(self) -> Values:
        """The one that is drawn on."""
        return self.screens[0].eyes[0]


class Outlook:
    """The state at one moment, from which another thread can tell what any frame needs."""

    def __init__(self, state: State, results: Results, reduction: int) -> None:
        view = state.view
        self._results = results
        self._project = state.project
        self._view = view
        self._panes = state.panes
        if view.mode == "disparity":
            self._panes = [
                (eyes[0], *(other for other in state.shot.views if other != eyes[0])) for eyes in state.panes
            ]
        shared = len(state.panes[0]) == 2
        glasses = "" if not shared else "difference" if view.arrangement == "difference" else view.glasses
        mode = view.mode if view.mode in _IN_THE_PICTURE else ""
        self._style = Style(
            state.project.look, view.gain, view.gamma, mode, glasses, view.convergence * shared, reduction
        )

    def screens(self, eyes: tuple[str, ...], frame: int) -> tuple[Screen, ...]:
        fills = [self._view.mode in WITH_FILL] + [False] * (self._view.mode == "wipe")
        return tuple(Screen(tuple(self._values(eye, frame, on) for eye in eyes), self._style) for on in fills)

    def _values(self, eye: str, frame: int, filled: bool) -> Values:
        steadying = self._results.steadied(eye, frame) if self._view.mode == "stabilised" else None
        return Values(eye, frame, self._results.fill(eye, frame) if filled else None, steadying)

    def _masks(self, eye: str, frame: int) -> tuple[Overlay, ...]:
        view = self._view
        results = self._results
        shown = view.mode == "matte" or (view.overlays and view.masks and view.mode != "original")
        masks = self._project.masks if shown else ()
        return tuple(
            Overlay(mask, eye, frame, results.matte(mask, eye, frame), self._style.reduction) for mask in masks
        )

    def sights(self, frame: int) -> list[Sight]:
        return [Sight(self.screens(eyes, frame), self._masks(eyes[0], frame)) for eyes in self._panes]

    def pictures(self, frame: int) -> list[Screen]:
        return [screen for eyes in self._panes for screen in self.screens(eyes, frame)]

    def wishes(self, count: int) -> Iterator[Wish]:
        """For so many frames, in the order in which they are likely to be shown."""
        view = self._view
        way = self._view.playing or 1
        ahead = [
            view.span[(view.frame + way * step - view.span[0]) % len(view.span)] for step in (1, -1, *range(2, count))
        ]
        for frame in dict.fromkeys([view.frame, *ahead[: count - 1]]):
            for sight in self.sights(frame):
                yield from sight.screens
                yield from sight.masks


def draw_picture(painter: QPainter, frame: QRectF, pictures: list, view: View) -> None:
    if view.mode == "matte":
        painter.fillRect(frame, QColor("black"))
        return
    painter.drawImage(frame, image_of(pictures[0]))
    if pictures[1:]:
        x = frame.left() + view.wipe * frame.width()
        original = image_of(pictures[1])
        part = QRectF(0, 0, view.wipe * original.width(), original.height())
        painter.drawImage(QRectF(frame.left(), frame.top(), view.wipe * frame.width(), frame.height()), original, part)
        painter.setPen(overlays.pen(QColor("white"), 2))
        painter.drawLine(QLineF(x, frame.top(), x, frame.bottom()))


def draw_masks(painter: QPainter, sight: Sight, pictures: Pictures, view: View) -> None:
    """Over a fill only outlines are drawn, so that it can be judged. They are dashed while edges are being followed."""
    for index, overlay in enumerate(sight.masks):
        matte: Outlined | None = pictures.now(overlay)
        mask = overlay.mask
        is_draft = essence(overlay.mask) and not overlay.digest
        if matte and view.mode == "matte" and mask.role in ("remove", "matte"):
            overlays.draw_matte(painter, matte, QColor("white"), 1, None)
        elif matte:
            colour = translucent(ROLE_COLOURS[mask.role], 255 if index == view.mask else 130)
            opacity = 0 if sight.eye.fill or view.mode in _IN_THE_PICTURE else 0.35 * colour.alphaF()
            overlays.draw_matte(
                painter, matte, colour, opacity, Qt.PenStyle.DashLine if is_draft else Qt.PenStyle.SolidLine
            )
