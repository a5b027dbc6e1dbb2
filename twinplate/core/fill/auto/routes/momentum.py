"""Sources for what is wholly inside a hole, where no motion around the edge can tell of it.

Each pixel keeps the velocity that it had in plain view, so that a car drives on through the hole.
"""

from typing import NamedTuple

import cv2
import numpy as np

from twinplate.core.extent import ViewFrame
from twinplate.core.fill.auto.routes.motion import motion_field, unbroken_motion
from twinplate.core.fill.auto.routes.visibility import LOST, Matches, occluder
from twinplate.core.fill.pixels.analysis_window import AnalysisWindow
from twinplate.core.fill.plates import Plates
from twinplate.core.fitting import robust_least_squares
from twinplate.core.geometry import Box, Matte, covers
from twinplate.core.jobs.stages import stage
from twinplate.core.kernels import frozen, kernel

# The columns of an array of particles. A position or a velocity takes two.
_PLACE, _VELOCITY, _SOURCE, _AGE, _NEARNESS, _COLUMNS = 0, 2, 4, 6, 7, 8
_NO_PARTICLES = np.empty((0, _COLUMNS), np.float32)


class Momentum(NamedTuple):
    longest: int = 24
    """Frames. Beyond that, small errors of velocity have grown too large."""
    sample_spacing: int = 4
    """Acceleration is smooth, so it is fitted to one pixel in so many each way."""
    trusted_miss: float = 6
    """In 8-bit levels. A pixel that matches this badly counts half in that fit."""
    stiffness: tuple[float, ...] = (1e-9, 1e-6, 1e-6, 1e-3, 1e-3)
    """How firmly its terms are held at 0. Those for velocity feed back from frame to frame, so they are held most."""
    rounds: int = 8
    """Of that fit, which starts from a plain mean."""
    miss_cost: float = 0.15
    """What a level of matching error costs a pixel in the race to be in front."""
    age_cost: float = 0.1
    """And the log of the frames that it has travelled."""
    off_centre_cost: float = 0.3
    """And its square distance from the pixel that it lands on."""
    slowest: float = 0.5
    """In pixels of a window a frame. Slower motion against the background says nothing of depth."""
    spill: float = 0.2
    """Pixels by which a particle reaches past its four neighbours, so that a spreading surface keeps no cracks."""


TUNING = Momentum()


@stage
def _acceleration(plates: Plates, at: ViewFrame, way: int) -> np.ndarray | None:
    """(5, 2): how velocities change on passing through a frame, as a linear function of 1, x, y, u and v."""
    came = unbroken_motion(plates, at, at.later(-way))
    goes = unbroken_motion(plates, at, at.later(way))
    if not (came and goes):
        return None
    some = np.s_[:: TUNING.sample_spacing, :: TUNING.sample_spacing]
    points = came.window.grid()[some].reshape(-1, 2)
    velocity = -came.flow[some].reshape(-1, 2)
    miss = came.miss[some].ravel() + goes.window.values_at(goes.miss, points)
    trust = 1 / (1 + (miss / TUNING.trusted_miss) ** 4)
    centre = points.mean(axis=0)
    size = max(came.window.box.size)
    design = np.column_stack([np.ones(len(points)), (points - centre) / size, velocity / came.window.step])
    terms, _ = robust_least_squares(
        design,
        goes.flow_at(points) - velocity,
        stiffness=np.array(TUNING.stiffness) * trust.sum() / 2,  # About half of the trust survives reweighting.
        tolerance=0.01,
        rounds=TUNING.rounds,
        trust=trust,
    )
    constant, by_place, by_velocity = np.split(terms, [1, 3])
    by_place = by_place / size
    return np.vstack([constant - centre @ by_place, by_place, by_velocity / came.window.step]).astype(np.float32)


