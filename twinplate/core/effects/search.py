"""The stages that find which casts a subject has.

A first look at a few frames finds which casts explain the evidence. A second look at each frame leaves those
casts out of the frames that it is compared with, so that a slow shadow does not pass for the ground.
"""

from functools import lru_cache, partial
from typing import Literal, NamedTuple, get_args

import cv2
import numpy as np
from msgspec.structs import replace

from twinplate.core.effects import casts
from twinplate.core.effects.background import Background, background_of, surroundings
from twinplate.core.effects.belief import CastFit, weighed
from twinplate.core.effects.casts import COMPANIONS, REFLECTIONS, SHADOWS, Cast, Evidence
from twinplate.core.effects.figures import Figure, expected, figures_of, size_of
from twinplate.core.effects.ground import masked
from twinplate.core.effects.subject import Subjects
from twinplate.core.extent import ViewFrame
from twinplate.core.geometry import Box, Matte, coverage, dilated
from twinplate.core.jobs.stages import stage
from twinplate.core.morphology import distance_to, joined

CastKind = Literal["companion", "shadow", "reflection"]
"""Each explains only what those before it leave."""
FAMILIES = {"companion": COMPANIONS, "shadow": SHADOWS, "reflection": REFLECTIONS}


class CastSearch(NamedTuple):
    run: int = 12
    """Frames between fits. The light hardly changes in that time, and a leap does not last much longer."""
    sample_every: int = 4
    """A fit looks at one frame in so many, for a run on either side."""
    edge: int = 3
    """Pixels around a mask, which hold the subject's own blur."""
    firm: float = 1.15
    """The belief from which a cast is carried into other runs."""
    plausible: float = 0.4
    """And that which is then enough for it."""
    longest_doubt: int = 5
    """Runs, for which it may be carried on so."""
    guessed_above: float = 0.3
    """In the figure's sizes, over its feet. A guessed plate is believed only below that, where there is ground."""
    guessed_beside: float = 1.0
    """And only so far to either side of the figure."""
    guessed_shade: float = 0.06
    """The log ratio from which darkness against a guessed plate is a patch."""
    guessed_gap: float = 0.25
    """In the figure's sizes: what a mask may have lost of its legs."""
    widest_upright: float = 0.6
    """In those sizes: the widest shadow that leaves the ground at its top."""
    companion_margin: float = 0.15
    """In those sizes: by how much a companion's outline may differ from the figure's."""
    nearest_companion: float = 0.25
    """In those sizes, to either side. What stands nearer is a part of the figure that its mask missed."""
    margin: float = 0.45
    """In the subject's sizes: how far around it and its casts the second look goes."""
    leap_room: float = 0.35
    """And how much farther below them."""


TUNING = CastSearch()


def _ground_by(figure: Figure, box: Box) -> np.ndarray:
    _, sole = figure.foot
    near = figure.matte.box.grown(round(TUNING.guessed_beside * figure.size))
    near = near._replace(y0=round(sole - TUNING.guessed_above * figure.size), y1=box.y1) & box
    flags = np.zeros(box.shape, bool)
    flags[near.within(box)] = True
    return flags


def _own_shade(
    figure: Figure, background: Background, hidden: np.ndarray, ground: np.ndarray, cast: Cast | None
) -> np.ndarray:
    """The shade, less the ground's own dark patches, which a guessed plate lacks.

    A patch is the figure's if it touches the figure, or if it lies close by and ends within the `ground`.
    One that rises broadly out of the ground is a wall or a crowd. One under a believed `cast` is always its own.
    """
    guessed = ground & ~background.seen & ~hidden
    if not guessed.any():
        return background.shade
    dark = guessed & (cv2.blur(background.shade * guessed, (3, 3)) > TUNING.guessed_shade)
    distance = distance_to(figure.matte.over(background.box) > 0)
    rim = cv2.erode(ground.view(np.uint8), None, borderValue=0) == 0
    touching = joined(dark, distance < TUNING.edge + 2)
    close_by = joined(dark, distance < TUNING.guessed_gap * figure.size) & ~joined(dark, rim)
    top = np.flatnonzero(ground.any(axis=1))[0]
    upright = np.zeros_like(dark)
    upright[top] = dark[top] & (dark[top].sum() > TUNING.widest_upright * figure.size)
    own = (touching | close_by) & ~joined(dark, upright)
    if cast:
        own |= joined(dark, cast.drawn(figure, background.box))
    return background.shade * (own | ~dark)


def evidence_of(
    inputs: Subjects, subject: str, at: ViewFrame, background: Background, kind: CastKind, believed: Cast | None = None
) -> list[Evidence]:
    """For each of the subject's figures."""
    box = background.box
    hidden = dilated(coverage(masked(inputs, subject, at), box) > 0, TUNING.edge)
    evidence = []
    for figure in figures_of(expected(inputs, subject, at)):
        ground = _ground_by(figure, box)
        known = ~hidden & (background.seen | ground)
        values = background.contrast
        if kind != "reflection":
            known &= background.seen | background.is_plain
            values = _own_shade(figure, background, hidden, ground, believed)
        evidence.append(Evidence(figure, background, np.where(known, values, np.float32(np.nan))))
    return evidence


