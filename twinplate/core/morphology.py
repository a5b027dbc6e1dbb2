"""Small operations on boolean pictures."""

import cv2
import numpy as np

from twinplate.core.geometry import dilated, disc


def distance_to(flags: np.ndarray) -> np.ndarray:
    """In pixels."""
    return cv2.distanceTransform((~flags).view(np.uint8), cv2.DIST_L2, 3).clip(0, 1e4)


def opened(flags: np.ndarray, radius: int) -> np.ndarray:
    """Without what is thinner than a disc."""
    return cv2.morphologyEx(flags.view(np.uint8), cv2.MORPH_OPEN, disc(radius)) > 0


def closed(flags: np.ndarray, radius: int) -> np.ndarray:
    """With its narrower gaps filled."""
    return cv2.morphologyEx(flags.view(np.uint8), cv2.MORPH_CLOSE, disc(radius)) > 0


def joined(flags: np.ndarray, anchor: np.ndarray, gap: int = 0) -> np.ndarray:
    """The pieces that reach an anchor, over gaps of twice so many pixels."""
    count, pieces = cv2.connectedComponents(dilated(flags, gap).view(np.uint8))
    reaches = np.bincount(pieces[anchor], minlength=count) > 0
    return flags & reaches[pieces]
