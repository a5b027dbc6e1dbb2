"""The list of masks, and the settings of the current one."""

from __future__ import annotations

from PyQt6.QtCore import QSignalBlocker, Qt, pyqtSignal
from PyQt6.QtGui import QAction
from PyQt6.QtWidgets import QListWidget, QListWidgetItem, QVBoxLayout, QWidget

from twinplate.core.document.computed_masks import DerivedMask, ImportedMask, MoverMask
from twinplate.core.document.drawn_mask import DrawnMask
from twinplate.core.document.effect_masks import EffectMask
from twinplate.core.document.masks import MOST_GROW
from twinplate.core.roto.sam import hub
from twinplate.widgets.fields import Choice, Form, Number, Span, Tick, buttons
from twinplate.widgets.state import State
from twinplate.widgets.style import ROLE_COLOURS, icon, label

_ROLES = {"remove": "Remove", "keep": "Keep in front", "avoid": "Never a source", "matte": "Matte only"}
_EYES = {"both": "Both", "left": "Left only", "right": "Right only", "each": "Each on its own keys"}
_ANCHORS = {"background": "The background", "screen": "Fixed to the screen", "hand": "Keyed by hand"}
_METHODS = {"affine": "Rigid", "auto": "Follow edges"}
_ICONS = {
    DrawnMask: "brush",
    ImportedMask: "file-image-outline",
    MoverMask: "run",
    DerivedMask: "subdirectory-arrow-right",
    EffectMask: "box-shadow",
}


class MaskPanel(QWidget):
    changed = pyqtSignal(str, dict)
    """The edit's name, and new values for fields of the current mask. An anchor may be a cluster's number."""

    def __init__(self, state: State, actions: list[QAction]) -> None:
        super().__init__()
        self._state = state
        self.list = QListWidget()
        self._anchor = Choice({})
        methods = {"sam": "SAM 2.1"} | _METHODS if hub.is_installed() else _METHODS | {"sam": "SAM 2.1"}
        self.form = Form(
            role=("Role", Choice(_ROLES)),
            method=("Paint", Choice(methods, "How painted keys travel from frame to frame")),
            anchor=("Motion", self._anchor),
            lifetime=("Frames", Span(lambda: state.shot.frames)),
            grow=("Grow", Number(-MOST_GROW, MOST_GROW, " px")),
            feather=("Feather", Number(0, MOST_GROW, " px")),
            eyes=("Eyes", Choice(_EYES)),
            depth=(
                "Depth",
                Choice({"own": "Its own", "surface": "The surface under it"}, "A shadow lies on the ground"),
            ),
            offset=("Offset", Number(-2000, 2000, " px", 0.5, "Added to the mask's disparity")),
            invert=("", Tick("Invert")),
        )
        self._empty = label("Paint over what should go, and a mask appears here.", "empty", wrap=True)
        self.list.setMinimumHeight(54)
        self.list.setSizeAdjustPolicy(QListWidget.SizeAdjustPolicy.AdjustToContents)
        self.list.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        for widget, stretch in ((buttons(actions), 0), (self.list, 1), (self._empty, 1), (self.form, 0)):
            layout.addWidget(widget, stretch)
        self.list.currentRowChanged.connect(self._choose)
        self.list.itemChanged.connect(self._rename)
        self.form.changed.connect(self._change)
        state.edited.connect(self._show)
        state.viewed.connect(lambda before: self._show() if before.mask != state.view.mask else None)

    def _choose(self, row: int) -> None:
        if row >= 0:
            self._state.change(mask=self._state.project.masks[row].id)

    def _change(self, name: str, fields: dict[str, object]) -> None:
        self.changed.emit(name, fields)
        self._show()  # It may have been refused.

    def _rename(self, item: QListWidgetItem) -> None:
        if name := item.text().strip():
            self.changed.emit("Rename mask", {"name": name})
        self._show()

    def _show(self) -> None:
        masks = self._state.project.masks
        mask = self._state.mask
        clusters = self._state.project.clusters
        with QSignalBlocker(self.list):
            while self.list.count() > len(masks):
                self.list.takeItem(len(masks))
            for row, one in enumerate(masks):
                item = self.list.item(row) or QListWidgetItem(self.list)
                item.setText(one.name)
                item.setIcon(icon(_ICONS[type(one)], ROLE_COLOURS[one.role]))
                item.setFlags(item.flags() | Qt.ItemFlag.ItemIsEditable)
            self.list.setCurrentRow(self._state.mask_row)
        self.list.setVisible(bool(masks))
        self._empty.setVisible(not masks)
        drawn = self._state.drawn_mask
        own = {"cluster": drawn.follows} if drawn and drawn.anchor == "cluster" else {}
        others = {number: clusters.name(number) for number in clusters.numbers} if clusters else {}
        self._anchor.offer(own | {n: name for n, name in others.items() if name not in own.values()} | _ANCHORS)
        self.form.display(mask, ("eyes", "depth", "offset") if len(self._state.shot.views) == 1 else ())
