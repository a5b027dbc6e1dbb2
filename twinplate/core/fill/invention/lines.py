"""Continuing lines and edges across a hole.

Through each pixel, a ray in every direction meets the known picture at both ends, and offers the colour between them.
A ray counts by how well it runs along the picture there.
"""

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np

from twinplate.core.fill.invention.guide import Gap, Guide, mean_nearby
from twinplate.core.fill.matching import blurred
from twinplate.core.geometry import Box, square
from twinplate.core.kernels import kernel


class LineContinuation(NamedTuple):
    """The powers were fitted to 200 holes cut from real footage, and then raised by half, so that lines stay crisp."""

    most_pixels: int = 6000
    """Of hole. A larger one is worked on at a smaller size."""
    largest_box: int = 40_000
    """Pixels, likewise, of the box around it."""
    directions: int = 64
    """At that size, a line then strays from the nearest ray by about a pixel."""
    slope_blur: float = 2
    """Pixels over which the direction of the picture is measured."""
    probe: float = 0.3
    """A ray is tried beyond each end for this share of its length, since a true line goes on."""
    pooling: float = 6
    """Pixels. Neighbouring rays are judged together, as a single one may fit by chance."""
    noise: float = 0.04
    """Colours that differ by less are alike."""
    least_slope: float = 0.009
    """In colour a pixel. What is flatter has no direction."""
    mismatch_power: float = 2.1
    """Against a ray whose ends differ, from each other or from what lies beyond."""
    own_mismatch_power: float = 0.7
    """And against one whose own ends differ, which tells it from the next direction."""
    crossing_power: float = 4.6
    """Against a ray along which the picture slopes at its ends."""
    contrast_power: float = 6.6
    """For a ray that ends on a strong edge, so that a thin line wins over the plain ground on both sides of it."""
    distance_power: float = 3.4
    """Against a ray whose ends are far."""
    doubt: float = 0.1
    """Where the rays' colours scatter by so much, the guide is half sure."""
    doubt_blur: float = 1.5
    """Pixels, so that sureness has no specks."""
    relief_blur: float = 3
    """Pixels over which the guide's own contrast is measured. Where it has none, patches are left to bring theirs."""
    relief_weight: float = 10
    """The guide is half sure too where the rays scatter by so many times that contrast, in squares."""


TUNING = LineContinuation()
_CONTRAST, _XX, _XY, _YY, _COLOUR = range(5)
"""The channels of a surveyed picture: its local variance, the products of its slopes, and then its own."""
_ENDS, _BEYOND, _ALONG, _SLOPE, _FOUND, _EVIDENCE = range(6)
"""The channels of what a ray found. The first four are squares."""


@kernel
def _steps_to_known(clearance: np.ndarray, x: int, y: int, dx: float, dy: float, steps: int) -> int:
    """How far along a ray, at least, the picture can be read; 0 if it leaves the picture first."""
    height, width = clearance.shape
    while 0 <= x + steps * dx < width - 1 and 0 <= y + steps * dy < height - 1:
        free = clearance[int(y + steps * dy), int(x + steps * dx)]
        if not free:
            return steps
        steps += max(int(free), 1)
    return 0


@kernel
def _read(picture: np.ndarray, x: float, y: float, pixel: np.ndarray) -> None:
    column, row = int(x), int(y)
    across, down = x - column, y - row
    for c in range(len(pixel)):
        upper = picture[row, column, c] * (1 - across) + picture[row, column + 1, c] * across
        lower = picture[row + 1, column, c] * (1 - across) + picture[row + 1, column + 1, c] * across
        pixel[c] = upper * (1 - down) + lower * down


@kernel
def _colour_miss(one: np.ndarray, other: np.ndarray) -> float:
    total = 0.0
    for c in range(_COLOUR, len(one)):
        total += (one[c] - other[c]) ** 2
    return total / (len(one) - _COLOUR)


