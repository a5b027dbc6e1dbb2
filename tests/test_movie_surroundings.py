"""All that surrounds a movie's picture: sound, other tracks, chapters, tags and side data."""

import io
import struct
from fractions import Fraction

import av
import numpy as np
import pytest
from av.sidedata.sidedata import Type as SideData
from av.stream import Disposition
from footage import decode, pan, square, write_movie
from movie_kit import noise_frame, rewrite, write_frames

from twinplate.core.media.movie.frames import side_data
from twinplate.core.media.movie.reader import Movie

FILM = Fraction(24000, 1001)
RATE = 48000
FLASH = 12
SUBTITLES = b"1\n00:00:00,040 --> 00:00:00,100\nOne\n\n2\n00:00:00,120 --> 00:00:00,400\nTw\xc3\xb6\n"
HDR10 = "master-display=G(13250,34500)B(7500,3000)R(34000,16000)WP(15635,16450)L(10000000,1):max-cll=1000,400"


def grey_frames(count, bright=None):
    return [av.VideoFrame.solid(32, 32, (200,) * 3 if index == bright else (9 * index,) * 3) for index in range(count)]


def write_clapper(path, sound, picture_start=0, sound_start=0):
    """A flash and a tone that begin together. The tracks start at these times, in frames."""
    with av.open(path, "w") as movie:
        video = movie.add_stream("libx264", FILM, width=32, height=32)
        audio = movie.add_stream(sound, rate=RATE, layout="mono")
        for index, frame in enumerate(grey_frames(20, FLASH), picture_start):
            frame.pts = index
            frame.time_base = 1 / FILM
            movie.mux(video.encode(frame))
        first = round(sound_start / FILM * RATE)
        since_flash = np.arange(first, first + RATE) - round((picture_start + FLASH) / FILM * RATE)
        tone = np.where(since_flash >= 0, 0.8 * np.sin(since_flash / 8), 0).astype(np.float32)
        for start in range(0, RATE, 2000):
            samples = av.AudioFrame.from_ndarray(tone[None, start : start + 2000], "fltp", "mono")
            samples.sample_rate = RATE
            samples.pts = first + start
            movie.mux(audio.encode(samples))
        movie.mux(video.encode(None) + audio.encode(None))
    return path


def sound_after_flash(path):
    """In seconds, as a player would have it, which plays sound without a break from its first sample."""
    flash = max(decode(path), key=lambda frame: frame.to_ndarray(format="gray").mean())
    with av.open(path) as movie:
        frames = list(movie.decode(audio=0))
    loudness = np.abs(np.hstack([frame.to_ndarray()[0] for frame in frames]).astype(float))
    return frames[0].time + np.argmax(loudness > loudness.max() / 3) / RATE - flash.time


@pytest.mark.parametrize("out", ["b.mp4", "b.mkv", "b.webm", "b.avi"])
@pytest.mark.parametrize(
    ("name", "sound", "picture_start", "sound_start"),
    [
        ("a.mp4", "aac", 0, 0),
        ("a.mp4", "aac", 5, 0),
        ("a.mov", "pcm_s16le", 0, 4),
        ("a.mkv", "libopus", 0, 3),
        ("a.ts", "aac", 240, 240),
        ("a.ts", "mp2", 245, 240),
    ],
)
def test_sound_stays_in_step(tmp_path, name, sound, picture_start, sound_start, out):
    source = write_clapper(tmp_path / name, sound, picture_start, sound_start)
    for frames in (None, range(8, 18)):
        written = rewrite(source, tmp_path / out, frames=frames)
        assert sound_after_flash(written) == pytest.approx(sound_after_flash(source), abs=0.002)


@pytest.mark.parametrize("out", ["b.mp4", "b.mkv"])
def test_a_transport_stream_gains_no_empty_lead(tmp_path, out):
    source = write_clapper(tmp_path / "a.ts", "aac", 240, 240)
    assert decode(rewrite(source, tmp_path / out))[0].time == 0


