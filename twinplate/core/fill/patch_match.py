"""Inventing what nothing shows, from patches of the same picture (PatchMatch, coarse to fine)."""

from __future__ import annotations

from collections.abc import Callable

import cv2
import numpy as np

from twinplate.core.fill.matching import blurred
from twinplate.core.fill.membrane import spread
from twinplate.core.kernels import kernel

RADIUS = 3
MOST_SEARCHED = 60_000
"""Pixels of hole. Finer levels take their matches from the one above, and only copy."""
CLIMB = 1.0
"""What a patch costs if it lies a hole's radius higher or lower: sky belongs beside sky, and ground beside ground."""
TEXTURE_WEIGHT = 5.0
"""Matching local contrast too keeps a smooth first guess from attracting smooth patches."""


@kernel
def _cost(image: np.ndarray, x: int, y: int, u: int, v: int, limit: float) -> float:
    height, width, channels = image.shape
    left, right = max(-RADIUS, -x), min(RADIUS + 1, width - x)
    flat = image.reshape(-1)
    count = (right - left) * channels
    total = np.float32(0)
    for dy in range(max(-RADIUS, -y), min(RADIUS + 1, height - y)):
        here = flat[((y + dy) * width + x + left) * channels :]
        there = flat[((v + dy) * width + u + left) * channels :]
        for i in range(count):
            total += (here[i] - there[i]) * (here[i] - there[i])
        if total >= limit:
            break
    return float(total)


@kernel
def _search(
    image: np.ndarray,
    targets: np.ndarray,
    usable: np.ndarray,
    match: np.ndarray,
    reach: int,
    apart: int,
    climb: float,
    seed: int,
) -> np.ndarray:
    """Improve each target's match in place, by its neighbours' and by chance, and return the costs."""
    height, width = usable.shape
    costs = np.zeros((height, width), np.float32)
    state = np.int64(seed + 1)
    for way in (1, -1):
        for n in range(len(targets)):
            y, x = targets[n if way > 0 else len(targets) - 1 - n]
            best = _cost(image, x, y, match[y, x, 0], match[y, x, 1], np.inf) + climb * (match[y, x, 1] - y) ** 2
            trial = 0
            radius = reach
            while radius:
                if trial < 2:
                    dx, dy = way * trial, way * (1 - trial)
                    row, column = min(max(y - dy, 0), height - 1), min(max(x - dx, 0), width - 1)
                    u, v = match[row, column, 0] + dx, match[row, column, 1] + dy
                else:
                    state = (state * 1103515245 + 12345) & 0x7FFFFFFFFFFF
                    u = match[y, x, 0] + (state >> 16) % (2 * radius + 1) - radius
                    v = match[y, x, 1] + (state >> 30) % (2 * radius + 1) - radius
                    radius //= 2
                trial += 1
                if 0 <= u < width and 0 <= v < height and usable[v, u] and max(abs(u - x), abs(v - y)) >= apart:
                    cost = climb * (v - y) ** 2
                    cost += _cost(image, x, y, u, v, best - cost)
                    if cost < best:
                        best = cost
                        match[y, x, 0] = u
                        match[y, x, 1] = v
            costs[y, x] = best
    return costs


@kernel
def _vote(image: np.ndarray, hole: np.ndarray, match: np.ndarray, trust: np.ndarray, radius: int) -> None:
    """Set each pixel of the hole to the weighted mean of what the patches over it say."""
    height, width, channels = image.shape
    total = np.zeros(channels, np.float32)
    for y in range(height):
        for x in range(width):
            if hole[y, x]:
                total[:] = 0
                weight = 0.0
                for row in range(max(y - radius, 0), min(y + radius + 1, height)):
                    for column in range(max(x - radius, 0), min(x + radius + 1, width)):
                        u, v = match[row, column, 0] + x - column, match[row, column, 1] + y - row
                        weight += trust[row, column]
                        for c in range(channels):
                            total[c] += trust[row, column] * image[v, u, c]
                for c in range(channels):
                    image[y, x, c] = total[c] / weight


