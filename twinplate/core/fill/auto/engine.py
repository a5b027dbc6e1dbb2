"""A picture's finished fill: composed from its sources, calmed by its neighbours, and given grain."""

from __future__ import annotations

import cv2
import numpy as np

from twinplate.core.document.clean_frames import is_painted
from twinplate.core.fill.auto.chains import link
from twinplate.core.fill.auto.composition import composed
from twinplate.core.fill.auto.temporal_smoothing import calm
from twinplate.core.fill.auto.visibility import LOST
from twinplate.core.fill.matching import grain_of, regrained
from twinplate.core.fill.sources import crop
from twinplate.core.geometry import Box, offset
from twinplate.core.jobs.tasks import Work
from twinplate.core.media.patch import Patch
from twinplate.core.media.pixels import colour_of
from twinplate.core.pipeline.scene import Scene, extent, tone

GRAIN_PIXELS = 80_000
"""Grain is measured on a band of at most so many pixels, through the middle of a hole."""


def groundwork(work: Work[Scene], view: str, frame: int) -> None:
    for neighbour in (frame + 1, frame - 1):  # By then, another worker has matched the frame before.
        if neighbour in extent(work).frames:
            link(work, view, frame, view, neighbour)


def _grain(work: Work[Scene], view: str, frame: int) -> tuple[np.ndarray, float] | None:
    """Measured around the hole, between this frame and a neighbour."""
    links = ((f, link(work, view, frame, view, f)) for f in (frame + 1, frame - 1) if f in extent(work).frames)
    other, step = next((pair for pair in links if pair[1] and (pair[1].steps != LOST).any()), (frame, None))
    if not step:
        return None
    spare = max(step.box.size[1] - GRAIN_PIXELS // step.box.size[0], 0) // 2
    reach = step.over(step.box._replace(y0=step.box.y0 + spare, y1=step.box.y1 - spare))
    box = Box.around(reach.places[::4, ::4].reshape(-1, 2).clip(-9, 1e5)).grown(6) & extent(work).box
    if box.empty:
        return None
    plate, known = crop(work, view, frame, reach.box)
    beside, there = crop(work, view, other, box)
    places = offset(reach.places, -box.x0, -box.y0)
    beside = cv2.remap(beside, places, None, cv2.INTER_CUBIC)
    there = cv2.remap(there.view(np.uint8), places, None, cv2.INTER_NEAREST)
    here, beside = (tone(work).working(colour_of(values)) for values in (plate, beside.reshape(plate.shape)))
    return grain_of(here, beside, known & (there > 0))


def fill(work: Work[Scene], view: str, frame: int) -> Patch | None:
    """Calm and grain come last, so that no other picture inherits them."""
    patch = composed(work, view, frame)
    if not patch or is_painted(work, view, frame):
        return patch
    box = patch.box.grown(4) & extent(work).box
    values = crop(work, view, frame, box, patch)[0]
    colour = tone(work).working(colour_of(values))
    colour[patch.box.within(box)] += calm(work, view, frame, patch)
    if grain := _grain(work, view, frame):
        colour = regrained(colour, *grain, [frame, extent(work).views.index(view)])
    colour_of(values)[:] = tone(work).from_working(colour)
    return Patch(patch.matte, values[patch.box.within(box)], patch.provenance)
