import cv2
import numpy as np
import pytest
from footage import pan, read_image, square, write_image, write_movie, write_sequence
from PIL import Image

import twinplate
from twinplate import Fault, Output, open_shot
from twinplate.core.media.masks.files import MaskFile, MaskReader, find_masks
from twinplate.core.media.still.sequences import ImageSequence

MASK = square(side=16, x=24, y=16)
WHITE = np.full((48, 64, 3), 255, np.uint8)


@pytest.fixture
def shot(tmp_path):
    write_sequence(tmp_path / "in/{}.png", pan(4))
    return open_shot(tmp_path / "in")


@pytest.fixture
def stereo(tmp_path):
    for view in ("left", "right"):
        write_sequence(tmp_path / f"in/{view}/{{}}.png", pan(4))
    return open_shot(tmp_path / "in")


def understood(shot, mask, **options):
    """The mattes that a mask file gives, as (views, frames, height, width)."""
    out = mask.parent / "understood"
    twinplate.clean(shot, mask, Output(str(out / "%V/#.png"), "matte"), **options)
    return np.array([[read_image(out / f"{view}/{frame}.png")[..., 0] for frame in shot.frames] for view in shot.views])


def palette(path):
    image = Image.fromarray(MASK // 255).convert("P")
    image.putpalette([0, 0, 0, 128, 0, 0])
    image.save(path)


FORMS = {
    "grey.png": lambda path: write_image(path, MASK),
    "deep.tif": lambda path: write_image(path, MASK * np.uint16(257)),
    "float.exr": lambda path: write_image(path, (MASK / 255).astype(np.float16)),
    "alpha-only.exr": lambda path: write_image(path, (MASK / 255).astype(np.float16), names=("A",)),
    "layer.exr": lambda path: write_image(path, (MASK / 255).astype(np.float16), names=("car.alpha",)),
    "zero-one.png": lambda path: write_image(path, MASK // 255),
    "one-bit.png": lambda path: Image.fromarray(MASK > 0).save(path),
    "palette.png": palette,
    "white-with-alpha.png": lambda path: write_image(path, np.dstack([WHITE, MASK])),
    "black-with-alpha.png": lambda path: write_image(path, np.dstack([0 * WHITE, MASK])),
    "cut-out.png": lambda path: write_image(path, np.dstack([pan(1)[0], MASK])),
    "opaque.png": lambda path: write_image(path, np.dstack([MASK, MASK, MASK, WHITE[..., 0]])),
    "empty-alpha.exr": lambda path: write_image(
        path, (np.dstack([MASK, MASK, MASK, 0 * MASK]) / 255).astype(np.float16)
    ),
    "red.png": lambda path: write_image(path, np.dstack([MASK, 0 * MASK, 0 * MASK])),
    "ringing.jpg": lambda path: Image.fromarray(MASK).save(path, quality=40),
    "dim.jpg": lambda path: Image.fromarray(MASK // 2).save(path, quality=75),
    "dark-red.jpg": lambda path: Image.fromarray(np.dstack([MASK // 2, 0 * MASK, 0 * MASK])).save(path, subsampling=0),
    "dim.mp4": lambda path: write_movie(path, np.tile(MASK[..., None] // 4, (4, 1, 1, 3)), "libx264"),
    "movie.mp4": lambda path: write_movie(path, np.tile(MASK[..., None], (4, 1, 1, 3)), "libx264"),
    "movie.mov": lambda path: write_movie(path, np.tile(MASK[..., None], (4, 1, 1, 3)), "prores_ks", "yuv422p10le"),
}


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_same_matte(tmp_path, shot, name):
    FORMS[name](tmp_path / name)
    assert (understood(shot, tmp_path / name) == MASK).all()


def test_soft_edges_are_kept(tmp_path, shot):
    ramp = np.tile(np.linspace(0, 255, 64).astype(np.uint8), (48, 1))
    assert (understood(shot, write_image(tmp_path / "soft.png", ramp)) == ramp).all()


def test_a_blank_frame_of_an_alpha_mask_is_blank(tmp_path, shot):
    write_sequence(tmp_path / "m/{}.png", [np.dstack([WHITE, MASK * on]) for on in (0, 1, 0, 1)])
    assert understood(shot, tmp_path / "m")[0].any(axis=(1, 2)).tolist() == [False, True, False, True]


def test_invert_and_grow(tmp_path, shot):
    [[matte, *_]] = understood(shot, write_image(tmp_path / "m.png", 255 - MASK), invert=True, grow=3)
    assert np.flatnonzero(matte[24]).tolist() == list(range(21, 43))


def test_frames_without_a_mask_stay_untouched_even_when_inverted(tmp_path, shot, caplog):
    write_image(tmp_path / "m/1002.png", 255 - MASK)
    mattes = understood(shot, tmp_path / "m/####.png", invert=True)
    assert mattes[0].any(axis=(1, 2)).tolist() == [False, True, False, False]
    assert "masks only frames 1002" in caplog.text


def test_a_folder_with_one_numbered_mask_masks_that_frame(tmp_path, shot):
    write_image(tmp_path / "m/1002.png", MASK)
    assert understood(shot, tmp_path / "m")[0].any(axis=(1, 2)).tolist() == [False, True, False, False]


def test_masks_numbered_otherwise_are_matched_in_order_or_refused(tmp_path, shot):
    files = write_sequence(tmp_path / "m/{}.png", [MASK * (index == 1) for index in range(4)], first=0)
    assert understood(shot, tmp_path / "m")[0].any(axis=(1, 2)).tolist() == [False, True, False, False]
    files[3].unlink()
    with pytest.raises(Fault, match="frames 0-2, but the shot has 1001-1004"):
        understood(shot, tmp_path / "m")


def test_one_eye(tmp_path, stereo):
    write_sequence(tmp_path / "m/right/{}.png", [MASK] * 4)
    assert understood(stereo, tmp_path / "m").any(axis=(1, 2, 3)).tolist() == [False, True]
    with pytest.raises(Fault, match="which eye"):
        understood(stereo, write_image(tmp_path / "drop.png", MASK))
    assert understood(stereo, tmp_path / "drop.png", mask_eye="left").any(axis=(1, 2, 3)).tolist() == [True, False]


def test_the_wrong_size_is_named(tmp_path, shot):
    with pytest.raises(Fault, match=r"small\.png is 32x48 pixels, but the shot is 64x48"):
        understood(shot, write_image(tmp_path / "small.png", MASK[:, :32]))


def test_doing_nothing_or_the_opposite_is_never_silent(shot, caplog):
    assert np.array_equal(twinplate.clean(shot, 0 * MASK), pan(4))
    assert "Nothing is masked" in caplog.text
    twinplate.clean(shot, 255 - MASK)
    assert "White means remove" in caplog.text


def read_back(path, shot):
    [file] = find_masks(path, shot)
    mattes = (MaskReader(file, shot).read("main", frame, invert=False) for frame in shot.frames)
    return np.array([matte.over(shot.box) if matte else 0 * MASK for matte in mattes])


SOFT = cv2.GaussianBlur(MASK, (0, 0), 2)
FADES = {
    "soft": [SOFT // 20, SOFT // 4, SOFT, SOFT],
    "hard": [0 * MASK, MASK // 10, MASK // 2, MASK],
    "never bright": [SOFT // 40, SOFT // 30, SOFT // 20, SOFT // 20],
}


@pytest.mark.parametrize("name", FADES)
@pytest.mark.parametrize("in_alpha", [False, True])
def test_a_matte_that_fades_in_is_read_as_it_is(tmp_path, shot, name, in_alpha):
    write_sequence(tmp_path / "m/{}.png", [np.dstack([WHITE, one]) if in_alpha else one for one in FADES[name]])
    assert np.array_equal(read_back(tmp_path / "m", shot), FADES[name])


def test_an_alpha_that_covers_all_of_the_first_frame_is_still_the_mask(tmp_path, shot):
    alphas = [WHITE[..., 0], MASK, MASK, MASK]
    write_sequence(tmp_path / "m/{}.png", [np.dstack(pair) for pair in zip(pan(4), alphas, strict=True)])
    assert np.array_equal(read_back(tmp_path / "m", shot), alphas)


def test_a_matte_that_enters_late_is_found_without_reading_every_frame(tmp_path, monkeypatch):
    alphas = [0 * MASK] * 100 + [SOFT // 20, SOFT // 4] + [SOFT] * 18
    write_sequence(tmp_path / "m/{}.png", [np.dstack([WHITE, alpha]) for alpha in alphas])
    loaded = []
    load = ImageSequence.load
    monkeypatch.setattr(ImageSequence, "load", lambda clip, frame: loaded.append(frame) or load(clip, frame))
    [file] = find_masks(tmp_path / "m", open_shot(tmp_path / "m"))
    assert file.reading == "alpha"
    assert len(loaded) < 30


def test_many_labels_are_all_white(tmp_path, shot):
    labels = sum(square(x=12 * index, side=8) // 255 * (index + 1) for index in range(5))
    assert (read_back(write_image(tmp_path / "m.png", labels), shot) == (labels > 0) * 255).all()


def test_a_jpeg_loses_neither_a_dim_object_nor_a_bright_one(tmp_path, shot):
    disc = cv2.circle(0 * MASK, (14, 24), 11, 255, -1)
    Image.fromarray(disc // 3 + np.roll(disc, 33, axis=1)).save(tmp_path / "m.jpg", quality=85)
    assert (read_back(tmp_path / "m.jpg", shot) == disc + np.roll(disc, 33, axis=1)).all()


def test_a_lossy_mask_in_an_old_project_is_still_cut_at_one_half(tmp_path, shot):
    Image.fromarray(MASK // 3).save(tmp_path / "m.jpg")
    stored = MaskFile(str(tmp_path / "m.jpg"), shot.views, "lossy", None)
    assert MaskReader(stored, shot).read("main", 1001, invert=False) is None


def test_lossless_webp_keeps_soft_edges(tmp_path, shot):
    Image.fromarray(SOFT).save(tmp_path / "m.webp", lossless=True)
    assert (read_back(tmp_path / "m.webp", shot) == SOFT).all()


@pytest.mark.parametrize(
    ("name", "views", "warns"),
    [
        ("drop.right.png", ("right",), False),
        ("left/top_right.png", ("left",), False),
        ("drop_left_eye_v2.png", ("left",), False),
        ("drop_R.png", ("right",), True),
        ("drop_left/mask.png", ("left",), True),
        ("logo_top_right.png", None, False),
        ("left_hand.png", None, False),
        ("right arm/mask.png", None, False),
    ],
)
def test_a_word_in_a_name_never_picks_an_eye_in_silence(tmp_path, stereo, caplog, name, views, warns):
    path = write_image(tmp_path / name, MASK)
    if views:
        assert [file.views for file in find_masks(path, stereo)] == [views]
        assert ("eye" in caplog.text) == warns
    else:
        with pytest.raises(Fault, match="--mask-eye"):
            find_masks(path, stereo)
    assert [file.views for file in find_masks(path, stereo, "both")] == [stereo.views]


def test_masks_of_two_corners_are_not_a_pair_of_eyes(tmp_path, stereo):
    corners = [write_image(tmp_path / f"logo_top_{side}.png", MASK) for side in ("left", "right")]
    with pytest.raises(Fault, match="which eye"):
        find_masks(corners[1], stereo)
    mono = open_shot(tmp_path / "in/left", layout="mono")
    assert [file.path for file in find_masks(corners[1], mono)] == [str(corners[1])]
