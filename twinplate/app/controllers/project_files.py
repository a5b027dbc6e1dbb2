"""Opening, saving, recovering and exporting, with the questions that they ask."""

from collections.abc import Callable
from pathlib import Path

from msgspec.structs import replace
from PyQt6.QtWidgets import QFileDialog, QInputDialog, QWidget

from twinplate.app.controllers.autosave import Autosave, RecoveryCopy, abandoned_copies
from twinplate.app.controllers.background_jobs import BackgroundJobs, JobKind
from twinplate.app.controllers.document import Document
from twinplate.app.controllers.masks.masking import Masking
from twinplate.app.data_folder import data_folder
from twinplate.core.document.edits import imported_mask, relinked, with_layer
from twinplate.core.document.model import Project
from twinplate.core.document.storage import SUFFIX, load_project
from twinplate.core.errors import Fault, WhichEye
from twinplate.core.export.corner_pin import write_motion, write_surface_motion
from twinplate.core.export.render import render
from twinplate.core.export.shapes import write_shapes
from twinplate.core.jobs.scheduler import Job
from twinplate.core.media.naming import parse_frames
from twinplate.core.media.shot import Footage, Shot
from twinplate.core.media.still.channels import WhichLayer
from twinplate.core.pipeline.scene import Scene
from twinplate.widgets.dialogs.export import ExportChoice, ExportDialog
from twinplate.widgets.dialogs.open_shot import OpenDialog
from twinplate.widgets.dialogs.path_field import ask_for_footage, ask_for_mask
from twinplate.widgets.dialogs.questions import ask

PROJECT_FILTER = f"Twinplate projects (*{SUFFIX})"


def _demo_shot(job: Job) -> Shot:
    from twinplate.resources.demo import Demo

    folder = data_folder() / "demo-street"
    if not (folder / "complete").exists():
        Demo().write(folder, job.progress)
        (folder / "complete").touch()
    return Shot(Footage.find(folder / "shot"))


