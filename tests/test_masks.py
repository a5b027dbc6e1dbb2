import numpy as np
import pytest
from footage import pan, quantised, square, texture
from hypothesis import given
from hypothesis import strategies as st

import twinplate
from twinplate import Fault
from twinplate.core.document import reshaping
from twinplate.core.document.drawn_mask import DrawnMask
from twinplate.core.document.reshaping import Scope
from twinplate.core.extent import ViewFrame
from twinplate.core.geometry import Box, Matte, coverage, translation
from twinplate.core.motion.poses import Motion
from twinplate.core.roto import splines
from twinplate.core.roto.keys import Key
from twinplate.core.roto.strokes import Stroke
from twinplate.core.shapes.rendering import crisp_matte

FRAME, SHOT = Box.of((64, 48)), range(11)
SLIDING = Motion(0, np.array([[translation(2 * t + eye, 0) for t in range(11)] for eye in (0, -5)]))


def keyed(*keys, **fields):
    mask = DrawnMask(name="m", **fields)
    for view, frame, alpha in keys:
        mask = mask.with_key(Key.of(view, frame, Matte.trimmed(alpha)))
    return mask


def shown(mask, view, frame):
    at = ViewFrame(view, frame)
    return coverage(mask.matte(at, FRAME, mask.draft(at, FRAME)), FRAME)


def painted(mask, scope, stroke):
    return reshaping.painted(mask, scope, lambda at: mask.draft(at, FRAME), stroke, FRAME)


def test_a_key_follows_the_motion_both_ways_and_into_the_other_eye():
    mask = keyed(("left", 5, square(x=20)), motion=SLIDING)
    assert np.array_equal(shown(mask, "left", 0), square(x=10))
    assert np.array_equal(shown(mask, "right", 10), square(x=25))
    assert not shown(keyed(("left", 5, square()), eyes="each"), "right", 5).any()


def test_a_correction_in_the_other_eye_stays_there():
    mask = keyed(("left", 5, square(x=20)), ("right", 5, square(x=40)), motion=SLIDING)
    assert np.array_equal(shown(mask, "left", 6), square(x=22))
    assert np.array_equal(shown(mask, "right", 6), square(x=42))


def test_keys_blend_in_size_and_slide_when_they_miss_each_other():
    growing = keyed(("main", 0, square(x=25, y=19, side=6)), ("main", 10, square(x=15, y=9, side=26)))
    assert (shown(growing, "main", 5)[22] > 127).sum() == 16
    sliding = keyed(("main", 0, square(x=0)), ("main", 10, square(x=40)))
    assert np.array_equal(shown(sliding, "main", 5), square(x=20))


def test_a_blank_key_turns_the_mask_off_until_the_next():
    mask = keyed(("main", 0, square()), ("main", 4, 0 * square()), ("main", 8, square()))
    assert [shown(mask, "main", frame).any() for frame in (3, 4, 7, 8)] == [True, False, False, True]


def test_painting_while_partly_out_of_frame_loses_nothing():
    mask = keyed(("left", 0, square(x=40)), motion=SLIDING)
    mask = painted(mask, Scope(ViewFrame("left", 10), SHOT), Stroke("brush", np.array([(61.0, 20)]))).without_key(
        ViewFrame("left", 0)
    )
    assert np.array_equal(shown(mask, "left", 0), square(x=40))


@given(st.lists(st.integers(0, 10), min_size=1, max_size=4, unique=True))
def test_every_key_is_reproduced_exactly(frames):
    alphas = {
        frame: quantised(texture(48, 64, 1, frame)[..., 0], "uint8") * (square(x=4 * frame) > 0) for frame in frames
    }
    mask = keyed(*[("left", frame, alpha) for frame, alpha in alphas.items()], motion=SLIDING)
    for frame, alpha in alphas.items():
        assert np.array_equal(shown(mask, "left", frame), alpha)


