"""The clone, heal, colour and blur brushes: in a project, and in the window."""

import cv2
import numpy as np
import pytest
from artist import ALT
from footage import pan, psnr, quantised, read_image, square, texture, write_image, write_sequence
from msgspec.structs import replace
from PyQt6.QtCore import QPoint

import twinplate
from twinplate import Project, open_shot
from twinplate.core.document.edits import imported_mask
from twinplate.core.document.model import CleanFrame, Fill
from twinplate.core.extent import ViewFrame
from twinplate.core.geometry import Box, coverage, transform
from twinplate.core.paint.strokes import PaintStroke

FRAME = Box.of((128, 96))
AT = ViewFrame("left", 1003)
SPOT = square(96, 128, 58, 44, 8) > 0
OVER_SPOT = {"points": ((61.5, 47.5),), "radius": 9, "hardness": 0.8}


def shot_in(folder, left, right=None):
    for view, frames in (("left", left), ("right", left if right is None else right)):
        write_sequence(folder / f"shot/{view}/{{}}.png", frames)
    return open_shot(folder / "shot")


def rendered(project, folder, at=AT):
    twinplate.render(project, folder / "out/%V/####.png", frames=[at.frame], runner=twinplate.Runner(1))
    return read_image(folder / f"out/{at.view}/{at.frame}.png")


def retouched(shot, *strokes):
    fill = Fill()
    for stroke in strokes:
        fill = fill.retouched(AT, stroke)
    return Project(shot.footage, fill)


@pytest.mark.parametrize("hardness", [0, 0.5, 1])
def test_a_stroke_is_solid_as_far_as_its_hardness_and_ends_at_its_radius(hardness):
    stroke = PaintStroke("blur", ((-30, 40), (60, 40), (90, 40), (60, 40)), 20, hardness, opacity=0.6)
    down = stroke.matte(FRAME).over(FRAME)[40:, 70].astype(int)
    assert np.all(down[: max(int(20 * hardness), 1)] >= 152)
    assert down.max() == 153
    assert np.all(np.diff(down) <= 0)
    assert not down[21:].any()
    assert (down[17] == 153) == (hardness == 1)


def test_on_a_flattened_surface_the_brush_is_round_and_the_offset_true():
    plane = np.array([[0.5, 0.1, 20], [0, 1, 5], [0.002, 0, 1]])
    stroke = PaintStroke("clone", ((80, 50),), 20, offset=(-30, 0), plane=tuple(plane.ravel()))
    flat = transform(np.linalg.inv(plane), FRAME.grid())
    distance = np.hypot(*(flat - (80, 50)).T).T
    alpha = stroke.matte(FRAME).over(FRAME)
    assert np.all(alpha[distance < 18] == 255)
    assert not alpha[distance > 22].any()
    assert np.allclose(transform(np.linalg.inv(plane), stroke.places_read(FRAME)) - flat, (-30, 0), atol=0.01)


@pytest.mark.parametrize("brush", ["clone", "heal"])
@pytest.mark.parametrize("source", [ViewFrame("left", 1001), ViewFrame("left", 1006), ViewFrame("right", 1003)])
def test_another_frame_or_eye_is_read_aligned(tmp_path, brush, source):
    truth = pan(6, 96, 128)
    dirty = truth.copy()
    dirty[2][SPOT] = 255
    shot = shot_in(tmp_path, dirty, pan(6, 96, 128, start=6))
    stroke = PaintStroke(brush, **OVER_SPOT, source=source)

    result = rendered(retouched(shot, stroke), tmp_path)

    assert psnr(result, truth[2], SPOT) > 40
    untouched = coverage(stroke.matte(FRAME), FRAME) == 0
    assert np.array_equal(result[untouched], dirty[2][untouched])


def test_what_a_mask_hides_in_the_source_is_not_copied(tmp_path):
    frames = pan(4, 96, 128, speed=0)
    frames[0][SPOT] = 255
    shot = shot_in(tmp_path, frames)
    write_sequence(tmp_path / "mask/left/{}.png", [SPOT * np.uint8(255), *[SPOT * np.uint8(0)] * 3])
    project = retouched(shot, PaintStroke("clone", **OVER_SPOT, source=ViewFrame("left", 1001)))
    project = project.with_mask(imported_mask(tmp_path / "mask/left", shot, "left"))
    assert psnr(rendered(project, tmp_path), frames[2], SPOT) > 40


def test_heal_takes_the_texture_of_its_source_and_the_light_of_its_place(tmp_path):
    tiles = np.tile(texture(96, 32), (1, 4, 1)) / 2 + np.linspace(0, 0.45, 128)[:, None]
    truth = quantised(tiles, "uint8")
    shot = shot_in(tmp_path, [np.where(SPOT[..., None], 0, truth)] * 3)

    def score(brush, **fields):
        return psnr(rendered(retouched(shot, PaintStroke(brush, **OVER_SPOT, **fields)), tmp_path), truth, SPOT)

    assert score("clone", offset=(32, 0)) < 20
    assert score("heal", offset=(32, 0)) > 42
    assert score("heal") > 28


def test_colour_and_blur_lie_over_each_other_in_order_at_the_footages_depth(tmp_path):
    frames = pan(3, 96, 128, dtype="uint16")
    shot = shot_in(tmp_path, frames)
    red = PaintStroke("colour", ((30, 30), (30, 60)), 6, colour=(1, 0, 0))
    blue = PaintStroke("colour", ((30, 60), (60, 60)), 6, opacity=0.2, colour=(0, 0, 1))
    project = retouched(shot, red, blue, PaintStroke("blur", ((100, 40),), 20))

    result = rendered(project, tmp_path)

    assert result[30, 30].tolist() == [65535, 0, 0]
    assert result[60, 30] / 65535 == pytest.approx([0.8, 0, 0.2], abs=0.001)
    roughness = [np.abs(cv2.Laplacian(one, cv2.CV_32F))[30:50, 90:110].mean() for one in (result, frames[2])]
    assert roughness[0] < 0.15 * roughness[1]
    assert np.array_equal(read_image(tmp_path / "out/right/1003.png"), frames[2])


