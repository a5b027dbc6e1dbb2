"""Values on disk, each under the hash of its own content.

A file holds a MessagePack header and then raw arrays, which are mapped and not read, so that a
crop of a cached frame costs only the crop. A sparse value is compressed instead. Nothing in a file can run code.
"""

import mmap
import os
import re
import shutil
import struct
import threading
import time
from collections.abc import Callable, Iterator
from compression import zstd
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import platformdirs
import xxhash
from cachetools import LRUCache
from msgspec import msgpack

from twinplate.core.errors import CacheMiss, Fault
from twinplate.core.files import atomic

ALIGNMENT = 64
ABANDONED_SECONDS = 3600
WRITE_ATTEMPTS = 8
"""Deleting the cache can spoil one for each folder on a file's path."""
_HOLDING_NO_FILE: dict[str, Any] = {} if os.name == "nt" else {"trackfd": False}
"""Elsewhere than on Windows, a process may have only a few hundred open."""
_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
_UNREADABLE = OSError, ValueError, zstd.ZstdError


def most_bytes() -> int:
    text = os.environ.get("TWINPLATE_CACHE_GB") or "20"
    if not re.fullmatch(r"\s*\d{1,9}(\.\d*)?\s*", text):
        raise Fault(f"TWINPLATE_CACHE_GB is '{text}', which is not a number of gigabytes such as 20 or 0.5.")
    return int(float(text) * 2**30)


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


def size_of(value: object) -> int:
    """The bytes that a value from the cache takes."""
    return sum(map(len, _pieces(value)))


_verified = LRUCache[tuple[Path, int], bool](8192)
"""The files, each as written at some time, that are known to have the hash that they are named by."""
_verified_lock = threading.Lock()


def _unpacked(data: mmap.mmap) -> mmap.mmap | bytes:
    return zstd.decompress(data) if data[: len(_ZSTD_MAGIC)] == _ZSTD_MAGIC else data


def _mapped(path: Path) -> mmap.mmap:
    """Raises one of `_UNREADABLE` if the file is gone or damaged."""
    with path.open("rb") as file:
        version = path, os.fstat(file.fileno()).st_mtime_ns
        data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ, **_HOLDING_NO_FILE)
    with suppress(OSError):  # What was used last is evicted last.
        os.utime(path, ns=(time.time_ns(), version[1]))
    if version not in _verified and _hash([_unpacked(data)]) != path.name:
        raise ValueError(f"{path} is damaged")
    with _verified_lock:
        _verified[version] = True
    return data


def despite_deletion(write: Callable[[], None]) -> None:
    """Begin a write again if one of its folders is deleted meanwhile."""
    for _ in range(WRITE_ATTEMPTS - 1):
        try:
            return write()
        except Fault as fault:
            # `mkdir` reports as a clash a folder that was there, and is gone when it looks again.
            if not isinstance(fault.__cause__, FileNotFoundError | FileExistsError):
                raise
    return write()


def _write(pieces: list[bytes | memoryview], path: Path) -> None:
    try:
        with atomic(path, disposable=True) as draft:
            with draft.open("wb") as file:
                file.writelines(pieces)
            with _verified_lock:
                _verified[path, draft.stat().st_mtime_ns] = True
    except Fault as fault:
        # Windows does not replace a file that another worker has just made and mapped.
        if not (isinstance(fault.__cause__, PermissionError) and path.exists()):
            raise


@dataclass(frozen=True)
class Cache:
    """A folder that many processes share, and that may be deleted at any moment."""

    root: Path

    @classmethod
    def default(cls) -> Cache:
        home = os.environ.get("TWINPLATE_CACHE") or platformdirs.user_cache_dir("twinplate", appauthor=False)
        return cls(Path(home).absolute() / "twinplate-results")

    def path(self, kind: str, name: str) -> Path:
        return self.root.joinpath(kind, name[:1], name)

    def store(self, value: object, *, compressed: bool = False) -> str:
        """Keep a value, and return its digest."""
        pieces = _pieces(value)
        path = self.path("values", _hash(pieces))
        try:
            _mapped(path).close()
        except _UNREADABLE:
            if compressed:
                pieces = [zstd.compress(b"".join(pieces), level=1)]
            despite_deletion(lambda: _write(pieces, path))
        return path.name

    def load(self, name: str, kind: Any) -> Any:
        """The value with this digest, read-only. Raises `CacheMiss` if it is gone or damaged."""
        path = self.path("values", name)
        try:
            data = _unpacked(_mapped(path))
        except _UNREADABLE as error:
            raise CacheMiss(name) from error
        end = 8 + struct.unpack_from("<Q", data)[0]
        start = end + len(_padding(end))

        def mapped(_: type, place: Any) -> np.ndarray:
            dtype, shape, offset = place
            if np.dtype(dtype).hasobject:
                raise CacheMiss(name)
            return np.ndarray(shape, dtype, data, start + offset)

        return msgpack.decode(data[8:end], type=kind, dec_hook=mapped)

    def _files(self) -> Iterator[tuple[float, int, str]]:
        for folder, _, names in os.walk(self.root):
            for name in names:
                with suppress(OSError):
                    status = os.stat(path := os.path.join(folder, name))  # noqa: PTH116, PTH118 (thrice as quick)
                    # Small files take whole blocks. What is locked or half written belongs to a running task.
                    if not name.endswith((".lock", ".part")) or status.st_mtime < time.time() - ABANDONED_SECONDS:
                        yield max(status.st_atime, status.st_mtime), max(status.st_size, 4096), path

    def trim(self, most: int) -> None:
        """Delete the longest unused files until the cache fits in so many bytes, and in half of its disk's room."""
        total = sum(size for _, size, _ in self._files())
        with suppress(OSError):
            limit = min(most, (total + shutil.disk_usage(self.root).free) // 2)
            for _, size, path in sorted(self._files()) if total > limit else ():
                if total <= limit:
                    break
                with suppress(OSError):  # Windows keeps a file that is mapped.
                    Path(path).unlink()
                    total -= size
