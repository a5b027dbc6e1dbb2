"""DPX files (SMPTE 268M), whose header a changed frame keeps to the byte."""

from __future__ import annotations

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
_FIRST_ELEMENT_AT = 800
_WORD_BYTES = 4
_UNDEFINED = 0xFFFFFFFF
_CHANNELS = {6: 1, 50: 3, 51: 4}
"""By descriptor: luma, RGB and RGBA."""
_FILLED_HIGH = 1  # Method A: samples lie at the top of their word.
_GENERIC_ATTRIBUTES = ("dpx:Transfer", "dpx:Colorimetric", "dpx:ImageDescriptor", "dpx:Packing", "dpx:Version")


class _Header(NamedTuple):
    """How the first image of a file is stored."""

    order: str
    descriptor: int
    bits: int
    packing: int
    run_length_coded: int
    offset: int
    line_padding: int

    @classmethod
    def read(cls, path: Path) -> _Header:
        with reporting("read", path), path.open("rb") as file:
            data = file.read(_GENERIC_HEADER_BYTES)
        order = ">" if data.startswith(_BIG_ENDIAN_MAGIC) else "<"
        header = cls(order, *struct.unpack_from(order + "B2xBHHII", data, _FIRST_ELEMENT_AT))
        if header.offset in (0, _UNDEFINED):
            return header._replace(offset=struct.unpack_from(order + "I", data, _IMAGE_OFFSET_AT)[0])
        return header


def correct_attributes(spec: oiio.ImageSpec, path: Path) -> None:
    """Add the byte order, and forget what OpenImageIO took from the pixels of a file with a short header."""
    header = _Header.read(path)
    spec.attribute("oiio:Endian", "big" if header.order == ">" else "little")
    if header.offset < _FULL_HEADER_BYTES:  # FFmpeg leaves out the headers for film and television.
        for name in [attribute.name for attribute in spec.extra_attribs]:
            if name.startswith(("dpx:", "smpte:")) and name not in _GENERIC_ATTRIBUTES:
                spec.erase_attribute(name)


def _packed(pixels: np.ndarray, header: _Header) -> np.ndarray | None:
    """8- or 16-bit pixels as the file stores them, or None if it does so in an unusual way."""
    channels = pixels.shape[2]
    if _CHANNELS.get(header.descriptor) != channels or header.run_length_coded:
        return None
    if header.line_padding not in (0, _UNDEFINED):
        return None
    if header.bits == 10 and header.packing == _FILLED_HIGH and channels == 3:
        words = np.zeros(pixels.shape[:2], np.uint32)
        for channel in range(channels):
            words <<= 10
            words |= pixels[..., channel] >> 6
        return (words << 2).astype(header.order + "u4", copy=False)
    if pixels[0].nbytes % _WORD_BYTES:  # Programs disagree on whether such lines are padded.
        return None
    if header.bits == 12 and header.packing == _FILLED_HIGH:
        return (pixels >> 4 << 4).astype(header.order + "u2", copy=False)
    if header.bits in (8, 16):
        return pixels.astype(f"{header.order}u{pixels.itemsize}", copy=False)
    return None


def write_like(source: Path, pixels: np.ndarray, draft: Path) -> bool:
    """Write the source again with these pixels in place of its own, if they are stored in a usual way."""
    header = _Header.read(source)
    packed = _packed(pixels, header)
    if packed is None:
        return False
    with source.open("rb") as old, draft.open("wb") as new:
        new.write(old.read(header.offset))
        new.write(packed.data)
        old.seek(header.offset + packed.nbytes)
        new.write(old.read())
    return True
