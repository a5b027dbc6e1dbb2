"""The greedy filling of one picture: order, distance, priors, search, refinement, sewing and blending.

Equation numbers are the thesis's. Values run from 0 to 255. A site is a picture's place in the
volume and a position in that picture's crop. These kernels call each other, so they share a file.
"""

from __future__ import annotations

import heapq
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from twinplate.core.kernels import kernel

RADIUS = 5
SIDE = 2 * RADIUS + 1
_PROFILE = np.exp(-(np.arange(-RADIUS, RADIUS + 1) ** 2) / (2 * (SIDE / 2) ** 2))
WEIGHTS = (np.outer(_PROFILE, _PROFILE) / _PROFILE.sum() ** 2).astype(np.float32)  # 6.4
ALPHAS = (1.0, 0.3, 0.3, 0.5)  # 6.15: this picture, the next, the previous, the other eye.
BETAS = (1.0, 0.5, 0.5, 0.5)  # 6.43
C1 = 2.55**2
C2 = 7.65**2
SIGMA_D = 0.5
SIGMA_R = 0.7
SIGMA_E = 0.5
SIGMA_LAMBDA = 10.0
SIGMA_M = 0.7
SIGMA_SR = 0.7
SIGMA_F = 5.0
SIGMA_V = 1.0
ALPHA_M = 0.9
THETA_T = 1e-5
THETA_R = 0.6
DESCENTS = 3
N_MAX = 20
FLOW_STEP = 4


class Volume(NamedTuple):
    """Crops of equal size from the pictures around the one to be filled, which comes first."""

    image: np.ndarray
    """(pictures, height, width, channels)."""
    known: np.ndarray
    """M^i: 1 for source pixels and those that are filled."""
    source: np.ndarray
    """M^0."""
    edges: np.ndarray
    links: np.ndarray
    """(pictures, 4): itself, its next, its previous and its other eye; -1 for none."""
    flows: np.ndarray
    """(pictures, 4, rows, columns, 2): every FLOW_STEP pixels, the move into each linked crop."""
    place: np.ndarray
    """(pictures, 2): the frame and the eye."""
    allowed: np.ndarray
    """Per picture, whether pixels may be copied from it."""
    reliability: np.ndarray
    """R, for the first picture and its three links."""
    origin: np.ndarray
    """S, likewise: the picture that each pixel came from, or -1, and its x and y there."""
    colours: int
    """How many channels are compared; an alpha is only carried along."""


@kernel
def _bell(mean: float, sigma: float) -> float:
    return math.exp(-((1 - mean) ** 2) / (2 * sigma * sigma))


@kernel
def _linked(v: Volume, picture: int, link: int, x: float, y: float) -> tuple[float, float]:
    """Where a position lies in a linked picture."""
    flow = v.flows[picture, link]
    u = min(max(x / FLOW_STEP, 0), flow.shape[1] - 1.001)
    w = min(max(y / FLOW_STEP, 0), flow.shape[0] - 1.001)
    i = int(u)
    j = int(w)
    a = (i + 1 - u) * (j + 1 - w)
    b = (u - i) * (j + 1 - w)
    c = (i + 1 - u) * (w - j)
    d = (u - i) * (w - j)
    return (
        x + a * flow[j, i, 0] + b * flow[j, i + 1, 0] + c * flow[j + 1, i, 0] + d * flow[j + 1, i + 1, 0],
        y + a * flow[j, i, 1] + b * flow[j, i + 1, 1] + c * flow[j + 1, i, 1] + d * flow[j + 1, i + 1, 1],
    )


@kernel
def _inside(v: Volume, x: float, y: float) -> bool:
    return RADIUS + 1 <= x < v.image.shape[2] - RADIUS - 2 and RADIUS + 1 <= y < v.image.shape[1] - RADIUS - 2


