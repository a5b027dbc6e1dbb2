"""Finding a movie's frames, their times and its key frames, without decoding it if that can be avoided."""

from dataclasses import dataclass, replace
from fractions import Fraction
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

import av
import numpy as np
from av.container import InputContainer

from twinplate.core.errors import Fault, notices
from twinplate.core.media.clip import check_length
from twinplate.core.media.movie import truncation
from twinplate.core.media.movie.decoding import (
    decode,
    first_view,
    fraction,
    is_key,
    is_quicktime,
    open_movie,
    picture_stream,
)

DEFAULT_RATE = Fraction(25)
"""Frames a second, for a stream that does not say."""
LONGEST_LEAD_IN = Fraction(1, 8)
"""Seconds of padding that a sound codec may need before its first true sample."""
_COARSEST_USUAL_TICK = Fraction(1, 1000)
"""Seconds. It is Matroska's, and stamps stay rounded to it when they pass into another container."""


@dataclass(frozen=True)
class Index:
    stamps: list[int]
    """When each frame is shown, and then when the last one ends, in `time_base`."""
    keys: list[int]
    """Stamps that decoding can start from. Empty if the file's cannot be trusted, so that frames are counted."""
    time_base: Fraction
    rate: Fraction
    """Frames a second, on average."""
    origin: Fraction
    """The time at which a player starts the movie, in seconds."""
    is_rounded: bool = False
    """Whether the rate is constant, and the stamps are uneven only because they were rounded."""

    def time(self, position: int) -> Fraction:
        """When a frame is shown, in seconds. The first is at position 0."""
        if self.is_rounded:
            return self.stamps[0] * self.time_base + position / self.rate
        return self.stamps[position] * self.time_base


class _Entry(NamedTuple):
    """A packet of the picture, without its data."""

    pts: int | None
    dts: int | None
    duration: int
    is_key: bool
    is_hidden: bool
    is_partial: bool


class _Scan(NamedTuple):
    entries: list[_Entry]
    last_packets: list[av.Packet]
    """Of the picture, from a key frame to the end, if the file does not state its length."""
    seconds: Fraction
    """Until the end of the longest track."""


def _scan(path: str, container: InputContainer) -> _Scan:
    picture = picture_stream(container)
    check_length(path, picture.frames)
    keeps_packets = not truncation.states_length(container)
    entries: list[_Entry] = []
    previous_group: list[av.Packet] = []
    group: list[av.Packet] = []
    ends = [0] * len(container.streams)
    # Only a stated length is checked against the other tracks, and QuickTime's is not checked.
    needs_all = truncation.states_length(container) and not is_quicktime(container)
    for packet in container.demux() if needs_all else container.demux(picture):
        track = packet.stream_index
        ends[track] = max(ends[track], (packet.pts or packet.dts or 0) + (packet.duration or 0))
        if track != picture.index or not packet.size:
            continue
        entry = _Entry(
            packet.pts, packet.dts, packet.duration or 0, is_key(packet), packet.is_discard, packet.is_corrupt
        )
        entries.append(entry)
        check_length(path, len(entries))
        if entry.is_key:
            previous_group = group
            group = []
        if keeps_packets:
            group.append(packet)
    is_open_group = any((packet.pts or 0) < (group[0].pts or 0) for packet in group)
    end = max(end * fraction(stream.time_base) for end, stream in zip(ends, container.streams, strict=True))
    start = Fraction(min(0, container.start_time or 0), av.time_base)
    return _Scan(entries, previous_group + group if is_open_group else group, end - start)


def _broken_frames(path: str, container: InputContainer, scan: _Scan, period: Fraction) -> int:
    """How many frames at the end cannot be trusted. A file that lacks some of what it lists is refused."""
    stream = picture_stream(container)
    stamps = sorted(entry.pts for entry in scan.entries if entry.pts is not None)
    gaps = np.diff(stamps).tolist()
    # The last frame may not say how long it lasts.
    longest_frame = max(period, max(gaps, default=0) * fraction(stream.time_base))
    truncation.check_stated_length(path, container, scan.seconds + longest_frame)
    reordered = stream.codec_context.reorder_depth  # So many frames may be shown after the last that was stored.
    is_broken = any(entry.is_partial for entry in scan.entries[-1:])
    if is_broken and truncation.states_length(container):
        raise Fault(f"{path} is cut short: it ends inside a frame.")
    if scan.last_packets and not is_broken:
        is_broken = truncation.lacks_last_frames(gaps, reordered)
        is_broken = is_broken or truncation.ends_inside_a_frame(path, container, scan.last_packets)
    return 1 + reordered if is_broken else 0


