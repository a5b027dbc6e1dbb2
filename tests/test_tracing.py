"""From mattes whose shapes are known, back to shapes."""

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from shape_kit import circle, drawn, mask_of, overlap, polygon, shape

from twinplate.core.extent import ViewFrame
from twinplate.core.geometry import Box, Matte, transform
from twinplate.core.roto.splines import POINT
from twinplate.core.shapes.tracing.contours import contours_of, pieces_of
from twinplate.core.shapes.tracing.tracer import traced

BOX = Box.of((160, 120))
ARROW = polygon((30, 45), (70, 45), (70, 25), (105, 60), (70, 95), (70, 75), (30, 75))


def matte(*shapes):
    return drawn(mask_of(*shapes), box=BOX).astype(np.uint8)


def trace(*eyes, tolerance=1.0, points=60):
    views = ("left", "right") if eyes[1:] else ("main",)
    contours = [[contours_of(Matte.trimmed(alpha), BOX, 50) for alpha in eye] for eye in eyes]
    frames = range(len(eyes[0]))
    mask = mask_of(*(traced(piece, views, frames, tolerance, points, lambda: None) for piece in pieces_of(*contours)))
    worst = min(
        overlap(drawn(mask, t, view, BOX), eye[t]) for view, eye in zip(views, eyes, strict=True) for t in frames
    )
    return mask, worst


def test_what_moves_rigidly_needs_one_key_and_its_points_stay_on_its_corners():
    moves = [np.vstack([cv2.getRotationMatrix2D((60, 60), 4 * t, 1 - 0.02 * t), (0, 0, 1)]) for t in range(12)]
    arrows = [transform(move, ARROW) + np.array((3 * t, 0)) for t, move in enumerate(moves)]
    mask, worst = trace([matte(shape({0: arrow})) for arrow in arrows])
    [spline] = mask.splines
    assert len(spline.poses) == 1
    assert len(spline.poses[0].knots) <= 9
    assert worst > 0.97
    first, last = (mask.knots(spline, ViewFrame("main", t))[:, POINT] for t in (0, 11))
    on_corners = np.linalg.norm(first - arrows[0][:, [POINT]], axis=-1).argmin(axis=1)
    assert np.abs(last[on_corners] - arrows[11][:, POINT]).max() < 2


def test_a_wider_tolerance_takes_fewer_keys():
    mattes = [
        matte(shape({0: ARROW + np.outer(np.arange(7) == 3, (25 * np.sin(t / 3), 0))[:, None]})) for t in range(16)
    ]
    (tight, close), (loose, _) = (trace(mattes, tolerance=tolerance) for tolerance in (0.4, 2))
    assert len(loose.splines[0].poses) < len(tight.splines[0].poses) <= 8
    assert close > 0.97
    tip = tight.knots(tight.splines[0], ViewFrame("main", 0))[:, POINT, 0].argmax()
    for t in range(16):
        assert tight.knots(tight.splines[0], ViewFrame("main", t))[tip, POINT] == pytest.approx(
            (105 + 25 * np.sin(t / 3), 60), abs=4
        )


def test_holes_and_pieces_are_shapes_with_lifetimes():
    def scene(t):
        ring = [shape({0: circle(50, 60, 40)}), shape({0: circle(50, 60, 22)}, holdout=True)]
        return matte(*ring, shape({0: circle(50, 60, 8)}), *[shape({0: circle(130, 20 + 9 * t, 12)})] * (2 <= t <= 4))

    mask, worst = trace([scene(t) for t in range(7)])
    assert [(one.style.holdout, one.lifetime) for one in mask.splines] == [
        (False, (0, 6)),
        (False, (2, 4)),
        (True, (0, 6)),
        (False, (0, 6)),
    ]
    assert worst > 0.97


def test_a_speck_that_only_flickers_is_left_out_and_one_that_stays_is_not():
    mattes = [matte(shape({0: circle(70, 60, 55)})) for _ in range(4)]
    mattes[1][40:43, 60:64] = 0
    for alpha in mattes:
        alpha[70:73, 60:64] = 0
    assert [(one.style.holdout, one.lifetime) for one in trace(mattes)[0].splines] == [(False, (0, 3)), (True, (0, 3))]


def test_what_the_frame_cuts_is_solid_to_its_edge():
    mask, _ = trace([matte(shape({0: circle(10, 60, 40)}))])
    assert (drawn(mask, 0, box=BOX)[25:95, 0] == 255).all()


def test_the_second_eye_is_the_same_shape_with_keys_only_where_it_differs():
    left = [matte(shape({0: ARROW + np.array((2 * t, 0))})) for t in range(6)]
    right = [matte(shape({0: ARROW * (0.95, 1) + (2 * t - 9 - t, 0)})) for t in range(6)]
    mask, worst = trace(left, right)
    assert [[pose.view for pose in spline.poses] for spline in mask.splines] == [["left"]]
    assert worst > 0.97
    right[5] = np.maximum(right[5], matte(shape({0: circle(40, 80, 16)}), shape({0: circle(140, 20, 9)})))
    mask, worst = trace(left, right)
    assert [spline.eye for spline in mask.splines] == ["", "right"]
    assert ("right", 5) in [(pose.view, pose.frame) for pose in mask.splines[0].poses]
    assert worst > 0.9


@given(st.integers(0, 2**32), st.sampled_from([4, 12, 60]))
@settings(max_examples=6)
def test_any_blobs_are_traced_with_no_more_points_than_allowed(seed, points):
    noise = np.random.default_rng(seed).normal(size=(3, 6, 8)).cumsum(axis=0)
    mattes = [255 * (cv2.resize(one, BOX.size, interpolation=cv2.INTER_CUBIC) > 0.3).astype(np.uint8) for one in noise]
    mask, worst = trace(mattes, points=points)
    assert max(len(spline.poses[0].knots) for spline in mask.splines) <= points
    assert worst > 0.93 or points < 60
