"""Large holes in large frames are decided at a fraction of their size. Here, small frames stand in for those."""

import cv2
import numpy as np
import pytest
from footage import pan, psnr, square

from twinplate.core.extent import ViewFrame
from twinplate.core.fill import reduced_plates
from twinplate.core.fill.auto.engine import AUTO
from twinplate.core.fill.plates import ArrayPlates
from twinplate.core.fill.reduced_plates import for_deciding

HEIGHT, WIDTH = 193, 259
AT = ViewFrame("main", 3)


@pytest.fixture(autouse=True)
def halved(monkeypatch):
    monkeypatch.setattr(reduced_plates, "TUNING", reduced_plates.TUNING._replace(pixels=HEIGHT * WIDTH // 4))


def grainy_pan(speed, count=7, start=0):
    """With detail that a reduced picture cannot hold."""
    grit = np.random.default_rng(0).integers(-12, 13, (HEIGHT, 2 * WIDTH, 1))
    shifts = [start + speed * frame for frame in range(count)]
    frames = pan(count, HEIGHT, WIDTH, speed=speed, start=start) * 0.8 + 25
    return (frames + [grit[:, shift : shift + WIDTH] for shift in shifts]).astype(np.uint8)


def fill_of(truths, holes, at=AT):
    shots = {view: np.where(holes[view][..., None] > 0, np.uint8(255), truths[view]) for view in truths}
    plates = ArrayPlates(shots, holes)
    result = shots[at.view][at.frame].copy()
    AUTO.fill(plates, at).lay_over(result)
    return result, for_deciding(plates, at)[1]


def roughness(picture, where):
    return np.abs(cv2.Laplacian(picture[..., 1].astype(np.float32), -1))[where].mean()


@pytest.mark.parametrize(("x", "frame"), [(100, 3), (WIDTH - 56, 1)])
def test_what_is_revealed_comes_back_with_its_finest_detail(x, frame):
    truth = grainy_pan(14)
    hole = square(HEIGHT, WIDTH, x, 70, 56)
    result, reduction = fill_of({"main": truth}, {"main": np.array([hole] * 7)}, ViewFrame("main", frame))
    assert reduction == 2
    assert np.array_equal(result[hole == 0], truth[frame][hole == 0])
    assert psnr(result, truth[frame], hole > 0) > 33


def test_detail_comes_from_the_other_eye():
    truths = {"left": grainy_pan(0, 2), "right": grainy_pan(0, 2, start=6)}
    hole = square(HEIGHT, WIDTH, 100, 70, 56)
    holes = {"left": np.array([hole] * 2), "right": np.array([0 * hole] * 2)}
    result, reduction = fill_of(truths, holes, ViewFrame("left", 1))
    assert reduction == 2
    assert psnr(result, truths["left"][1], hole > 0) > 33


def test_what_is_invented_is_about_as_rough_as_its_surroundings_and_is_handed_on():
    truth = grainy_pan(0)
    hole = square(HEIGHT, WIDTH, 100, 70, 56)
    first, later = (fill_of({"main": truth}, {"main": np.array([hole] * 7)}, ViewFrame("main", f))[0] for f in (0, 3))
    assert roughness(first, hole > 0) > 0.6 * roughness(truth[0], hole > 0)
    assert psnr(later, first, hole > 0) > 35


def test_a_thin_hole_is_decided_at_full_size():
    wire = np.zeros((7, HEIGHT, WIDTH), np.uint8)
    wire[..., 100:104] = 255
    assert fill_of({"main": grainy_pan(14)}, {"main": wire})[1] == 1
