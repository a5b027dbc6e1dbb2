"""Following features through one eye, a frame at a time (after thesis 3.2.1)."""

from __future__ import annotations

from collections.abc import Callable, Iterable

import cv2
import numpy as np
from msgspec import Struct

from twinplate.core.geometry import Box, transform, values_at
from twinplate.core.motion import klt
from twinplate.core.motion.camera import dominant_plane
from twinplate.core.motion.flow import dense_flow
from twinplate.core.motion.tracks import SHORTEST, Tracks

CELLS = 2200
"""Features are spaced so that about this many would cover a frame, and twice as closely on what moves."""
RIM = 5
"""No feature starts within so many pixels of the edge of something that moves."""
SAME_THING = 0.5
"""A track whose surroundings are less like its memory of them has jumped to an occluder."""
MEMORY = 0.4
JOLT = 3.0
"""So has one that goes from rest to more than so many pixels a frame at once, or back."""
_AROUND = np.argwhere(np.ones((3, 3))) - 1


class Sighting(Struct, frozen=True, eq=False):
    """The features that are alive in one picture."""

    ids: np.ndarray
    points: np.ndarray
    """x, y and disparity."""
    matched: np.ndarray
    """Whether the disparity was confirmed, or is only the dense estimate."""
    dragged: np.ndarray
    velocity: np.ndarray
    """Against the background; NaN for a new feature."""
    stray: np.ndarray
    colour: np.ndarray
    memory: np.ndarray
    """A running mean of the patch around each."""
    next_id: int


def _grey(rgb: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)


