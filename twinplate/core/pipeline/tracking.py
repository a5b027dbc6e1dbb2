"""The job that tracks a shot and clusters its tracks."""

from collections.abc import Iterator
from copy import deepcopy

import numpy as np
from msgspec.structs import replace

from twinplate.core.errors import Untrackable, notices
from twinplate.core.extent import ViewFrame, view_frames
from twinplate.core.jobs.scheduler import Job
from twinplate.core.jobs.tasks import Work, task
from twinplate.core.motion import tracker
from twinplate.core.motion.small_pictures import reduction_of
from twinplate.core.motion.tracks import SHORTEST, Tracks
from twinplate.core.pipeline.footage import extent, small_active_box, small_active_picture
from twinplate.core.pipeline.recurrence import previous
from twinplate.core.pipeline.scene import Scene
from twinplate.core.segment.clusters import Affinity, Clusters

LEAST_TRAVEL = 0.5
"""Pixels. A shot whose liveliest tracks range no farther is still."""
LIVELIEST = 3
"""So many tracks must move, since one or two may only have slipped."""


@task
def _tracked(work: Work, at: ViewFrame) -> tracker.Sighting:
    """In the active picture alone, since the edge of a bar would hold features back."""
    shot = extent(work)
    last = None
    if at.frame > shot.first:
        last = previous(lambda frame: _tracked(work, ViewFrame(at.view, frame)), shot.first, at.frame)
    beside = small_active_picture(work, at.later(-1 if last else 1))
    other_eyes = [small_active_picture(work, other) for other in shot.other_eyes(at)]
    return tracker.advance(last, beside, small_active_picture(work, at), other_eyes)


def _track_picture(work: Work, at: ViewFrame) -> None:
    _tracked(work, at)


@task
def _tracks(work: Work) -> Tracks:
    shot = extent(work)
    into_frame = np.array([*small_active_box(work).origin, 0], np.float32)  # Disparity stays as it is.

    def pictures() -> Iterator[tuple[int, int, tracker.Sighting]]:
        for eye, view in enumerate(shot.views):
            for frame in shot.frames:
                seen = _tracked(work, ViewFrame(view, frame))
                yield eye, frame, replace(seen, points=seen.points + into_frame)

    count = max(_tracked(work, ViewFrame(view, shot.last)).next_id for view in shot.views)
    return tracker.gather(pictures, count, reduction_of(shot.box))


@task
def _clusters(work: Work, affinity: Affinity) -> Clusters:
    from twinplate.core.segment.methods import clusters_of  # scipy is slow to load.

    return clusters_of(_tracks(work), affinity, reduction_of(extent(work).box), work.check)


def _travel(work: Work) -> float | None:
    """How far the liveliest tracks range, or None if there are no tracks."""
    tracks = _tracks(work)
    if not len(tracks):
        return None
    ranges = [tracks.greatest(axis) + tracks.greatest(-axis) for axis in tracks.xy.T]
    return float(np.sort(np.hypot(*ranges))[-LIVELIEST:].min())


def _follow(job: Job, scene: Scene) -> None:
    shot = scene.shot
    if len(shot.frames) < SHORTEST:
        raise Untrackable(
            f"{shot.name} has fewer than {SHORTEST} frames, too few to track. Masks can be keyed by hand."
        )
    job.run("Tracking", _track_picture, [(at,) for at in view_frames(shot.views, shot.frames)])
    if (travel := job.result(_travel)) is None:
        raise Untrackable(f"{shot.name} has no texture that can be tracked. Masks can be keyed by hand.")
    if travel < LEAST_TRAVEL:
        notices.warning(f"Nothing moves in {shot.name}, so clusters can tell little apart. Masks can be keyed by hand.")


def track(job: Job, scene: Scene) -> Tracks:
    _follow(job, scene)
    # From the cache, since on their way from a worker they would be held four times over.
    return deepcopy(_tracks(scene.work(job.scheduler.cache)))


def track_and_cluster(job: Job, scene: Scene) -> Clusters:
    """New tracks and a new tree."""
    _follow(job, scene)
    [clusters] = job.map("Clustering", _clusters, [(scene.project.affinity,)])
    return clusters
