"""The spline tools and the timeline's keys, by mouse and keyboard."""

import os
import random

import cv2
import numpy as np
import pytest
from artist import ALT, CONTROL, LEFT, PLAIN, SHIFT
from footage import pan, write_sequence
from PyQt6.QtCore import QPoint, Qt
from PyQt6.QtTest import QTest
from PyQt6.QtWidgets import QApplication
from shape_kit import overlap

from twinplate import export_shapes, load_project, save_project
from twinplate.app.shell.actions import MENUS
from twinplate.core.document.edits import imported_mask
from twinplate.core.document.storage import encode
from twinplate.core.extent import ViewFrame
from twinplate.core.roto.splines import FEATHER, HANDLE_IN, HANDLE_OUT, POINT
from twinplate.widgets.fields import Choice, Number, Tick
from twinplate.widgets.timeline.timeline import ROW_HEIGHT, RULER_HEIGHT
from twinplate.widgets.tools.cage import Cage

SQUARE = np.array([(40, 30), (80, 30), (80, 60), (40, 60)], float)


def disc_at(frame):
    """It wanders off the straight line between its first place and its last."""
    t = frame - 1001
    return np.array((40 + 5 * t, 48 + 5 * np.sin(np.pi * t / 8)))


@pytest.fixture
def on_disc(artist, tmp_path):
    y, x = np.mgrid[:96, :128]
    rng = np.random.default_rng(0)
    frames = []
    for frame in range(1001, 1010):
        inside = (20.5 - np.hypot(x - disc_at(frame)[0], y - disc_at(frame)[1])).clip(0, 1)[..., None]
        ground = cv2.GaussianBlur(rng.uniform(20, 120, (96, 128, 3)), None, 1.5)
        frames.append((ground + inside * ((220, 170, 60) - ground)).astype(np.uint8))
    write_sequence(tmp_path / "disc/{}.png", np.array(frames))
    artist.open_shot(tmp_path / "disc")
    return artist


@pytest.fixture
def boxed(on_disc):
    on_disc.press("Shift+R")
    on_disc.drag(SQUARE[0], SQUARE[2])
    on_disc.press("X")
    return on_disc


def knots(artist, frame=None, index=0):
    return artist.state.drawn_mask.all_knots(ViewFrame("main", frame or artist.state.view.frame))[index]


def points(artist, frame=None, index=0):
    return pytest.approx(knots(artist, frame, index)[:, POINT], abs=0.01)


def keyed(artist, index=0):
    return [pose.frame for pose in artist.state.drawn_mask.splines[index].poses]


def grips(artist, corners=SQUARE):
    return Cage.around(corners, artist.window.editor.viewer.panes[0].zoom, 1).grips


def test_points_are_selected_by_click_marquee_and_lasso_and_move_together(boxed):
    boxed.drag((20, 10), (100, 40))
    assert len(boxed.project.masks[0].splines[0].poses) == 1
    boxed.drag((80, 30), (80, 20))
    assert points(boxed) == SQUARE - [(0, 10), (0, 10), (0, 0), (0, 0)]
    boxed.press("Ctrl+Z")
    boxed.drag((70, 50), (100, 50), (100, 80), (70, 80), keys=ALT)
    boxed.drag((40, 30), keys=SHIFT)
    boxed.press("Ctrl+Right", "Shift+Down")
    assert points(boxed) == SQUARE + np.outer([1, 0, 1, 0], (1, 0.1))
    boxed.press("Backspace")
    assert points(boxed) == SQUARE[1::2]


def test_the_box_turns_scales_skews_and_pins(boxed):
    middle = SQUARE.mean(axis=0)
    corner, top, knob = grips(boxed)[[1, 6, 8]]
    for drag, keys, expected in (
        ((knob, middle + np.array((30, 0))), PLAIN, middle + (SQUARE - middle)[:, ::-1] * (-1, 1)),
        ((corner, corner + np.array((20, 15))), PLAIN, SQUARE[0] + 1.5 * (SQUARE - SQUARE[0])),
        ((top, top + np.array((9, 4))), CONTROL, SQUARE + np.outer([1, 1, 0, 0], (9, 0))),
        ((corner, corner + np.array((9, 4))), CONTROL, SQUARE + np.outer([0, 0, 1, 0], (9, 4))),
    ):
        boxed.drag(*drag, keys=keys)
        assert points(boxed) == expected
        boxed.press("Ctrl+Z")


