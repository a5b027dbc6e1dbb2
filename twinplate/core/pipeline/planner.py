"""Doing the groundwork of a render a run of frames at a time."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

from twinplate.core.document.locks import lock_on
from twinplate.core.errors import notices
from twinplate.core.fill.auto.composition import composed
from twinplate.core.fill.auto.forecast import forecast
from twinplate.core.fill.engines import groundwork
from twinplate.core.jobs.scheduler import Job
from twinplate.core.jobs.tasks import Work
from twinplate.core.pipeline.mattes import matte
from twinplate.core.pipeline.scene import Scene, picture

BATCH_PIXELS = 200 * 1920 * 1080


def _read_ahead(work: Work[Scene], view: str, frame: int) -> None:
    """So that no worker later waits for another to decode a neighbouring frame."""
    if matte(work, view, frame):
        picture.receipt(work, view, frame)


def _compose(work: Work[Scene], view: str, frame: int) -> None:
    if not lock_on(work, view, frame):
        composed.receipt(work, view, frame)


def batches(job: Job, scene: Scene, frames: Sequence[int], *, fills: bool) -> Iterator[tuple[str, Sequence[int]]]:
    """The frames in runs whose groundwork is done, each with words for its stage.

    A run is short enough for the cache to keep that until it is needed.
    """
    length = max(BATCH_PIXELS // (math.prod(scene.shot.size) * len(scene.shot.views)), 16)
    for start in range(0, len(frames), length):
        batch = frames[start : start + length]
        words = f" {batch[0]}-{batch[-1]}" if len(frames) > length else ""
        if fills and scene.project.masks:
            pictures = [(view, frame) for frame in batch for view in scene.shot.views]
            job.run(f"Reading frames{words}", _read_ahead, pictures)
            job.run(f"Measuring motion{words}", groundwork, pictures)
            if scene.project.fill.engine == "auto":
                if (expected := forecast(job, scene.shot.views, batch)).share >= 0.05:
                    notices.warning(str(expected))
                # Each finished fill reads its neighbours' compositions, and the second eye's reads the first's.
                job.run(f"Filling{words}", _compose, sorted(pictures, key=lambda at: scene.shot.views.index(at[0])))
        yield words, batch
