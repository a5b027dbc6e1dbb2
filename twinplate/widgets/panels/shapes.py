"""The current mask's shapes, and the settings of those that are selected."""

from PyQt6.QtCore import QSignalBlocker, QSize, Qt, pyqtSignal
from PyQt6.QtGui import QAction
from PyQt6.QtWidgets import QListWidget, QListWidgetItem, QVBoxLayout, QWidget

from twinplate.core.document.reshaping import timing_at
from twinplate.core.extent import ViewFrame
from twinplate.core.roto.splines import WIDEST, Spline
from twinplate.widgets.fields import Choice, Form, Number, Span, Tick, buttons
from twinplate.widgets.state import State, View
from twinplate.widgets.style import icon

TIMINGS = {"linear": "Linear", "ease": "Eased", "hold": "Held"}
_LIST_HEIGHT = 88


def _name(shape: Spline, row: int) -> str:
    return shape.name or f"Shape {row + 1}"


class ShapePanel(QWidget):
    changed = pyqtSignal(str, dict)
    """The edit's name, and new values for the selected shapes. A motion may be a cluster's number or a mask's id."""

    def __init__(self, state: State, actions: list[QAction]) -> None:
        super().__init__()
        self._state = state
        self.list = QListWidget()
        self._motion = Choice({}, "What it rides on. Its keys hold only what that does not explain")
        self.form = Form(
            motion=("Motion", self._motion),
            timing=("Timing", Choice(TIMINGS, "From the key on this frame, or before it, to the next")),
            lifetime=("Frames", Span(lambda: state.shot.frames)),
            width=("Width", Number(0, WIDEST, " px", 0.5)),
            feather=("Feather", Number(-WIDEST, WIDEST, " px", 0.5, "All round: outside, or inside if negative")),
            falloff=("Falloff", Choice({"smooth": "Smooth", "linear": "Linear"})),
            shutter=("Shutter", Number(0, 720, "°", 45.0, "Motion blur, from the shape's own motion")),
            opacity=("Opacity", Number(0, 100, " %", 5.0)),
            holdout=("", Tick("Hold out")),
            invert=("", Tick("Invert")),
            closed=("", Tick("Closed")),
        )
        self.tools = Form(
            tolerance=("Trace within", Number(0, 20, " px", 0.5, "A wider tolerance gives fewer points and keys"))
        )
        if isinstance(tolerance := self.tools.fields["tolerance"], Number):
            tolerance.setSpecialValueText("As suits the mask")
        self.list.setSelectionMode(QListWidget.SelectionMode.ExtendedSelection)
        self.list.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.list.setStyleSheet("::item { padding: 0 4px; }")
        self.list.setIconSize(QSize(14, 14))
        self.list.setMinimumHeight(_LIST_HEIGHT)
        self.list.setSizePolicy(self.list.sizePolicy().horizontalPolicy(), self.list.sizePolicy().Policy.Ignored)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        for widget, stretch in ((buttons(actions), 0), (self.list, 1), (self.form, 0), (self.tools, 0)):
            layout.addWidget(widget, stretch)
        self.list.itemSelectionChanged.connect(self._choose)
        self.list.itemChanged.connect(self._rename)
        self.form.changed.connect(self.changed)
        self.tools.changed.connect(lambda _, fields: state.change(**fields))
        state.edited.connect(self._show)
        state.viewed.connect(self._follow_view)

    def _choose(self) -> None:
        rows = {index.row() for index in self.list.selectedIndexes()}
        self._state.change(tool="adjust")
        self._state.select(rows)

    def _rename(self, item: QListWidgetItem) -> None:
        self.changed.emit("Rename shape", {"name": item.text().strip()})

    def _follow_view(self, before: View) -> None:
        view = self._state.view
        was, now = before.selection, view.selection
        if (before.mask, was.mask, was.shapes) != (view.mask, now.mask, now.shapes):
            self._show()
        elif before.frame != view.frame and not view.playing:
            self._show_settings()

    def _show_list(self) -> None:
        shapes = mask.splines if (mask := self._state.drawn_mask) else ()
        selection = self._state.selection
        with QSignalBlocker(self.list):
            while self.list.count() > len(shapes):
                self.list.takeItem(len(shapes))
            for row, shape in enumerate(shapes):
                item = self.list.item(row) or QListWidgetItem(self.list)
                kind = "vector-curve" if not shape.style.closed else "minus" if shape.style.holdout else "plus"
                item.setFlags(item.flags() | Qt.ItemFlag.ItemIsEditable)
                item.setText(_name(shape, row))
                item.setSelected(row in selection)
                if item.data(Qt.ItemDataRole.UserRole) != kind:
                    item.setData(Qt.ItemDataRole.UserRole, kind)
                    item.setIcon(icon(kind))

    def _show_settings(self) -> None:
        state = self._state
        mask = state.drawn_mask
        self.tools.display(state.view)
        self.form.setVisible(bool(state.selection))
        if not (mask and state.selection):
            return
        shape = mask.splines[min(state.selection)]
        clusters = state.project.clusters
        own = {"own": "Its own"} if shape.motion else {}
        tracked = {number: clusters.name(number) for number in clusters.numbers} if clusters else {}
        others = {
            other.id: f"That of {other.name}" for other in state.project.masks_of(type(mask)) if other is not mask
        }
        siblings = {
            one.motion: f"That of {_name(one, row)}"
            for row, one in reversed(list(enumerate(mask.splines)))
            if one.motion and one.motion is not shape.motion
        }
        self._motion.offer(own | {mask.id: "The mask's"} | tracked | others | dict(reversed(siblings.items())))
        self.form.display(
            shape.style,
            ["width"] * shape.style.closed,
            motion="own" if shape.motion else mask.id,
            timing=timing_at(mask, shape, ViewFrame(shape.eye or mask.hero, state.view.frame)),
            lifetime=shape.lifetime,
        )

    def _show(self) -> None:
        self._show_list()
        self._show_settings()
