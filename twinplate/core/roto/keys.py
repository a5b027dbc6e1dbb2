"""Key frames of a mask."""

from functools import lru_cache

import cv2
import numpy as np
from msgspec import Struct

from twinplate.core.geometry import Box, Matte


@lru_cache(maxsize=4)
def _decoded(png: bytes) -> np.ndarray | None:
    """A stroke reads the same key several times, and so does every frame up to the next key."""
    return cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_GRAYSCALE) if png else None


class Key(Struct, frozen=True, forbid_unknown_fields=True):
    """What the artist painted in one picture. A blank key turns the mask off."""

    view: str
    frame: int
    x: int = 0
    y: int = 0
    png: bytes = b""

    @classmethod
    def of(cls, view: str, frame: int, matte: Matte | None) -> Key:
        if not matte:
            return cls(view, frame)
        _, png = cv2.imencode(".png", matte.alpha)
        return cls(view, frame, *matte.box.origin, png.tobytes())

    @property
    def is_sound(self) -> bool:
        return not self.png or self.matte() is not None

    def matte(self) -> Matte | None:
        alpha = _decoded(self.png)
        return None if alpha is None else Matte(Box.of(alpha.shape[::-1], self.x, self.y), alpha.copy())
