"""Removing specks: the scraps of a passing limb, say, that a few stray sources bring into a plain surface."""

from typing import NamedTuple

import cv2
import numpy as np

from twinplate.core.fill.pixels.blending import add_weighted
from twinplate.core.geometry import square
from twinplate.core.kernels import kernel
from twinplate.core.media.patch import Origin, Provenance


class SpeckFinding(NamedTuple):
    natural: float = 98
    """A scene has specks of its own. So many per cent of the pixels around the hole say how strong they get."""
    least: float = 0.01
    """Of white. Less is grain."""
    trust_power: float = 2
    """A sure pixel may stand out more, and one that is quite sure as much as it likes."""
    ages: tuple[int, int] = (4, 24)
    """Frames. What was seen within the first, with no seam through it, is real. Doubt grows up to the second."""
    seam_cost: float = 3
    """Each frame that lies between two neighbours' sources counts as so many of age."""


TUNING = SpeckFinding()

_DIRECTIONS = np.array([(2, 0), (2, 1), (2, 2), (1, 2), (0, 2), (-1, 2), (-2, 2), (-2, 1)])
_REACH = 2


@kernel
def _prominence(grey: np.ndarray) -> np.ndarray:
    """By how much each pixel is brighter, or darker, than both sides in every direction. An edge or a line has none."""
    height, width = grey.shape
    result = np.zeros_like(grey)
    for y in range(_REACH, height - _REACH):
        for x in range(_REACH, width - _REACH):
            above = below = np.float32(np.inf)
            for across, down in _DIRECTIONS:
                one = grey[y + down, x + across]
                other = grey[y - down, x - across]
                above = min(above, grey[y, x] - max(one, other))
                below = min(below, min(one, other) - grey[y, x])
                if above <= 0 and below <= 0:
                    break
            result[y, x] = max(above, below, 0)
    return result


def _doubt(provenance: Provenance) -> np.ndarray:
    """From 0 to 1."""
    frames = provenance.frames.astype(np.float32)
    seams = cv2.morphologyEx(frames, cv2.MORPH_GRADIENT, square(1))
    age = np.maximum(abs(frames), TUNING.seam_cost * seams) * (provenance.origin != Origin.INVENTED)
    trust = (provenance.confidence / np.float32(255)) ** TUNING.trust_power
    fresh, old = TUNING.ages
    return (1 - trust) * ((age - fresh) / (old - fresh)).clip(0, 1)


def remove_specks(values: np.ndarray, grey: np.ndarray, known: np.ndarray, provenance: Provenance) -> None:
    """In place, from what was not `known`. `grey` is the picture's brightness."""
    prominence = _prominence(grey)
    natural = np.percentile(prominence[known], TUNING.natural) if known.any() else 0
    share = (prominence * _doubt(provenance) / np.float32(natural + TUNING.least) - 1).clip(0, 1)
    share = cv2.dilate(share, cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))) * ~known
    if share.any():
        add_weighted(values, share, cv2.medianBlur(values, 3).reshape(values.shape) - values)
