"""Choosing a shot and how its eyes are laid out, with a preview."""

from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import get_args

import cv2
import numpy as np
from PyQt6.QtCore import Qt, QTimer, pyqtSignal
from PyQt6.QtGui import QImage, QPixmap
from PyQt6.QtWidgets import QCheckBox, QComboBox, QDialog, QDialogButtonBox, QFormLayout, QSpinBox, QWidget
from pyqtgraph.functions import ndarray_to_qimage

from twinplate.core.errors import Fault
from twinplate.core.media.clip import MOST_FRAMES
from twinplate.core.media.display import to_screen
from twinplate.core.media.layouts import Layout
from twinplate.core.media.shot import Footage, Shot
from twinplate.core.media.still.channels import WhichLayer
from twinplate.widgets.dialogs.path_field import PathField, ask_for_footage
from twinplate.widgets.style import label

THUMBNAIL_WIDTH = 640
THUMBNAIL_HEIGHT = 220
TYPING_PAUSE_MS = 200


def describe(shot: Shot) -> str:
    eyes = "Stereo" if len(shot.views) == 2 else "Mono"
    rate = f", {float(shot.format.fps):.5g} fps" if shot.format.fps else ""
    frames = f"frames {shot.frames[0]}-{shot.frames[-1]}"
    return f"{eyes}, {shot.size[0]}x{shot.size[1]}, {shot.format.bit_depth}-bit, {frames}{rate}"


def _peek(
    path: str, right: str, layout: Layout | None, swap: bool, slip: int, layer: str | None
) -> tuple[Shot, np.ndarray]:
    """The shot, and its first frame as (height, width, 3) uint8 that fits the preview."""
    shot = Shot(Footage.find(path, right, layout, swap, slip, layer))
    eyes = np.hstack([to_screen(shot.read(view, shot.frames[0]), shot.format.encoding) for view in shot.views])
    width = eyes.shape[1] * shot.pixel_aspect
    height = eyes.shape[0]
    scale = min(THUMBNAIL_WIDTH / width, THUMBNAIL_HEIGHT / height)
    size = max(round(width * scale), 1), max(round(height * scale), 1)
    return shot, cv2.resize(eyes, size, interpolation=cv2.INTER_AREA)


class OpenDialog(QDialog):
    chosen = pyqtSignal(Shot)
    _peeked = pyqtSignal(Future)

    def __init__(self, parent: QWidget, path: str = "") -> None:
        super().__init__(parent)
        self.setWindowTitle("Open a shot")
        self.path = PathField("A movie, any frame of a sequence, or a folder", ask_for_footage)
        self.right = PathField("Only if the right eye is not found by itself", ask_for_footage)
        self.layer = QComboBox()
        self.eyes = QComboBox()
        self.swap = QCheckBox("Swap the eyes")
        self.slip = QSpinBox()
        self.eyes.addItem("As the files say", None)
        for layout in get_args(Layout):
            self.eyes.addItem(layout.replace("-", " ").capitalize(), layout)
        self.slip.setRange(-MOST_FRAMES, MOST_FRAMES)
        self.slip.setSuffix(" frames")
        self.preview = label(role="preview")
        self.verdict = label(wrap=True)
        self.preview.setMinimumSize(THUMBNAIL_WIDTH, THUMBNAIL_HEIGHT)
        self.preview.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.verdict.setMinimumHeight(40)
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
        self.open_button = buttons.addButton("Open", QDialogButtonBox.ButtonRole.AcceptRole)
        self._form = QFormLayout(self)
        for name, field in (
            ("Shot", self.path),
            ("Right eye", self.right),
            ("Layer", self.layer),
            ("Layout", self.eyes),
            ("Slip the right eye", self.slip),
            ("", self.swap),
        ):
            self._form.addRow(name, field)
        for widget in (self.preview, self.verdict, buttons):
            self._form.addRow(widget)
        self._offer_layers(())
        self.path.textChanged.connect(lambda: self._offer_layers(()))
        self._reader = ThreadPoolExecutor(1)
        self._pause = QTimer(self)
        self._latest: Future[tuple[Shot, np.ndarray]] | None = None
        self._pause.setSingleShot(True)
        self._pause.timeout.connect(self._start_peek)
        self._peeked.connect(self._show)
        for signal in (
            self.path.textChanged,
            self.right.textChanged,
            self.layer.activated,
            self.eyes.activated,
            self.swap.toggled,
            self.slip.valueChanged,
        ):
            signal.connect(self._outdate)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        self.accepted.connect(lambda: self.chosen.emit(self._latest.result()[0]) if self._latest else None)
        self.finished.connect(self._finish)
        self.path.setText(path)
        self._outdate()

    def _finish(self) -> None:
        self._pause.stop()
        self._reader.shutdown(cancel_futures=True)
        self.deleteLater()

    def _outdate(self) -> None:
        self._latest = None
        self._allow(False)
        self._pause.start(TYPING_PAUSE_MS)

    def _offer_layers(self, layers: Sequence[str]) -> None:
        self.layer.clear()
        self.layer.addItem("The beauty pass", None)
        for layer in layers:
            self.layer.addItem(layer, layer)
        self._form.setRowVisible(self.layer, len(layers) > 1)

    def _allow(self, allowed: bool) -> None:
        if self.open_button:
            self.open_button.setEnabled(allowed)
            self.open_button.setDefault(allowed)

    def _start_peek(self) -> None:
        if self.path.path:
            choices = self.eyes.currentData(), self.swap.isChecked(), self.slip.value(), self.layer.currentData()
            self._latest = self._reader.submit(_peek, self.path.path, self.right.path, *choices)
            self._latest.add_done_callback(self._peeked.emit)

    def _show(self, peek: Future[tuple[Shot, np.ndarray]]) -> None:
        if peek is not self._latest:
            return
        try:
            shot, rgb = peek.result()
        except (Fault, OSError) as fault:
            self.preview.clear()
            self.verdict.setText(str(fault))
            if isinstance(fault, WhichLayer) and not self.layer.currentData():
                self._offer_layers(fault.layers)
                self.verdict.setText("It has several layers. Choose the one that is the picture.")
            return
        if not self.layer.currentData():
            self._offer_layers(shot.format.layers)
        self.preview.setPixmap(QPixmap.fromImage(ndarray_to_qimage(rgb, QImage.Format.Format_RGB888)))
        self.verdict.setText(describe(shot))
        self._allow(True)
