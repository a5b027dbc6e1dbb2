"""Optical flow that never looks at hidden pixels, and so is right up to a hole's edge and smooth across it.

Coarse to fine, patches on a grid search for their match over the pixels that both pictures have.
A smooth field is then fitted to them, each counting only in the directions in which it has texture.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from twinplate.core.kernels import kernel

PATCH = 8
STRIDE = 4
BORDER = 8
FEWEST_PIXELS = 20
NOISE = 2.0
"""In 8-bit levels."""
EDGE = 20.0
"""A step of more than so many levels in the guide is taken for the edge of a layer."""
STRAY = 0.25
"""A patch whose shift is further than so many pixels from the field counts less."""
LEAK = 0.02
SAME = 0.4
"""A neighbour's shift that differs by less is not worth trying."""
ROWS = 4
"""Across a hole, so much more is taken from the sides than from above and below: depth runs in rows."""
MOST_TRUST = 20.0
MISMATCH = 28.0
"""In 8-bit levels. A patch that matches no better shows something that has come or gone."""
SWEEPS = 32


class Fabric(NamedTuple):
    """How a flow is expected to hold together."""

    smoothness: float
    tear: float
    """Between neighbouring patches, a step of more than so many pixels weakens their tie."""
    brittleness: float
    """Above a half, one step costs less than a ramp of the same height."""


SUPPLE = Fabric(0.2, 0.3, 0.5)
"""For motion, in which a tear would grow from frame to frame."""
BRITTLE = Fabric(0.55, 0.1, 0.75)
"""For disparity, in which what is near must not bend what is far."""


@kernel
def _compare(first: np.ndarray, second: np.ndarray, x: int, y: int, u: float, v: float, sums: np.ndarray) -> float:
    """A patch's mean square error, less its mean. `sums` receives the normal equations of a better shift."""
    column, row = int(np.floor(x + u)), int(np.floor(y + v))
    if not (0 <= column < second.shape[2] - PATCH and 0 <= row < second.shape[1] - PATCH):
        return np.inf
    right = np.float32(x + u - column)
    down = np.float32(y + v - row)
    count = e = ee = gx = gy = xx = xy = yy = xe = ye = np.float32(0)
    for j in range(PATCH):
        grey = first[0, y + j, x : x + PATCH]
        known = first[1, y + j, x : x + PATCH]
        slope_x = first[2, y + j, x : x + PATCH]
        slope_y = first[3, y + j, x : x + PATCH]
        upper = second[0, row + j, column:]
        lower = second[0, row + j + 1, column:]
        there = second[1, row + j, column:]
        for i in range(PATCH):
            above = upper[i] + right * (upper[i + 1] - upper[i])
            below = lower[i] + right * (lower[i + 1] - lower[i])
            weight = known[i] * there[i]
            miss = weight * (above + down * (below - above) - grey[i])
            sx = weight * slope_x[i]
            sy = weight * slope_y[i]
            count = count + weight
            e = e + miss
            ee = ee + miss * miss
            gx = gx + sx
            gy = gy + sy
            xx = xx + sx * sx
            xy = xy + sx * sy
            yy = yy + sy * sy
            xe = xe + sx * miss
            ye = ye + sy * miss
    if count < FEWEST_PIXELS:
        return np.inf
    sums[0] = xx - gx * gx / count
    sums[1] = xy - gx * gy / count
    sums[2] = yy - gy * gy / count
    sums[3] = xe - gx * e / count
    sums[4] = ye - gy * e / count
    return float((ee - e * e / count + 0.05 * e * e / count) / count)


