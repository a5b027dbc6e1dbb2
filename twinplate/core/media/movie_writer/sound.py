"""Carrying sound into an export, in step with the picture."""

from contextlib import suppress
from fractions import Fraction
from typing import cast

import av
import av.filter
from av.container import OutputContainer
from av.stream import Stream

from twinplate.core.media.movie.decoding import codec_of, fraction
from twinplate.core.media.movie_writer.encoders import MATROSKA
from twinplate.core.media.movie_writer.timing import TimeSpan
from twinplate.core.media.movie_writer.tracks import copy_of, interval_of, is_needed, move

_USUAL_LAYOUTS = {1: "mono", 2: "stereo", 3: "3.0", 4: "quad", 5: "5.0", 6: "5.1", 7: "6.1", 8: "7.1"}
_OPUS_RATE = 48_000
_OPUS_UNMAPPED = "255"
_SMALLEST_GAP = 0.02
"""Seconds. A smaller jump in the time stamps of sound is taken for rounding, and is not filled with silence."""


class CopiedSound:
    """Packets from before the span come too, at negative times. A player decodes them, and does not play them."""

    def __init__(
        self, stream: av.AudioStream, output: OutputContainer, span: TimeSpan, first: av.Packet | None
    ) -> None:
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

    def __init__(self, stream: av.AudioStream, output: OutputContainer, span: TimeSpan, codec: str) -> None:
        decoder = stream.codec_context
        decoder.pkt_timebase = Fraction(1, decoder.rate)
        layout = decoder.layout.name
        if codec != codec_of(stream) and not codec.startswith("pcm_"):
            layout = _USUAL_LAYOUTS.get(decoder.channels, layout)
        rate = _OPUS_RATE if codec == "libopus" else decoder.rate
        is_unmapped_opus = codec == "libopus" and decoder.channels not in _USUAL_LAYOUTS
        options = {"mapping_family": _OPUS_UNMAPPED} if is_unmapped_opus else {}
        self.stream: Stream = output.add_stream(codec, rate, options, layout=layout)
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

    def _cut(self, packet: av.Packet) -> list[av.AudioFrame]:
        frames = []
        with suppress(av.InvalidDataError):  # A damaged packet becomes silence, as it does in a player.
            frames = packet.decode()
        if frames and not self._graph:
            self._graph = self._graph_for(frames[0])
        if not self._graph:
            return []
        cut = []
        with suppress(av.BlockingIOError, av.EOFError):  # It wants more, or it has reached the end of the span.
            for frame in frames:
                self._graph.push(frame)
            if not packet.size:
                self._graph.push(None)
            while True:
                cut.append(cast(av.AudioFrame, self._graph.pull()))
        return cut
