"""Finding graphics that stay on the screen while the picture moves behind them."""

from __future__ import annotations

from collections.abc import Iterator

import cv2
import numpy as np
from msgspec import Struct

from twinplate.core.geometry import Box, Matte, dilated, disc

LEAST_CHANGE = 8.0
"""In 8-bit levels: how much an edge must differ when frames are aligned, for its stillness to mean anything."""
STILLER = 0.25
PERSISTENT = 0.85
FEWEST_EDGES, LARGEST = 60, 0.1
"""Pixels of edge that a graphic must have, and the share of the frame that it may cover."""
VARIED = 0.15
LIKE = 0.7


class Graphic(Struct, frozen=True, eq=False):
    area: Matte
    slopes: np.ndarray
    """Over the area's box, the gradient of its still edges."""

    def is_in(self, grey: np.ndarray) -> bool:
        found = _slopes(grey[self.area.box.slices]) * (self.slopes != 0)
        return bool((found * self.slopes).sum() > LIKE * np.linalg.norm(found) * np.linalg.norm(self.slopes))


def _slopes(grey: np.ndarray) -> np.ndarray:
    return cv2.merge([cv2.Sobel(grey.astype(np.float32), cv2.CV_32F, x, 1 - x, scale=1 / 8) for x in (1, 0)])


def objects(edges: np.ndarray, reach: int) -> Iterator[Matte]:
    """Groups of edges, grown by so many pixels until they join, with their holes filled."""
    for contour in cv2.findContours(dilated(edges, reach).view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[
        0
    ]:
        box = Box.around(contour[:, 0])
        yield Matte(box, cv2.fillPoly(np.zeros(box.shape, np.uint8), [contour - box.origin], 255))


def graphics_in(greys: np.ndarray, steps: np.ndarray) -> list[Graphic]:
    """Edges that persist in the mean of some frames, and that differ far more when those are aligned than when not."""
    frame = Box.of(greys.shape[:0:-1])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    sums = np.zeros((4, *frame.shape), np.float32)
    back = np.eye(3)
    for grey, step in zip(greys[1:], steps[1:], strict=True):
        back = back @ step  # Against the first frame, so that even a slow drift adds up.
        first = cv2.warpPerspective(greys[0], back, frame.size, None, flags, cv2.BORDER_REPLICATE)
        parts = grey, cv2.absdiff(grey, greys[0]), cv2.absdiff(grey, first), cv2.magnitude(*cv2.split(_slopes(grey)))
        for total, part in zip(sums, parts, strict=True):
            cv2.accumulate(part, total)
    mean, plain, aligned, usual_steepness = sums / max(len(greys) - 1, 1)
    slopes = _slopes(mean)
    plain, aligned = (cv2.blur(change, (3, 3)) for change in (plain, aligned))
    steepness = cv2.magnitude(*cv2.split(slopes))
    # A graphic's outer edge has the moving picture on one side, so stillness is asked of either side.
    edges = steepness > LEAST_CHANGE
    unrest = (cv2.erode(plain, None) + 0.1) / (cv2.erode(aligned, None) + 0.1)
    sure = edges & (aligned > LEAST_CHANGE) & (unrest < STILLER)
    faint = (steepness > np.maximum(LEAST_CHANGE / 4, PERSISTENT * usual_steepness)) & (plain < 0.8 * aligned)
    still = faint | (edges & (unrest < 1.1) & dilated(sure, 3))
    found = []
    for area in objects(still, 5):
        own = area.box.slices
        inside = area.alpha > 0
        if sure[own][inside].sum() < max(FEWEST_EDGES, 0.4 * edges[own][inside].sum()):
            continue
        stiller = plain[own][edges[own] & inside].mean() < 0.5 * aligned[own][edges[own] & inside].mean()
        own_slopes = slopes[own] * (sure[own] & inside)[..., None]
        # Lines that run the way the picture moves are still too, but they all run one way.
        across, along = np.linalg.eigvalsh(np.einsum("yxi,yxj->ij", own_slopes, own_slopes))
        if stiller and across > VARIED * along and inside.sum() < LARGEST * mean.size:
            alpha = cv2.erode(area.over(wide := area.box.grown(1) & frame), disc(3))[area.box.within(wide)]
            found.append(Graphic(Matte(area.box, alpha), own_slopes))
    return found
