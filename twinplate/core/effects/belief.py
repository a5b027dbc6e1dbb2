"""Whether a fitted cast is real. Some cast always fits best, even beside an object that has no shadow."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from twinplate.core.effects import casts
from twinplate.core.effects.casts import Cast, Evidence, Family
from twinplate.core.morphology import distance_to


class Believing(NamedTuple):
    least_shown: float = 0.02
    """The share of the figure's area that its cast must have in view."""
    enough_known: float = 0.35
    """It counts in full once this share of it lies on ground that is known."""
    evenness: float = 1.5
    """A shadow fills much of its cast, so its mean counts up to so many times its upper quartile."""
    heart: float = 90
    """The percentile of its evidence that stands for its heart."""
    faintest: float = 0.03
    """The mean log ratio that a cast must have, in most frames."""
    faintest_companion: float = 0.12
    """And a companion. What is fainter is the shade that a figure makes under a grey sky."""
    band: tuple[float, float] = (0.12, 0.4)
    """In the figure's sizes, around the cast: the ground with which it is compared."""
    patch: float = 0.15
    """In those sizes: the side of the patches into which that is averaged."""
    high_patch: float = 85
    """The percentile of them that stands for what chance gives."""
    least_chance: float = 0.005
    """The log ratio that is added to that, for ground that is perfectly still."""
    stands_out: float = 2.5
    """A cast must exceed the usual patch by so many times as much as that does."""
    likeness: float = 0.43
    """A reflection must correlate with the figure's colours by so much more than the ground beside it does."""
    beside: float = 0.8
    """In the figure's sizes: how far to either side that ground is."""


TUNING = Believing()


class CastFit(NamedTuple):
    cast: Cast
    strength: float
    """The usual log ratio within it."""
    depth: float
    """The log ratio at its heart."""
    belief: float
    """1 is enough."""


def _standing(cast: Cast, evidence: Evidence) -> tuple[float, float, float]:
    """The mean evidence within a cast, that at its heart, and how far the mean stands out."""
    figure = evidence.figure
    covered = cast.drawn(figure, evidence.box)
    shown = np.isfinite(evidence.values)
    distance = distance_to(covered) / figure.size
    nearest, farthest = TUNING.band
    band = shown & (distance > nearest) & (distance < farthest)
    if (covered & shown).sum() < TUNING.least_shown * np.count_nonzero(figure.matte.alpha) or not band.any():
        return 0, 0, 0
    values = np.where(shown, evidence.values, 0).clip(-casts.TUNING.strongest, casts.TUNING.strongest)
    side = int(TUNING.patch * figure.size) | 1
    usual, high = np.percentile(cv2.blur(values, (side, side))[band], (50, TUNING.high_patch))
    under = values[covered & shown]
    within = min(under.mean(), TUNING.evenness * np.percentile(under, 75))
    known = min(len(under) / covered.sum() / TUNING.enough_known, 1)
    depth = np.percentile(evidence.values[covered & shown], TUNING.heart)
    return within, depth, known * (within - usual) / (high - usual + TUNING.least_chance)


def _likeness(cast: Cast, evidence: Evidence) -> float:
    """By how much a reflection is more like the figure than the ground on either side of it is."""
    trials = np.array([cast._replace(across=way * TUNING.beside) for way in (0, -1, 1)])
    own, *beside = casts.likeness(evidence, casts.points_of(evidence.figure), trials)
    return own - max(np.mean(beside), 0)


def weighed(cast: Cast, evidence: Sequence[Evidence], family: Family) -> CastFit:
    """A cast, with what some pictures say of it."""
    pairs = [(casts.adapted([cast], one, family), one) for one in evidence]
    within, depth, standing = np.median([_standing(*pair) for pair in pairs], axis=0).tolist()
    if family is casts.REFLECTIONS:
        likeness = float(np.median([_likeness(*pair) for pair in pairs]))
        return CastFit(cast, within, depth, likeness / TUNING.likeness)
    faintest = TUNING.faintest_companion if family is casts.COMPANIONS else TUNING.faintest
    return CastFit(cast, within, depth, min(within / faintest, standing / TUNING.stands_out))
