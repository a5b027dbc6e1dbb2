"""The measures that tuning is judged by, against results whose faults are known."""

import json
import runpy
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from footage import pan

quality = SimpleNamespace(**runpy.run_path(Path(__file__).parents[1] / "benchmarks" / "quality.py"))


def test_each_measure_of_a_fill_sees_its_own_fault():
    plate = pan(4, 48, 64)[None] // 2
    hole = np.zeros(plate.shape[:-1], bool)
    hole[..., 10:30, 20:50] = True
    bright = plate + 10
    flashing = plate + np.uint8([10, 0, 10, 0])[:, None, None, None]
    blurred = np.array([[cv2.GaussianBlur(frame, (0, 0), 3) for frame in plate[0]]])
    assert quality.psnr(bright, plate, hole) == pytest.approx(20 * np.log10(25.5))
    assert quality.detail(bright, plate, hole) == pytest.approx(1)
    assert quality.detail(blurred, plate, hole) < 0.7
    assert quality.flicker(bright, plate, hole) == pytest.approx(0, abs=1e-3)
    assert quality.flicker(flashing, plate, hole) == pytest.approx(10, abs=1e-3)


def test_spill_counts_only_visible_changes_beyond_the_area():
    plate = np.full((10, 3), 100, np.uint8)
    result = plate.copy()
    result[[0, 5], 1] = 80
    result[6] = 102
    assert quality.spill(result, plate, np.arange(10) < 4) == 25


def test_j_is_the_mean_overlap_and_forgives_a_rightly_empty_frame():
    truth = np.array([[[1, 1, 0]], [[0, 0, 0]]], bool)
    found = np.array([[[0, 1, 1]], [[0, 0, 0]]], bool)
    assert quality.jaccard(found, truth) == pytest.approx((1 / 3 + 1) / 2)


def test_a_folder_is_scored_and_a_loss_against_earlier_scores_fails(tmp_path, capsys):
    pictures, annotations = (tmp_path / kind / "480p" / "box" for kind in ("JPEGImages", "Annotations"))
    pictures.mkdir(parents=True)
    annotations.mkdir(parents=True)
    for index, frame in enumerate(pan(3, 64, 96)):
        matte = np.zeros((64, 96), np.uint8)
        matte[20:44, 30 + 2 * index : 54 + 2 * index] = 1
        frame[matte > 0] = (250, 20, 20)
        cv2.imwrite(pictures / f"{index:05}.jpg", frame)
        cv2.imwrite(annotations / f"{index:05}.png", matte)
    file = tmp_path / "scores.json"
    words = [str(tmp_path), "--only", "masks"]
    assert quality.main([*words, "--json", str(file)]) == 0
    saved = json.loads(file.read_text())
    assert saved["scores"]["masks"]["box"]["J"] > 0.8
    assert quality.main([*words, "--against", str(file)]) == 0
    saved["scores"]["masks"]["box"]["J"] += 0.01
    file.write_text(json.dumps(saved))
    assert quality.main([*words, "--against", str(file)]) == 1
    assert "Worse: masks J" in capsys.readouterr().out
