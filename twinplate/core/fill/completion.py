"""Motion under a hole, completed from the pixels around it."""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np

from twinplate.core.fill.site import Holed
from twinplate.core.fill.smoothing import spread
from twinplate.core.geometry import Box, coverage, dilated, scaling, transform, translation
from twinplate.core.media.pixels import Tone
from twinplate.core.motion import klt
from twinplate.core.motion.flow import at, dense_flow
from twinplate.core.motion.masked_flow import masked_flow

MOST_PIXELS = 160_000
"""Motion is measured on a crop reduced to about this size."""


class _Window(NamedTuple):
    """A box of the frame at a whole fraction of its size."""

    box: Box
    step: int

    @classmethod
    def over(cls, box: Box, step: int = 0) -> _Window:
        step = step or min(int(np.ceil((np.prod(box.size) / MOST_PIXELS) ** 0.5)), *box.size)
        return cls(Box.of((box.size[0] // step * step, box.size[1] // step * step), box.x0, box.y0), step)

    @property
    def to_frame(self) -> np.ndarray:
        return translation(*self.box[:2]) @ scaling(self.step)

    def reduced(self, crop: np.ndarray) -> np.ndarray:
        return cv2.resize(crop, None, fx=1 / self.step, fy=1 / self.step, interpolation=cv2.INTER_AREA)

    def read(self, picture: Holed, tone: Tone) -> tuple[np.ndarray, np.ndarray]:
        """The grey picture, and where it is hidden."""
        hidden = self.reduced((coverage(picture.hole, self.box) > 0) * np.uint8(255)) > 0
        return self.reduced(tone.grey(picture.pixels[self.box.slices])), hidden


def smoothed_over(picture: np.ndarray, hidden: np.ndarray) -> np.ndarray:
    """An 8-bit picture with its hole smoothed over, so that the object and its edge pull on nothing."""
    if not hidden.any():
        return picture
    layers = picture.reshape(*hidden.shape, -1)
    return np.where(hidden[..., None], spread(layers, ~hidden), layers).astype(np.uint8).reshape(picture.shape)


def _homography(source: Holed, target: Holed, near: Box, tone: Tone) -> np.ndarray:
    """The plane that best explains the motion around a box."""
    frame = Box.of(source.pixels.shape[1::-1])
    window = _Window.over(near.grown(max(frame.size) // 5) & frame)
    (first, first_hidden), (second, second_hidden) = window.read(source, tone), window.read(target, tone)
    first, second = smoothed_over(first, first_hidden), smoothed_over(second, second_hidden)
    points = klt.peaks(klt.corner_strength(first), 7, ~dilated(first_hidden, 5))
    moved, kept = klt.follow(first, second, points, points + at(dense_flow(first, second), points))
    kept &= ~at(dilated(second_hidden, 5), moved)
    points, moved = transform(window.to_frame, points[kept]), transform(window.to_frame, moved[kept])
    if not len(points):
        return np.eye(3)
    outside = np.maximum(np.maximum(near[:2] - points, points - near[2:]), 0)
    order = np.argsort(np.hypot(*outside.T), kind="stable")
    nearest = order[: max(60, np.count_nonzero(outside.max(axis=1) == 0))]
    points, moved = points[nearest], moved[nearest]
    shift = np.median(moved - points, axis=0)
    if len(points) >= 12:
        matrix, _ = cv2.findHomography(points, moved, cv2.USAC_MAGSAC, 1.5 * window.step)
        if matrix is not None:
            wander = transform(matrix, near.corners) - near.corners - shift
            if np.abs(wander).max() < 0.3 * max(near.size):
                return matrix
    return translation(*shift)


def completed_motion(source: Holed, target: Holed, box: Box, tone: Tone) -> np.ndarray:
    """Where each pixel of a box of the source lies in the target, as (height, width, 2) positions."""
    frame = Box.of(source.pixels.shape[1::-1])
    near = box.grown(max(24, min(box.size) // 4)) & frame
    plane = _homography(source, target, near, tone)
    window = _Window.over(near)
    first, first_hidden = window.read(source, tone)
    reach = Box.around(transform(plane, near.corners)).grown(32 * window.step) & frame
    if min(reach.size) < window.step:
        return transform(plane, box.grid()).astype(np.float32)
    far = _Window.over(reach, window.step)
    second, second_hidden = far.read(target, tone)
    local = np.linalg.inv(far.to_frame) @ plane @ window.to_frame
    grid = Box.of(first.shape[::-1]).grid()
    places = cv2.perspectiveTransform(grid, local)
    warped = cv2.remap(
        np.where(second_hidden, np.nan, second).astype(np.float32), places, None, cv2.INTER_LINEAR, borderValue=np.nan
    )
    own = np.where(first_hidden, np.nan, first).astype(np.float32)
    residual = masked_flow(own, warped)
    inside = cv2.perspectiveTransform(box.grid(), np.linalg.inv(window.to_frame))
    residual = cv2.remap(residual, inside, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    return cv2.perspectiveTransform(inside + residual, plane @ window.to_frame)
