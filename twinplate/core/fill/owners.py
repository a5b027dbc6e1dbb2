"""Which layer each pixel of a picture belongs to."""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np

from twinplate.core.fill.smoothing import spread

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
    return cv2.magnitude(*cv2.split(one - other))


def owners_of(grey: np.ndarray, layers: list[Trial], free: Trial) -> np.ndarray:
    """Per pixel, a bit for each layer that moves there as the pixel does. `free` is the measured flow."""
    # A layer explains a pixel by its own plane or, like a limb, by a flow that stays near that.
    costs = [np.fmin(layer.miss, free.miss + BENDING * _apart(layer.flow, free.flow)) for layer in layers]
    costs.append(np.minimum(free.miss + BENDING * STRAY, 0.8 * WORST))
    least, seen = np.minimum.reduce(costs), np.isfinite(free.miss)
    excess = [np.where(seen, np.minimum(cost, WORST) - least, 0) for cost in costs]
    if len(layers) == 1:
        return (excess[0] <= excess[1]).view(np.uint8)
    # Any motion explains a flat patch, which therefore takes after the texture that it is joined to.
    evidence = (np.maximum.reduce(excess[:-1]) / WORST) ** 2 + 1e-4 * seen
    owner = spread(cv2.merge(excess), evidence, np.nan_to_num(grey, nan=-99)[..., None], 10).argmin(axis=2)
    bits = np.zeros(owner.shape, np.uint8)
    for index, own in enumerate(layers):
        for other, layer in enumerate(layers):
            bits |= ((owner == index) & (_apart(own.flow, layer.flow) < 1)).view(np.uint8) << other
    return bits
