"""How quickly the window draws a point that is dragged among 50 shapes of 40 points at HD.

xvfb-run -s "-screen 0 1920x1080x24" python benchmarks/dragging.py
"""

import os
import tempfile
import time
from pathlib import Path

import numpy as np
from PyQt6.QtCore import QPoint, QPointF, Qt
from PyQt6.QtTest import QTest
from PyQt6.QtWidgets import QApplication

import twinplate
from twinplate.app.shell.launch import dress
from twinplate.app.shell.window import Window
from twinplate.core.document.drawn_mask import DrawnMask
from twinplate.core.media import arrays
from twinplate.core.roto.splines import POINT, Pose, Spline
from twinplate.core.shapes import editing

SHAPES, POINTS, FRAMES = 50, 40, 5
REFRESH_MS = 1000 / 60


def blob(rng: np.random.Generator, shot: twinplate.Shot) -> Spline:
    centre = rng.uniform(150, np.subtract(shot.size, 150))
    turns = np.linspace(0, 2 * np.pi, POINTS, endpoint=False)
    poses = []
    for frame in (shot.frames[0], shot.frames[-1]):
        corners = centre + rng.uniform(110, 140, (POINTS, 1)) * np.column_stack([np.cos(turns), np.sin(turns)])
        poses.append(Pose.of("main", frame, editing.smoothed(editing.polygon(corners), np.ones(POINTS, bool))))
    return Spline(tuple(poses))


def drag(window: Window, shape: int) -> np.ndarray:
    """Milliseconds of the clock and of this thread's CPU, from each event until it is drawn: press, moves, release."""
    state = window.editor.state
    pane = window.editor.viewer.panes[0]
    spot = pane.to_screen.map(QPointF(*state.drawn_mask.all_knots(state.on_screen[0])[shape][0, POINT])).toPoint()
    button = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
    events = [
        (QTest.mousePress, *button, spot),
        *((QTest.mouseMove, spot + QPoint(step, step)) for step in range(1, 41)),
    ]
    times = []
    for send, *how in [*events, (QTest.mouseRelease, *button, events[-1][-1])]:
        start = time.perf_counter(), time.thread_time()
        send(pane, *how)
        QApplication.processEvents()
        times.append(np.subtract((time.perf_counter(), time.thread_time()), start))
        QTest.qWait(4)
    return 1000 * np.array(times)


def main(scratch: Path) -> None:
    os.environ.update(TWINPLATE_CACHE=str(scratch / "cache"), TWINPLATE_HOME=str(scratch / "home"))
    rng = np.random.default_rng(0)
    shot = twinplate.Shot(arrays.write_shot(rng.integers(60, 90, (FRAMES, 1080, 1920, 3), np.uint8), scratch / "shot"))
    mask = DrawnMask(name="Blobs", role="matte").with_marks((), tuple(blob(rng, shot) for _ in range(SHAPES)))
    application = QApplication([])
    dress(application)
    window = Window()
    window.show()
    window.editor.document.open(twinplate.Project(shot.footage, masks=(mask,)), shot)
    window.editor.state.change(tool="adjust", frame=shot.frames[FRAMES // 2])
    while not window.editor.viewer.is_current:
        QTest.qWait(50)
    QTest.qWait(500)
    times = np.array([drag(window, shape) for shape in range(10)])
    assert window.editor.document.history.count() == len(times)
    for name, (presses, *moves, releases) in zip(("clock", "CPU"), times.transpose(2, 1, 0), strict=True):
        print(
            f"{name}: a move is drawn in {np.median(moves):.1f} ms, and 99 % within {np.percentile(moves, 99):.1f}, "
            f"of a refresh's {REFRESH_MS:.1f}; "
            f"a press in {np.median(presses):.0f}, a release in {np.median(releases):.0f}"
        )
    window.shut_down()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
