"""The affine motion of a group of tracks, through time and into the other eye (after thesis 7.1.1)."""

from __future__ import annotations

import numpy as np
from msgspec import Struct

from twinplate.core.geometry import translation
from twinplate.core.motion.tracks import Tracks, groups

# How firmly translation, then zoom and turn, then stretch and shear are held at rest, in tracks' worth
# of evidence. Errors in the last two pile up from frame to frame, and limbs feed them.
_STIFFNESS = np.array([1e-6, 1e-6, 1, 1, 8, 8])


class Motion(Struct, frozen=True, eq=False, forbid_unknown_fields=True):
    """Where a moving plane is in each view and frame. It rests before the first frame and after the last."""

    first: int
    poses: np.ndarray
    """(views, frames, 3, 3) maps from the plane to the picture."""

    def __post_init__(self) -> None:
        if self.poses.ndim != 4 or self.poses.shape[2:] != (3, 3) or not self.poses.size:
            raise ValueError("a motion must have the shape (views, frames, 3, 3)")
        if not (np.abs(np.linalg.det(self.poses)) > 0).all():
            raise ValueError("a motion must not collapse")

    @classmethod
    def fixed(cls, disparity: float = 0) -> Motion:
        """Still on the screen, with the right eye's copy so far to the right of the left eye's."""
        return cls(0, np.array([[np.eye(3)], [translation(disparity, 0)]]))

    def pose(self, view: int, frame: int) -> np.ndarray:
        views, frames = self.poses.shape[:2]
        return self.poses[min(int(view), views - 1), min(max(frame - self.first, 0), frames - 1)]

    def between(self, start: tuple[int, int], end: tuple[int, int]) -> np.ndarray:
        """The map from one (view, frame) to another."""
        return self.pose(*end) @ np.linalg.inv(self.pose(*start))


def fit_step(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """A robust 3x3 affine map between (N, 2) positions, which is a plain shift where they are few."""
    centre = before.mean(axis=0)
    radius = max(float(np.sqrt(((before - centre) ** 2).sum(axis=1).mean())), 4.0)
    x, y = ((before - centre) / radius).T
    one, zero = np.ones_like(x), np.zeros_like(x)
    design = np.array([[one, zero, x, -y, x, y], [zero, one, y, x, -y, x]]).transpose(2, 0, 1)
    moves = after - before
    terms = np.concatenate([np.median(moves, axis=0), np.zeros(4)])
    for _ in range(5):
        miss = np.linalg.norm(moves - design @ terms, axis=1)
        noise = max(float(np.median(miss)), 0.05)
        weights = 1 / (1 + (miss / (2 * noise)) ** 2)
        stiffness = np.diag(_STIFFNESS * min(noise / 0.2, 10) ** 2)
        normal = np.einsum("n,nai,naj->ij", weights, design, design) + stiffness
        terms = np.linalg.solve(normal, np.einsum("n,nai,na->i", weights, design, moves))
    zoom, turn, stretch, shear = terms[2:] / radius
    linear = np.array([[1 + zoom + stretch, shear - turn, 0], [shear + turn, 1 + zoom - stretch, 0], [0, 0, 1]])
    return translation(*(centre + terms[:2])) @ linear @ translation(*-centre)


def _bridged(known: dict[int, np.ndarray], frames: range) -> np.ndarray:
    """A value for every frame: linear across gaps, and held beyond the ends."""
    return np.column_stack([np.interp(frames, list(known), column) for column in np.array(list(known.values())).T])


def motion_of(tracks: Tracks, frames: range) -> Motion:
    """Chain the steps of the tracks of both eyes. Where there are none, the motion coasts."""
    moved = np.flatnonzero(tracks.age > 0)
    if not len(moved):
        return Motion.fixed()
    in_right = tracks.view[tracks.owner].astype(bool)
    left = tracks.points[:, :2] + np.outer(in_right * tracks.points[:, 2], (1, 0))
    steps, shifts = {}, {}
    for frame, members in groups(tracks.frame[moved]).items():
        here = moved[members]
        # A disparity is noisier than a step, so the right eye's tracks count only where the left's are few.
        here = here[~in_right[here]] if (~in_right[here]).sum() >= 6 else here
        steps[frame] = fit_step(left[here - 1], left[here])
        shifts[frame] = np.median(left[here] - left[here - 1], axis=0)
    poses = [np.eye(3)]
    for frame, shift in zip(frames[1:], _bridged(shifts, frames)[1:], strict=True):
        poses.append(steps.get(frame, translation(*shift)) @ poses[-1])
    rightward = np.where(in_right, -1, 1) * tracks.points[:, 2]
    disparity = _bridged({f: np.median(rightward[here])[None] for f, here in groups(tracks.frame).items()}, frames)
    disparity = np.convolve(np.pad(disparity[:, 0], 2, "reflect", reflect_type="odd"), np.ones(5) / 5, "valid")
    return Motion(frames[0], np.array([poses, [translation(d, 0) @ p for d, p in zip(disparity, poses, strict=True)]]))
