"""Removing an object with one gesture in the real window, and working on its effects."""

import cv2
import numpy as np
import pytest
from artist import PLAIN, SHIFT
from footage import pan, write_sequence

from twinplate.core.document.effect_masks import EffectMask
from twinplate.core.document.storage import encode, load_project
from twinplate.core.effects.glance import glimpsed
from twinplate.core.geometry import Box, Matte, coverage

FRAME = Box.of((160, 96))
FIRST = 1001
COUNT = 10
STRIDE = 8
DISPARITY = 4


def figure(index, shift=0):
    """The flags of a figure that crosses the frame, and of its shadow."""
    x = 20 + STRIDE * index - shift
    body = np.zeros(FRAME.shape, bool)
    body[20:64, x : x + 16] = True
    outline = np.array([(x, 64), (x + 16, 64), (x + 44, 84), (x + 28, 84)])
    return body, cv2.fillConvexPoly(np.zeros(FRAME.shape, np.uint8), outline, 1).view(bool) & ~body


def crossing(shift=0):
    """Its frames, and the empty ground."""
    ground = pan(1, *FRAME.shape, start=shift)[0] // 2 + 110
    coat = pan(1, 44, 16, seed=3)[0] // (2, 6, 6) + (120, 0, 0)
    frames = np.repeat(ground[None], COUNT, axis=0)
    for index, frame in enumerate(frames):
        body, shadow = figure(index, shift)
        frame[shadow] //= 2
        frame[body] = coat.reshape(-1, 3)
    return frames, ground


@pytest.fixture
def on_crossing(newcomer, tmp_path):
    write_sequence(tmp_path / "shot/{}.png", crossing()[0])
    newcomer.open_shot(tmp_path / "shot")
    return newcomer


def point(artist, *places, keys=PLAIN):
    artist.press("Y")
    artist.drag(*places, keys=keys)
    artist.settle()
    artist.wait_for_live()


def shown(artist, name, index, view="main"):
    return artist.matte(view, FIRST + index, artist.project.masks.index(artist.mask_named(name)))


def share_left(artist, flags):
    """Of these pixels, how many the viewer shows visibly unlike the empty ground."""
    _, ground = crossing()
    places = np.argwhere(flags)[::25]
    return np.mean([np.abs(artist.seen_at(x, y).astype(int) - ground[y, x]).max() > 32 for y, x in places])


def assert_gone_until_undone(artist):
    artist.press("O")
    artist.go_to(FIRST + 6)
    assert [share_left(artist, part) for part in figure(6)] == [0, 0]
    artist.press("Ctrl+Z")
    assert not artist.project.masks


@pytest.mark.parametrize(
    ("places", "keys"),
    [([(16, 16), (40, 67)], PLAIN), ([(28, 40)], PLAIN), ([(26, 26), (28, 40), (30, 58)], SHIFT)],
    ids=["box", "click", "stroke"],
)
def test_one_gesture_removes_an_object_and_its_shadow(on_crossing, places, keys):
    point(on_crossing, *places, keys=keys)
    assert_gone_until_undone(on_crossing)


def test_one_cluster_removes_an_object_and_its_shadow(on_crossing):
    on_crossing.press("T")
    on_crossing.settle()
    clusters = on_crossing.project.clusters
    alive, points = clusters.tracks.at(0, FIRST)
    x, y = np.rint(clusters.tracks.xy[points]).astype(int).T
    on_crossing.click_marker(int(np.bincount(clusters.labels[alive[figure(0)[0][y, x]]]).argmax()))
    on_crossing.press("Ctrl+M")
    on_crossing.settle()
    on_crossing.wait_for_live()
    assert_gone_until_undone(on_crossing)


def test_an_effect_is_turned_off_strengthened_and_painted_and_that_is_saved(on_crossing, tmp_path):
    artist = on_crossing
    point(artist, (16, 16), (40, 67))
    pointed = artist.project
    found = shown(artist, "Shadow", 0)
    artist.press("O")

    artist.tick_effect("Shadow")
    artist.wait_for_live()
    assert [round(share_left(artist, part)) for part in figure(0)] == [0, 1]
    artist.press("Ctrl+Z", "Esc")
    assert artist.project is pointed

    artist.select_mask("Shadow")
    artist.enter(artist.window.masks.form.fields["strength"], 400)
    artist.wait_for_live()
    assert shown(artist, "Shadow", 0).sum() > found.sum()
    artist.press("R")
    artist.choose(artist.window.workspace.options.fields["edit_range"], "Edit all")
    artist.drag((2, 70), (9, 77))
    artist.wait_for_live()
    assert shown(artist, "Shadow", 5)[74, [6, 6 + 5 * STRIDE]].tolist() == [False, True]

    artist.answer(tmp_path / "job")
    artist.press("Ctrl+S")
    assert encode(load_project(tmp_path / "job.twinplate")) == encode(artist.project)
    artist.press("Ctrl+Z", "Ctrl+Z")
    assert artist.project is pointed


