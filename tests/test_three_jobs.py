"""Three everyday jobs on the demo scene, start to finish in the real window."""

import cv2
import numpy as np
from artist import ALT
from footage import psnr, read_image, texture, write_image, write_sequence

from twinplate import open_shot
from twinplate.core.extent import ViewFrame
from twinplate.core.geometry import Box
from twinplate.core.segment.ideal_artist import on_object
from twinplate.resources.demo import Card, Demo


class PostAndShadow(Demo):
    def walker_at(self, time):
        shade = np.zeros((40, 100, 4), np.float32)
        cv2.ellipse(shade, (50, 20), (46, 16), 0, 0, 360, (0, 0, 0, 0.55), -1)
        on_the_ground = np.array([[0.012, 0, 3.6 * time - 2.2], [0, 0, 0], [0, -0.03, 6.9]])
        return [Card(shade, on_the_ground), *super().walker_at(time)]

    def van_at(self, time):
        return Card.standing(np.dstack([texture(300, 16) * (0.2, 0.9, 0.3), np.ones((300, 16))]).astype("f4"), 0, 5, 4)


def frames_of(path, view):
    shot = open_shot(path)
    return np.array([shot.read(view, frame) for frame in shot.frames])


def corners(flags, margin):
    return Box.around(np.argwhere(flags)[:, ::-1]).grown(margin).corners[::2]


def empty_street(folder, count=8):
    """The first frames of the demo's true plate, by eye."""
    return {view: frames_of(folder / "plate", view)[:count] for view in ("left", "right")}


def test_a_walker_and_their_shadow_pass_behind_a_post(artist, tmp_path):
    artist.open_shot(PostAndShadow((480, 270), 30, shade=0).write(tmp_path))
    gone, post = (frames_of(tmp_path / name, "left")[..., 0] for name in ("walker", "van"))
    form = artist.window.masks.form.fields
    artist.press("T")
    artist.settle()
    on_walker = on_object(artist.project.clusters.tracks, open_shot(tmp_path / "walker"))
    for _ in range(6):  # Split until the walker has a colour of their own.
        number = int(np.bincount((labels := artist.project.clusters.labels)[on_walker]).argmax())
        artist.press("V" if on_walker[labels == number].mean() > 0.7 else "S")
        artist.click_marker(number)
    assert artist.state.view.cluster == number
    artist.press("R")
    for name, part, margin in (("walker", gone > 160, 22), ("shadow", (gone > 20) & (gone < 150), 8)):
        part[:, : 0 if name == "walker" else 215] = False
        artist.press("N")
        for index in (1, 28):
            artist.go_to(1001 + index)
            artist.drag(*corners(part[index], margin))
    artist.choose(form["depth"], "The surface")

    artist.press("N")
    artist.choose(form["role"], "Keep")
    artist.choose(form["anchor"], "Keyed")
    for index in (0, 6, 12, 18, 24, 29):
        artist.go_to(1001 + index)
        artist.drag((0, 0), (479, 269), keys=ALT)
        artist.drag(*corners(post[index] > 0, 2))
    artist.fill()
    artist.export(plate=tmp_path / "clean")
    for view in ("left", "right"):
        shot, truth, clean, gone, post = (
            frames_of(tmp_path / name, view) for name in ("shot", "plate", "clean", "walker", "van")
        )
        assert (clean != shot).any(axis=3)[post[..., 0] == 255].mean() < 0.02
        assert psnr(clean, truth, gone[..., 0] > 20) > max(psnr(shot, truth, gone[..., 0] > 20) + 8, 22)


def test_a_drop_of_water_on_one_lens(artist, demo, tmp_path):
    truth, drop = empty_street(demo), cv2.circle(np.zeros((270, 480), np.uint8), (150, 120), 26, 1, -1) > 0
    wet = [np.where(drop[..., None], cv2.blur(frame[::-1], (15, 15)), frame) for frame in truth["right"]]
    for view, frames in (("left", truth["left"]), ("right", wet)):
        write_sequence(tmp_path / f"shot/{view}/{{}}.png", frames)
    artist.open_shot(tmp_path / "shot")
    artist.press("B")
    artist.enter(artist.window.workspace.fields["radius"], 30)
    artist.drag((150, 120), pane=1)
    artist.choose(artist.window.masks.form.fields["eyes"], "Right only")
    artist.choose(artist.window.masks.form.fields["anchor"], "Fixed")
    artist.fill()
    artist.export(plate=tmp_path / "clean")
    assert np.array_equal(frames_of(tmp_path / "clean", "left"), truth["left"])
    assert psnr(frames_of(tmp_path / "clean", "right")[:, drop], truth["right"][:, drop]) > 28


def test_a_rig_that_is_never_revealed_with_a_painted_frame(artist, demo, tmp_path):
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
