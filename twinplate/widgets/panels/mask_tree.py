"""The list of masks, in their groups and with their effects."""

from functools import partial
from typing import NamedTuple

from PyQt6.QtCore import QPoint, QSignalBlocker, Qt, QTimer, pyqtSignal
from PyQt6.QtGui import QAction, QColor, QMouseEvent
from PyQt6.QtWidgets import QApplication, QFrame, QHeaderView, QMenu, QTreeWidget, QTreeWidgetItem

from twinplate.core.document.computed_masks import DerivedMask, ImportedMask, MoverMask
from twinplate.core.document.drawn_mask import DrawnMask
from twinplate.core.document.effect_masks import EffectMask
from twinplate.core.document.listing import groups
from twinplate.core.document.model import AnyMask
from twinplate.widgets.state import State
from twinplate.widgets.style import ACCENT, DIM, PALETTE, icon, mask_colour, menu_text, row_icon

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
_SWITCH_WIDTH = 26


class _Switch(NamedTuple):
    """A column that sets one field of an entry. Its pairs are for off and for on."""

    field: str
    icons: tuple[str, str]
    verbs: tuple[str, str]
    tip: str


_SWITCHES = {
    1: _Switch("hidden", ("eye-outline", "eye-off"), ("Show", "Hide"), "Hide it in the viewer. It still does its work"),
    2: _Switch("locked", ("lock-open-variant-outline", "lock"), ("Unlock", "Lock"), "Lock it against edits"),
}


class _Landing(NamedTuple):
    """Where a dragged row would go."""

    above: AnyMask | None
    group: str
    y: int
    """Of the line that shows it."""


