"""Measuring a picture's grain around its hole."""

import cv2
import numpy as np

from twinplate.core.extent import ViewFrame
from twinplate.core.fill.auto.enlarging import enlarged_hop
from twinplate.core.fill.auto.routes.chains import link
from twinplate.core.fill.auto.routes.motion import light_jumps_at
from twinplate.core.fill.auto.routes.visibility import LOST, Hop
from twinplate.core.fill.matching import grain_of
from twinplate.core.fill.plates import Plates
from twinplate.core.fill.reduced_plates import for_deciding
from twinplate.core.fill.sources import cutout, visible
from twinplate.core.geometry import Box, offset
from twinplate.core.media.pixels import colour_of

GRAIN_PIXELS = 80_000
"""Grain is measured on a band of at most so many pixels, through the middle of a hole."""


def _between(plates: Plates, at: ViewFrame, other: ViewFrame, step: Hop) -> tuple[np.ndarray, float] | None:
    width, height = step.box.size
    spare = max(height - GRAIN_PIXELS // width, 0) // 2
    matches = step.over(step.box._replace(y0=step.box.y0 + spare, y1=step.box.y1 - spare))
    some_places = matches.places[::4, ::4].reshape(-1, 2).clip(-9, 1e5)
    box = Box.around(some_places).grown(6) & plates.extent.box
    if box.empty:
        return None
    here = cutout(visible(plates, at), matches.box)
    there = cutout(visible(plates, other), box)
    places = offset(matches.places, -box.x0, -box.y0)
    aligned = cv2.remap(there.values, places, None, cv2.INTER_CUBIC).reshape(here.values.shape)
    shared = here.known & (cv2.remap(there.known.view(np.uint8), places, None, cv2.INTER_NEAREST) > 0)
    return grain_of(plates.tone.working(colour_of(here.values)), plates.tone.working(colour_of(aligned)), shared)


def measured_grain(plates: Plates, at: ViewFrame) -> tuple[np.ndarray, float] | None:
    """Its covariance between channels and its size in pixels, from what differs in a neighbouring frame."""
    small, reduction = for_deciding(plates, at)
    for other in filter(plates.extent.has, (at.later(1), at.later(-1))):
        step = link(small, at, other)
        if step and (step.steps != LOST).any() and not light_jumps_at(small, at, other):
            return _between(plates, at, other, enlarged_hop(step, reduction))
    return None
