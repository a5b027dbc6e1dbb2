"""A changed still is of the same kind as its source, and keeps what surrounds its picture."""

import io
import struct
import zlib
from fractions import Fraction

import numpy as np
import pytest
from footage import decode, pan, read_image, read_parts, square, write_image, write_movie, write_sequence
from PIL import Image

import twinplate
from twinplate import Fault, Output, open_shot

MASK = square()
OUTSIDE = MASK == 0
BLANK = 0 * MASK
XMP = b'<x:xmpmeta xmlns:x="adobe:ns:meta/"><studio:Notes><rdf:li>take 3</rdf:li></studio:Notes></x:xmpmeta>'


def cleaned(source, out):
    twinplate.clean(source, square(*open_shot(source).box.shape), out)
    return out


def film_scan(path, pixels, bits, order, header_bytes):
    """A DPX of 16-bit pixels. With 1,664 bytes of header it is as FFmpeg writes one."""
    height, width, _ = pixels.shape
    codes = pixels.astype(np.uint32) >> (16 - bits)
    if bits == 10:
        stored = (codes[..., 0] << 22 | codes[..., 1] << 12 | codes[..., 2] << 2).astype(order + "u4")
    else:
        stored = (codes << (16 - bits)).astype(order + "u2")
    lines = stored.reshape(height, -1).view(np.uint8)
    header = bytearray(header_bytes)
    struct.pack_into(order + "II8sIII", header, 0, 0x53445058, header_bytes, b"V1.0", 0, 1, 1664)
    struct.pack_into("7s", header, 160, b"Caf\xe9 v2")
    struct.pack_into(order + "HHII", header, 768, 0, 1, width, height)
    struct.pack_into(order + "4BHHI", header, 800, 50, 1, 1, bits, int(bits < 16), 0, header_bytes)
    struct.pack_into(order + "II8xII", header, 1408, 10, 5, 4096, 3112)  # Where it was cut from.
    path.write_bytes(header + np.pad(lines, ((0, 0), (0, -lines.shape[1] % 4))).tobytes())
    return path


@pytest.mark.parametrize(("order", "header_bytes"), [(">", 2048), ("<", 1664), (">", 1664)])
@pytest.mark.parametrize("bits", [10, 12, 16])
def test_a_dpx_changes_only_in_the_bytes_under_the_mask(tmp_path, bits, order, header_bytes):
    source = film_scan(tmp_path / "a.dpx", pan(1, dtype="uint16")[0], bits, order, header_bytes)
    old, new = (np.fromfile(file, np.uint8) for file in (source, cleaned(source, tmp_path / "b.dpx")))
    assert np.array_equal(old[:header_bytes], new[:header_bytes])
    assert np.array_equal((old != new)[header_bytes:].reshape(48, 64, -1).any(axis=2), ~OUTSIDE)


@pytest.mark.parametrize("bits", [12, 16])
def test_a_dpx_with_padded_lines_is_not_sheared(tmp_path, bits):
    pixels = pan(1, width=63, dtype="uint16")[0]
    source = film_scan(tmp_path / "a.dpx", pixels, bits, ">", 1664)
    for file in (source, cleaned(source, tmp_path / "b.dpx")):
        assert np.array_equal((open_shot(file).read("main", 1) >> 4)[OUTSIDE[:, :63]], (pixels >> 4)[OUTSIDE[:, :63]])
    assert file.stat().st_size == source.stat().st_size


def test_a_short_dpx_header_gives_other_formats_no_false_timecode(tmp_path):
    source = film_scan(tmp_path / "a.dpx", pan(1, dtype="uint16")[0], 10, "<", 1664)
    [(spec, _)] = read_parts(cleaned(source, tmp_path / "b.exr"))
    assert "smpte:TimeCode" not in spec


def test_a_dpx_in_an_unusual_packing_keeps_its_byte_order(tmp_path):
    source = write_image(
        tmp_path / "a.dpx", pan(1, channels=4, dtype="uint16")[0], oiio__Endian="big", oiio__BitsPerSample=10
    )
    assert cleaned(source, tmp_path / "b.dpx").read_bytes()[:4] == source.read_bytes()[:4] == b"SDPX"


def chunk(kind, data):
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


