"""From what the user asked for to the files that will be written."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, count
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from twinplate.core.document.effect_masks import EffectMask
from twinplate.core.document.model import Output, OutputLayout, Project
from twinplate.core.errors import Fault, notices
from twinplate.core.export.places import places_of
from twinplate.core.files import is_device_name
from twinplate.core.media import naming
from twinplate.core.media.clip import files_of
from twinplate.core.media.naming import MONO
from twinplate.core.media.patterns import Pattern
from twinplate.core.media.pixels import has_alpha
from twinplate.core.media.shot import Shot
from twinplate.core.media.still.writer import STILL_FORMATS, holds_views
from twinplate.core.pipeline.object_mattes import cast_masks
from twinplate.core.shapes.formats.files import holds_shapes

_LONGEST_WORD = 60
_NUKE_WORDS = {"left", "right", "rgba"}
"""They name views and the main layer there."""
_WITH_ALPHA = (".exr", ".png", ".tif", ".tiff", ".mov", ".mkv")


class Target(Struct, frozen=True):
    """One movie or one sequence to write."""

    output: Output
    path: str
    views: tuple[str, ...]
    layout: OutputLayout | None
    """How two views share a frame; with None they are the views of an EXR."""
    masks: tuple[str, ...] = ()
    """For separate mattes, the ids of their masks."""

    @property
    def is_stills(self) -> bool:
        return naming.is_still(self.path) and self.output.what != "preview"

    @property
    def needs_fill(self) -> bool:
        return self.output.what not in ("matte", "effects")

    @property
    def is_layer(self) -> bool:
        """Whether it is RGBA that is to be laid over something."""
        return self.output.what in ("patch", "object")

    def file(self, frame: int) -> Path:
        pattern = Pattern.parse(self.path) if self.is_stills else None
        return pattern.file(frame) if pattern else Path(self.path)


def keeps_arrangement(target: Target, shot: Shot) -> bool:
    """Whether a frame of the target is one whole picture of the source, with its eyes where they were."""
    eyes = [shot.eyes[view] for view in target.views]
    if len(eyes) == 1:
        return eyes[0].view == MONO and not shot.layout
    return eyes[0].clip is eyes[1].clip and not shot.footage.slip and target.layout == shot.layout


def safe_names(names: Sequence[str]) -> list[str]:
    """Distinct words that can start a file's name on any system, or name a layer in Nuke."""
    words: list[str] = []
    for name in names:
        stem = re.sub(r"\W+", "_", name).strip("_")[:_LONGEST_WORD]
        if not stem[:1].isalpha() or is_device_name(stem):
            stem = f"mask_{stem}".rstrip("_")
        taken = {word.casefold() for word in words} | _NUKE_WORDS
        spellings = chain([stem], (f"{stem}_{number}" for number in count(len(words) + 1)))
        words.append(next(word for word in spellings if word.casefold() not in taken))
    return words


def mask_words(project: Project) -> dict[str, str]:
    """By each mask's id, a safe name for it. An effect's begins with its parent's, since every object has a Shadow."""
    names = {mask.id: mask.name for mask in project.masks}
    words = dict(zip(names, safe_names(list(names.values())), strict=True))
    names |= {effect.id: f"{words[effect.parent]} {effect.name}" for effect in project.masks_of(EffectMask)}
    return dict(zip(names, safe_names(list(names.values())), strict=True))


def _layout(output: Output, path: str, shot: Shot) -> OutputLayout | None:
    layout = output.layout or shot.layout
    if layout or holds_views(path):
        return layout
    if output.what != "preview":
        notices.warning(f"{path} has no %V for the eye, so it holds both side by side.")
    return "side-by-side"


def _separate_masks(output: Output, project: Project) -> list[str]:
    if output.separate and output.what == "matte":
        return [mask.id for mask in project.masks]
    return cast_masks(project) if output.separate and output.what == "effects" else []


def _per_mask(target: Target, project: Project) -> Iterator[Target]:
    mask_ids = _separate_masks(target.output, project)
    path = Path(target.path)
    if not mask_ids or holds_views(path):
        yield replace(target, masks=tuple(mask_ids))
    else:
        words = mask_words(project)
        for mask_id in mask_ids:
            yield replace(target, path=str(path.with_name(f"{words[mask_id]}.{path.name}")), masks=(mask_id,))


