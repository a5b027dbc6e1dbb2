from fractions import Fraction

import av
import numpy as np
import pytest
from footage import decode, pan, psnr, read_image, square, write_movie, write_sequence

import twinplate
from twinplate import Fault, Output, open_shot
from twinplate.core.media.movie import reader
from twinplate.core.media.movie.frames import planes_of
from twinplate.core.media.movie_writer.timecode import later_timecode

BLANK = np.zeros((48, 64), bool)
GOP = {"g": "7", "bf": "3"}
OPEN_GOP = {"x265-params": "log-level=none:keyint=7:open-gop=1"}
MOVIES = [
    ("a.mp4", "libx264", "yuv420p", GOP),
    ("a.ts", "libx264", "yuv420p", GOP),
    ("a.avi", "libx264", "yuv420p", GOP),
    ("a.h264", "libx264", "yuv420p", GOP),
    ("a.mov", "libx265", "yuv420p10le", OPEN_GOP),
    ("a.mkv", "libx265", "yuv420p", OPEN_GOP),
    ("a.mov", "prores_ks", "yuv422p10le", {}),
    ("a.mkv", "ffv1", "gbrp10le", {}),
    ("a.webm", "libvpx-vp9", "yuv420p", {"g": "7"}),
    ("a.avi", "mjpeg", "yuvj420p", {}),
]


def tag_709(stream):
    context = stream.codec_context
    context.colorspace = context.color_primaries = context.color_trc = context.color_range = 1


@pytest.mark.parametrize(("name", "codec", "pix_fmt", "options"), MOVIES)
def test_seeking_gives_the_frame_that_decoding_in_order_gives(tmp_path, monkeypatch, name, codec, pix_fmt, options):
    monkeypatch.setattr(reader, "RECENT_BYTES", 0)
    rng, frames = np.random.default_rng(0), pan(30)
    times = np.cumsum(rng.integers(1, 20, 30)).tolist() if name[2:] in ("mp4", "mov", "mkv", "webm") else None
    path = write_movie(tmp_path / name, frames, codec, pix_fmt, options, times)
    shot = open_shot(path)
    assert shot.frames == range(1, 31)
    in_order = [shot.read("main", frame) for frame in shot.frames]
    for frame, pixels in enumerate(in_order):
        scaled = pixels / np.iinfo(pixels.dtype).max * 255
        assert np.argmax([psnr(scaled, truth) for truth in frames]) == frame
    for frame in rng.integers(1, 31, 40).tolist():
        assert np.array_equal(shot.read("main", frame), in_order[frame - 1])


def test_an_edit_list_hides_the_frames_before_it(tmp_path):
    path = write_movie(tmp_path / "a.mp4", pan(12), "libx264", options=GOP, times=list(range(-12, 36, 4)))
    assert len(open_shot(path).frames) == len(decode(path)) == 9
    assert psnr(open_shot(path).read("main", 1), pan(12)[3]) > 27


def test_a_rotated_movie_is_filled_where_the_upright_mask_says(tmp_path):
    truth, mask = pan(8, 96, 128), square(96, 128, 40, 20)
    shot = np.where(mask[..., None] > 0, 0, truth).astype(np.uint8)
    source = write_movie(tmp_path / "a.mkv", shot, pix_fmt="yuv444p", prepare=lambda s: s.set_display_rotation(90))
    assert open_shot(source).size == (96, 128)
    twinplate.clean(source, np.rot90(mask), tmp_path / "b.mkv")
    assert psnr(open_shot(tmp_path / "b.mkv").read("main", 4), np.rot90(truth[3]), np.rot90(mask) > 0) > 35


def test_super_whites_survive_inside_the_fill(tmp_path):
    with av.open(str(tmp_path / "a.mkv"), "w") as movie:
        stream = movie.add_stream("ffv1", 25, width=64, height=48, pix_fmt="yuv444p")
        planes = np.full((3, 48, 64), 128, np.uint8)
        planes[0] = 250
        movie.mux(stream.encode(av.VideoFrame.from_ndarray(planes, "yuv444p")) + stream.encode(None))
    twinplate.clean(tmp_path / "a.mkv", square(), tmp_path / "b.mkv")
    assert (planes_of(decode(tmp_path / "b.mkv")[0])[0] == 250).all()


