"""The jobs that make a moving mask: from keys alone, or from a cluster alone."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from twinplate.core.document.anchoring import anchored
from twinplate.core.document.drawn_mask import DrawnMask, Method
from twinplate.core.document.edits import keyed_mask, tracks_under
from twinplate.core.document.masks import halo
from twinplate.core.errors import Fault, Untrackable, notices
from twinplate.core.extent import ViewFrame
from twinplate.core.geometry import Matte
from twinplate.core.jobs.scheduler import Job
from twinplate.core.jobs.tasks import Work
from twinplate.core.media.shot import Shot
from twinplate.core.motion.poses import fit_motion
from twinplate.core.motion.tracks import Tracks
from twinplate.core.pipeline.following import plate
from twinplate.core.pipeline.footage import extent
from twinplate.core.pipeline.scene import Scene
from twinplate.core.pipeline.tracking import track
from twinplate.core.roto import edges, seeding
from twinplate.core.segment.clusters import Clusters


class Keying(NamedTuple):
    recruit_every: int = 4
    """Frames. Tracks are often short, so new ones join as the carried keys come to cover them."""
    rim_divisor: int = 10
    """They must lie a shape's shorter side over this inside it, since its rim drifts onto the background."""
    key_every: int = 12
    """Frames, between the keys that are made from a cluster."""
    least_tracks_share: float = 0.25
    """A frame with less than this share of the cluster's most tracks shows too little of the object for a key."""


TUNING = Keying()


def _recruited(mask: DrawnMask, tracks: Tracks, shot: Shot) -> np.ndarray:
    """Per track, whether the mask should follow it."""
    chosen = np.zeros(len(tracks), bool)
    for key in mask.keys:
        chosen[tracks_under(tracks, key.matte(), 0, key.frame)] = True
    from_key = np.abs(np.subtract.outer(shot.frames, [key.frame for key in mask.keys])).min(axis=1)
    for distance in range(TUNING.recruit_every, int(from_key.max()) + 1, TUNING.recruit_every):
        frames = np.array(shot.frames)[from_key == distance]
        since_start = np.abs(np.subtract.outer(tracks.start, frames)).min(axis=1)
        nearby = chosen & (since_start <= tracks.length + TUNING.recruit_every)
        first = max(frames[0] - distance - 1, shot.frames[0])
        last = min(frames[-1] + distance + 1, shot.frames[-1])
        mask = replace(mask, motion=fit_motion(tracks.select(nearby), range(first, last + 1)).motion)
        for frame in frames.tolist():
            shape = mask.draft(ViewFrame(shot.views[0], frame), shot.box)
            core = shape and shape.grown(-max(min(shape.box.size) // TUNING.rim_divisor, 2), shot.box)
            chosen[tracks_under(tracks, core, 0, frame)] = True
    return chosen


def follow_keys(job: Job, scene: Scene, mattes: Mapping[int, Matte | None], method: Method) -> DrawnMask:
    """A mask with these keys. With the affine method it follows the motion of the tracks under them."""
    mask = replace(keyed_mask(mattes, scene.shot), method=method)
    if method != "affine":
        return mask
    try:
        tracks = track(job, scene)
        chosen = _recruited(mask, tracks, scene.shot)
        if chosen.any():
            return replace(mask, motion=fit_motion(tracks.select(chosen), scene.shot.frames, tracks).motion)
        notices.warning("Nothing under the keys could be tracked, so the mask only blends from key to key.")
    except Untrackable as reason:
        notices.warning(str(reason))
    return anchored(mask, "hand", None, scene.shot)


class _Seeds(NamedTuple):
    """What the first eye's tracks say of an object in one frame."""

    frame: int
    on: np.ndarray
    """(N, 2) positions."""
    off: np.ndarray
    velocity: np.ndarray
    disparity: float


def _matte_from(work: Work, seeds: _Seeds) -> Matte | None:
    shot = extent(work)
    at = ViewFrame(shot.views[0], seeds.frame)
    here = plate(work, at)
    others = [(plate(work, at.later(way)), way * seeds.velocity) for way in (-1, 1) if shot.has(at.later(way))]
    others += [(plate(work, eye), np.array((seeds.disparity, 0))) for eye in shot.other_eyes(at)]
    return edges.matte_of(seeding.grown_from(here, seeds.on, seeds.off, others), here)


def _seeds_of(clusters: Clusters, number: int, frames: range) -> Iterator[_Seeds]:
    """In each run of frames, where the cluster has the most tracks."""
    tracks = clusters.tracks
    own = (clusters.labels[tracks.owner] == number) & (tracks.view[tracks.owner] == 0)
    counts = np.bincount(tracks.frame[own] - frames[0], minlength=len(frames))
    velocities = (tracks.xy[tracks.neighbour(1)] - tracks.xy[tracks.neighbour(-1)]) / 2
    for start in range(0, len(counts), TUNING.key_every):
        best = start + int(counts[start : start + TUNING.key_every].argmax())
        if counts[best] >= max(seeding.FEWEST_TRACKS, TUNING.least_tracks_share * counts.max()):
            _, points = tracks.at(0, frames[best])
            on = points[own[points]]
            off = points[~own[points]]
            velocity = np.median(velocities[on], axis=0)
            yield _Seeds(frames[best], tracks.xy[on], tracks.xy[off], velocity, np.median(tracks.disparity[on]))


def dense_mask(job: Job, scene: Scene, clusters: Clusters, number: int) -> DrawnMask:
    """A mask that follows the edges of what a cluster lies on."""
    shot = scene.shot
    all_seeds = list(_seeds_of(clusters, number, shot.frames))
    found = job.map("Finding edges", _matte_from, [(seeds,) for seeds in all_seeds])
    mattes = {seeds.frame: matte for matte, seeds in zip(found, all_seeds, strict=True) if matte}
    if not mattes:
        raise Fault(f"{clusters.name(number)} has too few tracks to make a matte from. Merge it, or paint.")
    mask = replace(keyed_mask(mattes, shot), name=clusters.name(number), method="auto", grow=halo(shot.box))
    return anchored(mask, "cluster", clusters, shot, number)
