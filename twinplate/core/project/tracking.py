"""The job that tracks a shot and clusters its tracks."""

from __future__ import annotations

from twinplate.core.errors import Untrackable
from twinplate.core.jobs.scheduler import Job
from twinplate.core.jobs.tasks import Work, task
from twinplate.core.motion import tracker
from twinplate.core.motion.tracks import SHORTEST, Tracks
from twinplate.core.project.scene import Scene, extent, small_picture
from twinplate.core.segment.clusters import Clusters


@task
def sighting(work: Work[Scene], view: str, frame: int) -> tracker.Sighting:
    shot = extent(work)
    picture, others = (
        small_picture(work, view, frame),
        [small_picture(work, other, frame) for other in shot.others(view)],
    )
    if frame == shot.first:
        return tracker.advance(None, None, picture, others)
    return tracker.advance(sighting(work, view, frame - 1), small_picture(work, view, frame - 1), picture, others)


@task
def tracks(work: Work[Scene]) -> Tracks:
    shot = extent(work)
    seen = ((i, frame, sighting(work, view, frame)) for i, view in enumerate(shot.views) for frame in shot.frames)
    return tracker.gather(seen, shot.reduction)


@task
def clusters(work: Work[Scene]) -> Clusters:
    from twinplate.core.segment.thesis import segment  # scipy is slow to load.

    return Clusters.first_cut(*segment(tracks(work), extent(work).reduction, work.check))


def _count(work: Work[Scene]) -> int:
    return len(tracks(work))


def _follow(job: Job, scene: Scene) -> None:
    shot = scene.shot
    if len(shot.frames) < SHORTEST:
        raise Untrackable(
            f"{shot.name} has fewer than {SHORTEST} frames, too few to track. Masks can be keyed by hand."
        )
    job.run("Tracking", sighting.receipt, [(view, frame) for frame in shot.frames for view in shot.views])
    if not job.result(_count):
        raise Untrackable(f"{shot.name} has no texture that can be tracked. Masks can be keyed by hand.")


def track(job: Job, scene: Scene) -> Tracks:
    _follow(job, scene)
    return job.result(tracks)


def track_and_cluster(job: Job, scene: Scene) -> Clusters:
    _follow(job, scene)
    [result] = job.map("Clustering", clusters, [()])
    return result