@kernel
def _gather(v: Volume, picture: int, x: float, y: float, patch: np.ndarray) -> None:
    """Read a patch into planes: its mask, its grey, then its channels. All is unknown outside the crops."""
    patch[:] = 0
    if picture < 0 or not _inside(v, x, y):
        return
    image = v.image[picture]
    known = v.known[picture]
    left = int(x) - RADIUS
    top = int(y) - RADIUS
    right = np.float32(x - int(x))
    down = np.float32(y - int(y))
    across = int(right > 0)
    below = int(down > 0)
    for j in range(top, top + SIDE):
        for i in range(left, left + SIDE):
            if known[j, i] & known[j, i + across] & known[j + below, i] & known[j + below, i + across]:
                n = (j - top) * SIDE + i - left
                patch[0, n] = 1
                for c in range(image.shape[2]):
                    upper = image[j, i, c] + right * (image[j, i + 1, c] - image[j, i, c])
                    lower = image[j + 1, i, c] + right * (image[j + 1, i + 1, c] - image[j + 1, i, c])
                    patch[2 + c, n] = upper + down * (lower - upper)
    for n in range(SIDE * SIDE):
        patch[1, n] = 0.299 * patch[2, n] + 0.587 * patch[3, n] + 0.114 * patch[4, n] if v.colours == 3 else patch[2, n]


@kernel
def _neighbourhood(v: Volume, picture: int, x: float, y: float, patches: np.ndarray) -> None:
    """The four patches of equation 6.2."""
    for link in range(4):
        u, w = _linked(v, picture, link, x, y)
        _gather(v, v.links[picture, link], u, w, patches[link])


@kernel
def _target(v: Volume, x: int, y: int, patches: np.ndarray) -> None:
    """A missing site's neighbourhood, with the weights w and lambda (6.23) folded into its masks."""
    _neighbourhood(v, 0, float(x), float(y), patches)
    for link in range(3, -1, -1):
        for n in range(SIDE * SIDE):
            step = (patches[link, 1, n] - patches[0, 1, n]) * patches[0, 0, n] * patches[link, 0, n]
            patches[link, 0, n] *= WEIGHTS[n // SIDE, n % SIDE] * math.exp(
                -min(step * step / (2 * SIGMA_LAMBDA**2), 30)
            )


@kernel
def _ssim(target: np.ndarray, candidate: np.ndarray, colours: int) -> float:
    """6.17 to 6.22, or -1 if the patches have no known pixel in common."""
    product = 1.0
    for c in range(2, 2 + colours):
        kappa = a = b = squares = cross = np.float32(0)
        for n in range(SIDE * SIDE):
            weight = target[0, n] * candidate[0, n]
            p = target[c, n]
            q = candidate[c, n]
            kappa = kappa + weight
            a = a + weight * p
            b = b + weight * q
            squares = squares + weight * (p * p + q * q)
            cross = cross + weight * p * q
        if kappa < 1e-6:
            return -1.0
        a = a / kappa
        b = b / kappa
        structure = (2 * (cross / kappa - a * b) + C2) / (squares / kappa - a * a - b * b + C2)
        product *= max(float((2 * a * b + C1) / (a * a + b * b + C1) * structure), 0.0)
    return product ** (1 / colours)


@kernel
def _distance(v: Volume, target: np.ndarray, picture: int, x: float, y: float, scratch: np.ndarray) -> float:
    """6.15, over those of the four patches that can be compared."""
    _neighbourhood(v, picture, x, y, scratch)
    total = weight = 0.0
    for link in range(4):
        similarity = _ssim(target[link], scratch[link], v.colours)
        if similarity >= 0:
            total = total + ALPHAS[link] * (1 - similarity)
            weight = weight + ALPHAS[link]
    return total / weight if weight else 1.0


@kernel
def _priority(v: Volume, x: int, y: int) -> float:
    """6.9, with 6.11 to 6.14."""
    reliable = edges = 0.0
    for link in range(4):
        u, w = _linked(v, 0, link, float(x), float(y))
        if v.links[0, link] >= 0 and _inside(v, u, w):
            for j in range(SIDE):
                for i in range(SIDE):
                    reliable += WEIGHTS[j, i] * v.reliability[link, round(w) + j - RADIUS, round(u) + i - RADIUS] / 4
                    edges += WEIGHTS[j, i] * v.edges[0, y + j - RADIUS, x + i - RADIUS] * (link == 0)
    return _bell(reliable, SIGMA_R) * _bell(edges, SIGMA_E)


