"""A stand-in for a fill, from the picture alone and in a few hundredths of a second."""

import math

import cv2
import numpy as np

from twinplate.core.extent import ViewFrame
from twinplate.core.fill.active_plates import ActivePlates
from twinplate.core.fill.invention.inventor import by_nothing, invention
from twinplate.core.fill.matching import blurred
from twinplate.core.fill.pixels.analysis_window import AnalysisWindow
from twinplate.core.fill.pixels.membrane import spread
from twinplate.core.geometry import Matte, reframe
from twinplate.core.media.patch import Patch, Provenance
from twinplate.core.media.pixels import Tone, to_float

DRAFT_PIXELS = 30_000
BOLDEST = 0.09
"""Of white. Copies that stand out more are toned down, or they would read as things, such as a second crowd."""
CONTRAST_BLUR = 3
"""Pixels of the draft over which that is judged."""


def draft(plates: ActivePlates, at: ViewFrame, matte: Matte, outdated: Patch | None) -> Patch:
    """In the whole frame's coordinates. What an outdated fill still covers is kept."""
    within_bars = matte.grown(0, plates.active)
    patch = _invented_small(plates, at, within_bars, outdated) if within_bars else None
    return plates.with_plain_parts(at, matte, patch)


def _toned_down(values: np.ndarray, made: np.ndarray, tone: Tone) -> np.ndarray:
    working = tone.working(values)
    smooth = spread(working, ~made)
    contrast = np.sqrt(blurred(((working - smooth) ** 2).mean(axis=2), CONTRAST_BLUR))
    share = np.where(made, BOLDEST / np.maximum(contrast, BOLDEST), 1)
    return tone.from_working(smooth + share[..., None] * (working - smooth))


def _invented_small(plates: ActivePlates, at: ViewFrame, matte: Matte, outdated: Patch | None) -> Patch:
    surround = max(matte.box.size) // 3 + 8
    box = matte.box.grown(surround) & plates.active
    values = to_float(plates.whole_picture(at)[box.slices])
    hole = matte.over(box) > 0
    if outdated:
        kept = hole & (outdated.matte.over(box) > 0)
        values[kept] = reframe(outdated.values, outdated.box, box)[kept]
        hole[kept] = False
    step = int(math.sqrt(hole.size / DRAFT_PIXELS)) + 1
    window = AnalysisWindow.over(box, min(step, *box.size))
    missing = window.any_of(hole)
    if missing.any() and not missing.all():
        made = invention(window.reduced(values), missing, tone=plates.tone, guider=by_nothing, check=plates.check)
        values[hole] = window.enlarged(_toned_down(made.values, missing, plates.tone), box, cv2.INTER_LINEAR)[hole]
    return Patch(matte, np.ascontiguousarray(values[matte.box.within(box)]), Provenance.invented(matte.box.shape))
