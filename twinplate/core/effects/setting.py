"""A subject in one picture, with the background around it and the casts that it should have there."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from msgspec import Struct

from twinplate.core.effects import casts
from twinplate.core.effects.background import Background
from twinplate.core.effects.figures import Figure, expected, figures_of
from twinplate.core.effects.search import FAMILIES, CastKind, evidence_of, fits_near, second_look
from twinplate.core.effects.subject import Subjects
from twinplate.core.extent import ViewFrame
from twinplate.core.geometry import Matte, coverage
from twinplate.core.jobs.stages import stage


class Setting(NamedTuple):
    """All flags that are made for it cover its background's box."""

    background: Background
    figures: list[Figure]
    own: np.ndarray
    """Where the subject is."""

    @property
    def size(self) -> float:
        return max(figure.size for figure in self.figures)

    def flags(self, matte: Matte | None) -> np.ndarray:
        return coverage(matte, self.background.box) > 0

    def matte(self, flags: np.ndarray) -> Matte | None:
        return Matte.trimmed(flags * np.uint8(255), *self.background.box.origin)


def setting_of(inputs: Subjects, subject: str, at: ViewFrame) -> Setting | None:
    """None where the subject is not in view."""
    own = expected(inputs, subject, at)
    background = second_look(inputs, subject, at)
    if not (own and background):
        return None
    flags = own.over(background.box) > 127
    return Setting(background, figures_of(own), flags) if flags.any() else None


class PlacedCast(Struct, frozen=True, eq=False):
    matte: Matte | None
    strength: float
    """The usual log ratio within it."""


@stage
def placed_cast(inputs: Subjects, subject: str, at: ViewFrame, kind: CastKind) -> PlacedCast:
    background = second_look(inputs, subject, at)
    if not background or not (fits := fits_near(inputs, subject, at, kind)):
        return PlacedCast(None, 0)
    covered = np.zeros(background.box.shape, bool)
    for evidence in evidence_of(inputs, subject, at, background, kind):
        cast = casts.adapted([fit.cast for fit in fits], evidence, FAMILIES[kind])
        covered |= cast.drawn(evidence.figure, background.box)
    matte = Matte.trimmed(covered * np.uint8(255), *background.box.origin)
    return PlacedCast(matte, max(fit.strength for fit in fits))
