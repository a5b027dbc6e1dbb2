"""Changing the fill's settings, of which the inventor may need a download or a file first."""

from typing import Any

from msgspec.structs import replace
from PyQt6.QtWidgets import QFileDialog, QWidget

from twinplate.app.controllers.background_jobs import BackgroundJobs, JobKind
from twinplate.app.controllers.document import Document
from twinplate.core.document.edits import inventor_from
from twinplate.core.fill.invention import lama
from twinplate.widgets.dialogs.questions import ask


class FillSettings:
    def __init__(self, window: QWidget, document: Document, jobs: BackgroundJobs) -> None:
        self._window = window
        self._document = document
        self._jobs = jobs

    def change(self, name: str, fields: dict[str, Any]) -> None:
        if "inventor" in fields:
            self._choose_inventor(name, fields["inventor"])
        else:
            self._set(name, **fields)

    def change_own(self, name: str, fields: dict[str, Any]) -> None:
        """Of the current mask. Sources that are set to the project's follow those again."""
        state = self._document.state
        if "sources" in fields:
            whole = state.shot.frames[0], state.shot.frames[-1]
            is_usual = fields["sources"] == state.project.fill.sources
            fields = {"sources": None if is_usual else fields["sources"] or whole}
        if mask := state.subject:
            self._document.edit(name, state.project.with_mask(replace(mask, filling=replace(mask.filling, **fields))))

    def _set(self, name: str, **fields: Any) -> None:
        self._document.change(name, fill=replace(self._document.state.project.fill, **fields))

    def _choose_inventor(self, name: str, word: str) -> None:
        """The word may be the bare suffix, which asks for a file."""
        if word == lama.SUFFIX:
            word = QFileDialog.getOpenFileName(self._window, "Choose a LaMa network", "", f"ONNX (*{lama.SUFFIX})")[0]
        fetches = lama.needs_download(word)
        if not word or (fetches and not ask(self._window, lama.QUESTION, "Download")):
            return

        def made_ready(_: object) -> str:
            if fetches:
                lama.download()
            return inventor_from(word)

        title = "Downloading LaMa" if fetches else "Loading the inventor"
        self._jobs.start((JobKind.DOWNLOAD, word), title, None, made_ready, lambda one: self._set(name, inventor=one))
