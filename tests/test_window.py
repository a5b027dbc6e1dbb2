"""The real window, worked with mouse and key events."""

import shutil

import numpy as np
import pytest
from artist import ALT, CONTROL, LEFT
from footage import pan, psnr, read_image, square, write_image, write_sequence
from PyQt6.QtCore import QPoint, QPointF, Qt
from PyQt6.QtGui import QWheelEvent
from PyQt6.QtTest import QTest
from PyQt6.QtWidgets import QApplication

from twinplate import open_shot, render
from twinplate.app.controllers.background_jobs import JobKind
from twinplate.core.document.storage import encode, load_project
from twinplate.core.extent import ViewFrame
from twinplate.core.geometry import Box
from twinplate.core.segment.ideal_artist import on_object


def walker_box(demo, frame):
    figure = np.argwhere(open_shot(demo / "walker").read("left", frame)[..., 0])[:, ::-1]
    box, middle = Box.around(figure), np.median(figure[:, 0])
    return (middle - 0.33 * box.size[1], box.y0 - 6), (middle + 0.33 * box.size[1], box.y1 + 6)


def test_a_box_rides_with_a_cluster_and_is_filled_exported_and_saved(tracked, new_artist, demo, tmp_path):
    artist, window = tracked, tracked.window
    assert "Twinplate" in window.windowTitle()
    artist.press("Space")
    artist.wait(lambda: artist.state.view.frame > 1005)
    artist.press("K", "Home")
    artist.settle()

    first = artist.project.clusters
    number = int(np.bincount(first.labels[on_object(first.tracks, open_shot(demo / "walker"))]).argmax())
    artist.press("S")
    artist.click_marker(0, pane=1)
    split = artist.project.clusters
    assert split.tree is first.tree
    assert set(split.tracks.view[split.labels == first.spare_number]) == {0, 1}
    artist.go_to(int(np.median(split.members(first.spare_number).frame)))
    artist.press("G")
    artist.click_marker(0)
    artist.click_marker(first.spare_number)
    assert np.array_equal(artist.project.clusters.labels == number, first.labels == number)
    assert len(artist.project.clusters.numbers) == len(first.numbers)
    artist.press("Ctrl+Z")
    assert artist.project.clusters is split
    artist.press("Ctrl+Z", "V")
    assert artist.project.clusters is first

    artist.go_to(1004)
    artist.click_marker(number)
    artist.press("R")
    artist.drag(*walker_box(demo, 1004))
    assert artist.project.masks[0].follows == first.name(number)
    artist.go_to(1033)
    artist.drag(*walker_box(demo, 1033))
    walker = open_shot(demo / "walker")
    for view in walker.views:
        for frame in walker.frames:
            figure = walker.read(view, frame)[..., 0] > 127
            assert (figure & ~artist.matte(view, frame)).sum() <= 0.02 * figure.sum() + 5, (view, frame)

    artist.go_to(1010)
    artist.press("O")
    before = artist.screen().copy()
    artist.press("Ctrl+R")
    artist.wait(lambda: window.editor.results.state_of(1010) == "done")
    artist.press("Esc")
    artist.settle()
    assert (artist.screen() != before).any()
    artist.export(plate=tmp_path / "clean", matte=tmp_path / "matte", frames="1001-1010")  # Before the van.
    shots = [open_shot(path) for path in (demo / "shot", demo / "plate", tmp_path / "clean", tmp_path / "matte")]
    assert shots[2].frames == shots[0].frames[:10]
    for view in walker.views:
        shot, truth, clean, mattes = (np.array([one.read(view, f) for f in one.frames[:10]]) for one in shots)
        masked = mattes[..., 0] > 0
        assert np.array_equal(clean[~masked], shot[~masked])
        assert psnr(clean, truth, masked) > 25

    artist.answer(tmp_path / "job.twinplate")
    artist.press("Ctrl+S")
    assert window.close()
    again = new_artist()
    again.answer(tmp_path / "job.twinplate")
    again.press("Ctrl+Shift+O")
    again.settle()
    assert encode(again.project) == encode(artist.project)


