"""Layered EXRs as renderers write them: as shots, as masks, and through the stabiliser."""

import json

import cv2
import numpy as np
import pytest
from footage import pan, read_image, run, spec_of, square, write_image, write_parts, write_sequence
from PyQt6.QtWidgets import QInputDialog

import twinplate
from twinplate import Fault, Output, Project, open_shot
from twinplate.core.document.edits import imported_mask
from twinplate.core.geometry import Box
from twinplate.core.media.masks.files import MaskFile, MaskReader, find_masks
from twinplate.core.media.shot import Footage
from twinplate.core.media.still.reader import read_still
from twinplate.widgets.dialogs.open_shot import OpenDialog

BEAUTY = pan(1, dtype="float32")[0]
OTHER = pan(1, dtype="float32", seed=1)[0]
CAR = square(x=5, y=5)
BIKE = square(x=40, y=30)


def layered(path, layers, channels="RGB", **attributes):
    names = tuple(f"{layer}.{channel}".lstrip(".") for layer in layers for channel in channels)
    return write_image(path, np.dstack(list(layers.values())), names=names, **attributes)


def multipart(path, layers):
    return write_parts(path, [(spec_of(pixels, name=name), pixels) for name, pixels in layers.items()])


def matte_of(path, shot, layer=None, view="main"):
    [file] = find_masks(path, shot, layer=layer)
    return MaskReader(file, shot).read(view, shot.frames[0], invert=False).over(shot.box)


@pytest.fixture
def shot(tmp_path):
    return open_shot(write_image(tmp_path / "shot.png", pan(1)[0]))


@pytest.mark.parametrize("write", [layered, multipart])
@pytest.mark.parametrize("name", ["ViewLayer.Combined", "Depth_FG.Combined", "beauty", "Ci", "C", "RGBA", "FinalImage"])
def test_the_beauty_pass_is_found_by_name(tmp_path, write, name):
    path = write(tmp_path / "a.exr", {"AO": OTHER, name: BEAUTY, "diffuse": OTHER})
    assert np.array_equal(open_shot(path).read("main", 1), BEAUTY)


def test_the_only_picture_among_data_is_the_beauty(tmp_path):
    path = layered(tmp_path / "a.exr", {"N": OTHER, "plate": BEAUTY}, ("red", "green", "blue"))
    assert np.array_equal(open_shot(path).read("main", 1), BEAUTY)


@pytest.mark.parametrize("write", [layered, multipart])
@pytest.mark.parametrize("names", [("diffuse", "specular"), ("bg.Combined", "fg.Combined")])
def test_an_unclear_picture_is_refused_and_a_named_layer_alone_is_cleaned(tmp_path, write, names):
    path = write(tmp_path / "a.exr", dict(zip(names, (OTHER, BEAUTY), strict=True)))
    refused = run("info", path)
    assert refused.exit_code == 1
    assert f"--layer: {names[0]}, {names[1]}" in refused.stderr
    twinplate.clean(open_shot(path, layer=names[1].upper()), square(), tmp_path / "b.exr")
    first, second = (open_shot(tmp_path / "b.exr", layer=name).read("main", 1) for name in names)
    assert np.array_equal(first, OTHER)
    assert np.array_equal((second != BEAUTY).any(axis=2), square() > 0)
    with pytest.raises(Fault, match=f"no layer 'sss'. It has {names[0]}"):
        open_shot(path, layer="sss")


def test_a_flat_format_takes_the_chosen_layer_and_says_what_it_drops(tmp_path, caplog):
    path = layered(tmp_path / "a.exr", {"AO": OTHER, "beauty": BEAUTY})
    twinplate.clean(path, 0 * CAR, tmp_path / "b.tif")
    assert np.array_equal(read_image(tmp_path / "b.tif"), BEAUTY)
    assert "cannot hold the other layers" in caplog.text


@pytest.mark.parametrize("views", [("main",), ("left", "right")])
def test_our_separate_mattes_read_back(tmp_path, views):
    for index, view in enumerate(views):
        write_sequence(tmp_path / f"shot/{view}/{{}}.png", pan(2))
        for name, mask in (("car", CAR), ("bike", BIKE)):
            write_image(tmp_path / f"{name}.{view}.png".replace(".main", ""), np.roll(mask, index, axis=1))
    shot = open_shot(tmp_path / "shot" if len(views) == 2 else tmp_path / "shot/main")
    masks = [imported_mask(tmp_path / f"{name}.{views[0]}.png".replace(".main", ""), shot) for name in ("car", "bike")]
    mattes = tmp_path / "mattes/####.exr"
    twinplate.render(Project(shot.footage, masks=tuple(masks)), Output(str(mattes), "matte", separate=True))
    with pytest.raises(Fault, match=r"--mask-layer: (car, bike|bike, car)"):
        find_masks(mattes, shot)
    for index, view in enumerate(views):
        assert np.array_equal(matte_of(mattes, shot, "bike", view), np.roll(BIKE, index, axis=1))
        assert np.array_equal(matte_of(mattes, shot, "car, bike", view), np.roll(CAR | BIKE, index, axis=1))


def test_one_channel_can_be_the_mask_and_data_is_never_offered(tmp_path, shot):
    pixels = np.dstack([CAR, BIKE, 0 * CAR, 255 * OTHER[..., 0]]).astype(np.float32) / 255
    path = write_image(tmp_path / "m.exr", pixels, names=("id.R", "id.G", "id.B", "Z"))
    assert np.array_equal(matte_of(path, shot, "id.G"), BIKE)
    path = write_image(tmp_path / "n.exr", pixels, names=("R", "G", "B", "Z"))
    assert np.array_equal(matte_of(path, shot), CAR | BIKE)


