"""Ordinary but awkward shots, through every engine and command."""

import numpy as np
import pytest
from footage import pan, psnr, square

import twinplate
from twinplate import Fault

MASK = square(60, 80, 30, 20, 16)


def moving(count=7, **options):
    return pan(count, 60, 80, speed=3, **options)


def with_nan():
    frames = moving(dtype="float32")
    frames[:, 5, 5], frames[3, 25, 28], frames[2, 30, 47] = np.nan, np.inf, -np.inf
    return frames


def returning():
    """The mask is off for some frames, while the object is out of sight."""
    return np.array([np.roll(np.pad(MASK, ((0, 0), (0, 80))), x, 1)[:, :80] for x in (0, 25, 45, 70, 45, 25, 0)])


SHOTS = {
    "one frame": lambda: (moving(1), MASK),
    "two frames": lambda: (moving(2), MASK),
    "odd size": lambda: (moving()[:, :57, :75], MASK[:57, :75]),
    "grey": lambda: (moving(channels=1, dtype="uint16"), MASK),
    "black frames": lambda: (moving() * np.array([0, 1, 1, 0, 1, 1, 0], np.uint8)[:, None, None, None], MASK),
    "featureless": lambda: (np.full((7, 60, 80, 3), 128, np.uint8), MASK),
    "a cut": lambda: (np.concatenate([moving(4), moving(3, seed=5)]), MASK),
    "duplicated frames": lambda: (moving(4).repeat(2, axis=0), MASK),
    "mask in a corner": lambda: (moving(), square(60, 80, 60, 40, 20)),
    "mask over nearly all": lambda: (moving(), np.pad(np.full((54, 74), 255, np.uint8), 3)),
    "object leaves and returns": lambda: (moving(), returning()),
    "eyes differ in colour": lambda: (np.array([moving(), moving(start=4) // 4 * np.uint8((3, 4, 2))]), MASK),
    "eyes 13 rows apart": lambda: (np.array([pan(7, 73, 80, speed=3)[:, rows:][:, :60] for rows in (0, 13)]), MASK),
    "NaN": lambda: (with_nan(), MASK),
}
every_shot = pytest.mark.parametrize("name", SHOTS)


def shot_and_masks(name):
    frames, mask = SHOTS[name]()
    return frames, np.broadcast_to(mask, frames.shape[:-1])


@every_shot
@pytest.mark.parametrize("engine", ["auto", "exemplar", "planar"])
def test_the_object_goes_and_nothing_else_changes(name, engine):
    truth, masks = shot_and_masks(name)
    white = np.iinfo(truth.dtype).max if truth.dtype.kind == "u" else 1
    result = twinplate.clean(np.where(masks[..., None], truth.dtype.type(white), truth), masks, engine=engine)
    assert np.array_equal(result[masks == 0], truth[masks == 0], equal_nan=True)
    assert np.isfinite(result[masks > 0]).all()
    assert psnr(result, np.nan_to_num(truth, posinf=0, neginf=0), masks > 0, white) > 12  # The object itself gives 6.


@every_shot
def test_the_other_commands_give_a_result_or_a_reason(name):
    frames, masks = shot_and_masks(name)
    key = masks.reshape(-1, *masks.shape[-2:])[0]
    for method in ("auto", "affine"):
        mattes = twinplate.roto(frames, {0: key}, method=method)
        assert mattes.shape == masks.shape
        assert np.array_equal(mattes.reshape(-1, *key.shape)[0], key)
    steady = [twinplate.stabilise(frames, method=method)[0] for method in ("auto", "thesis")]
    for result in (*steady, twinplate.background(frames)):
        assert (result.shape, result.dtype) == (frames.shape, frames.dtype)
        assert np.isfinite(result).mean() > 0.99
    assert all(
        min(score.psnr.values()) >= 99 for score in twinplate.compare(frames, frames, np.ones_like(masks)).values()
    )
    if name in ("one frame", "two frames", "featureless", "black frames", "a cut"):
        with pytest.raises(Fault, match="Masks can be keyed by hand"):
            twinplate.track(frames)
    else:
        tracks = twinplate.track(frames)
        assert len(twinplate.cluster(tracks, 2)) == len(tracks) > 0


def test_a_hole_in_one_eye_is_filled_from_an_eye_that_is_13_rows_lower():
    truth = np.array([pan(3, 133, 160, speed=0, start=rows // 3)[:, rows:][:, :120] for rows in (0, 13)])
    masks = np.array([[square(120, 160, 60, 50, 24) * eye] * 3 for eye in (1, 0)], np.uint8)
    assert psnr(twinplate.clean(np.where(masks[..., None], np.uint8(255), truth), masks), truth, masks > 0) > 35
