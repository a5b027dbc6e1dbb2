"""The depth of what a hole hides, found where the pictures that do show it agree: a plane sweep.

The depths that are tried lie around the disparity that was completed from the hole's edge, so they slope as it does.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from twinplate.core.extent import ViewFrame
from twinplate.core.fill.auto.routes.rig import move, path, to_other_eye
from twinplate.core.fill.auto.routes.visibility import Matches, occluder
from twinplate.core.fill.matching import blurred
from twinplate.core.fill.pixels.analysis_window import AnalysisWindow
from twinplate.core.fill.pixels.membrane import spread
from twinplate.core.fill.plates import Plates
from twinplate.core.fill.sources import source
from twinplate.core.geometry import Box, coverage, transform
from twinplate.core.kernels import kernel


class Sweep(NamedTuple):
    spacing: int
    """Depth is found at one pixel in so many each way."""
    blur: float
    """Of those pixels, over which costs are pooled."""
    reach: float
    """How far it is sought from the guess, as a share of the scene's range of disparity."""
    departure_cost: float
    """For each of the steps by which a trial leaves the guess."""


class Sweeping(NamedTuple):
    """Costs are in 8-bit levels."""

    hidden: Sweep = Sweep(spacing=2, blur=2.6, reach=0.7, departure_cost=0.4)
    """Cautious, since wrong depths can lead to pictures that agree."""
    in_view: Sweep = Sweep(spacing=1, blur=1.6, reach=1, departure_cost=0.3)
    """Fine and bold, since they must agree with the pixel itself."""
    guess_blur: float = 3
    """Pixels of a window. The guess's own ripples would be a poor slope to sweep along."""
    trials: int = 6
    """Depths on either side of the guess."""
    crowding: float = 3
    """They span so many steps each way, and each step is e times as long as the last. The guess is rarely far off."""
    own_frames: tuple[int, ...] = (1, 2, 3, 4, 6, 8, 11, 15, 20)
    """The distances at which this eye is looked at. They spread out, so that a late view still has a wide base."""
    other_frames: tuple[int, ...] = (1, 3, 6, 10)
    looks: int = 3
    """A point is compared in the nearest so many pictures that show it."""
    worst: float = 40
    """All larger differences are something else that was passing."""
    unseen_cost: float = 6
    """What a depth costs if no two pictures show it."""
    softness: float = 0.7
    """Trials whose costs differ by less are averaged, which finds the depths between them."""
    sure_doubt: float = 0.2
    """A depth whose likely trials have this variance, in steps, is held half as firmly against its neighbours."""


TUNING = Sweeping()

_FIRST, _LOOKS, _COST = range(3)
"""What is tallied for each trial: the first grey that was seen, how many were, and by how much they differed."""


@kernel
def _look(
    points: np.ndarray,
    offsets: np.ndarray,
    to_view: np.ndarray,
    grey: np.ndarray,
    hidden: np.ndarray,
    most: int,
    worst: float,
    tally: np.ndarray,
) -> None:
    """Add one picture to the (N, trials, 3) tally of (N, 3) points, each with its disparity offset by every trial."""
    height, width = grey.shape
    for n in range(len(points)):
        x, y, disparity = points[n, 0], points[n, 1], points[n, 2]
        across = to_view[0, 0] * x + to_view[0, 1] * y + to_view[0, 2] * disparity + to_view[0, 3]
        down = to_view[1, 0] * x + to_view[1, 1] * y + to_view[1, 2] * disparity + to_view[1, 3]
        depth = to_view[3, 0] * x + to_view[3, 1] * y + to_view[3, 2] * disparity + to_view[3, 3]
        for trial in range(len(offsets)):
            if tally[n, trial, _LOOKS] == most:
                continue
            offset = offsets[trial]
            scale = 1 / (depth + to_view[3, 2] * offset)
            u = scale * (across + to_view[0, 2] * offset)
            v = scale * (down + to_view[1, 2] * offset)
            if not (scale > 0 and 0 <= u < width - 1 and 0 <= v < height - 1):
                continue
            column, row = int(u), int(v)
            if hidden[row, column]:
                continue
            above = grey[row, column] * (column + 1 - u) + grey[row, column + 1] * (u - column)
            below = grey[row + 1, column] * (column + 1 - u) + grey[row + 1, column + 1] * (u - column)
            seen = above + (below - above) * (v - row)
            if tally[n, trial, _LOOKS]:
                tally[n, trial, _COST] += min(abs(seen - tally[n, trial, _FIRST]), worst)
            else:
                tally[n, trial, _FIRST] = seen
            tally[n, trial, _LOOKS] += 1