def test_joined_transport_streams_play_on(tmp_path):
    part = write_clapper(tmp_path / "a.ts", "aac").read_bytes()
    (tmp_path / "joined.ts").write_bytes(part * 2)
    times = [frame.time for frame in decode(rewrite(tmp_path / "joined.ts", tmp_path / "b.mp4"))]
    assert times == pytest.approx(np.arange(40) / float(FILM))


@pytest.mark.parametrize("out", ["b.mov", "b.mp4", "b.avi"])
@pytest.mark.parametrize("name", ["a.mkv", "a.ts"])
def test_a_constant_rate_stays_constant(tmp_path, name, out):
    source = write_frames(tmp_path / name, grey_frames(20), "libx264", rate=FILM)
    assert Movie(str(source)).format.fps == FILM
    frames = decode(rewrite(source, tmp_path / out))
    assert [frame.pts * frame.time_base for frame in frames] == [index / FILM for index in range(20)]


def test_an_avi_follows_a_varying_rate(tmp_path):
    times = [0, 2, 4, 6, 40, 42, 80, 82]
    frames = decode(rewrite(write_movie(tmp_path / "a.mp4", pan(8), "libx264", times=times), tmp_path / "b.avi"))
    assert [frame.time for frame in frames] == pytest.approx(np.divide(times, 100), abs=0.015)


def write_everything(path, srt=SUBTITLES):
    """Matroska with a second picture, subtitles, an attachment, cover art and two chapters."""
    cover = av.CodecContext.create("png", "w")
    cover.width = cover.height = 32
    cover.pix_fmt = "rgb24"
    with av.open(path, "w") as movie, av.open(io.BytesIO(srt), "r", "srt") as subtitles:
        pictures = [movie.add_stream("libx264", 25, width=32, height=32) for _ in range(2)]
        words = movie.add_stream_from_template(subtitles.streams[0])
        words.metadata["language"] = "fra"
        words.disposition = Disposition.forced
        movie.add_attachment("face.ttf", "font/ttf", b"a font")
        movie.add_attachment("cover.png", "image/png", bytes(cover.encode(grey_frames(1)[0])[0]))
        chapter = {"time_base": Fraction(1, 25)}
        movie.set_chapters(
            [
                {"id": 1, "start": 0, "end": 6, "metadata": {"title": "One"}, **chapter},
                {"id": 2, "start": 6, "end": 12, "metadata": {"title": "Two"}, **chapter},
            ]
        )
        for packet in subtitles.demux():
            if packet.size:
                packet.stream = words
                movie.mux(packet)
        for stream in pictures:
            for index, frame in enumerate(grey_frames(12)):
                frame.pts = index
                movie.mux(stream.encode(frame))
            movie.mux(stream.encode(None))
    return path


def contents(path):
    with av.open(path) as movie:
        found = {
            "chapters": [
                (
                    one["metadata"]["title"],
                    *(round(float(one[edge] * one["time_base"]), 3) for edge in ("start", "end")),
                )
                for one in movie.chapters()
            ],
            "attachments": [(one.name, one.data) for one in movie.streams.attachments],
            "languages": [(one.language, Disposition.forced in one.disposition) for one in movie.streams.subtitles],
            "subtitles": [],
            "second picture": [],
            "covers": [],
        }
        for packet in movie.demux():
            if packet.stream.type == "subtitle":
                times = [round(float((time or 0) * packet.time_base), 3) for time in (packet.pts, packet.duration)]
                found["subtitles"] += [(line.dialogue.decode(), *times) for line in packet.decode() if line.dialogue]
            elif Disposition.attached_pic in packet.stream.disposition:
                found["covers"] += [bytes(packet)] if packet.size else []
            elif packet.stream_index == 1:
                greys = [(frame.time, frame.to_ndarray(format="gray").mean()) for frame in packet.decode()]
                found["second picture"] += [(round(time, 3), round(grey / 9)) for time, grey in greys]
    return found


def test_matroska_keeps_everything(tmp_path, caplog):
    source = write_everything(tmp_path / "a.mkv")
    assert all(contents(source).values())
    assert contents(rewrite(source, tmp_path / "b.mkv")) == contents(source)
    assert not caplog.text


