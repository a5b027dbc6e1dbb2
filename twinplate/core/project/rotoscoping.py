"""The job that makes a moving mask from keys alone, with no cluster chosen."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
from msgspec.structs import replace

from twinplate.core.errors import Untrackable, notices
from twinplate.core.geometry import Matte
from twinplate.core.jobs.scheduler import Job
from twinplate.core.motion.poses import fit_motion
from twinplate.core.motion.tracks import Tracks
from twinplate.core.project.edits import held_still, keyed_mask, tracks_under
from twinplate.core.project.scene import Scene
from twinplate.core.project.tracking import track
from twinplate.core.roto.masks import Mask

RECRUIT_EVERY = 4
"""Frames. Tracks are often short, so new ones join as the carried keys come to cover them."""


def _recruited(mask: Mask, tracks: Tracks, scene: Scene) -> np.ndarray:
    shot, chosen = scene.shot, np.zeros(len(tracks), bool)
    for key in mask.keys:
        chosen[tracks_under(tracks, key.matte(), 0, key.frame)] = True
    distance = np.abs(np.subtract.outer(shot.frames, [key.frame for key in mask.keys])).min(axis=1)
    for reach in range(RECRUIT_EVERY, int(distance.max()) + 1, RECRUIT_EVERY):
        frames = np.array(shot.frames)[distance == reach]
        nearby = chosen & (np.abs(np.subtract.outer(tracks.start, frames)).min(axis=1) <= tracks.length + RECRUIT_EVERY)
        span = range(max(frames[0] - reach - 1, shot.frames[0]), min(frames[-1] + reach + 1, shot.frames[-1]) + 1)
        mask = replace(mask, motion=fit_motion(tracks.select(nearby), span).motion)
        for frame in frames.tolist():
            shape = mask.shape(shot.views[0], frame, shot.box)
            core = shape and shape.grown(-max(min(shape.box.size) // 10, 2), shot.box)
            chosen[tracks_under(tracks, core, 0, frame)] = True
    return chosen


def follow_keys(job: Job, scene: Scene, mattes: Mapping[int, Matte | None]) -> Mask:
    """A mask with these keys, which follows the motion of the tracks under them."""
    mask = keyed_mask(mattes, scene.shot)
    try:
        tracks = track(job, scene)
        chosen = _recruited(mask, tracks, scene)
        if chosen.any():
            return replace(mask, motion=fit_motion(tracks.select(chosen), scene.shot.frames, tracks).motion)
        notices.warning("Nothing under the keys could be tracked, so the mask only blends from key to key.")
    except Untrackable as reason:
        notices.warning(str(reason))
    return held_still(mask, scene.shot)
