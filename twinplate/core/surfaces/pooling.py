"""Weighted averages: over a pixel's neighbourhood, and over a whole picture."""

import cv2
import numpy as np

from twinplate.core.fill.matching import blurred

SCANT_WEIGHT = 0.02
"""A neighbourhood with this mean weight takes half of its value from a wider one."""
SMALLEST_SIDE = 4


def _resized(values: np.ndarray, size: tuple[int, int], how: int) -> np.ndarray:
    return cv2.resize(values, size, interpolation=how).reshape(*size[::-1], -1)


def _halved(values: np.ndarray) -> np.ndarray:
    height, width = values.shape[:2]
    return _resized(values, ((width + 1) // 2, (height + 1) // 2), cv2.INTER_LINEAR)


def _pulled(sums: np.ndarray, sigma: float) -> np.ndarray:
    """The last channel of `sums` is the weight."""
    height, width = sums.shape[:2]
    if max(height, width) <= SMALLEST_SIDE:
        total = sums.sum(axis=(0, 1))
        return np.broadcast_to(total[:-1] / (total[-1] + 1e-12), (height, width, len(total) - 1)).copy()
    if sigma >= 2:
        return _resized(_pulled(_halved(sums), sigma / 2), (width, height), cv2.INTER_LINEAR)
    sums = blurred(sums, sigma)
    wider = _resized(_pulled(_halved(sums), 1), (width, height), cv2.INTER_LINEAR)
    return (sums[..., :-1] + SCANT_WEIGHT * wider) / (sums[..., -1:] + SCANT_WEIGHT)


def local_mean(values: np.ndarray, weight: np.ndarray, sigma: float) -> np.ndarray:
    """Of (height, width, channels) values, over about so many pixels, or farther where the weight (0 to 1) is scant."""
    return _pulled(cv2.merge([plane * weight for plane in cv2.split(values)] + [weight]), sigma)


def local_ratio(above: np.ndarray, below: np.ndarray, weight: np.ndarray, sigma: float) -> np.ndarray:
    """Between the local means of two positive (height, width, channels) pictures. It is found at a reduced size."""
    channels = above.shape[2]
    spread = cv2.merge([weight] * channels).reshape(above.shape)
    parts = [above * spread, below * spread, weight[..., None]]
    while sigma >= 2:
        parts = [_halved(part) for part in parts]
        sigma /= 2
    means = _pulled(np.concatenate(parts, axis=2), sigma) + np.float32(1e-6)
    return _resized(means[..., :channels] / means[..., channels:], weight.shape[::-1], cv2.INTER_LINEAR)


def weighted_quantile(values: np.ndarray, weight: np.ndarray, share: float) -> float:
    """The value below which this share of the weight lies."""
    step = values.size // 2000 + 1
    values = values.ravel()[::step]
    order = np.argsort(values)
    below = np.cumsum(weight.ravel()[::step][order])
    return float(values[order[np.searchsorted(below, share * below[-1])]])
