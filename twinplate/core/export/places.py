"""From the path that the user gave for an output to a path for each of its views."""

import os
import re
from pathlib import Path

from twinplate.core.document.model import Output
from twinplate.core.errors import Fault, notices
from twinplate.core.files import is_device_name
from twinplate.core.media import naming
from twinplate.core.media.clip import Clip
from twinplate.core.media.movie_writer.encoders import CONTAINERS
from twinplate.core.media.patterns import FRAME_TOKEN, Pattern, for_view, has_view, has_wildcard
from twinplate.core.media.shot import Shot
from twinplate.core.media.still.writer import STILL_FORMATS, holds_views

PREVIEW_SUFFIXES = (".gif", ".webp")
_STAND_INS = {".cin": ".dpx", ".hdr": ".exr"}
_LIKE_A_SUFFIX = re.compile(r"\.[a-z][a-z\d]{2,3}(?<!v\d\d)(?<!v\d\d\d)")  # "clean.v002" is a folder.

Places = dict[tuple[str, ...], str]
"""A path for each group of views that share their files."""


def _own_stem(clip: Clip, suffix: str) -> str:
    """The source's name for a file with this suffix. Stills get a place for their number if that has none."""
    path = Path(clip.path)
    has_number = naming.is_still(path) and FRAME_TOKEN.search(path.name)
    if suffix.lower() not in STILL_FORMATS:
        return naming.short_name(clip.path) if has_number else path.stem
    return path.stem if has_number or len(clip.frames) == 1 else f"{path.stem}.####"


def _own_suffix(clip: Clip) -> str:
    """The source's, unless that cannot be written, or not without loss."""
    path = Path(clip.path)
    kind = STILL_FORMATS.get(path.suffix.lower())
    if kind and kind.lossy:
        notices.warning(
            f"{path.name} is written as PNG, since JPEG would shift every pixel. "
            f"For JPEG, end the output's path in *{path.suffix}."
        )
        return ".png"
    if kind or path.suffix.lower() in CONTAINERS:
        return path.suffix
    suffix = _STAND_INS.get(path.suffix.lower(), ".png" if naming.is_still(path) else ".mov")
    notices.warning(f"{path.suffix} files cannot be written, so {path.name} becomes {suffix}, which is as deep.")
    return suffix


def _own_name(clip: Clip) -> str:
    suffix = _own_suffix(clip)
    return _own_stem(clip, suffix) + suffix


def _plate_names(output: Output, shot: Shot, views: tuple[str, ...]) -> Places:
    """The source's own names and arrangement."""
    if output.layout:
        return {views: _own_name(shot.clips[0])}
    names = {view: _own_name(shot.eyes[view].clip) for view in views}
    first = names[views[0]]
    if len(views) == 1 or (len(shot.clips) == 1 and (shot.layout or holds_views(first))):
        return {views: first}
    if len(shot.clips) == 1:
        notices.warning(f"{shot.clips[0].path} cannot be written as one file, so each eye gets its own.")
    are_distinct = len(set(names.values())) == len(names)
    return {(view,): name if are_distinct else f"{view}/{name}" for view, name in names.items()}


def _names(output: Output, shot: Shot, views: tuple[str, ...]) -> Places:
    """Within a folder that the user gave without any."""
    if output.is_plate:
        return _plate_names(output, shot, views)
    stem = f"shot_{shot.name}" if is_device_name(shot.name) else shot.name
    if output.what == "preview":
        return {views: f"{stem}.gif"}
    suffix = ".exr" if output.what in ("patch", "object") and shot.format.encoding == "linear" else ".png"
    if output.layout or len(views) == 1:
        return {views: f"{stem}.{output.what}.####{suffix}"}
    return {(view,): f"{stem}.{output.what}.{view}.####{suffix}" for view in views}


def _without_wildcard(path: str, clip: Clip) -> str:
    """A * that is the whole name stands for the source's name, and any other for the frame number."""
    if not has_wildcard(path):
        return path
    file = Path(path)
    if file.stem != "*":
        return str(file.with_name(file.name.replace("*", "####")))
    return str(file.with_stem(_own_stem(clip, file.suffix)))


def _by_view(path: str, output: Output, shot: Shot) -> Places:
    views = shot.views[:1] if output.layout == "mono" else shot.views
    if not has_view(path):
        return {views: path}
    if output.layout not in (None, "mono"):
        raise Fault(f"{output.path} names a file for each eye, but {output.layout} puts both in one.")
    return {(view,): for_view(path, view) for view in views}


def places_of(output: Output, shot: Shot) -> Places:
    """Absolute paths, in which only the frame number is left to fill in."""
    path = naming.absolute(output.path)
    suffix = Path(path).suffix.lower()
    known = PREVIEW_SUFFIXES if output.what == "preview" else (*STILL_FORMATS, *CONTAINERS)
    names_a_folder = Path(path).is_dir() or output.path.endswith(("/", os.sep))
    places = _by_view(path, output, shot)
    if suffix in known and not names_a_folder:
        return {views: _without_wildcard(file, shot.eyes[views[0]].clip) for views, file in places.items()}
    if _LIKE_A_SUFFIX.fullmatch(suffix) and not names_a_folder:
        raise Fault(f"Cannot write {output.path}: the suffix must be one of {' '.join(known)}.")
    if has_wildcard(path) or ((pattern := Pattern.parse(path)) and not pattern.tail):
        raise Fault(f"{output.path} needs a suffix, such as .png or .exr.")
    return {
        group: str(Path(folder, name))
        for views, folder in places.items()
        for group, name in _names(output, shot, views).items()
    }