def test_working_with_clusters(tracked):
    artist, panel, first = tracked, tracked.window.clusters, tracked.project.clusters
    artist.go_to(1008)
    artist.press("S")
    before = artist.screen(1).copy()
    artist.hover(0)
    assert (artist.screen(1) != before).any()
    assert artist.project.clusters is first

    def click_row(number):
        panel.tree.scrollToItem(panel.items[number])
        artist.click(panel.tree.viewport(), panel.tree.visualItemRect(panel.items[number]).center())

    click_row(1)
    assert artist.state.view.cluster == 1
    artist.wait(panel.motion.text)
    QTest.keyClick(panel.tree, Qt.Key.Key_F2)
    artist.type_into(QApplication.focusWidget(), "<b>Hero</b>")
    QTest.keyClick(QApplication.focusWidget(), Qt.Key.Key_Return)
    artist.wait(lambda: artist.project.clusters.name(1) == "<b>Hero</b>")

    named, steps, middle = (
        artist.project.clusters,
        artist.window.editor.document.history.count(),
        panel.slider.height() // 2,
    )
    handle = QPoint(6 + (panel.slider.width() - 12) * (panel.slider.value() - 1) // 39, middle)
    QTest.mousePress(panel.slider, LEFT, pos=handle)
    for x in (30, 45, 60):
        QTest.mouseMove(panel.slider, handle + QPoint(x, 0))
    QTest.mouseRelease(panel.slider, LEFT, pos=handle + QPoint(60, 0))
    assert len(artist.project.clusters.numbers) == panel.slider.value() > len(first.numbers)
    assert artist.window.editor.document.history.count() == steps + 1
    artist.press("Ctrl+Z")
    assert artist.project.clusters is named

    click_row(1)
    artist.press("W")
    artist.drag((20, 40), (90, 40), (90, 110), (20, 110), (20, 45))
    moved = artist.project.clusters.labels != named.labels
    assert set(artist.project.clusters.labels[moved]) == {1}
    assert set(named.tracks.view[moved]) == {0, 1}

    artist.press("R")
    artist.drag((100, 100), (140, 160))
    edited = artist.project
    artist.press("T")
    artist.settle()
    assert artist.project.masks == edited.masks
    assert artist.project.clusters.name(1) == "<b>Hero</b>"
    assert (artist.project.clusters.labels == edited.clusters.labels).mean() > 0.99


@pytest.mark.parametrize(
    ("keys", "pane", "view"), [("Shift+3", 1, "right"), ("Shift+2", 0, "right"), ("Shift+5", 0, "left")]
)
def test_painting_lands_on_the_right_pixels_and_reaches_the_other_eye(on_pan, keys, pane, view):
    on_pan.press(keys, "R")
    on_pan.settle()
    on_pan.drag((40, 30), (69, 59), pane=pane)
    assert np.array_equal(on_pan.matte(view, 1001), square(96, 128, 40, 30, 30) > 0)
    other, x = ("left", 46) if view == "right" else ("right", 34)
    assert np.array_equal(on_pan.matte(other, 1005), square(96, 128, x, 30, 30) > 0)


def test_brush_eraser_and_lasso(on_pan):
    on_pan.press("B", "]")
    radius = on_pan.state.view.radius
    on_pan.drag((20, 20), (60, 20))
    assert on_pan.matte("left", 1001)[:, 40].sum() == pytest.approx(2 * radius, abs=1.5)
    on_pan.press("E")
    on_pan.drag((30, 10), (30, 30))
    on_pan.press("P")
    on_pan.drag((20, 50), (80, 50), (20, 90))
    on_pan.drag((15, 45), (35, 45), (35, 60), (15, 60), keys=ALT)
    painted = on_pan.matte("left", 1001)
    assert [painted[y, x] for x, y in ((45, 20), (30, 20), (45, 60), (70, 85), (25, 55))] == [1, 0, 1, 0, 0]
    on_pan.press("B")
    on_pan.drag((50, 50), (60, 50), keys=CONTROL)
    assert on_pan.state.view.radius == pytest.approx(radius + 10)
    on_pan.press(*["Ctrl+Z"] * 4)
    assert not on_pan.project.masks


def test_pan_and_zoom_are_linked_and_show_the_true_pixels(on_pan):
    left, right = on_pan.window.editor.viewer.panes
    spot = left.to_screen.map(QPointF(50, 40))
    plain = Qt.MouseButton.NoButton, Qt.KeyboardModifier.NoModifier, Qt.ScrollPhase.NoScrollPhase, False
    QApplication.sendEvent(left, QWheelEvent(spot, spot, QPoint(), QPoint(0, 600), *plain))
    assert (left.to_screen.map(QPointF(50, 40)) - spot).manhattanLength() < 0.01
    on_pan.drag((50, 40), (55, 42), button=Qt.MouseButton.MiddleButton)
    assert right.zoom == left.zoom > 8
    for pane, view in enumerate(("left", "right")):
        assert np.array_equal(on_pan.seen_at(52, 41, pane), on_pan.state.shot.read(view, 1001)[41, 52])


def test_the_frame_on_screen_fills_first_and_cancel_stops_the_rest(artist, demo):
    artist.open_shot(demo / "shot")
    artist.go_to(1030)
    artist.press("R")
    artist.drag((60, 100), (120, 200))
    artist.press("Ctrl+R")
    fill = artist.window.editor.results
    artist.wait(lambda: fill.state_of(1030) == "done")
    artist.press("Esc")
    artist.wait_for_live()
    assert fill.state_of(1001) == "none"
    done = [fill.state_of(frame) for frame in artist.state.shot.frames]
    QTest.qWait(500)
    assert done == [fill.state_of(frame) for frame in artist.state.shot.frames]
    artist.drag((200, 100), (220, 120))
    assert fill.state_of(1030) == "stale"


def test_the_fill_follows_edits_and_survives_the_loss_of_its_cache(on_pan, tmp_path):
    on_pan.press("R", "O")
    on_pan.drag((40, 30), (60, 50))
    on_pan.fill()
    before = on_pan.window.editor.results.fill(ViewFrame("left", 1001))
    on_pan.drag((55, 30), (75, 50))
    assert on_pan.window.editor.results.state_of(1001) == "stale"
    on_pan.wait_for_live()
    assert on_pan.window.editor.results.fill(ViewFrame("left", 1001)) not in (None, before)
    on_pan.settle()
    shutil.rmtree(tmp_path / ".cache", ignore_errors=True)
    on_pan.press("Shift+5")
    on_pan.wait(lambda: on_pan.window.editor.viewer.is_current and not on_pan.window.editor.live.is_busy)
    assert on_pan.window.editor.results.state_of(1001) == "done"


def test_bad_input_is_named_and_leaves_the_project_alone(on_pan, tmp_path):
    on_pan.press("R")
    on_pan.drag((40, 30), (60, 50))
    project, banner = on_pan.project, on_pan.window.banner
    on_pan.press("Ctrl+O")
    dialog = QApplication.activeModalWidget()
    on_pan.type_into(dialog.path, tmp_path / "nothing.mov")
    on_pan.wait(dialog.verdict.text)
    assert "nothing.mov does not exist" in dialog.verdict.text()
    assert not dialog.open_button.isEnabled()
    QTest.keyClick(dialog, Qt.Key.Key_Escape)

    on_pan.answer(write_image(tmp_path / "left_mask.png", square()))
    on_pan.press("Ctrl+I")
    assert "left_mask.png is 64x48 pixels, but the shot is 128x96" in banner.text.text()
    (tmp_path / "bad.twinplate").write_text("{")
    on_pan.answer(tmp_path / "bad.twinplate")
    on_pan.press("Ctrl+Shift+O")
    assert "bad.twinplate is not a Twinplate project" in banner.text.text()
    dialog = on_pan.export(plate=tmp_path / "pan")
    assert "source footage" in dialog.verdict.text()
    QTest.keyClick(dialog, Qt.Key.Key_Escape)
    assert on_pan.project is project


def test_closing_asks_about_unsaved_work(on_pan, tmp_path):
    on_pan.press("N")
    on_pan.answer("Cancel")
    assert not on_pan.window.close()
    on_pan.answer("Save", tmp_path / "take.v2")
    assert on_pan.window.close()
    assert len(load_project(tmp_path / "take.v2.twinplate").masks) == 1
    assert not list((tmp_path / ".home/autosave").glob("*.twinplate"))


def test_unsaved_work_is_recovered_after_a_crash(on_pan, new_artist, tmp_path):
    on_pan.press("R")
    on_pan.drag((40, 30), (60, 50))
    folder = tmp_path / ".home/autosave"
    on_pan.wait(lambda: list(folder.glob("[!.]*.twinplate")))
    second = new_artist()
    second.window.editor.files.offer_recovery()  # The first window is alive, so its copy is not on offer.
    assert not second.state.is_open
    shutil.copy(next(folder.glob("[!.]*.twinplate")), folder / "crashed.twinplate")
    second.answer("Recover")
    second.window.editor.files.offer_recovery()
    assert encode(second.project) == encode(on_pan.project)
    assert second.window.editor.document.modified


def test_moved_footage_is_relinked(on_pan, tmp_path):
    on_pan.press("N")
    on_pan.answer(tmp_path / "job")
    on_pan.press("Ctrl+S")
    (tmp_path / "pan").rename(tmp_path / "moved")
    on_pan.answer(tmp_path / "job.twinplate", "Locate", tmp_path / "moved/right/1003.png")
    on_pan.press("Ctrl+Shift+O")
    assert on_pan.project.footage.paths == tuple(str(tmp_path / f"moved/{view}/####.png") for view in ("left", "right"))
    assert len(on_pan.project.masks) == 1


@pytest.mark.parametrize("engine", ["Exemplar", "Planar"])
def test_the_papers_engines_fill_in_the_window(on_pan, engine):
    on_pan.press("R", "O")
    on_pan.drag((40, 30), (60, 50))
    on_pan.fill()
    automatic = on_pan.window.editor.results.fill(ViewFrame("left", 1004))
    on_pan.choose(on_pan.window.settings.form.fields["engine"], engine)
    assert on_pan.project.fill.engine == engine.lower()
    on_pan.wait_for_live()
    assert on_pan.window.editor.results.fill(ViewFrame("left", 1004)) not in (None, automatic)


def test_a_frame_goes_out_to_be_painted_and_comes_back_on_every_save(on_pan, tmp_path):
    on_pan.press("R", "O")
    on_pan.drag((40, 30), (70, 60))
    on_pan.fill()
    on_pan.wait(on_pan.window.settings.forecast.text)
    on_pan.answer(tmp_path / "paint.png")
    on_pan.run("frame to paint")
    on_pan.wait(lambda: on_pan.project.fill.clean_frames)
    QTest.qWait(700)
    painted = read_image(tmp_path / "paint.png")
    painted[40:50, 50:60] = (0, 0, 255)
    write_image(tmp_path / "paint.png", painted)
    on_pan.wait(lambda: on_pan.seen_at(55, 45).tolist() == [0, 0, 255], 60)
    on_pan.press("Shift+D")
    on_pan.wait(lambda: on_pan.seen_at(55, 45).tolist() == [170, 170, 255], 60)  # White, for a clean frame.


def test_what_moves_is_removed_from_the_menu(artist, tmp_path):
    frames = pan(12, 96, 128, speed=0)
    for index, frame in enumerate(frames):
        frame[40:60, 8 + 9 * index :][:, :10] = (255, 0, 0)
    write_sequence(tmp_path / "shot/{}.png", frames)
    artist.open_shot(tmp_path / "shot")
    artist.run("whatever moves")
    artist.wait_for_live()
    assert np.abs(artist.seen_at(12, 50) - frames[6, 50, 12].astype(int)).max() < 8


def test_a_project_that_is_open_twice_is_not_saved_over_unasked(on_pan, new_artist, tmp_path):
    on_pan.answer(tmp_path / "job")
    on_pan.press("Ctrl+S")
    other = new_artist()
    other.answer(tmp_path / "job.twinplate")
    other.press("Ctrl+Shift+O")
    other.press("N", "N", "Ctrl+S")
    on_pan.answer("another name", tmp_path / "mine")
    on_pan.press("N", "Ctrl+S")
    assert [len(load_project(tmp_path / f"{name}.twinplate").masks) for name in ("job", "mine")] == [2, 1]


def test_frames_that_were_locked_before_the_first_save_go_with_the_project(on_pan, tmp_path):
    on_pan.press("R")
    on_pan.drag((40, 30), (60, 50))
    on_pan.fill()
    on_pan.answer(tmp_path / "job")
    on_pan.press("Shift+L", "Ctrl+S")
    shutil.rmtree(tmp_path / ".home/frames")
    render(tmp_path / "job.twinplate", tmp_path / "out", frames="1001")
    assert (tmp_path / "out/left/1001.png").exists()


def test_clone_work_goes_with_the_project_when_it_is_saved_under_another_name(on_pan, tmp_path):
    on_pan.answer(tmp_path / "old")
    on_pan.press("Ctrl+S")
    on_pan.press("R")
    on_pan.drag((40, 30), (60, 50))
    on_pan.press("U")
    on_pan.drag((100, 80), keys=ALT)
    on_pan.drag((50, 40))
    on_pan.settle()
    on_pan.drag((55, 45))
    on_pan.answer(tmp_path / "new")
    on_pan.press("Ctrl+Shift+S")
    assert not on_pan.window.editor.document.modified
    shutil.rmtree(tmp_path / "old-frames")
    render(tmp_path / "new.twinplate", tmp_path / "out", frames="1001")
    on_pan.press("Ctrl+Z")
    on_pan.wait_for_live()
    assert len(on_pan.project.fill.clean_frames[0].strokes) == 1
    assert on_pan.window.editor.results.state_of(1001) == "done"


def test_a_fill_that_the_cache_has_lost_can_still_be_locked(on_pan, tmp_path):
    on_pan.press("R")
    on_pan.drag((40, 30), (60, 50))
    on_pan.fill()
    approved = [on_pan.window.editor.results.fill(at) for at in on_pan.state.on_screen]
    shutil.rmtree(tmp_path / ".cache", ignore_errors=True)
    on_pan.press("Shift+L")
    on_pan.wait(lambda: on_pan.project.locks)
    assert [lock.digest for lock in on_pan.project.locks] == approved


def test_what_is_done_to_clusters_while_tracking_again_is_kept(on_pan):
    editor = on_pan.window.editor
    on_pan.press("T")
    on_pan.settle()
    names = iter(["First", "Second"])

    def rename_once_it_has_begun():
        if JobKind.TRACK in editor.jobs and (name := next(names, None)):
            editor.clustering.rename(0, name)

    editor.jobs.changed.connect(rename_once_it_has_begun)
    before = on_pan.project.clusters
    on_pan.press("T")
    on_pan.settle()
    assert on_pan.project.clusters.tracks is not before.tracks
    assert on_pan.project.clusters.name(0) == "Second"


def test_any_failure_of_autosave_is_shown(on_pan, monkeypatch):
    monkeypatch.setattr("twinplate.core.document.storage.encode", lambda project: 1 / 0)
    on_pan.press("N")
    on_pan.wait(lambda: "Autosave failed. ZeroDivisionError" in on_pan.window.banner.text.text(), 10)


def test_the_pool_is_sized_for_the_shot_that_is_open(new_artist, monkeypatch, tmp_path):
    monkeypatch.setattr("twinplate.core.jobs.scheduler.usable_workers", lambda pixels=0: 1 if pixels > 5000 else 2)
    artist = new_artist()
    for name, height, width, workers in (("large", 96, 128, 1), ("small", 48, 64, 2)):
        write_sequence(tmp_path / name / "{}.png", pan(2, height, width))
        artist.open_shot(tmp_path / name)
        assert artist.window.editor.scheduler.count == workers


def test_a_derived_mask_is_shown_follows_its_parent_and_is_deleted_with_it(on_pan):
    on_pan.press("R")
    on_pan.drag((40, 30), (59, 49))
    on_pan.run("derive")
    on_pan.enter(on_pan.window.masks.form.fields["grow"], -2)
    on_pan.wait_for_live()
    assert np.array_equal(on_pan.matte("left", 1001, 1), square(96, 128, 42, 32, 16) > 0)
    on_pan.select_mask("Mask 1")
    on_pan.drag((40, 30), (69, 59))
    on_pan.wait_for_live()
    assert np.array_equal(on_pan.matte("left", 1001, 1), square(96, 128, 42, 32, 26) > 0)
    on_pan.run("delete the mask")
    assert not on_pan.project.masks
