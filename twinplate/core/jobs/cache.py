"""Values on disk, each under the hash of its own content.

A file holds a MessagePack header and then raw arrays, which are mapped and not read, so that a
crop of a cached frame costs only the crop. Nothing in a file can run code.
"""

from __future__ import annotations

import mmap
import os
import shutil
import struct
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import platformdirs
import xxhash
from msgspec import msgpack

from twinplate.core.files import atomic

ALIGNMENT = 64
MOST_BYTES = 20 * 2**30


def _padding(length: int) -> bytes:
    return bytes(-length % ALIGNMENT)


def _pieces(value: object) -> list[bytes | memoryview]:
    arrays: list[bytes | memoryview] = []

    def set_aside(array: np.ndarray | np.generic) -> object:
        if isinstance(array, np.generic):
            return array.item()
        offset = sum(map(len, arrays))
        arrays.extend((np.ascontiguousarray(array).reshape(-1).view(np.uint8).data, _padding(array.nbytes)))
        return array.dtype.str, array.shape, offset

    header = msgpack.encode(value, enc_hook=set_aside)
    return [struct.pack("<Q", len(header)), header, _padding(8 + len(header)), *arrays]


def _hash(pieces: list[Any]) -> str:
    hasher = xxhash.xxh3_128()
    for piece in pieces:
        hasher.update(piece)
    return hasher.hexdigest()


def digest(value: object) -> str:
    """The hash of anything that the cache could hold."""
    return _hash(_pieces(value))


def _mapped(path: Path) -> mmap.mmap:
    with path.open("rb") as file:
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


@lru_cache(maxsize=8192)
def _check(path: Path, written: int) -> None:
    """Raise unless the file, as written at that time, still has the hash that it is named by."""
    with _mapped(path) as data:
        if _hash([data]) != path.name:
            raise ValueError(f"{path} is damaged")


@dataclass(frozen=True)
class Cache:
    """A folder that many processes share, and that may be deleted at any moment."""

    root: Path

    @classmethod
    def default(cls) -> Cache:
        home = os.environ.get("TWINPLATE_CACHE") or platformdirs.user_cache_dir("twinplate", appauthor=False)
        return cls(Path(home).absolute() / "twinplate-results")

    def path(self, kind: str, name: str) -> Path:
        return self.root / kind / name[:1] / name

    def store(self, value: object) -> str:
        """Keep a value, and return its digest."""
        pieces = _pieces(value)
        path = self.path("values", _hash(pieces))
        try:
            _check(path, path.stat().st_mtime_ns)
        except (OSError, ValueError):
            with atomic(path) as draft, draft.open("wb") as file:
                file.writelines(pieces)
        return path.name

    def load(self, name: str, kind: Any) -> Any:
        """The value with this digest, read-only. Raises KeyError if it is gone or damaged."""
        path = self.path("values", name)
        try:
            _check(path, path.stat().st_mtime_ns)
            data = _mapped(path)
        except (OSError, ValueError) as error:
            raise KeyError(name) from error
        end = 8 + struct.unpack_from("<Q", data)[0]
        start = end + len(_padding(end))

        def mapped(_: type, place: Any) -> np.ndarray:
            dtype, shape, offset = place
            if np.dtype(dtype).hasobject:
                raise KeyError(name)
            return np.ndarray(shape, dtype, data, start + offset)

        return msgpack.decode(data[8:end], type=kind, dec_hook=mapped)

    def trim(self) -> None:
        """Delete the oldest files until the cache fits in 20 GB and in half of the room that it has."""
        files = []
        for path in self.root.glob("*/*/*"):
            with suppress(OSError):
                status = path.stat()
                files.append((status.st_mtime, status.st_size, path))
        total = sum(size for _, size, _ in files)
        with suppress(OSError):
            limit = min(MOST_BYTES, (total + shutil.disk_usage(self.root).free) // 2)
            for _, size, path in sorted(files):
                if total <= limit:
                    break
                with suppress(OSError):  # Windows keeps a file that is mapped.
                    path.unlink()
                    total -= size
