"""The surface tracker, and the patches that ride on it, against known truth."""

import cv2
import numpy as np
import pytest
from footage import psnr, read_image, run, texture, write_image, write_sequence
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace
from surface_kit import SIGN, SIZE, turning, wall

import twinplate
from twinplate.core.document.model import Project
from twinplate.core.document.surfacing import patch_between
from twinplate.core.fill.plates import Masked
from twinplate.core.geometry import Matte, transform, translation
from twinplate.core.surfaces.blur import spread_by, streak, within
from twinplate.core.surfaces.quads import corners_of, pinned, rectangle, size_of
from twinplate.core.surfaces.tracking.following import Follower, Hold, TrackedRegion
from twinplate.core.surfaces.tracking.solving import exact, solved
from twinplate.core.surfaces.wires import wire_between

WALL = wall(6)
X = np.arange(SIZE[0], dtype=np.float32)[:, None]


def about_middle(matrix):
    return translation(80, 60) @ matrix @ translation(-80, -60)


def shadow(picture, index):
    return picture * (1 - 0.05 * index) * (1 - 0.4 * np.exp(-(((X - 25 * index) / 25) ** 2)))


def passer(picture, index):
    """A green post with soft edges, which crosses the sign from the third frame on."""
    alpha = ((9 - np.abs(X - 20 - 22 * index)) / 2).clip(0, 1)
    return np.sqrt(picture**2 * (1 - alpha) + np.float32([0.1, 0.9, 0.2]) ** 2 * alpha)


def followed(made, model="perspective", hidden=None):
    """Corners in every frame, with NaN where hold was lost."""
    size = size_of(SIGN)
    target = TrackedRegion(size, tuple(map(tuple, rectangle(size))), model)
    greys = [cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY) for picture in made.shot]
    follower = Follower(lambda frame: Masked(greys[frame], hidden), target, 0, SIGN)
    hold, corners = Hold.at_key(0, SIGN), [SIGN]
    for frame in range(1, len(greys)):
        fix, hold = follower.step(hold, frame)
        corners.append(fix.corners if fix else SIGN * np.nan)
    return np.array(corners)


def misses(found, made):
    return np.linalg.norm(found - made.corners, axis=-1).mean(axis=-1)


HARDSHIPS = {
    "light": {"effect": shadow},
    "passer": {"effect": passer},
    "faint": {"effect": lambda picture, _: 0.5 + 0.12 * (picture - 0.5)},
    "blur": {"pose": lambda time: translation(2.5 * time**2 / 2, 0), "shutter": 0.5},
    "fourfold": {"pose": lambda time: about_middle(np.diag([4 ** (time / 9), 4 ** (time / 9), 1])), "count": 10},
}


@pytest.mark.parametrize("hardship", HARDSHIPS)
def test_the_tracker_holds_to_a_fraction_of_a_pixel(hardship):
    made = wall(**{"count": 7} | HARDSHIPS[hardship])
    assert misses(followed(made), made).max() < 0.5


def test_a_surface_that_leaves_the_frame_is_found_again_without_drift():
    shifts = [0, 25, 60, 110, 160, 160, 110, 60, 25, 0]
    made = wall(len(shifts), lambda time: translation(shifts[int(time)], 0))
    found = misses(followed(made), made)
    assert np.isnan(found[4:6]).all()
    assert found[-1] < 0.05


@pytest.mark.parametrize("model", ["translation", "similarity", "affine"])
def test_a_simple_model_moves_in_no_other_way(model):
    matrix = pinned((40, 30), followed(WALL, model)[-1])
    assert np.allclose(matrix[2, :2], 0, atol=1e-9)
    assert np.isclose(matrix[0, 0], matrix[1, 1]) == (model != "affine")
    assert np.allclose(matrix[:2, :2], np.eye(2)) == (model == "translation")


def test_a_mask_in_front_is_left_out_of_the_track():
    def sticker(picture, _):
        picture[:, :84] = texture(SIZE[1], 84, seed=5).round()
        return picture

    made = wall(5, effect=sticker)
    hidden = Matte.trimmed(np.broadcast_to((X.T < 85) * np.uint8(255), SIZE[::-1]))
    assert misses(followed(made, "similarity", hidden), made)[-1] < 1 < misses(followed(made, "similarity"), made)[-1]


