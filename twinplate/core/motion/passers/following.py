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


def followed(
    scenery: Scenery, start: ViewFrame, passer: Sighting, way: int, velocity: np.ndarray | None = None
) -> Iterator[Step]:
    """Into each further frame, up to a cut."""
    own = passer.matte.box
    points = cv2.findNonZero(passer.matte.alpha).reshape(-1, 2)
    points = points[:: len(points) // TUNING.most_points + 1].copy()
    colours = _view(scenery, start, own)[0][points[:, 1], points[:, 0]]
    place = passer.centre
    maps = itertools.chain([(start, np.eye(3))], ground_maps(scenery, start, way))
    for (_, before), (at, after) in itertools.pairwise(maps):
        reach = TUNING.first_reach if velocity is None else TUNING.reach
        expected = transform(after @ np.linalg.pinv(before), place) + (0 if velocity is None else velocity)
        rounded = np.rint(expected - passer.centre).astype(int)
        rgb, kinds = _view(scenery, at, own.moved(*rounded.tolist()).grown(reach))
        tallies = _tallies(points, colours, rgb, kinds, 2 * reach + 1) / len(points)
        shares, likeness = np.moveaxis(tallies, -1, 0)
        surprises = Box.of((1, 1)).grown(reach).grid() + (passer.centre + rounded - expected)
        worth = likeness[..., _GROUND] + likeness[..., _SIGHTED]
        worth += shares @ (TUNING.on_ground, TUNING.on_sighting, TUNING.out_of_sight)
        worth -= TUNING.stiffness * (surprises**2).sum(axis=2) / reach**2
        best = np.unravel_index(worth.argmax(), worth.shape)
        recognised = float(likeness[best][_SIGHTED])
        if recognised < TUNING.glimpse:  # Otherwise it would be kept out of sight, wherever that takes it.
            best, recognised = (reach, reach), 0
        surprise = surprises[best]
        moved = surprise if velocity is None else velocity + surprise
        if velocity is None:
            velocity = surprise
        else:
            velocity = velocity + TUNING.learning * min(recognised / TUNING.plainly_seen, 1) * surprise
        place = expected + surprise
        x, y = np.rint(place - passer.centre).astype(int).tolist()
        yield Step(at, (x, y), moved, 1 - float(shares[best][_UNSEEN]), recognised)
