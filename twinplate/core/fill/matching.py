"""Making pixels from elsewhere look as if this camera had taken them in this frame: colour, sharpness, grain."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from twinplate.core.fill.pixels.blending import add_weighted
from twinplate.core.geometry import square


class LookMatching(NamedTuple):
    """Values run from 0 to 1."""

    fewest_pixels: int = 150
    """A measure from fewer would add more error than it takes away."""
    most_pixels: int = 20_000
    """More would add only time."""
    blur_reach: float = 2.5
    """In sigmas. The rest of a Gaussian weighs about a hundredth."""
    outer_quantile: float = 0.05
    """Colours are matched between this and its mirror, which leaves out clipped pixels and glints."""
    quantiles: int = 19
    """One for each twentieth."""
    least_spread: float = 1e-3
    """Added to both pictures' spread, so that flat ones keep a gain of 1."""
    detail_blur: float = 1
    """Pixels. What this blur removes is the detail whose strength is matched between the eyes."""
    detail_clearance: int = 3
    """Pixels from what is unknown, so that the blur does not read it."""
    least_detail: float = 1e-4
    """Added to both strengths, so that flat pictures are left alone."""
    detail_gains: tuple[float, float] = (0.2, 2)
    """Detail may be softened much, but sharpened little, since that raises the grain too."""
    grain_clearance: int = 2
    """Pixels from what is unknown, so that flatness can be judged."""
    flattest: float = 20
    """Grain is measured on so many per cent of the pixels. On an edge, a slight misalignment would pass for it."""
    grain_outlier: float = 4.5
    """In median changes, which is three sigmas. A larger change is something that moved."""
    faintest_grain: float = 0.4 / 255
    """Less is about the rounding of 8 bits, and is not imitated."""
    grain_correlations: tuple[float, float] = (1e-4, 0.8)
    """Between neighbouring pixels. Above this range, a change is of the light and not grain."""
    power_blur: float = 2
    """Pixels over which the power of the detail is averaged, to tell texture from grain."""


TUNING = LookMatching()


def blurred(values: np.ndarray, sigma: float) -> np.ndarray:
    """A picture with any channels, by a Gaussian of so many pixels."""
    side = 2 * math.ceil(TUNING.blur_reach * sigma) + 1
    return cv2.GaussianBlur(values, (side, side), sigma).reshape(values.shape)


def _detail(values: np.ndarray, sigma: float) -> np.ndarray:
    return values - blurred(values, sigma)


def colour_match(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """(2, channels): the gain and offset that give (N, channels) corresponding pixels the target's quantiles."""
    gain = np.ones(source.shape[-1], np.float32)
    offset = np.zeros_like(gain)
    if len(source):
        step = len(source) // TUNING.most_pixels + 1
        shares = np.linspace(TUNING.outer_quantile, 1 - TUNING.outer_quantile, TUNING.quantiles)
        have = np.quantile(source[::step], shares, axis=0)
        want = np.quantile(target[::step], shares, axis=0)
        gain[:] = (want.std(axis=0) + TUNING.least_spread) / (have.std(axis=0) + TUNING.least_spread)
        offset[:] = want.mean(axis=0) - gain * have.mean(axis=0)
    return np.array([gain, offset])


def _sampled(flags: np.ndarray) -> tuple[np.ndarray, ...]:
    """The rows and columns of the true pixels, or of enough of them to measure by."""
    found = np.flatnonzero(flags)
    return np.unravel_index(found[:: len(found) // TUNING.most_pixels + 1], flags.shape)


def _grey(values: np.ndarray) -> np.ndarray:
    channels = values.shape[-1]
    return cv2.transform(values, np.full((1, channels), 1 / channels))


def like_this_eye(values: np.ndarray, present: np.ndarray, plate: np.ndarray, known: np.ndarray) -> np.ndarray:
    """The other eye's pixels, with the colour and sharpness of the plate.

    Both are (height, width, channels) float32, and are compared where the first is `present` and the second `known`.
    """
    clearance = square(TUNING.detail_clearance)
    y, x = _sampled(cv2.erode((present & known).view(np.uint8), clearance))
    if len(x) < TUNING.fewest_pixels:
        return values
    gain, offset = colour_match(values[y, x], plate[y, x])
    values = cv2.transform(values, np.column_stack([np.diag(gain), offset])).reshape(values.shape)
    detail = _detail(values, TUNING.detail_blur)
    have = np.abs(detail[y, x]).mean() + TUNING.least_detail
    want = np.abs(_detail(plate, TUNING.detail_blur)[y, x]).mean() + TUNING.least_detail
    detail_gain = np.clip(want / have, *TUNING.detail_gains)
    add_weighted(values, np.float32(detail_gain - 1) * cv2.erode(present.view(np.uint8), clearance), detail)
    return values


def grain_of(plate: np.ndarray, neighbour: np.ndarray, shared: np.ndarray) -> tuple[np.ndarray, float] | None:
    """What differs between a plate and its aligned neighbour, where both are `shared`; or None if too little does.

    It is given as a (channels, channels) covariance, and a size: the sigma, in pixels, of blurred white noise.
    """
    y, x = _sampled(cv2.erode(shared.view(np.uint8), square(TUNING.grain_clearance)))
    if len(x) < TUNING.fewest_pixels:
        return None
    smooth = cv2.blur(_grey(plate + neighbour), (3, 3))
    slope = cv2.morphologyEx(smooth, cv2.MORPH_GRADIENT, square(1))[y, x]
    flat = slope <= np.percentile(slope, TUNING.flattest)
    y = y[flat]
    x = x[flat]
    # The difference of two frames has twice the power of one's grain.
    here, beside = ((plate[y, column] - neighbour[y, column]) / 2**0.5 for column in (x, x - 1))
    flicker = np.median(here, axis=0)
    limit = TUNING.grain_outlier * np.median(np.abs(here - flicker), axis=0)
    here, beside = ((change - flicker).clip(-limit, limit) for change in (here, beside))
    covariance = here.T @ here / len(here)
    if covariance.trace() < len(covariance) * TUNING.faintest_grain**2:
        return None
    # White noise blurred by sigma correlates with its neighbour by exp(-1 / (4 sigma^2)).
    correlation = np.clip((here * beside).sum() / (here**2).sum(), *TUNING.grain_correlations)
    return covariance, float(np.sqrt(-1 / (4 * np.log(correlation))))


def regrained(
    values: np.ndarray, covariance: np.ndarray, size: float, seed: list[int], amount: float = 1
) -> np.ndarray:
    """With fresh grain, as `grain_of` measured it, in place of whatever frozen or averaged grain they brought along."""
    noise = blurred(np.random.default_rng(seed).random(values.shape, np.float32) - 0.5, size)
    strengths, directions = np.linalg.eigh(covariance)
    mixing = directions * np.sqrt(strengths.clip(0)) / (noise[::2].std() + 1e-9)
    noise = cv2.transform(noise, mixing).reshape(values.shape)
    detail = _detail(values, TUNING.detail_blur + size)
    grain = _detail(noise, TUNING.detail_blur + size)
    # Wiener's rule: as much of the detail is grain as the grain's power is of its power.
    power = blurred(_grey(detail**2), TUNING.power_blur)
    share = np.minimum((grain**2).mean() / (power + 1e-12), 1)
    result = values.copy()
    add_weighted(result, -share, detail)
    add_weighted(result, amount * np.sqrt(share), grain)
    return result
