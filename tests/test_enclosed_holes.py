"""A hole on a board, behind which other things move."""

import numpy as np
import pytest
from footage import pan, psnr, quantised, square, texture, write_image

import twinplate

HOLE = square(150, 200, 86, 61, 28)


def board_before_a_red_street(side, speed):
    """A still, green board of so many pixels a side. What the camera passes behind it is red."""
    frames = quantised(pan(10, 150, 200, dtype="float32", speed=speed) * (1, 0.3, 0.2), "uint8")
    board = square(150, 200, 100 - side // 2, 75 - side // 2, side) > 0
    frames[:, board] = quantised(texture(150, 200, seed=1) * (0.1, 1, 0.5), "uint8")[board]
    return frames


@pytest.mark.parametrize(("side", "speed"), [(60, 6), (76, 12), (130, 14)])
def test_nothing_but_the_board_fills_it(side, speed):
    truth = board_before_a_red_street(side, speed)
    result = twinplate.clean(np.where(HOLE[..., None], np.uint8(255), truth), HOLE)
    assert result[:, HOLE > 0, 0].max() < 35


def test_a_clean_frame_wins_over_what_passes_behind(tmp_path):
    truth = board_before_a_red_street(60, 10)
    plates = {1: write_image(tmp_path / "clean.png", truth[0])}
    result = twinplate.clean(np.where(HOLE[..., None], np.uint8(255), truth), HOLE, plates=plates)
    assert psnr(result[:, HOLE > 0], truth[:, HOLE > 0]) > 60
