"""From fixes to corners in every frame of both eyes, in one least-squares problem.

A fix counts as firmly as it was measured, in each direction. Where it is vague or missing, what rules is that a
surface keeps its pace, its shape changes slowly, and so does the difference between the eyes.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from twinplate.core.motion.poses import design_of
from twinplate.core.surfaces.quads import turns
from twinplate.core.surfaces.tracking.following import Fix


class Solving(NamedTuple):
    jolt: float = 10
    """Pixels by which a surface's pace may be expected to change in one frame, as when the camera shakes."""
    bends: tuple[float, ...] = (0.01, 0.01, 0.004, 0.004, 0.002, 0.002)
    """The same for its zoom, turn, stretch, shear and keystone, in the shape's radii."""
    between_eyes: float = 0.002
    """The same for the difference between the eyes."""
    key_error: float = 1e-3
    """Pixels. The artist's corners are law."""
    lost_miss: float = 3
    """Pixels by which a way that is lost when it reaches the next key is taken to miss it."""
    coasting: float = 0.92
    """The share of its pace that a surface keeps from frame to frame, once it is lost for good."""
    pace_steps: int = 5
    """That pace is the median of so many steps, since the last fixes have only a sliver to go by."""


TUNING = Solving()
_TERMS = 8


def exact(frame: int, corners: np.ndarray) -> Fix:
    return Fix(frame, corners, np.eye(_TERMS) / TUNING.key_error**2)


def _filled(fixes: Sequence[Fix], frames: range) -> np.ndarray:
    """(frames, 4, 2): straight across gaps, and coasting beyond the ends."""
    by_frame = {fix.frame: fix.corners.ravel() for fix in sorted(fixes, key=lambda fix: fix.frame)}
    columns = np.array(list(by_frame.values())).T
    corners = np.column_stack([np.interp(frames, list(by_frame), column) for column in columns]).reshape(-1, 4, 2)
    return _coasted(corners, frames.index(min(by_frame)), frames.index(max(by_frame)))


def _coasted(corners: np.ndarray, first: int, last: int) -> np.ndarray:
    """With what lies outside these indices carried on from them, unchanged in shape."""
    corners = corners.copy()
    steps = np.diff(corners[first : last + 1].mean(axis=1), axis=0)
    for way, beyond in ((-1, range(first - 1, -1, -1)), (1, range(last + 1, len(corners)))):
        pace = way * np.median(steps[::-way][: TUNING.pace_steps], axis=0) if len(steps) else np.zeros(2)
        for count, index in enumerate(beyond):
            corners[index] = corners[index - way] + pace * TUNING.coasting**count
    return corners


def _radius(corners: np.ndarray) -> float:
    return max(float(np.sqrt(((corners - corners.mean(axis=0)) ** 2).sum(axis=1).mean())), 1)


def _steadiness(corners: np.ndarray) -> np.ndarray:
    """The (8, 8) inverse covariance of the change in pace of (4, 2) corners."""
    radius = _radius(corners)
    places = (corners - corners.mean(axis=0)) / radius
    by_terms = design_of(places, places).transpose(2, 0, 1).reshape(_TERMS, _TERMS)
    by_terms *= (TUNING.jolt, TUNING.jolt, *(radius * bend for bend in TUNING.bends))
    return np.linalg.inv(by_terms @ by_terms.T + np.eye(_TERMS) * TUNING.key_error**2)


def solved(fixes: Sequence[Sequence[Fix]], frames: range) -> tuple[np.ndarray, np.ndarray]:
    """From each eye's fixes: (eyes, frames, 4, 2) corners, and their (eyes, frames) expected errors in pixels.

    Every eye must have a fix. The error is NaN where it has none.
    """
    from scipy import sparse  # It is slow to load.
    from scipy.sparse.linalg import spsolve

    rough = np.array([_filled(own, frames) for own in fixes])
    measured = [frames.index(fix.frame) for own in fixes for fix in own]
    first, last = min(measured), max(measured)
    start = rough[:, first : last + 1]
    eyes, count = start.shape[:2]
    information = np.zeros((eyes, count, _TERMS, _TERMS))
    pull = np.zeros((eyes, count, _TERMS))
    for eye, own in enumerate(fixes):
        for fix in own:
            index = frames.index(fix.frame) - first
            information[eye, index] += fix.information
            pull[eye, index] += fix.information @ (fix.corners - start[eye, index]).ravel()
    errors = np.full(rough.shape[:2], np.nan)
    steadiness = np.array([[_steadiness(corners) for corners in own] for own in start])
    variances = np.trace(np.linalg.inv(information + steadiness), axis1=2, axis2=3) / 4
    errors[:, first : last + 1] = np.where(information.any(axis=(2, 3)), np.sqrt(variances), np.nan)

    def diagonal(blocks: np.ndarray) -> sparse.bsr_array:
        blocks = blocks.reshape(-1, _TERMS, _TERMS)
        return sparse.bsr_array((blocks, np.arange(len(blocks)), np.arange(len(blocks) + 1)))

    normal = diagonal(information + 1e-9 * np.eye(_TERMS)).tocsr()
    right = pull.ravel()
    if count > 2:
        size = count * _TERMS
        bend = sparse.diags_array([1.0, -2.0, 1.0], offsets=[0, _TERMS, 2 * _TERMS], shape=(size - 2 * _TERMS, size))
        rules = [(sparse.block_diag([bend] * eyes), steadiness[:, 1:-1])]
        if eyes == 2:
            firmness = [np.eye(_TERMS) / (TUNING.between_eyes * _radius(corners)) ** 2 for corners in start[0, 1:-1]]
            rules.append((sparse.hstack([bend, -bend]), np.array(firmness)))
        for rule, blocks in rules:
            cost = rule.T @ diagonal(blocks) @ rule
            normal += cost
            right = right - cost @ start.ravel()
    smooth = start + spsolve(normal.tocsc(), right).reshape(start.shape)
    for eye, index in np.ndindex(eyes, count):
        if (turns(smooth[eye, index]) * turns(start[eye, index]) > 0).all():  # A long gap can swing wide.
            rough[eye, first + index] = smooth[eye, index]
    return np.array([_coasted(own, first, last) for own in rough]), errors


def met(first: Fix, forward: Sequence[Fix], last: Fix, backward: Sequence[Fix]) -> list[Fix]:
    """The fixes between two keys, from those found on the way from each.

    Each way counts most near its own key, and less the farther it ends from the other key.
    """
    ways = []
    for fixes, end in ((forward, last), (backward, first)):
        by_frame = {fix.frame: fix for fix in fixes}
        arrival = by_frame.get(end.frame)
        miss = np.abs(arrival.corners - end.corners).mean() if arrival else TUNING.lost_miss
        ways.append((by_frame, end.frame, (1 + miss) ** -2))
    joined = []
    for frame in range(first.frame + 1, last.frame):
        if found := [(own[frame], abs(end - frame) * trust) for own, end, trust in ways if frame in own]:
            weights = [weight for _, weight in found]
            corners = np.average([fix.corners for fix, _ in found], axis=0, weights=weights)
            joined.append(
                Fix(frame, corners, np.average([fix.information for fix, _ in found], axis=0, weights=weights))
            )
    return joined
