"""What clean frames and retouched pictures share. Each stroke is a task, so that a new one costs only itself."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from twinplate.core.extent import Extent, ViewFrame
from twinplate.core.fill.invention.inventor import Guider
from twinplate.core.fill.plates import Masked
from twinplate.core.geometry import Matte
from twinplate.core.jobs.tasks import Work
from twinplate.core.media.patch import Patch
from twinplate.core.media.pixels import Tone, to_float
from twinplate.core.paint.brushes import Easel, by_hand
from twinplate.core.pipeline import footage, inventors, mattes


@dataclass
class _TracedFootage:
    work: Work

    @property
    def extent(self) -> Extent:
        return footage.extent(self.work)

    @property
    def tone(self) -> Tone:
        return footage.tone(self.work)

    @property
    def guider(self) -> Guider:
        return inventors.guider(self.work)

    def visible(self, at: ViewFrame) -> Masked:
        return Masked(footage.picture(self.work, at), mattes.hidden(self.work, at))

    def check(self) -> None:
        self.work.check()


def easel_with(work: Work, at: ViewFrame, pixels: np.ndarray, layers: Iterable[Patch | None]) -> Easel:
    """A copy of a picture's pixels, with patches laid over it in turn."""
    values = to_float(pixels)
    for layer in filter(None, layers):
        layer.lay_over(values)
    return Easel(values, at, _TracedFootage(work))


def solid_union(marks: Iterable[Matte | None]) -> Matte | None:
    touched = Matte.union(marks)
    return touched and touched.solid()


def all_touched(values: np.ndarray, strokes: Iterable[Patch | None]) -> Patch | None:
    """One solid patch of a painted picture, wherever any of its strokes fell."""
    touched = solid_union(stroke.matte for stroke in strokes if stroke)
    return by_hand(touched, values[touched.box.slices]) if touched else None
