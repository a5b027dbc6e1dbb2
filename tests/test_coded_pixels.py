"""Video that is kept in its own samples reads as if it had been converted whole."""

import numpy as np
import pytest
from movie_kit import noise_frame

from twinplate.core.fill.pixels.sampling import sample
from twinplate.core.geometry import Box, Matte
from twinplate.core.jobs.cache import Cache
from twinplate.core.media.coded import StoredPixels
from twinplate.core.media.movie import ycbcr
from twinplate.core.media.movie.yuv import YuvPicture
from twinplate.core.media.naming import MONO
from twinplate.core.media.pixels import upright


@pytest.mark.parametrize("pix_fmt", ["yuv420p", "yuv422p10le", "yuv411p", "yuv444p"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_any_slice_of_any_part_is_that_of_the_converted_frame(pix_fmt, orientation):
    frame = noise_frame(37, 26, pix_fmt)
    whole = upright(ycbcr.values_of(frame), orientation)
    coded = YuvPicture({MONO: frame}, orientation).values()
    rng = np.random.default_rng(orientation)
    for _ in range(10):
        part = Box(*rng.integers(0, 8, 2), *rng.integers(16, 26, 2))
        index = tuple(slice(rng.integers(6), rng.integers(4, 30), rng.integers(1, 4)) for _ in range(2))
        np.testing.assert_allclose(coded.part(part)[index], whole[part.slices][index], atol=1e-4)


def test_the_cache_holds_little_more_than_the_samples():
    coded = YuvPicture({MONO: noise_frame(320, 200, "yuv420p")}).values()
    cache = Cache.default()
    name = cache.store(StoredPixels.of(coded))
    assert cache.path("values", name).stat().st_size < 1.6 * 320 * 200
    np.testing.assert_array_equal(cache.load(name, StoredPixels).pixels[:], coded[:])


def test_sampling_the_planes_gives_what_the_converted_frame_has():
    coded = YuvPicture({MONO: noise_frame(80, 40, "yuv420p")}).values()
    box = Box(0, 3, 80, 40)
    hole = Matte(Box(10, 10, 14, 14), np.full((4, 4), 255, np.uint8))
    expected = np.where(hole.over(box)[..., None] > 0, np.nan, coded[box.slices])
    found = sample(coded, box.grid().reshape(-1, 2), hole)
    np.testing.assert_allclose(found.reshape(expected.shape), expected, atol=1e-4)
