"""The correction of a frame, and resampling a picture by it."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np
from msgspec import Struct

from twinplate.core.geometry import Box, Matte, Size, stretching, transform, translation

KNOTS = 16
"""Scan lines, evenly spaced from the first of the active picture to the last, at which a wobble is known."""


class Warp(NamedTuple):
    """Where each pixel of a steady frame lies in the source: by a homography, and then a shift for each scan line."""

    size: Size
    terms: tuple[float, ...]
    """The homography, row by row. Tuples let a warp be compared and hashed."""
    wobble: tuple[float, ...]
    """x and y at each knot, in pixels."""
    active: Box
    """What moves. The bars around it stay as they are, and nothing is taken from them."""
    interlaced: bool = False
    """Whether odd and even rows were taken at different times, and so must never be blended."""

    @property
    def matrix(self) -> np.ndarray:
        return np.reshape(self.terms, (3, 3))

    @property
    def is_identity(self) -> bool:
        return np.allclose(self.matrix, np.eye(3), atol=1e-9) and not any(self.wobble)

    def resized(self, size: Size) -> Warp:
        """For a smaller copy of the picture, or a plane of chroma."""
        # A sample that is partly bar stays with the bar.
        origin = -(-np.multiply(self.active.origin, size) // self.size)
        end = np.maximum(np.multiply(self.active.end, size) // self.size, origin + 1)
        return self._carried(stretching(self.size, size), size, Box(*origin.tolist(), *end.tolist()))

    def framed(self, size: Size, active: Box, *, interlaced: bool) -> Warp:
        """For a frame of which this one's picture is the active part."""
        into = translation(*active.origin) @ stretching(self.size, active.size)
        return self._carried(into, size, active)._replace(interlaced=interlaced)

    def _carried(self, into: np.ndarray, size: Size, active: Box) -> Warp:
        """The same motion in other pixels, given the 3x3 scale and shift that lead there."""
        matrix = into @ self.matrix @ np.linalg.inv(into)
        wobble = np.reshape(self.wobble, (-1, 2)) * into.diagonal()[:2]
        return Warp(size, tuple(matrix.ravel().tolist()), tuple(wobble.ravel().tolist()), active, self.interlaced)

    def _parts(self) -> Iterator[tuple[tuple[slice, slice], Warp]]:
        """What is resampled on its own, which is the active picture or each of its fields, with the warp for that."""
        width, height = self.active.size
        rows, columns = self.active.slices
        fields = min(2 if self.interlaced else 1, height)
        for field in range(fields):
            size = width, len(range(field, height, fields))
            into = np.diag([1, 1 / fields, 1]) @ translation(-columns.start, -rows.start - field)
            yield np.s_[rows.start + field : rows.stop : fields, columns], self._carried(into, size, Box.of(size))

    def sources(self, points: np.ndarray) -> np.ndarray:
        """Where (N, 2) positions in the steady frame lie in the source."""
        _, rows = points.T
        return transform(self.matrix, points) + self._shifts(rows)

    def _shifts(self, rows: np.ndarray) -> np.ndarray:
        knots = np.linspace(self.active.y0, self.active.y1 - 1, KNOTS)
        by_axis = np.reshape(self.wobble, (KNOTS, 2)).T
        return np.column_stack([np.interp(rows, knots, shifts) for shifts in by_axis]).astype(np.float32)

    def _resampled(self, plane: np.ndarray, interpolation: int, border: int = cv2.BORDER_REPLICATE) -> np.ndarray:
        if not any(self.wobble):
            flags = interpolation | cv2.WARP_INVERSE_MAP
            return cv2.warpPerspective(plane, self.matrix, self.size, flags=flags, borderMode=border)
        places = cv2.perspectiveTransform(Box.of(self.size).grid(), self.matrix)
        shifts = self._shifts(np.arange(len(places)))
        places.view(np.complex64)[..., 0] += shifts.view(np.complex64)  # numpy is slow on a short last axis.
        return cv2.remap(plane, places, None, interpolation, borderMode=border)

    def _clamped(self, plane: np.ndarray, interpolation: int) -> np.ndarray:
        """Resampled within the range of each pixel's neighbours, or a bright highlight would ring below black."""
        low = self._resampled(cv2.erode(plane, None), cv2.INTER_NEAREST)
        high = self._resampled(cv2.dilate(plane, None), cv2.INTER_NEAREST)
        return np.fmin(np.fmax(self._resampled(plane, interpolation), low), high)

    def _moved(self, plane: np.ndarray, interpolation: int) -> np.ndarray:
        if plane.dtype in (np.uint8, np.uint16):
            steady = self._resampled(plane, interpolation)
        elif plane.dtype.kind == "f":
            steady = self._clamped(plane.astype(np.float32), interpolation)
        else:  # Labels must not be blended.
            steady = self._resampled(plane.astype(float), cv2.INTER_NEAREST)
        return steady.reshape(plane.shape)

    def apply(self, plane: np.ndarray, interpolation: int = cv2.INTER_CUBIC) -> np.ndarray:
        """The steady copy of a picture of any size and depth, with one channel or up to four."""
        size = plane.shape[1::-1]
        if size != self.size:  # Reduced chroma is too soft to gain from cubics.
            interpolation = cv2.INTER_LINEAR
        steady = plane.copy()
        for part, warp in self.resized(size)._parts():
            steady[part] = warp._moved(plane[part], interpolation)
        return steady

    def gaps(self, hidden: Matte | None) -> Matte | None:
        """Where the steady frame shows nothing: beyond the active picture's edge, or under a matte of the source."""
        box = Box.of(self.size)
        shown = 255 - hidden.over(box) if hidden else np.full(box.shape, 255, np.uint8)
        steady = np.full_like(shown, 255)
        for part, warp in self._parts():
            steady[part] = warp._resampled(shown[part], cv2.INTER_NEAREST, cv2.BORDER_CONSTANT)
        return Matte.trimmed(cv2.compare(steady, 255, cv2.CMP_LT))


class Corrections(Struct, frozen=True, eq=False):
    """Of every frame, in pixels of some size of picture."""

    matrices: np.ndarray
    """(frames, 3, 3): from each steady frame into its source."""
    wobbles: np.ndarray
    """(frames, KNOTS, 2): the shift of each scan line, after that."""

    @classmethod
    def none(cls, count: int) -> Corrections:
        return cls(np.tile(np.eye(3), (count, 1, 1)), np.zeros((count, KNOTS, 2)))

    @classmethod
    def joined(cls, parts: list[Corrections]) -> Corrections:
        return cls(np.concatenate([part.matrices for part in parts]), np.concatenate([part.wobbles for part in parts]))

    def warp(self, index: int, size: Size) -> Warp:
        terms = tuple(self.matrices[index].ravel().tolist())
        return Warp(size, terms, tuple(self.wobbles[index].ravel().tolist()), Box.of(size))
