import cv2
import numpy as np
import pytest
from footage import pan, quantised, texture
from hypothesis import given
from hypothesis import strategies as st

import twinplate
from twinplate import Fault, Tracks
from twinplate.core.geometry import Box, transform, translation
from twinplate.core.motion.camera import dominant_motion, velocities, with_steady_disparity
from twinplate.core.motion.layers import layers_of
from twinplate.core.motion.masked_flow import masked_flow
from twinplate.core.motion.poses import fit_motion


def steps(tracks):
    moved = np.flatnonzero(tracks.age > 0)
    return tracks.owner[moved], tracks.xy[moved] - tracks.xy[moved - 1]


@pytest.mark.parametrize(("disparity", "drop"), [(-9, 0), (7, 3)])
def test_tracks_have_the_true_motion_and_disparity_of_either_sign(disparity, drop):
    left, right = (pan(8, 130, 160, speed=3, start=start) for start in (12, 12 - disparity))
    tracks = twinplate.track(np.array([left[:, drop : drop + 120], right[:, :120]]))
    assert np.percentile(np.abs(steps(tracks)[1] - (-3, 0)), 98) < 0.2
    expected = np.where(tracks.view[tracks.owner], -disparity, disparity)
    assert np.percentile(np.abs(tracks.disparity - expected), 90) < 0.2
    assert (tracks.start > 0).any()  # What the pan brings in is tracked too.


def test_dark_linear_footage_tracks_as_well_as_video():
    video = pan(8, 120, 160, dtype="float32")
    assert len(twinplate.track(video**2.2 / 500)) > 0.8 * len(twinplate.track(quantised(video, "uint8")))


def test_a_small_fast_plain_object_gets_tracks_and_none_jumps_onto_it():
    frames = np.repeat(pan(1, 160, 320), 12, axis=0)
    thing = quantised(0.6 + 0.15 * texture(36, 36, seed=5), "uint8")
    for index, frame in enumerate(frames):
        frame[60:96, 20 + 18 * index :][:, :36] = thing
    tracks = twinplate.track(frames)
    owner, step = steps(tracks)
    fast = np.bincount(owner, step[:, 0] > 15) / np.bincount(owner)
    assert (fast == 1).sum() >= 8
    assert ((fast > 0) & (fast < 1)).sum() <= 1


def test_shots_that_cannot_be_tracked_say_so(caplog):
    with pytest.raises(Fault, match="fewer than 5 frames"):
        twinplate.track(pan(4))
    with pytest.raises(Fault, match="no texture"):
        twinplate.track(np.full((6, 48, 64, 3), 90, np.uint8))
    twinplate.track(pan(6, speed=0))
    assert "Nothing moves" in caplog.text


def test_the_dominant_motion_sheds_a_mover():
    rng = np.random.default_rng(0)
    vectors, layer = np.array([(2.0, -1)] * 80 + [(15, 6)] * 20), np.ones(100)
    for _ in range(3):
        dominant, layer = dominant_motion(vectors, rng.uniform(-1, 1, (100, 2)), layer)
    assert dominant == pytest.approx((2, -1))
    assert layer.tolist() == [1] * 80 + [0] * 20


def test_shake_is_taken_out_of_velocities_and_spikes_out_of_disparity():
    rng = np.random.default_rng(0)
    xy = rng.uniform(0, 500, (100, 1, 2)) + rng.normal(0, 5, (30, 2))
    xy[:5, :, 0] += 6 * np.arange(30)
    tracks = Tracks.from_dense(xy)
    velocity = velocities(tracks).reshape(100, 30, 3)
    assert np.abs(velocity[5:]).max() < 0.3
    assert velocity[:5, :, 0] == pytest.approx(6, abs=0.3)
    tracks.disparity[10] = 9
    assert not with_steady_disparity(tracks).disparity.any()


STEPS = {
    "translation": translation(3, -1),
    "similarity": np.vstack([cv2.getRotationMatrix2D((90, 110), 1.5, 1.015), (0, 0, 1)]),
    "affine": np.array([[1.02, 0.015, 1], [0, 0.985, 2], [0, 0, 1]]),
    "perspective": np.array([[1, 0, 1], [0, 1, 0], [2e-4, 1e-4, 1]]),
}


@pytest.mark.parametrize("model", STEPS)
def test_a_cluster_gets_the_model_that_its_tracks_support(model):
    rng = np.random.default_rng(1)
    start = rng.uniform(0, 200, (80, 2))
    truth = np.stack([transform(np.linalg.matrix_power(STEPS[model], n), start) for n in range(12)], axis=1)
    seen = truth + rng.normal(0, 0.05, truth.shape)
    seen[:12] += rng.normal(0, 4, (12, 12, 2))
    fit = fit_motion(Tracks.from_dense(seen), range(12))
    assert fit.model == model
    assert np.abs(transform(fit.motion.between((0, 0), (0, 11)), start) - truth[:, 11]).max() < 1
    assert fit.errors.max() < 0.3


def test_a_gap_is_bridged_with_the_camera_shake_in_it():
    rng = np.random.default_rng(2)
    shake = rng.normal(0, 4, (24, 2))
    ground, thing = (rng.uniform(0, 300, (count, 1, 2)) + shake for count in (100, 40))
    thing[..., 0] += 5 * np.arange(24)
    seen = thing.copy()
    seen[:20, 9:], seen[20:, :15] = np.nan, np.nan
    fit = fit_motion(Tracks.from_dense(seen), range(24), Tracks.from_dense(np.vstack([ground, seen])))
    assert np.flatnonzero(np.isnan(fit.errors)).tolist() == list(range(9, 16))
    for frame in range(24):
        assert transform(fit.motion.between((0, 0), (0, frame)), thing[:, 0]) == pytest.approx(thing[:, frame], abs=0.1)


@given(st.floats(-6, 6), st.floats(-6, 6), st.integers(0, 99))
def test_masked_flow_is_right_across_a_hole(x, y, seed):
    wall = 255 * texture(140, 160, 1, seed)[..., 0]
    first = wall[20:-20, 20:-20].copy()
    second = cv2.warpAffine(wall, translation(x, y)[:2], (160, 140), flags=cv2.INTER_CUBIC)[20:-20, 20:-20].copy()
    first[35:65, 45:75] = second[40:70, 50:80] = np.nan
    assert np.abs(masked_flow(first, second)[35:65, 45:75] - (x, y)).max() < 0.25


@pytest.mark.parametrize("seed", range(5))
def test_the_layer_that_lies_all_around_is_the_background_though_a_mover_has_more_tracks(seed):
    rng = np.random.default_rng(seed)
    points = np.vstack([rng.uniform(0, 300, (80, 2)), rng.uniform(100, 180, (150, 2))])
    moved = np.vstack([1.01 * points[:80] + 2, points[80:] + np.array((-14, 3))]) + rng.normal(0, 0.1, points.shape)
    layers = layers_of(points, moved, Box(90, 90, 190, 190), 1)
    assert layers.labels.tolist() == [0] * 80 + [1] * 150
    assert layers.heirs(layers_of(moved, 2 * moved - points, Box(90, 90, 190, 190), 1)).tolist() == [0, 1]
