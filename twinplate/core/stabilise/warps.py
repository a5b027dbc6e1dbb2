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
    """From the pixels of a picture to those of a copy at another size."""
    return translation(-0.5, -0.5) @ np.diag([*np.divide(onto, size), 1]) @ translation(0.5, 0.5)


class Warp(NamedTuple):
    """Where each pixel of a steady frame lies in the source: by a homography, and then a shift for each scan line."""

    size: Size
    terms: tuple[float, ...]
    wobble: tuple[float, ...]
    """x and y at each knot."""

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
        """For (N, 2) positions."""
        return transform(self.matrix, points) + self._shifts(points[:, 1])

    def _shifts(self, rows: np.ndarray) -> np.ndarray:
        knots = np.linspace(0, self.size[1] - 1, KNOTS)
        return np.column_stack([np.interp(rows, knots, self.wobble[axis::2]) for axis in (0, 1)]).astype(np.float32)

    def _resampled(self, plane: np.ndarray, how: int, border: int) -> np.ndarray:
        if not any(self.wobble):
            return cv2.warpPerspective(plane, self.matrix, self.size, None, how | cv2.WARP_INVERSE_MAP, border)
        places = cv2.perspectiveTransform(Box.of(self.size).grid(), self.matrix)
        places.view(np.complex64)[..., 0] += self._shifts(np.arange(self.size[1])).view(np.complex64)
        return cv2.remap(plane, places, None, how, None, border)

    def apply(self, plane: np.ndarray, how: int = cv2.INTER_CUBIC) -> np.ndarray:
        """One channel, or up to four, of any size and depth. Reduced chroma is too soft to gain from cubics."""
        how = how if plane.shape[1::-1] == self.size else cv2.INTER_LINEAR
        warp = self.resized(plane.shape[1::-1])
        edge = cv2.BORDER_REPLICATE
        if plane.dtype in (np.uint8, np.uint16):
            return warp._resampled(plane, how, edge).reshape(plane.shape)
        if plane.dtype.kind != "f":  # Labels must not be blended.
            return (
                warp._resampled(plane.astype(float), cv2.INTER_NEAREST, edge).astype(plane.dtype).reshape(plane.shape)
            )
        values = plane.astype(np.float32)
        # Unclamped, a bright highlight rings below black.
        low, high = (warp._resampled(f(values, None), cv2.INTER_NEAREST, edge) for f in (cv2.erode, cv2.dilate))
        return np.fmin(np.fmax(warp._resampled(values, how, edge), low), high).astype(plane.dtype).reshape(plane.shape)

    def gaps(self, hidden: Matte | None) -> Matte | None:
        """Where the steady frame shows nothing: beyond the source's edge, or under a matte of the source."""
        box = Box.of(self.size)
        shown = 255 - hidden.over(box) if hidden else np.full(box.shape, 255, np.uint8)
        return Matte.trimmed(
            cv2.compare(self._resampled(shown, cv2.INTER_NEAREST, cv2.BORDER_CONSTANT), 255, cv2.CMP_LT)
        )


class Corrections(Struct, frozen=True, eq=False):
    """Of every frame, in pixels of some size of picture."""

    matrices: np.ndarray
    wobbles: np.ndarray
    """(frames, KNOTS, 2)."""

    @classmethod
    def none(cls, count: int) -> Corrections:
        return cls(np.tile(np.eye(3), (count, 1, 1)), np.zeros((count, KNOTS, 2)))

    @classmethod
    def joined(cls, parts: list[Corrections]) -> Corrections:
        return cls(np.concatenate([part.matrices for part in parts]), np.concatenate([part.wobbles for part in parts]))

    def warp(self, index: int, size: Size) -> Warp:
        return Warp(size, tuple(self.matrices[index].ravel().tolist()), tuple(self.wobbles[index].ravel().tolist()))
