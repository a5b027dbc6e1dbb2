"""Dust, smoke and spray: what has paled the ground behind a subject, and not the ground ahead of it."""

from typing import NamedTuple

import cv2
import numpy as np

from twinplate.core.effects.setting import Setting
from twinplate.core.geometry import dilated
from twinplate.core.morphology import closed, joined, opened


class SpraySearch(NamedTuple):
    least_speed: float = 0.02
    """In the subject's sizes a frame. What is slower raises nothing."""
    height: float = 0.45
    """In those sizes: how far above the feet it may hang."""
    faintest: float = 0.05
    """The log ratio by which it must have paled the ground."""
    over_ahead: float = 3
    """And so many times as much as the ground ahead has changed, as water and leaves do anyway."""
    least_area: float = 0.06
    """As a share of the subject's."""
    margin: float = 4
    """Pixels that are added all round, since it has no edge."""


TUNING = SpraySearch()


def spray_outline(setting: Setting, pace: np.ndarray, foreign: np.ndarray, strength: float) -> np.ndarray:
    """`pace` is the subject's own, in pixels a frame over the ground."""
    background = setting.background
    nothing = np.zeros(background.box.shape, bool)
    if np.hypot(*pace) < TUNING.least_speed * setting.size / strength:
        return nothing
    foot = np.mean([figure.foot for figure in setting.figures], axis=0).astype(np.float32)
    across, down = cv2.split(background.box.grid() - foot)
    ground = background.seen & ~foreign & ~dilated(setting.outline, 3) & (down > -TUNING.height * setting.size)
    ahead = across * pace[0] + down * pace[1] > 0
    if not (ground & ahead).any():
        return nothing
    paling = cv2.blur(-background.darkening * background.certainty * ground, (5, 5))
    chance = np.percentile(np.abs(paling[ground & ahead]), 90)
    pale = opened(ground & ~ahead & (paling > max(TUNING.faintest, TUNING.over_ahead * chance) / strength), 2)
    cloud = joined(pale, dilated(setting.outline, 4), gap=2)
    if cloud.sum() < TUNING.least_area * setting.outline.sum() / strength:
        return nothing
    return closed(dilated(cloud, round(TUNING.margin * strength)), 4) & ~foreign
