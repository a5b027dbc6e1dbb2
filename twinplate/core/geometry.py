"""Boxes, and the small pictures that live in them.

Pixel centres lie on whole numbers, x runs right and y down, and a size is (width, height).
"""

import itertools
import math
from collections.abc import Iterable
from typing import NamedTuple

import cv2
import numpy as np
from msgspec import Struct

Size = tuple[int, int]
X, Y = 0, 1
"""Places along the last axis of an array of positions or vectors."""
LONGEST_REMAP = 30_000
"""OpenCV's `remap` refuses a map with a side much longer than this."""
FRACTION_BITS = 4
"""Of the positions that OpenCV draws by."""
_SLICE_LEVELS = 16
"""Of opacity, that are feathered as one."""


class Box(NamedTuple):
    """The pixels with x0 <= x < x1 and y0 <= y < y1."""

    x0: int
    y0: int
    x1: int
    y1: int

    @classmethod
    def of(cls, size: Size, x: int = 0, y: int = 0) -> Box:
        width, height = size
        return cls(x, y, x + width, y + height)

    @classmethod
    def around(cls, points: np.ndarray) -> Box:
        """The box that holds (N, 2) positions."""
        x, y = points.T  # Reducing along an axis of a narrow array is ten times slower.
        return cls(math.floor(x.min()), math.floor(y.min()), math.ceil(x.max()) + 1, math.ceil(y.max()) + 1)

    @property
    def origin(self) -> tuple[int, int]:
        """The top left pixel."""
        return self.x0, self.y0

    @property
    def end(self) -> tuple[int, int]:
        """The pixel just past the bottom right."""
        return self.x1, self.y1

    @property
    def size(self) -> Size:
        return max(self.x1 - self.x0, 0), max(self.y1 - self.y0, 0)

    @property
    def shape(self) -> tuple[int, int]:
        return self.size[::-1]

    @property
    def empty(self) -> bool:
        return 0 in self.size

    @property
    def slices(self) -> tuple[slice, slice]:
        width, height = self.size
        return slice(self.y0, self.y0 + height), slice(self.x0, self.x0 + width)

    @property
    def corners(self) -> np.ndarray:
        """(4, 2): the centres of the corner pixels, clockwise from the top left."""
        x0 = self.x0
        y0 = self.y0
        x1 = self.x1 - 1
        y1 = self.y1 - 1
        return np.array([(x0, y0), (x1, y0), (x1, y1), (x0, y1)], float)

    def grid(self) -> np.ndarray:
        """Every pixel's own position, as (height, width, 2) float32."""
        x = np.arange(self.x0, self.x1).astype(np.complex64)
        y = 1j * np.arange(self.y0, self.y1).astype(np.complex64)
        return (x + y[:, None])[..., None].view(np.float32)

    def holds(self, points: np.ndarray) -> np.ndarray:
        """Whether each of (N, 2) positions lies between the centres of its outermost pixels."""
        x, y = points.T
        return (x >= self.x0) & (x <= self.x1 - 1) & (y >= self.y0) & (y <= self.y1 - 1)

    def grown(self, by: int) -> Box:
        return Box(self.x0 - by, self.y0 - by, self.x1 + by, self.y1 + by)

    def moved(self, x: int, y: int) -> Box:
        return Box(self.x0 + x, self.y0 + y, self.x1 + x, self.y1 + y)

    def within(self, other: Box) -> tuple[slice, slice]:
        """This box's place in an array that covers `other`."""
        return self.moved(-other.x0, -other.y0).slices

    def __and__(self, other: Box) -> Box:
        return Box(*map(max, self.origin, other.origin, strict=True), *map(min, self.end, other.end, strict=True))

    def __or__(self, other: Box) -> Box:
        return Box(*map(min, self.origin, other.origin, strict=True), *map(max, self.end, other.end, strict=True))


