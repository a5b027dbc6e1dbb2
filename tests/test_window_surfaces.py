"""Surfaces, patches, markers and wires in the real window."""

import cv2
import numpy as np
import pytest
from footage import read_image, write_image, write_sequence
from PyQt6.QtCore import QPointF
from surface_kit import SIGN, SIZE, turning, wall

from twinplate import load_project, render
from twinplate.core.extent import ViewFrame
from twinplate.core.geometry import transform
from twinplate.core.surfaces.quads import corners_of

WALL = wall(6)


@pytest.fixture
def on_wall(newcomer, tmp_path):
    write_sequence(tmp_path / "wall/{}.png", WALL.shot, first=0)
    newcomer.open_shot(tmp_path / "wall")
    return newcomer


def corners(artist, frame):
    mask = artist.state.surface_mask
    return corners_of(mask.pose(ViewFrame("main", frame)), mask.surface.size)


def badges(artist):
    viewer = artist.window.editor.viewer
    return [text for text, _ in viewer.badges(viewer.panes[0])]


def on_screen(artist, place):
    spot = artist.window.editor.viewer.panes[0].to_screen.map(QPointF(*place))
    return np.array([spot.x(), spot.y()])


def test_a_new_mask_rides_on_its_surface_and_lends_that_motion(on_wall, tmp_path):
    artist = on_wall
    artist.window.menus.actions["new_effects"].trigger()
    artist.window.editor.preferences.remove("surfaces")
    artist.press("R")
    artist.drag(SIGN[3], SIGN[1])
    assert "NOT TRACKED" in badges(artist)
    artist.settle()
    assert "NOT TRACKED" not in badges(artist)
    assert (artist.matte("main", 5) ^ WALL.inside(5)).sum() < 0.1 * WALL.inside(5).sum()

    artist.press("Ctrl+Z")  # The track was no step of its own, and comes back with the mask.
    assert not artist.project.masks
    artist.press("Ctrl+Shift+Z")
    assert not artist.window.editor.jobs.running
    assert artist.state.surface_mask.surface.errors.max() < 0.3

    artist.press("N", "B")
    artist.choose(artist.window.masks.form.fields["anchor"], "Surface of Mask 1")
    artist.drag((40, 30))
    assert artist.state.surface_mask.motion is artist.mask_named("Mask 1").motion

    artist.export(motion=tmp_path / "pin.csv")
    pinned = np.loadtxt(tmp_path / "pin.csv", delimiter=",", skiprows=1, usecols=range(2, 10)).reshape(-1, 4, 2)
    assert np.abs(pinned[5] - transform(turning(5), pinned[0])).max() < 0.2

    for hold in ("Shift+S", "Shift+F"):
        artist.press(hold, "K")
        places = []
        for frame in (0, 5):
            artist.go_to(frame)
            places.append(on_screen(artist, WALL.corners[frame, 2]))
        assert np.abs(places[0] - places[1]).max() < 0.2 * artist.window.editor.viewer.panes[0].zoom
        artist.press(hold)

    artist.window.workspace.bring_up("Stabilise")
    artist.choose(artist.window.stabilise_panel.form.fields["lock"], "Surface of Mask 1")
    assert artist.project.stabilisation.lock is artist.mask_named("Mask 1").motion