def _stamps_are_sound(entries: list[_Entry]) -> bool:
    """Whether each frame has its own, and the clock never goes back, as it does where recordings were joined."""
    shown = [entry.pts for entry in entries if not entry.is_hidden]
    decoded = [entry.dts for entry in entries if entry.dts is not None and not entry.is_hidden]
    return None not in shown and len(set(shown)) == len(shown) and decoded == sorted(decoded)


def _from_packets(entries: list[_Entry], first: int, step: int) -> tuple[list[int], list[int]]:
    """Stamps and keys. Packets outnumber frames where a movie was cut inside a group of pictures."""
    durations = {entry.pts: entry.duration for entry in entries if entry.pts is not None and not entry.is_hidden}
    stamps = sorted(stamp for stamp in durations if stamp >= first)
    if not stamps:
        return [first], []
    keys = sorted(entry.pts for entry in entries if entry.is_key and entry.pts is not None)
    return [*stamps, stamps[-1] + (durations[stamps[-1]] or step)], keys or stamps[:1]


def _with_constant_rate(index: Index, rates: list[Fraction]) -> Index:
    """With the first of these rates that explains every stamp but for rounding, if any does."""
    elapsed = np.subtract(index.stamps[:-1], index.stamps[0])
    tolerance = max(1, _COARSEST_USUAL_TICK / index.time_base)
    for rate in filter(None, rates if len(elapsed) > 1 else []):
        period = 1 / rate / index.time_base
        error = np.abs(elapsed - float(period) * np.arange(len(elapsed))).max()
        if error < tolerance:
            return replace(index, rate=rate, is_rounded=bool(error) or period.denominator > 1)
    return index


def _origin(container: InputContainer, picture: Fraction) -> Fraction:
    """QuickTime and Matroska count from 0. The clock of a transport stream and its like starts anywhere."""
    if is_quicktime(container) or "matroska" in container.format.name:
        return min(picture, Fraction(0))
    tracks = [track for track in container.streams.audio if track.start_time is not None]
    sound = min(((track.start_time or 0) * fraction(track.time_base) for track in tracks), default=picture)
    return sound if sound < picture - LONGEST_LEAD_IN else picture


@lru_cache(maxsize=16)
def index_of(path: str, version: str) -> Index:
    """`version` changes whenever the file does."""
    truncation.check_stated_size(path)
    with open_movie(path) as container:
        stream = picture_stream(container)
        rates = [fraction(stream.guessed_rate), fraction(stream.average_rate)]
        rate = fraction(stream.average_rate or stream.guessed_rate) or DEFAULT_RATE
        period = 1 / (fraction(stream.guessed_rate) or rate)
        time_base = fraction(stream.time_base) or period
        is_shuffled = container.format.name == "avi" and stream.codec_context.has_b_frames
        scan = _scan(path, container)
        broken = _broken_frames(path, container, scan, period)
    step = max(1, round(period / time_base))
    with open_movie(path) as container:
        frames = map(first_view, decode(container))
        opening = list(islice(frames, 1))
        if opening and opening[0].interlaced_frame:
            opening += islice(frames, 1)
        first = opening[0].pts or 0 if opening and not is_shuffled else 0
        stamps, keys = _from_packets(scan.entries if opening else [], first, step)
        is_packet_a_field = any(frame.pts != stamp for frame, stamp in zip(opening[1:], stamps[1:], strict=False))
        if is_shuffled or is_packet_a_field or not _stamps_are_sound(scan.entries):
            count = len(opening) + sum(1 for _ in frames)
            stamps = [first + round(position * period / time_base) for position in range(count + 1)]
            keys = []
        origin = _origin(container, stamps[0] * time_base)
    if broken:
        stamps = stamps[:-broken] or [first]
        notices.warning(f"{path} is cut short, so it is read only as far as frame {len(stamps) - 1}.")
    return _with_constant_rate(Index(stamps, keys, time_base, rate, origin), rates)