def test_a_png_keeps_every_chunk_in_its_place(tmp_path):
    Image.fromarray(pan(1)[0]).save(plain := io.BytesIO(), "png")
    head, pixels, end = plain.getvalue()[:33], plain.getvalue()[33:-12], plain.getvalue()[-12:]
    before = chunk(b"prVt", b"\1\2") + chunk(b"tEXt", b"Author\0Ren\xe9")
    after = chunk(b"tEXt", b"reel\0A001") + chunk(b"zTXt", b"lens\0\0" + zlib.compress(b"35 mm"))
    after += chunk(b"iTXt", "note\0\0\0\0\0镜头".encode())
    (source := tmp_path / "a.png").write_bytes(head + before + pixels + after + end)
    result = cleaned(source, tmp_path / "b.png").read_bytes()
    assert result.startswith(head + before) and result[len(head + before) + 4 :].startswith(b"IDAT")
    assert result.endswith(after + end)
    assert np.array_equal(np.array(Image.open(tmp_path / "b.png"))[OUTSIDE], pan(1)[0][OUTSIDE])
    [(spec, _)] = read_parts(cleaned(source, tmp_path / "c.exr"))
    assert (spec["reel"], spec["lens"], spec["note"]) == ("A001", "35 mm", "镜头")


@pytest.mark.parametrize(("dtype", "magic"), [("<u2", b"II"), (">u2", b"MM")])
def test_a_tiff_keeps_its_byte_order_and_private_tags(tmp_path, dtype, magic):
    pixels = pan(1, channels=1, dtype="uint16")[0, ..., 0]
    tags = {65000: "private", 700: XMP, 270: "a scan", 34665: {42036: "35 mm"}}
    Image.fromarray(pixels.astype(dtype)).save(source := tmp_path / "a.tif", tiffinfo=tags, dpi=(300, 150))
    result = Image.open(cleaned(source, tmp_path / "b.tif"))
    assert (tmp_path / "b.tif").read_bytes()[:2] == source.read_bytes()[:2] == magic
    assert [result.tag_v2[tag] for tag in (65000, 700, 270, 282, 283)] == ["private", XMP, "a scan", 300, 150]
    assert result.getexif().get_ifd(34665) == {42036: "35 mm"}
    assert np.array_equal(np.array(result)[OUTSIDE], pixels[OUTSIDE])
    assert np.abs(np.array(result).astype(int) - pixels)[~OUTSIDE].mean() < 2**16 / 8


def test_a_jpeg_keeps_its_segments_but_not_its_thumbnail(tmp_path):
    thumbnail = b"\xff\xd8the object\xff\xd9"
    first = struct.pack("<HHHI4sI", 1, 271, 2, 4, b"Zed\0", 26)
    second = struct.pack("<HHHIIHHIII", 2, 513, 4, 1, 56, 514, 4, 1, len(thumbnail), 0)
    exif = b"Exif\0\0II*\0\x08\0\0\0" + first + second + thumbnail
    Image.fromarray(pan(1)[0]).save(source := tmp_path / "a.jpg", exif=exif, xmp=XMP, comment="slate 4")
    result = Image.open(cleaned(source, tmp_path / "b.jpg"))
    assert (result.getexif()[271], result.info["xmp"], result.info["comment"]) == ("Zed", XMP, b"slate 4")
    assert b"the object" not in (tmp_path / "b.jpg").read_bytes()
    assert Image.open(cleaned(source, tmp_path / "c.png")).info["XML:com.adobe.xmp"] == XMP.decode()


@pytest.mark.parametrize(("suffix", "options"), [(".tga", {"compression": "none"}), (".tif", {"tiff__half": 1})])
def test_a_changed_frame_is_stored_as_the_others_are(tmp_path, suffix, options):
    pixels = pan(1, dtype="float16" if suffix == ".tif" else "uint8")[0]
    source = write_image(tmp_path / f"a{suffix}", pixels, **options)
    [(before, _)], [(after, _)] = read_parts(source), read_parts(cleaned(source, tmp_path / f"b{suffix}"))
    assert (after.format, after.get("compression")) == (before.format, before.get("compression"))


