"""Chaining the steps of a plane from frame to frame."""

from collections.abc import Callable, Iterator

import numpy as np

from twinplate.core.extent import Extent, ViewFrame


def chained_maps(
    shot: Extent, step_from: Callable[[ViewFrame], np.ndarray | None], at: ViewFrame, way: int
) -> Iterator[tuple[ViewFrame, np.ndarray]]:
    """Each frame from this one to a cut or an end of the shot, with the homography into it.

    `step_from` gives that into a picture's next frame, or None across a cut.
    """
    matrix = np.eye(3)
    while shot.has(other := at.later(way)):
        if (step := step_from(min(at, other))) is None:
            return
        matrix = (step if way > 0 else np.linalg.pinv(step)) @ matrix
        yield other, matrix
        at = other
