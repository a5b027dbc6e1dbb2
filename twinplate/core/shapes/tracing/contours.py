"""The outlines of a matte's pieces and holes, and which is which from one picture to another."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter1d, map_coordinates
from scipy.optimize import linear_sum_assignment

from twinplate.core.geometry import Box, Matte


class Contouring(NamedTuple):
    overhang: int = 3
    """Pixels by which a piece that the frame cuts goes on past it, so that a shape's edge never shows there."""
    heading_blur: float = 1.5
    """Pixels along an outline over which its direction is taken, to see past the stairs of a hard edge."""
    blur: float = 0.7
    """And its position. More would round its corners."""
    probe_step: float = 1 / 8
    """Pixels, in which the half-way level is sought outside each edge pixel."""
    least_area: float = 6
    """Square pixels. A smaller piece or hole is a speck."""
    blip_frames: int = 2
    blip_share: float = 0.002
    """Of the largest outline's area. What is both smaller and no longer-lived would only flicker, and is left out."""
    farthest_leap: float = 0.6
    """Two outlines are one piece if the sides of their boxes differ, on average, by less than this share of them."""


TUNING = Contouring()
_HALF = 127.5
_PARENT = 3
"""Its place in a row of OpenCV's hierarchy."""


class Contour(NamedTuple):
    points: np.ndarray
    """About a pixel apart."""
    depth: int
    """How many others enclose it. If that is odd, it is a hole."""

    @property
    def area(self) -> float:
        points = self.points - self.points[0]
        return abs(float((points.conj() * np.roll(points, 1)).imag.sum())) / 2

    @property
    def sides(self) -> np.ndarray:
        """Of its box: left, top, right and bottom."""
        x, y = self.points.real, self.points.imag
        return np.array([x.min(), y.min(), x.max(), y.max()])


def headings(points: np.ndarray) -> np.ndarray:
    """The direction of a closed line at each point, at a length of 1."""
    steps = np.roll(points, -1) - np.roll(points, 1)
    return steps / np.maximum(np.abs(steps), 1e-9)


def resampled(points: np.ndarray, count: int | None = None) -> np.ndarray:
    """So many evenly spaced points of a closed line, or else one for each pixel of it."""
    loop = np.r_[points, points[0]]
    along = np.r_[0, np.abs(np.diff(loop)).cumsum()]
    return np.interp(np.linspace(0, along[-1], count or max(round(along[-1]), 8), endpoint=False), along, loop)


def _refined(pixels: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    """From the outermost pixels of a piece to where its alpha is a half."""
    outwards = 1j * headings(gaussian_filter1d(pixels, TUNING.heading_blur, mode="wrap"))
    probes = pixels[:, None] + outwards[:, None] * np.arange(TUNING.probe_step, 1.5, TUNING.probe_step)
    inside = map_coordinates(alpha, [probes.imag, probes.real], np.float32, order=1) > _HALF
    edge = pixels + outwards * TUNING.probe_step * (inside.cumprod(axis=1).sum(axis=1) + 0.25)
    return resampled(gaussian_filter1d(edge, TUNING.blur, mode="wrap"))


def contours_of(matte: Matte | None, frame: Box, most: int) -> list[Contour]:
    """At most so many, from the largest down."""
    if not matte:
        return []
    box = matte.box.grown(1) & frame
    alpha = np.pad(np.pad(matte.over(box), TUNING.overhang, "edge"), 1)
    origin = complex(*box.grown(TUNING.overhang + 1).origin)
    chains, hierarchy = cv2.findContours((alpha > _HALF).view(np.uint8), cv2.RETR_TREE, cv2.CHAIN_APPROX_NONE)
    found = []
    for index in sorted(range(len(chains)), key=lambda one: -cv2.contourArea(chains[one]) - len(chains[one]))[:most]:
        depth = 0
        parent = index
        while (parent := hierarchy[0, parent, _PARENT]) >= 0:
            depth += 1
        contour = Contour((origin + _refined(chains[index][:, 0] @ (1, 1j), alpha)).astype(np.complex64), depth)
        if contour.area >= TUNING.least_area:
            found.append(contour)
    return found


def paired(before: Sequence[Contour], after: Sequence[Contour]) -> dict[int, int]:
    """For each outline of one picture that has a fellow in another, that fellow's place.

    A piece may have stayed where it was, or have gone along with the largest.
    """
    if not (before and after):
        return {}
    old = np.array([contour.sides for contour in before])[:, None]
    new = np.array([contour.sides for contour in after])[None]
    along = np.tile((new - old)[0, 0].reshape(2, 2).mean(axis=0), 2)
    sizes = (old + new)[..., 2:].sum(axis=-1) / 4 - (old + new)[..., :2].sum(axis=-1) / 4
    leaps = np.minimum(np.abs(new - old).mean(axis=-1), np.abs(new - old - along).mean(axis=-1)) / sizes
    alike = np.equal.outer([one.depth for one in before], [one.depth for one in after])
    costs = np.where(alike, leaps.clip(max=TUNING.farthest_leap), TUNING.farthest_leap)
    rows, columns = linear_sum_assignment((costs - TUNING.farthest_leap) * sizes)
    pairs = zip(rows.tolist(), columns.tolist(), strict=True)
    return {row: column for row, column in pairs if costs[row, column] < TUNING.farthest_leap}


class Piece(NamedTuple):
    """One piece or hole, for as long as it lasts."""

    start: int
    """Its first frame, as a place among the frames."""
    eye: int
    contours: list[Contour]
    fellows: list[Contour]
    """The same in the second eye, if it is always there."""


def _linked(frames: Sequence[Sequence[Contour]]) -> list[tuple[int, list[int]]]:
    """For each piece, the place of its first frame, and its own place in that frame and the following."""
    runs = []
    alive: dict[int, list[int]] = {}
    for start, contours in enumerate(frames):
        pairs = paired(frames[start - 1], contours) if start else {}
        alive = {after: alive[before] for before, after in pairs.items()}
        for place in range(len(contours)):
            if place not in alive:
                runs.append((start, alive.setdefault(place, [])))
            alive[place].append(place)
    return runs


def _is_blip(piece: Piece, frames: Sequence[Sequence[Contour]]) -> bool:
    if not len(piece.contours) <= TUNING.blip_frames < len(frames):
        return False
    own = enumerate(piece.contours, piece.start)
    return all(contour.area < TUNING.blip_share * frames[frame][0].area for frame, contour in own)


def pieces_of(first: Sequence[Sequence[Contour]], second: Sequence[Sequence[Contour]] = ()) -> list[Piece]:
    """From the contours of each frame, in one eye or two. Each comes before what it encloses."""
    across = [paired(left, right) for left, right in zip(first, second, strict=False)]
    unclaimed = [dict(enumerate(contours)) for contours in second]
    pieces = []
    for start, places in _linked(first):
        spots = list(enumerate(places, start))
        shared = across and all(place in across[frame] for frame, place in spots)
        fellows = [unclaimed[frame].pop(across[frame][place]) for frame, place in spots if shared]
        pieces.append(Piece(start, 0, [first[frame][place] for frame, place in spots], fellows))
    rest = [list(contours.values()) for contours in unclaimed]
    for start, places in _linked(rest):
        pieces.append(Piece(start, 1, [rest[frame][place] for frame, place in enumerate(places, start)], []))
    lasting = (piece for piece in pieces if not _is_blip(piece, (first, second)[piece.eye]))
    return sorted(lasting, key=lambda piece: piece.contours[0].depth)
