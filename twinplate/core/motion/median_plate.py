"""What most of several aligned pictures show, and how well they agree on it."""

import numpy as np

from twinplate.core.kernels import kernel

LONE_SPREAD = 6
"""In levels: what one picture alone is taken to err by."""


@kernel
def take_median(stack: np.ndarray, usable: np.ndarray, own: np.ndarray, plate: np.ndarray, spread: np.ndarray) -> None:
    """Where any of (references, height, width, 3) pictures is usable, take that of middle brightness as the plate.

    Of two in the middle, it takes the one that is more like this frame's `own`.
    """
    count, height, width, _ = stack.shape
    sums = np.empty(count, np.int32)
    order = np.empty(count, np.int32)
    for y in range(height):
        for x in range(width):
            found = 0
            for n in range(count):
                if usable[n, y, x]:
                    total = np.int32(stack[n, y, x, 0]) + np.int32(stack[n, y, x, 1]) + np.int32(stack[n, y, x, 2])
                    place = found
                    while place and sums[place - 1] > total:
                        sums[place] = sums[place - 1]
                        order[place] = order[place - 1]
                        place -= 1
                    sums[place] = total
                    order[place] = n
                    found += 1
            if not found:
                continue
            wanted = np.int32(own[y, x, 0]) + np.int32(own[y, x, 1]) + np.int32(own[y, x, 2])
            low, high = (found - 1) // 2, found // 2
            middle = low if abs(sums[low] - wanted) < abs(sums[high] - wanted) else high
            for c in range(3):
                plate[y, x, c] = stack[order[middle], y, x, c]
            # The narrowest range that holds a majority.
            majority = found // 2
            narrowest = 765
            for first in range(found - majority):
                narrowest = min(narrowest, sums[first + majority] - sums[first])
            spread[y, x] = min(narrowest // 3, 254) if found > 1 else LONE_SPREAD
