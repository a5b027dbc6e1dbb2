"""Choosing the frames that show the ground without the subject, and laying each over this one."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from twinplate.core.effects.figures import expected
from twinplate.core.effects.ground import Probes, grey_of, ground_maps, probes_of, refined, underfoot
from twinplate.core.effects.subject import Subjects
from twinplate.core.extent import ViewFrame
from twinplate.core.fitting import robust_least_squares
from twinplate.core.geometry import Box, Matte, coverage, transform, translation, values_at
from twinplate.core.motion.flow import dense_flow

BLACK = 10.0
"""In 8-bit levels, added before ratios are taken, since those of near-blacks are noise."""


class Referring(NamedTuple):
    gaps: tuple[int, ...] = (2, 4, 7, 11, 16, 22, 30, 42, 60)
    """The frames that may be compared. Near ones align best, and far ones see under what moves slowly."""
    most: int = 7
    """References. Their median hides what passes through fewer than half, and a van spoils two or three."""
    fewest: int = 4
    """If fewer are clear, the others make up the number."""
    cleared: float = 0.6
    """A frame is clear once the subject has moved this share of its width over the ground."""
    least_overlap: float = 0.3
    """And is worth comparing for as long as it shows this share of the area."""
    light_samples: int = 800
    """Pixels on which a reference's light is matched."""
    light_stiffness: float = 3
    """In samples' worth: holds that gain even where little is shared."""
    parallax_gain: float = 0.6
    """What stands off the ground is laid by its own flow, where that leaves at most this share of the error."""


TUNING = Referring()


class Reference(NamedTuple):
    at: ViewFrame
    matrix: np.ndarray
    """The ground's map into it."""
    travel: float
    """How far the subject has moved over the ground by then, in its own widths."""

    @property
    def is_clear(self) -> bool:
        return self.travel > TUNING.cleared


def _foot(box: Box) -> np.ndarray:
    return np.array([(box.x0 + box.x1) / 2, box.y1])


def _candidates(inputs: Subjects, subject: str, at: ViewFrame, way: int, own: Box, box: Box) -> Iterator[Reference]:
    """On one side, the nearest first."""
    shot = inputs.extent
    width, height = box.size
    lattice = Box.of((7, 7)).grid().reshape(-1, 2) / 6 * (width - 1, height - 1) + box.origin
    for other, matrix in itertools.islice(ground_maps(inputs, subject, at, way), TUNING.gaps[-1]):
        if abs(other.frame - at.frame) in TUNING.gaps or not shot.has(other.later(way)):
            places = transform(matrix, lattice)
            if ((places >= 0) & (places < shot.box.size)).all(axis=1).mean() < TUNING.least_overlap:
                return
            there = expected(inputs, subject, other)
            travel = np.hypot(*transform(matrix, _foot(own)) - _foot(there.box)) if there else np.inf
            yield Reference(other, matrix, travel / own.size[0])


def references_for(inputs: Subjects, subject: str, at: ViewFrame, own: Box, box: Box) -> list[Reference]:
    """For a box: the nearest clear frames, from both sides in turn; or else the best there are."""
    sides = [_candidates(inputs, subject, at, way, own, box) for way in (-1, 1)]
    clear: list[Reference] = []
    lingering: list[Reference] = []
    for reference in filter(None, itertools.chain.from_iterable(itertools.zip_longest(*sides))):
        (clear if reference.is_clear else lingering).append(reference)
        if len(clear) == TUNING.most:
            break
    lingering.sort(key=lambda reference: -reference.travel)
    return clear + lingering[: max(TUNING.fewest - len(clear), 0)]


def softened(rgb: np.ndarray) -> np.ndarray:
    """So that grain, and slight misalignment, are no change."""
    return cv2.GaussianBlur(rgb, (3, 3), 0)


def warped(picture: np.ndarray, matrix: np.ndarray, box: Box, border: int = cv2.BORDER_REPLICATE) -> np.ndarray:
    """What a picture has where a matrix takes a box's own pixels, counted from its corner."""
    return cv2.warpPerspective(picture, matrix, box.size, None, cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, border)


