"""Finding tracking markers: small spots of one look, on a surface that is plainer than they are."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from twinplate.core.fill.matching import blurred
from twinplate.core.geometry import Box, Matte


class MarkerFinding(NamedTuple):
    """Contrasts are distances between 8-bit colours."""

    largest: float = 0.2
    """A marker is at most this share of the root of the searched area across."""
    windows: tuple[int, int] = (15, 151)
    """The range of the median's width in pixels, which is twice that, so that it sees only the surface."""
    least_contrast: float = 14
    """Less is grain or a stain."""
    over_texture: float = 4
    """A marker stands out by so many times what the surface's own texture usually does."""
    longest: float = 3.5
    """Times its breadth. Anything longer is a line or an edge."""
    fewest_pixels: int = 4
    likeness: float = 0.5
    """A spot is a marker if it has this share of the boldest's contrast, towards the same colour."""
    rim: tuple[int, float] = (2, 0.15)
    """Round each goes its blur: so many pixels, plus this share of its size."""


TUNING = MarkerFinding()


def markers_in(rgb: np.ndarray, area: Matte) -> Matte | None:
    """Those that lie wholly within an area of an 8-bit (height, width, 3) picture."""
    frame = Box.of(rgb.shape[1::-1])
    window = int(np.clip(2 * TUNING.largest * math.sqrt(np.count_nonzero(area.alpha)), *TUNING.windows)) | 1
    box = area.box.grown(window // 2) & frame
    inside = area.over(box) > 0
    crop = np.ascontiguousarray(rgb[box.slices])
    difference = blurred(crop.astype(np.float32) - cv2.medianBlur(crop, window), 0.7)
    contrast = np.linalg.norm(difference, axis=2)
    least = max(TUNING.least_contrast, TUNING.over_texture * float(np.median(contrast[inside])))
    _, labels, stats, _ = cv2.connectedComponentsWithStats((contrast > least).view(np.uint8))
    spots = []
    for label, (x, y, width, height, pixels) in enumerate(stats.tolist()[1:], 1):
        place = Box.of((width, height), x, y)
        spot = labels[place.slices] == label
        is_compact = max(width, height) <= min(TUNING.longest * min(width, height), window)
        if is_compact and pixels >= TUNING.fewest_pixels and inside[place.slices][spot].all():
            boldest = difference[place.slices][spot][contrast[place.slices][spot].argmax()]
            spots.append((Matte(place.moved(*box.origin), spot * np.uint8(255)), boldest))
    if not spots:
        return None
    looks = np.array([look for _, look in spots])
    alike = looks @ looks.T >= TUNING.likeness * (looks**2).sum(axis=1)[:, None]
    # The look to go by is the one that is both bold and common.
    chosen = alike[np.argmax(np.sqrt(alike.sum(axis=1)) * (looks**2).sum(axis=1))]
    pixels, share = TUNING.rim
    found = (matte for (matte, _), is_marker in zip(spots, chosen, strict=True) if is_marker)
    return Matte.union(matte.grown(pixels + round(share * max(matte.box.size)), frame) for matte in found)
