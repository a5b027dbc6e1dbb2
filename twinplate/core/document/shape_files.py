"""Masks and motion from the files of other tools."""

from __future__ import annotations

from pathlib import Path

from msgspec.structs import replace

from twinplate.core.document.drawn_mask import DrawnMask
from twinplate.core.errors import Fault, notices
from twinplate.core.media import naming
from twinplate.core.media.masks.eyes import eye_of_lone_mask
from twinplate.core.media.patterns import for_view, has_view
from twinplate.core.media.shot import Shot
from twinplate.core.motion.poses import Motion
from twinplate.core.roto.splines import Spline
from twinplate.core.shapes.formats import files
from twinplate.core.shapes.formats.layers import Stage


def stage_of(shot: Shot) -> Stage:
    return Stage(shot.size, shot.frames, shot.pixel_aspect)


def files_by_view(path: str | Path, shot: Shot) -> dict[str, Path]:
    """A file for each eye if the path has %V, and otherwise one under no view's name."""
    path = naming.absolute(path)
    if not has_view(path):
        return {"": Path(path)}
    if len(shot.views) == 1:
        raise Fault(f"{path} has a place for the eye, but the shot has one eye.")
    return {view: Path(for_view(path, view)) for view in shot.views}


def _for_one_eye(shapes: list[Spline], path: Path, shot: Shot) -> list[Spline]:
    eyes = {shape.eye for shape in shapes}
    if eyes >= {naming.LEFT, naming.RIGHT}:
        own = naming.eye_named_in(shot.footage.paths[0]) or naming.LEFT
        notices.warning(f"{path} has shapes for two eyes, and the shot has one. Those of the {own} eye are used.")
        shapes = [shape for shape in shapes if shape.eye in ("", own)]
    return [replace(shape, eye="") for shape in shapes]


def _for_two_eyes(shapes: list[Spline], path: Path, eye: str | None) -> list[Spline]:
    if all(shape.eye for shape in shapes):
        return shapes
    eye = eye or eye_of_lone_mask(str(path))
    return [shape if shape.eye or eye == "both" else replace(shape, eye=eye) for shape in shapes]


def imported_shapes(path: str | Path, shot: Shot, eye: str | None, names: str | None) -> DrawnMask:
    """`eye` is for shapes whose file does not say. `names` choose nodes, layers or shapes."""
    shapes = []
    for view, file in files_by_view(path, shot).items():
        found = files.read_shapes(file, stage_of(shot), names)
        shapes += _for_one_eye(found, file, shot) if len(shot.views) == 1 else _for_two_eyes(found, file, view or eye)
    posed = (
        replace(shape, poses=tuple(replace(pose, view=shape.eye or shot.views[0]) for pose in shape.poses))
        for shape in shapes
    )
    return DrawnMask(name=names or naming.short_name(str(path)), hero=shot.views[0]).with_marks((), tuple(posed))


def imported_motion(path: str | Path, shot: Shot) -> Motion:
    return files.read_motion(Path(naming.absolute(path)), stage_of(shot))