class ProjectFiles:
    def __init__(self, window: QWidget, document: Document, jobs: BackgroundJobs, say: Callable[[str], None]) -> None:
        self._window = window
        self._document = document
        self._state = document.state
        self._jobs = jobs
        self._say = say
        self.autosave = Autosave(document)
        self.exported: Project | None = None
        """As it was when it was last exported."""
        self._last_export: ExportChoice | None = None

    def may_close(self) -> bool:
        """Ask about unsaved work, and about an export that would be cut short."""
        if JobKind.EXPORT in self._jobs and not ask(self._window, "An export is running.", "Stop it"):
            return False
        if not self._document.modified:
            return True
        answer = ask(self._window, f"Save the changes to {self._document.name}?", "Save", "Discard")
        return self.save() if answer == "Save" else answer == "Discard"

    def _adopt(self, project: Project, shot: Shot, path: Path | None = None, *, saved: bool = True) -> bool:
        """Everything has been read by now, so a bad file has left the open project as it was."""
        if agreed := self.may_close():
            self._jobs.cancel()
            self._last_export = None
            self._document.open(project, shot, path, saved=saved)
        return agreed

    def open_shot(self, shot: Shot) -> None:
        self._adopt(Project(shot.footage), shot)

    def choose_shot(self, path: str = "") -> None:
        dialog = OpenDialog(self._window, path)
        dialog.chosen.connect(self.open_shot)
        dialog.open()

    def open_demo(self) -> None:
        self._jobs.start(JobKind.DEMO, "Rendering the demo shot", None, _demo_shot, self.open_shot)

    def open_path(self, path: str) -> None:
        if path.lower().endswith(SUFFIX):
            self.open_project(Path(path))
        else:
            self.choose_shot(path)

    def open_recent(self, recent: Path | Footage) -> None:
        if isinstance(recent, Footage):
            self.open_shot(Shot(recent))
        else:
            self.open_project(recent)

    def choose_project(self) -> None:
        if path := QFileDialog.getOpenFileName(self._window, "Open a project", "", PROJECT_FILTER)[0]:
            self.open_project(Path(path))

    def _with_footage(self, stored: Project, folder: Path) -> tuple[Project, Shot] | None:
        """Open a project's footage, asking where it has gone or which layer is its picture. None if cancelled."""
        project = stored
        while True:
            try:
                return project, Shot(project.footage)
            except WhichLayer as fault:
                if not (layer := self._choose("Open a project", "Which layer is the picture?", fault.layers)):
                    return None
                project = with_layer(project, layer)
            except Fault as fault:
                located = ask(self._window, f"{fault}\n\nHas the footage moved?", "Locate it")
                if not (located and (place := ask_for_footage(self._window, "Locate the footage", str(folder)))):
                    return None
                project = relinked(stored, place)

    def open_project(self, path: Path, recovered: RecoveryCopy | None = None) -> None:
        stored = load_project(path)
        if not (opened := self._with_footage(stored, path.parent)):
            return
        project, shot = opened
        origin = recovered.origin if recovered else path
        if self._adopt(project, shot, origin, saved=project is stored and not recovered):
            if recovered and origin and origin.exists() and origin.stat().st_mtime > path.stat().st_mtime:
                self._document.distrust_file()
            self.autosave.update(replaces=recovered)

    def offer_recovery(self) -> None:
        for recovered in abandoned_copies()[:1]:
            answer = ask(
                self._window,
                f"Twinplate stopped with unsaved work on {recovered.origin or 'a new project'}.",
                "Recover",
                "Discard",
            )
            if answer == "Recover":
                self.open_project(recovered.file, recovered)
            elif answer == "Discard":
                recovered.discard()

    def save(self) -> bool:
        if not self._document.path:
            return self.save_as()
        if self._document.is_changed_on_disk:
            question = f"{self._document.path} has been changed by another window or program."
            if (answer := ask(self._window, question, "Save under another name", "Replace it")) != "Replace it":
                return bool(answer) and self.save_as()
        self._document.save(self._document.path)
        return True

    def save_as(self) -> bool:
        dialog = QFileDialog(self._window, "Save the project", f"{self._document.stem}{SUFFIX}", PROJECT_FILTER)
        dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
        dialog.setDefaultSuffix(SUFFIX)
        if not dialog.exec():
            return False
        path = Path(dialog.selectedFiles()[0])
        if path.suffix.lower() != SUFFIX:  # Qt takes the ".v2" of "shot.v2" for a suffix.
            path = path.with_name(path.name + SUFFIX)
            if path.exists() and not ask(self._window, f"{path} exists.", "Replace it"):
                return False
        self._document.save(path)
        return True

    def import_mask(self, masking: Masking) -> None:
        if not (path := ask_for_mask(self._window)):
            return
        eye = None
        layer = None
        while True:
            try:
                masking.put("Import mask", imported_mask(path, self._state.shot, eye, layer))
                return
            except WhichLayer as fault:
                if not (layer := self._choose("Import a mask", "Which layer is the mask?", fault.layers)):
                    return
            except WhichEye:
                if not (eye := self._choose("Import a mask", "Which eye is it for?", ["left", "right", "both"])):
                    return

    def _choose(self, title: str, question: str, choices: list[str]) -> str | None:
        choice, chosen = QInputDialog.getItem(self._window, title, question, choices, editable=False)
        return choice if chosen else None

    def choose_export(self) -> None:
        dialog = ExportDialog(self._window, self._state, Path(f"{self._document.stem}-export"), self._last_export)
        dialog.chosen.connect(self._export)
        dialog.open()

    def _export(self, choice: ExportChoice) -> None:
        self._last_export = choice
        shot = self._state.shot
        frames = parse_frames(choice.frames, shot.frames)
        clusters = self._state.project.clusters
        selected = self._state.view.cluster
        if (motion := choice.files.get("motion")) and clusters and selected is not None:
            write_motion(clusters, selected, shot, Path(motion).expanduser())
        elif motion and (mask := self._state.surface_mask):
            write_surface_motion(mask, shot, Path(motion).expanduser())
        if shapes := choice.files.get("shapes"):
            write_shapes(self._state.project, shot, shapes, frames)
        if not choice.outputs:
            self._end_export(self._state.project, choice)
            return
        self._document.edit("Choose outputs", replace(self._state.project, outputs=choice.outputs))
        scene = Scene(self._state.project)
        self._jobs.start(
            JobKind.EXPORT,
            "Exporting",
            scene,
            lambda job: render(job, scene, frames),
            lambda _: self._end_export(scene.project, choice),
        )

    def _end_export(self, project: Project, choice: ExportChoice) -> None:
        self.exported = project
        paths = [*(output.path for output in choice.outputs), *choice.files.values()]
        self._say(f"Exported to {', '.join(paths)}.")
