"""Where the samples of a plane lie among the pixels, and carrying a plane from one such grid to another."""

from typing import NamedTuple

import av
import cv2
import numpy as np

from twinplate.core.geometry import Box, Size

# FFmpeg's codes for chroma siting.
UNSPECIFIED = 0
SITED_LEFT = 1
SITED_CENTRE = 2
SITINGS = {SITED_LEFT: (0.0, 0.5), SITED_CENTRE: (0.5, 0.5), 3: (0.0, 0.0), 4: (0.5, 0.0), 5: (0.0, 1.0), 6: (0.5, 1.0)}
"""How far across and down a sample lies, from the first pixel that shares it (0) to the last (1)."""

_FIELD_SITINGS = (0.25, 0.75)
"""How far down the samples of the top and the bottom field lie, in interlaced 4:2:0."""


class Axis(NamedTuple):
    step: int = 1
    """How many pixels share a sample."""
    siting: float = 0.0

    @property
    def first(self) -> float:
        """The position of the first sample, in pixels."""
        return self.siting * (self.step - 1)

    def count(self, pixels: int) -> int:
        """How many samples so many pixels need."""
        return -(-pixels // self.step)

    def margins(self, pixels: int) -> tuple[float, float]:
        """How far the first sample lies from the first of so many pixels, and the last from the last."""
        return self.first, pixels - 1 - self.first - self.step * (self.count(pixels) - 1)


class Grid(NamedTuple):
    """The default has a sample for every pixel."""

    across: Axis = Axis()
    down: Axis = Axis()
    by_field: bool = False
    """Whether odd and even rows of samples belong to the odd and even rows of pixels."""

    @classmethod
    def of(cls, pixel_format: av.VideoFormat, siting: int = SITED_CENTRE, *, by_field: bool = False) -> Grid:
        """Of a format's chroma."""
        probe = 64  # Every step divides it.
        x, y = SITINGS[siting]
        across = Axis(probe // pixel_format.chroma_width(probe), x)
        down = Axis(probe // pixel_format.chroma_height(probe), y)
        return cls(across if across.step > 1 else Axis(), down if down.step > 1 else Axis(), by_field and down.step > 1)

    @property
    def steps(self) -> Size:
        return self.across.step, self.down.step

    @property
    def block(self) -> Size:
        """The fewest pixels that share no sample with any other."""
        return self.across.step, self.down.step * (2 if self.by_field else 1)

    def divides(self, size: Size) -> bool:
        """Whether an edge so far across and down falls between blocks."""
        return not any(np.mod(size, self.block))

    def whole_blocks(self, box: Box) -> Box:
        """The box of pixels, grown to the edges of blocks."""
        x, y = self.block
        return Box(box.x0 - box.x0 % x, box.y0 - box.y0 % y, box.x1 + -box.x1 % x, box.y1 + -box.y1 % y)

    def samples(self, box: Box) -> Box:
        """The part of the plane that a box of pixels uses."""
        x, y = self.steps
        return Box(box.x0 // x, box.y0 // y, self.across.count(box.x1), self.down.count(box.y1))

    def transposed(self) -> Grid:
        return Grid(self.down, self.across)


def regrid(plane: np.ndarray, old: Grid, new: Grid, size: Size, *, centred: bool = False) -> np.ndarray:
    """A (rows, columns) plane of a picture of `size` pixels, sampled on another grid. It keeps its dtype.

    With `centred`, each new sample is the mean of just those pixels that share it.
    """
    if old == new:
        return plane
    across = new.across._replace(siting=0.5) if centred else new.across
    if not (old.by_field or new.by_field):
        down = new.down._replace(siting=0.5) if centred else new.down
        return _regrid_whole(plane, old, Grid(across, down), size)
    width, height = size
    result = np.empty(new.samples(Box.of(size)).shape, plane.dtype)
    for row, siting in enumerate(_FIELD_SITINGS):
        old_field = Grid(old.across, Axis(old.down.step, siting))
        new_field = Grid(across, Axis(new.down.step, 0.5 if centred else siting))
        result[row::2] = _regrid_whole(plane[row::2], old_field, new_field, (width, height // 2))
    return result


def _regrid_whole(plane: np.ndarray, old: Grid, new: Grid, size: Size) -> np.ndarray:
    """Interpolate on the finer of the two grids, placed evenly about the new samples, and then average."""
    new_size = new.samples(Box.of(size)).size
    to_old = np.zeros((2, 3))
    fine_size = []
    for index, (before, after) in enumerate([(old.across, new.across), (old.down, new.down)]):
        step = min(before.step, after.step)
        first = after.first - (after.step - step) / 2
        to_old[index, index] = step / before.step
        to_old[index, -1] = (first - before.first) / before.step
        fine_size.append(new_size[index] * after.step // step)
    fine = cv2.warpAffine(plane, to_old, fine_size, None, cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, cv2.BORDER_REPLICATE)
    return fine if tuple(fine_size) == new_size else cv2.resize(fine, new_size, interpolation=cv2.INTER_AREA)
