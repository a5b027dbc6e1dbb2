"""Reading and writing files without losing anything."""

import errno
import os
import platform
import re
import shutil
import tempfile
import uuid
import weakref
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

import psutil

from twinplate.core.errors import Fault

_MACHINE = f"{zlib.crc32(platform.node().encode()):08x}"
_DEVICE = re.compile(r"con|prn|aux|nul|(com|lpt)[0-9¹²³]", re.IGNORECASE)
# Python holds each byte of a name that is not UTF-8 as a lone surrogate. A character for private use stands in for it.
_AS_TEXT = {0xDC00 + byte: 0xF700 + byte for byte in range(0x80, 0x100)}
_AS_ON_DISK = {text: surrogate for surrogate, text in _AS_TEXT.items()}


@contextmanager
def reporting(verb: str, path: object) -> Iterator[None]:
    """Turn a failure of the operating system into a sentence."""
    try:
        yield
    except OSError as error:
        raise Fault(f"Cannot {verb} {path}: {error.strerror or error}.") from error


def _draft_of(path: Path) -> Path:
    return path.with_name(f".{_MACHINE}-{os.getpid()}-{uuid.uuid4().hex[:8]}.part{path.suffix}")


def _set_aside(draft: Path, path: Path) -> Path:
    """Give a finished file a free name beside the one that it cannot have. Frame numbers stay at the end."""
    names = (path.with_name(f"new{number if number > 1 else ''}-{path.name}") for number in count(1))
    return draft.rename(next(name for name in names if not os.path.lexists(name)))


@contextmanager
def atomic(path: Path, *, durable: bool = False, disposable: bool = False) -> Iterator[Path]:
    """Yield a hidden file that takes the name `path` only once it is complete.

    `durable` also survives a power cut, at a cost that frames and caches need not pay.
    Windows does not replace a file that a program has open. The new one is then kept under another name,
    which the `Fault` gives, unless it is `disposable`.
    """
    draft = _draft_of(path)
    try:
        with reporting("write", path):
            path.parent.mkdir(parents=True, exist_ok=True)
            yield draft
            if durable:
                with draft.open("r+b") as file:
                    os.fsync(file.fileno())
            try:
                draft.replace(path)
            except OSError as error:
                if disposable or not path.is_file():
                    raise
                raise Fault(
                    f"Cannot replace {path}, which another program may have open: {error.strerror or error}. "
                    f"The finished file is kept as {_set_aside(draft, path)}."
                ) from error
    finally:
        with suppress(OSError):
            draft.unlink()


def is_device_name(name: str) -> bool:
    """Whether Windows takes it for a device, as it does whatever follows a dot. A render may be copied there."""
    return bool(_DEVICE.fullmatch(name.partition(".")[0].rstrip()))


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
        # Not by `tempfile`, which on Windows takes a denial for a clash of names, and tries two billion more.
        probe = _draft_of(path)
        probe.touch(exist_ok=False)
        probe.unlink()
    sweep(path.parent)


def check_room(path: Path, size: int) -> None:
    """Raise OSError unless a file could grow to this size."""
    if hasattr(os, "posix_fallocate"):
        with path.open("ab") as file:
            os.posix_fallocate(file.fileno(), 0, size)
    elif shutil.disk_usage(path.parent).free < size:
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def is_utf8(path: str | Path) -> bool:
    """Old archives and shares have names that are not."""
    return os.fsencode(path) == str(path).encode(errors="replace")


def as_text(path: str) -> str:
    """Any path as valid text, which JSON and MessagePack can hold."""
    return path.translate(_AS_TEXT)


def as_on_disk(text: str) -> str:
    """The reverse of `as_text`."""
    return text.translate(_AS_ON_DISK)


class Utf8Name:
    """A name for a file that suits a library which takes only UTF-8. It holds for as long as this object lives."""

    def __init__(self, path: Path) -> None:
        self.text = str(path)
        if not is_utf8(path):
            folder = Path(tempfile.mkdtemp(prefix="twinplate-"))
            weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
            link = folder / f"image{path.suffix}"
            link.symlink_to(path.absolute())
            self.text = str(link)


def stamp(path: Path) -> str:
    """A text that changes whenever the file does."""
    with reporting("read", path):
        status = path.stat()
    return f"{os.fsencode(path)!r} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
