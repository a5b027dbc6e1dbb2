import numpy as np
import pytest
from footage import pan, psnr, quantised, square, texture

import twinplate
from twinplate import Fault, Output, Runner
from twinplate.core.fill.smoothing import spread

MASK = square(96, 128, 50, 35, 24)


def covered(truth, masks, value=255):
    return np.where(np.asarray(masks)[..., None] > 0, value, truth).astype(truth.dtype)


def detail(frames, where):
    return np.abs(np.diff(frames.astype(float), axis=-2, prepend=0))[..., where, :].mean()


def test_what_a_pan_reveals_is_restored_and_the_object_is_never_looked_at():
    truth = pan(16, 96, 128, speed=3)
    results = [twinplate.clean(covered(truth, MASK, value), MASK) for value in (0, 255)]
    assert np.array_equal(*results)
    assert psnr(results[0][:, MASK > 0], truth[:, MASK > 0]) > 40


def test_a_change_of_exposure_leaves_no_seam():
    truth = quantised(
        pan(16, 96, 128, dtype="float32", speed=3) * np.linspace(0.7, 1, 16)[:, None, None, None], "uint8"
    )
    assert psnr(twinplate.clean(covered(truth, MASK), MASK)[:, MASK > 0], truth[:, MASK > 0]) > 36


def test_a_hole_in_one_eye_is_filled_from_the_other():
    truth = np.array([pan(3, 96, 128, speed=0, start=start) for start in (0, 7)])
    masks = np.array([[MASK] * 3, [0 * MASK] * 3])
    result = twinplate.clean(covered(truth, masks), masks)
    assert np.array_equal(result[1], truth[1])
    assert psnr(result, truth, masks > 0) > 40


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
def test_tiny_short_and_featureless_shots_fill_even_at_the_border(shape, plain):
    frames = (
        np.full((*shape, 3), 90, np.uint8)
        if plain
        else quantised(texture(shape[0] * shape[1], shape[2]), "uint8").reshape(*shape, 3)
    )
    mask = square(*shape[1:], 0, 0, max(shape[1:]) // 3)
    result = twinplate.clean(covered(frames, mask), mask)
    assert result[:, mask > 0].max() < 255
    assert not plain or np.array_equal(result, frames)


def test_a_mask_that_leaves_nothing_is_refused():
    with pytest.raises(Fault, match="covers all"):
        twinplate.clean(pan(3), np.ones((48, 64), bool))


def test_any_frames_in_any_order_on_any_workers_give_the_same_pixels(monkeypatch, tmp_path):
    shot = covered(pan(9, 96, 128, speed=1), MASK)
    whole = twinplate.clean(shot, MASK, runner=Runner(1))
    monkeypatch.setenv("TWINPLATE_CACHE", str(tmp_path / "other"))
    assert np.array_equal(twinplate.clean(shot, MASK, frames="5-7x2", runner=Runner(2, processes=True)), whole[5:8:2])


def test_a_membrane_is_flat_between_level_edges():
    ramp = np.add.outer(np.arange(70.0), 2 * np.arange(90))[..., None]
    known = square(70, 90, 20, 15, 40) == 0
    assert np.abs(spread(ramp * known[..., None], known) - ramp).max() < 1.5
