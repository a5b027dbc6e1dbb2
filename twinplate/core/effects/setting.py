"""A subject in one picture, with the background around it and the casts that it should have there."""

from typing import NamedTuple

import numpy as np

from twinplate.core.effects import casts, search
from twinplate.core.effects.background import Background
from twinplate.core.effects.colours import colour_odds
from twinplate.core.effects.figures import Bridge, Figure, bridge, expected, figures_of, strips_of
from twinplate.core.effects.search import FAMILIES, CastKind, evidence_of, fits_near, second_look
from twinplate.core.effects.subject import Subjects
from twinplate.core.extent import ViewFrame
from twinplate.core.geometry import Matte, coverage, dilated
from twinplate.core.morphology import distance_to

SHOWING_SHARE = 0.4
"""In a gap of its mask, a subject shows if this share of its stand-in has its colours. Otherwise it is hidden."""
FRINGE = 2
"""Pixels around a mask that are the subject's, whoever is beside it."""


class PlacedCast(NamedTuple):
    flags: np.ndarray
    strength: float
    """The usual log ratio within it, or 0 if there is none."""
    depth: float
    """That at its heart."""


class Setting(NamedTuple):
    """All its flags cover its background's box."""

    background: Background
    figures: list[Figure]
    outline: np.ndarray
    """Where the subject is, even if it is hidden."""
    own: np.ndarray
    """Where it shows."""
    others: np.ndarray
    """What else is masked, and any companion."""
    shadow: PlacedCast
    reflection: PlacedCast

    @property
    def size(self) -> float:
        return max(figure.size for figure in self.figures)

    def matte(self, flags: np.ndarray) -> Matte | None:
        return Matte.trimmed(flags * np.uint8(255), *self.background.box.origin)


def _placed(inputs: Subjects, subject: str, at: ViewFrame, background: Background, kind: CastKind) -> PlacedCast:
    covered = np.zeros(background.box.shape, bool)
    if not (fits := fits_near(inputs, subject, at, kind)):
        return PlacedCast(covered, 0, 0)
    for evidence in evidence_of(inputs, subject, at, background, kind, fits[0].cast):
        for part in strips_of(evidence.figure) if kind == "reflection" else [evidence.figure]:
            cast = casts.adapted([fit.cast for fit in fits], evidence._replace(figure=part), FAMILIES[kind])
            covered |= cast.drawn(part, background.box)
            if kind == "shadow" and casts.rivals(fits[0].cast, cast, evidence, FAMILIES[kind]):
                covered |= fits[0].cast.drawn(part, background.box)
        if kind == "reflection":
            covered |= casts.planted_reflection(evidence.figure, background.box)
    return PlacedCast(covered, max(fit.strength for fit in fits), max(fit.depth for fit in fits))


def _companion(
    inputs: Subjects, subject: str, at: ViewFrame, background: Background, figures: list[Figure]
) -> np.ndarray:
    """What has plainly changed where someone keeps pace with the subject."""
    upright = _placed(inputs, subject, at, background, "companion")
    if not upright.strength:
        return upright.flags
    near = distance_to(upright.flags) < search.TUNING.companion_margin * max(figure.size for figure in figures)
    return dilated(near & (background.contrast > upright.strength), 2)


def _showing(inputs: Subjects, subject: str, ends: Bridge, background: Background, outline: np.ndarray) -> np.ndarray:
    """A stand-in's `outline`, if it has the colours that the subject has on either side of the gap."""
    colours = []
    for end in ends:
        silhouette = inputs.silhouette(subject, end)
        assert silhouette
        colours.append(inputs.picture(end)[silhouette.box.slices][silhouette.alpha > 127])
    around = background.picture[~dilated(outline, 3)]
    alike = colour_odds(background.picture, np.concatenate(colours), around) > 0
    return outline & (alike[outline].mean() > SHOWING_SHARE)


def setting_of(inputs: Subjects, subject: str, at: ViewFrame) -> Setting | None:
    """None where the subject is not in the picture."""
    whole = expected(inputs, subject, at)
    if not (whole and (figures := figures_of(whole))):
        return None
    background = second_look(inputs, subject, at, whole)
    outline = whole.over(background.box) > 127
    own = coverage(inputs.silhouette(subject, at), background.box) > 127
    if ends := bridge(inputs, subject, at):
        own |= _showing(inputs, subject, ends, background, outline)
    others = coverage(inputs.others(subject, at), background.box) > 0
    others |= _companion(inputs, subject, at, background, figures) & ~dilated(own, FRINGE)
    shadow = _placed(inputs, subject, at, background, "shadow")
    reflection = _placed(inputs, subject, at, background, "reflection")
    return Setting(background, figures, outline, own, others, shadow, reflection)
