"""What an object changes beyond its mask, on small scenes whose truth is known."""

import cv2
import numpy as np
import pytest

from twinplate.core.effects.mattes import effect_mattes
from twinplate.core.effects.relighting import relit
from twinplate.core.effects.search import _first_look
from twinplate.core.effects.subject import ArraySubjects
from twinplate.core.extent import ViewFrame
from twinplate.core.geometry import coverage, dilated, translation

WIDTH, HEIGHT, FRAMES = 256, 176, 13
MIDDLE = FRAMES // 2
SOLE = 96


def texture(seed, width=WIDTH, mean=(140, 135, 120), contrast=14):
    noise = cv2.GaussianBlur(np.random.default_rng(seed).normal(size=(HEIGHT, width)), (0, 0), 1.5)
    return np.float32(mean) + np.float32(contrast * noise / noise.std())[..., None]


def walker(x, sole=SOLE):
    """Its flags, and its head's alone."""
    body = np.zeros((HEIGHT, WIDTH), np.uint8)
    head = body.copy()
    cv2.circle(head, (x, sole - 50), 6, 1, -1)
    cv2.rectangle(body, (x - 8, sole - 44), (x + 8, sole - 22), 1, -1)
    for way in (-1, 1):
        cv2.line(body, (x + 3 * way, sole - 22), (x + 7 * way, sole - 2), 1, 5)
    return (body | head) > 0, head > 0


def cast(values, lean, reach, sole=SOLE):
    matrix = np.float32([[1, -lean, lean * sole], [0, -reach, (1 + reach) * sole]])
    return cv2.warpAffine(np.float32(values), matrix, (WIDTH, HEIGHT))


class Street:
    """A walker on ground that pans by. `truth` holds flags by name, for each frame."""

    def __init__(self, seed=0, *, shadow=None, mirror=0.0, leap=0, dust=False, passer=None):
        ground = texture(seed, WIDTH + FRAMES)
        frames = []
        self.truth = []
        for frame in range(FRAMES):
            picture = ground[:, frame : frame + WIDTH].copy()
            x = 70 + 7 * frame
            body, head = walker(x, SOLE - leap * (frame == MIDDLE))
            coat = np.where(head[..., None], np.float32([230, 180, 60]), np.float32([200, 40, 50]))
            truth = {"body": body, "head": head}
            if shadow:
                shade = cv2.GaussianBlur(cast(body, *shadow), (0, 0), 0.8)
                picture *= 1 - 0.5 * shade[..., None]
                truth["shadow"] = (shade > 0.3) & ~body
            if mirror:
                image = cast(body, 0, 1)[..., None]
                picture += mirror * image * (cast(coat, 0, 1) - picture)
                truth["reflection"] = (image[..., 0] > 0.5) & ~body
            if dust:
                rows, columns = np.indices(body.shape)
                cloud = np.exp(-(((columns - x + 18) / 10) ** 2) - ((rows - SOLE + 6) / 9) ** 2)
                picture += np.float32(0.8 * cloud[..., None]) * (235 - picture)
                truth["spray"] = (cloud > 0.5) & ~body
            picture[body] = coat[body]
            if passer:
                truth["passer"] = passer(picture, frame)
                truth["body"] = body & ~truth["passer"]
            frames.append(picture.clip(0, 255).astype(np.uint8))
            self.truth.append(truth)
        self.frames = np.array(frames)
        self.masks = np.array([truth["body"] for truth in self.truth]) * np.uint8(255)

    def found(self, frame=MIDDLE, strength=1.0):
        subjects = ArraySubjects(self.frames, {"walker": self.masks})
        mattes = effect_mattes(subjects, "walker", ViewFrame("main", frame), strength)
        return {effect: coverage(matte, subjects.extent.box) > 0 for effect, matte in mattes.items()}


def hole_of(found):
    return (found["edges"] | found["shadow"] | found["reflection"] | found["spray"]) & ~found["occluders"]


def spill(found, truth):
    """The area that is taken far from all that the walker changes, as a share of theirs."""
    changed = np.any([flags for name, flags in truth.items() if name != "passer"], axis=0)
    return (hole_of(found) & ~dilated(changed, 10)).sum() / changed.sum()


def van(picture, frame):
    """It hides the walker in the middle frame."""
    flags = np.zeros((HEIGHT, WIDTH), bool)
    left = 82 - 16 * (frame - MIDDLE)
    flags[30:112, max(left, 0) : left + 60] = True
    paint = np.roll(texture(9, mean=(30, 110, 170), contrast=25), left, axis=1)
    picture[flags] = paint[flags]
    return flags


