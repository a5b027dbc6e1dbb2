"""How the light changes from frame to frame around a hole."""

from typing import NamedTuple

import numpy as np

from twinplate.core.extent import ViewFrame
from twinplate.core.fill.auto.routes.motion import motion_field
from twinplate.core.fill.auto.routes.visibility import occluder, visibility
from twinplate.core.fill.light_jumps import LightCurve, light_curve
from twinplate.core.fill.pixels.sampling import sample
from twinplate.core.fill.plates import Plates
from twinplate.core.fill.sources import visible
from twinplate.core.geometry import covers
from twinplate.core.jobs.stages import stage
from twinplate.core.media.pixels import colour_of


class ExposureMatching(NamedTuple):
    longest: int = 64
    """Frames. Errors add up, so beyond this the correction on the ring must do alone."""
    matched_percentile: float = 60
    """Only the best-matched pixels are compared, since the others are not the same thing in both frames."""
    worst_miss: float = 15
    """In 8-bit levels, however badly the rest match."""
    most_samples: int = 1500
    """More would not make a mean any better."""
    fewest_samples: int = 50
    """With fewer, the light is taken not to change."""
    highlight_percentile: float = 90
    """What is brighter may have clipped."""
    greatest_gain: float = 2
    """From one frame to the next, either way. More than this is no change of exposure."""


TUNING = ExposureMatching()
_UNCHANGED = np.ones(1, np.float32)


class Light(NamedTuple):
    """What brings a source to the light of the picture that is being filled: a gain, and then any curve."""

    gain: np.ndarray = _UNCHANGED
    curve: LightCurve | None = None

    def apply(self, values: np.ndarray) -> None:
        """To (N, channels) values, in place."""
        colours = colour_of(values[None])[0]
        for channel, gain in enumerate(np.resize(self.gain, colours.shape[1])):
            colours[:, channel] *= gain
        if self.curve:
            self.curve.apply(colours)


def _colours(plates: Plates, at: ViewFrame, places: np.ndarray) -> np.ndarray:
    found = sample(plates.picture(at), places, plates.hidden(at))
    return colour_of(found[None])[0].clip(0)


@stage
def curve_to(plates: Plates, at: ViewFrame, other: ViewFrame) -> LightCurve | None:
    """What brings another picture to this one's light, if that is quite different."""
    return light_curve(visible(plates, other), visible(plates, at), plates.tone)


@stage
def _gain(plates: Plates, at: ViewFrame, to: ViewFrame) -> np.ndarray | None:
    """Per colour, what brings the next frame to this one's light; None if the light jumps."""
    if not (motion := motion_field(plates, at, to)):
        return _UNCHANGED
    if motion.light_jump:
        return None
    worst = min(np.percentile(motion.miss, TUNING.matched_percentile), TUNING.worst_miss)
    matched = np.flatnonzero(motion.miss < worst)
    matched = matched[:: len(matched) // TUNING.most_samples + 1]
    points = motion.window.grid().reshape(-1, 2)[matched]
    moved = points + motion.flow.reshape(-1, 2)[matched]
    clear = ~covers(occluder(plates, at), points) & (visibility(plates, to, moved) > 0)
    if clear.sum() < TUNING.fewest_samples:
        return _UNCHANGED
    here = _colours(plates, at, points[clear])
    there = _colours(plates, to, moved[clear])
    brightness = (here + there).sum(axis=1)
    ordinary = brightness <= np.percentile(brightness, TUNING.highlight_percentile)
    gain = (here[ordinary].sum(axis=0) + 1e-9) / (there[ordinary].sum(axis=0) + 1e-9)
    return gain.clip(1 / TUNING.greatest_gain, TUNING.greatest_gain)


def lights(plates: Plates, at: ViewFrame, way: int, count: int) -> list[Light]:
    """For the frames 0, 1, 2... up to `count` steps away.

    Past a jump, a frame is compared with the last one before it, so that a flash leaves no trace on those beyond.
    """
    found = [Light()]
    before_jump = 0
    for step in range(1, min(count, TUNING.longest) + 1):
        there = at.later(way * step)
        last = found[-1]
        if (gain := _gain(plates, there.later(-way), there)) is not None:
            found.append(Light(last.gain * gain, last.curve))
            continue
        if not last.curve:
            before_jump = step - 1
        gain = found[before_jump].gain
        curve = curve_to(plates, at.later(way * before_jump), there)
        found.append(Light(curve=LightCurve(curve.have, curve.want * gain)) if curve else Light(gain))
    return found
