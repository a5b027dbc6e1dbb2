"""The window's viewer modes, shapes, locks, jobs and keys."""

import multiprocessing

import numpy as np
import pytest
from artist import ALT, CONTROL
from footage import square
from PyQt6.QtCore import QPointF, Qt
from PyQt6.QtGui import QKeySequence
from PyQt6.QtTest import QTest
from PyQt6.QtWidgets import QApplication

from twinplate import open_shot
from twinplate.core.extent import ViewFrame
from twinplate.core.segment.ideal_artist import on_object


@pytest.fixture
def filled(on_pan):
    on_pan.press("R")
    on_pan.drag((40, 30), (69, 59))
    on_pan.fill()
    return on_pan


def overlap(first, second):
    return (first & second).sum() / (first | second).sum()


def test_a_shape_is_drawn_adjusted_and_given_a_point(on_pan):
    on_pan.press("Z")
    for corner in ((39.5, 29.5), (69.5, 29.5), (69.5, 59.5), (39.5, 59.5), (39.5, 29.5)):
        on_pan.drag(corner)
    assert overlap(on_pan.matte("left", 1001), square(96, 128, 40, 30, 30) > 0) > 0.99
    on_pan.press("End", "X")
    on_pan.settle()
    on_pan.drag((55, 45), (75, 45))
    assert overlap(on_pan.matte("left", 1008), square(96, 128, 60, 30, 30) > 0) > 0.99
    assert 42 < np.flatnonzero(on_pan.matte("left", 1004)[45])[0] < 58
    on_pan.drag((74.5, 29.5), keys=CONTROL)
    on_pan.drag((74.5, 29.5), (74.5, 10))
    assert on_pan.matte("left", 1008)[15, 74]
    assert len(on_pan.project.masks[0].splines[0].poses[0].knots) == 5


def test_a_light_pen_paints_a_thinner_line(on_pan):
    on_pan.press("B")
    on_pan.enter(on_pan.window.workspace.options.fields["radius"], 10)
    on_pan.touch_pen(0.4)
    on_pan.drag((20, 40), (80, 40))
    assert on_pan.matte("left", 1001)[:, 50].sum() == pytest.approx(8, abs=1)


def test_a_cluster_becomes_a_matte_that_follows_edges(tracked, demo):
    clusters, walker = tracked.project.clusters, open_shot(demo / "walker")
    tracked.click_marker(int(np.bincount(clusters.labels[on_object(clusters.tracks, walker)]).argmax()))
    tracked.press("Ctrl+M")
    tracked.settle()
    assert tracked.window.editor.results.filling
    tracked.press("Esc")
    tracked.enter(tracked.window.masks.form.fields["grow"], 0)
    tracked.wait_for_live()
    for view in walker.views:  # The shadow moves with the walker, and so is in their cluster.
        moving = np.maximum(walker.read(view, 1005), open_shot(demo / "shadow").read(view, 1005))
        assert overlap(tracked.matte(view, 1005), moving[..., 0] > 127) > 0.6
    tracked.press("Shift+Q")
    assert tracked.state.view.frame in tracked.window.editor.results.doubtful_mattes(tracked.project.masks[0])


def test_a_box_makes_a_key_with_the_model(sam, real_workers, artist, demo):
    artist.open_shot(demo / "shot")
    figure = open_shot(demo / "walker").read("left", 1001)[..., 0] > 127
    places = np.argwhere(figure)[:, ::-1]
    artist.run("objects with SAM")
    artist.press("Y")
    artist.drag(places.min(axis=0) - 3, places.max(axis=0) + 3)
    artist.wait(lambda: artist.project.masks)
    artist.press("Esc")
    assert artist.project.masks[0].method == "sam"
    assert artist.matte("left", 1001)[figure].mean() > 0.99
    artist.enter(artist.window.masks.form.fields["grow"], 0)
    assert overlap(artist.matte("left", 1001), figure) > 0.8


