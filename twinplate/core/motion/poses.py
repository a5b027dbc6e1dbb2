"""The motion of a group of tracks, through time and into the other eye (after thesis 7.1.1)."""

from functools import partial
from typing import Literal, NamedTuple

import numpy as np
from msgspec import Struct
from numpy.lib.stride_tricks import sliding_window_view

from twinplate.core.fitting import robust_least_squares
from twinplate.core.geometry import X, translation
from twinplate.core.motion.camera import evenly_spread
from twinplate.core.motion.tracks import Tracks, groups

MotionModel = Literal["translation", "similarity", "affine", "perspective"]
TERM_COUNTS: dict[MotionModel, int] = {"translation": 2, "similarity": 4, "affine": 6, "perspective": 8}
"""Each model takes the first so many of: shift (two), zoom, turn, stretch, shear and keystone (two)."""
_PointPairs = tuple[np.ndarray, np.ndarray]
"""(N, 2) positions in one frame, and the same in the next."""


class MotionFitting(NamedTuple):
    fewest_tracks: tuple[int, ...] = (3, 6, 12, 24)
    """For each model, from the simplest: enough to outvote a bad track."""
    needed_gains: tuple[float, ...] = (1, 0.97, 0.65, 0.65)
    """Each model must cut the miss of a simpler one to this share, or it would only be following limbs."""
    trial_steps: int = 12
    """The models are compared on so many steps, spread over the shot."""
    most_tracks: int = 300
    """In one step. More add time and no accuracy."""
    enough_in_left: int = 24
    """The right eye's tracks count only where the left eye has fewer, since their disparity adds noise."""
    stiffness: tuple[float, ...] = (1e-6, 1e-6, 1, 1, 2, 2, 2, 2)
    """How firmly each term is held at rest, in tracks' worth. Errors in the later ones pile up, and limbs feed them."""
    usual_noise: float = 0.2
    """The median miss, in pixels, at which that holds. It grows with the square of the miss."""
    most_firmness: float = 10
    """Up to so many times the usual noise, so that real turns and zooms still get through."""
    loose_stiffness: float = 1e-3
    """The share of the stiffness in the first fit, which measures the noise."""
    loose_rounds: int = 5
    """Of reweighting in that fit, by when outliers have lost their say."""
    tolerance: float = 0.1
    """Pixels that no track is blamed for."""
    leniency: float = 2
    """A track counts half if it misses by so many times the median."""
    least_radius: float = 4.0
    """Pixels. A tighter group is measured as if it were this wide, or its noise would read as zoom and turn."""
    dwindled: float = 1 / 8
    """A frame with less than this share of the tracks of one nearby has only those that an occluder drags along."""
    dwindling_reach: int = 12
    """Frames that count as nearby, for that."""
    pace_reach: int = 8
    """An object's pace at the edge of a gap is the median over the frames nearer than this."""
    disparity_radius: int = 2
    """Frames on each side over which disparity is averaged, since depth changes slowly."""


TUNING = MotionFitting()

_FEWEST_TRACKS = dict(zip(TERM_COUNTS, TUNING.fewest_tracks, strict=True))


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
        """The 3x3 map from the plane to one picture's pixels."""
        views, frames = self.poses.shape[:2]
        index = min(max(frame - self.first, 0), frames - 1)
        return self.poses[min(int(view), views - 1), index]

    def between(self, start: tuple[int, int], end: tuple[int, int]) -> np.ndarray:
        """The 3x3 map from one (view, frame) to another."""
        return self.pose(*end) @ np.linalg.inv(self.pose(*start))


class Fit(NamedTuple):
    motion: Motion
    model: MotionModel
    errors: np.ndarray
    """Per frame, the median miss of the tracks in pixels; NaN where they were too few and the motion is bridged."""


