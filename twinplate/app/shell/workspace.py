"""Where everything lies in the main window."""

from PyQt6.QtCore import QByteArray, Qt
from PyQt6.QtWidgets import (
    QDockWidget,
    QGridLayout,
    QMainWindow,
    QScrollArea,
    QStackedWidget,
    QStatusBar,
    QTabWidget,
    QVBoxLayout,
    QWidget,
)

from twinplate.app.shell.actions import MODES
from twinplate.app.shell.editor import Editor
from twinplate.app.shell.menus import Menus
from twinplate.app.shell.workflows import WORKFLOWS
from twinplate.widgets.fields import Choice, Number
from twinplate.widgets.panels.jobs import JobRow
from twinplate.widgets.panels.start_screen import StartScreen
from twinplate.widgets.panels.step_bar import StepBar
from twinplate.widgets.panels.tool_options import ToolOptions
from twinplate.widgets.style import label

PANEL_WIDTH = 292
_IN_ALL_WORK = ("Masks", "Display", "Jobs")
_SIDE = Qt.DockWidgetArea.RightDockWidgetArea


def _column(*widgets: QWidget, stretched: QWidget) -> QWidget:
    holder = QWidget()
    column = QVBoxLayout(holder)
    column.setContentsMargins(0, 0, 0, 0)
    column.setSpacing(0)
    for widget in widgets:
        column.addWidget(widget, widget is stretched)
    return holder


def _covered(widget: QWidget) -> tuple[QWidget, QGridLayout]:
    """A holder, and its one cell, in which something can lie over the widget without moving it."""
    holder = QWidget()
    cell = QGridLayout(holder)
    cell.setContentsMargins(0, 0, 0, 0)
    cell.addWidget(widget, 0, 0)
    return holder, cell