def test_timing_sound_tags_and_shape_come_out_as_they_went_in(tmp_path):
    def prepare(stream):
        tag_709(stream)
        stream.codec_context.sample_aspect_ratio = Fraction(4, 3)
        stream.metadata["timecode"] = "01:02:03:04"
        stream.container.metadata["title"] = "Scène 4"

    times = [0, 4, 8, 20, 24, 28]
    source = write_movie(tmp_path / "a.mov", pan(), "libx264", options=GOP, times=times, sound="aac", prepare=prepare)
    twinplate.clean(source, square(), tmp_path / "out")

    def facts(path):
        with av.open(str(path)) as movie:
            video, context = movie.streams.video[0], movie.streams.video[0].codec_context
            tags = context.name, context.pix_fmt, context.colorspace, context.color_trc, context.color_primaries
            sound = [(packet.pts, bytes(packet)) for packet in movie.demux(audio=0)]
            texts = video.metadata["timecode"], movie.metadata["title"]
            return tags, sound, texts, video.sample_aspect_ratio, [frame.time for frame in decode(path)]

    assert facts(tmp_path / "out/a.mov") == facts(source)


def test_part_of_a_movie_takes_its_own_sound_and_timecode(tmp_path):
    def prepare(stream):
        stream.metadata["timecode"] = "00:00:59:20"

    source = write_movie(tmp_path / "a.mov", pan(20), "prores_ks", "yuv422p10le", sound="pcm_s16le", prepare=prepare)
    twinplate.clean(source, BLANK, tmp_path / "b.mov", frames="11-15")

    def sound(path):
        with av.open(str(path)) as movie:
            return np.hstack([frame.to_ndarray()[0] for frame in movie.decode(audio=0)])

    assert [frame.time for frame in decode(tmp_path / "b.mov")] == pytest.approx(np.arange(5) / 25)
    assert np.array_equal(sound(tmp_path / "b.mov"), sound(source)[19200:28800])
    with av.open(str(tmp_path / "b.mov")) as movie:
        assert movie.streams.video[0].metadata["timecode"] == "00:01:00:05"


def test_sound_is_converted_where_the_container_needs_it(tmp_path):
    source = write_movie(tmp_path / "a.mov", pan(25), "libx264", sound="pcm_s16le")
    twinplate.clean(source, BLANK, tmp_path / "b.webm")
    with av.open(str(tmp_path / "b.webm")) as movie:
        assert sum(frame.samples for frame in movie.decode(audio=0)) == pytest.approx(48000, abs=1000)


def test_drop_frame_timecode():
    rate = Fraction(30000, 1001)
    assert later_timecode("00:00:59;29", 1, rate) == "00:01:00;02"
    assert later_timecode("00:09:59;29", 1, rate) == "00:10:00;00"
    assert later_timecode("00:00:00;00", 107892, rate) == "01:00:00;00"


@pytest.mark.parametrize(
    ("out", "codec"), [("b.mp4", None), ("b.mov", None), ("b.mov", "hevc"), ("b.webm", None), ("b.avi", "mjpeg")]
)
@pytest.mark.parametrize("source", ["stills", "709", "full range"])
def test_lossy_movies_have_no_colour_shift(tmp_path, out, codec, source):
    colours = np.array([(200, 40, 30), (30, 180, 60), (20, 50, 220), (235, 235, 235)], np.uint8)
    frames = np.broadcast_to(colours.repeat(32, axis=0), (3, 64, 128, 3)).copy()
    if source == "stills":
        path = write_sequence(tmp_path / "in/{}.png", frames)[0]
    elif source == "709":
        path = write_movie(tmp_path / "a.mkv", frames, prepare=tag_709)
    else:
        path = write_movie(tmp_path / "a.avi", frames, "mjpeg", "yuvj444p", {"qmax": "1", "qmin": "1"})
    twinplate.clean(path, square(64, 128, 10, 4, 6), Output(str(tmp_path / out), codec=codec))
    frame = decode(tmp_path / out)[1]  # Read back by FFmpeg, from the file's own tags.
    shown = frame.reformat(format="yuv444p").to_ndarray(format="rgb24", src_colorspace=frame.colorspace)
    assert np.abs(shown[40, 16::32].astype(int) - colours).max() <= 3


def test_a_deep_movie_becomes_deep_stills_at_the_right_level(tmp_path):
    source = write_movie(tmp_path / "a.mkv", np.full((2, 48, 64, 3), 255, np.uint8), pix_fmt="yuv420p10le")
    assert open_shot(source).format.bit_depth == 10
    twinplate.clean(source, square(), tmp_path / "out/##.png")
    assert read_image(tmp_path / "out/01.png").min() > 65400


