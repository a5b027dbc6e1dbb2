"""Optical flow that never looks at hidden pixels, and so is right up to a hole's edge and smooth across it.

Coarse to fine, patches on a grid search for their match over the pixels that both pictures have.
A smooth field is then fitted to them, each counting only in the directions in which it has texture.
"""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from twinplate.core.geometry import X, Y, gradients
from twinplate.core.kernels import kernel


class Regulariser(NamedTuple):
    """How a flow is expected to hold together."""

    smoothness: float
    step: float
    """Between neighbouring patches, a step of more than so many pixels weakens their tie."""
    exponent: float
    """How quickly. Above a half, one step costs less than a ramp of the same height."""


class MaskedFlow(NamedTuple):
    """Levels are 8-bit."""

    patch: int = 8
    """Pixels on a patch's side: small enough to get close to a hole."""
    stride: int = 4
    """Pixels between patches, so that each overlaps its neighbours by half."""
    fewest_pixels: int = 20
    """A patch that the two pictures share less of would match by chance."""
    trusted_pixels: int = 36
    """One with fewer counts less, or a sliver at a hole's edge would bend the flow across it."""
    coarse_known: float = 0.6
    """A pixel of a coarser level is known if more than this share of what it covers is."""
    noise: float = 2.0
    """Levels of grain. Differences below it are no evidence."""
    brightness_weight: float = 0.05
    """How much a change of a patch's mean counts: little, since the light may flicker."""
    same_shift: float = 0.4
    """Pixels. A neighbour's shift that differs by less is not worth trying."""
    jump_gain: float = 0.8
    """Another patch's shift must cut the error to this share, or flat patches would wander."""
    jump_margin: float = 0.2
    """And by so much more for each level of noise."""
    descents: int = 5
    """The most Gauss-Newton steps for a patch, which starts near its answer."""
    settled: float = 0.01
    """Pixels. A smaller step is below the noise."""
    texture_damping: float = 0.01
    """Of a step, as a share of the patch's texture, so that it does not slide along an edge."""
    noise_damping: float = 20
    """And for each level of noise, so that a flat patch stays put."""
    most_trust: float = 20.0
    """A patch's weight is at most this over its ratio of texture to error, so that no one patch pins the field."""
    mismatch: float = 28.0
    """Levels. A patch that matches no better shows something that has come or gone."""
    outlier: float = 0.25
    """A patch whose shift is farther than so many pixels from the field counts less."""
    edge: float = 20.0
    """A step of more than so many levels in the first picture is taken for the edge of a layer."""
    weakest_tie: float = 0.02
    """What is left of a tie across an edge, so that no patch is cut off."""
    row_bias: float = 4
    """Across a hole, so much more is taken from the sides than from above and below: depth runs in rows."""
    sweeps: int = 32
    """Of relaxation at each level. The coarser level has done the long range."""
    reweighting: int = 8
    """Sweeps between updates of the robust weights, which cost more than a sweep."""
    over_relaxation: float = 1.7
    """Speeds the sweeps up, and stays clear of 2, where they diverge."""
    motion: Regulariser = Regulariser(smoothness=0.2, step=0.3, exponent=0.5)
    """Supple, since a tear would grow from frame to frame."""
    disparity: Regulariser = Regulariser(smoothness=0.55, step=0.1, exponent=0.75)
    """Brittle, since what is near must not bend what is far."""


TUNING = MaskedFlow()

_PADDING = 8
"""Hidden pixels around a picture, so that a patch may hang over its edge."""
_FIRST_CENTRE = (TUNING.stride - 1) / 2 / TUNING.stride
"""Of a patch, in strides from the picture's first pixel."""
_GREY, _KNOWN, _SLOPE_X, _SLOPE_Y = range(4)
"""The planes of a padded picture."""
_XX, _XY, _YY = range(3)
"""The entries of a symmetric 2x2 tensor."""


class _Comparison(NamedTuple):
    """How a patch matches at some shift, and the normal equations of a better shift."""

    error: float
    """The mean square, with most of the mean taken out."""
    shared: np.float32
    """How many of its pixels both pictures show."""
    xx: np.float32
    xy: np.float32
    yy: np.float32
    xe: np.float32
    ye: np.float32


