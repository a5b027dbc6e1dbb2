"""The brushes that change the picture: clone, heal, colour and blur."""

import numpy as np
from msgspec import convert
from PyQt6.QtGui import QBrush, QColor, QTransform

from twinplate.core.errors import Fault, notices
from twinplate.core.extent import ViewFrame
from twinplate.core.geometry import transform
from twinplate.core.paint.strokes import PaintStroke
from twinplate.widgets.style import ACCENT, shown_colour, translucent
from twinplate.widgets.tools.brushes import Brush, draw_ring
from twinplate.widgets.tools.gesture import Gesture
from twinplate.widgets.tools.tool import Canvas, Pointer


class PaintBrush(Brush):
    """As it is, the blur brush."""

    def _plane(self, at: ViewFrame) -> np.ndarray | None:
        """If a surface is shown flattened, the 3x3 map from that to the picture."""
        mask = self.state.surface_mask
        return mask.pose(at) if mask and self.state.view.flat else None

    def _flattened(self, at: ViewFrame, points: np.ndarray) -> np.ndarray:
        plane = self._plane(at)
        return points if plane is None else transform(np.linalg.inv(plane), points)

    def _own_fields(self, at: ViewFrame) -> dict[str, object]:
        return {}

    def press(self, pointer: Pointer) -> None:
        if not pointer.alt:
            super().press(pointer)

    def move(self, pointer: Pointer) -> None:
        super().move(pointer._replace(pressure=1))

    def _commit(self, gesture: Gesture) -> None:
        view = self.state.view
        plane = self._plane(gesture.at)
        fields = {
            "brush": view.tool,
            "points": self._flattened(gesture.at, gesture.stroke.points).clip(-1e6, 1e6).round(1).tolist(),
            "radius": gesture.radius,
            "hardness": view.brush.hardness / 100,
            "opacity": view.brush.opacity / 100,
            "plane": None if plane is None else plane.ravel().tolist(),
        }
        self.intents.brushed.emit(gesture.at, convert(fields | self._own_fields(gesture.at), PaintStroke))

    def _ink(self, canvas: Canvas) -> QBrush:
        return QBrush(translucent(QColor("white"), 70))


class ColourBrush(PaintBrush):
    """Alt-click picks up a colour."""

    def press(self, pointer: Pointer) -> None:
        if pointer.alt:
            self.intents.sampled.emit(pointer.at, pointer.place)
        super().press(pointer)

    def _own_fields(self, at: ViewFrame) -> dict[str, object]:
        return {"colour": self.state.view.brush.colour}

    def _ink(self, canvas: Canvas) -> QBrush:
        brush = self.state.view.brush
        colour = shown_colour(brush.colour, linear=self.state.shot.format.encoding == "linear")
        return QBrush(translucent(colour, 255 * brush.opacity // 100))


class CopyingBrush(PaintBrush):
    """Clone and heal. Alt-click chooses the source, which after the first stroke keeps its distance from the brush."""

    _picked: np.ndarray | None = None
    _offset: np.ndarray | None = None

    @property
    def _reads_here(self) -> bool:
        return self.state.view.brush.source == "here"

    def _other_picture(self, at: ViewFrame) -> ViewFrame | None:
        brush = self.state.view.brush
        shot = self.state.shot
        if self._reads_here:
            return None
        if brush.source == "eye":
            return at.in_view(shot.views[at.view == shot.views[0]])
        if (other := at.later(brush.frames)) == at or other.frame not in shot.frames:
            raise Fault(f"The brush is set to read frame {other.frame}. Choose another of the shot's frames.")
        return other

    def press(self, pointer: Pointer) -> None:
        place = self._flattened(pointer.at, pointer.place)
        if pointer.alt:
            self._picked = place
            self._offset = None
            self.state.change_brush(source="here")
        elif pointer.control or self._other_picture(pointer.at):
            super().press(pointer)
        elif self._picked is not None:
            self._offset = np.rint(self._picked - place) if self._offset is None else self._offset
            super().press(pointer)
        elif self.state.view.tool == "heal":
            super().press(pointer)
        else:
            notices.warning("Alt-click where the clone brush should copy from.")

    def _own_fields(self, at: ViewFrame) -> dict[str, object]:
        if self._reads_here and self._offset is not None:
            return {"offset": self._offset.tolist()}
        return {"source": self._other_picture(at)}

    def _ink(self, canvas: Canvas) -> QBrush:
        if self._offset is None or not self._reads_here or self._plane(canvas.at) is not None:
            return super()._ink(canvas)
        ink = QBrush(canvas.picture)
        width, height = self.state.shot.size
        placing = QTransform.fromTranslate(*(-0.5 - self._offset))
        ink.setTransform(placing.scale(width / canvas.picture.width(), height / canvas.picture.height()))
        return ink

    def draw(self, canvas: Canvas) -> None:
        super().draw(canvas)
        if canvas.pointer and self._picked is not None and self._reads_here:
            place = self._flattened(canvas.at, canvas.pointer.place)
            source = self._picked if self._offset is None else place + self._offset
            plane = self._plane(canvas.at)
            source = source if plane is None else transform(plane, source)
            draw_ring(canvas.painter, source, self.state.view.radius, ACCENT)
