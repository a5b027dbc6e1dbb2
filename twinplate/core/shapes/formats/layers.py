"""Shapes as other tools keep them: keyed on the plane of a layer, whose transform carries them into the picture."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from twinplate.core.geometry import Size, transform
from twinplate.core.roto.splines import Spline, Style, Timing, tweened


class ShotFormat(NamedTuple):
    """What a file needs to know of the shot."""

    size: Size
    frames: range
    pixel_aspect: float = 1.0


class Keyed(Struct, frozen=True, eq=False):
    name: str
    style: Style
    lifetime: tuple[int, int] | None
    frames: tuple[int, ...]
    """Those with a key, in order."""
    timings: tuple[Timing, ...]
    knots: np.ndarray
    """(keys, knots, 4, 2), on its layer's plane."""

    def at(self, frame: int) -> np.ndarray:
        """(knots, 4, 2), on that plane."""
        index = int(np.searchsorted(self.frames, frame, "right")) - 1
        if not 0 <= index < len(self.frames) - 1:
            return self.knots[max(index, 0)]
        start, end = self.frames[index : index + 2]
        return tweened(self.knots[index], self.knots[index + 1], (frame - start) / (end - start), self.timings[index])


class Layer(Struct, frozen=True, eq=False):
    name: str
    shapes: list[Keyed]
    """From the bottom up."""
    frames: range
    poses: np.ndarray
    """(frames, 3, 3) maps from its plane to the picture. It rests before those frames and after them."""
    hidden: bool = False

    @property
    def moves(self) -> bool:
        return not np.allclose(self.poses, np.eye(3), rtol=0, atol=1e-12)

    def placed(self, shape: Keyed, frame: int) -> np.ndarray:
        """A shape's knots in one picture."""
        return transform(self.poses[np.clip(frame - self.frames[0], 0, len(self.frames) - 1)], shape.at(frame))


Drawing = dict[str, list[Layer]]
"""By view, its layers from the bottom up."""


def flipped[Styled: (Keyed, Spline)](shapes: Sequence[Styled]) -> list[Styled]:
    """Those that added now hold out, and those that held out now add."""
    return [replace(shape, style=replace(shape.style, holdout=not shape.style.holdout)) for shape in shapes]


def decimal(value: float, places: int) -> str:
    """A number with no exponent and no idle zeros."""
    text = f"{value:.{places}f}".rstrip("0").rstrip(".")
    return "0" if text == "-0" else text


def to_4x4(poses: np.ndarray) -> np.ndarray:
    """(N, 4, 4) from (N, 3, 3) maps, with a z that nothing changes."""
    matrices = np.insert(np.insert(poses, 2, 0, axis=1), 2, 0, axis=2)
    matrices[:, 2, 2] = 1
    return matrices


def to_3x3(matrices: np.ndarray) -> np.ndarray:
    """(N, 3, 3) from (N, 4, 4) maps."""
    return np.delete(np.delete(matrices, 2, axis=1), 2, axis=2)
