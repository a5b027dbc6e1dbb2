"""How close a result is to the truth inside a mask: PSNR, and the thesis's MSSIM and MSSIM3D (7.1.3)."""

from typing import NamedTuple

import cv2
import numpy as np

from twinplate.core.errors import Fault
from twinplate.core.extent import ViewFrame
from twinplate.core.geometry import Box, coverage
from twinplate.core.jobs.scheduler import Job
from twinplate.core.jobs.tasks import JobWork
from twinplate.core.media.pixels import colour_of, luma, to_float
from twinplate.core.media.shot import Footage, Shot
from twinplate.core.motion.flow import dense_flow
from twinplate.core.pipeline.footage import tone
from twinplate.core.pipeline.mattes import hole
from twinplate.core.pipeline.scene import Scene

WAVELENGTH = 7.0
"""Pixels, of the Gabor filters whose energy says which eye dominates."""


class Score(NamedTuple):
    """Of one frame, or of a whole shot. NaN where nothing is masked."""

    pixels: dict[str, int]
    mse: dict[str, float]
    mssim: dict[str, float]
    mssim3d: float

    @property
    def psnr(self) -> dict[str, float]:
        """With white as the peak; at most 100."""
        return {view: float(-10 * np.log10(np.maximum(mse, 1e-10))) for view, mse in self.mse.items()}


def ssim_map(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Wang et al.'s index over 11x11 Gaussian blocks, for grey pictures in which white is 1."""
    a = first.astype(float)
    b = second.astype(float)
    mean_a, mean_b, squares, cross = (cv2.GaussianBlur(x, (11, 11), 1.5) for x in (a, b, a * a + b * b, a * b))
    means = mean_a**2 + mean_b**2
    return (
        (2 * mean_a * mean_b + 1e-4)
        * (2 * (cross - mean_a * mean_b) + 9e-4)
        / ((means + 1e-4) * (squares - means + 9e-4))
    )


def _stimulus(grey: np.ndarray) -> np.ndarray:
    total = np.full_like(grey, 1e-6)
    for angle in np.arange(4) * np.pi / 4:
        pair = [
            cv2.getGaborKernel((19, 19), 0.45 * WAVELENGTH, angle, WAVELENGTH, 1, phase) for phase in (0, np.pi / 2)
        ]
        total += cv2.magnitude(*(cv2.filter2D(grey, -1, wave - wave.mean()) for wave in pair))
    return total


def cyclopean(left: np.ndarray, right: np.ndarray, places: np.ndarray) -> np.ndarray:
    """The two eyes as one, each weighted by how strongly it stimulates. `places` maps left to right."""
    seen, strength = (
        cv2.remap(x, places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE) for x in (right, _stimulus(right))
    )
    own = _stimulus(left)
    return (own * left + strength * seen) / (own + strength)


def _mean(values: np.ndarray, where: np.ndarray) -> float:
    return float(values[where].mean(dtype=float)) if where.any() else np.nan


def _score(work: JobWork[Scene], result: Footage, frame: int, offset: int) -> Score:
    truth = work.world.shot
    made = work.world.other_shot(result)
    holes = {view: coverage(hole(work, ViewFrame(view, frame)), truth.box) > 0 for view in truth.views}
    wanted = {view: to_float(colour_of(truth.read(view, frame))) for view in truth.views}
    got = {view: to_float(colour_of(made.read(view, frame + offset))) for view in truth.views}
    score = Score(
        {view: int(masked.sum()) for view, masked in holes.items()},
        {view: _mean((got[view] - wanted[view]) ** 2, masked) for view, masked in holes.items()},
        {view: _mean(ssim_map(luma(got[view]), luma(wanted[view])), masked) for view, masked in holes.items()},
        np.nan,
    )
    if len(holes) == 1 or not any(score.pixels.values()):
        return score
    places = Box.of(truth.size).grid() + dense_flow(*map(tone(work).grey, wanted.values()), fine=True)
    left, right = holes.values()
    either = left | (cv2.remap(right.view(np.uint8), places, None, cv2.INTER_NEAREST) > 0)
    fused = [cyclopean(luma(eyes["left"]), luma(eyes["right"]), places) for eyes in (got, wanted)]
    return score._replace(mssim3d=_mean(ssim_map(*fused), either))


def scores(job: Job, truth: Shot, result: Shot) -> dict[int, Score]:
    """By the truth's frame numbers. The job's project is the truth, with the masks."""
    for what, facts in (("eyes", "views"), ("size", "size")):
        if getattr(truth, facts) != getattr(result, facts):
            raise Fault(f"{result.footage.paths[0]} and {truth.footage.paths[0]} differ in {what}.")
    offset = result.frames[0] - truth.frames[0] if len(result.frames) == len(truth.frames) else 0
    frames = [frame - offset for frame in result.frames]
    if not set(frames) <= set(truth.frames):
        raise Fault(f"{result.footage.paths[0]} has frames that {truth.footage.paths[0]} lacks.")
    return dict(zip(frames, job.map("Comparing", _score, [(result.footage, f, offset) for f in frames]), strict=True))


def summary(frames: list[Score]) -> Score:
    """Errors are pooled over all masked pixels, and MSSIMs averaged over the frames that have any."""
    views = frames[0].pixels
    pixels = {view: np.array([score.pixels[view] for score in frames]) for view in views}
    mse, mssim = (
        {view: np.array([getattr(s, name)[view] for s in frames]) for view in views} for name in ("mse", "mssim")
    )
    fused = np.array([score.mssim3d for score in frames])
    return Score(
        {view: int(pixels[view].sum()) for view in views},
        {v: _mean(mse[v] * pixels[v], pixels[v] > 0) / _mean(pixels[v], pixels[v] > 0) for v in views},
        {view: _mean(mssim[view], pixels[view] > 0) for view in views},
        _mean(fused, np.isfinite(fused)),
    )
