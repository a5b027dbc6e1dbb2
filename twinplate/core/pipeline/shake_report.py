"""The job that works out a shot's corrections, and says how much they help."""

from collections.abc import Iterable
from typing import NamedTuple

import cv2
import numpy as np
from msgspec.structs import replace

from twinplate.core.extent import view_frames
from twinplate.core.geometry import Box, stretching, transform
from twinplate.core.jobs.scheduler import Job
from twinplate.core.jobs.tasks import Work, task
from twinplate.core.pipeline import shake
from twinplate.core.pipeline.footage import active_box, extent
from twinplate.core.pipeline.scene import Scene
from twinplate.core.pipeline.shake import RUN_FRAMES, thumbnail_size
from twinplate.core.pipeline.stabilising import all_steps, corner_shake, corrections, logo, thumbnail_warp, warp_of
from twinplate.core.roto.keys import Key
from twinplate.core.stabilise.warps import Warp

PROBES_A_SIDE = 48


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
    corners = transform(warp.matrix, warp.active.corners)
    return float(np.hypot(*(corners[1:3] - corners[[0, 3]]).T).mean() / max(warp.active.size[0] - 1, 1))


def _fidelity(first: np.ndarray, second: np.ndarray) -> float:
    return min(cv2.PSNR(first, second), 100)


def _missing(warp: Warp) -> float:
    """The share of the steady frame that would be empty without its zoom, by a grid of probes."""
    middle = np.array(warp.size) / 2
    probes = Box.of((PROBES_A_SIDE, PROBES_A_SIDE)).grid().reshape(-1, 2) / (PROBES_A_SIDE - 1) * warp.size
    uncropped = warp.sources((probes - middle) / _zoom(warp) + middle)
    return float((np.abs(uncropped - middle) > middle + 0.5).any(axis=1).mean())


@task
def _measures(work: Work, start: int) -> np.ndarray:
    """For each frame of a run: its PSNR against the one before, the same once steady, and its missing share."""
    shot = extent(work)
    rows = []
    greys = shake.thumbnails(work, shot.views[0], start)
    warps = [thumbnail_warp(work, max(start + place - 1, shot.first)) for place in range(len(greys))]
    steady = [warp.apply(grey, cv2.INTER_LINEAR) for warp, grey in zip(warps, greys, strict=True)]
    for place in range(1, len(greys)):
        rows.append(
            [
                _fidelity(greys[place - 1], greys[place]),
                _fidelity(steady[place - 1], steady[place]),
                _missing(warps[place]),
            ]
        )
    return np.array(rows)


def _logo_keys(work: Work, start: int) -> list[Key]:
    shot = extent(work)
    frames = range(start, min(start + RUN_FRAMES, shot.last + 1))
    return [Key.of(*at, logo(work, at)) for at in view_frames(shot.views, frames)]


def _motion(work: Work) -> tuple[np.ndarray, list[Warp]]:
    """The steps before and after, in the active picture's pixels, and each frame's warp. Steps are nought at a cut."""
    steps = all_steps(work)
    found = corrections(work)
    after = np.linalg.inv(np.roll(found.matrices, 1, axis=0)) @ steps.matrices @ found.matrices
    both = np.array([steps.matrices, after])
    into = stretching(thumbnail_size(work), active_box(work).size)
    both[:, [scene.start for scene in steps.scenes()]] = np.eye(3)
    return into @ both @ np.linalg.inv(into), [warp_of(work, frame) for frame in extent(work).frames]


def _changes(keys: Iterable[Key]) -> tuple[Key, ...]:
    """Each eye's first key, and those that differ from the one before."""
    last: dict[str, Key] = {}
    changes = []
    for key in keys:
        if last.get(key.view) != replace(key, frame=0):
            changes.append(key)
        last[key.view] = replace(key, frame=0)
    return tuple(changes)


def analyse(job: Job, scene: Scene) -> Report:
    shot = scene.shot
    runs = [(start,) for start in shot.frames[::RUN_FRAMES]]
    job.run("Measuring the shake", shake.measure_run, runs)
    [(steps, warps)] = job.map("Finding a steady path", _motion, [()])
    measures = np.concatenate(list(job.map("Measuring the result", _measures, runs)))
    logos = _changes(key for keys in job.map("Finding logos", _logo_keys, runs) for key in keys)
    fidelity_before, fidelity_after, missing = measures.T
    followers = slice(1 if len(measures) > 1 else 0, None)  # The first frame has none before it.
    before, after = steps
    size = warps[0].active.size
    middle = np.array(size) / 2
    moves = [[(*transform(step, middle) - middle, np.degrees(step[1, 0])) for step in some] for some in steps]
    return Report(
        fidelity=(float(fidelity_before[followers].mean()), float(fidelity_after[followers].mean())),
        missing=float(missing.mean()),
        crop=max(1 - min(map(_zoom, warps)), 0),
        shake=(corner_shake(before[1:], size), corner_shake(after[1:], size)),
        paths=np.cumsum(moves, axis=1),
        warps=warps,
        logos=logos if any(key.png for key in logos) else (),
    )