@kernel
def _compare(first: np.ndarray, second: np.ndarray, x: int, y: int, u: float, v: float) -> _Comparison:
    """The patch whose corner is at (x, y), shifted by (u, v). The error is infinite if too little is seen."""
    size = TUNING.patch
    _, height, width = second.shape
    column = int(np.floor(x + u))
    row = int(np.floor(y + v))
    zero = np.float32(0)
    unseen = _Comparison(np.inf, zero, zero, zero, zero, zero, zero)
    if not (0 <= column < width - size and 0 <= row < height - size):
        return unseen
    right = np.float32(x + u - column)
    down = np.float32(y + v - row)
    # Sums of the error e, the gradient (gx, gy) and their products.
    count = e = ee = gx = gy = xx = xy = yy = xe = ye = zero
    for j in range(size):
        grey = first[_GREY, y + j, x : x + size]
        known = first[_KNOWN, y + j, x : x + size]
        slope_x = first[_SLOPE_X, y + j, x : x + size]
        slope_y = first[_SLOPE_Y, y + j, x : x + size]
        upper = second[_GREY, row + j, column:]
        lower = second[_GREY, row + j + 1, column:]
        known_there = second[_KNOWN, row + j, column:]
        for i in range(size):
            above = upper[i] + right * (upper[i + 1] - upper[i])
            below = lower[i] + right * (lower[i + 1] - lower[i])
            weight = known[i] * known_there[i]
            miss = weight * (above + down * (below - above) - grey[i])
            sx = weight * slope_x[i]
            sy = weight * slope_y[i]
            count += weight
            e += miss
            ee += miss * miss
            gx += sx
            gy += sy
            xx += sx * sx
            xy += sx * sy
            yy += sy * sy
            xe += sx * miss
            ye += sy * miss
    if count < TUNING.fewest_pixels:
        return unseen
    error = ee - e * e / count + TUNING.brightness_weight * e * e / count
    return _Comparison(
        float(error / count),
        count,
        xx - gx * gx / count,
        xy - gx * gy / count,
        yy - gy * gy / count,
        xe - gx * e / count,
        ye - gy * e / count,
    )


@kernel
def _differs(u: float, v: float, other_u: float, other_v: float, by: float) -> bool:
    return abs(other_u - u) + abs(other_v - v) >= by


@kernel
def _descent(match: _Comparison) -> tuple[float, float]:
    """The damped Gauss-Newton step, to be taken off a shift."""
    damping = TUNING.texture_damping * (match.xx + match.yy) + TUNING.noise_damping * TUNING.noise
    xx = match.xx + damping
    yy = match.yy + damping
    determinant = xx * yy - match.xy * match.xy
    du = (yy * match.xe - match.xy * match.ye) / determinant
    dv = (xx * match.ye - match.xy * match.xe) / determinant
    return float(du), float(dv)


@kernel
def _is_plainly_better(trial: _Comparison, best: _Comparison) -> bool:
    return trial.error < TUNING.jump_gain * best.error - TUNING.jump_margin * TUNING.noise


@kernel
def _trust(match: _Comparison) -> float:
    """What turns a match's texture into its confidence. An occluded patch has texture too, and must get none."""
    squared_error = TUNING.patch**2 * (match.error + TUNING.noise**2)
    strength = (match.xx + match.yy) / squared_error
    mismatch = 1 + (match.error / TUNING.mismatch**2) ** 2
    share = min(float(match.shared) / TUNING.trusted_pixels, 1.0) ** 2
    return float(share * min(strength, TUNING.most_trust / (strength + 1e-9)) / squared_error / mismatch)


@kernel
def _search(first: np.ndarray, second: np.ndarray, flow: np.ndarray, guesses: np.ndarray) -> np.ndarray:
    """Improve each patch's shift in place, and return its confidence in each direction, as a tensor.

    A pass from the top left tries the guesses and the earlier neighbours' shifts; a pass back, the later neighbours'.
    """
    rows, columns, _ = flow.shape
    confidence = np.zeros((rows, columns, 3), np.float32)
    first_corner = _PADDING - (TUNING.patch - TUNING.stride) // 2
    for way in (1, -1):
        for n in range(rows * columns):
            row, column = divmod(n if way > 0 else rows * columns - 1 - n, columns)
            x = first_corner + TUNING.stride * column
            y = first_corner + TUNING.stride * row
            u = flow[row, column, X]
            v = flow[row, column, Y]
            last_row = min(max(row - way, 0), rows - 1)
            last_column = min(max(column - way, 0), columns - 1)
            in_row = flow[row, last_column, X], flow[row, last_column, Y]
            in_column = flow[last_row, column, X], flow[last_row, column, Y]
            has_news = _differs(u, v, *in_row, TUNING.same_shift) or _differs(u, v, *in_column, TUNING.same_shift)
            if way < 0 and not has_news:
                continue
            best = _compare(first, second, x, y, u, v)
            if best.error == np.inf:
                continue
            for guess in range(len(guesses) if way > 0 else 0):
                new_u = guesses[guess, row, column, X]
                new_v = guesses[guess, row, column, Y]
                trial = _compare(first, second, x, y, new_u, new_v)
                if _is_plainly_better(trial, best):
                    best = trial
                    u, v = new_u, new_v
            for new_u, new_v in (in_row, in_column):
                if _differs(u, v, new_u, new_v, TUNING.same_shift):
                    trial = _compare(first, second, x, y, new_u, new_v)
                    if _is_plainly_better(trial, best):
                        best = trial
                        u, v = new_u, new_v
            for _ in range(TUNING.descents):
                du, dv = _descent(best)
                if abs(du) + abs(dv) < TUNING.settled:
                    break
                trial = _compare(first, second, x, y, u - du, v - dv)
                if trial.error >= best.error:
                    break
                best = trial
                u -= du
                v -= dv
            flow[row, column, X] = u
            flow[row, column, Y] = v
            trust = _trust(best)
            confidence[row, column, _XX] = best.xx * trust
            confidence[row, column, _XY] = best.xy * trust
            confidence[row, column, _YY] = best.yy * trust
    return confidence


