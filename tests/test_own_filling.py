"""An engine, sources and grain that one mask has for itself."""

import numpy as np
import pytest
from footage import pan, psnr, square, write_sequence
from msgspec.structs import replace

from twinplate import Project, open_shot
from twinplate.core.document.edits import keyed_mask
from twinplate.core.document.fill_groups import USUAL, fill_groups
from twinplate.core.document.masks import Filling
from twinplate.core.document.model import Fill
from twinplate.core.extent import ViewFrame
from twinplate.core.geometry import Matte
from twinplate.core.jobs.cache import Cache
from twinplate.core.pipeline.fills import filled
from twinplate.core.pipeline.scene import Scene

AT = ViewFrame("main", 1004)
UPPER, LOWER = (square(96, 128, 56, y, 14) > 0 for y in (14, 66))


def two_masks(folder, frames):
    """Over two black squares that stay where they are on the screen."""
    write_sequence(folder / "shot/{}.png", frames * ~(UPPER | LOWER)[..., None])
    shot = open_shot(folder / "shot")
    masks = [
        replace(keyed_mask({1001: Matte.trimmed(where * np.uint8(255))}, shot), id=name)
        for name, where in (("upper", UPPER), ("lower", LOWER))
    ]
    return Project(shot.footage, masks=tuple(masks))


def with_own(project, name, **settings):
    return project.with_mask(replace(project.mask(name), filling=Filling(**settings)))


def result(project):
    """The filled picture, and by how many frames each pixel's source is later."""
    scene = Scene(project)
    patch = filled(scene.work(Cache.default()), AT)
    pixels = scene.shot.read(*AT).copy()
    patch.lay_over(pixels)
    later = np.zeros(pixels.shape[:2], int)
    later[patch.box.slices] = patch.provenance.frames
    return pixels, later


@pytest.fixture
def truth():
    return pan(7, 96, 128, speed=6) // 3 + 60


def grainy(frames):
    return (frames + np.random.default_rng(0).normal(0, 4, frames.shape)).round().astype(np.uint8)


def test_each_mask_takes_only_from_its_own_sources(tmp_path, truth):
    project = replace(two_masks(tmp_path, truth), fill=Fill(sources=(1001, 1004)))
    pixels, later = result(with_own(project, "lower", sources=(1004, 1007)))
    assert (later[UPPER] < 0).all()
    assert (later[LOWER] > 0).all()
    assert psnr(pixels, truth[3], UPPER | LOWER) > 38


def test_one_mask_has_another_engine_and_the_other_is_filled_as_before(tmp_path, truth):
    project = two_masks(tmp_path, grainy(truth))
    usual, _ = result(project)
    planar, _ = result(replace(project, fill=Fill("planar")))
    mixed, _ = result(with_own(project, "lower", engine="planar"))
    assert psnr(mixed, truth[3], UPPER | LOWER) > 33
    assert psnr(mixed, planar, LOWER) > psnr(mixed, usual, LOWER) + 6
    assert np.array_equal(mixed[~(UPPER | LOWER)], usual[~(UPPER | LOWER)])
    assert psnr(mixed, truth[3], UPPER) == pytest.approx(psnr(usual, truth[3], UPPER), abs=1)


@pytest.mark.parametrize(("amount", "least", "most"), [(0, 0, 2.5), (200, 7, 9)])
def test_grain_is_as_strong_as_each_mask_asks(tmp_path, truth, amount, least, most):
    pixels, _ = result(with_own(two_masks(tmp_path, grainy(truth)), "lower", grain=amount))
    grain = pixels.astype(float) - truth[3]
    assert least < grain[LOWER].std() < most
    assert grain[UPPER].std() == pytest.approx(4, rel=0.15)


def test_masks_that_are_filled_alike_are_one_group_with_their_effects(tmp_path, truth):
    project = two_masks(tmp_path, truth)
    assert fill_groups(with_own(project, "lower", engine="auto")) == {USUAL: ["lower", "upper"]}
    project = with_own(project.with_effects(project.mask("upper")), "upper", grain=0)
    effects = ["upper-edges", "upper-reflection", "upper-shadow", "upper-spray"]
    assert fill_groups(project) == {USUAL: ["lower"], "upper": ["upper", *effects]}
    assert list(fill_groups(with_own(project, "lower", grain=0))) == ["upper"]