@pytest.mark.parametrize("out", ["b.mkv", "b.mp4", "b.mov"])
def test_the_stereo_layout_is_written_and_read_as_metadata(tmp_path, out):
    for name, start in (("left", 0), ("right", 9)):
        write_movie(tmp_path / f"a_{name}.mkv", pan(start=start))
    twinplate.clean(tmp_path / "a_%V.mkv", BLANK, Output(str(tmp_path / out), layout="side-by-side"), mask_eye="both")
    shot, source = open_shot(tmp_path / out), open_shot(tmp_path / "a_%V.mkv")
    assert (shot.views, shot.size, shot.pixel_aspect) == (("left", "right"), (64, 48), 1)
    right = shot.read("right", 2)
    assert psnr(right / np.iinfo(right.dtype).max * 255, source.read("right", 2)) > 33
    if out == "b.mkv":
        twinplate.clean(shot, BLANK, tmp_path / "c_%V.mkv", mask_eye="both")
        assert np.array_equal(
            decode(tmp_path / "c_right.mkv")[2].to_ndarray(), decode(tmp_path / "a_right.mkv")[2].to_ndarray()
        )


def test_metadata_that_puts_the_right_eye_first_is_obeyed_and_kept(tmp_path):
    left, right = pan(), pan(start=9)
    frames = np.concatenate([right, left], axis=2)
    write_movie(
        tmp_path / "a.mkv", frames, pix_fmt="bgr0", prepare=lambda s: s.metadata.update(stereo_mode="right_left")
    )
    twinplate.clean(tmp_path / "a.mkv", BLANK, tmp_path / "b.mkv", mask_eye="both")
    for name in ("a.mkv", "b.mkv"):
        assert np.array_equal(open_shot(tmp_path / name).read("left", 1), left[0])


def test_damaged_movies_are_named(tmp_path):
    (tmp_path / "a.mp4").write_text("not a movie")
    with pytest.raises(Fault, match=r"Cannot read .*a\.mp4"):
        open_shot(tmp_path / "a.mp4")
    whole = write_movie(tmp_path / "b.avi", pan(20), "mjpeg", "yuvj420p").read_bytes()
    (tmp_path / "b.avi").write_bytes(whole[: len(whole) * 3 // 4])
    with pytest.raises(Fault, match=r"b\.avi.*cut short"):
        twinplate.clean(tmp_path / "b.avi", BLANK, tmp_path / "c.avi")
    assert not (tmp_path / "c.avi").exists()


@pytest.mark.parametrize(
    ("codec", "pix_fmt"), [("qtrle", "rgb24"), ("qtrle", "argb"), ("png", "rgb48be"), ("v210", "yuv422p10le")]
)
def test_a_lossless_mov_stays_lossless(tmp_path, codec, pix_fmt):
    source = write_movie(tmp_path / "a.mov", pan(), codec, pix_fmt)
    twinplate.clean(source, square(), tmp_path / "out")
    before, after = (open_shot(path).read("main", 3) for path in (source, tmp_path / "out/a.mov"))
    assert np.array_equal(before[:16], after[:16])


@pytest.mark.parametrize("name", ["b.avi", "b.mjpeg"])
def test_a_sound_codecs_lead_in_does_not_delay_the_picture(tmp_path, name):
    twinplate.clean(write_movie(tmp_path / "a.mp4", pan(), "libx264", sound="aac"), BLANK, tmp_path / name)
    assert [frame.time for frame in decode(tmp_path / name)] == pytest.approx(np.arange(6) / 25)


def test_plain_sound_is_cut_at_the_sample(tmp_path):
    source = write_movie(tmp_path / "a.mov", pan(), "libx264", times=range(0, 18, 3), sound="pcm_s16le")
    twinplate.clean(source, BLANK, tmp_path / "b.mov", frames="2-3")
    with av.open(str(source)) as whole, av.open(str(tmp_path / "b.mov")) as part:
        had, has = (np.hstack([frame.to_ndarray()[0] for frame in movie.decode(audio=0)]) for movie in (whole, part))
    assert np.array_equal(has, had[1440:4320])


@pytest.mark.parametrize(("codec", "pix_fmt"), [("libx264", "yuv420p"), ("prores_ks", "yuv422p10le")])
def test_interlacing_is_kept(tmp_path, codec, pix_fmt):
    def prepare(stream):
        stream.codec_context.field_order = 3
        stream.codec_context.flags |= av.codec.context.Flags.interlaced_dct

    source = write_movie(tmp_path / "a.mov", pan(), codec, pix_fmt, prepare=prepare)
    twinplate.clean(source, square(), tmp_path / "out")
    assert all(frame.interlaced_frame for frame in decode(tmp_path / "out/a.mov"))
    assert reader.Movie(str(tmp_path / "out/a.mov")).field_order == reader.Movie(str(source)).field_order > 1
