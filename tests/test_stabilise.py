"""Stabilising shots whose true camera is known. Errors are in pixels."""

import cv2
import numpy as np
import pytest
from footage import (
    decode,
    psnr,
    quantised,
    read_image,
    read_parts,
    run,
    spec_of,
    texture,
    write_movie,
    write_parts,
    write_sequence,
)

import twinplate
from twinplate.core.geometry import Box, transform, translation
from twinplate.core.stabilise import optimal
from twinplate.core.stabilise.thesis import jitter

SIZE = WIDTH, HEIGHT = 320, 200
WALL = quantised(texture(500, 900, seed=1), "uint8")
BADGE = cv2.putText(np.full((36, 64, 3), 250, np.uint8), "TV5", (3, 29), cv2.FONT_HERSHEY_SIMPLEX, 1, (160, 0, 0), 3)
CORNERS = Box.of(SIZE).corners
both_methods = pytest.mark.parametrize("method", ["auto", "thesis"])


def cameras(count=40, shake=3.0, roll=0.0, zoom=1.0, pan=0.0, seed=0):
    """Maps from each frame to the wall."""
    rng, found = np.random.default_rng(seed), []
    for index in range(count):
        turn = np.vstack([cv2.getRotationMatrix2D((0, 0), rng.uniform(-roll, roll), zoom**-index), (0, 0, 1)])
        place = translation(*rng.uniform(-shake, shake, 2) + np.array((300 + pan * index, 250)))
        found.append(place @ turn @ translation(-WIDTH / 2, -HEIGHT / 2))
    return np.array(found)


def filmed(maps, wall=WALL):
    return np.array(
        [cv2.warpPerspective(wall, one, SIZE, flags=cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP) for one in maps]
    )


def shake(maps, report=None):
    """The true RMS acceleration of the corners on the wall."""
    corners = [warp.sources(CORNERS) for warp in report.warps] if report else [CORNERS] * len(maps)
    return np.sqrt((np.diff([transform(*pair) for pair in zip(maps, corners, strict=True)], 2, axis=0) ** 2).mean() * 2)


def test_known_jitter_and_roll_are_removed_with_no_more_crop_than_they_need():
    maps = cameras(roll=0.5)
    frames, report = twinplate.stabilise(filmed(maps))
    assert shake(maps) > 5
    assert shake(maps, report) < 0.1
    assert report.shake[0] == pytest.approx(shake(maps), rel=0.05)
    assert 0.02 < report.crop < 0.06
    first, last = (transform(maps[i], report.warps[i].sources(CORNERS)) for i in (0, -1))
    assert np.abs(first - last).max() < 1
    assert psnr(frames[1:], frames[:-1]) > 40
    assert report.fidelity[1] > report.fidelity[0] + 15
    assert 0 < report.missing < 0.05
    assert not report.logos


def test_the_thesis_method_removes_jitter_and_follows_a_pan():
    maps = cameras(pan=5)
    report = twinplate.stabilise(filmed(maps), method="thesis")[1]
    assert shake(maps[20:], report._replace(warps=report.warps[20:])) < 0.2 * shake(maps)
    assert report.crop <= 0.15


def test_the_thesis_filter_never_drifts_past_its_limit_and_catches_up_with_a_pan():
    unwanted = jitter(np.repeat([0.0, 8], [20, 60]), 10)
    assert np.abs(unwanted).max() == 10
    assert np.abs(np.diff(unwanted[-20:])).max() < 0.01


@pytest.mark.parametrize(("method", "limit"), [("auto", 0.2), ("thesis", 1.5)])
def test_a_large_moving_object_does_not_take_the_camera_along(method, limit):
    frames = filmed(maps := cameras())
    for index, frame in enumerate(frames):
        side = min(20 + 8 * index, 150)  # It comes nearer, until it fills a third of the frame.
        frame[25:, 60 + round(40 * np.sin(index / 2)) :][:side, :side] = WALL[:side, :side]
    assert shake(maps, twinplate.stabilise(frames, method=method, shutter=False)[1]) < limit


