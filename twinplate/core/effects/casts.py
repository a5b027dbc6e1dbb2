"""Explaining what has changed around a figure by its own silhouette, sheared and stretched about its feet.

Evidence alone would take in whatever else moves nearby. A shadow or a reflection has the figure's shape, and
keeps its place beside it from frame to frame.
"""

import itertools
from collections.abc import Callable, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from twinplate.core.effects.background import Background
from twinplate.core.effects.figures import Figure, strips_of
from twinplate.core.geometry import Box, translation
from twinplate.core.kernels import kernel


class CastFitting(NamedTuple):
    coarse_points: int = 48
    """Of a silhouette, for the search through all casts."""
    fine_points: int = 400
    """And for improving one."""
    strongest: float = 0.5
    """Evidence counts up to this log ratio, so that a black passer-by does not outweigh a shadow."""
    detachment: float = 0.6
    """In the figure's sizes. A cast that starts so far from the feet counts half."""
    drift: float = 0.5
    """In one frame, a cast that has changed by this much from its fit counts half."""
    lifts: tuple[float, ...] = (0, 0.06, -0.06, 0.12, -0.12, 0.2, -0.2, 0.3, 0.4, 0.55, 0.7)
    """In the figure's sizes: how much higher off the ground than in its fit it may be, in one frame."""
    leap: float = 0.7
    """So high a lift counts half."""
    rival: float = 0.5
    """A fit's own cast is taken as well if it has this share of the best one's score, which may be a post's shadow."""
    stride: float = 0.2
    """In those sizes: how much higher up the picture than the nearer foot the farther one may stand."""
    colour_noise: float = 5
    """In levels. A change that is no greater has no likeness to anything."""
    enough_shown: float = 0.5
    """A likeness counts in full once this share of a reflection is in view."""
    halvings: int = 3
    """Of the steps by which a cast is improved."""


TUNING = CastFitting()


class Cast(NamedTuple):
    """A point at height h above the feet lands `lean` h to the right and `reach` h down the picture."""

    lean: float
    reach: float
    across: float
    """Where the feet land, in the figure's sizes."""
    down: float

    def lifted(self, by: float) -> Cast:
        """For the same light, once the figure has risen by so many of its sizes."""
        return self._replace(across=self.across + self.lean * by, down=self.down + (1 + self.reach) * by)

    def matrix(self, figure: Figure) -> np.ndarray:
        shear = np.array(
            [[1, -self.lean, self.across * figure.size], [0, -self.reach, self.down * figure.size], [0, 0, 1]]
        )
        return translation(*figure.foot) @ shear @ translation(*-figure.foot)

    def drawn(self, figure: Figure, box: Box) -> np.ndarray:
        """Where it falls in a box. A figure has depth, so even a flat cast is drawn some pixels thick."""
        matrix = translation(-box.x0, -box.y0) @ self.matrix(figure) @ translation(*figure.matte.box.origin)
        thick = cv2.dilate(figure.matte.alpha, np.ones((int(1 / abs(self.reach)) | 1, 1), np.uint8))
        return cv2.warpAffine(thick, matrix[:2], box.size) > 127


def planted_reflection(figure: Figure, box: Box) -> np.ndarray:
    """Where the legs would be mirrored if each stood on the water. A foot that does stays too long to be compared."""
    _, sole = figure.foot
    covered = np.zeros(box.shape, bool)
    for strip in strips_of(figure):
        height = (sole + 1 - strip.matte.box.y1) / figure.size
        if height < TUNING.stride:
            covered |= Cast(0, 1, 0, -2 * height).drawn(strip, box)
    return covered


class Evidence(NamedTuple):
    """What one picture says of one figure's effect."""

    figure: Figure
    background: Background
    values: np.ndarray
    """Over its box: above 0 for the effect, and NaN where the ground is hidden or unknown."""

    @property
    def box(self) -> Box:
        return self.background.box


