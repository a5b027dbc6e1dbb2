"""Drawing a fill towards those of the next frames and the other eye, since each errs in its own way."""

from __future__ import annotations

import cv2
import numpy as np

from twinplate.core.document.clean_frames import first_eye
from twinplate.core.fill.analysis_window import AnalysisWindow
from twinplate.core.fill.auto.chains import link
from twinplate.core.fill.auto.composition import composed
from twinplate.core.fill.auto.fusion import UNCHECKED, expected_error, square
from twinplate.core.fill.auto.visibility import HIDDEN
from twinplate.core.fill.blending import add_weighted
from twinplate.core.fill.matching import blurred
from twinplate.core.geometry import offset
from twinplate.core.jobs.tasks import Work
from twinplate.core.media.patch import Origin, Patch
from twinplate.core.media.pixels import colour_of
from twinplate.core.pipeline.scene import Scene, extent, tone

FRESH = 4
"""A pixel whose own source is fewer frames away than this has less to learn from its neighbours."""
TWIN = 3
"""How much the second eye counts in the first. The second has heard the first already."""
LEEWAY = 6
"""A neighbour counts half where it differs by so many times the square error that is expected of the pixel."""


def _reduced(work: Work[Scene], patch: Patch) -> tuple[AnalysisWindow, np.ndarray, np.ndarray]:
    """A window on a patch, its colours there, and where those are wholly filled."""
    window = AnalysisWindow.over(patch.box)
    return window, tone(work).working(colour_of(window.reduced(patch.values))), ~window.any_of(patch.matte.alpha == 0)


def calm(work: Work[Scene], view: str, frame: int, patch: Patch) -> np.ndarray:
    """What to add to a patch's working colours. It leaves the fine detail alone, which a mean would blur."""
    shot = extent(work)
    provenance = patch.provenance
    window, own, inside = _reduced(work, patch)
    age = window.reduced(np.where(provenance.frames == 0, FRESH, np.abs(provenance.frames)).astype(np.float32))
    painted = window.any_of(provenance.origin == Origin.CLEAN_FRAME)
    need = (inside & ~painted) * ((age - 1) / (FRESH - 1)).clip(0, 1)
    # What moves by itself under the hole is not where a neighbour has it, and a sure pixel must not fade for that.
    error = expected_error(window.reduced(provenance.confidence))
    error = np.where(window.any_of(provenance.origin == Origin.OTHER_EYE), np.minimum(error, UNCHECKED**2), error)
    voices = [(view, other, 1) for other in (frame - 1, frame + 1) if other in shot.frames]
    voices += [(other, frame, TWIN) for other in shot.others(view) if view == first_eye(work)]
    total = np.zeros_like(own)
    weight = np.ones(window.shape, np.float32)
    for to_view, to_frame, worth in voices:
        step = link(work, view, frame, to_view, to_frame)
        if not step:
            continue
        shared = step.window.resampled((step.steps == HIDDEN).view(np.uint8), window, cv2.INTER_NEAREST) * (need > 0)
        if not (shared.any() and (neighbour := composed(work, to_view, to_frame))):
            continue
        there, theirs, filled = _reduced(work, neighbour)
        places = offset(step.window.resampled(step.places, window), *-there.to_frame[:2, 2]) / np.float32(there.step)
        theirs = cv2.remap(theirs, places, None, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE).reshape(own.shape)
        shared &= cv2.remap(filled.view(np.uint8), places, None, cv2.INTER_NEAREST)
        # Each has the light of its own picture.
        have, want = (np.array(cv2.mean(colours, shared)[: own.shape[2]]) + 1e-3 for colours in (theirs, own))
        gap = cv2.transform(theirs, np.diag((want / have).clip(0.25, 4))).reshape(own.shape) - own
        gap = blurred(cv2.copyTo(gap, shared), 1).reshape(own.shape)
        share = blurred(worth * shared * need / (1 + (blurred(square(gap), 2) / (LEEWAY * error)) ** 2), 1.5)
        add_weighted(total, share, gap)
        weight += share
    return window.enlarged(total / weight[..., None], patch.box)
