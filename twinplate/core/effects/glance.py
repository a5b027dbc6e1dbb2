"""A first guess at a shadow, from one silhouette and a few pictures. It serves until the subject has been followed."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from twinplate.core.effects.background import surroundings
from twinplate.core.effects.figures import size_of
from twinplate.core.effects.ground import grey_of, probes_of, refined, underfoot
from twinplate.core.geometry import Box, Matte, dilated, translation, values_at
from twinplate.core.morphology import joined, opened
from twinplate.core.motion.flow import dense_flow


class Glance(NamedTuple):
    distances: tuple[int, ...] = (7, 15)
    """Of the frames that are compared on each side: far enough for a shadow to have moved."""
    darkening: float = 0.16
    """The log ratio by which a shadow is darker than the ground is in some other frame."""
    black: float = 10.0
    """In 8-bit levels, added before ratios are taken, since those of near-blacks are noise."""
    slip: int = 2
    """Pixels by which the ground may be out of line."""
    feet: float = 0.25
    """The share of the subject's size, from the bottom, that its shadow lies level with or below."""
    gap: float = 0.04
    """In the subject's sizes: half of the widest gap that a shadow may have."""
    margin: float = 0.04
    """In those sizes, all round. A draft loses less by taking too much than by leaving a rim."""


TUNING = Glance()


def _aligned(grey: np.ndarray, other: np.ndarray, own: np.ndarray, subject: Box) -> np.ndarray:
    """Another frame with its ground on this one's, and black where it shows nothing."""
    flow = dense_flow(grey, other)
    probes = underfoot(probes_of(grey, own), subject)
    if not len(places := probes.drawn().places):
        return other
    matrix = refined(translation(*np.median(values_at(flow, places), axis=0)), flow, probes)
    return cv2.warpPerspective(other, matrix, grey.shape[::-1], flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)


def glimpsed(picture: np.ndarray, others: Sequence[np.ndarray], subject: Matte) -> Matte | None:
    """A subject with its rim and its shadow. The pictures are (height, width, 3) uint8, and `others` may be empty."""
    frame = Box.of(picture.shape[1::-1])
    grey = grey_of(picture)
    own = subject.over(frame) > 0
    size = size_of(subject.box)
    brightest = np.maximum.reduce([grey, *(_aligned(grey, grey_of(one), own, subject.box) for one in others)])
    # Eroded, so that an edge which is out of line is no darkening.
    lit = cv2.erode(cv2.blur(brightest, (3, 3)), None, iterations=TUNING.slip).astype(np.float32)
    darkening = np.log((lit + TUNING.black) / (cv2.blur(grey, (3, 3)) + np.float32(TUNING.black)))

    ground = surroundings(subject.box, frame)._replace(y0=round(subject.box.y1 - TUNING.feet * size)) & frame
    dark = np.zeros(frame.shape, bool)
    dark[ground.slices] = darkening[ground.slices] > TUNING.darkening
    whole = joined(opened(dark, 1) | own, own, gap=round(TUNING.gap * size))
    return Matte.trimmed(dilated(whole, round(TUNING.margin * size) + 1) * np.uint8(255))
