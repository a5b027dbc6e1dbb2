"""Fitting a Bézier shape to one contour. Knots here are (knots, 3): the handle in, the point and the handle out.

Dynamic programming shares the points out along the contour, and least squares then refines them with their handles.
"""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.spatial.distance import cdist

from twinplate.core.roto.splines import HANDLE_IN, HANDLE_OUT, POINT, STEPS, bernstein
from twinplate.core.shapes.tracing.contours import headings, resampled
from twinplate.core.shapes.tracing.matching import Edge, dot, features


class CurveFitting(NamedTuple):
    stations: int = 480
    stations_per_point: int = 13
    """Places along a contour where a point may go: the larger of these, but no more than one a pixel."""
    longest_segment: int = 240
    """In stations: half of the way round."""
    longest_share: int = 8
    """And at most so many times the mean, which saves time where points are many."""
    fewest_points: int = 4
    slide_cost: float = 0.7
    """A point slides one pixel off its feature only to bring so many pixels of outline nearer by the tolerance."""
    sharpest_smooth: float = np.radians(35)
    """Where the outline turns by less at a point, its handles are put in line."""
    smoothness: float = 3.0
    """The weight of that while fitting, against one point of the contour."""
    damping: float = 0.1
    """Holds what the contour leaves open, such as a slide along it."""
    rounds: int = 3
    line_spacing: float = 3.0
    """Pixels between the places where a curve is measured."""


TUNING = CurveFitting()


def _controls(count: int) -> np.ndarray:
    """(knots, 4): where each segment's control points are among the flattened knots."""
    return (3 * np.arange(count)[:, None] + POINT + np.arange(4)) % (3 * count)


def _weights(knots: np.ndarray) -> np.ndarray:
    """(steps, 4): those of a segment's control points, at enough places to measure it."""
    usual_side = np.abs(knots[:, POINT] - np.roll(knots[:, POINT], 1)).mean()
    steps = int(np.clip(usual_side / TUNING.line_spacing, 6, STEPS))
    return bernstein(np.arange(steps) / steps)