@kernel
def _usefulness(v: Volume, x: int, y: int, picture: int, u: float, w: float) -> float:
    """6.24 and 6.25."""
    mean = 0.0
    left = round(u) - RADIUS
    top = round(w) - RADIUS
    for j in range(SIDE):
        for i in range(SIDE):
            missing = 1 - v.known[0, y + j - RADIUS, x + i - RADIUS]
            mean += WEIGHTS[j, i] * v.source[picture, top + j, left + i] * (1 - ALPHA_M + ALPHA_M * missing)
    return _bell(mean, SIGMA_M)


@kernel
def _precedents(v: Volume, x: int, y: int) -> np.ndarray:
    """(4, pictures, 3): in each patch, the weight of what came from each picture, and its weighted place there."""
    sums = np.zeros((4, len(v.links), 3))
    for link in range(4):
        u, w = _linked(v, 0, link, float(x), float(y))
        if v.links[0, link] >= 0 and _inside(v, u, w):
            left, top = round(u) - RADIUS, round(w) - RADIUS
            for j in range(SIDE):
                for i in range(SIDE):
                    origin = v.origin[link, top + j, left + i]
                    picture = int(origin[0])
                    weight = WEIGHTS[j, i] * v.reliability[link, top + j, left + i]
                    if picture >= 0:
                        sums[link, picture, 0] += weight
                        sums[link, picture, 1] += weight * (origin[1] - (left + i - u))
                        sums[link, picture, 2] += weight * (origin[2] - (top + j - w))
    return sums


@kernel
def _frame_prior(v: Volume, precedents: np.ndarray) -> np.ndarray:
    """6.26 to 6.29, for every picture. The kernel is normalised, or the middle of the window would be favoured."""
    count = len(v.links)
    weights = np.zeros(count)
    prior = np.zeros(count)
    for picture in range(count):
        weights[picture] = _bell(precedents[:, picture, 0].sum() / 4, SIGMA_SR)
    for one in range(count):
        total = 0.0
        for other in range(count):
            frames = (v.place[one, 0] - v.place[other, 0]) / SIGMA_F
            eyes = (v.place[one, 1] - v.place[other, 1]) / SIGMA_V
            if abs(frames) < 4:
                near = math.exp(-(frames * frames + eyes * eyes) / 2)
                prior[one] = prior[one] + near * weights[other]
                total = total + near
        prior[one] /= total
    return prior / prior.sum()


@kernel
def _track(
    v: Volume, x: int, y: int, target: np.ndarray, prior: np.ndarray, scratch: np.ndarray
) -> tuple[int, float, float]:
    """The best candidate by 6.10 along the site's trajectory in both eyes (6.4.1)."""
    best = -1.0
    chosen = (0, float(x), float(y))
    for eye in (0, 3):
        for way in (1, 2):
            picture = v.links[0, eye]
            u, w = _linked(v, 0, eye, float(x), float(y))
            while picture >= 0 and _inside(v, u, w):
                if v.allowed[picture] and prior[picture] > THETA_T:
                    distance = _distance(v, target, picture, u, w, scratch)
                    score = _bell(1 - distance, SIGMA_D) * _usefulness(v, x, y, picture, u, w) * prior[picture]
                    # A pixel that some frame reveals is always preferred to one that the fallback would make up.
                    score += v.source[picture, round(w), round(u)]
                    if score > best:
                        best = score
                        chosen = (picture, u, w)
                u, w = _linked(v, picture, way, u, w)
                picture = v.links[picture, way]
    return chosen


@kernel
def _descend(
    v: Volume, target: np.ndarray, picture: int, u: float, w: float, patch: np.ndarray
) -> tuple[bool, float, float]:
    """Gradient descent on the first patch (6.4.2). It fails where the candidate shows too little (6.35)."""
    for _ in range(DESCENTS):
        _gather(v, picture, u, w, patch)
        shared = xx = xy = yy = xe = ye = 0.0
        for n in range(SIDE * SIDE if _inside(v, u, w) else 0):
            j, i = divmod(n, SIDE)
            shared += target[0, n] * v.source[picture, round(w) + j - RADIUS, round(u) + i - RADIUS]
            if 0 < i < SIDE - 1 and 0 < j < SIDE - 1:
                weight = (
                    target[0, n]
                    * patch[0, n - 1]
                    * patch[0, n + 1]
                    * patch[0, n - SIDE]
                    * patch[0, n + SIDE]
                    * patch[0, n]
                )
                gx, gy = (patch[1, n + 1] - patch[1, n - 1]) / 2, (patch[1, n + SIDE] - patch[1, n - SIDE]) / 2
                miss = target[1, n] - patch[1, n]
                xx = xx + weight * gx * gx
                xy = xy + weight * gx * gy
                yy = yy + weight * gy * gy
                xe = xe + weight * gx * miss
                ye = ye + weight * gy * miss
        if shared <= THETA_R * target[0].sum():
            return False, u, w
        damping = 0.02 * (xx + yy) + 0.1
        determinant = (xx + damping) * (yy + damping) - xy * xy
        u += min(max(((yy + damping) * xe - xy * ye) / determinant, -1.0), 1.0)
        w += min(max(((xx + damping) * ye - xy * xe) / determinant, -1.0), 1.0)
    return True, u, w


