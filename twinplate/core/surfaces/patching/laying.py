"""Laying sheets and an inserted image on one picture, with that picture's light, blur and grain."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from twinplate.core.fill.matching import blurred, regrained
from twinplate.core.fill.plates import Masked
from twinplate.core.geometry import Matte, dilated, transform
from twinplate.core.media.pixels import Tone, from_float, luma
from twinplate.core.surfaces.blur import as_light, from_light, sharpened, softened, spread_by, streak, widest
from twinplate.core.surfaces.patching.decals import Decal
from twinplate.core.surfaces.patching.lighting import LightEvidence, SurfaceLight, behind, light_of
from twinplate.core.surfaces.patching.sheets import PlaneGrid, Sheet, Shown, colours_of
from twinplate.core.surfaces.patching.survey import Survey
from twinplate.core.surfaces.pooling import local_mean
from twinplate.core.surfaces.quads import jacobian
from twinplate.core.surfaces.resampling import resampled
from twinplate.core.surfaces.settings import Matching
from twinplate.core.surfaces.tracking.alignment import Alignment, aligned
from twinplate.core.surfaces.tracking.references import GreyPyramid, SurfaceReference


class Laying(NamedTuple):
    surround: float = 0.2
    """So much round the mask is compared too, as a share of the root of its area."""
    least_surround: int = 14
    """Pixels."""
    lens: float = 0.3
    """The variance, in square pixels, by which even a sharp picture is softer than an image made for it."""
    sure_agreement: float = 0.25
    """With less of the surface to go by, the blur is increasingly the one that its pace implies."""
    faintest_smear: float = 0.004
    """Where less of a blurred marking reaches, the footage stays."""
    seam: float = 1.2
    """Pixels over which the patch then fades into the footage."""
    least_fade: float = 4
    """Pixels over which a step at the mask's edge is spread."""
    fade: float = 3
    """It is wider by so many of the blur's deviations."""


TUNING = Laying()


class Laid(NamedTuple):
    """Over a matte's box."""

    colours: np.ndarray
    touched: np.ndarray
    """Where they are not simply the footage."""
    invented: np.ndarray


class _Look(NamedTuple):
    """How a picture differs from a sheet. Blurs are in the picture's pixels."""

    motion_blur: np.ndarray
    defocus: np.ndarray
    light: SurfaceLight
    surface: np.ndarray
    """The sheet's footage, as this picture would show it."""


def _sight(colours: np.ndarray, known: np.ndarray) -> GreyPyramid:
    grey = from_float(luma(colours), np.uint8)
    return GreyPyramid(Masked(grey, Matte.trimmed(~known * np.uint8(255))))