@pytest.mark.parametrize(
    ("out", "lost"),
    [("b.mp4", ["attachments"]), ("b.mov", ["attachments", "covers"]), ("b.webm", ["attachments", "covers"])],
)
def test_other_containers_keep_what_they_can_and_name_the_rest(tmp_path, caplog, out, lost):
    source = write_everything(tmp_path / "a.mkv")
    had = contents(source)
    has = contents(rewrite(source, tmp_path / out))
    assert [name for name in had if name != "languages" and has[name] != had[name]] == lost
    assert "face.ttf" in caplog.text
    assert ("cover art" in caplog.text) == ("covers" in lost)

    back = contents(rewrite(tmp_path / out, tmp_path / "c.mkv"))
    assert [name for name in had if name != "languages" and back[name] != had[name]] == lost


@pytest.mark.parametrize("out", ["b.mkv", "b.mp4"])
def test_a_range_takes_its_own_part_of_every_track(tmp_path, out):
    has = contents(rewrite(write_everything(tmp_path / "a.mkv"), tmp_path / out, frames=range(5, 9)))
    assert has["subtitles"] == [("Twö", 0, 0.16)]
    assert has["chapters"] == [("One", 0, 0.08), ("Two", 0.08, 0.16)]
    assert has["second picture"] == [(0, 4), (0.04, 5), (0.08, 6), (0.12, 7)]
    assert has["covers"]


def test_overlapping_subtitles_are_shown_together_in_mp4(tmp_path):
    source = write_everything(tmp_path / "a.mkv", SUBTITLES.replace(b"00,100", b"00,200"))
    has = contents(rewrite(source, tmp_path / "b.mp4"))
    assert has["subtitles"] == [("One", 0.04, 0.08), ("One\nTwö", 0.12, 0.08), ("Twö", 0.2, 0.2)]


def test_a_data_track_is_kept(tmp_path, caplog):
    def prepare(stream):
        telemetry = stream.container.add_data_stream("bin_data")
        telemetry.time_base = Fraction(1, 1000)
        packet = av.Packet(b"telemetry")
        packet.stream = telemetry
        packet.time_base = telemetry.time_base
        packet.pts = packet.dts = 0
        packet.duration = 80
        stream.container.mux(packet)

    source = write_frames(tmp_path / "a.mp4", grey_frames(2), "libx264", prepare=prepare)
    with av.open(rewrite(source, tmp_path / "b.mp4")) as movie:
        assert bytes(next(movie.demux(data=0))) == b"telemetry"
    assert not caplog.text
    rewrite(source, tmp_path / "b.mkv")
    assert "data track 2" in caplog.text


@pytest.mark.parametrize("between", ["b.mov", "b.mkv", "b.mp4"])
def test_timecode_and_reel_name_survive_any_container(tmp_path, caplog, between):
    tags = {"timecode": "10:00:00:00", "reel_name": "A001C003"}
    source = write_frames(tmp_path / "a.mov", grey_frames(4), "libx264", prepare=lambda s: s.metadata.update(tags))
    with av.open(rewrite(rewrite(source, tmp_path / between, frames=[3, 4]), tmp_path / "c.mov")) as movie:
        (track,) = movie.streams.data
        assert (track.metadata["timecode"], track.metadata["reel_name"]) == ("10:00:00:02", "A001C003")
    assert not caplog.text


def test_a_tag_of_the_picture_passes_to_the_file_where_a_track_has_no_place_for_it(tmp_path, caplog):
    source = write_frames(tmp_path / "a.mkv", grey_frames(2), prepare=lambda s: s.metadata.update(LENS="35 mm"))
    with av.open(rewrite(source, tmp_path / "b.mov")) as movie:
        assert movie.metadata["LENS"] == "35 mm"
    assert not caplog.text


def hdr10_of(frame):
    *terms, _, _ = side_data(frame, SideData.MASTERING_DISPLAY_METADATA)
    return [*np.divide(terms[::2], terms[1::2]), *side_data(frame, SideData.CONTENT_LIGHT_LEVEL)]


