"""Saying, before the fill is done, how much of it will have to be invented."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from twinplate.core.document.clean_frames import is_painted
from twinplate.core.fill.auto.chains import chain, link
from twinplate.core.jobs.scheduler import Job
from twinplate.core.jobs.tasks import Work, task
from twinplate.core.pipeline.mattes import matte
from twinplate.core.pipeline.scene import Scene, extent

SAMPLES = 16


class Forecast(NamedTuple):
    share: float
    """Of the masked pixels, those that no frame of either eye shows."""
    view: str
    frame: int
    """The picture that holds the most of them, and so the best one to paint."""

    def __str__(self) -> str:
        if self.share < 0.005:
            return "The footage shows nearly all that the mask hides."
        invented = f"No frame shows {self.share:.0%} of what the mask hides, so that is invented."
        return f"{invented} Frame {self.frame} is the best to paint."


@task
def _unseen(work: Work[Scene], view: str, frame: int) -> tuple[int, int]:
    """How many of a picture's masked pixels are never seen, and how many it has."""
    if not (removed := matte(work, view, frame)):
        return 0, 0
    unseen = (removed.alpha > 0) & (not is_painted(work, view, frame))
    across = (link(work, view, frame, other, frame) for other in extent(work).others(view))
    for reach in filter(None, (chain(work, view, frame, -1), chain(work, view, frame, 1), *across)):
        unseen &= reach.over(removed.box).steps <= 0
    return int(unseen.sum()), int(np.count_nonzero(removed.alpha))


def forecast(job: Job, views: Sequence[str], frames: Sequence[int], rank: float = 0) -> Forecast:
    """From a sample of the frames. The work that it takes is work that the fill needs anyway."""
    pictures = [(view, frame) for view in views for frame in frames[:: len(frames) // SAMPLES + 1]]
    unseen, masked = np.array(list(job.map("Looking for sources", _unseen, pictures, rank))).T
    middle = np.array([abs(frame - (frames[0] + frames[-1]) / 2) for _, frame in pictures])
    # Among near equals, a frame in the middle has the shortest way to go to all others.
    best = int(np.where(unseen >= 0.95 * unseen.max(), middle, np.inf).argmin())
    return Forecast(float(unseen.sum() / max(masked.sum(), 1)), *pictures[best])
