"""Writing stills."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

import numpy as np
import OpenImageIO as oiio

from twinplate.core.errors import Fault
from twinplate.core.files import atomic, check_room
from twinplate.core.media.naming import MONO
from twinplate.core.media.pixels import colour_of, convert
from twinplate.core.media.sequences import LOSSY_EXR
from twinplate.core.media.stills import TYPES, Part, Still


class StillFormat(NamedTuple):
    dtypes: tuple[str, ...]
    """What it can store. Other depths are written as the last."""
    compression: str = ""
    alpha: bool = True
    lossy: bool = False


_EXR = StillFormat(("float16", "float64", "uint32", "float32"), "zip")
_TIFF = StillFormat(("uint8", "uint16", "float32"), "lzw")
_JPEG = StillFormat(("uint8",), "jpeg:100", alpha=False, lossy=True)
STILL_FORMATS = {
    ".exr": _EXR,
    ".sxr": _EXR,
    ".tif": _TIFF,
    ".tiff": _TIFF,
    ".dpx": StillFormat(("uint8", "uint16")),
    ".png": StillFormat(("uint8", "uint16"), "rle"),
    ".jpg": _JPEG,
    ".jpeg": _JPEG,
    ".tga": StillFormat(("uint8",), "rle"),
}
_KEPT_COMPRESSIONS = {_EXR: ("none", "rle", "zips", "zip", "piz"), _TIFF: ("none", "lzw", "packbits", "zip")}


def holds_views(path: str | Path) -> bool:
    return STILL_FORMATS.get(Path(path).suffix.lower()) is _EXR


def _flattened(still: Still, kind: StillFormat) -> Part:
    """The still's picture alone, for a format without parts and windows."""
    part, channels = still.colour[MONO]
    plain = len(still.parts) == 1 and part.window.size == part.size and part.window[:2] == (0, 0)
    if plain and kind is _TIFF:
        return part
    if plain and len(channels) == part.spec.nchannels and kind is _JPEG and len(channels) % 2:
        return part
    return Still.of(still.pixels() if kind.alpha else colour_of(still.pixels()), part.spec).parts[0]


def _prepared(part: Part, kind: StillFormat) -> tuple[oiio.ImageSpec, np.ndarray]:
    spec = oiio.ImageSpec(part.spec)
    data = part.data
    if data.dtype.name not in kind.dtypes:
        data = convert(data, kind.dtypes[-1])
        spec.set_format(TYPES[data.dtype.name])
        spec.erase_attribute("oiio:BitsPerSample")
    if kind is not _EXR:
        spec.channelformats = ()
    if kind is not STILL_FORMATS[".dpx"]:  # Others would pack 10 bits in ways that few programs read.
        spec.erase_attribute("oiio:BitsPerSample")
    compression = spec.get_string_attribute("compression")
    if compression in LOSSY_EXR or compression not in _KEPT_COMPRESSIONS.get(kind, ()):
        spec.attribute("compression", kind.compression)
    if kind is _EXR and spec.tile_width:
        for attribute in ("textureformat", "openexr:levelmode"):  # Only the top of a MIP map is written.
            spec.erase_attribute(attribute)
    if kind is STILL_FORMATS[".png"]:
        spec.attribute("png:filter", 16)  # Trying every filter takes three times as long.
    spec.attribute("oiio:UnassociatedAlpha", int(kind is not _TIFF or "tiff:UnassociatedAlpha" in spec))
    return spec, np.ascontiguousarray(data)


def write_still(still: Still, path: Path, pixel_aspect: float | None = None) -> None:
    """Write atomically, in the format that the suffix names and as deep as that allows."""
    kind = STILL_FORMATS[path.suffix.lower()]
    images = [_prepared(part, kind) for part in (still.parts if kind is _EXR else [_flattened(still, kind)])]
    for spec, _ in images if pixel_aspect else ():
        spec.attribute("PixelAspectRatio", float(pixel_aspect or 1))
    with atomic(path) as draft:
        if kind is _JPEG:  # libjpeg ends the process when a write fails.
            check_room(draft, images[0][1].nbytes)
        file = oiio.ImageOutput.create(str(draft))
        specs = tuple(spec for spec, _ in images)
        written = file.open(str(draft), specs if len(specs) > 1 else specs[0])
        for index, (spec, data) in enumerate(images):
            written = written and (not index or file.open(str(draft), spec, "AppendSubimage"))
            written = written and file.write_image(data)
        written = file.close() and written
        # Some writers do not notice a full disk. One more byte names that cause, and proves that there was room.
        with draft.open("ab", buffering=0) as probe:
            probe.write(b"\0")
            probe.truncate(probe.tell() - 1)
        if not written:
            raise Fault(f"Cannot write {path}: {file.geterror().strip().rstrip('.')}.")
