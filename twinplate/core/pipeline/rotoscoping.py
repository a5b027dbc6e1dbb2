"""The jobs that make a moving mask: from keys alone, or from a cluster alone."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
from msgspec.structs import replace

from twinplate.core.document.anchoring import anchored
from twinplate.core.document.edits import keyed_mask, tracks_under
from twinplate.core.document.masks import Mask, Method, halo
from twinplate.core.errors import Fault, Untrackable, notices
from twinplate.core.geometry import Matte
from twinplate.core.jobs.scheduler import Job
from twinplate.core.jobs.tasks import Work
from twinplate.core.motion.poses import fit_motion
from twinplate.core.motion.tracks import Tracks
from twinplate.core.pipeline.following import plate
from twinplate.core.pipeline.scene import Scene, extent
from twinplate.core.pipeline.tracking import track
from twinplate.core.roto import edges, seeding
from twinplate.core.segment.clusters import Clusters

RECRUIT_EVERY = 4
"""Frames. Tracks are often short, so new ones join as the carried keys come to cover them."""
KEY_EVERY = 12
"""Frames, between the keys that are made from a cluster."""


def _recruited(mask: Mask, tracks: Tracks, scene: Scene) -> np.ndarray:
    shot = scene.shot
    chosen = np.zeros(len(tracks), bool)
    for key in mask.keys:
        chosen[tracks_under(tracks, key.matte(), 0, key.frame)] = True
    distance = np.abs(np.subtract.outer(shot.frames, [key.frame for key in mask.keys])).min(axis=1)
    for reach in range(RECRUIT_EVERY, int(distance.max()) + 1, RECRUIT_EVERY):
        frames = np.array(shot.frames)[distance == reach]
        nearby = chosen & (np.abs(np.subtract.outer(tracks.start, frames)).min(axis=1) <= tracks.length + RECRUIT_EVERY)
        span = range(max(frames[0] - reach - 1, shot.frames[0]), min(frames[-1] + reach + 1, shot.frames[-1]) + 1)
        mask = replace(mask, motion=fit_motion(tracks.select(nearby), span).motion)
        for frame in frames.tolist():
            shape = mask.paint(shot.views[0], frame, shot.box)
            core = shape and shape.grown(-max(min(shape.box.size) // 10, 2), shot.box)
            chosen[tracks_under(tracks, core, 0, frame)] = True
    return chosen


def follow_keys(job: Job, scene: Scene, mattes: Mapping[int, Matte | None], method: Method) -> Mask:
    """A mask with these keys. With the affine method it follows the motion of the tracks under them."""
    mask = replace(keyed_mask(mattes, scene.shot), method=method)
    if method != "affine":
        return mask
    try:
        tracks = track(job, scene)
        chosen = _recruited(mask, tracks, scene)
        if chosen.any():
            return replace(mask, motion=fit_motion(tracks.select(chosen), scene.shot.frames, tracks).motion)
        notices.warning("Nothing under the keys could be tracked, so the mask only blends from key to key.")
    except Untrackable as reason:
        notices.warning(str(reason))
    return anchored(mask, "hand", None, scene.shot)


def _dense(work: Work[Scene], frame: int, own: np.ndarray, others: np.ndarray, velocity: np.ndarray) -> Matte | None:
    """`own` and `others` are the points of tracks in the first eye."""
    shot = extent(work)
    view = shot.views[0]
    here = plate(work, view, frame)
    witnesses = [(plate(work, view, frame + way), way * velocity) for way in (-1, 1) if frame + way in shot.frames]
    witnesses += [(plate(work, eye, frame), np.array((np.median(own[:, 2]), 0))) for eye in shot.others(view)]
    belief = seeding.grown_from(here, own[:, :2], others[:, :2], witnesses)
    return edges.matte_of(belief, here)


def dense_mask(job: Job, scene: Scene, clusters: Clusters, number: int) -> Mask:
    """A mask that follows the edges of what a cluster lies on, keyed where that has the most tracks."""
    tracks = clusters.tracks
    shot = scene.shot
    calls = []
    own = (clusters.labels[tracks.owner] == number) & (tracks.view[tracks.owner] == 0)
    counts = np.bincount(tracks.frame[own] - shot.frames[0], minlength=len(shot.frames))
    for start in range(0, len(counts), KEY_EVERY):
        best = start + int(counts[start : start + KEY_EVERY].argmax())
        if counts[best] >= max(seeding.FEWEST_TRACKS, counts.max() / 4):
            points = tracks.at(0, shot.frames[best])[1]
            on = points[own[points]]
            off = points[~own[points]]
            velocity = np.median(
                tracks.points[tracks.neighbour(1)[on]] - tracks.points[tracks.neighbour(-1)[on]], axis=0
            )
            calls.append((shot.frames[best], tracks.points[on], tracks.points[off], velocity[:2] / 2))
    mattes = {
        call[0]: matte for matte, call in zip(job.map("Finding edges", _dense, calls), calls, strict=True) if matte
    }
    if not mattes:
        raise Fault(f"{clusters.name(number)} has too few tracks to make a matte from. Merge it, or paint.")
    mask = replace(keyed_mask(mattes, shot), name=clusters.name(number), method="auto", grow=halo(shot.box))
    return anchored(mask, "cluster", clusters, shot, number)