@kernel
def _is_source(v: Volume, picture: int, x: float, y: float) -> bool:
    if not _inside(v, x, y):
        return False
    source = v.source[picture]
    i = int(x)
    j = int(y)
    return bool(source[j, i] & source[j, math.ceil(x)] & source[math.ceil(y), i] & source[math.ceil(y), math.ceil(x)])


@kernel
def _fall_back(
    v: Volume, target: np.ndarray, picture: int, u: float, w: float, scratch: np.ndarray
) -> tuple[float, float, float]:
    """6.37: search a square, widened until it holds a source pixel. The distance is infinite if none does."""
    best = (_distance(v, target, picture, u, w, scratch) if _is_source(v, picture, u, w) else np.inf, u, w)
    for reach in range(max(v.image.shape[1], v.image.shape[2])):
        for dy in range(-reach, reach + 1):
            for dx in range(-reach, reach + 1, 1 if abs(dy) == reach else 2 * reach):
                x, y = float(round(u) + dx), float(round(w) + dy)
                distance = _distance(v, target, picture, x, y, scratch) if _is_source(v, picture, x, y) else np.inf
                if distance < best[0]:
                    best = distance, x, y
        if reach and best[0] < np.inf:
            break
    return best


@kernel
def _search(
    v: Volume, x: int, y: int, target: np.ndarray, scratch: np.ndarray
) -> tuple[float, int, float, float, bool]:
    """A missing site's distance to its best candidate, that candidate, and whether its trajectory revealed it."""
    precedents = _precedents(v, x, y)
    picture, u, w = _track(v, x, y, target, _frame_prior(v, precedents), scratch)
    revealed = v.source[picture, round(w), round(u)] > 0
    distance = _distance(v, target, picture, u, w, scratch)
    used = precedents[precedents[:, picture, 0] > 0, picture]
    if len(used):  # 6.32 to 6.34
        ex = (used[:, 1] / used[:, 0]).mean()
        ey = (used[:, 2] / used[:, 0]).mean()
        expected = _distance(v, target, picture, ex, ey, scratch)
        if expected < distance:
            distance = expected
            u = ex
            w = ey
    converged, nx, ny = _descend(v, target[0], picture, u, w, scratch[0])
    refined = _distance(v, target, picture, nx, ny, scratch) if converged else np.inf
    if refined < distance and _is_source(v, picture, nx, ny):  # 6.36
        return refined, picture, nx, ny, revealed
    distance, u, w = _fall_back(v, target, picture, u, w, scratch)
    return distance, picture, u, w, revealed


@kernel
def _gain(target: np.ndarray, candidate: np.ndarray) -> float:
    """6.42, from two single patches."""
    cross = squares = 1e-3
    for n in range(SIDE * SIDE):
        weight = target[0, n] * candidate[0, n]
        cross = cross + weight * target[1, n] * candidate[1, n]
        squares = squares + weight * candidate[1, n] ** 2
    return min(max(cross / squares, 0.5), 2.0)


