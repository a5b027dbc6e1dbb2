"""Carrying a movie's sound and timecode into an export."""

from __future__ import annotations

import re
from fractions import Fraction

import av
import av.container

from twinplate.core.errors import notices


class Sound:
    """Copies every sound track between two times, packet for packet where the new container allows."""

    def __init__(
        self,
        source: av.container.InputContainer,
        output: av.container.OutputContainer,
        start: Fraction | None,
        end: Fraction | None,
    ) -> None:
        self._output, self._start, self._end = output, start, end
        self._copies: dict[int, av.AudioStream] = {}
        self._encoded: set[int] = set()
        tracks = [track for track in source.streams.audio if track.codec_context]
        for track in tracks:
            if track.codec_context.codec.canonical_name in output.supported_codecs:
                copy = output.add_stream_from_template(track)
            else:
                codec = {"webm": "libopus", "mp4": "aac"}.get(output.format.name, "pcm_s24le")
                rate = 48000 if codec == "libopus" else track.rate
                layout = {1: "mono", 2: "stereo"}.get(track.channels, track.layout.name)
                copy = output.add_stream(codec, rate=rate, layout=layout)  # type: ignore[assignment]
                notices.warning(
                    f"The new container cannot hold {track.codec_context.name} sound, so it becomes {codec}."
                )
                self._encoded.add(track.index)
            copy.metadata.update(track.metadata)
            self._copies[track.index] = copy
        self._packets = (packet for packet in source.demux(tracks) if packet.size) if tracks else iter(())

    def copy(self, until: Fraction | None = None) -> None:
        """Write up to a time of the source, so that sound and picture interleave; with None, all the rest."""
        for packet in self._packets:
            time = (packet.pts or 0) * packet.time_base
            late, early = (self._end is not None and time >= self._end, self._start is not None and time < self._start)
            if not (late or early):
                self._write(packet)
            if until is not None and time >= until:
                return
        if until is None:
            for index in self._encoded:
                self._output.mux(self._copies[index].encode(None))

    def _write(self, packet: av.Packet) -> None:
        copy = self._copies[packet.stream.index]
        if packet.pts is not None and self._start:
            packet.pts = packet.dts = packet.pts - round(self._start / packet.time_base)
        if packet.stream.index in self._encoded:
            for frame in packet.decode():
                self._output.mux(copy.encode(frame))
        else:
            packet.stream = copy
            self._output.mux(packet)


def later_timecode(timecode: str, frames: int, fps: Fraction) -> str:
    """An SMPTE timecode so many frames on. A semicolon marks drop-frame counting."""
    if not (parts := re.fullmatch(r"(\d+):(\d+):(\d+)([:;.])(\d+)", timecode)):
        return timecode
    hours, minutes, seconds, frame = map(int, parts.group(1, 2, 3, 5))
    rate = round(fps)
    dropped = 0 if parts[4] == ":" else round(rate / 15)  # At the start of nine minutes in ten.
    minutes += 60 * hours
    count = (60 * minutes + seconds) * rate + frame - dropped * (minutes - minutes // 10) + frames
    tens, rest = divmod(count, 600 * rate - 9 * dropped)
    count += dropped * (9 * tens + max(rest - dropped, 0) // (60 * rate - dropped))
    seconds, frame = divmod(count, rate)
    return f"{seconds // 3600 % 24:02}:{seconds // 60 % 60:02}:{seconds % 60:02}{parts[4]}{frame:02}"
