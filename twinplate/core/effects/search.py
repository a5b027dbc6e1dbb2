"""The stages that find a subject's effects.

A first look at a few frames finds which casts explain the evidence. A second look at each frame leaves those
casts out of the frames that it is compared with, so that a slow shadow does not pass for the ground.
"""

from __future__ import annotations

from functools import partial
from typing import Literal, NamedTuple, get_args

import cv2
import numpy as np

from twinplate.core.effects import casts
from twinplate.core.effects.background import Background, background_of, surroundings
from twinplate.core.effects.casts import REFLECTIONS, SHADOWS, Cast, Evidence
from twinplate.core.effects.figures import expected, figures_of
from twinplate.core.effects.ground import masked
from twinplate.core.effects.subject import Subjects
from twinplate.core.extent import ViewFrame
from twinplate.core.geometry import Matte, coverage, dilated
from twinplate.core.jobs.stages import stage

CastKind = Literal["shadow", "reflection"]
FAMILIES = {"shadow": SHADOWS, "reflection": REFLECTIONS}


class CastSearch(NamedTuple):
    run: int = 12
    """Frames between fits. The light hardly changes in that time, and a leap does not last much longer."""
    sample_every: int = 4
    """A fit looks at one frame in so many, for a run on either side."""
    edge: int = 3
    """Pixels around a mask, which hold the subject's own blur."""
    faintest: float = 0.03
    """The log ratio that most of a cast must have, in most frames, to be believed."""
    stands_out: float = 2.0
    """And so many times what the ground around it has."""
    least_shown: float = 0.02
    """The share of the figure's area that must be in view."""


TUNING = CastSearch()


class Fit(NamedTuple):
    cast: Cast
    strength: float
    """The usual log ratio within it."""


def evidence_of(
    inputs: Subjects, subject: str, at: ViewFrame, background: Background, kind: CastKind
) -> list[Evidence]:
    """For each of the subject's figures."""
    hidden = dilated(coverage(masked(inputs, subject, at), background.box) > 0, TUNING.edge)
    values = background.shade if kind == "shadow" else background.contrast - np.mean(background.contrast[~hidden][::7])
    values = np.where(hidden, np.float32(np.nan), values)
    return [Evidence(figure, background.box, values) for figure in figures_of(expected(inputs, subject, at))]


@stage
def first_look(inputs: Subjects, subject: str, at: ViewFrame) -> Background | None:
    own = expected(inputs, subject, at)
    return background_of(inputs, subject, at, own) if own else None


def _strength(cast: Cast, evidence: Evidence) -> tuple[float, float]:
    """The median evidence within a cast, and the mean size of that in a band around it."""
    inside = cast.drawn(evidence.figure, evidence.box)
    shown = np.isfinite(evidence.values)
    if (inside & shown).sum() < TUNING.least_shown * np.count_nonzero(evidence.figure.matte.alpha):
        return 0, 0
    distance = cv2.distanceTransform((~inside).view(np.uint8), cv2.DIST_L2, 3) / evidence.figure.size
    band = shown & (distance > 0.15) & (distance < 0.4)
    around = np.percentile(np.abs(evidence.values[band]), 70) if band.any() else 0
    return float(np.median(evidence.values[inside & shown])), float(around)


@stage
def _fit(inputs: Subjects, subject: str, at: ViewFrame, kind: CastKind) -> Fit | None:
    """Over a run on either side of a picture."""
    evidence = []
    for offset in range(-TUNING.run, TUNING.run + 1, TUNING.sample_every):
        other = at.later(offset)
        if inputs.extent.has(other) and (background := first_look(inputs, subject, other)):
            evidence += evidence_of(inputs, subject, other, background, kind)
    if not evidence:
        return None
    cast = casts.fitted(evidence, FAMILIES[kind])
    own_casts = [casts.adapted([cast], one, FAMILIES[kind]) for one in evidence]
    within, around = np.median([_strength(*pair) for pair in zip(own_casts, evidence, strict=True)], axis=0)
    return Fit(cast, float(within)) if within > max(TUNING.faintest, TUNING.stands_out * around) else None


def fits_near(inputs: Subjects, subject: str, at: ViewFrame, kind: CastKind) -> list[Fit]:
    """Those of the runs around a picture, the nearest first."""
    place = (at.frame - inputs.extent.first) % TUNING.run
    centres = [at.later(runs * TUNING.run - place) for runs in (-1, 0, 1, 2)]
    centres.sort(key=lambda centre: abs(centre.frame - at.frame))
    return [fit for centre in centres if inputs.extent.has(centre) and (fit := _fit(inputs, subject, centre, kind))]


@stage
def _predicted(inputs: Subjects, subject: str, at: ViewFrame) -> Matte | None:
    """Where the fitted casts fall, generously."""
    if not (own := expected(inputs, subject, at)):
        return None
    box = surroundings(own.box, inputs.extent.box)
    covered = np.zeros(box.shape, bool)
    for kind in get_args(CastKind):
        for fit in fits_near(inputs, subject, at, kind)[:1]:
            for figure in figures_of(own):
                covered |= fit.cast.drawn(figure, box)
    return Matte.trimmed(covered * np.uint8(255), *box.origin)


@stage
def second_look(inputs: Subjects, subject: str, at: ViewFrame) -> Background | None:
    own = expected(inputs, subject, at)
    return background_of(inputs, subject, at, own, partial(_predicted, inputs, subject)) if own else None
