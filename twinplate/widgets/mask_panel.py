"""The list of masks, and the settings of the current one."""

from __future__ import annotations

from PyQt6.QtCore import QSignalBlocker, Qt, pyqtSignal
from PyQt6.QtGui import QAction
from PyQt6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QFormLayout,
    QListWidget,
    QListWidgetItem,
    QSpinBox,
    QToolBar,
    QVBoxLayout,
    QWidget,
)

from twinplate.core.project.model import ImportedMask, MoverMask
from twinplate.core.roto.masks import MOST_GROW, Mask
from twinplate.widgets.state import State
from twinplate.widgets.style import icon, label


class MaskPanel(QWidget):
    changed = pyqtSignal(str, dict)
    """The edit's name, and new values for fields of the current mask."""

    def __init__(self, state: State, actions: list[QAction]) -> None:
        super().__init__()
        self._state = state
        self.list, self.follows, self.grow = QListWidget(), label(wrap=True), QSpinBox()
        self.both_eyes, self.invert = QCheckBox("Carry to the other eye"), QCheckBox("Black means remove")
        self.role, self.feather = QComboBox(), QSpinBox()
        for role, title in (("remove", "Remove"), ("keep", "Keep in front"), ("avoid", "Never copy from")):
            self.role.addItem(title, role)
        for box, least in ((self.grow, -MOST_GROW), (self.feather, 0)):
            box.setRange(least, MOST_GROW)
            box.setSuffix(" px")
            box.setKeyboardTracking(False)
        buttons, self._settings = QToolBar(), QWidget()
        buttons.addActions(actions)
        self._form = QFormLayout(self._settings)
        self._form.addRow("Role", self.role)
        self._form.addRow("Follows", self.follows)
        self._form.addRow("Grow", self.grow)
        self._form.addRow("Feather", self.feather)
        self._form.addRow(self.both_eyes)
        self._form.addRow(self.invert)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        for widget in (buttons, self.list, self._settings):
            layout.addWidget(widget)
        self.list.currentRowChanged.connect(lambda row: state.change(mask=max(row, 0)))
        self.list.itemChanged.connect(self._rename)
        self.grow.valueChanged.connect(lambda pixels: self.changed.emit("Grow mask", {"grow": pixels}))
        self.feather.valueChanged.connect(lambda pixels: self.changed.emit("Feather mask", {"feather": pixels}))
        self.role.activated.connect(lambda: self.changed.emit("Choose role", {"role": self.role.currentData()}))
        self.both_eyes.clicked.connect(lambda on: self.changed.emit("Choose eyes", {"both_eyes": on}))
        self.invert.clicked.connect(lambda on: self.changed.emit("Invert mask", {"invert": on}))
        state.edited.connect(self._show)
        state.viewed.connect(lambda before: self._show() if before.mask != state.view.mask else None)

    def _rename(self, item: QListWidgetItem) -> None:
        if name := item.text().strip():
            self.changed.emit("Rename mask", {"name": name})
        self._show()

    def _show(self) -> None:
        masks, mask = self._state.project.masks, self._state.mask
        with QSignalBlocker(self.list), QSignalBlocker(self.grow), QSignalBlocker(self.feather):
            while self.list.count() > len(masks):
                self.list.takeItem(len(masks))
            for row, one in enumerate(masks):
                item = self.list.item(row) or QListWidgetItem(self.list)
                item.setText(one.name)
                item.setIcon(icon({Mask: "brush", ImportedMask: "file-image-outline", MoverMask: "run"}[type(one)]))
                item.setFlags(item.flags() | Qt.ItemFlag.ItemIsEditable)
            self.list.setCurrentRow(self._state.view.mask)
            self.grow.setValue(mask.grow if mask else 0)
            self.feather.setValue(mask.feather if mask else 0)
            self.role.setCurrentIndex(self.role.findData(mask.role) if mask else 0)
        self._settings.setVisible(mask is not None)
        painted = isinstance(mask, Mask)
        self._form.setRowVisible(self.follows, painted)
        self._form.setRowVisible(self.both_eyes, painted and len(self._state.shot.views) > 1)
        self._form.setRowVisible(self.invert, isinstance(mask, ImportedMask))
        if isinstance(mask, Mask):
            self.follows.setText(mask.follows or "Nothing: it moves only from key to key")
            self.both_eyes.setChecked(mask.both_eyes)
        elif isinstance(mask, ImportedMask):
            self.invert.setChecked(mask.invert)
