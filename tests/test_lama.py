"""LaMa's loading, running and fetching, on a tiny network with the same inputs and output."""

import shutil

import numpy as np
import pytest
from footage import read_image, run, write_image, write_sequence

import twinplate
from twinplate import Fault, load_project
from twinplate.core.fill.invention import lama
from twinplate.core.fill.invention.inventor import invention
from twinplate.core.media.pixels import Tone

ORANGE = 0.8, 0.5, 0.2


def message(**fields):
    """Protocol buffers, from `_NUMBER=value` or a list of values: small integers, text or bytes."""

    def varint(number):
        return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)

    def field(number, value):
        if isinstance(value, int):
            return varint(number << 3) + varint(value)
        data = value.encode() if isinstance(value, str) else value
        return varint(number << 3 | 2) + varint(len(data)) + data

    listed = {int(key[1:]): value if isinstance(value, list) else [value] for key, value in fields.items()}
    return b"".join(field(number, value) for number, values in listed.items() for value in values)


def tiny_network(mask_name="mask"):
    """ONNX for 255 * (image + mask * ORANGE): it paints the hole orange, if the image is black there."""

    def picture(name, channels):
        shape = message(_1=[message(_1=side) for side in (1, channels, lama.SIDE, lama.SIDE)])
        return message(_1=name, _2=message(_1=message(_1=1, _2=shape)))

    def constant(name, values):
        return message(_1=[1, 3, 1, 1], _2=1, _8=name, _9=np.array(values, "<f4").tobytes())

    steps = (
        ("Mul", [mask_name, "orange"], "paint"),
        ("Add", ["image", "paint"], "sum"),
        ("Mul", ["sum", "white"], "output"),
    )
    graph = message(
        _1=[message(_1=inputs, _2=output, _3=output, _4=kind) for kind, inputs, output in steps],
        _2="tiny",
        _5=[constant("orange", ORANGE), constant("white", [255] * 3)],
        _11=[picture("image", 3), picture(mask_name, 1)],
        _12=picture("output", 3),
    )
    return message(_1=8, _7=graph, _8=message(_2=17))


@pytest.fixture
def network(tmp_path):
    (tmp_path / "tiny é.onnx").write_bytes(tiny_network())
    return tmp_path / "tiny é.onnx"


@pytest.fixture
def hub(monkeypatch, network):
    """Stands in for the hub's client, and lists what was fetched."""
    fetched = []
    monkeypatch.setattr("huggingface_hub.hf_hub_download", lambda *names: fetched.append(names))
    monkeypatch.setattr("huggingface_hub.try_to_load_from_cache", lambda *names: names in fetched and str(network))
    return fetched


def wall(height=96, width=128):
    """Grey, with an orange corner for patches to be taken from."""
    picture = np.full((height, width, 3), 0.4, np.float32)
    picture[: height // 5, : width // 5] = ORANGE
    return picture


@pytest.mark.parametrize(("size", "channels"), [((60, 90), 3), ((300, 700), 4), ((96, 64), 1)])
def test_the_network_guides_the_invention_at_any_size(network, size, channels):
    picture = np.dstack([wall(*size), np.ones(size, np.float32)])[..., :channels]
    hole = np.zeros(size, bool)
    hole[-50:-14, -44:-8] = True
    guider = lama.Network.of(str(network)).guide

    filled = invention(picture, hole, tone=Tone(), guider=guider).values

    assert np.array_equal(filled[~hole], picture[~hole])
    assert filled[-32, -26] == pytest.approx([0.555] if channels == 1 else [*ORANGE, 1][:channels], abs=0.03)


@pytest.fixture
def clean(tmp_path):
    write_sequence(tmp_path / "shot/{}.png", [np.rint(255 * wall()).astype(np.uint8)] * 2)
    mask = np.zeros((96, 128), np.uint8)
    mask[35:65, 45:75] = 255
    write_image(tmp_path / "mask.png", mask)
    return "clean", tmp_path / "shot", "--mask", tmp_path / "mask.png", "-o", tmp_path / "out", "--workers", 1


def test_the_command_downloads_only_when_told_to(clean, hub):
    refused = run(*clean, "--inventor", "lama")
    assert (refused.exit_code, hub) == (1, [])
    assert "Add --download" in refused.output
    assert "needs the auto engine" in run(*clean, "--inventor", "lama", "--download", "--engine", "planar").output
    assert hub == [(lama.REPOSITORY, lama.FILE)]
    assert "not own, lama or an .onnx file" in run(*clean, "--inventor", "llama").output


def test_the_command_runs_a_network_from_a_file(clean, network, tmp_path):
    assert run(*clean, "--inventor", network).exit_code == 0
    assert read_image(tmp_path / "out/1002.png")[50, 60] / 255 == pytest.approx(ORANGE, abs=0.03)


def test_a_script_gets_lama_only_once_it_has_asked_for_the_download(hub):
    frames = np.stack([wall()] * 2)
    mask = np.zeros((96, 128), np.uint8)
    mask[35:65, 45:75] = 255
    assert twinplate.clean(frames, mask)[1, 50, 60] == pytest.approx([0.4] * 3, abs=0.03)
    with pytest.raises(Fault, match="not been downloaded"):
        twinplate.clean(frames, mask, inventor="lama")
    assert not hub

    twinplate.download_model("lama")
    twinplate.download_model("lama")

    assert hub == [(lama.REPOSITORY, lama.FILE)]
    assert twinplate.clean(frames, mask, inventor="lama")[1, 50, 60] == pytest.approx(ORANGE, abs=0.03)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (None, "is missing"),
        (b"", "not a LaMa network"),
        (b"text", "not a LaMa network"),
        (tiny_network()[:200], "not a LaMa network"),
        (tiny_network("holes"), "not a LaMa network"),
    ],
    ids=["missing", "empty", "text", "cut short", "other inputs"],
)
def test_a_file_that_is_no_lama_is_named_before_any_work(tmp_path, content, words):
    if content is not None:
        (tmp_path / "a.onnx").write_bytes(content)
    with pytest.raises(Fault, match=f"a.onnx.* {words}"):
        twinplate.background(np.stack([wall()] * 2), inventor=tmp_path / "a.onnx")


def test_the_window_asks_before_it_downloads_and_a_file_moves_with_the_project(on_pan, hub, network, tmp_path):
    on_pan.window.workspace.bring_up("Fill")
    choice = on_pan.window.settings.form.fields["inventor"]
    on_pan.answer("Cancel")
    on_pan.choose(choice, "LaMa")
    assert (hub, on_pan.project.fill.inventor, choice.value) == ([], "own", "own")

    on_pan.answer("Download")
    on_pan.choose(choice, "LaMa")
    on_pan.settle()
    assert (len(hub), on_pan.project.fill.inventor) == (1, "lama")

    (tmp_path / "job").mkdir()
    on_pan.answer(shutil.copy(network, tmp_path / "job/mine.onnx"))
    on_pan.choose(choice, "LaMa from")
    on_pan.settle()
    assert choice.currentText() == "mine.onnx"
    twinplate.save_project(on_pan.project, tmp_path / "job/a.twinplate")
    (tmp_path / "job").rename(tmp_path / "moved")
    assert load_project(tmp_path / "moved/a.twinplate").fill.inventor == str(tmp_path / "moved/mine.onnx")