@given(st.lists(st.floats(-9, 9), min_size=8, max_size=8))
def test_a_pose_puts_the_corners_where_they_were_pinned(nudges):
    corners = SIGN + np.reshape(nudges, (4, 2)) * 0.7
    assert np.allclose(corners_of(pinned((40, 30), corners), (40, 30)), corners)


@given(st.floats(-9, 9), st.floats(-9, 9), st.floats(-9, 9))
def test_a_blur_is_the_difference_of_two_positive_ones(xx, xy, yy):
    blur = np.array([[xx, xy], [xy, yy]])
    more, less = within(blur, 0, np.inf), within(-blur, 0, np.inf)
    assert np.allclose(more - less, blur)
    assert min(np.linalg.eigvalsh([more, less]).ravel()) > -1e-9


def test_a_blur_spreads_a_point_by_its_covariance():
    point = np.zeros((41, 41), np.float32)
    point[20, 20] = 1
    blur = streak(np.array([9, 5])) + np.eye(2)
    weights = spread_by(point, blur).ravel()
    places = np.mgrid[-20:21, -20:21][::-1].reshape(2, -1)
    assert np.allclose(places * weights @ places.T, blur, atol=0.2)


def test_a_sagging_wire_is_found_from_two_rough_points():
    grey = (100 + 40 * texture(200, 300, 1)[..., 0]).astype(np.uint8)
    x = np.arange(300)
    curve = np.column_stack([x, 60 + 0.1 * x + 25 * (1 - (x / 150 - 1) ** 2)])
    cv2.polylines(grey, [np.rint(16 * curve).astype(np.int32)], False, 60, 2, cv2.LINE_AA, 4)
    found = wire_between(grey, curve[[10, 290]] + [(0, 4), (0, -3)]).at(np.linspace(0, 1, 9))
    assert np.abs(found[:, 1] - np.interp(found[:, 0], *curve.T)).max() < 1
    assert wire_between(np.full_like(grey, 100), curve[[10, 290]]) is None


def patched(made, tmp_path, **options):
    """From the first frame, painted clean."""
    plates = {0: write_image(tmp_path / "clean.png", made.bare[0])}
    return twinplate.patch(made.shot, (0, SIGN), plates=plates, **options)


def test_a_patch_takes_a_shadow_that_crosses_it_unless_told_not_to(tmp_path):
    made = wall(6, effect=shadow)
    result = patched(made, tmp_path)
    for index in range(6):
        assert psnr(result[index], made.bare[index], made.inside(index)) > 35
        outside = ~cv2.dilate(made.inside(index).view(np.uint8), np.ones((3, 3))).view(bool)
        assert np.array_equal(result[index][outside], made.shot[index][outside])
    assert psnr(patched(made, tmp_path, light=0)[4], made.bare[4], made.inside(4)) < 25


def test_a_patch_takes_motion_blur_unless_told_not_to(tmp_path):
    made = wall(5, lambda time: translation(2.5 * time**2, 0), shutter=0.5)
    blurred, sharp = (patched(made, tmp_path, motion_blur=share, focus=share)[4] for share in (100, 0))
    assert psnr(blurred, made.bare[4], made.inside(4)) > max(psnr(sharp, made.bare[4], made.inside(4)) + 3, 35)


def test_a_patch_takes_grain_unless_told_not_to(tmp_path):
    made = wall(4, effect=lambda picture, index: picture + np.random.default_rng(index).normal(0, 0.02, picture.shape))
    insert = write_image(tmp_path / "grey.png", np.full((30, 40, 3), 128, np.uint8))
    middle = np.s_[2, 50:68, 72:97]
    grainy, smooth = (twinplate.patch(made.shot, (0, SIGN), insert=insert, grain=share)[middle] for share in (100, 0))
    assert np.std(grainy - smooth.astype(float)) == pytest.approx(0.02 * 255, rel=0.3)


def test_what_passes_in_front_stays_there_with_no_mask(tmp_path):
    made = wall(6, effect=passer)
    assert psnr(patched(made, tmp_path)[3], made.bare[3], made.inside(3)) > 30
    assert psnr(patched(made, tmp_path, foreground=False)[3], made.bare[3], made.inside(3)) < 25


def test_clean_frames_blend_over_time(tmp_path):
    made = wall(5, lambda _: np.eye(3))
    plates = {}
    for frame, level in ((0, 80), (4, 160)):
        plate = made.shot[frame].copy()
        plate[47:74, 62:99] = level
        plates[frame] = write_image(tmp_path / f"{frame}.png", plate)
    levels = twinplate.patch(made.shot, (0, SIGN), plates=plates)[:, 60, 80, 1].astype(int)
    assert np.abs(levels[[0, 4]] - (80, 160)).max() <= 1
    assert (np.diff(levels) > 10).all()


