"""How the ground around a subject moves from picture to picture.

Ground is often plain, with a few long lines, while a shadow's edge is strong. So flow is believed only across
edges, and not at all where it keeps pace with the subject.
"""

import itertools
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np

from twinplate.core.effects.figures import expected, size_of
from twinplate.core.effects.subject import Subjects
from twinplate.core.extent import ViewFrame
from twinplate.core.fitting import robust_least_squares
from twinplate.core.geometry import Box, Matte, coverage, dilated, gradients, transform, translation, values_at
from twinplate.core.jobs.stages import stage
from twinplate.core.motion.chaining import chained_maps
from twinplate.core.motion.flow import dense_flow


class GroundMotion(NamedTuple):
    cell: int = 8
    """Pixels between the probes of flow."""
    clearance: int = 6
    """Pixels around what is masked, where flow is dragged along."""
    half_slope: float = 1.5
    """A probe counts half where the picture's slope is so many levels a pixel."""
    radius: float = 3.0
    """In the subject's sizes: the ground counts a quarter so far from the feet."""
    aloft: float = 0.03
    """How much what lies above the feet counts. It is mostly farther away, and moves otherwise."""
    probes: int = 400
    """So many are drawn for a fit."""
    tolerance: float = 0.1
    """Pixels that flow errs by anyway."""
    stiffness: float = 0.5
    """In probes' worth: holds a plane towards its first guess where the texture says nothing."""
    rounds: int = 5
    """Of each robust fit."""
    pace_frames: int = 3
    """To either side, over which the subject's pace is measured."""


TUNING = GroundMotion()


class Probes(NamedTuple):
    """Places at which flow can be measured, each along one direction."""

    places: np.ndarray
    """(N, 2)."""
    directions: np.ndarray
    trust: np.ndarray

    def weighted(self, weights: np.ndarray) -> Probes:
        return self._replace(trust=self.trust * weights)

    def drawn(self) -> Probes:
        """A few, each as often as it is trusted, so that all count alike."""
        total = np.cumsum(self.trust)
        if not len(total) or total[-1] <= 0:
            return Probes(self.places[:0], self.directions[:0], self.trust[:0])
        chosen = np.searchsorted(total, (np.arange(TUNING.probes) + 0.5) / TUNING.probes * total[-1])
        return Probes(self.places[chosen], self.directions[chosen], np.ones(len(chosen)))

    def along(self, vectors: np.ndarray) -> np.ndarray:
        return (vectors * self.directions).sum(axis=1)


def grey_of(rgb: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)


