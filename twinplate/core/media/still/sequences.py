"""Stills as clips: a sequence of numbered files, one still, or the pages of one file."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from twinplate.core.errors import Fault
from twinplate.core.files import reporting, stamp
from twinplate.core.media.clip import Encoding, Format, check_length, size_text
from twinplate.core.media.naming import LEFT, MONO, RIGHT, lone_number
from twinplate.core.media.patterns import Pattern
from twinplate.core.media.pixels import has_alpha, has_colour
from twinplate.core.media.still.channels import PLAIN, beauty_layer, find_layer, layer_names
from twinplate.core.media.still.picture import Still
from twinplate.core.media.still.reader import StillReader, read_still

_LOSSY_COMPRESSIONS = ("b44", "b44a", "dwaa", "dwab", "pxr24", "jpeg")
_WEBP_HEADER_BYTES = 2**16


def _is_lossy(still: Still, path: Path) -> bool:
    suffix = path.suffix.lower()
    if suffix == ".webp":
        with reporting("read", path), path.open("rb") as file:
            return b"VP8L" not in file.read(_WEBP_HEADER_BYTES)  # The name of its lossless bit stream.
    compression = still.picture_part.spec.get_string_attribute("compression")
    return suffix in (".jpg", ".jpeg", ".mpo") or compression in _LOSSY_COMPRESSIONS


def _views(still: Still) -> tuple[str, ...]:
    return (LEFT, RIGHT) if {LEFT, RIGHT} <= still.colour.keys() else (MONO,)


def _format(still: Still, path: Path) -> Format:
    part, planes = still.colour[_views(still)[0]]
    spec = part.spec
    stored = spec.channelformat(planes[0])
    encoding: Encoding = "linear" if str(stored) in ("half", "float", "double") else "display"
    transfer = spec.get_string_attribute("dpx:Transfer")
    if path.suffix.lower() == ".cin" or transfer in ("Logarithmic", "Printing density"):
        encoding = "log"
    return Format(
        size=part.size,
        bit_depth=spec.get_int_attribute("oiio:BitsPerSample", 8 * stored.size()),
        channels=len(planes),
        encoding=encoding,
        lossy=_is_lossy(still, path),
        premultiplied=has_alpha(len(planes)) and part.premultiplied,
        pixel_aspect=part.pixel_aspect,
        views=_views(still),
        layers=tuple(layer_names(still.channels)),
        pages=1 + len(still.pages),
    )


def _widest(one: Format, other: Format) -> Format:
    """The first, with any colour, alpha or depth that only the second has."""
    colours = 3 if has_colour(one.channels) or has_colour(other.channels) else 1
    alphas = int(has_alpha(one.channels) or has_alpha(other.channels))
    return replace(
        one,
        channels=colours + alphas,
        bit_depth=max(one.bit_depth, other.bit_depth),
        premultiplied=(one if has_alpha(one.channels) else other).premultiplied,
    )


def _pages_that_are_frames(path: Path) -> list[int]:
    """Those of a TIFF stack or an animated WebP. Pages that are unlike each other belong to one frame."""
    reader = StillReader(path)
    if reader.format_name not in ("tiff", "webp", "gif"):
        return []
    pages = reader.images()
    check_length(path, len(pages))
    shapes = {(part.size, part.spec.nchannels) for part in map(reader.part, pages)}
    return pages if len(pages) > 1 and len(shapes) == 1 else []


def files_at(path: str) -> dict[int, Path]:
    """The file of each frame of a pattern, or a still under its own number."""
    if pattern := Pattern.parse(path):
        if not (files := pattern.files()):
            raise Fault(f"No file matches {path}.")
        check_length(path, len(files))
        return files
    number = lone_number(Path(path))
    return {1 if number is None else number: Path(path)}


class ImageSequence:
    """A `Clip` of stills. Its frames may have gaps. Without a `layer`, its picture is the beauty pass."""

    def __init__(self, path: str, layer: str | None = None) -> None:
        self.path = path
        self._files = files_at(path)
        first = next(iter(self._files.values()))
        pages = _pages_that_are_frames(first) if len(self._files) == 1 else []
        self._pages = dict(enumerate(pages, 1))
        if pages:
            self._files = dict.fromkeys(self._pages, first)
        self._frames = list(self._files)
        still = self._read(self._frames[0])
        self.layer = self._layer_in(still, layer)
        self.format = _format(still.in_layer(self.layer), first)
        # A first frame that is black is often saved as grey, so it cannot speak for the rest.
        for frame in {self._frames[len(self._frames) // 2], self._frames[-1]} - {self._frames[0]}:
            with suppress(Fault):  # It is named when it is needed.
                self.format = _widest(self.format, _format(self.load(frame), self.file(frame)))

    def _layer_in(self, still: Still, wanted: str | None) -> str:
        if wanted == PLAIN:
            return PLAIN
        if wanted:
            return find_layer(still.channels, wanted, self.path)
        is_exr = still.file and still.file.format_name == "openexr"
        return beauty_layer(still.channels, self.path) if is_exr else PLAIN

    @property
    def frames(self) -> Sequence[int]:
        return self._frames

    def file(self, frame: int) -> Path:
        return self._files[frame]

    def stamp(self, frame: int) -> str:
        return f"{stamp(self.file(frame))} {self.layer}"

    def _read(self, frame: int) -> Still:
        if self._pages:
            return Still([StillReader(self.file(frame)).part(self._pages[frame])])
        return read_still(self.file(frame))

    def load(self, frame: int) -> Still:
        file = self.file(frame)
        still = self._read(frame).in_layer(self.layer)
        if not still.colour:
            raise Fault(f"{file} has no layer '{self.layer}', as the first frame of its sequence does.")
        size = still.picture_part.size
        if size != self.format.size:
            raise Fault(f"{file} is {size_text(size)} pixels, but the sequence began at {size_text(self.format.size)}.")
        if _views(still) != self.format.views:
            raise Fault(f"{file} does not hold the same eyes as the first frame of its sequence.")
        return still
