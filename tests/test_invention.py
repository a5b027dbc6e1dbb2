"""Inventing within one picture."""

import cv2
import numpy as np
import pytest

from twinplate.core.fill.invention.inventor import invention
from twinplate.core.media.pixels import Tone


def middle(shape: tuple[int, int], height: int, width: int) -> np.ndarray:
    hole = np.zeros(shape, bool)
    top = (shape[0] - height) // 2
    left = (shape[1] - width) // 2
    hole[top : top + height, left : left + width] = True
    return hole


def test_what_may_not_be_read_is_neither_copied_nor_changed():
    picture = np.random.default_rng(0).uniform(0.3, 0.5, (60, 80, 3)).astype(np.float32)
    hole = middle((60, 80), 20, 20)
    readable = np.ones_like(hole)
    readable[:, 50:] = False
    with_car = picture.copy()
    with_car[hole | ~readable] = (1, 0, 0)

    filled = invention(with_car, hole, readable).values

    assert np.array_equal(filled[~hole], with_car[~hole])
    assert np.array_equal(filled[hole], invention(picture, hole, readable).values[hole])
    assert abs(filled[hole].mean() - 0.4) < 0.02


def error_of(picture: np.ndarray, hole: np.ndarray) -> float:
    """The RMS error of inventing a hole, in 8-bit levels."""
    return 255 * float(np.sqrt(((invention(picture * ~hole[..., None], hole).values - picture)[hole] ** 2).mean()))


def filmed(drawing: np.ndarray, seed: int) -> np.ndarray:
    """A grey drawing as a camera would see it: a little soft, tinted and grainy."""
    soft = cv2.GaussianBlur(drawing.astype(np.float32), (0, 0), 0.7)[..., None] * (1, 0.9, 0.7)
    return (soft + np.random.default_rng(seed).normal(0, 0.01, soft.shape)).astype(np.float32)


@pytest.mark.parametrize("seed", range(4))
def test_thin_lines_cross_a_hole_whatever_their_angle(seed):
    angle = np.random.default_rng(seed).uniform(0, np.pi)
    y, x = np.mgrid[-70:70, -70:70]
    lines = [abs(x * np.sin(angle + turn) - y * np.cos(angle + turn) - gap) < 1.5 for turn, gap in ((0, -9), (0.1, 11))]
    picture = filmed(0.3 + 0.6 * np.any(lines, axis=0), seed)
    hole = middle((140, 140), 56, 56)

    filled = invention(picture * ~hole[..., None], hole).values

    for line in lines:
        assert np.percentile(filled[line & hole, 0], 20) > 0.55
    assert error_of(picture, hole) < 14


@pytest.mark.parametrize("seed", range(3))
def test_bricks_and_windows_repeat_in_step_under_uneven_light(seed):
    height, width = np.random.default_rng(seed).integers((13, 25), (20, 40))
    y, x = np.mgrid[:170, :220]
    mortar = (y % height < 3) | ((x + y // height % 2 * width // 2) % width < 3)
    windows = (y % (2 * height) < height) & (x % width < width / 2)
    hole = middle((170, 220), 54, 70)
    for pattern in (mortar, windows):
        assert error_of(filmed((0.3 + 0.5 * pattern) * (1 - x / 900), seed), hole) < 9


def test_a_texture_is_as_rough_inside_the_hole_as_around_it():
    picture = filmed(np.random.default_rng(0).uniform(0.2, 0.8, (120, 120)), 0)
    hole = middle((120, 120), 44, 44)
    roughness = np.abs(cv2.Laplacian(invention(picture, hole).values[..., 0], -1))
    assert 0.75 < roughness[hole].mean() / roughness[~hole].mean() < 1.25


@pytest.mark.parametrize("seed", range(24))
def test_any_hole_in_any_picture_is_filled_within_the_range_of_what_is_known(seed):
    random = np.random.default_rng(seed)
    shape = tuple(random.choice([2, 5, 17, 40, 61], 2))
    picture = random.lognormal(-2, seed % 3, (*shape, 1 + seed % 4)).astype(np.float32)
    hole, readable = (cv2.blur(random.random(shape), (25, 25)) > random.uniform(0.47, 0.52) for _ in range(2))
    hole[0, 0] = False
    readable[0, 0] = True
    known = readable & ~hole

    filled = invention(
        np.where(known[..., None], picture, np.float32(np.nan)), hole, readable, tone=Tone(0.25, seed > 11)
    ).values

    assert filled.dtype == np.float32
    assert np.array_equal(filled[known], picture[known])
    assert np.all((filled[hole] >= picture[known].min(axis=0)) & (filled[hole] <= picture[known].max(axis=0)))


def test_a_small_plain_board_is_given_nothing_of_the_ground_beside_it():
    ground = 0.6 + cv2.GaussianBlur(np.random.default_rng(0).normal(0, 0.1, (90, 80)), (0, 0), 1)
    board = cv2.fillConvexPoly(ground, np.array([(23, 16), (55, 16), (64, 74), (18, 74)]), 0.95)
    assert error_of(filmed(board, 0), middle((90, 80), 44, 28)) < 5
