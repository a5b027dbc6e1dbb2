"""The ways in which an object stands out from its background, before anything is known of its shape."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from twinplate.core.geometry import Box
from twinplate.core.motion.flow import dense_flow
from twinplate.core.roto import backdrop
from twinplate.core.roto.backdrop import Glimpse, Neighbours, Subject
from twinplate.core.roto.crops import Plate
from twinplate.core.roto.cues import read
from twinplate.core.roto.open_ground import openness


class StandingOut(NamedTuple):
    """Levels are 8-bit."""

    grain: float = 2
    """Levels added to two errors before they are divided, so that flat places say nothing."""
    unknown_change: float = 0.5
    """Stands for the change of a pixel that no other frame shows: neither none nor much."""
    lab_weights: tuple[int, int, int] = (1, 3, 3)
    """Of the levels by which a place is enclosed. CIELAB's colour axes span far fewer than its lightness."""


TUNING = StandingOut()


class Surroundings(NamedTuple):
    """The other pictures that tell an object from its background. Frames come nearest first, with their distances."""

    earlier: Neighbours = ()
    later: Neighbours = ()
    other_eyes: Sequence[Plate] = ()


class Signs(NamedTuple):
    """Each is (height, width) float32, unless it says otherwise."""

    flows: list[np.ndarray]
    """(height, width, 2) for each frame beside this one and the other eye: the arcsinh of pixels against the ground."""
    own_motion: np.ndarray
    """The log of how much better those flows match than the ground's motion does."""
    least_change: np.ndarray
    """The log of 1 + the departure from the farther frame that is most alike. Only what moves has any."""
    usual_change: np.ndarray
    """And from the median one. A flat object has that even where it still covers itself, but so has its wake."""
    clear_change: np.ndarray
    """And from the median one of those in which the object has left that pixel. NaN if there is none."""
    openness: np.ndarray
    """From 0 to 1: whether it is plain ground."""
    enclosure: np.ndarray
    """Levels by which a place is lighter, darker or more coloured than every way out from it to the ground."""


def _error(rgb: np.ndarray, other: np.ndarray) -> np.ndarray:
    return cv2.blur(cv2.absdiff(rgb, other), (3, 3)).max(axis=2) + np.float32(TUNING.grain)


def _motion(rgb: np.ndarray, nearest: Sequence[Glimpse]) -> tuple[list[np.ndarray], np.ndarray]:
    if not nearest:
        return [], np.zeros(rgb.shape[:2], np.float32)
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    grid = Box.of(grey.shape[::-1]).grid()
    others = [np.where(one.known[..., None], one.rgb, rgb) for one in nearest]
    flows = [dense_flow(grey, cv2.cvtColor(other, cv2.COLOR_RGB2GRAY), fine=True) for other in others]
    # What one picture has hidden, another shows, so the least error counts.
    as_ground = np.min([_error(rgb, other) for other in others], axis=0)
    as_itself = np.min([_error(rgb, read(other, grid + flow)) for other, flow in zip(others, flows, strict=True)], 0)
    return [np.arcsinh(flow) for flow in flows], np.log(as_ground / as_itself)


def _enclosure(rgb: np.ndarray, outside: np.ndarray) -> np.ndarray:
    """By flooding from outside, at half size: once under each channel, and once under its negative."""
    lab = cv2.cvtColor(cv2.blur(rgb, (3, 3)), cv2.COLOR_RGB2LAB)[::2, ::2]
    ceiling = np.dstack([lab, 255 - lab])
    flood = ceiling * outside[::2, ::2, None]
    for _ in range(max(ceiling.shape) // 2):
        flood = np.minimum(cv2.dilate(flood, None), ceiling)
    levels = (ceiling - flood) * np.array(2 * TUNING.lab_weights, np.float32)
    return cv2.resize(levels.max(axis=2), outside.shape[::-1])


def signs(subject: Subject, around: Surroundings, shape: np.ndarray | None = None) -> Signs:
    """A rough boolean `shape` tells how the object moves, and so which frames show what lies behind it."""
    _, crop, rgb, ground = subject
    sides = [found for side in (around.earlier, around.later) if (found := backdrop.glimpses(subject, side))]
    eyes = [one for eye in around.other_eyes for one in backdrop.glimpses(subject, [(1, eye)])]
    flows, own_motion = _motion(rgb, [side[0] for side in sides] + eyes)
    if shape is None or not shape.any():
        shape = np.ones_like(ground)
    velocities = [np.sinh(np.median(flow[shape], axis=0)) for flow in flows]
    farther = [(one, velocity) for side, velocity in zip(sides, velocities, strict=False) for one in side[1:] or side]
    from_all, from_clear = backdrop.departures(subject, shape, farther)
    least, usual = (np.log1p(np.nan_to_num(field, posinf=TUNING.unknown_change)) for field in from_all)
    clear = np.log1p(np.nan_to_num(from_clear.usual, posinf=np.nan))
    return Signs(
        flows,
        own_motion,
        least,
        usual,
        clear,
        openness(rgb, shape, ground, from_all),
        _enclosure(rgb, ground & crop.rim),
    )