def test_each_effect_is_drawn_in_a_colour_of_its_own(on_crossing):
    on_crossing.press("R")
    on_crossing.drag((20, 20), (35, 63))
    effects = on_crossing.project.masks_of(EffectMask)
    for row, effect in enumerate(effects):
        on_crossing.select_mask(effect.name)
        on_crossing.drag((130, 4 + 12 * row), (150, 12 + 12 * row))
    on_crossing.wait_for_live()
    on_crossing.state.change(gain=-16.0)  # On a narrow screen, its field is off the bar.
    on_crossing.settle()
    tints = np.array([on_crossing.seen_at(140, 8 + 12 * row) for row in range(len(effects))], float)
    tints /= tints.max(axis=1, keepdims=True)
    differences = np.abs(tints[:, None] - tints).max(axis=2)
    assert differences[np.triu_indices(len(effects), 1)].min() > 0.15


def test_a_stroke_on_an_effect_lies_on_the_ground_in_the_other_eye(newcomer, tmp_path):
    for view, shift in (("left", 0), ("right", DISPARITY)):
        write_sequence(tmp_path / f"shot/{view}/{{}}.png", crossing(shift)[0][:3])
    newcomer.open_shot(tmp_path / "shot")
    newcomer.press("R")
    newcomer.drag((20, 20), (35, 63))
    newcomer.select_mask("Spray")
    newcomer.drag((120, 10), (139, 29))
    newcomer.drag((120, 60), (139, 79), pane=1)
    newcomer.wait_for_live()
    left, right = (shown(newcomer, "Spray", 0, view) for view in ("left", "right"))
    assert np.array_equal(right[:40, 100:-DISPARITY], left[:40, 100 + DISPARITY :])
    assert [left[20, 130], left[70, 130], right[70, 130]] == [True, False, True]


def test_only_what_is_removed_has_effects_and_a_saved_mask_gains_none_unasked(on_crossing, tmp_path):
    artist = on_crossing
    role = artist.window.masks.form.fields["role"]
    artist.run("new masks find")
    artist.press("R")
    artist.drag((20, 20), (35, 63))
    artist.answer(tmp_path / "job")
    artist.press("Ctrl+S")
    artist.run("new masks find")
    artist.answer(tmp_path / "job.twinplate")
    artist.press("Ctrl+Shift+O")
    artist.settle()
    artist.press("R")
    artist.drag((30, 20), (45, 63))
    assert len(artist.project.masks) == 1

    artist.press("Shift+E")
    artist.tick_effect("Reflection")
    edited = artist.project.masks
    artist.select_mask("Mask 1")
    artist.choose(role, "Keep")
    assert not any(effect.is_active for effect in artist.project.masks_of(EffectMask))
    artist.choose(role, "Remove")
    assert [effect.on for effect in artist.project.masks[1:]] == [effect.on for effect in edited[1:]]
    artist.press("Ctrl+D")
    assert len(artist.project.masks) == 2 * len(edited)
    artist.run("delete the mask")
    assert len(artist.project.masks) == len(edited)


def test_the_frame_to_paint_is_one_that_shows_the_whole_object(newcomer, tmp_path):
    frames = pan(16, 64, 96, speed=8) // 2 + 110
    for index, frame in enumerate(frames):  # A sign, which the pan has lost by the middle of the shot.
        frame[20:44, max(28 - 8 * index, 0) : max(52 - 8 * index, 0)] = (200, 0, 0)
    write_sequence(tmp_path / "shot/{}.png", frames)
    newcomer.open_shot(tmp_path / "shot")
    point(newcomer, (24, 16), (55, 47))
    newcomer.wait(newcomer.window.settings.go.isVisible)
    newcomer.click(newcomer.window.settings.go)
    assert (frames[newcomer.state.view.frame - FIRST] == (200, 0, 0)).all(axis=2).sum() == 24 * 24


@pytest.mark.parametrize("shaded", [True, False])
def test_a_glance_takes_a_shadow_only_where_there_is_one(shaded):
    frames, ground = crossing()
    body, shadow = figure(1)
    if not shaded:
        frames[1][shadow] = ground[shadow]
    found = coverage(glimpsed(frames[1], [frames[8]], Matte.trimmed(body * np.uint8(255))), FRAME) > 0
    assert found[body].all()
    assert found[70:][shadow[70:]].mean() == pytest.approx(float(shaded), abs=0.02)
    assert found.sum() < 2 * (body | shadow).sum()
