"""Following features through one eye, a frame at a time (after thesis 3.2.1)."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import cv2
import numpy as np
from msgspec import Struct

from twinplate.core.geometry import Box, X, square, transform, values_at
from twinplate.core.motion import klt
from twinplate.core.motion.camera import dominant_plane
from twinplate.core.motion.flow import dense_flow
from twinplate.core.motion.parallax import still_world
from twinplate.core.motion.tracks import DISPARITY, SHORTEST, XY, Tracks


class FeatureTracking(NamedTuple):
    features: int = 2200
    """Features are spaced so that about this many would cover a frame, and twice as closely on what moves."""
    packing: float = 0.75
    """Their least distance over that of a perfect grid, since corners never lie on one."""
    least_spacing: int = 4
    """Pixels. Closer features would share most of their window."""
    least_moving_spacing: int = 3
    """The same on what moves, where every track is wanted."""
    first_rounds: int = 4
    """Of seeding in the first frame. Each fills gaps that the last left, as later frames do by themselves."""
    rim: int = 5
    """No feature starts within so many pixels of a silhouette. It would follow the object while lying beside it."""
    silhouette: float = 0.5
    """There is one where the slowest pixel nearby has less than this share of the quickest one's own speed."""
    flow_noise: float = 0.3
    """Pixels a frame that are forgiven in that."""
    least_moving: float = 0.5
    """Pixels a frame against the background, for a place to count as moving."""
    moving_percentile: float = 85
    """And it must be quicker than so many per cent of the frame, or parallax would double every track."""
    moving_in_depth: float = 4
    """Where disparity explains the parallax, so many times the median speed is enough."""
    same_thing: float = 0.5
    """A track whose patch is less like its template has jumped to an occluder."""
    same_thing_unguided: float = 0.75
    """More is asked of a match that the dense flow did not lead to."""
    template_memory: float = 0.4
    """The share of a template that is kept each frame: enough to notice an occluder, and still follow a turn."""
    jolt: float = 3.0
    """A track that goes from rest to more than so many pixels a frame at once, or back, has jumped too."""
    jolt_per_speed: float = 2
    """A moving one may also change by so many times its speed, as a limb does that swings back."""
    least_drag: float = 0.7
    """Pixels against the background. In a smaller step, staying and moving look alike."""
    drag_leniency: float = 1.2
    """A point was dragged if staying explains its pixels within this factor of how well moving does."""
    most_dragged: float = 0.4
    """A track that was dragged in this share of its steps is dropped."""
    colour_window: int = 5
    """Pixels on the side of the block that gives a track's colour, free of grain."""
    plane_samples: int = 20
    """The background's plane is fitted to so many flow vectors along the shorter side."""


TUNING = FeatureTracking()

_NEIGHBOURS = np.argwhere(square(1)) - 1


class Sighting(Struct, frozen=True, eq=False):
    """The features that are alive in one picture, with a row for each."""

    ids: np.ndarray
    points: np.ndarray
    """x, y and disparity."""
    matched: np.ndarray
    """Whether the disparity was confirmed, or is only the dense estimate."""
    dragged: np.ndarray
    """Whether it moved with a silhouette that it lies beside."""
    velocity: np.ndarray
    """Pixels a frame against the background; NaN for a new feature."""
    stray: np.ndarray
    """Pixels between its step and the dense flow."""
    colour: np.ndarray
    """uint8 CIELAB."""
    template: np.ndarray
    """A running mean of the patch around each, as int8."""
    next_id: int


class _LiveFeatures(NamedTuple):
    """The parts of a `Sighting` that depend on whether a feature is new."""

    ids: np.ndarray
    xy: np.ndarray
    dragged: np.ndarray
    velocity: np.ndarray
    stray: np.ndarray
    template: np.ndarray

    @classmethod
    def new(cls, grey: np.ndarray, xy: np.ndarray, first_id: int) -> _LiveFeatures:
        count = len(xy)
        return cls(
            ids=first_id + np.arange(count),
            xy=xy,
            dragged=np.zeros(count, bool),
            velocity=np.full_like(xy, np.nan),
            stray=np.zeros(count),
            template=klt.patches(grey, xy),
        )

    def joined(self, other: _LiveFeatures) -> _LiveFeatures:
        return _LiveFeatures(*map(np.concatenate, zip(self, other, strict=True)))


class _FlowReading(NamedTuple):
    """What a picture's dense flow tells of it."""

    plane: np.ndarray
    """The background's homography."""
    clear: np.ndarray
    """Per pixel, whether it is away from moving silhouettes."""
    moving: np.ndarray
    """Per pixel, whether it is clear, and moves against the background."""


def _grey(rgb: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)


