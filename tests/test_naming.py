import json
import re
import unicodedata

import numpy as np
import pytest
from footage import pan, read_image, run, square, write_image, write_movie, write_sequence
from hypothesis import given
from hypothesis import strategies as st

import twinplate
from twinplate import Fault, open_shot
from twinplate.core.media.naming import describe, parse_frames
from twinplate.core.media.patterns import Pattern

FRAMES = pan(4, 8, 12)


@pytest.mark.parametrize(
    "name",
    [
        "sh010_v002.left.{:04}.exr",
        "frame{}.png",
        "{:06}.PNG",
        "prise été 2 ({}).tif",
        "镜头_{:04}.dpx",
        "take #2 100% {:04}.png",
        "img_{:04}_cam2.png",
        unicodedata.normalize("NFD", "café.{}.png"),
    ],
)
def test_any_frame_or_the_folder_opens_a_sequence_that_crosses_1000(tmp_path, name):
    folder = tmp_path / "day #1"
    files = write_sequence(folder / name, FRAMES.astype(np.float16) if name.endswith("exr") else FRAMES, 998)
    for stray in ("Thumbs.db", f"._{files[0].name}", ".DS_Store", "notes.txt"):
        (folder / stray).write_bytes(b"junk")
    for path in (folder, files[0], files[-1]):
        shot = open_shot(path)
        assert shot.frames == range(998, 1002)
        assert np.array_equal(shot.read("main", 1000), FRAMES[2])


@pytest.mark.parametrize(
    "pattern",
    ["a.####.png", "a.%04d.png", "a.#.png", "a.%d.png", "a.@@@@.png", "a.@.png", "a.$F4.png", "a.${F}.png", "a.*.png"],
)
def test_patterns(tmp_path, pattern):
    write_sequence(tmp_path / "a.{:04}.png", FRAMES, 7)
    assert open_shot(tmp_path / pattern).frames == range(7, 11)


def test_the_frame_may_be_in_a_folder_name(tmp_path):
    write_sequence(tmp_path / "f{:03}/beauty.png", FRAMES, 1)
    assert open_shot(tmp_path / "f###/beauty.png").frames == range(1, 5)


@pytest.mark.parametrize(
    ("left", "right", "given"),
    [
        ("left/{}.png", "right/{}.png", ""),
        ("left/{}.png", "right/{}.png", "%V/####.png"),
        ("Left/{}.png", "Right/{}.png", "%V/####.png"),
        ("left/a_left.{}.png", "right/a_right.{}.png", "right/a_right.1002.png"),
        ("s_l.{}.png", "s_r.{}.png", "s_%v.####.png"),
        ("s_L_{}.png", "s_R_{}.png", ""),
        ("s.left.{}.png", "s.right.{}.png", "s.right.1001.png"),
    ],
)
def test_eyes_are_found_by_name(tmp_path, left, right, given):
    write_sequence(tmp_path / left, FRAMES)
    write_sequence(tmp_path / right, 255 - FRAMES)
    shot = open_shot(tmp_path / given)
    assert np.array_equal(shot.read("left", 1001), FRAMES[0])
    assert np.array_equal(shot.read("right", 1001), 255 - FRAMES[0])


def test_a_gap_and_an_ambiguity_are_named(tmp_path):
    files = write_sequence(tmp_path / "a.{}.png", FRAMES)
    write_sequence(tmp_path / "b.{}.png", FRAMES)
    with pytest.raises(Fault, match=r"more than one shot \(a.####.png, b.####.png\)"):
        open_shot(tmp_path)
    files[2].unlink()
    with pytest.raises(Fault, match="gap: no file for frame 1003"):
        open_shot(files[0])


def test_versions_are_not_frames(tmp_path):
    files = write_sequence(tmp_path / "plate_v{:03}.png", FRAMES, 1)
    assert len(open_shot(files[1]).frames) == 1


def test_eyes_that_do_not_match_are_named(tmp_path):
    write_sequence(tmp_path / "left/{}.png", FRAMES)
    with pytest.raises(Fault, match="right eye is missing"):
        open_shot(tmp_path / "%V/####.png")
    write_sequence(tmp_path / "right/{}.png", FRAMES[:3])
    with pytest.raises(Fault, match=r"differ in length.*1001-1004.*1001-1003"):
        open_shot(tmp_path)
    write_sequence(tmp_path / "right/{}.png", FRAMES[:, :6])
    with pytest.raises(Fault, match=r"differ in size.*12x8.*12x6"):
        open_shot(tmp_path)


def test_swap_and_slip(tmp_path):
    for name, frames in (("a.mkv", FRAMES), ("b.mkv", 255 - FRAMES)):
        write_movie(tmp_path / name, frames, pix_fmt="bgr0")
    shot = open_shot(tmp_path / "a.mkv", tmp_path / "b.mkv", swap=True, slip=1)
    assert shot.frames == range(1, 4)
    assert np.array_equal(shot.read("left", 1), 255 - FRAMES[0])
    assert np.array_equal(shot.read("right", 1), FRAMES[1])


def test_a_frame_past_the_limit_is_refused_from_its_header(tmp_path):
    assert open_shot(write_image(tmp_path / "wide.png", np.zeros((1, 16384), np.uint8))).size == (16384, 1)
    with pytest.raises(Fault, match="16385x1 pixels, and the limit is 16384"):
        open_shot(write_image(tmp_path / "wider.png", np.zeros((1, 16385), np.uint8)))


