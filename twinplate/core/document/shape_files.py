"""Masks and motion from the files of other tools."""

from pathlib import Path

import numpy as np
from msgspec.structs import replace

from twinplate.core.document.drawn_mask import DrawnMask
from twinplate.core.document.masks import Mask
from twinplate.core.errors import Fault, notices
from twinplate.core.extent import ViewFrame
from twinplate.core.geometry import Matte
from twinplate.core.media import naming
from twinplate.core.media.masks.eyes import eye_of_lone_mask
from twinplate.core.media.patterns import for_view, has_view
from twinplate.core.media.shot import Shot
from twinplate.core.motion.poses import Motion
from twinplate.core.roto.splines import Spline
from twinplate.core.shapes.formats import files
from twinplate.core.shapes.formats.layers import ShotFormat
from twinplate.core.surfaces.quads import pinned


def stage_of(shot: Shot) -> ShotFormat:
    return ShotFormat(shot.size, shot.frames, shot.pixel_aspect)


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


def shapes_as_key(path: Path, frame: int, shot: Shot, names: str | None) -> Matte | None:
    """A file's matte in one frame of the first eye."""
    return imported_shapes(path, shot, "both", names).matte(ViewFrame(shot.views[0], frame), shot.box, None)


def imported_motion(path: str | Path, shot: Shot, depth: Motion | None = None) -> Motion:
    """If the file has one eye, the other lies as far from it as in the motion `depth`."""
    motion = files.read_motion(Path(naming.absolute(path)), stage_of(shot))
    if len(motion.poses) > 1 or not depth:
        return motion
    across = np.array([depth.between((0, frame), (1, frame)) for frame in shot.frames])
    return Motion(motion.first, np.array([motion.poses[0], across @ motion.poses[0]]))


def patch_on_motion_from(path: str | Path, mask: DrawnMask, shot: Shot) -> DrawnMask:
    """With a file's motion in place of its surface's track. The surface stays where its first key has it."""
    assert mask.surface
    key = mask.surface.keys[0]
    motion = imported_motion(path, shot, mask.motion)
    to_plane = np.linalg.inv(motion.pose(key.view == naming.RIGHT, key.frame)) @ pinned(mask.surface.size, key.array)
    surface = replace(mask.surface, id=mask.id, keys=(key,), errors=np.zeros(len(shot.frames), np.float32))
    return replace(mask, surface=surface, motion=Motion(motion.first, motion.poses @ to_plane))


def on_motion_from(path: Path, mask: Mask, shot: Shot) -> DrawnMask:
    """With all of its shapes riding on a file's motion, in place of their own."""
    if not isinstance(mask, DrawnMask):
        raise Fault(f"Only shapes can follow {path}, and {mask.name} is pictures. Trace it into a .nk file first.")
    riders = tuple(replace(shape, motion=None) for shape in mask.splines)
    return replace(mask, splines=riders, motion=imported_motion(path, shot))
