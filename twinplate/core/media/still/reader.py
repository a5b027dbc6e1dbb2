"""Reading one still."""

from functools import partial
from itertools import count, takewhile
from pathlib import Path

import numpy as np
import OpenImageIO as oiio

from twinplate.core.errors import Fault
from twinplate.core.files import Utf8Name, reporting
from twinplate.core.media.clip import check_size
from twinplate.core.media.naming import LEFT, RIGHT
from twinplate.core.media.still import dpx, png
from twinplate.core.media.still.picture import STRAIGHT_ALPHA, Part, Still, StillFile

oiio.attribute("imageinput:strict", 1)  # Or a truncated JPEG is padded with grey.
oiio.attribute("limits:imagesize_MB", 0)  # Our own limit is on the sides.

_REDUCED_IMAGE = 1  # The bit of a TIFF page's NewSubfileType that marks a thumbnail, or a level of a pyramid.


def _unreadable(path: Path, reason: str) -> Fault:
    lines = reason.strip().splitlines() or ["it is damaged"]
    return Fault(f"Cannot read {path} as an image: {lines[0].rstrip('.')}.")


class StillReader:
    """An open file. Only its headers are read until pixels are asked for."""

    def __init__(self, path: Path) -> None:
        self._path = path
        with reporting("read", path):
            if not path.stat().st_size:
                raise _unreadable(path, "it is empty")
            self._name = Utf8Name(path)
        hints = oiio.ImageSpec()
        hints.attribute(STRAIGHT_ALPHA, 1)  # Or straight alpha is multiplied in, which loses bits.
        self._input = oiio.ImageInput.open(self._name.text, hints)
        if not self._input:
            raise _unreadable(path, oiio.geterror())
        self.format_name: str = self._input.format_name()

    def images(self) -> list[int]:
        """The numbers of its parts, pages or frames, without the small copies that some files carry."""
        if self.format_name == "webp" and "oiio:Movie" not in self._input.spec():
            return [0]  # Its decoder does not recover from seeking past the last.
        further = list(takewhile(lambda index: self._input.seek_subimage(index, 0), count(1)))
        self._input.geterror()  # Seeking past the last is an error in some formats.
        kinds = {index: self._input.spec(index).get_int_attribute("tiff:subfiletype") for index in further}
        return [0, *(index for index, kind in kinds.items() if not kind & _REDUCED_IMAGE)]

    def part(self, index: int) -> Part:
        spec = self._input.spec(index)
        check_size(self._path, (max(spec.width, spec.full_width), max(spec.height, spec.full_height)))
        if spec.deep:
            raise _unreadable(self._path, "deep images are not supported")
        if {spec.get_string_attribute(f"{kind}:ColorSpace") for kind in ("tiff", "jpeg")} & {"CMYK", "YCbCrK"}:
            raise _unreadable(self._path, "it is CMYK, which would not come out as it went in. Convert it to RGB")
        if self.format_name not in ("openexr", "tiff"):  # An EXR is premultiplied, and a TIFF says which it is.
            spec.attribute(STRAIGHT_ALPHA, 1)
        if self.format_name == "dpx":
            dpx.correct_spec(spec, self._path)
        return Part(spec, partial(self._pixels, index))

    def _pixels(self, index: int) -> np.ndarray:
        if self.format_name == "dpx" and index == 0 and (padded := dpx.read_padded(self._path)) is not None:
            return padded
        if self.format_name == "png":
            try:
                return png.read_pixels(self._path)
            except (RuntimeError, ValueError) as error:
                raise _unreadable(self._path, str(error)) from error
        spec = self._input.spec_dimensions(index)
        # Only doubles hold both the 32-bit IDs and the floats of a part that mixes them.
        mixed = "uint" in map(str, self._input.spec(index).channelformats)
        data = self._input.read_image(index, 0, 0, spec.nchannels, "double" if mixed else spec.format)
        if data is None or self._input.has_error:
            raise _unreadable(self._path, self._input.geterror())
        return data


def _read_second_eye(path: Path) -> np.ndarray:
    import imageio.v3 as iio

    with reporting("read", path):
        image = iio.imread(path, index=1, plugin="pillow")
    return np.atleast_3d(image)


def _read_mpo(path: Path, first: Part) -> Still:
    import imageio.v3 as iio

    with reporting("read", path):
        images = iio.improps(path, index=..., plugin="pillow").n_images or 1  # type: ignore[arg-type]
        shapes = [iio.improps(path, index=index, plugin="pillow").shape for index in range(images)]
    eyes = shapes.count(shapes[0])  # The others are thumbnails.
    if eyes > 2:
        raise _unreadable(path, f"it holds {eyes} views, and a shot has one or two")
    if shapes[1:2] != shapes[:1]:
        return Still([first])
    second = Part(first.spec, partial(_read_second_eye, path))
    return Still.multiview({LEFT: Still([first]), RIGHT: Still([second])})


def read_still(path: Path) -> Still:
    """The whole of a file that is one frame."""
    reader = StillReader(path)
    first, *further = map(reader.part, reader.images())
    if path.suffix.lower() == ".mpo":
        return _read_mpo(path, first)
    if (further and reader.format_name in ("webp", "gif")) or (reader.format_name == "png" and png.is_animated(path)):
        raise Fault(f"{path} is an animation, so it cannot be one frame. Open it alone, from a folder of its own.")
    if reader.format_name == "openexr":
        still = Still([first, *further])
    else:
        still = Still([first])
        still.pages = further
    still.file = StillFile(path, reader.format_name)
    return still
