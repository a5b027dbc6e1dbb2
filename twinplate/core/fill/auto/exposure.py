"""How the light changes from frame to frame around a hole."""

from __future__ import annotations

import numpy as np

from twinplate.core.fill.auto.visibility import fates, field, hole
from twinplate.core.fill.sampling import sample
from twinplate.core.geometry import covers
from twinplate.core.jobs.tasks import Work, task
from twinplate.core.media.pixels import colour_of
from twinplate.core.pipeline.mattes import hidden
from twinplate.core.pipeline.scene import Scene, picture

LONGEST = 64
"""Frames. Errors add up, so beyond this the correction on the ring must do alone."""
SAMPLES = 1500


@task
def _gain(work: Work[Scene], view: str, frame: int, to_frame: int) -> np.ndarray:
    """Per colour, what brings the next frame to this one's light."""
    motion = field(work, view, frame, view, to_frame)
    if not motion:
        return np.ones(1, np.float32)
    matched = np.flatnonzero(motion.miss < min(np.percentile(motion.miss, 60), 15))
    matched = matched[:: len(matched) // SAMPLES + 1]
    points, flow = (vectors.reshape(-1, 2)[matched] for vectors in (motion.window.grid(), motion.flow))
    clear = ~covers(hole(work, view, frame), points) & (fates(work, view, to_frame, points + flow) > 0)
    if clear.sum() < 50:
        return np.ones(1, np.float32)
    points = points[clear]
    flow = flow[clear]
    here, there = (
        colour_of(sample(picture(work, view, number), places, hidden(work, view, number))[None])[0].clip(0)
        for number, places in ((frame, points), (to_frame, points + flow))
    )
    ordinary = (here + there).sum(axis=1) <= np.percentile((here + there).sum(axis=1), 90)  # Highlights clip.
    return ((here[ordinary].sum(axis=0) + 1e-9) / (there[ordinary].sum(axis=0) + 1e-9)).clip(0.5, 2)


def exposures(work: Work[Scene], view: str, frame: int, way: int, count: int) -> list[np.ndarray]:
    """What brings the frames 0, 1, 2... steps away to this one's light."""
    gains = [np.ones(1, np.float32)]
    for here in range(frame, frame + way * min(count, LONGEST), way or 1):
        gains.append(gains[-1] * _gain(work, view, here, here + way))
    return gains
