"""Still images in memory, with every part, channel, window and attribute that their file had."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property

import numpy as np
import OpenImageIO as oiio

from twinplate.core.geometry import Box, Size, reframe
from twinplate.core.media.naming import MONO
from twinplate.core.media.patch import Patch
from twinplate.core.media.pixels import luma, mix, upright

TYPES = {"uint8": "uint8", "uint16": "uint16", "uint32": "uint32", "float16": "half", "float32": "float"}
_CHANNELS = {1: ("Y",), 2: ("Y", "A"), 3: ("R", "G", "B"), 4: ("R", "G", "B", "A")}


class Part:
    """One image of a file. Its pixels cover the data window, and are read when first needed."""

    def __init__(self, spec: oiio.ImageSpec, read: Callable[[], np.ndarray]) -> None:
        self.spec = oiio.ImageSpec(spec)
        self._read = read

    @cached_property
    def data(self) -> np.ndarray:
        return self._read()

    @property
    def size(self) -> Size:
        """Of the display window, upright."""
        size = self.spec.full_width, self.spec.full_height
        return size[::-1] if self.orientation > 4 else size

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

    def channels(self) -> list[tuple[str, str]]:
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

    def selected(self, indices: list[int], names: list[str]) -> Part:
        """Some of the channels, under new names and belonging to no view."""
        whole = indices == list(range(self.spec.nchannels))
        part = Part(self.spec, lambda: self.data if whole else self.data[..., indices])
        spec = part.spec
        if spec.channelformats:
            spec.channelformats = tuple(self.spec.channelformats[index] for index in indices)
        spec.nchannels = len(names)
        spec.channelnames = tuple(names)
        spec.alpha_channel, spec.z_channel = (names.index(name) if name in names else -1 for name in "AZ")
        for attribute in ("multiView", "view"):
            spec.erase_attribute(attribute)
        return part


class Still:
    """A `Picture` made of parts."""

    def __init__(self, parts: list[Part]) -> None:
        self.parts = parts
        self._resampled = False

    @classmethod
    def of(cls, pixels: np.ndarray, like: oiio.ImageSpec | None = None, names: tuple[str, ...] = ()) -> Still:
        """A still of bare pixels, with the metadata of `like` if that is given."""
        height, width, count = pixels.shape
        spec = oiio.ImageSpec(width, height, count, TYPES[pixels.dtype.name])
        spec.channelnames = names = names or _CHANNELS[count]
        spec.alpha_channel = names.index("A") if "A" in names else -1
        for item in like.extra_attribs if like else ():
            if item.name not in ("Orientation", "multiView", "view", "name", "oiio:subimagename"):
                spec.attribute(item.name, item.type, item.value)
        return cls([Part(spec, lambda: pixels)])

    @classmethod
    def multiview(cls, eyes: dict[str, Still]) -> Still:
        """The eyes as the parts of one EXR."""
        parts = []
        for view, still in eyes.items():
            for index, part in enumerate(still.parts):
                parts.append(part.selected(list(range(part.spec.nchannels)), list(part.spec.channelnames)))
                name = part.spec.get_string_attribute("name") or (f"part{index}" if index else "rgba")
                for attribute in ("name", "oiio:subimagename"):
                    parts[-1].spec.attribute(attribute, f"{name}.{view}")
                parts[-1].spec.attribute("view", view)
        return cls(parts)

    @cached_property
    def colour(self) -> dict[str, tuple[Part, list[int]]]:
        """Where each view keeps its picture. Views are found by name, as a file's order means nothing."""
        found: dict[str, tuple[Part, list[int]]] = {}
        for wanted in ("RGB", "Y"):
            for part in self.parts:
                channels = [(view, name.upper().removeprefix("RGBA.")) for view, name in part.channels()]
                for view in dict.fromkeys(view for view, _ in channels if view not in found):
                    if all((view, name) in channels for name in wanted):
                        names = [name for name in wanted + "A" if (view, name) in channels]
                        found[view] = part, [channels.index((view, name)) for name in names]
        first = self.parts[0]
        found = found or {MONO: (first, [0, 1, 2] if first.spec.nchannels > 2 else [0])}
        return {MONO: next(iter(found.values()))} | found

    def pixels(self, view: str = MONO) -> np.ndarray:
        part, channels = self.colour[view]
        data = upright(part.data, part.orientation)
        if channels != list(range(data.shape[2])):
            data = data[..., channels]
        frame = Box.of(part.size)
        return data if part.window == frame else reframe(data, part.window, frame)

    values = pixels

    def reuse(self, pixels: Callable[[], np.ndarray]) -> None:
        """If its pixels are all that the still holds, take them from here and spare decoding them again."""
        part, channels = self.colour[MONO]
        if part.orientation == 1 and part.window == Box.of(part.size) and channels == list(range(part.spec.nchannels)):
            part.data = pixels().copy()

    def grey(self, view: str = MONO) -> np.ndarray:
        return luma(self.pixels(view))

    def resample(self, change: Callable[[np.ndarray], np.ndarray], view: str, box: Box) -> None:
        """Every pass of the view moves with its picture. One that the views share moves once."""
        owners = (view,) if self._resampled else (view, MONO)
        self._resampled = True
        for part in self.parts:
            channels = [index for index, (owner, _) in enumerate(part.channels()) if view == MONO or owner in owners]
            if channels and (window := part.window | box) != part.window:
                part.widen(window)
            for index in channels:
                plane = upright(part.data, part.orientation)[box.within(part.window)][..., index]
                plane[:] = change(plane.astype(np.uint32) if str(part.spec.channelformat(index)) == "uint" else plane)

    def paste(self, patch: Patch, view: str = MONO) -> None:
        part, channels = self.colour[view]
        if part.window | patch.box != part.window:
            lit = np.argwhere((patch.matte.alpha > 0) & patch.values.any(axis=2))[:, ::-1] + patch.box.origin
            if len(lit):
                part.widen(part.window | Box.around(lit))
        box = patch.box & part.window
        stored = upright(part.data, part.orientation)[box.within(part.window)]
        inside = box.within(patch.box)
        pixels = stored[..., channels]
        mix(pixels, patch.values[inside], patch.matte.alpha[inside])
        stored[..., channels] = pixels

    def part(self, view: str, box: Box) -> Still:
        main = self.colour[view][0]
        if box != Box.of(main.size):
            return Still.of(self.pixels(view)[box.slices], main.spec)
        if view == MONO:
            return self
        parts = []
        for part in sorted(self.parts, key=lambda part: part is not main):
            kept = {i: name for i, (owner, name) in enumerate(part.channels()) if owner in (view, MONO)}
            if kept:
                parts.append(part.selected(list(kept), list(kept.values())))
        return Still(parts)
