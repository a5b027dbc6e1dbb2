"""From coarse beliefs to a matte at full size, whose edge is as soft as the picture's."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from twinplate.core.geometry import Matte, signed_distance
from twinplate.core.roto.crops import Belief, Crop, Plate


class EdgeMatting(NamedTuple):
    band: float = 1.5
    """Pixels of a crop, on either side of the outline, in which colour decides."""
    blur_per_speed: float = 1 / 4
    """The band's width for each pixel a frame: half the streak of a 180 degree shutter."""
    widest_band: float = 6
    """In a wider one, the colours on either side would be too far away to tell."""
    margin: float = 3
    """In bands: the room around the object that those colours are taken from."""
    colour_window: float = 5
    """In bands: the side of the box that they are averaged over, which must reach past the band."""
    benefit_of_doubt: float = 0.08
    """In log odds. What is all but even goes to the object, whose thin parts are the first to be lost."""
    contrast: float = 50.0
    """In 8-bit levels. Between colours that lie nearer than this, the outline says more than a pixel's colour does."""
    grain: float = 0.1
    """Alphas about this near to 0 or 1 are clipped, so that grain leaves the inside white and the outside black."""
    blend_margin: int = 8
    """Pixels around two beliefs in which they are blended, so that an outline is not cut off."""
    weak_odds: float = 1.5
    """A pixel with lower log odds is only just believed."""


TUNING = EdgeMatting()


def weighed(beliefs: Sequence[tuple[Belief, float]], plate: Plate) -> Belief | None:
    """The weighted mean of what one or two of them say."""
    boxes = [box for belief, _ in beliefs if (box := belief.box)]
    if not boxes:
        return None
    if len(beliefs) == 1:
        [(only, _)] = beliefs
        return only
    box = (boxes[0] | boxes[-1]).grown(TUNING.blend_margin) & plate.box
    if box.empty:
        return None
    scale = max(min(belief.crop.scale for belief, _ in beliefs), 1)
    crop = Crop.reduced(box, scale)
    return Belief(crop, np.sum([np.float32(weight) * belief.over(crop) for belief, weight in beliefs], axis=0))


def doubt(beliefs: Sequence[Belief]) -> float:
    """From 0 to 1: how far two of them disagree, or else how much of one is only just believed."""
    if not beliefs:
        return 1.0
    first = beliefs[0]
    last = beliefs[-1]
    shape = first.odds > 0
    if not shape.any():
        return 1.0
    if last.odds is first.odds:
        return float((first.odds[shape] < TUNING.weak_odds).mean())
    other = last.over(first.crop) > 0
    return float(1 - (shape & other).sum() / (shape | other).sum())


def _side_colour(rgb: np.ndarray, side: np.ndarray, size: int) -> np.ndarray:
    """The mean colour of one side near each pixel, or the pixel's own where there is none."""
    weight = side.astype(np.float32)
    total = cv2.blur(rgb * weight[..., None], (size, size))
    share = cv2.blur(weight, (size, size))
    return (total + 1e-4 * rgb) / (share + 1e-4)[..., None]


def matte_of(belief: Belief | None, plate: Plate, speed: float = 0) -> Matte | None:
    """Near the outline, a pixel's alpha is how far its colour lies from the colour outside towards that inside.

    `speed` is in pixels a frame, and widens the band to take in motion blur.
    """
    if not (belief and (bounds := belief.box)):
        return None
    scale = max(belief.crop.scale, 1)
    band = scale * np.clip(TUNING.blur_per_speed * speed / scale, TUNING.band, TUNING.widest_band)
    box = bounds.grown(int(TUNING.margin * band)) & plate.box
    if box.empty:
        return None
    depth = signed_distance(belief.over(Crop(box, box.size)) > -TUNING.benefit_of_doubt)
    alpha = (depth + 0.5).clip(0, 1)
    edge = np.abs(depth) < band
    rgb = plate.rgb(box, box.size).astype(np.float32)
    window = int(TUNING.colour_window * band) | 1
    inner = _side_colour(rgb, depth > band / 2, window)[edge]
    outer = _side_colour(rgb, depth < -band / 2, window)[edge]
    squared_contrast = ((inner - outer) ** 2).sum(axis=1)
    by_colour = ((rgb[edge] - outer) * (inner - outer)).sum(axis=1) / (squared_contrast + 1e-3)
    by_colour = ((1 + 2 * TUNING.grain) * by_colour - TUNING.grain).clip(0, 1)
    distinctness = squared_contrast / (squared_contrast + TUNING.contrast**2)
    nearness = 1 - (depth[edge] / band) ** 2
    alpha[edge] += distinctness * nearness * (by_colour - alpha[edge])
    return Matte.trimmed(np.rint(255 * alpha).astype(np.uint8), *box.origin)
