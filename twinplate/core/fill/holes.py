"""What every engine does with a hole: parting it, and cutting out its surroundings."""

import cv2

from twinplate.core.errors import NothingToCopy
from twinplate.core.extent import ViewFrame
from twinplate.core.fill.plates import Masked
from twinplate.core.fill.sources import Cutout, cutout
from twinplate.core.geometry import Box, Matte

LEAST_SURROUND = 48
"""Pixels around a hole that an inventor is shown, so that even a small one has texture to choose from."""


def pieces(matte: Matte, gap: int) -> list[Box]:
    """Boxes around the parts of a matte that lie more than `gap` apart, so that the space between costs nothing."""
    _, _, statistics, _ = cv2.connectedComponentsWithStats(matte.alpha)
    boxes = [Box.of((width, height), x, y) for x, y, width, height, _ in statistics[1:].tolist()]
    merged: list[Box] = []
    while boxes:
        box = boxes.pop()
        if near := [other for other in merged if not (other & box.grown(gap)).empty]:
            merged = [other for other in merged if other not in near]
            for other in near:
                box |= other
            boxes.append(box)
        else:
            merged.append(box)
    return sorted(box.moved(*matte.box.origin) for box in merged)


def surroundings(picture: Masked, at: ViewFrame, box: Box, partial: Cutout) -> tuple[Cutout, Box]:
    """What an inventor is shown: a partly filled box of a picture with enough around it, and the box of all that."""
    frame = Box.of(picture.pixels.shape[1::-1])
    nearby = box.grown(max(LEAST_SURROUND, min(box.size))) & frame
    for around in (nearby, frame):
        values, known = cutout(picture, around)
        inner = box.within(around)
        values[inner] = partial.values * partial.known[..., None]
        known[inner] = partial.known
        if known.any():
            return Cutout(values, known), around
    raise NothingToCopy(at.frame)
