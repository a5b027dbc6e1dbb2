"""What a few frames tell about a surface as a whole."""

from collections.abc import Iterable
from typing import NamedTuple

import cv2
import numpy as np
from msgspec import Struct

from twinplate.core.fill.matching import blurred, grain_of
from twinplate.core.fill.plates import Masked
from twinplate.core.media.pixels import Tone
from twinplate.core.surfaces.blur import streak
from twinplate.core.surfaces.patching.sheets import PlaneGrid, Shown, colours_of, seen_on
from twinplate.core.surfaces.quads import jacobian
from twinplate.core.surfaces.resampling import reach
from twinplate.core.surfaces.tracking.alignment import Alignment, aligned
from twinplate.core.surfaces.tracking.references import GreyPyramid, SurfaceReference


class Surveying(NamedTuple):
    samples: int = 8
    """Frames, spread over those that show the surface."""
    steady_share: float = 0.4
    """What agrees with the key in this share of them is part of the surface. Passers-by take the rest."""
    least_agreement: float = 0.3
    """A shape that usually agrees less is a screen, or water."""
    shutter: float = 0.5
    """The share of a frame for which the shutter is taken to be open, if the pace never changes enough to tell."""
    shutter_evidence: float = 2
    """The change in a streak's variance, in square pixels, that counts as much as that."""
    hiding_cost: float = 12
    """A frame in which all is hidden is as bad to invent on as one with this variance of blur."""
    key_favour: float = 0.15
    """In the same unit. The artist chose the key, and saw it."""


TUNING = Surveying()


class Survey(Struct, frozen=True, eq=False):
    grid: PlaneGrid
    steady: np.ndarray
    """On that grid, from 0 to 1: what moves with the surface."""
    keeps_its_look: bool
    """Whether what the shape holds stays the same, so that a change in it is something in front."""
    shutter: float
    best_frame: int
    """The one that shows it sharpest and most wholly."""


def grey_sight(picture: Masked, tone: Tone) -> GreyPyramid:
    return GreyPyramid(Masked(tone.grey(picture.pixels[:]), picture.hidden))


def _lopsided(blur: np.ndarray) -> np.ndarray:
    """The two numbers of a blur that no change of focus touches."""
    return np.array([blur[0, 0] - blur[1, 1], 2 * blur[0, 1]])


def surveyed(key: tuple[int, Shown], samples: Iterable[tuple[int, Shown]], outline: np.ndarray, tone: Tone) -> Survey:
    """From a key and some other frames of the same eye, each with its number. The outline is on the plane."""
    best_frame, first = key
    reference = SurfaceReference.of(grey_sight(first.picture, tone), first.pose, outline)
    if not reference:
        return Survey(PlaneGrid(np.eye(3), (1, 1)), np.zeros((1, 1), np.float32), False, TUNING.shutter, best_frame)
    level = reference.levels[0]
    to_level = jacobian(np.linalg.inv(level.to_plane), outline.mean(axis=0))
    agreed = np.full_like(level.grey, 0.5)  # The key is half a witness, so what it alone shows is steady.
    witnesses = agreed.copy()
    explained = TUNING.shutter_evidence**2 * np.array([TUNING.shutter**2, 1])
    looks = {}
    for frame, shown in samples:
        sight = grey_sight(shown.picture, tone)
        moved = streak(to_level @ shown.pace) - streak(to_level @ first.pace)
        found = aligned(reference, sight, Alignment(shown.pose, TUNING.shutter**2 * moved), terms=0)
        if found.agreeing is None:
            continue
        _, known = sight.on(shown.pose @ level.to_plane, level.size)
        agreed += known * found.agreeing
        witnesses += known
        explained += found.agreement**2 * np.array([_lopsided(found.blur), _lopsided(moved)]) @ _lopsided(moved)
        in_view = float((known * level.inside).sum() / max(level.inside.sum(), 1) * np.sqrt(known.mean()))
        looks[frame] = found.agreement, in_view, float(found.blur.trace()) / 2
    agreements = [agreement for agreement, _, _ in looks.values()] or [1]
    costs = {
        frame: softness + TUNING.hiding_cost * (1 - in_view * np.sqrt(agreement / (max(agreements) + 1e-6)))
        for frame, (agreement, in_view, softness) in looks.items()
    }
    costs[best_frame] = -TUNING.key_favour
    steady = (blurred(agreed / witnesses, 2) > TUNING.steady_share).astype(np.float32)
    return Survey(
        PlaneGrid(level.to_plane, level.size),
        cv2.morphologyEx(steady, cv2.MORPH_CLOSE, np.ones((5, 5))),
        bool(np.median(agreements) > TUNING.least_agreement),
        float(np.sqrt(np.clip(explained[0] / explained[1], 0, 1))),
        min(costs, key=costs.__getitem__),
    )


def grain_between(one: Shown, other: Shown, survey: Survey, tone: Tone) -> tuple[np.ndarray, float] | None:
    """As `grain_of` gives it, from the surface in two neighbouring frames."""
    box = reach(one.pose @ survey.grid.to_plane, survey.grid.size, one.frame)
    if box.empty:
        return None
    grid = PlaneGrid.over(box, one.pose)
    here, known = colours_of(one.picture, box, tone)
    there, shared = seen_on(grid, other, tone)
    shared &= known & (grid.weight_from(survey.grid, survey.steady) > 0.5)
    slow_change = blurred(here - there, 4)  # Of the light.
    return grain_of(here, there + slow_change, shared)