class Workspace:
    def __init__(
        self,
        window: QMainWindow,
        editor: Editor,
        menus: Menus,
        banner: QWidget,
        timeline: QWidget,
        panels: dict[str, QWidget],
    ) -> None:
        self._window = window
        self._editor = editor
        self._banner = banner
        self.fields: dict[str, Choice | Number] = {
            "mode": Choice(MODES, "What the viewer shows"),
            "gain": Number(-16, 16, " stops", 0.5, "The viewer's gain"),
            "gamma": Number(0.1, 5, " gamma", 0.1, "The viewer's gamma"),
            "tint": Number(0, 100, " % tint", 5, "How strongly masks colour the picture. With 0 they are outlines"),
            "workflow": Choice(
                {name: workflow.title for name, workflow in WORKFLOWS.items()},
                "The work at hand, which chooses the steps and the panels. It follows the tools that you take up",
            ),
        }
        for name, field in self.fields.items():
            field.chosen.connect(lambda value, name=name: editor.state.change(**{name: value}))
        self.rate = label(role="hint")
        self.options = ToolOptions(editor.state, menus.actions)
        self.zoom = label(role="hint")
        self.pixel = label(role="hint")
        self.hint = label()
        self.hint.setMinimumWidth(1)
        self.job = JobRow(flat=True)
        self.status = QStatusBar()
        self.status.setSizeGripEnabled(False)
        self.status.addWidget(self.hint, 1)
        self.status.addPermanentWidget(self.job)
        self.hint.setMinimumHeight(self.job.sizeHint().height())  # Or the bar would grow when a job starts.
        window.setStatusBar(self.status)

        self.steps = StepBar(self.fields["workflow"])
        top = menus.tool_bar("Steps", "open_shot save | undo redo ~ steps ~ commands", steps=self.steps)
        drawing = "point brush eraser rectangle lasso | pen wire ellipse box adjust | patch markers rig"
        tools = menus.tool_bar("Tools", f"{drawing} | track select isolate split merge gather | clone")
        eyes = "left right pair crossed anaglyph difference"
        looks = f"{eyes} | mode | tracks masks tint | gain gamma ~ loupe actual fit zoom"
        transport = "rate ~ mark_in first previous backwards play next last mark_out | bounce steady lock ~ pixel"
        for words in (self.rate, self.pixel):
            words.setFixedWidth(250)
        self.zoom.setFixedWidth(58)
        self.pixel.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        viewer, self._over_viewer = _covered(editor.viewer)
        editing = _column(
            self.options,
            menus.tool_bar("Viewer", looks, zoom=self.zoom, **self.fields),
            viewer,
            menus.tool_bar("Transport", transport, rate=self.rate, pixel=self.pixel),
            timeline,
            stretched=viewer,
        )
        recent = editor.preferences.recent_projects, editor.preferences.recent_shots
        self.start = StartScreen(menus.pick("demo open_shot open_project"), *recent)
        self._pages = QStackedWidget()
        self._pages.addWidget(self.start)
        self._pages.addWidget(editing)
        window.setCentralWidget(_column(banner, self._pages, stretched=self._pages))
        window.addToolBar(top)
        window.addToolBar(Qt.ToolBarArea.LeftToolBarArea, tools)
        window.setTabPosition(Qt.DockWidgetArea.AllDockWidgetAreas, QTabWidget.TabPosition.North)
        window.setContextMenuPolicy(Qt.ContextMenuPolicy.PreventContextMenu)
        self._bars = (top, tools)
        self.docks = {title: self._docked(title, panel) for title, panel in panels.items()}
        for part in (*self._bars, *self.docks.values()):
            part.hide()
        if not window.restoreGeometry(editor.preferences.value("geometry", QByteArray())) and (
            screen := window.screen()
        ):
            window.setGeometry(screen.availableGeometry())

    def _docked(self, title: str, panel: QWidget) -> QDockWidget:
        dock = QDockWidget(title)
        scroll = QScrollArea()
        dock.setObjectName(title)
        scroll.setWidgetResizable(True)
        scroll.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        scroll.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        scroll.setMinimumWidth(PANEL_WIDTH - 30)
        scroll.setWidget(panel)
        dock.setWidget(scroll)
        self._window.addDockWidget(_SIDE, dock)
        return dock

    def arrange(self) -> None:
        """Two rows of tabs: what all work needs above, and the panels of the work at hand below."""
        window = self._window
        upper, lower, *_ = self.docks.values()
        for dock in self.docks.values():
            window.removeDockWidget(dock)
            window.addDockWidget(_SIDE, dock)
            dock.setFloating(False)
            dock.show()
        for title, dock in list(self.docks.items())[2:]:
            window.tabifyDockWidget(upper if title in _IN_ALL_WORK else lower, dock)
        upper.raise_()
        lower.raise_()
        window.resizeDocks([upper], [PANEL_WIDTH], Qt.Orientation.Horizontal)
        window.resizeDocks([upper, lower], [500, max(window.height() - 600, 100)], Qt.Orientation.Vertical)
        self.show_workflow()

    def show_workflow(self) -> None:
        """Only its own panels stay docked, so that their tabs can be read."""
        wanted = WORKFLOWS[self._editor.state.view.workflow].panels
        for title in reversed(wanted):
            self.bring_up(title)
        for title, dock in self.docks.items():
            if title not in (*_IN_ALL_WORK, *wanted) and not dock.isFloating():
                dock.hide()

    def show_editor(self) -> None:
        if not self._pages.currentIndex():
            self._pages.setCurrentIndex(1)
            self._over_viewer.addWidget(self._banner, 0, 0, Qt.AlignmentFlag.AlignBottom)
            for bar in self._bars:
                bar.show()
            self.arrange()
            self._window.restoreState(self._editor.preferences.value("layout", QByteArray()))
        self.show_workflow()
        self._editor.viewer.panes[0].setFocus()  # Or a number field would take the tools' keys.

    def bring_up(self, title: str) -> None:
        self.docks[title].show()
        self.docks[title].raise_()

    def remember(self) -> None:
        self._editor.preferences.setValue("geometry", self._window.saveGeometry())
        if self._pages.currentIndex():
            self._editor.preferences.setValue("layout", self._window.saveState())
        self._editor.preferences.sync()
