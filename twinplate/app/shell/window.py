"""The main window, which puts menus and panels around the editor, and shows what it has to say."""

import logging
import traceback
from functools import cached_property

from msgspec.structs import replace
from PyQt6.QtCore import QUrl, pyqtSignal
from PyQt6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent
from PyQt6.QtWidgets import QMainWindow

from twinplate.app.shell import hints
from twinplate.app.shell.actions import PANELS
from twinplate.app.shell.editor import Editor
from twinplate.app.shell.menus import Menus
from twinplate.app.shell.workflows import WORKFLOWS
from twinplate.app.shell.workspace import Workspace
from twinplate.core.errors import Fault, notices
from twinplate.core.jobs.scheduler import Scheduler
from twinplate.core.pipeline.forecast import Forecast
from twinplate.widgets.delay import Delay
from twinplate.widgets.dialogs.manual import Manual
from twinplate.widgets.panels.banner import Banner
from twinplate.widgets.panels.clusters import ClusterPanel
from twinplate.widgets.panels.display import DisplayPanel
from twinplate.widgets.panels.fill import FillPanel
from twinplate.widgets.panels.jobs import JobsPanel
from twinplate.widgets.panels.masks import MaskPanel
from twinplate.widgets.panels.shapes import ShapePanel
from twinplate.widgets.panels.stabilise import StabilisePanel
from twinplate.widgets.panels.surface import SurfacePanel
from twinplate.widgets.state import View
from twinplate.widgets.timeline.timeline import Timeline
from twinplate.widgets.viewer.frame_cache import USUAL_MEGABYTES

STATUS_DELAY_MS = 100
MESSAGE_MS = 10_000


