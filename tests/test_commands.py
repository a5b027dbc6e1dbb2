import json
import os
import subprocess
import sys
from typing import get_args

import numpy as np
import pytest
from footage import pan, read_image, run, square, write_movie, write_sequence

from twinplate import Runner, load_project
from twinplate.app.cli import options
from twinplate.app.cli.demo import run_demo
from twinplate.app.shell import system_libraries
from twinplate.core.document.model import Codec
from twinplate.core.errors import Fault
from twinplate.core.media.layouts import Layout
from twinplate.resources.demo import Demo


@pytest.fixture
def job(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for view, start in (("left", 0), ("right", 3)):
        write_sequence(tmp_path / f"shot/{view}/{{}}.png", pan(8, 96, 128, start=start))
        write_sequence(tmp_path / f"mask/{view}/{{}}.png", [square(96, 128, 50, 30, 30)] * 8)
    return tmp_path


def python(code, **options):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=False, **options)


def test_info(job):
    facts = json.loads(run("info", "shot/%V/%04d.png", "--json").stdout)
    expected = {
        "views": ["left", "right"],
        "first": 1001,
        "last": 1008,
        "width": 128,
        "height": 96,
        "bit_depth": 8,
        "fps": None,
    }
    assert expected.items() <= facts.items()
    assert "fps          25" in run("info", write_movie(job / "a.mkv", pan())).stdout


def test_clean_writes_the_frames_asked_for_and_nothing_else(job):
    words = "clean", "shot/left", "--right", "shot/right", "--mask", "mask", "-o", "out/%v/a.#####.png"
    for _ in range(2):
        assert run(*words, "--frames", "1002-1006x4", "--workers", 1).exit_code == 0
    written = sorted(file.relative_to(job / "out").as_posix() for file in (job / "out").rglob("*") if file.is_file())
    assert written == [f"{eye}/a.0{frame}.png" for eye in "lr" for frame in (1002, 1006)]


def test_track_cluster_and_roto_need_no_qt(job):
    result = python(
        "import sys; sys.modules['PyQt6'] = None\n"
        "from twinplate.app.cli.commands import main\n"
        "for line in ('track shot -o t.npz', 'cluster t.npz --clusters 3 -o labels',\n"
        " 'roto shot --key 1004=mask/left/1004.png --method affine -o roto/%V/####.png',\n"
        " 'clean shot --mask roto -o clean'):\n"
        "    main(line.split(), standalone_mode=False)"
    )
    assert result.returncode == 0, result.stderr
    assert set(np.load("labels/t.npy")) == {0, 1, 2}
    assert np.abs(read_image("roto/right/1005.png")[..., 0] - square(96, 128, 43, 30, 30).astype(int)).max() < 60
    assert (job / "clean/right/1008.png").exists()


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("info nothing.mov", "nothing.mov does not exist"),
        ("info shot/left/x####.png", "No file matches"),
        ("nothing.twinplate", "Cannot read nothing.twinplate"),
        ("claen shot", "No such command"),
        ("clean shot --mask mask -o shot", "is source footage"),
        ("clean shot --mask mask -o mask/%V/####.png", "is source footage"),
        ("clean shot --mask mask -o link/%V/%04d.png", "is source footage"),
        ("roto shot --key 1001=mask/left/1001.png -o mask/%V/####.png", "is source footage"),
        ("track shot -o shot/left/1001.png", "is source footage"),
        ("clean shot --mask mask -o one.png", "Put #### in its name"),
        ("clean shot --mask mask -o out/####.xyz", "suffix must be one of"),
        ("clean shot --mask mask -o out.mp4 --codec prores", "cannot hold prores"),
        ("clean shot --mask mask -o shot/left/1001.png/out/", "Cannot write"),
        ("clean shot --mask mask -o out --frames 1-5", "which has 1001-1008"),
        ("roto shot --key 1001 -o out", "not FRAME=FILE"),
        ("cluster shot/left/1001.png --clusters 2 -o out", "not a tracks file"),
    ],
)
def test_a_fault_is_a_sentence_and_changes_nothing(job, line, cause):
    (job / "link").symlink_to(job / "shot")
    before = {file: file.read_bytes() for file in job.glob("[sm]*/*/*")}
    result = run(*line.split())
    assert result.exit_code in (1, 2)
    assert cause in result.stderr
    assert before == {file: file.read_bytes() for file in job.glob("[sm]*/*/*")}


@pytest.mark.skipif(os.name != "posix", reason="needs a limit on file size")
@pytest.mark.parametrize("name", ["a.png", "a.exr", "a.tif", "a.dpx", "a.jpg", "a.mkv", "a.mov"])
def test_a_full_disk_is_named_and_the_earlier_render_survives(job, name):
    (job / "out").mkdir()
    (job / "out" / name).write_text("earlier")
    result = python(
        "import resource, twinplate\n"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000))\n"
        f"twinplate.render(twinplate.Project(twinplate.open_shot('shot').footage), 'out/{name}', frames='1001')"
    )
    assert f"Fault: Cannot write {job / 'out' / name}" in result.stderr
    assert "File too large" in result.stderr.splitlines()[-1]
    assert [file.read_text() for file in (job / "out").iterdir()] == ["earlier"]


def test_the_command_line_offers_what_the_core_does():
    offered = options.LAYOUTS, options.CODECS
    assert offered == tuple(map(get_args, (Layout, Codec)))


@pytest.mark.skipif(sys.platform != "linux", reason="other systems need no such libraries")
def test_a_missing_qt_library_is_named_with_its_install_line(monkeypatch):
    monkeypatch.setitem(system_libraries._ALWAYS, "libnone.so.9", "libnone9")
    with pytest.raises(Fault, match=r"apt-get install .*libnone9"):
        system_libraries.require_qt()


def test_the_demo_job(tmp_path):
    said = []
    demo = Demo((240, 135), 12)  # The same gesture is scored at a larger size in the window.
    run_demo(tmp_path, Runner(), said.append, demo, "auto")
    assert load_project(tmp_path / "demo.twinplate").masks[0].name == "Walker"
    assert len(list(tmp_path.glob("clean/*/*.png"))) == 2 * demo.length
    assert "dB PSNR from the true plate" in said[1]
