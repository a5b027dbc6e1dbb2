"""From one gesture to a mask that follows its object."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from msgspec.structs import replace

from twinplate.core.document.drawn_mask import DrawnMask
from twinplate.core.document.edits import keyed_mask
from twinplate.core.errors import Fault
from twinplate.core.extent import ViewFrame
from twinplate.core.geometry import Box
from twinplate.core.jobs.scheduler import Job
from twinplate.core.media.shot import Shot
from twinplate.core.pipeline.pointing import pointed_at
from twinplate.core.pipeline.scene import Scene
from twinplate.core.roto.sam import hub
from twinplate.core.roto.strokes import Prompt

Follower = Literal["auto", "sam"]
"""The methods that find an object's edges."""


def best_follower(model: str) -> Follower:
    """SAM wherever it can run without a download."""
    return "sam" if hub.is_installed() and hub.folder_of(model) else "auto"


def prompt_at(frame: int, place: Sequence[float], shot: Shot) -> Prompt:
    """From a point, or from two opposite corners of a box, as a user gave them."""
    words = f"{frame}={','.join(f'{number:g}' for number in place)}"
    if frame not in shot.frames:
        raise Fault(f"{words} names a frame outside the shot, which has {shot.frames[0]} to {shot.frames[-1]}.")
    if len(place) not in (2, 4) or not np.isfinite(place).all():
        raise Fault(f"{words} is neither a point, X,Y, nor a box, X0,Y0,X1,Y1.")
    corners = np.reshape(place, (-1, 2)).astype(float)
    is_point = len(corners) == 1
    start = np.floor(corners.min(axis=0))
    end = start + 1 if is_point else np.ceil(corners.max(axis=0))
    box = Box(*np.clip([start, end], 0, shot.size).astype(int).ravel().tolist())
    if not all(box.size):
        raise Fault(f"{words} holds no pixel of the frame, which is {shot.size[0]}x{shot.size[1]}.")
    return Prompt(on=(box.origin,)) if is_point else Prompt(box=box)


def pointed_mask(job: Job, scene: Scene, frame: int, prompt: Prompt, method: Follower) -> DrawnMask:
    """Of the object at which a prompt in the first eye points."""
    at = ViewFrame(scene.shot.views[0], frame)
    (matte,) = job.map("Finding the object", pointed_at, [(at, prompt, method)])
    if not matte:
        raise Fault(f"Nothing stands out there in frame {frame}. Draw a box close around the object.")
    return replace(keyed_mask({frame: matte}, scene.shot), method=method)
