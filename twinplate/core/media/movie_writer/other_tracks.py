"""Carrying every track of a movie but its picture into an export, each in the best way that the container allows."""

import io
import mimetypes
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path

import av
from av.container import InputContainer, OutputContainer
from av.stream import Discard, Stream
from av.subtitles.stream import SubtitleStream

from twinplate.core.errors import notices
from twinplate.core.media.movie.decoding import codec_of, is_cover, is_quicktime, open_movie
from twinplate.core.media.movie_writer import tracks
from twinplate.core.media.movie_writer.encoders import CONTAINERS, QUICKTIME
from twinplate.core.media.movie_writer.metadata import is_timecode_track, lasting_tags
from twinplate.core.media.movie_writer.sound import CopiedSound, EncodedSound
from twinplate.core.media.movie_writer.subtitles import EncodedSubtitles
from twinplate.core.media.movie_writer.timing import TimeSpan
from twinplate.core.media.movie_writer.tracks import Track, interval_of

_SOUND_CODECS = {"mov": "pcm_s24le", "matroska": "pcm_s24le", "avi": "pcm_s24le", "mp4": "aac", "webm": "libopus"}
_SUBTITLE_CODECS = {"mov": "mov_text", "mp4": "mov_text", "matroska": "srt", "webm": "webvtt"}
_MP4_COVER_CODECS = ("mjpeg", "png", "bmp")
_BROADCAST_CAPTIONS = "eia_608"
"""Its packets are letters as they are typed, and not lines with times."""
_COVER_SUFFIXES = {"mjpeg": ".jpg"}
"""Where it is not the codec's name."""
_LARGEST_STEP_BACK = Fraction(1, 10)
"""Seconds. A longer one in the time stamps of sound is where two recordings were joined."""


def _is_rebuilt(stream: Stream) -> bool:
    """QuickTime's timecode and chapters are tracks, which the muxer makes anew. Its demuxer mutes the latter."""
    return is_timecode_track(stream) or (is_quicktime(stream.container) and stream.discard == Discard.all)


def _description(stream: Stream) -> str:
    if stream.type == "attachment":
        return f"the attachment {stream.name}"
    return "the cover art" if is_cover(stream) else f"{stream.type} track {stream.index + 1}"


def _can_copy(stream: Stream, first: av.Packet | None, muxer: str) -> bool:
    """Muxers accept more than they can write, so this writes the start of the track and reads it back."""
    if stream.type == "data" and not (stream.name and muxer in QUICKTIME and is_quicktime(stream.container)):
        return False  # FFmpeg would write it with no description, or with a false one.
    if codec_of(stream) == "vorbis" and muxer in QUICKTIME:
        return False  # No standard puts it there, and it cannot be cut in step.
    memory = io.BytesIO()
    try:
        with av.open(memory, "w", muxer) as trial:
            copy = tracks.copy_of(stream, trial)
            trial.start_encoding()
            if first:
                packet = av.Packet(bytes(first))
                packet.stream = copy
                packet.pts = packet.dts = 0
                packet.duration = first.duration
                packet.time_base = first.time_base
                packet.is_keyframe = True
                trial.mux(packet)
        if not first:
            return True
        with av.open(io.BytesIO(memory.getvalue()), "r") as written:
            return [(one.type, codec_of(one)) for one in written.streams[:1]] == [(stream.type, codec_of(stream))]
    except av.FFmpegError, ValueError:
        return False


