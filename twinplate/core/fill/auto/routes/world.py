"""Sources in a stereo shot whose rig moves, found by reprojecting each pixel through its depth.

A chain guesses the motion afresh in every frame, and so bends what is straight. A point of the still world has one
depth, and goes where the rig's moves take it.
"""

from typing import NamedTuple

import cv2
import numpy as np

from twinplate.core.extent import ViewFrame
from twinplate.core.fill.auto.routes.motion import unbroken_motion
from twinplate.core.fill.auto.routes.rig import move, path, to_other_eye
from twinplate.core.fill.auto.routes.visibility import LOST, OCCLUDED, Matches, visibility
from twinplate.core.fill.plates import Plates
from twinplate.core.geometry import Box


class Reprojecting(NamedTuple):
    jolt: float = 2.5
    """In tolerances a frame. A source whose own motion differs by more from the point's is passing in front of it."""
    speed_allowance: float = 0.2
    """And by this share of the point's speed, since fast motion is measured less well."""


TUNING = Reprojecting()


def _carried(points: np.ndarray, to_view: np.ndarray) -> np.ndarray:
    return cv2.perspectiveTransform(points[None], to_view)[0]


def _are_passing(plates: Plates, at: ViewFrame, way: int, points: np.ndarray) -> np.ndarray:
    """Whether what a picture shows at each of (N, 3) points moves quite unlike that point."""
    way = way if move(plates, at, way) else -way
    step = move(plates, at, way)
    if not (step and len(points) and (motion := unbroken_motion(plates, at, at.later(way)))):
        return np.zeros(len(points), bool)
    places = points[:, :2]
    expected = _carried(points, step.onward)[:, :2] - places
    allowed = TUNING.jolt * motion.layers.tolerance + TUNING.speed_allowance * np.hypot(*expected.T)
    return motion.window.box.holds(places) & (np.hypot(*(motion.flow_at(places) - expected).T) > allowed)


def through_world(
    plates: Plates, at: ViewFrame, way: int, box: Box, disparity: np.ndarray, wanted: np.ndarray, view: str
) -> Matches:
    """Where the wanted pixels of a box first come into view in one eye. `way` points to the sources."""
    places = box.grid()
    steps = np.full(box.shape, LOST, np.int32)
    waiting = np.flatnonzero(wanted)
    points = cv2.merge([places, disparity]).reshape(-1, 3).take(waiting, axis=0)
    for frame, maps in path(plates, at, way):
        if not len(waiting):
            break
        there = ViewFrame(view, frame)
        moved = _carried(points, maps[view])
        outcome = visibility(plates, there, moved[:, :2])
        in_view = np.flatnonzero(outcome > 0)
        outcome[in_view[_are_passing(plates, there, way, moved.take(in_view, axis=0))]] = OCCLUDED
        seen = np.flatnonzero(outcome > 0)
        places.reshape(-1, 2)[waiting[seen]] = moved.take(seen, axis=0)[:, :2]
        steps.ravel()[waiting[seen]] = abs(frame - at.frame)
        occluded = np.flatnonzero(outcome == OCCLUDED)
        waiting = waiting[occluded]
        points = points.take(occluded, axis=0)
    return Matches(box, places, steps)


def across_eyes(plates: Plates, at: ViewFrame, box: Box, disparity: np.ndarray) -> Matches:
    """Where the pixels of a box are in the other eye, in the same frame."""
    [other] = plates.extent.other_eyes(at)
    places = cv2.perspectiveTransform(cv2.merge([box.grid(), disparity]), to_other_eye(plates, at))[..., :2].copy()
    return Matches(box, places, visibility(plates, other, places))
