"""The main window, which joins the document, the background work and the widgets."""

from __future__ import annotations

import logging
import traceback

from PyQt6.QtCore import Qt, pyqtSignal
from PyQt6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent
from PyQt6.QtWidgets import (
    QDockWidget,
    QHBoxLayout,
    QMainWindow,
    QProgressBar,
    QStackedWidget,
    QStatusBar,
    QTabWidget,
    QVBoxLayout,
    QWidget,
)

from twinplate.app.actions import ACTIONS
from twinplate.app.chrome import Chrome
from twinplate.app.document import Document
from twinplate.app.editing import Editing
from twinplate.app.errands import Errands
from twinplate.app.filing import Filing
from twinplate.app.live_fill import LiveFill
from twinplate.app.painting import Painting
from twinplate.app.playback import Playback
from twinplate.core.errors import Fault, notices
from twinplate.core.jobs.scheduler import Scheduler
from twinplate.core.project.scene import Scene
from twinplate.core.project.tracking import track_and_cluster
from twinplate.widgets.banner import Banner
from twinplate.widgets.cluster_panel import ClusterPanel
from twinplate.widgets.fill_panel import FillPanel
from twinplate.widgets.look_panel import LookPanel
from twinplate.widgets.mask_panel import MaskPanel
from twinplate.widgets.pictures import Pictures
from twinplate.widgets.provenance import LEGENDS
from twinplate.widgets.start_screen import StartScreen
from twinplate.widgets.state import State, View
from twinplate.widgets.style import label
from twinplate.widgets.timeline import Timeline
from twinplate.widgets.viewer import Viewer


