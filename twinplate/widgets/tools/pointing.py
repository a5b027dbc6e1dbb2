"""Pointing at an object, for the model to find."""

from __future__ import annotations

import numpy as np
from PyQt6.QtGui import QColor

from twinplate.core.extent import ViewFrame
from twinplate.core.geometry import Box
from twinplate.core.roto.strokes import Prompt
from twinplate.widgets.overlays import pen, polygon
from twinplate.widgets.style import DONE, FAILED
from twinplate.widgets.tools.gesture import Gesture
from twinplate.widgets.tools.tool import Canvas, Pointer, Tool


class Pointing(Tool):
    """Clicks add up while they are on one picture of one mask. A box starts afresh."""

    _gesture: Gesture | None = None
    _prompt = Prompt()
    _picture: ViewFrame | None = None

    def press(self, pointer: Pointer) -> None:
        self._gesture = Gesture(pointer.at, "rectangle", 1, pointer.alt)

    def move(self, pointer: Pointer) -> None:
        if self._gesture:
            self._gesture.extend(pointer)

    def release(self, pointer: Pointer) -> None:
        gesture = self._gesture
        self._gesture = None
        frame = self.state.shot.box
        if not gesture or (box := Box.around(gesture.stroke.outline) & frame).empty:
            return
        mask = self.state.mask
        continued = self._picture == gesture.at and (not mask or bool(mask.marks))
        prompt = self._prompt if continued else Prompt()
        place = gesture.points[0]
        if np.ptp(gesture.stroke.points, axis=0).min() * pointer.zoom > 6:
            prompt = Prompt(box=box)
        else:
            prompt = (
                prompt._replace(off=(*prompt.off, place)) if pointer.alt else prompt._replace(on=(*prompt.on, place))
            )
        self._prompt = prompt
        self._picture = gesture.at
        if prompt.on or prompt.box:
            self.intents.pointed.emit(self._picture, prompt)

    def finish(self) -> None:
        self._picture = None

    def draw(self, canvas: Canvas) -> None:
        if self._gesture and self._gesture.at.view == canvas.at.view:
            self._gesture.draw(canvas.painter)
        if self._picture == canvas.at:
            for places, colour in ((self._prompt.on, DONE), (self._prompt.off, FAILED)):
                for shade, width in ((QColor("white"), 9), (colour, 6)):
                    canvas.painter.setPen(pen(shade, width))
                    canvas.painter.drawPoints(polygon(np.reshape(places, (-1, 2))))
