"""Masks that the artist need not paint: from a cluster, or from pointing at an object."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any

from PyQt6.QtWidgets import QInputDialog, QWidget

from twinplate.app.controllers.background_jobs import BackgroundJobs, JobKind
from twinplate.app.controllers.document import Document
from twinplate.app.controllers.masking import Masking
from twinplate.core.errors import notices
from twinplate.core.extent import ViewFrame
from twinplate.core.geometry import Matte
from twinplate.core.pipeline.pointing import pointed_at
from twinplate.core.pipeline.rotoscoping import dense_mask
from twinplate.core.pipeline.scene import Scene
from twinplate.core.roto.sam import hub
from twinplate.core.roto.strokes import Prompt
from twinplate.widgets.dialogs.questions import ask


class AutoMasking:
    def __init__(self, window: QWidget, document: Document, jobs: BackgroundJobs, masking: Masking) -> None:
        self._window = window
        self._document = document
        self._state = document.state
        self._jobs = jobs
        self._masking = masking

    def with_model(self, then: Callable[[], object], model: str = "") -> None:
        """Once the model is on this machine. It is fetched only if the artist agrees."""
        if hub.folder_of(model := model or self._state.project.sam_model):
            then()
        elif ask(self._window, hub.question(model), "Download"):
            self._jobs.start(
                JobKind.DOWNLOAD, "Downloading the model", None, lambda _: hub.download(model), lambda _: then()
            )

    def choose_model(self) -> None:
        question = "A SAM 2.1 model's name on huggingface.co, or its folder"
        text, agreed = QInputDialog.getText(self._window, "Model", question, text=self._state.project.sam_model)
        if agreed:
            model = text.strip().strip('"') or hub.DEFAULT_MODEL
            model = str(folder.absolute()) if (folder := Path(model).expanduser()).is_dir() else model
            self.with_model(lambda: self._document.change("Choose model", sam_model=model), model)

    def change_mask(self, name: str, fields: dict[str, Any]) -> None:
        if fields.get("method") == "sam":
            self.with_model(lambda: self._masking.change(name, fields))
        else:
            self._masking.change(name, fields)

    def point(self, at: ViewFrame, prompt: Prompt) -> None:
        def key(matte: Matte | None) -> None:
            if matte:
                self._masking.key_from_model(at, matte)
            else:
                notices.warning("The model found nothing there. Try a box around the object.")

        scene = Scene(self._state.project)
        self.with_model(
            lambda: self._jobs.start(
                JobKind.FIND_OBJECT,
                "Finding the object",
                scene,
                lambda job: job.result(pointed_at, at, prompt, "sam"),
                key,
            )
        )

    def matte_from_cluster(self) -> None:
        scene = Scene(self._state.project, self._state.shot)
        number = self._state.view.cluster
        if (clusters := scene.project.clusters) and number is not None:
            self._jobs.start(
                JobKind.FIND_EDGES,
                "Finding edges",
                scene,
                lambda job: dense_mask(job, scene, clusters, number),
                lambda mask: self._masking.put("Matte from cluster", mask),
            )
