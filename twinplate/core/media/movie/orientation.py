"""How a movie's frames are turned and mirrored for showing, as Exif's orientations from 1 to 8."""

import numpy as np

from twinplate.core.geometry import Size
from twinplate.core.media.pixels import upright

UPRIGHT = 1
_CLOCKWISE = 6
_ANTICLOCKWISE = 8
_FIXED_POINT_ONE = 2**16

_ORIENTATIONS = {
    (1, 0, 0, 1): UPRIGHT,
    (-1, 0, 0, 1): 2,
    (-1, 0, 0, -1): 3,
    (1, 0, 0, -1): 4,
    (0, 1, 1, 0): 5,
    (0, 1, -1, 0): _CLOCKWISE,
    (0, -1, -1, 0): 7,
    (0, -1, 1, 0): _ANTICLOCKWISE,
}
"""By the signs of the top left four terms of a display matrix."""


def orientation_of(display_matrix: list[int]) -> int:
    """From FFmpeg's nine fixed-point terms, or from none."""
    if not display_matrix:
        return UPRIGHT
    turn = np.reshape(display_matrix, (3, 3))[:2, :2] / _FIXED_POINT_ONE
    return _ORIENTATIONS.get(tuple(np.sign(turn.round()).ravel()), UPRIGHT)


def is_sideways(orientation: int) -> bool:
    return orientation > 4


def turned_size(size: Size, orientation: int) -> Size:
    """From stored to upright, or back."""
    return size[::-1] if is_sideways(orientation) else size


def as_stored(pixels: np.ndarray, orientation: int) -> np.ndarray:
    """Undoes `upright`."""
    return upright(pixels, {_CLOCKWISE: _ANTICLOCKWISE, _ANTICLOCKWISE: _CLOCKWISE}.get(orientation, orientation))
