"""Spreading known values smoothly into the unknown: the membrane behind motion completion and relighting."""

from typing import NamedTuple

import cv2
import numpy as np

from twinplate.core.kernels import kernel


class Membrane(NamedTuple):
    pinning: float = 1e3
    """A weight that holds a value fast against its neighbours, whose ties are at most 1."""
    edge: float = 0.03
    """Of a guide that runs from 0 to 1: a step well above its grain."""
    weakest_tie: float = 1e-3
    """What is left across an edge, so that an enclosed patch still gets a value."""
    sweeps: int = 4
    """At full size, where the coarser levels have left only local errors. Each of those does twice as many."""
    most_sweeps: int = 60
    """By then a level is so small that it has converged."""


TUNING = Membrane()


@kernel
def _relax(
    field: np.ndarray, pull: np.ndarray, weight: np.ndarray, across: np.ndarray, down: np.ndarray, sweeps: int
) -> None:
    """Gauss-Seidel. `pull` is the values times their weight, and the ties run to the right and down."""
    height, width, channels = field.shape
    for sweep in range(2 * sweeps):
        for y in range(height):
            above = max(y - 1, 0)
            below = min(y + 1, height - 1)
            for x in range((y + sweep) & 1, width, 2):  # Red and black squares in turn.
                left = max(x - 1, 0)
                right = min(x + 1, width - 1)
                west = across[y, left] * (x > 0)
                east = across[y, x]
                north = down[above, x] * (y > 0)
                south = down[y, x]
                share = np.float32(1) / (weight[y, x] + west + east + north + south + np.float32(1e-20))
                for c in range(channels):
                    around = west * field[y, left, c] + east * field[y, right, c]
                    around += north * field[above, x, c] + south * field[below, x, c]
                    field[y, x, c] = (pull[y, x, c] + around) * share


def _summed(array: np.ndarray) -> np.ndarray:
    """Sums of 2x2 blocks."""
    height, width = array.shape[:2]
    even = cv2.copyMakeBorder(array, 0, height % 2, 0, width % 2, cv2.BORDER_CONSTANT, value=0)
    half = 4 * cv2.resize(even, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return half.reshape(*half.shape[:2], *array.shape[2:])


def _solve(pull: np.ndarray, weight: np.ndarray, across: np.ndarray, down: np.ndarray, sweeps: int) -> np.ndarray:
    """Coarse to fine. A block of 2x2 keeps only the ties that leave it."""
    height, width, channels = pull.shape
    if max(height, width) == 1:
        return pull / np.maximum(weight, 1e-20)[..., None]
    between_columns = across * (np.arange(width) % 2)
    between_rows = down * (np.arange(height) % 2)[:, None]
    ties_across, ties_down = (_summed(between.astype(np.float32)) / 2 for between in (between_columns, between_rows))
    coarse = _solve(_summed(pull), _summed(weight), ties_across, ties_down, min(2 * sweeps, TUNING.most_sweeps))
    field = cv2.resize(coarse, None, fx=2, fy=2)[:height, :width].reshape(height, width, channels).copy()
    _relax(field, pull, weight, across, down, sweeps)
    return field


def spread(
    values: np.ndarray,
    weight: np.ndarray,
    guide: np.ndarray | None = None,
    edge: float = TUNING.edge,
    sweeps: int = TUNING.sweeps,
) -> np.ndarray:
    """The smoothest (height, width, channels) field that keeps to `values` as firmly as `weight` says.

    A boolean weight pins the values. Smoothness is not asked across steps in `guide` much larger than `edge`.
    """
    weight = weight * np.float32(TUNING.pinning) if weight.dtype == bool else weight.astype(np.float32)
    across = np.zeros(weight.shape, np.float32)
    down = np.zeros(weight.shape, np.float32)
    for ties, axis in ((across[:, :-1], 1), (down[:-1], 0)):
        if guide is None:
            ties[:] = 1
        else:
            steps = np.abs(np.diff(guide, axis=axis)).mean(axis=2)
            ties[:] = TUNING.weakest_tie + np.exp(-steps / edge)
    return _solve((values * weight[..., None]).astype(np.float32), weight, across, down, sweeps)


def smoothed_over(picture: np.ndarray, hidden: np.ndarray) -> np.ndarray:
    """An 8-bit picture with its hole smoothed over, so that the object and its edge pull on nothing."""
    if not hidden.any():
        return picture
    result = picture.copy()
    layers = picture.reshape(*hidden.shape, -1)
    x, y, width, height = cv2.boundingRect(hidden.view(np.uint8))
    crop = np.s_[max(y - 1, 0) : y + height + 1, max(x - 1, 0) : x + width + 1]
    smooth = spread(layers[crop], ~hidden[crop], sweeps=1).round()
    np.copyto(result.reshape(layers.shape)[crop], smooth, casting="unsafe", where=hidden[crop][..., None])
    return result


def relit(values: np.ndarray, plate: np.ndarray, ring: np.ndarray) -> np.ndarray:
    """Poisson blending: (height, width, channels) values keep their gradients, and meet the plate on the ring."""
    return values + spread(plate - values, ring) if ring.any() else values