@kernel
def _cast(
    survey: np.ndarray, clearance: np.ndarray, targets: np.ndarray, dx: float, dy: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For one direction through each (row, column) target: the colour, the evidence, and how far the ends are."""
    channels = survey.shape[2]
    colours = np.zeros((len(targets), channels - _COLOUR), np.float32)
    evidence = np.zeros((len(targets), _EVIDENCE), np.float32)
    distances = np.full(len(targets), np.inf, np.float32)
    ends = np.zeros((2, channels), np.float32)
    beyond = np.zeros(channels, np.float32)
    for n in range(len(targets)):
        y, x = targets[n, 0], targets[n, 1]
        ahead = _steps_to_known(clearance, x, y, dx, dy, 1)
        behind = _steps_to_known(clearance, x, y, -dx, -dy, 1)
        if not (ahead or behind):
            continue
        both = ahead > 0 and behind > 0
        length = ahead + behind if both else 2 * (ahead + behind)
        for side, (steps, way) in enumerate(((ahead, 1), (behind, -1))):
            if not steps:
                continue
            share = 1 - steps / length if both else 1.0
            end = ends[side]
            _read(survey, x + way * steps * dx, y + way * steps * dy, end)
            for c in range(_COLOUR, channels):
                colours[n, c - _COLOUR] += share * end[c]
            evidence[n, _ALONG] += share * (end[_XX] * dx * dx + 2 * end[_XY] * dx * dy + end[_YY] * dy * dy)
            evidence[n, _SLOPE] += share * (end[_XX] + end[_YY])
            further = _steps_to_known(clearance, x, y, way * dx, way * dy, steps + int(TUNING.probe * length) + 1)
            if further:
                _read(survey, x + way * further * dx, y + way * further * dy, beyond)
            # What cannot be compared is taken to differ as unrelated pixels do.
            evidence[n, _BEYOND] += share * (_colour_miss(end, beyond) if further else 2 * end[_CONTRAST])
            if not both:
                evidence[n, _ENDS] = evidence[n, _BEYOND] + end[_CONTRAST]
        if both:
            evidence[n, _ENDS] = _colour_miss(ends[0], ends[1])
        evidence[n, _FOUND] = 1
        distances[n] = ahead * behind / length if both else ahead + behind
    return colours, evidence, distances


def _surveyed(gap: Gap) -> np.ndarray:
    values, known, _ = gap
    departure = values - mean_nearby(values, known, 2 * TUNING.slope_blur)
    contrast = mean_nearby((departure**2).mean(axis=2, keepdims=True), known, TUNING.slope_blur)
    across, down = (cv2.Scharr(values, -1, dx, 1 - dx, scale=1 / 32).reshape(values.shape) for dx in (1, 0))
    products = np.dstack([product.mean(axis=2) for product in (across * across, across * down, down * down)])
    slopes = mean_nearby(products, cv2.erode(known.view(np.uint8), square(1)), TUNING.slope_blur)
    return np.dstack([contrast, slopes, values])


def _merit(evidence: np.ndarray, distances: np.ndarray, hole: np.ndarray) -> np.ndarray:
    """The logarithm of the weight of each pixel's ray. `hole` is cropped to its box."""
    field = np.zeros((*hole.shape, _EVIDENCE), np.float32)
    field[hole] = evidence
    ends, beyond, along, slope = mean_nearby(field[..., :_FOUND], field[..., _FOUND], TUNING.pooling)[hole].T
    mismatch = np.log((ends + TUNING.noise**2) * (beyond + TUNING.noise**2))
    return (
        TUNING.contrast_power * np.log(slope + TUNING.least_slope**2)
        - TUNING.crossing_power * np.log(along + TUNING.least_slope**2)
        - TUNING.mismatch_power * mismatch
        - TUNING.own_mismatch_power * np.log(evidence[:, _ENDS] + TUNING.noise**2)
        - TUNING.distance_power * np.log(distances)
    )


def continued(whole: Gap, check: Callable[[], None]) -> Guide:
    """A guide in which lines cross the hole. Where none do, it is smooth."""
    _, _, width, height = cv2.boundingRect(whole.hole.view(np.uint8))
    gap = whole.reduced(max(whole.hole.sum() / TUNING.most_pixels, width * height / TUNING.largest_box) ** 0.5)
    if not gap.known.any():
        return Guide.smooth(whole)
    survey = _surveyed(gap)
    unreadable = cv2.dilate((~gap.known).view(np.uint8), np.ones((2, 2), np.uint8), anchor=(0, 0))
    clearance = cv2.distanceTransform(unreadable, cv2.DIST_C, 3).clip(0, gap.reach)
    targets = np.argwhere(gap.hole)
    cropped = gap.hole[Box.around(np.fliplr(targets)).slices]

    values = Guide.smooth(gap).values
    offers = [values[gap.hole]]
    merits = [np.full(len(targets), -1e9, np.float32)]  # The smooth guess counts only where no ray ends.
    for angle in np.linspace(0, np.pi, TUNING.directions, endpoint=False):
        check()
        colours, evidence, distances = _cast(survey, clearance, targets, np.cos(angle), np.sin(angle))
        offers.append(colours)
        merits.append(_merit(evidence, distances, cropped))
    shares = np.exp((merits - np.max(merits, axis=0)).clip(-30))
    shares /= shares.sum(axis=0)
    mean = np.einsum("rn,rnc->nc", shares, offers)
    departures = offers - mean
    values[gap.hole] = mean
    scatter = np.zeros(gap.hole.shape, np.float32)
    scatter[gap.hole] = np.einsum("rn,rnc,rnc->n", shares, departures, departures) / mean.shape[1]
    scatter = blurred(scatter, TUNING.doubt_blur)
    relief = ((values - blurred(values, TUNING.relief_blur)) ** 2).mean(axis=2)
    relief = blurred(relief, TUNING.relief_blur) * TUNING.relief_weight
    sureness = relief / (relief + scatter + 1e-9) / (1 + scatter / TUNING.doubt**2)
    return Guide(values, sureness).fitted_to(whole)
