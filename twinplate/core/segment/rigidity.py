"""Whether groups of tracks could be one rigid body: does a single epipolar geometry explain them?

This is what joins near and far under strong perspective, where no affine model does. A group is
summed up, for each pair of frames, by the moments of its epipolar equations. Moments add, so trying
a merge costs a few small eigenproblems however many tracks there are.
"""

from typing import NamedTuple

import numpy as np

from twinplate.core.motion.tracks import Tracks, groups


class RigidityTest(NamedTuple):
    gaps: tuple[int, ...] = (4, 12)
    """Frames between a pair: a short gap for short tracks, and a long one in which slow motion shows."""
    most_windows: int = 40
    """Two groups are tried together in no more pairs of frames than this, so that a long shot costs no more."""
    least_noise: float = 0.02
    """Pixels. Without it, two perfect fits would differ by any ratio."""
    noise_share: float = 0.5
    """The share of the usual residual that is also taken for noise."""
    fewest_telling: int = 13
    """Only groups of so many tracks measure that, since a fit to fewer absorbs most of it."""


TUNING = RigidityTest()

_UNKNOWNS = 8
"""Of a fundamental matrix."""
_IN_PICTURE = np.diag([1.0, 1, 0])


def _moments(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """(2, 9, 9): the quadratic forms of a matrix's algebraic error and of that error's gradient."""
    rows = (after[:, :, None] * before[:, None]).reshape(-1, 9)
    gradient = np.kron(_IN_PICTURE, before.T @ before) + np.kron(after.T @ after, _IN_PICTURE)
    return np.array([rows.T @ rows, gradient])


def _fit(moments: np.ndarray) -> np.ndarray:
    """The (..., 9) matrices with the least ratio of the two forms (Taubin's method)."""
    error, gradient = np.moveaxis(moments, -3, 0)
    scale = np.trace(gradient, axis1=-2, axis2=-1)[..., None, None] + 1e-12
    whiten = np.linalg.inv(np.linalg.cholesky(gradient / scale + 1e-7 * np.eye(9)))
    _, vectors = np.linalg.eigh(whiten @ error @ whiten.swapaxes(-1, -2))
    least = vectors[..., 0]
    return np.einsum("...i,...ij->...j", least, whiten)


def _residual(moments: np.ndarray, matrices: np.ndarray, fitted_to: np.ndarray) -> np.ndarray:
    """The mean square distance from epipolar lines, allowing for what a fit to few points absorbs."""
    error, gradient = np.einsum("...i,...kij,...j->k...", matrices, moments, matrices)
    distance = np.maximum(error, 0) / (gradient + 1e-12)
    return distance * fitted_to / np.maximum(fitted_to - _UNKNOWNS, 1)


class Rigidity:
    """Groups of tracks, numbered from 0, as they are merged. A window is a pair of frames in one eye."""

    def __init__(self, tracks: Tracks, group: np.ndarray) -> None:
        scale = float(tracks.xy.std(axis=0).mean()) + 1e-6
        centred = tracks.xy - tracks.xy.mean(axis=0)
        places = np.column_stack([centred / scale, np.ones(len(centred))])
        windows = []
        for gap in TUNING.gaps:
            half_overlapping = (tracks.frames_left >= gap) & (tracks.frame % (gap // 2) == 0)
            windows += [(gap, points) for points in tracks.pictures(half_overlapping).values()]
        self._count = np.zeros((group.max() + 1, len(windows)))
        self._moments = np.zeros((*self._count.shape, 2, 9, 9))
        for window, (gap, points) in enumerate(windows):
            for number, members in groups(group[tracks.owner[points]]).items():
                self._count[number, window] = len(members)
                self._moments[number, window] = _moments(places[points[members]], places[points[members] + gap])
        self._residuals = _residual(self._moments, _fit(self._moments), self._count)
        gaps = np.array([gap for gap, _ in windows])
        self._noise = np.full(len(windows), (TUNING.least_noise / scale) ** 2)
        for gap in TUNING.gaps:
            telling = (self._count >= TUNING.fewest_telling) & (gaps == gap)
            if telling.any():
                self._noise[gaps == gap] += TUNING.noise_share * np.median(self._residuals[telling])

    def strain(self, first: int, second: int) -> float:
        """The log of how much worse one geometry fits either group than its own does; 0 if they never meet."""
        windows = np.flatnonzero(self._count[first] * self._count[second])
        if not len(windows):
            return 0.0
        windows = windows[:: -(-len(windows) // TUNING.most_windows)]
        both = np.ix_(np.array([first, second]), windows)
        moments = self._moments[both]
        count = self._count[both]
        noise = self._noise[windows]
        joint = _residual(moments, _fit(moments.sum(axis=0)), count.sum(axis=0))
        worsening = np.log((joint + noise) / (self._residuals[both] + noise))
        return max(0.0, *np.average(worsening, axis=1, weights=count.min(axis=0)))

    def merge(self, kept: int, gone: int) -> None:
        self._moments[kept] += self._moments[gone]
        self._count[kept] += self._count[gone]
        self._residuals[kept] = _residual(self._moments[kept], _fit(self._moments[kept]), self._count[kept])
