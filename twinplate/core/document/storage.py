"""The project file: one versioned JSON document, with paths relative to itself."""

import math
import os
import struct
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
import numpy as np
from msgspec.structs import replace

from twinplate.core.document.model import Project
from twinplate.core.document.own_files import gathered, own_folder
from twinplate.core.errors import Fault
from twinplate.core.files import as_on_disk, as_text, atomic, reporting, sweep
from twinplate.core.media.clip import LONGEST_SIDE
from twinplate.core.roto.keys import Key

SUFFIX = ".twinplate"
VERSION = 3
MOST_ARRAY_BYTES = 500_000_000
MOST_INFLATION = 10
"""All arrays together may unpack to that many bytes, plus this many times the file's size. Real tracks hardly pack."""
_PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_PNG_CHUNK = struct.Struct(">I4s")
"""Its length and its type. The data and a checksum follow."""
_PNG_CHECKSUM_BYTES = 4
_INFLATING_CHUNKS = b"acTL", b"iCCP", b"iTXt", b"zTXt"
_MALFORMED = AttributeError, KeyError, TypeError
"""What an upgrade raises on a project that does not have the shape of its version."""


def _with_anchors_and_eyes(project: dict[str, Any]) -> dict[str, Any]:
    for mask in project.get("masks", ()):
        if mask["kind"] == "painted":
            mask["eyes"] = "both" if mask.pop("both_eyes", True) else "each"
            mask["anchor"] = "cluster" if mask.get("follows") else "hand"
    return project


def _as_stroke(clone: dict[str, Any]) -> dict[str, Any]:
    """The outer third of the brush was soft."""
    own = {"points": clone["points"], "radius": clone["radius"], "offset": clone["source"]}
    return {"brush": "clone", "hardness": 2 / 3, "confined": True, **own}


def _with_mask_ids_and_strokes(project: dict[str, Any]) -> dict[str, Any]:
    for number, mask in enumerate(project.get("masks", ()), 1):
        mask["id"] = str(number)
    for painted in project.get("fill", {}).get("clean_frames", ()):
        painted["strokes"] = [_as_stroke(clone) for clone in painted.pop("clones", ())]
    return project


UPGRADES: dict[int, Callable[[dict[str, Any]], dict[str, Any]]] = {
    1: _with_anchors_and_eyes,
    2: _with_mask_ids_and_strokes,
}
"""Each turns the raw project of one version into that of the next."""


class _File(msgspec.Struct):
    format: Literal["twinplate"]
    version: Annotated[int, msgspec.Meta(ge=1)]
    project: Any = None


class _Array(msgspec.Struct):
    dtype: Literal["uint8", "int32", "int64", "float32", "float64"]
    shape: tuple[Annotated[int, msgspec.Meta(ge=0)], ...]
    zlib: bytes
    """Little-endian, in C order."""


def _packed(array: np.ndarray) -> object:
    return _Array(array.dtype.name, array.shape, zlib.compress(np.ascontiguousarray(array), 1))  # type: ignore[arg-type]


class _Unpacker:
    """Unpacks the arrays of one file, and refuses the first that would take them past the limit."""

    def __init__(self, file_bytes: int) -> None:
        self._limit = MOST_ARRAY_BYTES + MOST_INFLATION * file_bytes
        self._total = 0

    def __call__(self, _: type, raw: object) -> np.ndarray:
        array = msgspec.convert(raw, _Array)
        size = math.prod(array.shape) * np.dtype(array.dtype).itemsize
        self._total += size
        if self._total > self._limit:
            raise ValueError(f"its arrays unpack to more than {self._limit // 10**6} MB, the limit for its size")
        inflater = zlib.decompressobj()
        data = inflater.decompress(array.zlib, size + 1)
        if not inflater.eof:
            raise ValueError("an array is damaged")
        return np.frombuffer(data, array.dtype).reshape(array.shape)


def packed(value: object) -> bytes:
    """Any part of a project, as JSON."""
    return msgspec.json.encode(value, enc_hook=_packed)


