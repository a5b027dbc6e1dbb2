"""Masks that follow an object's edges, against known mattes."""

import cv2
import numpy as np
import pytest
from footage import pan, quantised, run, texture, write_image, write_sequence
from msgspec.structs import replace

import twinplate
from twinplate import Fault, Project, open_shot
from twinplate.core.document.edits import keyed_mask
from twinplate.core.extent import ViewFrame
from twinplate.core.geometry import Box, Matte, coverage
from twinplate.core.jobs.cache import Cache
from twinplate.core.pipeline.following import followed
from twinplate.core.pipeline.pointing import pointed_at
from twinplate.core.pipeline.scene import Scene
from twinplate.core.roto.sam import hub
from twinplate.core.roto.strokes import Prompt


def overlap(first, second):
    return (first & second).sum((-2, -1)) / np.maximum((first | second).sum((-2, -1)), 1)


def strider(count=14, speed=5, blur=0):
    """A reddish figure with swinging legs that crosses a panning wall, and its true alpha from 0 to 1."""
    frames, alphas = pan(count, 120, 200, dtype="float32", speed=1), np.zeros((count, 120, 200), np.float32)
    coat = texture(120, 200, seed=5) * 0.5 + np.array((0.5, 0.05, 0.05), np.float32)
    for index, alpha in enumerate(alphas):
        x, swing = 35 + speed * index, round(20 * np.sin(index / 2))
        cv2.ellipse(alpha, (x, 45), (15, 26), 0, 0, 360, 1, -1)
        for way in (-1, 1):
            cv2.line(alpha, (x, 62), (x + way * swing, 104), 1, 9)
        alpha[:] = cv2.blur(alpha, (blur + 1, 1))
        frames[index] += alpha[..., None] * (np.roll(coat, x, axis=1) - frames[index])
    return quantised(frames, "uint8"), alphas


def test_legs_are_followed_where_a_rigid_mask_cannot():
    frames, alphas = strider()
    auto, rigid = (twinplate.roto(frames, {0: alphas[0]}, method=method) > 127 for method in ("auto", "affine"))
    assert overlap(auto, alphas > 0.5).min() > 0.85 > overlap(rigid, alphas > 0.5).min()


def test_an_object_is_found_again_behind_a_post():
    frames, alphas = strider(26)
    frames[:, :, 85:115], alphas[:, :, 85:115] = quantised(texture(120, 30, seed=2) * (0.2, 0.8, 0.3), "uint8"), 0
    mattes = twinplate.roto(frames, {0: alphas[0]}) > 127
    assert overlap(mattes[-3:], alphas[-3:] > 0.5).min() > 0.8
    assert mattes[:, :, 88:112].mean() < 0.01


def test_a_hidden_object_is_awaited_wherever_the_camera_turns():
    frames, alphas = strider(22, speed=6)
    frames[:, :, 75:125], alphas[:, :, 75:125] = quantised(texture(120, 50, seed=2) * (0.2, 0.8, 0.3), "uint8"), 0
    turns = 12 * (np.arange(22) - 10).clip(0, 4)
    frames, alphas = (
        np.array([picture[:, turn : turn + 150] for picture, turn in zip(clip, turns, strict=True)])
        for clip in (frames, alphas)
    )
    mattes = twinplate.roto(frames, {0: alphas[0]}) > 127
    assert overlap(mattes[-2:], alphas[-2:] > 0.5).min() > 0.8


def test_a_mask_ends_when_its_object_has_left():
    frames, alphas = (clip[:, :, :100] for clip in strider(14, speed=9))
    mattes = twinplate.roto(frames, {0: alphas[0]}) > 127
    gone = ~alphas.any(axis=(1, 2))
    assert gone.sum() >= 3
    assert not mattes[gone].any()
    assert overlap(mattes[:8], alphas[:8] > 0.5).min() > 0.75


def test_a_mask_stays_off_a_walker_in_the_same_coat_who_passes_in_front():
    frames, alphas = strider(16, speed=8)
    others, in_front = (clip[:, :, ::-1] for clip in strider(16, speed=8))
    frames = np.where(in_front[..., None] > 0.5, others, frames)
    mattes = twinplate.roto(frames, {0: alphas[0]}) > 127
    assert overlap(mattes[-2:], alphas[-2:] > 0.5).min() > 0.8
    assert (mattes * in_front)[-2:].sum() < 0.02 * in_front[-2:].sum()


