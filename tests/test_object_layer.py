"""The effects' matte, and the layer that gives the shot back over the clean plate."""

import numpy as np
import pytest
from footage import decode, pan, quantised, read_image, read_parts, run, square, write_movie, write_sequence
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

import twinplate
from twinplate import Fault, Output, Project
from twinplate.core.document.edits import imported_mask
from twinplate.core.document.locks import lock
from twinplate.core.export.object_layer import object_layer
from twinplate.core.extent import ViewFrame
from twinplate.core.geometry import Matte
from twinplate.core.media.patch import Patch, Provenance
from twinplate.core.media.pixels import from_float, premultiplied, to_float, unpremultiplied, with_channels

BODY = square(x=26, y=14) > 0
SHADOW = square(x=26, y=24) > 0
NOTHING_SOLID = np.zeros((8, 8), np.float32)
SEEDS = st.integers(0, 10**6)


def over(layer, plate):
    return layer + (1 - layer[..., -1:]) * plate


def opaque(colour):
    return with_channels(np.asarray(colour, np.float32), 4)


def noise(rng, dtype):
    """With black and white in it."""
    return to_float(quantised(rng.uniform(-0.2, 1.2, (8, 8, 3)).clip(0, 1), dtype))


@given(SEEDS, st.sampled_from(["uint8", "uint16"]), st.booleans())
def test_a_stored_layer_gives_any_shot_back_to_half_a_level(seed, dtype, straight):
    rng = np.random.default_rng(seed)
    shot, plate = opaque(noise(rng, dtype)), opaque(noise(rng, dtype))
    solid = rng.choice(np.float32([0, 0, 0.5, 1]), (8, 8))
    layer = object_layer(shot, plate, solid, dtype)
    stored = from_float(unpremultiplied(layer) if straight else layer, dtype)
    read = premultiplied(stored) if straight else to_float(stored)
    assert np.abs(over(read, plate) - shot).max() < 0.52 / np.iinfo(dtype).max
    assert (read[..., 3] >= solid).all()


@given(SEEDS)
def test_no_less_alpha_would_do(seed):
    rng = np.random.default_rng(seed)
    shot, plate = noise(rng, "uint8"), noise(rng, "uint8")
    alpha = object_layer(opaque(shot), opaque(plate), NOTHING_SOLID, "uint8")[..., 3:]
    less = alpha - 1.01 / 255
    colour = shot - (1 - less) * plate
    assert ((colour < 0) | (colour > less)).any(axis=2).all()


@given(SEEDS, st.sampled_from(["float16", "float32"]))
def test_linear_light_comes_back_however_bright_or_negative(seed, dtype):
    rng = np.random.default_rng(seed)
    shot, plate = (opaque((np.exp(rng.normal(0, 2, (8, 8, 3))) - 0.05).astype(dtype)) for _ in range(2))
    layer = to_float(from_float(object_layer(shot, plate, NOTHING_SOLID, dtype), dtype))
    assert np.allclose(over(layer, plate), shot, rtol=1e-3, atol=1e-4)
    assert (layer[shot >= 0] >= 0).all()
    assert layer[..., 3].max() <= 1


@given(SEEDS, st.floats(0, 1))
def test_a_shadow_is_translucent_black(seed, light):
    plate = 0.1 + 4 * noise(np.random.default_rng(seed), "float32")
    layer = object_layer(opaque(light * plate), opaque(plate), NOTHING_SOLID, "float32")
    assert np.allclose(layer, (0, 0, 0, 1 - light), atol=1e-5)


@given(SEEDS)
def test_what_was_laid_over_a_translucent_plate_is_recovered(seed):
    rng = np.random.default_rng(seed)
    truth = premultiplied(rng.uniform(0, 1, (8, 8, 4)))
    plate = premultiplied(rng.uniform(0, 0.9, (8, 8, 4)))
    assert np.allclose(object_layer(over(truth, plate), plate, NOTHING_SOLID + 1, "uint16"), truth, atol=1e-4)