@kernel
def _weaken_ties(flow: np.ndarray, ties: np.ndarray, regulariser: Regulariser, weakened: np.ndarray) -> None:
    """Each patch's ties to its left (X) and upper (Y) neighbours, less where the flow steps between them."""
    rows, columns, _ = flow.shape
    for row in range(rows):
        for column in range(columns):
            for axis, j, i in ((X, row, column - 1), (Y, row - 1, column)):
                if i >= 0 and j >= 0:
                    du = flow[j, i, X] - flow[row, column, X]
                    dv = flow[j, i, Y] - flow[row, column, Y]
                    jump = (du**2 + dv**2) / regulariser.step**2
                    weakened[axis, row, column] = ties[axis, row, column] * (1 + jump) ** -regulariser.exponent


@kernel
def _weigh_outliers(flow: np.ndarray, found: np.ndarray, weights: np.ndarray) -> None:
    rows, columns, _ = flow.shape
    for row in range(rows):
        for column in range(columns):
            du = found[row, column, X] - flow[row, column, X]
            dv = found[row, column, Y] - flow[row, column, Y]
            weights[row, column] = 1 / np.sqrt(1 + (du**2 + dv**2) / TUNING.outlier**2)


@kernel
def _sweep(flow: np.ndarray, found: np.ndarray, confidence: np.ndarray, weights: np.ndarray, ties: np.ndarray) -> None:
    """Over-relax the red squares and then the black: each patch solves its 2x2 system, with its neighbours held."""
    rows, columns, _ = flow.shape
    for colour in range(2):
        for row in range(rows):
            up = max(row - 1, 0)
            down = min(row + 1, rows - 1)
            for column in range((row + colour) & 1, columns, 2):
                left = max(column - 1, 0)
                right = min(column + 1, columns - 1)
                west = ties[X, row, column]
                east = ties[X, row, column + 1]
                north = ties[Y, row, column]
                south = ties[Y, row + 1, column]
                xx = weights[row, column] * confidence[row, column, _XX]
                xy = weights[row, column] * confidence[row, column, _XY]
                yy = weights[row, column] * confidence[row, column, _YY]
                pull_u = west * flow[row, left, X] + east * flow[row, right, X]
                pull_u = pull_u + north * flow[up, column, X] + south * flow[down, column, X]
                pull_u = pull_u + xx * found[row, column, X] + xy * found[row, column, Y]
                pull_v = west * flow[row, left, Y] + east * flow[row, right, Y]
                pull_v = pull_v + north * flow[up, column, Y] + south * flow[down, column, Y]
                pull_v = pull_v + xy * found[row, column, X] + yy * found[row, column, Y]
                tied = west + east + north + south + 1e-6
                determinant = (xx + tied) * (yy + tied) - xy * xy
                u = ((yy + tied) * pull_u - xy * pull_v) / determinant
                v = ((xx + tied) * pull_v - xy * pull_u) / determinant
                flow[row, column, X] += TUNING.over_relaxation * (u - flow[row, column, X])
                flow[row, column, Y] += TUNING.over_relaxation * (v - flow[row, column, Y])


