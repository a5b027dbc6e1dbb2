"""Drawing a patch and correcting its surface, and pointing at markers and wires."""

import numpy as np

from twinplate.core.extent import ViewFrame
from twinplate.core.surfaces.quads import corners_of, is_convex, is_within, pinned, rectangle, turns
from twinplate.widgets import surface_overlays
from twinplate.widgets.style import HELD
from twinplate.widgets.tools.gesture import Gesture, Shape
from twinplate.widgets.tools.tool import Canvas, Pointer, Tool

SHORTEST_DRAG = 6
"""Pixels on the screen."""
HANDLE_REACH = 10
"""The same."""
FINE_DRAG = 0.2
"""With Shift, a corner moves by this share of the pointer's move."""


class _Dragging(Tool):
    """One drag is one intent."""

    shape: Shape = "rectangle"
    _gesture: Gesture | None = None

    @property
    def is_busy(self) -> bool:
        return self._gesture is not None

    def press(self, pointer: Pointer) -> None:
        self._gesture = Gesture(pointer.at, self.shape, 1 / pointer.zoom, False)

    def move(self, pointer: Pointer) -> None:
        if self._gesture:
            self._gesture.extend(pointer)

    def release(self, pointer: Pointer) -> None:
        gesture = self._gesture
        self._gesture = None
        if gesture and np.ptp(gesture.stroke.points, axis=0).max() * pointer.zoom >= SHORTEST_DRAG:
            self.end(gesture)

    def end(self, gesture: Gesture) -> None:
        raise NotImplementedError

    def draw(self, canvas: Canvas) -> None:
        if self._gesture and self._gesture.at.view == canvas.at.view:
            self._gesture.draw(canvas.painter)


class MarkerBox(_Dragging):
    def press(self, pointer: Pointer) -> None:
        self.shape = "lasso" if pointer.shift else "rectangle"
        super().press(pointer)

    def end(self, gesture: Gesture) -> None:
        self.intents.markers_shown.emit(gesture.at, gesture.stroke)


class WireLine(_Dragging):
    shape = "brush"

    def move(self, pointer: Pointer) -> None:
        if self._gesture:
            del self._gesture.points[1:], self._gesture.pressures[1:]
        super().move(pointer)

    def end(self, gesture: Gesture) -> None:
        self.intents.wire_shown.emit(gesture.at, gesture.stroke.points)


class Cornering(_Dragging):
    """A drag from a corner of the current surface moves that, and one from within moves all. Any other is a patch."""

    _held: tuple[ViewFrame, list[int]] | None = None
    """The picture, and the corners that are being dragged."""
    _corners = np.zeros((4, 2))
    _last = np.zeros(2)

    @property
    def is_busy(self) -> bool:
        return super().is_busy or self._held is not None

    def _corners_at(self, at: ViewFrame) -> np.ndarray | None:
        mask = self.state.surface_mask
        return corners_of(mask.pose(at), mask.surface.size) if mask and mask.surface else None

    def press(self, pointer: Pointer) -> None:
        corners = self._corners_at(pointer.at)
        if corners is not None:
            self._corners = corners
            self._last = pointer.place
            if (corner := pointer.nearest(corners, HANDLE_REACH)) is not None:
                self._held = pointer.at, [corner]
            elif is_within(corners, pointer.place):
                self._held = pointer.at, list(range(4))
        if not self._held:
            super().press(pointer)

    def move(self, pointer: Pointer) -> None:
        super().move(pointer)
        if self._held:
            moved = self._corners.copy()
            moved[self._held[1]] += (pointer.place - self._last) * (FINE_DRAG if pointer.shift else 1)
            if (turns(moved) * turns(self._corners) > 0).all() and is_convex(moved.round(3)):
                self._corners = moved
                self._last = pointer.place

    def release(self, pointer: Pointer) -> None:
        super().release(pointer)
        held = self._held
        self._held = None
        if held and (self._corners != self._corners_at(held[0])).any():
            self.intents.cornered.emit(held[0], self._corners)

    def end(self, gesture: Gesture) -> None:
        ends = gesture.stroke.points[[0, -1]]
        width, height = np.ptp(ends, axis=0)
        if min(width, height) >= 1:
            self.intents.patch_drawn.emit(gesture.at, rectangle((width, height)) + ends.min(axis=0))

    def draw(self, canvas: Canvas) -> None:
        super().draw(canvas)
        mask = self.state.surface_mask
        if not (mask and (surface := mask.surface)) or self.state.view.playing:
            return
        pose = mask.pose(canvas.at)
        if self._held and self._held[0] == canvas.at:
            pose = pinned(surface.size, self._corners)
            surface_overlays.draw_grid(canvas.painter, pose, surface.size, HELD)
        surface_overlays.draw_handles(canvas.painter, corners_of(pose, surface.size))
        key = surface.keys[0].at
        views = [
            (f"Key {key.frame}", canvas.footage(key), mask.pose(key)),
            (str(canvas.at.frame), canvas.footage(canvas.at), pose),
        ]
        surface_overlays.draw_loupes(canvas.painter, views, surface.size)