@pytest.mark.parametrize("method", ["auto", "affine"])
def test_roto_follows_what_is_under_one_key_in_both_eyes(method):
    eyes, truth = (
        np.array([pan(14, 120, 200, speed=1, start=start) for start in (0, 2)]),
        np.zeros((2, 14, 120, 200), bool),
    )
    for eye, frame in np.ndindex(2, 14):
        place = eye, frame, slice(30, 86), slice(x := 30 + 5 * frame - 9 * eye, x + 56)
        eyes[place], truth[place] = quantised(texture(56, 56, seed=9), "uint8"), True
    mattes = twinplate.roto(eyes, {6: truth[0, 6]}, method=method) > 127
    assert ((mattes & truth).sum((2, 3)) / (mattes | truth).sum((2, 3))).min() > 0.9


def test_keys_work_where_nothing_can_be_tracked_and_bad_ones_are_named(caplog):
    plain = np.full((3, 48, 64, 3), 90, np.uint8)
    for method in ("auto", "affine"):
        between = twinplate.roto(plain, {0: square(x=10), 2: square(x=30)}, method=method)[1]
        assert np.abs(between - square(x=20).astype(int)).mean() < 1
    assert "too few to track" in caplog.text
    for keys, cause in (
        ({7: square()}, "key for frame 7"),
        ({0: 0 * square()}, "black"),
        ({0: square(9, 9, 1, 1)}, "shape"),
    ):
        with pytest.raises(Fault, match=cause):
            twinplate.roto(plain, keys)


def box_knots(x, y, side):
    return np.array([(x, y), (x + side, y), (x + side, y + side), (x, y + side)])[:, None].repeat(3, axis=1) - 0.5


def test_a_shape_covers_its_true_area_and_rides_the_motion():
    turns = np.arange(4) * np.pi / 2
    points, tangents = (12 * np.column_stack([np.cos(t), np.sin(t)]) for t in (turns, turns + np.pi / 2))
    circle = np.stack([points - 0.5523 * tangents, points, points + 0.5523 * tangents], axis=1) + 24
    mask = reshaping.with_spline(keyed(motion=SLIDING), ViewFrame("left", 0), circle)
    assert shown(mask, "left", 0).sum() / 255 == pytest.approx(np.pi * 144, rel=0.03)
    assert np.array_equal(shown(mask, "right", 10), np.roll(shown(mask, "left", 0), 15, axis=1))


@given(st.integers(0, 4 * splines.STEPS - 1), st.integers(0, 99))
def test_a_new_point_leaves_the_curve_as_it_was(place, seed):
    knots = splines.with_feather(box_knots(10, 10, 25) + np.random.default_rng(seed).normal(0, 2, (4, 3, 2)))
    before, after = (coverage(crisp_matte(k, FRAME), FRAME) for k in (knots, splines.with_knot(knots, place)))
    assert np.abs(before - after.astype(int)).mean() < 0.5


@pytest.mark.parametrize(("span", "changed"), [(range(3, 7), range(3, 7)), (SHOT, SHOT)])
def test_an_edit_applies_to_its_range_and_nowhere_else(span, changed):
    scope, dab = Scope(ViewFrame("left", 5), SHOT, span), Stroke("brush", np.array([(20.0, 40)]), 3)
    mask = painted(keyed(("left", 0, square(x=5)), ("left", 10, square(x=25)), motion=SLIDING), scope, dab)
    assert [f for f in SHOT if shown(mask, "left", f)[40, 10 + 2 * f]] == list(changed)
    shape = reshaping.with_spline(keyed(motion=SLIDING), ViewFrame("left", 5), box_knots(20, 5, 10))
    shape = reshaping.posed(shape, scope, 0, box_knots(20, 25, 10))
    assert [f for f in SHOT if shown(shape, "left", f)[30, 15 + 2 * f]] == list(changed)


def test_lifetime_eyes_offset_and_invert():
    key = "left", 5, square(x=20)
    assert [f for f in SHOT if shown(keyed(key, lifetime=(2, 4)), "left", f).any()] == [2, 3, 4]
    assert not shown(keyed(key, eyes="left"), "right", 5).any()
    assert np.array_equal(shown(keyed(key, motion=SLIDING, offset=2), "right", 5), square(x=17))
    assert np.array_equal(shown(keyed(key, invert=True), "left", 5), 255 - square(x=20))
    assert np.array_equal(shown(keyed(key, ("left", 9, square(x=40)), anchor="screen"), "left", 8), square(x=20))
