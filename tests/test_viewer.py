"""The viewer's short cuts show what the long way would."""

import numpy as np
import pytest
from footage import square, write_sequence
from PyQt6.QtCore import QPointF

from twinplate.core.extent import ViewFrame
from twinplate.core.geometry import transform


def test_a_picture_that_is_shrunk_to_fit_lies_where_the_overlays_expect_it(artist, tmp_path):
    picture = square(1500, 2600, 1900, 300, 200)[..., None].repeat(3, axis=2)
    write_sequence(tmp_path / "large/{}.png", [picture] * 2)
    artist.open_shot(tmp_path / "large")
    viewer = artist.window.editor.viewer
    artist.wait(lambda: viewer.cached(range(1001, 1003)) == [True, True])
    for shrinking in (0, 131):
        artist.window.resize(artist.window.width() - shrinking, artist.window.height())
        artist.settle()
        rows, columns = np.nonzero(artist.screen().min(axis=2) > 127)
        middle = viewer.panes[0].to_screen.map(QPointF(1999.5, 399.5))
        assert viewer.panes[0].zoom < 1
        assert (columns.mean() + 0.5, rows.mean() + 0.5) == pytest.approx((middle.x(), middle.y()), abs=1)


def test_a_stroke_that_refits_a_surface_keeps_its_depth(on_pan):
    def disparity():
        [mask] = on_pan.project.masks
        return transform(mask.between(ViewFrame("left", 1001), ViewFrame("right", 1001)), np.array((50, 40))) - (50, 40)

    on_pan.window.menus.actions["new_surfaces"].trigger()
    on_pan.press("R")
    on_pan.drag((40, 30), (69, 59))
    first = on_pan.project.masks[0].surface
    on_pan.drag((60, 30), (89, 59))
    assert on_pan.project.masks[0].surface.size != first.size
    assert disparity() == pytest.approx((-6, 0), abs=0.2)
