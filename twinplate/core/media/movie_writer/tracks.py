"""Tracks that pass from a source into an export: as their own packets, or converted for the new container."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from typing import Protocol, cast

import av
import av.filter
from av.container import OutputContainer
from av.stream import Stream
from av.subtitles.stream import SubtitleStream
from av.video.frame import PictureType

from twinplate.core.media.encoders import ENCODERS, MATROSKA, QUICKTIME, Samples, options_for, pixel_format_for
from twinplate.core.media.movie.decoding import codec_of, display_matrix_of, fraction, is_cover, is_quicktime
from twinplate.core.media.movie.frames import COLOUR_TAGS, depth_of, has_alpha
from twinplate.core.media.movie.index import LONGEST_LEAD_IN
from twinplate.core.media.movie_writer.timing import Span

_USUAL_LAYOUTS = {1: "mono", 2: "stereo", 3: "3.0", 4: "quad", 5: "5.0", 6: "5.1", 7: "6.1", 8: "7.1"}
_OPUS_RATE = 48_000
_SMALLEST_GAP = 0.02
"""Seconds. A smaller jump in the time stamps of sound is taken for rounding, and is not filled with silence."""


class Track(Protocol):
    stream: Stream
    """In the export."""

    def convey(self, packet: av.Packet) -> list[av.Packet]:
        """From a packet of the source to packets of the export. An empty packet ends the track."""


def interval_of(packet: av.Packet) -> tuple[Fraction, Fraction]:
    """When a packet starts and ends, in seconds."""
    tick = fraction(packet.time_base)
    start = (packet.dts or 0 if packet.pts is None else packet.pts) * tick
    return start, start + (packet.duration or 0) * tick


def is_needed(packet: av.Packet, span: Span) -> bool:
    """Whether a packet of sound is heard in the span, or primes the decoder for it."""
    return bool(span._replace(start=span.start - LONGEST_LEAD_IN).overlap(*interval_of(packet)))


def move(packet: av.Packet, seconds: Fraction) -> None:
    ticks = round(seconds / fraction(packet.time_base))
    packet.pts = None if packet.pts is None else packet.pts + ticks
    packet.dts = None if packet.dts is None else packet.dts + ticks


def _fit(packet: av.Packet, span: Span) -> bool:
    """Cut a packet's time to the span, and say whether any of it is left."""
    if not (packet.size and (overlap := span.overlap(*interval_of(packet)))):
        return False
    start, end = (round(time / fraction(packet.time_base)) for time in overlap)
    packet.pts = packet.dts = start
    packet.duration = end - start
    return True


def copy_of(stream: Stream, output: OutputContainer) -> Stream:
    copy = output.add_stream_from_template(stream, opaque=True)
    same_family = output.format.name in QUICKTIME and is_quicktime(stream.container)
    if same_family and isinstance(copy, av.VideoStream) and stream.codec_context and not is_cover(stream):
        copy.codec_context.codec_tag = stream.codec_context.codec_tag  # Apple's players go by it.
    return copy


class CopiedEvents:
    """Packets that each stand alone: subtitles, data, and frames that are coded one by one."""

    def __init__(self, stream: Stream, output: OutputContainer, span: Span) -> None:
        self.stream = copy_of(stream, output)
        self._span = span

    def convey(self, packet: av.Packet) -> list[av.Packet]:
        return [packet] if _fit(packet, self._span) else []


class CopiedWhole:
    """Every packet of a track, for frames that depend on each other."""

    def __init__(self, stream: Stream, output: OutputContainer, span: Span) -> None:
        self.stream = copy_of(stream, output)
        self._span = span

    def convey(self, packet: av.Packet) -> list[av.Packet]:
        move(packet, -self._span.start)
        return [packet] if packet.size else []


class CopiedSound:
    """Packets from before the span come too, at negative times. A player decodes them, and does not play them."""

    def __init__(self, stream: av.AudioStream, output: OutputContainer, span: Span, first: av.Packet | None) -> None:
        """`first` is the first packet that the span needs."""
        self.stream = copy_of(stream, output)
        self._span = span
        start, _ = interval_of(first) if first else (span.start, span.start)
        if output.format.name in MATROSKA and self.stream.codec_context and start < span.start:
            # Matroska has no negative times, but it can say how much of a track to pass over.
            self.stream.codec_context.initial_padding = round((span.start - start) * stream.codec_context.rate)

    def convey(self, packet: av.Packet) -> list[av.Packet]:
        if not (packet.size and is_needed(packet, self._span)):
            return []
        start, end = interval_of(packet)
        if self._span.end is not None and end > self._span.end:
            packet.duration = max(1, round((self._span.end - start) / fraction(packet.time_base)))
        move(packet, -self._span.start)
        return [packet]


