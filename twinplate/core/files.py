"""Reading and writing files without losing anything."""

import errno
import os
import platform
import shutil
import tempfile
import uuid
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from twinplate.core.errors import Fault

_MACHINE = f"{zlib.crc32(platform.node().encode()):08x}"


@contextmanager
def reporting(verb: str, path: object) -> Iterator[None]:
    """Turn a failure of the operating system into a sentence."""
    try:
        yield
    except OSError as error:
        raise Fault(f"Cannot {verb} {path}: {error.strerror or error}.") from error


@contextmanager
def atomic(path: Path, *, durable: bool = False) -> Iterator[Path]:
    """Yield a hidden file that takes the name `path` only once it is complete.

    `durable` also survives a power cut, at a cost that frames and caches need not pay.
    """
    draft = path.with_name(f".{_MACHINE}-{os.getpid()}-{uuid.uuid4().hex[:8]}.part{path.suffix}")
    try:
        with reporting("write", path):
            path.parent.mkdir(parents=True, exist_ok=True)
            yield draft
            if durable:
                with draft.open("r+b") as file:
                    os.fsync(file.fileno())
            draft.replace(path)
    finally:
        with suppress(OSError):
            draft.unlink()


def sweep(folder: Path) -> None:
    """Delete the half-written files that killed processes of this machine left there."""
    with suppress(OSError, ValueError):
        for draft in folder.glob(f".{_MACHINE}-*-*.part*"):
            _machine, process, *_ = draft.name.split("-")
            if not psutil.pid_exists(int(process)):
                draft.unlink()


def check_writable(path: Path) -> None:
    """Fail now, and not after the work is done."""
    with reporting("write", path):
        path.parent.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=path.parent).close()
    sweep(path.parent)


def check_room(path: Path, size: int) -> None:
    """Raise OSError unless a file could grow to this size."""
    if hasattr(os, "posix_fallocate"):
        with path.open("ab") as file:
            os.posix_fallocate(file.fileno(), 0, size)
    elif shutil.disk_usage(path.parent).free < size:
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def stamp(path: Path) -> str:
    """A text that changes whenever the file does."""
    with reporting("read", path):
        status = path.stat()
    return f"{os.fsencode(path)!r} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
