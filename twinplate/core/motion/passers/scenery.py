"""All that the search for passers is told about a shot."""

from collections.abc import Iterator
from typing import Protocol

import numpy as np

from twinplate.core.extent import Extent, ViewFrame
from twinplate.core.geometry import Box, Matte
from twinplate.core.jobs.stages import Inputs
from twinplate.core.motion.chaining import chained_maps


class Scenery(Inputs, Protocol):
    @property
    def extent(self) -> Extent: ...

    def rgb(self, at: ViewFrame, box: Box) -> np.ndarray:
        """A box within a picture, as (height, width, 3) uint8."""

    def hidden(self, at: ViewFrame) -> Matte | None:
        """What passers go behind."""

    def ground_step(self, at: ViewFrame) -> np.ndarray | None:
        """The ground's homography into the next frame; None across a cut."""


def ground_maps(scenery: Scenery, at: ViewFrame, way: int) -> Iterator[tuple[ViewFrame, np.ndarray]]:
    """Each frame from this one to a cut or an end of the shot, with the ground's homography into it."""
    return chained_maps(scenery.extent, scenery.ground_step, at, way)


def ground_map(scenery: Scenery, at: ViewFrame, to: ViewFrame) -> np.ndarray | None:
    """Between any two frames of an eye."""
    if at == to:
        return np.eye(3)
    maps = ground_maps(scenery, at, 1 if to > at else -1)
    return next((matrix for other, matrix in maps if other == to), None)