@pytest.mark.parametrize("seed", range(6))
def test_any_stroke_changes_only_what_it_covers(tmp_path, seed):
    random = np.random.default_rng(seed)
    frames = pan(3, 24, 32, channels=1 + seed % 4)
    shot = shot_in(tmp_path, frames)
    strokes = [
        PaintStroke(
            brush,
            tuple(map(tuple, random.uniform(-20, 50, (random.integers(1, 4), 2)).tolist())),
            float(random.choice([0, 1, 4, 60 if seed == 5 else 6])),
            *random.random(2).tolist(),
            offset=tuple(random.choice([0, 0, 5, -900], 2).tolist()),
            source=[None, AT.later(-2), AT.later(50), ViewFrame("middle", 1003)][random.integers(4)],
        )
        for brush in ("clone", "heal", "colour", "blur", "heal", "clone")
    ]
    untouched = ~np.any([coverage(stroke.matte(shot.box), shot.box) for stroke in strokes], axis=0)
    assert np.array_equal(rendered(retouched(shot, *strokes), tmp_path)[untouched], frames[2][untouched])


def test_a_stroke_on_a_clean_frame_travels_under_the_mask_and_shows_beyond_it(tmp_path):
    frames = pan(4, 96, 128, speed=0)
    shot = shot_in(tmp_path, frames)
    mask = imported_mask(write_image(tmp_path / "mask.png", square(96, 128, 44, 30, 36)), shot, "both")
    stroke = PaintStroke("colour", ((62, 48), (120, 48)), 4, colour=(1, 0, 0))

    def with_stroke(stroke):
        painted = CleanFrame(*AT, str(write_image(tmp_path / "clean.png", frames[2])), (stroke,))
        return Project(shot.footage, Fill(clean_frames=(painted,)), masks=(mask,))

    assert np.all(rendered(with_stroke(stroke), tmp_path)[48, 62:120] == (255, 0, 0))
    later = rendered(with_stroke(stroke), tmp_path, AT.later(1))
    assert later[48, 62] == pytest.approx((255, 0, 0), abs=40)
    assert np.array_equal(later[:, 80:], frames[3][:, 80:])
    assert np.array_equal(rendered(with_stroke(replace(stroke, confined=True)), tmp_path)[:, 80:], frames[2][:, 80:])


def test_painting_in_the_window_needs_no_mask(on_pan):
    fields = on_pan.window.workspace.options.fields
    footage = on_pan.state.shot.read("left", 1001)
    on_pan.press("O", "Ctrl+U")
    on_pan.enter(on_pan.window.workspace.options.fields["radius"], 8)
    on_pan.drag((100, 80), keys=ALT)
    on_pan.settle()
    on_pan.drag((40, 40), (70, 40))
    on_pan.wait_for_live()
    picked = footage[79:82, 99:102].mean(axis=(0, 1))
    assert on_pan.seen_at(45, 40) == pytest.approx(picked, abs=1)
    assert not on_pan.project.masks

    on_pan.press("U")
    on_pan.choose(fields["source"], "The other eye")
    on_pan.enter(fields["hardness"], 100)
    on_pan.drag((70, 40))
    on_pan.wait_for_live()
    assert on_pan.seen_at(70, 40) == pytest.approx(footage[40, 70], abs=3)
    assert on_pan.seen_at(45, 40) == pytest.approx(picked, abs=1)

    on_pan.choose(fields["source"], "Another frame")
    on_pan.drag((45, 40))
    assert "frame 1000" in on_pan.window.banner.text.text()
    on_pan.run("Remove the paint")
    on_pan.wait_for_live()
    assert np.array_equal(on_pan.seen_at(45, 40), footage[40, 45])


def test_only_a_stroke_that_touches_a_removal_makes_a_clean_frame(on_pan):
    on_pan.press("R")
    on_pan.drag((40, 30), (60, 50))
    on_pan.press("Shift+U")
    on_pan.drag((100, 80))
    on_pan.press("Ctrl+Shift+U")
    on_pan.drag((70, 40), (55, 40))
    on_pan.settle()
    on_pan.click(on_pan.window.workspace.options.fields["carried"], QPoint(8, 8))
    on_pan.drag((50, 45))
    fill = on_pan.project.fill
    assert [stroke.brush for stroke in fill.clean_frames[0].strokes] == ["blur"]
    assert [stroke.brush for stroke in fill.retouches[0].strokes] == ["heal", "blur"]


def test_paint_on_a_flattened_surface_stays_on_it_in_other_frames_and_the_other_eye(on_pan, tmp_path):
    on_pan.press("Shift+P")
    on_pan.drag((50, 30), (100, 70))
    on_pan.settle()
    on_pan.press("Shift+F", "Ctrl+U")
    on_pan.state.change_brush(colour=(1, 0, 0))
    on_pan.enter(on_pan.window.workspace.options.fields["radius"], 6)
    on_pan.settle()
    on_pan.drag((70, 50), (80, 50))
    on_pan.settle()
    assert on_pan.project.fill.clean_frames[0].strokes[0].plane
    assert rendered(on_pan.project, tmp_path, ViewFrame("right", 1003))[50, 75 - 8 - 6] == pytest.approx(
        (255, 0, 0), abs=20
    )
