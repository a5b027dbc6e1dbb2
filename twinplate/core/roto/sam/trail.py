"""What the model remembers between frames. It has a fixed size, however long the shot."""

from __future__ import annotations

import numpy as np
from msgspec import Struct

from twinplate.core.geometry import Box
from twinplate.core.roto.crops import Belief


class Memory(Struct, frozen=True, eq=False):
    """Of one frame, by the names that transformers gives them."""

    maskmem_features: np.ndarray
    object_pointer: np.ndarray


class SamTrail(Struct, frozen=True, eq=False):
    seen: Belief
    box: Box
    """Where to look in the next frame."""
    positions: np.ndarray
    key: Memory
    recent: list[Memory]
    gap: int = 0
    """How many frames lie between the key and the recent ones, as far as the model can count."""
