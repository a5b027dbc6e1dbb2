"""Choosing what to export, and where."""

from pathlib import Path
from typing import NamedTuple, get_args

from msgspec.structs import replace
from PyQt6.QtCore import pyqtSignal
from PyQt6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QDialog,
    QDialogButtonBox,
    QFileDialog,
    QFormLayout,
    QLineEdit,
    QWidget,
)

from twinplate.core.document.drawn_mask import DrawnMask
from twinplate.core.document.model import Deliverable, Output, Project
from twinplate.core.errors import Fault
from twinplate.core.export.targets import targets_of
from twinplate.core.media.layouts import Layout
from twinplate.core.media.movie_writer.encoders import CONTAINERS, ENCODERS
from twinplate.core.media.naming import parse_frames
from twinplate.core.shapes.formats.files import check_takes_shapes
from twinplate.widgets.dialogs.path_field import PathField
from twinplate.widgets.state import State
from twinplate.widgets.style import label

_ROWS: dict[Deliverable, tuple[str, str]] = {
    "plate": ("Clean plate", "clean"),
    "stabilised": ("Stabilised plate", "stabilised"),
    "matte": ("Mattes", "matte"),
    "effects": ("Matte of shadows and reflections", "effects"),
    "object": ("Object and shadow with alpha", "object"),
    "patch": ("Patch with alpha", "patch"),
    "invented": ("Matte of invented pixels", "invented"),
    "preview": ("Animated preview", "preview.gif"),
}


def _ask_for_output(parent: QWidget, title: str, start: str) -> str:
    return QFileDialog.getSaveFileName(parent, title, start, options=QFileDialog.Option.DontConfirmOverwrite)[0]


class ExportChoice(NamedTuple):
    outputs: tuple[Output, ...]
    frames: str
    """As they were typed."""
    span: range
    """From the in point to the out point, at the time."""
    files: dict[str, str]
    """Where to write "motion" and "shapes", if anywhere."""


def _usual(project: Project) -> list[Deliverable]:
    steady: list[Deliverable] = ["stabilised"] if project.stabilisation else []
    if not project.masks:
        return steady or ["plate", "matte"]
    is_matte_only = all(mask.role == "matte" for mask in project.subjects)
    return ["matte", *steady] if is_matte_only else ["plate", "matte", *steady]


class ExportDialog(QDialog):
    chosen = pyqtSignal(ExportChoice)

    def __init__(self, parent: QWidget, state: State, folder: Path, last: ExportChoice | None) -> None:
        super().__init__(parent)
        self.setWindowTitle("Export")
        self._state = state
        form = QFormLayout(self)
        saved = {output.what: output for output in state.project.outputs}
        self.rows: dict[str, tuple[QCheckBox, PathField]] = {}
        for what, (title, name) in _ROWS.items():
            wanted = what in (saved or _usual(state.project))
            self._add_row(form, what, title, saved[what].path if what in saved else str(folder / name), wanted)
        clusters = state.project.clusters
        selected = state.view.cluster
        rider = state.surface_mask
        mover = clusters.name(selected) if clusters and selected is not None else rider.name if rider else ""
        title = f"Motion of {mover}" if mover else "Motion (select a cluster or a surface)"
        self._add_row(form, "motion", title.replace("&", "&&"), str(folder / "motion.nk"), False)
        self.rows["motion"][0].setEnabled(bool(mover))
        self._add_row(form, "shapes", "Shapes (Nuke .nk, Silhouette .fxs)", str(folder / "shapes.nk"), False)
        self.rows["shapes"][0].setEnabled(any(mask.splines for mask in state.project.masks_of(DrawnMask)))
        form.addRow(
            "",
            label(
                "A folder keeps the source's format and names. Or type a file: clean.%V.####.exr, clean.mov.", "hint"
            ),
        )

        self.eyes = QComboBox()
        self.codec = QComboBox()
        self.frames = QLineEdit(f"{state.view.span[0]}-{state.view.span[-1]}")
        self.hard = QCheckBox("Hard edges")
        self.separate = QCheckBox("One for each mask")
        for box in (self.eyes, self.codec):
            box.addItem("As the source", None)
        for layout in (*get_args(Layout), "anaglyph"):
            self.eyes.addItem("Left eye only" if layout == "mono" else layout.replace("-", " ").capitalize(), layout)
        for codec, encoder in ENCODERS.items():
            self.codec.addItem(encoder.title, codec)
        for output in saved.values():
            self.eyes.setCurrentIndex(max(self.eyes.currentIndex(), self.eyes.findData(output.layout)))
            self.codec.setCurrentIndex(max(self.codec.currentIndex(), self.codec.findData(output.codec)))
            self.hard.setChecked(output.hard)
            self.separate.setChecked(output.separate)
        for name, field in (
            ("Frames", self.frames),
            ("Eyes", self.eyes),
            ("Movie codec", self.codec),
            ("Mattes", self.hard),
            ("", self.separate),
        ):
            form.addRow(name, field)
        form.setRowVisible(self.eyes, len(state.shot.views) == 2)
        self.verdict = label(role="fault", wrap=True)
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
        self.export_button = buttons.addButton("Export", QDialogButtonBox.ButtonRole.AcceptRole)
        form.addRow(self.verdict)
        form.addRow(buttons)
        buttons.accepted.connect(self._export)
        buttons.rejected.connect(self.reject)
        if last:
            self._recall(last)

    def _recall(self, last: ExportChoice) -> None:
        """In and out points that were set since then count for more than the frames."""
        if last.span == self._state.view.span:
            self.frames.setText(last.frames)
        paths = {output.what: output.path for output in last.outputs} | last.files
        for key, (tick, field) in self.rows.items():
            tick.setChecked(key in paths and tick.isEnabled())
            field.setText(paths.get(key, field.path))

    def _add_row(self, form: QFormLayout, key: str, title: str, path: str, wanted: bool) -> None:
        tick, field = self.rows[key] = QCheckBox(title), PathField("Where to write", _ask_for_output)
        tick.setChecked(wanted)
        field.setText(path)
        field.setEnabled(wanted)
        tick.toggled.connect(field.setEnabled)
        form.addRow(tick, field)

    def _output(self, what: Deliverable, path: str) -> Output:
        movie = Path(path).suffix.lower() in CONTAINERS or (
            Output(path, what).is_plate and not Path(path).suffix and self._state.shot.format.fps
        )
        codec = self.codec.currentData() if movie else None
        return Output(
            str(Path(path).expanduser().absolute()),
            what,
            self.eyes.currentData(),
            codec,
            self.hard.isChecked(),
            self.separate.isChecked(),
        )

    def _export(self) -> None:
        paths = {key: field.path for key, (tick, field) in self.rows.items() if tick.isChecked()}
        try:
            if not (paths and all(paths.values())):
                raise Fault("Tick what to export, and give each a place.")
            outputs = tuple(self._output(what, paths[what]) for what in _ROWS if what in paths)
            if "shapes" in paths:
                check_takes_shapes(paths["shapes"])
            frames = parse_frames(self.frames.text(), self._state.shot.frames)
            targets_of(replace(self._state.project, outputs=outputs), self._state.shot, frames)
        except Fault as fault:
            self.verdict.setText(str(fault))
            return
        self.accept()
        files = {key: path for key, path in paths.items() if key not in _ROWS}
        self.chosen.emit(ExportChoice(outputs, self.frames.text(), self._state.view.span, files))