@kernel
def _sampled(
    values: np.ndarray, foot: np.ndarray, size: float, points: np.ndarray, casts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Per cast, the sum of the values under (N, 2) points, each beside and above the foot; and how many show."""
    height, width = values.shape
    totals = np.zeros(len(casts))
    shown = np.zeros(len(casts))
    foot_x, foot_y = foot
    for n in range(len(casts)):
        lean, reach, across, down = casts[n]
        for point in range(len(points)):
            beside, above = points[point, 0], points[point, 1]
            x = foot_x + beside + lean * above + across * size + 0.5
            y = foot_y + reach * above + down * size + 0.5
            if 0 <= x < width and 0 <= y < height:
                value = values[int(y), int(x)]
                if not np.isnan(value):
                    totals[n] += min(max(value, -TUNING.strongest), TUNING.strongest)
                    shown[n] += 1
    return totals, shown


@kernel
def _correlated(
    picture: np.ndarray,
    plate: np.ndarray,
    values: np.ndarray,
    foot: np.ndarray,
    size: float,
    points: np.ndarray,
    casts: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Per cast, how the change from the plate correlates with that of the points' own colours; and how many show."""
    height, width = values.shape
    agreements = np.zeros(len(casts))
    shown = np.zeros(len(casts))
    foot_x, foot_y = foot
    for n in range(len(casts)):
        lean, reach, across, down = casts[n]
        product = 0.0
        found_power = 0.0
        wanted_power = 0.0
        for point in range(len(points)):
            beside, above = points[point, 0], points[point, 1]
            x = int(np.floor(foot_x + beside + lean * above + across * size + 0.5))
            y = int(np.floor(foot_y + reach * above + down * size + 0.5))
            own_x = int(foot_x + beside + 0.5)
            own_y = int(foot_y - above + 0.5)
            inside = 0 <= x < width and 0 <= y < height and 0 <= own_x < width and 0 <= own_y < height
            if inside and not np.isnan(values[y, x]):
                shown[n] += 1
                for c in range(3):
                    ground = float(plate[y, x, c])
                    found = picture[y, x, c] - ground
                    wanted = picture[own_y, own_x, c] - ground
                    product += found * wanted
                    found_power += found**2 + TUNING.colour_noise**2
                    wanted_power += wanted**2
        agreements[n] = product / (np.sqrt(found_power * wanted_power) + 1)
    return agreements, shown


def points_of(figure: Figure, count: int = TUNING.fine_points) -> np.ndarray:
    """(count, 2), spread evenly over a figure: so many pixels beside its foot, and above it."""
    places = cv2.findNonZero(figure.matte.alpha).reshape(-1, 2) + figure.matte.box.origin
    golden = (np.arange(count) * 0.618034) % 1
    chosen = places[((np.arange(count) + golden) / count * len(places)).astype(int)]
    return (chosen - figure.foot) * (1, -1)


def _darkness(evidence: Evidence, points: np.ndarray, casts: np.ndarray) -> np.ndarray:
    """A matched filter: the mean evidence under each cast, times the root of its visible area."""
    figure = evidence.figure
    total, shown = _sampled(evidence.values, figure.foot - evidence.box.origin, float(figure.size), points, casts)
    _, reach, _, _ = casts.T
    return total * np.sqrt(np.abs(reach) / np.maximum(shown, 1) / len(points))


def likeness(evidence: Evidence, points: np.ndarray, casts: np.ndarray) -> np.ndarray:
    """The correlation of each cast with the figure's colours, times the root of the share of it that shows."""
    figure, background, values = evidence
    foot = figure.foot - evidence.box.origin
    agreements, shown = _correlated(*background.smooth_pair, values, foot, float(figure.size), points, casts)
    return agreements * np.minimum(shown / len(points) / TUNING.enough_shown, 1) ** 0.5


class Family(NamedTuple):
    """The casts that one kind of effect can have."""

    values: tuple[Sequence[float], ...]
    """Those that are tried for each term."""
    steps: Cast
    """By which each term is then improved."""
    scores: Callable[[Evidence, np.ndarray, np.ndarray], np.ndarray]
    """How well each of some casts of some points explains a picture."""

    def all(self) -> np.ndarray:
        return np.array(list(itertools.product(*self.values)))


SHADOWS = Family(
    (
        np.arange(-2.4, 2.5, 0.3).tolist(),
        (-0.6, -0.45, -0.3, -0.18, -0.09, 0.09, 0.18, 0.3, 0.45, 0.65, 0.9),
        (-0.3, 0, 0.3),
        (-0.14, -0.07, 0, 0.08, 0.18, 0.3, 0.45, 0.6, 0.8, 1.0),
    ),
    Cast(0.15, 0.06, 0.1, 0.05),
    _darkness,
)
COMPANIONS = Family(
    ((0,), (-1.1, -0.95, -0.8), (-0.8, -0.65, -0.5, -0.35, 0.35, 0.5, 0.65, 0.8), np.arange(-0.3, 0.31, 0.1).tolist()),
    Cast(0.04, 0.06, 0.06, 0.04),
    _darkness,
)
"""Someone who keeps pace beside a figure has its shape too, but stands upright."""
REFLECTIONS = Family(
    ((0,), (0.7, 0.85, 1, 1.1), (0,), np.arange(-0.3, 0.8, 0.06).tolist()), Cast(0.04, 0.06, 0.02, 0.03), likeness
)


def _improved(cast: Cast, family: Family, score: Callable[[np.ndarray], np.ndarray]) -> Cast:
    moves = np.array(list(itertools.product((0, -1, 1), repeat=len(cast)))) * family.steps
    _, reaches, _, _ = family.values
    flattest = min(map(abs, reaches))
    least = np.array([min(values) for values in family.values]) - family.steps
    most = np.array([max(values) for values in family.values]) + family.steps
    best = np.array(cast)
    for halving in (0, *range(TUNING.halvings)):
        trials = (best + moves / 2**halving).clip(least, most)
        trials = trials[np.abs(Cast(*trials.T).reach) >= flattest]
        best = trials[score(trials).argmax()]
    return Cast(*best.tolist())


def fitted(evidence: Sequence[Evidence], family: Family) -> Cast:
    """The one cast that best explains several pictures."""

    def scorer(count: int) -> Callable[[np.ndarray], np.ndarray]:
        points = [points_of(one.figure, count) for one in evidence]

        def score(casts: np.ndarray) -> np.ndarray:
            _, _, across, down = casts.T
            attachment = 1 / (1 + (across**2 + 0.25 * down**2) / TUNING.detachment**2)
            return attachment * np.sum(
                [family.scores(*pair, casts) for pair in zip(evidence, points, strict=True)], axis=0
            )

        return score

    casts = family.all()
    best = casts[scorer(TUNING.coarse_points)(casts).argmax()]
    return _improved(Cast(*best), family, scorer(TUNING.fine_points))


def total_score(cast: Cast, evidence: Sequence[Evidence], family: Family) -> float:
    return float(sum(family.scores(one, points_of(one.figure), np.array([cast]))[0] for one in evidence))


def rivals(cast: Cast, best: Cast, evidence: Evidence, family: Family) -> bool:
    """Whether a cast explains a picture nearly as well as the best does."""
    score, best_score = family.scores(evidence, points_of(evidence.figure), np.array([cast, best]))
    return bool(score > TUNING.rival * best_score)


def adapted(casts: Sequence[Cast], evidence: Evidence, family: Family) -> Cast:
    """The best of some casts, improved for one picture: a figure leaps, and a mask may lose its feet."""
    points = points_of(evidence.figure)
    starts = [cast.lifted(lift) for lift in TUNING.lifts for cast in casts]
    grounded = np.repeat(1 / (1 + (np.array(TUNING.lifts) / TUNING.leap) ** 2), len(casts))
    start = starts[int((grounded * family.scores(evidence, points, np.array(starts))).argmax())]

    def score(trials: np.ndarray) -> np.ndarray:
        steadiness = 1 / (1 + ((trials - start) ** 2).sum(axis=1) / TUNING.drift**2)
        return steadiness * family.scores(evidence, points, trials).clip(0) + 1e-9 * steadiness

    return _improved(start, family, score)