def _match(
    first: np.ndarray, second: np.ndarray, flow: np.ndarray, points: np.ndarray, memory: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Start from the dense flow, which copes with speed; where that fails, from rest, as it may miss small things."""
    moved, kept = klt.follow(first, second, points, points + values_at(flow, points))
    kept &= klt.likeness(klt.patches(second, moved), memory) > SAME_THING
    lost = np.flatnonzero(~kept)
    again, found = klt.follow(first, second, points[lost])
    found &= klt.likeness(klt.patches(second, again), memory[lost]) > (1 + SAME_THING) / 2
    moved[lost] = np.where(found[:, None], again, points[lost] + values_at(flow, points[lost]))
    kept[lost] = found
    return moved, kept


def _dragged(
    previous: np.ndarray, rgb: np.ndarray, before: np.ndarray, after: np.ndarray, back: np.ndarray
) -> np.ndarray:
    """Points that moved with a silhouette although their own pixels stayed with the background beside it."""

    def mismatch(then: np.ndarray, now: np.ndarray) -> np.ndarray:
        return np.abs(klt.around(previous, then, _AROUND) - klt.around(rgb, now, _AROUND)).sum(axis=(1, 2))

    came_from = transform(back, after)
    went_to = transform(np.linalg.inv(back), before)
    still = np.minimum(mismatch(came_from, after), mismatch(before, went_to))  # The object hides one of the two.
    return (np.hypot(*(came_from - before).T) > 0.7) & (still < 1.2 * mismatch(before, after))


def _seeds(grey: np.ndarray, taken: np.ndarray, departure: np.ndarray, rounds: int) -> np.ndarray:
    """`departure` says by how much each pixel's motion differs from the background's."""
    spacing = max(4, round((grey.size / CELLS) ** 0.5 * 0.75))
    around = np.ones((2 * RIM + 1,) * 2, np.uint8)
    # A corner on a silhouette is half background. It would follow the object while lying beside it.
    clear = cv2.erode(departure, around) + 0.3 >= 0.5 * cv2.dilate(departure, around)
    moving = clear & (departure > max(0.5, np.percentile(departure[::8, ::8], 85)))
    points = taken
    strength = klt.corner_strength(grey)
    for allowed, apart in ((clear, spacing), (moving, max(spacing // 2, 3))) * rounds:
        points = np.vstack([points, klt.peaks(strength, 2 * apart, allowed & klt.clear_of(points, grey.shape, apart))])
    return points[len(taken) :]


def advance(last: Sighting | None, beside: np.ndarray, rgb: np.ndarray, others: list[np.ndarray]) -> Sighting:
    """Follow the last sighting into a picture, start tracks where there is room, and find them in any other eye.

    `beside` is the last sighting's picture or, at the start of the shot, the next one.
    """
    grey = _grey(rgb)
    backward = dense_flow(grey, _grey(beside))
    grid = Box.of(grey.shape[::-1]).grid()
    step = max(min(grey.shape) // 20, 1)
    plane = dominant_plane(*(places[::step, ::step].reshape(-1, 2) for places in (grid, grid + backward)))
    departure = cv2.magnitude(*cv2.split(cv2.perspectiveTransform(grid, plane) - grid - backward))
    ids = np.empty(0, np.int64)
    points = np.empty((0, 2), np.float32)
    stray = np.empty(0)
    dragged = np.empty(0, bool)
    memory = klt.patches(grey, points)
    velocity = points
    if last:
        flow = dense_flow(_grey(beside), grey)
        before = last.points[:, :2]
        moved, kept = _match(_grey(beside), grey, flow, before, last.memory.astype(np.float32))
        velocity = transform(plane, moved) - before
        change, speed, last_speed = np.linalg.norm([velocity - last.velocity, velocity, last.velocity], axis=2)
        kept &= ~(change > JOLT + 2 * np.minimum(speed, last_speed))
        ids = last.ids[kept]
        points = moved[kept]
        before = before[kept]
        velocity = velocity[kept]
        dragged = _dragged(beside, rgb, before, points, plane)
        misses = values_at(backward, points[:, None] + _AROUND) - (before - points)[:, None]
        stray = np.linalg.norm(misses, axis=2).min(axis=1)
        memory = MEMORY * last.memory[kept] + (1 - MEMORY) * klt.patches(grey, points)
    seeds = _seeds(grey, points, departure, 1 if last else 4)
    first_id = last.next_id if last else 0
    points = np.vstack([points, seeds])
    there = points
    matched = np.ones(len(points), bool)
    for other in map(_grey, others):  # In two dimensions, since few rigs are perfectly aligned.
        there, matched = _match(grey, other, dense_flow(grey, other), points, klt.patches(grey, points))
    colour = np.vstack([values_at(cv2.blur(rgb, (5, 5)), points), np.zeros((1, 3), np.uint8)])
    return Sighting(
        np.concatenate([ids, first_id + np.arange(len(seeds))]),
        np.column_stack([points, there[:, 0] - points[:, 0]]).astype(np.float32),
        matched,
        np.concatenate([dragged, np.zeros(len(seeds), bool)]),
        np.vstack([velocity, np.full_like(seeds, np.nan)]).astype(np.float32),
        np.concatenate([stray, np.zeros(len(seeds))]).astype(np.float32),
        cv2.cvtColor(colour[None], cv2.COLOR_RGB2Lab)[0, :-1],
        np.rint(np.vstack([memory, klt.patches(grey, seeds)])).clip(-127, 127).astype(np.int8),
        first_id + len(seeds),
    )


def gather(sightings: Callable[[], Iterable[tuple[int, int, Sighting]]], count: int, scale: int) -> Tracks:
    """Join each (view, frame, sighting) into tracks, in pixels `scale` times as fine, and drop the short ones.

    Ids are below `count`. The sightings are read twice, so that nothing larger than the result is held.
    """
    start, length, dragged = np.zeros((3, 2 * count), np.int32)
    stray = np.zeros(2 * count, np.float32)
    colour = np.zeros((2 * count, 3), np.int32)
    disparity = np.full(2 * count, np.nan, np.float32)
    for view, frame, seen in sightings():
        ids = 2 * seen.ids + view
        start[ids[length[ids] == 0]] = frame
        stray[ids] = np.maximum(stray[ids], seen.stray)
        for total, part in ((length, 1), (dragged, seen.dragged), (colour, seen.colour)):
            total[ids] += part
        first = seen.matched & np.isnan(disparity[ids])
        disparity[ids[first]] = seen.points[first, 2]
    kept = (length >= SHORTEST) & (dragged < 0.4 * (length - 1))
    ends = np.cumsum(length * kept)
    points = np.empty((length[kept].sum(), 3), np.float32)
    for view, frame, seen in sightings():
        own = kept[2 * seen.ids + view]
        ids = 2 * seen.ids[own] + view
        found = seen.points[own]
        matched = seen.matched[own]
        # Where the other eye could not see a point, its track's last confirmed disparity stands in, or else its first.
        disparity[ids[matched]] = found[matched, 2]
        found[:, 2] = np.where(np.isnan(disparity[ids]), found[:, 2], disparity[ids])
        points[ends[ids] - length[ids] + frame - start[ids]] = scale * found + (scale - 1) / 2 * np.array((1, 1, 0))
    views = np.flatnonzero(kept) % 2
    length = length[kept]
    return Tracks.of(views, start[kept], length, points, colour[kept] / length[:, None], scale * stray[kept])
