"""A fill that was decided on reduced plates, at full size.

Each pixel is sampled once, from the source that won there. The reduced fill, which is blended from all its sources
and lit to meet its ring, then corrects whatever it is large enough to show.
"""

from typing import NamedTuple

import cv2
import numpy as np
from msgspec.structs import astuple

from twinplate.core.extent import ViewFrame
from twinplate.core.fill.auto.addresses import EYE, FRAMES, SHIFT
from twinplate.core.fill.auto.candidates import mean_square
from twinplate.core.fill.auto.fetching import as_items
from twinplate.core.fill.auto.routes.visibility import Hop, places_over
from twinplate.core.fill.holes import pieces
from twinplate.core.fill.invention.guide import mean_nearby
from twinplate.core.fill.matching import blurred
from twinplate.core.fill.pixels.analysis_window import AnalysisWindow
from twinplate.core.fill.pixels.blending import add_weighted, chosen, copy_where
from twinplate.core.fill.pixels.sampling import sample
from twinplate.core.fill.plates import Plates
from twinplate.core.fill.reduced_plates import enlarged_box, reduced_pixels
from twinplate.core.fill.sources import is_source, source, visible
from twinplate.core.geometry import Box, Matte, offset, square
from twinplate.core.media.patch import Patch, Provenance
from twinplate.core.motion.tracks import groups


class Enlarging(NamedTuple):
    """Lengths are in reduced pixels, and errors are shares of white."""

    correction_blur: float = 0.7
    """Finer than this, a reduced picture is aliased, and would spoil an exact source."""
    light_blur: float = 3
    """Coarser than this, a source differs from the reduced fill only in its light, which leaves its detail good."""
    tolerance: float = 0.022
    """A source that differs by so much in between keeps half of its detail, which belongs to something else."""
    seam_tolerance: float = 0.02
    """The same where two sources meet, since a step between them is no detail at all."""
    seam: float = 1
    """Neighbours whose sources lie farther apart than this, or in different pictures, meet at a seam."""


TUNING = Enlarging()


def enlarged_hop(hop: Hop, step: int) -> Hop:
    window = AnalysisWindow(enlarged_box(hop.box, step), hop.window.step * step)
    return Hop(window, offset(step * hop.places, (step - 1) / 2, (step - 1) / 2), hop.steps)


def _repeated(field: np.ndarray, step: int) -> np.ndarray:
    return field.repeat(step, axis=1).repeat(step, axis=0)


def _larger(field: np.ndarray, step: int, how: int = cv2.INTER_LINEAR) -> np.ndarray:
    return np.atleast_3d(cv2.resize(field, None, fx=step, fy=step, interpolation=how))


def _detail_share(gap: np.ndarray, correction: np.ndarray, addresses: np.ndarray, filled: np.ndarray) -> np.ndarray:
    """From 0 to 1, given by how much the reduced fill exceeds the sources."""
    light = mean_nearby(gap, filled, TUNING.light_blur)
    jumps = cv2.morphologyEx(addresses, cv2.MORPH_GRADIENT, square(1))
    seams = (np.maximum(*cv2.split(jumps[SHIFT])) > 2 * TUNING.seam) | (jumps[FRAMES] + jumps[EYE] > 0)
    misfit = mean_square(correction - light) / TUNING.tolerance**2
    misfit += seams * mean_square(gap - light) / TUNING.seam_tolerance**2
    return 1 / (1 + blurred(misfit * filled, TUNING.correction_blur) ** 2)


def _fetched(
    plates: Plates, at: ViewFrame, addresses: np.ndarray, wanted: np.ndarray, window: AnalysisWindow
) -> np.ndarray:
    """Values over a window's box, from the addresses at its wanted pixels; NaN where there are none."""
    places = window.grid() + window.step * addresses[SHIFT]
    places = places_over(window, places, window.box).reshape(-1, 2)
    pictures = (2 * addresses[FRAMES] + addresses[EYE]).astype(np.int32)
    first = pictures.min()
    by_pixel = _repeated(pictures - first, window.step).ravel()
    indices = np.flatnonzero(_repeated(wanted, window.step))
    values = np.full((*window.box.shape, plates.extent.channels), np.nan, np.float32)
    for number, members in groups(by_pixel[indices]).items():
        frames, is_other_eye = divmod(int(first + number), 2)
        there = at.later(frames)
        if is_other_eye:
            [there] = plates.extent.other_eyes(there)
        # What was invented outside the sources took after its own picture.
        picture = source(plates, there) if is_source(plates, there) else visible(plates, there)
        here = indices[members]
        found = sample(picture.pixels, places.take(here, axis=0), picture.hidden, plates.tone)
        as_items(values)[here] = as_items(found)
    return values


def _piece(plates: Plates, at: ViewFrame, small: Patch, addresses: np.ndarray, box: Box, step: int) -> np.ndarray:
    """The values over a box of the reduced patch, at full size."""
    part = box.within(small.box)
    filled = small.matte.alpha[part] > 0
    tone = plates.tone
    coarse = tone.working(small.values[part])
    coarse = chosen(filled, coarse, mean_nearby(coarse, filled, TUNING.light_blur))
    values = _fetched(plates, at, addresses[part], filled, AnalysisWindow(enlarged_box(box, step), step))
    plain = _larger(coarse, step, cv2.INTER_CUBIC)
    missing = np.isnan(values[..., 0])
    copy_where(missing, tone.from_working(plain), values)
    gap = coarse - tone.working(reduced_pixels(values, step))
    # The outermost pixels lie beyond the hole itself, and were blurred with what has no address.
    inner = cv2.erode(filled.view(np.uint8), square(1), borderType=cv2.BORDER_CONSTANT, borderValue=0) > 0
    correction = mean_nearby(gap, inner, TUNING.correction_blur)
    share = _larger(_detail_share(gap, correction, addresses[part], inner), step)[..., 0]
    add_weighted(plain, share, tone.working(values) + _larger(correction, step) - plain)
    return tone.from_working(plain)


def enlarged(plates: Plates, at: ViewFrame, hole: Matte, small: Patch, addresses: np.ndarray, step: int) -> Patch:
    """The patch of a hole, from that of the reduced hole and its addresses."""
    parts = []
    for piece in pieces(small.matte, 1):
        box = enlarged_box(piece, step)
        part = piece.within(small.box)
        provenance = Provenance(*(_repeated(field[part], step) for field in astuple(small.provenance)))
        parts.append((box & hole.box, box, _piece(plates, at, small, addresses, piece, step), provenance))
    return Patch.assembled(hole, parts)
