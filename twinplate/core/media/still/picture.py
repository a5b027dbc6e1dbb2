"""Still images in memory, with every part, channel, window and attribute that their file had."""

import math
import re
from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
import OpenImageIO as oiio

from twinplate.core.geometry import Box, Size, reframe
from twinplate.core.media.naming import EYE_WORD, MONO
from twinplate.core.media.patch import Patch
from twinplate.core.media.pixels import has_alpha, is_sideways, luma, mix, upright, with_channels
from twinplate.core.media.still.channels import PLAIN, UNNAMED, Channel, views_of

TYPES = {"uint8": "uint8", "uint16": "uint16", "uint32": "uint32", "float16": "half", "float32": "float"}
STRAIGHT_ALPHA = "oiio:UnassociatedAlpha"
_CHANNELS = {1: ("Y",), 2: ("Y", "A"), 3: ("R", "G", "B"), 4: ("R", "G", "B", "A")}
_CRYPTOMATTE_NAME = re.compile(r"(cryptomatte/\w+)/name")
_PART_NAMES = ("name", "oiio:subimagename")
_VIEW_NAMES = ("multiView", "view")


class Part:
    """One image of a file. Its pixels cover the data window, and are read when first needed."""

    def __init__(self, spec: oiio.ImageSpec, read: Callable[[], np.ndarray]) -> None:
        self.spec = oiio.ImageSpec(spec)
        self._read = read

    @classmethod
    def of(cls, pixels: np.ndarray, like: oiio.ImageSpec | None = None, names: tuple[str, ...] = ()) -> Part:
        """(height, width, channels) pixels as they will be stored, with the metadata of `like` if that is given."""
        height, width, count = pixels.shape
        names = names or _CHANNELS[count]
        spec = oiio.ImageSpec(width, height, count, TYPES[pixels.dtype.name])
        spec.channelnames = names
        spec.alpha_channel = names.index("A") if "A" in names else -1
        if like:
            spec.extra_attribs = like.extra_attribs  # In one piece, since Python cannot pass on text that is not UTF-8.
            for attribute in (*_PART_NAMES, *_VIEW_NAMES):
                spec.erase_attribute(attribute)
        else:
            spec.attribute(STRAIGHT_ALPHA, int(pixels.dtype.kind != "f"))
        return cls(spec, lambda: pixels)

    @cached_property
    def data(self) -> np.ndarray:
        """(height, width, channels), turned as the file stores them."""
        return self._read()

    @property
    def size(self) -> Size:
        """Of the display window, upright."""
        size = self.spec.full_width, self.spec.full_height
        return size[::-1] if is_sideways(self.orientation) else size

    @property
    def window(self) -> Box:
        """The data window, counted from the corner of the upright display window."""
        spec = self.spec
        if self.orientation != 1:
            return Box.of(self.size)
        return Box.of((spec.width, spec.height), spec.x - spec.full_x, spec.y - spec.full_y)

    @property
    def orientation(self) -> int:
        return self.spec.get_int_attribute("Orientation", 1)

    @property
    def pixel_aspect(self) -> float:
        """An upright pixel's width over its height."""
        stored = self.spec.get_float_attribute("PixelAspectRatio", 1)
        stored = stored if 0 < stored < math.inf else 1.0  # A header that does not say may hold anything.
        return 1 / stored if is_sideways(self.orientation) else stored

    @pixel_aspect.setter
    def pixel_aspect(self, aspect: float) -> None:
        if not math.isclose(aspect, self.pixel_aspect, rel_tol=1e-6):
            self.spec.attribute("PixelAspectRatio", 1 / aspect if is_sideways(self.orientation) else float(aspect))

    @property
    def premultiplied(self) -> bool:
        return not self.spec.get_int_attribute(STRAIGHT_ALPHA)

    def channel_views(self) -> list[tuple[str, str]]:
        """Each channel's view and its name within that view; the view is MONO where the file names none."""
        views = self.spec.getattribute("multiView") or ()
        views = (views,) if isinstance(views, str) else views
        own = self.spec.get_string_attribute("view").lower() or MONO
        result = []
        for name in self.spec.channelnames:
            *layers, channel = name.split(".")
            if layers and layers[-1] in views:
                result.append((layers[-1].lower(), ".".join([*layers[:-1], channel])))
            else:
                result.append((views[0].lower() if views and not layers else own, name))
        return result

    def widen(self, window: Box) -> None:
        self.data = reframe(self.data, self.window, window)
        spec = self.spec
        spec.x = spec.full_x + window.x0
        spec.y = spec.full_y + window.y0
        spec.width, spec.height = window.size

    def selected(self, planes: list[int], names: list[str]) -> Part:
        """Some of the channels, under new names and belonging to no view."""
        whole = planes == list(range(self.spec.nchannels))
        part = Part(self.spec, lambda: self.data if whole else self.data[..., planes])
        spec = part.spec
        if spec.channelformats:
            spec.channelformats = tuple(self.spec.channelformats[plane] for plane in planes)
        spec.nchannels = len(names)
        spec.channelnames = tuple(names)
        spec.alpha_channel = names.index("A") if "A" in names else -1
        spec.z_channel = names.index("Z") if "Z" in names else -1
        for attribute in _VIEW_NAMES:
            spec.erase_attribute(attribute)
        return part