def probes_of(grey: np.ndarray, hidden: np.ndarray) -> Probes:
    """Two in each cell: across its texture and along it, trusted as far as it has slope that way."""
    height, width = grey.shape
    cells = max(width // TUNING.cell, 1), max(height // TUNING.cell, 1)

    def cell_means(values: np.ndarray) -> np.ndarray:
        return cv2.resize(values, cells, interpolation=cv2.INTER_AREA).ravel()

    gx, gy = gradients(cv2.blur(grey, (3, 3)))
    xx, xy, yy = map(cell_means, (gx * gx, gx * gy, gy * gy))
    angle = np.arctan2(2 * xy, xx - yy) / 2
    spread = np.hypot(xx - yy, 2 * xy)
    powers = np.concatenate([xx + yy + spread, xx + yy - spread]).clip(0) / 2
    across = np.column_stack([np.cos(angle), np.sin(angle)])
    along = np.column_stack([-np.sin(angle), np.cos(angle)])
    clear = cell_means(dilated(hidden, TUNING.clearance) * np.uint8(255)) == 0
    places = ((Box.of(cells).grid() + 0.5) * np.divide((width, height), cells) - 0.5).reshape(-1, 2)
    trust = np.tile(clear, 2) * powers / (powers + TUNING.half_slope**2)
    return Probes(np.vstack([places, places]), np.vstack([across, along]), trust)


def underfoot(probes: Probes, subject: Box) -> Probes:
    """Trusted as far as they lie on the ground near a subject."""
    foot = (subject.x0 + subject.x1) / 2, subject.y1
    across, down = ((probes.places - foot) / size_of(subject)).T
    on_ground = np.clip(1 + 2 * down, TUNING.aloft, 1)
    return probes.weighted(on_ground / (1 + (across**2 + down**2) / TUNING.radius**2) ** 2)


def refined(plane: np.ndarray, flow: np.ndarray, probes: Probes) -> np.ndarray:
    """A homography, corrected to explain most of a dense flow."""
    probes = probes.drawn()
    if not len(probes.places):
        return plane
    guessed = transform(plane, probes.places)
    misses = probes.along(probes.places + values_at(flow, probes.places) - guessed)
    centre = guessed.mean(axis=0)
    radius = np.sqrt(guessed.var(axis=0).sum()) + 1
    x, y = ((guessed - centre) / radius).T
    dx, dy = probes.directions.T
    outward = x * dx + y * dy
    design = np.column_stack([dx, dy, x * dx, y * dx, x * dy, y * dy, -x * outward, -y * outward])
    stiffness = np.full(design.shape[1], TUNING.stiffness)
    start = np.zeros(design.shape[1])
    terms, _ = robust_least_squares(
        design, misses, start=start, stiffness=stiffness, tolerance=TUNING.tolerance, rounds=TUNING.rounds
    )
    right, down, xx, xy, yx, yy, tilt_x, tilt_y = terms / radius
    local = np.array([[1 + xx, xy, right], [yx, 1 + yy, down], [tilt_x, tilt_y, 1]])
    from_local = translation(*centre) @ np.diag([radius, radius, 1])
    return from_local @ local @ np.linalg.inv(from_local) @ plane


def masked(inputs: Subjects, subject: str, at: ViewFrame) -> Matte | None:
    """What is known not to be background."""
    return Matte.union([expected(inputs, subject, at), inputs.others(subject, at)])


@stage
def ground_step(inputs: Subjects, subject: str, at: ViewFrame) -> np.ndarray:
    """The ground's homography into the next frame."""
    grey = grey_of(inputs.picture(at))
    flow = dense_flow(grey, grey_of(inputs.picture(at.later(1))))
    probes = probes_of(grey, coverage(masked(inputs, subject, at), inputs.extent.box) > 0)
    moves = values_at(flow, probes.places)
    trusted = values_at(flow, probes.drawn().places)
    whole_frame = refined(translation(*np.median(trusted, axis=0)), flow, probes) if len(trusted) else np.eye(3)
    own = expected(inputs, subject, at)
    inside = flow[(coverage(own, inputs.extent.box) > 127)]
    if not (own and len(inside)):
        return whole_frame
    pace = np.median(inside, axis=0)
    from_subject = np.abs(probes.along(moves - pace))
    from_frame = np.abs(probes.along(probes.places + moves - transform(whole_frame, probes.places)))
    return refined(whole_frame, flow, underfoot(probes, own.box).weighted(from_frame < from_subject + TUNING.tolerance))


def measure_ahead(inputs: Subjects, subject: str, at: ViewFrame) -> None:
    """Measure the ground's step from a picture that has the subject."""
    if inputs.extent.has(at.later(1)) and expected(inputs, subject, at):
        ground_step(inputs, subject, at)


def ground_maps(inputs: Subjects, subject: str, at: ViewFrame, way: int) -> Iterator[tuple[ViewFrame, np.ndarray]]:
    """Each frame from this one to an end of the shot, with the ground's homography into it."""
    return chained_maps(inputs.extent, partial(ground_step, inputs, subject), at, way)


def pace_of(inputs: Subjects, subject: str, at: ViewFrame) -> np.ndarray:
    """The subject's velocity over the ground, in pixels a frame: the median of its steps around a picture."""
    places = {}
    for way in (-1, 1):
        for other, matrix in itertools.islice(ground_maps(inputs, subject, at, way), TUNING.pace_frames):
            if matte := expected(inputs, subject, other):
                places[other.frame] = transform(np.linalg.pinv(matrix), matte.centre)
    steps = [(places[late] - places[early]) / (late - early) for early, late in itertools.combinations(places, 2)]
    return np.median(steps, axis=0) if steps else np.zeros(2)
