"""Carrying keys to another picture, and blending the two on either side of it."""

from typing import NamedTuple

import cv2
import numpy as np
from msgspec import Struct

from twinplate.core.geometry import Box, Matte, signed_distance, transform, translation
from twinplate.core.roto.keys import Key


class KeyBlending(NamedTuple):
    sliding_gain: float = 1.05
    """Two shapes are slid together if they then overlap so many times more. One that only grew should stay put."""


TUNING = KeyBlending()


class Carried(Struct, frozen=True, eq=False):
    """A key, the 3x3 map that brings it into a picture, and its share of the result."""

    key: Key
    matrix: np.ndarray
    weight: float


def _warped(matte: Matte, matrix: np.ndarray, limit: Box) -> Matte | None:
    if np.allclose(matrix, np.eye(3)):
        return matte
    box = Box.around(transform(matrix, matte.box.grown(1).corners).clip(-1e6, 1e6)) & limit
    if box.empty:
        return None
    local = translation(-box.x0, -box.y0) @ matrix @ translation(*matte.box.origin)
    return Matte.trimmed(cv2.warpPerspective(matte.alpha, local, box.size), box.x0, box.y0)


def _overlap(first: Matte, second: Matte) -> float:
    return float(np.minimum(first.alpha, second.over(first.box)).sum())


def _signed_distance(alpha: np.ndarray) -> np.ndarray:
    return signed_distance(alpha > alpha.max() // 2)


def blended(first: Matte, second: Matte, share: float) -> Matte | None:
    """The shape that lies `share` of the way from the first to the second, by their signed distances."""
    # Shapes that miss each other would both shrink to nothing, so slide them together first.
    apart = second.centre - first.centre
    if _overlap(first, second.moved(*-apart)) > TUNING.sliding_gain * _overlap(first, second):
        first = first.moved(*share * apart)
        second = second.moved(*(share - 1) * apart)
    box = (first.box | second.box).grown(1)
    distance = (1 - share) * _signed_distance(first.over(box)) + share * _signed_distance(second.over(box))
    return Matte.trimmed(np.rint(255 * (distance + 0.5).clip(0, 1)).astype(np.uint8), box.x0, box.y0)


def carried_matte(carried: tuple[Carried, ...], frame: Box) -> Matte | None:
    """The matte that up to two keys give. It may reach past the frame, so that what leaves can return."""
    limit = frame.grown(max(frame.size) // 2)
    shapes = []
    for one in carried:
        matte = one.key.matte()
        if matte and (shape := _warped(matte, one.matrix, limit)):
            shapes.append(shape)
    if len(shapes) < 2:
        return next(iter(shapes), None)
    first, second = shapes
    return blended(first, second, carried[-1].weight)
