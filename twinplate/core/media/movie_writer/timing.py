"""When each frame of an export is shown, and which part of the source's time it covers."""

from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

from twinplate.core.media.movie.reader import Movie

STILLS_FPS = Fraction(24)
_FINEST_AVI_DIVISION = 16
"""Into how many ticks an AVI's frame may be divided, to follow a varying rate."""
_FEWEST_TICKS_A_SECOND = 1000


class TimeSpan(NamedTuple):
    """In seconds, on the source's clock."""

    start: Fraction
    """What becomes time 0."""
    end: Fraction | None = None
    """None where the export runs to the source's last frame, so that every track runs to its own end."""
    skips_start: bool = False

    @property
    def is_whole(self) -> bool:
        return self.end is None and not self.skips_start

    def overlap(self, start: Fraction, end: Fraction) -> tuple[Fraction, Fraction] | None:
        """The part of an interval that lies in the span, on the export's clock. An instant is an interval too."""
        is_before = start < self.start and end <= self.start
        if is_before or (self.end is not None and start >= self.end):
            return None
        last = end if self.end is None else min(end, self.end)
        return max(start, self.start) - self.start, last - self.start


class Timing(NamedTuple):
    rate: Fraction
    time_base: Fraction
    starts: list[int]
    """Of each frame, in `time_base`."""
    ends: list[int]
    span: TimeSpan


def _ticks(source: Movie, frames: Sequence[int], start: Fraction, time_base: Fraction) -> tuple[list[int], list[int]]:
    """Starts and ends. They are counted from the first frame, so that rounding keeps a constant rate constant."""
    first = source.time(frames[0])
    lead = round((first - start) / time_base)
    starts = [lead + round((source.time(frame) - first) / time_base) for frame in frames]
    ends = [lead + round((source.time(frame + 1) - first) / time_base) for frame in frames]
    return starts, ends


def _for_avi(source: Movie, frames: Sequence[int], span: TimeSpan) -> Timing:
    """AVI has a rate and no time stamps. It starts with its picture, and holds a frame by leaving ticks empty."""
    span = span._replace(start=source.time(frames[0]))
    for division in range(1, _FINEST_AVI_DIVISION + 1):
        rate = division * source.index.rate
        starts, _ = _ticks(source, frames, span.start, 1 / rate)
        if len(set(starts)) == len(starts):
            break
    for position in range(1, len(starts)):
        starts[position] = max(starts[position], starts[position - 1] + 1)
    return Timing(rate, 1 / rate, starts, [start + 1 for start in starts], span)


def timing_of(source: Movie | None, frames: Sequence[int], muxer: str) -> Timing:
    """`frames` are the source's numbers of those that are written."""
    if not source:
        starts = [frame - frames[0] for frame in frames]
        return Timing(STILLS_FPS, 1 / STILLS_FPS, starts, [start + 1 for start in starts], TimeSpan(Fraction(0)))
    index = source.index
    skips_start = frames[0] > source.frames[0]
    span = TimeSpan(
        start=source.time(frames[0]) if skips_start else index.origin,
        end=source.time(frames[-1] + 1) if frames[-1] < source.frames[-1] else None,
        skips_start=skips_start,
    )
    if muxer == "avi":
        return _for_avi(source, frames, span)
    time_base = index.time_base
    if index.is_rounded:
        ticks = index.rate.numerator
        time_base = Fraction(1, ticks if ticks >= _FEWEST_TICKS_A_SECOND else ticks * _FEWEST_TICKS_A_SECOND)
    return Timing(index.rate, time_base, *_ticks(source, frames, span.start, time_base), span)
