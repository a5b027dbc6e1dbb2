"""Converting subtitles to the form that a new container has for text."""

from typing import NamedTuple

import av
import av.filter
from av.container import OutputContainer
from av.stream import Stream
from av.subtitles.stream import SubtitleStream
from av.subtitles.subtitle import AssSubtitle, SubtitleSet

from twinplate.core.media.movie_writer.timing import TimeSpan
from twinplate.core.media.movie_writer.tracks import fit

_ONE_AT_A_TIME = "mov_text"
_FIELDS_BEFORE_TEXT = 8
"""In a line of ASS, which is what FFmpeg decodes all text into."""
_LINE_BREAK = rb"\N"


class _Line(NamedTuple):
    """Its times are in the track's time base."""

    start: int
    end: int
    ass: bytes


class EncodedSubtitles:
    def __init__(self, stream: SubtitleStream, output: OutputContainer, span: TimeSpan, codec: str) -> None:
        self._decoder = stream.codec_context
        self._decoder.open(strict=False)
        self.stream: Stream = output.add_stream(codec, time_base=stream.time_base)
        assert isinstance(self.stream, SubtitleStream)
        self._encoder = self.stream.codec_context
        self._encoder.subtitle_header = self._decoder.subtitle_header
        self._time_base = stream.time_base
        self._span = span
        self._joins_lines = codec == _ONE_AT_A_TIME
        self._showing: list[_Line] = []

    def convey(self, packet: av.Packet) -> list[av.Packet]:
        if not packet.size:
            return self._joined_until(max((line.end for line in self._showing), default=0))
        if not fit(packet, self._span):
            return []
        start = packet.pts or 0
        decoded = [one for one in self._decoder.decode(packet) if isinstance(one, AssSubtitle)]
        lines = [_Line(start, start + (packet.duration or 0), one.ass) for one in decoded]
        if not self._joins_lines:
            return [self._encoded(line) for line in lines]
        packets = self._joined_until(start)
        self._showing += lines
        return packets

    def _joined_until(self, time: int) -> list[av.Packet]:
        """QuickTime shows one subtitle at a time, so lines become one for as long as they overlap."""
        packets = []
        while self._showing and self._showing[0].start < time:
            first, *others = self._showing
            end = min(time, *(line.end for line in self._showing))
            texts = [line.ass.split(b",", _FIELDS_BEFORE_TEXT)[-1] for line in others]
            packets.append(self._encoded(_Line(first.start, end, _LINE_BREAK.join([first.ass, *texts]))))
            self._showing = [line._replace(start=end) for line in self._showing if line.end > end]
        return packets

    def _encoded(self, line: _Line) -> av.Packet:
        packet = self._encoder.encode_subtitle(SubtitleSet.create(line.ass, start=0, end=0))
        packet.time_base = self._time_base
        packet.pts = packet.dts = line.start
        packet.duration = line.end - line.start
        return packet
