"""From a cluster's sparse tracks to a dense shape: the step that the thesis (8.1) leaves open."""

from __future__ import annotations

from collections.abc import Sequence

import cv2
import numpy as np

from twinplate.core.geometry import Box, dilated, transform
from twinplate.core.motion.flow import dense_flow
from twinplate.core.roto import appearance
from twinplate.core.roto.crops import Belief, Crop, Plate
from twinplate.core.roto.cues import decided, touching

FEWEST_TRACKS = 5
ROUNDS = 2
"""Corners lie on edges, so the second round learns from what the first found between them."""


def _dots(crop: Crop, points: np.ndarray) -> np.ndarray:
    x, y = np.rint(transform(np.linalg.inv(crop.to_frame), points)).astype(int).T
    dots = np.zeros(crop.size[::-1], bool)
    inside = (x >= 0) & (x < crop.size[0]) & (y >= 0) & (y < crop.size[1])
    dots[y[inside], x[inside]] = True
    return dots


def _gap(dots: np.ndarray) -> np.ndarray:
    return cv2.distanceTransform((~dots).view(np.uint8), cv2.DIST_L2, 3).clip(0, 1e4)


def _motion(rgb: np.ndarray, crop: Crop, other: Plate, shift: np.ndarray, on: np.ndarray) -> np.ndarray:
    """The flow into another picture, against the object's own."""
    there = crop.slid(shift, other.box)
    flow = dense_flow(
        *(cv2.cvtColor(x, cv2.COLOR_RGB2GRAY) for x in (rgb, other.rgb(there.box, there.size))), fine=True
    )
    return np.arcsinh(flow - np.median(flow[on], axis=0))


def grown_from(
    plate: Plate, inside: np.ndarray, outside: np.ndarray, witnesses: Sequence[tuple[Plate, np.ndarray]]
) -> Belief | None:
    """The object that has tracks at the (N, 2) positions `inside`, and none of those `outside`.

    The witnesses are the frames beside this one and the other eye, each with the object's shift into it.
    They tell motion and depth, which count beside colour.
    """
    if len(inside) < FEWEST_TRACKS:
        return None
    crop = Crop.around(Box.around(inside), plate.box, 0.45)
    rgb = plate.rgb(crop.box, crop.size)
    on = _dots(crop, inside)
    off = _dots(crop, outside)
    if not on.any():
        return None
    hull = np.zeros(on.shape, np.uint8)
    cv2.fillConvexPoly(hull, cv2.convexHull(cv2.findNonZero(on.view(np.uint8))), 1)
    radius = max(hull.sum() ** 0.5, 8)
    to_on = _gap(on)
    to_off = _gap(off)
    described = np.dstack([appearance.features(rgb, hull > 0), *(_motion(rgb, crop, *one, on) for one in witnesses)])
    far = _gap(hull > 0) > 0.3 * radius
    known_on = dilated(on, 1) & (_gap(hull == 0) > 0.02 * radius)
    known_off = dilated(off, 1) | far
    nearness = 1.5 * np.tanh((np.minimum(to_off, 0.2 * radius) - to_on) / (0.2 * radius))
    for _ in range(ROUNDS):
        lessons = [appearance.examples(described, known_on, where, 3000, 0) for where in (known_off, known_off & ~far)]
        odds = appearance.odds(appearance.trained(np.vstack(lessons)), described).clip(-4, 4) + nearness
        shape = touching(decided(odds + 4 * (on.astype(np.float32) - off - far), rgb), on)
        known_on = ~dilated(~shape, 4)
        known_off = dilated(off, 1) | ~dilated(shape, 3)
    return Belief.settled(crop, shape, odds)
