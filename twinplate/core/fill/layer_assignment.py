"""Which layer each pixel of a picture belongs to."""

from __future__ import annotations

import itertools
from typing import NamedTuple

import cv2
import numpy as np

from twinplate.core.fill.membrane import spread

WORST = 25
"""In 8-bit levels: all larger errors are equally wrong."""
BENDING = 3
"""What it costs a layer, in levels, for each tolerance by which the flow departs from its plane."""
STRAY = 3
"""So many tolerances from every plane, a pixel belongs to none."""


class Trial(NamedTuple):
    """A motion of every pixel, in tolerances, and how badly it matches; NaN where that cannot be seen."""

    flow: np.ndarray
    miss: np.ndarray


def _apart(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    return np.abs((one - other).view(np.complex64)[..., 0])


def owners_of(grey: np.ndarray, layers: list[Trial], free: Trial) -> np.ndarray:
    """Per pixel, a bit for each layer that moves there as the pixel does. `free` is the measured flow."""
    # A layer explains a pixel by its own plane or, like a limb, by a flow that stays near that.
    costs = [np.fmin(layer.miss, free.miss + BENDING * _apart(layer.flow, free.flow)) for layer in layers]
    costs.append(np.minimum(free.miss + BENDING * STRAY, 0.8 * WORST))
    least = np.minimum.reduce(costs)
    seen = np.isfinite(free.miss)
    excess = [np.where(seen, np.minimum(cost, WORST) - least, 0) for cost in costs]
    if len(layers) == 1:
        return (excess[0] <= excess[1]).view(np.uint8)
    # Any motion explains a flat patch, which therefore takes after the texture that it is joined to.
    evidence = (np.maximum.reduce(excess[:-1]) / WORST) ** 2 + 1e-4 * seen
    half = [-(-side // 2) for side in grey.shape[::-1]]
    *small, weight, guide = (
        cv2.resize(x.astype(np.float32), half, interpolation=cv2.INTER_AREA)
        for x in (*(part * evidence for part in excess), evidence, np.nan_to_num(grey, nan=-99))
    )
    smooth = spread(cv2.merge([part / (weight + 1e-12) for part in small]), 4 * weight, guide[..., None], 15)
    owner = cv2.resize(smooth, grey.shape[::-1]).argmin(axis=2)
    bits = np.zeros(owner.shape, np.uint8)
    for (index, own), (other, layer) in itertools.combinations_with_replacement(enumerate(layers), 2):
        alike = index == other or _apart(own.flow, layer.flow) < 1
        bits |= ((owner == index) & alike).view(np.uint8) << other | ((owner == other) & alike).view(np.uint8) << index
    return bits