def test_motion_blur_gets_a_soft_edge_and_keys_are_exact():
    frames, alphas = strider(6, speed=14, blur=6)
    keys = {frame: quantised(alphas[frame], "uint8") for frame in (0, 5)}
    mattes = twinplate.roto(frames, keys)
    assert all(np.array_equal(mattes[frame], key) for frame, key in keys.items())
    edge = (alphas[1:5] > 0.05) & (alphas[1:5] < 0.95)
    soft, hard = (np.abs(m - alphas[1:5])[edge].mean() for m in (mattes[1:5] / 255, mattes[1:5] > 127))
    assert soft < 0.75 * hard


def test_a_key_in_one_eye_serves_the_other_as_well(demo):
    walker = open_shot(demo / "walker")
    truth = np.array([[walker.read(view, frame)[..., 0] for frame in walker.frames[:10]] for view in walker.views])
    mattes = twinplate.roto(demo / "shot", {1001: truth[0, 0]}, frames="1001-1010")
    left, right = overlap(mattes > 127, truth > 127)[:, 1:].mean(axis=1)
    assert left > 0.75
    assert right > left - 0.02


def work_on(folder, frames, keys):
    if not folder.exists():
        write_sequence(folder / "{}.png", frames, first=10)
    shot = open_shot(folder)
    mask = keyed_mask({10 + frame: Matte.trimmed(quantised(alpha, "uint8")) for frame, alpha in keys.items()}, shot)
    return Scene(Project(shot.footage, masks=(replace(mask, id="figure", method="auto"),))).work(Cache.default())


def test_a_new_key_spoils_only_the_span_around_it(tmp_path):
    frames, alphas = strider(9)
    work = work_on(tmp_path / "shot", frames, {frame: alphas[frame] for frame in (0, 4, 8)})
    for frame in range(10, 19):
        followed(work, "figure", ViewFrame("main", frame))
    work = work_on(tmp_path / "shot", frames, {frame: alphas[frame] for frame in (0, 4, 6, 8)})
    calls = {frame: followed.call("figure", ViewFrame("main", frame)) for frame in range(10, 19)}
    assert [frame for frame, call in calls.items() if not work.known(call)] == [15, 16, 17]


def test_without_the_extra_the_install_line_is_given(monkeypatch):
    monkeypatch.setattr(hub, "is_installed", lambda: False)
    frames, alphas = strider(2)
    with pytest.raises(Fault, match="scripts/setup sam"):
        twinplate.roto(frames, {0: alphas[0]}, method="sam")


def test_sam_carries_a_key_and_finds_what_is_pointed_at(sam, tmp_path):
    frames, alphas = strider(5)
    assert overlap(twinplate.roto(frames, {0: alphas[0]}, method="sam") > 127, alphas > 0.5).min() > 0.85
    work = work_on(tmp_path / "shot", frames, {})
    for prompt in (Prompt(on=((55, 45),)), Prompt(box=Box(30, 15, 80, 112))):
        assert (
            overlap(
                coverage(pointed_at(work, ViewFrame("main", 14), prompt, "sam"), Box.of((200, 120))) > 127,
                alphas[4] > 0.5,
            )
            > 0.8
        )


def test_a_model_is_never_fetched_unasked_and_a_wrong_folder_is_named(sam, tmp_path):
    frames, alphas = strider(2)
    write_sequence(tmp_path / "shot/{}.png", frames)
    key = write_image(tmp_path / "key.png", quantised(alphas[0], "uint8"))
    words = "roto", tmp_path / "shot", "--key", f"1001={key}", "-o", tmp_path / "out", "--method", "sam", "--model"
    assert "Add --download" in run(*words, "facebook/sam2.1-hiera-large").stderr
    assert "has no config.json" in run(*words, tmp_path).stderr


def test_a_model_is_known_by_its_weights_and_not_by_its_folder(sam, tmp_path):
    def version(weights):
        (tmp_path / "config.json").write_text("{}")
        (tmp_path / "model.safetensors").write_bytes(weights)
        return hub.require(str(tmp_path)).version

    assert version(b"these") != version(b"others") != version(b"these") == version(b"these")
