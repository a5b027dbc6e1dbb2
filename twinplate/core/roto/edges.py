"""From coarse beliefs to a matte at full size, whose edge is as soft as the picture's."""

from __future__ import annotations

from collections.abc import Sequence

import cv2
import numpy as np

from twinplate.core.geometry import Matte, signed_distance
from twinplate.core.roto.crops import Belief, Crop, Plate

BAND = 1.5
"""Pixels of a crop, on either side of the outline, in which colour decides."""
MOST_BLUR = 6
DOUBT = 0.08
"""In log odds. What is all but even goes to the object, whose thin parts are the first to be lost."""
CONTRAST = 50.0
"""In 8-bit levels. Between colours that lie nearer than this, the outline says more than a pixel's colour does."""


def weighed(beliefs: Sequence[tuple[Belief, float]], plate: Plate) -> Belief | None:
    """The weighted mean of what each of them says."""
    boxes = [box for belief, _ in beliefs if (box := belief.box)]
    if len(beliefs) == 1 or not boxes:
        return beliefs[0][0] if boxes else None
    box = (boxes[0] | boxes[-1]).grown(8) & plate.box
    scale = max(min(one.crop.scale for one, _ in beliefs), 1)
    if box.empty:
        return None
    crop = Crop(box, (max(round(box.size[0] / scale), 1), max(round(box.size[1] / scale), 1)))
    return Belief(crop, np.sum([np.float32(weight) * belief.over(crop) for belief, weight in beliefs], axis=0))


def doubt(beliefs: Sequence[Belief]) -> float:
    """From 0 to 1: how far two of them disagree, or else how much of one is only just believed."""
    if not beliefs or not (shape := beliefs[0].odds > 0).any():
        return 1.0
    if len(beliefs) == 2 and beliefs[0].odds is not beliefs[1].odds:
        other = beliefs[1].over(beliefs[0].crop) > 0
        return float(1 - (shape & other).sum() / (shape | other).sum())
    return float((beliefs[0].odds[shape] < 1.5).mean())


def _side_colour(rgb: np.ndarray, side: np.ndarray, size: int) -> np.ndarray:
    weight = side.astype(np.float32)
    total, share = (cv2.blur(x, (size, size)) for x in (rgb * weight[..., None], weight))
    return (total + 1e-4 * rgb) / (share + 1e-4)[..., None]


def matte_of(belief: Belief | None, plate: Plate, speed: float = 0) -> Matte | None:
    """Near the outline, a pixel's alpha is how far its colour lies from the colour outside towards that inside.

    `speed` is in pixels a frame, and widens the band to take in motion blur.
    """
    if not (belief and (bounds := belief.box)):
        return None
    scale = max(belief.crop.scale, 1)
    band = scale * np.clip(speed / 4 / scale, BAND, MOST_BLUR)
    if (box := bounds.grown(int(3 * band)) & plate.box).empty:
        return None
    depth = signed_distance(belief.over(Crop(box, box.size)) > -DOUBT)
    rgb = plate.rgb(box, box.size).astype(np.float32)
    size = int(5 * band) | 1
    edge = np.abs(depth) < band
    inner, outer = (_side_colour(rgb, side * depth > band / 2, size)[edge] for side in (1, -1))
    apart = ((inner - outer) ** 2).sum(axis=1)
    alpha = (depth + 0.5).clip(0, 1)
    by_colour = ((rgb[edge] - outer) * (inner - outer)).sum(axis=1) / (apart + 1e-3)
    by_colour = (1.2 * by_colour - 0.1).clip(0, 1)  # So that grain leaves the inside white and the outside black.
    say = apart / (apart + CONTRAST**2) * (1 - (depth[edge] / band) ** 2)
    alpha[edge] += say * (by_colour - alpha[edge])
    return Matte.trimmed(np.rint(255 * alpha).astype(np.uint8), box.x0, box.y0)
