"""What a frame suffers besides a shift, a turn and a zoom: a rolling shutter's skew and wobble, and keystone."""

from typing import NamedTuple

import cv2
import numpy as np


class RollingShutter(NamedTuple):
    slow: float = 6.0
    """Frames. Distortion that changes more slowly than this is the scene's own perspective, and stays."""
    least_explained: float = 0.5
    """Velocity must explain this share of the variance of skew, or the camera may have no rolling shutter."""
    faintest_wobble: float = 0.05
    """Pixels, RMS. Less cannot be seen, and is not worth resampling each line for."""
    wobble_to_noise: float = 4
    """The frame's halves must share so many times the power that they differ by, or depth would pass for wobble."""


TUNING = RollingShutter()


def _quick_part(steps: np.ndarray) -> np.ndarray:
    """The running sum of (frames, ...) changes, high-pass filtered."""
    sums = np.cumsum(steps, axis=0).reshape(len(steps), -1)
    radius = int(3 * TUNING.slow)
    padded = np.pad(sums, ((radius, radius), (0, 0)), "reflect", reflect_type="odd")
    slow_part = cv2.GaussianBlur(padded, (1, 2 * radius + 1), TUNING.slow, sigmaY=TUNING.slow)[radius:-radius]
    return (sums - slow_part).reshape(steps.shape)


def _line_time(skews: np.ndarray, accelerations: np.ndarray) -> float:
    """The frames that pass from one scan line to the next: the ratio of changes in skew to changes in velocity.

    It is 0 unless the two plainly go together.
    """
    covariance = (skews * accelerations).sum()
    power = (accelerations**2).sum()
    correlated = covariance**2 > TUNING.least_explained * power * (skews**2).sum() + 1e-12
    return float(covariance / power) if correlated else 0.0


def distortions(steps: np.ndarray, *, keystone: bool) -> np.ndarray:
    """(frames, 3, 3) maps from an undistorted picture to each frame, from as many steps about the frame's centre."""
    steps = steps / steps[:, 2:, 2:]
    (xx, xy, across), (yx, yy, down), (lean_x, lean_y, _) = steps.transpose(1, 2, 0)
    between_frames = -np.column_stack([across, down])[1:]
    arriving = np.vstack([between_frames[:1], between_frames])
    leaving = np.vstack([between_frames, between_frames[-1:]])
    velocities = (arriving + leaving) / 2
    accelerations = np.diff(velocities, axis=0, prepend=velocities[:1])
    skews = -np.column_stack([xy + yx, yy - xx])  # Shear and stretch: what a turn and a zoom leave over.
    measured = slice(2, -1)  # The ends' velocities were padded.
    line_time = _line_time(skews[measured], accelerations[measured])
    shift_per_row = line_time * velocities + _quick_part(skews - line_time * accelerations)
    leans = keystone * _quick_part(-np.column_stack([lean_x, lean_y]))
    return np.array([[(1, x, 0), (0, 1 + y, 0), (*lean, 1)] for (x, y), lean in zip(shift_per_row, leans, strict=True)])


def wobbles(residuals: np.ndarray) -> np.ndarray:
    """(frames, KNOTS, 2) pixels by which each scan line lies off its place.

    `residuals` are (frames, 2, KNOTS, 2): how far the left and the right half of the line strayed in each step.
    A shutter moves both halves alike. What they do not share is noise, or depth, and gives 0.
    """
    left, right = _quick_part(-residuals).swapaxes(0, 1)
    shared = (left + right) / 2
    noise = (left - right) / 2
    is_real = (shared**2).mean() > TUNING.wobble_to_noise * (noise**2).mean() + TUNING.faintest_wobble**2
    return shared * is_real
