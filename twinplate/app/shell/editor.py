"""The open document with its controllers and its viewer: all that an action can reach."""

from functools import partial
from typing import get_args

from PyQt6.QtCore import QObject, QTimer, pyqtSignal
from PyQt6.QtWidgets import QWidget

from twinplate.app.controllers.background_jobs import BackgroundJobs
from twinplate.app.controllers.clean_frames import CleanFrames
from twinplate.app.controllers.clustering import Clustering
from twinplate.app.controllers.document import Document
from twinplate.app.controllers.fill_settings import FillSettings
from twinplate.app.controllers.live_results import LiveResults
from twinplate.app.controllers.masks.auto_masking import AutoMasking
from twinplate.app.controllers.masks.masking import Masking
from twinplate.app.controllers.masks.organising import Organising
from twinplate.app.controllers.masks.shaping import Shaping
from twinplate.app.controllers.masks.surfacing import Surfacing
from twinplate.app.controllers.painting import Painting
from twinplate.app.controllers.playback import Playback
from twinplate.app.controllers.project_files import ProjectFiles
from twinplate.app.controllers.reviewing import Reviewing
from twinplate.app.controllers.stabilising import Stabilising
from twinplate.app.controllers.worker_pool import WorkerPool
from twinplate.app.shell.preferences import Preferences
from twinplate.app.shell.workflows import OF_TOOL
from twinplate.core.jobs.scheduler import Scheduler
from twinplate.core.paint.strokes import BrushName
from twinplate.widgets.results import Results
from twinplate.widgets.state import ShapeToolName, SurfaceToolName, View
from twinplate.widgets.viewer.frame_cache import FrameCache
from twinplate.widgets.viewer.viewer import Viewer

PICKING_TOOLS = ("select", "isolate", "split", "merge", "gather")


