"""The motion of a group of tracks, through time and into the other eye (after thesis 7.1.1)."""

from __future__ import annotations

from functools import partial
from typing import Literal, NamedTuple

import numpy as np
from msgspec import Struct

from twinplate.core.fitting import robust_least_squares
from twinplate.core.geometry import translation
from twinplate.core.motion.camera import evenly_spread
from twinplate.core.motion.tracks import Tracks, groups

Model = Literal["translation", "similarity", "affine", "homography"]
MODELS: dict[Model, tuple[int, int]] = {
    "translation": (2, 3),
    "similarity": (4, 6),
    "affine": (6, 12),
    "homography": (8, 24),
}
"""How many terms each has, and how many tracks it needs."""
MOST_TRACKS = 300
# How firmly each term is held at rest, in tracks' worth of evidence: shift, zoom and turn, stretch and shear,
# keystone. Errors in the later ones pile up from frame to frame, and limbs feed them.
_STIFFNESS = np.array([1e-6, 1e-6, 1, 1, 2, 2, 2, 2])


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


class Fit(NamedTuple):
    motion: Motion
    model: Model
    errors: np.ndarray
    """Per frame, the median miss of the tracks in pixels; NaN where they were too few and the motion is bridged."""


def fit_step(before: np.ndarray, after: np.ndarray, model: Model) -> tuple[np.ndarray, float]:
    """A robust 3x3 map between (N, 2) positions, and its median miss. With few, a simpler model stands in."""
    count = max((terms for terms, least in MODELS.values() if least <= len(before)), default=2)
    count = min(count, MODELS[model][0])
    centre = before.mean(axis=0)
    radius = max(float(np.sqrt(((before - centre) ** 2).sum(axis=1).mean())), 4.0)
    x, y = ((before - centre) / radius).T
    u, v = ((after - centre) / radius).T
    moves = (after - before).T
    one = np.ones_like(x)
    zero = np.zeros_like(x)
    design = np.array([[one, zero, x, -y, x, y, -x * u, -y * u], [zero, one, y, x, -y, x, -x * v, -y * v]])
    fit = partial(robust_least_squares, design[:, :count].transpose(2, 0, 1), moves.T, tolerance=0.1, leniency=2)
    terms = np.zeros(8)
    terms[:2] = np.median(moves, axis=1)
    rough, noise = fit(start=terms[:count], stiffness=1e-3 * _STIFFNESS[:count] + 1e-9, rounds=5)
    # Only now does the miss say how noisy the tracks are, and not how poor the first guess was.
    firmness = min(noise / 0.2, 10) ** 2
    terms[:count] = fit(start=rough, stiffness=firmness * _STIFFNESS[:count] + 1e-9, rounds=1).terms
    right, down, zoom, turn, stretch, shear, *keystone = terms / radius
    local = np.array(
        [[1 + zoom + stretch, shear - turn, right], [shear + turn, 1 + zoom - stretch, down], [*keystone, 1]]
    )
    from_local = translation(*centre) @ np.diag([radius, radius, 1])
    return from_local @ local @ np.linalg.inv(from_local), noise


