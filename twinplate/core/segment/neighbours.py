"""Which pairs of tracks are compared at all. Each track meets a few dozen others, so the graph is sparse."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from twinplate.core.motion.tracks import Tracks


class NeighbourSearch(NamedTuple):
    every: int = 3
    """Frames between searches. Every track that the tracker keeps lives through at least one."""
    rings: tuple[tuple[int, int], ...] = ((1, 9), (4, 4), (16, 3))
    """Among one in so many of the tracks, the so many nearest. The wider rings reach across whatever lies between."""
    few_tracks: int = 1000
    """A picture with fewer can afford new far neighbours in every frame."""
    rotation: float = 0.309
    """The share by which their choice then moves on each frame. It is half the golden section, so it seldom repeats."""
    in_other_eye: int = 2
    """The nearest tracks there that each is tied to, since the eyes seldom pick the very same corner."""
    gaps: tuple[int, ...] = (5, 9, 14, 20, 28)
    """The lengths of occlusion, in frames, across which an ended track looks for one that continues it."""
    slowest: float = 1 / 20
    """In track spacings a frame. Slower tracks are background, which needs no such help."""
    place_scale: float = 3
    """In track spacings. This and the next four are each about as much as the tracks of one object differ."""
    frame_scale: float = 3
    direction_weight: float = 3
    """Per radian."""
    speed_weight: float = 2
    """Per factor of e."""
    colour_scale: float = 15
    """In CIELAB units."""
    lab_weights: tuple[float, float, float] = (0.4, 1, 1)
    """Lightness counts less, since shading changes it."""
    continuations: int = 2
    """For each ended track and each gap. The best one alone is too often chance."""
    farthest: float = 2.5
    """In those scales. Beyond it a tie would be too weak to matter."""
    slack: float = 0.5
    """The search may miss the nearest by this share, which makes it quicker."""


TUNING = NeighbourSearch()

_OTHER_VIEW = 100
"""Farther than any search reaches."""


def nearest(among: np.ndarray, places: np.ndarray, count: int) -> np.ndarray:
    """(places, count): for each place, the indices of the nearest few, or of all if there are fewer."""
    ranks = range(1, min(count, len(among)) + 1)
    _, indices = KDTree(among).query(places, ranks)
    return indices


def _distinct(found: list[tuple[np.ndarray, np.ndarray]], count: int) -> np.ndarray:
    """From tracks and the rows of tracks that they met, each unordered pair once, as (N, 2)."""
    codes = [np.empty(0, np.int64)]
    for tracks, met in found:
        own = tracks[:, None]
        code = np.minimum(own, met) * count + np.maximum(own, met)
        codes.append(code[own != met])
    ordered = np.sort(np.concatenate(codes))
    unique = ordered[np.diff(ordered, prepend=-1) > 0]
    return np.column_stack(np.divmod(unique, count)).astype(np.int32)


def _searched_pictures(tracks: Tracks) -> dict[tuple[int, int], np.ndarray]:
    too_short_to_wait = tracks.length[tracks.owner] < TUNING.every
    return tracks.pictures((tracks.frame % TUNING.every == 0) | too_short_to_wait)


def in_one_eye(tracks: Tracks) -> np.ndarray:
    """(N, 2) pairs of tracks that come near each other."""
    lots = np.random.default_rng(0).random(len(tracks))
    found = []
    for (_, frame), points in _searched_pictures(tracks).items():
        places = tracks.xy[points]
        owners = tracks.owner[points]
        rotation = TUNING.rotation * frame if len(points) < TUNING.few_tracks else 0
        drawn = (lots[owners] + rotation) % 1
        for one_in, count in TUNING.rings:
            among = np.flatnonzero(drawn < 1 / one_in)
            if len(among):
                met = among[nearest(places[among], places, count)]
                found.append((owners, owners[met]))
    return _distinct(found, len(tracks))


def across_eyes(tracks: Tracks) -> np.ndarray:
    """(N, 2) pairs of a track and those nearest to where the other eye sees it."""
    pictures = _searched_pictures(tracks)
    found = []
    for (view, frame), points in pictures.items():
        if (others := pictures.get((1 - view, frame))) is not None:
            x, y, disparity = tracks.points[points].T
            met = others[nearest(tracks.xy[others], np.column_stack([x + disparity, y]), TUNING.in_other_eye)]
            found.append((tracks.owner[points], tracks.owner[met]))
    return _distinct(found, len(tracks))


def _spacing(tracks: Tracks) -> float:
    """The usual pixels between neighbouring tracks."""
    per_picture = len(tracks.points) / len(tracks.pictures())
    area = np.ptp(tracks.xy, axis=0).prod()
    return float(np.sqrt(area / per_picture)) + 1e-3


def _stabilised(tracks: Tracks, velocity: np.ndarray) -> np.ndarray:
    """Each point's place, less how far the camera has shifted by then."""
    camera_steps = tracks.xy - tracks.xy[tracks.neighbour(-1)] - velocity
    first_frame = tracks.frame.min()
    shifts = np.zeros((2, np.ptp(tracks.frame) + 1, 2))
    for (view, frame), points in tracks.pictures(tracks.age > 0).items():
        shifts[view, frame - first_frame] = np.median(camera_steps[points], axis=0)
    return tracks.xy - shifts.cumsum(axis=1)[tracks.view[tracks.owner], tracks.frame - first_frame]


def across_gaps(tracks: Tracks, velocity: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(N, 2) pairs of a moving track and a later one that carries on where it was heading, and how well, from 0 to 1.

    `velocity` is (points, 2) pixels a frame against the background.
    """
    spacing = _spacing(tracks)
    places = _stabilised(tracks, velocity)
    heading = np.add.reduceat(velocity, tracks.first_point) / tracks.length[:, None]
    speed = np.hypot(*heading.T)
    moving = np.flatnonzero(speed > TUNING.slowest * spacing)
    if not len(moving):
        return np.empty((0, 2), np.int32), np.empty(0)
    direction = TUNING.direction_weight * heading / (speed[:, None] + 1e-9)
    log_speed = TUNING.speed_weight * np.log(speed + 1e-9)
    colour = tracks.colour * TUNING.lab_weights / TUNING.colour_scale
    traits = np.column_stack([direction, log_speed, colour, _OTHER_VIEW * tracks.view])[moving]

    def described(xy: np.ndarray, frames: np.ndarray) -> np.ndarray:
        return np.column_stack([xy / (TUNING.place_scale * spacing), frames / TUNING.frame_scale, traits])

    first = tracks.first_point[moving]
    last = tracks.last_point[moving]
    starts = KDTree(described(places[first], tracks.frame[first]))
    pairs = []
    fits = []
    for gap in TUNING.gaps:
        expected = described(places[last] + gap * heading[moving], tracks.frame[last] + gap)
        distance, later = starts.query(
            expected, k=TUNING.continuations, eps=TUNING.slack, distance_upper_bound=TUNING.farthest
        )
        ended, rank = np.nonzero(np.isfinite(distance))
        pairs.append(moving[np.column_stack([ended, later[ended, rank]])])
        fits.append(np.exp(-(distance[ended, rank] ** 2) / 2))
    return np.vstack(pairs), np.concatenate(fits)
