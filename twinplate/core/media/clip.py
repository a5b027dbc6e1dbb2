"""What image sequences and movies have in common."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Literal, Protocol

import numpy as np

from twinplate.core.errors import Fault
from twinplate.core.geometry import Box, Size
from twinplate.core.media.coded import Pixels
from twinplate.core.media.layouts import Layout
from twinplate.core.media.naming import MONO, is_still
from twinplate.core.media.patch import Patch

LONGEST_SIDE = 16_384
MOST_FRAMES = 200_000

Encoding = Literal["display", "linear", "log", "hlg", "pq"]


@dataclass(frozen=True)
class Format:
    """What a clip's header says. The size is the upright display window."""

    size: Size
    bit_depth: int
    channels: int
    encoding: Encoding = "display"
    lossy: bool = False
    premultiplied: bool = False
    """Whether it has an alpha by which its colour is multiplied."""
    fps: Fraction | None = None
    pixel_aspect: float = 1.0
    """An upright pixel's width over its height."""
    views: tuple[str, ...] = (MONO,)
    layout: Layout | None = None
    """How two eyes share the frame, if the metadata says."""
    right_first: bool = False
    interlaced: bool = False
    """Whether odd and even rows were taken at different times."""
    layers: tuple[str, ...] = ()
    """The names of a still's layers, of which one is the picture."""
    pages: int = 1
    """How many images a still that is not an EXR holds, of which the first is the picture."""


class Picture(Protocol):
    """One decoded frame of a clip, with all that it holds, stored as the file stores it."""

    def pixels(self, view: str = MONO) -> np.ndarray:
        """A view's upright display window as (height, width, channels), at the source's depth."""

    def values(self, view: str = MONO) -> Pixels:
        """As `pixels`, but it keeps what RGB integers would clip."""

    def grey(self, view: str = MONO) -> np.ndarray:
        """As `pixels`, but only the brightness: uint8, or float32 with white at 1."""

    def resample(self, change: Callable[[np.ndarray], np.ndarray], view: str, box: Box) -> None:
        """Replace a box of each of a view's planes, upright and at whatever size it is stored."""

    def paste(self, patch: Patch, view: str = MONO) -> None:
        """Change the stored samples that the patch covers, and no others."""

    def part(self, view: str, box: Box) -> Picture:
        """A picture of one view's box alone."""


class Clip(Protocol):
    """A movie, a still or an image sequence."""

    path: str
    format: Format

    @property
    def frames(self) -> Sequence[int]: ...

    def load(self, frame: int) -> Picture:
        """A picture that the caller may change."""

    def file(self, frame: int) -> Path: ...

    def stamp(self, frame: int) -> str:
        """Of the file that `load` would read."""


def files_of(clip: Clip) -> Iterable[Path]:
    return dict.fromkeys(map(clip.file, clip.frames))


def is_numbered(clip: Clip) -> bool:
    """Whether each frame is a still of its own, and not one of the frames of a movie, a stack or an animation."""
    frames = clip.frames
    return is_still(clip.path) and (len(frames) == 1 or clip.file(frames[0]) != clip.file(frames[-1]))


def size_text(size: Size) -> str:
    width, height = size
    return f"{width}x{height}"


def check_size(path: object, size: Size) -> None:
    if max(size) > LONGEST_SIDE:
        raise Fault(f"{path} is {size_text(size)} pixels, and the limit is {LONGEST_SIDE} a side.")


def check_length(path: object, count: int) -> None:
    if count > MOST_FRAMES:
        raise Fault(f"{path} has more than {MOST_FRAMES:,} frames, which is the limit for one shot.")
