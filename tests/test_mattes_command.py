"""`twinplate mattes`, and shapes wherever masks are taken."""

from xml.etree import ElementTree

import numpy as np
import pytest
from footage import pan, run, square, write_sequence
from shape_kit import circle, drawn, mask_of, overlap, shape

import twinplate
from twinplate import Fault

DISCS = np.array([drawn(mask_of(shape({0: circle(20 + 4 * t, 24, 12)}))) for t in range(6)], np.uint8)


@pytest.fixture
def job(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_sequence(tmp_path / "shot/{}.png", pan())
    write_sequence(tmp_path / "masks/{}.png", DISCS)
    twinplate.mattes("shot", "masks", "disc.nk")
    return tmp_path


def test_mattes_go_to_shapes_from_one_format_to_the_other_and_back(job):
    for mask, out, *more in (("disc.nk", "disc.fxs", "--frames", "1002-1004"), ("disc.fxs", "back/####.png")):
        assert run("mattes", "shot", "--mask", mask, "-o", out, "--workers", 1, *more).exit_code == 0
    root = ElementTree.parse("disc.fxs").getroot()
    assert [root.get(name) for name in ("sessionStartFrame", "workRangeStart", "workRangeEnd")] == [
        "1001",
        "1002",
        "1004",
    ]
    assert len(root.findall(".//Path")) == 1
    back = twinplate.open_shot("back")
    assert overlap(back.read("main", 1003)[..., 0], DISCS[2]) > 0.97
    assert not back.read("main", 1005).any()


def test_grow_and_feather_mean_the_same_for_pictures_and_for_shapes(job):
    twinplate.mattes("shot", "masks", "soft.fxs", grow=2, feather=5)
    direct = twinplate.mattes("shot", "masks", grow=2, feather=5).astype(int)
    assert (np.diff(direct[2, 24, :28]) >= 0).all()
    assert np.abs(twinplate.mattes("shot", "soft.fxs") - direct).max() < 40


def test_shapes_mask_a_removal_and_key_a_roto(job):
    matte = twinplate.mattes("shot", "disc.nk")
    changed = (twinplate.clean("shot", "disc.nk") != pan()).any(axis=-1)
    assert changed.any()
    assert not changed[matte == 0].any()
    assert overlap(twinplate.roto("shot", {1003: "disc.nk"}, method="affine")[2], DISCS[2]) > 0.97


def test_pictures_are_not_written_under_the_name_of_a_shape_file(job):
    with pytest.raises(Fault, match="names a file of shapes"):
        twinplate.clean("shot", "masks", "clean.nk")


def test_a_still_shape_follows_the_motion_of_another_file(job):
    twinplate.mattes("shot", square(x=5, y=5), "still.nk")
    assert overlap(twinplate.mattes("shot", "still.nk", follow="disc.nk")[5], square(x=25, y=5)) > 0.8
    with pytest.raises(Fault, match="Only shapes can follow"):
        twinplate.mattes("shot", "masks", follow="disc.nk")


def test_a_patch_follows_a_corner_pin_in_place_of_tracking(job):
    corners = np.array([(10, 30), (30, 30), (30, 10), (10, 10)])
    twinplate.patch("shot", (1002, corners), motion="pin.nk", follow="disc.nk")
    surface = "1003=" + ",".join(map(str, corners.ravel()))
    assert run("patch", "shot", "--surface", surface, "--follow", "pin.nk", "--motion", "m.csv").exit_code == 0
    found = np.loadtxt("m.csv", delimiter=",", skiprows=1, usecols=range(2, 10)).reshape(-1, 4, 2)
    assert found == pytest.approx(np.array([corners + np.array((4 * (t - 2), 0)) for t in range(6)]), abs=0.5)
    with pytest.raises(Fault, match="never replaced"):
        twinplate.patch("shot", (1002, corners), motion="pin.nk", follow="pin.nk")


@pytest.mark.parametrize(
    ("mask", "out", "cause"),
    [
        ("disc.nk", "disc.nk", "never replaced"),
        ("none.fxs", "a.nk", "none.fxs"),
        (0 * DISCS, "a.nk", "nothing to trace"),
    ],
    ids=["same", "missing", "black"],
)
def test_what_cannot_be_converted_is_refused(job, mask, out, cause):
    with pytest.raises(Fault, match=cause):
        twinplate.mattes("shot", mask, out)
