"""Letterbox and pillarbox bars, and interlaced fields: what must stay apart from the picture or from each other."""

import cv2
import numpy as np
import pytest
from footage import pan, psnr, square
from hypothesis import given
from hypothesis import strategies as st
from test_stabilise import cameras, filmed

import twinplate
from twinplate.core.geometry import Box, translation
from twinplate.core.media.active_picture import active_picture
from twinplate.core.stabilise.warps import KNOTS, Corrections

GREYS = pan(5, 90, 160, 1, speed=9)[..., 0]


def barred(frames, left=0, top=0, right=0, bottom=0, black=0):
    """With the box that the picture then has."""
    margins = [(0, 0), (top, bottom), (left, right)] + [(0, 0)] * (frames.ndim - 3)
    return np.pad(frames, margins, constant_values=black), Box.of(frames.shape[2:0:-1], left, top)


def found_in(greys):
    return active_picture(np.rint(greys).clip(0, 255).astype(np.uint8), Box.of(greys.shape[:0:-1]))


@given(
    margins=st.tuples(*[st.sampled_from([0, 1, 3, 13, 40, 100])] * 4).filter(
        lambda m: min(m[0] + m[2], m[1] + m[3]) < 90
    ),
    black=st.sampled_from([0, 16, 24]),
    noise=st.sampled_from([0, 2]),
    brightness=st.sampled_from([0.12, 0.8]),
)
def test_bars_are_found_to_the_pixel(margins, black, noise, brightness):
    greys, active = barred(black + brightness * GREYS, *margins, black)
    assert found_in(greys + np.random.default_rng(0).normal(0, noise, greys.shape)) == active


@pytest.mark.parametrize("quality", [30, 75])
def test_a_codec_that_rings_into_a_bar_does_not_move_its_edge(quality):
    greys, active = barred(GREYS, 21, 13, 21, 13, black=16)
    files = [cv2.imencode(".jpg", grey, [cv2.IMWRITE_JPEG_QUALITY, quality])[1] for grey in greys]
    assert found_in(np.array([cv2.imdecode(file, cv2.IMREAD_GRAYSCALE) for file in files])) == active


def test_subtitles_fades_flashes_and_a_blended_edge_leave_bars_what_they_are():
    greys, active = barred(GREYS.astype(float), top=20, bottom=20)
    greys[:, 19] = greys[:, 20] / 2
    greys[2, 115:125, 50:110] = 255
    greys[0] = 0
    greys[1] *= 0.1
    greys[4] = 255
    assert found_in(greys) == active


def test_a_dark_scene_has_no_bars():
    y, x = np.mgrid[:90, :160]
    spotlight = (np.hypot(x - 80, y - 45) < 40) * GREYS
    vignette = (1 - np.hypot(x / 80 - 1, y / 45 - 1) * 1.2).clip(0) * GREYS
    dusk = (y - 30).clip(0) / 60 * GREYS
    fireworks, _ = barred(GREYS[:, 40:], top=40)
    fireworks[2, 10:16, 70:76] = 255
    opening_out, _ = barred(GREYS[:, 10:-10], top=10, bottom=10)
    opening_out[3] = GREYS[3]
    for greys in (spotlight, vignette, dusk, 0.04 * dusk, 0.04 * GREYS, 0 * GREYS, fireworks, opening_out):
        assert found_in(greys) == Box.of((160, 90))


@pytest.mark.parametrize("engine", ["auto", "exemplar", "planar"])
def test_a_fill_is_the_same_as_without_bars_and_a_masked_bar_stays_a_bar(engine):
    frames = pan(5, 64, 96)
    shot, active = barred(frames, 12, 9, 12, 9, black=16)
    mask = square(82, 120, 96, 3, 20)
    shot[:, mask > 0] = 255
    without_bars = twinplate.clean(shot[:, *active.slices], mask[active.slices], engine=engine)
    assert np.array_equal(twinplate.clean(shot, mask, engine=engine), barred(without_bars, 12, 9, 12, 9, 16)[0])


def test_tracks_are_the_same_as_without_bars():
    frames = pan(6, 96, 128)
    shot, active = barred(frames, 20, 10, 20, 10)
    assert twinplate.track(shot).xy == pytest.approx(twinplate.track(frames).xy + active.origin, abs=1e-3)


@pytest.mark.parametrize("borders", ["crop", "fill"])
def test_the_stabiliser_moves_the_picture_and_not_its_bars(borders):
    frames = filmed(cameras(5))[:, :96, :128]
    steady, _ = twinplate.stabilise(barred(frames, 16, 10, 16, 10)[0], borders=borders)
    wanted, active = barred(twinplate.stabilise(frames, borders=borders)[0], 16, 10, 16, 10)
    assert psnr(steady, wanted) > 50
    assert np.count_nonzero(steady) == np.count_nonzero(steady[:, *active.slices])


@pytest.mark.parametrize("dtype", [np.uint8, np.float32, np.int32])
@pytest.mark.parametrize("step", [1, 2])
@pytest.mark.parametrize("wobble", [0, 0.5])
def test_each_field_moves_on_its_own_in_every_plane(dtype, step, wobble):
    shift = Corrections(translation(0, 4.5 - wobble)[None], np.full((1, KNOTS, 2), wobble))
    warp = shift.warp(0, (40, 44)).framed((40, 60), Box(0, 6, 40, 50), interlaced=True)
    rows = np.arange(60 // step)[:, None].repeat(40 // step, axis=1)
    plane = (2 * step * rows + 100 * (rows % 2)).astype(dtype)
    moved = warp.apply(plane).astype(float) - plane
    assert moved[10 // step : 40 // step] == pytest.approx(9, abs=2 * step if dtype == np.int32 else 0.6)
    assert not moved[: 6 // step].any()
    assert not moved[50 // step :].any()
