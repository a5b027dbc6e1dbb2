"""Other things that move near an object, and that it must not take for its own when they meet."""

from typing import NamedTuple

import cv2
import numpy as np

from twinplate.core.geometry import dilated, square
from twinplate.core.roto.backdrop import Departures
from twinplate.core.roto.cues import pieces_of, touching


class Rivalry(NamedTuple):
    """Pixels are those of a crop. A size is the root of the object's area."""

    departure: float = 3
    """A pixel has changed if it departs from other frames by so many times what is usual."""
    surely_changed: float = 0.15
    """The share of a rival that must differ from all of them. A place that something has just left matches some."""
    clearance: int = 2
    """Pixels around the object that are nobody's, since its edge is unsure."""
    apart: float = 0.08
    """Sizes. What lies nearer than this may be a limb."""
    least_area: float = 0.06
    """A piece with less than this share of the object's area may be a foot."""
    growth: int = 3
    """Pixels by which a rival may spread in a frame: enough to make up for the flow, and too few to swallow a limb."""
    swollen: float = 1.3
    """A shape that is in pieces, with so many times the usual area, has taken in someone else."""
    far_apart: float = 0.6
    """Sizes. So has one whose pieces lie so far apart, whatever its area, since few things that hide it are so wide."""
    least_share: float = 0.3
    """Of the usual area. A smaller piece cannot be the object by itself."""
    levels: int = 8
    """Of each colour, in a palette."""


TUNING = Rivalry()


def around(
    shape: np.ndarray, whole: np.ndarray, from_all: Departures, openness: np.ndarray, known: np.ndarray
) -> np.ndarray:
    """True on what moves apart from an object, and on what was `known` to, however near it has come.

    `shape` is what shows of the object, and `whole` is where the rest may come out. Both are boolean.
    """
    area = shape.sum()
    changed = np.isfinite(from_all.usual) & (from_all.usual > TUNING.departure) & (openness < 1 / 2)
    changed = cv2.morphologyEx(changed.view(np.uint8), cv2.MORPH_OPEN, square(1)) > 0
    changed &= ~dilated(shape, TUNING.clearance)
    near = dilated(shape | whole, TUNING.clearance + 1 + round(TUNING.apart * area**0.5))
    pieces, areas = pieces_of(changed & ~touching(changed, near), gap=0)
    sure_areas = np.bincount(pieces[from_all.least > TUNING.departure], minlength=len(areas))
    is_rival = (areas > TUNING.least_area * area) & (sure_areas > TUNING.surely_changed * areas)
    return is_rival[pieces] | (changed & dilated(known, TUNING.growth))


def palette(rgb: np.ndarray, shape: np.ndarray) -> np.ndarray:
    """The colours of the top of a boolean shape, and of its bottom. The dot product of two is 1 if they are alike."""
    rows, _ = np.nonzero(shape)
    levels = rgb[shape] // (256 // TUNING.levels)
    bins = (2, *[TUNING.levels] * 3)
    counts = np.bincount(np.ravel_multi_index((rows > rows.mean(), *levels.T), bins), minlength=np.prod(bins))
    return np.sqrt(counts / counts.sum())


def own_piece(shape: np.ndarray, rgb: np.ndarray, usual_area: float, key_palette: np.ndarray) -> np.ndarray | None:
    """If a boolean shape has come apart, the piece that is most like the key."""
    apart = TUNING.apart if shape.sum() > TUNING.swollen * usual_area else TUNING.far_apart
    pieces, areas = pieces_of(shape, gap=apart * usual_area**0.5 / 2)
    large = [pieces == index for index in np.flatnonzero(areas > TUNING.least_share * usual_area)]
    if len(large) < 2:
        return None
    return max(large, key=lambda piece: palette(rgb, piece) @ key_palette)
