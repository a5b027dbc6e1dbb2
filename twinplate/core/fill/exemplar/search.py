"""The greedy filling of one picture: order, distance, priors, search, refinement, sewing and blending.

Equation numbers are the thesis's. Values run from 0 to 255. A site is a picture's place in the
volume and a position in that picture's crop. These kernels call each other, so they share a file.
"""

import heapq
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from twinplate.core.geometry import X, Y
from twinplate.core.kernels import kernel

RADIUS = 5
"""Of a patch, which is the thesis's 11 pixels wide."""
FLOW_STEP = 4
"""Pixels between the vectors of a volume's flows."""


class ExemplarSearch(NamedTuple):
    """Greek names are the thesis's symbols. Each sigma says how quickly a score falls off."""

    alphas: tuple[float, ...] = (1.0, 0.3, 0.3, 0.5)
    """6.15: the weights in the distance of this picture, the next, the previous and the other eye."""
    betas: tuple[float, ...] = (1.0, 0.5, 0.5, 0.5)
    """6.43: the same in blending, where the neighbours keep the fill steady."""
    c1: float = 2.55**2
    """SSIM's usual constants, which keep dark and flat patches comparable."""
    c2: float = 7.65**2
    sigma_d: float = 0.5
    """6.10: with a candidate's distance."""
    sigma_r: float = 0.7
    """6.9: with unreliable surroundings, so that filling starts at the hole's rim."""
    sigma_e: float = 0.5
    """6.9: with a lack of edges, so that structure is continued first."""
    sigma_lambda: float = 10.0
    """6.23: with the levels by which a linked patch differs, as it does where its motion is wrong."""
    sigma_m: float = 0.7
    """6.24 and 6.25: with the share of a candidate that is no use."""
    alpha_m: float = 0.9
    """How far only those of its pixels count as useful that the target lacks."""
    sigma_sr: float = 0.7
    """6.26 to 6.29: with how little the surroundings took from a picture, so that neighbours share a source."""
    sigma_f: float = 5.0
    """The frames over which that preference spreads."""
    sigma_v: float = 1.0
    """And the eyes."""
    prior_reach: float = 4
    """In sigmas. Beyond it the spread is too faint to be worth adding."""
    theta_t: float = 1e-5
    """Pictures with a lower prior are not searched."""
    theta_r: float = 0.6
    """6.35: a candidate must show more than this share of the target to be refined."""
    descents: int = 3
    """Steps of refinement, which starts near the answer."""
    longest_descent: float = 1.0
    """Pixels. A gradient holds no farther."""
    texture_damping: float = 0.02
    """Of a step, as a share of the patch's texture, so that it does not slide along an edge."""
    least_damping: float = 0.1
    """So that a flat patch stays put."""
    gains: tuple[float, float] = (0.5, 2.0)
    """The range of 6.42, which is unbounded on near-black patches."""
    n_max: int = 20
    """6.39 and 6.40: the searches that the mean distance remembers."""
    sewing_neighbours: int = 2
    """A pixel is sewn only if so many beside it are known, so that the fill grows as a front."""


TUNING = ExemplarSearch()

_PATCH_SIDE = 2 * RADIUS + 1
_PATCH_AREA = _PATCH_SIDE * _PATCH_SIDE
_PROFILE = np.exp(-(np.arange(-RADIUS, RADIUS + 1) ** 2) / (2 * (_PATCH_SIDE / 2) ** 2))
PATCH_WEIGHTS = (np.outer(_PROFILE, _PROFILE) / _PROFILE.sum() ** 2).astype(np.float32)
"""Equation 6.4."""
_SEARCHES_PER_CHECK = 200
"""Between chances to cancel."""
_SMALLEST_WEIGHT = 30
"""As a power of 1 / e. Smaller floats are slow."""
_RED_LUMA, _GREEN_LUMA, _BLUE_LUMA = 0.299, 0.587, 0.114

