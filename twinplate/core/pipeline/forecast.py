"""Saying, before the fill is done, how much of it will have to be invented."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from twinplate.core.document.fill_groups import fill_groups, group_treatment
from twinplate.core.extent import ViewFrame
from twinplate.core.fill.engine import Unseen
from twinplate.core.fill.engines import ENGINES
from twinplate.core.jobs.scheduler import Job
from twinplate.core.jobs.tasks import Work
from twinplate.core.pipeline.fills import plates_of_groups
from twinplate.core.pipeline.scene import Scene

SAMPLED_FRAMES = 16
NEGLIGIBLE_SHARE = 0.005
NEARLY_AS_MANY = 0.95


class Forecast(NamedTuple):
    share: float
    """Of the masked pixels, those that no frame of either eye shows."""
    best_to_paint: ViewFrame
    """The picture that holds the most of them."""

    @property
    def invents(self) -> bool:
        return self.share >= NEGLIGIBLE_SHARE

    def __str__(self) -> str:
        if not self.invents:
            return "The footage shows nearly all that the mask hides."
        invented = f"{self.share:.0%} of what the mask hides is never seen, and so is invented."
        return f"{invented} Frame {self.best_to_paint.frame} is the best to paint."


def _unseen(work: Work, at: ViewFrame) -> Unseen:
    counts = [plates.engine.forecast(plates, at) for plates in plates_of_groups(work) if plates.engine.forecast]
    return Unseen(sum(count.never_seen for count in counts), sum(count.hole for count in counts))


def forecast(job: Job, scene: Scene, frames: Sequence[int], rank: float = 0) -> Forecast | None:
    """From a sample of the frames, for the masks whose engine can tell."""
    project = scene.project
    if not any(ENGINES[group_treatment(project, group).engine].forecast for group in fill_groups(project)):
        return None
    sample = frames[:: len(frames) // SAMPLED_FRAMES + 1]
    pictures = [ViewFrame(view, frame) for view in scene.shot.views for frame in sample]
    never_seen, holes = np.array(list(job.map("Looking for sources", _unseen, [(at,) for at in pictures], rank))).T
    # Among near equals, a frame in the middle has the shortest way to go to all others.
    middle = (frames[0] + frames[-1]) / 2
    candidates = [
        at for at, count in zip(pictures, never_seen, strict=True) if count >= NEARLY_AS_MANY * never_seen.max()
    ]
    best = min(candidates, key=lambda at: abs(at.frame - middle))
    return Forecast(float(never_seen.sum() / max(holes.sum(), 1)), best)