class Window(QMainWindow):
    _noticed = pyqtSignal(logging.LogRecord)

    def __init__(self, scheduler: Scheduler | None = None) -> None:
        super().__init__()
        editor = self.editor = Editor(self, scheduler or Scheduler())
        state = editor.state
        self.menus = Menus(self, editor)
        self.banner = Banner()
        self.timeline = Timeline(state, editor.results, editor.viewer.cached)
        self.masks = MaskPanel(
            state,
            self.menus.pick("new_mask dense import_mask duplicate effects attach solo delete_key delete_mask"),
            self.menus.pick("hide_mask solo lock_mask duplicate derive mask_up mask_down group ungroup delete_mask"),
        )
        self.shapes = ShapePanel(
            state, self.menus.pick("trace smooth cusp magnetic snap follow_edges onion set_key delete_shapes")
        )
        self.surface = SurfacePanel(
            state, self.menus.pick("track_surface next_loss delete_corners flat insert send_flat drop_image")
        )
        self.clusters = ClusterPanel(state)
        self.settings = FillPanel(state, self.menus.pick("send_out bring_in clone drop_painted"))
        self.stabilise_panel = StabilisePanel(state, editor.results, self.menus.pick("stabilise mask_logo"))
        self.display = DisplayPanel(state)
        self.jobs_panel = JobsPanel()
        panels = self.masks, self.clusters, self.shapes, self.surface, self.settings, self.stabilise_panel
        docked = dict(zip(PANELS, (*panels, self.display, self.jobs_panel), strict=True))
        self.workspace = Workspace(self, editor, self.menus, self.banner, self.timeline, docked)
        self._show_status_soon = Delay(self, STATUS_DELAY_MS, self.show_status)
        self._connect_panels()
        self._connect_editor()
        self._show_notices()
        self._set_memory(editor.preferences.value("memory", USUAL_MEGABYTES, int))
        self.menus.confine("finish", editor.viewer)  # Or it would take Return from every text field.
        self.setAcceptDrops(True)
        self.show_status()

    def _connect_panels(self) -> None:
        editor = self.editor
        state = editor.state
        change = editor.document.change
        self.clusters.split.connect(editor.clustering.split)
        self.clusters.merged.connect(editor.clustering.merge)
        self.clusters.cut.connect(editor.clustering.cut)
        self.clusters.renamed.connect(editor.clustering.rename)
        self.clusters.affinity_chosen.connect(lambda affinity: change("Change affinity", affinity=affinity))
        self.clusters.fitted.connect(self.timeline.plot)
        self.masks.changed.connect(editor.auto_masking.change_mask)
        self.shapes.changed.connect(editor.shaping.change)
        self.surface.form.changed.connect(editor.surfacing.change)
        self.timeline.key_dragged.connect(editor.shaping.move_keys)
        self.timeline.key_menu.addActions(self.menus.pick("timing_linear timing_ease timing_hold delete_key"))
        self.masks.tree.switched.connect(editor.masking.switch_effect)
        self.masks.tree.listed.connect(editor.organising.change)
        self.masks.tree.dropped.connect(editor.organising.place)
        self.settings.form.changed.connect(editor.fill_settings.change)
        self.settings.own.changed.connect(editor.fill_settings.change_own)
        self.display.look.changed.connect(lambda name, new: change(name, look=replace(state.project.look, **new)))
        self.stabilise_panel.form.changed.connect(editor.stabilising.change)
        self.display.memory.chosen.connect(self._set_memory)
        self.workspace.start.chosen.connect(editor.files.open_recent)
        self.menus.ran.connect(self.show_status)
        for paused in (self.jobs_panel.paused, self.workspace.job.paused):
            paused.connect(editor.live.feed)
            paused.connect(self.show_status)

    def _connect_editor(self) -> None:
        editor = self.editor
        editor.said.connect(lambda text: self.workspace.status.showMessage(text, MESSAGE_MS))
        editor.failed.connect(self.report)
        editor.panel_wanted.connect(self.workspace.bring_up)
        editor.layout_reset_wanted.connect(self.workspace.arrange)
        editor.command_list_wanted.connect(self.menus.list_commands)
        editor.manual_wanted.connect(self._show_manual)
        editor.quit_wanted.connect(self.close)
        editor.frame_cache.arrived.connect(self.timeline.redraw_soon.ask)
        editor.frame_cache.failed.connect(self.banner.tell)
        editor.viewer.probed.connect(self.workspace.pixel.setText)
        editor.viewer.zoomed.connect(lambda zoom: self.workspace.zoom.setText(f"  {100 * zoom:.0f} %"))
        editor.live.forecast_changed.connect(self.settings.predict)
        editor.live.outdated.connect(self._retract_forecast)
        editor.surfacing.retracted.connect(self.banner.retract)
        editor.state.opened.connect(self._show_editor)
        editor.state.viewed.connect(self._follow_view)
        for signal in (editor.document.renamed, editor.document.history.indexChanged):
            signal.connect(self.show_status)
        for signal in (editor.live.changed, editor.jobs.changed):
            signal.connect(self._show_status_soon.ask)

    def _show_notices(self) -> None:
        """They may come from any thread."""
        self._told_forecast = ""
        self._noticed.connect(self._tell)
        self._notices = logging.Handler()
        self._notices.emit = lambda record: self._noticed.emit(record)  # type: ignore[method-assign]
        notices.addHandler(self._notices)

    def _tell(self, notice: logging.LogRecord) -> None:
        if isinstance(notice.msg, Forecast):
            self._retract_forecast()
            self._told_forecast = notice.getMessage()
        self.banner.tell(notice.getMessage())

    def _retract_forecast(self) -> None:
        self.banner.retract(self._told_forecast)

    def _set_memory(self, megabytes: int) -> None:
        self.display.memory.display(megabytes)
        self.editor.preferences.setValue("memory", megabytes)
        self.editor.frame_cache.resize(int(self.display.memory.value()))
        self.editor.viewer.camera.moved.emit()

    def report(self, error: BaseException) -> None:
        """Show any error as a plain message."""
        unexpected = f"Something went wrong, but your work is intact: {error!r}"
        log = "".join(traceback.format_exception(error))
        self.banner.tell(str(error) if isinstance(error, Fault) else unexpected, log)

    def _show_editor(self) -> None:
        self.banner.dismiss()
        self.workspace.status.clearMessage()
        self.workspace.show_editor()

    @cached_property
    def manual(self) -> Manual:
        return Manual(self)

    def _show_manual(self, link: str) -> None:
        self.manual.show()
        self.manual.raise_()
        self.manual.follow(QUrl(link))

    def _follow_view(self, before: View) -> None:
        if before.workflow != self.editor.state.view.workflow:
            self.workspace.show_workflow()
        if self.editor.state.view.playing and before.playing:
            self._show_status_soon.ask()
        else:
            self.show_status()

    def show_status(self) -> None:
        editor = self.editor
        state = editor.state
        workspace = self.workspace
        activities = [*editor.jobs.running, *editor.live.activities]
        self.menus.update()
        self.jobs_panel.display(activities)
        workspace.job.display(next(iter(activities), None))
        if not state.is_open:
            self.setWindowTitle("Twinplate")
            return
        self.setWindowTitle(f"{editor.document.name.replace('[*]', '[*][*]')}[*] - Twinplate")
        self.setWindowModified(editor.document.modified)
        for name, field in workspace.fields.items():
            field.display(getattr(state.view, name))
        achieved = editor.playback.achieved
        wanted = f"{editor.playback.wanted:.5g} fps"
        workspace.rate.setText(f"  {achieved:.1f} of {wanted}" if achieved else f"  {wanted}")
        exported = editor.files.exported is state.project
        steps = {title: self.menus.actions[name] for title, name in WORKFLOWS[state.view.workflow].steps.items()}
        workspace.steps.display(steps, hints.steps_done(state, editor.results, exported=exported))
        workspace.hint.setText("  " + hints.hint(state, editor.results, self.menus.key_of))

    def dragEnterEvent(self, event: QDragEnterEvent | None) -> None:
        if event and (data := event.mimeData()) and any(url.isLocalFile() for url in data.urls()):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent | None) -> None:
        if event and (data := event.mimeData()):
            self.editor.files.open_path(next(url.toLocalFile() for url in data.urls() if url.isLocalFile()))

    def closeEvent(self, event: QCloseEvent | None) -> None:
        assert event
        event.ignore()  # Until we know: if saving fails, the window must stay.
        if self.editor.files.may_close():
            self.shut_down()
            event.accept()

    def shut_down(self) -> None:
        self.workspace.remember()
        notices.removeHandler(self._notices)
        self.clusters.stop_fitting()
        self.editor.close()
