"""The spline tools and the timeline's keys, by mouse and keyboard."""

import cv2
import numpy as np
import pytest
from artist import ALT, CONTROL, LEFT, PLAIN, SHIFT
from footage import write_sequence
from PyQt6.QtCore import QPoint, Qt
from PyQt6.QtTest import QTest
from shape_kit import overlap

from twinplate.core.extent import ViewFrame
from twinplate.core.roto.splines import FEATHER, HANDLE_IN, HANDLE_OUT, POINT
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
    boxed.enter(boxed.window.shapes.tools.fields["softness"], 60)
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
    boxed.choose(boxed.window.workspace.fields["edit_range"], "Edit all")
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
    on_disc.enter(on_disc.window.workspace.fields["radius"], 12)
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
