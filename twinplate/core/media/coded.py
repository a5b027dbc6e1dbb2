"""A video frame in its own samples, which take a quarter of the room of floats, and are converted only where read."""

from typing import Any

import cv2
import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from twinplate.core.geometry import Box, transform, translation, values_at


class CodedPixels(Struct, frozen=True, eq=False):
    """Stands in for a (height, width, 3) array. Slicing its rows and columns gives float32 R'G'B', unclipped."""

    luma: np.ndarray
    chroma: np.ndarray
    """(2, rows, columns): Cb and Cr."""
    to_chroma: np.ndarray
    """The 3x3 map from pixels to its samples."""
    to_rgb: np.ndarray
    """The 3x4 map from codes to values in which white is 1."""

    @property
    def shape(self) -> tuple[Any, ...]:
        return (*self.luma.shape, 3)

    @property
    def dtype(self) -> np.dtype:
        """The smallest floats that lose nothing."""
        return np.dtype(np.float16 if self.luma.dtype == np.uint8 else np.float32)

    def __getitem__(self, index: slice | tuple[slice, slice]) -> np.ndarray:
        rows, columns = index if isinstance(index, tuple) else (index, slice(None))
        top, _, down = rows.indices(self.luma.shape[0])
        left, _, across = columns.indices(self.luma.shape[1])
        return self.coloured(self.luma[rows, columns], translation(left, top) @ np.diag([across, down, 1]))

    def copy(self) -> np.ndarray:
        return self[:].astype(self.dtype, copy=False)

    def part(self, box: Box) -> CodedPixels:
        """A box of it, still unconverted."""
        to_chroma = self.to_chroma @ translation(*box.origin)
        chroma, to_crop = self._chroma_under(Box.of(box.size), to_chroma)
        return replace(self, luma=self.luma[box.slices], chroma=chroma, to_chroma=to_crop)

    def coloured(self, luma: np.ndarray, to_frame: np.ndarray) -> np.ndarray:
        """As R'G'B': luma codes that were cut or reduced from its own, and that a 3x3 map takes to the frame."""
        if not luma.size:
            return np.zeros((*luma.shape, 3), np.float32)
        size = luma.shape[::-1]
        chroma, to_crop = self._chroma_under(Box.of(size), self.to_chroma @ to_frame)
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        planes = [
            cv2.warpAffine(plane, to_crop[:2], size, None, flags, cv2.BORDER_REPLICATE)
            for plane in chroma.astype(np.float32)
        ]
        return cv2.transform(cv2.merge([luma.astype(np.float32), *planes]), self.to_rgb)

    def coloured_at(self, luma: np.ndarray, points: np.ndarray, box: Box) -> np.ndarray:
        """As (N, 3) R'G'B': (N, 1) float32 luma codes that were sampled at (N, 2) positions, from a box of it."""
        chroma, to_crop = self._chroma_under(box, self.to_chroma)
        places = cv2.transform(points[None], to_crop[:2])
        colour = [values_at(plane, places, how=cv2.INTER_LINEAR) for plane in chroma.astype(np.float32)]
        return cv2.transform(cv2.merge([luma.T, *colour]), self.to_rgb)[0]

    def _chroma_under(self, box: Box, to_chroma: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The samples that a box needs, and the map from its pixels to them."""
        needed = Box.around(transform(to_chroma, box.corners)).grown(1) & Box.of(self.chroma.shape[:0:-1])
        return self.chroma[:, *needed.slices], translation(-needed.x0, -needed.y0) @ to_chroma


type Pixels = np.ndarray | CodedPixels
"""A picture that is read by slicing. `pixels[:]` is all of it."""


class StoredPixels(Struct, frozen=True, eq=False):
    """`Pixels` as the cache takes them, since it cannot tell an array from a struct."""

    plain: np.ndarray | None = None
    coded: CodedPixels | None = None

    @classmethod
    def of(cls, pixels: Pixels) -> StoredPixels:
        return cls(coded=pixels) if isinstance(pixels, CodedPixels) else cls(plain=pixels)

    @property
    def pixels(self) -> Pixels:
        either = self.coded or self.plain
        assert either is not None
        return either