def write_hdr10(path):
    frames = [noise_frame(64, 64, "yuv420p10le") for _ in range(2)]
    options = {"x265-params": f"log-level=none:{HDR10}", "preset": "ultrafast"}
    return write_frames(path, frames, "libx265", options, colorspace=9, color_primaries=9, color_trc=16)


@pytest.mark.parametrize(
    ("out", "codec"), [("b.mp4", "hevc"), ("b.mp4", "h264"), ("b.mov", "prores"), ("b.mkv", "ffv1")]
)
def test_hdr10_data_is_kept(tmp_path, caplog, out, codec):
    written = rewrite(write_hdr10(tmp_path / "a.ts"), tmp_path / out, codec, square(64, 64))
    truth = [0.68, 0.32, 0.265, 0.69, 0.15, 0.06, 0.3127, 0.329, 0.0001, 1000, 1000, 400]
    assert hdr10_of(decode(written)[0]) == pytest.approx(truth)

    # A bare stream has only what the encoder put in it.
    with av.open(rewrite(written, tmp_path / "c.mkv", "hevc")) as movie, av.open(tmp_path / "c.hevc", "w") as bare:
        packet = next(movie.demux(video=0))
        packet.stream = bare.add_stream_from_template(packet.stream, opaque=True)
        bare.mux(packet)
    assert hdr10_of(decode(tmp_path / "c.hevc")[0]) == pytest.approx(truth)
    assert not caplog.text


def test_a_container_that_cannot_hold_hdr10_data_draws_a_warning(tmp_path, caplog):
    rewrite(write_hdr10(tmp_path / "a.mp4"), tmp_path / "b.avi")
    assert all(word in caplog.text for word in ("mastering display", "MaxCLL", "colour tags"))


@pytest.mark.parametrize("out", ["b.mp4", "b.mov", "b.mkv", "b.webm"])
def test_a_360_degree_projection_is_kept(tmp_path, caplog, out):
    facts = {"Spherical": "true", "Stitched": "true", "StitchingSoftware": "none", "ProjectionType": "equirectangular"}
    xml = "".join(f"<GSpherical:{name}>{value}</GSpherical:{name}>" for name, value in facts.items())
    content = b"uuid" + bytes.fromhex("ffcc8263f8554a938814587a02521fdd") + xml.encode()
    source = write_frames(tmp_path / "a.mp4", grey_frames(2), "libx264")
    source.write_bytes(source.read_bytes() + struct.pack(">I", 4 + len(content)) + content)
    projection = side_data(decode(source)[0], SideData.SPHERICAL)
    assert projection
    assert side_data(decode(rewrite(source, tmp_path / out))[0], SideData.SPHERICAL) == projection
    assert not caplog.text


@pytest.mark.parametrize("codec", ["h264", "hevc"])
def test_patched_frames_keep_their_closed_captions(tmp_path, codec):
    encoder = av.CodecContext.create("libx264", "w")
    encoder.width = encoder.height = 32
    encoder.pix_fmt = "yuv420p"
    encoder.options = {"g": "1"}
    packets = [packet for frame in [*grey_frames(3), None] for packet in encoder.encode(frame)]
    captions = [b"\xfc" + letters for letters in (b"ab", b"cd", b"ef")]
    start_of_slice = b"\0\0\1\x65"
    with (tmp_path / "a.h264").open("wb") as file:
        for packet, caption in zip(packets, captions, strict=True):
            message = b"\xb5\0\x31GA94\3\x41\xff" + caption + b"\xff"
            unit = b"\0\0\1\6\4" + bytes([len(message)]) + message + b"\x80"
            file.write(bytes(packet).replace(start_of_slice, unit + start_of_slice, 1))
    written = rewrite(tmp_path / "a.h264", tmp_path / "b.mp4", codec, square(32, 32, 4, 4), patched=[2])
    assert [bytes(frame.side_data["A53_CC"]) for frame in decode(written)] == captions
