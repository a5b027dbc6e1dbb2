"""The outline of a shadow or a reflection: its cast, and the evidence that joins that."""

from typing import NamedTuple

import cv2
import numpy as np

from twinplate.core.effects.ground import grey_of
from twinplate.core.effects.setting import FRINGE, PlacedCast, Setting
from twinplate.core.geometry import dilated
from twinplate.core.morphology import closed, distance_to, joined, opened


class Outlining(NamedTuple):
    feet: float = 0.2
    """The share of a figure's size, from the bottom, around which the ground darkens even under a grey sky."""
    contact_reach: float = 0.1
    """In the subject's sizes: how far from those such darkening is sought."""
    contact_strength: float = 0.4
    """The log ratio that is expected of it."""
    reach: float = 0.22
    """In the subject's sizes: how far from a cast its evidence may lie. It must be twice as strong there."""
    noise_band: tuple[float, float] = (0.1, 0.5)
    """In those sizes, from the cast: where the ground shows what evidence is mere noise."""
    core_share: float = 0.35
    """Evidence of this share of the cast's strength is its core."""
    over_noise: float = 3
    """If it is also so many times the noise."""
    faintest_core: float = 0.03
    """And above this log ratio."""
    absent_share: float = 0.1
    """The cast itself is taken in, except where the ground plainly has less than this share of its strength."""
    penumbra_reach: float = 0.12
    """In the subject's sizes, from the core."""
    faintest_penumbra: float = 0.012
    """The log ratio by which that must exceed the ground beyond it."""
    margin: float = 1
    """Pixels that are added all round."""
    tip_margin: int = 2
    """And round a tip that was found by its motion, which shows only its middle."""
    hard_depth: float = 0.5
    """A shadow with a lesser log ratio at its heart is soft, and fades too gently to be traced to its end."""
    soft_margin: float = 0.12
    """In the subject's sizes: what is added round the faintest. Relighting loses nothing by it."""
    solid_contrast: tuple[float, float] = (2, 0.7)
    """So many times the deepest cast's log ratio, and so much more, is too strong to be part of one."""
    thinnest_solid: int = 3
    """The radius from which that is a thing, and not the dark line under a shoe."""


TUNING = Outlining()


def _around_feet(setting: Setting) -> np.ndarray:
    box = setting.background.box
    feet = np.zeros(box.shape, bool)
    for figure in setting.figures:
        _, sole = figure.foot
        low = figure.matte.box._replace(y0=round(sole - TUNING.feet * figure.size)) & box
        feet[low.within(box)] |= figure.matte.over(low) > 0
    # A guessed plate is believed there only if the figure is known to have a shadow, which its legs may cut in two.
    return dilated(feet, 4) & (setting.background.seen | setting.shadow.flags.any())


def _usual(values: np.ndarray, where: np.ndarray, percentile: float) -> float:
    some = values[::2, ::2][where[::2, ::2]]
    return float(np.percentile(some, percentile)) if len(some) else 0


def _core(
    setting: Setting, evidence: np.ndarray, placed: PlacedCast, seeds: np.ndarray, ground: np.ndarray, strength: float
) -> np.ndarray:
    background = setting.background
    distance = distance_to(seeds) / setting.size
    smooth = cv2.GaussianBlur(evidence * ground, (0, 0), 1)
    nearest, farthest = TUNING.noise_band
    noise = _usual(np.abs(smooth), ground & (distance > nearest) & (distance < farthest), 80)
    level = placed.strength or TUNING.contact_strength
    reach = strength * (TUNING.reach if placed.strength else TUNING.contact_reach)
    least = max(TUNING.core_share * level, TUNING.over_noise * noise, TUNING.faintest_core) / strength
    strong = ground & (distance < reach) & (smooth > least * (1 + (distance / reach) ** 2))

    broad = cv2.blur(evidence * ground, (9, 9)) / (cv2.blur(ground.astype(np.float32), (9, 9)) + 1e-3)
    would_show = background.seen & (2 * background.chance < level * (grey_of(background.plate) + np.float32(10)))
    absent = would_show & (np.abs(broad) < TUNING.absent_share * level)
    return joined(strong, seeds, gap=1) | (placed.flags & ~absent & ~setting.outline)


def _with_penumbra(
    setting: Setting, core: np.ndarray, change: np.ndarray, ground: np.ndarray, strength: float
) -> np.ndarray:
    if not core.any():
        return core
    distance = distance_to(core)
    reach = TUNING.penumbra_reach * setting.size
    soft = cv2.blur(cv2.blur(change.clip(-0.15, 0.15) * ground, (5, 5)), (5, 5))
    beyond = max(_usual(soft, ground & (distance > reach) & (distance < 3 * reach), 75), 0)
    penumbra = (soft > (beyond + TUNING.faintest_penumbra) / strength) & (distance < reach * strength + 2)
    return closed(dilated(joined(penumbra | core, core), round(TUNING.margin * strength)), 3)


def _with_soft_margin(setting: Setting, outline: np.ndarray, strength: float) -> np.ndarray:
    depth = setting.shadow.depth
    softness = max(1 - depth / TUNING.hard_depth, 0) if depth else 0
    return distance_to(outline) <= softness * TUNING.soft_margin * setting.size * strength


def solid_things(setting: Setting) -> np.ndarray:
    """What stands within the subject's faint casts, and is far too strong to be of them: someone in black, say."""
    background = setting.background
    if not (depth := max(setting.shadow.depth, setting.reflection.depth)):
        return np.zeros(background.box.shape, bool)
    factor, margin = TUNING.solid_contrast
    strong = background.seen & (background.contrast > factor * depth + margin) & ~dilated(setting.outline, FRINGE)
    return dilated(opened(strong, TUNING.thinnest_solid), FRINGE)


def shadow_outline(setting: Setting, foreign: np.ndarray, strength: float) -> np.ndarray:
    background = setting.background
    ground = ~dilated(setting.outline, 2) & ~foreign
    seeds = setting.shadow.flags | _around_feet(setting)
    core = _core(setting, background.shade, setting.shadow, seeds, ground, strength)
    outline = _with_penumbra(setting, core, background.darkening, ground, strength)
    return _with_soft_margin(setting, outline, strength) & ~foreign


def with_tips(setting: Setting, shadow: np.ndarray, along: np.ndarray) -> np.ndarray:
    """A shadow, with the darkness that joins it and moves `along` with the subject."""
    dark = (setting.background.shade > TUNING.faintest_core) & ~dilated(setting.outline, 2)
    tips = joined(along & dark, dilated(shadow, 1), gap=1)
    return shadow | dilated(tips, TUNING.tip_margin)


def reflection_outline(setting: Setting, foreign: np.ndarray, strength: float) -> np.ndarray:
    placed = setting.reflection
    if not placed.flags.any():
        return placed.flags
    contrast = setting.background.contrast
    ground = ~dilated(setting.outline, 2) & ~foreign
    core = _core(setting, contrast, placed, placed.flags, ground, strength)
    return _with_penumbra(setting, core, contrast, ground, strength) & ~foreign
