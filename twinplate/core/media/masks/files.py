"""Masks as people bring them, read so that white always means "remove"."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from msgspec import Struct
from msgspec.structs import force_setattr, replace

from twinplate.core.errors import Fault, notices
from twinplate.core.files import as_on_disk, as_text
from twinplate.core.geometry import Matte
from twinplate.core.media import naming
from twinplate.core.media.clip import Clip, is_numbered, size_text
from twinplate.core.media.masks.eyes import check_pair, eye_of_lone_mask
from twinplate.core.media.masks.readings import Reading, alpha_of, is_blank, reading_of
from twinplate.core.media.naming import LEFT, MONO, RIGHT
from twinplate.core.media.patterns import Pattern, has_view
from twinplate.core.media.shot import Eye, Shot, eyes_of, open_clip
from twinplate.core.media.still.channels import PLAIN

_SEARCH_STRIDES = (64, 8, 1)
"""An object may enter late in a long shot. Each pass runs forwards, which suits a movie."""


class MaskFile(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """A still, a sequence or a movie that masks some views of a shot."""

    path: str
    views: tuple[str, ...]
    reading: Reading = "grey"
    offset: int | None = 0
    """Frame n of the shot takes frame n + offset of the mask. With None, one still serves every frame."""
    layers: tuple[str, ...] = ()
    """Those that are the mask, together with `objects`. With neither, it is the file's plain picture."""
    objects: tuple[str, ...] = ()
    """By their names in a Cryptomatte."""

    def __post_init__(self) -> None:
        force_setattr(self, "path", as_text(self.path))  # The cache takes only valid text.

    def open(self) -> Clip:
        return open_clip(as_on_disk(self.path), self.layers[0] if self.layers else PLAIN)


def _eyes(clip: Clip, shot: Shot) -> dict[str, Eye]:
    """The mask's own views: it may be packed as the shot is."""
    packed = shot.layout is not None and clip.format.size == shot.format.size
    eyes = eyes_of(clip, shot.layout if packed else None)
    if packed and shot.eyes[LEFT].box != eyes[LEFT].box:
        eyes = {LEFT: eyes[RIGHT], RIGHT: eyes[LEFT]}
    size = next(iter(eyes.values())).box.size
    if size != shot.size:
        raise Fault(f"The mask {clip.path} is {size_text(size)} pixels, but the shot is {size_text(shot.size)}.")
    return eyes


class MaskReader:
    """Reads one `MaskFile` by the shot's views and frame numbers."""

    def __init__(self, file: MaskFile, shot: Shot) -> None:
        self._file = file
        self.clip = file.open()
        self.eyes = _eyes(self.clip, shot)
        self._frames = set(self.clip.frames)

    def _own_frame(self, view: str, frame: int) -> int | None:
        own = self.clip.frames[0] if self._file.offset is None else frame + self._file.offset
        return own if view in self._file.views and own in self._frames else None

    def _eye(self, view: str) -> Eye:
        return self.eyes.get(view) or next(iter(self.eyes.values()))

    def stamp(self, view: str, frame: int) -> tuple[object, ...] | None:
        """Something that changes whenever this matte does, or None where the file gives none."""
        if (own := self._own_frame(view, frame)) is None:
            return None
        file = self._file
        return self.clip.stamp(own), own, file.reading, file.layers, file.objects, self._eye(view).box

    def _pixels(self, view: str, own_frame: int) -> np.ndarray:
        """Of the clip's whole picture, which may hold both eyes."""
        file = self._file
        picture = self.clip.load(own_frame)
        if len(file.layers) <= 1 and not file.objects:
            return picture.pixels(view)
        from twinplate.core.media.masks import layers
        from twinplate.core.media.still.picture import Still

        assert isinstance(picture, Still)
        return layers.united(picture, layers.MaskLayers(file.layers, file.objects), view)

    def read(self, view: str, frame: int, *, invert: bool) -> Matte | None:
        if (own := self._own_frame(view, frame)) is None:
            return None
        eye = self._eye(view)
        alpha = alpha_of(self._pixels(eye.view, own)[eye.box.slices], self._file.reading)
        return Matte.trimmed(255 - alpha if invert else alpha)

    def _surveyed_pictures(self) -> Iterator[np.ndarray]:
        """Up to one that is not blank, then ever further from it on each side so that a fade of any length shows."""
        frames = self.clip.frames
        unseen = dict.fromkeys(index for stride in _SEARCH_STRIDES for index in range(0, len(frames), stride))
        for found in list(unseen):
            del unseen[found]
            yield (pixels := self._pixels(MONO, frames[found]))
            if not is_blank(pixels):
                break
        for index in sorted(unseen):
            if abs(index - found).bit_count() == 1 or index == len(frames) - 1:
                yield self._pixels(MONO, frames[index])

    def survey(self) -> Reading:
        """How to read it. That is decided once for the whole clip, as a blank or faint frame can be read either way."""
        if len(self._file.layers) > 1 or self._file.objects:
            return "grey"
        lossy = self.clip.format.lossy
        reading = reading_of(self._surveyed_pictures(), lossy=lossy)
        is_noisy = lossy and not naming.is_still(self.clip.path)  # Lossy stills spare their alpha.
        return "compressed alpha" if reading == "alpha" and is_noisy else reading


