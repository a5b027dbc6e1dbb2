"""The fill in a stereo shot whose rig drives down a street, where every pixel's depth and colour are known."""

from functools import cache

import cv2
import numpy as np
import pytest
from footage import pan, psnr, texture

from twinplate.core.extent import ViewFrame
from twinplate.core.fill.auto.engine import AUTO
from twinplate.core.fill.auto.routes.chains import link
from twinplate.core.fill.auto.routes.depth import disparity_from_other_eye, hidden_disparity
from twinplate.core.fill.auto.routes.rig import move
from twinplate.core.fill.auto.routes.visibility import Matches
from twinplate.core.fill.auto.routes.world import through_world
from twinplate.core.fill.plates import ArrayPlates
from twinplate.core.geometry import Box, transform
from twinplate.core.media.patch import Origin
from twinplate.core.motion.reprojection import rig_move

WIDTH, HEIGHT, FOCAL, BASE, SPEED, FRAMES = 320, 160, 200, 0.4, 0.7, 11
EYES = {"left": 0, "right": BASE}
HOLE = Box(210, 56, 254, 112)
PAINT = texture(400, 800, blur=2.5)[..., 0].astype(np.float32)
MIDDLE = ViewFrame("left", 5)


@cache
def filmed(view, frame):
    """A road, a far wall, and a board before that which the hole hides midway. Gives the picture and its depths."""
    x, y = np.moveaxis((Box.of((WIDTH, HEIGHT)).grid() - (WIDTH / 2, HEIGHT / 2)) / FOCAL, -1, 0)
    driven = SPEED * frame
    board = 14 - driven
    on_board = (abs(EYES[view] + x * board - 3.8) < 0.8) & (abs(y * board) < 0.9)
    depth = np.minimum(np.where(on_board, board, 30 - driven), 1.6 / np.maximum(y, 1e-6))
    on_road = y * depth > 1.599
    fineness = np.where(on_board, 25, 8)
    across = fineness * (EYES[view] + x * depth) + 400
    along = np.where(on_road, 4 * (depth + driven) + 200, fineness * y * depth + 180)
    grey = cv2.remap(PAINT, *np.float32([across, along]), cv2.INTER_CUBIC)
    return np.rint(255 * grey.clip(0, 1)).astype(np.uint8)[..., None].repeat(3, axis=2), depth


@cache
def street(*covered):
    frames = {view: np.array([filmed(view, frame)[0] for frame in range(FRAMES)]) for view in EYES}
    holes = {view: np.zeros((FRAMES, HEIGHT, WIDTH), np.uint8) for view in EYES}
    for view in covered:
        box = HOLE.moved(-8 * (view == "right"), 0)
        holes[view][:, *box.slices] = 255
        frames[view][:, *box.slices] = (255, 0, 255)
    return ArrayPlates(frames, holes)


def true_disparity(box):
    return (-FOCAL * BASE / filmed(*MIDDLE)[1][box.slices]).astype(np.float32)


@pytest.mark.parametrize("seed", range(4))
def test_a_rigs_move_is_found_among_tracks_that_move_by_themselves(seed):
    rng = np.random.default_rng(seed)
    world = rng.uniform((-8, -3, 6), (8, 2, 40), (200, 3))
    later = world @ cv2.Rodrigues(rng.normal(0, 0.01, 3))[0] - (0, 0, rng.uniform(0.2, 1))
    points, truth = (FOCAL * np.column_stack([p[:, :2], np.full(200, -BASE)]) / p[:, 2:] for p in (world, later))
    moved = truth + rng.normal(0, 0.1, truth.shape)
    moved[:50, :2] += (16, 1)
    assert np.median(np.linalg.norm(transform(rig_move(points, moved, 1), points) - truth, axis=1)) < 0.1


def test_a_rig_that_only_pans_has_no_depth_to_go_by():
    eyes = {view: pan(3, 120, 200, speed=3, start=start) for view, start in (("left", 0), ("right", 7))}
    assert not move(ArrayPlates(eyes, dict.fromkeys(eyes, np.zeros((3, 120, 200), np.uint8))), MIDDLE.later(-4), 1)


def test_the_depth_of_a_board_that_the_edge_of_the_hole_misses_is_found_from_the_other_eye():
    plates = street("left")
    box = HOLE.grown(12)
    across = link(plates, MIDDLE, MIDDLE.in_view("right")).over(box)
    by_edge = (across.places - box.grid())[..., 0]
    swept = disparity_from_other_eye(plates, MIDDLE, across)
    truth = true_disparity(box)
    assert abs(swept - truth)[HOLE.within(box)].mean() < 0.7 * abs(by_edge - truth)[HOLE.within(box)].mean()


def test_a_wrong_guess_at_the_depth_of_a_hidden_road_is_put_right():
    road = HOLE._replace(y0=104)
    box = road.grown(4)
    places = box.grid()
    places[..., 0] += true_disparity(box) + 1.5
    swept = hidden_disparity(street("left", "right"), MIDDLE, Matches(box, places, np.zeros(box.shape, np.int32)))
    assert abs(swept - true_disparity(box))[road.within(box)].mean() < 0.75


@pytest.mark.parametrize("view", EYES)
def test_pixels_are_carried_to_where_either_eye_sees_them(view):
    road = HOLE._replace(y0=104)
    disparity = true_disparity(road)
    matches = through_world(street("left", "right"), MIDDLE, 1, road, disparity, np.ones(road.shape, bool), view)
    seen = matches.steps > 0
    depth = (-FOCAL * BASE / disparity)[..., None]
    sideways = (road.grid() - (WIDTH / 2, HEIGHT / 2)) * depth - (FOCAL * EYES[view], 0)
    truth = sideways / (depth - SPEED * matches.steps[..., None]) + (WIDTH / 2, HEIGHT / 2)
    assert seen.mean() > 0.5
    assert np.linalg.norm(matches.places - truth, axis=2)[seen].mean() < 1.5  # After up to five frames of 5 pixels.


def test_a_board_that_is_hidden_in_one_eye_is_put_at_its_own_depth():
    patch = AUTO.fill(street("left"), MIDDLE)
    assert psnr(255 * patch.values, filmed(*MIDDLE)[0][HOLE.slices]) > 27
    assert (patch.provenance.origin != Origin.INVENTED).all()