def filmed(channels=3, dtype="uint8", start=0):
    """A bright square over its shadow, which the camera follows."""
    shot = pan(4, channels=channels, dtype="float32", speed=10, start=start) * (5 if "float" in dtype else 1)
    colour = shot[..., : 3 if channels > 2 else 1]
    shot[..., colour.shape[-1] :] = 1
    colour[:, SHADOW] *= 0.5
    colour[:, BODY] = 0.9
    return quantised(shot, dtype)


def masked(shot, folder, *names):
    """Masks of the square, each with its effects. `known_shadow` says what those find."""
    project = Project(shot.footage)
    write_sequence(folder / "body/{}.png", [BODY * np.uint8(255)] * 4, shot.frames[0])
    for name in names or ["walker"]:
        body = replace(imported_mask(str(folder / "body"), shot, "both" if len(shot.views) == 2 else None), name=name)
        project = project.with_mask(body).with_effects(body)
    return project


@pytest.fixture
def known_shadow(monkeypatch):
    """In place of the search, which has tests of its own. This shadow runs on under its object."""

    def found(self, mask_id, effect, strength, at):
        return Matte.trimmed((SHADOW | BODY) * np.uint8(255)) if effect == "shadow" else None

    monkeypatch.setattr("twinplate.core.pipeline.mattes._RecipeInputs.effect", found)


def rgba(path):
    """Premultiplied."""
    pixels = with_channels(read_image(path), 4)
    return premultiplied(pixels) if path.suffix == ".png" else to_float(pixels)


@pytest.mark.usefixtures("known_shadow")
@pytest.mark.parametrize(
    ("channels", "dtype", "source", "suffix", "tolerance"),
    [
        (3, "uint8", ".png", ".png", 0.52 / 255),
        (1, "uint16", ".png", ".tif", 0.52 / 65535),
        (2, "uint8", ".png", ".png", 0.52 / 255),
        (4, "float16", ".exr", ".exr", 0.003),
        (4, "float32", ".exr", ".exr", 1e-5),
    ],
)
def test_the_exported_layer_gives_each_eye_back(tmp_path, channels, dtype, source, suffix, tolerance):
    for view, start in (("left", 0), ("right", 3)):
        write_sequence(tmp_path / f"shot/{view}/{{}}{source}", filmed(channels, dtype, start))
    project = masked(twinplate.open_shot(tmp_path / "shot"), tmp_path)
    layer_out = Output(str(tmp_path / f"object/%V/#{suffix}"), "object")
    twinplate.render(project, tmp_path / "plate", layer_out, frames=[1002])
    for view in ("left", "right"):
        shot, plate = (rgba(tmp_path / f"{name}/{view}/1002{source}") for name in ("shot", "plate"))
        layer = rgba(tmp_path / f"object/{view}/1002{suffix}")
        assert read_image(tmp_path / f"object/{view}/1002{suffix}").dtype == dtype
        assert np.abs(over(layer, plate) - shot).max() < tolerance
        assert (layer[BODY, 3] == 1).all()
        assert np.allclose(np.median(layer[SHADOW], axis=0), (0, 0, 0, 0.5), atol=0.03)
        assert not layer[~(BODY | SHADOW)].any()


@pytest.mark.usefixtures("known_shadow")
def test_the_layer_of_a_movie_is_a_movie_with_alpha(tmp_path):
    shot = twinplate.open_shot(write_movie(tmp_path / "shot.mkv", filmed()))
    twinplate.save_project(masked(shot, tmp_path), saved := tmp_path / "a.twinplate")
    project = twinplate.load_project(saved)
    twinplate.render(project, tmp_path / "plate.mkv", Output(str(tmp_path / "object.mkv"), "object"))
    plate = twinplate.open_shot(tmp_path / "plate.mkv")
    for frame, layer in zip(shot.frames, decode(tmp_path / "object.mkv"), strict=True):
        before, after = (opaque(to_float(one.read("main", frame))) for one in (shot, plate))
        assert np.abs(over(premultiplied(layer.to_ndarray(format="rgba")), after) - before).max() < 0.52 / 255
    with pytest.raises(Fault, match="cannot hold the object's alpha"):
        twinplate.render(project, Output(str(tmp_path / "object.mp4"), "object"))