def _offset(clip: Clip, shot: Shot) -> int | None:
    own = clip.frames
    wanted = shot.frames
    numbered = is_numbered(clip)
    if len(own) == 1 and numbered and not Pattern.parse(clip.path):
        if len(wanted) > 1 and naming.lone_number(Path(clip.path)) is not None:
            notices.warning(f"{clip.path} masks every frame. To mask only its own, put #### for its number.")
        return None
    spans = f"frames {naming.describe(own)}, but the shot has {naming.describe(wanted)}"
    is_renumbered = len(own) == own[-1] - own[0] + 1 == len(wanted) and own[0] != wanted[0]
    if is_renumbered or not numbered:
        if len(own) != len(wanted):
            notices.warning(f"{clip.path} has {spans}; their first frames are taken to match.")
        elif numbered:
            notices.warning(f"{clip.path} has {spans}; they are matched in order.")
        return own[0] - wanted[0]
    inside = [frame for frame in own if frame in wanted]
    if len(inside) not in (len(own), len(wanted)):
        raise Fault(f"{clip.path} has {spans}. Number the masks like the shot.")
    if len(inside) < len(wanted):
        notices.warning(f"{clip.path} masks only frames {naming.describe(inside)}; the others stay as they are.")
    return 0


def _with_layers(path: str, shot: Shot, layer: str | None) -> MaskFile:
    """A mask for every view, of the layers that are named or that the file makes plain."""
    file = MaskFile(path, shot.views)
    if not (layer or Path(path).suffix.lower() in (".exr", ".sxr")):
        return file
    from twinplate.core.media.masks import layers
    from twinplate.core.media.still.picture import Still

    clip = file.open()
    first = clip.load(clip.frames[0])
    if not (is_numbered(clip) and isinstance(first, Still)):
        raise Fault(f"{path} has no layers, so '{layer}' cannot be chosen.")
    chosen = layers.choose(first, layer, path)
    return replace(file, layers=chosen.layers, objects=chosen.objects)


def _places(path: str, shot: Shot, eye: str | None) -> dict[str, str]:
    """The clip for each eye, or one under MONO whose eye has yet to be found."""
    is_mono = len(shot.views) == 1
    if eye or (is_mono and Path(path).is_file()):
        return {MONO: naming.single(path)}
    found = naming.locate(path)
    if MONO in found:
        return found
    if is_mono:
        if (own := naming.eye_named_in(shot.footage.paths[0])) not in found:
            raise Fault(f"{path} has masks for two eyes, but the shot has one.")
        return {MONO: found[own]}
    if not has_view(path):
        check_pair(found[LEFT], found[RIGHT])
    return found


def find_masks(path: str | Path, shot: Shot, eye: str | None = None, layer: str | None = None) -> tuple[MaskFile, ...]:
    """Work out which views and frames a path masks, and how.

    `eye` is left, right or both. `layer` names layers, channels or Cryptomatte objects, with commas between them.
    """
    files = []
    for named, place in _places(naming.absolute(path), shot, eye).items():
        file = _with_layers(place, shot, layer)
        reader = MaskReader(file, shot)
        if len(reader.eyes) < len(shot.views) and eye != "both":
            view = eye or (eye_of_lone_mask(place) if named == MONO else named)
            file = replace(file, views=(view,))
        files.append(replace(file, reading=reader.survey(), offset=_offset(reader.clip, shot)))
    return tuple(files)


def read_mask_still(path: Path, shot: Shot, layer: str | None = None) -> Matte | None:
    """One picture as a matte for the first eye, such as a key painted elsewhere."""
    if not path.is_file():
        raise Fault(f"{path} does not exist.")
    file = replace(_with_layers(str(path), shot, layer), offset=None)
    reader = MaskReader(file, shot)
    if len(reader.clip.frames) > 1:
        raise Fault(f"{path} has {len(reader.clip.frames)} frames, where one picture is needed.")
    file = replace(file, reading=reader.survey())
    return MaskReader(file, shot).read(shot.views[0], shot.frames[0], invert=False)
