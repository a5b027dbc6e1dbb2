"""All that a fill is told about a shot."""

from collections.abc import Mapping
from typing import NamedTuple, Protocol

import numpy as np

from twinplate.core.extent import Extent, ViewFrame
from twinplate.core.fill.invention.inventor import Guider, by_structure
from twinplate.core.geometry import Box, Matte
from twinplate.core.jobs.stages import Inputs, MemoryInputs
from twinplate.core.media.coded import Pixels
from twinplate.core.media.pixels import Tone


class Masked(NamedTuple):
    """A (height, width, channels) picture, and the part of it that must not be read."""

    pixels: Pixels
    hidden: Matte | None


class Plates(Inputs, Protocol):
    @property
    def extent(self) -> Extent: ...

    @property
    def tone(self) -> Tone: ...

    @property
    def source_frames(self) -> range:
        """The frames that pixels may be taken from."""

    @property
    def hero_view(self) -> str:
        """The eye that the other takes invented pixels from."""

    @property
    def guider(self) -> Guider:
        """What gives an invention its structure."""

    @property
    def grain(self) -> float:
        """How much a fill takes of the grain that is measured around it. With 1 it matches."""

    def picture(self, at: ViewFrame) -> Pixels:
        """(height, width, channels), of any depth."""

    def hole(self, at: ViewFrame) -> Matte | None:
        """What is to be replaced."""

    def hidden(self, at: ViewFrame) -> Matte | None:
        """What may not be read. It includes the hole."""

    def clean_frame(self, at: ViewFrame) -> Masked | None:
        """The picture as the artist painted it, as float32, if they did."""


class ArrayPlates(MemoryInputs):
    """Plates in memory. By view, `frames` are (frames, height, width, channels), and `holes` uint8 without channels."""

    def __init__(self, frames: Mapping[str, np.ndarray], holes: Mapping[str, np.ndarray]) -> None:
        super().__init__()
        self._frames = frames
        self._holes = holes
        self.hero_view = next(iter(frames))
        count, height, width, channels = frames[self.hero_view].shape
        self.extent = Extent(tuple(frames), 0, count - 1, Box.of((width, height)), channels)
        self.source_frames = self.extent.frames
        self.tone = Tone()
        self.guider: Guider = by_structure
        self.grain = 1.0

    def picture(self, at: ViewFrame) -> np.ndarray:
        return self._frames[at.view][at.frame]

    def hole(self, at: ViewFrame) -> Matte | None:
        return Matte.trimmed(self._holes[at.view][at.frame])

    def hidden(self, at: ViewFrame) -> Matte | None:
        return self.hole(at)

    def clean_frame(self, at: ViewFrame) -> Masked | None:
        return None
