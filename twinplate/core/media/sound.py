"""Carrying a movie's sound and subtitles into an export."""

from __future__ import annotations

import math
import re
from fractions import Fraction
from typing import Any

import av
import av.container

from twinplate.core.errors import notices


def _can_copy(track: Any, source: av.container.InputContainer, output: av.container.OutputContainer) -> bool:
    codec = track.codec_context.codec.canonical_name
    muxer = output.format.name
    if codec.startswith("pcm_") and muxer == "mp4" and track.codec_context.layout.name.endswith("channels"):
        return False  # It must know which channel is which.
    # AVI cannot mark a codec's lead-in, and would delay the picture to make room for it.
    return codec in output.supported_codecs and (
        codec.startswith("pcm_") or muxer != "avi" or source.format.name == "avi"
    )


class Sound:
    """Copies every sound and subtitle track between two times, packet for packet where the new container allows."""

    def __init__(
        self,
        source: av.container.InputContainer,
        output: av.container.OutputContainer,
        start: Fraction | None,
        end: Fraction | None,
    ) -> None:
        self._output = output
        self._start = start
        self._end = end
        self._copies: dict[int, Any] = {}
        self._encoded: set[int] = set()
        tracks: list[Any] = [
            track for track in (*source.streams.audio, *source.streams.subtitles) if track.codec_context
        ]
        for track in tracks:
            had = track.codec_context.codec.canonical_name
            if _can_copy(track, source, output):
                self._copies[track.index] = output.add_stream_from_template(track)
            elif isinstance(track, av.AudioStream) and output.format.name != "mjpeg":
                codec = {"webm": "libopus", "mp4": "aac"}.get(output.format.name, "pcm_s24le")
                rate = 48000 if codec == "libopus" else track.codec_context.rate
                layout = {1: "mono", 2: "stereo", 6: "5.1", 8: "7.1"}.get(
                    track.codec_context.channels, track.codec_context.layout.name
                )
                self._copies[track.index] = output.add_stream(codec, rate=rate, layout=layout)
                self._encoded.add(track.index)
                notices.warning(f"The new container cannot hold {had} sound, so it becomes {codec}.")
            else:
                notices.warning(f"The new container cannot hold the {track.type} track, so it is left out.")
                continue
            self._copies[track.index].metadata.update(track.metadata)
        tracks = [track for track in tracks if track.index in self._copies]
        self._packets = (self._trimmed(packet) for packet in source.demux(tracks) if packet.size) if tracks else ()

    def _trimmed(self, packet: av.Packet) -> av.Packet:
        """Uncompressed sound is cut at the very sample. Other codecs can only be cut between packets."""
        track: Any = packet.stream
        bits = re.fullmatch(r"pcm_[suf](\d+)([lb]e)?", track.codec_context.name)
        if not (bits and isinstance(track, av.AudioStream)) or packet.pts is None:
            return packet
        size = int(bits[1]) // 8 * track.codec_context.channels
        time = packet.pts * packet.time_base
        count = packet.size // size
        rate = track.codec_context.rate
        first = max(0, round((self._start - time) * rate)) if self._start else 0
        last = min(count, round((self._end - time) * rate)) if self._end else count
        if last - first == count or last <= first:
            return packet
        part = av.Packet(bytes(packet)[first * size : last * size])
        part.stream = track
        part.time_base = packet.time_base
        part.is_keyframe = True
        part.pts = part.dts = math.ceil(max(time, self._start or time) / packet.time_base)
        part.duration = round(Fraction(last - first, rate) / packet.time_base)
        return part

    def copy(self, until: Fraction | None = None) -> None:
        """Write up to a time of the source, so that sound and picture interleave; with None, all the rest."""
        for packet in self._packets:
            time = (packet.pts or 0) * packet.time_base
            late = self._end is not None and time >= self._end
            early = self._start is not None and time < self._start
            if not (late or early):
                self._write(packet)
            if until is not None and time >= until:
                return
        if until is None:
            for index in self._encoded:
                self._output.mux(self._copies[index].encode(None))

    def _write(self, packet: av.Packet) -> None:
        copy = self._copies[index := packet.stream_index]
        if packet.pts is not None and self._start:
            packet.pts = packet.dts = packet.pts - round(self._start / packet.time_base)
        if index in self._encoded:
            for frame in packet.decode():
                self._output.mux(copy.encode(frame))
        else:
            packet.stream = copy
            self._output.mux(packet)
