"""What lies around the picture: the steps, the panels, the tool's options, the loupe and the manual."""

import gc
import time

import numpy as np
import pytest
from artist import NO_BUTTON
from footage import pan, write_sequence
from PyQt6.QtCore import QEvent, QPoint, QPointF, QRectF
from PyQt6.QtGui import QColor
from PyQt6.QtWidgets import QApplication, QFileDialog, QStyleOptionViewItem, QTabBar, QTreeView

from twinplate import open_shot
from twinplate.core.motion.tracks import Tracks
from twinplate.core.segment.clusters import Clusters
from twinplate.core.segment.tree import Tree
from twinplate.widgets.cluster_looks import cluster_colours
from twinplate.widgets.dialogs.file_columns import fit_file_columns
from twinplate.widgets.timeline.timeline import FIT_TOP
from twinplate.widgets.viewer import loupe


@pytest.fixture
def on_wide(artist, tmp_path):
    for view, start in (("left", 0), ("right", 6)):
        write_sequence(tmp_path / f"wide/{view}/{{}}.png", pan(3, 40, 160, start=start))
    artist.window.editor.files.open_shot(open_shot(tmp_path / "wide"))
    artist.settle()
    return artist


def tabs(window):
    QApplication.processEvents()
    bars = [bar for bar in window.findChildren(QTabBar) if bar.isVisible() and bar.x() > 0]
    assert all(bar.sizeHint().width() <= bar.width() for bar in bars)
    return {bar.tabText(index) for bar in bars for index in range(bar.count())} - {"Masks", "Display", "Jobs"}


def test_steps_panels_and_options_follow_the_work_and_the_picture_stays_put(on_wide):
    window, workspace = on_wide.window, on_wide.window.workspace
    pane = window.editor.viewer.panes[0]
    place = pane.mapToGlobal(pane.rect().center())
    for key, step, panels, options in (
        ("X", "Draw", {"Shapes", "Clusters"}, {"edit_range", "softness"}),
        ("B", "Draw", {"Shapes", "Clusters"}, {"radius", "edit_range"}),
        ("Shift+P", "Surface", {"Surface", "Fill"}, set()),
        ("Y", "Point", {"Fill", "Clusters"}, set()),
    ):
        on_wide.press(key)
        assert (tabs(window), workspace.steps.buttons[0].text()) == (panels, step)
        assert {name for name, field in workspace.options.fields.items() if field.isVisible()} == options
        assert pane.mapToGlobal(pane.rect().center()) == place
    on_wide.choose(workspace.fields["workflow"], "Stabilise")
    assert tabs(window) == {"Stabilise", "Clusters"}
    on_wide.choose(workspace.fields["workflow"], "Roto")
    on_wide.click(workspace.steps.buttons[0])
    assert on_wide.state.view.tool == "pen"


def test_a_wide_pair_is_stacked_and_the_loupe_and_readouts_tell_the_truth(on_wide):
    left, right = on_wide.window.editor.viewer.panes
    assert right.y() > left.y()
    stacked = left.zoom
    on_wide.window.menus.actions["stacks"].trigger()
    on_wide.wait(lambda: right.y() == left.y(), 5)
    assert left.zoom < stacked

    on_wide.press("H", "Shift+H")
    on_wide.settle()
    assert on_wide.window.workspace.zoom.text().strip() == "100 %"
    spot = left.to_screen.map(QPointF(70, 20))
    on_wide._send(QEvent.Type.MouseMove, 0, spot, NO_BUTTON, NO_BUTTON)
    middle = loupe.box_beside(spot, QRectF(left.rect())).center().toPoint()
    magnified = on_wide.screen()[middle.y() + 4 * 5 :: 4, middle.x() + 4 * 5 :: 4]
    assert np.array_equal(magnified[:8, :8], on_wide.state.shot.read("left", 1001)[25:33, 75:83])


