"""Finding the active picture: what lies within any letterbox and pillarbox bars.

A bar is a run of dark lines at the frame's edge, which ends in a straight, sharp step at the same place throughout
the shot. A dark scene has no such step. Lines are judged by their medians, which noise, logos and captions leave alone.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from twinplate.core.geometry import Box


class BarFinding(NamedTuple):
    """Levels are of 8 bits."""

    lightest: int = 32
    """The level of a bar, at most. Video's black is 16, and that of log footage about 24."""
    drift: int = 3
    """Levels by which its lines may differ, through dither and compression."""
    ringing_lines: int = 8
    """A codec's block, within which the picture rings into the bar."""
    ringing: float = 0.2
    """The share of the step that this ringing reaches."""
    soft_lines: int = 2
    """Scaling blends so many lines of the picture with the bar."""
    full_step: float = 0.7
    """A line with less than this share of the step is such a blend."""
    sharpness: float = 2
    """The step must be so many times the rise over as many lines beyond it, or it is part of a gradient."""
    straight_share: float = 0.4
    """So much of the edge must show the step. The rest may be in shadow."""
    least_picture: float = 0.2
    """The share of a side that is left between bars. Upright video in a wide frame leaves a third."""
    probes: int = 256
    """About so many pixels of a line are plenty for its median."""
    change: int = 48
    """Levels by which a pixel differs between frames, if something happens there."""
    busy_share: float = 0.0002
    """A lone bar in which more pixels change is a night sky. A pair may hold subtitles."""


TUNING = BarFinding()


def _is_flat(grey: np.ndarray) -> bool:
    """As a black frame or a flash is, which says nothing of bars."""
    step = max(grey.shape) // TUNING.probes + 1
    low, high = np.percentile(grey[::step, ::step], (5, 95))
    return high - low <= TUNING.drift


def _has_dark_edge(grey: np.ndarray) -> bool:
    return any(np.median(line) <= TUNING.lightest for line in (grey[0], grey[-1], grey[:, 0], grey[:, -1]))


def _top_bar(greys: np.ndarray) -> int:
    """How many rows of (pictures, height, width) are a bar at the top."""
    greys = greys[..., :: greys.shape[2] // TUNING.probes + 1]
    medians = np.median(greys, axis=2)
    black = medians[:, :1]
    rises = (medians - black).max(axis=0)
    first_lit = int(np.argmax(rises > TUNING.drift))
    if black.max() > TUNING.lightest or not first_lit:
        return 0
    near = rises[first_lit:][: TUNING.ringing_lines + TUNING.soft_lines]
    edge = first_lit + int(np.argmax(near > TUNING.ringing * near.max()))
    rising = rises[edge:][: TUNING.soft_lines + 1]
    inside = edge + int(np.argmax(rising >= TUNING.full_step * rising.max()))
    outside = max(edge - TUNING.soft_lines, 0)
    step = rises[inside] - rises[: outside + 1].max()
    further_rise = rises[inside:][: inside - outside + 1].max() - rises[inside]
    is_sharp = step > max(TUNING.drift, TUNING.sharpness * further_rise)
    steps = greys[:, inside].mean(axis=0) - greys[:, outside].mean(axis=0)
    is_straight = (steps > max(TUNING.drift, TUNING.ringing * step)).mean() >= TUNING.straight_share
    return inside if is_sharp and is_straight else 0


def _is_busy(bar: np.ndarray) -> bool:
    return bar.size > 0 and bool((np.ptp(bar, axis=0) > TUNING.change).mean() > TUNING.busy_share)


def _active_rows(greys: np.ndarray) -> tuple[int, int]:
    """The first of them, and the one past the last."""
    height = greys.shape[1]
    top = _top_bar(greys)
    bottom = _top_bar(greys[:, ::-1])
    bar_alone = greys[:, :top] if top else greys[:, ::-1][:, :bottom]
    if height - top - bottom < TUNING.least_picture * height or (not (top and bottom) and _is_busy(bar_alone)):
        return 0, height
    return top, height - bottom


def active_picture(samples: Iterable[np.ndarray], frame: Box) -> Box:
    """From (height, width) uint8 pictures of a shot. No more are read once one shows that there are no bars."""
    kept = []
    for grey in samples:
        if _is_flat(grey):
            continue
        if not _has_dark_edge(grey):
            return frame
        kept.append(grey)
    if not kept:
        return frame
    greys = np.array(kept)
    # In a window box, the bars of one direction can outvote the picture in the lines of the other.
    top, bottom = _active_rows(greys)
    left, right = _active_rows(greys[:, top:bottom].swapaxes(1, 2))
    top, bottom = _active_rows(greys[:, :, left:right])
    return Box(left, top, right, bottom)


def bars_around(active: Box, frame: Box) -> tuple[list[Box], list[Box]]:
    """Those above and below the active picture, and those beside it."""
    letterbox = frame._replace(y1=active.y0), frame._replace(y0=active.y1)
    pillarbox = active._replace(x0=frame.x0, x1=active.x0), active._replace(x0=active.x1, x1=frame.x1)
    return [bar for bar in letterbox if not bar.empty], [bar for bar in pillarbox if not bar.empty]
