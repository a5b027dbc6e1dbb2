"""How quickly the window starts, plays and answers, on 100 stereo HD frames of the demo scene with its tracks.

xvfb-run -s "-screen 0 1920x1080x24" python benchmarks/window.py [FOLDER]
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyqtgraph
from msgspec.structs import replace
from PyQt6.QtCore import QPoint, Qt
from PyQt6.QtTest import QTest
from PyQt6.QtWidgets import QApplication

import twinplate
from twinplate.app.shell.launch import dress
from twinplate.app.shell.window import Window
from twinplate.core.extent import ViewFrame
from twinplate.core.pipeline.scene import Scene
from twinplate.core.pipeline.tracking import track_and_cluster
from twinplate.resources.demo import Demo

_UNTIL_SHOWN = """
import os, twinplate.app.cli.commands as cli, twinplate.app.shell.window as window
window.Window.paintEvent = lambda shown, _: (print(flush=True), shown.shut_down(), os._exit(0))
cli.main([])
"""


def seconds(action) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def until_shown() -> float:
    start = time.perf_counter()
    command = [sys.executable, "-c", _UNTIL_SHOWN]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as child:
        child.stdout.readline()
        return time.perf_counter() - start


def wait(until) -> None:
    while not until():
        QTest.qWait(2)


def bare_rate(window: Window, frames: list[np.ndarray]) -> float:
    """Of an ImageItem in a view as large as the viewer."""
    view = pyqtgraph.GraphicsView()
    item = pyqtgraph.ImageItem(axisOrder="row-major")
    view.addItem(item)
    view.resize(window.editor.viewer.size())
    view.setAspectLocked(True)
    item.setImage(frames[0], autoLevels=False, levels=None)
    view.setRange(item.boundingRect(), padding=0)
    view.show()
    QTest.qWait(300)

    def play() -> None:
        for frame in frames * 5:
            item.setImage(frame, autoLevels=False, levels=None)
            QApplication.processEvents()
            QApplication.processEvents()

    rate = 5 * len(frames) / seconds(play)
    view.close()
    return rate


def playback(window: Window) -> None:
    state = window.editor.state
    shot = window.editor.state.shot
    eyes = [[shot.read(view, frame) for view in shot.views] for frame in shot.frames[:30]]
    state.change(span=shot.frames[:30])
    for arrangement, frames in (("pair", [np.hstack(pair) for pair in eyes]), ("anaglyph", [pair[0] for pair in eyes])):
        state.change(arrangement=arrangement)
        wait(lambda: all(window.editor.viewer.cached(state.view.span)))
        shown = []
        window.editor.viewer.panes[0].composing.connect(count := lambda *_, shown=shown: shown.append(1))
        window.editor.playback.wanted = 1000
        window.editor.playback.play(1)
        lasted = seconds(lambda: QTest.qWait(3000))
        window.editor.playback.play(0)
        window.editor.viewer.panes[0].composing.disconnect(count)
        print(f"{arrangement}: {len(shown) / lasted:.0f} fps with overlays, bare {bare_rate(window, frames):.0f}")
    state.change(arrangement="pair", span=shot.frames)


def painting(window: Window) -> None:
    pane = window.editor.viewer.panes[0]
    rng = np.random.default_rng(0)
    events = []
    window.editor.state.change(tool="brush", tracks=False)
    window.editor.start_fill()

    def send(event, *how) -> float:
        events.append(seconds(lambda: (event(pane, *how), QApplication.processEvents())))
        QTest.qWait(4)
        return events[-1]

    def stroke() -> float:
        spot = pane.rect().center() + QPoint(*rng.integers(-60, 60, 2).tolist())
        keys = Qt.KeyboardModifier.AltModifier if rng.random() < 0.4 else Qt.KeyboardModifier.NoModifier
        send(QTest.mousePress, Qt.MouseButton.LeftButton, keys, spot)
        for step in range(1, 6):
            send(QTest.mouseMove, spot + QPoint(3 * step, step))
        return send(QTest.mouseRelease, Qt.MouseButton.LeftButton, keys, spot + QPoint(15, 5))

    strokes = 1000 * np.array([stroke() for _ in range(500)])
    print("each hundred strokes end in", np.median(strokes.reshape(5, -1), axis=1).round(1), "ms")
    print(f"99 % of {len(events)} events are drawn within {1000 * np.percentile(events, 99):.1f} ms")
    drafts = []
    here = ViewFrame("left", window.editor.state.view.frame)
    for index in range(5):
        QTest.qWait(1500)
        QTest.mouseClick(pane, Qt.MouseButton.LeftButton, pos=pane.rect().center() + QPoint(90, 25 * index))
        drafts.append(seconds(lambda: wait(lambda: here in window.editor.results.fills)))
    print(f"a draft follows an edit in {np.median(drafts):.2f} s, at worst {max(drafts):.2f}")
    window.editor.live.stop()


def main(scratch: Path) -> None:
    os.environ.update(TWINPLATE_CACHE=str(scratch / "cache"), TWINPLATE_HOME=str(scratch / "home"))
    starts = [until_shown() for _ in range(3)]
    print(f"the window is up in {np.median(starts):.2f} s")
    folder = Path(sys.argv[1]) if sys.argv[1:] else scratch
    if not (folder / "shot").exists():
        Demo((1920, 1080), 100).write(folder)
    shot = twinplate.open_shot(folder / "shot")
    with twinplate.Runner(processes=True).job(scene := Scene(twinplate.Project(shot.footage))) as job:
        clusters = track_and_cluster(job, scene)
    print(f"{len(clusters.tracks)} tracks")
    application = QApplication([])
    dress(application)
    window = Window()
    window.show()
    window.editor.workers.warm_up()
    window.editor.document.open(replace(scene.project, clusters=clusters), shot)
    playback(window)
    painting(window)
    window.display.memory.setValue(400)
    window.editor.viewer.camera.look(window.editor.viewer.camera.centre, 1)
    held = []
    window.editor.playback.play(1)
    wait(
        lambda: (
            held.append(window.editor.frame_cache.held.currsize) or window.editor.state.view.frame == shot.frames[-1]
        )
    )
    print(f"set to 400 MB, the frame cache held at most {max(held) / 2**20:.0f} MB")
    window.shut_down()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
