"""The job that tracks a surface. Each stretch of frames is a task, so a new key redoes only what lies beside it."""

from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from twinplate.core.document.drawn_mask import DrawnMask
from twinplate.core.document.surfaces import Corners, Surface
from twinplate.core.document.surfacing import surfaces_of, untracked, with_surface
from twinplate.core.errors import notices
from twinplate.core.extent import ViewFrame
from twinplate.core.fill.plates import Masked
from twinplate.core.geometry import Matte, transform
from twinplate.core.jobs.scheduler import Job
from twinplate.core.jobs.tasks import Work, fact, task
from twinplate.core.media.shot import Shot
from twinplate.core.motion.poses import Motion
from twinplate.core.pipeline.footage import decoded, tone
from twinplate.core.pipeline.mattes import mask_matte
from twinplate.core.pipeline.recurrence import previous
from twinplate.core.pipeline.scene import Scene
from twinplate.core.surfaces.quads import pinned
from twinplate.core.surfaces.tracking.following import Fix, Follower, Hold, TrackedRegion
from twinplate.core.surfaces.tracking.solving import exact, met, solved

STRETCH = 10
"""Frames."""
MOST_RUNS_NAMED = 4


class SurfaceKey(Struct, frozen=True):
    """A key, from which a surface is followed both ways."""

    surface_id: str
    target: TrackedRegion
    key: Corners


class Tracked(NamedTuple):
    surface: Surface
    motion: Motion


@fact
def _masks_in_front(scene: Scene, surface_id: str) -> list[str]:
    def rides_on_it(mask: object) -> bool:
        return isinstance(mask, DrawnMask) and mask.surface is not None and mask.surface.id == surface_id

    return sorted(mask.id for mask in scene.project.masks if mask.role in ("keep", "avoid") and not rides_on_it(mask))


def _grey(work: Work, surface_id: str, at: ViewFrame) -> Masked:
    work.check()
    hidden = Matte.union(mask_matte(work, mask_id, at) for mask_id in _masks_in_front(work, surface_id))
    return Masked(tone(work).apply(decoded(work, at, "grey")), hidden)


@task
def _in_other_eye(work: Work, start: SurfaceKey, view: str) -> Corners | None:
    key = start.key
    follower = Follower(lambda _: _grey(work, start.surface_id, key.at), start.target, key.frame, key.array)
    fix = follower.in_other_eye(_grey(work, start.surface_id, key.at.in_view(view)), key.frame)
    return Corners.of(key.at.in_view(view), fix.corners) if fix else None


@task
def _stretch(work: Work, start: SurfaceKey, end: int) -> tuple[list[Fix], Hold]:
    """The last stretch on the way from a key to a frame."""
    key = start.key
    way = 1 if end > key.frame else -1
    number = (abs(end - key.frame) - 1) // STRETCH

    def earlier(index: int) -> tuple[list[Fix], Hold]:
        return _stretch(work, start, key.frame + way * STRETCH * (index + 1))

    @lru_cache(STRETCH + 3)
    def picture(frame: int) -> Masked:
        return _grey(work, start.surface_id, ViewFrame(key.view, frame))

    hold = previous(earlier, 0, number)[1] if number else Hold.at_key(key.frame, key.array)
    follower = Follower(picture, start.target, key.frame, key.array)
    frames = range(key.frame + way * (STRETCH * number + 1), end + way, way)
    for frame in sorted(frames):  # A movie is slow to read backwards.
        picture(frame)
    fixes = []
    for frame in frames:
        work.check()
        fix, hold = follower.step(hold, frame)
        fixes += [fix] if fix else []
    return fixes, hold


def _fixes_in(work: Work, start: SurfaceKey, end: int) -> list[Fix]:
    return _stretch(work, start, end)[0]


def _keys_by_eye(job: Job, surface: Surface, target: TrackedRegion, views: tuple[str, ...]) -> dict[str, list[Corners]]:
    """Each eye's own, and those of the first key's eye wherever they can be found in the other."""
    keys = {key.at: key for key in surface.keys}
    lent = [key for key in surface.keys if key.view == surface.keys[0].view]
    calls = [
        (SurfaceKey(surface.id, target, key), view) for key in lent for view in views if (view, key.frame) not in keys
    ]
    keys |= {found.at: found for found in job.map("Finding the surface in both eyes", _in_other_eye, calls) if found}
    return {view: [keys[at] for at in sorted(keys) if at.view == view] for view in views}