def test_keep_and_mask_come_from_layers_of_one_file(tmp_path):
    write_image(tmp_path / "shot.png", pan(1)[0])
    planes = np.dstack([square(side=20), square()]).astype(np.float32) / 255
    path = write_image(tmp_path / "m.exr", planes, names=("all.alpha", "post.alpha"))
    masks = "--mask", path, "--mask-layer", "all", "--keep", path, "--keep-layer", "post"
    twinplate.clean(tmp_path / "shot.png", path, tmp_path / "a.png", mask_layer="all", keep=path, keep_layer="post")
    changed = (read_image(tmp_path / "a.png") != pan(1)[0]).any(axis=2)
    assert changed[square(side=20) > square()].mean() > 0.9 and not changed[square() > 0].any()
    assert (
        "no layer 'pole'" in run("clean", tmp_path / "shot.png", *masks[:-1], "pole", "-o", tmp_path / "b.png").stderr
    )


def test_a_mask_in_an_old_project_keeps_its_channels(tmp_path, shot):
    planes = {name: np.dstack([mask / np.float32(255)] * 3) for name, mask in (("AO", CAR), ("Combined", BIKE))}
    stored = MaskFile(str(layered(tmp_path / "m.exr", planes)), shot.views, offset=None)
    assert np.array_equal(MaskReader(stored, shot).read("main", 1, invert=False).over(shot.box), CAR)


def cryptomatte(path):
    """The bike covers a quarter of each of its pixels, behind the ground."""
    ids = {"ground": np.float32(0.25), "car": np.float32(-3.5e12), "bike": np.float32(7e-9)}
    front = np.where(CAR > 0, ids["car"], ids["ground"])
    share = BIKE / np.float32(255 * 4)
    ranks = np.dstack([front, 1 - share, np.where(BIKE > 0, ids["bike"], 0), share])
    manifest = json.dumps({name: f"{value.view(np.uint32):08x}" for name, value in ids.items()})
    metadata = {"cryptomatte/1a2b3c4/name": "CryptoObject", "cryptomatte/1a2b3c4/manifest": manifest}
    picture = np.dstack([BEAUTY, OTHER[..., 0]])
    return layered(path, {"": picture, "CryptoObject00": ranks}, "RGBA", **metadata)


def test_a_cryptomatte_gives_its_objects_and_never_its_picture(tmp_path, shot):
    path = cryptomatte(tmp_path / "crypto.exr")
    with pytest.raises(Fault, match=r"is a Cryptomatte.*ground, car, bike"):
        find_masks(path, shot)
    with pytest.raises(Fault, match="holds IDs"):
        find_masks(path, shot, layer="CryptoObject00")
    assert np.array_equal(matte_of(path, shot, "car"), CAR)
    assert np.array_equal(matte_of(path, shot, "car,bike"), CAR + (BIKE > 0) * 64)


DATA = ["Z", "depth.Z", "N.X", "Normal.R", "P.Y", "forward.u", "motionVector.G", "ObjectID.R", "IndexOB.X", "pscale"]
DATA += ["ViewLayer.CryptoObject00.r", "uCryptoAsset01.A", "ViewLayer.Vector.W", "uv.R", "HitMask00.G"]
PICTURES = ["R", "A", "diffuse.G", "Depth_FG.Combined.B", "car.alpha", "holdout.mask", "hybrid.R"]


def test_data_passes_move_without_blending_and_pictures_move_smoothly(tmp_path):
    plane = OTHER[..., 0]
    names = (*DATA, *PICTURES)
    path = write_image(
        tmp_path / "a.exr", np.dstack([plane] * len(names)), names=names, **{"cryptomatte/0/name": "HitMask"}
    )
    shift = np.array([[1, 0, 2.3], [0, 1, -1.4]])
    still = read_still(path)

    def change(plane):
        how = cv2.INTER_LINEAR if plane.dtype.kind == "f" else cv2.INTER_NEAREST
        return cv2.warpAffine(np.ascontiguousarray(plane), shift, (64, 48), None, how, cv2.BORDER_REPLICATE)

    still.resample(change, "main", Box.of((64, 48)))
    [part] = still.parts
    moved = dict(zip(part.spec.channelnames, np.moveaxis(part.data, 2, 0), strict=True))
    for name in DATA:
        assert np.array_equal(moved[name][:-1, 2:], plane[1:, :-2]), name
    for name in PICTURES:
        assert np.array_equal(moved[name], change(plane)), name


def test_the_window_asks_for_the_layers_of_shots_masks_and_older_projects(artist, tmp_path, monkeypatch):
    path = layered(tmp_path / "a.exr", {"diffuse": OTHER, "specular": BEAUTY})
    artist.press("Ctrl+O")
    dialog = artist.window.findChild(OpenDialog)
    dialog.path.setText(str(path))
    artist.wait(dialog.layer.isVisible)
    assert not dialog.open_button.isEnabled()
    artist.choose(dialog.layer, "specular")
    artist.wait(dialog.open_button.isEnabled)
    artist.click(dialog.open_button)
    assert artist.project.footage.layer == "specular"

    monkeypatch.setattr(QInputDialog, "getItem", lambda _parent, _title, _text, choices, **_: (choices[1], True))
    twinplate.save_project(Project(Footage((str(path),))), tmp_path / "old.twinplate")
    artist.window.editor.files.open_project(tmp_path / "old.twinplate")
    assert artist.project.footage.layer == "specular"
    artist.answer(cryptomatte(tmp_path / "crypto.exr"))
    artist.run("Import a mask")
    assert artist.project.mask_files[0].objects == ("car",)
