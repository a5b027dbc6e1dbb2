"""Finding what moves, by comparing a picture with a few distant ones (Ebdelli et al., section IV-B)."""

from typing import NamedTuple

import cv2
import numpy as np

from twinplate.core.geometry import Box, disc, square
from twinplate.core.motion.masked_flow import masked_flow


class MoverFinding(NamedTuple):
    sure: float = 22
    """In 8-bit levels: a difference that starts an object, well above grain and misalignment."""
    likely: float = 7
    """A difference that continues one, as into its shadow."""
    flow_levels: int = 3
    """Of the flow's pyramid. The homography leaves only parallax, which is small."""
    flow_cell: int = 12
    """Pixels of the half-size flow that are averaged before its median is taken."""
    flow_median: int = 5
    """Cells. So wide a median keeps the ground's parallax, and drops the motion of anything the size of an object."""
    gain_floor: float = 8
    """Levels added before brightnesses are divided, since the ratio of two blacks is noise."""
    gain_sampling: int = 16
    """One pixel in so many is plenty to measure a change of light."""
    units_per_side: int = 250
    """The sizes below are in units of the longer side over this, so that they suit any size of picture."""
    speck: float = 1 / 3
    """The radius of sure spots that are dropped as noise."""
    least_area: int = 3
    """An object must be sure over more than so many square units."""
    reach: int = 8
    """How far an object may continue from where it is sure, so that it does not spread over a rippling background."""
    closing: int = 3
    """The radius of the gaps that are closed, where an object happens to match its background."""
    margin: int = 2
    """Added all round, to take in blur."""


TUNING = MoverFinding()

_NO_COLOUR = (np.nan,) * 3


def _aligned(rgb: np.ndarray, reference: np.ndarray, plane: np.ndarray) -> np.ndarray:
    """The reference where the picture is, NaN where it has nothing. A smooth flow takes up any parallax."""
    size = rgb.shape[1::-1]
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    warped = cv2.warpPerspective(reference.astype(np.float32), plane, size, flags=flags, borderValue=_NO_COLOUR)
    first, second = (cv2.pyrDown(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)).astype(np.float32) for image in (rgb, warped))
    flow = masked_flow(first, second, levels=TUNING.flow_levels)
    if min(first.shape) > TUNING.flow_cell:
        flow = cv2.resize(flow, None, fx=1 / TUNING.flow_cell, fy=1 / TUNING.flow_cell, interpolation=cv2.INTER_AREA)
    parallax = 2 * cv2.resize(cv2.medianBlur(flow, TUNING.flow_median), size)
    return cv2.remap(warped, Box.of(size).grid() + parallax, None, cv2.INTER_LINEAR, borderValue=_NO_COLOUR)


def _difference(rgb: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """By how much each pixel lies outside the range of the reference's pixels near it, after a change of light."""
    known = np.isfinite(reference[..., 0])
    if not known.any():
        return np.full(known.shape, np.nan, np.float32)
    picture = cv2.blur(rgb.astype(np.float32), (3, 3))
    reference = cv2.blur(np.where(known[..., None], reference, rgb), (3, 3))
    wanted, found = (image[known][:: TUNING.gain_sampling] + TUNING.gain_floor for image in (picture, reference))
    reference *= np.median(wanted / found, axis=0)
    above = picture - cv2.dilate(reference, square(1))
    below = cv2.erode(reference, square(1)) - picture
    in_any_channel = np.maximum.reduce(cv2.split(np.maximum(above, below)))
    return np.where(known, in_any_channel, np.nan)


def _objects(difference: np.ndarray, unit: int) -> np.ndarray:
    """Solid shapes from a difference, by hysteresis."""
    sure = (difference > TUNING.sure).view(np.uint8)
    sure = cv2.morphologyEx(sure, cv2.MORPH_OPEN, disc(round(TUNING.speck * unit)))
    likely = (difference > TUNING.likely) & (cv2.dilate(sure, disc(TUNING.reach * unit)) > 0)
    _, pieces = cv2.connectedComponents(cv2.dilate(likely.view(np.uint8), disc(1)))
    sure_areas = np.bincount(pieces[sure > 0], minlength=1)
    kept = likely & np.isin(pieces, np.flatnonzero(sure_areas > TUNING.least_area * unit**2))
    solid = cv2.morphologyEx(kept.view(np.uint8), cv2.MORPH_CLOSE, disc(TUNING.closing * unit))
    outlines, _ = cv2.findContours(solid, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    cv2.drawContours(solid, outlines, contourIdx=-1, color=1, thickness=cv2.FILLED)
    return cv2.dilate(solid, disc(TUNING.margin * unit)) > 0


def movers(rgb: np.ndarray, references: list[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
    """(height, width): true where an 8-bit picture differs from most references.

    Each reference is another picture, and the 3x3 homography into it.
    """
    if not references:
        return np.zeros(rgb.shape[:2], bool)
    differences = np.sort([_difference(rgb, _aligned(rgb, *reference)) for reference in references], axis=0)
    # One reference may have the object, or another, in the same place by chance; so the second least counts.
    rank = np.where(np.isfinite(differences).sum(axis=0) > 2, 1, 0)
    [difference] = np.take_along_axis(differences, rank[None], axis=0)
    unit = max(round(max(rgb.shape) / TUNING.units_per_side), 1)
    return _objects(np.nan_to_num(difference), unit)
