"""Kanade-Lucas-Tomasi feature points. Pictures are 8-bit grey, and positions (N, 2) pixels."""

from typing import NamedTuple

import cv2
import numpy as np

from twinplate.core.geometry import LONGEST_REMAP, square


class LucasKanade(NamedTuple):
    corner_block: int = 5
    """Pixels on the side of the block that a corner is judged over: small, so that small things have corners."""
    faintest_corner: float = 2e-5
    """The least corner strength: a little above what the grain of 8-bit video gives."""
    faintest_followed: float = 1e-5
    """A corner is followed until it is this faint, so that one near the limit does not flicker out."""
    window: int = 9
    """Pixels on the side of what is matched. A wider window would straddle more silhouettes."""
    blind_levels: int = 4
    """Of the pyramid, without a guess: enough for a jump of some 60 pixels."""
    guided_levels: int = 1
    """With a guess. Coarser levels would lose a small object to its background."""
    most_iterations: int = 15
    """A point that has not settled by then is lost anyway."""
    settled: float = 0.02
    """Pixels. A smaller step is below the noise."""
    round_trip: float = 1.0
    """Pixels by which a point tracked there and back may miss its start."""
    patch_radius: int = 3
    """Of the patches that tell whether a point still lies on the same thing."""
    patch_noise: float = 12
    """Squared levels added to two patches' contrast, so that flat ones do not differ by their grain alone."""


TUNING = LucasKanade()

_PATCH_OFFSETS = (np.argwhere(square(TUNING.patch_radius)) - TUNING.patch_radius).astype(np.float32)


def corner_strength(grey: np.ndarray) -> np.ndarray:
    """(height, width): Shi and Tomasi's, and 0 where its block would leave the picture."""
    strength = cv2.cornerMinEigenVal(grey, TUNING.corner_block)
    rim = TUNING.corner_block // 2
    strength[:rim] = strength[-rim:] = strength[:, :rim] = strength[:, -rim:] = 0
    return strength


def peaks(strength: np.ndarray, cell: int, allowed: np.ndarray) -> np.ndarray:
    """Each allowed corner that is the best in a cell of so many pixels. None is compared with far, stronger ones."""
    strength = strength * allowed
    best = (strength == cv2.dilate(strength, square(cell // 2))) & (strength > TUNING.faintest_corner)
    y, x = np.unravel_index(np.flatnonzero(best), best.shape)
    return np.column_stack([x, y]).astype(np.float32)


def clear_of(points: np.ndarray, shape: tuple[int, ...], distance: int) -> np.ndarray:
    """True at the pixels that are at least so far from every point."""
    height, width = shape
    free = np.ones(shape, np.uint8)
    x, y = np.rint(points).astype(int).T
    free[y.clip(0, height - 1), x.clip(0, width - 1)] = 0
    return cv2.erode(free, square(distance - 1)) > 0


def around(picture: np.ndarray, points: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """(points, offsets[, channels]) float32 samples of a picture."""
    places = (points[:, None] + offsets).astype(np.float32)
    blocks = [places[start : start + LONGEST_REMAP] for start in range(0, len(points), LONGEST_REMAP)]
    rows = [cv2.remap(picture, block, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE) for block in blocks]
    return np.concatenate([np.empty((0, len(offsets), *picture.shape[2:]), np.float32), *rows])


def patches(grey: np.ndarray, points: np.ndarray, spacing: int = 1) -> np.ndarray:
    """(N, samples): the levels around each point, taken so many pixels apart, less their mean."""
    values = around(grey, points, spacing * _PATCH_OFFSETS)
    return values - values.mean(axis=1, keepdims=True)


def likeness(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Per pair of patches, 1 if they are the same and about 0 if unrelated."""
    difference = ((first - second) ** 2).mean(axis=1)
    contrast = (first**2 + second**2).mean(axis=1)
    return 1 - difference / (contrast + TUNING.patch_noise)


def follow(
    first: np.ndarray, second: np.ndarray, points: np.ndarray, guess: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Where points of the first picture are in the second, and which of them can be trusted."""
    if not len(points):
        return points.copy(), np.zeros(0, bool)
    options = {
        "winSize": (TUNING.window, TUNING.window),
        "maxLevel": TUNING.blind_levels if guess is None else TUNING.guided_levels,
        "minEigThreshold": TUNING.faintest_followed,
        "flags": cv2.OPTFLOW_USE_INITIAL_FLOW,
        "criteria": (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, TUNING.most_iterations, TUNING.settled),
    }
    points = points.astype(np.float32)
    shift = np.zeros_like(points) if guess is None else (guess - points).astype(np.float32)
    there, found, _ = cv2.calcOpticalFlowPyrLK(first, second, points, points + shift, **options)
    back, returned, _ = cv2.calcOpticalFlowPyrLK(second, first, there, there - shift, **options)
    converged = (found & returned).ravel().astype(bool)
    inside = ((there >= 0) & (there <= np.subtract(first.shape[::-1], 1))).all(axis=1)
    consistent = np.hypot(*(back - points).T) < TUNING.round_trip
    return there, converged & inside & consistent
