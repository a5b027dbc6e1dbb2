"""What the model is told and what it remembers between frames. That has a fixed size, however long the shot."""

from typing import NamedTuple

import numpy as np
from msgspec import Struct

from twinplate.core.geometry import Box
from twinplate.core.roto.crops import Belief

SIDE = 512
"""Of the crop that the model sees."""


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


class Clicks(NamedTuple):
    places: np.ndarray
    """(N, 2), in the crop."""
    labels: list[int]
    """For each, 0 off the object, 1 on it, or 2 and 3 for the corners of a box around it."""


Cue = np.ndarray | Clicks | SamTrail
"""What says which object is meant: its boolean shape in the crop, clicks, or the frames before."""


class Prediction(NamedTuple):
    """What the model makes of one crop."""

    logits: np.ndarray
    memory: Memory
    positions: np.ndarray
    """Their encoding, which is the same for every memory."""