@pytest.mark.usefixtures("known_shadow")
def test_the_layer_of_a_locked_frame_undoes_the_locked_fill(tmp_path):
    write_sequence(tmp_path / "shot/{}.png", filmed())
    elsewhere = Matte.trimmed(square(x=4, y=4))
    grey = Patch(elsewhere, np.full((10, 10, 3), 0.3, np.float32), Provenance.invented((10, 10)))
    project = masked(twinplate.open_shot(tmp_path / "shot"), tmp_path)
    project = replace(project, locks=(lock(ViewFrame("main", 1002), grey, tmp_path / "locks"),))
    twinplate.render(project, tmp_path / "plate", Output(str(tmp_path / "object/#.png"), "object"), frames=[1002])
    shot, plate, layer = (rgba(tmp_path / name / "1002.png") for name in ("shot", "plate", "object"))
    assert np.abs(over(layer, plate) - shot).max() < 0.52 / 255
    assert not layer[BODY].any()


@pytest.mark.usefixtures("known_shadow")
def test_effects_are_what_lies_beyond_the_objects_and_are_named_after_them(tmp_path, monkeypatch):
    monkeypatch.delattr("twinplate.core.fill.engine.Engine.fill")
    write_sequence(tmp_path / "shot/{}.png", filmed())
    project = masked(twinplate.open_shot(tmp_path / "shot"), tmp_path, "walker", "dog")
    twinplate.render(
        project,
        Output(str(tmp_path / "all/#.png"), "effects"),
        Output(str(tmp_path / "each/#.png"), "effects", separate=True),
        Output(str(tmp_path / "mattes/#.exr"), "matte", separate=True),
        frames=[1002],
    )
    for name in ("all/1002.png", "each/dog_Shadow.1002.png"):
        assert np.array_equal(read_image(tmp_path / name)[..., 0], SHADOW * 255)
    assert not read_image(tmp_path / "each/dog_Reflection.1002.png").any()
    names = {f"{owner}_{effect}" for owner in ("walker", "dog") for effect in ("Shadow", "Reflection", "Spray")}
    assert {file.name for file in (tmp_path / "each").iterdir()} == {f"{name}.1002.png" for name in names}
    [(spec, _)] = read_parts(tmp_path / "mattes/1002.exr")
    assert {f"{name}.alpha" for name in (*names, "walker", "dog")} < set(spec.channelnames)


def test_the_command_writes_both_and_says_when_there_are_no_effects(tmp_path):
    write_sequence(tmp_path / "shot/{}.png", filmed())
    project = masked(twinplate.open_shot(tmp_path / "shot"), tmp_path)
    twinplate.save_project(replace(project, masks=project.masks[:1]), saved := tmp_path / "a.twinplate")
    out = tmp_path / "out"
    result = run("render", saved, "--effects", out, "--object", out, "--separate", "--workers", 1)
    assert "No mask has a shadow" in result.stderr
    assert not read_image(out / "shot.effects.1002.png").any()
    assert np.array_equal(read_image(out / "shot.object.1002.png")[..., 3], BODY * 255)


@pytest.mark.usefixtures("known_shadow")
def test_a_shadow_that_is_not_relit_is_replaced_as_any_mask_is(tmp_path):
    def cleaned(project, name):
        twinplate.render(project, tmp_path / name, frames=[1002], runner=twinplate.Runner(1))
        return read_image(tmp_path / name / "1002.png")

    glitter = np.random.default_rng(0).integers(90, 160, filmed().shape, np.uint8)  # No other frame can stand in.
    write_sequence(tmp_path / "shot/{}.png", glitter)
    write_sequence(tmp_path / "both/{}.png", [(BODY | SHADOW) * np.uint8(255)] * 4)
    shot = twinplate.open_shot(tmp_path / "shot")
    project = masked(shot, tmp_path)
    shadow = next(mask for mask in project.masks if mask.name == "Shadow")
    plain = cleaned(Project(shot.footage, masks=(imported_mask(tmp_path / "both", shot),)), "plain")
    assert (cleaned(project, "relit") != plain)[SHADOW].any()
    assert np.array_equal(cleaned(project.with_mask(replace(shadow, relit=False)), "replaced"), plain)
