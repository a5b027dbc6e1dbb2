import numpy as np
import pytest
from footage import pan, square
from PIL import Image

import twinplate
from twinplate import Fault, Output


@pytest.mark.parametrize("wrong", [{"feather": -1}, {"grow": 100_000}, {"mask_eye": "third"}, {"engine": "magic"}])
def test_a_wrong_setting_is_refused(wrong):
    with pytest.raises(Fault, match="not valid"):
        twinplate.clean(pan(), square(), **wrong)


def test_a_wrong_output_is_refused(tmp_path):
    with pytest.raises(Fault, match="not valid"):
        twinplate.clean(pan(), square(), Output(str(tmp_path), what="plates"))
    assert not list(tmp_path.glob("**/*.tif"))


@pytest.mark.parametrize("frames", [None, [1, 4]])
def test_doubles_keep_every_bit_outside_the_mask(frames):
    shot, outside = pan() / 255, square() == 0
    result = twinplate.clean(shot, square(), frames=frames)
    assert result.dtype == np.float64
    assert np.array_equal(result[:, outside], shot[frames or slice(None)][:, outside])


def test_a_frame_that_the_shot_lacks_is_named(tmp_path):
    Image.fromarray(pan()[0]).save(tmp_path / "a.png")
    with pytest.raises(Fault, match="not frame 7 of left"):
        twinplate.open_shot(tmp_path / "a.png").read("left", 7)


@pytest.mark.parametrize("name", ["a.tif", "a.jpg"])
def test_cmyk_is_refused(tmp_path, name):
    Image.fromarray(pan()[0]).convert("CMYK").save(tmp_path / name)
    with pytest.raises(Fault, match="CMYK"):
        twinplate.open_shot(tmp_path / name)
