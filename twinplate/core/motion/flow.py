"""Dense motion between two grey pictures. A flow says where each pixel of the first is in the second."""

from __future__ import annotations

import cv2
import numpy as np

from twinplate.core.geometry import Box, Matte

SMALLEST_SIDE = 32
"""DIS needs room for its patches."""


def dense_flow(first: np.ndarray, second: np.ndarray, *, fine: bool = False, rough: bool = False) -> np.ndarray:
    """(height, width, 2) displacements by dense inverse search: at half size, at full size, or at a quarter."""
    height, width = first.shape
    below = max(SMALLEST_SIDE - height, 0)
    beside = max(SMALLEST_SIDE - width, 0)
    pair = [cv2.copyMakeBorder(picture, 0, below, 0, beside, cv2.BORDER_REPLICATE) for picture in (first, second)]
    search = cv2.DISOpticalFlow_create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM if fine else cv2.DISOPTICAL_FLOW_PRESET_FAST)
    search.setFinestScale(0 if fine else 1 + rough)
    search.setVariationalRefinementIterations(3 if fine else 0)
    return search.calc(*pair, None)[:height, :width]


def shift_under(matte: Matte, first: np.ndarray, second: np.ndarray) -> float:
    """How far to the right the second eye shows what a matte covers in the first. Either sign is found."""
    whole = Box.of(first.shape[::-1])
    box = matte.box & whole
    if box.empty:
        return 0.0
    reach = Box(box.x0 - whole.x1 // 6, box.y0 - 2, box.x1 + whole.x1 // 6, box.y1 + 2) & whole
    inside = (matte.over(box) > 127).astype(np.uint8)
    scores = cv2.matchTemplate(second[reach.slices], first[box.slices], cv2.TM_CCOEFF_NORMED, mask=inside)
    scores = np.nan_to_num(scores, posinf=0, neginf=0).max(axis=0)
    return float(scores.argmax() + reach.x0 - box.x0) if scores.max() > 0.3 else 0.0
