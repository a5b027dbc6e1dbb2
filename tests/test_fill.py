import numpy as np
import pytest
from footage import pan, psnr, quantised, square, texture, write_image

import twinplate
from twinplate import Fault, Output, Runner
from twinplate.core.fill.pixels.membrane import spread

MASK = square(96, 128, 50, 35, 24)
every_engine = pytest.mark.parametrize("engine", ["auto", "exemplar", "planar"])


def covered(truth, masks, value=255):
    return np.where(np.asarray(masks)[..., None] > 0, value, truth).astype(truth.dtype)


def detail(frames, where):
    return np.abs(np.diff(frames.astype(float), axis=-2, prepend=0))[..., where, :].mean()


@every_engine
def test_what_a_pan_reveals_is_restored_and_the_object_is_never_looked_at(engine):
    truth = pan(16, 96, 128, speed=3)
    results = [twinplate.clean(covered(truth, MASK, value), MASK, engine=engine) for value in (0, 255)]
    assert np.array_equal(*results)
    assert psnr(results[0][:, MASK > 0], truth[:, MASK > 0]) > 38


def test_a_change_of_exposure_leaves_no_seam():
    truth = quantised(
        pan(16, 96, 128, dtype="float32", speed=3) * np.linspace(0.7, 1, 16)[:, None, None, None], "uint8"
    )
    assert psnr(twinplate.clean(covered(truth, MASK), MASK)[:, MASK > 0], truth[:, MASK > 0]) > 36


@every_engine
def test_a_hole_in_one_eye_is_filled_from_the_other_in_its_own_colours(engine):
    truth = np.array([pan(3, 96, 128, speed=0, start=start) for start in (0, 7)])
    masks = np.array([[MASK] * 3, [0 * MASK] * 3])
    truth[1] = truth[1] * np.array([0.9, 0.95, 0.85]) + 8
    result = twinplate.clean(covered(truth, masks), masks, engine=engine)
    assert np.array_equal(result[1], truth[1])
    assert psnr(result, truth, masks > 0) > 36


def test_what_nothing_shows_is_invented_once_with_texture(tmp_path):
    truth = np.array([pan(7, 96, 128, speed=0, start=start) for start in (0, 5)])
    masks = np.array([[MASK] * 7, [np.roll(MASK, -5, axis=1)] * 7])
    result = twinplate.clean(covered(truth, masks), masks)
    assert psnr(result[0, 1:], result[0, :-1]) > 48
    assert psnr(np.roll(result[1, 3], 5, axis=1), result[0, 3], MASK > 0) > 35
    assert 0.6 < detail(result[0], MASK > 0) / detail(truth[0], MASK > 0) < 1.4
    twinplate.clean(covered(truth, masks), masks, Output(str(tmp_path / "%V/#.png"), "invented"))
    assert np.array_equal(twinplate.open_shot(tmp_path).read("left", 2)[..., 0], MASK)


def test_soft_masks_blend():
    shot = covered(np.full((1, 96, 128, 3), 100, np.uint8), MASK, 200)
    soft = np.where(MASK, np.arange(128) * 2, 0).astype(np.uint8)
    assert twinplate.clean(shot, soft)[0, 40, 50:74, 0] == pytest.approx(200 - soft[40, 50:74] / 2.55, abs=1)


