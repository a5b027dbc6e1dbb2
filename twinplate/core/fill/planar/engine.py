"""The sliding window: register its frames, guess, choose a source for each pixel, and blend."""

from functools import partial

import numpy as np

from twinplate.core.extent import ViewFrame
from twinplate.core.fill.engine import Engine, Preparation
from twinplate.core.fill.holes import pieces, surroundings
from twinplate.core.fill.pixels.highlights import Highlights
from twinplate.core.fill.pixels.membrane import relit
from twinplate.core.fill.planar import energy
from twinplate.core.fill.planar.alignment import Aligned, aligned_stack, alignment, sliding_window
from twinplate.core.fill.plates import Plates
from twinplate.core.fill.segments import filled_before
from twinplate.core.fill.sources import Cutout, cutout, perceptual, visible
from twinplate.core.fill.stitching.labelling import FORBIDDEN, best_labels
from twinplate.core.fill.stitching.offsets import stitched
from twinplate.core.geometry import Box, dilated, reframe
from twinplate.core.jobs.stages import stage
from twinplate.core.media.patch import Origin, Patch, Provenance

_MARGIN = 16
"""Pixels around a hole that dense flow goes by."""
_HALF_SURE = 200
"""The square error of alignment, in 8-bit levels, at which a source is recorded as half sure."""
_NO_SOURCE = -1


def _align(plates: Plates, at: ViewFrame) -> None:
    for other in sliding_window(plates, at) if plates.hole(at) else ():
        alignment(plates, at, other)


def _labels(plates: Plates, stack: list[Aligned], guess: np.ndarray, region: np.ndarray) -> np.ndarray:
    """Each pixel's place in the stack (equation 3)."""
    labels = np.full(region.shape, _NO_SOURCE)
    known = np.array([one.known for one in stack])
    if not stack or not (region := region & known.any(axis=0)).any():
        return labels
    wanted = perceptual(plates, guess)
    colours = np.array([np.where(one.known[..., None], perceptual(plates, one.values), wanted) for one in stack])
    errors = np.array([one.error for one in stack], np.float32)[:, None, None]
    terms = errors, energy.stationarity(colours, known), energy.prediction_error(colours, wanted)
    total = sum(weight * term for weight, term in zip(energy.TUNING.weights, terms, strict=True))
    costs = np.where(known, total, FORBIDDEN)
    labels[region] = best_labels(
        costs[:, region], colours[:, region], region, energy.TUNING.seams, energy.TUNING.rounds, plates.check
    )
    return labels


def _first_guess(plates: Plates, at: ViewFrame, box: Box, plate: Cutout) -> np.ndarray:
    (values, known), around = surroundings(visible(plates, at), at, box, plate)
    highlights = Highlights.among([values], plates.tone)
    made = stitched(highlights.tamed(values), perceptual(plates, values), ~known, plates.check)
    return highlights.restored(made[box.within(around)])


def _piece(
    plates: Plates, at: ViewFrame, box: Box, hole: np.ndarray, finished: dict[ViewFrame, Patch | None]
) -> tuple[np.ndarray, Provenance]:
    plate = cutout(visible(plates, at), box)
    if at in finished:
        guess = cutout(visible(plates, at), box, finished[at]).values
    else:
        guess = _first_guess(plates, at, box, plate)
    stack = aligned_stack(plates, at, box, hole, finished)
    with_ring = dilated(hole, 1)
    labels = _labels(plates, stack, guess, with_ring)
    values = guess.copy()
    provenance = Provenance.invented(box.shape)
    for label in np.unique(labels[labels != _NO_SOURCE]):
        giver = stack[label]
        taken = labels == label
        values[taken] = giver.values[taken]
        origin = Origin.THIS_EYE if giver.at.view == at.view else Origin.OTHER_EYE
        provenance.took(taken, giver.at.frame - at.frame, origin, 1 / (1 + np.expm1(giver.error) / _HALF_SURE))
    provenance.origin[~np.any([one.real for one in stack], axis=0)] = Origin.INVENTED
    highlights = Highlights.among([values, plate.values], plates.tone)
    blended = relit(highlights.tamed(values), highlights.tamed(plate.values), plate.known & with_ring)
    return highlights.restored(blended), provenance


@stage
def _iteration(plates: Plates, at: ViewFrame, iteration: int) -> Patch | None:
    if not (hole := plates.hole(at)):
        return None
    # Finished frames are fed back. They are asked for in order, so that none has to wait deep inside another.
    finished = {other: _iteration(plates, other, iteration) for other in filled_before(plates, at)}
    if iteration > 1:
        last_time = {other: _iteration(plates, other, iteration - 1) for other in [*sliding_window(plates, at), at]}
        finished = last_time | finished
    parts = []
    for piece in pieces(hole, _MARGIN):
        box = piece.grown(_MARGIN) & plates.extent.box
        values, provenance = _piece(plates, at, box, reframe(hole.over(piece) > 0, piece, box), finished)
        parts.append((piece, box, values, provenance))
    return Patch.assembled(hole, parts)


PLANAR = Engine(
    "Planar (Ebdelli et al.)",
    preparations=(Preparation("Measuring motion", _align, lead=6),),
    passes=(partial(_iteration, iteration=1), partial(_iteration, iteration=2)),
)
