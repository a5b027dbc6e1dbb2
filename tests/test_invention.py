"""Inventing within one picture."""

import numpy as np

from twinplate.core.fill.invention.inventor import invent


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

    filled = invent(with_car, hole, readable)

    assert np.array_equal(filled[~hole], with_car[~hole])
    assert np.array_equal(filled[hole], invent(picture, hole, readable)[hole])
    assert abs(filled[hole].mean() - 0.4) < 0.02