class EncodedSound:
    """Decoded, cut to the span at the very sample, led by silence if it starts late, and encoded.

    Its packets must be timed in samples.
    """

    def __init__(self, stream: av.AudioStream, output: OutputContainer, span: Span, codec: str) -> None:
        decoder = stream.codec_context
        decoder.pkt_timebase = Fraction(1, decoder.rate)
        layout = decoder.layout.name
        if codec != codec_of(stream) and not codec.startswith("pcm_"):
            layout = _USUAL_LAYOUTS.get(decoder.channels, layout)
        rate = _OPUS_RATE if codec == "libopus" else decoder.rate
        self.stream: Stream = output.add_stream(codec, rate=rate, layout=layout)
        self._span = span
        self._graph: av.filter.Graph | None = None

    def convey(self, packet: av.Packet) -> list[av.Packet]:
        assert isinstance(self.stream, av.AudioStream)
        if packet.size and not is_needed(packet, self._span):
            return []
        move(packet, -self._span.start)
        encoded = [one for frame in self._cut(packet) for one in self.stream.encode(frame)]
        return encoded if packet.size else encoded + self.stream.encode(None)

    def _graph_for(self, frame: av.AudioFrame) -> av.filter.Graph:
        graph = av.filter.Graph()
        stages = [graph.add_abuffer(frame)]
        stages.append(graph.add("aresample", f"first_pts=0:min_comp=0:min_hard_comp={_SMALLEST_GAP}"))
        if self._span.end is not None:
            stages.append(graph.add("atrim", f"end_sample={round((self._span.end - self._span.start) * frame.rate)}"))
        graph.link_nodes(*stages, graph.add("abuffersink")).configure()
        return graph

    def _cut(self, packet: av.Packet) -> Iterator[av.AudioFrame]:
        frames = []
        with suppress(av.InvalidDataError):  # A gap is better than no export.
            frames = packet.decode()
        for frame in frames if packet.size else [*frames, None]:
            if frame and not self._graph:
                self._graph = self._graph_for(frame)
            with suppress(av.BlockingIOError, av.EOFError):
                if self._graph:
                    self._graph.push(frame)
                while self._graph:
                    yield cast(av.AudioFrame, self._graph.pull())


class EncodedSubtitles:
    """Text, in the form that the new container has for it."""

    def __init__(self, stream: SubtitleStream, output: OutputContainer, span: Span, codec: str) -> None:
        self._decoder = stream.codec_context
        self._decoder.open(strict=False)
        self.stream: Stream = output.add_stream(codec, time_base=stream.time_base)
        assert isinstance(self.stream, SubtitleStream)
        self._encoder = self.stream.codec_context
        self._encoder.subtitle_header = self._decoder.subtitle_header
        self._span = span

    def convey(self, packet: av.Packet) -> list[av.Packet]:
        if not (_fit(packet, self._span) and (subtitle := self._decoder.decode2(packet))):
            return []
        encoded = self._encoder.encode_subtitle(subtitle)
        encoded.time_base = packet.time_base
        encoded.pts = encoded.dts = packet.pts
        encoded.duration = packet.duration
        return [encoded]


class EncodedVideo:
    """A further video track that cannot be copied, or cannot be cut between its packets."""

    def __init__(self, stream: av.VideoStream, output: OutputContainer, span: Span, codec: str) -> None:
        decoder = stream.codec_context
        native = decoder.format or av.VideoFormat("yuv420p")
        channels = 4 if has_alpha(native) else len(native.components)
        samples = Samples(native, (decoder.width, decoder.height), channels, depth_of(native))
        pixel_format = pixel_format_for(codec, samples)
        options = options_for(codec, pixel_format, None)
        rate = stream.average_rate or stream.guessed_rate or None
        self.stream: Stream = output.add_stream(ENCODERS[codec].name, rate, options, time_base=stream.time_base)
        assert isinstance(self.stream, av.VideoStream)
        encoder = self.stream.codec_context
        for name in ("width", "height", "sample_aspect_ratio", "field_order", *COLOUR_TAGS.values()):
            setattr(encoder, name, getattr(decoder, name))
        encoder.pix_fmt = pixel_format
        self.stream.set_display_matrix(display_matrix_of(stream) or None)
        self._span = span

    def convey(self, packet: av.Packet) -> list[av.Packet]:
        assert isinstance(self.stream, av.VideoStream)
        if (
            packet.size
            and self._span.end is not None
            and (packet.dts or 0) * fraction(packet.time_base) >= self._span.end
        ):
            return []
        encoded = []
        for frame in packet.decode():
            tick = fraction(frame.time_base)
            start = (frame.pts or 0) * tick
            if overlap := self._span.overlap(start, start + frame.duration * tick):
                frame.pts, end = (round(time / tick) for time in overlap)
                frame.duration = end - frame.pts
                frame.pict_type = PictureType.NONE
                encoded += self.stream.encode(frame)
        return encoded if packet.size else encoded + self.stream.encode(None)
