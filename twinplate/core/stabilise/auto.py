"""The default method: undo each frame's distortion, then take the smoothest path that the crop allows."""

from typing import NamedTuple

import numpy as np

from twinplate.core.geometry import Box, Size, transform, translation
from twinplate.core.stabilise import optimal, shutter
from twinplate.core.stabilise.settings import Stabilisation
from twinplate.core.stabilise.warps import Corrections


class CropBudget(NamedTuple):
    parts: int = 3
    """Distortion and wobble may each use one of so many parts of the crop, so that one is always left for the path."""


TUNING = CropBudget()


def _nearest_similarities(steps: np.ndarray, corners: np.ndarray) -> optimal.Similarities:
    """By least squares at the frame's corners, which must be centred."""
    points = corners.view(complex).ravel()
    moved = np.array([transform(step, corners) for step in steps]).view(complex).squeeze(-1)
    return optimal.Similarities(factors=moved @ points.conj() / np.vdot(points, points), shifts=moved.mean(axis=1))


def _share_allowed(shifts: np.ndarray, room: np.ndarray) -> np.ndarray:
    """Per frame, how much of its (frames, N, 2) shifts fits in so much room across and down."""
    return 1 / np.maximum((np.abs(shifts) / room).max(axis=(1, 2), keepdims=True), 1)


def _within_room(distortions: np.ndarray, corners: np.ndarray, room: np.ndarray) -> np.ndarray:
    """Each distortion, weakened until it moves no corner farther than there is room for."""
    corner_shifts = np.array([transform(distortion, corners) - corners for distortion in distortions])
    return np.eye(3) + _share_allowed(corner_shifts, room) * (distortions - np.eye(3))


def corrections(
    steps: np.ndarray, residuals: np.ndarray, size: Size, aspect: float, settings: Stabilisation, *, stereo: bool
) -> Corrections:
    """For one scene, in pixels of a picture of this size, whose pixels are `aspect` times as wide as high.

    `steps` and `residuals` are the (frames, 3, 3) matrices and (frames, 2, KNOTS, 2) wobbles of its `Steps`.
    """
    # The work is done in square pixels, counted from the frame's centre.
    pixel_size = (aspect, 1)
    centring = np.diag([*pixel_size, 1]) @ translation(*(1 - np.array(size)) / 2)
    steps = centring @ steps @ np.linalg.inv(centring)
    steps[0] = np.eye(3)
    corners = transform(centring, Box.of(size).corners)
    half_size = corners.max(axis=0)

    nothing = Corrections.none(len(steps))
    distortions = nothing.matrices
    wobbles = nothing.wobbles
    if settings.shutter:
        room = half_size * settings.crop / 100 / TUNING.parts
        distortions = _within_room(shutter.distortions(steps, keystone=not stereo), corners, room)
        wobbles = shutter.wobbles(residuals)
        wobbles = wobbles * _share_allowed(wobbles, room / pixel_size)
    steps[1:] = np.linalg.inv(distortions[:-1]) @ steps[1:] @ distortions[1:]

    usable = half_size - np.abs(wobbles).max(axis=1) * pixel_size
    edges = np.array([[(1, 0, x), (-1, 0, x), (0, 1, y), (0, -1, y)] for x, y in usable]) @ distortions
    motion = _nearest_similarities(steps, corners)
    if stereo:
        motion.factors[:] = 1
    problem = optimal.PathProblem(
        corner=complex(*half_size), least_zoom=1 - settings.crop / 100, locked=bool(settings.lock), level=stereo
    )
    path = optimal.smoothest_path(motion, edges, problem)
    if settings.borders == "fill":  # Nothing need be cropped, so the mean zoom is taken out again.
        path.factors[:] /= np.abs(path.factors).mean()
    return Corrections(np.linalg.inv(centring) @ distortions @ path.matrices() @ centring, wobbles)