# The names of places along the arrays' short axes.
_TARGET = 0
"""The picture that is being filled."""
_LINK_COUNT = 4
_ITSELF, _NEXT, _PREVIOUS, _ACROSS_EYES = range(_LINK_COUNT)
_MASK, _LUMA_PLANE, _FIRST_CHANNEL = range(3)
"""The planes of a patch. The picture's channels start at the last."""
_PLACE_FRAME, _PLACE_EYE = range(2)
"""Of a picture's `place`."""
_FROM_PICTURE, _FROM_X, _FROM_Y = range(3)
"""Of a pixel's `origin`."""
_SUM_WEIGHT, _SUM_X, _SUM_Y = range(3)
"""Of the sums over earlier sources."""
_MEAN_DISTANCE, _SEARCHES = range(2)
"""Of the progress of a fill."""


class Volume(NamedTuple):
    """Crops of equal size from the pictures around the one to be filled, which comes first."""

    image: np.ndarray
    """(pictures, height, width, channels)."""
    known: np.ndarray
    """M^i: 1 for source pixels and those that are filled."""
    source: np.ndarray
    """M^0."""
    edges: np.ndarray
    """1 on the pictures' edges."""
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
def _linked(volume: Volume, picture: int, link: int, x: float, y: float) -> tuple[float, float]:
    """Where a position lies in a linked picture."""
    flow = volume.flows[picture, link]
    rows, columns, _ = flow.shape
    u = min(max(x / FLOW_STEP, 0), columns - 1.001)
    v = min(max(y / FLOW_STEP, 0), rows - 1.001)
    i = int(u)
    j = int(v)
    # Bilinear weights.
    a = (i + 1 - u) * (j + 1 - v)
    b = (u - i) * (j + 1 - v)
    c = (i + 1 - u) * (v - j)
    d = (u - i) * (v - j)
    return (
        x + a * flow[j, i, X] + b * flow[j, i + 1, X] + c * flow[j + 1, i, X] + d * flow[j + 1, i + 1, X],
        y + a * flow[j, i, Y] + b * flow[j, i + 1, Y] + c * flow[j + 1, i, Y] + d * flow[j + 1, i + 1, Y],
    )


@kernel
def _inside(volume: Volume, x: float, y: float) -> bool:
    """Whether a whole patch can be read there."""
    _, height, width, _ = volume.image.shape
    return RADIUS + 1 <= x < width - RADIUS - 2 and RADIUS + 1 <= y < height - RADIUS - 2


@kernel
def _gather(volume: Volume, picture: int, x: float, y: float, patch: np.ndarray) -> None:
    """Read a patch into planes: its mask, its luma, then its channels. All is unknown outside the crops."""
    patch[:] = 0
    if picture < 0 or not _inside(volume, x, y):
        return
    image = volume.image[picture]
    known = volume.known[picture]
    left = int(x) - RADIUS
    top = int(y) - RADIUS
    right = np.float32(x - int(x))
    down = np.float32(y - int(y))
    across = int(right > 0)
    below = int(down > 0)
    for j in range(top, top + _PATCH_SIDE):
        for i in range(left, left + _PATCH_SIDE):
            if known[j, i] & known[j, i + across] & known[j + below, i] & known[j + below, i + across]:
                n = (j - top) * _PATCH_SIDE + i - left
                patch[_MASK, n] = 1
                for c in range(image.shape[-1]):
                    upper = image[j, i, c] + right * (image[j, i + 1, c] - image[j, i, c])
                    lower = image[j + 1, i, c] + right * (image[j + 1, i + 1, c] - image[j + 1, i, c])
                    patch[_FIRST_CHANNEL + c, n] = upper + down * (lower - upper)
    for n in range(_PATCH_AREA):
        if volume.colours == 1:
            patch[_LUMA_PLANE, n] = patch[_FIRST_CHANNEL, n]
        else:
            red = patch[_FIRST_CHANNEL, n]
            green = patch[_FIRST_CHANNEL + 1, n]
            blue = patch[_FIRST_CHANNEL + 2, n]
            patch[_LUMA_PLANE, n] = _RED_LUMA * red + _GREEN_LUMA * green + _BLUE_LUMA * blue


