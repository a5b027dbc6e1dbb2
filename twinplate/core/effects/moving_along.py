"""What moves as a subject does, and not as the ground does: a helmet or a bag, whatever its colour."""

import itertools
from typing import NamedTuple

import cv2
import numpy as np

from twinplate.core.effects.ground import grey_of, ground_maps
from twinplate.core.effects.references import softened, warped
from twinplate.core.effects.setting import Setting
from twinplate.core.effects.subject import Subjects
from twinplate.core.extent import ViewFrame
from twinplate.core.geometry import Box, reframe, translation
from twinplate.core.motion.flow import dense_flow
from twinplate.core.roto.cues import affine


class MovingAlong(NamedTuple):
    reach: float = 0.3
    """In the subject's sizes: how far around it the two motions are compared."""
    window: int = 3
    """Pixels over which a mismatch is averaged."""
    noise: float = 6
    """In levels. It is added to both mismatches, so that a plain wall speaks for neither motion."""
    ratio: float = 1.65
    """The ground's motion must leave so many times the mismatch that the subject's does."""
    change: float = 1
    """In multiples of chance. What has changed less is background, as is a wall at the subject's own depth."""


TUNING = MovingAlong()


def moving_along(inputs: Subjects, subject: str, at: ViewFrame, setting: Setting, travel: np.ndarray) -> np.ndarray:
    """Flags over the setting's box. `travel` is roughly the subject's, in pixels a frame over the picture."""
    background = setting.background
    own = setting.matte(setting.own)
    if not own or len(inputs.extent.frames) == 1:
        return np.zeros(background.box.shape, bool)
    box = own.box.grown(round(TUNING.reach * setting.size)) & background.box
    picture = background.picture[box.within(background.box)]
    inside = own.over(box) > 0
    grid = Box.of(box.size).grid()

    def seen_in(other: ViewFrame, matrix: np.ndarray) -> np.ndarray:
        return softened(warped(inputs.picture(other), matrix, box))

    def mismatch(rgb: np.ndarray) -> np.ndarray:
        difference = np.maximum.reduce(cv2.split(cv2.absdiff(rgb, picture)))
        return cv2.blur(difference, (TUNING.window, TUNING.window)) + np.float32(TUNING.noise)

    with_subject = []
    with_ground = []
    for way in (1, -1):
        for other, ground in itertools.islice(ground_maps(inputs, subject, at, way), 1):
            roughly = translation(*way * travel + box.origin)
            shifted = seen_in(other, roughly)
            flow = dense_flow(grey_of(picture), grey_of(shifted))
            fitted = seen_in(other, roughly @ affine(grid, grid + flow, inside))
            # On a plain coat, the flow is the background's.
            with_subject.append(min(mismatch(shifted), mismatch(fitted), key=lambda errors: errors[inside].sum()))
            with_ground.append(mismatch(seen_in(other, ground @ translation(*box.origin))))
    # The subject covers ground on one side and uncovers it on the other, so one neighbour is enough to show that.
    along = np.min(with_ground, axis=0) > TUNING.ratio * np.mean(with_subject, axis=0)
    return reframe(along, box, background.box) & (background.change > TUNING.change)