class Planes(NamedTuple):
    """Where a picture's channels are: grey or RGB, then any alpha."""

    part: Part
    indices: list[int]

    @property
    def are_whole_part(self) -> bool:
        return self.indices == list(range(self.part.spec.nchannels))


class StillFile(NamedTuple):
    path: Path
    format_name: str
    """As OpenImageIO calls what the file holds, whatever its suffix says."""


class Still:
    """A `Picture` made of parts, of which one layer is the picture."""

    def __init__(self, parts: list[Part], layer: str = PLAIN) -> None:
        self.parts = parts
        self.layer = layer
        self.pages: list[Part] = []
        """The further images of a file that is not an EXR."""
        self.file: StillFile | None = None
        """What it was read from, if it is the whole of that."""
        self._resampled = False

    @classmethod
    def of(
        cls,
        pixels: np.ndarray,
        like: oiio.ImageSpec | None = None,
        names: tuple[str, ...] = (),
        *,
        premultiplied: bool | None = None,
    ) -> Still:
        """A still of upright (height, width, channels) pixels, with the metadata of `like` if that is given.

        Unless it is said, alpha is as `like` has it; or else premultiplied in floats, and straight in integers.
        """
        part = Part.of(pixels, like, names)
        aspect = part.pixel_aspect
        part.spec.erase_attribute("Orientation")
        part.pixel_aspect = aspect
        if premultiplied is not None:
            part.spec.attribute(STRAIGHT_ALPHA, int(not premultiplied))
        return cls([part])

    @classmethod
    def multiview(cls, eyes: dict[str, Still]) -> Still:
        """The eyes as the parts of one EXR."""
        parts = []
        for view, still in eyes.items():
            for index, part in enumerate(still.parts):
                renamed = part.selected(list(range(part.spec.nchannels)), list(part.spec.channelnames))
                name = part.spec.get_string_attribute("name") or (f"part{index}" if index else UNNAMED)
                for attribute in _PART_NAMES:
                    renamed.spec.attribute(attribute, f"{name}.{view}")
                renamed.spec.attribute("view", view)
                parts.append(renamed)
        return cls(parts)

    def in_layer(self, layer: str) -> Still:
        """The same parts, with another layer as the picture."""
        still = Still(self.parts, layer)
        still.pages = self.pages
        still.file = self.file
        return still

    def _channels_of(self, index: int, part: Part) -> Iterator[Channel]:
        part_name = part.spec.get_string_attribute("name") if len(self.parts) > 1 else ""
        part_layer = part_name if len(part_name) == 1 else EYE_WORD.sub("", part_name).strip("._- ")
        for plane, (view, full_name) in enumerate(part.channel_views()):
            layer, _, name = full_name.rpartition(".")
            unnamed = UNNAMED if name.upper() in tuple("RGBAY") else name
            own = layer or part_layer or unnamed
            is_cryptomatte = "crypto" in own.lower() or own.rstrip("0123456789") in self.cryptomattes
            yield Channel(index, plane, view, own, name, not layer, is_cryptomatte)

    @cached_property
    def cryptomattes(self) -> dict[str, str]:
        """By the name with which each one's layers begin, its manifest as JSON; empty if that is a file apart."""
        found: dict[str, str] = {}
        for spec in (part.spec for part in self.parts):
            for attribute in spec.extra_attribs:
                if key := _CRYPTOMATTE_NAME.fullmatch(attribute.name):
                    manifest = spec.get_string_attribute(f"{key[1]}/manifest")
                    found[attribute.value] = manifest or found.get(attribute.value, "")
        return found

    @cached_property
    def channels(self) -> list[Channel]:
        return [channel for index, part in enumerate(self.parts) for channel in self._channels_of(index, part)]

    @cached_property
    def colour(self) -> dict[str, Planes]:
        """Where each view keeps its picture, and under MONO the first of them. Empty if there is no such layer."""
        found: dict[str, Planes] = {}
        for view, channels in views_of(self.channels, self.layer).items():
            found[view] = Planes(self.parts[channels[0].part], [channel.plane for channel in channels])
            found.setdefault(MONO, found[view])
        return found

    @property
    def picture_part(self) -> Part:
        return self.colour[MONO].part

    def pixels(self, view: str = MONO) -> np.ndarray:
        planes = self.colour[view]
        part = planes.part
        data = upright(part.data, part.orientation)
        if not planes.are_whole_part:
            data = data[..., planes.indices]
        frame = Box.of(part.size)
        return data if part.window == frame else reframe(data, part.window, frame)

    values = pixels

    def reuse(self, pixels: Callable[[], np.ndarray]) -> None:
        """If its pixels are all that the still holds, take them from here and spare decoding them again."""
        planes = self.colour[MONO]
        part = planes.part
        if planes.are_whole_part and part.orientation == 1 and part.window == Box.of(part.size):
            decoded = pixels()  # A shot gives every frame alike, which is not always as its file has it.
            if decoded.shape[2] == part.spec.nchannels and decoded.itemsize == part.spec.format.size():
                part.data = decoded.copy()

    def grey(self, view: str = MONO) -> np.ndarray:
        return luma(self.pixels(view))

    def resample(self, change: Callable[[np.ndarray], np.ndarray], view: str, box: Box) -> None:
        """Every pass of the view moves with its picture, and one that the views share moves once.

        Data is never blended: each pixel takes all of its data from one pixel of the source.
        """
        owners = (view,) if self._resampled else (view, MONO)
        self._resampled = True
        pages = [page for page in self.pages if page.size == self.picture_part.size]
        whole = Still([*self.parts, *pages])
        nearest = None
        for channel in whole.channels:
            if view != MONO and channel.view not in owners:
                continue
            part = whole.parts[channel.part]
            if part.window | box != part.window:
                part.widen(part.window | box)
            plane = upright(part.data, part.orientation)[box.within(part.window)][..., channel.plane]
            if channel.is_data or str(part.spec.channelformat(channel.plane)) == "uint":
                if nearest is None:  # `change` moves plain integers to the nearest pixel.
                    nearest = change(np.arange(plane.size, dtype=np.int32).reshape(plane.shape))
                plane[:] = plane.ravel()[nearest]
            else:
                plane[:] = change(plane)

    def paste(self, patch: Patch, view: str = MONO) -> None:
        part, planes = self.colour[view]
        if has_alpha(len(planes)) and not has_alpha(patch.values.shape[2]):
            planes = planes[:-1]  # The odd frame of a sequence, whose alpha the fill knows nothing of.
        if part.window | patch.box != part.window:
            rows, columns = np.nonzero((patch.matte.alpha > 0) & patch.values.any(axis=2))
            if len(rows):
                lit = Box.around(np.column_stack([columns, rows]) + patch.box.origin)
                part.widen(part.window | lit)
        box = patch.box & part.window
        if box.empty:
            return
        stored = upright(part.data, part.orientation)[box.within(part.window)]
        inside = box.within(patch.box)
        pixels = stored[..., planes]
        mix(pixels, with_channels(patch.values[inside], len(planes)), patch.matte.alpha[inside])
        stored[..., planes] = pixels

    def part(self, view: str, box: Box) -> Still:
        main = self.colour[view].part
        if box != Box.of(main.size):
            return Still.of(self.pixels(view)[box.slices], main.spec)
        if view == MONO:
            return self
        parts = []
        for part in sorted(self.parts, key=lambda part: part is not main):
            kept = {plane: name for plane, (owner, name) in enumerate(part.channel_views()) if owner in (view, MONO)}
            if kept:
                parts.append(part.selected(list(kept), list(kept.values())))
        eye = Still(parts, self.layer)
        return eye if eye.colour else Still(parts)  # A part that is left alone no longer names a layer.