def _match(
    first: np.ndarray, second: np.ndarray, flow: np.ndarray, points: np.ndarray, templates: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Start from the dense flow, which copes with speed; where that fails, from rest, as it may miss small things."""
    guesses = points + values_at(flow, points)
    moved, kept = klt.follow(first, second, points, guesses)
    kept &= klt.likeness(klt.patches(second, moved), templates) > TUNING.same_thing
    lost = np.flatnonzero(~kept)
    again, found = klt.follow(first, second, points[lost])
    found &= klt.likeness(klt.patches(second, again), templates[lost]) > TUNING.same_thing_unguided
    moved[lost] = np.where(found[:, None], again, guesses[lost])
    kept[lost] = found
    return moved, kept


def _jolted(velocity: np.ndarray, last_velocity: np.ndarray) -> np.ndarray:
    change, speed, last_speed = np.linalg.norm([velocity - last_velocity, velocity, last_velocity], axis=2)
    return change > TUNING.jolt + TUNING.jolt_per_speed * np.minimum(speed, last_speed)


def _dragged(
    previous: np.ndarray, rgb: np.ndarray, before: np.ndarray, after: np.ndarray, plane: np.ndarray
) -> np.ndarray:
    """Points that moved with a silhouette although their own pixels stayed with the background beside it."""

    def mismatch(then: np.ndarray, now: np.ndarray) -> np.ndarray:
        return np.abs(klt.around(previous, then, _NEIGHBOURS) - klt.around(rgb, now, _NEIGHBOURS)).sum(axis=(1, 2))

    came_from = transform(plane, after)
    went_to = transform(np.linalg.inv(plane), before)
    if_still = np.minimum(mismatch(came_from, after), mismatch(before, went_to))  # The object hides one of the two.
    has_moved = np.hypot(*(came_from - before).T) > TUNING.least_drag
    return has_moved & (if_still < TUNING.drag_leniency * mismatch(before, after))


def _followed(
    last: Sighting, previous: np.ndarray, rgb: np.ndarray, backward: np.ndarray, plane: np.ndarray
) -> _LiveFeatures:
    """Those that survive into a picture. `backward` is its flow into the previous one, and `plane` its background's."""
    grey = _grey(rgb)
    before = last.points[:, XY]
    last_grey = _grey(previous)
    after, kept = _match(last_grey, grey, dense_flow(last_grey, grey), before, last.template.astype(np.float32))
    velocity = transform(plane, after) - before
    kept &= ~_jolted(velocity, last.velocity)
    before = before[kept]
    after = after[kept]
    misses = values_at(backward, after[:, None] + _NEIGHBOURS) - (before - after)[:, None]
    memory = TUNING.template_memory
    return _LiveFeatures(
        ids=last.ids[kept],
        xy=after,
        dragged=_dragged(previous, rgb, before, after, plane),
        velocity=velocity[kept],
        stray=np.linalg.norm(misses, axis=2).min(axis=1),
        template=memory * last.template[kept] + (1 - memory) * klt.patches(grey, after),
    )


def _seeds(grey: np.ndarray, taken: np.ndarray, reading: _FlowReading, rounds: int) -> np.ndarray:
    """New corners, clear of those `taken`."""
    grid_spacing = (grey.size / TUNING.features) ** 0.5
    spacing = max(round(TUNING.packing * grid_spacing), TUNING.least_spacing)
    moving_spacing = max(spacing // 2, TUNING.least_moving_spacing)
    points = taken
    strength = klt.corner_strength(grey)
    for allowed, apart in [(reading.clear, spacing), (reading.moving, moving_spacing)] * rounds:
        free = allowed & klt.clear_of(points, grey.shape, apart)
        points = np.vstack([points, klt.peaks(strength, 2 * apart, free)])
    return points[len(taken) :]


def _clear_of_silhouettes(own_speed: np.ndarray) -> np.ndarray:
    slowest = cv2.erode(own_speed, square(TUNING.rim))
    quickest = cv2.dilate(own_speed, square(TUNING.rim))
    return slowest + TUNING.flow_noise >= TUNING.silhouette * quickest


def _read_flow(flow: np.ndarray, across: list[np.ndarray]) -> _FlowReading:
    """From a picture's flow into a frame beside it, and into any other eye."""
    height, width, _ = flow.shape
    grid = Box.of((width, height)).grid()
    ends = grid + flow
    step = max(min(height, width) // TUNING.plane_samples, 1)

    def sampled(field: np.ndarray) -> np.ndarray:
        return field[::step, ::step].reshape(-1, field.shape[-1])

    def speed_against(if_still: np.ndarray) -> np.ndarray:
        return cv2.magnitude(*cv2.split(if_still - ends))

    plane = dominant_plane(sampled(grid), sampled(ends))
    on_plane = cv2.perspectiveTransform(grid, plane)
    own_speed = speed_against(on_plane)
    clear = _clear_of_silhouettes(own_speed)
    usual_speed = np.percentile(own_speed[::8, ::8], TUNING.moving_percentile)
    moving = clear & (own_speed > max(TUNING.least_moving, usual_speed))
    for to_other_eye in across:
        points = np.dstack([grid, to_other_eye[..., X]])
        if (world := still_world(sampled(points), sampled(ends), sampled(on_plane))) is not None:
            own_speed = speed_against(transform(world.astype(np.float32), points))
            usual_speed = TUNING.moving_in_depth * np.median(own_speed[::8, ::8])
            moving = _clear_of_silhouettes(own_speed) & (own_speed > max(TUNING.least_moving, usual_speed))
    return _FlowReading(plane, clear, moving)


def _colours(rgb: np.ndarray, points: np.ndarray) -> np.ndarray:
    colours = values_at(cv2.blur(rgb, (TUNING.colour_window, TUNING.colour_window)), points)
    return cv2.cvtColor(colours[None], cv2.COLOR_RGB2Lab)[0] if len(points) else colours


def advance(last: Sighting | None, beside: np.ndarray, rgb: np.ndarray, others: list[np.ndarray]) -> Sighting:
    """Follow the last sighting into a picture, start tracks where there is room, and find them in any other eye.

    `beside` is the last sighting's picture or, at the start of the shot, the next one. All are 8-bit RGB.
    """
    grey = _grey(rgb)
    backward = dense_flow(grey, _grey(beside))
    across = [dense_flow(grey, _grey(other)) for other in others]
    reading = _read_flow(backward, across)
    if last:
        live = _followed(last, beside, rgb, backward, reading.plane)
        seeds = _seeds(grey, live.xy, reading, rounds=1)
        live = live.joined(_LiveFeatures.new(grey, seeds, last.next_id))
        next_id = last.next_id + len(seeds)
    else:
        seeds = _seeds(grey, np.empty((0, 2), np.float32), reading, TUNING.first_rounds)
        live = _LiveFeatures.new(grey, seeds, 0)
        next_id = len(seeds)
    in_other_eye = live.xy
    matched = np.ones(len(live.xy), bool)
    for other, flow in zip(others, across, strict=True):  # In two dimensions, since few rigs are perfectly aligned.
        in_other_eye, matched = _match(grey, _grey(other), flow, live.xy, klt.patches(grey, live.xy))
    disparity = in_other_eye[:, X] - live.xy[:, X]
    return Sighting(
        ids=live.ids,
        points=np.column_stack([live.xy, disparity]).astype(np.float32),
        matched=matched,
        dragged=live.dragged,
        velocity=live.velocity.astype(np.float32),
        stray=live.stray.astype(np.float32),
        colour=_colours(rgb, live.xy),
        template=np.rint(live.template).clip(-127, 127).astype(np.int8),
        next_id=next_id,
    )


def gather(sightings: Callable[[], Iterable[tuple[int, int, Sighting]]], count: int, scale: int) -> Tracks:
    """Join each (view, frame, sighting) into tracks, in pixels `scale` times as fine, and drop the short ones.

    Ids are below `count`. The sightings are read twice, so that nothing larger than the result is held.
    """
    # The eyes' tracks take turns in these arrays.
    start = np.zeros(2 * count, np.int32)
    length = np.zeros(2 * count, np.int32)
    dragged = np.zeros(2 * count, np.int32)
    stray = np.zeros(2 * count, np.float32)
    colour_sum = np.zeros((2 * count, 3), np.int32)
    confirmed_disparity = np.full(2 * count, np.nan, np.float32)
    for view, frame, seen in sightings():
        ids = 2 * seen.ids + view
        start[ids[length[ids] == 0]] = frame
        length[ids] += 1
        dragged[ids] += seen.dragged
        stray[ids] = np.maximum(stray[ids], seen.stray)
        colour_sum[ids] += seen.colour
        first_match = seen.matched & np.isnan(confirmed_disparity[ids])
        confirmed_disparity[ids[first_match]] = seen.points[first_match, DISPARITY]
    kept = (length >= SHORTEST) & (dragged < TUNING.most_dragged * (length - 1))
    first_point = np.cumsum(length * kept) - length
    points = np.empty((length[kept].sum(), 3), np.float32)
    to_pixel_centres = (scale - 1) / 2 * np.array((1, 1, 0))
    for view, frame, seen in sightings():
        wanted = kept[2 * seen.ids + view]
        ids = 2 * seen.ids[wanted] + view
        found = seen.points[wanted]
        matched = seen.matched[wanted]
        # Where the other eye could not see a point, its track's last confirmed disparity stands in, or else its first.
        confirmed_disparity[ids[matched]] = found[matched, DISPARITY]
        confirmed = confirmed_disparity[ids]
        found[:, DISPARITY] = np.where(np.isnan(confirmed), found[:, DISPARITY], confirmed)
        points[first_point[ids] + frame - start[ids]] = scale * found + to_pixel_centres
    views = np.flatnonzero(kept) % 2
    colour = colour_sum[kept] / length[kept, None]
    return Tracks.of(views, start[kept], length[kept], points, colour, scale * stray[kept])