class Window(QMainWindow):
    _noticed = pyqtSignal(str)

    # What the action table reaches for.
    document: Document
    state: State
    editing: Editing
    filing: Filing
    errands: Errands
    fill: LiveFill
    viewer: Viewer
    playback: Playback
    painting: Painting

    def __init__(self, scheduler: Scheduler | None = None) -> None:
        super().__init__()
        self.scheduler, self.document = scheduler or Scheduler(), Document()
        self.state, self.editing = self.document.state, Editing(self.document)
        self.errands, self.fill = Errands(self.scheduler), LiveFill(self.state, self.scheduler)
        self.filing = Filing(self, self.document, self.errands, self._say)
        self.pictures = Pictures(self.scheduler.cache)
        self.painting = Painting(self, self.document, self.errands, self._say)
        self.viewer = Viewer(self.state, self.pictures, self.fill.digest)
        self.playback = Playback(self.state, lambda: self.viewer.is_current)
        self.timeline, self.banner = Timeline(self.state, self.fill.state_of, self.fill.doubtful), Banner()
        self.chrome = Chrome(self)
        self.masks = MaskPanel(
            self.state, self.chrome.pick("new_mask import_mask attach detach delete_key delete_mask")
        )
        self.clusters = ClusterPanel(self.state)
        self.settings = FillPanel(self.state, self.chrome.pick("send_out bring_in drop_painted"))
        self.look = LookPanel(self.state)
        self._lay_out()
        self._connect()
        self.setAcceptDrops(True)
        self.resize(1360, 760)
        self._show_status()

    def _lay_out(self) -> None:
        self._frame_number, self.hint, self._stage, self._bar = (label(), label(role="hint"), label(), QProgressBar())
        self._frame_number.setMinimumWidth(48)
        self._bar.setTextVisible(False)
        self.hint.setMinimumWidth(1)
        self._status = QStatusBar()
        self._status.addWidget(self.hint, 1)
        self._cancel = self.chrome.tool_bar("Cancel", "cancel", "cancel")
        for widget in (self._stage, self._bar, self._cancel):
            self._status.addPermanentWidget(widget)
        self.setStatusBar(self._status)

        transport = QHBoxLayout()
        transport.addWidget(self.chrome.tool_bar("Transport", "first previous play next last"))
        transport.addWidget(self._frame_number)
        transport.addWidget(self.timeline, 1)
        self._pages, editor, centre = QStackedWidget(), QWidget(), QWidget()
        self._pages.addWidget(StartScreen(self.chrome.pick("demo open_shot open_project")))
        self._pages.addWidget(editor)
        columns = QVBoxLayout(editor), QVBoxLayout(centre)
        columns[0].addWidget(self.viewer, 1)
        columns[0].addLayout(transport)
        columns[1].addWidget(self.banner)
        columns[1].addWidget(self._pages, 1)
        for column in columns:
            column.setContentsMargins(0, 0, 0, 0)
            column.setSpacing(0)
        self.setCentralWidget(centre)

        looks = "left right pair anaglyph | result sources confidence | tracks masks matte | fit"
        top = self.chrome.tool_bar(
            "Steps", f"open_shot save | undo redo | track fill export ~ {looks}", "track fill export"
        )
        tools = self.chrome.tool_bar("Tools", "select split merge gather | brush eraser rectangle lasso")
        self.addToolBar(top)
        self.addToolBar(Qt.ToolBarArea.LeftToolBarArea, tools)
        self._when_open: list[QWidget] = [top, tools]
        panels = {"Clusters": self.clusters, "Masks": self.masks, "Fill": self.settings, "Display": self.look}
        self.docks = {title: QDockWidget(title) for title in panels}
        for title, dock in self.docks.items():
            dock.setObjectName(title)
            dock.setTitleBarWidget(QWidget() if title != "Masks" else None)
            dock.setFeatures(QDockWidget.DockWidgetFeature.NoDockWidgetFeatures)
            dock.setWidget(panels[title])
            self.addDockWidget(Qt.DockWidgetArea.RightDockWidgetArea, dock)
            self._when_open.append(dock)
        self.setTabPosition(Qt.DockWidgetArea.RightDockWidgetArea, QTabWidget.TabPosition.North)
        self.tabifyDockWidget(self.docks["Clusters"], self.docks["Fill"])
        self.tabifyDockWidget(self.docks["Fill"], self.docks["Display"])
        for part in self._when_open:
            part.hide()

    def _connect(self) -> None:
        self.viewer.split.connect(self.editing.split)
        self.viewer.merged.connect(self.editing.merge)
        self.viewer.painted.connect(self.editing.paint)
        self.viewer.gathered.connect(self.editing.move_tracks)
        self.clusters.split.connect(self.editing.split)
        self.clusters.merged.connect(self.editing.merge)
        self.clusters.cut.connect(self.editing.cut)
        self.clusters.renamed.connect(self.editing.rename_cluster)
        self.clusters.affinity_chosen.connect(self.editing.set_affinity)
        self.clusters.fitted.connect(self.timeline.plot)
        self.masks.changed.connect(self.editing.change_mask)
        self.settings.changed.connect(self.editing.set_fill)
        self.fill.foreseen.connect(self.settings.predict)
        self.painting.saved.connect(self.fill.recover)
        self.look.chosen.connect(self.editing.set_look)
        self.pictures.failed.connect(self.banner.tell)
        self.pictures.fill_lost.connect(self.fill.recover)
        self.fill.failed.connect(self.report)
        self.errands.failed.connect(self.report)
        self.state.opened.connect(self._show_editor)
        self.state.viewed.connect(self._follow_view)
        self.fill.changed.connect(self._show_fill)
        for signal in (self.state.edited, self.document.renamed, self.errands.changed, self.playback.changed):
            signal.connect(self._show_status)
        self.document.history.indexChanged.connect(self._show_status)
        self._noticed.connect(self.banner.tell)
        self._notices = logging.Handler()
        self._notices.emit = lambda record: self._noticed.emit(record.getMessage())  # type: ignore[method-assign]
        notices.addHandler(self._notices)

    def track(self) -> None:
        scene = Scene(self.state.project, self.state.shot)
        self.docks["Clusters"].raise_()
        self.errands.start("Tracking", scene, lambda job: track_and_cluster(job, scene), self.editing.set_clusters)

    def start_fill(self) -> None:
        self.state.change(result=True, tracks=False, matte=False)
        self.docks["Fill"].raise_()
        self.fill.start()

    def remove_movers(self) -> None:
        self.editing.mask_movers()
        self.start_fill()

    def go_to_doubt(self) -> None:
        frames, here = self.fill.doubtful(), self.state.view.frame
        self.state.go_to(min(frames, key=lambda frame: (frame <= here, frame), default=here))

    def cancel(self) -> None:
        self.errands.cancel()
        self.fill.stop()

    def report(self, error: BaseException) -> None:
        """Show any error as a plain message."""
        if isinstance(error, Fault):
            self.banner.tell(str(error))
        else:
            self.banner.tell(
                f"Something went wrong, but your work is intact: {error!r}", "".join(traceback.format_exception(error))
            )

    def _say(self, text: str) -> None:
        self._status.showMessage(text, 10_000)

    def _show_editor(self) -> None:
        self.banner.dismiss()
        self._status.clearMessage()
        self._pages.setCurrentIndex(1)
        for part in self._when_open:
            part.show()
        self.docks["Clusters"].raise_()

    def _follow_view(self, before: View) -> None:
        if before.tool != self.state.view.tool and self.state.view.tool in ("select", "split", "merge", "gather"):
            self.state.change(tracks=True, overlays=True)
        self._show_status()

    def _show_fill(self) -> None:
        if self.state.is_open:
            self.viewer.refresh()
            self.timeline.update()
            self._show_status()

    def _next_step(self) -> str:
        project = self.state.project
        if self.fill.is_on:
            return "D compares the fill with the original, and Ctrl+E exports."
        if project.masks:
            return "Ctrl+R fills."
        return "Then paint over it, such as with R." if project.clusters else ""

    def _show_status(self) -> None:
        self.chrome.update()
        progress = self.errands.progress or (self.fill.progress and ("Filling", *self.fill.progress))
        for widget in (self._stage, self._bar, self._cancel):
            widget.setVisible(bool(progress))
        if progress:
            stage, done, total = progress
            self._stage.setText(f"{stage}  {done} of {total}" if total > 1 else stage)
            self._bar.setRange(0, total if total > 1 else 0)
            self._bar.setValue(done)
        if not self.state.is_open:
            self.setWindowTitle("Twinplate")
            return
        self.setWindowTitle(f"{self.document.name.replace('[*]', '[*][*]')}[*] - Twinplate")
        self.setWindowModified(self.document.modified)
        self._frame_number.setText(str(self.state.view.frame))
        untouched = not self.state.project.clusters and self.state.view.tool == "select"
        first = (
            "T tracks the shot, so that a mask can follow an object."
            if untouched
            else ACTIONS[self.state.view.tool].hint
        )
        self.hint.setText("  " + LEGENDS.get(self.state.view.tint, f"{first}  {self._next_step()}"))

    def dragEnterEvent(self, event: QDragEnterEvent | None) -> None:
        if event and (data := event.mimeData()) and any(url.isLocalFile() for url in data.urls()):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent | None) -> None:
        if event and (data := event.mimeData()):
            self.filing.open_path(next(url.toLocalFile() for url in data.urls() if url.isLocalFile()))

    def closeEvent(self, event: QCloseEvent | None) -> None:
        assert event
        event.ignore()  # Until we know: if saving fails, the window must stay.
        if self.filing.may_close():
            self.shut_down()
            event.accept()

    def shut_down(self) -> None:
        """Leave no thread and no process behind."""
        notices.removeHandler(self._notices)
        self.document.history.blockSignals(True)
        self.playback.blockSignals(True)
        if self.state.is_open:
            self.playback.play(0)
        self.fill.stop()
        self.painting.stop()
        self.errands.close()
        self.clusters.stop_fitting()
        self.pictures.close()
        self.filing.autosave.close()
        self.scheduler.close()