@kernel
def _neighbourhood(volume: Volume, picture: int, x: float, y: float, patches: np.ndarray) -> None:
    """The four patches of equation 6.2."""
    for link in range(_LINK_COUNT):
        u, v = _linked(volume, picture, link, x, y)
        _gather(volume, volume.links[picture, link], u, v, patches[link])


@kernel
def _target(volume: Volume, x: int, y: int, patches: np.ndarray) -> None:
    """A missing site's neighbourhood, with the weights w and lambda (6.23) folded into its masks."""
    _neighbourhood(volume, _TARGET, float(x), float(y), patches)
    for link in range(_LINK_COUNT - 1, -1, -1):  # Its own mask last, since the others read it.
        for n in range(_PATCH_AREA):
            step = patches[link, _LUMA_PLANE, n] - patches[_ITSELF, _LUMA_PLANE, n]
            step = step * patches[_ITSELF, _MASK, n] * patches[link, _MASK, n]
            agreement = math.exp(-min(step * step / (2 * TUNING.sigma_lambda**2), _SMALLEST_WEIGHT))
            patches[link, _MASK, n] *= PATCH_WEIGHTS[n // _PATCH_SIDE, n % _PATCH_SIDE] * agreement


@kernel
def _ssim(target: np.ndarray, candidate: np.ndarray, colours: int) -> float:
    """6.17 to 6.22, or -1 if the patches have no known pixel in common."""
    product = 1.0
    for c in range(_FIRST_CHANNEL, _FIRST_CHANNEL + colours):
        kappa = a = b = squares = cross = np.float32(0)
        for n in range(_PATCH_AREA):
            weight = target[_MASK, n] * candidate[_MASK, n]
            p = target[c, n]
            q = candidate[c, n]
            kappa += weight
            a += weight * p
            b += weight * q
            squares += weight * (p * p + q * q)
            cross += weight * p * q
        if kappa < 1e-6:
            return -1.0
        a /= kappa
        b /= kappa
        structure = (2 * (cross / kappa - a * b) + TUNING.c2) / (squares / kappa - a * a - b * b + TUNING.c2)
        luminance = (2 * a * b + TUNING.c1) / (a * a + b * b + TUNING.c1)
        product *= max(float(luminance * structure), 0.0)
    return product ** (1 / colours)


@kernel
def _distance(volume: Volume, target: np.ndarray, picture: int, x: float, y: float, scratch: np.ndarray) -> float:
    """6.15, over those of the four patches that can be compared."""
    _neighbourhood(volume, picture, x, y, scratch)
    total = weight = 0.0
    for link in range(_LINK_COUNT):
        similarity = _ssim(target[link], scratch[link], volume.colours)
        if similarity >= 0:
            total += TUNING.alphas[link] * (1 - similarity)
            weight += TUNING.alphas[link]
    return total / weight if weight else 1.0


@kernel
def _priority(volume: Volume, x: int, y: int) -> float:
    """6.9, with 6.11 to 6.14."""
    reliable = edges = 0.0
    for link in range(_LINK_COUNT):
        u, v = _linked(volume, _TARGET, link, float(x), float(y))
        if volume.links[_TARGET, link] >= 0 and _inside(volume, u, v):
            left = round(u) - RADIUS
            top = round(v) - RADIUS
            for j in range(_PATCH_SIDE):
                for i in range(_PATCH_SIDE):
                    reliable += PATCH_WEIGHTS[j, i] * volume.reliability[link, top + j, left + i] / _LINK_COUNT
                    if link == _ITSELF:
                        edges += PATCH_WEIGHTS[j, i] * volume.edges[_TARGET, y + j - RADIUS, x + i - RADIUS]
    return _bell(reliable, TUNING.sigma_r) * _bell(edges, TUNING.sigma_e)


@kernel
def _usefulness(volume: Volume, x: int, y: int, picture: int, u: float, v: float) -> float:
    """6.24 and 6.25."""
    mean = 0.0
    left = round(u) - RADIUS
    top = round(v) - RADIUS
    for j in range(_PATCH_SIDE):
        for i in range(_PATCH_SIDE):
            missing = 1 - volume.known[_TARGET, y + j - RADIUS, x + i - RADIUS]
            need = 1 - TUNING.alpha_m + TUNING.alpha_m * missing
            mean += PATCH_WEIGHTS[j, i] * volume.source[picture, top + j, left + i] * need
    return _bell(mean, TUNING.sigma_m)


@kernel
def _earlier_sources(volume: Volume, x: int, y: int) -> np.ndarray:
    """(4, pictures, 3): in each patch, the weight of what came from each picture, and its weighted place there."""
    sums = np.zeros((_LINK_COUNT, len(volume.links), 3))
    for link in range(_LINK_COUNT):
        u, v = _linked(volume, _TARGET, link, float(x), float(y))
        if volume.links[_TARGET, link] >= 0 and _inside(volume, u, v):
            left = round(u) - RADIUS
            top = round(v) - RADIUS
            for j in range(_PATCH_SIDE):
                for i in range(_PATCH_SIDE):
                    origin = volume.origin[link, top + j, left + i]
                    picture = int(origin[_FROM_PICTURE])
                    weight = PATCH_WEIGHTS[j, i] * volume.reliability[link, top + j, left + i]
                    if picture >= 0:
                        sums[link, picture, _SUM_WEIGHT] += weight
                        sums[link, picture, _SUM_X] += weight * (origin[_FROM_X] - (left + i - u))
                        sums[link, picture, _SUM_Y] += weight * (origin[_FROM_Y] - (top + j - v))
    return sums


@kernel
def _frame_prior(volume: Volume, earlier: np.ndarray) -> np.ndarray:
    """6.26 to 6.29, for every picture. The kernel is normalised, or the middle of the window would be favoured."""
    count = len(volume.links)
    weights = np.zeros(count)
    prior = np.zeros(count)
    for picture in range(count):
        weights[picture] = _bell(earlier[:, picture, _SUM_WEIGHT].sum() / _LINK_COUNT, TUNING.sigma_sr)
    for one in range(count):
        total = 0.0
        for other in range(count):
            frames = (volume.place[one, _PLACE_FRAME] - volume.place[other, _PLACE_FRAME]) / TUNING.sigma_f
            eyes = (volume.place[one, _PLACE_EYE] - volume.place[other, _PLACE_EYE]) / TUNING.sigma_v
            if abs(frames) < TUNING.prior_reach:
                near = math.exp(-(frames * frames + eyes * eyes) / 2)
                prior[one] += near * weights[other]
                total += near
        prior[one] /= total
    return prior / prior.sum()


@kernel
def _track(
    volume: Volume, x: int, y: int, target: np.ndarray, prior: np.ndarray, scratch: np.ndarray
) -> tuple[int, float, float]:
    """The best candidate by 6.10 along the site's trajectory in both eyes (6.4.1)."""
    best = -1.0
    chosen = (_TARGET, float(x), float(y))
    for eye in (_ITSELF, _ACROSS_EYES):
        for way in (_NEXT, _PREVIOUS):
            picture = volume.links[_TARGET, eye]
            u, v = _linked(volume, _TARGET, eye, float(x), float(y))
            while picture >= 0 and _inside(volume, u, v):
                if volume.allowed[picture] and prior[picture] > TUNING.theta_t:
                    distance = _distance(volume, target, picture, u, v, scratch)
                    likeness = _bell(1 - distance, TUNING.sigma_d)
                    score = likeness * _usefulness(volume, x, y, picture, u, v) * prior[picture]
                    # A pixel that some frame reveals is always preferred to one that the fallback would make up.
                    score += volume.source[picture, round(v), round(u)]
                    if score > best:
                        best = score
                        chosen = (picture, u, v)
                u, v = _linked(volume, picture, way, u, v)
                picture = volume.links[picture, way]
    return chosen


@kernel
def _descend(
    volume: Volume, target: np.ndarray, picture: int, u: float, v: float, patch: np.ndarray
) -> tuple[bool, float, float]:
    """Gradient descent on the first patch (6.4.2). It fails where the candidate shows too little (6.35)."""
    for _ in range(TUNING.descents):
        if not _inside(volume, u, v):
            return False, u, v
        _gather(volume, picture, u, v, patch)
        known = patch[_MASK]
        luma = patch[_LUMA_PLANE]
        shared = xx = xy = yy = xe = ye = 0.0
        for n in range(_PATCH_AREA):
            j, i = divmod(n, _PATCH_SIDE)
            shared += target[_MASK, n] * volume.source[picture, round(v) + j - RADIUS, round(u) + i - RADIUS]
            if 0 < i < _PATCH_SIDE - 1 and 0 < j < _PATCH_SIDE - 1:
                has_gradient = known[n - 1] * known[n + 1] * known[n - _PATCH_SIDE] * known[n + _PATCH_SIDE]
                weight = target[_MASK, n] * known[n] * has_gradient
                gx = (luma[n + 1] - luma[n - 1]) / 2
                gy = (luma[n + _PATCH_SIDE] - luma[n - _PATCH_SIDE]) / 2
                miss = target[_LUMA_PLANE, n] - luma[n]
                xx += weight * gx * gx
                xy += weight * gx * gy
                yy += weight * gy * gy
                xe += weight * gx * miss
                ye += weight * gy * miss
        if shared <= TUNING.theta_r * target[_MASK].sum():
            return False, u, v
        damping = TUNING.texture_damping * (xx + yy) + TUNING.least_damping
        xx += damping
        yy += damping
        determinant = xx * yy - xy * xy
        limit = TUNING.longest_descent
        u += min(max((yy * xe - xy * ye) / determinant, -limit), limit)
        v += min(max((xx * ye - xy * xe) / determinant, -limit), limit)
    return True, u, v


@kernel
def _is_source(volume: Volume, picture: int, x: float, y: float) -> bool:
    if not _inside(volume, x, y):
        return False
    source = volume.source[picture]
    left = int(x)
    top = int(y)
    right = math.ceil(x)
    bottom = math.ceil(y)
    return bool(source[top, left] & source[top, right] & source[bottom, left] & source[bottom, right])


@kernel
def _fall_back(
    volume: Volume, target: np.ndarray, picture: int, u: float, v: float, scratch: np.ndarray
) -> tuple[float, float, float]:
    """6.37: search a square, widened until it holds a source pixel. The distance is infinite if none does."""
    least = _distance(volume, target, picture, u, v, scratch) if _is_source(volume, picture, u, v) else np.inf
    best_x, best_y = u, v
    _, height, width, _ = volume.image.shape
    for reach in range(max(height, width)):
        for dy in range(-reach, reach + 1):
            stride = 1 if abs(dy) == reach else 2 * reach  # Only the square's outline is new.
            for dx in range(-reach, reach + 1, stride):
                x = float(round(u) + dx)
                y = float(round(v) + dy)
                if _is_source(volume, picture, x, y):
                    distance = _distance(volume, target, picture, x, y, scratch)
                    if distance < least:
                        least = distance
                        best_x, best_y = x, y
        if reach and least < np.inf:
            break
    return least, best_x, best_y


@kernel
def _search(
    volume: Volume, x: int, y: int, target: np.ndarray, scratch: np.ndarray
) -> tuple[float, int, float, float, bool]:
    """A missing site's distance to its best candidate, that candidate, and whether its trajectory revealed it."""
    earlier = _earlier_sources(volume, x, y)
    picture, u, v = _track(volume, x, y, target, _frame_prior(volume, earlier), scratch)
    revealed = volume.source[picture, round(v), round(u)] > 0
    distance = _distance(volume, target, picture, u, v, scratch)
    used = earlier[earlier[:, picture, _SUM_WEIGHT] > 0, picture]
    if len(used):  # 6.32 to 6.34
        expected_x = (used[:, _SUM_X] / used[:, _SUM_WEIGHT]).mean()
        expected_y = (used[:, _SUM_Y] / used[:, _SUM_WEIGHT]).mean()
        expected = _distance(volume, target, picture, expected_x, expected_y, scratch)
        if expected < distance:
            distance = expected
            u = expected_x
            v = expected_y
    converged, refined_x, refined_y = _descend(volume, target[_ITSELF], picture, u, v, scratch[_ITSELF])
    refined = _distance(volume, target, picture, refined_x, refined_y, scratch) if converged else np.inf
    if refined < distance and _is_source(volume, picture, refined_x, refined_y):  # 6.36
        return refined, picture, refined_x, refined_y, revealed
    distance, u, v = _fall_back(volume, target, picture, u, v, scratch)
    return distance, picture, u, v, revealed


@kernel
def _gain(target: np.ndarray, candidate: np.ndarray) -> float:
    """6.42, from two single patches."""
    cross = squares = 1e-3
    for n in range(_PATCH_AREA):
        weight = target[_MASK, n] * candidate[_MASK, n]
        cross += weight * target[_LUMA_PLANE, n] * candidate[_LUMA_PLANE, n]
        squares += weight * candidate[_LUMA_PLANE, n] ** 2
    least, most = TUNING.gains
    return min(max(cross / squares, least), most)


@kernel
def _copy(
    volume: Volume,
    x: int,
    y: int,
    target: np.ndarray,
    picture: int,
    u: float,
    v: float,
    distance: float,
    ceiling: float,
    patch: np.ndarray,
) -> None:
    """6.43 to 6.47. No gain lifts a colour above `ceiling`."""
    _gather(volume, picture, u, v, patch)
    middle = _PATCH_AREA // 2
    total = 0.0
    volume.image[_TARGET, y, x] = 0
    for link in range(_LINK_COUNT):
        source_patch = patch if link == _ITSELF else target[link]
        if source_patch[_MASK, middle] > 0 and volume.allowed[volume.links[_TARGET, link]]:
            gain = _gain(target[_ITSELF], source_patch) if link in (_ITSELF, _ACROSS_EYES) else 1.0
            brightest = source_patch[_FIRST_CHANNEL : _FIRST_CHANNEL + volume.colours, middle].max()
            headroom = max(ceiling / (brightest + 1e-6), 1.0)
            gain = min(gain, headroom)
            for c in range(volume.image.shape[-1]):
                channel_gain = gain if c < volume.colours else 1
                volume.image[_TARGET, y, x, c] += (
                    TUNING.betas[link] * source_patch[_FIRST_CHANNEL + c, middle] * channel_gain
                )
            total += TUNING.betas[link]
    volume.image[_TARGET, y, x] /= total
    volume.known[_TARGET, y, x] = 1
    volume.edges[_TARGET, y, x] = volume.edges[picture, round(v), round(u)]
    volume.reliability[_ITSELF, y, x] = 1 - distance
    volume.origin[_ITSELF, y, x, _FROM_PICTURE] = picture
    volume.origin[_ITSELF, y, x, _FROM_X] = u
    volume.origin[_ITSELF, y, x, _FROM_Y] = v


@kernel
def _running_mean(mean: float, distance: float, searches: int) -> float:
    """6.39 and 6.40."""
    return mean + (distance - mean) / min(searches, TUNING.n_max)


@kernel
def _can_sew(volume: Volume, x: int, y: int, picture: int, u: float, v: float) -> bool:
    known_nearby = volume.known[_TARGET, y - 1 : y + 2, x - 1 : x + 2]
    return _is_source(volume, picture, u, v) and known_nearby.sum() >= TUNING.sewing_neighbours


@kernel
def _reprioritise(volume: Volume, x: int, y: int, priority: np.ndarray, queue: list) -> None:
    """Queue again whatever a patch around (x, y) may have changed. The old entries are left to go stale."""
    height, width = priority.shape
    for j in range(max(y - 2 * RADIUS, 0), min(y + 2 * RADIUS + 1, height)):
        for i in range(max(x - 2 * RADIUS, 0), min(x + 2 * RADIUS + 1, width)):
            fresh = _priority(volume, i, j) if priority[j, i] else 0.0
            if fresh != priority[j, i]:
                priority[j, i] = fresh
                heapq.heappush(queue, (-fresh, j, i))


@kernel
def _fill_some(
    volume: Volume, priority: np.ndarray, revealed: np.ndarray, progress: np.ndarray, ceiling: float, most: int
) -> int:
    """Make at most so many searches, and return how many pixels they leave, or -1 if there is nothing to copy.

    `priority` is above 0 where a pixel is still missing. `progress` carries mu^D and the count of searches.
    """
    target = np.zeros((_LINK_COUNT, _FIRST_CHANNEL + volume.image.shape[-1], _PATCH_AREA), np.float32)
    scratch = np.zeros_like(target)
    queue = [(-priority[y, x], y, x) for y, x in zip(*np.nonzero(priority))]  # noqa: B905 - numba has no `strict`
    heapq.heapify(queue)
    while most and len(queue):
        urgency, y, x = heapq.heappop(queue)
        if urgency != -priority[y, x]:
            continue
        _target(volume, x, y, target)
        distance, picture, u, v, seen = _search(volume, x, y, target, scratch)
        if distance == np.inf:
            return -1
        most -= 1
        progress[_SEARCHES] += 1
        progress[_MEAN_DISTANCE] = _running_mean(progress[_MEAN_DISTANCE], distance, int(progress[_SEARCHES]))
        _copy(volume, x, y, target, picture, u, v, distance, ceiling, scratch[_ITSELF])
        priority[y, x] = 0
        revealed[y, x] = seen
        # Coherent patch sewing (6.4.3).
        good_enough = (distance + progress[_MEAN_DISTANCE]) / 2  # 6.38
        near = priority[y - RADIUS : y + RADIUS + 1, x - RADIUS : x + RADIUS + 1].copy().ravel()
        for n in np.argsort(-near)[: np.count_nonzero(near)]:
            dx = n % _PATCH_SIDE - RADIUS
            dy = n // _PATCH_SIDE - RADIUS
            if _can_sew(volume, x + dx, y + dy, picture, u + dx, v + dy):
                _target(volume, x + dx, y + dy, target)
                sewn = _distance(volume, target, picture, u + dx, v + dy, scratch)
                is_adjacent = max(abs(dx), abs(dy)) <= 1
                if is_adjacent or sewn <= good_enough:
                    _copy(volume, x + dx, y + dy, target, picture, u + dx, v + dy, sewn, ceiling, scratch[_ITSELF])
                    priority[y + dy, x + dx] = 0
                    revealed[y + dy, x + dx] = seen
        _reprioritise(volume, x, y, priority, queue)
    return int(np.count_nonzero(priority))


@kernel
def _prioritise(volume: Volume, hole: np.ndarray, priority: np.ndarray) -> None:
    for y, x in np.argwhere(hole):
        priority[y, x] = _priority(volume, x, y)


def fill_first(volume: Volume, hole: np.ndarray, ceiling: float, check: Callable[[], None]) -> np.ndarray | None:
    """Fill the first picture's (height, width) hole in place, lifting no colour above `ceiling`.

    Returns where another picture revealed the truth, or None if there was nothing to copy.
    """
    priority = np.zeros(hole.shape)
    revealed = np.zeros_like(hole)
    progress = np.zeros(2)
    _prioritise(volume, hole, priority)
    while (left := _fill_some(volume, priority, revealed, progress, ceiling, _SEARCHES_PER_CHECK)) > 0:
        check()
    return None if left else revealed
