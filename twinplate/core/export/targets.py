"""From what the user asked for to the files that will be written."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from twinplate.core.document.masks import Mask
from twinplate.core.document.model import Output, OutputLayout, Project
from twinplate.core.errors import Fault, notices
from twinplate.core.media import naming
from twinplate.core.media.clip import files_of
from twinplate.core.media.encoders import CONTAINERS
from twinplate.core.media.naming import Pattern
from twinplate.core.media.shot import Eye, Shot, open_clip
from twinplate.core.media.still_writer import STILL_FORMATS, holds_views

PREVIEW_SUFFIXES = (".gif", ".webp")
_STAND_INS = {".cin": ".dpx", ".hdr": ".exr"}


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

    def file(self, frame: int) -> Path:
        pattern = Pattern.parse(self.path) if self.is_stills else None
        return pattern.file(frame) if pattern else Path(self.path)


def safe_names(names: Sequence[str]) -> list[str]:
    """Distinct words that can be part of a file name, or name a layer in Nuke."""
    words: list[str] = []
    for name in names:
        stem = re.sub(r"\W+", "_", name).strip("_")[:60]
        word = stem = stem if stem[:1].isalpha() else f"mask_{stem}".rstrip("_")
        while word.casefold() in map(str.casefold, [*words, *("left", "right", "rgba")]):
            word = f"{stem}_{len(words) + len(word) - len(stem) + 1}"
        words.append(word)
    return words


def mask_words(masks: Sequence[Mask]) -> dict[str, str]:
    """By each mask's id, a safe name for it."""
    return dict(zip((mask.id for mask in masks), safe_names([mask.name for mask in masks]), strict=True))


def _own_name(eye: Eye, shot: Shot) -> str:
    """The source's file name, with a suffix that we can write."""
    path = Path(eye.clip.path)
    suffix = path.suffix
    if suffix.lower() not in (*STILL_FORMATS, *CONTAINERS):
        suffix = _STAND_INS.get(suffix.lower(), ".png" if naming.is_still(path) else ".mov")
        notices.warning(f"{path.suffix} files cannot be written, so {path.name} becomes {suffix}, which is as deep.")
    numbered_folders = naming.is_still(path) and len(shot.frames) > 1 and not Pattern.parse(path.name)
    return f"{path.stem}.####{suffix}" if numbered_folders else path.stem + suffix


def _in_folder(folder: str, output: Output, shot: Shot) -> dict[tuple[str, ...], str]:
    """Names for each group of views, in a folder that the user gave without any."""
    together = bool(output.layout) or len(shot.views) == 1
    if output.what == "preview":
        return {shot.views: str(Path(folder, f"{shot.name}.gif"))}
    if not output.is_plate:
        suffix = ".exr" if output.what == "patch" and shot.format.encoding == "linear" else ".png"
        eye = "" if together or naming.has_view(folder) else ".%V"
        return {shot.views: str(Path(folder, f"{shot.name}.{output.what}{eye}.####{suffix}"))}
    names = {
        clip.path: _own_name(eye, shot)
        for eye in shot.eyes.values()
        for clip in [eye.clip]
        if clip is shot.clips[0] or not together
    }
    first = next(iter(names.values()))
    if together or (len(shot.clips) == 1 and (shot.layout or holds_views(first))):
        return {shot.views: str(Path(folder, first))}
    if len(shot.clips) == 1:
        notices.warning(f"{shot.clips[0].path} cannot be written as one file, so each eye gets its own.")
    below = "" if len(set(names.values())) == 2 or naming.has_view(folder) else "%V"
    return {(view,): str(Path(folder, below, names[eye.clip.path])) for view, eye in shot.eyes.items()}


def _places(output: Output, shot: Shot) -> dict[tuple[str, ...], str]:
    path = naming.absolute(output.path)
    suffix = Path(path).suffix.lower()
    known = PREVIEW_SUFFIXES if output.what == "preview" else (*STILL_FORMATS, *CONTAINERS)
    looks_like_file = suffix in known or re.fullmatch(r"\.[a-z][a-z\d]{2,3}(?<!v\d\d)(?<!v\d\d\d)", suffix)
    if Path(path).is_dir() or output.path.endswith(("/", os.sep)) or not looks_like_file:
        if Path(path).name.endswith(("#", "%04d")):
            raise Fault(f"{output.path} needs a suffix, such as .png or .exr.")
        return _in_folder(path, output, shot)
    if suffix not in known:
        raise Fault(f"Cannot write {output.path}: the suffix must be one of {' '.join(known)}.")
    return {shot.views: path}