def _features(look: np.ndarray, hole: np.ndarray) -> np.ndarray:
    grey = look.mean(axis=2)
    clear = 1 - cv2.dilate(hole.view(np.uint8), np.ones((3, 3), np.uint8)).astype(np.float32)
    slope = sum(np.abs(cv2.Sobel(grey, cv2.CV_32F, x, 1 - x, ksize=1, scale=0.5)) for x in (0, 1))
    return np.dstack([look, TEXTURE_WEIGHT * cv2.blur(slope * clear, (5, 5)) / (cv2.blur(clear, (5, 5)) + 1e-6)])


def _usable(hole: np.ndarray) -> np.ndarray:
    """Centres of the patches that lie wholly on known pixels."""
    square = np.ones((2 * RADIUS + 1,) * 2, np.uint8)
    return cv2.erode((~hole).view(np.uint8), square, borderType=cv2.BORDER_CONSTANT, borderValue=0) > 0


def _nearest_usable(usable: np.ndarray) -> np.ndarray:
    _, labels = cv2.distanceTransformWithLabels(
        (~usable).view(np.uint8), cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL
    )
    return np.argwhere(usable)[:, ::-1][labels - 1]


def _matches(image: np.ndarray, hole: np.ndarray, check: Callable[[], None]) -> tuple[np.ndarray, np.ndarray]:
    """For each pixel, the centre of a known patch that suits its surroundings, and how far to trust it."""
    usable = _usable(hole)
    height, width = hole.shape
    match = _nearest_usable(usable)
    trust = np.ones(hole.shape, np.float32)
    half = (width + 1) // 2, (height + 1) // 2
    small_hole = cv2.resize(hole.astype(np.float32), half, interpolation=cv2.INTER_AREA) > 0
    depth = max(float(cv2.distanceTransform(hole.view(np.uint8), cv2.DIST_L2, 3).max()), 1)
    if depth > 1.5 * RADIUS and _usable(small_hole).sum() > 200:
        coarse, coarse_trust = _matches(cv2.resize(image, half, interpolation=cv2.INTER_AREA), small_hole, check)
        y, x = np.indices(hole.shape)
        doubled = (2 * coarse[y // 2, x // 2] + np.dstack([x % 2, y % 2])).clip(0, (width - 1, height - 1))
        match = match[doubled[..., 1], doubled[..., 0]]
        trust = coarse_trust[y // 2, x // 2]
        rounds = 3
        _vote(image, hole, match, trust, RADIUS)
    else:
        image[hole] = spread(image, ~hole)[hole]
        rounds = 8
    targets = np.argwhere(cv2.dilate(hole.view(np.uint8), np.ones((2 * RADIUS + 1,) * 2, np.uint8)))
    for seed in range(rounds if rounds > 3 or hole.sum() < MOST_SEARCHED else 0):
        check()
        costs = _search(
            image, targets, usable, match, max(hole.shape) if rounds > 3 or not seed else 8, 0, CLIMB / depth**2, seed
        )
        trust = np.exp(-np.minimum(costs / (np.percentile(costs[hole], 75) + 1e-9), 20)).astype(np.float32)
        _vote(image, hole, match, trust, RADIUS)
    return match, trust


def self_similarity(look: np.ndarray, hole: np.ndarray, apart: int) -> np.ndarray:
    """(N, 2): from each known patch, the offset to the most similar one that is at least so far away."""
    usable = _usable(hole)
    targets = np.argwhere(usable)
    match = np.zeros((*hole.shape, 2), np.int64)
    match[usable] = np.random.default_rng(0).permutation(targets)[:, ::-1]
    for seed in range(2):
        _search(np.ascontiguousarray(look), targets, usable, match, max(hole.shape), apart, 0.0, seed)
    offsets = match[usable] - targets[:, ::-1]
    return offsets[np.abs(offsets).max(axis=1) >= apart]


def invent(values: np.ndarray, look: np.ndarray, hole: np.ndarray, check: Callable[[], None]) -> np.ndarray:
    """`values` with the hole filled. Patches are compared in `look`, the same picture from 0 to 1."""
    if not _usable(hole).any():
        return np.where(hole[..., None], spread(values, ~hole), values)
    match, trust = _matches(_features(look, hole), hole, check)
    result = values.copy()
    _vote(result, hole, match, trust, 0)  # Each pixel's own match alone keeps the texture crisp.
    _vote(calm := values.copy(), hole, match, trust, RADIUS)
    result[hole] += blurred(calm - result, 1.5)[hole]  # And the wide vote hides its seams.
    return result
