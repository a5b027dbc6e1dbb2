"""The correction of a frame, and resampling a picture by it."""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np
from msgspec import Struct

from twinplate.core.geometry import Box, Matte, Size, transform, translation

KNOTS = 16
"""Scan lines, evenly spaced from the first to the last, at which a wobble is known."""


def stretching(size: Size, onto: Size) -> np.ndarray:
    """The 3x3 map from the pixels of a picture to those of a copy at another size."""
    return translation(-0.5, -0.5) @ np.diag([*np.divide(onto, size), 1]) @ translation(0.5, 0.5)


class Warp(NamedTuple):
    """Where each pixel of a steady frame lies in the source: by a homography, and then a shift for each scan line."""

    size: Size
    terms: tuple[float, ...]
    """The homography, row by row. Tuples let a warp be compared and hashed."""
    wobble: tuple[float, ...]
    """x and y at each knot, in pixels."""

    @property
    def matrix(self) -> np.ndarray:
        return np.reshape(self.terms, (3, 3))

    @property
    def is_identity(self) -> bool:
        return np.allclose(self.matrix, np.eye(3), atol=1e-9) and not any(self.wobble)

    def resized(self, size: Size) -> Warp:
        """For a smaller copy of the picture, or a plane of chroma."""
        into = stretching(self.size, size)
        wobble = np.reshape(self.wobble, (-1, 2)) * size / self.size
        return Warp(size, tuple((into @ self.matrix @ np.linalg.inv(into)).ravel()), tuple(wobble.ravel()))

    def sources(self, points: np.ndarray) -> np.ndarray:
        """Where (N, 2) positions in the steady frame lie in the source."""
        _, rows = points.T
        return transform(self.matrix, points) + self._shifts(rows)

    def _shifts(self, rows: np.ndarray) -> np.ndarray:
        _, height = self.size
        knots = np.linspace(0, height - 1, KNOTS)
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

    def apply(self, plane: np.ndarray, interpolation: int = cv2.INTER_CUBIC) -> np.ndarray:
        """The steady copy of a picture of any size and depth, with one channel or up to four."""
        size = plane.shape[1::-1]
        if size != self.size:  # Reduced chroma is too soft to gain from cubics.
            interpolation = cv2.INTER_LINEAR
        warp = self.resized(size)
        if plane.dtype in (np.uint8, np.uint16):
            steady = warp._resampled(plane, interpolation)
        elif plane.dtype.kind == "f":
            steady = warp._clamped(plane.astype(np.float32), interpolation)
        else:  # Labels must not be blended.
            steady = warp._resampled(plane.astype(float), cv2.INTER_NEAREST)
        return steady.astype(plane.dtype, copy=False).reshape(plane.shape)

    def gaps(self, hidden: Matte | None) -> Matte | None:
        """Where the steady frame shows nothing: beyond the source's edge, or under a matte of the source."""
        box = Box.of(self.size)
        shown = 255 - hidden.over(box) if hidden else np.full(box.shape, 255, np.uint8)
        steady = self._resampled(shown, cv2.INTER_NEAREST, cv2.BORDER_CONSTANT)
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
        return Warp(size, tuple(self.matrices[index].ravel().tolist()), tuple(self.wobbles[index].ravel().tolist()))
