"""From a cluster's sparse tracks to a dense shape: the step that the thesis (8.1) leaves open."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from twinplate.core.geometry import Box, dilated, transform
from twinplate.core.morphology import distance_to
from twinplate.core.motion.flow import dense_flow
from twinplate.core.roto import appearance
from twinplate.core.roto.crops import Belief, Crop, Plate
from twinplate.core.roto.cues import graph_cut, touching

FEWEST_TRACKS = 5
"""Fewer outline no shape."""


class MaskSeeding(NamedTuple):
    """Pixels are those of a crop. A size is the root of the area of the tracks' convex hull."""

    margin: float = 0.45
    """Around the tracks, as a share of their extent. It is wide, since an object reaches beyond its corners."""
    least_size: float = 8
    """Pixels, so that tracks in a line still have some room."""
    far: float = 0.3
    """Whatever lies so many sizes outside the hull is background."""
    hull_inset: float = 0.02
    """Tracks within so many sizes of the hull's edge are not learnt from, as they are half background."""
    nearness_weight: float = 1.5
    """The log odds of lying nearer to the object's tracks than to others."""
    nearness_reach: float = 0.2
    """In sizes: how far a track speaks for its surroundings."""
    known_odds: float = 4
    """Of the pixel that a track is on, and of the far ones."""
    examples: int = 3000
    """Pixels to learn from: once against all the background, and once against the near part, which is harder."""
    rounds: int = 2
    """Corners lie on edges, so the second round learns from what the first found between them."""
    sure_depth: int = 4
    """Pixels inside the first round's shape that count as the object."""
    sure_clearance: int = 3
    """And outside it, as its background."""


TUNING = MaskSeeding()


def dots(crop: Crop, points: np.ndarray) -> np.ndarray:
    """True at the pixels of a crop on which (N, 2) positions in the frame lie."""
    x, y = np.rint(transform(np.linalg.inv(crop.to_frame), points)).astype(int).T
    width, height = crop.size
    dots = np.zeros((height, width), bool)
    inside = (x >= 0) & (x < width) & (y >= 0) & (y < height)
    dots[y[inside], x[inside]] = True
    return dots


def _convex_hull(flags: np.ndarray) -> np.ndarray:
    corners = cv2.convexHull(cv2.findNonZero(flags.view(np.uint8)))
    return cv2.fillConvexPoly(np.zeros(flags.shape, np.uint8), corners, 1) > 0


def _motion(rgb: np.ndarray, crop: Crop, other: Plate, shift: np.ndarray, on: np.ndarray) -> np.ndarray:
    """The flow into another picture, against the object's own."""
    there = crop.slid(shift, other.box)
    first = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    second = cv2.cvtColor(other.rgb(there.box, there.size), cv2.COLOR_RGB2GRAY)
    flow = dense_flow(first, second, fine=True)
    return np.arcsinh(flow - np.median(flow[on], axis=0))


def grown_from(
    plate: Plate, inside: np.ndarray, outside: np.ndarray, neighbours: Sequence[tuple[Plate, np.ndarray]]
) -> Belief | None:
    """The object that has tracks at the (N, 2) positions `inside`, and none of those `outside`.

    The neighbours are the frames beside this one and the other eye, each with the object's shift into it, in pixels.
    They tell motion and depth, which count beside colour.
    """
    if len(inside) < FEWEST_TRACKS:
        return None
    crop = Crop.around(Box.around(inside), plate.box, TUNING.margin)
    rgb = plate.rgb(crop.box, crop.size)
    on = dots(crop, inside)
    off = dots(crop, outside)
    if not on.any():
        return None
    hull = _convex_hull(on)
    size = max(hull.sum() ** 0.5, TUNING.least_size)
    motions = [_motion(rgb, crop, other, shift, on) for other, shift in neighbours]
    features = np.dstack([appearance.features(rgb, hull), *motions])
    far = distance_to(hull) > TUNING.far * size
    reach = TUNING.nearness_reach * size
    nearer_by = np.minimum(distance_to(off), reach) - distance_to(on)
    by_nearness = TUNING.nearness_weight * np.tanh(nearer_by / reach)
    by_tracks = TUNING.known_odds * (on.astype(np.float32) - off - far)
    known_on = dilated(on, 1) & (distance_to(~hull) > TUNING.hull_inset * size)
    known_off = dilated(off, 1) | far
    for _ in range(TUNING.rounds):
        backgrounds = (known_off, known_off & ~far)
        examples = [appearance.examples(features, known_on, where, TUNING.examples, seed=0) for where in backgrounds]
        odds = appearance.odds(appearance.trained(np.vstack(examples)), features) + by_nearness
        shape = touching(graph_cut(odds + by_tracks, rgb), on)
        known_on = ~dilated(~shape, TUNING.sure_depth)
        known_off = dilated(off, 1) | ~dilated(shape, TUNING.sure_clearance)
    return Belief.settled(crop, shape, odds)