@kernel
def _search(
    first: np.ndarray, second: np.ndarray, flow: np.ndarray, guesses: np.ndarray, noise: float, most: float
) -> np.ndarray:
    """Improve each patch's shift in place, and return how firmly each knows it, as a 2x2 tensor."""
    rows, columns = flow.shape[:2]
    sums = np.zeros(5, np.float32)
    firmness = np.zeros((rows, columns, 3), np.float32)
    for way in (1, -1):
        for n in range(rows * columns):
            row, column = divmod(n if way > 0 else rows * columns - 1 - n, columns)
            x, y = BORDER + STRIDE * column - (PATCH - STRIDE) // 2, BORDER + STRIDE * row - (PATCH - STRIDE) // 2
            u, v = flow[row, column, 0], flow[row, column, 1]
            below = flow[min(row + 1, rows - 1), column]
            beside = flow[row, min(column + 1, columns - 1)]
            if way < 0 and max(abs(below[0] - u) + abs(below[1] - v), abs(beside[0] - u) + abs(beside[1] - v)) < SAME:
                continue  # On the way back, its neighbours have nothing new for it.
            best = _compare(first, second, x, y, u, v, sums)
            if best == np.inf:
                continue
            xx = sums[0]
            xy = sums[1]
            yy = sums[2]
            xe = sums[3]
            ye = sums[4]
            for trial in range(-len(guesses) * (way > 0), 7):
                if trial < 0:
                    new_u = guesses[trial, row, column, 0]
                    new_v = guesses[trial, row, column, 1]
                elif trial < 2:  # A neighbour's shift, and then steps of Gauss and Newton.
                    j = min(max(row - way * trial, 0), rows - 1)
                    i = min(max(column - way * (1 - trial), 0), columns - 1)
                    new_u = flow[j, i, 0]
                    new_v = flow[j, i, 1]
                    if abs(new_u - u) + abs(new_v - v) < SAME:
                        continue
                else:
                    damping = 0.01 * (xx + yy) + 20 * noise
                    determinant = (xx + damping) * (yy + damping) - xy * xy
                    new_u = u - ((yy + damping) * xe - xy * ye) / determinant
                    new_v = v - ((xx + damping) * ye - xy * xe) / determinant
                    if abs(new_u - u) + abs(new_v - v) < 0.01:
                        break
                cost = _compare(first, second, x, y, new_u, new_v, sums)
                if cost < (best if trial >= 2 else 0.8 * best - 0.2 * noise):
                    best = cost
                    u = new_u
                    v = new_v
                    xx = sums[0]
                    xy = sums[1]
                    yy = sums[2]
                    xe = sums[3]
                    ye = sums[4]
                elif trial >= 2:
                    break
            flow[row, column, 0] = u
            flow[row, column, 1] = v
            # Texture over error, squared: a patch that is occluded has both, and must count for nothing.
            doubt = PATCH * PATCH * (best + noise * noise)
            strength = (xx + yy) / doubt
            scale = min(strength, most / (strength + 1e-9)) / doubt / (1 + (best / MISMATCH**2) ** 2)
            firmness[row, column, 0] = xx * scale
            firmness[row, column, 1] = xy * scale
            firmness[row, column, 2] = yy * scale
    return firmness


@kernel
def _fit(
    flow: np.ndarray, found: np.ndarray, firmness: np.ndarray, ties: np.ndarray, tear: float, brittleness: float
) -> None:
    """Relax `flow` towards the patches' shifts and its own neighbours, forgiving large steps from either."""
    rows, columns = flow.shape[:2]
    links = np.zeros((2, rows + 1, columns + 1), np.float32)
    trust = np.ones((rows, columns), np.float32)
    for sweep in range(SWEEPS):
        for row in range(rows if sweep % 8 == 0 else 0):
            for column in range(columns):
                u, v = flow[row, column, 0], flow[row, column, 1]
                for axis in range(2):
                    j = row - axis
                    i = column - 1 + axis
                    if i >= 0 and j >= 0:
                        jump = ((flow[j, i, 0] - u) ** 2 + (flow[j, i, 1] - v) ** 2) / tear**2
                        links[axis, row, column] = ties[axis, row, column] * (1 + jump) ** -brittleness
                if sweep:
                    miss = (found[row, column, 0] - u) ** 2 + (found[row, column, 1] - v) ** 2
                    trust[row, column] = 1 / np.sqrt(1 + miss / STRAY**2)
        for colour in range(2):
            for row in range(rows):
                up = max(row - 1, 0)
                down = min(row + 1, rows - 1)
                for column in range((row + colour) & 1, columns, 2):
                    left, right = max(column - 1, 0), min(column + 1, columns - 1)
                    w = links[0, row, column]
                    e = links[0, row, column + 1]
                    n = links[1, row, column]
                    s = links[1, row + 1, column]
                    t = trust[row, column]
                    xx = t * firmness[row, column, 0]
                    xy = t * firmness[row, column, 1]
                    yy = t * firmness[row, column, 2]
                    fu = found[row, column, 0]
                    fv = found[row, column, 1]
                    a = (
                        w * flow[row, left, 0]
                        + e * flow[row, right, 0]
                        + n * flow[up, column, 0]
                        + s * flow[down, column, 0]
                    )
                    b = (
                        w * flow[row, left, 1]
                        + e * flow[row, right, 1]
                        + n * flow[up, column, 1]
                        + s * flow[down, column, 1]
                    )
                    a = a + xx * fu + xy * fv
                    b = b + xy * fu + yy * fv
                    total = w + e + n + s + 1e-6
                    determinant = (xx + total) * (yy + total) - xy * xy
                    flow[row, column, 0] += 1.7 * (((yy + total) * a - xy * b) / determinant - flow[row, column, 0])
                    flow[row, column, 1] += 1.7 * (((xx + total) * b - xy * a) / determinant - flow[row, column, 1])


