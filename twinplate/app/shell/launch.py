"""Starting Qt."""

import signal
import sys
from importlib.resources import files
from pathlib import Path

from PyQt6.QtCore import QDir, QTimer
from PyQt6.QtGui import QColor, QPalette
from PyQt6.QtWidgets import QApplication

from twinplate.app.shell.window import Window
from twinplate.core.media.shot import Shot
from twinplate.widgets.dialogs.file_columns import fit_file_columns
from twinplate.widgets.style import PANEL, TEXT, icon


def dress(application: QApplication) -> None:
    """Neutral greys, which do not bias the eye's judgement of colour."""
    role = QPalette.ColorRole
    palette = QPalette(QColor("#333333"), PANEL)
    colours = {
        role.Base: "#1b1b1b",
        role.Highlight: "#4a4a4a",
        role.HighlightedText: "white",
        role.Link: "#f0a83c",
        role.PlaceholderText: "#777777",
    }
    for part, colour in colours.items():
        palette.setColor(part, QColor(colour))
    for part in (role.Text, role.WindowText, role.ButtonText):
        palette.setColor(part, TEXT)
        palette.setColor(QPalette.ColorGroup.Disabled, part, QColor("#666666"))
    font = application.font()
    font.setPixelSize(12)
    application.setFont(font)
    application.setStyle("Fusion")
    QDir.setSearchPaths("icons", [str(files("twinplate.resources") / "icons")])
    application.setPalette(palette)
    application.setStyleSheet(files("twinplate.resources").joinpath("theme.qss").read_text())
    application.setWindowIcon(icon("glasses"))
    application.focusChanged.connect(lambda _, focused: fit_file_columns(focused))


def launch(shot: Shot | None = None, project: Path | None = None, demo: bool = False, farm: str | None = None) -> None:
    application = QApplication(["Twinplate"])
    dress(application)
    window = Window()
    sys.excepthook = lambda kind, error, trace: window.report(error)  # Or PyQt aborts the process.
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Autosave has the work, and workers follow their parent.

    def begin() -> None:
        window.editor.workers.warm_up()
        window.editor.files.offer_recovery()
        if farm:
            window.editor.workers.use(farm, open_first)
        else:
            open_first()

    def open_first() -> None:
        if window.editor.state.is_open:
            return
        if project:
            window.editor.files.open_project(project)
        elif shot:
            window.editor.files.open_shot(shot)
        elif demo:
            window.editor.files.open_demo()

    window.show()
    QTimer.singleShot(0, begin)
    application.exec()
