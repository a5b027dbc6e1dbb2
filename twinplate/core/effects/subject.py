"""All that the search for effects is told about a shot. Its pictures and mattes are reduced alike."""

from collections.abc import Mapping
from typing import Protocol

import numpy as np

from twinplate.core.extent import Extent, ViewFrame
from twinplate.core.geometry import Box, Matte
from twinplate.core.jobs.stages import Inputs, MemoryInputs


class Subjects(Inputs, Protocol):
    """A *subject* is the object of one mask, and is named by that mask's id."""

    @property
    def extent(self) -> Extent: ...

    def picture(self, at: ViewFrame) -> np.ndarray:
        """(height, width, 3) uint8."""

    def silhouette(self, subject: str, at: ViewFrame) -> Matte | None:
        """The subject, as far as its mask covers it."""

    def others(self, subject: str, at: ViewFrame) -> Matte | None:
        """Everything else that is masked, and so is no part of the background."""


class ArraySubjects(MemoryInputs):
    """One eye in memory: (frames, height, width, 3) pictures, and each subject's uint8 masks without channels."""

    def __init__(self, frames: np.ndarray, masks: Mapping[str, np.ndarray]) -> None:
        super().__init__()
        self._frames = frames
        self._masks = masks
        count, height, width, channels = frames.shape
        self.extent = Extent(("main",), 0, count - 1, Box.of((width, height)), channels)

    def picture(self, at: ViewFrame) -> np.ndarray:
        return self._frames[at.frame]

    def silhouette(self, subject: str, at: ViewFrame) -> Matte | None:
        return Matte.trimmed(self._masks[subject][at.frame])

    def others(self, subject: str, at: ViewFrame) -> Matte | None:
        return Matte.union(self.silhouette(other, at) for other in self._masks if other != subject)