@given(st.sets(st.integers(-15, 15), min_size=1, max_size=6))
def test_described_frames_parse_back(frames):
    assert parse_frames(describe(sorted(frames)), range(-15, 16)) == sorted(frames)


@given(st.text("0123456789-x,; \u2013a", max_size=12))
def test_a_frame_range_is_inside_the_shot_or_refused(text):
    try:
        assert set(parse_frames(text, range(2, 50))) <= set(range(2, 50))
    except Fault as fault:
        assert "rame" in str(fault)


@given(st.text("ab ._-é", max_size=5), st.integers(1, 6), st.integers(0, 10**6))
def test_each_hash_is_one_digit(head, padding, frame):
    name = Pattern.parse(f"/nowhere/x{head}{'#' * padding}.png").file(frame).name
    assert name == f"x{head}{str(frame).zfill(padding)}.png"


@pytest.mark.parametrize("name", ["f.{:04}.png", "{}.png", "f_{:03}_beauty.png", "f-{:04}.png", "f{:04}.png"])
def test_frames_run_on_through_zero(tmp_path, name):
    files = write_sequence(tmp_path / name, FRAMES, -2)
    for path in (tmp_path, files[0], files[-1], tmp_path / re.sub("{.*}", "####", name)):
        shot = open_shot(path)
        assert shot.frames == range(-2, 2)
        assert np.array_equal(shot.read("main", -2), FRAMES[0])


@pytest.mark.parametrize(
    ("name", "first"), [("f.{:04}.png", -9), ("f-{:04}.png", 1), ("f - {}.png", 1), ("f_-{:04}.png", 0)]
)
def test_a_hyphen_is_a_minus_only_after_a_separator(tmp_path, name, first):
    write_sequence(tmp_path / name, FRAMES, first)
    assert open_shot(tmp_path).frames == range(first, first + 4)


def test_negative_frames_are_masked_chosen_and_written(tmp_path):
    write_sequence(tmp_path / "in/f.{:04}.png", pan(4), -3)
    write_image(tmp_path / "m/m.-002.png", square())
    plate = write_image(tmp_path / "plate.png", pan(4)[1])
    choices = "--frames", "-3--2,0", "--plate", f"-2={plate}", "--workers", 1
    done = run("clean", tmp_path / "in", "--mask", tmp_path / "m", "-o", tmp_path / "out", *choices)
    assert "masks only frames -2;" in done.stderr
    assert sorted(file.name for file in (tmp_path / "out").iterdir()) == ["f.-002.png", "f.-003.png", "f.0000.png"]
    assert np.array_equal(read_image(tmp_path / "out/f.-002.png"), pan(4)[1])


@pytest.mark.parametrize("name", ["50%v2", "100%Visible", "take ##", "50%d", "a@@b", "$F4", "a*", "caf\udce9"])
def test_a_real_folder_is_used_as_it_is_named(tmp_path, name, caplog):
    caplog.set_level("ERROR", "twinplate")  # Warnings name the folder, and pytest-xdist can carry only UTF-8.
    folder = tmp_path / name
    for view in ("left", "right"):
        write_sequence(tmp_path / f"plain/{view}/{{}}.png", pan(2))
    write_image(tmp_path / "plain/mask.png", square())
    (tmp_path / "plain").rename(folder)
    for out in ("out/%V/####.exr", "folder", "both.mkv"):
        twinplate.clean(folder / "%V/####.png", folder / "mask.png", folder / out, mask_eye="both")
        assert open_shot(folder / out).views == ("left", "right")
    assert [path.name for path in tmp_path.glob("[!.]*")] == [name]


def test_a_source_keeps_its_own_name_though_that_looks_like_a_pattern(tmp_path):
    files = write_sequence(tmp_path / "in/50%v2.{}.png", FRAMES)
    twinplate.clean(tmp_path / "in", np.zeros((8, 12), bool), tmp_path / "out")
    assert sorted(file.name for file in (tmp_path / "out").iterdir()) == [file.name for file in files]


@pytest.mark.parametrize(
    ("typed", "written"),
    [("b.@@@@.tif", "b.0007.tif"), ("b.$F3.tif", "b.007.tif"), ("b.*.tif", "b.0007.tif"), ("*.tif", "a.0007.tif")],
)
def test_patterns_for_output(tmp_path, typed, written):
    write_sequence(tmp_path / "a.{:04}.png", FRAMES[:1], 7)
    twinplate.clean(tmp_path / "a.####.png", np.zeros((8, 12), bool), tmp_path / "logo@2x" / typed)
    assert [file.name for file in (tmp_path / "logo@2x").iterdir()] == [written]


def test_a_star_picks_one_sequence_of_a_folder_even_if_the_shell_expands_it(tmp_path):
    files = write_sequence(tmp_path / "a.{}.png", FRAMES)
    write_sequence(tmp_path / "a.{}.tif", FRAMES[:2])
    assert len(open_shot(tmp_path / "*.png").frames) == 4
    assert json.loads(run("info", *files, "--json").output)["last"] == 1004
    assert run("info", *files[:3]).exit_code == 2
    with pytest.raises(Fault, match=r"No file matches .*\*\.exr"):
        open_shot(tmp_path / "*.exr")
