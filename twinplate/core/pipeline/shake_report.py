"""The job that works out a shot's corrections, and says how much they help."""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np

from twinplate.core.geometry import Box, transform
from twinplate.core.jobs.scheduler import Job
from twinplate.core.jobs.tasks import Work, task
from twinplate.core.pipeline import shake
from twinplate.core.pipeline.scene import Scene, extent
from twinplate.core.pipeline.shake import RUN, small_size
from twinplate.core.pipeline.stabilising import all_steps, corner_shake, corrections, logo, warp_of
from twinplate.core.roto.keys import Key
from twinplate.core.stabilise.warps import Corrections, Warp, stretching


class Report(NamedTuple):
    """Pairs hold the measure before and after."""

    fidelity: tuple[float, float]
    """The mean PSNR from each frame to the next, in dB: the thesis's ITF."""
    missing: float
    """The mean share of a frame that would be empty without a crop."""
    crop: float
    """The share of the width that the tightest frame loses."""
    shake: tuple[float, float]
    """The RMS acceleration of the frame's corners, in pixels a frame squared."""
    paths: np.ndarray
    """(2, frames, 3): the camera's x, y and angle in degrees."""
    warps: list[Warp]
    logos: tuple[Key, ...]
    """A key wherever they change."""

    def __str__(self) -> str:
        if all(warp.is_identity for warp in self.warps):
            return "The shot is steady already, so it is left as it is."
        return (
            "Inter-frame fidelity: from {:.1f} to {:.1f} dB\n".format(*self.fidelity)
            + "Shake: from {:.2f} to {:.2f} px\n".format(*self.shake)
            + f"Missing area: {self.missing:.1%}\nCrop: {self.crop:.1%} of the width"
            + ("\nA logo is held still." if self.logos else "")
        )


def _zoom(warp: Warp) -> float:
    corners = transform(warp.matrix, Box.of(warp.size).corners)
    return float(np.hypot(*(corners[1:3] - corners[[0, 3]]).T).mean() / max(warp.size[0] - 1, 1))


@task
def _measures(work: Work[Scene], start: int) -> np.ndarray:
    """For each frame of a run: its PSNR against the one before, the same once steady, and its missing share."""
    shot = extent(work)
    rows = []
    greys = shake.glimpses(work, shot.views[0], start)
    size = greys.shape[:0:-1]
    warps = [warp_of(work, max(start + place - 1, shot.first)).resized(size) for place in range(len(greys))]
    steady = [warp.apply(grey, cv2.INTER_LINEAR) for warp, grey in zip(warps, greys, strict=True)]
    for place, warp in enumerate(warps[1:], 1):
        middle = np.array(size) / 2
        uncropped = warp.sources((Box.of((48, 48)).grid().reshape(-1, 2) / 47 * size - middle) / _zoom(warp) + middle)
        missing = (np.abs(uncropped - middle) > middle + 0.5).any(axis=1).mean()
        rows.append([*(min(cv2.PSNR(*run[place - 1 : place + 1]), 100) for run in (greys, steady)), missing])
    return np.array(rows)


def _logo_keys(work: Work[Scene], start: int) -> list[Key]:
    shot = extent(work)
    return [Key.of(v, f, logo(work, v, f)) for f in range(start, min(start + RUN, shot.last + 1)) for v in shot.views]


def _motion(work: Work[Scene]) -> tuple[np.ndarray, Corrections]:
    """The steps before and after, in the frame's own pixels. They are nought at a cut."""
    size = extent(work).box.size
    steps = all_steps(work)
    found = corrections(work)
    after = np.linalg.inv(np.roll(found.matrices, 1, axis=0)) @ steps.matrices @ found.matrices
    both = np.array([steps.matrices, after])
    into = stretching(small_size(size), size)
    both[:, [scene.start for scene in steps.scenes()]] = np.eye(3)
    return into @ both @ np.linalg.inv(into), found


def analyse(job: Job, scene: Scene) -> Report:
    shot = scene.shot
    runs = [(start,) for start in shot.frames[::RUN]]
    job.run("Measuring the shake", shake.survey, runs)
    [(steps, found)] = job.map("Finding a steady path", _motion, [()])
    measures = np.concatenate(list(job.map("Measuring the result", _measures, runs)))
    logos = []
    last = dict.fromkeys(shot.views, (0, 0, b""))
    for key in (key for keys in job.map("Finding logos", _logo_keys, runs) for key in keys):
        if (key.x, key.y, key.png) != last[key.view] or key.frame == shot.frames[0]:
            logos.append(key)
        last[key.view] = key.x, key.y, key.png
    middle = np.array(shot.size) / 2
    moves = [[(*transform(step, middle) - middle, np.degrees(step[1, 0])) for step in some] for some in steps]
    warps = [found.warp(index, small_size(shot.size)).resized(shot.size) for index in range(len(shot.frames))]
    return Report(
        tuple(measures[len(measures) > 1 :, :2].mean(axis=0).tolist()),
        float(measures[:, 2].mean()),
        max(1 - min(map(_zoom, warps)), 0),
        (corner_shake(steps[0, 1:], shot.size), corner_shake(steps[1, 1:], shot.size)),
        np.cumsum(moves, axis=1),
        warps,
        tuple(logos) if any(key.png for key in logos) else (),
    )
