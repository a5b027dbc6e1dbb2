"""A real Dask scheduler with worker processes on loopback; and chunks, as a studio's farm manager runs them."""

import json
import math
import socket
import subprocess
import sys
import time
from concurrent.futures import CancelledError

import numpy as np
import pytest
from footage import pan, run, square, write_image, write_sequence

import twinplate
from twinplate import Fault, Project, Runner, open_shot, save_project
from twinplate.core.document.edits import imported_mask
from twinplate.core.jobs import machine_limits, workers
from twinplate.core.jobs.cache import Cache
from twinplate.core.jobs.farm import Farm
from twinplate.core.jobs.scheduler import Scheduler

MASK = square(96, 128, 50, 35, 24)


def frames_in(path):
    shot = open_shot(path)
    return np.array([shot.read("main", frame) for frame in shot.frames])


@pytest.fixture
def job(tmp_path):
    """A saved project, and the frames that a single run makes of it with a cache of its own."""
    write_sequence(tmp_path / "shot/{}.png", frames := pan(24, 96, 128, speed=1))
    shot = open_shot(tmp_path / "shot")
    mask = imported_mask(write_image(tmp_path / "mask.png", MASK), shot)
    save_project(Project(shot.footage, masks=(mask,)), tmp_path / "a.twinplate")
    return tmp_path / "a.twinplate", twinplate.clean(frames, MASK)


@pytest.fixture
def farm(tmp_path):
    """The scheduler's address, and its process and those of its two workers."""
    from distributed import Client

    def start(*words):
        words = sys.executable, "-m", "dask", *words, "--host", "127.0.0.1", "--scheduler-file", tmp_path / "farm.json"
        return subprocess.Popen(
            [*words, "--no-dashboard", "--dashboard-address", "127.0.0.1:0"], stderr=subprocess.DEVNULL
        )

    processes = [start("scheduler", "--port", "0"), *(start("worker", "--nthreads", "1", "--no-nanny") for _ in "ab")]
    try:
        with Client(scheduler_file=tmp_path / "farm.json", timeout=60) as client:
            client.wait_for_workers(2, timeout=60)
        yield json.loads((tmp_path / "farm.json").read_text())["address"], processes
    finally:
        for process in processes:
            process.kill()
            process.wait()


def killing(process):
    return lambda stage, done, total: process.kill() if (stage, done) == ("Writing frames", 3) else None


def test_a_farm_gives_the_same_pixels_though_a_worker_dies_and_a_lost_scheduler_is_named(job, farm, tmp_path):
    (project, expected), (address, processes) = job, farm
    twinplate.render(project, tmp_path / "out", runner=Runner(progress=killing(processes[1]), scheduler=address))
    assert processes[1].poll()
    assert np.array_equal(frames_in(tmp_path / "out"), expected)
    assert "is source footage" in run("render", project, "-o", tmp_path / "shot", "--scheduler", address).stderr
    with pytest.raises(Fault, match=f"{address} is gone"):
        twinplate.render(project, tmp_path / "again", runner=Runner(progress=killing(processes[0]), scheduler=address))


def test_the_window_fills_on_a_farm(on_pan, farm):
    on_pan.press("R")
    on_pan.drag((40, 30), (69, 59))
    on_pan.answer(farm[0])
    on_pan.run("on a farm")
    on_pan.wait(lambda: farm[0] in on_pan.window.workspace.status.currentMessage())
    on_pan.fill()
    assert {on_pan.window.editor.results.state_of(frame) for frame in on_pan.state.shot.frames} == {"done"}


def test_an_unreachable_scheduler_is_named(job, tmp_path):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unused.getsockname()[1]}"
        result = run("render", job[0], "-o", tmp_path / "out", "--scheduler", address)
    assert result.exit_code == 1
    assert f"Cannot reach the scheduler {address}" in result.stderr


def test_chunks_run_at_once_on_one_cache_and_give_the_pixels_of_a_single_run(job, tmp_path):
    command = sys.executable, "-m", "twinplate", "render", job[0], "-o", tmp_path / "out", "--workers", "1", "--frames"
    chunks = [
        subprocess.Popen([*command, frames], stderr=subprocess.DEVNULL)
        for frames in ("1017-1024", "1001-1016x2", "1002-1016x2")
    ]
    assert [chunk.wait() for chunk in chunks] == [0, 0, 0]
    assert np.array_equal(frames_in(tmp_path / "out"), job[1])


def test_a_second_run_writes_only_what_is_missing_or_wrong(job, tmp_path):
    twinplate.render(job[0], tmp_path / "out", frames="1001-1010")
    files = [tmp_path / f"out/{frame}.png" for frame in (1001, 1002)]
    write_image(files[1], pan(1, 96, 128)[0])
    before = files[0].stat().st_ino
    twinplate.render(job[0], tmp_path / "out")
    assert files[0].stat().st_ino == before
    assert np.array_equal(frames_in(tmp_path / "out"), job[1])


def test_a_cache_that_is_far_too_small_costs_only_time(job, tmp_path, monkeypatch):
    monkeypatch.setenv("TWINPLATE_CACHE_GB", "0.002")
    monkeypatch.setattr("twinplate.core.jobs.scheduler.TRIM_SECONDS", 0.3)
    twinplate.render(job[0], tmp_path / "out")
    assert np.array_equal(frames_in(tmp_path / "out"), job[1])
    assert sum(file.stat().st_size for file in (tmp_path / ".cache").rglob("*") if file.is_file()) <= 0.002 * 2**30


def test_workers_follow_a_containers_limits(tmp_path, monkeypatch):
    monkeypatch.setattr(machine_limits, "GROUPS", tmp_path)
    monkeypatch.setattr(machine_limits, "MEMBERSHIP", tmp_path / "cgroup")
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(64), raising=False)
    (tmp_path / "job").mkdir()
    for name, text in {"cgroup": "0::/job", "cpu.max": "350000 100000", "job/cpu.max": "max 100000"}.items():
        (tmp_path / name).write_text(text + "\n")
    assert machine_limits.usable_cores() == 4
    (tmp_path / "job/memory.max").write_text(str(3 * 2**30))
    assert [machine_limits.usable_workers(pixels) for pixels in (10_000, 1920 * 1080, 4096 * 2160)] == [4, 3, 1]


def test_leaving_a_farm_ends_the_calls_that_were_on_it(farm):
    with Scheduler(None, lambda _: Farm(farm[0], Cache.default())) as scheduler:
        assert scheduler.count == 2
        for process in farm[1][1:]:
            process.kill()
        stranded = [scheduler.job(None).submit(math.isnan) for _ in range(4)]
        time.sleep(0.2)
        scheduler.switch(workers.threads)
        assert scheduler.job(None).result(lambda work: "here") == "here"
        for call in stranded:
            with pytest.raises(CancelledError):
                call.result(10)
