"""Sudden changes of light, as from a flash or a quick fade, which motion and gains cannot be measured across."""

from __future__ import annotations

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


def light_jumps(first: Masked, second: Masked, tone: Tone) -> bool:
    samples = _samples(first, second)
    if samples[0].shape[1] < TUNING.fewest_probes:
        return False
    before, after = (np.percentile(tone.grey(sample), TUNING.percentiles) for sample in samples)
    changes = (after - before) / (TUNING.least_share * (before + after) / 2 + TUNING.least_levels)
    return bool(max((changes > 1).sum(), (changes < -1).sum()) >= len(changes) - 1)


def light_curve(picture: Masked, like: Masked, tone: Tone) -> LightCurve | None:
    """None unless the light jumps between the two."""
    if not light_jumps(picture, like, tone):
        return None
    have, want = (colour_of(to_float(sample))[0] for sample in _samples(picture, like))
    return LightCurve.between(have, want)


def equally_lit(first: np.ndarray, second: np.ndarray, seen: tuple[np.ndarray, np.ndarray]) -> list[np.ndarray]:
    """Two (height, width) grey pictures as float32, both with the histogram of the one that has more contrast."""
    greys = [first.astype(np.float32), second.astype(np.float32)]
    samples = [grey[flags, None] for grey, flags in zip(greys, seen, strict=True)]
    if all(map(len, samples)):
        duller, livelier = np.argsort([sample.std() for sample in samples])
        LightCurve.between(samples[duller], samples[livelier]).apply(greys[duller][..., None])
    return greys
