"""Each term of the exemplar engine against its equation in the thesis."""

import numpy as np
import pytest
from footage import texture

from twinplate.core.fill.exemplar import search
from twinplate.core.fill.matching import colour_match

W = search.PATCH_WEIGHTS.astype(float)
PATCH = np.s_[15:26, 15:26]  # Around the site (20, 20).


def volume(*images, frames=None):
    """Unlinked pictures of one eye, all known."""
    count, shape = len(images), images[0].shape[:2]
    links = np.full((count, 4), -1)
    links[:, 0] = range(count)
    reliability = np.zeros((4, *shape), np.float32)
    reliability[0] = 1
    return search.Volume(
        np.array(images, np.float32),
        np.ones((count, *shape), np.uint8),
        np.ones((count, *shape), np.uint8),
        np.zeros((count, *shape), np.uint8),
        links,
        np.zeros((count, 4, 10, 10, 2), np.float32),
        np.column_stack([frames or range(count), [0] * count]),
        np.ones(count, bool),
        reliability,
        np.full((4, *shape, 3), -1, np.float32),
        3,
    )


def picture(seed):
    return 255 * texture(40, 40, seed=seed)


def patches(v):
    target, scratch = np.zeros((2, 4, 5, 121), np.float32)
    search._target(v, 20, 20, target)
    return target, scratch


def ssim(a, b, weight):
    product, c1, c2 = 1, search.TUNING.c1, search.TUNING.c2
    for p, q in zip(a[PATCH].transpose(2, 0, 1), b[PATCH].transpose(2, 0, 1), strict=True):
        means = [np.average(x, weights=weight) for x in (p, q)]
        (pp, pq), (_, qq) = np.cov(p.ravel(), q.ravel(), aweights=weight.ravel(), bias=True)
        light = (2 * means[0] * means[1] + c1) / (means[0] ** 2 + means[1] ** 2 + c1)
        product *= max(light * (2 * pq + c2) / (pp + qq + c2), 0)
    return product ** (1 / 3)


def bell(mean, sigma):
    return np.exp(-((1 - mean) ** 2) / (2 * sigma**2))


def test_the_weights_of_equation_6_4():
    assert W.sum() == pytest.approx(1)
    assert W[5, 0] / W[5, 5] == pytest.approx(np.exp(-25 / (2 * 5.5**2)))


def test_the_distance_of_equations_6_15_to_6_23():
    here, candidate = picture(0), picture(0) + 0.3 * picture(1)
    after, candidate_after = here + 0.08 * picture(2), picture(0) + 0.5 * picture(3)
    v = volume(here, candidate, after, candidate_after)
    v.links[:2, 1], v.known[0, 20:, 20:] = (2, 3), 0
    step = ((after - here) @ (0.299, 0.587, 0.114) * v.known[0])[PATCH]
    own, later = (
        ssim(here, candidate, W * v.known[0][PATCH]),
        ssim(after, candidate_after, W * np.exp(-(step**2) / 200)),
    )
    target, scratch = patches(v)
    assert search._distance(v, target, 1, 20.0, 20.0, scratch) == pytest.approx(
        (1 - own + 0.3 * (1 - later)) / 1.3, abs=1e-3
    )


def test_the_priority_of_equations_6_9_to_6_14():
    v = volume(picture(0))
    v.reliability[0, :, 20:], v.edges[0, 18] = 0, 1
    assert search._priority(v, 20, 20) == pytest.approx(bell(W[:, :5].sum() / 4, 0.7) * bell(W[3].sum(), 0.5))


def test_the_useful_information_of_equations_6_24_and_6_25():
    v = volume(picture(0), picture(1))
    v.known[0, :, 20:], v.source[1, 20:] = 0, 0
    assert search._usefulness(v, 20, 20, 1, 20.0, 20.0) == pytest.approx(
        bell(0.1 * W[:5].sum() + 0.9 * W[:5, 5:].sum(), 0.7)
    )


def test_the_source_frame_prior_of_equations_6_26_to_6_29_and_the_expected_place_of_6_33():
    v = volume(*[picture(0)] * 3, frames=[0, 5, 60])
    v.origin[0, ..., 0], v.origin[0, ..., 1:] = 1, np.indices((40, 40))[::-1].transpose(1, 2, 0) + np.array((3, -2))
    earlier = search._earlier_sources(v, 20, 20)
    assert earlier[0, 1] == pytest.approx([1, 23, 18], abs=1e-4)
    unused, used, near = bell(0, 0.7), bell(0.25, 0.7), np.exp(-0.5)
    expected = np.array([(unused + near * used) / (1 + near), (used + near * unused) / (1 + near), unused])
    assert search._frame_prior(v, earlier) == pytest.approx(expected / expected.sum())


def test_descent_aligns_a_patch_and_the_fallback_widens_until_it_finds_a_source():
    v = volume(picture(0), picture(0))
    target, scratch = patches(v)
    assert search._descend(v, target[0], 1, 20.7, 19.4, scratch[0]) == pytest.approx((True, 20, 20), abs=0.05)
    v.source[1, :, :27] = 0
    assert not search._descend(v, target[0], 1, 20.0, 20.0, scratch[0])[0]
    assert search._fall_back(v, target, 1, 20.0, 20.0, scratch)[1] == 27


def test_colour_correction_and_blending_of_equations_6_42_to_6_47():
    v = volume(picture(0) / 2, picture(0) / 2.5, picture(0) / 2 + 6)
    v.links[0, 2], v.known[0, 20, 20], v.edges[1, 20, 20] = 2, 0, 1
    target, scratch = patches(v)
    search._copy(v, 20, 20, target, 1, 20.0, 20.0, 0.25, 255.0, scratch[0])
    assert v.image[0, 20, 20] == pytest.approx(picture(0)[20, 20] / 2 + 6 * 0.5 / 1.5, abs=0.01)
    assert (v.known[0, 20, 20], v.edges[0, 20, 20], v.reliability[0, 20, 20]) == (1, 1, 0.75)


def test_the_running_mean_of_equations_6_39_and_6_40():
    assert [search._running_mean(0.2, 0.6, n) for n in (1, 4, 99)] == pytest.approx([0.6, 0.3, 0.22])


def test_sewing_spares_most_searches():
    v, hole = volume(picture(0), picture(0)), np.zeros((40, 40), bool)
    hole[14:26, 14:26], v.links[0, 1] = True, 1
    v.image[0, hole] = v.known[0, hole] = v.source[0, hole] = v.reliability[0, hole] = 0
    priority, progress = np.zeros((40, 40)), np.zeros(2)
    search._prioritise(v, hole, priority)
    assert search._fill_some(v, priority, hole.copy(), progress, 255.0, 999) == 0
    assert progress[1] < hole.sum() / 4
    assert v.image[0] == pytest.approx(picture(0), abs=0.5)


def test_the_eyes_are_matched_in_colour():
    pixels = texture(30, 30).reshape(-1, 3)
    gain, offset = colour_match(pixels * (0.7, 1, 1.2) + 0.05, pixels)
    assert (pixels * (0.7, 1, 1.2) + 0.05) * gain + offset == pytest.approx(pixels, abs=5e-3)
