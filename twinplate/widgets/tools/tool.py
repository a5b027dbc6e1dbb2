"""What all tools share."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from PyQt6.QtCore import QObject, Qt, pyqtSignal
from PyQt6.QtGui import QImage, QPainter

from twinplate.core.extent import ViewFrame
from twinplate.core.paint.strokes import PaintStroke
from twinplate.core.roto.strokes import Prompt, Stroke
from twinplate.widgets.state import State


class Intents(QObject):
    """What the artist asked for. Most start with the picture that it was done in."""

    isolated = pyqtSignal(ViewFrame, np.ndarray, bool)
    """A place, and whether it is on the object."""
    split = pyqtSignal(int)
    merged = pyqtSignal(list)
    gathered = pyqtSignal(ViewFrame, Stroke)
    painted = pyqtSignal(ViewFrame, Stroke)
    pointed = pyqtSignal(ViewFrame, Prompt)
    drawn = pyqtSignal(ViewFrame, np.ndarray, bool)
    """The knots of a new shape, and whether it is closed."""
    posed = pyqtSignal(ViewFrame, object, bool)
    """By shape, where its knots are now; and whether the selected points may snap to an edge."""
    knot_added = pyqtSignal(int, int)
    """A shape, and a place on its outline."""
    knot_removed = pyqtSignal(int, int)
    moved = pyqtSignal(ViewFrame, np.ndarray)
    patch_drawn = pyqtSignal(ViewFrame, np.ndarray)
    cornered = pyqtSignal(ViewFrame, np.ndarray)
    """Where the current surface's corners are."""
    markers_shown = pyqtSignal(ViewFrame, Stroke)
    wire_shown = pyqtSignal(ViewFrame, np.ndarray)
    """By two places on it."""
    brushed = pyqtSignal(ViewFrame, PaintStroke)
    sampled = pyqtSignal(ViewFrame, np.ndarray)
    """The place whose colour the brush is to take."""


class Pointer(NamedTuple):
    """The pointer over a picture."""

    at: ViewFrame
    place: np.ndarray
    """In the picture's pixels."""
    zoom: float
    keys: Qt.KeyboardModifier
    pressure: float
    markers: dict[int, np.ndarray]
    """Where each cluster's marker is."""

    @property
    def alt(self) -> bool:
        return bool(self.keys & Qt.KeyboardModifier.AltModifier)

    @property
    def control(self) -> bool:
        return bool(self.keys & Qt.KeyboardModifier.ControlModifier)

    @property
    def shift(self) -> bool:
        return bool(self.keys & Qt.KeyboardModifier.ShiftModifier)

    def nearest(self, places: np.ndarray, within: float = 8) -> int | None:
        """The index of the nearest of (N, 2) places, if it lies within so many pixels on the screen."""
        away = np.hypot(*(places.reshape(-1, 2) - self.place).T) * self.zoom
        return int(away.argmin()) if len(away) and away.min() < within else None


class Canvas(NamedTuple):
    """A pane, for a tool to draw on."""

    painter: QPainter
    at: ViewFrame
    picture: QImage
    pointer: Pointer | None
    zoom: float
    footage: Callable[[ViewFrame], QImage]
    """Any picture as it was filmed, at its full size."""


class Tool:
    """A new one is made for each use, so it forgets whatever was half done."""

    cursor = Qt.CursorShape.CrossCursor

    def __init__(self, state: State, intents: Intents) -> None:
        self.state = state
        self.intents = intents

    @property
    def is_busy(self) -> bool:
        """Whether something is half drawn."""
        return False

    def press(self, pointer: Pointer) -> None:
        pass

    def move(self, pointer: Pointer) -> None:
        """With the button down or up."""

    def release(self, pointer: Pointer) -> None:
        pass

    def finish(self) -> None:
        """Enter was pressed, or another tool is being taken up."""

    def take_back(self) -> bool:
        """Undo the last step of what is half drawn. Whether there was one."""
        return False

    def forget(self) -> None:
        """An edit is being undone."""

    def compose(self, canvas: Canvas) -> None:
        """Draw what stays as it is until the project or the view changes."""

    def draw(self, canvas: Canvas) -> None:
        pass
