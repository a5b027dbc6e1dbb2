"""Fills under extremes of light: lamps, black frames, flashes and fades."""

import cv2
import numpy as np
import pytest
from footage import pan, psnr, square, texture

import twinplate

MASK = square(96, 128, 52, 36, 20)
HOLE = MASK > 0


def lamplit(count, start=0.0):
    """A linear pan, by parts of a pixel, past two small lamps that flicker."""
    wall = texture(96, 220) ** 2.2
    y, x = np.mgrid[:96, :128]
    frames = []
    for index in range(count):
        shift = start + 4.3 * index
        frame = cv2.warpAffine(wall, np.array([(1, 0, -shift), (0, 1, 0)]), (128, 96), flags=cv2.INTER_CUBIC)
        glow = sum(np.exp(-((x + shift - u) ** 2 + (y - v) ** 2) / 2) for u, v in ((72, 35), (84, 48)))
        frames.append(frame + 2000 * (1 + 0.05 * np.sin(2 * index)) * glow[..., None] * (1, 0.8, 0.5))
    return np.array(frames, np.float32)


def shown(light):
    return 255 * light.clip(0, 1) ** (1 / 2.2)


@pytest.mark.parametrize(("engine", "least"), [("auto", 33), ("planar", 33), ("exemplar", 25)])
def test_lamps_give_neither_negative_light_nor_patches(engine, least):
    truth = lamplit(10)
    result = twinplate.clean(truth, MASK, engine=engine)
    assert result.min() > -0.01
    assert min(psnr(shown(one), shown(true), HOLE) for one, true in zip(result, truth, strict=True)) > least


def test_lamps_come_whole_from_the_other_eye_and_spoil_no_invention():
    truth = np.array([lamplit(1, start) for start in (16, 21.5)])
    masks = np.array([[MASK], [0 * MASK]])
    assert psnr(shown(twinplate.clean(truth, masks)), shown(truth), masks > 0) > 30
    assert twinplate.clean(truth[0], MASK).min() > -0.01


def relit(frames, changes):
    """`changes` has a gain and an offset for some frames."""
    values = frames.astype(float)
    for frame, (gain, offset) in changes.items():
        values[frame] = gain * values[frame] + offset
    return np.rint(values + np.random.default_rng(0).normal(0, 1, values.shape)).clip(0, 255).astype(np.uint8)


def worst_frame(truth, masks=MASK, **options):
    result = twinplate.clean(np.where(masks[..., None] > 0, 200, truth).astype(np.uint8), masks, **options)
    return min(psnr(one, true, HOLE) for one, true in zip(result, truth, strict=True))


@pytest.mark.parametrize("engine", ["auto", "exemplar", "planar"])
def test_blank_frames_stay_blank_and_the_fill_reaches_across_them(engine):
    assert worst_frame(relit(pan(10, 96, 128), {3: (0, 16), 6: (0, 255)}), engine=engine) > 35


@pytest.mark.parametrize(
    "changes",
    [{4: (0.5, 127)}, {4: (2.2, 0)}, {3: (0.4, 0), 4: (0.12, 0), 5: (0.4, 0)}],
    ids=["pale flash", "clipped flash", "dip"],
)
def test_a_fill_takes_the_light_of_its_own_frame(changes):
    assert worst_frame(relit(pan(9, 96, 128), changes)) > 33


def test_a_flash_shows_what_was_invented_in_its_own_light_and_passes_none_of_that_on():
    result = twinplate.clean(relit(pan(8, 96, 128, speed=0), {4: (1.9, 0)}), MASK)
    assert psnr(result[4], (1.9 * result[0]).clip(0, 255), HOLE) > 33
    assert min(psnr(one, result[0], HOLE) for one in result[5:]) > 38


def test_a_long_run_of_black_is_no_source_even_where_it_has_no_mask():
    truth = relit(pan(10, 96, 128, speed=0), dict.fromkeys(range(7), (0, 0)))
    masks = np.array([MASK * (frame in (0, 7, 8)) for frame in range(10)], np.uint8)
    assert worst_frame(truth, masks) > 38


def test_a_plain_wall_is_not_blank_while_its_one_sign_is_hidden():
    truth = np.full((4, 96, 128, 3), 230, np.uint8)
    truth[:, 37:55, 53:71] = 40
    assert worst_frame(truth, np.array([MASK * (frame == 1) for frame in range(4)], np.uint8)) > 35
