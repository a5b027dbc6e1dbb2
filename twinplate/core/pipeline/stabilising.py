"""The tasks that give each frame its correction and its logos."""

import cv2
import numpy as np

from twinplate.core.extent import ViewFrame
from twinplate.core.geometry import Box, Matte, Size, transform
from twinplate.core.jobs.tasks import Work, fact, task
from twinplate.core.pipeline import shake
from twinplate.core.pipeline.footage import active_box, extent, small_active_box, small_active_picture
from twinplate.core.pipeline.scene import Scene
from twinplate.core.pipeline.shake import RUN_FRAMES, settings_of, thumbnail_size
from twinplate.core.stabilise import thesis, thesis_logos
from twinplate.core.stabilise.steps import Steps
from twinplate.core.stabilise.warps import Corrections, Warp

LEAST_SHAKE = 0.15
"""In pixels of a thumbnail, a frame squared. A scene that shakes less is left as it is."""


@fact
def _aspect(scene: Scene) -> float:
    return scene.shot.pixel_aspect


@fact
def _interlaced(scene: Scene) -> bool:
    return scene.shot.format.interlaced


def corner_shake(steps: np.ndarray, size: Size) -> float:
    """The RMS acceleration of the frame's corners."""
    corners = Box.of(size).corners
    changes = np.diff([transform(step, corners) for step in steps], axis=0)
    return float(np.sqrt((changes**2).sum(axis=2).mean())) if len(steps) > 1 else 0.0


def all_steps(work: Work) -> Steps:
    """Of the camera, or of what it is to be locked to."""
    shot = extent(work)
    lock = settings_of(work).lock
    steps = Steps.joined([shake.steps(work, start) for start in shot.frames[::RUN_FRAMES]])
    if not lock:
        return steps
    into = shake.into_thumbnail(work)
    own = np.array([lock.between((0, frame), (0, frame - 1)) for frame in shot.frames])
    return Steps(into @ own @ np.linalg.inv(into), 0 * steps.wobbles, steps.cuts)


@task
def corrections(work: Work) -> Corrections:
    """In pixels of a thumbnail."""
    shot = extent(work)
    settings = settings_of(work)
    steps = all_steps(work)
    parts = []
    size = thumbnail_size(work)
    for scene in steps.scenes():
        work.check()
        own = steps.matrices[scene]
        if len(own) < 2 or (corner_shake(own[1:], size) < LEAST_SHAKE and not settings.lock):
            parts.append(Corrections.none(len(own)))
        elif settings.method == "thesis" and not settings.lock:
            fields = (shake.block_motion(work, frame) for frame in shot.frames[scene])
            parts.append(thesis.corrections(thesis.dominant_vectors(fields, slices=settings.shutter), size, settings))
        else:
            from twinplate.core.stabilise import auto  # scipy is slow to load.

            stereo = len(shot.views) > 1
            parts.append(auto.corrections(own, steps.wobbles[scene], size, _aspect(work), settings, stereo=stereo))
    return Corrections.joined(parts)


def thumbnail_warp(work: Work, frame: int) -> Warp:
    return corrections(work).warp(frame - extent(work).first, thumbnail_size(work))


def warp_of(work: Work, frame: int) -> Warp:
    """For the whole frame."""
    return thumbnail_warp(work, frame).framed(extent(work).box.size, active_box(work), interlaced=_interlaced(work))


@task
def _watched(work: Work, view: str, start: int) -> list[Matte | None]:
    """The thesis's logo maps for a run. It first watches the two runs before, or at the shot's start those after."""
    shot = extent(work)
    run = shot.frames[start - shot.first :][:RUN_FRAMES]
    before = (
        range(max(start - 2 * RUN_FRAMES, shot.first), start)
        if start >= shot.first + 2 * RUN_FRAMES
        else shot.frames[: 2 * RUN_FRAMES]
    )
    finer = small_active_box(work).size[0] / thumbnail_size(work)[0]

    def measured(frame: int) -> thesis_logos.MeasuredFrame:
        field = shake.block_motion(work, frame)
        dominant = thesis.dominant_vectors([field], slices=False)[0, 0]
        rgb = small_active_picture(work, ViewFrame(view, frame))
        return thesis_logos.MeasuredFrame(rgb, finer * field, finer * dominant, thumbnail_warp(work, frame))

    return list(thesis_logos.logo_maps(map(measured, [*before, *run])))[len(before) :]


@task
def logo(work: Work, at: ViewFrame) -> Matte | None:
    """The graphics in one picture."""
    active = active_box(work)
    settings = settings_of(work)
    if not settings.logos:
        return None
    if settings.method == "thesis":
        start, place = shake.run_of(work, at.frame)
        found = _watched(work, at.view, start)[place]
        size = small_active_box(work).size
    else:
        shown = (one.area for one in shake.graphics(work, at.view) if one.is_in(shake.thumbnail(work, at)))
        found = Matte.union(shown)
        size = thumbnail_size(work)
    return found and Matte.trimmed(cv2.resize(found.over(Box.of(size)), active.size), *active.origin)