@pytest.mark.parametrize(("method", "limit"), [("auto", 0.2), ("thesis", 1.0)])
def test_a_zoom_is_kept(method, limit):
    maps = cameras(zoom=1.01)
    report = twinplate.stabilise(filmed(maps), method=method, shutter=False)[1]
    assert shake(maps, report) < limit
    first, last = (np.ptp(transform(maps[i], report.warps[i].sources(CORNERS))[:, 0]) for i in (0, -1))
    assert first / last == pytest.approx(1.01**39, rel=0.05)


@pytest.mark.parametrize(("method", "limit"), [("auto", 0.4), ("thesis", 2.0)])
def test_a_rolling_shutters_skew_is_undone(method, limit):
    def shift(frame, rows):
        time = frame + 0.8 * (rows / HEIGHT - 0.5)
        return 200 + 7 * np.sin(0.9 * time) + 3 * time * (method == "auto")

    grid = Box.of(SIZE).grid()
    frames = [
        cv2.remap(WALL, (grid[..., 0] + shift(t, grid[..., 1])).astype("f4"), grid[..., 1] + 99, 2) for t in range(48)
    ]
    warps, upright = twinplate.stabilise(np.array(frames), method=method)[1].warps, np.array([(160, 20), (160, 180)])

    def lean(ends):
        return np.sqrt(np.mean([np.diff(end[:, 0] + shift(t, end[:, 1])) ** 2 for t, end in enumerate(ends)][12:-4]))

    assert lean([upright] * 48) > 2.7
    assert lean([warp.sources(upright) for warp in warps]) < limit


@both_methods
def test_a_logo_is_held_still_and_what_it_hid_is_filled(method):
    truth = filmed(cameras(shake=5))
    frames = truth.copy()
    frames[:, 24:60, 220:284] = BADGE
    steady, report = twinplate.stabilise(frames, method=method)
    assert np.abs(steady[:, 25:59, 221:283] - frames[:, 25:59, 221:283].astype(int)).mean() < 1
    around = np.zeros((HEIGHT, WIDTH), bool)
    around[8:76, 204:300], around[18:66, 214:290] = True, False
    wanted = np.array([warp.apply(frame) for warp, frame in zip(report.warps, truth, strict=True)])
    assert psnr(steady[:, around], wanted[:, around]) > 28


def test_filled_borders_keep_the_full_frame():
    maps = cameras(16, shake=5)
    frames, report = twinplate.stabilise(filmed(maps), borders="fill")
    assert report.crop < 0.005
    truth = filmed([one @ warp.matrix for one, warp in zip(maps, report.warps, strict=True)])
    border = np.pad(np.zeros((HEIGHT - 8, WIDTH - 8), bool), 4, constant_values=True)
    assert psnr(frames[:, border], truth[:, border]) > 33


@both_methods
def test_both_eyes_get_one_correction_that_keeps_rows_level(method):
    maps = cameras(20, roll=0.5)
    eyes, report = twinplate.stabilise(np.array([filmed(maps), filmed(maps @ translation(20, 0))]), method=method)
    disparities = np.array([warp.sources(np.add(CORNERS, (20, 0))) - warp.sources(CORNERS) for warp in report.warps])
    assert np.abs(disparities[..., 1]).max() < 1e-6
    assert np.ptp(disparities[..., 0]) < 0.02
    moved = cv2.warpAffine(eyes[1, 9], translation(400 / disparities[9, 0, 0], 0)[:2], SIZE, flags=cv2.INTER_CUBIC)
    assert psnr(moved[:, 30:], eyes[0, 9, :, 30:]) > 38


def test_a_cut_restarts_the_path():
    shaky, still = filmed(cameras(20)), filmed(cameras(20, shake=0), quantised(texture(500, 900, seed=2), "uint8"))
    frames = twinplate.stabilise(np.concatenate([shaky, still]))[0]
    assert np.array_equal(frames[20:], still)
    assert psnr(frames[0], frames[19]) > 36


@both_methods
@pytest.mark.parametrize("shape", [(1, 33, 47), (2, 3, 3), (20, 200, 320)])
@pytest.mark.parametrize("plain", [False, True])
def test_a_featureless_or_still_shot_comes_back_unchanged(method, shape, plain):
    grain = np.random.default_rng(0).integers(0, 4, (*shape, 3), np.uint8)
    frames = grain + (np.uint8(90) if plain else WALL[: shape[1], : shape[2]])
    assert np.array_equal(twinplate.stabilise(frames, method=method)[0], frames)


