"""The directories of tags in a TIFF file, which is also the form that Exif has."""

import io
import struct
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np

from twinplate.core.files import reporting

_BYTE_ORDERS = {b"II*\0": "<", b"MM\0*": ">"}
"""By a file's first bytes. BigTIFF starts otherwise."""
_FIRST_LINK = 4
_INLINE_BYTES = 4
_ENTRY = "HHI4s"
_LONG = 4
# By the number of a type: the bytes in each number, and the numbers in each value.
_TYPES = dict.fromkeys((1, 2, 6, 7), (1, 1)) | {3: (2, 1), 8: (2, 1), 5: (4, 2), 10: (4, 2), 12: (8, 1)}
_TYPES |= dict.fromkeys((4, 9, 11, 13), (4, 1))

_EXIF = 34665
_GPS = 34853
_INTEROPERABILITY = 40965
_NESTED = {None: (_EXIF, _GPS), _EXIF: (_INTEROPERABILITY,)}
_THUMBNAIL_START = 513
_THUMBNAIL_LENGTH = 514
_OF_THE_PIXELS = {
    *range(254, 260),  # Kind of page, size, depth and compression.
    *(262, 266, 284, 317, 320, 338, 339, 32995, 32996, 32997, 32998),  # What the samples mean, and their order.
    *(273, 277, 278, 279, 288, 289, 322, 323, 324, 325),  # Strips and tiles.
    *(286, 287, 33300, 33301),  # The windows.
    *(280, 281, 340, 341),  # The least and the greatest sample.
    *(347, *range(512, 522), *range(529, 533)),  # JPEG and Y'CbCr.
    *(330, 37724),  # Smaller copies, and Photoshop's layers: both would show the picture as it was.
}


class _Field(NamedTuple):
    type: int
    length: int
    numbers: np.ndarray
    """Unsigned, whatever the type, since only their byte order ever changes."""


_Directory = dict[int, "_Field | _Directory"]


class _File:
    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._size = file.seek(0, io.SEEK_END)
        self.order = _BYTE_ORDERS.get(self._read(0, _FIRST_LINK), "")

    def _read(self, start: int, length: int) -> bytes:
        if start + length > self._size:
            raise ValueError("a tag points past the end of the file")
        self._file.seek(start)
        return self._file.read(length)

    def _unpack(self, layout: str, start: int) -> tuple:
        return struct.unpack(self.order + layout, self._read(start, struct.calcsize(self.order + layout)))

    def follow(self, link: int) -> int:
        """Where the directory is that a link points to; 0 after the last."""
        return self._unpack("I", link)[0]

    def _entries(self, start: int) -> range:
        [count] = self._unpack("H", start)
        size = struct.calcsize(self.order + _ENTRY)
        return range(start + 2, start + 2 + count * size, size)

    def link_after(self, start: int) -> int:
        return self._entries(start).stop

    def directory(self, start: int, parent: int | None = None) -> _Directory:
        directory: _Directory = {}
        for entry in self._entries(start):
            with suppress(KeyError, ValueError):  # As libtiff passes over a damaged tag.
                tag, kind, length, inline = self._unpack(_ENTRY, entry)
                [pointer] = struct.unpack(self.order + "I", inline)
                number_bytes, numbers_each = _TYPES[kind]
                size = number_bytes * numbers_each * length
                if tag in _NESTED.get(parent, ()):
                    directory[tag] = self.directory(pointer, tag)
                else:
                    data = inline[:size] if size <= _INLINE_BYTES else self._read(pointer, size)
                    directory[tag] = _Field(kind, length, np.frombuffer(data, f"{self.order}u{number_bytes}"))
        return directory

    def append(self, data: bytes) -> int:
        """Returns where it went, which must be an even place."""
        self._file.write(bytes(self._file.seek(0, io.SEEK_END) % 2))
        start = self._file.tell()
        self._file.write(data)
        return start

    def append_directory(self, directory: _Directory, following: int = 0) -> int:
        entries = []
        for tag, field in sorted(directory.items()):
            if isinstance(field, dict):
                field = _Field(_LONG, 1, np.array([self.append_directory(field)], np.uint32))
            data = field.numbers.astype(f"{self.order}u{field.numbers.itemsize}").tobytes()
            if len(data) > _INLINE_BYTES:
                data = struct.pack(self.order + "I", self.append(data))
            entries.append(struct.pack(self.order + _ENTRY, tag, field.type, field.length, data))
        count = struct.pack(self.order + "H", len(entries))
        return self.append(count + b"".join(entries) + struct.pack(self.order + "I", following))


def byte_order(path: Path) -> str | None:
    """Which of "big" and "little" `carry_over` gives a copy of this file. None for BigTIFF, which it leaves alone."""
    with reporting("read", path), path.open("rb") as file:
        return {">": "big", "<": "little"}.get(_File(file).order)


def carry_over(source: Path, draft: Path) -> None:
    """Give the draft the source's tags and byte order. Its samples must be in that order already."""
    with source.open("rb") as old_file, draft.open("r+b") as new_file:
        old = _File(old_file)
        new = _File(new_file)
        if not (old.order and new.order):
            return
        pages = []
        link = _FIRST_LINK
        while start := new.follow(link):
            pages.append(new.directory(start))
            link = new.link_after(start)
        kept = {
            tag: field for tag, field in old.directory(old.follow(_FIRST_LINK)).items() if tag not in _OF_THE_PIXELS
        }
        pages[0] = kept | {tag: field for tag, field in pages[0].items() if tag in _OF_THE_PIXELS}
        new.order = old.order
        following = 0
        for page in reversed(pages):
            following = new.append_directory(page, following)
        new_file.seek(0)
        new_file.write(next(magic for magic, order in _BYTE_ORDERS.items() if order == new.order))
        new_file.write(struct.pack(new.order + "I", following))


def without_thumbnail(exif: bytes) -> bytes:
    """Exif of the same length, less the thumbnail, which would still show what was removed."""
    result = bytearray(exif)
    with suppress(ValueError, struct.error):
        file = _File(io.BytesIO(exif))
        link = file.link_after(file.follow(_FIRST_LINK))
        if second := file.follow(link):
            result[link : link + _INLINE_BYTES] = bytes(_INLINE_BYTES)
            tags = file.directory(second)
            fields = [tags.get(_THUMBNAIL_START), tags.get(_THUMBNAIL_LENGTH)]
            start, length = (field.numbers.item() for field in fields if isinstance(field, _Field))
            np.frombuffer(result, np.uint8)[start : start + length] = 0
    return bytes(result)
