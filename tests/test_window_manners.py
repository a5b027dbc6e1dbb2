"""What an artist expects of the window without thinking: keys that work, a still picture, and a memory."""

import os
import shutil
import subprocess

import numpy as np
import pytest
from footage import square
from PyQt6.QtCore import QPointF, Qt
from PyQt6.QtTest import QTest
from PyQt6.QtWidgets import QApplication

from twinplate.app.shell.actions import ACTIONS

X_KEYS = {"Del": "Delete", "Esc": "Escape", "Enter": "KP_Enter", "Space": "space", "Backspace": "BackSpace"}
X_KEYS |= {"[": "bracketleft", "]": "bracketright", "\\": "backslash"}
HAS_OWN_SCREEN = "xvfb-run" in os.environ.get("XAUTHORITY", "") and os.environ.get("QT_QPA_PLATFORM") == "xcb"


def x_name(keys):
    *held, key = keys.split("+")
    return "+".join([*map(str.lower, held), X_KEYS.get(key, key.lower() if len(key) == 1 else key)])


def draw_box(artist):
    artist.press("R")
    artist.drag((40, 30), (69, 59))


def badges(artist):
    viewer = artist.window.editor.viewer
    return [words for words, _ in viewer.badges(viewer.panes[0])]


@pytest.mark.skipif(not (HAS_OWN_SCREEN and shutil.which("xdotool")), reason="needs Xvfb and xdotool")
def test_every_default_key_reaches_its_action_from_the_x_server(on_pan, monkeypatch):
    menus, reached = on_pan.window.menus, []
    monkeypatch.setattr(menus, "update", lambda: None)
    for name, action in menus.actions.items():
        action.triggered.disconnect()
        action.triggered.connect(lambda _, name=name: reached.append(name))
        action.setEnabled(True)
    on_pan.press()
    pressed = [(name, keys) for name, action in ACTIONS.items() for keys in action.keys.split("; ") if keys]
    typing = subprocess.Popen(["xdotool", "key", "--delay", "4", *(x_name(keys) for _, keys in pressed)])
    on_pan.wait(lambda: typing.poll() is not None and reached[-1:] == [pressed[-1][0]], 20)
    assert reached == [name for name, _ in pressed]


def test_a_reopened_project_shows_its_fill_and_nothing_else_passes_for_one(on_pan, tmp_path):
    results = on_pan.window.editor.results
    draw_box(on_pan)
    assert badges(on_pan) == ["LEFT", "NOT FILLED"]
    on_pan.fill()
    finished = dict(results.fills)
    on_pan.press("N")
    assert results.fills == finished
    assert not on_pan.window.editor.live.is_busy

    on_pan.answer(tmp_path / "job")
    on_pan.press("Ctrl+S")
    on_pan.answer(tmp_path / "job.twinplate")
    on_pan.press("Ctrl+Shift+O")
    assert not results.filling
    on_pan.wait(lambda: results.fills == finished, 30)
    on_pan.settle()
    assert badges(on_pan) == ["LEFT"]


def test_the_picture_stays_put_when_rows_jobs_and_messages_appear(on_pan):
    pane = on_pan.window.editor.viewer.panes[0]

    def corners():
        QTest.qWait(20)
        return [pane.mapToGlobal(pane.to_screen.map(QPointF(x, y))) for x, y in ((0, 0), (127, 95))]

    before = corners()
    draw_box(on_pan)
    on_pan.press(*"NNNNN", "Ctrl+R")
    on_pan.wait(on_pan.window.workspace.job.isVisible)
    on_pan.press("U")
    on_pan.drag((50, 40))
    assert on_pan.window.banner.isVisible()
    assert corners() == before


def test_a_warning_about_invention_goes_when_the_mask_changes(on_pan, tmp_path):
    on_pan.press("R")
    on_pan.drag((20, 30), (110, 59))
    on_pan.export(plate=tmp_path / "clean", frames="1001")
    assert "is never seen" in on_pan.window.banner.text.text()
    on_pan.press("E")
    on_pan.drag((60, 40))
    assert not on_pan.window.banner.isVisible()


def test_a_lasso_may_start_on_a_marker(on_pan):
    on_pan.press("T")
    on_pan.settle()
    before = on_pan.project.clusters
    spot = on_pan.window.editor.viewer.panes[0].to_picture(on_pan.marker(0))
    on_pan.press("W")
    on_pan.drag(*np.add((spot.x(), spot.y()), [(0, 0), (30, 0), (30, 30), (0, 30), (0, 0)]))
    assert len(on_pan.project.clusters.numbers) == len(before.numbers) + 1
    gathered = on_pan.project
    on_pan.click_marker(0)
    assert (on_pan.state.view.cluster, on_pan.project) == (0, gathered)


def test_a_key_stands_in_for_alt_for_one_gesture(on_pan):
    draw_box(on_pan)
    on_pan.press("\\")
    on_pan.drag((30, 20), (80, 70))
    on_pan.drag((10, 10), (19, 19))
    assert np.array_equal(on_pan.matte("left", 1001), square(96, 128, 10, 10, 10) > 0)


def test_export_remembers_its_choices_and_names_all_that_it_wrote(on_pan, tmp_path):
    def ticked():
        on_pan.wait(on_pan.window.menus.actions["export"].isEnabled)
        on_pan.press("Ctrl+E")
        dialog = QApplication.activeModalWidget()
        QTest.keyClick(dialog, Qt.Key.Key_Escape)
        return {what: field.path for what, (tick, field) in dialog.rows.items() if tick.isChecked()}, dialog

    on_pan.press("Z")
    for corner in ((40, 30), (70, 30), (70, 60), (40, 30)):
        on_pan.drag(corner)
    on_pan.choose(on_pan.window.masks.form.fields["role"], "Matte only")
    assert ticked()[0].keys() == {"matte"}
    paths = {"matte": str(tmp_path / "matte"), "shapes": str(tmp_path / "shapes.fxs")}
    on_pan.export(**paths, frames="1002-1004")
    assert all(path in on_pan.window.workspace.status.currentMessage() for path in paths.values())
    again, dialog = ticked()
    assert (again, dialog.frames.text()) == (paths, "1002-1004")
