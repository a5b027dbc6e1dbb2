"""How many bytes a movie's own structure says that it has. FFmpeg reads what is there, and does not tell."""

import struct
from pathlib import Path
from typing import BinaryIO

_RIFF_HEADER = struct.Struct("<4sI")
_RIFF_SIZE_UNKNOWN = 2**32 - 1

_BOX_HEADER = struct.Struct(">I4s")
_BOX_SIZE_FOLLOWS = 1
_LONG_SIZE_BYTES = 8
_VITAL_BOXES = (b"moov", b"moof", b"mdat")
"""Cameras append data of their own, which may look like a box of any size."""
_FIRST_BOXES = (b"ftyp", b"wide", b"free", *_VITAL_BOXES)

_EBML_SIGNATURE = bytes.fromhex("1a45dfa3")
_EBML_SEGMENT = 0x08538067

_ASF_SIGNATURE = bytes.fromhex("3026b275")
_ASF_FILE_PROPERTIES = bytes.fromhex("a1dcab8c47a9cf118ee400c00c205365")
_ASF_SIZE = struct.Struct("<24xQ")
"""What follows the identifier of the file's properties."""
_ASF_HEADER_BYTES = 2**16


def _riff_size(file: BinaryIO) -> int:
    """An AVI of over a gigabyte is several chunks."""
    end = 0
    while len(header := file.read(_RIFF_HEADER.size)) == _RIFF_HEADER.size:
        name, size = _RIFF_HEADER.unpack(header)
        if name != b"RIFF" or size == _RIFF_SIZE_UNKNOWN:
            break
        end = file.tell() + size
        file.seek(end + size % 2)
    return end


def _quicktime_size(file: BinaryIO, held: int) -> int:
    start = end = 0
    while start + _BOX_HEADER.size <= held:
        file.seek(start)
        size, name = _BOX_HEADER.unpack(file.read(_BOX_HEADER.size))
        if size == _BOX_SIZE_FOLLOWS:
            size = int.from_bytes(file.read(_LONG_SIZE_BYTES))
        if size < _BOX_HEADER.size:  # It runs to the end of the file.
            break
        start += size
        end = start if name in _VITAL_BOXES else end
    return end


def _ebml_number(file: BinaryIO) -> int | None:
    """None stands for "unknown"."""
    lead = file.read(1)
    length = 9 - int.from_bytes(lead).bit_length()  # Each leading zero stands for one more byte.
    unknown = 2 ** (7 * length) - 1
    number = int.from_bytes(lead + file.read(length - 1)) & unknown
    return None if number == unknown else number


def _matroska_size(file: BinaryIO, held: int, *, live: bool) -> int:
    """One segment holds everything. A live recording does not know its size, but knows those of its smallest parts."""
    end = 0
    while end < held:
        file.seek(end)
        name = _ebml_number(file)
        size = _ebml_number(file)
        if size is None and not live:
            return 0
        end = file.tell() + (size or 0)
        if name == _EBML_SEGMENT and size:
            break
    return end


def _asf_size(file: BinaryIO) -> int:
    _, _, properties = file.read(_ASF_HEADER_BYTES).partition(_ASF_FILE_PROPERTIES)
    return _ASF_SIZE.unpack_from(properties)[0] if len(properties) >= _ASF_SIZE.size else 0


def stated_size(path: Path, *, live: bool = False) -> int:
    """0 if the file does not say. With `live`, a recording that never learnt its size gives its last part's end."""
    held = path.stat().st_size
    with path.open("rb") as file:
        signature = file.read(4)
        first_box = file.read(4)
        file.seek(0)
        if signature == b"RIFF":
            return _riff_size(file)
        if signature == _EBML_SIGNATURE:
            return _matroska_size(file, held, live=live)
        if signature == _ASF_SIGNATURE:
            return _asf_size(file)
        return _quicktime_size(file, held) if first_box in _FIRST_BOXES else 0
