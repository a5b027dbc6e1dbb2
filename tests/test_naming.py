import unicodedata

import numpy as np
import pytest
from footage import pan, write_image, write_movie, write_sequence
from hypothesis import given
from hypothesis import strategies as st

from twinplate import Fault, open_shot
from twinplate.core.media.naming import Pattern, describe, parse_frames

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


@pytest.mark.parametrize("pattern", ["a.####.png", "a.%04d.png", "a.#.png", "a.%d.png"])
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


@given(st.sets(st.integers(0, 30), min_size=1, max_size=6))
def test_described_frames_parse_back(frames):
    assert parse_frames(describe(sorted(frames)), range(31)) == sorted(frames)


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