def test_the_crop_limit_holds_however_wild_the_shake_and_across_windows(monkeypatch):
    monkeypatch.setattr(optimal, "WINDOW", 20)
    monkeypatch.setattr(optimal, "OVERLAP", 8)
    report = twinplate.stabilise(filmed(cameras(shake=15, roll=2)), crop=8)[1]
    assert report.crop == pytest.approx(0.08, abs=0.005)
    for warp in report.warps:
        assert (np.abs(warp.sources(CORNERS) - CORNERS.mean(axis=0)) < np.divide(SIZE, 2) + 0.5).all()


def test_a_movie_keeps_its_timing_and_sound_and_the_measures_are_reported(tmp_path):
    source = write_movie(tmp_path / "a.mkv", filmed(cameras(8)), times=[0, 4, 9, 13, 20, 24, 28, 35], sound="flac")
    said = run("stabilise", source, "-o", tmp_path / "b.mkv").stdout
    assert "Inter-frame fidelity" in said
    assert "Missing area" in said
    old, new = decode(source), decode(tmp_path / "b.mkv")
    assert [frame.time for frame in new] == [frame.time for frame in old]
    assert psnr(new[0].to_ndarray(), new[7].to_ndarray()) > 36
    assert b"fLaC" in (tmp_path / "b.mkv").read_bytes()


def test_every_pass_of_an_exr_moves_with_its_picture(tmp_path):
    for number, frame in enumerate(filmed(cameras(6)), 1001):
        light = (frame / 60).astype(np.float16)
        depth = light[..., :1].astype(np.float32)
        parts = [(spec_of(light, name="rgb"), light), (spec_of(depth, ("Z",), name="depth"), depth)]
        write_parts(tmp_path / f"in/{number}.exr", parts)
    twinplate.stabilise(tmp_path / "in", tmp_path / "out")
    (_, first), (_, depth) = read_parts(tmp_path / "out/1001.exr")
    assert first.dtype == np.float16
    assert np.isin(depth, read_parts(tmp_path / "in/1001.exr")[1][1]).all()  # Depths are picked, and never blended.
    assert psnr(depth[..., 0], first[..., 0], white=4) > 33
    assert psnr(first, read_parts(tmp_path / "out/1006.exr")[0][1], white=4) > 36


def test_in_the_window_a_shot_is_previewed_locked_and_exported_and_its_logo_masked(artist, tmp_path):
    frames, truth = filmed(cameras(18)), cameras(18)
    for index, frame in enumerate(frames):
        frame[90:170, 60 + index :][:, :80] = WALL[:80, :80] // 2  # Held by hand too, so it ignores the shake.
    frames[:, 24:60, 220:284] = BADGE
    write_sequence(tmp_path / "shot/{}.png", frames)
    artist.open_shot(tmp_path / "shot")
    window = artist.window

    def settled(*keys):
        artist.press(*keys)
        artist.wait(lambda: window.editor.results.shake_report)
        artist.settle()
        return window.editor.results.shake_report

    assert shake(truth, settled("Ctrl+T")) < 0.3
    assert "fidelity" in window.stabilise_panel.measures.text()
    first = artist.screen()[300:340, -200:-160].copy()
    settled("End")
    assert first.std() > 5
    assert psnr(artist.screen()[300:340, -200:-160], first) > 35

    settled("T")
    artist.press("W")
    artist.drag((83, 97), (150, 97), (150, 163), (83, 163), (83, 99))  # The object's tracks become a cluster.
    artist.choose(window.stabilise_panel.form.fields["lock"], artist.project.clusters.name(artist.state.view.cluster))
    settled()
    artist.export(stabilised=tmp_path / "out")
    held = [read_image(tmp_path / f"out/{frame}.png")[115:150, 85:120] for frame in (1006, 1018)]
    assert psnr(*held) > 35

    artist.run("logo a mask")
    assert artist.matte("main", 1009)[24:60, 220:284].all()
    assert artist.matte("main", 1009).sum() < 1.6 * 36 * 64
    artist.press(*["Ctrl+Z"] * 6)
    assert artist.project.stabilisation is window.editor.results.shake_report is None
