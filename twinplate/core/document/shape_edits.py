"""Edits to whole shapes and to the timing of keys. Shapes are named by their places in their mask."""

from collections.abc import Callable, Collection, Sequence

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from twinplate.core.document.drawn_mask import DrawnMask, picture_of, put
from twinplate.core.document.masks import Mask
from twinplate.core.document.storage import packed, unpacked
from twinplate.core.errors import Fault
from twinplate.core.extent import ViewFrame
from twinplate.core.geometry import Box, transform
from twinplate.core.roto.keys import Key
from twinplate.core.roto.propagation import Carried, carried_matte
from twinplate.core.roto.splines import Pose, Spline, Timing


def changed(mask: DrawnMask, chosen: Collection[int], change: Callable[[Spline], Spline | None]) -> DrawnMask:
    """With each chosen shape changed, or gone where that gives None."""
    shapes = (change(one) if index in chosen else one for index, one in enumerate(mask.splines))
    return mask.with_marks(mask.keys, tuple(filter(None, shapes)))


def with_keys_moved(
    mask: DrawnMask, chosen: Collection[int], start: int, end: int, frame: Box, *, copy: bool
) -> DrawnMask:
    """With the keys of one frame on another, carried there by their motion. If no shapes are chosen, all keys go."""

    def moved(spline: Spline) -> Spline:
        poses = tuple(pose for pose in spline.poses if copy or pose.frame != start)
        for pose in (pose for pose in spline.poses if pose.frame == start):
            matrix = mask.shape_between(spline, picture_of(pose), ViewFrame(pose.view, end))
            poses = put(poses, Pose.of(pose.view, end, transform(matrix, pose.array), pose.timing))
        return replace(spline, poses=poses)

    keys = tuple(key for key in mask.keys if chosen or copy or key.frame != start)
    for key in (key for key in mask.keys if key.frame == start and not chosen):
        carried = Carried(key, mask.between(picture_of(key), ViewFrame(key.view, end)), 1.0)
        keys = put(keys, Key.of(key.view, end, carried_matte((carried,), frame)))
    return changed(mask.with_marks(keys, mask.splines), chosen or range(len(mask.splines)), moved)


def without_poses(spline: Spline, pictures: Collection[ViewFrame]) -> Spline:
    """It keeps its last ones, or it would be lost."""
    return replace(spline, poses=tuple(one for one in spline.poses if picture_of(one) not in pictures) or spline.poses)


def retimed(spline: Spline, frame: int, timing: Timing) -> Spline:
    """With this timing from its key on a frame, or the last one before that."""
    start = max((pose.frame for pose in spline.poses if pose.frame <= frame), default=spline.poses[0].frame)
    return replace(
        spline, poses=tuple(replace(one, timing=timing) if one.frame == start else one for one in spline.poses)
    )


class Copied(Struct, frozen=True, forbid_unknown_fields=True):
    """A shape on the clipboard, which needs nothing of the project that it came from."""

    spline: Spline
    """With the motion that it had."""
    hero: str
    here: Pose
    """As it lay in the picture that it was copied in."""


def copied(mask: DrawnMask, chosen: Collection[int], at: ViewFrame) -> bytes:
    shapes = [
        Copied(replace(spline, motion=spline.motion or mask.motion), spline.eye or mask.hero, Pose.of(*at, knots))
        for index, spline in enumerate(mask.splines)
        if index in chosen and (knots := mask.knots(spline, at)) is not None
    ]
    return packed(shapes)


def from_clipboard(data: bytes) -> list[Copied]:
    try:
        return unpacked(data, list[Copied])
    except ValueError as error:
        raise Fault(f"The shapes on the clipboard are damaged, or from another version: {error}.") from error


def pasted(mask: DrawnMask, shapes: Sequence[Copied], views: Sequence[str]) -> DrawnMask:
    """With more shapes, whose keys stay on their frames. Those of an eye that the shot lacks go to its leading eye."""
    hero = mask.hero or next((one.hero for one in shapes if one.hero in views), views[0])
    added = []
    for spline, own_hero in ((one.spline, one.hero) for one in shapes):
        poses = tuple(pose for pose in spline.poses if pose.view in views)
        if own_hero not in views:
            poses = tuple(replace(pose, view=hero) for pose in spline.poses if pose.view == own_hero)
        elif own_hero != hero and not spline.eye and spline.motion:
            for pose in (pose for pose in spline.poses if pose.view == own_hero):
                across = spline.motion.between((views.index(own_hero), pose.frame), (views.index(hero), pose.frame))
                if not any(picture_of(one) == (hero, pose.frame) for one in poses):
                    poses = put(poses, Pose.of(hero, pose.frame, transform(across, pose.array), pose.timing))
        motion = spline.motion
        if motion and motion.first == mask.motion.first and np.array_equal(motion.poses, mask.motion.poses):
            motion = None
        if poses:
            added.append(replace(spline, poses=poses, motion=motion, eye=spline.eye if spline.eye in views else ""))
    return replace(mask, hero=hero).with_marks(mask.keys, (*mask.splines, *added))


def in_place_of(mask: Mask, traced: DrawnMask) -> DrawnMask:
    """A mask's traced shapes, with all of its settings that they do not already hold."""
    kept = {name: getattr(mask, name) for name in ("id", "grow", "feather", "lifetime")}
    if isinstance(mask, DrawnMask) and mask.anchor != "screen":
        return replace(mask, keys=(), splines=traced.splines, hero=traced.hero, eyes="both", invert=False, offset=0.0)
    return replace(traced, **kept)
