"""Every command in one list: to find by name, to run, and to give other keys."""

from collections.abc import Mapping

from PyQt6.QtCore import Qt, QTimer, pyqtSignal
from PyQt6.QtGui import QAction, QKeyEvent, QKeySequence
from PyQt6.QtWidgets import (
    QDialog,
    QHBoxLayout,
    QKeySequenceEdit,
    QLineEdit,
    QPushButton,
    QTreeWidget,
    QTreeWidgetItem,
    QVBoxLayout,
    QWidget,
)

from twinplate.widgets.style import DIM, icon, label

_NAME = Qt.ItemDataRole.UserRole


class CommandList(QDialog):
    rebound = pyqtSignal(str, QKeySequence)
    reset = pyqtSignal()

    def __init__(self, parent: QWidget, actions: Mapping[str, QAction]) -> None:
        super().__init__(parent)
        self.setWindowTitle("Commands and keys")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._actions = actions
        self.search = QLineEdit()
        self.list = QTreeWidget()
        self.keys = QKeySequenceEdit()
        self.search.setPlaceholderText("Type to find a command. Return runs it.")
        self.search.addAction(icon("magnify", DIM), QLineEdit.ActionPosition.LeadingPosition)
        self.list.setColumnCount(3)
        self.list.setHeaderHidden(True)
        self.list.setRootIsDecorated(False)
        self.list.setColumnWidth(0, 330)
        self.list.setColumnWidth(1, 80)
        self.keys.setMaximumSequenceLength(1)
        self.keys.setClearButtonEnabled(True)
        row = QHBoxLayout()
        column = QVBoxLayout(self)
        restore = QPushButton("Restore all keys")
        restore.setAutoDefault(False)
        for widget in (label("Its key", "hint"), self.keys, restore):
            row.addWidget(widget)
        column.addWidget(self.search)
        column.addWidget(self.list)
        column.addLayout(row)
        self.search.textChanged.connect(self._filter)
        self.search.returnPressed.connect(self._run)
        self.list.itemActivated.connect(self._run)
        self.list.currentItemChanged.connect(self._show_keys)
        self.keys.editingFinished.connect(self._rebind)
        restore.clicked.connect(self._restore)
        self.resize(590, 460)
        self._filter()

    @property
    def _current(self) -> str | None:
        return item.data(0, _NAME) if (item := self.list.currentItem()) else None

    def _filter(self, *_: object, keep: str | None = None) -> None:
        words = self.search.text().casefold().split()
        self.list.clear()
        for name, action in sorted(self._actions.items(), key=lambda pair: not pair[1].isEnabled()):
            texts = [action.text(), action.data(), action.shortcut().toString(QKeySequence.SequenceFormat.NativeText)]
            if all(word in " ".join(texts).casefold() for word in words):
                item = QTreeWidgetItem(self.list, texts)
                item.setData(0, _NAME, name)
                item.setIcon(0, action.icon() if not action.icon().isNull() else icon("circle-small", DIM))
                for column in range(action.isEnabled(), 3):
                    item.setForeground(column, DIM)
                if name == keep or not self.list.currentItem():
                    self.list.setCurrentItem(item)

    def _show_keys(self) -> None:
        self.keys.setKeySequence(self._actions[name].shortcut() if (name := self._current) else QKeySequence())

    def _rebind(self) -> None:
        if (name := self._current) and self.keys.keySequence() != self._actions[name].shortcut():
            self.rebound.emit(name, self.keys.keySequence())
            self._filter(keep=name)

    def _restore(self) -> None:
        self.reset.emit()
        self._filter(keep=self._current)

    def _run(self) -> None:
        if (name := self._current) and self._actions[name].isEnabled():
            self.accept()
            QTimer.singleShot(0, self._actions[name].trigger)  # A dialog of its own would outlive this one.

    def keyPressEvent(self, event: QKeyEvent | None) -> None:
        if event and event.key() in (Qt.Key.Key_Up, Qt.Key.Key_Down) and self.search.hasFocus():
            self.list.keyPressEvent(event)
        else:
            super().keyPressEvent(event)