@pytest.mark.parametrize("seed", range(4))
def test_a_shadow_is_found_wherever_the_sun_stands(seed):
    random = np.random.default_rng(seed)
    street = Street(seed, shadow=(random.choice([-1, 1]) * random.uniform(0.6, 1.3), random.uniform(0.25, 0.7)))
    found = street.found()
    truth = street.truth[MIDDLE]
    assert found["shadow"][truth["shadow"] & ~found["edges"]].mean() > 0.99
    assert found["edges"][truth["shadow"]].mean() < 0.3
    assert not found["reflection"].any()
    assert spill(found, truth) < 0.05


def test_an_object_with_no_effects_gets_none():
    street = Street()
    found = street.found()
    assert not any(found[effect].any() for effect in ("shadow", "reflection", "spray", "occluders"))
    assert not (found["edges"] & ~dilated(street.truth[MIDDLE]["body"], 7)).any()


def test_the_shadow_of_a_leap_is_found_far_from_the_feet():
    street = Street(shadow=(0.8, 0.4), leap=22)
    assert street.found()["shadow"][street.truth[MIDDLE]["shadow"]].mean() > 0.99


def test_a_reflection_is_found():
    street = Street(mirror=0.3)
    found = street.found()
    assert found["reflection"][street.truth[MIDDLE]["reflection"] & ~found["edges"]].mean() > 0.98
    assert spill(found, street.truth[MIDDLE]) < 0.05


def test_dust_behind_the_feet_is_found():
    street = Street(dust=True)
    found = street.found()
    assert found["spray"][street.truth[MIDDLE]["spray"] & ~found["edges"]].mean() > 0.9


def test_a_stronger_shadow_takes_more():
    street = Street(shadow=(1, 0.4))
    weak, usual, strong = (street.found(strength=strength)["shadow"].sum() for strength in (0.5, 1, 2))
    assert weak < usual < strong


def test_legs_that_the_mask_lost_are_taken_in():
    street = Street()
    street.masks[MIDDLE, SOLE - 12 :] = 0
    assert street.found()["edges"][street.truth[MIDDLE]["body"]].all()


def test_a_helmet_that_the_mask_never_had_is_taken_in():
    street = Street()
    for frame, (picture, mask) in enumerate(zip(street.frames, street.masks, strict=True)):
        helmet = cv2.circle(np.zeros_like(mask), (70 + 7 * frame, SOLE - 53), 9, 1, -1) > 0
        picture[helmet] = np.roll(texture(3, mean=(150, 145, 130), contrast=40).clip(0, 255), 7 * frame, axis=1)[helmet]
        mask[helmet] = 0
        street.truth[frame]["helmet"] = helmet
    assert street.found()["edges"][street.truth[MIDDLE]["helmet"]].mean() > 0.98


def test_the_shadow_goes_at_both_ends_of_a_long_gap():
    street = Street(shadow=(1, 0.4))
    street.masks[3:11] = 0
    street.masks[2, SOLE - 28 :] = 0
    for frame in (2, 10):
        assert hole_of(street.found(frame))[street.truth[frame]["shadow"]].mean() > 0.95


def test_a_frame_where_the_mask_dropped_out_is_completed():
    street = Street(shadow=(1, 0.4))
    street.masks[MIDDLE] = 0
    truth = street.truth[MIDDLE]
    assert hole_of(street.found())[truth["body"] | truth["shadow"]].mean() > 0.99


def test_nothing_is_found_once_the_object_has_left():
    street = Street(shadow=(1, 0.4))
    street.masks[MIDDLE:] = 0
    assert not hole_of(street.found(MIDDLE + 1)).any()


@pytest.mark.parametrize("frame", [MIDDLE - 1, MIDDLE, MIDDLE + 1])
def test_a_van_in_front_is_held_out_while_the_shadow_still_goes(frame):
    street = Street(shadow=(-0.6, 0.8), passer=van)
    truth = street.truth[frame]
    hole = hole_of(street.found(frame))
    assert hole[~dilated(~truth["passer"], 3)].mean() < 0.01
    assert hole[truth["shadow"] & ~dilated(truth["passer"], 3)].mean() > 0.95


def test_another_walker_and_their_shadow_stay():
    def other(picture, frame):
        body, _ = walker(200 - 7 * frame, SOLE + 4)
        shade = cast(body, 0.5, 0.4, SOLE + 4) > 0.5
        picture[shade] *= 0.5
        picture[body] = (30, 40, 90)
        return body | shade

    street = Street(shadow=(0.5, 0.4), passer=other)
    hole = hole_of(street.found())
    assert hole[street.truth[MIDDLE]["shadow"] & ~street.truth[MIDDLE]["passer"]].mean() > 0.98
    assert hole[street.truth[MIDDLE]["passer"]].mean() < 0.02


