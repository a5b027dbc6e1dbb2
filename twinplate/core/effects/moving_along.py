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
from twinplate.core.geometry import Box, dilated, reframe, translation
from twinplate.core.motion.flow import dense_flow
from twinplate.core.roto.cues import affine


class MovingAlong(NamedTuple):
    reach: float = 0.8
    """In the subject's sizes: how far around it the two motions are compared."""
    window: int = 3
    """Pixels over which a mismatch is averaged."""
    noise: float = 6
    """In levels. It is added to both mismatches, so that a plain wall speaks for neither motion."""
    ratio: float = 1.65
    """The ground's motion must leave so many times the mismatch that the subject's does."""
    change: float = 1
    """In multiples of chance. What has changed less is background, as is a wall at the subject's own depth."""
    plain_change: float = 3
    """In those multiples: what has changed so much is some thing."""
    largest_part: float = 0.2
    """As a share of the subject's area. A larger thing is someone else, who keeps pace."""


TUNING = MovingAlong()


def _could_be_part(setting: Setting, casts: np.ndarray) -> np.ndarray:
    change = setting.background.change
    things = (change > TUNING.plain_change) & ~dilated(setting.own, 2) & ~casts
    count, pieces = cv2.connectedComponents(things.view(np.uint8))
    is_large = np.bincount(pieces[things], minlength=count) > TUNING.largest_part * setting.own.sum()
    return (change > TUNING.change) & ~casts & ~dilated(is_large[pieces], 3)


def moving_along(
    inputs: Subjects, subject: str, at: ViewFrame, setting: Setting, travel: np.ndarray, casts: np.ndarray
) -> np.ndarray:
    """Flags over the setting's box, outside the subject's `casts`.

    `travel` is roughly the subject's, in pixels a frame over the picture.
    """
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
    return reframe(along, box, background.box) & _could_be_part(setting, casts)
