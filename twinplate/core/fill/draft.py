"""A stand-in for a fill, from the picture alone and in a few hundredths of a second."""

import math

import cv2
import numpy as np

from twinplate.core.extent import ViewFrame
from twinplate.core.fill.active_plates import ActivePlates
from twinplate.core.fill.invention.inventor import by_nothing, invention
from twinplate.core.fill.pixels.analysis_window import AnalysisWindow
from twinplate.core.geometry import Matte, reframe
from twinplate.core.media.patch import Patch, Provenance
from twinplate.core.media.pixels import to_float

DRAFT_PIXELS = 30_000


def draft(plates: ActivePlates, at: ViewFrame, matte: Matte, outdated: Patch | None) -> Patch:
    """In the whole frame's coordinates. What an outdated fill still covers is kept."""
    within_bars = matte.grown(0, plates.active)
    patch = _invented_small(plates, at, within_bars, outdated) if within_bars else None
    return plates.with_plain_parts(at, matte, patch)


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
        made = invention(
            window.reduced(values), missing, tone=plates.tone, guider=by_nothing, check=plates.check
        ).values
        values[hole] = window.enlarged(made, box, cv2.INTER_LINEAR)[hole]
    return Patch(matte, np.ascontiguousarray(values[matte.box.within(box)]), Provenance.invented(matte.box.shape))