def _models_for(track_count: float) -> list[MotionModel]:
    """Those that so many tracks can bear, from the simplest. Any can bear a shift."""
    return [model for model, fewest in _FEWEST_TRACKS.items() if fewest <= track_count] or ["translation"]


def design_of(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """(2, terms, N): what each term adds to the x and the y of each move."""
    x, y = before.T
    u, v = after.T
    one = np.ones_like(x)
    zero = np.zeros_like(x)
    return np.array([[one, zero, x, -y, x, y, -x * u, -y * u], [zero, one, y, x, -y, x, -x * v, -y * v]])


def matrix_of(terms: np.ndarray) -> np.ndarray:
    """The 3x3 map that eight terms describe."""
    right, down, zoom, turn, stretch, shear, *keystone = terms
    return np.array(
        [[1 + zoom + stretch, shear - turn, right], [shear + turn, 1 + zoom - stretch, down], [*keystone, 1]]
    )


def fit_step(before: np.ndarray, after: np.ndarray, model: MotionModel) -> tuple[np.ndarray, float]:
    """A robust 3x3 map between (N, 2) positions, and its median miss in pixels. With few, a simpler model stands in."""
    affordable = max(TERM_COUNTS[one] for one in _models_for(len(before)))
    count = min(affordable, TERM_COUNTS[model])
    centre = before.mean(axis=0)
    spread = float(np.sqrt(((before - centre) ** 2).sum(axis=1).mean()))
    radius = max(spread, TUNING.least_radius)
    design = design_of((before - centre) / radius, (after - centre) / radius)[:, :count].transpose(2, 0, 1)
    moves = after - before
    fit = partial(robust_least_squares, design, moves, tolerance=TUNING.tolerance, leniency=TUNING.leniency)
    stiffness = np.array(TUNING.stiffness[:count])
    terms = np.zeros(len(TUNING.stiffness))
    terms[: TERM_COUNTS["translation"]] = np.median(moves, axis=0)
    loose = fit(start=terms[:count], stiffness=TUNING.loose_stiffness * stiffness + 1e-9, rounds=TUNING.loose_rounds)
    # Only now does the miss say how noisy the tracks are, and not how poor the first guess was.
    firmness = min(loose.noise / TUNING.usual_noise, TUNING.most_firmness) ** 2
    terms[:count] = fit(start=loose.terms, stiffness=firmness * stiffness + 1e-9, rounds=1).terms
    from_local = translation(*centre) @ np.diag([radius, radius, 1])
    return from_local @ matrix_of(terms / radius) @ np.linalg.inv(from_local), loose.noise


def _supported_model(steps: list[_PointPairs]) -> MotionModel:
    """The richest model that explains plainly more than the simpler ones."""
    steps = steps[:: len(steps) // TUNING.trial_steps + 1]
    usual_count = np.median([len(before) for before, _ in steps])
    best: MotionModel = "translation"
    least_miss = np.inf
    for model, gain in zip(_models_for(usual_count), TUNING.needed_gains, strict=False):
        fits = [fit_step(before, after, model) for before, after in steps]
        miss = float(np.mean([noise for _, noise in fits]))
        if miss < gain * least_miss - 1e-4:
            best = model
            least_miss = miss
    return best


def _bridged(known: dict[int, np.ndarray], frames: range) -> np.ndarray:
    """(frames, n) from (n,) values at some frames: linear across gaps, and held beyond the ends."""
    columns = np.array(list(known.values())).T
    return np.column_stack([np.interp(frames, list(known), column) for column in columns])


def _camera_shift(everything: Tracks | None, frame: int) -> np.ndarray:
    if not everything:
        return np.zeros(2)
    _, points = everything.at(0, frame)
    points = points[everything.age[points] > 0]
    if not len(points):
        return np.zeros(2)
    points = points[evenly_spread(everything.xy[points])]
    return np.median(everything.xy[points] - everything.xy[points - 1], axis=0)


def _coasting(shifts: dict[int, np.ndarray], everything: Tracks | None, frames: range) -> dict[int, np.ndarray]:
    """Steps for the frames without enough tracks: the camera's own, plus the object's pace on either side."""

    def pace_at(edge: int) -> np.ndarray:
        nearby = (frame for frame in shifts if abs(frame - edge) < TUNING.pace_reach)
        return np.median([shifts[frame] - _camera_shift(everything, frame) for frame in nearby], axis=0)

    gaps = [frame for frame in frames[1:] if frame not in shifts]
    edges = {frame + side for frame in gaps for side in (-1, 1)} & shifts.keys()
    paces = _bridged({edge: pace_at(edge) for edge in sorted(edges)}, frames) if edges else np.zeros((len(frames), 2))
    return {frame: translation(*(paces[frames.index(frame)] + _camera_shift(everything, frame))) for frame in gaps}


def _steps_in_left_eye(tracks: Tracks, frames: range) -> dict[int, _PointPairs]:
    """Into each frame that has enough tracks. The right eye's are moved to where the left eye would see them."""
    in_right = tracks.view[tracks.owner].astype(bool)
    moved = np.flatnonzero((tracks.age > 0) & np.isin(tracks.frame, frames[1:]))
    counts = np.bincount(tracks.frame[moved] - frames[0], minlength=len(frames))
    reach = TUNING.dwindling_reach
    most_nearby = sliding_window_view(np.pad(counts, reach), 2 * reach + 1).max(axis=1)
    dwindled = counts < TUNING.dwindled * most_nearby
    steps = {}
    for frame, members in groups(tracks.frame[moved]).items():
        here = moved[members]
        in_left = here[~in_right[here]]
        if len(in_left) >= TUNING.enough_in_left:
            here = in_left
        here = here[:: len(here) // TUNING.most_tracks + 1]
        if len(here) >= min(_FEWEST_TRACKS["translation"], len(tracks)) and not dwindled[frames.index(frame)]:
            to_left = np.zeros((len(here), 2))
            to_left[:, X] = in_right[here] * tracks.disparity[here]
            steps[frame] = tracks.xy[here - 1] + to_left, tracks.xy[here] + to_left
    return steps


def _smooth_disparity(tracks: Tracks, frames: range) -> np.ndarray:
    """Per frame, the pixels from the left eye's copy to the right eye's."""
    rightward = tracks.rightward_disparity.astype(float)
    medians = {frame: np.median(rightward[here], keepdims=True) for frame, here in groups(tracks.frame).items()}
    padded = np.pad(_bridged(medians, frames).ravel(), TUNING.disparity_radius, "reflect", reflect_type="odd")
    taps = 2 * TUNING.disparity_radius + 1
    return np.convolve(padded, np.ones(taps) / taps, "valid")


def fit_motion(tracks: Tracks, frames: range, everything: Tracks | None = None) -> Fit:
    """Chain the steps of some tracks of both eyes. All of the shot's tracks tell how the camera moved in any gap."""
    pairs = _steps_in_left_eye(tracks, frames)
    errors = np.full(len(frames), np.nan)
    if not pairs:
        return Fit(Motion.fixed(), "translation", errors)
    model = _supported_model(list(pairs.values()))
    shifts = {frame: np.median(after - before, axis=0) for frame, (before, after) in pairs.items()}
    steps = _coasting(shifts, everything, frames)
    for frame, (before, after) in pairs.items():
        steps[frame], errors[frames.index(frame)] = fit_step(before, after, model)
    errors[0] = errors[1]  # No step leads into the first frame.
    left = [np.eye(3)]
    for frame in frames[1:]:
        left.append(steps[frame] @ left[-1])
    disparities = _smooth_disparity(tracks, frames)
    right = [translation(disparity, 0) @ pose for disparity, pose in zip(disparities, left, strict=True)]
    return Fit(Motion(frames[0], np.array([left, right])), model, errors)
