"""The job that tracks a shot and clusters its tracks."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from copy import deepcopy

import numpy as np

from twinplate.core.errors import Untrackable, notices
from twinplate.core.jobs.scheduler import Job
from twinplate.core.jobs.tasks import Session, Work, task
from twinplate.core.motion import tracker
from twinplate.core.motion.tracks import SHORTEST, Tracks
from twinplate.core.pipeline.scene import Scene, extent, small_picture
from twinplate.core.segment.clusters import Affinity, Clusters


@task
def sighting(work: Work[Scene], view: str, frame: int) -> tracker.Sighting:
    shot = extent(work)
    last = sighting(work, view, frame - 1) if frame > shot.first else None
    beside, here = (small_picture(work, view, number) for number in (frame - 1 if last else frame + 1, frame))
    return tracker.advance(last, beside, here, [small_picture(work, other, frame) for other in shot.others(view)])


@task
def tracks(work: Work[Scene]) -> Tracks:
    shot = extent(work)

    def seen() -> Iterator[tuple[int, int, tracker.Sighting]]:
        return ((i, frame, sighting(work, view, frame)) for i, view in enumerate(shot.views) for frame in shot.frames)

    deque(seen(), maxlen=0)  # In order, so that none has to be made deep inside the next.
    return tracker.gather(seen, max(sighting(work, view, shot.last).next_id for view in shot.views), shot.reduction)


@task
def clusters(work: Work[Scene], affinity: Affinity) -> Clusters:
    from twinplate.core.segment.methods import clusters_of  # scipy is slow to load.

    return clusters_of(tracks(work), affinity, extent(work).reduction, work.check)


def _travel(work: Work[Scene]) -> float | None:
    """How far the liveliest tracks range, or None if there are no tracks."""
    found = tracks(work)
    away = np.hypot(*(found.greatest(axis) + found.greatest(-axis) for axis in found.points.T[:2]))
    return float(np.sort(away)[-3:][0]) if len(found) else None


def _follow(job: Job, scene: Scene) -> None:
    shot = scene.shot
    if len(shot.frames) < SHORTEST:
        raise Untrackable(
            f"{shot.name} has fewer than {SHORTEST} frames, too few to track. Masks can be keyed by hand."
        )
    job.run("Tracking", sighting.receipt, [(view, frame) for frame in shot.frames for view in shot.views])
    if (travel := job.result(_travel)) is None:
        raise Untrackable(f"{shot.name} has no texture that can be tracked. Masks can be keyed by hand.")
    if travel < 0.5:
        notices.warning(f"Nothing moves in {shot.name}, so clusters can tell little apart. Masks can be keyed by hand.")


def track(job: Job, scene: Scene) -> Tracks:
    _follow(job, scene)
    # From the cache, since on their way from a worker they would be held four times over.
    return deepcopy(tracks(Work(Session(scene, job.scheduler.cache, scene.scope))))


def track_and_cluster(job: Job, scene: Scene) -> Clusters:
    """New tracks and a new tree. If the project has clusters already, they are kept."""
    from twinplate.core.segment.inheritance import inherited

    _follow(job, scene)
    [fresh] = job.map("Clustering", clusters, [(scene.project.affinity,)])
    return inherited(fresh, scene.project.clusters) if scene.project.clusters else fresh