def relighting_errors(softness):
    """Of a fill with the wrong texture, and of what relighting makes of it."""
    truth, fill = texture(1) / 255, texture(2) / 255
    shade = np.zeros((HEIGHT, WIDTH), np.float32)
    shade[50:120, 80:180] = 1
    shot = truth * (1 - 0.4 * cv2.GaussianBlur(shade, (0, 0), softness)[..., None])
    result = relit(shot, fill, np.ones(shade.shape, bool))
    return (fill - truth) ** 2, (result - truth) ** 2


def test_a_soft_shadow_is_lifted_off_the_ground_s_own_texture():
    replaced, lifted = relighting_errors(softness=12)
    assert lifted.mean() < 0.5 * replaced.mean()


def test_a_hard_edge_leaves_no_line():
    replaced, lifted = relighting_errors(softness=0.5)
    edge = np.s_[48:52, 85:175]
    assert lifted[edge].mean() < 1.2 * replaced[edge].mean()


def test_relighting_leaves_an_exact_fill_nearly_exact():
    truth = texture(1) / 255
    shade = np.zeros((HEIGHT, WIDTH, 1), np.float32)
    shade[50:120, 80:180] = 0.5
    result = relit(truth * (1 - shade), truth, np.ones(shade.shape[:2], bool))
    assert np.abs(result - truth).max() < 4 / 255


def test_relighting_leaves_no_trace_of_a_thin_shadow():
    truth = texture(1) / 255
    shade = np.zeros((HEIGHT, WIDTH, 1), np.float32)
    shade[80:82, 80:180] = 0.5
    result = relit(truth * (1 - shade), truth, np.ones(shade.shape[:2], bool))
    assert np.abs(result - truth).max() < 16 / 255


def test_someone_who_stands_behind_the_object_is_no_limb_of_it():
    def behind(picture, frame):
        body, _ = walker(70 + 7 * frame)
        other, _ = walker(82 + 7 * frame, SOLE - 20)
        flags = other & ~body & (frame == MIDDLE)
        picture[flags] = (150, 30, 110)
        return flags

    street = Street(passer=behind)
    truth = street.truth[MIDDLE]
    assert not hole_of(street.found())[truth["passer"] & ~dilated(truth["body"], 7)].any()


def test_a_companion_in_dark_clothes_is_no_shadow():
    def companion(picture, frame):
        body, _ = walker(94 + 7 * frame)
        picture[body] = (25, 25, 30)
        return body

    street = Street(passer=companion)
    assert not hole_of(street.found())[street.truth[MIDDLE]["passer"]].any()


def test_the_shadow_of_someone_who_stands_still_is_found_though_the_ground_seems_to_drift(monkeypatch):
    body, _ = walker(100)
    shade = cast(body, 1.0, 0.3)
    picture = texture(0, contrast=5) * (1 - 0.5 * shade[..., None])
    picture[body] = (200, 40, 50)
    street = Street()
    street.frames[:] = picture
    street.masks[:] = body * 255
    monkeypatch.setattr("twinplate.core.effects.ground.ground_step", lambda *_: translation(2.5, 0))
    assert street.found()["shadow"][(shade > 0.5) & ~dilated(body, 2)].mean() > 0.95


def test_what_is_held_of_each_first_look_does_not_grow_as_it_is_used():
    street = Street(shadow=(1.0, 0.4))
    subjects = ArraySubjects(street.frames, {"walker": street.masks})
    effect_mattes(subjects, "walker", ViewFrame("main", MIDDLE), 1.0)
    assert not _first_look(subjects, "walker", ViewFrame("main", 4)).__dict__


def test_a_companion_leaves_the_subject_its_fringe():
    def companion(picture, frame):
        body, _ = walker(88 + 7 * frame)
        picture[body] = (25, 25, 30)
        return body

    street = Street(passer=companion)
    assert hole_of(street.found())[dilated(street.truth[MIDDLE]["body"], 1)].all()


def test_someone_in_black_who_stands_in_the_shadow_is_no_part_of_it():
    def in_black(picture, frame):
        flags = np.zeros((HEIGHT, WIDTH), bool)
        flags[SOLE + 6 : SOLE + 20, 140:152] = frame == MIDDLE
        picture[flags] = 0
        return flags

    street = Street(shadow=(1.0, 0.4), passer=in_black)
    truth = street.truth[MIDDLE]
    hole = hole_of(street.found())
    assert hole[truth["passer"]].mean() < 0.05
    assert hole[truth["shadow"] & ~dilated(truth["passer"], 4)].mean() > 0.95