def test_an_inserted_image_stands_upright_on_the_surface(tmp_path):
    logo = np.zeros((60, 80, 4), np.uint8)
    logo[:30, :40] = 20, 40, 230, 255
    logo[:30, 40:] = 230, 230, 20, 255
    result = twinplate.patch(WALL.shot, (0, SIGN), insert=write_image(tmp_path / "logo.png", logo))[5]
    places = np.rint(transform(turning(5), np.array([(70, 52), (90, 52), (80, 69.0)]))).astype(int)
    left, right, clear = (result[y, x].astype(int) for x, y in places)
    assert np.abs([left - (20, 40, 230), right - (230, 230, 20)]).max() < 8
    assert np.array_equal(clear, WALL.shot[5][places[2, 1], places[2, 0]])


def test_the_command_blanks_both_eyes_and_writes_their_corners(tmp_path):
    def from_the_right(time):
        return np.array([[1, 0.05, -12], [0, 1, 0], [0, 0, 1]]) @ turning(time)

    eyes = {"left": wall(4), "right": wall(4, from_the_right)}
    for view, made in eyes.items():
        write_sequence(tmp_path / f"shot/{view}/{{}}.png", made.shot.astype(np.uint16) * 257)
    surface = "1003=" + ",".join(map(str, eyes["left"].corners[2].ravel()))
    words = "--surface", surface, "-o", tmp_path / "out/%V/####.png", "--motion", tmp_path / "pin.csv", "--workers", 1
    assert run("patch", tmp_path / "shot", *words).exit_code == 0
    corners = np.loadtxt(tmp_path / "pin.csv", delimiter=",", skiprows=1, usecols=range(2, 10)).reshape(2, 4, 4, 2)
    for found, (view, made) in zip(corners, eyes.items(), strict=True):
        assert misses(found, made).max() < 0.2
        result = read_image(tmp_path / f"out/{view}/1001.png")
        assert result.dtype == np.uint16
        assert psnr(result / 257, made.bare[0], made.inside(0)) > psnr(made.shot[0], made.bare[0], made.inside(0)) + 3


def test_a_project_that_was_saved_too_soon_is_tracked_when_it_is_rendered(tmp_path):
    write_sequence(tmp_path / "shot/{}.png", WALL.shot, first=0)
    shot = twinplate.open_shot(tmp_path / "shot")
    mask = replace(patch_between(0, SIGN, shot, "perspective"), patching=None)
    twinplate.render(Project(shot.footage, masks=(mask,)), twinplate.Output(str(tmp_path / "out/#.png"), "matte"))
    assert ((read_image(tmp_path / "out/5.png")[..., 0] > 127) ^ WALL.inside(5)).sum() < 0.1 * WALL.inside(5).sum()


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--surface", "9=60,75,100,75,100,45,60,45"], "outside the shot"),
        (["--surface", "1=60,75,100,45,100,75,60,45"], "crosses itself"),
        (["--surface", "1=60,75,100,75"], "X4,Y4"),
        (["--surface", "1=560,75,600,75,600,45,560,45"], "no pixel of the frame"),
        (["--surface", "1=60,75,100,75,100,45,60,45", "--insert", "gone.png"], "gone.png"),
        (["--surface", "1=60,75,100,75,100,45,60,45", "--motion", "pin.txt"], ".nk or .csv"),
    ],
)
def test_a_bad_patch_is_refused_before_anything_is_written(tmp_path, words, cause):
    write_sequence(tmp_path / "shot/{}.png", WALL.shot[:2], first=1)
    outcome = run("patch", tmp_path / "shot", "-o", tmp_path / "out", *words)
    assert outcome.exit_code in (1, 2)
    assert cause in outcome.output
    assert not (tmp_path / "out").exists()


def test_a_wrong_last_fix_does_not_steer_a_lost_surface_back_into_the_frame():
    places = [(10 * frame, 0) for frame in range(6)] + [(48, -30)]
    fixes = [exact(frame, rectangle((20, 10)) + place) for frame, place in enumerate(places)]
    (corners,), _ = solved([fixes], range(12))
    steps = np.diff(corners[6:, 0], axis=0)
    assert (steps[:, 0] > 5).all()
    assert steps[:, 1] == pytest.approx(0, abs=0.1)
