"""A track on its way from a source into an export, and the ways for video and data."""

from fractions import Fraction
from typing import Protocol

import av
import av.filter
from av.container import OutputContainer
from av.stream import Stream
from av.video.frame import PictureType

from twinplate.core.media.movie.decoding import display_matrix_of, fraction, is_cover, is_quicktime
from twinplate.core.media.movie.frames import COLOUR_TAGS, depth_of, has_alpha
from twinplate.core.media.movie.index import LONGEST_LEAD_IN
from twinplate.core.media.movie_writer.encoders import ENCODERS, QUICKTIME, Samples, options_for, pixel_format_for
from twinplate.core.media.movie_writer.timing import TimeSpan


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


def is_needed(packet: av.Packet, span: TimeSpan) -> bool:
    """Whether a packet is played in the span, or comes just before it and may prime a decoder of sound."""
    return bool(span._replace(start=span.start - LONGEST_LEAD_IN).overlap(*interval_of(packet)))


def move(packet: av.Packet, seconds: Fraction) -> None:
    ticks = round(seconds / fraction(packet.time_base))
    packet.pts = None if packet.pts is None else packet.pts + ticks
    packet.dts = None if packet.dts is None else packet.dts + ticks


def fit(packet: av.Packet, span: TimeSpan) -> bool:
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

    def __init__(self, stream: Stream, output: OutputContainer, span: TimeSpan) -> None:
        self.stream = copy_of(stream, output)
        self._span = span

    def convey(self, packet: av.Packet) -> list[av.Packet]:
        return [packet] if fit(packet, self._span) else []


class CopiedWhole:
    """Every packet of a track, for frames that depend on each other."""

    def __init__(self, stream: Stream, output: OutputContainer, span: TimeSpan) -> None:
        self.stream = copy_of(stream, output)
        self._span = span

    def convey(self, packet: av.Packet) -> list[av.Packet]:
        move(packet, -self._span.start)
        return [packet] if packet.size else []


class EncodedVideo:
    """A further video track that cannot be copied, or cannot be cut between its packets."""

    def __init__(self, stream: av.VideoStream, output: OutputContainer, span: TimeSpan, codec: str) -> None:
        decoder = stream.codec_context
        native = decoder.format or av.VideoFormat("yuv420p")
        channels = 4 if has_alpha(native) else len(native.components)
        samples = Samples(native, (decoder.width, decoder.height), channels, depth_of(native))
        pixel_format = pixel_format_for(codec, output.format.name, samples)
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
