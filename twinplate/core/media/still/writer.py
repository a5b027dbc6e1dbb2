"""Writing stills. One that goes back into the format that it came from changes in nothing but its pixels."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import OpenImageIO as oiio

from twinplate.core.errors import Fault
from twinplate.core.files import Utf8Name, atomic, check_room
from twinplate.core.media.naming import MONO
from twinplate.core.media.pixels import colour_of, convert, premultiplied, unpremultiplied, upright
from twinplate.core.media.still import dpx, jpeg, png, tiff
from twinplate.core.media.still.picture import STRAIGHT_ALPHA, TYPES, Part, Still


class StillFormat(NamedTuple):
    name: str
    """As OpenImageIO calls it."""
    dtypes: tuple[str, ...]
    """What it can store. Other depths are written as the last."""
    compressions: tuple[str, ...] = ("none",)
    """Those that are kept from a source of the same format. Others become the first."""
    alpha: bool = True
    lossy: bool = False
    carry_over: Callable[[Path, Path], None] | None = None
    """Copies what surrounds the pixels from a source of the same format, where OpenImageIO would lose some of it."""


_EXR = StillFormat("openexr", ("float16", "float64", "uint32", "float32"), ("zip", "none", "rle", "zips", "piz"))
_TIFF = StillFormat(
    "tiff", ("uint8", "uint16", "float32"), ("lzw", "none", "packbits", "zip"), carry_over=tiff.carry_over
)
_DPX = StillFormat("dpx", ("uint8", "uint16"))
_PNG = StillFormat("png", ("uint8", "uint16"))
_JPEG = StillFormat("jpeg", ("uint8",), ("jpeg:100",), alpha=False, lossy=True, carry_over=jpeg.carry_over)
_TGA = StillFormat("targa", ("uint8",), ("rle", "none"))
STILL_FORMATS = {
    ".exr": _EXR,
    ".sxr": _EXR,
    ".tif": _TIFF,
    ".tiff": _TIFF,
    ".dpx": _DPX,
    ".png": _PNG,
    ".jpg": _JPEG,
    ".jpeg": _JPEG,
    ".tga": _TGA,
}

_WITH_EXIF = {"jpeg", "png", "tiff", "webp"}
_UNREAD_TEXT = {"png": png.trailing_text, "jpeg": jpeg.xmp_text}
_NO_PREDICTOR = 1
_FINE_DENSITY = 10_000.0
"""PNG and JPEG state a pixel's shape as two whole densities, so the first must be large."""


def holds_views(path: str | Path) -> bool:
    return STILL_FORMATS.get(Path(path).suffix.lower()) is _EXR


def file_in_format(still: Still, path: Path) -> Path | None:
    """The file that a still was read from, if that has the format which `path` asks for."""
    kind = STILL_FORMATS[path.suffix.lower()]
    return still.file.path if still.file and still.file.format_name == kind.name else None


def _format_name(still: Still) -> str | None:
    return still.file.format_name if still.file else None


def _flattened(still: Still, kind: StillFormat) -> Part:
    """The still's picture alone, without layers and windows. It stays as it was stored if Exif can say how."""
    part, planes = still.colour[MONO]
    keeps_orientation = _format_name(still) == kind.name or {_format_name(still), kind.name} <= _WITH_EXIF
    if part.orientation != 1 and keeps_orientation:
        pixels = part.data[..., planes]
        return Part.of(pixels if kind.alpha else colour_of(pixels), part.spec)
    pixels = still.pixels()
    return Still.of(pixels if kind.alpha else colour_of(pixels), part.spec).picture_part


def _stood_up(part: Part) -> Part:
    """For an EXR, whose readers know no orientation."""
    turned = Part(part.spec, lambda: upright(part.data, part.orientation))
    turned.spec.erase_attribute("Orientation")
    turned.spec.width, turned.spec.height = part.size
    turned.spec.full_width, turned.spec.full_height = part.size
    turned.pixel_aspect = part.pixel_aspect
    return turned


def _parts_for(still: Still, kind: StillFormat) -> list[Part]:
    is_own_format = _format_name(still) == kind.name
    if kind is _EXR:
        return [part if is_own_format or part.orientation == 1 else _stood_up(part) for part in still.parts]
    if kind is _TIFF:
        return [still.picture_part if is_own_format else _flattened(still, kind), *still.pages]
    return [_flattened(still, kind)]


