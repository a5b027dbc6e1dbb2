"""Clean frames: sending one out to be painted, taking it back each time that it is saved, and painting on it."""

from collections.abc import Callable
from pathlib import Path

from msgspec.structs import replace
from PyQt6.QtCore import QObject, QTimer, pyqtSignal
from PyQt6.QtWidgets import QFileDialog, QWidget

from twinplate.app.controllers.background_jobs import BackgroundJobs, JobKind
from twinplate.app.controllers.document import Document
from twinplate.core.document.edits import clean_frame, with_clean_frame
from twinplate.core.document.model import CleanFrame
from twinplate.core.document.own_files import own_frame_name
from twinplate.core.export.stills import write_for_painting
from twinplate.core.extent import ViewFrame
from twinplate.core.files import stamp
from twinplate.core.paint.strokes import PaintStroke
from twinplate.core.pipeline.scene import Scene
from twinplate.widgets.dialogs.path_field import ask_for_footage

POLL_MS = 500
"""Painting programs save by renaming, and studios save to network disks. A file watcher misses both."""


def _stamp_if_there(path: str) -> str:
    return stamp(Path(path)) if Path(path).exists() else ""


class CleanFrames(QObject):
    saved = pyqtSignal()

    def __init__(self, window: QWidget, document: Document, jobs: BackgroundJobs, say: Callable[[str], None]) -> None:
        super().__init__()
        self._window = window
        self._document = document
        self._state = document.state
        self._jobs = jobs
        self._say = say
        self._seen: dict[str, list[str]] = {}
        self._early: dict[ViewFrame, list[PaintStroke]] = {}
        self._timer = QTimer(self)
        self._timer.timeout.connect(self._poll)
        self._state.opened.connect(lambda: self._timer.start(POLL_MS))
        self._state.opened.connect(self._note_new_files)
        self._state.edited.connect(self._note_new_files)

    @property
    def _here(self) -> ViewFrame:
        return ViewFrame(self._state.panes[0][0], self._state.view.frame)

    @property
    def is_on_one(self) -> bool:
        return any(one.frame == self._state.view.frame for one in self._state.project.fill.clean_frames)

    @property
    def _suffix(self) -> str:
        return ".exr" if self._state.shot.format.encoding == "linear" else ".png"

    def send_out(self) -> None:
        """Write the frame on screen, filled as well as can be, and use that file from now on."""
        at = self._here
        scene = Scene(self._state.project)
        suffix = self._suffix
        start = f"{self._document.stem}-{at.view}-{at.frame}{suffix}"
        if path := QFileDialog.getSaveFileName(self._window, "Save this frame for painting", start)[0]:
            file = Path(path if Path(path).suffix else path + suffix)
            self._jobs.start(
                (JobKind.CLEAN_FRAME, file),
                f"Writing {file.name}",
                scene,
                lambda job: write_for_painting(job, scene, at, file),
                lambda _: self._use(at, str(file)),
            )

    def bring_in(self) -> None:
        if path := ask_for_footage(self._window, "Choose this frame, painted clean"):
            self._use(self._here, path)

    def _add(self, name: str, painted: CleanFrame) -> None:
        self._document.change(name, fill=with_clean_frame(self._state.project.fill, painted))

    def _use(self, at: ViewFrame, path: str) -> None:
        self._add("Add clean frame", clean_frame(at.frame, path, self._state.shot, at.view))
        self._say(f"Paint {path} in any program. The fill follows each time that you save it.")

    def paint(self, at: ViewFrame, stroke: PaintStroke) -> None:
        """The first stroke on a picture makes a clean frame of its fill. Strokes wait for that."""
        name = stroke.brush.capitalize()
        identity = JobKind.CLEAN_FRAME, at
        if old := self._state.project.fill.clean_frame(at):
            self._add(name, replace(old, strokes=(*old.strokes, stroke)))
        elif identity in self._jobs:
            self._early[at].append(stroke)
        else:
            scene = Scene(self._state.project)
            file = self._document.own_folder / own_frame_name(at.frame, self._suffix)
            strokes = self._early[at] = [stroke]
            self._jobs.start(
                identity,
                f"Making frame {at.frame} of the {at.view} view a clean frame",
                scene,
                lambda job: write_for_painting(job, scene, at, file),
                lambda _: self._add(name, CleanFrame(*at, str(file), tuple(strokes))),
            )

    def drop(self) -> None:
        project = self._state.project
        kept = tuple(one for one in project.fill.clean_frames if one.frame != self._state.view.frame)
        self._document.edit("Remove clean frame", replace(project, fill=replace(project.fill, clean_frames=kept)))

    def stop(self) -> None:
        self._timer.stop()

    def _note_new_files(self) -> None:
        """At once, or a file that is saved before the first poll would never seem to have changed."""
        for path in set(self._state.project.painted_files) - self._seen.keys():
            self._seen[path] = [_stamp_if_there(path)] * 2

    def _poll(self) -> None:
        self._note_new_files()
        for path in set(self._state.project.painted_files):
            history = self._seen[path] = [*self._seen[path][-2:], _stamp_if_there(path)]
            if history[0] != history[1] == history[2]:  # It changed, and has been left alone since.
                self.saved.emit()
