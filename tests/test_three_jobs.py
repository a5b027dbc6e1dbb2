"""Three everyday jobs on the demo scene, start to finish in the real window."""

import re
from pathlib import Path

import cv2
import numpy as np
from footage import psnr, read_image, write_image, write_sequence

from twinplate import open_shot
from twinplate.app.cli.demo import drag_in, score
from twinplate.core.extent import ViewFrame


def frames_of(path, view):
    shot = open_shot(path)
    return np.array([shot.read(view, frame) for frame in shot.frames])


def empty_street(folder, count=8):
    """The first frames of the demo's true plate, by eye."""
    return {view: frames_of(folder / "plate", view)[:count] for view in ("left", "right")}


def test_the_readmes_keys_remove_the_walker_and_the_shadow_and_spare_the_van(real_workers, newcomer, demo, tmp_path):
    readme = (Path(__file__).parents[1] / "README.md").read_text()
    point, export = re.findall(r"\*\*(.+?)\*\*", re.search(r"In the window:.+?\n\n", readme, re.DOTALL)[0])
    newcomer.open_shot(demo / "shot")
    newcomer.press(point)
    newcomer.drag(*drag_in(newcomer.state.shot.size))
    newcomer.settle()
    assert newcomer.window.menus.key_of("export") == export
    newcomer.export(plate=tmp_path / "clean")

    scored = score(tmp_path / "clean", demo)
    assert max(scored.walker_left, scored.shadow_left, scored.van_harmed) < 0.01
    assert scored.psnr > 28


def test_a_drop_of_water_on_one_lens(newcomer, demo, tmp_path):
    artist = newcomer
    truth, drop = empty_street(demo), cv2.circle(np.zeros((270, 480), np.uint8), (150, 120), 26, 1, -1) > 0
    wet = [np.where(drop[..., None], cv2.blur(frame[::-1], (15, 15)), frame) for frame in truth["right"]]
    for view, frames in (("left", truth["left"]), ("right", wet)):
        write_sequence(tmp_path / f"shot/{view}/{{}}.png", frames)
    artist.open_shot(tmp_path / "shot")
    artist.press("B")
    artist.enter(artist.window.workspace.options.fields["radius"], 30)
    artist.drag((150, 120), pane=1)
    artist.choose(artist.window.masks.form.fields["eyes"], "Right only")
    artist.choose(artist.window.masks.form.fields["anchor"], "Fixed")
    artist.fill()
    artist.export(plate=tmp_path / "clean")
    assert np.array_equal(frames_of(tmp_path / "clean", "left"), truth["left"])
    assert psnr(frames_of(tmp_path / "clean", "right")[:, drop], truth["right"][:, drop]) > 28


def test_a_rig_that_is_never_revealed_with_a_painted_frame(newcomer, demo, tmp_path):
    artist = newcomer
    truth, rig = empty_street(demo), np.s_[:, 60:130, 90:160]
    for view, frames in truth.items():
        rigged = frames.copy()
        rigged[rig] = (255, 0, 255)
        write_sequence(tmp_path / f"shot/{view}/{{}}.png", rigged)
    artist.open_shot(tmp_path / "shot")
    artist.press("R")
    artist.drag((84, 54), (166, 136))
    artist.fill()
    settings = artist.window.settings
    artist.wait(lambda: "best to paint" in settings.forecast.text())
    artist.click(settings.go)
    artist.answer(tmp_path / "paint.png")
    artist.run("frame to paint")
    artist.wait(lambda: artist.project.fill.clean_frames)
    artist.wait_for_live()
    artist.export(plate=tmp_path / "invented")

    frame, before = artist.state.view.frame, artist.window.editor.results.fill(ViewFrame("right", 1008))
    assert read_image(tmp_path / "paint.png").shape == (270, 480, 3)
    write_image(tmp_path / "paint.png", truth["left"][frame - 1001])
    artist.wait(lambda: artist.window.editor.results.fill(ViewFrame("right", 1008)) != before)
    artist.wait_for_live()
    artist.export(plate=tmp_path / "clean")
    for view, frames in truth.items():
        invented, clean = (psnr(frames_of(tmp_path / name, view)[rig], frames[rig]) for name in ("invented", "clean"))
        assert clean > max(invented + 5, 26)