class MaskTree(QTreeWidget):
    renamed = pyqtSignal(str)
    """The current mask's new name."""
    switched = pyqtSignal(str, bool)
    """An effect's id, and whether it is to be on."""
    listed = pyqtSignal(str, list, dict)
    """The edit's name, some masks, and new values for their entries."""
    dropped = pyqtSignal(list, object, str)
    """Some subjects, the one that they are to lie above or None, and their group."""

    def __init__(self, state: State, actions: list[QAction]) -> None:
        """The actions are for its context menu."""
        super().__init__()
        self._state = state
        self._actions = actions
        self.mask_items = dict[str, QTreeWidgetItem]()
        self.group_items = dict[str, QTreeWidgetItem]()
        self._layout: list[tuple[str, str | None, str]] = []
        self._grip: QPoint | None = None
        """Where the left button went down."""
        self._drop_line = QFrame(self.viewport())
        self._drop_line.setObjectName("landing")
        self._drop_line.hide()
        self.setColumnCount(1 + len(_SWITCHES))
        self.setHeaderHidden(True)
        self.setIndentation(14)
        self.setExpandsOnDoubleClick(False)
        self.setMinimumHeight(54)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setEditTriggers(QTreeWidget.EditTrigger.NoEditTriggers)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        if header := self.header():
            header.setStretchLastSection(False)
            header.setMinimumSectionSize(_SWITCH_WIDTH)
            header.setDefaultSectionSize(_SWITCH_WIDTH)
            header.setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self.currentItemChanged.connect(self._choose)
        self.itemChanged.connect(self._edit_item)
        self.itemClicked.connect(self._toggle)
        self.itemDoubleClicked.connect(self._double_click)
        self.customContextMenuRequested.connect(self._offer_menu)

    def _masks_in(self, item: QTreeWidgetItem) -> list[AnyMask]:
        """The row's own mask, or the members of its group."""
        project = self._state.project
        if mask := project.mask(item.data(0, _ID)):
            return [mask]
        return next(groups(project)[name] for name, one in self.group_items.items() if one is item)

    def _is_on(self, item: QTreeWidgetItem, switch: _Switch) -> bool:
        return all(getattr(self._state.project.entry(mask), switch.field) for mask in self._masks_in(item))

    def _choose(self, item: QTreeWidgetItem | None) -> None:
        if item and (mask_id := item.data(0, _ID)):
            self._state.change(mask=mask_id)

    def _toggle(self, item: QTreeWidgetItem, column: int) -> None:
        if (switch := _SWITCHES.get(column)) and not item.icon(column).isNull():
            on = not self._is_on(item, switch)
            kind = "mask" if item.data(0, _ID) else "group"
            self.listed.emit(f"{switch.verbs[on]} {kind}", self._masks_in(item), {switch.field: on})

    def _double_click(self, item: QTreeWidgetItem, column: int) -> None:
        if column in _SWITCHES:
            self._toggle(item, column)
        else:
            self.editItem(item)

    def _edit_item(self, item: QTreeWidgetItem) -> None:
        mask = self._state.project.mask(item.data(0, _ID))
        is_ticked = item.checkState(0) == Qt.CheckState.Checked
        name = item.text(0).strip()
        if isinstance(mask, EffectMask) and is_ticked != mask.on:
            self.switched.emit(mask.id, is_ticked)
        elif name and mask:
            self.renamed.emit(name)
        elif name:  # The tree is rebuilt, which must wait until Qt has finished with this item.
            QTimer.singleShot(0, partial(self.listed.emit, "Rename group", self._masks_in(item), {"group": name}))
        self.display()

    def _subject_row(self, spot: QPoint) -> QTreeWidgetItem | None:
        """An effect's row counts as its parent's."""
        item = self.itemAt(spot)
        return item and (item.parent() if isinstance(self._masks_in(item)[0], EffectMask) else item)

    def _landing(self, spot: QPoint) -> _Landing:
        """Above the row there or below it, and in its group. Only below its heading does a group take it in."""
        project = self._state.project
        if not (item := self._subject_row(QPoint(0, max(spot.y(), 0)))):
            bottom = max(self.visualItemRect(one).bottom() for one in self._rows)
            return _Landing(None, "", bottom)
        row = self.visualItemRect(item)
        mask = self._masks_in(item)[0]
        group = project.entry(mask).group
        is_heading = not item.data(0, _ID)
        if spot.y() < row.center().y():
            return _Landing(mask, "" if is_heading else group, row.top())
        if is_heading:
            return _Landing(mask, group, row.bottom())
        rows = (self.mask_items[one.id] for one in (mask, *project.effects(mask)))
        later = project.subjects[project.subjects.index(mask) + 1 :]
        return _Landing(next(iter(later), None), group, max(self.visualItemRect(one).bottom() for one in rows))

    @property
    def _rows(self) -> list[QTreeWidgetItem]:
        return [*self.mask_items.values(), *self.group_items.values()]

    def mousePressEvent(self, event: QMouseEvent | None) -> None:
        assert event
        super().mousePressEvent(event)
        self._grip = event.pos() if event.button() == Qt.MouseButton.LeftButton else None

    def mouseMoveEvent(self, event: QMouseEvent | None) -> None:
        assert event
        if self._grip is None or not self.itemAt(self._grip):
            super().mouseMoveEvent(event)
        elif self._drop_line.isVisible() or abs((event.pos() - self._grip).y()) >= QApplication.startDragDistance():
            self._drop_line.setGeometry(0, self._landing(event.pos()).y, self.width(), 2)
            self._drop_line.show()

    def mouseReleaseEvent(self, event: QMouseEvent | None) -> None:
        assert event
        item = self._subject_row(self._grip) if self._grip is not None and self._drop_line.isVisible() else None
        self._grip = None
        self._drop_line.hide()
        super().mouseReleaseEvent(event)
        if item:
            masks = self._masks_in(item)
            above, group, _ = self._landing(event.pos())
            self.dropped.emit(masks, above, group if item.data(0, _ID) else self._state.project.entry(masks[0]).group)

    def _offer_menu(self, spot: QPoint) -> None:
        if not ((item := self.itemAt(spot)) and (viewport := self.viewport())):
            return
        masks = self._masks_in(item)
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        colours = QMenu("Colour", menu)
        homes = QMenu("Move to", menu)
        menu.addAction("Rename", partial(self.editItem, item))
        for title, colour in {"By its role": None, **PALETTE}.items():
            change = partial(self.listed.emit, "Change colour", masks, {"colour": colour})
            colours.addAction(icon("circle" if colour else "circle-outline", QColor(colour or DIM)), title, change)
        for name in ("", *self.group_items):
            homes.addAction(menu_text(name) or "No group", partial(self.listed.emit, "Regroup", masks, {"group": name}))
        menu.addMenu(colours)
        if self.group_items:
            menu.addMenu(homes)
        if item.data(0, _ID):
            menu.addSeparator()
            menu.addActions(self._actions)
        menu.popup(viewport.mapToGlobal(spot))

    def _lay_out_items(self) -> None:
        """Only when masks have come, gone or moved, since Qt may be amid an event on one of the items."""
        project = self._state.project
        layout = [
            (mask.id, mask.parent if isinstance(mask, EffectMask) else None, project.entry(mask).group)
            for mask in project.masks
        ]
        if layout == self._layout:
            return
        self._layout = layout
        self.clear()
        self.mask_items = {}
        self.group_items = {}
        for mask_id, parent, group in layout:
            if group and group not in self.group_items:
                item = self.group_items[group] = QTreeWidgetItem(self)
                item.setFlags(Qt.ItemFlag.ItemIsEnabled | Qt.ItemFlag.ItemIsEditable)
                item.setIcon(0, row_icon("folder-outline"))
                item.setExpanded(True)
            holder = self.mask_items[parent] if parent else self.group_items.get(group, self.invisibleRootItem())
            item = self.mask_items[mask_id] = QTreeWidgetItem(holder)
            item.setData(0, _ID, mask_id)
            item.setFlags(item.flags() | Qt.ItemFlag.ItemIsEditable)

    def _show_switches(self, item: QTreeWidgetItem) -> None:
        for column, switch in _SWITCHES.items():
            on = self._is_on(item, switch)
            item.setIcon(column, row_icon(switch.icons[on], ACCENT if on else DIM))
            item.setToolTip(column, switch.tip)

    def _show_mask(self, mask: AnyMask) -> None:
        item = self.mask_items[mask.id]
        item.setText(0, mask.name)
        item.setIcon(0, row_icon(_ICONS[type(mask)], mask_colour(self._state.project, mask)))
        item.setExpanded(mask is self._state.subject)
        if isinstance(mask, EffectMask):
            item.setCheckState(0, Qt.CheckState.Checked if mask.on else Qt.CheckState.Unchecked)
            item.setToolTip(0, _EFFECT_TIPS[mask.effect])
            item.setDisabled(mask.dormant)
        else:
            self._show_switches(item)

    def display(self) -> None:
        with QSignalBlocker(self):
            self._lay_out_items()
            for mask in self._state.project.masks:
                self._show_mask(mask)
            for name, item in self.group_items.items():
                item.setText(0, name)
                self._show_switches(item)
            self.setCurrentItem(self.mask_items.get(self._state.view.mask or ""))
