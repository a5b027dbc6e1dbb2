"""Pointing at an object, for it to be found."""

import numpy as np

from twinplate.core.extent import ViewFrame
from twinplate.core.geometry import Box
from twinplate.core.roto.strokes import Prompt
from twinplate.widgets.overlays import draw_clicks
from twinplate.widgets.tools.gesture import Gesture
from twinplate.widgets.tools.tool import Canvas, Pointer, Tool

THINNEST_BOX = 6
"""Pixels on the screen. A thinner drag is a stroke, and a shorter one a click."""
STROKE_CLICKS = 8
"""A stroke counts as so many clicks along it."""


def _clicks_along(points: np.ndarray, zoom: float) -> tuple[tuple[float, float], ...]:
    along = np.concatenate([[0], np.hypot(*np.diff(points, axis=0).T).cumsum()])
    count = min(int(along[-1] * zoom / THINNEST_BOX) + 1, STROKE_CLICKS)
    x, y = (np.interp(np.linspace(0, along[-1], count), along, axis).tolist() for axis in points.T)
    return tuple(zip(x, y, strict=True))


class PointingTool(Tool):
    """Clicks and strokes add up while they are on one picture of one mask. A box starts afresh."""

    _gesture: Gesture | None = None
    _prompt = Prompt()
    _picture: ViewFrame | None = None

    def press(self, pointer: Pointer) -> None:
        self._gesture = Gesture(pointer.at, "brush" if pointer.shift else "rectangle", 2 / pointer.zoom, pointer.alt)

    def move(self, pointer: Pointer) -> None:
        if self._gesture:
            self._gesture.extend(pointer)

    def release(self, pointer: Pointer) -> None:
        gesture = self._gesture
        self._gesture = None
        frame = self.state.shot.box
        if not gesture or (box := Box.around(np.rint(gesture.stroke.outline)) & frame).empty:
            return
        mask = self.state.subject
        continued = self._picture == gesture.at and (not mask or bool(mask.marks))
        prompt = self._prompt if continued else Prompt()
        points = gesture.stroke.points
        clicks = _clicks_along(points, pointer.zoom)
        if gesture.shape == "rectangle" and np.ptp(points, axis=0).min() * pointer.zoom > THINNEST_BOX:
            prompt = Prompt(box=box)
        elif gesture.erase:
            prompt = prompt._replace(off=prompt.off + clicks)
        else:
            prompt = prompt._replace(on=prompt.on + clicks)
        self._prompt = prompt
        self._picture = gesture.at
        if prompt.on or prompt.box:
            self.intents.pointed.emit(self._picture, prompt)

    def finish(self) -> None:
        self._picture = None

    forget = finish

    def draw(self, canvas: Canvas) -> None:
        if self._gesture and self._gesture.at.view == canvas.at.view:
            self._gesture.draw(canvas.painter)
        if self._picture == canvas.at:
            draw_clicks(canvas.painter, self._prompt.on, self._prompt.off)
