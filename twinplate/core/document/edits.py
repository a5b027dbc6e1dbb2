"""Changes to a project that the window, the command line and scripts all make."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

import msgspec
import numpy as np
from msgspec.structs import replace

from twinplate.core.document.clean_frames import read_clean_frame
from twinplate.core.document.computed_masks import ImportedMask
from twinplate.core.document.drawn_mask import DrawnMask
from twinplate.core.document.model import CleanFrame, Fill, Project
from twinplate.core.document.shape_files import imported_shapes
from twinplate.core.document.storage import with_paths
from twinplate.core.errors import Fault
from twinplate.core.fill.engines import ENGINES
from twinplate.core.fill.invention import lama
from twinplate.core.geometry import Matte, values_at
from twinplate.core.media import naming
from twinplate.core.media.masks.files import find_masks
from twinplate.core.media.shot import Footage, Shot
from twinplate.core.motion.tracks import Tracks
from twinplate.core.roto.keys import Key
from twinplate.core.segment.clusters import Clusters
from twinplate.core.shapes.formats.files import holds_shapes


def imported_mask(
    path: str | Path, shot: Shot, eye: str | None = None, layer: str | None = None
) -> ImportedMask | DrawnMask:
    """Pictures stay in their files. Shapes are copied, and can then be edited."""
    valid(eye, Literal["left", "right", "both"] | None, "The eye of a mask")
    valid(layer, str | None, "The layer of a mask")
    if holds_shapes(path):
        return imported_shapes(path, shot, eye, layer)
    files = find_masks(path, shot, eye, layer)
    return ImportedMask(name=layer or naming.short_name(files[0].path), files=files)


def clean_frame(frame: int, path: str, shot: Shot, view: str | None = None) -> CleanFrame:
    """A painted picture, for the first eye unless its name says otherwise."""
    path = naming.absolute(path)
    if frame not in shot.frames:
        raise Fault(f"{path} is for frame {frame}, but the shot has {shot.frames[0]}-{shot.frames[-1]}.")
    named = naming.eye_named_in(path)
    painted = CleanFrame(view or (named if named and named in shot.views else shot.views[0]), frame, path)
    read_clean_frame(painted, shot)
    return painted


def valid[Given](value: Given, kind: Any, what: str) -> Given:
    """What a script gave, or a `Fault` if it is not of this kind."""
    try:
        msgspec.convert(msgspec.to_builtins(value), kind)
    except (msgspec.ValidationError, TypeError) as error:
        raise Fault(f"{what} is not valid: {error}.") from error
    return value


def inventor_from(given: str | os.PathLike[str]) -> str:
    """From a name or a file as a user gave it, or a `Fault` if that cannot run here."""
    word = os.fspath(given)
    if not lama.is_inventor(word):
        raise Fault(f"The inventor is not valid: it is {word!r}, and not own, lama or an .onnx file.")
    inventor = naming.absolute(word) if lama.is_file(word) else word
    if network := lama.Network.of(inventor):
        network.try_out()
    return inventor


def fill_settings(engine: str, inventor: str | os.PathLike[str] = lama.OWN, **settings: Any) -> Fill:
    """What a script gave, or a `Fault` if that cannot be."""
    if engine not in ENGINES:
        raise Fault(f"The engine is not valid: it is {engine!r}, and not one of {', '.join(ENGINES)}.")
    if inventor != lama.OWN and not ENGINES[engine].takes_inventor:
        raise Fault(f"LaMa needs the {Fill().engine} engine, not {engine}.")
    fill = valid(Fill(engine, inventor=inventor_from(inventor), **settings), Fill, "A setting of the fill")
    if fill.clean_frames and not ENGINES[engine].takes_clean_frames:
        raise Fault(f"Clean frames need the {Fill().engine} engine, not {engine}.")
    return fill


def with_clean_frame(fill: Fill, painted: CleanFrame) -> Fill:
    """In place of any for the same picture, and with an engine that can use it."""
    by_picture = {one.at: one for one in (*fill.clean_frames, painted)}
    engine = fill.engine if ENGINES[fill.engine].takes_clean_frames else Fill().engine
    return replace(fill, engine=engine, clean_frames=tuple(by_picture.values()))


def tracks_under(tracks: Tracks, matte: Matte | None, view: int, frame: int, *, across: bool = False) -> np.ndarray:
    """The tracks of one picture that a matte covers; with `across`, a matte in the other eye."""
    alive, points = tracks.at(view, frame)
    if not matte:
        return alive[:0]
    places = tracks.xy[points] + np.outer(tracks.disparity[points], (float(across), 0.0))
    box = matte.box.grown(1)
    return alive[values_at(matte.over(box), places - box.origin) > 127]


def tracks_caught(clusters: Clusters, matte: Matte | None, view: int, frame: int) -> np.ndarray:
    """The tracks under a lasso in one eye, and the other eye's tracks of the same things."""
    own = tracks_under(clusters.tracks, matte, view, frame)
    across = tracks_under(clusters.tracks, matte, 1 - view, frame, across=True)
    return np.concatenate([own, across[np.isin(clusters.labels[across], clusters.labels[own])]])


def keyed_mask(mattes: Mapping[int, Matte | None], shot: Shot) -> DrawnMask:
    """A mask with these keys in the first eye."""
    mask = DrawnMask(name="Mask")
    for frame, matte in mattes.items():
        if frame not in shot.frames:
            raise Fault(f"There is a key for frame {frame}, but the shot has {shot.frames[0]}-{shot.frames[-1]}.")
        mask = mask.with_key(Key.of(shot.views[0], frame, matte))
    return mask


def with_layer(project: Project, layer: str) -> Project:
    """The project with another layer of its footage as the picture."""
    return replace(project, footage=replace(project.footage, layer=layer))


def relinked(project: Project, place: str | Path) -> Project:
    """The project with its footage found again. Masks that moved along with it are found too."""
    old = project.footage
    found = Footage.find(place, layout=old.layout if len(old.paths) == 1 else None).paths
    if len(found) == 2 and len(old.paths) == 1:
        found = (found[naming.eye_named_in(old.paths[0]) == naming.RIGHT],)
    before = Path(old.paths[0])
    after = Path(found[0])
    while before.name and before.name == after.name:
        before = before.parent
        after = after.parent

    def follow(path: str) -> str:
        for root, new in zip((before, *before.parents), (after, *after.parents), strict=False):
            if Path(path).is_relative_to(root) and not naming.exists(path):
                moved = os.path.normpath(new / Path(path).relative_to(root))
                return moved if naming.exists(moved) else path
        return path

    moved = replace(with_paths(project, follow), outputs=project.outputs)
    return replace(moved, footage=replace(old, paths=found + moved.footage.paths[len(found) :]))
