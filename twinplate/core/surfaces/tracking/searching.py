"""Finding a reference in a picture, from a guess that may be too far off to be refined."""

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import cv2
import numpy as np

from twinplate.core.fill.matching import blurred
from twinplate.core.geometry import Box, scaling, transform, translation
from twinplate.core.motion import features
from twinplate.core.surfaces.quads import is_in_front
from twinplate.core.surfaces.tracking.alignment import Alignment, aligned
from twinplate.core.surfaces.tracking.references import GreyPyramid, SurfaceReference


class Searching(NamedTuple):
    """Lengths are in pixels of the coarsest level, on which a shape is about thirty across."""

    reach: tuple[int, int] = (24, 24)
    """How far a surface may be from the guess, across and down."""
    wide_reach: tuple[int, int] = (90, 60)
    """The same on a second try, as on the first step from a key, when the pace is not known."""
    eye_reach: tuple[int, int] = (120, 4)
    """The same for the other eye."""
    eye_shears: tuple[float, ...] = (0, -0.3, 0.3)
    """Between the eyes, the ground leans by their distance over their height."""
    eye_peaks: int = 3
    """So many places are tried along the row, since planks and bricks repeat."""
    zooms: tuple[float, ...] = (1, 0.8, 1.25, 1.55)
    """The sizes of that second try. Refining bridges the gaps between them."""
    texture_size: float = 3
    """Anything broader may be light."""
    faint_texture: float = 3 / 255
    """Anything fainter may be grain."""
    same_place: float = 1.5
    """Two starts nearer than this would end alike."""
    loyalty: float = 0.03
    """A start must agree by so much more to displace an earlier one."""
    beyond_doubt: float = 0.9
    """After a start that agrees so well, no other is tried."""
    feature_pixels: int = 500_000
    """Features are sought in a picture reduced to this."""


TUNING = Searching()


def _texture(grey: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Without its light, and with its contrast evened, so that no shadow or bright passer-by outweighs the rest."""
    detail = known * (grey - blurred(grey, TUNING.texture_size))
    return detail / np.sqrt(blurred(detail**2, TUNING.texture_size) + TUNING.faint_texture**2)


def _peaks(
    reference: SurfaceReference, sight: GreyPyramid, guess: np.ndarray, reach: tuple[int, int], count: int = 1
) -> Iterator[np.ndarray]:
    """The guess, shifted to where the shape correlates best, and to where it does with its surround."""
    level = reference.levels[-1]
    across, down = reach
    width, height = level.size
    to_wide = guess @ level.to_plane @ translation(-across, -down)
    wide, known = sight.on(to_wide, (width + 2 * across, height + 2 * down))
    if not known.any():
        return
    wide = _texture(wide, known)
    wanted = _texture(level.grey, level.known)
    whole = Box.of(level.size)
    shape = Box.around(transform(np.linalg.inv(level.to_plane), reference.outline)).grown(2) & whole
    for box in (whole,) if shape.empty else (shape, whole):
        around = wide[box.y0 : box.y1 + 2 * down, box.x0 : box.x1 + 2 * across]
        scores = cv2.matchTemplate(around, wanted[box.slices], cv2.TM_CCOEFF_NORMED)
        for _ in range(count):
            _, _, _, (x, y) = cv2.minMaxLoc(scores)
            cv2.circle(scores, (x, y), 3, -1, cv2.FILLED)
            yield to_wide @ translation(x, y) @ np.linalg.inv(level.to_plane)


def _about_middle(reference: SurfaceReference, matrix: list[list[float]]) -> np.ndarray:
    """The 3x3 map of the plane that amounts to a 2x2 one about the shape's middle in the reference's picture."""
    to_middle = translation(*-transform(reference.pose, reference.outline).mean(axis=0)) @ reference.pose
    change = np.eye(3)
    change[:2, :2] = matrix
    return np.linalg.inv(to_middle) @ change @ to_middle


def starts_near(reference: SurfaceReference, sight: GreyPyramid, guess: np.ndarray) -> Iterator[np.ndarray]:
    yield guess
    yield from _peaks(reference, sight, guess, TUNING.reach)


def starts_farther(
    reference: SurfaceReference, sight: GreyPyramid, guess: np.ndarray, *, may_zoom: bool
) -> Iterator[np.ndarray]:
    for zoom in TUNING.zooms if may_zoom else (1,):
        zoomed = guess @ _about_middle(reference, [[zoom, 0], [0, zoom]])
        yield from _peaks(reference, sight, zoomed, TUNING.wide_reach)


def starts_in_other_eye(reference: SurfaceReference, sight: GreyPyramid) -> Iterator[np.ndarray]:
    for shear in TUNING.eye_shears:
        leaning = reference.pose @ _about_middle(reference, [[1, shear], [0, 1]])
        yield from _peaks(reference, sight, leaning, TUNING.eye_reach, TUNING.eye_peaks)


def starts_anywhere(reference: SurfaceReference, sight: GreyPyramid) -> Iterator[np.ndarray]:
    """By SIFT features, which need no guess."""
    level = reference.levels[0]
    step = max(math.sqrt(sight.grey.size / TUNING.feature_pixels), 1)
    small = cv2.resize(sight.grey, None, fx=1 / step, fy=1 / step, interpolation=cv2.INTER_AREA)
    wanted = features.detect(cv2.convertScaleAbs(level.grey, alpha=255), level.known > 0)
    plane = features.plane_between(*features.matches(wanted, features.detect(small)))
    if plane is not None and abs(np.linalg.det(plane)) > 1e-6:
        yield scaling(step) @ plane @ np.linalg.inv(level.to_plane)


def best_of(
    reference: SurfaceReference,
    sight: GreyPyramid,
    starts: Iterable[np.ndarray],
    terms: int,
    support: np.ndarray | None = None,
) -> Alignment | None:
    """Each start is refined on the coarsest level, and the one that agrees best on the others."""
    coarsest = len(reference.levels) - 1
    from_plane = np.linalg.inv(reference.levels[coarsest].to_plane)
    tried: list[np.ndarray] = []
    best = None

    def is_new(pose: np.ndarray) -> bool:
        here = transform(from_plane, reference.outline)
        others = (transform(from_plane @ np.linalg.inv(pose) @ other, reference.outline) for other in tried)
        return all(np.abs(there - here).max() > TUNING.same_place for there in others)

    for start in starts:
        if is_in_front(start, reference.outline) and is_new(start):
            rough = Alignment(start, np.zeros((2, 2)))
            found = aligned(reference, sight, rough, terms, support, range(coarsest, coarsest + 1))
            tried += [start, found.pose]
            if not best or found.agreement > best.agreement + TUNING.loyalty:
                best = found
            if best.agreement > TUNING.beyond_doubt:
                break
    return best and aligned(reference, sight, best, terms, support, range(coarsest))
