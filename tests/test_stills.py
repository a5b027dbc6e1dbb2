import struct

import imageio.v3 as iio
import numpy as np
import pytest
from footage import pan, psnr, read_image, read_parts, spec_of, square, write_parts, write_sequence
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import twinplate
from twinplate import Fault, Output, open_shot
from twinplate.core.media.display import to_screen

KINDS = [(".png", "uint8"), (".png", "uint16"), (".tif", "uint8"), (".tif", "uint16"), (".tif", "float32")]
KINDS += [(".exr", "float16"), (".exr", "float32"), (".dpx", "uint16"), (".dpx", "uint8")]
HOLE = square() > 0


@given(st.sampled_from(KINDS), st.sampled_from([1, 3, 4]), st.integers(0, 50), st.integers(0, 40), st.integers(1, 14))
def test_pixels_outside_the_mask_keep_every_bit(tmp_path_factory, kind, channels, x, y, side):
    (suffix, dtype), folder = kind, tmp_path_factory.mktemp("bits")
    truth, mask = pan(3, 47, 63, channels, dtype), square(47, 63, x, y, side)
    if suffix == ".exr":
        truth = truth * 40 - 3
        truth[:, 46, 0], truth[:, 0, 62] = np.nan, np.inf
    shot = np.where(mask[..., None] > 0, 0, truth).astype(dtype)
    files = write_sequence(folder / f"in/a.{{}}{suffix}", shot, 998)
    twinplate.clean(folder / "in", mask, folder / "out")
    assert sorted(file.name for file in (folder / "out").iterdir()) == sorted(file.name for file in files)
    for file, before in zip(files, shot, strict=True):
        after = read_image(folder / "out" / file.name)
        assert after.dtype == dtype
        assert after[mask == 0].tobytes() == before[mask == 0].tobytes()
        assert np.isfinite(after[mask > 0]).all()
        assert after[mask > 0].any()


@pytest.mark.parametrize(
    ("suffix", "dtype", "gain"), [(".png", "uint16", 1), (".exr", "float32", 500), (".exr", "float32", 1e-3)]
)
def test_the_fill_has_the_full_depth_and_range(tmp_path, suffix, dtype, gain):
    truth = (pan(8, 96, 128, dtype=dtype) * gain).astype(dtype)
    mask = square(96, 128, 60, 40)
    write_sequence(tmp_path / f"in/{{}}{suffix}", np.where(mask[..., None] > 0, 0, truth).astype(dtype))
    result = twinplate.clean(tmp_path / "in", mask)
    assert psnr(result[:, mask > 0], truth[:, mask > 0], white=float(truth.max())) > 40
    assert len(np.unique(result[:, mask > 0])) > 1000


def test_ten_bit_dpx_keeps_its_depth_and_header(tmp_path):
    files = write_sequence(
        tmp_path / "in/{}.dpx", pan(dtype="uint16"), oiio__BitsPerSample=10, dpx__Transfer="Logarithmic"
    )
    assert (open_shot(files[0]).format.bit_depth, open_shot(files[0]).format.encoding) == (10, "log")
    twinplate.clean(files[0], square(), tmp_path / "out")
    [(spec, after)] = read_parts(tmp_path / "out/1003.dpx")
    assert (spec["oiio:BitsPerSample"], spec["dpx:Transfer"]) == (10, "Logarithmic")
    assert np.array_equal(after[~HOLE], read_image(files[2])[~HOLE])


def test_cineon_comes_out_as_ten_bit_dpx(tmp_path, caplog):
    codes = (pan(1, dtype="uint16")[0] >> 6).astype(np.uint32)
    header = bytearray(2048)
    struct.pack_into(">6I", header, 0, 0x802A5FD7, 2048, 1024, 1024, 0, 2048 + 4 * 48 * 64)
    header[193] = 3
    for channel in range(3):
        struct.pack_into(">4B2I", header, 196 + 28 * channel, 0, channel + 1, 10, 0, 64, 48)
    header[681] = 5
    (tmp_path / "scan.cin").write_bytes(
        header + (codes[..., 0] << 22 | codes[..., 1] << 12 | codes[..., 2] << 2).astype(">u4").tobytes()
    )
    twinplate.clean(tmp_path / "scan.cin", square(), tmp_path / "out")
    [(spec, after)] = read_parts(tmp_path / "out/scan.dpx")
    assert spec["oiio:BitsPerSample"] == 10
    assert np.array_equal((after >> 6)[~HOLE], codes[~HOLE])
    assert "becomes .dpx" in caplog.text


