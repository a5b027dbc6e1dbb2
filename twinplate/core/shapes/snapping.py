"""Finding the edge of the picture that a shape's points lie near, and keeping to it from frame to frame."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.ndimage import gaussian_filter1d

from twinplate.core.geometry import Box
from twinplate.core.media.coded import Pixels
from twinplate.core.media.pixels import Tone, colour_of, to_float


class Snapping(NamedTuple):
    reach: int = 12
    """Pixels to either side of a point in which its edge is sought."""
    step: float = 0.25
    along: int = 2
    """Pixels each way along the outline that are averaged, against grain."""
    blur: float = 1.0
    """Pixels across it."""
    nearness: float = 4.0
    """An edge so many pixels away must be four times as strong to be preferred, or silhouettes lose to highlights."""
    faintest: float = 0.01
    """A slope of this much of white for each pixel. A point with no stronger edge near it stays where it is."""
    side: int = 4
    """Pixels on one side of an edge whose colours it is known by."""
    usual_change: float = 0.06
    """Of white. Colours that change by so much count as much against a place as having no edge there."""
    jump: float = 3.0
    """And so does moving by so many pixels between two frames, against what the keys give."""
    neighbours: float = 0.5
    """The say of the point on either side, if it faces the same way. Alone, a point strays to whatever passes."""


TUNING = Snapping()
_OFFSETS = np.arange(-TUNING.reach, TUNING.reach + TUNING.step, TUNING.step)
_MIDDLE = len(_OFFSETS) // 2


def profiles_across(picture: Pixels, tone: Tone, points: np.ndarray, normals: np.ndarray) -> np.ndarray:
    """(points, offsets, channels): a picture's colours along a unit normal through each of (N, 2) points."""
    frame = Box.of(picture.shape[1::-1])
    box = Box.around(points.clip(0, np.subtract(frame.size, 1))).grown(TUNING.reach + TUNING.along + 1) & frame
    colours = tone.curve(to_float(colour_of(picture[box.slices])))
    lines = points[:, None] - box.origin + _OFFSETS[:, None] * normals[:, None]
    sideways = (normals[:, ::-1] * (1, -1))[:, None]
    samples = [
        cv2.remap(
            colours, (lines + aside * sideways).astype(np.float32), None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE
        )
        for aside in range(-TUNING.along, TUNING.along + 1)
    ]
    return np.mean(samples, axis=0).reshape(len(points), len(_OFFSETS), -1)


def _strengths(profiles: np.ndarray) -> np.ndarray:
    slopes = gaussian_filter1d(profiles, TUNING.blur / TUNING.step, axis=-2, order=1, mode="nearest") / TUNING.step
    return np.sqrt((slopes**2).mean(axis=-1))


def offsets_to_edges(profiles: np.ndarray) -> np.ndarray:
    """For each point, the pixels along its normal to the edge that is both strong and near."""
    strengths = _strengths(profiles)
    peaks = np.zeros(strengths.shape, bool)
    peaks[:, 1:-1] = strengths[:, 1:-1] >= np.maximum(strengths[:, :-2], strengths[:, 2:]).clip(TUNING.faintest)
    scores = peaks * np.sqrt(strengths) / (1 + (_OFFSETS / TUNING.nearness) ** 2)
    return np.where(peaks.any(axis=1), _OFFSETS[scores.argmax(axis=1)], 0)


def _unlikeness(profiles: np.ndarray, keyed: Sequence[int]) -> np.ndarray:
    """(frames, offsets) for one point: how little each place looks as the point's own does on the keys around it.

    One side is enough, since what lies behind an object changes.
    """
    side = round(TUNING.side / TUNING.step)
    shares = np.array([np.interp(range(len(profiles)), keyed, row) for row in np.eye(len(keyed))]).T
    windows = sliding_window_view(np.pad(profiles, ((0, 0), (side, side), (0, 0)), "edge"), 2 * side + 1, axis=1)
    expected = np.tensordot(shares, windows[keyed, _MIDDLE], 1)
    changes = ((windows - expected[:, None]) ** 2).mean(axis=2) / TUNING.usual_change**2
    change = np.minimum(changes[..., :side].mean(axis=-1), changes[..., -side:].mean(axis=-1))
    strengths = _strengths(profiles)
    near = round(TUNING.blur / TUNING.step)
    usual = shares @ strengths[keyed, _MIDDLE - near : _MIDDLE + near + 1].max(axis=1) + TUNING.faintest
    strongest = np.maximum(usual, strengths.max(axis=1))
    return np.log1p(change) - np.sqrt(strengths / strongest[:, None]) * (usual > 2 * TUNING.faintest)[:, None]


def _cheapest_path(costs: np.ndarray, keyed: Sequence[int]) -> np.ndarray:
    """(frames,) offsets through one point's (frames, offsets) costs, which are 0 on the keyed frames."""
    costs = costs.copy()
    costs[keyed] = np.where(_OFFSETS == 0, 0, np.inf)
    jumps = (np.subtract.outer(_OFFSETS, _OFFSETS) / TUNING.jump) ** 2 / 2
    totals = costs[0]
    origins = []
    for cost in costs[1:]:
        origins.append((totals + jumps).argmin(axis=1))
        totals = cost + (totals + jumps).min(axis=1)
    path = [int(totals.argmin())]
    for origin in reversed(origins):
        path.append(int(origin[path[-1]]))
    return _OFFSETS[path[::-1]]


def offsets_between_keys(
    profiles: np.ndarray, normals: np.ndarray, keyed: Sequence[int], *, closed: bool = True
) -> np.ndarray:
    """(frames, points): pixels along their normals that keep a shape's points on the edges of its keyed frames.

    `profiles` are (frames, points, offsets, channels), `normals` are (frames, points, 2), and `keyed` are places
    among those frames, in order.
    """
    own = np.stack([_unlikeness(one, keyed) for one in profiles.swapaxes(0, 1)], axis=1)
    places = np.pad(np.arange(own.shape[1]), 1, "wrap" if closed else "edge")
    costs = own.copy()
    weights = np.ones_like(own)
    for beside in (places[:-2], places[2:]):
        say = TUNING.neighbours * (normals * normals[:, beside]).sum(axis=-1, keepdims=True).clip(0)
        costs += say * own[:, beside]
        weights += say
    return np.column_stack([_cheapest_path(one, keyed) for one in (costs / weights).swapaxes(0, 1)])