@stage
def _first_look(inputs: Subjects, subject: str, at: ViewFrame) -> Background | None:
    own = expected(inputs, subject, at)
    return background_of(inputs, subject, at, own, surroundings(own.box, inputs.extent.box)) if own else None


@lru_cache(maxsize=10)
def _working_copy(background: Background) -> Background:
    """A background keeps what is derived from it, and a worker holds a great many. Only these few keep that."""
    return replace(background)


def _beyond(cast: Cast, evidence: Evidence, margin: float) -> Evidence:
    """What a cast does not explain. `margin` is in the figure's sizes."""
    distance = distance_to(cast.drawn(evidence.figure, evidence.box))
    explained = distance <= TUNING.edge + margin * evidence.figure.size
    return evidence._replace(values=np.where(explained, np.float32(np.nan), evidence.values))


def _is_someone_else(cast: Cast, evidence: list[Evidence]) -> bool:
    """Whether an upright cast stands apart, and explains the darkness better than any on the ground does."""
    if abs(cast.across) < TUNING.nearest_companion:
        return False
    lying = casts.fitted(evidence, SHADOWS)
    return casts.total_score(cast, evidence, COMPANIONS) > casts.total_score(lying, evidence, SHADOWS)


@stage
def _fit(inputs: Subjects, subject: str, at: ViewFrame, kind: CastKind, given: Cast | None) -> CastFit | None:
    """Over a run on either side of a picture: of the best cast, or of a given one."""
    evidence = []
    for offset in range(-TUNING.run, TUNING.run + 1, TUNING.sample_every):
        other = at.later(offset)
        if inputs.extent.has(other) and (background := _first_look(inputs, subject, other)):
            evidence += evidence_of(inputs, subject, other, _working_copy(background), kind)
    if not evidence:
        return None
    if kind != "companion" and (companion := _believed(inputs, subject, at, "companion")):
        evidence = [_beyond(companion.cast, one, TUNING.companion_margin) for one in evidence]
    if kind == "reflection" and (shadow := _believed(inputs, subject, at, "shadow")):
        evidence = [_beyond(shadow.cast, one, 0) for one in evidence]
    fit = weighed(given or casts.fitted(evidence, FAMILIES[kind]), evidence, FAMILIES[kind])
    if kind == "companion" and fit.belief >= TUNING.plausible and not _is_someone_else(fit.cast, evidence):
        return fit._replace(belief=0)
    return fit


@stage
def _believed(inputs: Subjects, subject: str, at: ViewFrame, kind: CastKind) -> CastFit | None:
    """A run's own fit if that is believed, or else the nearest believed cast if it is plausible here."""
    for runs in sorted(range(-TUNING.longest_doubt, TUNING.longest_doubt + 1), key=abs):
        other = at.later(runs * TUNING.run)
        fit = _fit(inputs, subject, other, kind, None) if inputs.extent.has(other) else None
        if fit and fit.belief >= (TUNING.firm if runs else 1):
            here = _fit(inputs, subject, at, kind, fit.cast) if runs else fit
            return here if here and here.belief >= TUNING.plausible else None
    return None


def fits_near(inputs: Subjects, subject: str, at: ViewFrame, kind: CastKind) -> list[CastFit]:
    """Those of the runs around a picture, the nearest first."""
    place = (at.frame - inputs.extent.first) % TUNING.run
    centres = [at.later(runs * TUNING.run - place) for runs in (-1, 0, 1, 2)]
    centres.sort(key=lambda centre: abs(centre.frame - at.frame))
    return [
        fit for centre in centres if inputs.extent.has(centre) and (fit := _believed(inputs, subject, centre, kind))
    ]


@stage
def predicted_casts(inputs: Subjects, subject: str, at: ViewFrame) -> Matte | None:
    """Where the fitted casts fall."""
    if not (own := expected(inputs, subject, at)):
        return None
    box = surroundings(own.box, inputs.extent.box)
    covered = np.zeros(box.shape, bool)
    figures = figures_of(own)
    for kind in get_args(CastKind):
        for fit in fits_near(inputs, subject, at, kind)[:1]:
            for figure in figures:
                covered |= fit.cast.drawn(figure, box)
                if kind == "reflection":
                    covered |= casts.planted_reflection(figure, box)
    return Matte.trimmed(covered * np.uint8(255), *box.origin)


def look_ahead(inputs: Subjects, subject: str, at: ViewFrame) -> None:
    """Take the first look at a picture, if a fit will want it."""
    if (at.frame - inputs.extent.first) % TUNING.sample_every == 0:
        _first_look(inputs, subject, at)


def fit_ahead(inputs: Subjects, subject: str, at: ViewFrame) -> None:
    """Fit the first cast of a run that is centred on this picture, if one is."""
    if (at.frame - inputs.extent.first) % TUNING.run == 0:
        _fit(inputs, subject, at, "companion", None)


def second_look(inputs: Subjects, subject: str, at: ViewFrame, own: Matte) -> Background:
    size = size_of(own.box)
    predicted = predicted_casts(inputs, subject, at)
    box = (predicted.box | own.box if predicted else own.box).grown(round(TUNING.margin * size) + 8)
    box = box._replace(y1=box.y1 + round(TUNING.leap_room * size)) & inputs.extent.box
    return background_of(inputs, subject, at, own, box, partial(predicted_casts, inputs, subject))
