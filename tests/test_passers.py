"""Someone who walks behind what is removed comes through whole, and leaves nothing of themselves there."""

import cv2
import numpy as np
import pytest
from footage import texture

import twinplate
from twinplate.core.effects.mattes import effect_mattes
from twinplate.core.effects.subject import ArraySubjects
from twinplate.core.extent import ViewFrame
from twinplate.core.fill import reduced_plates
from twinplate.core.fill.auto.engine import AUTO
from twinplate.core.fill.plates import ArrayPlates
from twinplate.core.fill.scenery import PlateScenery
from twinplate.core.geometry import coverage, dilated
from twinplate.core.motion.passers.crossings import crossings

WIDTH, HEIGHT, FRAMES = 192, 112, 24
MIDDLE = FRAMES // 2
COAT = (30, 40, 150)


def walker(x, stride):
    flags = np.zeros((HEIGHT, WIDTH), np.uint8)
    cv2.circle(flags, (x, 30), 6, 1, -1)
    cv2.rectangle(flags, (x - 8, 36), (x + 8, 62), 1, -1)
    for way in (-1, 1):
        cv2.line(flags, (x + 3 * way, 62), (x + round(way * stride), 84), 1, 5)
    return flags > 0


class Square:
    """A post that stands in the middle, and a walker who is right behind it in the middle frame."""

    def __init__(self, seed=0, speed=5, pan=0):
        ground = 120 + 110 * texture(HEIGHT, WIDTH + pan * FRAMES, seed=seed)
        self.walkers = np.array([walker(96 + speed * (at - MIDDLE), 5 + 3 * np.sin(at)) for at in range(FRAMES)])
        self.truth = np.array([ground[:, pan * at : pan * at + WIDTH] for at in range(FRAMES)], np.uint8)
        self.truth[self.walkers] = COAT
        self.holes = np.zeros_like(self.walkers)
        self.holes[:, 16:96, 82:110] = True
        self.shot = np.where(self.holes[..., None], np.uint8([220, 30, 30]), self.truth)
        self.masks = self.holes * np.uint8(255)

    def filled(self, frames):
        plates = ArrayPlates({"main": self.shot}, {"main": self.masks})
        result = self.shot.copy()
        for frame in frames:
            AUTO.fill(plates, ViewFrame("main", frame)).lay_over(result[frame])
        return result


def is_coat(pixels, tolerance=40):
    return np.abs(pixels.astype(int) - COAT).max(axis=-1) < tolerance


def overlap(one, other):
    return (one & other).sum() / (one | other).sum()


@pytest.mark.parametrize(("seed", "speed", "pan"), [(0, 5, 0), (1, -4, 0), (2, 6, 1)])
def test_a_walker_crosses_whole_and_leaves_no_trace(seed, speed, pan):
    square = Square(seed, speed, pan)
    crossing = range(MIDDLE - 2, MIDDLE + 3, 2)
    result = square.filled([1, *crossing, FRAMES - 2])
    for frame in crossing:
        assert overlap(is_coat(result[frame]), square.walkers[frame]) > 0.7
    for frame in (1, FRAMES - 2):
        assert not is_coat(result[frame], 70)[square.holes[frame]].any()


def test_so_they_do_where_the_fill_is_decided_at_a_fraction_of_its_size(monkeypatch):
    monkeypatch.setattr(reduced_plates, "TUNING", reduced_plates.TUNING._replace(pixels=HEIGHT * WIDTH))
    square = Square()
    square.shot, square.masks = (frames.repeat(2, axis=1).repeat(2, axis=2) for frames in (square.shot, square.masks))
    result = square.filled([MIDDLE])[MIDDLE, ::2, ::2]
    assert overlap(is_coat(result), square.walkers[MIDDLE]) > 0.7


def test_both_eyes_show_the_walker_at_their_own_depth():
    square = Square()
    shots, masks = ({"left": frames, "right": np.roll(frames, -6, axis=2)} for frames in (square.shot, square.masks))
    plates = ArrayPlates(shots, masks)
    for view, disparity in (("left", 0), ("right", -6)):
        picture = shots[view][MIDDLE].copy()
        AUTO.fill(plates, ViewFrame(view, MIDDLE)).lay_over(picture)
        assert overlap(is_coat(picture), np.roll(square.walkers[MIDDLE], disparity, axis=1)) > 0.7


def test_one_frame_of_a_crossing_is_the_same_alone_and_in_deep_footage_too():
    square = Square()
    deep = square.shot * np.uint16(257)
    whole = twinplate.clean(deep, square.masks)
    assert overlap(is_coat(whole[MIDDLE] // 257), square.walkers[MIDDLE]) > 0.7
    assert np.array_equal(twinplate.clean(deep, square.masks, frames=str(MIDDLE))[0], whole[MIDDLE])


def test_someone_whose_own_mask_begins_in_mid_shot_is_no_passer():
    square = Square()
    own = np.array([dilated(flags, 3) for flags in square.walkers[3:]])
    own[0] &= np.arange(HEIGHT)[:, None] < 70  # At first it misses their shins.
    square.masks[3:][own] = 255
    scenery = PlateScenery(ArrayPlates({"main": square.shot}, {"main": square.masks}))
    assert not crossings(scenery, ViewFrame("main", 5))


@pytest.mark.parametrize("frame", [MIDDLE - 3, MIDDLE + 3])
def test_a_walker_close_behind_the_subject_is_none_of_its_effects(frame):
    square = Square()
    subjects = ArraySubjects(square.shot, {"post": square.masks})
    mattes = effect_mattes(subjects, "post", ViewFrame("main", frame), 1.0)
    taken = np.any([coverage(mattes[effect], subjects.extent.box) for effect in ("edges", "shadow")], axis=0)
    assert taken[square.walkers[frame] & ~dilated(square.holes[frame], 3)].mean() < 0.05
