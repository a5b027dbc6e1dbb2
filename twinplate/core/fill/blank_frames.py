"""Black frames and flashes: pictures that show nothing, in a shot that does."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from twinplate.core.fill.pixels.analysis_window import AnalysisWindow
from twinplate.core.geometry import Box
from twinplate.core.media.coded import Pixels
from twinplate.core.media.pixels import Tone


class BlankFinding(NamedTuple):
    """Levels are of 8 bits."""

    probes: int = 192
    """About so many pixels along a picture's longer side tell whether it is flat."""
    block: int = 6
    """They are averaged in squares of this side, which takes the noise away."""
    fewest_blocks: int = 12
    """With fewer in view, there is no telling."""
    stray_percent: float = 2
    """So much at each end of the range may be a logo or a timecode."""
    flat_range: float = 6
    """Levels that the blocks of a flat picture span."""
    noise_range: float = 24
    """And its single pixels. More is a fine texture."""
    unlike_share: float = 0.25
    """So much of a neighbour must have another level. Otherwise both show one plain wall, with a sign hidden in one."""
    black: float = 32
    white: float = 190
    """Between these, a long run of flat pictures is a plain scene."""
    reach: int = 4
    """Frames. Motion can be followed across a gap of about twice this."""


TUNING = BlankFinding()


class Swatch(NamedTuple):
    """The 8-bit brightness of a sample of what is in view in a picture."""

    pixels: np.ndarray
    blocks: np.ndarray

    @classmethod
    def of(cls, picture: Pixels, hidden: np.ndarray, tone: Tone) -> Swatch:
        """Of a (height, width, channels) picture, less where (height, width) `hidden` is above 0."""
        step = max(hidden.shape) // TUNING.probes + 1
        grey = tone.grey(np.ascontiguousarray(picture[::step, ::step]))
        covered = hidden[::step, ::step] > 0
        window = AnalysisWindow.over(Box.of(grey.shape[::-1]), min(TUNING.block, *grey.shape))
        return cls(grey[~covered], window.reduced(grey)[~window.any_of(covered)])

    @property
    def is_telling(self) -> bool:
        return len(self.blocks) >= TUNING.fewest_blocks

    @property
    def is_flat(self) -> bool:
        return _range(self.blocks) <= TUNING.flat_range and _range(self.pixels) <= TUNING.noise_range


class Blank(Struct, frozen=True):
    stand_ins: tuple[int, ...]
    """The frames nearby that do show something, the nearest first."""


def _range(levels: np.ndarray) -> float:
    return float(np.ptp(np.percentile(levels, (TUNING.stray_percent, 100 - TUNING.stray_percent))))


def _outwards(frame: int, end: int) -> Iterator[int]:
    """Each frame within reach on the way to an end of the shot, and then ever fewer."""
    room = abs(end - frame)
    distance = 0
    while distance < room:
        distance = min(distance + 1 if distance < TUNING.reach else 2 * distance, room)
        yield frame + distance if end > frame else frame - distance


def blankness(swatch_of: Callable[[int], Swatch], frame: int, frames: range) -> Blank | None:
    """None for an ordinary picture, which is told without reading any other."""
    own = swatch_of(frame)
    if not (own.is_telling and own.is_flat):
        return None
    level = np.median(own.blocks)
    unlike = []
    for end in (frames[0], frames[-1]):
        for other in _outwards(frame, end):
            theirs = swatch_of(other)
            if theirs.is_telling and not theirs.is_flat:
                if (np.abs(theirs.blocks - level) > TUNING.flat_range).mean() >= TUNING.unlike_share:
                    unlike.append(other)
                break
    near = [other for other in unlike if abs(other - frame) <= TUNING.reach]
    is_brief = len(near) == 2
    if not unlike or (TUNING.black < level < TUNING.white and not is_brief):
        return None
    return Blank(tuple(sorted(near, key=lambda other: abs(other - frame))))
