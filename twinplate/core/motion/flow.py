"""Dense motion between two grey pictures. A flow says where each pixel of the first is in the second."""

from typing import NamedTuple

import cv2
import numpy as np

from twinplate.core.geometry import Box, Matte

SMALLEST_SIDE = 32
"""DIS needs room for its patches."""


class FlowSearch(NamedTuple):
    fine_refinements: int = 3
    """Variational passes over a fine flow. They sharpen its edges, which only mattes need."""
    widest_disparity: int = 6
    """The other eye is searched one part in so many of the width each way, which is more than can be watched."""
    rig_error: int = 2
    """And so many pixels up and down, since few rigs are perfectly aligned."""
    least_correlation: float = 0.3
    """A best match that is worse than this is chance."""


TUNING = FlowSearch()


def dense_flow(first: np.ndarray, second: np.ndarray, *, fine: bool = False, rough: bool = False) -> np.ndarray:
    """(height, width, 2) pixels between 8-bit pictures, by dense inverse search.

    It searches at half size; at full size if `fine`, and at a quarter if `rough`.
    """
    height, width = first.shape
    below = max(SMALLEST_SIDE - height, 0)
    beside = max(SMALLEST_SIDE - width, 0)
    pair = [cv2.copyMakeBorder(picture, 0, below, 0, beside, cv2.BORDER_REPLICATE) for picture in (first, second)]
    search = cv2.DISOpticalFlow_create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM if fine else cv2.DISOPTICAL_FLOW_PRESET_FAST)
    search.setFinestScale(0 if fine else 1 + rough)
    search.setVariationalRefinementIterations(TUNING.fine_refinements if fine else 0)
    return search.calc(*pair, None)[:height, :width]


def shift_under(matte: Matte, first: np.ndarray, second: np.ndarray) -> float:
    """How many pixels to the right, or if negative to the left, the second eye shows what a matte covers."""
    whole = Box.of(first.shape[::-1])
    box = matte.box & whole
    if box.empty:
        return 0.0
    sideways = whole.x1 // TUNING.widest_disparity
    reach = Box(box.x0 - sideways, box.y0 - TUNING.rig_error, box.x1 + sideways, box.y1 + TUNING.rig_error) & whole
    inside = (matte.over(box) > 127).astype(np.uint8)
    scores = cv2.matchTemplate(second[reach.slices], first[box.slices], cv2.TM_CCOEFF_NORMED, mask=inside)
    scores = np.nan_to_num(scores, posinf=0, neginf=0).max(axis=0)
    return float(scores.argmax() + reach.x0 - box.x0) if scores.max() > TUNING.least_correlation else 0.0
