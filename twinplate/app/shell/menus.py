"""Menus and tool bars, made from the action table."""

from functools import partial

from PyQt6.QtCore import QObject, QSize, Qt, pyqtSignal
from PyQt6.QtGui import QAction, QKeySequence
from PyQt6.QtWidgets import QMainWindow, QMenu, QSizePolicy, QToolBar, QWidget

from twinplate.app.shell.actions import ACTIONS, MENUS
from twinplate.app.shell.editor import Editor
from twinplate.widgets.dialogs.command_list import CommandList
from twinplate.widgets.style import icon, menu_text


class Menus(QObject):
    ran = pyqtSignal()

    def __init__(self, window: QMainWindow, editor: Editor) -> None:
        super().__init__(window)
        self._editor = editor
        self._window = window
        self.actions = dict[str, QAction]()
        self.recent = QMenu("Open recent", window)
        for title, groups in MENUS.items():
            menu = QMenu(title, window)
            for group in groups:
                menu.addSeparator()
                for name, entry in group.items():
                    action = self.actions[name] = QAction(entry.title, window)
                    action.setData(title.replace("&", ""))
                    action.setCheckable(entry.checked is not None)
                    if entry.icon:
                        action.setIcon(icon(entry.icon))
                    action.triggered.connect(partial(self._run, name))
                    menu.addAction(action)
            if bar := window.menuBar():
                bar.addMenu(menu)
            if "demo" in groups[0]:
                menu.insertMenu(self.actions["demo"], self.recent)
                menu.aboutToShow.connect(self._list_recent)
        self._bind()

    def _list_recent(self) -> None:
        self.recent.clear()
        reopen = self._editor.files.open_recent
        for path in self._editor.preferences.recent_projects:
            self.recent.addAction(icon("file-outline"), menu_text(str(path)), partial(reopen, path))
        for footage in self._editor.preferences.recent_shots:
            self.recent.addAction(icon("filmstrip"), menu_text(footage.paths[0]), partial(reopen, footage))
        self.recent.setEnabled(not self.recent.isEmpty())

    def _bind(self) -> None:
        """The artist's own keys, or else the table's."""
        for name, action in self.actions.items():
            keys = self._editor.preferences.value(f"keys/{name}", ACTIONS[name].keys, str)
            action.setShortcuts(QKeySequence.listFromString(keys) if keys else [])
            action.setToolTip(ACTIONS[name].title.rstrip(".") + (f"  ({self.key_of(name)})" if keys else ""))

    def key_of(self, name: str) -> str:
        """An action's key or, if it has none, its title."""
        return (
            self.actions[name].shortcut().toString(QKeySequence.SequenceFormat.NativeText) or f"'{ACTIONS[name].title}'"
        )

    def _rebind(self, name: str, key: QKeySequence) -> None:
        """Any other action that had the key loses it, since Qt would run neither."""
        for other, action in self.actions.items():
            if other == name or key in action.shortcuts():
                keys = [key] if other == name else [one for one in action.shortcuts() if one != key]
                self._editor.preferences.setValue(f"keys/{other}", QKeySequence.listToString(keys))
        self._bind()

    def _restore_keys(self) -> None:
        self._editor.preferences.remove("keys")
        self._bind()

    def list_commands(self) -> None:
        dialog = CommandList(self._window, self.actions)
        dialog.rebound.connect(self._rebind)
        dialog.reset.connect(self._restore_keys)
        dialog.open()

    def _run(self, name: str) -> None:
        try:
            ACTIONS[name].run(self._editor)
        finally:
            self.ran.emit()

    def confine(self, name: str, widget: QWidget) -> None:
        """Let an action's keys work only while this widget has the focus."""
        self.actions[name].setShortcutContext(Qt.ShortcutContext.WidgetWithChildrenShortcut)
        widget.addAction(self.actions[name])

    def pick(self, names: str) -> list[QAction]:
        return [self.actions[name] for name in names.split()]

    def tool_bar(self, title: str, names: str, **widgets: QWidget) -> QToolBar:
        """A bar of the named actions and widgets, where "|" is a separator and "~" stretches."""
        bar = QToolBar(title)
        bar.setObjectName(title)
        bar.setMovable(False)
        bar.setIconSize(QSize(18, 18))
        for name in names.split():
            if name == "|":
                bar.addSeparator()
            elif name == "~":
                bar.addWidget(gap := QWidget())
                gap.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
            else:
                if name in widgets:
                    bar.addWidget(widgets[name])
                else:
                    bar.addAction(self.actions[name])
        return bar

    def update(self) -> None:
        history = self._editor.document.history
        for name, entry in ACTIONS.items():
            self.actions[name].setEnabled(entry.enabled(self._editor))
            if entry.checked:
                self.actions[name].setChecked(entry.checked(self._editor))
        self.actions["undo"].setText(f"Undo {history.undoText().lower()}".strip())
        self.actions["redo"].setText(f"Redo {history.redoText().lower()}".strip())
