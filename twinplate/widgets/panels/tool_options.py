"""The bar above the viewer: the current tool's own settings and commands."""

from collections.abc import Mapping, Sequence

from PyQt6.QtCore import Qt
from PyQt6.QtGui import QAction, QColor, QIcon, QPixmap
from PyQt6.QtWidgets import QColorDialog, QFrame, QHBoxLayout, QPushButton, QSizePolicy

from twinplate.core.paint.strokes import FARTHEST_SOURCE
from twinplate.widgets.fields import Choice, Number, Tick, buttons
from twinplate.widgets.state import State, View
from twinplate.widgets.style import footage_colour, label, shown_colour
from twinplate.widgets.tools.brushes import LARGEST_BRUSH

HEIGHT = 32
_SOURCES = {"here": "This picture", "frame": "Another frame", "eye": "The other eye"}
_EDIT_RANGES = {"frame": "Edit this frame", "range": "Edit in to out", "all": "Edit all frames"}
_PAINT = "radius hardness opacity carried alt clone heal colour blur drop_retouch"
_OPTIONS = {
    "select": "track dense attach",
    "isolate": "alt finish track dense",
    "split": "track dense",
    "merge": "track dense",
    "gather": "track dense",
    "point": "alt finish new_effects sam",
    "brush": "radius edit_range alt",
    "eraser": "radius edit_range",
    "rectangle": "edit_range alt",
    "lasso": "edit_range alt",
    "pen": "edit_range magnetic finish",
    "wire": "edit_range finish",
    "ellipse": "edit_range alt magnetic",
    "box": "edit_range alt magnetic",
    "adjust": "edit_range softness alt magnetic onion smooth cusp set_key",
    "patch": "track_surface next_loss delete_corners flat insert",
    "markers": "track_surface next_loss flat",
    "rig": "",
    "clone": f"source frames {_PAINT}",
    "heal": f"source frames {_PAINT}",
    "colour": f"swatch {_PAINT}",
    "blur": _PAINT,
}
"""By tool, the names of its fields and its actions."""


class ToolOptions(QFrame):
    """Its size never changes, so that taking up a tool moves no picture."""

    def __init__(self, state: State, actions: Mapping[str, QAction]) -> None:
        super().__init__()
        self._state = state
        self._actions = actions
        self._source = Choice(_SOURCES, "What clone and heal read. Another picture is aligned with this one")
        self._view_fields: dict[str, Choice | Number] = {
            "radius": Number(1, LARGEST_BRUSH, " px", tip="The brush's radius"),
            "edit_range": Choice(_EDIT_RANGES, "Which frames an edit of a mask applies to"),
            "softness": Number(0, 2000, " px soft selection", 10, "How far along the outline a move reaches"),
        }
        self._brush_fields: dict[str, Choice | Number | Tick] = {
            "hardness": Number(0, 100, " % hard", 10, "The share of the radius that is solid"),
            "opacity": Number(1, 100, " % opaque", 10, "How much one stroke covers"),
            "source": self._source,
            "frames": Number(-FARTHEST_SOURCE, FARTHEST_SOURCE, " frames", tip="Negative for an earlier one"),
            "carried": Tick("Carry through the shot"),
        }
        self.fields = self._view_fields | self._brush_fields
        self.fields["carried"].setToolTip("A stroke on a Remove mask or a patch makes this picture a clean frame")
        self.swatch = QPushButton("Colour...")
        self.swatch.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.title = label(role="hint")
        self.buttons = buttons([])
        self._lay_out()
        for name, field in self.fields.items():
            change = state.change if name in self._view_fields else state.change_brush
            field.chosen.connect(lambda value, name=name, change=change: change(**{name: value}))
        self.swatch.clicked.connect(self._choose_colour)
        state.opened.connect(self._show)
        state.viewed.connect(self._follow_view)

    def _lay_out(self) -> None:
        self.setObjectName("options")
        self.setFixedHeight(HEIGHT)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        row = QHBoxLayout(self)
        row.setContentsMargins(10, 0, 4, 0)
        row.setSpacing(8)
        for widget in (self.title, self.swatch, *self.fields.values()):
            row.addWidget(widget)
        row.addWidget(self.buttons, 1)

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
        view = self._state.view
        if any(getattr(before, name) != getattr(view, name) for name in ("tool", "brush", *self._view_fields)):
            self._show()

    def _show_buttons(self, names: Sequence[str]) -> None:
        wanted = [self._actions[name] for name in names if name in self._actions]
        if wanted != self.buttons.actions():
            self.buttons.clear()
            self.buttons.addActions(wanted)

    def _show(self) -> None:
        view = self._state.view
        names = _OPTIONS[view.tool].split()
        is_stereo = len(self._state.shot.views) == 2
        self.title.setText(self._actions[view.tool].text())
        self._source.offer({name: title for name, title in _SOURCES.items() if is_stereo or name != "eye"})
        for name, field in self.fields.items():
            field.display(getattr(view if name in self._view_fields else view.brush, name))
            field.setVisible(name in names and (name != "frames" or view.brush.source == "frame"))
        swatch = QPixmap(self.swatch.iconSize())
        swatch.fill(self._colour)
        self.swatch.setIcon(QIcon(swatch))
        self.swatch.setVisible("swatch" in names)
        self._show_buttons(names)
