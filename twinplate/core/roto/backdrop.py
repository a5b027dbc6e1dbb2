"""What other pictures show of the background around an object, and where a picture departs from that."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from twinplate.core.geometry import Box, square, transform, translation
from twinplate.core.motion.masked_flow import masked_flow
from twinplate.core.roto.crops import Crop, Plate
from twinplate.core.roto.cues import homography, read


class Backdrop(NamedTuple):
    """Pixels are those of a crop, and levels are 8-bit."""

    plane_levels: int = 4
    """Of the flow's pyramid, to find the background's plane from a guess."""
    parallax_levels: int = 3
    """And then to find what the plane leaves, which is less."""
    most_zoom: float = 9
    """A plane that shows a crop with more than so many times its area is a failed fit."""
    gain_floor: float = 8
    """Levels added before brightnesses are divided, since the ratio of two blacks is noise."""
    grain: float = 3
    """Levels of difference that mean nothing even on a perfectly still background."""
    usual_share: float = 0.8
    """The difference that this share of the background stays under is usual: it comes of ripples or parallax."""


TUNING = Backdrop()


class Glimpse(NamedTuple):
    """Another picture, laid over a crop so that the backgrounds meet."""

    rgb: np.ndarray
    known: np.ndarray
    """False beyond that picture's frame."""
    plane: np.ndarray
    """The background's 3x3 map from this frame to that one."""


def _through(plane: np.ndarray, other: Plate, crop: Crop) -> Glimpse | None:
    to_other = plane @ crop.to_frame
    reach = Box.around(transform(to_other, Box.of(crop.size).corners).clip(-1e6, 1e6))
    box = reach & other.box
    if box.empty or np.prod(reach.size) > TUNING.most_zoom * np.prod(crop.box.size):
        return None
    width, height = (max(round(side / crop.scale), 1) for side in box.size)
    source = Crop(box, (width, height))
    places = cv2.perspectiveTransform(Box.of(crop.size).grid(), np.linalg.inv(source.to_frame) @ to_other)
    known = cv2.inRange(places, (-0.5, -0.5), (width - 0.5, height - 0.5)) > 0
    return Glimpse(read(other.rgb(box, source.size), places), known, plane)


def _ground_flow(rgb: np.ndarray, ground: np.ndarray, other: Glimpse, levels: int) -> np.ndarray:
    """The flow of the ground alone, carried smoothly under the object. It is found at half size."""
    size = ground.shape[::-1]
    half = tuple((side + 1) // 2 for side in size)
    pair = []
    for picture, shown in ((rgb, ground), (other.rgb, other.known)):
        grey = np.where(shown, cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY), np.float32(np.nan))
        pair.append(cv2.resize(grey, half, interpolation=cv2.INTER_AREA))
    first, second = pair
    return 2 * cv2.resize(masked_flow(first, second, levels), size)


def glimpse(rgb: np.ndarray, crop: Crop, ground: np.ndarray, other: Plate, guess: np.ndarray) -> Glimpse | None:
    """Another picture, aligned to an 8-bit crop by its boolean `ground`, from a `guess` at the plane."""
    grid = Box.of(crop.size).grid()
    if not (rough := _through(guess, other, crop)):
        return None
    ends = grid + _ground_flow(rgb, ground, rough, TUNING.plane_levels)
    correction = homography(grid, ends, ground & rough.known)
    if not (flat := _through(guess @ crop.to_frame @ correction @ np.linalg.inv(crop.to_frame), other, crop)):
        return None
    places = grid + _ground_flow(rgb, ground, flat, TUNING.parallax_levels)
    return Glimpse(read(flat.rgb, places), read(flat.known.view(np.uint8), places) > 0, flat.plane)


def departure(rgb: np.ndarray, behind: np.ndarray, ground: np.ndarray) -> np.ndarray:
    """How far an 8-bit picture departs from an aligned one, in units of what is usual on the boolean `ground`."""
    if not ground.any():
        return np.zeros(ground.shape, np.float32)
    here, there = (cv2.blur(picture, (3, 3)) for picture in (rgb, behind))
    sample = ground[::4, ::4] if ground[::4, ::4].any() else np.ones_like(ground[::4, ::4])
    wanted, found = (picture[::4, ::4][sample] + np.float32(TUNING.gain_floor) for picture in (here, there))
    there = cv2.transform(there, np.diag(np.median(wanted / found, axis=0)))
    above = cv2.subtract(here, cv2.dilate(there, square(1)))
    below = cv2.subtract(cv2.erode(there, square(1)), here)
    levels = np.maximum.reduce(cv2.split(cv2.max(above, below))).astype(np.float32)
    return levels / np.float32(TUNING.grain + np.quantile(levels[::4, ::4][sample], TUNING.usual_share))


def glimpses(rgb: np.ndarray, crop: Crop, ground: np.ndarray, others: Sequence[tuple[int, Plate]]) -> list[Glimpse]:
    """Of frames on one side, nearest first, each with its distance. Each one's plane foretells the next."""
    found = []
    plane = np.eye(3)
    reached = 1
    for distance, other in others:
        centre = np.mean(crop.box.corners, axis=0)
        further = (transform(plane, centre) - centre) * (distance / reached - 1)
        guess = translation(*further) @ plane
        if not (one := glimpse(rgb, crop, ground, other, guess)):
            break
        found.append(one)
        plane = one.plane
        reached = distance
    return found
