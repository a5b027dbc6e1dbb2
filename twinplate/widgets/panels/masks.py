"""The list of masks with their effects, and the settings of the current one."""

from PyQt6.QtCore import pyqtSignal
from PyQt6.QtGui import QAction
from PyQt6.QtWidgets import QVBoxLayout, QWidget

from twinplate.core.document.effect_masks import STRONGEST, WEAKEST, EffectMask
from twinplate.core.document.masks import MOST_GROW
from twinplate.core.document.surfacing import anchor_of, surface_names
from twinplate.core.roto.sam import hub
from twinplate.widgets.fields import Choice, Form, Number, Span, Tick, buttons
from twinplate.widgets.panels.mask_tree import MaskTree
from twinplate.widgets.state import State
from twinplate.widgets.style import label

_ROLES = {"remove": "Remove", "keep": "Keep in front", "avoid": "Never a source", "matte": "Matte only"}
_EYES = {"both": "Both", "left": "Left only", "right": "Right only", "each": "Each on its own keys"}
_ANCHORS = {
    "surface": "Its own surface",
    "background": "The background",
    "screen": "Fixed to the screen",
    "hand": "Keyed by hand",
}
_METHODS = {"affine": "Rigid", "auto": "Follow edges"}


class MaskPanel(QWidget):
    changed = pyqtSignal(str, dict)
    """The edit's name, and new values for the current mask. An anchor may be a cluster's number or a surface."""

    def __init__(self, state: State, actions: list[QAction], menu: list[QAction]) -> None:
        super().__init__()
        self._state = state
        self.tree = MaskTree(state, menu)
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
            relit=("", Tick("Relight the ground under it")),
            invert=("", Tick("Invert")),
        )
        self._empty = label("Point at what should go, or paint over it, and a mask appears here.", "empty", wrap=True)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        for widget, stretch in ((buttons(actions), 0), (self.tree, 1), (self._empty, 1), (self.form, 0)):
            layout.addWidget(widget, stretch)
        self.tree.renamed.connect(lambda name: self.changed.emit("Rename mask", {"name": name}))
        self.form.changed.connect(self._change)
        state.edited.connect(self._show)
        state.viewed.connect(lambda before: self._show() if before.mask != state.view.mask else None)

    def _change(self, name: str, fields: dict[str, object]) -> None:
        self.changed.emit(name, fields)
        self._show()  # It may have been refused.

    def _show(self) -> None:
        masks = self._state.project.masks
        mask = self._state.mask
        clusters = self._state.project.clusters
        self.tree.display()
        self.form.setEnabled(not (mask and self._state.project.entry(mask).locked))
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
        hidden += [] if isinstance(mask, EffectMask) and mask.is_cast else ["relit"]
        hidden += ["depth"] if drawn and drawn.surface else []
        self.form.display(mask, hidden, **({"anchor": anchor_of(drawn)} if drawn else {}))
