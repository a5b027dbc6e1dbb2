"""Each command's time and memory by length, size and depth, beside its floor: the bare reads and writes.

    python benchmarks/scaling.py lengths | sizes | workers | edit

The footage is a hand-held pan over the demo's street, crossed by a textured block that is the thing to remove.
"""

import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import cv2
import numpy as np
import OpenImageIO as oiio
import psutil

from twinplate.core.jobs.machine_limits import usable_cores
from twinplate.core.media.still.picture import Still
from twinplate.core.media.still.writer import write_still
from twinplate.resources.demo import Demo

SMALL = (480, 270)
SD = (960, 540)
HD = (1920, 1080)
UHD = (3840, 2160)
COMMANDS = {
    "clean": "clean shot --mask mask -o out",
    "remove": "remove shot --mask mask -o out",
    "roto": "roto shot --key 1001=key.png -o out",
    "track": "track shot -o tracks.npz",
    "stabilise": "stabilise shot -o out",
    "background": "background shot -o out",
}


def film(size: tuple[int, int], count: int, views: str = "main", hole: float = 0.04, suffix: str = "png") -> None:
    """Into ./shot and ./mask. `hole` is a share of the frame."""
    street = cv2.resize(Demo(HD).truth("left", 1001).plate, None, fx=size[0] / 1600, fy=size[0] / 1600)
    width, height = size
    side = round((hole * width * height / 2) ** 0.5)
    block = cv2.resize(street[::-1, ::-1, ::-1], (side, 2 * side), interpolation=cv2.INTER_AREA)[: height - 20]

    def write(index: int) -> None:
        for eye, view in enumerate(views.split()):
            shake = np.random.default_rng(index).normal(0, width / 1000, 2)
            x, y = shake + width * np.array((0.08 + 0.06 * np.sin(index / 40) + 0.005 * eye, 0.04))
            frame = cv2.warpAffine(street, np.array([[1, 0, -x], [0, 1, -y]]), size)
            left = round((0.5 + 0.4 * np.sin(index / 25) - 0.02 * eye) * (width - side))
            mask = 0 * frame[..., :1]
            place = np.s_[height - 10 - len(block) : height - 10, left : left + side]
            frame[place] = block
            mask[place] = 255
            frame = (frame / np.float32(255)) ** 2.2 if suffix == "exr" else frame
            write_still(Still.of(frame), Path(f"shot/{view}/{1001 + index}.{suffix}".replace("main/", "")))
            write_still(Still.of(mask), Path(f"mask/{view}/{1001 + index}.png".replace("main/", "")))
            if not index + eye:
                write_still(Still.of(mask), Path("key.png"))

    for old in [*Path("shot").rglob("*.*"), *Path("mask").rglob("*.*")]:
        old.unlink()
    with ThreadPoolExecutor(usable_cores()) as pool:
        list(pool.map(write, range(count)))


def floor() -> float:
    """Seconds for all cores to read and write the shot, from a sample of it."""
    files = sorted(Path("shot").rglob("*.*"))
    start = time.perf_counter()
    oiio.attribute("threads", 1)
    oiio.attribute("exr_threads", -1)
    for file in files[:4]:
        write_still(Still.of(oiio.ImageInput.open(str(file)).read_image("unknown")), Path(f"copy{file.suffix}"))
    return (time.perf_counter() - start) / 4 * len(files) / usable_cores()


def run(words: str, cache: str = "") -> tuple[float, float]:
    """Seconds, and the peak of private memory in MB with all workers."""
    with tempfile.TemporaryDirectory() as empty:
        environment = os.environ | {"TWINPLATE_CACHE": cache or empty}
        start = time.perf_counter()
        peak = 0
        command = [sys.executable, "-m", "twinplate", *words.split()]
        child = psutil.Popen(command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        while child.poll() is None:
            with suppress(psutil.Error):
                usage = [process.memory_info() for process in (child, *child.children(recursive=True))]
                peak = max(peak, sum(one.rss - one.shared for one in usage))
            time.sleep(0.05)
        assert child.returncode == 0, words
        return time.perf_counter() - start, peak / 2**20


def lengths() -> None:
    results = {name: [] for name in list(COMMANDS)[:5]}
    for count in (40, 400):
        film(SMALL, count)
        for name, runs in results.items():
            runs.append(run(COMMANDS[name]))
    for name, (short, long) in results.items():
        time_ratio, memory_ratio = np.divide(long, short)
        print(f"{name:10} {short[0]:.1f} s, {short[1]:.0f} MB; tenfold: x{time_ratio:.1f}, x{memory_ratio:.2f}")


def sizes() -> None:
    for size, count, views, hole, suffix, names in (
        (HD, 24, "main", 0.04, "png", list(COMMANDS)),
        (HD, 24, "main", 0.004, "png", ["clean"]),
        (HD, 24, "main", 0.2, "png", ["clean"]),
        (UHD, 8, "left right", 0.04, "exr", list(COMMANDS)[:5]),
    ):
        film(size, count, views, hole, suffix)
        bare = floor()
        pictures = count * len(views.split())
        for name in names:
            seconds, memory = run(COMMANDS[name])
            cost = f"{seconds / pictures:.2f} s a picture, x{seconds / bare:.1f} the floor, {memory:.0f} MB"
            print(f"{name:10} {size} {suffix} hole {hole:.1%}: {cost}", flush=True)


def workers() -> None:
    film(HD, 60)
    one, two = (run(f"{COMMANDS['clean']} --workers {count}")[0] for count in (1, 2))
    print(f"one worker {one:.1f} s, two {two:.1f} s: x{one / two:.2f}")


def edit() -> None:
    film(HD, 100)
    first, _ = run(COMMANDS["clean"], "cache")
    for frame, pace in ((1050, "slow"), (1078, "quick")):
        cv2.imwrite(f"mask/{frame}.png", cv2.dilate(cv2.imread(f"mask/{frame}.png"), np.ones((15, 15))))
        again, _ = run(COMMANDS["clean"], "cache")
        print(f"first {first:.1f} s, after an edit where the object is {pace} {again:.1f} s: {again / first:.2f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        {"lengths": lengths, "sizes": sizes, "workers": workers, "edit": edit}[sys.argv[1]]()
