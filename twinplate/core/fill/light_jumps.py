"""Sudden changes of light, as from a flash or a quick fade, which motion and gains cannot be measured across."""

from typing import NamedTuple

import numpy as np
from msgspec import Struct

from twinplate.core.fill.plates import Masked
from twinplate.core.geometry import Box, covers
from twinplate.core.media.pixels import Tone, colour_of, to_float


class JumpFinding(NamedTuple):
    probes: int = 64
    """About so many pixels along a picture's longer side give its histogram."""
    fewest_probes: int = 200
    """With fewer in view, there is no telling."""
    percentiles: tuple[int, ...] = (15, 30, 50, 70, 85)
    """Light moves all of these, or all but one that has clipped. Something that enters the picture moves fewer."""
    least_share: float = 0.15
    """Each must move by this share of itself."""
    least_levels: float = 4
    """And by so many 8-bit levels more, so that noise in the dark is no jump."""
    near_top: float = 0.99
    """Of a colour's greatest value. What has clipped lies above this, whatever noise was added later."""
    clipped_share: float = 0.2
    """A flash has clipped if so much more of it lies there."""
    knots: int = 65
    """Of a curve: enough to follow a highlight's roll-off."""


TUNING = JumpFinding()


class LightCurve(Struct, frozen=True, eq=False):
    """What brings one picture to the light of another: the (knots, colours) quantiles of each."""

    have: np.ndarray
    want: np.ndarray

    @classmethod
    def between(cls, have: np.ndarray, want: np.ndarray) -> LightCurve:
        """From (N, colours) samples."""
        shares = np.linspace(0, 1, TUNING.knots)
        return cls(np.quantile(have, shares, axis=0), np.quantile(want, shares, axis=0))

    def apply(self, values: np.ndarray) -> None:
        """To (..., channels) values, in place. Past its ends, the curve runs on as a plain shift."""
        for channel, (have, want) in enumerate(zip(self.have.T, self.want.T, strict=True)):
            values[..., channel] += np.interp(values[..., channel], have, want - have)


def _samples(first: Masked, second: Masked) -> list[np.ndarray]:
    """Of each picture, (1, N, channels) pixels at places that neither hides."""
    frame = Box.of(first.pixels.shape[1::-1])
    step = max(frame.size) // TUNING.probes + 1
    places = np.dstack(np.meshgrid(range(0, frame.x1, step), range(0, frame.y1, step)))
    seen = ~(covers(first.hidden, places) | covers(second.hidden, places))
    return [picture.pixels[::step, ::step][seen][None] for picture in (first, second)]


def _colour_samples(first: Masked, second: Masked) -> list[np.ndarray]:
    """The same as (N, colours) float32."""
    return [colour_of(to_float(sample))[0] for sample in _samples(first, second)]


def light_jump(first: Masked, second: Masked, tone: Tone) -> int:
    """1 if the second is far brighter, -1 if it is far darker, and otherwise 0."""
    samples = _samples(first, second)
    if samples[0].shape[1] < TUNING.fewest_probes:
        return 0
    before, after = (np.percentile(tone.grey(sample), TUNING.percentiles) for sample in samples)
    changes = (after - before) / (TUNING.least_share * (before + after) / 2 + TUNING.least_levels)
    return next((way for way in (1, -1) if (way * changes > 1).sum() >= len(changes) - 1), 0)


def light_curve(picture: Masked, like: Masked, tone: Tone) -> LightCurve | None:
    """None unless the light jumps between the two."""
    return LightCurve.between(*_colour_samples(picture, like)) if light_jump(picture, like, tone) else None


def equally_lit(first: Masked, second: Masked) -> list[Masked]:
    """Both in the light of the one that has clipped, since that cannot be undone, or else of the livelier."""
    pictures = [first, second]
    samples = _colour_samples(first, second)
    clipped = [(sample >= TUNING.near_top * sample.max(axis=0)).mean() for sample in samples]
    contrasts = [sample.std(axis=0).sum() for sample in samples]
    changed, kept = np.argsort(clipped if np.ptp(clipped) > TUNING.clipped_share else contrasts)
    values = to_float(pictures[changed].pixels)
    LightCurve.between(samples[changed], samples[kept]).apply(values)
    pictures[changed] = Masked(values, pictures[changed].hidden)
    return pictures