def test_viewer_modes_show_what_they_say(filled):
    shot, fields = filled.state.shot, filled.window.workspace.fields

    def seen(*keys, at=(55, 45), pane=0):
        filled.press(*keys)
        filled.settle()
        return filled.seen_at(*at, pane).astype(int)

    left, right = (shot.read(view, 1001)[45, 55].astype(int) for view in shot.views)
    assert np.array_equal(seen("1"), left)
    assert np.array_equal(seen("Shift+4"), right)
    assert seen("3").tolist() == [255] * 3
    assert not seen(at=(10, 10)).any()
    assert not seen("6", at=(10, 10)).any()
    assert seen("1", "Shift+6").max() < 12
    filled.press("Shift+5")
    filled.window.workspace.bring_up("Display")
    filled.choose(filled.window.display.stereo.fields["glasses"], "Colour")
    filled.enter(filled.window.display.stereo.fields["convergence"], 6)
    assert np.array_equal(seen(), left)
    filled.press("Shift+1")
    filled.enter(fields["gain"], -2.2)
    assert np.abs(seen() - left / 2).max() <= 1
    filled.press("V")
    filled.drag((55, 45))
    filled.wait(lambda: filled.window.workspace.pixel.text().split()[4:] == list(map(str, left)))


def test_playback_bounces_between_in_and_out(on_pan):
    on_pan.go_to(1003)
    on_pan.press("Shift+I", "Right", "Right", "Shift+O", "Shift+B")
    shown = []
    on_pan.state.viewed.connect(lambda _: shown.append(on_pan.state.view.frame))
    on_pan.press("Space")
    on_pan.wait(lambda: len(shown) > 8)
    assert shown[:8] == [1005, 1004, 1003, 1004, 1005, 1004, 1003, 1004]


def test_a_steady_loop_holds_the_cluster_still(on_pan):
    on_pan.press("T")
    on_pan.settle()
    on_pan.click_marker(0)
    pane = on_pan.window.editor.viewer.panes[0]
    spot = pane.to_screen.map(QPointF(60, 40))
    on_pan.press("Shift+S", "K", "End")
    on_pan.settle()
    assert (pane.to_screen.map(QPointF(60 - 28, 40)) - spot).manhattanLength() < pane.zoom


def test_an_edit_leaves_locked_frames_as_they_were(filled):
    results = filled.window.editor.results
    filled.press("Shift+L")
    locked = results.fill(ViewFrame("left", 1001))
    filled.drag((60, 30), (90, 70))
    assert results.state_of(1005) == "stale"
    filled.wait_for_live()
    assert (results.state_of(1001), results.fill(ViewFrame("left", 1001))) == ("locked", locked)
    filled.press("Shift+L")
    filled.wait_for_live()
    assert results.fill(ViewFrame("left", 1001)) != locked


def test_the_clone_brush_paints_a_clean_frame(filled):
    filled.press("U", "O")
    filled.wait_for_live()
    filled.enter(filled.window.workspace.options.fields["radius"], 8)
    filled.drag((100, 80), keys=ALT)
    filled.drag((55, 45))
    filled.settle()
    filled.wait_for_live()
    assert np.array_equal(filled.seen_at(55, 45), filled.state.shot.read("left", 1001)[80, 100])


def test_a_fill_can_be_paused_and_outlives_a_killed_worker(real_workers, on_pan):
    window = on_pan.window
    on_pan.press("R")
    on_pan.drag((40, 30), (69, 59))
    on_pan.press("Ctrl+R")
    on_pan.click(window.workspace.job.pause)
    on_pan.wait(lambda: not window.editor.live.running)
    assert window.editor.results.state_of(1008) == "queued"
    on_pan.click(window.workspace.job.pause)
    multiprocessing.active_children()[0].kill()
    on_pan.wait_for_live()
    assert {window.editor.results.state_of(frame) for frame in on_pan.state.shot.frames} == {"done"}


def test_keys_layout_and_recent_projects_are_remembered(on_pan, new_artist, tmp_path):
    on_pan.press("Ctrl+K")
    dialog = QApplication.activeModalWidget()
    QTest.keyClicks(dialog.search, "lasso")
    dialog.keys.setFocus()
    QTest.keySequence(dialog.keys, QKeySequence("B"))
    on_pan.wait(lambda: on_pan.window.menus.key_of("lasso") == "B")
    QTest.keyClick(dialog, Qt.Key.Key_Escape)
    on_pan.window.workspace.docks["Masks"].close()
    on_pan.answer(tmp_path / "job")
    on_pan.press("Ctrl+S")
    assert on_pan.window.close()

    again = new_artist()
    recent = again.window.workspace.start.recent
    again.click(recent.viewport(), recent.visualItemRect(recent.item(0)).center())
    again.settle()
    again.press("B")
    assert again.state.view.tool == "lasso"
    assert not again.window.workspace.docks["Masks"].isVisible()