@kernel
def _advance(particles: np.ndarray, acceleration: np.ndarray, hole: np.ndarray, left: int, top: int) -> np.ndarray:
    kept = np.empty_like(particles)
    count = 0
    for n in range(len(particles)):
        for axis in range(2):
            speed = particles[n, _VELOCITY + axis] + acceleration[0, axis]
            for column in range(_SOURCE):
                speed += particles[n, column] * acceleration[1 + column, axis]
            kept[count, _PLACE + axis] = particles[n, _PLACE + axis] + speed
            kept[count, _VELOCITY + axis] = speed
        x = np.rint(kept[count, _PLACE]) - left
        y = np.rint(kept[count, _PLACE + 1]) - top
        if 0 <= x < hole.shape[1] and 0 <= y < hole.shape[0] and hole[int(y), int(x)]:
            for column in range(_SOURCE, _COLUMNS):
                kept[count, column] = particles[n, column]
            kept[count, _AGE] += 1
            count += 1
    return kept[:count]


def _advanced(particles: np.ndarray, acceleration: np.ndarray | None, into: Matte | None) -> np.ndarray:
    """Those that a frame later are in a hole."""
    if acceleration is None or not into:
        return _NO_PARTICLES
    return _advance(particles, frozen(acceleration), frozen(into.alpha), *into.box.origin)


@stage
def _entering(plates: Plates, at: ViewFrame, way: int) -> np.ndarray:
    """The pixels in view in this frame that the hole hides one frame further in the direction `way`."""
    if not (came := motion_field(plates, at, at.later(-way))):
        return _NO_PARTICLES
    grid = came.window.grid()
    ages = np.zeros_like(came.miss)
    particles = cv2.merge([grid, -came.flow, grid, ages, -TUNING.miss_cost * came.miss]).reshape(-1, _COLUMNS)
    moved = _advanced(particles, _acceleration(plates, at, way), occluder(plates, at.later(way)))
    moved = moved[~covers(occluder(plates, at), moved[:, _SOURCE:_AGE])]
    # What moves most against the background is nearest: parallax says so, and a mover hides what it passes.
    speed = np.hypot(*came.departure(moved[:, _SOURCE:_AGE]).T) / came.window.step
    moved[:, _NEARNESS] += np.log(speed + TUNING.slowest)
    return moved


@kernel
def _splat(particles: np.ndarray, x0: float, y0: float, step: int, places: np.ndarray, steps: np.ndarray) -> None:
    """Give each pixel of a window, which starts at (x0, y0), the source of the nearest particle that lands on it."""
    height, width = steps.shape
    best = np.full(steps.shape, -np.inf, np.float32)
    for frame_x, frame_y, _, _, source_x, source_y, age, nearness in particles:
        x, y = (frame_x - x0) / step, (frame_y - y0) / step
        merit = nearness - TUNING.age_cost * np.log(age)
        top = max(int(np.floor(y - TUNING.spill)), 0)
        bottom = min(int(np.ceil(y + TUNING.spill)) + 1, height)
        left = max(int(np.floor(x - TUNING.spill)), 0)
        right = min(int(np.ceil(x + TUNING.spill)) + 1, width)
        for row in range(top, bottom):
            for column in range(left, right):
                score = merit - TUNING.off_centre_cost * ((column - x) ** 2 + (row - y) ** 2)
                if score > best[row, column]:
                    best[row, column] = score
                    steps[row, column] = age
                    places[row, column, 0] = source_x + step * (column - x)
                    places[row, column, 1] = source_y + step * (row - y)


def with_momentum(plates: Plates, at: ViewFrame, way: int, box: Box, longest: int | None = None) -> Matches:
    """`way` points to the sources, which are sought up to `longest` frames away, or as far as can be."""
    shot = plates.extent
    room = (shot.last - at.frame if way > 0 else at.frame - shot.first) - 1
    particles = _NO_PARTICLES
    spacing = 1
    for distance in range(min(longest or room, TUNING.longest, room), 0, -1):
        here = at.later(way * distance)
        moved = _advanced(particles, _acceleration(plates, here, -way), occluder(plates, here.later(-way)))
        particles = np.vstack([moved, _entering(plates, here, -way)])
        if came := motion_field(plates, here, here.later(way)):
            spacing = came.window.step
    window = AnalysisWindow.over(box, min(spacing, *box.size))
    places = window.grid()
    steps = np.full(window.shape, LOST, np.int32)
    x0, y0 = window.first_centre
    _splat(particles, x0, y0, window.step, places, steps)
    return Matches.enlarged(window, places, steps, box)