def _halved(picture: np.ndarray) -> np.ndarray:
    """NaN marks what is hidden. A coarse pixel is known if half of what it covers is."""
    known = np.isfinite(picture)
    total, share = (cv2.pyrDown(layer) for layer in (np.where(known, picture, 0), known.astype(np.float32)))
    return np.where(share > 0.6, total / np.maximum(share, 0.1), np.nan)


def _layers(picture: np.ndarray, *, slopes: bool) -> np.ndarray:
    padded = cv2.copyMakeBorder(
        picture, BORDER, BORDER + STRIDE, BORDER, BORDER + STRIDE, cv2.BORDER_CONSTANT, value=np.nan
    )
    if slopes:
        extra = [cv2.Sobel(padded, cv2.CV_32F, x, 1 - x, ksize=1, scale=0.5) for x in (1, 0)]
        known = np.isfinite(padded)
    else:  # A bilinear sample reads the next column and row too.
        extra = []
        known = cv2.erode(np.isfinite(padded).view(np.uint8), np.ones((2, 2), np.uint8), anchor=(0, 0))
    layers = np.array([padded, known, *extra], np.float32)
    cv2.patchNaNs(layers.reshape(-1, layers.shape[2]), 0)
    return layers


def _resampled(field: np.ndarray, shape: tuple[int, ...], scale: float, shift: float) -> np.ndarray:
    """Pixel p of the result is the field at scale * p + shift."""
    matrix = np.array([[scale, 0, shift], [0, scale, shift]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(field, matrix, shape[1::-1], flags=flags, borderMode=cv2.BORDER_REPLICATE)


def _grid_flow(
    first: np.ndarray, second: np.ndarray, levels: int, guesses: Sequence[np.ndarray], fabric: Fabric
) -> np.ndarray:
    shape = tuple(-(-side // STRIDE) for side in first.shape)
    centre = (STRIDE - 1) / 2
    if levels > 1 and min(first.shape) >= 3 * PATCH:
        coarse = _grid_flow(
            _halved(first), _halved(second), levels - 1, [guess[::2, ::2] / 2 for guess in guesses], fabric
        )
        flow = 2 * _resampled(coarse, shape, 0.5, -centre / STRIDE / 2)
    else:
        flow = np.zeros((*shape, 2), np.float32)
    found = flow.copy()
    trials = np.array([guess[::STRIDE, ::STRIDE] for guess in guesses], np.float32).reshape(-1, *shape, 2)
    firmness = _search(_layers(first, slopes=True), _layers(second, slopes=False), found, trials, NOISE, MOST_TRUST)
    guide = _resampled(cv2.blur(first, (3, 3)), shape, STRIDE, centre)
    steps = np.nan_to_num([np.abs(np.diff(guide, axis=axis, prepend=0)) for axis in (1, 0)], nan=EDGE / 2)
    ties = fabric.smoothness * (LEAK + np.exp(-steps / EDGE))
    ties[0] *= np.where(np.isnan(guide), ROWS, 1)
    _fit(flow, found, firmness, ties.astype(np.float32), fabric.tear, fabric.brittleness)
    return flow


def masked_flow(
    first: np.ndarray, second: np.ndarray, levels: int = 4, guesses: Sequence[np.ndarray] = (), *, stereo: bool = False
) -> np.ndarray:
    """Where each pixel of the first picture is in the second. Both are float32 up to 255, NaN where hidden.

    Where the second is hidden, the flow breaks along the edges that the first shows. Each patch also
    tries the `guesses`, whole flows that may be too large for the search to find.
    """
    patches = _grid_flow(first, second, levels, guesses, BRITTLE if stereo else SUPPLE)
    return _resampled(patches, first.shape, 1 / STRIDE, -(STRIDE - 1) / 2 / STRIDE)
