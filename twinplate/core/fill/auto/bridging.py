"""Moving what came before a hole and what comes after it to meet.

Motion that shows only inside the hole has led the two astray in opposite directions, so the truth
lies between them, nearer to the one that took fewer steps.
"""

from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from twinplate.core.fill.auto.addresses import forwarded, own_addresses
from twinplate.core.fill.auto.candidates import Candidate, FillArea, local_mean, tamed
from twinplate.core.fill.pixels.blending import add_weighted, chosen
from twinplate.core.geometry import Box
from twinplate.core.media.patch import Origin
from twinplate.core.media.pixels import luma
from twinplate.core.motion.masked_flow import masked_flow


class Bridging(NamedTuple):
    fewest_pixels: int = 50
    """That both must have, for a flow between them to mean anything."""
    rounds: int = 4
    """Of the search for where each pixel's path starts, which converges quickly on a smooth flow."""
    unseen_miss: float = 30
    """In 8-bit levels: the error that is assumed where the two cannot be compared."""
    handicap: float = 1.15
    """The error after moving counts so much more, since resampling smooths some of it away for nothing."""
    noise: float = 0.2
    """In 8-bit levels. A smaller gain is chance."""
    full_gain: float = 0.1
    """The share of the error that must go for the move to be made in full."""
    edge_power: int = 16
    """How sharply the move fades near a candidate's own edge, where it would pull in what is not there."""


TUNING = Bridging()


def _read(field: np.ndarray, places: np.ndarray, how: int = cv2.INTER_LINEAR) -> np.ndarray:
    return cv2.remap(field, places, None, how, borderMode=cv2.BORDER_REPLICATE).reshape(field.shape)


def _has(candidate: Candidate, area: FillArea) -> np.ndarray:
    return area.known | (candidate.weight > 0)


def _grey(values: np.ndarray, present: np.ndarray, area: FillArea) -> np.ndarray:
    return np.where(area.all_of(present), 255 * luma(area.small(values)), np.nan)


def _local_miss(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    miss = np.abs(first - second)
    return local_mean(miss, np.isfinite(miss), TUNING.unseen_miss)


def _moved(candidate: Candidate, values: np.ndarray, shift: np.ndarray, share: np.ndarray, area: FillArea) -> Candidate:
    """Drawn by `share` towards its values at a shift, which is in the window's pixels."""
    step = area.window.step
    shifts = step * area.enlarged(shift)
    places = Box.of(area.box.size).grid() + shifts
    inside = cv2.blur(_has(candidate, area).astype(np.float32), (4 * step + 1, 4 * step + 1))
    share = share * cv2.pow(_read(inside, places), TUNING.edge_power)
    moved = candidate.values.copy()
    add_weighted(moved, share.astype(np.float32), _read(values, places, cv2.INTER_CUBIC) - moved)
    own = chosen(area.known, own_addresses(area.known.shape), candidate.addresses)
    addresses = chosen(share > 0.5, forwarded(_read(own, places, cv2.INTER_NEAREST), shifts), candidate.addresses)
    return replace(candidate, values=moved, addresses=addresses)


def bridged(before: Candidate, after: Candidate, area: FillArea) -> list[Candidate]:
    """Two candidates from opposite sides in time, each moved to meet the other wherever that makes them agree."""
    both = (before.weight > 0) & (after.weight > 0) & ~area.known
    both &= (before.origin != Origin.CLEAN_FRAME) & (after.origin != Origin.CLEAN_FRAME)  # They differ on purpose.
    if both.sum() < TUNING.fewest_pixels:
        return [before, after]
    (before, after), area, highlights = tamed([before, after], area)
    early_values = chosen(area.known, area.plate, before.values)
    late_values = chosen(area.known, area.plate, after.values)
    early = _grey(early_values, _has(before, area), area)
    late = _grey(late_values, _has(after, area), area)
    flow = masked_flow(early, late)

    span = np.maximum(np.abs(after.frames - before.frames), 1, dtype=np.float32)
    progress = area.window.reduced((np.abs(before.frames) / span).astype(np.float32))
    progress = local_mean(progress, area.all_of(both), 0.5)[..., None]
    grid = Box.of(area.window.shape[::-1]).grid()
    start = grid
    for _ in range(TUNING.rounds):
        start = grid - progress * _read(flow, start)
    end = start + _read(flow, start)

    still_miss = _local_miss(early, late)
    moved_miss = _local_miss(_read(early, start), _read(late, end))
    gain = still_miss - TUNING.handicap * moved_miss - TUNING.noise
    share = both * area.enlarged((gain / (TUNING.full_gain * still_miss + TUNING.noise)).clip(0, 1))
    pair = [
        _moved(before, early_values, start - grid, share, area),
        _moved(after, late_values, end - grid, share, area),
    ]
    return [replace(one, values=highlights.restored(one.values)) for one in pair]
