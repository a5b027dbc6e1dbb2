"""Edits that put masks on surfaces, and that correct those."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from msgspec.structs import replace

from twinplate.core.document.anchoring import anchored, first_shape
from twinplate.core.document.drawn_mask import Anchor, DrawnMask
from twinplate.core.document.model import Project
from twinplate.core.document.reshaping import with_poses, with_spline
from twinplate.core.document.surfaces import Corners, Patching, Surface
from twinplate.core.errors import Fault
from twinplate.core.extent import ViewFrame
from twinplate.core.geometry import Box, Matte, X, transform
from twinplate.core.media.naming import RIGHT
from twinplate.core.media.shot import Shot
from twinplate.core.motion.poses import Motion, MotionModel
from twinplate.core.roto.splines import FARTHEST, HANDLES, POINT, Point, Pose
from twinplate.core.surfaces.quads import area_of, is_convex, pinned, rectangle, size_of, turns

LEAST_AREA = 4
"""Square pixels, of a surface that is given by its corners."""


def _points(array: np.ndarray) -> tuple[Point, ...]:
    return tuple((x, y) for x, y in array.clip(-FARTHEST, FARTHEST).round(3).tolist())


def sharp_knots(corners: np.ndarray) -> np.ndarray:
    """(N, 3, 2): a shape with straight sides between (N, 2) corners."""
    return corners[:, None].repeat(3, axis=1)


def _hull(matte: Matte) -> np.ndarray:
    """(N, 2), round the outer edges of its pixels."""
    outlines, _ = cv2.findContours(matte.alpha, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    centres = cv2.convexHull(np.concatenate(outlines)).reshape(-1, 1, 2) + matte.box.origin
    edges = centres + Box(0, 0, 2, 2).corners - 0.5
    return cv2.approxPolyDP(cv2.convexHull(edges.reshape(-1, 2).astype(np.float32)), 0.4, True).reshape(-1, 2)


def _drawn_quad(mask: DrawnMask, at: ViewFrame) -> np.ndarray | None:
    """If a mask is one shape of four straight sides: its points, anticlockwise from the bottom left."""
    shapes = list(mask.all_knots(at).values())
    if mask.keys or len(shapes) != 1 or len(shapes[0]) != 4:
        return None
    points = shapes[0][:, POINT]
    if not (np.allclose(shapes[0][:, HANDLES], points[:, None]) and is_convex(points)):
        return None
    points = points if turns(points)[0] > 0 else points[::-1]
    across, down = ((points - points.min(axis=0)) / np.ptp(points, axis=0)).T
    return np.roll(points, -int(np.argmax(down - across)), axis=0)


def _surface_under(mask: DrawnMask, shot: Shot, corners: Corners | None = None) -> Surface | None:
    """Round a mask's first shape, if it has one."""
    if not (first := first_shape(mask, shot)):
        return None
    frame, matte = first
    at = ViewFrame(mask.hero, frame)
    hull = _hull(matte).astype(float)
    if not corners:
        quad = _drawn_quad(mask, at)
        width, height = np.ptp(hull, axis=0)
        corners = Corners.of(at, rectangle((width, height)) + hull.min(axis=0) if quad is None else quad)
    size = size_of(corners.array)
    outline = transform(np.linalg.inv(pinned(size, corners.array)), hull)
    return Surface(mask.id, size, _points(outline), (corners,))


def on_own_surface(mask: DrawnMask, shot: Shot, corners: Corners | None = None) -> DrawnMask:
    """Riding on what lies under its first shape. It stays still until that has been tracked."""
    return _on_still_surface(anchored(mask, "hand", None, shot), shot, corners)


def _on_still_surface(mask: DrawnMask, shot: Shot, corners: Corners | None = None) -> DrawnMask:
    """The same, for a mask that is still already."""
    mask = replace(mask, anchor="surface")
    if not (surface := _surface_under(mask, shot, corners)):
        return mask
    [key] = surface.keys
    to_still_plane = np.linalg.inv(mask.motion.pose(key.view == RIGHT, key.frame)) @ pinned(surface.size, key.array)
    return replace(mask, surface=surface, motion=Motion(0, mask.motion.poses @ to_still_plane))


def on_surface_of(mask: DrawnMask, other: DrawnMask) -> DrawnMask:
    return replace(mask, anchor="surface", follows="", surface=other.surface, motion=other.motion)


class SurfaceId(NamedTuple):
    id: str


def anchor_of(mask: DrawnMask) -> Anchor | SurfaceId:
    """What it moves with. A surface is named if it is another mask's."""
    return SurfaceId(mask.surface.id) if mask.surface and mask.surface.id != mask.id else mask.anchor


def _held_still(mask: DrawnMask, key: Corners) -> DrawnMask:
    """At the depth that a key of its surface has now. Measuring that again would read both eyes at every stroke."""
    middle = key.array.mean(axis=0)
    eye = key.view == RIGHT
    left, right = (transform(mask.motion.between((eye, key.frame), (other, key.frame)), middle) for other in (0, 1))
    return replace(mask, surface=None, motion=Motion.fixed(right[X] - left[X]))


def _refitted(project: Project, mask: DrawnMask, fitted: DrawnMask) -> Project:
    """With the surface that has been made afresh round a mask's first shape, for all that ride on it."""
    if not (mask.surface and fitted.surface):
        return project
    return with_surface(project.with_mask(fitted), replace(fitted.surface, model=mask.surface.model), fitted.motion)


