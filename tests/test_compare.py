import json

import numpy as np
import pytest
from footage import (
    pan,
    psnr,
    quantised,
    read_image,
    run,
    spec_of,
    square,
    texture,
    write_image,
    write_parts,
    write_sequence,
)

import twinplate
from twinplate.core.quality import ssim_map

MASK = square(96, 128, 40, 30, 30)


def test_ssim_of_flat_pictures_is_their_luminance_term():
    assert ssim_map(np.full((20, 20), 0.2), np.full((20, 20), 0.4)) == pytest.approx((0.16 + 1e-4) / (0.2 + 1e-4))


def test_the_sharper_eye_dominates_the_cyclopean_score():
    truth = np.array([pan(1, 96, 128, start=start) for start in (0, 4)])
    flat, noisy = truth.copy(), truth.copy()
    flat[1], noisy[1] = 128, np.random.default_rng(0).integers(0, 255, truth[1].shape)
    [same], [weak], [strong] = (
        twinplate.compare(one, truth, MASK, mask_eye="both").values() for one in (truth, flat, noisy)
    )
    assert same.mssim3d == pytest.approx(1)
    assert weak.mssim["right"] < 0.5 < 0.95 < weak.mssim3d
    assert strong.mssim3d < 0.5


def test_a_plot_is_replaced_though_no_layer_of_the_exr_is_its_beauty(tmp_path):
    light = pan(1, dtype="float16")[0]
    shot = write_parts(tmp_path / "a.1.exr", [(spec_of(light, name=name), light) for name in ("diffuse", "specular")])
    (plot := tmp_path / "plot.svg").touch()
    mask = write_image(tmp_path / "mask.png", square())
    assert (
        run("compare", shot, shot, "--layer", "diffuse", "--mask", mask, "--plot", plot, "--workers", 1).exit_code == 0
    )
    assert plot.stat().st_size


def test_the_command_gives_each_frame_a_summary_and_a_plot(tmp_path):
    truth = pan(3, 96, 128) // 2
    write_sequence(tmp_path / "truth/{}.png", truth)
    write_sequence(tmp_path / "result/{}.png", truth + np.array([5, 10, 99], np.uint8)[:, None, None, None])
    write_sequence(tmp_path / "mask/{}.png", [MASK, MASK, 0 * MASK])
    words = "compare", tmp_path / "result", tmp_path / "truth", "--mask", tmp_path / "mask", "--workers", 1
    report = json.loads(run(*words, "--json", "--plot", tmp_path / "plot.png").stdout)
    assert [frame["psnr"] for frame in report["frames"].values()] == [
        pytest.approx(34.151, abs=1e-3),
        pytest.approx(28.131, abs=1e-3),
        None,
    ]
    assert report["summary"]["psnr"] == pytest.approx(10 * np.log10(255**2 / 62.5), abs=1e-3)
    assert read_image(tmp_path / "plot.png").std() > 0
    assert "source footage" in run(*words, "--plot", tmp_path / "truth/1001.png").stderr


@pytest.mark.parametrize("shake", [0, 3])
def test_background_removes_what_moves_with_no_mask(shake):
    wall, rng = quantised(texture(140, 220), "uint8"), np.random.default_rng(0)
    truth = np.array([wall[y : y + 120, x : x + 200] for x, y in rng.integers(10 - shake, 11 + shake, (20, 2))])
    shot, moving = truth.copy(), np.zeros(truth.shape[:3], bool)
    for frame in range(20):
        moving[frame, 50:80, 10 + 8 * frame :][:, :14] = True
    shot[moving] = (250, 20, 20)
    result = twinplate.background(shot)
    assert psnr(result, truth, moving) > 35
    assert np.array_equal(result[:, :25], shot[:, :25])