def test_one_drag_patches_a_sign_whose_flat_surface_can_be_painted_outside(on_wall, tmp_path):
    artist = on_wall
    artist.press("Shift+P")
    artist.drag(SIGN[3] - 5, SIGN[1])
    artist.drag(SIGN[3] - 5, SIGN[3])  # On its key, a corner takes the mask along.
    artist.drag(SIGN[0] - (5, 0), SIGN[0])
    artist.drag(SIGN[2] - (0, 5), SIGN[2])
    artist.settle()
    artist.wait_for_live()
    assert [mask.name for mask in artist.project.masks] == ["Patch 1"]
    assert np.abs(corners(artist, 5) - WALL.corners[5]).max() < 0.2
    assert (artist.matte("main", 0) ^ WALL.inside(0)).sum() < 0.1 * WALL.inside(0).sum()
    assert artist.window.editor.results.state_of(5) == "done"

    artist.answer(flat := tmp_path / "flat.png")
    artist.run("Export the flat surface")
    artist.wait(lambda: artist.state.surface_mask.patching.sticker)
    artist.wait_for_live()
    painting = read_image(flat)
    height, width = painting.shape[:2]
    cv2.circle(painting, (width // 2, height // 2), 6, (20, 40, 230), cv2.FILLED)
    write_image(flat, painting)
    artist.press("O")
    artist.go_to(5)
    middle = transform(turning(5), SIGN.mean(axis=0))
    artist.wait(lambda: np.abs(artist.seen_at(*middle) - np.array((20, 40, 230))).max() < 25)

    artist.answer(tmp_path / "job.twinplate")
    artist.press("Ctrl+S")
    render(load_project(tmp_path / "job.twinplate"), tmp_path / "out/#.png")
    result = read_image(tmp_path / "out/5.png")
    assert not (result[..., 0].astype(int) - result[..., 1] > 170).any()  # The lettering was red.
    assert np.array_equal(result[:, :50], WALL.shot[5, :, :50])


def test_it_says_where_it_lost_hold_and_takes_corners_there(newcomer, tmp_path):
    artist = newcomer
    cut = wall(6, seed=1).bare[3:]
    write_sequence(tmp_path / "cut/{}.png", [*WALL.shot[:3], *cut], first=0)
    artist.open_shot(tmp_path / "cut")
    artist.press("Shift+P")
    artist.drag(SIGN[3], SIGN[1])
    artist.settle()
    assert "lost hold of Patch 1 in frames 3-5" in artist.window.banner.text.text()

    artist.run("Go to where it lost hold")
    artist.settle()
    assert artist.state.view.frame == 3
    for index, corner in enumerate(WALL.corners[3] + 4):
        artist.drag(corners(artist, 3)[index], corner)
    artist.settle()
    assert np.isfinite(artist.state.surface_mask.surface.errors).all()
    assert "lost hold" not in artist.window.banner.text.text()
    expected = transform(turning(5) @ np.linalg.inv(turning(3)), WALL.corners[3] + 4)
    assert np.abs(corners(artist, 5) - expected).max() < 0.3


def test_markers_and_a_wire_are_each_one_gesture(newcomer, tmp_path):
    artist = newcomer
    bare = WALL.bare // 4 + 60
    shot = bare.copy()
    for index, picture in enumerate(shot):
        for x, y in transform(turning(index), np.mgrid[40:111:35, 55:91:35].reshape(2, -1).T.astype(float)):
            cv2.circle(picture, (round(16 * x), round(16 * y)), 40, (255, 160, 0), cv2.FILLED, cv2.LINE_AA, 4)
        cv2.line(picture, (0, 10 + 2 * index), (SIZE[0], 22 + index), (250, 250, 250), 1, cv2.LINE_AA)
    write_sequence(tmp_path / "rig/{}.png", shot, first=0)
    artist.open_shot(tmp_path / "rig")
    artist.press("Shift+M")
    artist.drag((25, 42), (125, 105))
    artist.settle()
    artist.press("Shift+Y")
    artist.drag((1, 12), (158, 20))
    artist.settle()
    assert [mask.name for mask in artist.project.masks] == ["Markers 1", "Wire 1"]
    assert cv2.connectedComponents(artist.matte("main", 5).view(np.uint8))[0] == 1 + 6
    rigged = (shot[5] != bare[5]).any(axis=2)
    covered = artist.matte("main", 5) | artist.matte("main", 5, index=1)
    assert covered[rigged].mean() > 0.98
    assert covered.mean() < 0.1
