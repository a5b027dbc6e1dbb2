"""Blending near lamps, which in linear footage may be thousands of times as bright as what is around them.

A thousandth of such a lamp, left by a filter's tail or a seam's correction, would swamp its surroundings or take them
below black. So where there are any, pictures are blended as logarithms, in which every error is a ratio.
"""

from typing import NamedTuple

import numpy as np

from twinplate.core.media.pixels import Tone, colour_of


class HighlightTaming(NamedTuple):
    """Values are in multiples of the shot's level, which is about twice its median."""

    lamp: float = 8
    """What is brighter needs taming. Diffuse white is about 2."""
    toe: float = 0.1
    """Below this the curve is straight, so that it passes through black."""
    white_logs: float = 5
    """Logarithms are divided by this, so that mid-tones differ by as much as they do on a display."""


TUNING = HighlightTaming()


class Highlights(NamedTuple):
    """The way into logarithms and back, for (height, width, channels) float32. Without lamps, it changes nothing."""

    level: float = 1
    span: tuple[float, float] | None = None
    """The least and the greatest value of the pictures, if they have lamps."""

    @classmethod
    def among(cls, pictures: list[np.ndarray], tone: Tone | None) -> Highlights:
        if not (tone and tone.linear):
            return cls()
        brightest = max(one.max(initial=0) for one in pictures)
        if brightest <= TUNING.lamp * tone.level:
            return cls()
        return cls(tone.level, (min(one.min(initial=0) for one in pictures), brightest))

    def tamed(self, values: np.ndarray) -> np.ndarray:
        if self.span:
            values = values.copy()
            colour = colour_of(values)
            colour[:] = np.arcsinh(colour / (TUNING.toe * self.level)) / TUNING.white_logs
        return values

    def restored(self, values: np.ndarray) -> np.ndarray:
        """Within the range of the pictures, since a logarithm's overshoot is magnified."""
        if self.span:
            values = values.copy()
            colour = colour_of(values)
            light = np.sinh(colour * TUNING.white_logs, dtype=float) * (TUNING.toe * self.level)
            colour[:] = light.clip(*self.span)
        return values
