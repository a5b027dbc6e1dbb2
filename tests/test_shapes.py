import cv2
import numpy as np
import pytest
from footage import square
from hypothesis import given
from hypothesis import strategies as st
from shape_kit import FRAME, circle, drawn, mask_of, polygon, shape

from twinplate.core.geometry import Box, Matte, coverage
from twinplate.core.roto.splines import FEATHER

BLOCK = polygon((9.5, 9.5), (39.5, 9.5), (39.5, 39.5), (9.5, 39.5))


def feathered(alpha, width):
    box = Box.of(alpha.shape[::-1])
    return coverage(Matte.trimmed(alpha).feathered(width, box), box).astype(int)


@given(st.lists(st.integers(0, 255), min_size=1, max_size=20), st.integers(1, 12))
def test_a_feather_rises_steadily_and_takes_nothing_away(levels, width):
    row = np.array([0] * 15 + sorted(levels) + [255] * 3, np.uint8)
    result = feathered(np.tile(row, (3, 1)), width)[1]
    assert (np.diff(result) >= 0).all()
    assert (result >= row).all()


def test_a_feather_of_one_is_no_rougher_than_none():
    y, x = np.mgrid[:96, :96] - 47.3
    alpha = np.rint(255 * (35.5 - np.hypot(x, y)).clip(0, 1)).astype(np.uint8)

    def roughness(picture):
        rays = cv2.warpPolar(picture.astype(np.float32), (460, 720), (47.3, 47.3), 46, cv2.INTER_LINEAR)
        return (rays > 127.5).sum(axis=1).std() / 10

    assert roughness(feathered(alpha, 1)) <= roughness(alpha) + 0.01


def test_a_feather_keeps_a_hard_edge_and_a_veil_as_they_were():
    assert feathered(square(x=20), 3)[22, 16:21].tolist() == [0, 40, 128, 215, 255]
    assert feathered(square(x=20) // 3, 3).max() == 85


@pytest.mark.parametrize("reach", [8, -8])
def test_points_feather_outwards_or_inwards_and_leave_the_rest_crisp(reach):
    knots = BLOCK.copy()
    knots[1:3, FEATHER] += reach, 0
    row = drawn(mask_of(shape({0: knots}, falloff="linear")))[24]
    start = 39.5 + min(reach, 0)
    assert row[10:] == pytest.approx(255 * (1 - (np.arange(10, 64) - start) / 8).clip(0, 1), abs=5)
    assert row[9] == 0


def test_a_shape_is_feathered_all_round_on_either_side():
    plain, outer, inner = (drawn(mask_of(shape({0: circle(30, 24, 14)}, feather=size))) for size in (0, 4, -4))
    assert (inner <= plain).all()
    assert (plain <= outer).all()
    assert np.sqrt(np.array([inner.sum(), outer.sum()]) / 255 / np.pi) == pytest.approx((12, 16), abs=0.3)


@pytest.mark.parametrize("width", [0.3, 1, 6])
def test_an_open_spline_covers_its_length_times_its_width(width):
    matte = drawn(mask_of(shape({0: polygon((8, 8), (38, 8), (54, 20))}, closed=False, width=width)))
    assert matte.sum() / 255 == pytest.approx(50 * width + np.pi * width**2 / 4, rel=0.02)
    assert matte[17, 38] == 0


def test_motion_blur_is_the_mean_over_the_open_shutter():
    keys = {0: BLOCK - (16, 0), 2: BLOCK + np.array((16, 0))}
    row = drawn(mask_of(shape(keys, shutter=180)), 1)[24]
    assert row[24:] == pytest.approx(255 * (1 - (np.arange(24, 64) - 35.5) / 8).clip(0, 1), abs=5)


@pytest.mark.parametrize(("timing", "moved"), [("linear", 4), ("ease", 2.5), ("hold", 0)])
def test_keys_are_linear_eased_or_held(timing, moved):
    mask = mask_of(shape({0: circle(20, 24, 9), 4: circle(36, 24, 9)}, timing=timing))
    assert np.array_equal(drawn(mask, 1), drawn(mask_of(shape({0: circle(20 + moved, 24, 9)}))))


def test_a_holdout_cuts_what_is_before_it_while_it_lives():
    hole = shape({0: circle(24, 24, 9)}, holdout=True, lifetime=(1, 2))
    mask = mask_of(shape({0: BLOCK}), hole, shape({0: circle(24, 24, 3)}, opacity=40))
    assert [drawn(mask, frame)[24, 30] for frame in range(4)] == [255, 0, 0, 255]
    assert drawn(mask, 1)[24, 24] == 102


@given(st.integers(-80, 140), st.integers(-60, 100), st.booleans())
def test_a_soft_shape_is_cut_by_the_frame_and_not_bent_by_it(x, y, closed):
    mask = mask_of(shape({0: circle(x, y, 30, 5)}, closed=closed, feather=2))
    wide = FRAME.grown(130)
    assert np.abs(drawn(mask) - drawn(mask, box=wide)[FRAME.within(wide)]).max() <= 8
