"""Being killed, and having files pulled away, in the middle of the work."""

import os
import random
import shutil
import subprocess
import sys
import time

import numpy as np
import psutil
import pytest
from footage import pan, read_image, square, write_image, write_movie, write_sequence

import twinplate
from twinplate import Fault, Project, Runner, load_project, open_shot, save_project
from twinplate.core.document.edits import imported_mask

KILLS = int(os.environ.get("TWINPLATE_KILLS", 6))
SAVING_AND_RENDERING = """
import sys, twinplate
if __name__ == "__main__":
    project = twinplate.load_project("a.twinplate")
    def save(stage, done, total):
        twinplate.save_project(project, "a.twinplate")
        if done == 1:
            print(flush=True)
    twinplate.render(project, "out/", "out.mkv", runner=twinplate.Runner(2, save, processes=True))
"""


@pytest.fixture
def job(tmp_path, monkeypatch):
    """A saved project in the working folder, and what it should give."""
    monkeypatch.chdir(tmp_path)
    write_sequence(tmp_path / "shot/{}.png", frames := pan(12, 96, 128, speed=2))
    mask, shot = write_image(tmp_path / "mask.png", square(96, 128, 50, 35, 24)), open_shot("shot")
    save_project(Project(shot.footage, masks=(imported_mask(mask, shot),)), "a.twinplate")
    return twinplate.clean(frames, square(96, 128, 50, 35, 24))


def rendered(folder):
    return {int(file.stem) - 1001: read_image(file) for file in folder.glob("[!.]*")}


def when(stage_wanted, action):
    return Runner(progress=lambda stage, done, total: action() if (stage, done) == (stage_wanted, 2) else None)


def is_alive(process):
    """An orphan may stay a zombie for long, where nothing reaps it."""
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_a_kill_at_any_moment_loses_no_project_and_leaves_no_half_written_frame(job, tmp_path):
    rng, saved = random.Random(0), (tmp_path / "a.twinplate").read_bytes()
    (tmp_path / "work.py").write_text(SAVING_AND_RENDERING)
    for round_ in range(KILLS):
        if round_ % 2 == 0:  # Every other run picks up whatever the last one left.
            for folder in (".cache", "out"):
                shutil.rmtree(folder, ignore_errors=True)
        with psutil.Popen([sys.executable, "work.py"], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as child:
            for _ in range(rng.randint(1, 5)):  # Into one of the stages, and a little further.
                child.stdout.readline()
            workers = child.children(recursive=True)
            time.sleep(rng.uniform(0, 0.05))
            for process in [child, *workers][: rng.choice([1, 9])]:
                process.kill()
        deadline = time.monotonic() + 10
        while any(map(is_alive, workers)) and time.monotonic() < deadline:
            time.sleep(0.02)
        assert not any(map(is_alive, workers))
        assert (tmp_path / "a.twinplate").read_bytes() == saved
        assert all(np.array_equal(frame, job[index]) for index, frame in rendered(tmp_path / "out").items())
        assert not (tmp_path / "out.mkv").exists() or len(open_shot("out.mkv").frames) == len(job)
    twinplate.render(load_project("a.twinplate"), "out/")
    assert np.array_equal([frame for _, frame in sorted(rendered(tmp_path / "out").items())], job)


def test_what_a_killed_process_left_half_written_is_swept_up(job, tmp_path):
    dying = "from twinplate.core.files import *\nwith atomic(Path('out/a')) as draft: draft.touch(); os._exit(0)"
    subprocess.run([sys.executable, "-c", dying], check=True)
    assert len(list((tmp_path / "out").iterdir())) == 1
    twinplate.render("a.twinplate", "out/")
    assert len(list((tmp_path / "out").iterdir())) == len(job)


@pytest.mark.parametrize("stage", ["Measuring motion", "Writing frames"])
def test_the_cache_may_be_deleted_in_mid_job(job, tmp_path, stage):
    twinplate.render("a.twinplate", "out/", runner=when(stage, lambda: shutil.rmtree(".cache", ignore_errors=True)))
    assert np.array_equal([frame for _, frame in sorted(rendered(tmp_path / "out").items())], job)


def test_footage_that_changes_in_mid_job_is_named_and_the_next_run_is_right(job, tmp_path):
    frames = pan(12, 96, 128, speed=2, seed=1)
    with pytest.raises(Fault, match=r"\.png changed during the render"):
        twinplate.render("a.twinplate", "out/", runner=when("Writing frames", lambda: replace_all(tmp_path, frames)))
    twinplate.render("a.twinplate", "out/")
    wanted = twinplate.clean(frames, square(96, 128, 50, 35, 24))
    assert np.array_equal([frame for _, frame in sorted(rendered(tmp_path / "out").items())], wanted)


def replace_all(folder, frames):
    for file in write_sequence(folder / "new/{}.png", frames):
        file.replace(folder / "shot" / file.name)


def test_footage_that_goes_in_mid_job_is_named(job):
    with pytest.raises(Fault, match=r"Cannot read .*shot.10"):
        twinplate.render("a.twinplate", "out/", runner=when("Measuring motion", lambda: shutil.rmtree("shot")))


def test_a_movie_that_is_replaced_in_mid_job_is_read_afresh_by_the_next_run(tmp_path):
    old, new = (
        write_movie(tmp_path / f"{level}.mkv", np.full((24, 48, 64, 3), level, np.uint8)) for level in (50, 200)
    )
    with pytest.raises(Fault, match="changed during the render"):
        twinplate.clean(old, square(), tmp_path / "out/##.png", runner=when("Reading masks", lambda: new.replace(old)))
    twinplate.clean(old, square(), tmp_path / "out/##.png")
    assert min(read_image(file).min() for file in (tmp_path / "out").iterdir()) > 195
