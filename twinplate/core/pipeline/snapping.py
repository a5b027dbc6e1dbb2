"""The job that keeps a shape's points on their edges between its keys."""

import numpy as np

from twinplate.core.document.drawn_mask import DrawnMask, put
from twinplate.core.errors import Fault
from twinplate.core.extent import ViewFrame, view_frames
from twinplate.core.geometry import transform
from twinplate.core.jobs.scheduler import Job
from twinplate.core.jobs.tasks import Work
from twinplate.core.pipeline.footage import picture, tone
from twinplate.core.roto.splines import POINT, Pose, Spline
from twinplate.core.shapes import editing
from twinplate.core.shapes.keying import keys_for
from twinplate.core.shapes.snapping import offsets_between_keys, profiles_across

TOLERANCE = 1.0
"""Pixels that a point may leave its edge by before a key is added."""


def _profiles(work: Work, at: ViewFrame, points: np.ndarray, normals: np.ndarray) -> np.ndarray:
    return profiles_across(picture(work, at), tone(work), points, normals)


def on_edges(
    job: Job, mask: DrawnMask, spline: Spline, chosen: np.ndarray, view: str, frames: range
) -> tuple[Pose, ...]:
    """A shape's poses, with as many more among these frames as keep the chosen points on their edges.

    The artist's own keys stay as they are, and say what each edge looks like.
    """
    first, last = spline.lifetime or (frames[0], frames[-1])
    frames = range(max(first, frames.start), min(last + 1, frames.stop))
    keyed = [frames.index(pose.frame) for pose in mask.poses_for(spline, view) if pose.frame in frames]
    if not keyed:
        raise Fault("A shape needs a key between the in and out points, to show which edges to follow.")
    pictures = view_frames([view], frames)
    knots = np.array([mask.knots(spline, at) for at in pictures])
    closed = spline.style.closed
    normals = np.array([editing.unit(editing.mitres(one, closed=closed)) for one in knots])
    calls = zip(pictures, knots[:, :, POINT], normals, strict=True)
    profiles = np.array(list(job.map("Following edges", _profiles, calls)))
    offsets = offsets_between_keys(profiles, normals, keyed, closed=closed) * chosen
    knots += (offsets[..., None] * normals)[:, :, None]
    at_rest = [
        transform(mask.shape_between(spline, at, pictures[0]), one) for at, one in zip(pictures, knots, strict=True)
    ]
    poses = spline.poses
    for index, timing in keys_for(np.array(at_rest), keyed, TOLERANCE).items():
        poses = put(poses, Pose.of(*pictures[index], knots[index], timing))
    return poses
