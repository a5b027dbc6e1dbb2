"""Lifting a soft shadow off the ground, rather than replacing the ground.

A fill has the right light but borrowed texture, and the shot has the right texture in the wrong light. Where the
light changes slowly the shot is relit. At a hard edge, which that would leave as a line, the fill stays.
"""

from typing import NamedTuple

import cv2
import numpy as np

from twinplate.core.geometry import gradients


class Relighting(NamedTuple):
    radius: float = 3.5
    """The blur that parts light from texture, in pixels of the size at which effects are sought."""
    black: float = 0.04
    """With white at 1. It is added before ratios are taken, since those of near-blacks are noise."""
    edge_error: float = 1.12
    """Relighting errs by so many times the change of the light over that radius."""
    gain_error: float = 0.1
    """And by this share of the gain's logarithm, since it raises the noise and a shadow is never quite even."""
    likeness_window: float = 10.0
    """In those radii. The two pictures' difference is compared with the fill's texture over so wide a square."""
    likeness_gain: float = 6.0
    """A fill errs by twice that covariance if its texture is misplaced, and by more if it is blurred too."""


TUNING = Relighting()
REACH = 3 * TUNING.radius
"""How far around a pixel its relighting looks."""


def relit(shot: np.ndarray, fill: np.ndarray, ground: np.ndarray, scale: float = 1) -> np.ndarray:
    """The best of two (height, width, colours) float32 pictures, where the shot shows the `ground`; elsewhere the fill.

    `scale` is how many of their pixels make one of the size at which effects are sought.
    """
    radius = TUNING.radius * scale
    weights = ground.astype(np.float32)[..., None]

    def blurred(values: np.ndarray) -> np.ndarray:
        return np.atleast_3d(cv2.GaussianBlur(values, (0, 0), radius))

    def local_mean(values: np.ndarray) -> np.ndarray:
        return blurred(values * weights) / total

    total = blurred(weights) + 1e-6
    log_fill = np.log(fill.clip(0) + TUNING.black)
    ratio = log_fill - np.log(shot.clip(0) + TUNING.black)
    gain = local_mean(ratio)
    brightening = gain.mean(axis=2)
    across, down = gradients(brightening)
    edge = blurred(across**2 + down**2) * (TUNING.edge_error * radius) ** 2
    relit_error = edge + (TUNING.gain_error * brightening[..., None]) ** 2
    # The two differ by the sum of their errors, so what relighting cannot account for is the fill's.
    disagreement = local_mean(((ratio - gain) ** 2).mean(axis=2, keepdims=True))
    # But a limb's shadow is as fine as texture. Unlike the fill's error, it has no likeness to the fill.
    covariance = local_mean(((ratio - gain) * (log_fill - local_mean(log_fill))).mean(axis=2, keepdims=True))
    side = round(TUNING.likeness_window * radius) | 1
    likeness = np.atleast_3d(cv2.blur(covariance, (side, side)))
    fill_error = np.minimum(disagreement - relit_error, TUNING.likeness_gain * likeness)
    share = weights * np.clip(fill_error / (disagreement + 1e-6), 0, 1)
    return fill + (fill.clip(0) + TUNING.black) * np.expm1(share * (gain - ratio))
