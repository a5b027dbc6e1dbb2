"""Masks as people bring them, read so that white always means "remove"."""

from __future__ import annotations

from pathlib import Path
from typing import Literal

import numpy as np
from msgspec import Struct

from twinplate.core.errors import Fault, WhichEye, notices
from twinplate.core.geometry import Matte
from twinplate.core.media import naming
from twinplate.core.media.clip import Clip
from twinplate.core.media.naming import LEFT, MONO, RIGHT
from twinplate.core.media.pixels import colour_of, from_float, to_float
from twinplate.core.media.shot import Eye, Shot, eyes_of, open_clip

Reading = Literal["grey", "alpha", "labels", "lossy"]
"""Where the mask is: in the brightness, in the alpha, in any value but 0, or in brightness past one half."""

MOST_LABELS = 16


class MaskFile(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """A still, a sequence or a movie that masks some views of a shot."""

    path: str
    views: tuple[str, ...]
    reading: Reading = "grey"
    offset: int | None = 0
    """Frame n of the shot takes frame n + offset of the mask. With None, one still serves every frame."""


def _brightest(pixels: np.ndarray) -> np.ndarray:
    return np.maximum.reduce(list(np.moveaxis(colour_of(pixels), 2, 0)))


def _reading_of(pixels: np.ndarray, *, lossy: bool) -> Reading | None:
    """How one picture holds its mask, or None if it is too blank to tell."""
    if pixels.shape[2] % 2 == 0:
        alpha = to_float(pixels[..., -1])
        if np.ptp(alpha) > 0:
            return "alpha"
        if not alpha.any():
            return None
    levels = np.unique(to_float(_brightest(pixels)))
    if levels[-1] <= (0.1 if lossy else 0):
        return None
    if lossy:
        return "lossy"
    coloured = (colour_of(pixels) != pixels[..., :1]).any()
    return "labels" if len(levels) <= MOST_LABELS and (coloured or levels[-1] < 0.9) else "grey"


def alpha_of(pixels: np.ndarray, reading: Reading | None = None, *, lossy: bool = False) -> np.ndarray:
    """A picture's mask as uint8. Without a reading, the picture itself decides."""
    reading = reading or _reading_of(pixels, lossy=lossy) or ("lossy" if lossy else "grey")
    values = pixels[..., -1] if reading == "alpha" and pixels.shape[2] % 2 == 0 else _brightest(pixels)
    if reading in ("labels", "lossy"):  # Compression rings around every edge, and that must not count.
        return (to_float(values) > (0.5 if reading == "lossy" else 0)) * np.uint8(255)
    return values if values.dtype == np.uint8 else from_float(to_float(values), np.uint8)


def _survey(clip: Clip) -> Reading:
    """Decide once for a whole clip, as a blank frame can be read either way."""
    lossy = clip.format.lossy
    readings = (_reading_of(clip.load(frame).pixels(), lossy=lossy) for frame in clip.frames)
    return next(filter(None, readings), None) or ("lossy" if lossy else "grey")


def _offset(clip: Clip, shot: Shot) -> int | None:
    own = clip.frames
    wanted = shot.frames
    still = naming.is_still(clip.path)
    if len(own) == 1 and still and not naming.Pattern.parse(clip.path):
        if len(wanted) > 1 and naming.lone_number(Path(clip.path)) is not None:
            notices.warning(f"{clip.path} masks every frame. To mask only its own, put #### for its number.")
        return None
    spans = f"frames {naming.describe(own)}, but the shot has {wanted[0]}-{wanted[-1]}"
    if not still or (len(own) == own[-1] - own[0] + 1 == len(wanted) and own[0] != wanted[0]):
        if len(own) != len(wanted):
            notices.warning(f"{clip.path} has {spans}; their first frames are taken to match.")
        elif still:
            notices.warning(f"{clip.path} has {spans}; they are matched in order.")
        return own[0] - wanted[0]
    inside = [frame for frame in own if frame in wanted]
    if len(inside) not in (len(own), len(wanted)):
        raise Fault(f"{clip.path} has {spans}. Number the masks like the shot.")
    if len(inside) < len(wanted):
        notices.warning(f"{clip.path} masks only frames {naming.describe(inside)}; the others stay as they are.")
    return 0


def _eyes(clip: Clip, shot: Shot) -> dict[str, Eye]:
    """The mask's own views: it may be packed as the shot is."""
    packed = shot.layout is not None and clip.format.size == shot.format.size
    eyes = eyes_of(clip, shot.layout if packed else None)
    if packed and shot.eyes[LEFT].box != eyes[LEFT].box:
        eyes = {LEFT: eyes[RIGHT], RIGHT: eyes[LEFT]}
    size = next(iter(eyes.values())).box.size
    if size != shot.size:
        sizes = [f"{width}x{height}" for width, height in (size, shot.size)]
        raise Fault(f"The mask {clip.path} is {sizes[0]} pixels, but the shot is {sizes[1]}.")
    return eyes


def find_masks(path: str | Path, shot: Shot, eye: str | None = None) -> tuple[MaskFile, ...]:
    """Work out which views and frames a path masks, and how. `eye` is left, right or both."""
    found = {MONO: naming.single(naming.absolute(path))} if eye else naming.locate(path)
    if len(shot.views) == 1 and MONO not in found:
        found = {MONO: found.get(naming.eye_named_in(shot.footage.paths[0]) or "", "")}
        if not found[MONO]:
            raise Fault(f"{path} has masks for two eyes, but the shot has one.")
    files = []
    for named, place in found.items():
        clip = open_clip(place)
        view = eye or (named if named != MONO else naming.eye_named_in(place))
        if len(_eyes(clip, shot)) == 2 or len(shot.views) == 1 or view == "both":
            views = shot.views
        elif view:
            views = (view,)
        else:
            raise WhichEye(
                f"{place} does not say which eye it masks. Put %V for the eye in its name, "
                "or choose with --mask-eye left, right or both."
            )
        files.append(MaskFile(place, views, _survey(clip), _offset(clip, shot)))
    return tuple(files)


class MaskReader:
    """Reads one `MaskFile` by the shot's views and frame numbers."""

    def __init__(self, file: MaskFile, shot: Shot) -> None:
        self._file = file
        self._clip = open_clip(file.path)
        self._eyes = _eyes(self._clip, shot)
        self._frames = set(self._clip.frames)

    def _own_frame(self, view: str, frame: int) -> int | None:
        own = self._clip.frames[0] if self._file.offset is None else frame + self._file.offset
        return own if view in self._file.views and own in self._frames else None

    def stamp(self, view: str, frame: int) -> tuple[object, ...] | None:
        """Something that changes whenever this matte does, or None where the file gives none."""
        own = self._own_frame(view, frame)
        return None if own is None else (self._clip.stamp(own), own, self._file.reading, self._eye(view).box)

    def _eye(self, view: str) -> Eye:
        return self._eyes.get(view) or next(iter(self._eyes.values()))

    def read(self, view: str, frame: int, *, invert: bool) -> Matte | None:
        if (own := self._own_frame(view, frame)) is None:
            return None
        eye = self._eye(view)
        alpha = alpha_of(eye.load(own).pixels(eye.view)[eye.box.slices], self._file.reading)
        return Matte.trimmed(255 - alpha if invert else alpha)


def read_mask_still(path: Path, shot: Shot) -> Matte | None:
    """One picture as a matte, such as a key painted elsewhere."""
    from twinplate.core.media.sequences import ImageSequence

    if not path.is_file():
        raise Fault(f"{path} does not exist.")
    clip = ImageSequence(str(path))
    eye = next(iter(_eyes(clip, shot).values()))
    pixels = eye.load(clip.frames[0]).pixels(eye.view)[eye.box.slices]
    return Matte.trimmed(alpha_of(pixels, lossy=clip.format.lossy))
