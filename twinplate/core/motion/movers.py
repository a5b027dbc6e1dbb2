"""Finding what moves, by comparing a picture with a few distant ones (Ebdelli et al., section IV-B)."""

from collections.abc import Iterable
from typing import NamedTuple

import cv2
import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from twinplate.core.geometry import Box, Size, disc, stretching, transform
from twinplate.core.motion import features
from twinplate.core.motion.differences import levels_beyond
from twinplate.core.motion.masked_flow import masked_flow


class MoverFinding(NamedTuple):
    sure: float = 22
    """In 8-bit levels: a difference that starts an object, well above grain and misalignment."""
    likely: float = 7
    """A difference that continues one, as into its shadow."""
    feature_side: int = 400
    """Features are found in a copy no longer than this. The flow takes up what they leave."""
    most_features: int = 700
    """Plenty for one plane. Matching costs the square of this."""
    flow_side: int = 256
    """The flow is measured at half size, or in a copy no longer than this: only its broad shape is kept."""
    flow_levels: int = 3
    """Of the flow's pyramid. The homography leaves only parallax, which is small."""
    flow_cell: int = 24
    """Pixels over which the flow is averaged before its median is taken."""
    flow_median: int = 5
    """Cells. So wide a median keeps the ground's parallax, and drops the motion of anything the size of an object."""
    gain_sampling: int = 8
    """One pixel in so many each way is plenty to measure a change of light."""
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


class Sketch(Struct, frozen=True, eq=False):
    """All that aligning needs of a picture."""

    grey: np.ndarray
    """(height, width) uint8, reduced."""
    landmarks: features.Features
    """In the picture's own pixels."""


type Sketched = tuple[np.ndarray, Sketch]


def _shrunk(grey: np.ndarray, longest_side: float) -> np.ndarray:
    scale = min(longest_side / max(grey.shape), 1)
    size = [max(round(side * scale), 1) for side in grey.shape[::-1]]
    return cv2.resize(grey, size, interpolation=cv2.INTER_AREA)


def sketch_of(rgb: np.ndarray) -> Sketch:
    """Of an 8-bit picture."""
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    small = _shrunk(grey, TUNING.feature_side)
    found = features.detect(small, most=TUNING.most_features)
    points = transform(stretching(small.shape[::-1], grey.shape[::-1]), found.points).astype(np.float32)
    return Sketch(_shrunk(grey, min(max(grey.shape) / 2, TUNING.flow_side)), replace(found, points=points))


def _places(own: Sketch, other: Sketch, size: Size) -> np.ndarray | None:
    """(height, width, 2): where each pixel's background is in the other picture, by a plane and a smooth parallax."""
    tolerance = features.TUNING.tolerance * max(max(size) / TUNING.feature_side / 2, 1)
    plane = features.plane_between(*features.matches(own.landmarks, other.landmarks), tolerance)
    if plane is None:
        return None
    small_size = own.grey.shape[::-1]
    enlarging = stretching(small_size, size)
    small_plane = np.linalg.inv(enlarging) @ plane @ enlarging
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    warped = cv2.warpPerspective(
        other.grey.astype(np.float32), small_plane, small_size, flags=flags, borderValue=np.nan
    )
    flow = masked_flow(own.grey.astype(np.float32), warped, levels=TUNING.flow_levels)
    scale = np.divide(size, small_size, dtype=np.float32)
    cells = [max(round(side / TUNING.flow_cell), 1) for side in size]
    parallax = cv2.medianBlur(cv2.resize(flow, cells, interpolation=cv2.INTER_AREA), TUNING.flow_median) * scale
    return cv2.perspectiveTransform(Box.of(size).grid() + cv2.resize(parallax, size), plane)


def _objects(difference: np.ndarray, unit: int) -> np.ndarray:
    """Solid shapes from a difference, by hysteresis."""
    sure = (difference > TUNING.sure).view(np.uint8)
    sure = cv2.morphologyEx(sure, cv2.MORPH_OPEN, disc(round(TUNING.speck * unit)))
    near = cv2.distanceTransform(1 - sure, cv2.DIST_L2, 5) < TUNING.reach * unit + 0.5
    likely = (difference > TUNING.likely) & near
    count, pieces = cv2.connectedComponents(cv2.dilate(likely.view(np.uint8), disc(1)))
    sure_areas = np.bincount(pieces[sure > 0], minlength=count)
    kept = likely & (sure_areas > TUNING.least_area * unit**2).take(pieces)
    solid = cv2.morphologyEx(kept.view(np.uint8), cv2.MORPH_CLOSE, disc(TUNING.closing * unit))
    outlines, _ = cv2.findContours(solid, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    cv2.drawContours(solid, outlines, contourIdx=-1, color=1, thickness=cv2.FILLED)
    return cv2.dilate(solid, disc(TUNING.margin * unit)) > 0


def movers(picture: Sketched, references: Iterable[Sketched]) -> np.ndarray:
    """(height, width): true where a picture differs from most references. Each is 8-bit RGB, with its sketch."""
    rgb, sketch = picture
    height, width = shape = rgb.shape[:2]
    least = second_least = np.full(shape, 255, np.uint8)
    counts = np.zeros(shape, np.uint8)
    for reference, its_sketch in references:
        if (places := _places(sketch, its_sketch, (width, height))) is None:
            continue
        known = cv2.inRange(places, (0, 0), (width - 1, height - 1))
        aligned = cv2.remap(reference, places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        difference = levels_beyond(rgb, aligned, known > 0, TUNING.gain_sampling) | ~known
        second_least = np.minimum(second_least, np.maximum(least, difference))
        least = np.minimum(least, difference)
        counts += known > 0
    # One reference may have the object, or another, in the same place by chance; so the second least counts.
    difference = np.where(counts > 2, second_least, least) * (counts > 0)
    return _objects(difference, unit=max(round(max(shape) / TUNING.units_per_side), 1))
