"""Whether groups of tracks could be one rigid body: does a single epipolar geometry explain them?

This is what joins near and far under strong perspective, where no affine model does. A group is
summed up, for each pair of frames, by the moments of its epipolar equations. Moments add, so trying
a merge costs a few small eigenproblems however many tracks there are.
"""

from __future__ import annotations

import numpy as np

from twinplate.core.motion.tracks import Tracks, groups

GAPS = (4, 12)
FREEDOM = 8
"""The unknowns of a fundamental matrix."""
MOST_WINDOWS = 40
"""Two groups are tried together in no more pairs of frames than this."""
_IN_PICTURE = np.diag([1.0, 1, 0])


def _moments(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """(2, 9, 9): the quadratic forms of a matrix's algebraic error and of that error's gradient."""
    rows = (after[:, :, None] * before[:, None]).reshape(-1, 9)
    slope = np.kron(_IN_PICTURE, before.T @ before) + np.kron(after.T @ after, _IN_PICTURE)
    return np.array([rows.T @ rows, slope])


def _fit(moments: np.ndarray) -> np.ndarray:
    """The matrices with the least ratio of the two forms (Taubin's method)."""
    error = moments[..., 0, :, :]
    slope = moments[..., 1, :, :]
    scale = np.trace(slope, axis1=-2, axis2=-1)[..., None, None] + 1e-12
    whiten = np.linalg.inv(np.linalg.cholesky(slope / scale + 1e-7 * np.eye(9)))
    return np.einsum("...i,...ij->...j", np.linalg.eigh(whiten @ error @ whiten.swapaxes(-1, -2))[1][..., 0], whiten)


def _residual(moments: np.ndarray, matrices: np.ndarray, fitted_to: np.ndarray) -> np.ndarray:
    """The mean square distance from epipolar lines, allowing for what a fit to few points absorbs."""
    error, slope = np.einsum("...i,...kij,...j->k...", matrices, moments, matrices)
    return np.maximum(error, 0) / (slope + 1e-12) * fitted_to / np.maximum(fitted_to - FREEDOM, 1)


class Rigidity:
    def __init__(self, tracks: Tracks, group: np.ndarray) -> None:
        places = tracks.points[:, :2]
        scale = float(places.std(axis=0).mean()) + 1e-6
        places = np.column_stack([(places - places.mean(axis=0)) / scale, np.ones(len(places))])
        windows = [
            (gap, points)
            for gap in GAPS
            for points in tracks.pictures((tracks.frames_left >= gap) & (tracks.frame % (gap // 2) == 0)).values()
        ]
        self._count = np.zeros((group.max() + 1, len(windows)))
        self._moments = np.zeros((*self._count.shape, 2, 9, 9))
        for window, (gap, points) in enumerate(windows):
            for number, members in groups(group[tracks.owner[points]]).items():
                self._count[number, window] = len(members)
                self._moments[number, window] = _moments(places[points[members]], places[points[members] + gap])
        self._own = _residual(self._moments, _fit(self._moments), self._count)
        gaps = np.array([gap for gap, _ in windows])
        self._noise = np.full(len(windows), (0.02 / scale) ** 2)
        for gap in GAPS:
            if (telling := (self._count > 1.5 * FREEDOM) & (gaps == gap)).any():
                self._noise[gaps == gap] += np.median(self._own[telling]) / 2

    def strain(self, first: int, second: int) -> float:
        """The log of how much worse one geometry fits either group than its own does; 0 if they never meet."""
        pair = np.array([first, second])
        windows = np.flatnonzero(self._count[first] * self._count[second])
        if not len(windows):
            return 0.0
        windows = windows[:: -(-len(windows) // MOST_WINDOWS)]
        moments, count, own = (array[np.ix_(pair, windows)] for array in (self._moments, self._count, self._own))
        joint = _residual(moments, _fit(moments.sum(axis=0)), count.sum(axis=0))
        noise = self._noise[windows]
        return max(0.0, *np.average(np.log((joint + noise) / (own + noise)), axis=1, weights=count.min(axis=0)))

    def merge(self, kept: int, gone: int) -> None:
        self._moments[kept] += self._moments[gone]
        self._count[kept] += self._count[gone]
        self._own[kept] = _residual(self._moments[kept], _fit(self._moments[kept]), self._count[kept])
