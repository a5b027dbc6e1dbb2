"""Finding graphics that stay on the screen while the picture moves behind them."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np
from msgspec import Struct

from twinplate.core.geometry import Box, Matte, dilated, disc


class LogoFinding(NamedTuple):
    """An edge's change ratio is how much it changes on the screen, over how much when the frames are aligned."""

    strong_edge: float = 8.0
    """8-bit levels a pixel, in the mean picture. Moving scenery blurs to less."""
    faint_edge: float = 2.0
    """A pale logo's edges may be as weak as this, if they persist."""
    persistence: float = 0.85
    """A faint edge must keep this share of its strength in the mean picture, which noise and scenery do not."""
    least_change: float = 8.0
    """8-bit levels by which an edge must differ when frames are aligned, for its stillness to mean anything."""
    change_floor: float = 0.1
    """8-bit levels added to both sides of the ratio, so that where nothing changes it is 1."""
    sure_ratio: float = 0.25
    """Below this, an edge is surely still. Such edges are the evidence for a graphic."""
    faint_ratio: float = 0.8
    """A faint edge need only be below this, since the picture shows through it."""
    neighbour_ratio: float = 1.1
    """An edge beside a sure one need only not plainly move with the picture."""
    neighbour_reach: int = 3
    """Pixels, for that: the width of a stroke."""
    joining: int = 5
    """Pixels by which edges are grown, so that the letters of a word become one graphic."""
    trimming: int = 3
    """Pixels of that growth that are taken back. The rest covers a soft rim."""
    fewest_sure: int = 60
    """Pixels of sure edge that a graphic must have, since a few are still by chance."""
    least_sure_share: float = 0.4
    """The share of its edges that must be sure, or it is scenery around a still speck."""
    mean_ratio: float = 0.5
    """Its edges, taken together, must be below this for the same reason."""
    least_isotropy: float = 0.15
    """Its weaker direction of edge over its stronger. Lines that run the way the picture moves are still too."""
    largest: float = 0.1
    """The share of the frame that it may cover. More is a subject that the camera follows."""
    likeness: float = 0.7
    """A frame shows a graphic if their gradients correlate so well, which allows for a changing background."""


TUNING = LogoFinding()


class Graphic(Struct, frozen=True, eq=False):
    area: Matte
    gradients: np.ndarray
    """(height, width, 2) over the area's box: the gradient of its still edges, and 0 elsewhere."""

    def is_in(self, grey: np.ndarray) -> bool:
        found = gradients_of(grey[self.area.box.slices]) * (self.gradients != 0)
        needed = TUNING.likeness * np.linalg.norm(found) * np.linalg.norm(self.gradients)
        return bool((found * self.gradients).sum() > needed)


class _Means(NamedTuple):
    """(height, width) means over some frames, in 8-bit levels."""

    grey: np.ndarray
    screen_change: np.ndarray
    """The difference from the first frame."""
    aligned_change: np.ndarray
    """The same, with the camera's motion undone."""
    edge_strength: np.ndarray


def gradients_of(grey: np.ndarray) -> np.ndarray:
    """(height, width, 2) float32: the slope across and down, in levels a pixel."""
    grey = grey.astype(np.float32)
    return cv2.merge([cv2.Sobel(grey, cv2.CV_32F, dx, dy, scale=1 / 8) for dx, dy in ((1, 0), (0, 1))])


def edge_strength(grey: np.ndarray) -> np.ndarray:
    """(height, width) float32: the length of the gradient."""
    return cv2.magnitude(*cv2.split(gradients_of(grey)))


def objects(edges: np.ndarray, reach: int) -> Iterator[Matte]:
    """Groups of (height, width) boolean edges, grown by so many pixels until they join, with their holes filled."""
    contours, _ = cv2.findContours(dilated(edges, reach).view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    for contour in contours:
        box = Box.around(contour.reshape(-1, 2))
        yield Matte(box, cv2.fillPoly(np.zeros(box.shape, np.uint8), [contour - box.origin], 255))


def _means(greys: np.ndarray, steps: np.ndarray) -> _Means:
    """Each frame is compared with the first, so that even a slow drift adds up."""
    first = greys[0]
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    sums = _Means(*np.zeros((len(_Means._fields), *first.shape), np.float32))
    to_first = np.eye(3)
    for grey, step in zip(greys[1:], steps[1:], strict=True):
        to_first = to_first @ step
        aligned = cv2.warpPerspective(first, to_first, first.shape[::-1], flags=flags, borderMode=cv2.BORDER_REPLICATE)
        cv2.accumulate(grey, sums.grey)
        cv2.accumulate(cv2.absdiff(grey, first), sums.screen_change)
        cv2.accumulate(cv2.absdiff(grey, aligned), sums.aligned_change)
        cv2.accumulate(edge_strength(grey), sums.edge_strength)
    return _Means(*(total / max(len(greys) - 1, 1) for total in sums))


def _runs_several_ways(gradients: np.ndarray) -> bool:
    weaker, stronger = np.linalg.eigvalsh(np.einsum("yxi,yxj->ij", gradients, gradients))
    return weaker > TUNING.least_isotropy * stronger


def _trimmed(area: Matte, frame: Box) -> Matte:
    padded = area.box.grown(1) & frame
    alpha = cv2.erode(area.over(padded), disc(TUNING.trimming))
    return Matte(area.box, alpha[area.box.within(padded)])


def graphics_in(greys: np.ndarray, steps: np.ndarray) -> list[Graphic]:
    """Edges that persist in the mean of some frames, and that differ far more when those are aligned than when not.

    `greys` are (frames, height, width) and 8-bit. `steps` are (frames, 3, 3) maps from each to the one before.
    """
    means = _means(greys, steps)
    screen_change = cv2.blur(means.screen_change, (3, 3))
    aligned_change = cv2.blur(means.aligned_change, (3, 3))
    gradients = gradients_of(means.grey)
    strength = edge_strength(means.grey)
    edges = strength > TUNING.strong_edge
    # A graphic's outer edge has the moving picture on one side, so stillness is asked of either side.
    least_on_screen = cv2.erode(screen_change, None) + TUNING.change_floor
    least_aligned = cv2.erode(aligned_change, None) + TUNING.change_floor
    ratio = least_on_screen / least_aligned
    sure = edges & (aligned_change > TUNING.least_change) & (ratio < TUNING.sure_ratio)
    beside_sure = edges & (ratio < TUNING.neighbour_ratio) & dilated(sure, TUNING.neighbour_reach)
    persistent = strength > np.maximum(TUNING.faint_edge, TUNING.persistence * means.edge_strength)
    faint = persistent & (screen_change < TUNING.faint_ratio * aligned_change)
    found = []
    for area in objects(faint | beside_sure, TUNING.joining):
        crop = area.box.slices
        inside = area.alpha > 0
        own_edges = edges[crop] & inside
        own_sure = sure[crop] & inside
        if own_sure.sum() < max(TUNING.fewest_sure, TUNING.least_sure_share * own_edges.sum()):
            continue
        own_gradients = gradients[crop] * own_sure[..., None]
        is_still = screen_change[crop][own_edges].mean() < TUNING.mean_ratio * aligned_change[crop][own_edges].mean()
        is_small = inside.sum() < TUNING.largest * edges.size
        if is_still and is_small and _runs_several_ways(own_gradients):
            found.append(Graphic(_trimmed(area, Box.of(edges.shape[::-1])), own_gradients))
    return found
