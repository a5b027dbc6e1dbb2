"""Each term of the planar engine against its equation."""

import itertools

import cv2
import numpy as np
import pytest
from footage import pan, psnr, quantised, square, texture
from hypothesis import given
from hypothesis import strategies as st

import twinplate
from twinplate.core.fill.pixels.membrane import relit
from twinplate.core.fill.planar import energy, registration
from twinplate.core.fill.stitching import labelling, offsets
from twinplate.core.geometry import transform, translation


def test_the_data_terms_of_equation_4():
    aligned = np.array([0.1, 0.2, 0.6, 0.9], np.float32)[:, None, None, None] * np.ones((9, 9, 3), np.float32)
    known = np.ones((4, 9, 9), bool)
    known[3] = False
    assert energy.alignment_error(aligned[0], aligned[1], known[0]) == pytest.approx(np.log(1 + 25.5**2))
    expected = [np.mean([3 * (a - b) ** 2 for b in (0.1, 0.2, 0.6)]) for a in (0.1, 0.2, 0.6)]
    assert energy.stationarity(aligned, known)[:3, 4, 4] == pytest.approx(expected, abs=1e-5)
    assert energy.prediction_error(aligned, aligned[1])[:, 0, 0] == pytest.approx([0.03, 0, 0.48, 1.47], abs=1e-5)


def test_the_seam_term_of_equation_5():
    colours, edge = np.array([[(0, 0), (1, 1)], [(3, 4), (1, 2)]], np.float32), np.array([[0], [1]])
    assert labelling.seam_cost(colours, edge, np.array([0]), np.array([1])) == 25 + 1
    assert labelling.seam_cost(colours, edge, np.array([1]), np.array([1])) == 0


@given(st.integers(0, 999))
def test_expansion_finds_the_least_energy_for_two_sources(seed):
    rng, region = np.random.default_rng(seed), np.ones((3, 3), bool)
    costs, colours, edges = rng.random((2, 9)), rng.random((2, 9, 1)), labelling.neighbours_in(region)
    least = min(
        labelling.energy(costs, colours, edges, np.array(one), 1) for one in itertools.product((0, 1), repeat=9)
    )
    found = labelling.best_labels(costs, colours, region, 1, 5, lambda: None)
    assert labelling.energy(costs, colours, edges, found, 1) == pytest.approx(least, abs=1e-5)


def test_regions_are_large_and_each_gets_its_own_plausible_homography():
    rgb = quantised(0.2 * texture(90, 120) + np.where(np.arange(120) < 50, 0.1, 0.7)[:, None], "uint8")
    labels = registration.regions(rgb)
    assert np.bincount(labels.ravel()).min() >= labels.size / 4
    assert not set(labels[:, :47].ravel()) & set(labels[:, 53:].ravel())
    halves = np.repeat([[0, 1, 2]], 90, axis=0).repeat(40, axis=1)
    points = np.random.default_rng(0).uniform(0, (119, 89), (300, 2)).astype(np.float32)
    truth = translation(3, 1), translation(-5, 0), np.diag([2.0, 2, 1])  # The last has a determinant of 4.
    moved = np.array([transform(truth[round(x) // 40], np.array([x, y])) for x, y in points], np.float32)
    planes = registration.region_planes(halves, points, moved)
    assert planes.keys() == {0, 1}
    assert planes[1] == pytest.approx(truth[1], abs=1e-3)


def test_the_rigid_fallback():
    grey = quantised(texture(120, 160, 1)[..., 0], "uint8")
    truth = cv2.getRotationMatrix2D((80, 60), 2, 1)
    found = registration.rigid_plane(grey, cv2.warpAffine(grey, truth, (160, 120)), np.ones(grey.shape, bool))
    assert found[:2] == pytest.approx(truth, abs=0.1)


def test_dominant_offsets_find_a_period_and_continue_it():
    tiles, hole = np.tile(texture(16, 20), (5, 5, 1)), square(80, 100, 40, 30, 18) > 0
    assert not (offsets.dominant_offsets(tiles, hole, 6)[:5] % (20, 16)).any()
    holed = np.where(hole[..., None], 0, tiles)
    assert offsets.stitched(holed, holed, hole, lambda: None) == pytest.approx(tiles)


def test_poisson_blending_keeps_gradients_and_meets_the_ring():
    plate = texture(48, 64)
    assert relit(plate + 0.3, plate, square(side=20) == 0) == pytest.approx(plate, abs=1e-3)


def test_lost_blocks_are_concealed_and_a_second_iteration_is_no_worse():
    truth = pan(6, 96, 128, speed=2)
    masks = np.array([square(96, 128, 32 * (index % 4), 32 * (index % 3), 32) for index in range(6)]) > 0
    lost = np.where(masks[..., None], 0, truth).astype(np.uint8)
    once, twice = (psnr(twinplate.clean(lost, masks, engine="planar", iterations=n), truth, masks) for n in (1, 2))
    assert twice > once - 1 > 28