class Editor(QObject):
    """It knows the window only as a parent for dialogs, and asks for the rest by signals."""

    said = pyqtSignal(str)
    """For the status bar."""
    failed = pyqtSignal(Exception)
    panel_wanted = pyqtSignal(str)
    layout_reset_wanted = pyqtSignal()
    command_list_wanted = pyqtSignal()
    manual_wanted = pyqtSignal(str)
    """Carries a link into it."""
    quit_wanted = pyqtSignal()

    def __init__(self, window: QWidget, scheduler: Scheduler) -> None:
        super().__init__(window)
        self.scheduler = scheduler
        self.preferences = Preferences()
        self.document = Document()
        self.state = self.document.state
        self.results = Results(self.state)
        self.jobs = BackgroundJobs(scheduler)
        self.workers = WorkerPool(window, scheduler, self.jobs, self.preferences)
        self.state.opened.connect(lambda: self.workers.size_for(self.state.shot.size))  # Before any work starts.
        self.live = LiveResults(self.state, self.results, scheduler, self.workers.drafter)
        self.clustering = Clustering(self.document, self.jobs)
        self.masking = Masking(self.document, self.results, scheduler.cache, self.preferences)
        self.organising = Organising(self.document)
        self.auto_masking = AutoMasking(window, self.document, self.jobs, self.masking, self.preferences)
        self.shaping = Shaping(window, self.state, self.jobs, self.masking)
        self.fill_settings = FillSettings(window, self.document, self.jobs)
        self.surfacing = Surfacing(window, self.document, self.jobs, self.masking, self.said.emit)
        self.clean_frames = CleanFrames(window, self.document, self.jobs, self.said.emit)
        self.painting = Painting(self.document, self.jobs, self.clean_frames, self.results, scheduler.cache)
        self.reviewing = Reviewing(self.document, self.results, self.jobs, scheduler.cache)
        self.stabilising = Stabilising(self.document, self.results, self.jobs)
        self.files = ProjectFiles(window, self.document, self.jobs, self.said.emit)
        self.frame_cache = FrameCache(scheduler.cache)
        self.viewer = Viewer(self.state, self.results, self.frame_cache)
        self.playback = Playback(self.state, lambda: self.viewer.is_current)
        self._connect_intents()
        self._connect_news()

    def _connect_intents(self) -> None:
        intents = self.viewer.intents
        intents.isolated.connect(self.clustering.isolate)
        intents.split.connect(self.clustering.split)
        intents.merged.connect(self.clustering.merge)
        intents.gathered.connect(self.clustering.move_tracks)
        intents.painted.connect(self.masking.paint)
        intents.pointed.connect(self.auto_masking.point)
        intents.drawn.connect(self.shaping.draw)
        intents.posed.connect(self.shaping.pose)
        intents.knot_added.connect(self.shaping.add_knot)
        intents.knot_removed.connect(self.shaping.remove_knot)
        intents.moved.connect(self.masking.move)
        intents.patch_drawn.connect(self.surfacing.add_patch)
        intents.cornered.connect(self.surfacing.set_corners)
        intents.markers_shown.connect(self.surfacing.add_markers)
        intents.wire_shown.connect(self.surfacing.add_wire)
        intents.brushed.connect(self.painting.add)
        intents.sampled.connect(self.painting.pick_colour)

    def _connect_news(self) -> None:
        for failed in (self.live.failed, self.jobs.failed, self.files.autosave.failed):
            failed.connect(self.failed)
        self.auto_masking.found.connect(self.start_fill)
        self.surfacing.ready.connect(self._show_fill)
        self.clean_frames.saved.connect(self.live.outdate)
        self.frame_cache.lost.connect(self.live.make_again)
        self.workers.switched.connect(self._resume)
        self.state.opened.connect(self._offer_model)
        self.state.viewed.connect(self._follow_tool)
        self.document.renamed.connect(self._remember_as_recent)

    def _show_fill(self) -> None:
        self.state.change(mode="result", tracks=False)
        self.live.start()

    def start_fill(self) -> None:
        if self.state.view.workflow != "patch":
            self.state.change(workflow="remove")
        self.panel_wanted.emit("Fill")
        self._show_fill()

    def fill(self) -> None:
        """With nothing else to remove, the current mask is meant."""
        if not self.masking.removes_anything:
            self.masking.remove_current()
        self.start_fill()

    def toggle_stabilising(self) -> None:
        self.stabilising.toggle()
        self.state.change(workflow="stabilise")
        self.panel_wanted.emit("Stabilise")

    def track(self) -> None:
        self.clustering.track()
        self.panel_wanted.emit("Clusters")

    def remove_movers(self) -> None:
        self.masking.mask_movers()
        self.start_fill()

    def undo(self) -> None:
        """The last step of what is half drawn, or else the last edit."""
        if self.viewer.tool.take_back():
            self.viewer.update()
        else:
            self.viewer.tool.forget()
            self.document.history.undo()

    def cancel(self) -> None:
        """The nearest thing that can be: what is half drawn, or else all that is running."""
        if not self.viewer.drop_gesture():
            self.jobs.cancel()
            if self.state.is_open:
                self.live.stop()

    def _resume(self, news: str) -> None:
        self.said.emit(news)
        if self.state.is_open:
            self.live.outdate()
            self.stabilising.catch_up()

    def _offer_model(self) -> None:
        if self.state.project.needs_model:
            QTimer.singleShot(0, partial(self.auto_masking.with_model, self.live.recover))

    def _follow_tool(self, before: View) -> None:
        tool = self.state.view.tool
        if tool == before.tool:
            return
        self.state.change(workflow=OF_TOOL.get(tool, self.state.view.workflow))
        if tool in get_args(ShapeToolName):
            self.panel_wanted.emit("Shapes")
        else:
            self.state.select()
        if tool in get_args(SurfaceToolName):
            self.panel_wanted.emit("Surface")
        elif tool in PICKING_TOOLS:
            self.state.change(tracks=True, overlays=True)
            if self.state.project.clusters:
                self.panel_wanted.emit("Clusters")
        elif tool in get_args(BrushName):
            self.start_fill()

    def _remember_as_recent(self) -> None:
        if self.document.path:
            self.preferences.add_project(self.document.path)
        else:
            self.preferences.add_shot(self.state.project.footage)

    def close(self) -> None:
        """Leave no thread and no process behind."""
        self.document.history.blockSignals(True)
        if self.state.is_open:
            self.playback.play(0)
        self.state.blockSignals(True)
        self.live.close()
        self.clean_frames.stop()
        self.jobs.close()
        self.frame_cache.close()
        self.files.autosave.close()
        self.scheduler.close()
        self.workers.drafter.close()
