"""What becomes of a movie's samples: their exactness, their siting, their fields and their alpha."""

import av
import cv2
import numpy as np
import pytest
from av.codec.context import Flags
from footage import decode, pan, read_image, square, write_movie, write_sequence
from hypothesis import given, settings
from hypothesis import strategies as st
from movie_kit import flat_patch, noise_frame, rewrite, write_frames

import twinplate
from twinplate import open_shot
from twinplate.core.media.movie import reader, ycbcr
from twinplate.core.media.movie.frames import depth_of, filtered, planes_of
from twinplate.core.media.movie.reader import Movie
from twinplate.core.media.movie.yuv import YuvPicture
from twinplate.core.media.pixels import upright

YUV = ["yuv420p", "yuv422p", "yuv411p", "yuv440p", "yuv420p10le", "yuv422p10le", "yuv444p12le", "yuva420p"]
YUV += ["yuva422p10le", "yuva444p16le"]
NOT_YUV = ["gbrp10le", "gbrp12le", "gbrp16le", "gbrap10le", "gbrap16le", "gray", "gray10le", "gray16le"]
SITES = {1: (0, 0.5), 2: (0.5, 0.5), 3: (0, 0), 4: (0.5, 0), 5: (0, 1), 6: (0.5, 1)}
TOP_FIRST = 2
BOTTOM_FIRST = 3


