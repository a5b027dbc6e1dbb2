"""Hiding, locking, colouring, grouping and ordering masks, with the mouse and the keys."""

import numpy as np
import pytest
from artist import LEFT
from footage import pan, write_sequence
from PyQt6.QtCore import QPoint, Qt
from PyQt6.QtGui import QContextMenuEvent
from PyQt6.QtTest import QTest
from PyQt6.QtWidgets import QApplication

from twinplate import open_shot
from twinplate.core.document.listing import groups
from twinplate.core.document.masks import Filling

FIRST, SECOND = (30, 40), (90, 40)
EYE, PADLOCK = 1, 2


@pytest.fixture
def two(artist, tmp_path):
    write_sequence(tmp_path / "shot/{}.png", pan(3, 96, 128))
    artist.window.editor.files.open_shot(open_shot(tmp_path / "shot"))
    artist.settle()
    artist.press("R")
    artist.drag((20, 30), (40, 50))
    artist.press("N")
    artist.drag((80, 30), (100, 50))
    artist.settle()
    return artist


def cell(artist, name, column=0):
    tree = artist.window.masks.tree
    item = tree.group_items.get(name) or tree.mask_items[artist.mask_named(name).id]
    return tree.viewport(), tree.visualRect(tree.indexFromItem(item, column)).center()


def pick(artist, name, *titles):
    viewport, spot = cell(artist, name)
    QTest.mouseClick(viewport, Qt.MouseButton.RightButton, pos=spot)
    event = QContextMenuEvent(QContextMenuEvent.Reason.Mouse, spot, viewport.mapToGlobal(spot))
    QApplication.sendEvent(viewport, event)
    menu = QApplication.activePopupWidget()
    for title in titles:
        action = next(action for action in menu.actions() if action.text() == title)
        menu.setActiveAction(action)
        QTest.keyClick(menu, Qt.Key.Key_Return)
        menu = action.menu()


def tinted(artist):
    artist.settle()
    footage = artist.state.shot.read("main", 1001)
    return [not np.array_equal(artist.seen_at(x, y), footage[y, x]) for x, y in (FIRST, SECOND)]


def names(artist):
    return [mask.name[-1] for mask in artist.project.subjects]


def test_hiding_solo_colour_and_tint_change_the_view_and_no_mask(two):
    masks = two.project.masks
    assert tinted(two) == [True, True]
    two.click(*cell(two, "Mask 2", EYE))
    assert tinted(two) == [True, False]
    two.press("Shift+A")
    assert tinted(two) == [False, True]
    two.press("Shift+A", "Ctrl+Z")
    assert tinted(two) == [True, True]

    pick(two, "Mask 1", "Colour", "Green")
    two.enter(two.window.workspace.fields["tint"], 100)
    assert two.seen_at(*FIRST).tolist() == [0x30, 0xE0, 0x40]
    two.enter(two.window.workspace.fields["tint"], 0)
    assert tinted(two) == [False, False]
    assert two.project.masks == masks


def test_a_locked_mask_refuses_every_edit(two):
    two.click(*cell(two, "Mask 2", PADLOCK))
    locked = two.project
    two.drag((60, 60), (70, 70))
    two.press("Del", "Shift+E", "Alt+]")
    pick(two, "Mask 2", "Delete the mask")
    assert two.project is locked
    assert "Mask 2 is locked" in two.window.banner.text.text()
    two.press("Ctrl+D")
    two.drag((60, 60), (70, 70))
    assert two.matte("main", 1001, 2)[65, 65]


def test_masks_move_in_and_with_their_groups(two):
    two.press("N", "Ctrl+Shift+G")
    pick(two, "Mask 1", "Move to", "Group 1")
    assert names(two) == ["1", "3", "2"]
    two.press("Ctrl+Shift+Down")
    assert names(two) == ["3", "1", "2"]
    two.press("Ctrl+Shift+Down")
    assert names(two) == ["2", "3", "1"]
    two.click(*cell(two, "Group 1", EYE))
    assert tinted(two) == [False, True]

    viewport, spot = cell(two, "Group 1")
    two.click(viewport, spot)
    QTest.mouseDClick(viewport, LEFT, pos=spot)
    two.enter(QApplication.focusWidget(), "R&D")
    two.wait(lambda: list(groups(two.project)) == ["R&D"], 5)
    pick(two, "Mask 2", "Move to", "R&&D")
    assert len(groups(two.project)["R&D"]) == 3

    pick(two, "Mask 2", "Derive a mask from this one")
    derived = two.project
    two.press("Ctrl+Shift+Up")
    assert two.project is derived
    assert "must stay below" in two.window.banner.text.text()


def test_rows_are_dragged_past_each_other_and_into_and_out_of_groups(two):
    def drag(name, target, down):
        two.drag_row(cell(two, name)[1], cell(two, target)[1] + QPoint(0, down))
        return "".join(names(two)), [mask.name[-1] for mask in groups(two.project).get("Group 1", [])]

    two.press("N", "Ctrl+Shift+G")
    assert drag("Mask 2", "Mask 1", -5) == ("213", ["3"])
    assert drag("Mask 2", "Mask 3", 5) == ("132", ["3", "2"])
    assert drag("Group 1", "Mask 1", -5) == ("321", ["3", "2"])
    assert drag("Mask 1", "Group 1", 5) == ("132", ["1", "3", "2"])
    assert drag("Mask 3", "Group 1", -5) == ("312", ["1", "2"])
    assert drag("Mask 1", "Mask 2", 40) == ("321", ["2"])
    two.press("Ctrl+Z")
    assert names(two) == ["3", "1", "2"]


def test_the_fill_panel_sets_the_current_mask_alone(two):
    two.window.workspace.bring_up("Fill")
    usual, own = two.window.settings.form.fields, two.window.settings.own.fields
    two.enter(usual["sources"].ends[1], 1002)
    assert own["sources"].ends[1].value() == 1002
    two.enter(own["sources"].ends[1], 1003)
    two.enter(own["grain"], 50)
    two.choose(own["engine"], "Planar")
    assert not own["grain"].isVisible()
    assert [mask.filling for mask in two.project.masks] == [Filling(), Filling("planar", (1001, 1003), 50)]
    two.enter(own["sources"].ends[1], 1002)
    assert two.mask_named("Mask 2").filling.sources is None
    two.select_mask("Mask 1")
    assert (own["engine"].currentText(), own["grain"].value()) == ("As above", 100)
