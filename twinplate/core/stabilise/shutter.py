"""What a frame suffers besides a shift, a turn and a zoom: a rolling shutter's skew and wobble, and keystone."""

from __future__ import annotations

import cv2
import numpy as np

SLOW = 6.0
"""Frames. Distortion that changes more slowly than this is the scene's own perspective, and stays."""
FAINTEST_WOBBLE = 0.05
"""Pixels, RMS."""


def _quick_part(steps: np.ndarray) -> np.ndarray:
    """Of the running sum of each column."""
    sums = np.cumsum(steps, axis=0).reshape(len(steps), -1)
    reach = int(3 * SLOW)
    padded = np.pad(sums, ((reach, reach), (0, 0)), "reflect", reflect_type="odd")
    return (sums - cv2.GaussianBlur(padded, (1, 2 * reach + 1), SLOW, sigmaY=SLOW)[reach:-reach]).reshape(steps.shape)


def readout(skews: np.ndarray, changes: np.ndarray) -> float:
    """The frames that pass from one scan line to the next: the ratio of changes in skew to changes in velocity.

    It is 0 unless the two plainly go together.
    """
    together = (skews * changes).sum()
    power = (changes**2).sum()
    return float(together / power) if together**2 > 0.5 * power * (skews**2).sum() + 1e-12 else 0.0


def distortions(steps: np.ndarray, *, keystone: bool) -> np.ndarray:
    """For each frame, the map from an undistorted picture to it. The steps work about the frame's centre."""
    steps = steps / steps[:, 2:, 2:]
    velocity = -steps[1:, :2, 2]
    velocity = (np.vstack([velocity[:1], velocity]) + np.vstack([velocity, velocity[-1:]])) / 2
    skews = -np.column_stack([steps[:, 0, 1] + steps[:, 1, 0], steps[:, 1, 1] - steps[:, 0, 0]])
    changes = np.diff(velocity, axis=0, prepend=velocity[:1])
    line = readout(skews[2:-1], changes[2:-1])
    result = np.tile(np.eye(3), (len(steps), 1, 1))
    result[:, :2, 1] += line * velocity + _quick_part(skews - line * changes)
    result[:, 2, :2] = keystone * _quick_part(-steps[:, 2, :2])
    return result


def wobbles(steps: np.ndarray) -> np.ndarray:
    """From how far each half of each scan line strayed in each step, how far the line lies from its place.

    A shutter moves both halves alike. What they do not share is noise, or depth, and gives 0.
    """
    left, right = _quick_part(-steps).swapaxes(0, 1)
    shared = ((left + right) ** 2).mean() / 4
    apart = ((left - right) ** 2).mean() / 4
    return (left + right) / 2 * (shared > 4 * apart + FAINTEST_WOBBLE**2)
