"""The default method: undo each frame's distortion, then take the calmest path that the crop allows."""

from __future__ import annotations

import numpy as np
from msgspec.structs import astuple

from twinplate.core.geometry import Box, Size, transform, translation
from twinplate.core.stabilise import optimal, shutter
from twinplate.core.stabilise.settings import Stabilisation
from twinplate.core.stabilise.warps import Corrections


def _similarities(steps: np.ndarray, corners: np.ndarray) -> np.ndarray:
    """The nearest to each step at the frame's corners, which must be centred."""
    points = corners.view(complex)[:, 0]
    moved = np.array([transform(step, corners) for step in steps]).view(complex)[..., 0]
    return np.column_stack([moved @ points.conj() / np.vdot(points, points), moved.mean(axis=1)])


def _matrices(similarities: np.ndarray) -> np.ndarray:
    return np.array([[(a.real, -a.imag, b.real), (a.imag, a.real, b.imag), (0, 0, 1)] for a, b in similarities])


def _share_allowed(shifts: np.ndarray, room: np.ndarray) -> np.ndarray:
    """Per frame, how much of its (frames, N, 2) shifts fits in so much room across and down."""
    return 1 / np.maximum((np.abs(shifts) / room).max(axis=(1, 2), keepdims=True), 1)


def corrections(
    steps: np.ndarray, strays: np.ndarray, size: Size, aspect: float, settings: Stabilisation, *, stereo: bool
) -> Corrections:
    """For one scene, from the matrices and wobbles of its steps."""
    centred = np.diag([aspect, 1, 1]) @ translation(*(1 - np.array(size)) / 2)
    steps = centred @ steps @ np.linalg.inv(centred)
    corners = transform(centred, Box.of(size).corners)
    steps[0] = np.eye(3)
    half = corners[2]
    bent, wobbles = astuple(Corrections.none(len(steps)))
    if settings.shutter:
        room = half * settings.crop / 100 / 3  # So a third is always left for the path.
        bent = shutter.distortions(steps, keystone=not stereo)
        wobbles = shutter.wobbles(strays)
        share = _share_allowed(np.array([transform(one, corners) - corners for one in bent]), room)
        bent = np.eye(3) + share * (bent - np.eye(3))
        wobbles = wobbles * _share_allowed(wobbles, room / (aspect, 1))
    steps[1:] = np.linalg.inv(bent[:-1]) @ steps[1:] @ bent[1:]
    reach = half - np.abs(wobbles).max(axis=1) * (aspect, 1)
    edges = np.array([[(1, 0, x), (-1, 0, x), (0, 1, y), (0, -1, y)] for x, y in reach]) @ bent
    similar = _similarities(steps, corners)
    costs = optimal.LOCKED if settings.lock else optimal.SMOOTH
    similar[:, 0] = 1 if stereo else similar[:, 0]
    path = optimal.calmest(similar, edges, optimal.Problem(complex(*half), 1 - settings.crop / 100, costs, stereo))
    if settings.borders == "fill":
        path[:, 0] /= np.abs(path[:, 0]).mean()
    return Corrections(np.linalg.inv(centred) @ bent @ _matrices(path) @ centred, wobbles)