class OtherTracks:
    """`path` is the name that the export will have."""

    def __init__(self, old: InputContainer, output: OutputContainer, path: Path, span: TimeSpan) -> None:
        self._old = old
        self._output = output
        self._muxer = output.format.name
        self._path = path
        self._span = span
        self._tracks: dict[int, Track] = {}
        self._packets = self._in_order()
        self.left_out: list[str] = []
        """In words, what the container cannot hold."""

    def add(self, stream: Stream) -> None:
        if _is_rebuilt(stream):
            return
        if self._muxer == "matroska" and (stream.type == "attachment" or is_cover(stream)):
            self._attach(stream)
        elif track := self._track_for(stream):
            track.stream.metadata.update(lasting_tags(stream.metadata))
            track.stream.disposition = stream.disposition
            self._tracks[stream.index] = track
        else:
            self.left_out.append(_description(stream))

    def write(self, until: Fraction | None = None) -> None:
        """Up to a time of the source, so that the tracks interleave with the picture; with None, all the rest."""
        for packet in self._packets:
            time, _ = interval_of(packet)
            track = self._tracks[packet.stream_index]
            for conveyed in track.convey(packet):
                conveyed.stream = track.stream
                self._output.mux(conveyed)
            if until is not None and time >= until:
                return

    def _in_order(self) -> Iterator[av.Packet]:
        """The tracks' packets. Sound runs on where its clock goes back, as the picture does."""
        offsets = dict.fromkeys(self._tracks, Fraction(0))
        ends: dict[int, Fraction] = {}
        for packet in self._old.demux(*self._tracks) if self._tracks else ():
            index = packet.stream_index
            if packet.pts is not None and isinstance(packet.stream, av.AudioStream):
                packet.rescale_ts(av.AVRational(1, packet.stream.codec_context.rate))  # AVI's tick is a whole packet.
                start, end = interval_of(packet)
                if start < ends.get(index, start) - _LARGEST_STEP_BACK:
                    offsets[index] += ends[index] - start
                ends[index] = end
                tracks.move(packet, offsets[index])
            yield packet

    def _first_packet(self, stream: Stream) -> av.Packet | None:
        """Of those that the span may need."""
        with open_movie(self._old.name) as container:
            packets = (packet for packet in container.demux(stream.index) if packet.size)
            return next(
                (packet for packet in packets if is_cover(stream) or tracks.is_needed(packet, self._span)), None
            )

    def _attach(self, stream: Stream) -> None:
        """Matroska holds cover art as an attachment."""
        if not is_cover(stream):
            self._output.add_stream_from_template(stream)
        elif picture := self._first_packet(stream):
            codec = codec_of(stream)
            name = stream.metadata.get("filename", "cover" + _COVER_SUFFIXES.get(codec, f".{codec}"))
            kind = stream.metadata.get("mimetype") or mimetypes.guess_type(name)[0] or "application/octet-stream"
            self._output.add_attachment(name, kind, bytes(picture))

    def _track_for(self, stream: Stream) -> Track | None:
        if stream.type == "attachment" or (stream.type != "data" and not stream.codec_context):
            return None
        if is_cover(stream):
            holds = self._muxer == "mp4" and codec_of(stream) in _MP4_COVER_CODECS
            return tracks.CopiedWhole(stream, self._output, TimeSpan(Fraction(0))) if holds else None
        first = self._first_packet(stream)
        can_copy = _can_copy(stream, first, self._muxer)
        if isinstance(stream, av.AudioStream):
            return self._sound(stream, first, can_copy=can_copy)
        if isinstance(stream, av.VideoStream):
            return self._video(stream, can_copy=can_copy)
        if can_copy:
            return tracks.CopiedEvents(stream, self._output, self._span)
        return self._converted_subtitles(stream) if isinstance(stream, SubtitleStream) else None

    def _converted_subtitles(self, stream: SubtitleStream) -> Track | None:
        is_text = stream.codec_context.codec.text_sub and codec_of(stream) != _BROADCAST_CAPTIONS
        if is_text and self._muxer in _SUBTITLE_CODECS:
            return EncodedSubtitles(stream, self._output, self._span, _SUBTITLE_CODECS[self._muxer])
        return None

    def _sound(self, stream: av.AudioStream, first: av.Packet | None, *, can_copy: bool) -> Track | None:
        if self._muxer not in _SOUND_CODECS or not stream.codec_context.rate:
            return None
        codec = codec_of(stream)
        lead = interval_of(first)[0] - self._span.start if first else 0
        is_plain = codec.startswith("pcm_")
        if self._muxer == "avi":  # Its sound starts with its picture, and it cannot mark a codec's lead-in.
            can_keep_packets = lead == 0 and self._span.is_whole and self._old.format.name == "avi"
        else:
            can_keep_packets = not is_plain or (lead >= 0 and self._span.is_whole)
        if can_copy and can_keep_packets:
            return CopiedSound(stream, self._output, self._span, first)
        if not (can_copy and is_plain):
            codec = _SOUND_CODECS[self._muxer]
            notices.warning(f"{self._path} cannot hold {codec_of(stream)} sound as it is, so that becomes {codec}.")
        return EncodedSound(stream, self._output, self._span, codec)

    def _video(self, stream: av.VideoStream, *, can_copy: bool) -> Track | None:
        if self._muxer == "mjpeg":
            return None
        codecs = CONTAINERS[self._path.suffix.lower()].codecs
        if self._muxer == "avi" and not (self._old.format.name == "avi" and self._span.is_whole):
            return tracks.EncodedVideo(stream, self._output, self._span, codecs[0])  # It cannot time reordered frames.
        if can_copy and self._span.is_whole:
            return tracks.CopiedWhole(stream, self._output, self._span)
        if can_copy and stream.codec_context.codec.intra_only:
            return tracks.CopiedEvents(stream, self._output, self._span)
        codec = codec_of(stream) if codec_of(stream) in codecs else codecs[0]
        return tracks.EncodedVideo(stream, self._output, self._span, codec)
