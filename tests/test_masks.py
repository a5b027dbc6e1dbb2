import numpy as np
import pytest
from footage import pan, quantised, square, texture
from hypothesis import given
from hypothesis import strategies as st

import twinplate
from twinplate import Fault
from twinplate.core.geometry import Box, Matte, coverage, translation
from twinplate.core.motion.poses import Motion
from twinplate.core.roto.keys import Key
from twinplate.core.roto.masks import Mask
from twinplate.core.roto.strokes import Stroke

FRAME = Box.of((64, 48))
SLIDING = Motion(0, np.array([[translation(2 * t + eye, 0) for t in range(11)] for eye in (0, -5)]))


def keyed(*keys, **fields):
    mask = Mask(name="m", **fields)
    for view, frame, alpha in keys:
        mask = mask.with_key(Key.of(view, frame, Matte.trimmed(alpha)))
    return mask


def shown(mask, view, frame):
    return coverage(mask.matte(view, frame, FRAME), FRAME)


def test_a_key_follows_the_motion_both_ways_and_into_the_other_eye():
    mask = keyed(("left", 5, square(x=20)), motion=SLIDING)
    assert np.array_equal(shown(mask, "left", 0), square(x=10))
    assert np.array_equal(shown(mask, "right", 10), square(x=25))
    assert not shown(keyed(("left", 5, square()), both_eyes=False), "right", 5).any()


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
    mask = mask.painted("left", 10, Stroke("brush", np.array([(61.0, 20)])), FRAME).without_key("left", 0)
    assert np.array_equal(shown(mask, "left", 0), square(x=40))


@given(st.lists(st.integers(0, 10), min_size=1, max_size=4, unique=True))
def test_every_key_is_reproduced_exactly(frames):
    alphas = {
        frame: quantised(texture(48, 64, 1, frame)[..., 0], "uint8") * (square(x=4 * frame) > 0) for frame in frames
    }
    mask = keyed(*[("left", frame, alpha) for frame, alpha in alphas.items()], motion=SLIDING)
    for frame, alpha in alphas.items():
        assert np.array_equal(shown(mask, "left", frame), alpha)


def test_roto_follows_what_is_under_one_key_in_both_eyes():
    eyes, truth = (
        np.array([pan(14, 120, 200, speed=1, start=start) for start in (0, 2)]),
        np.zeros((2, 14, 120, 200), bool),
    )
    for eye, frame in np.ndindex(2, 14):
        place = eye, frame, slice(30, 86), slice(x := 30 + 5 * frame - 9 * eye, x + 56)
        eyes[place], truth[place] = quantised(texture(56, 56, seed=9), "uint8"), True
    mattes = twinplate.roto(eyes, {6: truth[0, 6]}) > 127
    assert ((mattes & truth).sum((2, 3)) / (mattes | truth).sum((2, 3))).min() > 0.9


def test_keys_work_where_nothing_can_be_tracked_and_bad_ones_are_named(caplog):
    plain = np.full((3, 48, 64, 3), 90, np.uint8)
    assert np.array_equal(twinplate.roto(plain, {0: square(x=10), 2: square(x=30)})[1], square(x=20))
    assert "too few to track" in caplog.text
    for keys, cause in (
        ({7: square()}, "key for frame 7"),
        ({0: 0 * square()}, "black"),
        ({0: square(9, 9, 1, 1)}, "shape"),
    ):
        with pytest.raises(Fault, match=cause):
            twinplate.roto(plain, keys)