def test_soft_selection_handles_and_feather(boxed):
    boxed.enter(boxed.window.workspace.options.fields["softness"], 60)
    boxed.drag((40, 30), (30, 30))
    assert knots(boxed)[:, POINT, 0] - SQUARE[:, 0] == pytest.approx((-10, -2.59, 0, -5), abs=0.01)
    boxed.press("Ctrl+Z", "Shift+W")
    boxed.drag(knots(boxed)[0, HANDLE_OUT], (55, 30))
    assert knots(boxed)[0, HANDLE_IN] == pytest.approx((30, 30), abs=0.01)
    boxed.drag((55, 30), (50, 20), keys=ALT)
    assert knots(boxed)[0, HANDLE_IN] == pytest.approx((30, 30), abs=0.01)
    boxed.press("Shift+V")
    assert np.ptp(knots(boxed)[0], axis=0).max() == 0
    boxed.drag((80, 60), (95, 70), keys=CONTROL)
    assert knots(boxed)[2, [POINT, FEATHER]] == pytest.approx(np.array([(80, 60), (95, 70)]), abs=0.01)
    boxed.drag((40, 60))
    boxed.press("Ctrl+[")
    assert knots(boxed)[3, FEATHER] == pytest.approx((41, 59), abs=0.01)


def test_an_ellipse_holds_out_and_a_wire_has_a_width(boxed):
    boxed.press("I")
    boxed.drag((60, 45), (68, 50), keys=ALT | SHIFT)
    boxed.click(boxed.window.shapes.form.fields["holdout"], QPoint(8, 8))
    boxed.press("Shift+Z")
    for place in ((10, 80), (110, 80), (110, 80)):
        boxed.drag(place)
    boxed.enter(boxed.window.shapes.form.fields["width"], 5)
    matte = boxed.matte("main", 1001)
    assert (~matte[31:60, 41:80]).sum() == pytest.approx(np.pi * 64, rel=0.1)
    assert matte[70:, 60].sum() == 5


def test_undo_takes_back_a_point_of_a_half_drawn_shape_and_a_shaky_click_is_a_corner(on_disc):
    on_disc.press("Z")
    for place in (*SQUARE[:2], (100, 90)):
        on_disc.drag(place)
    on_disc.press("Ctrl+Z")
    on_disc.drag(SQUARE[2], SQUARE[2] + 0.1)
    on_disc.drag(SQUARE[0])
    assert knots(on_disc) == pytest.approx(SQUARE[:3, None].repeat(4, axis=1), abs=0.01)


