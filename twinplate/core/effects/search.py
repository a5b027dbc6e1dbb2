"""The stages that find a subject's effects.

A first look at a few frames finds which casts explain the evidence. A second look at each frame leaves those
casts out of the frames that it is compared with, so that a slow shadow does not pass for the ground.
"""

from __future__ import annotations

from functools import partial
from typing import Literal, NamedTuple, get_args

import numpy as np

from twinplate.core.effects import casts
from twinplate.core.effects.background import Background, background_of, surroundings
from twinplate.core.effects.belief import belief_in
from twinplate.core.effects.casts import REFLECTIONS, SHADOWS, Cast, Evidence
from twinplate.core.effects.figures import Figure, expected, figures_of
from twinplate.core.effects.ground import masked
from twinplate.core.effects.subject import Subjects
from twinplate.core.extent import ViewFrame
from twinplate.core.geometry import Box, Matte, coverage, dilated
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
    plausible: float = 0.4
    """The belief that is enough for a fit that continues a believed one."""
    longest_doubt: int = 5
    """Runs, for which it may do so."""
    guessed_above: float = 0.3
    """In the figure's sizes, over its feet. A guessed plate is believed only below that, where there is ground."""
    guessed_beside: float = 1.0
    """And only so far to either side of the figure."""


TUNING = CastSearch()


class Fit(NamedTuple):
    cast: Cast
    strength: float
    """The usual log ratio within it."""
    belief: float


def _ground_by(figure: Figure, box: Box) -> np.ndarray:
    _, sole = figure.foot
    near = figure.matte.box.grown(round(TUNING.guessed_beside * figure.size))
    near = near._replace(y0=round(sole - TUNING.guessed_above * figure.size), y1=box.y1) & box
    flags = np.zeros(box.shape, bool)
    flags[near.within(box)] = True
    return flags


def evidence_of(
    inputs: Subjects, subject: str, at: ViewFrame, background: Background, kind: CastKind
) -> list[Evidence]:
    """For each of the subject's figures."""
    box = background.box
    hidden = dilated(coverage(masked(inputs, subject, at), box) > 0, TUNING.edge)
    values = background.shade if kind == "shadow" else background.excess_contrast
    evidence = []
    for figure in figures_of(expected(inputs, subject, at)):
        known = ~hidden & (background.seen | _ground_by(figure, box))
        evidence.append(Evidence(figure, background, np.where(known, values, np.float32(np.nan))))
    return evidence


@stage
def first_look(inputs: Subjects, subject: str, at: ViewFrame) -> Background | None:
    own = expected(inputs, subject, at)
    return background_of(inputs, subject, at, own) if own else None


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
    return Fit(cast, *belief_in(own_casts, evidence, mirrored=kind == "reflection"))


def _believed(inputs: Subjects, subject: str, at: ViewFrame, kind: CastKind) -> Fit | None:
    """A run's fit, if it is believed or is plausible and continues one that is."""
    own = _fit(inputs, subject, at, kind)
    for way in (-1, 1):
        for runs in range(TUNING.longest_doubt + 1):
            other = at.later(way * runs * TUNING.run)
            fit = _fit(inputs, subject, other, kind) if inputs.extent.has(other) else None
            if not fit or fit.belief < TUNING.plausible:
                break
            if fit.belief >= 1:
                return own
    return None


def fits_near(inputs: Subjects, subject: str, at: ViewFrame, kind: CastKind) -> list[Fit]:
    """Those of the runs around a picture, the nearest first."""
    place = (at.frame - inputs.extent.first) % TUNING.run
    centres = [at.later(runs * TUNING.run - place) for runs in (-1, 0, 1, 2)]
    centres.sort(key=lambda centre: abs(centre.frame - at.frame))
    return [
        fit for centre in centres if inputs.extent.has(centre) and (fit := _believed(inputs, subject, centre, kind))
    ]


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
