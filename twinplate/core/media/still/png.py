"""The pixels of a PNG file, and the chunks that surround them.

imagecodecs reads pixels twice as fast as OpenImageIO, and writes them four times as fast.
"""

import io
import logging
import struct
import zlib
from collections.abc import Iterator
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from typing import BinaryIO, NamedTuple

import imagecodecs
import numpy as np

from twinplate.core.files import reporting

_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_CHUNK_HEAD = struct.Struct(">I4s")
_CHECKSUM_BYTES = 4
_MOST_TEXT_BYTES = 2**24
_OF_THE_OLD_PIXELS = {b"IHDR", b"PLTE", b"tRNS", b"hIST", b"iDOT", b"acTL", b"fcTL", b"IEND"}
_OF_THE_OLD_DEPTH = {b"bKGD", b"sBIT"}

logging.getLogger("imagecodecs").addHandler(logging.NullHandler())  # libpng warns of many a sound file's chunks.


class _Chunk(NamedTuple):
    kind: bytes
    start: int
    length: int
    """Of its data, which lies between its head and its checksum."""

    @property
    def end(self) -> int:
        return self.start + _CHUNK_HEAD.size + self.length + _CHECKSUM_BYTES

    def whole(self, file: BinaryIO) -> bytes:
        file.seek(self.start)
        return file.read(self.end - self.start)

    def data(self, file: BinaryIO) -> bytes:
        return self.whole(file)[_CHUNK_HEAD.size : -_CHECKSUM_BYTES]


def _chunks(file: BinaryIO) -> Iterator[_Chunk]:
    """Up to the closing one. Nothing, if it is not a PNG."""
    file.seek(0)
    if file.read(len(_SIGNATURE)) != _SIGNATURE:
        return
    while len(head := file.read(_CHUNK_HEAD.size)) == _CHUNK_HEAD.size:
        length, kind = _CHUNK_HEAD.unpack(head)
        chunk = _Chunk(kind, file.tell() - _CHUNK_HEAD.size, length)
        yield chunk
        if kind == b"IEND":
            return
        file.seek(chunk.end)


def _leading(file: BinaryIO) -> list[_Chunk]:
    return list(takewhile(lambda chunk: chunk.kind != b"IDAT", _chunks(file)))


def _trailing(file: BinaryIO) -> list[_Chunk]:
    before = len(_leading(file))
    return [chunk for chunk in list(_chunks(file))[before:] if chunk.kind != b"IDAT"]


def is_animated(path: Path) -> bool:
    with reporting("read", path), path.open("rb") as file:
        controls = [chunk.data(file) for chunk in _leading(file) if chunk.kind == b"acTL"]
    return any(int.from_bytes(control[:4]) > 1 for control in controls)


def _text(kind: bytes, data: bytes) -> str:
    """What follows the keyword of a text chunk."""
    if kind == b"tEXt":
        return data.decode("latin-1")
    if kind == b"zTXt":
        return zlib.decompressobj().decompress(data[1:], _MOST_TEXT_BYTES).decode("latin-1")
    is_compressed = data[0]
    _language, _translated_keyword, text = data[2:].split(b"\0", 2)
    return (zlib.decompressobj().decompress(text, _MOST_TEXT_BYTES) if is_compressed else text).decode()


def trailing_text(path: Path) -> dict[str, str]:
    """The text after the pixels, which OpenImageIO does not read."""
    texts = {}
    with reporting("read", path), path.open("rb") as file:
        for chunk in _trailing(file):
            if chunk.kind in (b"tEXt", b"zTXt", b"iTXt"):
                keyword, _, rest = chunk.data(file).partition(b"\0")
                with suppress(ValueError, IndexError, zlib.error):  # As libpng passes over damaged text.
                    texts[keyword.decode("latin-1")] = _text(chunk.kind, rest)
    return texts


def read_pixels(path: Path) -> np.ndarray:
    """(height, width, channels), with any palette or colour key expanded. Raises RuntimeError if it is damaged."""
    with reporting("read", path):
        return np.atleast_3d(imagecodecs.png_decode(path.read_bytes()))


def write_like(model: Path, pixels: np.ndarray, draft: Path) -> None:
    """Write pixels with another PNG's chunks round them, in their old order. The model may be the draft itself."""
    # Trying every filter, or looking for more than runs, takes several times as long and gains little.
    strategy = imagecodecs.PNG.STRATEGY.RLE
    new = io.BytesIO(imagecodecs.png_encode(pixels, level=1, strategy=strategy, filter=imagecodecs.PNG.FILTER.SUB))
    new_header, *new_chunks, new_end = _chunks(new)
    header = new_header.whole(new)
    with model.open("rb", buffering=0) as old:
        leading = _leading(old)
        dropped = _OF_THE_OLD_PIXELS if leading[0].whole(old) == header else _OF_THE_OLD_PIXELS | _OF_THE_OLD_DEPTH
        pieces = [_SIGNATURE, header]
        pieces += [chunk.whole(old) for chunk in leading if chunk.kind not in dropped]
        pieces += [chunk.whole(new) for chunk in new_chunks if chunk.kind == b"IDAT"]
        pieces += [chunk.whole(old) for chunk in _trailing(old) if chunk.kind not in dropped]
    draft.write_bytes(b"".join([*pieces, new_end.whole(new)]))
