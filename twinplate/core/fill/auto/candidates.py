"""The box that is being filled, and what one source offers for it."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from twinplate.core.fill.matching import blurred
from twinplate.core.fill.pixels.analysis_window import AnalysisWindow
from twinplate.core.fill.pixels.highlights import Highlights
from twinplate.core.geometry import Box
from twinplate.core.media.pixels import Tone, colour_of

_LOCAL_SIGMA = 3.0
_PRIOR_WEIGHT = 0.02


@dataclass(frozen=True)
class Candidate:
    """One way to fill a box, over the hole and its ring. Its arrays cover the box."""

    values: np.ndarray
    weight: np.ndarray
    """How much it deserves before it is compared with anything; 0 where it has nothing."""
    frames: np.ndarray
    origin: np.ndarray
    side: tuple[int, str]
    """Before (-1), now (0) or after (1), and in which eye. Candidates of different sides have no source in common."""
    addresses: np.ndarray


class FillArea(NamedTuple):
    """The box that is being filled."""

    plate: np.ndarray
    """(height, width, channels) float32."""
    known: np.ndarray
    window: AnalysisWindow
    tone: Tone | None = None
    """None if the values are perceptual as they are."""

    @property
    def box(self) -> Box:
        return Box.of(self.known.shape[::-1], *self.window.box.origin)

    def perceptual(self, values: np.ndarray) -> np.ndarray:
        return self.tone.curve(colour_of(values)) if self.tone else colour_of(values)

    def small(self, values: np.ndarray) -> np.ndarray:
        """Values of the box, as perceptual colours of the window."""
        return self.perceptual(self.window.reduced(values))

    def all_of(self, flags: np.ndarray) -> np.ndarray:
        """Whether each pixel of the window covers only true ones of the box."""
        return ~self.window.any_of(~flags)

    def enlarged(self, field: np.ndarray) -> np.ndarray:
        return self.window.enlarged(field, self.box)


def tamed(candidates: list[Candidate], area: FillArea) -> tuple[list[Candidate], FillArea, Highlights]:
    """The same, fit for blending whatever lamps they hold, and the way back."""
    highlights = Highlights.among([area.plate, *(one.values for one in candidates)], area.tone)
    if highlights.span:
        candidates = [replace(one, values=highlights.tamed(one.values)) for one in candidates]
        area = area._replace(plate=highlights.tamed(area.plate), tone=None)
    return candidates, area, highlights


def local_mean(values: np.ndarray, where: np.ndarray, otherwise: float, coarseness: int = 1) -> np.ndarray:
    """The mean of the values that count, within a few pixels; `otherwise` where there are none.

    `coarseness` is how many of those pixels lie along one of these.
    """
    counts = where.astype(np.float32)
    total = blurred(np.where(where, values, np.float32(0)).astype(np.float32, copy=False), _LOCAL_SIGMA / coarseness)
    share = blurred(counts, _LOCAL_SIGMA / coarseness)
    return (total + _PRIOR_WEIGHT * otherwise) / (share + _PRIOR_WEIGHT)


def mean_square(difference: np.ndarray) -> np.ndarray:
    """Over the last axis."""
    channels = difference.shape[-1]
    return (difference * difference) @ np.full(channels, 1 / channels, np.float32)
