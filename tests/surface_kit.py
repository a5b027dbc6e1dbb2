"""A lettered wall that turns in front of the camera, with its true corners and its true bare look."""

from functools import cache
from typing import NamedTuple

import cv2
import numpy as np
from footage import quantised, texture

from twinplate.core.geometry import transform, translation

SIZE = 160, 120
SIGN = np.array([(60, 75), (100, 75), (100, 45), (60, 45)], float)
"""Round the lettering, on the wall and in the first frame."""
_MARGIN = 100


class Wall(NamedTuple):
    shot: np.ndarray
    bare: np.ndarray
    corners: np.ndarray
    """(frames, 4, 2)."""

    def inside(self, index):
        points = np.rint(self.corners[index]).astype(np.int32)
        return cv2.fillConvexPoly(np.zeros(SIZE[::-1], np.uint8), points, 1) > 0


def turning(time):
    """From the wall to the picture."""
    turn = np.array([[1 + 0.02 * time, -0.01 * time, 0], [0.01 * time, 1 + 0.015 * time, 0], [2e-4 * time, 0, 1]])
    return translation(80 + 2.3 * time, 60 - 0.7 * time) @ turn @ translation(-80, -60)


@cache
def _paint(seed):
    bare = texture(SIZE[1] + 2 * _MARGIN, SIZE[0] + 2 * _MARGIN, seed=seed)
    lettered = bare.copy()
    zigzag = np.array([(66, 69), (73, 51), (80, 69), (87, 51), (94, 69)]) + _MARGIN
    cv2.polylines(lettered, [zigzag], False, (0.95, 0.1, 0.1), 3)
    return cv2.GaussianBlur(lettered, (0, 0), 0.6), cv2.GaussianBlur(bare, (0, 0), 0.6)


def wall(count=8, pose=turning, effect=lambda picture, index: picture, seed=0, shutter=0):
    """`effect` changes each float picture, as light or a passer-by would."""

    def filmed(paint, index):
        moments = index + shutter * np.linspace(-0.5, 0.5, 9 if shutter else 1)
        maps = [pose(moment) @ translation(-_MARGIN, -_MARGIN) for moment in moments]
        light = [cv2.warpPerspective(paint, matrix, SIZE, flags=cv2.INTER_CUBIC) ** 2 for matrix in maps]
        return quantised(effect(np.sqrt(np.mean(light, axis=0)), index).clip(0, 1), "uint8")

    shot, bare = (np.array([filmed(paint, index) for index in range(count)]) for paint in _paint(seed))
    return Wall(shot, bare, np.array([transform(pose(index), SIGN) for index in range(count)]))
