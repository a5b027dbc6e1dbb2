"""The settings of the brushes that change the picture."""

from PyQt6.QtCore import Qt
from PyQt6.QtGui import QAction, QColor, QIcon, QPixmap
from PyQt6.QtWidgets import QColorDialog, QPushButton, QVBoxLayout, QWidget

from twinplate.core.paint.strokes import FARTHEST_SOURCE
from twinplate.widgets.fields import Choice, Form, Number, Tick, buttons
from twinplate.widgets.state import State, View
from twinplate.widgets.style import footage_colour, shown_colour

SOURCES = {"here": "This picture", "frame": "Another frame, aligned", "eye": "The other eye, aligned"}


class PaintPanel(QWidget):
    def __init__(self, state: State, actions: list[QAction]) -> None:
        super().__init__()
        self._state = state
        self._source = Choice(SOURCES, "What clone and heal read")
        self.form = Form(
            hardness=("Hardness", Number(0, 100, " %", 10, "The share of the radius that is solid")),
            opacity=("Opacity", Number(1, 100, " %", 10)),
            source=("Source", self._source),
            frames=(
                "Later by",
                Number(-FARTHEST_SOURCE, FARTHEST_SOURCE, " frames", tip="Negative for an earlier one"),
            ),
            carried=("", Tick("Carry through the shot")),
        )
        self.form.fields["carried"].setToolTip("A stroke on a Remove mask or a patch makes this picture a clean frame")
        self.colour = QPushButton("Choose...")
        self.colour.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.form.rows.insertRow(2, "Colour", self.colour)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        layout.addWidget(buttons(actions))
        layout.addWidget(self.form, 1)
        self.form.changed.connect(lambda _, fields: state.change_brush(**fields))
        self.colour.clicked.connect(self._choose_colour)
        state.opened.connect(self._show)
        state.viewed.connect(self._follow_view)

    @property
    def _is_linear(self) -> bool:
        return self._state.shot.format.encoding == "linear"

    @property
    def _colour(self) -> QColor:
        return shown_colour(self._state.view.brush.colour, linear=self._is_linear)

    def _choose_colour(self) -> None:
        if (colour := QColorDialog.getColor(self._colour, self, "The brush's colour")).isValid():
            self._state.change_brush(colour=footage_colour(colour, linear=self._is_linear))

    def _follow_view(self, before: View) -> None:
        if (before.brush, before.tool) != (self._state.view.brush, self._state.view.tool):
            self._show()

    def _show(self) -> None:
        view = self._state.view
        is_stereo = len(self._state.shot.views) == 2
        copies = view.tool in ("clone", "heal")
        self._source.offer({name: title for name, title in SOURCES.items() if is_stereo or name != "eye"})
        self.form.display(
            view.brush, ["source"] * (not copies) + ["frames"] * (not copies or view.brush.source != "frame")
        )
        swatch = QPixmap(self.colour.iconSize())
        swatch.fill(self._colour)
        self.colour.setIcon(QIcon(swatch))
        self.form.rows.setRowVisible(self.colour, view.tool == "colour")
