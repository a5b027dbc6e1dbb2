"""Corners matched between two pictures, of which parts are hidden."""

from typing import NamedTuple

import cv2
import numpy as np

from twinplate.core.geometry import Box, dilated, values_at
from twinplate.core.motion import klt
from twinplate.core.motion.flow import dense_flow


class CornerPairing(NamedTuple):
    cell: int = 9
    """Pixels that have one corner between them: close enough for a small mover to get several."""
    rough_cell: int = 15
    """The same, where only the background matters."""
    clearance: int = 5
    """Pixels between a corner and what is hidden, so that the tracker's window stays off it."""
    patch_spacing: int = 3
    """Matches are confirmed on patches so many times as wide, since any small one finds its like by chance."""
    sure_likeness: float = 0.85
    """Such patches must be so alike."""
    probes: int = 24
    """So many of the corners that were lost search widely, for a motion that the flow missed."""
    probe_reach: int = 56
    """Pixels that they search each way. The cost grows with its square."""
    probe_radius: int = 5
    """Of a probe's patch, at half size."""
    probe_agreement: int = 2
    """Pixels by which shifts may differ and be one motion: a single step at half size."""
    fewest_agreeing: int = 3
    """Two probes can agree by chance."""
    most_shifts: int = 2
    """Each costs another pass over the lost corners."""
    cut_share: float = 0.08
    """Two pictures have nothing in common if less than this share of one's corners is found in the other."""
    fewest_for_cut: int = 30
    """With fewer corners the picture is just plain, and their loss says nothing."""


TUNING = CornerPairing()


class Pairs(NamedTuple):
    points: np.ndarray
    """(N, 2) pixels in the first picture."""
    moved: np.ndarray
    """The same points in the second."""
    cut: bool
    """Whether the pictures have nothing in common."""


def _probed_shifts(first: np.ndarray, second: np.ndarray, points: np.ndarray) -> np.ndarray:
    """(N, 2) shifts of a few of these points, by block matching at half size."""
    first = cv2.pyrDown(first)
    second = cv2.pyrDown(second)
    whole = Box.of(first.shape[::-1])
    probes = points[:: len(points) // TUNING.probes + 1]
    shifts = []
    for x, y in (probes / 2).astype(int).tolist():
        patch = Box.of((1, 1), x, y).grown(TUNING.probe_radius) & whole
        reach = patch.grown(TUNING.probe_reach // 2) & whole
        errors = cv2.matchTemplate(second[reach.slices], first[patch.slices], cv2.TM_SQDIFF)
        _, _, best, _ = cv2.minMaxLoc(errors)
        shifts.append(np.add(best, reach.origin) - patch.origin)
    return 2 * np.array(shifts).reshape(-1, 2)


def _common_shifts(shifts: np.ndarray) -> list[np.ndarray]:
    """The few that several of these have."""
    found = list[np.ndarray]()
    while len(shifts) and len(found) < TUNING.most_shifts:
        alike = np.abs(shifts[:, None] - shifts).max(axis=2) <= TUNING.probe_agreement
        group = alike[alike.sum(axis=1).argmax()]
        if group.sum() < TUNING.fewest_agreeing:
            break
        found.append(shifts[group].mean(axis=0))
        shifts = shifts[~group]
    return found


def paired(
    first: np.ndarray, first_hidden: np.ndarray, second: np.ndarray, second_hidden: np.ndarray, *, rough: bool = False
) -> Pairs:
    """The pictures are 8-bit grey, and smooth where they are hidden. `rough` is quicker, but loses small movers."""
    cell = TUNING.rough_cell if rough else TUNING.cell
    points = klt.peaks(klt.corner_strength(first), cell, ~dilated(first_hidden, TUNING.clearance))
    unseen = dilated(second_hidden, TUNING.clearance)

    def followed(starts: np.ndarray, shifts: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Where they went, which were followed, and which of those are sure."""
        ends, kept = klt.follow(first, second, starts, starts + shifts)
        kept &= ~values_at(unseen, ends)
        before = klt.patches(first, starts, TUNING.patch_spacing)
        after = klt.patches(second, ends, TUNING.patch_spacing)
        return ends, kept, kept & (klt.likeness(before, after) > TUNING.sure_likeness)

    flow = dense_flow(first, second, rough=rough)
    moved, kept, sure = followed(points, values_at(flow, points))
    lost = points[~sure & ~values_at(unseen, moved)]
    for shift in _common_shifts(_probed_shifts(first, second, lost)):
        again, _, found = followed(points[~sure], shift)
        regained = np.flatnonzero(~sure)[found]
        moved[regained] = again[found]
        kept[regained] = True
        sure[regained] = True
    is_cut = len(points) >= TUNING.fewest_for_cut and sure.sum() < TUNING.cut_share * len(points)
    return Pairs(points[kept], moved[kept], bool(is_cut))