def _layout(output: Output, path: str, shot: Shot) -> OutputLayout | None:
    layout = output.layout or shot.layout
    if layout or holds_views(path):
        return layout
    if output.what != "preview":
        notices.warning(f"{path} has no %V for the eye, so it holds both side by side.")
    return "side-by-side"


def _per_mask(target: Target, project: Project) -> Iterator[Target]:
    output = target.output
    path = Path(target.path)
    if not (output.separate and output.what == "matte"):
        yield target
    elif holds_views(path):
        yield Target(output, target.path, target.views, target.layout, tuple(mask.id for mask in project.masks))
    else:
        for mask_id, name in mask_words(project.masks).items():
            yield Target(output, str(path.with_name(f"{name}.{path.name}")), target.views, target.layout, (mask_id,))


def _check_format(target: Target, frames: Sequence[int]) -> None:
    path = target.path
    output = target.output
    if target.is_stills and len(frames) > 1 and not Pattern.parse(path):
        raise Fault(f"{path} is one still, but there are {len(frames)} frames. Put #### in its name for the number.")
    if target.is_stills and output.codec:
        raise Fault(f"{path} is not a movie, so it cannot take the codec {output.codec}.")
    if output.what == "patch" and Path(path).suffix.lower() not in (".exr", ".png", ".tif", ".tiff", ".mov", ".mkv"):
        raise Fault(f"{path} cannot hold a patch's alpha. Use EXR, PNG, TIFF, or a .mov or .mkv movie.")


def _identity(path: Path) -> tuple[int, int] | None:
    """The same for every name and link that leads to a file."""
    with suppress(OSError):
        status = path.stat()
        return status.st_dev, status.st_ino
    return None


def sources_of(project: Project, shot: Shot) -> list[Path]:
    """Every file of the footage, the masks and the clean frames."""
    clips = [*shot.clips, *(open_clip(file.path) for file in project.mask_files)]
    return [
        *(Path(one.path) for one in project.fill.clean_frames),
        *(file for clip in clips for file in files_of(clip)),
    ]


def refuse_to_replace_sources(files: Sequence[Path], project: Project, shot: Shot, also: Sequence[Path] = ()) -> None:
    existing = {identity: file for file in files if (identity := _identity(file))}
    if not existing:
        return
    for source in (*also, *sources_of(project, shot)):
        if (identity := _identity(source)) in existing:
            raise Fault(f"{existing[identity]} is source footage, which is never replaced. Choose another output.")


def targets_of(project: Project, shot: Shot, frames: Sequence[int], inputs: Sequence[Path] = ()) -> list[Target]:
    """Everything that the project's outputs write. Raises a `Fault` now if any of it cannot be."""
    targets: list[Target] = []
    for output in project.outputs:
        if output.layout not in (None, "mono") and len(shot.views) == 1:
            raise Fault(f"{output.path} is to be {output.layout}, but the shot has one eye.")
        for views, path in _places(output, shot).items():
            views = views[:1] if output.layout == "mono" else views
            if naming.has_view(path) and output.layout not in (None, "mono"):
                raise Fault(f"{output.path} names a file for each eye, but {output.layout} puts both in one.")
            for group in [(view,) for view in views] if naming.has_view(path) else [views]:
                layout = _layout(output, path, shot) if len(group) == 2 else None
                targets += _per_mask(Target(output, naming.for_view(path, group[0]), group, layout), project)
    for target in targets:
        _check_format(target, frames)
        if sum(other.path == target.path for other in targets) > 1:
            raise Fault(f"Two outputs would both be written to {target.path}.")
    files = [target.file(frame) for target in targets for frame in (frames if target.is_stills else frames[:1])]
    refuse_to_replace_sources(files, project, shot, inputs)
    return targets