def _with_alpha_for(part: Part, kind: StillFormat) -> Part:
    """Premultiplied for an EXR, as it is for a TIFF, which can say either, and straight for the rest."""
    wanted = kind is _EXR or (kind is _TIFF and part.premultiplied)
    alpha = part.spec.alpha_channel
    if wanted == part.premultiplied or alpha < 0:
        return part
    change = premultiplied if wanted else unpremultiplied
    pixels = np.dstack([change(part.data[..., : alpha + 1]), convert(part.data[..., alpha + 1 :], np.float32)])
    result = Part(part.spec, lambda: pixels if wanted else convert(pixels, part.data.dtype))
    result.spec.set_format(TYPES[result.data.dtype.name])
    result.spec.attribute(STRAIGHT_ALPHA, int(not wanted))
    return result


class _Image(NamedTuple):
    spec: oiio.ImageSpec
    data: np.ndarray


def _prepared(part: Part, kind: StillFormat, source: Path | None) -> _Image:
    """`source` is the part's own file, if that has this format."""
    spec = oiio.ImageSpec(part.spec)
    data = part.data
    if data.dtype.name not in kind.dtypes and not source:
        data = convert(data, kind.dtypes[-1])
        spec.set_format(TYPES[data.dtype.name])
        spec.erase_attribute("oiio:BitsPerSample")
    if kind is not _EXR:
        spec.channelformats = ()
    if kind is not _DPX:  # Others would pack 10 bits in ways that few programs read.
        spec.erase_attribute("oiio:BitsPerSample")
    compression = spec.get_string_attribute("compression", "none" if source else "")
    spec.attribute("compression", compression if compression in kind.compressions else kind.compressions[0])
    spec.attribute(STRAIGHT_ALPHA, int(kind is not _TIFF or not part.premultiplied))  # So that no value is changed.
    if kind is _EXR and spec.tile_width:
        for attribute in ("textureformat", "openexr:levelmode"):  # Only the top of a MIP map is written.
            spec.erase_attribute(attribute)
    if kind in (_PNG, _JPEG) and part.pixel_aspect != 1 and spec.get_float_attribute("XResolution") <= 1:
        spec.attribute("XResolution", _FINE_DENSITY)
        spec.attribute("ResolutionUnit", "none")
        spec.erase_attribute("YResolution")
    if kind is _TIFF:
        spec.attribute("tiff:half", 1)
        if source and data.itemsize > 1 and (order := tiff.byte_order(source)) and order != sys.byteorder:
            data = data.byteswap()  # OpenImageIO knows only this machine's order, and `carry_over` changes the rest.
            spec.attribute("tiff:Predictor", _NO_PREDICTOR)
    return _Image(spec, np.ascontiguousarray(data))


def _encode(images: list[_Image], kind: StillFormat, draft: Path, path: Path) -> None:
    first, *further = images
    if kind is _JPEG:  # libjpeg ends the process when a write fails.
        check_room(draft, first.data.nbytes)
    name = Utf8Name(draft)
    file = oiio.ImageOutput.create(name.text)
    written = file.open(name.text, tuple(image.spec for image in images) if further else first.spec)
    written = written and file.write_image(first.data)
    for image in further:
        written = written and file.open(name.text, image.spec, "AppendSubimage") and file.write_image(image.data)
    written = file.close() and written
    # Some writers do not notice a full disk. One more byte names that cause, and proves that there was room.
    with draft.open("ab", buffering=0) as probe:
        probe.write(b"\0")
        probe.truncate(probe.tell() - 1)
    if not written:
        raise Fault(f"Cannot write {path}: {file.geterror().strip().rstrip('.')}.")


def _write_png(image: _Image, source: Path | None, draft: Path, path: Path) -> None:
    """Without a source to take its chunks from, it takes those that OpenImageIO writes for one pixel."""
    if not source:
        image.spec.width = image.spec.height = 1
        _encode([_Image(image.spec, image.data[:1, :1].copy())], _PNG, draft, path)
    png.write_like(source or draft, image.data, draft)


def write_still(still: Still, path: Path, pixel_aspect: float | None = None) -> None:
    """Write atomically, in the format that the suffix names and as deep as that allows.

    `pixel_aspect` is an upright pixel's width over its height, for a still that does not know its own.
    """
    kind = STILL_FORMATS[path.suffix.lower()]
    source = file_in_format(still, path)
    parts = [_with_alpha_for(part, kind) for part in _parts_for(still, kind)]
    if pixel_aspect:
        for part in parts:
            part.pixel_aspect = pixel_aspect
    images = [_prepared(part, kind, source) for part in parts]
    if still.file and not source and (read_text := _UNREAD_TEXT.get(still.file.format_name)):
        for keyword, text in read_text(still.file.path).items():
            images[0].spec.attribute(keyword, text)
    with atomic(path) as draft:
        if source and kind is _DPX and dpx.write_like(source, images[0].data, draft):
            return
        if kind is _PNG:
            _write_png(images[0], source, draft, path)
            return
        _encode(images, kind, draft, path)
        if source and kind.carry_over:
            kind.carry_over(source, draft)