def test_the_fit_curve_keeps_to_its_own_lane(on_wide):
    timeline = on_wide.window.timeline
    timeline.plot(np.array([0, 3.0, 0]), QColor("#00ff00"))
    image = timeline.grab().toImage()
    x = round(timeline.x_of(1002))
    rows = [y for y in range(image.height()) if image.pixelColor(x, y).green() > image.pixelColor(x, y).red() + 80]
    assert rows
    assert min(rows) >= FIT_TOP


def test_recent_projects_and_shots_and_the_manual_are_in_the_menus(on_wide, tmp_path):
    window = on_wide.window
    for name in ("R&D", "later"):
        window.editor.document.save(tmp_path / f"{name}.twinplate")
    files = window.menuBar().actions()[0].menu()
    files.popup(window.pos())
    files.close()
    window.menus.recent.actions()[1].trigger()
    assert window.editor.document.name == "R&D"
    footage = on_wide.project.footage
    window.menus.recent.actions()[2].trigger()
    assert (window.editor.document.path, on_wide.project.footage) == (None, footage)

    window.menus.actions["keys"].trigger()
    assert window.manual.text.textCursor().block().text() == "Keys"
    window.manual.contents.setCurrentRow(1)
    assert window.manual.text.toPlainText().startswith("Three jobs")
    window.manual.close()


def test_clusters_are_listed_flat_with_thumbnails_and_neighbours_differ_in_colour(artist, tmp_path):
    """Thirty still squares, ten to a row, so that the one below has the same number but for its tens."""
    shades = np.kron(np.arange(30).reshape(3, 10) * 7 + 40, np.ones((60, 60))).astype(np.uint8)
    write_sequence(tmp_path / "squares/{}.png", [np.dstack([shades] * 3)] * 2)
    artist.window.editor.files.open_shot(open_shot(tmp_path / "squares"))
    y, x = np.mgrid[5:180:10, 5:600:10].reshape(2, -1)
    labels = (y // 60 * 10 + x // 60).astype(np.int32)
    points = np.column_stack([x, y, 0 * x]).repeat(2, axis=0)
    tracks = Tracks.of(0 * x, 0 * x + 1001, 0 * x + 2, points)
    joins = np.array([(0, 1), *((30 + index, index + 2) for index in range(28))], np.int32)
    clusters = Clusters(tracks, Tree(labels, joins), labels)
    artist.window.editor.document.change("Track", clusters=clusters)

    colours = np.array([colour.rgb() for colour in cluster_colours(clusters).values()]).reshape(3, 10)
    assert np.diff(colours, axis=0).all()
    assert np.diff(colours, axis=1).all()

    def middle(number):
        return panel.items[number].icon(0).pixmap(112, 64).toImage().pixelColor(56, 32).getRgb()[:3]

    panel = artist.window.clusters
    artist.wait(lambda: QColor(*middle(29)) != cluster_colours(clusters)[29], 10)
    assert [middle(number)[0] for number in range(30)] == pytest.approx(shades[::60, ::60].ravel(), abs=3)
    assert panel.tree.topLevelItemCount() == 30
    artist.window.workspace.bring_up("Clusters")
    artist.click(panel.as_tree, QPoint(8, panel.as_tree.height() // 2))
    assert (panel.tree.topLevelItemCount(), len(panel.items)) == (2, 30)


def test_a_file_dialog_gives_dates_with_the_year_first(dressed, tmp_path):
    dialog = QFileDialog(None, "", str(tmp_path))
    dialog.setOption(QFileDialog.Option.DontUseNativeDialog)
    fit_file_columns(dialog)
    gc.collect()
    table = dialog.findChild(QTreeView, "treeView")
    date = table.rootIndex().siblingAtColumn(3)
    option = QStyleOptionViewItem()
    table.itemDelegateForIndex(date).initStyleOption(option, date)
    assert option.text.split()[0] == time.strftime("%Y-%m-%d", time.localtime(tmp_path.stat().st_mtime))
