"""Tracking and clustering 100 stereo HD frames of the demo scene, and then splitting in the window.

    xvfb-run python benchmarks/tracking.py

A yardstick is one thread reading a frame, running one stock DIS flow on it and writing it.
"""

import os
import statistics
import sys
import tempfile
import threading
import time
from pathlib import Path

import cv2
import numpy as np
import psutil
from msgspec.structs import replace

import twinplate
from twinplate.core.pipeline.scene import Scene
from twinplate.core.pipeline.tracking import track_and_cluster
from twinplate.resources.demo import Demo


def yardstick(folder: Path) -> float:
    cv2.setNumThreads(1)
    flow = cv2.DISOpticalFlow_create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    files = sorted(folder.iterdir())[:9]
    previous = cv2.imread(str(files[0]), cv2.IMREAD_GRAYSCALE)
    times = []
    for file in files[1:]:
        start = time.perf_counter()
        frame = cv2.imread(str(file))
        flow.calc(previous, previous := cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY), None)
        cv2.imencode(".png", frame)
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def watch_memory(peaks: list[float], done: threading.Event) -> None:
    me = psutil.Process()
    while not done.wait(0.1):
        usage = [process.memory_info() for process in (me, *me.children(recursive=True))]
        peaks.append(sum(one.rss - one.shared for one in usage) / 2**20)


def time_clicks(project: twinplate.Project, shot: twinplate.Shot) -> None:
    from PyQt6.QtTest import QTest
    from PyQt6.QtWidgets import QApplication

    from twinplate.app.shell.launch import dress
    from twinplate.app.shell.window import Window

    dress(application := QApplication([]))
    window = Window()
    window.show()
    window.editor.document.open(project, shot)
    window.editor.state.go_to(shot.frames[40])
    QTest.qWait(3000)
    times = {"split": [], "merge": []}
    for name in ["split"] * 8 + ["merge"] * 8:
        clusters = window.editor.state.project.clusters
        start = time.perf_counter()
        if name == "split":
            window.editor.viewer.intents.split.emit(int(np.argmax(clusters.sizes)))
        else:
            window.editor.viewer.intents.merged.emit(clusters.numbers[-2:])
        application.processEvents()
        times[name].append(1000 * (time.perf_counter() - start))
        QTest.qWait(400)
    print(", ".join(f"a {name} is drawn in {statistics.median(ms):.1f} ms" for name, ms in times.items()))
    window.shut_down()


def main(scratch: Path) -> None:
    os.environ.update(TWINPLATE_CACHE=str(scratch / "cache"), TWINPLATE_HOME=str(scratch / "home"))
    folder = Path(sys.argv[1]) if sys.argv[1:] else scratch
    if not (folder / "shot").exists():
        Demo((1920, 1080), 100).write(folder)
    shot = twinplate.open_shot(folder / "shot")
    peaks = []
    done = threading.Event()
    scene = Scene(twinplate.Project(shot.footage))
    threading.Thread(target=watch_memory, args=(peaks, done), daemon=True).start()
    start = time.perf_counter()
    with twinplate.Runner(processes=True).job(scene) as job:
        clusters = track_and_cluster(job, scene)
        done.set()
    seconds = time.perf_counter() - start
    yards = seconds / 200 / yardstick(folder / "shot/left")
    print(
        f"{len(clusters.tracks)} tracks in {seconds:.1f} s: {yards:.2f} yardsticks a frame and eye, {max(peaks):.0f} MB"
    )
    time_clicks(replace(scene.project, clusters=clusters), shot)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