def at_every_pixel(frame):
    """Each plane, with its samples repeated, and how many pixels share one, down and across."""
    steps = (64 // frame.format.chroma_height(64), 64 // frame.format.chroma_width(64))
    for index, plane in enumerate(planes_of(frame)):
        down, across = steps if index in (1, 2) else (1, 1)
        yield plane.repeat(down, 0).repeat(across, 1)[: frame.height, : frame.width], (down, across)


def sharing(mask, down, across):
    """The pixels that share a sample with one of the mask."""
    rows, columns = np.nonzero(mask)
    touched = np.zeros(mask.shape, bool)
    touched[rows // down, columns // across] = True
    return touched.repeat(down, 0).repeat(across, 1)[: mask.shape[0], : mask.shape[1]]


@settings(max_examples=150)
@given(
    pix_fmt=st.sampled_from(YUV + NOT_YUV),
    color_range=st.sampled_from([0, 1, 2]),
    siting=st.integers(0, 6),
    turns=st.integers(0, 3),
    mirrored=st.booleans(),
    size=st.sampled_from([(32, 24), (33, 24), (34, 23), (35, 27)]),
    suffixes=st.tuples(st.sampled_from(["mkv", "nut"]), st.sampled_from(["mkv", "avi"])),
    corner=st.tuples(st.integers(0, 22), st.integers(0, 22)),
    side=st.integers(1, 13),
)
def test_lossless_movies_keep_every_sample_outside_the_mask(
    tmp_path_factory, pix_fmt, color_range, siting, turns, mirrored, size, suffixes, corner, side
):
    folder = tmp_path_factory.mktemp("planes")
    source = write_frames(
        folder / f"a.{suffixes[0]}",
        [noise_frame(*size, pix_fmt)],
        prepare=lambda stream: stream.set_display_rotation(90 * turns, hflip=mirrored),
        color_range=color_range,
        chroma_sample_location=siting,
    )
    had = Movie(str(source))
    mask = square(*size[::-1], *corner, side)
    has = Movie(str(rewrite(source, folder / f"b.{suffixes[1]}", "ffv1", upright(mask, had.orientation).copy())))

    assert (has.format.size, has.format.channels) == (had.format.size, had.format.channels)
    if suffixes[1] != "avi":
        assert (has.sample.format.name, has.orientation) == (pix_fmt, had.orientation)
    if suffixes[1] == "mkv" and pix_fmt in YUV:
        assert ycbcr.alike(had.sample, has.sample)
    for (old, steps), (new, _) in zip(at_every_pixel(had.sample), at_every_pixel(has.sample), strict=True):
        outside = upright(~sharing(mask, *steps), had.orientation)
        assert np.array_equal(upright(old, had.orientation)[outside], upright(new, has.orientation)[outside])
    luma, *_ = planes_of(has.sample)
    assert np.ptp(upright(luma, has.orientation)[upright(mask, had.orientation) > 0]) <= 1


@pytest.mark.parametrize(
    ("name", "codec", "pix_fmt", "out"),
    [
        ("a.mp4", "libx264", "yuvj420p", "b.mkv"),
        ("a.avi", "mjpeg", "yuvj422p", "b.mkv"),
        ("a.avi", "rawvideo", "uyvy422", "b.avi"),
        ("a.avi", "rawvideo", "yvyu422", "b.avi"),
        ("a.nut", "rawvideo", "nv12", "b.mkv"),
        ("a.mov", "rawvideo", "uyvy422", "b.mov"),
        ("a.mov", "v210", "yuv422p10le", "b.mov"),
    ],
)
def test_a_fill_leaves_the_samples_of_other_codecs_as_they_were(tmp_path, name, codec, pix_fmt, out):
    source = write_movie(tmp_path / name, pan(2), codec, pix_fmt, prepare=lambda s: s.set_display_rotation(180))
    twinplate.clean(source, square(side=4), tmp_path / out)
    had = Movie(str(source)).sample
    has = Movie(str(tmp_path / out)).sample
    assert ycbcr.is_full_range(has) == ycbcr.is_full_range(had)
    for old, new in zip(planes_of(had), planes_of(has), strict=True):
        assert np.array_equal(old[:8].astype(int) << (depth_of(has.format) - depth_of(had.format)), new[:8])


def chroma_ramps(siting):
    """A 4:2:0 frame whose Cb is 4 x + 40 and whose Cr is 4 y + 40, sampled where the siting says."""
    frame = av.VideoFrame(32, 32, "yuv420p")
    luma, blue, red = planes_of(frame)
    x, y = SITES[siting]
    luma[:] = 128
    blue[:] = 4 * (2 * np.arange(16) + x) + 40
    red[:] = 4 * (2 * np.arange(16)[:, None] + y) + 40
    frame.chroma_location = siting
    return frame


@pytest.mark.parametrize("siting", SITES)
def test_chroma_is_read_and_written_where_it_is_sited(siting):
    frame = chroma_ramps(siting)
    _, blue, red = np.moveaxis(ycbcr.interleaved(frame), 2, 0)
    ramp = 4 * np.arange(2, 30) + 40
    assert np.array_equal(blue[9, 2:30], ramp)
    assert np.array_equal(red[2:30, 9], ramp)

    mask = square(32, 32, 4, 4, 24)
    patch = flat_patch(mask, [0, 0, 0])
    patch.values[:] = ycbcr.values_of(frame)[patch.box.slices]
    pasted = YuvPicture({"main": frame})
    pasted.paste(patch)
    drawn = chroma_ramps(siting)
    ycbcr.draw(ycbcr.values_of(frame), drawn)
    for result in (pasted.frames["main"], drawn):
        for had, has in zip(planes_of(frame), planes_of(result), strict=True):
            assert np.array_equal(had[3:13, 3:13], has[3:13, 3:13])


@pytest.mark.parametrize("siting", [1, 2, 3])
def test_siting_is_taken_from_the_stream_and_obeyed_in_a_conversion(tmp_path, siting):
    source = write_frames(tmp_path / "a.mkv", [chroma_ramps(siting)], chroma_sample_location=siting)
    written = Movie(str(rewrite(source, tmp_path / "b.mov", "v210"))).sample
    _, blue, red = np.moveaxis(ycbcr.interleaved(written), 2, 0) / 4
    assert blue[9, 4:28] == pytest.approx(4 * np.arange(4, 28) + 40, abs=0.3)
    assert red[4:28, 9] == pytest.approx(4 * np.arange(4, 28) + 40, abs=0.3)


def test_the_chroma_of_one_field_stays_out_of_the_other():
    frame = noise_frame(32, 32, "yuv420p")
    _, blue, _ = planes_of(frame)
    blue[0::2] = 60
    blue[1::2] = 200
    frame = filtered(frame, [("setfield", "tff")])
    full = ycbcr.interleaved(frame)[..., 1]
    assert (full[0::2] == 60).all() and (full[1::2] == 200).all()

    picture = YuvPicture({"main": frame})
    picture.paste(flat_patch(square(32, 32, 8, 10, 1), [0.5, 0.5, 0.5]))
    _, pasted, _ = planes_of(picture.frames["main"])
    assert np.argwhere(pasted != blue).tolist() == [[4, 4]]


def first_fields(path):
    """PyAV does not tell, but FFmpeg's filter that parts the fields gives the earlier one first."""
    order = ""
    for frame in decode(path):
        assert frame.interlaced_frame
        marked = filtered(frame.reformat(format="yuv444p"))
        marked.make_writable()
        planes_of(marked)[0][:] = np.arange(frame.height)[:, None] % 2
        graph = av.filter.Graph()
        graph.link_nodes(graph.add_buffer(marked), graph.add("separatefields"), graph.add("buffersink")).configure()
        graph.push(marked)
        order += "TB"[planes_of(graph.pull())[0][0, 0]]
    return order


@pytest.mark.parametrize(("order", "letter"), [("tff", "T"), ("bff", "B")])
@pytest.mark.parametrize(
    ("name", "codec", "pix_fmt", "out"),
    [
        ("a.mov", "prores_ks", "yuv422p10le", "b.mov"),
        ("a.mov", "prores_ks", "yuv422p10le", "b.mp4"),
        ("a.mp4", "libx264", "yuv420p", "b.mp4"),
        ("a.mp4", "libx264", "yuv420p", "b.mov"),
        ("a.ts", "mpeg2video", "yuv420p", "b.mkv"),
        ("a.mkv", "ffv1", "gbrp10le", "b.mkv"),
    ],
)
def test_patched_and_untouched_frames_keep_their_field_order(tmp_path, order, letter, name, codec, pix_fmt, out):
    def prepare(stream):
        stream.codec_context.field_order = TOP_FIRST if order == "tff" else BOTTOM_FIRST
        stream.codec_context.flags |= Flags.interlaced_dct

    frames = [filtered(noise_frame(64, 48, pix_fmt), [("setfield", order)]) for _ in range(4)]
    source = write_frames(tmp_path / name, frames, codec, prepare=prepare)
    assert open_shot(source).format.interlaced
    assert first_fields(rewrite(source, tmp_path / out, mask=square(), patched=[2, 3])) == letter * 4


@pytest.mark.parametrize(("order", "letter"), [("tff", "T"), ("bff", "B")])
def test_a_field_order_that_only_the_frames_state_is_kept(tmp_path, caplog, order, letter):
    source = write_frames(tmp_path / "a.avi", [filtered(noise_frame(64, 48, "yuv422p"), [("setfield", order)])])
    assert first_fields(rewrite(source, tmp_path / "b.mov", "v210")) == letter
    assert not caplog.text


def test_a_progressive_movie_is_not_called_interlaced(tmp_path):
    assert not open_shot(write_movie(tmp_path / "a.mp4", pan(2), "libx264")).format.interlaced


def moving_alpha(count):
    alpha = [square(x=4 + 2 * index, side=16) for index in range(count)]
    return np.concatenate([pan(count), np.array(alpha)[..., None]], axis=3)


def write_webm(path, frames, codec="libvpx-vp9"):
    return write_movie(path, frames, codec, "yuva420p", {"auto-alt-ref": "0", "g": "4", "b": "2000000"})


@pytest.mark.parametrize("codec", ["libvpx", "libvpx-vp9"])
def test_webm_alpha_is_read_in_any_order_and_written_back(tmp_path, monkeypatch, codec):
    monkeypatch.setattr(reader, "RECENT_BYTES", 0)
    frames = moving_alpha(12)
    source = write_webm(tmp_path / "a.webm", frames, codec)
    for path in (source, rewrite(source, tmp_path / "b.webm"), rewrite(source, tmp_path / "b.mkv")):
        shot = open_shot(path)
        assert shot.format.channels == 4
        for frame in (11, 2, 7, 6, 12):
            assert np.array_equal(shot.read("main", frame)[..., 3] > 127, frames[frame - 1, ..., 3] > 0)


def test_a_webm_masks_by_its_alpha(tmp_path):
    frames = moving_alpha(3)
    shot = write_sequence(tmp_path / "in/{}.png", pan(3, seed=1), first=1)
    twinplate.clean(tmp_path / "in", write_webm(tmp_path / "mask.webm", frames), tmp_path / "out")
    changed = (read_image(tmp_path / "out/2.png") != read_image(shot[1])).any(axis=2)
    assert changed.any()
    assert not changed[cv2.dilate(frames[1, ..., 3], np.ones((9, 9))) == 0].any()


def test_a_webm_mask_loses_its_noise_and_keeps_its_soft_edge(tmp_path):
    disc = cv2.circle(0 * square(), (30, 24), 12, 255, -1)
    alphas = np.array([disc, np.roll(disc, 5), cv2.GaussianBlur(disc, (0, 0), 2)])
    frames = np.concatenate([pan(3), alphas[..., None]], axis=3)
    mask = write_movie(tmp_path / "mask.webm", frames, "libvpx-vp9", "yuva420p", {"crf": "35", "b": "0"})
    assert open_shot(mask).read("main", 1)[..., 3][disc == 0].any()
    twinplate.clean(pan(3), mask, twinplate.Output(str(tmp_path / "matte/#.png"), "matte"))
    mattes = np.array([read_image(tmp_path / f"matte/{frame}.png")[..., 0] for frame in range(3)])
    assert np.array_equal(mattes[:2], alphas[:2])
    assert np.abs(mattes[2].astype(int) - alphas[2]).max() < 40


@pytest.mark.parametrize(
    ("out", "codec", "kept"),
    [
        ("b.mov", None, True),
        ("b.webm", None, True),
        ("b.mp4", None, False),
        ("b.mov", "hevc", False),
        ("b.mp4", "vp9", False),
    ],
)
@pytest.mark.parametrize("pix_fmt", ["bgra", "yuva444p10le"])
def test_alpha_is_kept_or_its_loss_is_told(tmp_path, caplog, pix_fmt, out, codec, kept):
    frames = moving_alpha(2)
    written = open_shot(rewrite(write_movie(tmp_path / "a.mkv", frames, pix_fmt=pix_fmt), tmp_path / out, codec))
    assert ("without alpha" not in caplog.text) == kept
    assert written.format.channels == 3 + kept
    if kept:
        alpha = written.read("main", 2)[..., 3]
        assert np.array_equal(alpha > alpha.max() / 2, frames[1, ..., 3] > 0)


@pytest.mark.parametrize(("width", "turns"), [(66, 0), (64, 2)])
def test_eyes_are_parted_without_changing_a_sample(tmp_path, width, turns):
    frame = noise_frame(width, 24, "yuv420p")
    source = write_frames(tmp_path / "a.mkv", [frame], prepare=lambda s: s.set_display_rotation(90 * turns))
    shot = open_shot(source, layout="side-by-side")
    twinplate.clean(shot, np.zeros((24, width // 2), bool), tmp_path / "b_%V.mkv", mask_eye="both")
    for (whole, _), (right, _) in zip(
        at_every_pixel(frame), at_every_pixel(decode(tmp_path / "b_right.mkv")[0]), strict=True
    ):
        assert np.array_equal(np.rot90(whole, turns)[:, width // 2 :], right)