def with_redrawn(project: Project, before: DrawnMask, after: DrawnMask, shot: Shot) -> Project:
    """After an edit of a mask. Its own surface goes on fitting its first shape, until the artist sets its corners."""
    surface = after.surface
    if not surface or surface.id != after.id:
        return project
    if surface is not before.surface:
        return with_surface(project, surface, after.motion)
    old = _surface_under(before, shot)
    new = _surface_under(after, shot)
    if not (old and new) or surface.keys != old.keys or new.keys[0].at != old.keys[0].at:
        return project
    if (new.keys, new.outline) == (old.keys, old.outline):
        return project
    return _refitted(project, after, _on_still_surface(_held_still(after, old.keys[0]), shot))


def patch_between(frame: int, corners: Sequence[float] | np.ndarray, shot: Shot, model: MotionModel) -> DrawnMask:
    """A patch on the surface with these four corners in the first eye, as a user gave them."""
    numbers = np.asarray(corners, float).ravel()
    words = f"The surface {frame}={','.join(f'{number:g}' for number in numbers)}"
    if frame not in shot.frames:
        raise Fault(f"{words} names a frame outside the shot, which has {shot.frames[0]} to {shot.frames[-1]}.")
    if len(numbers) != 8 or not (np.abs(numbers) <= FARTHEST).all():
        raise Fault(f"{words} is not four corners, X1,Y1 to X4,Y4, in pixels.")
    points = numbers.reshape(4, 2).round(3)
    if not is_convex(points) or area_of(points) < LEAST_AREA:
        raise Fault(f"{words} encloses nothing, or crosses itself. Corners run anticlockwise from the bottom left.")
    at = ViewFrame(shot.views[0], frame)
    blank = DrawnMask(id="patch", name="Patch", patching=Patching())
    mask = on_own_surface(with_spline(blank, at, sharp_knots(points)), shot, Corners.of(at, points))
    if not mask.surface:
        raise Fault(f"{words} holds no pixel of the frame, which is {shot.size[0]}x{shot.size[1]}.")
    return replace(mask, surface=replace(mask.surface, model=model))


def surfaces_of(project: Project) -> dict[str, DrawnMask]:
    """By the id of each surface, the first mask that rides on it."""
    riders: dict[str, DrawnMask] = {}
    for mask in project.masks_of(DrawnMask):
        if mask.surface:
            riders.setdefault(mask.surface.id, mask)
    return riders


def surface_names(project: Project) -> dict[SurfaceId, str]:
    return {SurfaceId(name): f"Surface of {mask.name}" for name, mask in surfaces_of(project).items()}


def untracked(project: Project) -> dict[str, DrawnMask]:
    """The same for the surfaces that have yet to be tracked."""
    return {name: mask for name, mask in surfaces_of(project).items() if mask.surface and mask.surface.errors is None}


def with_surface(project: Project, surface: Surface, motion: Motion | None = None) -> Project:
    """In every mask that rides on it."""
    for mask in project.masks_of(DrawnMask):
        if mask.surface and mask.surface.id == surface.id:
            project = project.with_mask(replace(mask, surface=surface, motion=motion or mask.motion))
    return project


def _is_its_corners(mask: DrawnMask, surface: Surface) -> bool:
    """Whether a mask is just what its own surface's only key encloses, so that the two move as one."""
    if surface.id != mask.id or len(surface.keys) > 1 or len(mask.marks) > 1:
        return False
    [key] = surface.keys
    quad = _drawn_quad(mask, key.at)
    return quad is not None and np.allclose(np.sort(quad, axis=0), np.sort(key.array, axis=0), atol=0.01)


def with_corners(project: Project, mask: DrawnMask, corners: Corners, shot: Shot) -> Project:
    """With a key on a mask's surface. That picture shows it at once, and the others when it has been tracked again."""
    surface = mask.surface
    assert surface
    if _is_its_corners(mask, surface) and corners.at == surface.keys[0].at:
        pose = Pose.of(*corners.at, sharp_knots(corners.array))
        moved = with_poses(mask, 0, (pose,))
        return _refitted(project, moved, on_own_surface(moved, shot, corners))
    poses = np.array([[mask.motion.pose(view == RIGHT, frame) for frame in shot.frames] for view in shot.views])
    eye, index = shot.views.index(corners.view), shot.frames.index(corners.frame)
    keys = tuple({key.at: key for key in (*surface.keys, corners)}.values())
    if len(keys) > 1:
        poses[eye, index] = pinned(surface.size, corners.array)
        surface = replace(surface, keys=keys, errors=None)
    else:  # The only key says what the plane is, and not where it went.
        size = size_of(corners.array)
        to_old_plane = np.linalg.inv(poses[eye, index]) @ pinned(size, corners.array)
        poses = poses @ to_old_plane
        outline = _points(transform(np.linalg.inv(to_old_plane), np.array(surface.outline)))
        surface = replace(surface, size=size, outline=outline, keys=keys)
    return with_surface(project, surface, Motion(shot.frames[0], poses))


def without_corners(project: Project, surface: Surface, frame: int) -> Project:
    """A surface keeps its last keys."""
    keys = tuple(key for key in surface.keys if key.frame != frame)
    return with_surface(project, replace(surface, keys=keys, errors=None)) if keys and keys != surface.keys else project