def _supported_model(steps: list[tuple[np.ndarray, np.ndarray]]) -> Model:
    """A richer model must explain plainly more than a simpler one, or it would only be following limbs."""
    steps = steps[:: len(steps) // 12 + 1]
    usual = np.median([len(before) for before, _ in steps])
    miss = {
        model: np.mean([fit_step(*step, model)[1] for step in steps]) for model in MODELS if MODELS[model][1] <= usual
    }
    best: Model = "translation"
    for model, gain in zip(miss, (1, 0.97, 0.65, 0.65), strict=False):
        best = model if miss[model] < gain * miss[best] - 1e-4 else best
    return best


def _bridged(known: dict[int, np.ndarray], frames: range) -> np.ndarray:
    """A value for every frame: linear across gaps, and held beyond the ends."""
    return np.column_stack([np.interp(frames, list(known), column) for column in np.array(list(known.values())).T])


def _camera_shift(everything: Tracks | None, frame: int) -> np.ndarray:
    if not everything:
        return np.zeros(2)
    points = everything.at(0, frame)[1]
    if not len(points := points[everything.age[points] > 0]):
        return np.zeros(2)
    points = points[evenly_spread(everything.points[points, :2])]
    return np.median(everything.points[points, :2] - everything.points[points - 1, :2], axis=0)


def _coasting(shifts: dict[int, np.ndarray], everything: Tracks | None, frames: range) -> dict[int, np.ndarray]:
    """Steps for the frames without enough tracks: the camera's own, plus the object's pace on either side."""
    gaps = [frame for frame in frames[1:] if frame not in shifts]
    known = np.array(list(shifts))
    edges = {frame + side for frame in gaps for side in (-1, 1)} & shifts.keys()
    pace = {
        edge: np.median([shifts[f] - _camera_shift(everything, f) for f in known[np.abs(known - edge) < 8]], axis=0)
        for edge in sorted(edges)
    }
    paces = _bridged(pace, frames) if pace else np.zeros((len(frames), 2))
    return {frame: translation(*(paces[frame - frames[0]] + _camera_shift(everything, frame))) for frame in gaps}


def fit_motion(tracks: Tracks, frames: range, everything: Tracks | None = None) -> Fit:
    """Chain the steps of some tracks of both eyes. All of the shot's tracks tell how the camera moved in any gap."""
    in_right = tracks.view[tracks.owner].astype(bool)
    rightward = np.where(in_right, -1, 1) * tracks.points[:, 2]
    moved = np.flatnonzero((tracks.age > 0) & np.isin(tracks.frame, frames[1:]))
    pairs = {}
    for frame, members in groups(tracks.frame[moved]).items():
        here = moved[members]
        # The right eye's steps are moved to where the left eye would see them, and count only where its own are few.
        here = here[~in_right[here]] if (~in_right[here]).sum() >= 24 else here
        here = here[:: len(here) // MOST_TRACKS + 1]
        across = np.outer(in_right[here] * rightward[here], (1, 0))
        if len(here) >= min(MODELS["translation"][1], len(tracks)):
            pairs[frame] = tracks.points[here - 1, :2] - across, tracks.points[here, :2] - across
    # The last few tracks of an object that is being hidden are those that the occluder drags along.
    counts = np.bincount(tracks.frame[moved] - frames[0], minlength=len(frames))
    crowd = np.lib.stride_tricks.sliding_window_view(np.pad(counts, 12), 25).max(axis=1)
    pairs = {frame: pair for frame, pair in pairs.items() if (counts >= crowd / 8)[frame - frames[0]]}
    if not pairs:
        return Fit(Motion.fixed(), "translation", np.full(len(frames), np.nan))
    model = _supported_model(list(pairs.values()))
    fits = {frame: fit_step(*pair, model) for frame, pair in pairs.items()}
    shifts = {frame: np.median(after - before, axis=0) for frame, (before, after) in pairs.items()}
    steps = _coasting(shifts, everything, frames) | {frame: fit[0] for frame, fit in fits.items()}
    poses = [np.eye(3)]
    for frame in frames[1:]:
        poses.append(steps[frame] @ poses[-1])
    disparity = _bridged({f: np.median(rightward[here])[None] for f, here in groups(tracks.frame).items()}, frames)
    disparity = np.convolve(np.pad(disparity[:, 0], 2, "reflect", reflect_type="odd"), np.ones(5) / 5, "valid")
    motion = Motion(
        frames[0], np.array([poses, [translation(d, 0) @ p for d, p in zip(disparity, poses, strict=True)]])
    )
    return Fit(motion, model, np.array([fits.get(max(frame, frames[1]), (None, np.nan))[1] for frame in frames]))