@kernel
def _copy(
    v: Volume,
    x: int,
    y: int,
    target: np.ndarray,
    picture: int,
    u: float,
    w: float,
    distance: float,
    ceiling: float,
    patch: np.ndarray,
) -> None:
    """6.43 to 6.47."""
    _gather(v, picture, u, w, patch)
    middle = SIDE * SIDE // 2
    total = 0.0
    v.image[0, y, x] = 0
    for link in range(4):
        giver = target[link] if link else patch
        if giver[0, middle] > 0 and v.allowed[v.links[0, link]]:
            gain = _gain(target[0], giver) if link in (0, 3) else 1.0
            gain = min(gain, max(ceiling / (giver[2 : 2 + v.colours, middle].max() + 1e-6), 1.0))
            for c in range(v.image.shape[3]):
                v.image[0, y, x, c] += BETAS[link] * giver[2 + c, middle] * (gain if c < v.colours else 1)
            total += BETAS[link]
    v.image[0, y, x] /= total
    v.known[0, y, x] = 1
    v.edges[0, y, x] = v.edges[picture, round(w), round(u)]
    v.reliability[0, y, x] = 1 - distance
    v.origin[0, y, x, 0] = picture
    v.origin[0, y, x, 1] = u
    v.origin[0, y, x, 2] = w


@kernel
def _running_mean(mean: float, distance: float, searches: int) -> float:
    """6.39 and 6.40."""
    return mean + (distance - mean) / min(searches, N_MAX)


@kernel
def _fill_some(
    v: Volume, priority: np.ndarray, revealed: np.ndarray, progress: np.ndarray, ceiling: float, most: int
) -> int:
    """Make at most so many searches, and return how many pixels they leave.

    `priority` is above 0 where a pixel is still missing. `progress` carries mu^D and the count of searches.
    """
    target, scratch = np.zeros((2, 4, 2 + v.image.shape[3], SIDE * SIDE), np.float32)
    queue = [(-priority[y, x], y, x) for y, x in zip(*np.nonzero(priority))]  # noqa: B905 - numba has no `strict`
    heapq.heapify(queue)
    while most and len(queue):
        urgency, y, x = heapq.heappop(queue)
        if urgency != -priority[y, x]:
            continue
        _target(v, x, y, target)
        distance, picture, u, w, seen = _search(v, x, y, target, scratch)
        if distance == np.inf:
            return -1
        most = most - 1
        progress[1] = progress[1] + 1
        progress[0] = _running_mean(progress[0], distance, int(progress[1]))
        _copy(v, x, y, target, picture, u, w, distance, ceiling, scratch[0])
        priority[y, x] = 0
        revealed[y, x] = seen
        # Coherent patch sewing (6.4.3).
        near = priority[y - RADIUS : y + RADIUS + 1, x - RADIUS : x + RADIUS + 1].copy().ravel()
        for n in np.argsort(-near)[: np.count_nonzero(near)]:
            dx, dy = n % SIDE - RADIUS, n // SIDE - RADIUS
            if (
                _is_source(v, picture, u + dx, w + dy)
                and v.known[0, y + dy - 1 : y + dy + 2, x + dx - 1 : x + dx + 2].sum() >= 2
            ):
                _target(v, x + dx, y + dy, target)
                sewn = _distance(v, target, picture, u + dx, w + dy, scratch)
                if dx * dx + dy * dy <= 2 or sewn <= (distance + progress[0]) / 2:  # 6.38
                    _copy(v, x + dx, y + dy, target, picture, u + dx, w + dy, sewn, ceiling, scratch[0])
                    priority[y + dy, x + dx] = 0
                    revealed[y + dy, x + dx] = seen
        for j in range(max(y - 2 * RADIUS, 0), min(y + 2 * RADIUS + 1, priority.shape[0])):
            for i in range(max(x - 2 * RADIUS, 0), min(x + 2 * RADIUS + 1, priority.shape[1])):
                fresh = _priority(v, i, j) if priority[j, i] else 0.0
                if fresh != priority[j, i]:
                    priority[j, i] = fresh
                    heapq.heappush(queue, (-fresh, j, i))
    return int(np.count_nonzero(priority))


def fill_first(volume: Volume, hole: np.ndarray, ceiling: float, check: Callable[[], None]) -> np.ndarray | None:
    """Fill the first picture's hole in place. Returns where the truth was revealed, or None with nothing to copy."""
    priority = np.zeros(hole.shape)
    revealed = np.zeros_like(hole)
    progress = np.zeros(2)
    _prioritise(volume, hole, priority)
    while (left := _fill_some(volume, priority, revealed, progress, ceiling, 200)) > 0:
        check()
    return None if left else revealed


@kernel
def _prioritise(v: Volume, hole: np.ndarray, priority: np.ndarray) -> None:
    for y, x in np.argwhere(hole):
        priority[y, x] = _priority(v, x, y)
