"""Making pixels from elsewhere look as if this camera had taken them in this frame: colour, sharpness, grain."""

from __future__ import annotations

import cv2
import numpy as np

FLATTEST = 20
"""Per cent."""
FEWEST_PIXELS = 150
FAINTEST_GRAIN = 0.4 / 255


def blurred(values: np.ndarray, sigma: float) -> np.ndarray:
    return cv2.GaussianBlur(values, (0, 0), sigma).reshape(values.shape)


def colour_match(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """(2, channels): the gain and offset that give (N, channels) corresponding pixels the target's quantiles."""
    match = np.array([np.ones(source.shape[-1]), np.zeros(source.shape[-1])], np.float32)
    if len(source):
        step = len(source) // 20_000 + 1
        have, want = (np.quantile(pixels[::step], np.linspace(0.05, 0.95, 19), axis=0) for pixels in (source, target))
        match[0] = (want.std(axis=0) + 1e-3) / (have.std(axis=0) + 1e-3)
        match[1] = want.mean(axis=0) - match[0] * have.mean(axis=0)
    return match


def like_this_eye(values: np.ndarray, present: np.ndarray, plate: np.ndarray, known: np.ndarray) -> np.ndarray:
    """The other eye's pixels, with the colour and sharpness of the plate where both are known."""
    square = np.ones((7, 7), np.uint8)
    inner, shared = (cv2.erode(where.view(np.uint8), square) > 0 for where in (present, present & known))
    if shared.sum() < FEWEST_PIXELS:
        return values
    gain, offset = colour_match(values[shared], plate[shared])
    values = values * gain + offset
    own, wanted = (picture - blurred(picture, 1) for picture in (values, plate))
    ratio = np.clip((np.abs(wanted[shared]).mean() + 1e-4) / (np.abs(own[shared]).mean() + 1e-4), 0.2, 2)
    return (values + (ratio - 1) * own * inner[..., None]).astype(np.float32)


def grain_of(plate: np.ndarray, neighbour: np.ndarray, shared: np.ndarray) -> tuple[np.ndarray, float] | None:
    """The covariance between channels, and the size, of what differs between a plate and its aligned neighbour."""
    shared = cv2.erode(shared.view(np.uint8), np.ones((5, 5), np.uint8)) > 0
    if shared.sum() < FEWEST_PIXELS:
        return None
    # Flat places, since on an edge a slight misalignment would pass for grain.
    slope = cv2.morphologyEx(cv2.blur((plate + neighbour).mean(axis=2), (3, 3)), cv2.MORPH_GRADIENT, np.ones((3, 3)))
    flat = shared & (slope <= np.percentile(slope[shared], FLATTEST))
    change = (plate - neighbour) / 2**0.5
    change -= np.median(change[flat], axis=0)
    limit = 4.5 * np.median(np.abs(change[flat]), axis=0)
    change = change.clip(-limit, limit)
    here, beside = change[flat], np.roll(change, 1, axis=1)[flat]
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
    noise = noise / (noise.std() + 1e-9) @ (directions * np.sqrt(strengths.clip(0))).T.astype(np.float32)
    fine, fresh = (picture - blurred(picture, 1 + size) for picture in (values, noise))
    # Wiener's rule: as much of the fine detail is grain as the grain's power is of its power.
    share = np.minimum((fresh**2).mean() / (blurred((fine**2).mean(axis=2), 2) + 1e-12), 1)[..., None]
    return values - share * fine + np.sqrt(share) * fresh
