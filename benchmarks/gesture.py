"""How soon the window shows a draft without the walker or their shadow, after a box is dragged on stereo HD.

xvfb-run -s "-screen 0 1920x1080x24" python benchmarks/gesture.py [FOLDER]

Each gesture has a new window and an empty cache. The truth says where to drag, and scores. FOLDER keeps the shot.
"""

import os
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil
from PyQt6.QtCore import QPointF, Qt
from PyQt6.QtTest import QTest
from PyQt6.QtWidgets import QApplication

from twinplate import open_shot
from twinplate.app.shell.launch import dress
from twinplate.app.shell.window import Window
from twinplate.core.extent import ViewFrame
from twinplate.core.geometry import Box, coverage
from twinplate.core.media.patch import Patch
from twinplate.resources.demo import Demo

GESTURE_FRAMES = (1001, 1016, 1024)
BOX_MARGIN = 20
IDLE_MS = 3000
IDLE_SHARE = 0.02
AIMING_MS = 1000
"""From taking up the tool to letting go of the box."""


class Opening(Demo):
    """The start of the demo, which saves rendering the rest."""

    @property
    def frames(self) -> range:
        return super().frames[:32]


def seconds_until(start: float, until) -> float:
    while not until():
        QTest.qWait(5)
    return time.perf_counter() - start


def processor_seconds() -> float:
    """Of the window and all its workers. Unlike the clock, this tells something on a busy machine."""
    window = psutil.Process()
    return sum(sum(process.cpu_times()[:2]) for process in (window, *window.children(recursive=True)))


def wait_until_idle() -> None:
    """Until the workers have loaded their kernels, as they do while a shot is chosen and looked at."""
    used = -np.inf
    while (now := processor_seconds()) - used > IDLE_SHARE * IDLE_MS / 1000:
        used = now
        QTest.qWait(IDLE_MS)


def drag(pane, box: Box) -> None:
    start, end = (pane.to_screen.map(QPointF(*corner)).toPoint() for corner in (box.origin, box.end))
    QTest.mousePress(pane, Qt.MouseButton.LeftButton, pos=start)
    QTest.mouseMove(pane, end)
    QTest.mouseRelease(pane, Qt.MouseButton.LeftButton, pos=end)


def measure(folder: Path, at: ViewFrame) -> None:
    walker, shadow = (open_shot(folder / name).read(*at)[..., 0] > 127 for name in ("walker", "shadow"))
    window = Window()
    editor = window.editor
    editor.preferences.setValue("sam", False)
    window.show()
    editor.workers.warm_up()
    editor.files.open_shot(shot := open_shot(folder / "shot"))
    editor.state.change(frame=at.frame)
    seconds_until(0, lambda: not editor.jobs.running)
    wait_until_idle()
    editor.state.change(tool="point")
    QTest.qWait(AIMING_MS)

    drag(editor.viewer.panes[0], Box.around(np.argwhere(walker)[:, ::-1]).grown(BOX_MARGIN))
    used_before = processor_seconds()
    start = time.perf_counter()
    masked = seconds_until(start, lambda: editor.state.project.masks)
    drafted = seconds_until(start, lambda: editor.results.fill(at) and editor.viewer.is_current)
    used = processor_seconds() - used_before
    hole = coverage(editor.scheduler.cache.load(editor.results.fill(at), Patch).matte, shot.box) > 0
    print(
        f"frame {at.frame}: a mask in {masked:.2f} s, and a draft on screen in {drafted:.2f} s ({used:.2f} s of CPU), "
        f"which replaces {hole[walker].mean():.1%} of the walker and {hole[shadow].mean():.1%} of the shadow"
    )
    window.shut_down()
    window.hide()


def main(scratch: Path) -> None:
    os.environ["TWINPLATE_HOME"] = str(scratch / "home")
    folder = Path(sys.argv[1]) if sys.argv[1:] else scratch
    if not (folder / "shot").exists():
        Opening((1920, 1080), 100).write(folder)
    application = QApplication([])
    dress(application)
    for frame in GESTURE_FRAMES:
        os.environ["TWINPLATE_CACHE"] = str(scratch / f"cache-{frame}")
        measure(folder, ViewFrame("left", frame))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
