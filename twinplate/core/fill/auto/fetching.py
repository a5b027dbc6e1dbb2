"""Reading a hole's pixels from the pictures in which they come into view."""

from typing import NamedTuple

import cv2
import numpy as np

from twinplate.core.extent import ViewFrame
from twinplate.core.fill.auto.candidates import Candidate
from twinplate.core.fill.auto.exposure import lights
from twinplate.core.fill.auto.routes.visibility import Matches
from twinplate.core.fill.pixels.sampling import sample
from twinplate.core.fill.plates import Masked, Plates
from twinplate.core.fill.sources import source
from twinplate.core.geometry import offset
from twinplate.core.media.patch import Origin
from twinplate.core.media.pixels import Tone
from twinplate.core.motion.tracks import groups


class Fetching(NamedTuple):
    age_power: float = 0.8
    """A source counts less by this power of its distance in frames. Clean frames take 1, so that two blend evenly."""
    other_light_weight: float = 0.1
    """Of a source beyond a jump in the light. A bright one may have clipped, and a dim one is mostly noise."""
    fewest_pixels: int = 30
    """Fewer cannot tell how much larger their source shows them."""
    zooms: tuple[float, float] = (1.15, 4)
    """A source that is larger by the first of these would alias. More than the second is a tear, and no zoom."""
    footprint: float = 0.4
    """How far to each side such a source is read, as a share of the width by which its pixels exceed ours."""
    enlarging_power: float = 1
    """A source that is smaller, and so comes out soft, counts less by this power of its size."""


TUNING = Fetching()


def as_items(array: np.ndarray) -> np.ndarray:
    """A flat view with one item for each pixel, which indexes far quicker than rows of numbers."""
    return array.view(f"V{array.shape[-1] * array.itemsize}").ravel()


def _zoom(own: np.ndarray, places: np.ndarray) -> float:
    """How much larger a source shows a group of pixels, from their (N, 2) positions in both."""
    if len(own) < TUNING.fewest_pixels:
        return 1
    here, there = (np.prod(cv2.meanStdDev(points[None])[1] + 1) for points in (own, places))
    return float(np.sqrt(there / here))


def _filtered(picture: Masked, places: np.ndarray, zoom: float, tone: Tone) -> np.ndarray:
    least, most = TUNING.zooms
    if zoom < least:
        return sample(picture.pixels, places, picture.hidden, tone)
    reach = TUNING.footprint * np.sqrt(min(zoom, most) ** 2 - 1)
    pair = np.vstack([offset(places, -reach, -reach), offset(places, reach, reach)])
    one, other = np.split(sample(picture.pixels, pair, picture.hidden, tone), 2)
    return (np.fmin(one, other) + np.fmax(one, other)) / 2  # Either may be hidden.


def pulled(plates: Plates, matches: Matches, wanted: np.ndarray, at: ViewFrame, way: int, view: str) -> Candidate:
    """The wanted pixels' sources in one eye, so many steps one way in time; with a `way` of 0, in this frame."""
    start = at.in_view(view)
    grid = matches.box.grid()
    values = np.zeros((*wanted.shape, plates.extent.channels), np.float32)
    weight = np.zeros(wanted.shape, np.float32)
    frames = np.zeros(wanted.shape, np.int32)
    origin = np.full(wanted.shape, Origin.THIS_EYE if view == at.view else Origin.OTHER_EYE, np.uint8)
    seen = np.flatnonzero(wanted & (matches.steps > 0))
    by_step = groups(matches.steps.ravel()[seen])
    by_distance = lights(plates, at, way, max(by_step, default=0) if way else 0)
    for step, members in by_step.items():
        there = start.later(way * step)
        here = seen[members]
        places = matches.places.reshape(-1, 2).take(here, axis=0)
        zoom = _zoom(grid.reshape(-1, 2).take(here, axis=0), places)
        found = _filtered(source(plates, there), places, zoom, plates.tone)
        light = by_distance[min(step, len(by_distance) - 1)]
        light.apply(found)
        real = ~np.isnan(found[:, 0])  # A place that was enlarged from a coarser grid may land in the hole.
        here = here[real]
        as_items(values)[here] = as_items(found)[real]
        frames.ravel()[here] = way * step
        if plates.clean_frame(there):
            worth = 1 / step
            origin.ravel()[here] = Origin.CLEAN_FRAME
        else:
            worth = min(zoom, 1) ** TUNING.enlarging_power / step**TUNING.age_power
        weight.ravel()[here] = worth * TUNING.other_light_weight if light.curve else worth
    eye = np.full(wanted.shape, view != at.view, np.float32)
    addresses = cv2.merge([matches.places - grid, frames.astype(np.float32), eye])
    return Candidate(values, weight, frames, origin, (way, view), addresses)
