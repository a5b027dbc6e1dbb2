"""Drawing a fill towards those of the next frames and the other eye, since each errs in its own way."""

from typing import NamedTuple

import cv2
import numpy as np

from twinplate.core.extent import ViewFrame
from twinplate.core.fill.auto import verdicts
from twinplate.core.fill.auto.candidates import mean_square
from twinplate.core.fill.auto.composition import composed
from twinplate.core.fill.auto.routes.chains import link
from twinplate.core.fill.auto.routes.motion import light_jumps_at
from twinplate.core.fill.auto.routes.visibility import OCCLUDED
from twinplate.core.fill.matching import blurred
from twinplate.core.fill.pixels.analysis_window import AnalysisWindow
from twinplate.core.fill.pixels.blending import add_weighted
from twinplate.core.fill.plates import Plates
from twinplate.core.fill.sources import lends_fill
from twinplate.core.media.patch import Origin, Patch
from twinplate.core.media.pixels import colour_of


class TemporalSmoothing(NamedTuple):
    fresh_frames: int = 4
    """A pixel whose own source is fewer frames away than this has less to learn from its neighbours."""
    other_eye_weight: float = 3
    """How much the other eye counts in the hero eye. It has heard the hero already."""
    leeway: float = 9
    """A neighbour counts half where it differs by so many times the square error that is expected of the pixel."""
    greatest_gain: float = 4
    """Each picture has its own light, which is matched up to this ratio."""
    brightest: float = 1.2
    """Of the working colours of linear footage. A lamp counts as no brighter, or it alone would decide that ratio."""
    detail_blur: float = 1
    """Pixels of a window. What is finer is left alone, since a mean would blur it."""
    error_blur: float = 2
    """Differences are judged over so many, as single pixels are noisy."""
    share_blur: float = 1.5
    """And a neighbour's share changes no faster than this, so that its edge does not show."""


TUNING = TemporalSmoothing()


class _Reduced(NamedTuple):
    """A patch over a window."""

    window: AnalysisWindow
    colours: np.ndarray
    filled: np.ndarray


def _reduced(plates: Plates, patch: Patch) -> _Reduced:
    window = AnalysisWindow.over(patch.box)
    colours = plates.tone.working(colour_of(window.reduced(patch.values)))
    if plates.tone.linear:
        colours = np.minimum(colours, TUNING.brightest)
    return _Reduced(window, colours, ~window.any_of(patch.matte.alpha == 0))


def _need(patch: Patch, own: _Reduced) -> np.ndarray:
    """From 0 to 1: how much each pixel has to learn."""
    frames = patch.provenance.frames
    age = own.window.reduced(np.where(frames == 0, TUNING.fresh_frames, np.abs(frames)).astype(np.float32))
    painted = own.window.any_of(patch.provenance.origin == Origin.CLEAN_FRAME)
    return (own.filled & ~painted) * ((age - 1) / (TUNING.fresh_frames - 1)).clip(0, 1)


def _expected_error(patch: Patch, window: AnalysisWindow) -> np.ndarray:
    """What moves by itself under the hole is not where a neighbour has it, and a sure pixel must not fade for that."""
    error = verdicts.expected_error(window.reduced(patch.provenance.confidence))
    from_other_eye = window.any_of(patch.provenance.origin == Origin.OTHER_EYE)
    return np.where(from_other_eye, np.minimum(error, verdicts.TUNING.unchecked_error**2), error)


def _neighbours(plates: Plates, at: ViewFrame) -> dict[ViewFrame, float]:
    """With how much each counts."""
    shot = plates.extent
    weights = {other: 1.0 for other in (at.later(-1), at.later(1)) if shot.has(other)}
    if at.view == plates.hero_view:
        weights |= dict.fromkeys(shot.other_eyes(at), TUNING.other_eye_weight)
    return {other: weight for other, weight in weights.items() if lends_fill(plates, other, at)}


def _gap(own: np.ndarray, theirs: np.ndarray, shared: np.ndarray) -> np.ndarray:
    """By how much their colours, in our light, exceed ours."""
    channels = own.shape[2]
    have = np.array(cv2.mean(theirs, shared)[:channels]) + 1e-3
    want = np.array(cv2.mean(own, shared)[:channels]) + 1e-3
    gain = (want / have).clip(1 / TUNING.greatest_gain, TUNING.greatest_gain)
    gap = cv2.transform(theirs, np.diag(gain)).reshape(own.shape) - own
    return blurred(cv2.copyTo(gap, shared), TUNING.detail_blur).reshape(own.shape)


def smoothing(plates: Plates, at: ViewFrame, patch: Patch) -> np.ndarray:
    """What to add to a patch's working colours, over its box."""
    own = _reduced(plates, patch)
    need = _need(patch, own)
    allowed_error = TUNING.leeway * _expected_error(patch, own.window)
    total = np.zeros_like(own.colours)
    weight = np.ones(own.window.shape, np.float32)
    for other, worth in _neighbours(plates, at).items():
        if not (step := link(plates, at, other)) or light_jumps_at(plates, at, other):
            continue
        occluded = (step.steps == OCCLUDED).view(np.uint8)
        shared = step.window.resampled(occluded, own.window, cv2.INTER_NEAREST) * (need > 0)
        if not (shared.any() and (neighbour := composed(plates, other))):
            continue
        theirs = _reduced(plates, neighbour.patch)
        places = theirs.window.own_places(step.window.resampled(step.places, own.window))
        colours = cv2.remap(theirs.colours, places, None, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
        shared &= cv2.remap(theirs.filled.view(np.uint8), places, None, cv2.INTER_NEAREST)
        gap = _gap(own.colours, colours.reshape(own.colours.shape), shared)
        error = blurred(mean_square(gap), TUNING.error_blur)
        share = blurred(worth * shared * need / (1 + (error / allowed_error) ** 2), TUNING.share_blur)
        add_weighted(total, share, gap)
        weight += share
    return own.window.enlarged(total / weight[..., None], patch.box)