def _check_format(target: Target, frames: Sequence[int]) -> None:
    path = target.path
    output = target.output
    if target.is_stills and len(frames) > 1 and not Pattern.parse(path):
        raise Fault(f"{path} is one still, but there are {len(frames)} frames. Put #### in its name for the number.")
    if target.is_stills and output.codec:
        raise Fault(f"{path} is not a movie, so it cannot take the codec {output.codec}.")
    if target.is_layer and Path(path).suffix.lower() not in _WITH_ALPHA:
        raise Fault(f"{path} cannot hold the {output.what}'s alpha. Use EXR, PNG, TIFF, or a .mov or .mkv movie.")


def _warn_of_what_is_dropped(target: Target, shot: Shot) -> None:
    source = shot.format
    kind = STILL_FORMATS.get(Path(target.path).suffix.lower())
    is_whole = keeps_arrangement(target, shot)
    is_copy = is_whole and kind is not None and kind is STILL_FORMATS.get(Path(shot.clips[0].path).suffix.lower())
    keeps_layers = is_copy or (holds_views(target.path) and not (target.layout or shot.layout))
    if kind and not kind.alpha and has_alpha(source.channels):
        notices.warning(f"{target.path} cannot hold the source's alpha. PNG, TIFF or EXR can.")
    if len(source.layers) > 1 and not keeps_layers:
        layers = naming.listed(list(source.layers))
        notices.warning(f"{target.path} gets the picture, and cannot hold the other layers among {layers}.")
    if source.pages > 1 and not is_copy:
        notices.warning(f"{target.path} gets the picture, and cannot hold the further pages of the source's files.")


def _identity(path: Path) -> tuple[int, int] | str | None:
    """The same for every name and link that leads to a file."""
    with suppress(OSError):
        status = path.stat()
        # Some of Windows's network drives number every file 0.
        return (status.st_dev, status.st_ino) if status.st_ino else os.path.normcase(path.resolve())
    return None


def sources_of(project: Project, shot: Shot) -> list[Path]:
    """Every file of the footage, the masks, the clean frames and the inserted images."""
    clips = [*shot.clips, *(file.open() for file in project.mask_files)]
    return [*map(Path, project.painted_files), *(file for clip in clips for file in files_of(clip))]


def refuse_to_replace_sources(files: Sequence[Path], project: Project, shot: Shot, also: Sequence[Path] = ()) -> None:
    existing = {identity: file for file in files if (identity := _identity(file))}
    if not existing:
        return
    for source in (*also, *sources_of(project, shot)):
        if (identity := _identity(source)) in existing:
            raise Fault(f"{existing[identity]} is source footage, which is never replaced. Choose another output.")


def _refuse_to_write_twice(files: Sequence[Path]) -> None:
    """Unlike patterns, such as #### and %04d, and links to a folder can all lead to the same file."""
    folders = {folder: os.path.realpath(folder) for folder in {file.parent for file in files}}
    seen = set()
    for file in files:
        place = folders[file.parent], os.path.normcase(file.name)
        if place in seen:
            raise Fault(f"Two outputs would both be written to {file}.")
        seen.add(place)


def targets_of(project: Project, shot: Shot, frames: Sequence[int], inputs: Sequence[Path] = ()) -> list[Target]:
    """Everything that the project's outputs write. Raises a `Fault` now if any of it cannot be."""
    targets: list[Target] = []
    for output in project.outputs:
        if holds_shapes(output.path):
            raise Fault(f"{output.path} names a file of shapes, and this writes pictures. `mattes` can trace them.")
        if output.layout not in (None, "mono") and len(shot.views) == 1:
            raise Fault(f"{output.path} is to be {output.layout}, but the shot has one eye.")
        for views, path in places_of(output, shot).items():
            layout = _layout(output, path, shot) if len(views) == 2 else None
            targets += _per_mask(Target(output, path, views, layout), project)
    for target in targets:
        _check_format(target, frames)
        if target.output.is_plate:
            _warn_of_what_is_dropped(target, shot)
    files = [target.file(frame) for target in targets for frame in (frames if target.is_stills else frames[:1])]
    _refuse_to_write_twice(files)
    refuse_to_replace_sources(files, project, shot, inputs)
    return targets
