"""Movies that are cut short, and movies with awkward names."""

import os
import sys

import av
import numpy as np
import pytest
from footage import pan, run, square, write_image, write_movie
from movie_kit import noise_frame, rewrite, write_frames

import twinplate
from twinplate import Fault, open_shot
from twinplate.core.media.movie.reader import Movie

FRAMES = 20


def cut(path, share, unit=1):
    data = path.read_bytes()
    short = path.with_stem("cut")
    short.write_bytes(data[: int(len(data) * share) // unit * unit])
    return short


def write_noise(path, codec, pix_fmt="yuv420p"):
    return write_frames(path, [noise_frame(64, 48, pix_fmt, seed) for seed in range(FRAMES)], codec)


@pytest.mark.parametrize("share", [0.6, 0.93])
@pytest.mark.parametrize(
    ("name", "codec"),
    [
        ("a.avi", "mjpeg"),
        ("a.avi", "ffv1"),
        ("a.avi", "libx264"),
        ("a.mp4", "libx264"),
        ("a.mov", "mpeg4"),
        ("a.mkv", "ffv1"),
        ("a.wmv", "wmv2"),
        ("a.flv", "flv"),
        ("a.mxf", "mpeg2video"),
    ],
)
def test_a_movie_that_lacks_what_it_lists_is_refused(tmp_path, caplog, name, codec, share):
    whole = write_noise(tmp_path / name, codec, "yuvj420p" if codec == "mjpeg" else "yuv420p")
    assert len(open_shot(whole).frames) == FRAMES
    assert not caplog.text
    with pytest.raises(Fault, match=rf"cut\{whole.suffix} is cut short"):
        open_shot(cut(whole, share))


@pytest.mark.parametrize(
    ("name", "codec", "unit"),
    [
        ("a.ts", "libx264", 1),
        ("a.ts", "mpeg2video", 188),
        ("a.h264", "libx264", 1),
        ("a.mpg", "mpeg2video", 1),
        ("a.y4m", "rawvideo", 1),
    ],
)
def test_a_stream_that_lists_nothing_is_read_as_far_as_it_is_whole(tmp_path, caplog, name, codec, unit):
    whole = open_shot(write_noise(tmp_path / name, codec))
    assert len(whole.frames) == FRAMES
    assert not caplog.text
    short = open_shot(cut(tmp_path / name, 0.63, unit))
    assert "cut short" in caplog.text
    assert 5 < len(short.frames) < FRAMES
    assert all(np.array_equal(short.read("main", frame), whole.read("main", frame)) for frame in short.frames)


def test_an_interrupted_live_recording_is_read_with_a_warning(tmp_path, caplog):
    with av.open(tmp_path / "a.mkv", "w", container_options={"live": "1"}) as movie:
        stream = movie.add_stream("ffv1", 25, width=64, height=48)
        for seed in range(FRAMES):
            movie.mux(stream.encode(noise_frame(64, 48, "yuv420p", seed)))
    assert len(open_shot(tmp_path / "a.mkv").frames) == FRAMES
    assert not caplog.text
    assert 5 < len(open_shot(cut(tmp_path / "a.mkv", 0.63)).frames) < FRAMES
    assert "cut short" in caplog.text


def test_workers_do_not_repeat_a_warning(tmp_path, capfd):
    source = cut(write_noise(tmp_path / "a.ts", "mpeg2video"), 0.63)
    mask = write_image(tmp_path / "mask.png", 0 * square())
    result = run("clean", source, "--mask", mask, "-o", tmp_path / "out/#.png", "--workers", 1)
    assert (result.stderr + capfd.readouterr().err).count("cut short") == 1


@pytest.mark.parametrize("name", ["a.mp4", "a.avi", "a.mkv"])
def test_data_that_a_camera_appends_is_no_damage(tmp_path, caplog, name):
    path = write_noise(tmp_path / name, "mpeg4")
    path.write_bytes(path.read_bytes() + b"\x7fmaker's own notes" * 9)
    assert len(open_shot(path).frames) == FRAMES
    assert not caplog.text


NAMES = ["100% done", "take%d", "50%20 off?#1", "été 日本"]
if sys.platform == "linux":
    NAMES += ["concat:a|b", "12:30:05", os.fsdecode(b"caf\xe9")]


@pytest.mark.parametrize("suffix", [".mp4", ".mjpeg"])
@pytest.mark.parametrize("name", NAMES)
def test_a_name_means_nothing_to_ffmpeg(tmp_path, monkeypatch, name, suffix):
    monkeypatch.chdir(tmp_path)
    (tmp_path / name).mkdir()
    plain = write_movie(tmp_path / f"a{suffix}", pan(3), "mjpeg", "yuvj420p", sound="aac" if suffix == ".mp4" else None)
    plain.rename(f"{name}{suffix}")
    assert len(Movie(str(rewrite(f"{name}{suffix}", tmp_path / name / f"{name}{suffix}"))).frames) == 3


def test_a_movie_with_such_a_name_is_cleaned(tmp_path):
    name = "".join(NAMES[-2:]) + " 100%.mkv"
    source = write_movie(tmp_path / "a.mkv", pan(3)).rename(tmp_path / name)
    twinplate.clean(source, square(), tmp_path / "out")
    assert len(open_shot(tmp_path / "out" / name).frames) == 3