def stereo_exr(path, multipart):
    """Right eye first, with a depth pass, and a data window unlike the display window."""
    left, right, depth = (
        pan(1, dtype="float16")[0],
        pan(1, dtype="float16", start=3)[0],
        pan(1, channels=1, dtype="float16")[0],
    )
    window = {"origin": (-4, 6), "display": (56, 60), "vendor": "studio"}
    if multipart:
        layers = (("R", "G", "B"), right, "right"), (("Z",), depth, "left"), (("R", "G", "B"), left, "left")
        parts = [
            (spec_of(p, names, view=view, name=f"part{i}", **window), p) for i, (names, p, view) in enumerate(layers)
        ]
    else:
        pixels = np.dstack([right, depth, left])
        names = ("R", "G", "B", "Z", "left.R", "left.G", "left.B")
        parts = [(spec_of(pixels, names, multiView=("right", "left"), **window), pixels)]
    write_parts(path, parts)
    return left, right


@pytest.mark.parametrize("multipart", [False, True])
def test_a_multi_view_exr_keeps_its_views_channels_windows_and_metadata(tmp_path, multipart):
    left, right = stereo_exr(tmp_path / "a.exr", multipart)
    shot = open_shot(tmp_path / "a.exr")
    assert (shot.views, shot.size) == (("left", "right"), (56, 60))
    assert np.array_equal(shot.read("left", 1)[6:54], left[:, 4:60])
    assert np.array_equal(shot.read("right", 1)[6:54], right[:, 4:60])
    mask = square(60, 56)
    twinplate.clean(shot, mask, tmp_path / "b.exr", mask_eye="left")
    changed = 0
    for (before, old), (after, new) in zip(read_parts(tmp_path / "a.exr"), read_parts(tmp_path / "b.exr"), strict=True):
        assert (after.roi, after.roi_full, after.channelnames) == (before.roi, before.roi_full, before.channelnames)
        assert after["vendor"] == "studio"
        changed += np.count_nonzero(old != new)
    result = open_shot(tmp_path / "b.exr")
    assert 0 < changed == np.count_nonzero((result.read("left", 1) != shot.read("left", 1))[mask > 0])


@pytest.mark.parametrize("multipart", [False, True])
def test_views_split_into_files_and_join_again(tmp_path, multipart):
    stereo_exr(tmp_path / "a.exr", multipart)
    blank = np.zeros((60, 56), bool)
    twinplate.clean(tmp_path / "a.exr", blank, tmp_path / "eyes/%V.exr", mask_eye="both")
    twinplate.clean(tmp_path / "eyes/%V.exr", blank, tmp_path / "b.exr", mask_eye="both")
    for view in ("left", "right"):
        assert np.array_equal(open_shot(tmp_path / "b.exr").read(view, 1), open_shot(tmp_path / "a.exr").read(view, 1))
    assert any("Z" in spec.channelnames for spec, _ in read_parts(tmp_path / "b.exr"))


def test_lossy_exr_is_not_compressed_a_second_time(tmp_path):
    files = write_sequence(tmp_path / "in/{}.exr", pan(dtype="float16"), compression="dwaa")
    twinplate.clean(files[0], square(), tmp_path / "out")
    assert np.array_equal(read_image(tmp_path / "out/1001.exr")[~HOLE], read_image(files[0])[~HOLE])


