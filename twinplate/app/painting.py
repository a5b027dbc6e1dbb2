"""Clean frames: sending one out to be painted, and taking it back each time that it is saved."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

from msgspec.structs import replace
from PyQt6.QtCore import QObject, QTimer, pyqtSignal
from PyQt6.QtWidgets import QFileDialog, QWidget

from twinplate.app.document import Document
from twinplate.app.errands import Errands
from twinplate.core.export.render import write_for_painting
from twinplate.core.files import stamp
from twinplate.core.project.edits import clean_frame
from twinplate.core.project.scene import Scene
from twinplate.widgets.path_field import ask_for_footage

POLL_MS = 500
"""Painting programs save by renaming, and studios save to network disks. A file watcher misses both."""


class Painting(QObject):
    saved = pyqtSignal()

    def __init__(self, window: QWidget, document: Document, errands: Errands, say: Callable[[str], None]) -> None:
        super().__init__()
        self._window, self._document, self._state, self._errands, self._say = (
            window,
            document,
            document.state,
            errands,
            say,
        )
        self._seen: dict[str, list[str]] = {}
        self._timer = QTimer(self)
        self._timer.timeout.connect(self._poll)
        self._state.opened.connect(lambda: self._timer.start(POLL_MS))

    @property
    def _here(self) -> tuple[str, int]:
        return self._state.panes[0][0], self._state.view.frame

    @property
    def is_on_one(self) -> bool:
        return any(one.frame == self._state.view.frame for one in self._state.project.fill.clean_frames)

    def send_out(self) -> None:
        """Write the frame on screen, filled as well as can be, and use that file from now on."""
        (view, frame), scene = self._here, Scene(self._state.project)
        suffix = ".exr" if self._state.shot.format.encoding == "linear" else ".png"
        start = f"{self._document.stem}-{view}-{frame}{suffix}"
        if path := QFileDialog.getSaveFileName(self._window, "Save this frame for painting", start)[0]:
            file = Path(path if Path(path).suffix else path + suffix)
            self._errands.start(
                "Exporting",
                scene,
                lambda job: write_for_painting(job, scene, view, frame, file),
                lambda _: self._use(view, frame, str(file)),
            )

    def bring_in(self) -> None:
        if path := ask_for_footage(self._window, "Choose this frame, painted clean"):
            self._use(*self._here, path)

    def _use(self, view: str, frame: int, path: str) -> None:
        project, painted = self._state.project, clean_frame(frame, path, self._state.shot, view)
        others = tuple(one for one in project.fill.clean_frames if (one.view, one.frame) != (view, frame))
        fill = replace(project.fill, engine="auto", clean_frames=(*others, painted))
        self._document.edit("Add clean frame", replace(project, fill=fill))
        self._say(f"Paint {path} in any program. The fill follows each time that you save it.")

    def drop(self) -> None:
        project = self._state.project
        kept = tuple(one for one in project.fill.clean_frames if one.frame != self._state.view.frame)
        self._document.edit("Remove clean frame", replace(project, fill=replace(project.fill, clean_frames=kept)))

    def stop(self) -> None:
        self._timer.stop()

    def _poll(self) -> None:
        for path in {one.path for one in self._state.project.fill.clean_frames}:
            now = stamp(Path(path)) if Path(path).exists() else ""
            history = self._seen[path] = [*self._seen.get(path, [now] * 2)[-2:], now]
            if history[0] != history[1] == history[2]:  # It changed, and has been left alone since.
                self.saved.emit()
