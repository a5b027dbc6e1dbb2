"""Filling a hole in one picture so that its lines continue and its patterns repeat in step.

First comes a guide, which has the structure. Patches of the picture then follow it, and bring the texture.
"""

from collections.abc import Callable

import numpy as np

from twinplate.core.fill.invention.guide import Gap, Guide
from twinplate.core.fill.invention.lines import continued
from twinplate.core.fill.invention.patch_match import Invention, textured
from twinplate.core.fill.invention.repeats import repeated
from twinplate.core.fill.pixels.highlights import Highlights
from twinplate.core.geometry import Box
from twinplate.core.media.pixels import Tone, colour_of

SLIVER_DEPTH = 4
"""Pixels. Patches span a hole that is no deeper, and need no guide."""

Guider = Callable[[Gap, Callable[[], None]], Guide]
"""Makes a guide for a gap, given a check for cancelling."""


def by_structure(gap: Gap, check: Callable[[], None]) -> Guide:
    return repeated(gap, continued(gap, check), check)


def by_nothing(gap: Gap, check: Callable[[], None]) -> Guide:
    return Guide.smooth(gap)


def invention(
    values: np.ndarray,
    hole: np.ndarray,
    readable: np.ndarray | None = None,
    *,
    tone: Tone | None = None,
    guider: Guider = by_structure,
    check: Callable[[], None] = lambda: None,
) -> Invention:
    """Of (height, width, channels) float32 values, with the (height, width) boolean hole filled and the rest unchanged.

    Only `readable` pixels outside the hole are looked at or copied, and there must be some. Without a `tone`,
    the values are a display's, from 0 to 1. `check` is called often, and may raise to cancel.
    """
    result = values.copy()
    if not hole.any():
        return Invention(result, Box.of(hole.shape[::-1]).grid())
    tone = tone or Tone()
    known = ~hole if readable is None else readable & ~hole
    working = np.where(known[..., None], values, np.float32(0))
    highlights = Highlights.among([working], tone)
    if highlights.span:
        working = highlights.tamed(working)
    else:
        colour_of(working)[:] = tone.working(colour_of(working))
    gap = Gap(working, known, hole)
    guide = guider(gap, check) if gap.depth > SLIVER_DEPTH else Guide.smooth(gap)
    textures, copied = textured(gap, guide, check)
    made = textures[None, hole]
    if not highlights.span:
        colour_of(made)[:] = tone.from_working(colour_of(made))
    seen = np.ascontiguousarray(values[known].T)
    result[hole] = highlights.restored(made)[0].clip(seen.min(axis=1), seen.max(axis=1))
    return Invention(result, copied)
