"""Pointing at an object, for the model to find."""

from __future__ import annotations

import numpy as np
from PyQt6.QtGui import QColor

from twinplate.core.geometry import Box
from twinplate.core.roto.strokes import Prompt
from twinplate.widgets.overlays import pen, polygon
from twinplate.widgets.style import DONE, FAILED
from twinplate.widgets.tools.gesture import Gesture
from twinplate.widgets.tools.tool import Canvas, Tool, Touch


class Pointing(Tool):
    """Clicks add up while they are on one picture of one mask. A box starts afresh."""

    _gesture: Gesture | None = None
    _prompt = Prompt()
    _picture: tuple[str, int] | None = None

    def press(self, touch: Touch) -> None:
        self._gesture = Gesture(*touch[:2], "rectangle", 1, touch.alt)

    def move(self, touch: Touch) -> None:
        if self._gesture:
            self._gesture.extend(touch)

    def release(self, touch: Touch) -> None:
        gesture = self._gesture
        self._gesture = None
        frame = self.state.shot.box
        if not gesture or (box := Box.around(gesture.stroke.outline) & frame).empty:
            return
        mask = self.state.mask
        continued = self._picture == (gesture.view, gesture.frame) and not (mask and not getattr(mask, "keys", ()))
        prompt = self._prompt if continued else Prompt()
        place = gesture.points[0]
        if np.ptp(gesture.stroke.points, axis=0).min() * touch.zoom > 6:
            prompt = Prompt(box=box)
        else:
            prompt = prompt._replace(off=(*prompt.off, place)) if touch.alt else prompt._replace(on=(*prompt.on, place))
        self._prompt = prompt
        self._picture = (gesture.view, gesture.frame)
        if prompt.on or prompt.box:
            self.intents.pointed.emit(*self._picture, prompt)

    def finish(self) -> None:
        self._picture = None

    def draw(self, canvas: Canvas) -> None:
        if self._gesture and self._gesture.view == canvas.view:
            self._gesture.draw(canvas.painter)
        if self._picture == (canvas.view, canvas.frame):
            for places, colour in ((self._prompt.on, DONE), (self._prompt.off, FAILED)):
                for shade, width in ((QColor("white"), 9), (colour, 6)):
                    canvas.painter.setPen(pen(shade, width))
                    canvas.painter.drawPoints(polygon(np.reshape(places, (-1, 2))))