def _stretch_ends(keys: list[Corners], frames: range) -> Iterator[tuple[Corners, int]]:
    """Each key is followed as far as its neighbours, or the ends of the shot."""
    stops = [frames[0], *(key.frame for key in keys), frames[-1]]
    for index, key in enumerate(keys):
        for way, stop in ((-1, stops[index]), (1, stops[index + 2])):
            if stop != key.frame:
                yield from ((key, end) for end in (*range(key.frame, stop, way * STRETCH)[1:], stop))


def _joined(keys: list[Corners], trails: dict[Corners, list[Fix]]) -> list[Fix]:
    """One eye's fixes, from what was found on the way from each of its keys."""
    starts = [exact(key.frame, key.array) for key in keys]
    fixes = [fix for fix in trails[keys[0]] if fix.frame < keys[0].frame]
    for index in range(len(keys) - 1):
        fixes += met(starts[index], trails[keys[index]], starts[index + 1], trails[keys[index + 1]])
    return starts + fixes + [fix for fix in trails[keys[-1]] if fix.frame > keys[-1].frame]


def track_surface(job: Job, scene: Scene, mask: DrawnMask) -> Tracked:
    """The surface that a mask rides on, through all frames of both eyes."""
    shot = scene.shot
    surface = mask.surface
    assert surface
    target = TrackedRegion(surface.size, surface.outline, surface.model)
    keys = _keys_by_eye(job, surface, target, shot.views)
    ends = [end for own in keys.values() for end in _stretch_ends(own, shot.frames)]
    ends.sort(key=lambda end: abs(end[1] - end[0].frame))  # So that workers take different ways.
    found = job.map(
        "Tracking the surface", _fixes_in, [(SurfaceKey(surface.id, target, key), end) for key, end in ends]
    )
    trails = defaultdict[Corners, list[Fix]](list)
    for (key, _), fixes in zip(ends, found, strict=True):
        trails[key] += fixes
    seen = [view for view in shot.views if keys[view]]
    corners, errors = solved([_joined(keys[view], trails) for view in seen], shot.frames)
    poses = {
        view: np.array([pinned(surface.size, one) for one in own]) for view, own in zip(seen, corners, strict=True)
    }
    for view in set(shot.views) - set(seen):  # It keeps the disparity that it had, until it is given a key.
        key = surface.keys[0]
        poses[view] = mask.pose(key.at.in_view(view)) @ np.linalg.inv(mask.pose(key.at)) @ poses[key.view]
        errors[:] = np.nan
    motion = Motion(shot.frames[0], np.array([poses[view] for view in shot.views]))
    return Tracked(replace(surface, errors=errors.max(axis=0).astype(np.float32)), motion)


def with_surfaces_tracked(job: Job, scene: Scene) -> Scene:
    """It warns of any that was lost."""
    project = scene.project
    for surface_id, mask in untracked(project).items():
        project = with_surface(project, *track_surface(job, scene, mask))
        if loss := loss_of_hold(surfaces_of(project)[surface_id], scene.shot):
            notices.warning(loss)
    return Scene(project, scene.shot)


def lost_frames(mask: DrawnMask, shot: Shot) -> list[int]:
    """Those in which a mask's surface was lost, though it may be in view."""
    surface = mask.surface
    if not surface or surface.errors is None:
        return []

    def may_show(frame: int) -> bool:
        middles = np.array(
            [transform(mask.pose(ViewFrame(view, frame)), np.mean(surface.outline, axis=0)) for view in shot.views]
        )
        return frame in mask.frames_within(shot.frames) and bool(((middles >= 0) & (middles < shot.size)).all())

    return list(filter(may_show, (mask.motion.first + np.flatnonzero(np.isnan(surface.errors))).tolist()))


def frames_named(frames: list[int]) -> str:
    """Such as "frames 3-5, 9", from numbers in order."""
    runs = np.split(frames, np.flatnonzero(np.diff(frames) > 1) + 1)
    named = [f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs[:MOST_RUNS_NAMED]]
    return f"frame{'s' * (len(frames) > 1)} {', '.join(named)}{' and more' * (len(runs) > MOST_RUNS_NAMED)}"


def loss_of_hold(mask: DrawnMask, shot: Shot) -> str:
    """A sentence on where a mask's surface was lost, if it was."""
    lost = lost_frames(mask, shot)
    return f"The tracker lost hold of {mask.name} in {frames_named(lost)}, and guessed." if lost else ""
