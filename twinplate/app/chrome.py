"""Menus and tool bars, made from the action table."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from PyQt6.QtCore import QSize, Qt
from PyQt6.QtGui import QAction, QKeySequence
from PyQt6.QtWidgets import QMenu, QSizePolicy, QToolBar, QToolButton, QWidget

from twinplate.app.actions import ACTIONS, MENUS
from twinplate.widgets.style import icon

if TYPE_CHECKING:
    from twinplate.app.window import Window


class Chrome:
    def __init__(self, window: Window) -> None:
        self._window, self.actions = window, dict[str, QAction]()
        for title, entries in MENUS.items():
            menu = QMenu(title, window)
            for name, entry in entries.items():
                action = self.actions[name] = QAction(entry.title, window)
                keys = QKeySequence.listFromString(entry.keys) if entry.keys else []
                action.setShortcuts(keys)
                action.setToolTip(
                    entry.title.rstrip(".")
                    + (f"  ({keys[0].toString(QKeySequence.SequenceFormat.NativeText)})" if keys else "")
                )
                action.setCheckable(entry.checked is not None)
                if entry.icon:
                    action.setIcon(icon(entry.icon))
                action.triggered.connect(partial(self._run, name))
                menu.addAction(action)
            if bar := window.menuBar():
                bar.addMenu(menu)

    def _run(self, name: str) -> None:
        try:
            ACTIONS[name].run(self._window)
        finally:
            self.update()

    def pick(self, names: str) -> list[QAction]:
        return [self.actions[name] for name in names.split()]

    def tool_bar(self, title: str, names: str, labelled: str = "") -> QToolBar:
        """A bar of the named actions, where "|" is a separator and "~" stretches."""
        bar = QToolBar(title)
        bar.setObjectName(title)
        bar.setMovable(False)
        bar.setIconSize(QSize(20, 20))
        for name in names.split():
            if name == "|":
                bar.addSeparator()
            elif name == "~":
                bar.addWidget(gap := QWidget())
                gap.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
            else:
                bar.addAction(self.actions[name])
                if name in labelled.split() and isinstance(
                    button := bar.widgetForAction(self.actions[name]), QToolButton
                ):
                    button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
                    button.setProperty("role", "step")
        return bar

    def update(self) -> None:
        window, history = self._window, self._window.document.history
        for name, entry in ACTIONS.items():
            self.actions[name].setEnabled(entry.enabled(window))
            if entry.checked:
                self.actions[name].setChecked(entry.checked(window))
        self.actions["undo"].setText(f"Undo {history.undoText().lower()}".strip())
        self.actions["redo"].setText(f"Redo {history.redoText().lower()}".strip())
