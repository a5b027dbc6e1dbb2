"""Making pixels from elsewhere look as if this camera had taken them in this frame: colour, sharpness, grain."""

from __future__ import annotations

import math

import cv2
import numpy as np

from twinplate.core.fill.blending import add_weighted

FLATTEST = 20
"""Per cent."""
FEWEST_PIXELS = 150
MOST_PIXELS = 20_000
FAINTEST_GRAIN = 0.4 / 255


def blurred(values: np.ndarray, sigma: float) -> np.ndarray:
    return cv2.GaussianBlur(values, (2 * math.ceil(2.5 * sigma) + 1,) * 2, sigma).reshape(values.shape)


def colour_match(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """(2, channels): the gain and offset that give (N, channels) corresponding pixels the target's quantiles."""
    match = np.array([np.ones(source.shape[-1]), np.zeros(source.shape[-1])], np.float32)
    if len(source):
        step = len(source) // MOST_PIXELS + 1
        have, want = (np.quantile(pixels[::step], np.linspace(0.05, 0.95, 19), axis=0) for pixels in (source, target))
        match[0] = (want.std(axis=0) + 1e-3) / (have.std(axis=0) + 1e-3)
        match[1] = want.mean(axis=0) - match[0] * have.mean(axis=0)
    return match


def _some(flags: np.ndarray) -> tuple[np.ndarray, ...]:
    """The indices of the true pixels, or of enough of them to measure by."""
    found = np.flatnonzero(flags)
    return np.unravel_index(found[:: len(found) // MOST_PIXELS + 1], flags.shape)


def _grey(values: np.ndarray) -> np.ndarray:
    return cv2.transform(values, np.full((1, values.shape[2]), 1 / values.shape[2]))


def like_this_eye(values: np.ndarray, present: np.ndarray, plate: np.ndarray, known: np.ndarray) -> np.ndarray:
    """The other eye's pixels, with the colour and sharpness of the plate where both are known."""
    square = np.ones((7, 7), np.uint8)
    inner, shared = (cv2.erode(where.view(np.uint8), square) for where in (present, present & known))
    if len((some := _some(shared))[0]) < FEWEST_PIXELS:
        return values
    gain, offset = colour_match(values[some], plate[some])
    values = cv2.transform(values, np.column_stack([np.diag(gain), offset])).reshape(values.shape)
    own, wanted = (picture - blurred(picture, 1) for picture in (values, plate))
    ratio = np.clip((np.abs(wanted[some]).mean() + 1e-4) / (np.abs(own[some]).mean() + 1e-4), 0.2, 2)
    add_weighted(values, np.float32(ratio - 1) * inner, own)
    return values


def grain_of(plate: np.ndarray, neighbour: np.ndarray, shared: np.ndarray) -> tuple[np.ndarray, float] | None:
    """The covariance between channels, and the size, of what differs between a plate and its aligned neighbour."""
    y, x = _some(cv2.erode(shared.view(np.uint8), np.ones((5, 5), np.uint8)))
    if len(x) < FEWEST_PIXELS:
        return None
    # Flat places, since on an edge a slight misalignment would pass for grain.
    slope = cv2.morphologyEx(cv2.blur(_grey(plate + neighbour), (3, 3)), cv2.MORPH_GRADIENT, np.ones((3, 3)))[y, x]
    y, x = (index[slope <= np.percentile(slope, FLATTEST)] for index in (y, x))
    change = np.array([plate[y, column] - neighbour[y, column] for column in (x, x - 1)]) / 2**0.5
    change -= np.median(change[0], axis=0)
    limit = 4.5 * np.median(np.abs(change[0]), axis=0)
    here, beside = change.clip(-limit, limit)
    covariance = here.T @ here / len(here)
    if covariance.trace() < len(covariance) * FAINTEST_GRAIN**2:
        return None
    # White noise blurred by sigma correlates with its neighbour by exp(-1 / (4 sigma^2)).
    likeness = np.clip((here * beside).sum() / (here**2).sum(), 1e-4, 0.8)
    return covariance, float(np.sqrt(-0.25 / np.log(likeness)))


def regrained(values: np.ndarray, covariance: np.ndarray, size: float, seed: list[int]) -> np.ndarray:
    """With fresh grain in place of whatever frozen or averaged grain they brought along."""
    noise = blurred(np.random.default_rng(seed).standard_normal(values.shape, np.float32), size)
    strengths, directions = np.linalg.eigh(covariance)
    mixing = directions * np.sqrt(strengths.clip(0)) / (noise[::2].std() + 1e-9)
    noise = cv2.transform(noise, mixing).reshape(values.shape)
    fine, fresh = (picture - blurred(picture, 1 + size) for picture in (values, noise))
    # Wiener's rule: as much of the fine detail is grain as the grain's power is of its power.
    share = np.minimum((fresh**2).mean() / (blurred(_grey(fine**2), 2) + 1e-12), 1)
    result = values.copy()
    add_weighted(result, -share, fine)
    add_weighted(result, np.sqrt(share), fresh)
    return result
