"""A stand-in for a fill, from the picture alone and in a few hundredths of a second."""

from __future__ import annotations

import cv2
import numpy as np

from twinplate.core.fill.analysis_window import AnalysisWindow
from twinplate.core.fill.patch_match import invent
from twinplate.core.fill.sources import look_of
from twinplate.core.geometry import Matte, reframe
from twinplate.core.jobs.tasks import Work
from twinplate.core.media.patch import Patch, Provenance
from twinplate.core.media.pixels import to_float
from twinplate.core.pipeline.scene import Scene, extent, picture

PIXELS = 30_000


def draft(work: Work[Scene], view: str, frame: int, matte: Matte, outdated: Patch | None) -> Patch:
    """What an outdated fill still covers is kept, and the rest is invented at a small size."""
    box = matte.box.grown(max(matte.box.size) // 3 + 8) & extent(work).box
    values = to_float(picture(work, view, frame)[box.slices])
    hole = matte.over(box) > 0
    if outdated:
        kept = hole & (outdated.matte.over(box) > 0)
        values[kept] = reframe(outdated.values, outdated.box, box)[kept]
        hole[kept] = False
    window = AnalysisWindow.over(box, min(int((hole.size / PIXELS) ** 0.5) + 1, *box.size))
    if (missing := window.any_of(hole)).any() and not missing.all():
        small = window.reduced(values) * ~missing[..., None]
        made = invent(small, look_of(work, small), missing, work.check)
        values[hole] = window.enlarged(made, box, cv2.INTER_LINEAR)[hole]
    return Patch(matte, np.ascontiguousarray(values[matte.box.within(box)]), Provenance.invented(matte.box.shape))
