"""Which layer each pixel of a picture belongs to."""

import itertools
from typing import NamedTuple

import numpy as np

from twinplate.core.fill.pixels.membrane import spread


class LayerAssigning(NamedTuple):
    """Costs are in 8-bit levels, and motions in tolerances: the pixels by which a layer's plane may miss its tracks."""

    worst: float = 25
    """All larger errors are equally wrong."""
    bending: float = 3
    """What it costs a layer for each tolerance by which the flow departs from its plane, as a limb's does."""
    unassigned: float = 3
    """So many tolerances from every plane, a pixel belongs to none."""
    most_unassigned: float = 20
    """The cost of belonging to none stays below the worst, so that it wins where nothing matches."""
    least_evidence: float = 1e-4
    """What a pixel that is seen has, though every layer fits it, so that a plain picture still has an answer."""
    evidence_weight: float = 4
    """Against smoothness: clear evidence weighs as much as a pixel's four neighbours."""
    edge: float = 15
    """Assignments do not spread across steps in grey much larger than this."""
    hidden_grey: float = -99
    """What the hole is taken for: so far from any grey that nothing spreads through it."""


TUNING = LayerAssigning()


class Trial(NamedTuple):
    """A motion of every pixel, in tolerances, and how badly it matches; NaN where that cannot be seen."""

    flow: np.ndarray
    miss: np.ndarray


def _apart(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    return np.abs((one - other).view(np.complex64).squeeze(-1))


def _smoothed_choice(excess: list[np.ndarray], evidence: np.ndarray, grey: np.ndarray) -> np.ndarray:
    """Per pixel, the index of the least excess cost, once evidence has spread between the edges."""
    guide = np.nan_to_num(grey, nan=TUNING.hidden_grey)[..., None]
    return spread(np.dstack(excess), TUNING.evidence_weight * evidence, guide, TUNING.edge).argmin(axis=2)


def owners_of(grey: np.ndarray, layers: list[Trial], free: Trial) -> np.ndarray:
    """(height, width) uint8, with a bit for each layer that moves there as the pixel does.

    `grey` runs to 255, and is NaN where hidden. `free` is the measured flow.
    """
    # A layer explains a pixel by its own plane or, like a limb, by a flow that stays near that.
    costs = [np.fmin(layer.miss, free.miss + TUNING.bending * _apart(layer.flow, free.flow)) for layer in layers]
    costs.append(np.minimum(free.miss + TUNING.bending * TUNING.unassigned, TUNING.most_unassigned))
    least = np.minimum.reduce(costs)
    seen = np.isfinite(free.miss)
    *in_layers, in_none = (np.where(seen, np.minimum(cost, TUNING.worst) - least, 0) for cost in costs)
    if len(layers) == 1:
        return (in_layers[0] <= in_none).view(np.uint8)
    # Any motion explains a flat patch, which therefore takes after the texture that it is joined to.
    evidence = (np.maximum.reduce(in_layers) / TUNING.worst) ** 2 + TUNING.least_evidence * seen
    choice = _smoothed_choice([*in_layers, in_none], evidence, grey)
    chosen = [choice == index for index in range(len(layers))]
    bits = np.zeros(grey.shape, np.uint8)
    for index in range(len(layers)):
        bits |= chosen[index].view(np.uint8) << index
    for one, other in itertools.combinations(range(len(layers)), 2):
        alike = _apart(layers[one].flow, layers[other].flow) < 1
        bits |= (chosen[one] & alike).view(np.uint8) << other
        bits |= (chosen[other] & alike).view(np.uint8) << one
    return bits
