"""The main window, which joins the document, the background work and the widgets."""

from __future__ import annotations

import logging
import traceback

from msgspec.structs import replace
from PyQt6.QtCore import QTimer, pyqtSignal
from PyQt6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent
from PyQt6.QtWidgets import QMainWindow

from twinplate.app.controllers.auto_masking import Assisting
from twinplate.app.controllers.background_jobs import Errands
from twinplate.app.controllers.clean_frames import CleanFrames
from twinplate.app.controllers.clustering import Clustering
from twinplate.app.controllers.document import Document
from twinplate.app.controllers.live_results import Live
from twinplate.app.controllers.masking import Masking
from twinplate.app.controllers.playback import Playback
from twinplate.app.controllers.project_files import Filing
from twinplate.app.controllers.reviewing import Reviewing
from twinplate.app.controllers.stabilising import Stabilising
from twinplate.app.controllers.worker_pool import Staffing
from twinplate.app.shell import hints
from twinplate.app.shell.actions import PANELS
from twinplate.app.shell.menus import Chrome
from twinplate.app.shell.preferences import Preferences
from twinplate.app.shell.workspace import Workspace
from twinplate.core.errors import Fault, notices
from twinplate.core.jobs.scheduler import Scheduler
from twinplate.widgets.delay import Delay
from twinplate.widgets.panels.banner import Banner
from twinplate.widgets.panels.clusters import ClusterPanel
from twinplate.widgets.panels.display import DisplayPanel
from twinplate.widgets.panels.fill import FillPanel
from twinplate.widgets.panels.jobs import JobsPanel
from twinplate.widgets.panels.masks import MaskPanel
from twinplate.widgets.panels.stabilise import StabilisePanel
from twinplate.widgets.results import Results
from twinplate.widgets.state import State, View
from twinplate.widgets.timeline.timeline import Timeline
from twinplate.widgets.viewer.frame_cache import USUAL_MEGABYTES, Pictures
from twinplate.widgets.viewer.viewer import Viewer

PICKING = ("select", "split", "merge", "gather")