@pytest.mark.parametrize("suffix", [".png", ".tif", ".jpg", ".webp"])
def test_turned_stills_keep_their_stored_size_and_orientation(tmp_path, suffix):
    exif = Image.Exif()
    exif[274] = 6
    (tmp_path / "in").mkdir()
    for frame, pixels in enumerate([pan(1)[0], pan(1, seed=1)[0]], 1):
        Image.fromarray(pixels).save(tmp_path / f"in/{frame}{suffix}", exif=exif)
    masks = np.array([square(64, 48), square(64, 48, side=0)])
    twinplate.clean(tmp_path / "in", masks, tmp_path / "out")
    specs = [spec for file in (tmp_path / "out").iterdir() for spec, _ in read_parts(file)]
    assert [(spec.width, spec.height, spec["Orientation"]) for spec in specs] == [(64, 48, 6)] * 2
    changed = open_shot(tmp_path / "out").read("main", 1) != open_shot(tmp_path / "in").read("main", 1)
    assert changed.any() and not changed[masks[0] == 0].any()


def test_an_exr_from_a_turned_still_is_upright_and_so_are_its_pixels(tmp_path):
    source = write_image(tmp_path / "a.tif", pan(1)[0], Orientation=6, PixelAspectRatio=2.0)
    [(spec, pixels)] = read_parts(cleaned(source, tmp_path / "b.exr"))
    assert (pixels.shape, spec.get("Orientation", 1), spec["PixelAspectRatio"]) == ((64, 48, 3), 1, 0.5)


def test_lossy_stills_go_into_a_folder_without_more_loss(tmp_path):
    files = write_sequence(tmp_path / "in/a.{}.jpg", pan(2))
    twinplate.clean(tmp_path / "in", MASK, tmp_path / "out")
    for file in files:
        assert np.array_equal(read_image(tmp_path / "out" / f"{file.stem}.png")[OUTSIDE], read_image(file)[OUTSIDE])


@pytest.mark.parametrize("suffix", [".exr", ".dpx", ".tif", ".png", ".jpg", ".tga"])
def test_plates_and_mattes_keep_the_shape_of_a_movies_pixels(tmp_path, suffix):
    def anamorphic(video):
        video.codec_context.sample_aspect_ratio = Fraction(4, 3)

    source = write_movie(tmp_path / "a.mov", pan(1), "prores_ks", "yuv422p10le", prepare=anamorphic)
    for what in ("plate", "matte"):
        twinplate.clean(source, MASK, Output(str(tmp_path / f"{what}{suffix}"), what))
        assert read_parts(tmp_path / f"{what}{suffix}")[0][0]["PixelAspectRatio"] == pytest.approx(4 / 3, abs=2e-4)


STRAIGHT = np.dstack([pan(1, dtype="float32")[0], np.broadcast_to(np.linspace(0.25, 1, 64, dtype="f4"), (48, 64))])
PREMULTIPLIED = np.dstack([STRAIGHT[..., :3] * STRAIGHT[..., 3:], STRAIGHT[..., 3]])


def with_alpha(folder, name):
    as_bytes = np.rint(255 * STRAIGHT).astype(np.uint8)
    if name == "a.mov":
        return write_movie(folder / name, as_bytes[None], "png", "rgba")
    if name == "premultiplied.tif":
        return write_image(folder / name, PREMULTIPLIED, oiio__UnassociatedAlpha=0)
    return write_image(folder / name, PREMULTIPLIED if name == "a.exr" else as_bytes)


@pytest.mark.parametrize("name", ["a.exr", "a.png", "straight.tif", "premultiplied.tif", "a.mov"])
@pytest.mark.parametrize("suffix", [".exr", ".png", ".tif", ".tga", ".mkv"])
def test_alpha_means_what_the_output_format_says(tmp_path, name, suffix):
    out = tmp_path / f"out{suffix}"
    twinplate.clean(with_alpha(tmp_path, name), BLANK, out)
    if suffix == ".mkv":
        assert np.allclose(decode(out)[0].to_ndarray(format="rgba") / 255, STRAIGHT, atol=0.01)
        return
    [(spec, pixels)] = read_parts(out)
    is_premultiplied = suffix == ".exr" or (suffix == ".tif" and "tiff:UnassociatedAlpha" not in spec)
    white = 1 if pixels.dtype.kind == "f" else np.iinfo(pixels.dtype).max
    assert np.allclose(pixels / white, PREMULTIPLIED if is_premultiplied else STRAIGHT, atol=0.005)