def drag_key(artist, start, end, keys=PLAIN):
    timeline = artist.window.timeline
    first, last = (QPoint(round(timeline.x_of(frame)), RULER_HEIGHT + ROW_HEIGHT * 3 // 2) for frame in (start, end))
    QTest.mousePress(timeline, LEFT, keys, first)
    QTest.mouseMove(timeline, last)
    QTest.mouseRelease(timeline, LEFT, keys, last)
    artist.settle()
    return last


def test_keys_are_dragged_copied_eased_rippled_and_deleted(boxed):
    boxed.go_to(1003)
    boxed.drag((60, 45), (76, 45))
    drag_key(boxed, 1003, 1005)
    spot = drag_key(boxed, 1001, 1009, ALT)
    assert keyed(boxed) == [1001, 1005, 1009]
    assert points(boxed, 1002) == points(boxed, 1008).expected == pytest.approx(SQUARE + np.array((4, 0)), abs=0.01)
    QTest.mouseClick(boxed.window.timeline, Qt.MouseButton.RightButton, PLAIN, spot)
    menu = boxed.window.timeline.key_menu
    boxed.click(menu, menu.actionGeometry(boxed.window.menus.actions["delete_key"]).center())
    assert keyed(boxed) == [1001, 1005]
    boxed.go_to(1002)
    boxed.choose(boxed.window.shapes.form.fields["timing"], "Eased")
    assert points(boxed, 1002) == SQUARE + np.array((2.5, 0))
    boxed.choose(boxed.window.workspace.options.fields["edit_range"], "Edit all")
    boxed.press("Ctrl+Down")
    assert keyed(boxed) == [1001, 1005]
    assert points(boxed, 1005) == SQUARE + np.array((16, 1))


def test_onion_skins_show_the_keys_on_either_side(boxed):
    boxed.go_to(1009)
    boxed.drag((60, 45), (60, 75))
    boxed.go_to(1005)
    before = boxed.screen().astype(int)
    boxed.press("Shift+N")
    rows = np.flatnonzero((np.abs(boxed.screen() - before).max(axis=2) > 20).sum(axis=1) > 100)
    pane = boxed.window.editor.viewer.panes[0]
    assert pane.to_screen.inverted()[0].map(0.0, float(rows[0]))[1] == pytest.approx(30, abs=0.5)
    assert pane.to_screen.inverted()[0].map(0.0, float(rows[-1]))[1] == pytest.approx(90, abs=0.5)


def test_shapes_are_copied_across_frames_and_projects(boxed, new_artist, tmp_path):
    boxed.press("Ctrl+C")
    boxed.go_to(1005)
    boxed.drag((60, 45), (70, 45))
    boxed.go_to(1009)
    boxed.press("Ctrl+Shift+V", "Ctrl+Shift+D", "Ctrl+C")
    assert keyed(boxed, 0) == keyed(boxed, 1) == [1001, 1005, 1009]
    assert points(boxed, 1009) == SQUARE
    other = new_artist()
    other.open_shot(tmp_path / "disc")
    other.press("Ctrl+V")
    assert points(other, 1005) == SQUARE + np.array((10, 0))


def test_points_snap_to_an_edge_and_follow_it_between_keys(on_disc):
    def misses(frame):
        return np.abs(np.hypot(*(knots(on_disc, frame)[:, POINT] - disc_at(frame)).T) - 20)

    on_disc.run("Points snap")
    on_disc.press("I")
    on_disc.drag(disc_at(1001) - 23, disc_at(1001) + 23)
    assert misses(1001).max() < 0.4
    on_disc.press("X")
    on_disc.go_to(1009)
    on_disc.drag(disc_at(1001), disc_at(1009) + 2)
    on_disc.press("Shift+G")
    assert misses(1009).max() < 0.4
    assert misses(1005).max() > 4
    on_disc.press("Ctrl+G")
    on_disc.settle()
    assert max(misses(frame).max() for frame in range(1001, 1010)) < 1.2
    assert len(keyed(on_disc)) <= 5


def test_paint_is_traced_exported_and_imported_and_takes_a_motion(on_disc, tmp_path):
    on_disc.press("B")
    on_disc.enter(on_disc.window.workspace.options.fields["radius"], 12)
    on_disc.drag((30, 30), (70, 50))
    on_disc.press("X", "End")
    on_disc.settle()
    on_disc.drag((50, 40), (66, 48))
    painted = on_disc.matte("main", 1005)
    on_disc.press("Ctrl+B")
    on_disc.settle()
    assert not on_disc.project.masks[0].keys
    assert keyed(on_disc) == [1001]
    on_disc.export(shapes=tmp_path / "s.nk")
    on_disc.answer(tmp_path / "s.nk")
    on_disc.press("Ctrl+I")
    assert overlap(255 * on_disc.matte("main", 1005, 1), 255 * painted) > 0.95

    on_disc.press("N", "Home", "Shift+R")
    on_disc.settle()
    on_disc.drag(SQUARE[0], SQUARE[2])
    on_disc.choose(on_disc.window.shapes.form.fields["motion"], "The mask's")
    on_disc.answer(tmp_path / "s.nk")
    on_disc.window.menus.actions["take_motion"].trigger()
    assert knots(on_disc, 1009)[:, POINT] == pytest.approx(SQUARE + np.array((16, 8)), abs=0.5)


def test_a_shape_rides_on_a_cluster(on_pan):
    on_pan.press("Shift+R")
    on_pan.drag(SQUARE[0], SQUARE[2])
    on_pan.press("T")
    on_pan.settle()
    on_pan.press("Ctrl+A")
    on_pan.choose(on_pan.window.shapes.form.fields["motion"], on_pan.project.clusters.name(0))
    there = on_pan.state.drawn_mask.all_knots(ViewFrame("right", 1004))[0][:, POINT]
    assert there == pytest.approx(SQUARE - (3 * 4 + 6, 0), abs=0.5)


def test_shapes_ride_on_a_tracked_surface_and_go_out_with_one_key(on_pan, tmp_path):
    def left_points(frame):
        return on_pan.state.drawn_mask.all_knots(ViewFrame("left", frame))[0][:, POINT]

    on_pan.press("Shift+R")
    on_pan.drag(SQUARE[0], SQUARE[2])
    on_pan.choose(on_pan.window.masks.form.fields["anchor"], "Its own surface")
    on_pan.settle()
    on_pan.press("N")
    on_pan.drag(SQUARE[0] + 9, SQUARE[2] + 9)
    on_pan.choose(on_pan.window.shapes.form.fields["motion"], "That of Mask 1")
    assert left_points(1005) == pytest.approx(SQUARE + 9 - (4 * 4, 0), abs=0.3)
    on_pan.export(shapes=tmp_path / "s.fxs")
    assert (tmp_path / "s.fxs").read_text().count("<Path") == 2 * len(on_pan.state.shot.views)


def test_a_new_shape_takes_the_motion_of_a_traced_one(on_disc, tmp_path):
    y, x = np.mgrid[:96, :128]
    discs = [np.hypot(x - disc_at(frame)[0], y - disc_at(frame)[1]) < 20 for frame in range(1001, 1010)]
    write_sequence(tmp_path / "mattes/{}.png", 255 * np.array(discs, np.uint8))
    on_disc.answer(tmp_path / "mattes/1001.png")
    on_disc.press("Ctrl+I")
    on_disc.press("Ctrl+B")
    on_disc.settle()
    assert on_disc.state.drawn_mask, on_disc.window.banner.text.text()
    on_disc.press("Shift+R")
    on_disc.drag((35, 43), (45, 53))
    on_disc.choose(on_disc.window.shapes.form.fields["motion"], "That of Piece 1")
    assert knots(on_disc, 1005, 1)[:, POINT].mean(axis=0) == pytest.approx(disc_at(1005), abs=0.5)


def test_an_artist_who_does_anything_to_shapes_can_undo_save_and_export_it(on_pan, tmp_path):
    """Unlike the artist who does anything at all, this one aims at points, grips and keys."""
    artist, window, state = on_pan, on_pan.window, on_pan.state
    start, rng = artist.project, random.Random(int(os.environ.get("TWINPLATE_SEED", 0)))
    menus = [name for menu in ("&Edit", "S&hape") for group in MENUS[menu] for name in group]
    names = [name for name in menus if name not in ("commands", "take_motion")] + ["next", "previous", "delete_key"]
    fields = [*window.shapes.form.fields.values(), *window.shapes.tools.fields.values()]
    fields += [window.workspace.options.fields[name] for name in ("edit_range", "softness")]

    def command():
        window.menus.actions[rng.choice([*names, *["adjust"] * 8, "mark_in", "new_mask"])].trigger()

    def drag():
        pane = rng.randrange(2)
        places = [(rng.uniform(-20, 150), rng.uniform(-20, 115)) for _ in range(rng.randint(1, 3))]
        if state.drawn_mask and (shapes := state.drawn_mask.all_knots(state.on_screen[pane])) and rng.random() < 0.7:
            shape = rng.choice(list(shapes.values()))
            places[0] = rng.choice(rng.choice([shape.reshape(-1, 2), grips(artist, shape[:, POINT])]).tolist())
        artist.drag(*places, pane=pane, keys=rng.choice([PLAIN, PLAIN, ALT, CONTROL, SHIFT]))

    def key():
        keyed = [mark.frame for mark in state.mask.marks] if state.mask else []
        drag_key(artist, rng.choice(keyed or [1001]), rng.choice(state.shot.frames), rng.choice([PLAIN, ALT]))

    def setting():
        if not (field := rng.choice(fields)).isVisible():
            return
        if isinstance(field, Choice):
            artist.choose(field, field.itemText(rng.randrange(field.count())))
        elif isinstance(field, Tick):
            artist.click(field, QPoint(8, 8))
        else:
            artist.enter(*((field, rng.randint(-3, 9)) if isinstance(field, Number) else (field.ends[0], 1003)))

    for _ in range(int(os.environ.get("TWINPLATE_STEPS", 200))):
        rng.choices([command, drag, key, setting], [8, 8, 1, 3])[0]()
        QApplication.processEvents()
    artist.press("Esc", "Esc", "Shift+R")
    artist.settle()
    artist.drag(SQUARE[0], SQUARE[2])
    assert window.editor.document.history.index() > 20
    assert "Something went wrong" not in window.banner.text.text()
    save_project(artist.project, tmp_path / "job.twinplate")
    assert encode(load_project(tmp_path / "job.twinplate")) == encode(artist.project)
    for path in (tmp_path / "s.nk", tmp_path / "s.fxs"):
        export_shapes(artist.project, path)
        assert imported_mask(path, state.shot).splines
    window.editor.document.history.setIndex(0)
    assert artist.project is start


def test_a_first_shape_is_a_matte_until_it_is_filled_and_later_ones_join_the_removal(newcomer, tmp_path):
    write_sequence(tmp_path / "shot/{}.png", pan(2))
    newcomer.open_shot(tmp_path / "shot")
    newcomer.press("I")
    newcomer.drag((10, 10), (24, 24))
    assert [mask.role for mask in newcomer.project.masks] == ["matte"]
    newcomer.press("Ctrl+R", "Esc", "N", "I")
    newcomer.drag((36, 10), (50, 24))
    assert [mask.role for mask in newcomer.project.subjects] == ["remove", "remove"]
    assert all(map(newcomer.project.effects, newcomer.project.subjects))
