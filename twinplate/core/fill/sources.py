"""Reading pictures for a fill, and the one place that says which pixels may be a source.

A fill may *look* at all that is not hidden, to measure motion and light. It may *copy* less: `unusable` says what.
"""

from typing import NamedTuple

import numpy as np

from twinplate.core.extent import ViewFrame
from twinplate.core.fill.light_jumps import light_jump
from twinplate.core.fill.pixels.blending import copy_where
from twinplate.core.fill.plates import Masked, Plates
from twinplate.core.geometry import Box, Matte, coverage, reframe
from twinplate.core.jobs.stages import stage
from twinplate.core.media.patch import Patch
from twinplate.core.media.pixels import colour_of, to_float

RING = 2
"""A hole is followed with a ring of so many known pixels around it, which shows how well a source fits.
No source is read that near to its own hole, where the object's halo lies."""
LONGEST_FLASH = 2
"""Frames."""


class Cutout(NamedTuple):
    """A box of a picture."""

    values: np.ndarray
    """(height, width, channels) float32, and 0 where it is not known."""
    known: np.ndarray


@stage
def _is_flash(plates: Plates, at: ViewFrame) -> bool:
    """Whether the light jumps up and straight back. What clips meanwhile is lost."""
    shot = plates.extent
    own = visible(plates, at)
    around = max(at.frame - LONGEST_FLASH, shot.first), min(at.frame + LONGEST_FLASH, shot.last)
    return all(light_jump(visible(plates, ViewFrame(at.view, frame)), own, plates.tone) > 0 for frame in around)


def is_source(plates: Plates, at: ViewFrame) -> bool:
    """Whether anything at all may be copied from a picture."""
    return plates.clean_frame(at) is not None or (at.frame in plates.source_frames and not _is_flash(plates, at))


def unusable(plates: Plates, at: ViewFrame) -> Matte | None:
    """What may not be copied from a picture into another."""
    if not is_source(plates, at):
        frame = plates.extent.box
        return Matte(frame, np.full(frame.shape, 255, np.uint8))
    painted = plates.clean_frame(at)
    return painted.hidden if painted else plates.hidden(at)


def lends_fill(plates: Plates, lender: ViewFrame, borrower: ViewFrame) -> bool:
    """A fill takes after its own picture, so one outside the sources serves only others that are outside too."""
    return is_source(plates, lender) or not is_source(plates, borrower)


def visible(plates: Plates, at: ViewFrame) -> Masked:
    """A picture to look at."""
    return Masked(plates.picture(at), plates.hidden(at))


def source(plates: Plates, at: ViewFrame) -> Masked:
    """A picture to copy from."""
    painted = plates.clean_frame(at)
    return Masked(painted.pixels if painted else plates.picture(at), unusable(plates, at))


def cutout(picture: Masked, box: Box, patch: Patch | None = None) -> Cutout:
    """A box of a picture, which may reach past its edges, with any finished fill in place."""
    inside = box & Box.of(picture.pixels.shape[1::-1])
    pixels = picture.pixels[np.s_[:0, :0] if inside.empty else inside.slices]
    values = reframe(to_float(pixels), inside, box)
    known = reframe(coverage(picture.hidden, inside) == 0, inside, box)
    copy_where(~known, np.zeros_like(values), values)
    if patch:
        covered = patch.matte.over(box) > 0
        copy_where(covered, reframe(patch.values, patch.box, box), values)
        known |= covered
    return Cutout(values, known)


def perceptual(plates: Plates, values: np.ndarray) -> np.ndarray:
    """Colours from 0 to 1, in which differences count about as an eye would count them."""
    return plates.tone.curve(colour_of(values))