@pytest.mark.parametrize("suffix", [".exr", ".tif", ".png"])
def test_a_soft_patch_is_multiplied_by_its_alpha_once_or_not_at_all(tmp_path, suffix):
    soft = MASK // 2
    soft[0, 0] = 255
    twinplate.clean(np.full((1, 48, 64, 3), 200, np.uint8), soft, Output(str(tmp_path / f"a{suffix}"), "patch"))
    [(spec, pixels)] = read_parts(tmp_path / f"a{suffix}")
    assert ("oiio:UnassociatedAlpha" in spec) == (suffix == ".png")
    red = pixels[20, 30, 0] * (255 if suffix == ".exr" else 1)
    assert red == pytest.approx(200 if suffix == ".png" else 100, abs=2)


def test_alpha_that_a_jpeg_cannot_hold_draws_a_warning(tmp_path, caplog):
    twinplate.clean(with_alpha(tmp_path, "a.png"), BLANK, tmp_path / "b.jpg")
    assert "cannot hold the source's alpha" in caplog.text


def paged(path, frames):
    first, *rest = (Image.fromarray(frame) for frame in frames)
    first.save(path, save_all=True, append_images=rest, lossless=True)
    return path


@pytest.mark.parametrize("suffix", [".tif", ".png", ".webp"])
def test_the_pages_of_a_lone_still_are_frames_in_shots_and_in_masks(tmp_path, suffix):
    masks = [np.roll(MASK, 5 * index, axis=1) * (index != 1) for index in range(3)]
    frames = pan(3) | np.array(masks)[..., None]
    source = paged(tmp_path / f"stack{suffix}", frames)
    twinplate.clean(source, paged(tmp_path / f"masks{suffix}", masks), tmp_path / "out")
    for frame, file in enumerate(sorted((tmp_path / "out").iterdir())):
        [(_, pixels)] = read_parts(file)
        assert file.stem == f"stack.{frame + 1:04}"
        assert np.array_equal((pixels[..., :3] != frames[frame]).any(axis=2), masks[frame] > 0)
    assert frame == 2


def test_the_frames_of_a_sequence_keep_their_further_pages(tmp_path, caplog):
    for frame, pixels in enumerate(pan(2), 1):
        paged(tmp_path / f"a.{frame}.tif", [pixels, MASK])
        paged(tmp_path / f"b.{frame}.png", pan(2))
    twinplate.clean(tmp_path / "a.#.tif", MASK, tmp_path / "out")
    [(_, picture), (_, matte)] = read_parts(tmp_path / "out/a.2.tif")
    assert np.array_equal(picture[OUTSIDE], pan(2)[1][OUTSIDE]) and np.array_equal(matte[..., 0], MASK)
    twinplate.clean(tmp_path / "a.#.tif", MASK, tmp_path / "flat/#.png")
    assert "cannot hold the further pages" in caplog.text
    with pytest.raises(Fault, match=r"b\.1\.png is an animation"):
        open_shot(tmp_path / "b.#.png")


ODD_FRAMES = {
    "alpha": lambda pixels: np.dstack([pixels, np.full((48, 64), 99, np.uint8)]),
    "grey": lambda pixels: pixels[..., 1:2],
    "deep": lambda pixels: pixels * np.uint16(257),
}


@pytest.mark.parametrize("odd", ODD_FRAMES)
@pytest.mark.parametrize("place", [0, 1])
def test_a_frame_saved_with_other_channels_is_cleaned_as_it_is(tmp_path, odd, place):
    frames = list(pan(5))
    frames[place] = ODD_FRAMES[odd](frames[place])
    files = write_sequence(tmp_path / "in/{}.png", frames)
    twinplate.clean(tmp_path / "in", MASK, tmp_path / "out")
    for file, before in zip(files, frames, strict=True):
        assert np.array_equal(read_image(tmp_path / "out" / file.name)[OUTSIDE], before[OUTSIDE])
    assert np.abs(read_image(tmp_path / "out/1005.png").astype(int) - frames[4])[~OUTSIDE].mean() < 20
    twinplate.clean(tmp_path / "in", MASK, tmp_path / "out.mkv")
    last = decode(tmp_path / "out.mkv")[4].to_ndarray(format="rgb24")
    assert np.abs(last.astype(int) - frames[4])[OUTSIDE].max() <= 1


def test_colour_in_a_grey_sequence_is_named(tmp_path):
    write_sequence(tmp_path / "in/{}.png", [pixels if n == 1 else pixels[..., :1] for n, pixels in enumerate(pan(5))])
    with pytest.raises(Fault, match=r"1002\.png is in colour"):
        twinplate.clean(tmp_path / "in", MASK)