@pytest.mark.parametrize("shape", [(1, 33, 47), (2, 9, 11), (3, 3, 3), (2, 1, 40)])
@pytest.mark.parametrize("plain", [False, True])
@every_engine
def test_tiny_short_and_featureless_shots_fill_even_at_the_border(shape, plain, engine):
    frames = (
        np.full((*shape, 3), 90, np.uint8)
        if plain
        else quantised(texture(shape[0] * shape[1], shape[2]), "uint8").reshape(*shape, 3)
    )
    mask = square(*shape[1:], 0, 0, max(shape[1:]) // 3)
    result = twinplate.clean(covered(frames, mask), mask, engine=engine)
    assert result[:, mask > 0].max() < 255
    assert not plain or np.array_equal(result, frames)


@every_engine
def test_a_mask_that_leaves_nothing_is_refused(engine):
    with pytest.raises(Fault, match="covers all"):
        twinplate.clean(pan(3), np.ones((48, 64), bool), engine=engine)


@every_engine
def test_any_frames_in_any_order_on_any_workers_give_the_same_pixels(monkeypatch, tmp_path, engine):
    shot = covered(pan(9, 96, 128, speed=1), MASK)
    whole = twinplate.clean(shot, MASK, engine=engine, runner=Runner(1))
    monkeypatch.setenv("TWINPLATE_CACHE", str(tmp_path / "other"))
    assert np.array_equal(
        twinplate.clean(shot, MASK, frames="5-7x2", engine=engine, runner=Runner(2, processes=True)), whole[5:8:2]
    )


def test_a_membrane_is_flat_between_level_edges():
    ramp = np.add.outer(np.arange(70.0), 2 * np.arange(90))[..., None]
    known = square(70, 90, 20, 15, 40) == 0
    assert np.abs(spread(ramp * known[..., None], known) - ramp).max() < 1.5


@every_engine
def test_high_dynamic_range_survives(engine):
    truth = (pan(10, 96, 128, 4, "float32") ** 4 * 300).astype(np.float32)
    result = twinplate.clean(covered(truth, MASK, 0), MASK, engine=engine)
    assert np.median(np.abs(result / truth - 1)[:, MASK > 0]) < 0.03


@every_engine
def test_what_is_kept_stays_and_neither_it_nor_what_is_avoided_is_copied(engine):
    truth, post, light = pan(14, 96, 128), square(96, 128, 66, 30, 20), square(96, 128, 28, 35, 20)
    shot = covered(covered(covered(truth, MASK), post, (0, 255, 0)), light, (255, 0, 255))
    result = twinplate.clean(shot, MASK, keep=post, avoid=light, engine=engine)
    assert np.array_equal(result[:, (post | light) > 0], shot[:, (post | light) > 0])
    assert np.ptp(result[:, post < MASK], axis=-1).max() < 220  # Neither pure green nor magenta.


@every_engine
def test_only_the_source_range_is_copied(engine):
    truth, masks = pan(8, 96, 128, speed=0), np.array([0 * MASK] * 4 + [MASK] + [0 * MASK] * 3)
    shot = truth.copy()
    shot[2:] = covered(truth[2:], square(96, 128, 58, 43, 8))
    assert psnr(twinplate.clean(shot, masks, sources="0-1", engine=engine)[4], truth[4], MASK > 0) > 38


@every_engine
@pytest.mark.parametrize("masked", [(1, 1, 0, 1, 0, 0), (1, 1, 1, 1, 1, 1), (1, 1, 1, 0, 0, 1)])
def test_what_only_excluded_frames_show_reaches_no_other_frame(engine, masked):
    masks = np.array([MASK * on for on in masked], np.uint8)
    shot = pan(6, 96, 128, 1, speed=0).repeat(3, axis=-1)
    shot[2:] = covered(shot[2:], square(96, 128, 58, 43, 8), (255, 0, 255))
    result = twinplate.clean(shot, masks, sources="0-1", engine=engine)
    assert np.ptp(result[masks > 0], axis=-1).max() <= 1  # All else is grey.


@pytest.mark.parametrize("role", ["keep", "avoid"])
def test_what_is_kept_or_avoided_is_not_copied_from_a_clean_frame(tmp_path, role):
    shot = pan(5, 96, 128, speed=0)
    post = np.array([square(96, 128, 56, 41, 12) * (frame == 2) for frame in range(5)])
    shot = covered(shot, post, (0, 255, 0))
    result = twinplate.clean(shot, MASK, plates={2: write_image(tmp_path / "plate.png", shot[2])}, **{role: post})
    assert np.ptp(result[[0, 1, 3, 4]][:, MASK > 0], axis=-1).max() < 200


def test_nothing_is_pulled_across_a_cut():
    shot = np.concatenate([pan(5, 96, 128, speed=0), pan(5, 96, 128, speed=0, seed=1)])
    masks = np.array([MASK] * 5 + [0 * MASK] * 5)
    marked = shot.copy()
    marked[5:] = covered(shot[5:], square(96, 128, 56, 41, 12))
    assert np.array_equal(twinplate.clean(shot, masks)[:5], twinplate.clean(marked, masks)[:5])


def test_a_source_hundreds_of_frames_away_is_found():
    truth, masks = pan(260, speed=0), np.array([square()] * 259 + [0 * square()])
    assert psnr(twinplate.clean(covered(truth, masks), masks, frames="3")[0], truth[3], square() > 0) > 40


def test_something_that_moves_inside_the_hole_is_put_where_it_is():
    truth, masks = pan(7, 96, 128, speed=0), np.zeros((7, 96, 128), np.uint8)
    for frame in range(7):
        truth[frame, 36:60, 42 + 3 * frame :][:, :24] = quantised(texture(24, 24, seed=3) ** 3, "uint8")
    masks[3] = square(96, 128, 35, 20, 56)
    assert psnr(twinplate.clean(covered(truth, masks), masks), truth, masks > 0) > 29


def test_clean_frames_blend_over_time_follow_the_background_and_reach_the_other_eye(tmp_path, caplog):
    truth = np.array([pan(9, 96, 128, speed=1, start=start) for start in (0, 5)])
    masks = np.array([[np.roll(MASK, -frame - eye, axis=1) for frame in range(9)] for eye in (0, 5)])
    twinplate.clean(covered(truth, masks), masks, frames="3-5")
    assert "Frame 4 is the best to paint" in caplog.text
    spot = square(96, 128, 57, 42, 10)
    plates = {
        f: write_image(tmp_path / f"{name}.png", covered(truth[0, f], np.roll(spot, -f, axis=1), level))
        for name, f, level in (("a", 0, 60), ("b", 8, 180))
    }
    result = twinplate.clean(covered(truth, masks), masks, plates=plates)
    for eye, shift in enumerate((0, 5)):
        assert [int(result[eye, f, 47, 62 - f - shift, 0]) for f in (0, 2, 4, 8)] == pytest.approx(
            [60, 90, 120, 180], abs=6
        )
    assert psnr(result[1, 4, :40], truth[1, 4, :40], masks[1, 4, :40] > 0) > 35
    with pytest.raises(Fault, match="64x48 pixels, but the shot is 128x96"):
        twinplate.clean(truth, masks, plates={0: write_image(tmp_path / "small.png", square())})


def test_grain_is_as_strong_as_the_plates_and_not_frozen():
    wall = np.repeat(texture(96, 128, blur=6)[None], 8, axis=0)
    shot = quantised((wall + np.random.default_rng(0).normal(0, 4 / 255, wall.shape)).clip(0, 1), "uint8")
    change = np.diff(twinplate.clean(shot, MASK).astype(float), axis=0)
    assert change[:, MASK > 0].std() == pytest.approx(change[:, MASK == 0].std(), rel=0.25)


def test_a_fast_mover_crosses_the_hole_whole_and_leaves_no_ghost():
    truth, mask = pan(20, 120, 260, speed=2), square(120, 260, 110, 40, 36)
    lorry = 255 - truth[0, ::-1][:64, :70]
    for frame, x in enumerate(range(5, 190, 15), 3):
        truth[frame, 28:92, x : x + 70] = lorry
    result = twinplate.clean(covered(truth, mask), mask)
    assert min(psnr(result[frame], truth[frame], mask > 0) for frame in (8, 9)) > 28  # While it covers the hole.
    assert psnr(result[:, mask > 0], truth[:, mask > 0]) > 24


def one_eye_covered(left, right):
    masks = np.array([[MASK] * len(left), [0 * MASK] * len(left)])
    return twinplate.clean(covered(np.array([left, right]), masks), masks)[0]


def test_a_passing_flaw_of_the_source_does_not_flash_in_the_fill():
    left, right = (pan(7, 96, 128, speed=0, start=start) for start in (0, 7))
    right[3, 42:52, 50:60] += 12
    error = one_eye_covered(left, right)[3].astype(float) - left[3]
    assert np.abs(error[44:50, 59:65].mean()) < 6


def test_what_flits_about_under_a_hole_in_one_eye_stays_solid():
    left, right = (pan(7, 96, 128, speed=0, start=start) // 2 for start in (0, 7))
    for frame in range(7):
        x = 54 + 9 * (frame % 2)
        left[frame, 43:51, x : x + 7] = right[frame, 43:51, x - 7 : x] = 250
    error = one_eye_covered(left, right).astype(float) - left
    assert np.abs(error[:, MASK > 0]).max() < 25
