"""Reading stills and image sequences."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
import OpenImageIO as oiio

from twinplate.core.errors import Fault
from twinplate.core.files import reporting, stamp
from twinplate.core.media.clip import Encoding, Format, check_length, check_size
from twinplate.core.media.naming import LEFT, MONO, RIGHT, Pattern, lone_number
from twinplate.core.media.stills import Part, Still

oiio.attribute("imageinput:strict", 1)  # Or a truncated JPEG is padded with grey.
oiio.attribute("limits:imagesize_MB", 0)  # Our own limit is on the sides.
LOSSY_EXR = ("b44", "b44a", "dwaa", "dwab", "pxr24")


def _unreadable(path: Path, reason: str) -> Fault:
    lines = reason.strip().splitlines() or ["it is damaged"]
    return Fault(f"Cannot read {path} as an image: {lines[0].rstrip('.')}.")


def _read_part(file: oiio.ImageInput, path: Path, index: int) -> np.ndarray:
    spec = file.spec_dimensions(index)
    # Only doubles hold both the 32-bit IDs and the floats of a part that mixes them.
    mixed = "uint" in map(str, file.spec(index).channelformats)
    data = file.read_image(index, 0, 0, spec.nchannels, "double" if mixed else spec.format)
    if data is None or file.has_error:
        raise _unreadable(path, file.geterror())
    return data


def _read_eye(path: Path, index: int) -> np.ndarray:
    import imageio.v3 as iio

    with reporting("read", path):
        image = iio.imread(path, index=index, plugin="pillow")
    return image.reshape(*image.shape[:2], -1)


def _read_mpo(path: Path, first: Part) -> Still:
    import imageio.v3 as iio

    with reporting("read", path):
        count = iio.improps(path, index=..., plugin="pillow").n_images or 1  # type: ignore[arg-type]
        shapes = [iio.improps(path, index=index, plugin="pillow").shape for index in range(min(count, 2))]
    if len(shapes) < 2 or shapes[0] != shapes[1]:  # Then the second is a thumbnail.
        return Still([first])
    return Still.multiview({LEFT: Still([first]), RIGHT: Still([Part(first.spec, partial(_read_eye, path, 1))])})


def read_still(path: Path) -> Still:
    """Open a file. Only its headers are read until pixels are asked for."""
    with reporting("read", path):
        if not path.stat().st_size:
            raise _unreadable(path, "it is empty")
    hints = oiio.ImageSpec()
    hints.attribute("oiio:UnassociatedAlpha", 1)
    file = oiio.ImageInput.open(str(path), hints)
    if not file:
        raise _unreadable(path, oiio.geterror())
    parts: list[Part] = []
    while not parts or (file.format_name() == "openexr" and file.seek_subimage(len(parts), 0)):
        spec = file.spec()
        check_size(path, (max(spec.width, spec.full_width), max(spec.height, spec.full_height)))
        if spec.deep:
            raise _unreadable(path, "deep images are not supported")
        if {spec.get_string_attribute(f"{kind}:ColorSpace") for kind in ("tiff", "jpeg")} & {"CMYK", "YCbCrK"}:
            raise _unreadable(path, "it is CMYK, which would not come out as it went in. Convert it to RGB")
        parts.append(Part(spec, partial(_read_part, file, path, len(parts))))
    return _read_mpo(path, parts[0]) if path.suffix.lower() == ".mpo" else Still(parts)


def _format(still: Still, path: Path) -> Format:
    part, channels = still.colour[LEFT if LEFT in still.colour else MONO]
    spec = part.spec
    suffix = path.suffix.lower()
    stored = spec.channelformat(channels[0])
    encoding: Encoding = "linear" if str(stored) in ("half", "float", "double") else "display"
    if suffix == ".cin" or spec.get_string_attribute("dpx:Transfer") in ("Logarithmic", "Printing density"):
        encoding = "log"
    return Format(
        size=part.size,
        bit_depth=spec.get_int_attribute("oiio:BitsPerSample", 8 * stored.size()),
        channels=len(channels),
        encoding=encoding,
        lossy=suffix in (".jpg", ".jpeg", ".mpo", ".webp")
        or spec.get_string_attribute("compression") in (*LOSSY_EXR, "jpeg"),
        pixel_aspect=spec.get_float_attribute("PixelAspectRatio", 1) or 1,
        views=(LEFT, RIGHT) if {LEFT, RIGHT} <= still.colour.keys() else (MONO,),
    )


class ImageSequence:
    """A `Clip` of numbered files, or of one still. Its frames may have gaps."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.pattern = Pattern.parse(path)
        number = lone_number(Path(path))
        self._files = self.pattern.files() if self.pattern else {1 if number is None else number: Path(path)}
        if not self._files:
            raise Fault(f"No file matches {path}.")
        check_length(path, len(self._files))
        self._frames = list(self._files)
        first = self.file(self._frames[0])
        self.format = _format(read_still(first), first)

    @property
    def frames(self) -> Sequence[int]:
        return self._frames

    def file(self, frame: int) -> Path:
        return self._files[frame]

    def stamp(self, frame: int) -> str:
        return stamp(self.file(frame))

    def load(self, frame: int) -> Still:
        file = self.file(frame)
        still = read_still(file)
        own = _format(still, file)
        first = self.format
        if own.size != first.size:
            sizes = [f"{width}x{height}" for width, height in (own.size, first.size)]
            raise Fault(f"{file} is {sizes[0]} pixels, but the sequence began at {sizes[1]}.")
        if own.views != first.views:
            raise Fault(f"{file} does not hold the same eyes as the first frame of its sequence.")
        return still
