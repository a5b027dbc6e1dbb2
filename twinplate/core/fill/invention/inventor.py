"""Filling a hole in one picture so that its lines continue and its patterns repeat in step."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from twinplate.core.fill import patch_match
from twinplate.core.fill.highlights import Highlights
from twinplate.core.media.pixels import Tone, colour_of


def invent(
    values: np.ndarray,
    hole: np.ndarray,
    readable: np.ndarray | None = None,
    *,
    tone: Tone | None = None,
    check: Callable[[], None] = lambda: None,
) -> np.ndarray:
    """(height, width, channels) float32 values, with the (height, width) boolean hole filled and the rest unchanged.

    Only `readable` pixels outside the hole are looked at or copied, and there must be some. Without a `tone`,
    the values are a display's, from 0 to 1. `check` is called often, and may raise to cancel.
    """
    tone = tone or Tone()
    unknown = hole if readable is None else hole | ~readable
    known_values = np.where(unknown[..., None], np.float32(0), values)
    highlights = Highlights.among([known_values], tone)
    made = patch_match.invent(highlights.tamed(known_values), tone.curve(colour_of(known_values)), unknown, check)
    return np.where(hole[..., None], highlights.restored(made), values)