def _views(plates: Plates, at: ViewFrame) -> list[tuple[ViewFrame, np.ndarray]]:
    """The pictures to look at, the nearest first, each with the map into it."""
    [other] = plates.extent.other_eyes(at)

    def found() -> Iterator[tuple[ViewFrame, np.ndarray]]:
        yield at, np.eye(4)
        yield other, to_other_eye(plates, at)
        for way in (1, -1):
            for frame, maps in path(plates, at, way):
                for view, distances in ((at.view, TUNING.own_frames), (other.view, TUNING.other_frames)):
                    if abs(frame - at.frame) in distances:
                        yield ViewFrame(view, frame), maps[view]

    return sorted(found(), key=lambda view: abs(view[0].frame - at.frame))


def _tally(plates: Plates, at: ViewFrame, points: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    tally = np.zeros((len(points), len(offsets), 3), np.float32)
    low = np.add(points.min(axis=0), (0, 0, offsets[0]))
    high = np.add(points.max(axis=0), (0, 0, offsets[-1]))
    corners = np.where(np.indices((2, 2, 2)).reshape(3, -1).T, low, high)
    frame = plates.extent.box
    for there, to_view in _views(plates, at):
        is_ahead = (corners @ to_view[-1, :-1] + to_view[-1, -1] > 0).all()
        box = Box.around(transform(to_view, corners)[:, :2]).grown(1) & frame if is_ahead else frame
        if box.empty:
            continue
        to_box = to_view - np.outer((*box.origin, 0, 0), to_view[-1])
        grey = plates.tone.grey(source(plates, there).pixels[box.slices])
        _look(points, offsets, to_box, grey, coverage(occluder(plates, there), box), TUNING.looks, TUNING.worst, tally)
    return tally


def _swept(plates: Plates, at: ViewFrame, box: Box, guess: np.ndarray, sweep: Sweep) -> np.ndarray | None:
    """The disparity at every pixel of a box, from a guess there."""
    if not (step := move(plates, at, 1) or move(plates, at, -1)):
        return None
    window = AnalysisWindow.over(box, min(sweep.spacing * AnalysisWindow.over(box).step, *box.size))
    guess = blurred(window.reduced(guess), TUNING.guess_blur)
    points = np.dstack([window.grid(), guess]).reshape(-1, 3)
    ranks = np.linspace(-TUNING.crowding, TUNING.crowding, 2 * TUNING.trials + 1, dtype=np.float32)
    offsets = np.sinh(ranks) * np.float32(sweep.reach * step.depth_range / np.sinh(TUNING.crowding))
    tally = _tally(plates, at, points, offsets).reshape(*window.shape, len(offsets), 3)
    comparisons = blurred(np.maximum(tally[..., _LOOKS] - 1, 0), sweep.blur)
    costs = (blurred(tally[..., _COST].copy(), sweep.blur) + TUNING.unseen_cost) / (comparisons + 1)
    costs += sweep.departure_cost * np.abs(ranks)
    likelihood = np.exp((costs.min(axis=2, keepdims=True) - costs) / TUNING.softness)
    likelihood /= likelihood.sum(axis=2, keepdims=True)
    doubt = likelihood @ ranks**2 - (likelihood @ ranks) ** 2
    departure = spread((likelihood @ offsets)[..., None], TUNING.sure_doubt / (TUNING.sure_doubt + doubt))
    return window.enlarged(guess + departure[..., 0], box)


def _completed(across: Matches) -> np.ndarray:
    return across.places[..., 0] - across.box.grid()[..., 0]


def hidden_disparity(plates: Plates, at: ViewFrame, across: Matches) -> np.ndarray | None:
    """At every pixel that has a rough match in the other eye. None unless the rig moves."""
    return _swept(plates, at, across.box, _completed(across), TUNING.hidden)


def disparity_from_other_eye(plates: Plates, at: ViewFrame, across: Matches) -> np.ndarray | None:
    """The same, for a hole that the other eye shows whole.

    Many things lie along one ray into a hole, and pictures agree on any of them. From a pixel in view, only one does.
    """
    box = across.box
    [other] = plates.extent.other_eyes(at)
    there = Box.around(across.places.reshape(-1, 2))._replace(y0=box.y0, y1=box.y1) & plates.extent.box
    by_row = -np.median(_completed(across), axis=1, keepdims=True)
    if there.empty or (found := _swept(plates, other, there, by_row.repeat(there.size[0], 1), TUNING.in_view)) is None:
        return None
    rows, columns = np.indices(there.shape)
    columns = np.rint(columns + found).astype(int) + there.x0 - box.x0
    inside = (columns >= 0) & (columns < box.size[0])
    nearer = 1 if at.view == plates.extent.views[0] else -1  # The sign of the other eye's disparity, close by.
    nearness = np.full(box.shape, -np.inf, np.float32)
    np.maximum.at(nearness, (rows[inside], columns[inside]), nearer * found[inside])
    reached = np.isfinite(nearness)
    return -nearer * spread(np.where(reached, nearness, 0)[..., None], reached)[..., 0]
