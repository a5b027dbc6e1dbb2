"""A shot: one or two named views of the same frames, whatever files they come from."""

from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import Annotated

import numpy as np
from msgspec import Meta, Struct

from twinplate.core.errors import Fault
from twinplate.core.geometry import Box, Size
from twinplate.core.media import naming
from twinplate.core.media.clip import Clip, Picture, size_text
from twinplate.core.media.coded import CodedPixels, Pixels
from twinplate.core.media.layouts import PACKINGS, Layout
from twinplate.core.media.naming import LEFT, MONO, RIGHT
from twinplate.core.media.patch import Patch
from twinplate.core.media.patterns import for_view
from twinplate.core.media.pixels import colour_of, convert, has_colour, with_channels
from twinplate.core.media.still import png


class Footage(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """Where a shot is, and how to read it."""

    paths: Annotated[tuple[str, ...], Meta(min_length=1, max_length=2)]
    """A movie, still or pattern; or one for each eye, the left first."""
    layout: Layout | None = None
    """How one clip holds two eyes. None trusts its metadata."""
    swap: bool = False
    slip: int = 0
    """Frame n of the shot is frame n + slip of the right eye."""
    layer: str | None = None
    """Which layer of an EXR is the picture. None finds the beauty pass."""

    @classmethod
    def find(
        cls,
        path: str | Path,
        right: str | Path | None = None,
        layout: Layout | None = None,
        swap: bool = False,
        slip: int = 0,
        layer: str | None = None,
    ) -> Footage:
        """From a path as a user would give it."""
        if right:
            paths = [naming.single(naming.absolute(eye)) for eye in (path, right)]
        elif layout:
            paths = [naming.single(naming.absolute(path))]
        else:
            found = naming.locate(path)
            if len(found) == 1 and MONO not in found:
                missing = RIGHT if LEFT in found else LEFT
                raise Fault(
                    f"The {missing} eye is missing: no file matches {for_view(naming.absolute(path), missing)}."
                )
            paths = list(found.values())
        return cls(tuple(paths), layout, swap, slip, layer or None)


def open_clip(path: str, layer: str | None = None) -> Clip:
    """The movie, still or sequence at a path that `naming` has resolved. A still's picture is its beauty by default."""
    # Each library takes a while to load, and most shots need only one.
    if naming.is_still(path) and not (Path(path).is_file() and png.is_animated(Path(path))):
        from twinplate.core.media.still.sequences import ImageSequence

        return ImageSequence(path, layer)
    if layer:
        raise Fault(f"{path} has no layers, so '{layer}' cannot be chosen.")
    from twinplate.core.media.movie.reader import Movie

    return Movie(path)


@dataclass(frozen=True)
class Eye:
    """Where one view of a shot lies in its clip."""

    clip: Clip
    view: str
    box: Box
    slip: int = 0

    def load(self, frame: int) -> Picture:
        """The clip's whole picture, of which this eye may be only a part."""
        return self.clip.load(frame + self.slip)

    def file(self, frame: int) -> Path:
        return self.clip.file(frame + self.slip)

    def paste(self, patch: Patch, picture: Picture) -> None:
        picture.paste(patch.moved(self.box.x0, self.box.y0), self.view)


def eyes_of(clip: Clip, layout: Layout | None) -> dict[str, Eye]:
    """The views that one clip holds."""
    layout = layout or clip.format.layout
    whole = Box.of(clip.format.size)
    if layout in PACKINGS:
        left, right = PACKINGS[layout].halves(whole.size)
        if clip.format.right_first:
            left, right = right, left
        return {LEFT: Eye(clip, MONO, left), RIGHT: Eye(clip, MONO, right)}
    if layout == "mono":
        return {MONO: Eye(clip, clip.format.views[0], whole)}
    return {view: Eye(clip, view, whole) for view in clip.format.views}


def _refuse_gaps(clip: Clip) -> None:
    frames = clip.frames
    if len(frames) <= frames[-1] - frames[0]:
        gaps = [range(before + 1, after) for before, after in pairwise(frames) if after > before + 1]
        raise Fault(f"{clip.path} has a gap: no file for frame {naming.describe_runs(gaps)}.")


class Shot:
    """Frames are read when asked for, and keep their depth. Mono is a shot with one view."""

    def __init__(self, footage: Footage) -> None:
        self.footage = footage
        self.clips = [open_clip(path, footage.layer) for path in footage.paths]
        for clip in self.clips:
            _refuse_gaps(clip)
        if len(self.clips) == 1:
            self.eyes = eyes_of(self.clips[0], footage.layout)
        else:
            left, right = (eyes_of(clip, "mono")[MONO] for clip in self.clips)
            self.eyes = {LEFT: left, RIGHT: right}
        self.views = tuple(self.eyes)
        self.format = self.clips[0].format
        layout = footage.layout or self.format.layout
        self.layout = layout if layout in PACKINGS and len(self.clips) == 1 else None
        """How the eyes share a frame of the source, if they do."""
        self.pixel_aspect = self.format.pixel_aspect * (PACKINGS[self.layout].stretch if self.layout else 1)
        self.size: Size = self.eyes[self.views[0]].box.size
        self.box = Box.of(self.size)
        if len(self.views) == 2:
            left = self.eyes[RIGHT if footage.swap else LEFT]
            right = self.eyes[LEFT if footage.swap else RIGHT]
            self.eyes = {LEFT: left, RIGHT: replace(right, slip=footage.slip)}
            self._check_pair(left.clip, right.clip)
        elif footage.swap or footage.slip:
            raise Fault(f"{footage.paths[0]} has one eye, so there is nothing to swap or slip.")
        self.frames = range(
            max(eye.clip.frames[0] - eye.slip for eye in self.eyes.values()),
            min(eye.clip.frames[-1] - eye.slip for eye in self.eyes.values()) + 1,
        )
        if not self.frames:
            raise Fault(f"A slip of {footage.slip} leaves the eyes of {footage.paths[0]} no frame in common.")

    def _check_pair(self, left: Clip, right: Clip) -> None:
        def differ(what: str, *facts: str) -> Fault:
            return Fault(f"The eyes differ in {what}: {left.path} has {facts[0]} and {right.path} has {facts[1]}.")

        if left.format.size != right.format.size:
            raise differ("size", *(f"{size_text(clip.format.size)} pixels" for clip in (left, right)))
        if left.format.channels != right.format.channels:
            raise differ("channels", *(str(clip.format.channels) for clip in (left, right)))
        spans = [f"frames {clip.frames[0]}-{clip.frames[-1]}" for clip in (left, right)]
        if spans[0] != spans[1] and not self.footage.slip:
            raise differ("numbering" if len(left.frames) == len(right.frames) else "length", *spans)

    @property
    def name(self) -> str:
        """A short name for titles and files."""
        return naming.short_name(self.footage.paths[0])

    def conformed(self, pixels: np.ndarray) -> np.ndarray:
        """A frame with the shot's channels, and no less than its depth, though its own file was saved otherwise."""
        if pixels.dtype == np.uint8 and self.format.bit_depth > 8:
            pixels = convert(pixels, np.uint16)
        return with_channels(pixels, self.format.channels)

    def _eye_in(self, whole: np.ndarray, eye: Eye, frame: int) -> np.ndarray:
        pixels = whole[eye.box.slices]
        if has_colour(pixels.shape[2]) > has_colour(self.format.channels) and np.ptp(colour_of(pixels), axis=2).any():
            raise Fault(f"{eye.file(frame)} is in colour, but its sequence is grey.")
        return self.conformed(pixels)

    def read(self, view: str, frame: int) -> np.ndarray:
        """One eye's upright picture as (height, width, channels), in the source's own type."""
        if view not in self.eyes or frame not in self.frames:
            has = f"frames {self.frames[0]}-{self.frames[-1]} of {' and '.join(self.views)}"
            raise Fault(f"{self.name} has {has}, not frame {frame} of {view}.")
        eye = self.eyes[view]
        return self._eye_in(eye.load(frame).pixels(eye.view), eye, frame)

    def values(self, view: str, frame: int) -> Pixels:
        """As `read`, but video comes as floats, which keep what lies above white and below black."""
        eye = self.eyes[view]
        whole = eye.load(frame).values(eye.view)
        return whole.part(eye.box) if isinstance(whole, CodedPixels) else self._eye_in(whole, eye, frame)

    def grey(self, view: str, frame: int) -> np.ndarray:
        """One eye's brightness as (height, width): uint8, or float32 with white at 1."""
        eye = self.eyes[view]
        return eye.load(frame).grey(eye.view)[eye.box.slices]

    def stamp(self, view: str, frame: int) -> tuple[object, ...]:
        """Something that changes whenever this picture does."""
        eye = self.eyes[view]
        return eye.clip.stamp(frame + eye.slip), frame + eye.slip, eye.view, eye.box