class Window(QMainWindow):
    _noticed = pyqtSignal(str)

    # What the action table and the workspace reach for.
    preferences: Preferences
    document: Document
    state: State
    results: Results
    errands: Errands
    live: Live
    clustering: Clustering
    masking: Masking
    assisting: Assisting
    clean_frames: CleanFrames
    reviewing: Reviewing
    stabilising: Stabilising
    staffing: Staffing
    filing: Filing
    viewer: Viewer
    playback: Playback
    timeline: Timeline
    banner: Banner
    chrome: Chrome
    workspace: Workspace

    def __init__(self, scheduler: Scheduler | None = None) -> None:
        super().__init__()
        self.scheduler = scheduler or Scheduler()
        self.preferences = Preferences()
        self.document = Document()
        state = self.state = self.document.state
        self.results = Results(state)
        self.errands = Errands(self.scheduler)
        cache = self.scheduler.cache
        self.staffing = Staffing(self, self.scheduler, self.errands, self.preferences)
        self.live = Live(state, self.results, self.scheduler, self.staffing.drafter)
        self.clustering = Clustering(self.document, self.errands)
        self.masking = Masking(self.document, self.results, cache)
        self.assisting = Assisting(self, self.document, self.errands, self.masking)
        self.clean_frames = CleanFrames(self, self.document, self.errands, self._say)
        self.reviewing = Reviewing(self.document, self.results, cache)
        self.stabilising = Stabilising(self.document, self.results, self.errands)
        self.filing = Filing(self, self.document, self.errands, self._say)
        self.pictures = Pictures(cache)
        self.viewer = Viewer(state, self.results, self.pictures)
        self.banner = Banner()
        self.playback = Playback(state, lambda: self.viewer.is_current)
        self.timeline = Timeline(state, self.results, self.viewer.cached)
        self.chrome = Chrome(self)
        self.masks = MaskPanel(state, self.chrome.pick("new_mask dense import_mask attach delete_key delete_mask"))
        self.settings = FillPanel(state, self.chrome.pick("send_out bring_in clone drop_painted"))
        self.clusters = ClusterPanel(state)
        self.display = DisplayPanel(state)
        self.jobs = JobsPanel()
        self.steadiness = StabilisePanel(state, self.results, self.chrome.pick("stabilise mask_logo"))
        panels = self.masks, self.clusters, self.settings, self.steadiness, self.display, self.jobs
        self.workspace = Workspace(self, dict(zip(PANELS, panels, strict=True)))
        self._soon = Delay(self, 100, self.show_status)
        self._connect_intents()
        self._connect_news()
        self._set_memory(self.preferences.value("memory", USUAL_MEGABYTES, int))
        self.chrome.confine("finish", self.viewer)  # Or it would take Return from every text field.
        self.setAcceptDrops(True)
        self.show_status()

    def _connect_intents(self) -> None:
        intents = self.viewer.intents
        state = self.state
        change = self.document.change
        for source in (intents, self.clusters):
            source.split.connect(self.clustering.split)
            source.merged.connect(self.clustering.merge)
        intents.gathered.connect(self.clustering.move_tracks)
        intents.painted.connect(self.masking.paint)
        intents.pointed.connect(self.assisting.point)
        intents.drawn.connect(self.masking.add_spline)
        intents.posed.connect(self.masking.pose)
        intents.knot_added.connect(self.masking.add_knot)
        intents.knot_removed.connect(self.masking.remove_knot)
        intents.moved.connect(self.masking.move)
        intents.cloned.connect(self.clean_frames.clone)
        self.clusters.cut.connect(self.clustering.cut)
        self.clusters.renamed.connect(self.clustering.rename)
        self.clusters.affinity_chosen.connect(lambda affinity: change("Change affinity", affinity=affinity))
        self.masks.changed.connect(self.assisting.change_mask)
        self.settings.form.changed.connect(lambda name, new: change(name, fill=replace(state.project.fill, **new)))
        self.display.look.changed.connect(lambda name, new: change(name, look=replace(state.project.look, **new)))
        self.steadiness.form.changed.connect(self.stabilising.change)
        self.display.memory.chosen.connect(self._set_memory)
        self.workspace.start.chosen.connect(self.filing.open_project)
        for paused in (self.jobs.paused, self.workspace.job.paused):
            paused.connect(self.live.feed)
            paused.connect(self.show_status)

    def _connect_news(self) -> None:
        self.clusters.fitted.connect(self.timeline.plot)
        self.pictures.arrived.connect(self.timeline.redraw_soon.ask)
        self.viewer.probed.connect(self.workspace.pixel.setText)
        self.live.foreseen.connect(self.settings.predict)
        self.clean_frames.saved.connect(self.live.outdate)
        self.pictures.failed.connect(self.banner.tell)
        self.pictures.lost.connect(self.live.make_again)
        self.staffing.switched.connect(self._resume)
        self.live.failed.connect(self.report)
        self.errands.failed.connect(self.report)
        self.state.opened.connect(self._show_editor)
        self.state.viewed.connect(self._follow_view)
        self.document.renamed.connect(
            lambda: self.preferences.add_recent(path) if (path := self.document.path) else None
        )
        for signal in (self.document.renamed, self.document.history.indexChanged):
            signal.connect(self.show_status)
        for signal in (self.live.changed, self.errands.changed):
            signal.connect(self._soon.ask)
        self._noticed.connect(self.banner.tell)
        self._notices = logging.Handler()
        self._notices.emit = lambda record: self._noticed.emit(record.getMessage())  # type: ignore[method-assign]
        notices.addHandler(self._notices)

    def _set_memory(self, megabytes: int) -> None:
        self.display.memory.display(megabytes)
        self.preferences.setValue("memory", megabytes)
        self.pictures.resize(int(self.display.memory.value()))
        self.viewer.camera.moved.emit()

    def start_fill(self) -> None:
        self.state.change(mode="result", tracks=False)
        self.workspace.docks["Fill"].raise_()
        self.live.start()

    def toggle_stabilising(self) -> None:
        self.stabilising.toggle()
        self.workspace.bring_up("Stabilise")

    def remove_movers(self) -> None:
        self.masking.mask_movers()
        self.start_fill()

    def cancel(self) -> None:
        """The nearest thing that can be: what is half drawn, or else all that is running."""
        if not self.viewer.drop_gesture():
            self.errands.cancel()
            if self.state.is_open:
                self.live.stop()

    def report(self, error: BaseException) -> None:
        """Show any error as a plain message."""
        message = (
            str(error) if isinstance(error, Fault) else f"Something went wrong, but your work is intact: {error!r}"
        )
        self.banner.tell(message, "".join(traceback.format_exception(error)))

    def _say(self, text: str) -> None:
        self.workspace.status.showMessage(text, 10_000)

    def _resume(self, news: str) -> None:
        self._say(news)
        if self.state.is_open:
            self.live.outdate()
            self.stabilising.catch_up()

    def _show_editor(self) -> None:
        self.banner.dismiss()
        self.workspace.status.clearMessage()
        self.workspace.show_editor()
        if any(getattr(mask, "method", "") == "sam" for mask in self.state.project.masks):
            QTimer.singleShot(0, lambda: self.assisting.with_model(self.live.recover))

    def _follow_view(self, before: View) -> None:
        view = self.state.view
        if before.tool != view.tool and view.tool in PICKING:
            self.state.change(tracks=True, overlays=True)
        if before.tool != view.tool == "clone" and self.state.project.masks:
            self.start_fill()
        if view.playing and before.playing:
            self._soon.ask()
        else:
            self.show_status()

    def show_status(self) -> None:
        workspace = self.workspace
        activities = [*self.errands.running, *self.live.activities]
        self.chrome.update()
        self.jobs.display(activities)
        workspace.job.display(next(iter(activities), None))
        if not self.state.is_open:
            self.setWindowTitle("Twinplate")
            return
        self.setWindowTitle(f"{self.document.name.replace('[*]', '[*][*]')}[*] - Twinplate")
        self.setWindowModified(self.document.modified)
        for name, field in workspace.fields.items():
            field.display(getattr(self.state.view, name))
        achieved = self.playback.achieved
        wanted = f"{self.playback.wanted:.5g} fps"
        workspace.rate.setText(f"  {achieved:.1f} of {wanted}" if achieved else f"  {wanted}")
        exported = self.filing.exported is self.state.project
        workspace.steps.display(hints.steps_done(self.state, self.results, exported=exported))
        workspace.hint.setText("  " + hints.hint(self.state, self.results, self.chrome.key_of))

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
        self.workspace.remember()
        notices.removeHandler(self._notices)
        self.document.history.blockSignals(True)
        if self.state.is_open:
            self.playback.play(0)
        self.state.blockSignals(True)
        self.live.close()
        self.clean_frames.stop()
        self.errands.close()
        self.clusters.stop_fitting()
        self.pictures.close()
        self.filing.autosave.close()
        self.scheduler.close()
        self.staffing.drafter.close()