def unpacked[Part](data: bytes, kind: type[Part]) -> Part:
    """Raises a `ValueError` if it is not of that kind."""
    try:
        return msgspec.json.decode(data, type=kind, dec_hook=_Unpacker(len(data)))
    except (msgspec.DecodeError, zlib.error) as error:
        raise ValueError(error) from error


def _png_chunks(png: bytes) -> Iterator[tuple[bytes, bytes]]:
    """The type and the data of each."""
    place = len(_PNG_SIGNATURE)
    while place + _PNG_CHUNK.size <= len(png):
        length, kind = _PNG_CHUNK.unpack_from(png, place)
        place += _PNG_CHUNK.size
        yield kind, png[place : place + length]
        place += length + _PNG_CHECKSUM_BYTES


def _check_key(key: Key) -> None:
    """By its header first, since a few kilobytes can decode to gigabytes."""
    if not key.png:
        return
    chunks = list(_png_chunks(key.png))
    if not key.png.startswith(_PNG_SIGNATURE) or any(kind in _INFLATING_CHUNKS for kind, _ in chunks):
        raise ValueError("a key's picture is damaged")
    sides = (side for kind, data in chunks if kind == b"IHDR" for side in struct.unpack_from(">II", data))
    if max(sides, default=0) > LONGEST_SIDE:
        raise ValueError(f"a key's picture is larger than the limit of {LONGEST_SIDE} pixels a side")
    if not key.is_sound:
        raise ValueError("a key's picture is damaged")


def with_paths(project: Project, change: Callable[[str], str]) -> Project:
    """The project with every path in it changed."""
    return replace(
        project,
        footage=replace(project.footage, paths=tuple(map(change, project.footage.paths))),
        outputs=tuple(replace(output, path=change(output.path)) for output in project.outputs),
        locks=tuple(replace(lock, folder=change(lock.folder)) for lock in project.locks),
        fill=project.fill.with_paths(change),
        masks=tuple(mask.with_paths(change) for mask in project.masks),
    )


def encode(project: Project) -> bytes:
    return msgspec.json.format(packed(_File("twinplate", VERSION, project))) + b"\n"


def _write(project: Project, path: Path) -> None:
    data = encode(with_paths(project, as_text))
    with atomic(path, durable=True) as draft:
        draft.write_bytes(data)
    sweep(path.parent)


def save_project(project: Project, path: str | Path) -> None:
    """With paths relative to the file, and with the project's own files in a folder beside it."""
    project = gathered(project, own_folder(Path(path).absolute()))
    file = Path(path).resolve()  # A link to a project stays a link.

    def relative(place: str) -> str:
        whole = Path(place).absolute()
        real = whole.parent.resolve() / whole.name
        return Path(os.path.relpath(real, file.parent) if real.drive == file.drive else whole).as_posix()

    _write(with_paths(project, relative), file)


def save_recovery_copy(project: Project, path: Path) -> None:
    """One file, which points at everything where it is."""
    _write(with_paths(project, lambda place: Path(place).absolute().as_posix()), path)


def load_project(path: str | Path) -> Project:
    """Read a project, without opening its footage."""
    path = Path(path)
    try:
        with reporting("read", path):
            text = path.read_text(encoding="utf-8-sig")
        file = msgspec.json.decode(text, type=_File)
        if file.version > VERSION:
            raise Fault(
                f"{path} has format version {file.version}, and this Twinplate reads up to {VERSION}. Upgrade it."
            )
        for version in range(file.version, VERSION):
            file.project = UPGRADES[version](file.project)
        project = msgspec.convert(file.project, Project, dec_hook=_Unpacker(len(text)))
        for mark in (mark for mask in project.masks for mark in mask.marks):
            if isinstance(mark, Key):
                _check_key(mark)
    except (msgspec.DecodeError, ValueError, zlib.error, struct.error, RecursionError, *_MALFORMED) as error:
        raise Fault(f"{path} is not a Twinplate project, or is damaged: {error}.") from error
    return with_paths(project, lambda place: os.path.normpath(path.resolve().parent / as_on_disk(place)))
