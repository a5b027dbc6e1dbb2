"""Masks that the artist need not paint: from a cluster, or from pointing at an object."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from msgspec.structs import replace
from PyQt6.QtCore import QObject, QSettings, pyqtSignal
from PyQt6.QtWidgets import QInputDialog, QWidget

from twinplate.app.controllers.background_jobs import BackgroundJobs, JobKind
from twinplate.app.controllers.document import Document
from twinplate.app.controllers.masks.masking import Masking
from twinplate.core.document.drawn_mask import DrawnMask
from twinplate.core.errors import Fault, notices
from twinplate.core.extent import ViewFrame
from twinplate.core.geometry import Matte
from twinplate.core.pipeline.pointing import load_sam, pointed_at
from twinplate.core.pipeline.removal import Follower, best_follower
from twinplate.core.pipeline.rotoscoping import dense_mask
from twinplate.core.pipeline.scene import Scene
from twinplate.core.roto.sam import hub
from twinplate.core.roto.strokes import Prompt
from twinplate.widgets.dialogs.questions import ask
from twinplate.widgets.state import View


class AutoMasking(QObject):
    found = pyqtSignal()
    """An object that is to be removed has been given a mask."""

    def __init__(
        self, window: QWidget, document: Document, jobs: BackgroundJobs, masking: Masking, preferences: QSettings
    ) -> None:
        super().__init__()
        self._window = window
        self._document = document
        self._state = document.state
        self._jobs = jobs
        self._masking = masking
        self._preferences = preferences
        self._best_followers: dict[str, Follower] = {}
        """By model. Menus ask all the time, and the answer takes a look at the disk."""
        self._state.viewed.connect(self._load_for_gesture)

    @property
    def follower(self) -> Follower:
        """SAM where it is at hand, unless the artist has said otherwise."""
        model = self._state.project.sam_model
        if not self._preferences.value("sam", True, bool):
            return "auto"
        if model not in self._best_followers:
            try:
                self._best_followers[model] = best_follower(model)
            except Fault:  # The model's folder has gone, which is said if the artist asks for it.
                self._best_followers[model] = "auto"
        return self._best_followers[model]

    def _load_for_gesture(self, before: View) -> None:
        """While the artist is still aiming."""
        is_taken_up = self._state.view.tool == "point" and before.tool != "point"
        if is_taken_up and self.follower == "sam":
            scene = Scene(self._state.project)
            self._jobs.start(
                JobKind.FIND_OBJECT, "Loading SAM", scene, lambda job: job.result(load_sam), lambda _: None
            )

    def toggle_sam(self) -> None:
        if self.follower == "sam":
            self._preferences.setValue("sam", False)
        else:
            self.with_model(lambda: self._preferences.setValue("sam", True))

    def with_model(self, then: Callable[[], object], model: str = "") -> None:
        """Once the model is on this machine. It is fetched only if the artist agrees."""

        def go_on(_: object = None) -> None:
            self._best_followers.clear()
            then()

        if hub.folder_of(model := model or self._state.project.sam_model):
            go_on()
        elif ask(self._window, hub.question(model), "Download"):
            self._jobs.start(JobKind.DOWNLOAD, "Downloading the model", None, lambda _: hub.download(model), go_on)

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

    def _announce(self) -> None:
        if (mask := self._state.mask) and mask.role == "remove":
            self.found.emit()

    def point(self, at: ViewFrame, prompt: Prompt) -> None:
        follower = self.follower

        def key(matte: Matte | None) -> None:
            if matte:
                self._masking.key_object(at, matte, follower)
                self._announce()
            else:
                notices.warning("Nothing stands out there. Drag a box close around the object.")

        self._jobs.start(
            JobKind.FIND_OBJECT,
            "Finding the object",
            Scene(self._state.project),
            lambda job: job.result(pointed_at, at, prompt, follower),
            key,
        )

    def matte_from_cluster(self) -> None:
        def add(mask: DrawnMask) -> None:
            self._masking.put("Matte from cluster", replace(mask, method=self.follower))
            self._announce()

        scene = Scene(self._state.project, self._state.shot)
        number = self._state.view.cluster
        if (clusters := scene.project.clusters) and number is not None:
            self._jobs.start(
                JobKind.FIND_EDGES, "Finding edges", scene, lambda job: dense_mask(job, scene, clusters, number), add
            )