@kernel
def _fit(
    flow: np.ndarray, found: np.ndarray, confidence: np.ndarray, ties: np.ndarray, regulariser: Regulariser
) -> None:
    """Relax `flow` towards the patches' shifts and its own neighbours, forgiving large steps from either."""
    rows, columns, _ = flow.shape
    weakened = np.zeros((2, rows + 1, columns + 1), np.float32)
    weights = np.ones((rows, columns), np.float32)
    for sweep in range(TUNING.sweeps):
        if sweep % TUNING.reweighting == 0:
            _weaken_ties(flow, ties, regulariser, weakened)
            if sweep:  # At first the field is only the coarser level's, and cannot judge the patches.
                _weigh_outliers(flow, found, weights)
        _sweep(flow, found, confidence, weights, weakened)


def _halved(picture: np.ndarray) -> np.ndarray:
    """NaN marks what is hidden."""
    known = np.isfinite(picture)
    total = cv2.pyrDown(np.where(known, picture, 0))
    share = cv2.pyrDown(known.astype(np.float32))
    return np.where(share > TUNING.coarse_known, total / np.maximum(share, TUNING.coarse_known), np.nan)


def _planes(picture: np.ndarray, *, is_first: bool) -> np.ndarray:
    """The padded picture as the kernels read it, with 0 for what is hidden. Only the first needs its slopes."""
    after = _PADDING + TUNING.stride
    padded = cv2.copyMakeBorder(picture, _PADDING, after, _PADDING, after, cv2.BORDER_CONSTANT, value=np.nan)
    known = np.isfinite(padded)
    if is_first:
        planes = np.array([padded, known, *gradients(padded)], np.float32)
    else:  # A bilinear sample reads the next column and row too.
        known = cv2.erode(known.view(np.uint8), np.ones((2, 2), np.uint8), anchor=(0, 0))
        planes = np.array([padded, known], np.float32)
    cv2.patchNaNs(planes.reshape(-1, planes.shape[-1]), 0)
    return planes


def _resampled(field: np.ndarray, shape: tuple[int, ...], scale: float, shift: float) -> np.ndarray:
    """Pixel p of the result is the field at scale * p + shift."""
    matrix = np.array([[scale, 0, shift], [0, scale, shift]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(field, matrix, shape[1::-1], flags=flags, borderMode=cv2.BORDER_REPLICATE)


def _ties(first: np.ndarray, shape: tuple[int, ...], smoothness: float) -> np.ndarray:
    """(2, rows, columns): how firmly each patch is tied to its left and upper neighbours, by the picture's edges."""
    guide = _resampled(cv2.blur(first, (3, 3)), shape, TUNING.stride, (TUNING.stride - 1) / 2)
    steps = [np.abs(np.diff(guide, axis=axis, prepend=0)) for axis in (1, 0)]
    contrast = np.nan_to_num(steps, nan=TUNING.edge / 2)
    ties = smoothness * (TUNING.weakest_tie + np.exp(-contrast / TUNING.edge))
    ties[X] *= np.where(np.isnan(guide), TUNING.row_bias, 1)
    return ties.astype(np.float32)


def _grid_flow(
    first: np.ndarray, second: np.ndarray, levels: int, guesses: Sequence[np.ndarray], regulariser: Regulariser
) -> np.ndarray:
    """(rows, columns, 2): the flow at each patch's centre."""
    stride = TUNING.stride
    shape = tuple(-(-side // stride) for side in first.shape)
    if levels > 1 and min(first.shape) >= 3 * TUNING.patch:
        coarse_guesses = [guess[::2, ::2] / 2 for guess in guesses]
        coarse = _grid_flow(_halved(first), _halved(second), levels - 1, coarse_guesses, regulariser)
        flow = 2 * _resampled(coarse, shape, 1 / 2, -_FIRST_CENTRE / 2)
    else:
        flow = np.zeros((*shape, 2), np.float32)
    found = flow.copy()
    trials = np.array([guess[::stride, ::stride] for guess in guesses], np.float32).reshape(-1, *shape, 2)
    confidence = _search(_planes(first, is_first=True), _planes(second, is_first=False), found, trials)
    _fit(flow, found, confidence, _ties(first, shape, regulariser.smoothness), regulariser)
    return flow


def masked_flow(
    first: np.ndarray, second: np.ndarray, levels: int = 4, guesses: Sequence[np.ndarray] = (), *, stereo: bool = False
) -> np.ndarray:
    """(height, width, 2) pixels from the first picture to the second. Both are float32 up to 255, NaN where hidden.

    Where the second is hidden, the flow breaks along the edges that the first shows. Each patch also
    tries the `guesses`, whole flows that may be too large for the search to find.
    """
    at_patches = _grid_flow(first, second, levels, guesses, TUNING.disparity if stereo else TUNING.motion)
    return _resampled(at_patches, first.shape, 1 / TUNING.stride, -_FIRST_CENTRE)
