"""Following a passer behind a mask: by whatever of it shows, and otherwise at the speed that it had."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from twinplate.core.extent import ViewFrame
from twinplate.core.geometry import Box, Matte, coverage, reframe, transform
from twinplate.core.kernels import kernel
from twinplate.core.motion.passers.scenery import Scenery, ground_maps
from twinplate.core.motion.passers.sightings import Sighting, sightings


class Following(NamedTuple):
    most_points: int = 400
    """Of a passer's pixels, by which it is sought."""
    first_reach: int = 24
    """Pixels from where the ground would take it, within which it is sought while its speed is not known."""
    reach: int = 12
    """And from where its speed would take it."""
    other_colour: float = 80
    """In levels. A pixel that differs by so much is something else."""
    on_sighting: float = 0.5
    """Added to a point's worth, which its colour puts between 0 and 1, where it lands on what is not ground."""
    on_ground: float = -0.8
    """And where it lands on ground."""
    out_of_sight: float = 0.4
    """A point's worth where it cannot be seen."""
    stiffness: float = 0.6
    """What it costs, in mean worth, to stray by the whole reach."""
    learning: float = 0.25
    """The share of each surprise that goes into its speed."""
    glimpse: float = 0.08
    """With a smaller share of it recognised, it is not seen at all, and keeps its course."""
    plainly_seen: float = 0.3
    """With less of it recognised, a surprise counts for less."""


TUNING = Following()

_GROUND, _SIGHTED, _UNSEEN = range(3)


class Step(NamedTuple):
    """Where a passer has got to in one picture."""

    at: ViewFrame
    shift: tuple[int, int]
    """From where it was sighted, in pixels."""
    moved: np.ndarray
    """Over the ground, since the last step."""
    in_view: float
    """The share of it that nothing hides."""
    recognised: float
    """The share that has its colour, and is not the ground."""


class _Looks(NamedTuple):
    """Some pixels of a passer, where it was sighted."""

    box: Box
    points: np.ndarray
    """(N, 2), from the box's corner."""
    colours: np.ndarray


class _Match(NamedTuple):
    surprise: np.ndarray
    """How far the passer is from where it was expected."""
    in_view: float
    recognised: float


@kernel
def _tallies(points: np.ndarray, colours: np.ndarray, rgb: np.ndarray, kinds: np.ndarray, side: int) -> np.ndarray:
    """(side, side, kinds, 2): for each shift of (N, 2) points, how many land on each kind, and how alike they are."""
    tallies = np.zeros((side, side, 3, 2), np.float32)
    for n in range(len(points)):
        for down in range(side):
            for across in range(side):
                x, y = points[n, 0] + across, points[n, 1] + down
                difference = 0.0
                for c in range(3):
                    difference = max(difference, abs(float(rgb[y, x, c]) - float(colours[n, c])))
                tallies[down, across, kinds[y, x], 0] += 1
                tallies[down, across, kinds[y, x], 1] += max(1 - difference / TUNING.other_colour, 0)
    return tallies


def _view(scenery: Scenery, at: ViewFrame, box: Box) -> tuple[np.ndarray, np.ndarray]:
    """The colours of a box, which may reach past the frame, and the kind of each pixel."""
    inside = box & scenery.extent.box
    if inside.empty:
        return np.zeros((*box.shape, 3), np.uint8), np.full(box.shape, _UNSEEN, np.uint8)
    kinds = np.full(inside.shape, _GROUND, np.uint8)
    near = (one.matte for one in sightings(scenery, at) if not (one.matte.box & inside).empty)
    kinds[coverage(Matte.union(near), inside) > 0] = _SIGHTED
    kinds[coverage(scenery.hidden(at), inside) > 0] = _UNSEEN
    return reframe(cv2.blur(scenery.rgb(at, inside), (3, 3)), inside, box), reframe(kinds, inside, box, _UNSEEN)


def _looks_of(scenery: Scenery, at: ViewFrame, passer: Sighting) -> _Looks:
    points = cv2.findNonZero(passer.matte.alpha).reshape(-1, 2)
    points = points[:: len(points) // TUNING.most_points + 1].copy()
    rgb, _ = _view(scenery, at, passer.matte.box)
    x, y = points.T
    return _Looks(passer.matte.box, points, rgb[y, x])


def _match(scenery: Scenery, at: ViewFrame, looks: _Looks, expected: np.ndarray, reach: int) -> _Match:
    """Within reach of an expected shift."""
    rounded = np.rint(expected).astype(int)
    rgb, kinds = _view(scenery, at, looks.box.moved(*rounded.tolist()).grown(reach))
    tallies = _tallies(looks.points, looks.colours, rgb, kinds, 2 * reach + 1) / len(looks.points)
    shares, likeness = np.moveaxis(tallies, -1, 0)
    surprises = Box.of((1, 1)).grown(reach).grid() + (rounded - expected)
    worth = likeness[..., _GROUND] + likeness[..., _SIGHTED]
    worth += shares @ (TUNING.on_ground, TUNING.on_sighting, TUNING.out_of_sight)
    worth -= TUNING.stiffness * (surprises**2).sum(axis=2) / reach**2
    best = np.unravel_index(worth.argmax(), worth.shape)
    recognised = float(likeness[best][_SIGHTED])
    if recognised < TUNING.glimpse:  # Otherwise it would be kept out of sight, wherever that takes it.
        best = reach, reach
        recognised = 0
    return _Match(surprises[best], 1 - float(shares[best][_UNSEEN]), recognised)


def followed(
    scenery: Scenery, start: ViewFrame, passer: Sighting, way: int, velocity: np.ndarray | None = None
) -> Iterator[Step]:
    """Into each further frame, up to a cut. `velocity` is over the ground, in pixels for each step that way."""
    looks = _looks_of(scenery, start, passer)
    place = centre = passer.matte.centre
    maps = itertools.chain([(start, np.eye(3))], ground_maps(scenery, start, way))
    for (_, before), (at, after) in itertools.pairwise(maps):
        with_ground = transform(after @ np.linalg.pinv(before), place)
        if velocity is None:
            match = _match(scenery, at, looks, with_ground - centre, TUNING.first_reach)
            velocity = moved = match.surprise
        else:
            match = _match(scenery, at, looks, with_ground + velocity - centre, TUNING.reach)
            moved = velocity + match.surprise
            velocity = velocity + TUNING.learning * min(match.recognised / TUNING.plainly_seen, 1) * match.surprise
        place = with_ground + moved
        x, y = np.rint(place - centre).astype(int).tolist()
        yield Step(at, (x, y), moved, match.in_view, match.recognised)