class OwnCrop(NamedTuple):
    """The box of this frame over which references are laid."""

    box: Box
    picture: np.ndarray
    grey: np.ndarray
    hidden: np.ndarray
    """Where it does not show the background."""
    probes: Probes

    @classmethod
    def of(cls, rgb: np.ndarray, box: Box, hidden: Matte | None, own: Box) -> OwnCrop:
        picture = softened(rgb[box.slices])
        grey = grey_of(picture)
        flags = coverage(hidden, box) > 0
        return cls(box, picture, grey, flags, underfoot(probes_of(grey, flags), own.moved(-box.x0, -box.y0)))


def _gain(reference: np.ndarray, picture: np.ndarray, shared: np.ndarray) -> np.ndarray | None:
    """What puts a reference in this frame's light. A lens darkens its corners, so it is a smooth field."""
    step = int(np.sqrt(shared.size / TUNING.light_samples)) + 1
    some = shared[::step, ::step]
    x, y = np.moveaxis(2 * Box.of(some.shape[::-1]).grid() / some.shape[::-1] - 1, 2, 0)
    basis = np.dstack([np.ones_like(x), x, y, x * x, x * y, y * y])
    if some.sum() < 4 * basis.shape[2]:
        return None
    ratios = np.log((picture[::step, ::step][some] + BLACK) / (reference[::step, ::step][some] + BLACK))
    start = np.zeros((basis.shape[2], 3))
    start[0] = np.median(ratios, axis=0)
    stiffness = np.array([1e-3, *[TUNING.light_stiffness] * (basis.shape[2] - 1)])
    terms, _ = robust_least_squares(basis[some], ratios, start=start, stiffness=stiffness, tolerance=0.01, rounds=2)
    return cv2.resize(np.exp(basis @ terms).astype(np.float32), shared.shape[::-1])


def _relit(rgb: np.ndarray, gain: np.ndarray) -> np.ndarray:
    black = (BLACK,) * 3
    return cv2.subtract(cv2.multiply(cv2.add(rgb, black, dtype=cv2.CV_32F), gain), black, dtype=cv2.CV_8U)


def aligned(
    rgb: np.ndarray, hidden: Matte | None, matrix: np.ndarray, target: OwnCrop
) -> tuple[np.ndarray, np.ndarray] | None:
    """A reference over a target and in its light, and where it shows the background. None if it shares too little."""
    box = target.box
    clear = 255 - coverage(hidden, Box.of(rgb.shape[1::-1]))
    matrix = matrix @ translation(*box.origin)
    rough = softened(warped(rgb, matrix, box))
    shown = warped(clear, matrix, box, cv2.BORDER_CONSTANT) == 255
    shared = shown & ~target.hidden
    flow = dense_flow(target.grey, np.where(shared, grey_of(rough), target.grey))

    # Steps that were chained have drifted.
    matrix = matrix @ refined(np.eye(3), flow, target.probes.weighted(values_at(shown, target.probes.places)))
    by_plane = softened(warped(rgb, matrix, box))
    usable = warped(clear, matrix, box, cv2.BORDER_CONSTANT) == 255
    if (gain := _gain(by_plane, target.picture, usable & ~target.hidden)) is None:
        return None

    places = flow + Box.of(box.size).grid()
    by_flow = _relit(cv2.remap(rough, places, None, cv2.INTER_LINEAR), gain)
    by_plane = _relit(by_plane, gain)
    flow_error, plane_error = (
        cv2.blur(grey_of(cv2.absdiff(one, target.picture)), (7, 7)) for one in (by_flow, by_plane)
    )
    off_ground = flow_error < np.float32(TUNING.parallax_gain) * plane_error
    off_ground &= shared & values_at(shown, places, cv2.BORDER_CONSTANT)
    return cv2.copyTo(by_flow, off_ground.view(np.uint8), by_plane), usable
