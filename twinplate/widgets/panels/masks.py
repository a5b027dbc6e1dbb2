"""The list of masks with their effects, and the settings of the current one."""

from PyQt6.QtCore import QSignalBlocker, Qt, pyqtSignal
from PyQt6.QtGui import QAction
from PyQt6.QtWidgets import QTreeWidget, QTreeWidgetItem, QVBoxLayout, QWidget

from twinplate.core.document.computed_masks import DerivedMask, ImportedMask, MoverMask
from twinplate.core.document.drawn_mask import DrawnMask
from twinplate.core.document.effect_masks import STRONGEST, WEAKEST, EffectMask
from twinplate.core.document.masks import MOST_GROW
from twinplate.core.document.model import AnyMask
from twinplate.core.document.surfacing import anchor_of, surface_names
from twinplate.core.roto.sam import hub
from twinplate.widgets.fields import Choice, Form, Number, Span, Tick, buttons
from twinplate.widgets.state import State
from twinplate.widgets.style import icon, label, mask_colour

_ROLES = {"remove": "Remove", "keep": "Keep in front", "avoid": "Never a source", "matte": "Matte only"}
_EYES = {"both": "Both", "left": "Left only", "right": "Right only", "each": "Each on its own keys"}
_ANCHORS = {
    "surface": "Its own surface",
    "background": "The background",
    "screen": "Fixed to the screen",
    "hand": "Keyed by hand",
}
_METHODS = {"affine": "Rigid", "auto": "Follow edges"}
_ICONS = {
    DrawnMask: "brush",
    ImportedMask: "file-image-outline",
    MoverMask: "run",
    DerivedMask: "subdirectory-arrow-right",
    EffectMask: "box-shadow",
}
_EFFECT_TIPS = {
    "edges": "What the mask missed of the object: blur, hair, a limb",
    "shadow": "Its shadow, and the darkening where it touches the ground",
    "reflection": "Its reflection in a floor or in water",
    "spray": "The dust or spray that it throws up",
    "occluders": "What passes in front of it, and stays",
}
_ID = Qt.ItemDataRole.UserRole


class MaskPanel(QWidget):
    changed = pyqtSignal(str, dict)
    """The edit's name, and new values for the current mask. An anchor may be a cluster's number or a surface."""
    switched = pyqtSignal(str, bool)
    """An effect's id, and whether it is to be on."""

    def __init__(self, state: State, actions: list[QAction]) -> None:
        super().__init__()
        self._state = state
        self.tree = QTreeWidget()
        self.items = dict[str, QTreeWidgetItem]()
        self._layout: list[tuple[str, str | None]] = []
        self._anchor = Choice({})
        methods = {"sam": "SAM 2.1"} | _METHODS if hub.is_installed() else _METHODS | {"sam": "SAM 2.1"}
        self.form = Form(
            role=("Role", Choice(_ROLES)),
            strength=(
                "Strength",
                Number(WEAKEST, STRONGEST, " %", 25, "A stronger effect takes in fainter traces, and reaches farther"),
            ),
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
        self._empty = label("Point at what should go, or paint over it, and a mask appears here.", "empty", wrap=True)
        self.tree.setHeaderHidden(True)
        self.tree.setIndentation(14)
        self.tree.setExpandsOnDoubleClick(False)
        self.tree.setMinimumHeight(54)
        self.tree.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        for widget, stretch in ((buttons(actions), 0), (self.tree, 1), (self._empty, 1), (self.form, 0)):
            layout.addWidget(widget, stretch)
        self.tree.currentItemChanged.connect(self._choose)
        self.tree.itemChanged.connect(self._edit_item)
        self.form.changed.connect(self._change)
        state.edited.connect(self._show)
        state.viewed.connect(lambda before: self._show() if before.mask != state.view.mask else None)

    def _choose(self, item: QTreeWidgetItem | None) -> None:
        if item:
            self._state.change(mask=item.data(0, _ID))

    def _change(self, name: str, fields: dict[str, object]) -> None:
        self.changed.emit(name, fields)
        self._show()  # It may have been refused.

    def _edit_item(self, item: QTreeWidgetItem) -> None:
        mask = self._state.project.mask(item.data(0, _ID))
        is_ticked = item.checkState(0) == Qt.CheckState.Checked
        if isinstance(mask, EffectMask) and is_ticked != mask.on:
            self.switched.emit(mask.id, is_ticked)
        elif name := item.text(0).strip():
            self.changed.emit("Rename mask", {"name": name})
        self._show()

    def _lay_out_items(self) -> None:
        """Only when masks have come or gone, since Qt may be amid an event on one of the items."""
        masks = self._state.project.masks
        layout = [(mask.id, mask.parent if isinstance(mask, EffectMask) else None) for mask in masks]
        if layout != self._layout:
            self._layout = layout
            self.tree.clear()
            self.items = {}
            for mask_id, parent in layout:
                item = self.items[mask_id] = QTreeWidgetItem(self.items[parent] if parent else self.tree)
                item.setData(0, _ID, mask_id)
                item.setFlags(item.flags() | Qt.ItemFlag.ItemIsEditable)

    def _show_item(self, mask: AnyMask) -> None:
        item = self.items[mask.id]
        item.setText(0, mask.name)
        item.setIcon(0, icon(_ICONS[type(mask)], mask_colour(mask)))
        item.setExpanded(mask is self._state.subject)
        if isinstance(mask, EffectMask):
            item.setCheckState(0, Qt.CheckState.Checked if mask.on else Qt.CheckState.Unchecked)
            item.setToolTip(0, _EFFECT_TIPS[mask.effect])
            item.setDisabled(mask.dormant)

    def _show(self) -> None:
        masks = self._state.project.masks
        mask = self._state.mask
        clusters = self._state.project.clusters
        with QSignalBlocker(self.tree):
            self._lay_out_items()
            for one in masks:
                self._show_item(one)
            self.tree.setCurrentItem(self.items[mask.id] if mask else None)
        self.tree.setVisible(bool(masks))
        self._empty.setVisible(not masks)
        drawn = self._state.drawn_mask
        own = {"cluster": drawn.follows} if drawn and drawn.anchor == "cluster" else {}
        others = {number: clusters.name(number) for number in clusters.numbers} if clusters else {}
        others = {number: name for number, name in others.items() if name not in own.values()}
        surfaces = {
            one: name for one, name in surface_names(self._state.project).items() if one.id != self._state.view.mask
        }
        self._anchor.offer(own | others | surfaces | _ANCHORS)
        hidden = ["eyes", "depth", "offset"] if len(self._state.shot.views) == 1 else []
        hidden += ["role", "eyes", "invert"] if isinstance(mask, EffectMask) else []
        hidden += ["depth"] if drawn and drawn.surface else []
        self.form.display(mask, hidden, **({"anchor": anchor_of(drawn)} if drawn else {}))
