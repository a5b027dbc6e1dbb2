"""DPX files (SMPTE 268M), whose header a changed frame keeps to the byte."""

import io
import struct
from pathlib import Path
from typing import NamedTuple

import numpy as np
import OpenImageIO as oiio

from twinplate.core.files import reporting

_BIG_ENDIAN_MAGIC = b"SDPX"
_GENERIC_HEADER_BYTES = 1664
_FULL_HEADER_BYTES = 2048
_IMAGE_OFFSET_AT = 4
_SIZE_AT = 772
_FIRST_ELEMENT_AT = 800
_WORD_BYTES = 4
_UNSET = (0, 0xFFFFFFFF)
_CHANNELS = {6: 1, 50: 3, 51: 4}
"""By descriptor: luma, RGB and RGBA."""
_FILLED_HIGH = 1  # Method A: samples lie at the top of their word.
_GENERIC_ATTRIBUTES = ("dpx:Transfer", "dpx:Colorimetric", "dpx:ImageDescriptor", "dpx:Packing", "dpx:Version")


class _Storage(NamedTuple):
    """How a file holds its first image."""

    order: str
    offset: int
    room: int
    """The bytes from the image's start to the file's end."""
    width: int
    height: int
    channels: int
    """0 if they are not plain lines of luma, RGB or RGBA."""
    bits: int
    packing: int

    @classmethod
    def read(cls, path: Path) -> _Storage:
        with reporting("read", path), path.open("rb") as file:
            header = file.read(_GENERIC_HEADER_BYTES)
            length = file.seek(0, io.SEEK_END)
        order = ">" if header.startswith(_BIG_ENDIAN_MAGIC) else "<"
        width, height = struct.unpack_from(order + "II", header, _SIZE_AT)
        element = struct.unpack_from(order + "B2xBHHII", header, _FIRST_ELEMENT_AT)
        descriptor, bits, packing, run_length_coded, offset, line_padding = element
        if offset in _UNSET:
            [offset] = struct.unpack_from(order + "I", header, _IMAGE_OFFSET_AT)
        channels = 0 if run_length_coded or line_padding not in _UNSET else _CHANNELS.get(descriptor, 0)
        return cls(order, offset, length - offset, width, height, channels, bits, packing)

    @property
    def sample_type(self) -> np.dtype | None:
        """If each sample has bytes of its own, and fills them from the top."""
        if self.channels and (self.bits in (8, 16) or (self.bits == 12 and self.packing == _FILLED_HIGH)):
            return np.dtype(self.order + ("u1" if self.bits == 8 else "u2"))
        return None

    def spare_samples(self, sample_type: np.dtype) -> int:
        """At the end of each line. The standard and FFmpeg pad it to a whole word; OpenImageIO and others do not."""
        line_bytes = self.width * self.channels * sample_type.itemsize
        spare_bytes = -line_bytes % _WORD_BYTES
        is_padded = self.room >= (line_bytes + spare_bytes) * self.height
        return spare_bytes // sample_type.itemsize if is_padded else 0


def correct_spec(spec: oiio.ImageSpec, path: Path) -> None:
    """Add the byte order to what OpenImageIO read of a header, and take out what it misread."""
    storage = _Storage.read(path)
    spec.attribute("oiio:Endian", "big" if storage.order == ">" else "little")
    spec.roi_full = spec.roi  # The header's "original size" tells where a scan was cut from, and is no window.
    if storage.offset < _FULL_HEADER_BYTES:  # FFmpeg leaves out the headers for film and television.
        for name in [attribute.name for attribute in spec.extra_attribs]:
            if name.startswith(("dpx:", "smpte:")) and name not in _GENERIC_ATTRIBUTES:
                spec.erase_attribute(name)


def read_padded(path: Path) -> np.ndarray | None:
    """(height, width, channels) pixels if their lines are padded, which OpenImageIO would shear; otherwise None."""
    storage = _Storage.read(path)
    sample_type = storage.sample_type
    if sample_type is None or not (spare := storage.spare_samples(sample_type)):
        return None
    line = storage.width * storage.channels + spare
    with reporting("read", path):
        lines = np.fromfile(path, sample_type, line * storage.height, offset=storage.offset).reshape(-1, line)
    pixels = lines[:, :-spare].astype(sample_type.name).reshape(storage.height, storage.width, -1)
    return pixels | pixels >> 12 if storage.bits == 12 else pixels  # The top bits again, so that white is white.


def _packed(pixels: np.ndarray, storage: _Storage) -> np.ndarray | None:
    """8- or 16-bit pixels as the file stores them, or None if it does so in an unusual way."""
    if pixels.shape != (storage.height, storage.width, storage.channels):
        return None
    if storage.bits == 10 and storage.packing == _FILLED_HIGH and storage.channels == 3:
        words = np.zeros(pixels.shape[:2], np.uint32)
        for channel in range(storage.channels):
            words <<= storage.bits
            words |= pixels[..., channel] >> (16 - storage.bits)
        unused = 32 - storage.channels * storage.bits
        return (words << unused).astype(storage.order + "u4", copy=False)
    if (sample_type := storage.sample_type) is None:
        return None
    lines = pixels.reshape(storage.height, -1)
    if unused := 8 * sample_type.itemsize - storage.bits:
        lines = lines >> unused << unused
    if spare := storage.spare_samples(sample_type):
        lines = np.pad(lines, ((0, 0), (0, spare)))
    return lines.astype(sample_type, copy=False)


def write_like(source: Path, pixels: np.ndarray, draft: Path) -> bool:
    """Write the source again with these pixels in place of its own, if they are stored in a usual way."""
    storage = _Storage.read(source)
    packed = _packed(pixels, storage)
    if packed is None:
        return False
    with source.open("rb") as old, draft.open("wb") as new:
        new.write(old.read(storage.offset))
        new.write(packed.data)
        old.seek(storage.offset + packed.nbytes)
        new.write(old.read())
    return True