def line_of(knots: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """Places along a closed curve."""
    return (knots.ravel()[_controls(len(knots))] @ (_weights(knots) if weights is None else weights).T).ravel()


@cache
def _bends() -> tuple[np.ndarray, np.ndarray]:
    """A cubic leaves its chord by a bow and a wave, which are orthogonal.

    For segments of each length: (2, stations, lengths) weights that give the size of each from the stations'
    offsets from the first, and (2, lengths) sums of their squares.
    """
    lengths = np.arange(1, TUNING.longest_segment + 1)
    share = lengths[:, None] / lengths
    bow = (share * (1 - share)).clip(0)
    bends = np.array([bow, bow * (1 - 2 * share)])
    energies = (bends**2).sum(axis=1)
    chords = (bends * share).sum(axis=1)[:, None] * np.eye(len(lengths))
    return (bends - chords) / np.maximum(energies, 1e-9)[:, None], energies


class _Segments:
    """The best cubic from each station to each of those ahead. The first station is a point of the shape."""

    def __init__(self, stations: np.ndarray, longest: int) -> None:
        self.stations = stations
        offsets = sliding_window_view(np.r_[stations, stations[:longest]], longest + 1)[:, 1:] - stations[:, None]
        weights, energies = (array[..., :longest] for array in _bends())
        self._bends = offsets.real @ weights[:, :longest] + 1j * (offsets.imag @ weights[:, :longest])
        lengths = np.arange(1, longest + 1)
        off_chord = (
            (np.abs(offsets) ** 2).cumsum(axis=1)
            - 2 * dot((offsets * lengths).cumsum(axis=1), offsets) / lengths
            + np.abs(offsets) ** 2 * (lengths**2).cumsum() / lengths**2
        )
        errors = off_chord - (np.abs(self._bends) ** 2 * energies[:, None]).sum(axis=0)
        self._lengths = lengths[::-1]
        starts = np.arange(len(stations) + 1)[:, None] - self._lengths
        self._starts = starts.clip(0)
        errors = errors[self._starts, self._lengths - 1].clip(0) / len(stations)
        self._arriving = np.where(starts < 0, np.inf, errors)

    def _advance(self, costs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """From the cost of a point on each station, that of the next point there, and the segment's length."""
        totals = costs[self._starts] + self._arriving
        best = totals.argmin(axis=1)
        return totals[np.arange(len(best)), best], self._lengths[best]

    def _start(self) -> np.ndarray:
        return np.r_[0, np.full(len(self.stations), np.inf)]

    def mean_errors(self) -> Iterator[float]:
        """The least mean squared distance from the contour with one point, with two, and so on."""
        costs = self._start()
        for _ in self.stations:
            costs, _ = self._advance(costs)
            yield costs[-1]

    def knots(self, penalties: np.ndarray) -> np.ndarray:
        """The best, given (knots, stations) costs of each point on each station."""
        costs = self._start()
        lengths = []
        for penalty in np.pad(penalties, ((0, 0), (0, 1))):
            costs, arriving = self._advance(costs + penalty)
            lengths.append(arriving)
        ends = [len(self.stations)]
        for arriving in reversed(lengths):
            ends.insert(0, ends[0] - arriving[ends[0]])
        points = self.stations[ends[:-1]]
        chords = np.roll(points, -1) - points
        bow, wave = self._bends[:, ends[:-1], np.diff(ends) - 1]
        arriving = points + (2 * chords + bow - wave) / 3
        return np.column_stack([np.roll(arriving, 1), points, points + (chords + bow + wave) / 3])


def _stations(edge: Edge, count: int) -> np.ndarray:
    most = max(TUNING.stations, TUNING.stations_per_point * count)
    return resampled(edge.points, int(np.clip(len(edge.points), 3 * count, most)))


def _segments(stations: np.ndarray, start: int, count: int) -> _Segments:
    longest = min(TUNING.longest_segment, len(stations) // 2, TUNING.longest_share * len(stations) // count)
    return _Segments(np.roll(stations, -start), longest)


def _sharpest(stations: np.ndarray) -> int:
    return int(np.abs(np.roll(stations, 3) + np.roll(stations, -3) - 2 * stations).argmax())


def points_needed(edge: Edge, miss: float, most: int) -> int:
    """To follow a contour to within so many pixels, as a root mean square."""
    stations = _stations(edge, TUNING.fewest_points)
    errors = _segments(stations, _sharpest(stations), TUNING.fewest_points).mean_errors()
    enough = next((count for count, error in zip(range(1, most), errors, strict=False) if error <= miss**2), most)
    return max(enough, TUNING.fewest_points)


def _turns(knots: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """At each point: the lengths of its two handles, its direction, and whether it is smooth."""
    arms = np.array([knots[:, POINT] - knots[:, HANDLE_IN], knots[:, HANDLE_OUT] - knots[:, POINT]])
    heading = np.exp(1j * np.angle(arms.sum(axis=0)))
    return np.abs(arms), heading, np.abs(np.angle(arms[1] * arms[0].conj())) < TUNING.sharpest_smooth


def _normal_equations(
    columns: np.ndarray, weights: np.ndarray, normals: np.ndarray, wanted: np.ndarray, unknowns: int
) -> np.ndarray:
    """(unknowns, unknowns + 1), with the right-hand side last. The unknowns are the knots' moves, x and y in turn.

    Each row of the arguments wants a weighted sum of some knots to move so far along a normal.
    """
    values = np.column_stack([(weights * normals[:, None]).view(float), wanted])
    places = np.full(values.shape, unknowns)
    places[:, :-1] = (2 * columns[..., None] + (0, 1)).reshape(len(columns), -1)
    cells = places[:, :-1, None] * (unknowns + 1) + places[:, None]
    products = values[:, :-1, None] * values[:, None]
    return np.bincount(cells.ravel(), products.ravel(), unknowns * (unknowns + 1)).reshape(unknowns, -1)


def _refined(knots: np.ndarray, edge: Edge) -> np.ndarray:
    weights = _weights(knots)
    controls = _controls(len(knots))
    smooth = _turns(knots)[2]
    unknowns = 2 * knots.size
    for _ in range(TUNING.rounds):
        found = edge.matches(line_of(knots, weights))
        segment, step = np.divmod(found.places, len(weights))
        system = _normal_equations(controls[segment], weights[step], found.normals, found.gaps, unknowns)
        (back, ahead), heading, _ = _turns(knots)
        levers = np.column_stack([ahead, -ahead - back, back]) * (TUNING.smoothness * smooth)[:, None]
        levers /= (back + ahead + 1e-9)[:, None]
        kinks = dot((levers * knots).sum(axis=1), 1j * heading)
        system += _normal_equations(np.arange(knots.size).reshape(-1, 3), levers, 1j * heading, -kinks, unknowns)
        moves = np.linalg.solve(system[:, :-1] + TUNING.damping * np.eye(unknowns), system[:, -1])
        knots = knots + moves.view(complex).reshape(-1, 3)
    (back, ahead), heading, _ = _turns(knots)
    straight = knots[:, [POINT]] + heading[:, None] * np.column_stack([-back, 0 * back, ahead])
    return np.where(smooth[:, None], straight, knots)


def first_fit(edge: Edge, count: int) -> np.ndarray:
    """The knots of a shape with so many points."""
    stations = _stations(edge, count)
    return _refined(_segments(stations, _sharpest(stations), count).knots(np.zeros((count, len(stations)))), edge)


def refit(edge: Edge, expected: np.ndarray, tolerance: float) -> np.ndarray:
    """Knots whose points keep to the features of those that are expected, as far as the contour allows."""
    count = len(expected)
    stations = _stations(edge, count)
    slides = cdist(features(expected[:, POINT], _turns(expected)[1]), features(stations, headings(stations)))
    surest, start = np.unravel_index(slides.argmin(), slides.shape)
    penalties = np.roll(slides, (-surest, -start), (0, 1)) * TUNING.slide_cost * tolerance**2 / len(edge.points)
    return _refined(np.roll(_segments(stations, int(start), count).knots(penalties), surest, axis=0), edge)