def test_an_mpo_has_two_eyes_and_loses_neither(tmp_path):
    left, right = (Image.fromarray(pan(1, start=start)[0]) for start in (0, 5))
    left.save(tmp_path / "a.mpo", save_all=True, append_images=[right], quality=98)
    twinplate.clean(tmp_path / "a.mpo", np.zeros((48, 64), bool), tmp_path / "out", mask_eye="both")
    for index, view in enumerate(("left", "right")):
        assert np.array_equal(read_image(tmp_path / f"out/{view}/a.png"), iio.imread(tmp_path / "a.mpo", index=index))


@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_orientation_is_applied(tmp_path, orientation):
    exif = Image.Exif()
    exif[274] = orientation
    Image.fromarray(pan(1)[0]).save(tmp_path / "a.jpg", exif=exif, quality=100, subsampling=0)
    shown = iio.imread(tmp_path / "a.jpg", rotate=True)
    mask = square(*shown.shape[:2], 5, 9)
    for out in ("b.png", "c.tif"):
        twinplate.clean(tmp_path / "a.jpg", mask, tmp_path / out)
        result = open_shot(tmp_path / out).read("main", 1)
        assert psnr(result, shown, mask == 0) > 48 > psnr(result, shown, mask > 0)


@pytest.mark.parametrize("layout", ["side-by-side", "half-side-by-side", "top-bottom", "half-top-bottom"])
def test_packed_eyes_come_out_packed_the_same_way(tmp_path, layout):
    left, right, axis = pan(), pan(start=3), 2 if "side" in layout else 1
    files = write_sequence(tmp_path / "in/{}.png", np.concatenate([left, right], axis))
    shot = open_shot(files[0], layout=layout)
    assert shot.pixel_aspect == {"half-side-by-side": 2, "half-top-bottom": 0.5}.get(layout, 1)
    twinplate.clean(shot, square(), tmp_path / "out", mask_eye="right")
    first, second = np.split(read_image(tmp_path / "out/1002.png"), 2, axis - 1)
    assert np.array_equal(first, left[1])
    assert np.array_equal(second[~HOLE], right[1][~HOLE])


def test_two_eyes_go_into_any_layout(tmp_path):
    eyes, blank = np.array([pan(), pan(start=3)]), np.zeros((48, 64), bool)
    shapes = {"side-by-side": (48, 128), "top-bottom": (96, 64), "half-side-by-side": (48, 64), "anaglyph": (48, 64)}
    for layout, shape in shapes.items():
        twinplate.clean(eyes, blank, Output(str(tmp_path / layout / "#.png"), layout=layout), mask_eye="both")
        assert read_image(tmp_path / layout / "0.png").shape[:2] == shape
    assert np.array_equal(read_image(tmp_path / "top-bottom/0.png")[48:], eyes[1, 0])


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".exr", ".tif", ".dpx"])
def test_a_truncated_frame_is_named(tmp_path, suffix):
    files = write_sequence(tmp_path / f"in/{{}}{suffix}", pan(dtype="float16" if suffix == ".exr" else "uint8"))
    files[3].write_bytes(files[3].read_bytes()[: files[3].stat().st_size * 3 // 4])
    with pytest.raises(Fault, match=f"Cannot read .*1004{suffix}"):
        twinplate.clean(files[0], np.zeros((48, 64), bool), tmp_path / "out")


def test_the_baked_view_matches_opencolorio():
    import PyOpenColorIO as ocio

    values = (2.0 ** np.random.default_rng(0).uniform(-6, 3, (40, 1, 1)) * pan(1, 40, 40, dtype="float32")[0]).astype(
        np.float32
    )
    config, exact = ocio.Config.CreateFromFile("ocio://studio-config-latest"), values.copy()
    display = config.getDefaultDisplay()
    processor = config.getProcessor(
        "Linear Rec.709 (sRGB)", display, config.getDefaultView(display), ocio.TRANSFORM_DIR_FORWARD
    )
    processor.getDefaultCPUProcessor().applyRGB(exact)
    assert np.abs(to_screen(values, "linear") - 255 * exact.clip(0, 1)).mean() < 1
    assert np.array_equal(to_screen(pan(1)[0], "display"), pan(1)[0])