def reframe(array: np.ndarray, box: Box, onto: Box, outside: float = 0) -> np.ndarray:
    """Copy an array that covers `box` into one that covers `onto`."""
    result = np.full((*onto.shape, *array.shape[2:]), outside, array.dtype)
    if not (shared := box & onto).empty:
        result[shared.within(onto)] = array[shared.within(box)]
    return result


def transform(matrix: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Carry (..., 2) positions through a 3x3 homography."""
    homogeneous = points @ matrix[:, :-1].T + matrix[:, -1]
    return homogeneous[..., :-1] / homogeneous[..., -1:]


def offset(points: np.ndarray, x: float, y: float) -> np.ndarray:
    """(..., 2) positions moved, as float32. numpy is slow on a short last axis, but not on complex numbers."""
    return (np.ascontiguousarray(points, np.float32).view(np.complex64) + np.complex64(complex(x, y))).view(np.float32)


def fixed_point(points: np.ndarray) -> np.ndarray:
    """Positions as the int32 that OpenCV draws by, with FRACTION_BITS below the pixel."""
    return np.rint(points * 2**FRACTION_BITS).astype(np.int32)


def values_at(
    field: np.ndarray, points: np.ndarray, border: int = cv2.BORDER_REPLICATE, how: int = cv2.INTER_NEAREST
) -> np.ndarray:
    """A (height, width[, channels]) field's values at (..., 2) positions; by default, those of the nearest pixels."""
    count = points.size // 2
    row = 1024  # The positions are laid out as a picture, to keep both its sides below LONGEST_REMAP.
    places = np.zeros(((count // row + 1) * row, 2), np.float32)
    places[:count] = points.reshape(-1, 2)
    source = field.view(np.uint8) if field.dtype == bool else field
    found = cv2.remap(source, places.reshape(-1, row, 2), None, how, borderMode=border)
    values = found.reshape(len(places), -1)[:count].astype(field.dtype, copy=False)
    return values.reshape((*points.shape[:-1], *field.shape[2:]))


def gradients(grey: np.ndarray) -> list[np.ndarray]:
    """A (height, width) picture's float32 slopes across and down, by central differences, in levels a pixel."""
    return [cv2.Sobel(grey, cv2.CV_32F, dx, dy, ksize=1, scale=0.5) for dx, dy in ((1, 0), (0, 1))]


def translation(x: float, y: float) -> np.ndarray:
    """The 3x3 map that shifts by so many pixels."""
    return np.array([[1, 0, x], [0, 1, y], [0, 0, 1]], float)


def square(radius: int) -> np.ndarray:
    """A square structuring element."""
    return np.ones((2 * radius + 1, 2 * radius + 1), np.uint8)


def disc(radius: int) -> np.ndarray:
    """A round structuring element."""
    y, x = np.ogrid[-radius : radius + 1, -radius : radius + 1]
    return (x * x + y * y <= radius * (radius + 1)).astype(np.uint8)


def scaling(factor: float) -> np.ndarray:
    """The 3x3 map from the pixels of a reduced picture to those of one `factor` times as large."""
    return np.array([[factor, 0, (factor - 1) / 2], [0, factor, (factor - 1) / 2], [0, 0, 1]])


def stretching(size: Size, onto: Size) -> np.ndarray:
    """The 3x3 map from the pixels of a picture to those of a copy at another size."""
    return translation(-0.5, -0.5) @ np.diag([*np.divide(onto, size), 1]) @ translation(0.5, 0.5)


def dilated(flags: np.ndarray, by: int) -> np.ndarray:
    """A boolean picture, grown by so many pixels."""
    return cv2.dilate(flags.view(np.uint8), disc(by)) > 0


def signed_distance(inside: np.ndarray) -> np.ndarray:
    """Pixels from the edge of a boolean shape: positive within it."""
    depth, gap = (cv2.distanceTransform(side.view(np.uint8), cv2.DIST_L2, 5) for side in (inside, ~inside))
    return np.where(inside, depth - 0.5, 0.5 - gap).clip(-1e4, 1e4)


def smoothstep(share: np.ndarray) -> np.ndarray:
    """Shares from 0 to 1, eased at both ends."""
    return share**2 * (3 - 2 * share)


class Matte(Struct, frozen=True, eq=False):
    """Coverage from 0 to 255, kept only in the box where it is above 0."""

    box: Box
    alpha: np.ndarray

    @classmethod
    def trimmed(cls, alpha: np.ndarray, x: int = 0, y: int = 0) -> Matte | None:
        """The matte of an array whose corner lies at (x, y), or None if it is all black."""
        if not alpha.size:
            return None
        left, top, width, height = cv2.boundingRect(np.ascontiguousarray(alpha))
        box = Box.of((width, height), left, top)
        return None if box.empty else cls(box.moved(x, y), alpha[box.slices].copy())

    @classmethod
    def union(cls, mattes: Iterable[Matte | None]) -> Matte | None:
        result = None
        for matte in filter(None, mattes):
            if result is None:
                result = matte
            else:
                box = result.box | matte.box
                result = cls(box, np.maximum(result.over(box), matte.over(box)))
        return result

    @property
    def centre(self) -> np.ndarray:
        """Of its coverage."""
        moments = cv2.moments(self.alpha)
        return np.divide((moments["m10"], moments["m01"]), moments["m00"]) + self.box.origin

    def over(self, box: Box) -> np.ndarray:
        """The uint8 coverage of any box."""
        return reframe(self.alpha, self.box, box)

    def moved(self, x: float, y: float) -> Matte:
        """By the nearest whole pixels."""
        return Matte(self.box.moved(round(x), round(y)), self.alpha)

    def solid(self) -> Matte:
        """Full wherever it covers anything."""
        return Matte(self.box, (self.alpha > 0) * np.uint8(255))

    def less(self, other: Matte | None) -> Matte | None:
        return Matte.trimmed(np.minimum(self.alpha, 255 - other.over(self.box)), *self.box.origin) if other else self

    def feathered(self, width: float, limit: Box, *, smooth: bool = True) -> Matte | None:
        """With a soft rim of so many pixels around it, kept inside `limit`. Unless `smooth`, the rim is a plain ramp.

        An edge that is soft already is cut into slices of opacity, and each gets its own rim. So the result rises
        as steadily as the edge did, and keeps its place within the pixel.
        """
        if not width:
            return self
        box = self.box.grown(math.ceil(width)) & limit
        alpha = self.over(box)
        levels = np.flatnonzero(np.bincount(alpha.ravel(), minlength=256))
        tops = {level // _SLICE_LEVELS: int(level) for level in levels if level}
        result = np.zeros(box.shape, np.float32)
        for low, high in itertools.pairwise([0, *tops.values()]):
            outside = alpha <= (low + high) // 2
            distance = cv2.distanceTransform(outside.view(np.uint8), cv2.DIST_L2, 5)
            near = (1 - distance / np.float32(width + 1)).clip(0, 1)
            rim = smoothstep(near) if smooth else near
            result += np.maximum((high - low) * rim, alpha.clip(low, high) - low)
        return Matte.trimmed(np.rint(result).astype(np.uint8), *box.origin)

    def grown(self, by: int, limit: Box) -> Matte | None:
        """Grown by so many pixels, or shrunk if that is negative, and kept inside `limit`."""
        box = self.box.grown(abs(by)) & limit
        if box.empty:
            return None
        morph = cv2.dilate if by > 0 else cv2.erode
        return Matte.trimmed(morph(self.over(box), disc(abs(by))), *box.origin)


def coverage(matte: Matte | None, box: Box) -> np.ndarray:
    """A matte's values over a box; no matte covers nothing."""
    return matte.over(box) if matte else np.zeros(box.shape, np.uint8)


def covers(matte: Matte | None, places: np.ndarray) -> np.ndarray:
    """Whether each of (..., 2) positions lies on a matte."""
    if not matte:
        return np.zeros(places.shape[:-1], bool)
    return values_at(matte.alpha, offset(places, -matte.box.x0, -matte.box.y0), cv2.BORDER_CONSTANT) > 0