class PatchArea:
    """The part of one picture that lies in and around a mask."""

    def __init__(self, shown: Shown, mask: Matte, survey: Survey, matching: Matching, tone: Tone) -> None:
        margin = max(round(TUNING.surround * math.sqrt(math.prod(mask.box.size))), TUNING.least_surround)
        box = mask.box.grown(margin)
        self._shown = shown
        self._survey = survey
        self._matching = matching
        self._masked = mask.over(box) > 0
        self._mask = mask.box.within(box)
        self._outline = mask.box.corners - box.origin
        self._grid = PlaneGrid.over(box, shown.pose)
        self._picture, self._known = colours_of(shown.picture, box, tone)
        self._steady = self._grid.weight_from(survey.grid, survey.steady)
        middle = transform(self._grid.to_plane, self._outline.mean(axis=0))
        self._from_plane = jacobian(shown.pose, middle)
        self._finds_foreground = matching.foreground and survey.keeps_its_look

    def _streak(self, pace: np.ndarray) -> np.ndarray:
        return streak(self._survey.shutter * self._from_plane @ pace)

    def _blur_from(self, before: np.ndarray, known: np.ndarray, expected: np.ndarray) -> np.ndarray:
        """By how much the picture is softer than the footage of a sheet."""
        reference = SurfaceReference.of(_sight(before, known), np.eye(3), self._outline)
        if not reference:
            return expected
        start = Alignment(np.eye(3), expected / reference.step**2)
        levels = range(min(len(reference.levels), 2))
        found = aligned(reference, _sight(self._picture, self._known), start, 0, levels=levels)
        sureness = min(found.agreement / TUNING.sure_agreement, 1)
        return expected + sureness * (found.blur * reference.step**2 - expected)

    def _look(self, sheet: Sheet, after: np.ndarray | None, marked: np.ndarray) -> _Look:
        before = resampled(sheet.before, self._grid.to(sheet.grid), self._grid.size)
        known = self._known & (self._grid.weight_from(sheet.grid, sheet.known) > 0.99)
        marked = marked & self._masked
        if not self._survey.keeps_its_look:
            known &= ~marked
        motion_blur = self._streak(self._shown.pace) - self._streak(sheet.pace)
        blur = self._blur_from(before, known, motion_blur)
        surface = softened(before, blur)
        wanted = None if after is None else softened(after, blur)
        picture = softened(self._picture, -blur)
        light = light_of(LightEvidence(picture, surface, wanted, known, self._steady, marked, widest(blur)))
        return _Look(motion_blur, blur - motion_blur, light, light.on(surface))

    def _chosen(self, motion_blur: np.ndarray, defocus: np.ndarray) -> np.ndarray:
        return (self._matching.motion_blur * motion_blur + self._matching.focus * defocus) / 100

    def _with_sheet(self, sheet: Sheet) -> tuple[np.ndarray, np.ndarray, _Look]:
        """Its colours, and the share of each pixel that they replace."""
        after = resampled(sheet.after, self._grid.to(sheet.grid), self._grid.size)
        changed = self._grid.weight_from(sheet.grid, sheet.changed)
        look = self._look(sheet, after, changed > 0)
        blur = self._chosen(look.motion_blur, look.defocus)
        colours = look.light.on(sharpened(softened(after, blur), blur), self._matching.light / 100)
        if not self._finds_foreground:
            return (
                colours,
                (self._grid.weight_from(sheet.grid, sheet.known | sheet.changed) > 0.5) * np.float32(1),
                look,
            )
        smeared = spread_by(changed, look.motion_blur + look.defocus) > TUNING.faintest_smear
        return colours, blurred(dilated(smeared, 2).astype(np.float32), TUNING.seam), look

    def _with_decal(self, decal: Decal) -> tuple[np.ndarray, np.ndarray, _Look]:
        layer = resampled(decal.light, self._grid.to(decal.grid), self._grid.size)
        look = self._look(decal.sheet, None, layer[..., -1] > 0.01)
        blur = self._chosen(look.motion_blur, look.defocus)
        if not decal.is_filmed:
            blur = blur + self._chosen(self._streak(decal.sheet.pace), TUNING.lens * np.eye(2))
        layer = spread_by(layer, blur)
        alpha = layer[..., -1].clip(0, 1)
        colours = from_light(np.maximum(layer[..., :-1], 0) / np.maximum(layer[..., -1:], 1e-3))
        return look.light.on(colours, self._matching.light / 100), alpha * (alpha > TUNING.faintest_smear), look

    def _seamless(self, colours: np.ndarray, look: _Look) -> np.ndarray:
        """The mask cuts off what blur carries over its edge. The step that this would leave is spread inwards."""
        rim = dilated(self._masked, 1) & ~self._masked & self._known
        step = self._picture - colours
        if not rim.any() or np.abs(step[rim]).max() < TUNING.faintest_smear:
            return colours
        width = TUNING.least_fade + TUNING.fade * math.sqrt(widest(look.motion_blur + look.defocus))
        depth = cv2.distanceTransform((~rim).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
        share = np.square((1 - (depth - 0.5) / np.float32(width)).clip(0, 1)) * ~look.light.in_front
        return colours + share[..., None] * local_mean(step, rim.astype(np.float32), 1)

    def laid(
        self,
        sheets: Sequence[tuple[Sheet, float]],
        decal: Decal | None,
        grain: tuple[np.ndarray, float] | None,
        seed: list[int],
    ) -> Laid:
        """The sheets blended by their shares, with the decal over them. There must be one or the other."""
        picture = as_light(self._picture)
        painted = np.zeros_like(picture)
        cover = np.zeros(self._known.shape, np.float32)
        invented = np.zeros_like(cover)
        looks = []
        for sheet, share in sheets:
            colours, replaced, look = self._with_sheet(sheet)
            painted += (share * replaced)[..., None] * as_light(colours)
            cover += share * replaced
            invented += share * self._grid.weight_from(sheet.grid, sheet.invented)
            looks.append((share, look))
        if decal:
            colours, alpha, look = self._with_decal(decal)
            painted += alpha[..., None] * (as_light(colours) - painted)
            cover += alpha * (1 - cover)
            looks.append((0, look))
        patch = from_light(painted / np.maximum(cover, 1e-4)[..., None])
        if grain and self._matching.grain:
            covariance, size = grain
            patch = regrained(patch, covariance * (self._matching.grain / 100) ** 2, size, seed)
        patch = as_light(patch)
        _, look = max(looks, key=lambda pair: pair[0])
        if self._finds_foreground and look.light.in_front.any():
            patch = behind(patch, picture, as_light(look.surface), look.light.in_front)
        colours = from_light(picture + cover[..., None] * (patch - picture))
        if not decal or decal.is_filmed:
            colours = self._seamless(colours, look)
        touched = np.abs(colours - self._picture).max(axis=2) > 1e-4
        return Laid(colours[self._mask], touched[self._mask], invented[self._mask] > 0.5)
