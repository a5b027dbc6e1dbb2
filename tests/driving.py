"""Tracks from a car's camera: strong perspective, other cars, noise, and tracks that start and end."""

import cv2
import numpy as np

WIDTH, HEIGHT, FOCAL = 1242, 375, 720


def _moved(points, centre, heading, speed, turn, frames):
    """(frames, N, 3): points of a body that drives along an arc."""
    path = []
    for _ in range(frames):
        rotation = cv2.Rodrigues(np.array([0, heading, 0.0]))[0]
        path.append(points @ rotation.T + centre)
        centre, heading = centre + speed * rotation[:, 2], heading + turn
    return np.array(path)


def driving(seed, motions, frames=15):
    """(tracks, frames, 2) with NaN where a track is absent, and each track's true motion; 0 is the street."""
    rng = np.random.default_rng(seed)
    count = int(rng.integers(500, 1400))
    street = np.column_stack([rng.choice([-1, 1], count) * rng.uniform(7, 14, count), rng.uniform(-6, 1.6, count)])
    street[: count // 5] = np.column_stack([rng.uniform(-7, 7, count // 5), np.full(count // 5, 1.6)])
    bodies = [np.tile(np.column_stack([street, 8 + rng.exponential(25, count)]), (frames, 1, 1))]
    speed = rng.uniform(0.2, 0.9)
    for lane in rng.permutation([-6, -3, 0.3, 3.2])[: motions - 1]:
        shell = rng.uniform(-1, 1, (int(rng.integers(25, 110)), 3))
        shell = shell / np.abs(shell).max(axis=1, keepdims=True) * (0.9, 0.7, 2)
        heading = rng.choice([0, 0, np.pi, -np.sign(lane) * 1.2]) + rng.normal(0, 0.05)
        start = np.array([lane, 0.9, rng.uniform(12, 22) + 14 * (abs(heading) > 1) * (speed + 0.3)])
        bodies.append(_moved(shell, start, heading, rng.uniform(0.35, 1), rng.normal(0, 0.015), frames))
    axes = _moved(np.vstack([np.zeros(3), np.eye(3)]), np.zeros(3), 0, speed, rng.normal(0, 0.008), frames)
    seen = (np.concatenate(bodies, axis=1) - axes[:, :1]) @ (axes[:, 1:] - axes[:, :1]).swapaxes(1, 2)
    xy = FOCAL * seen[..., :2] / seen[..., 2:] + (WIDTH / 2, HEIGHT / 2) + rng.normal(0, 0.8, (frames, 1, 2))
    xy += rng.normal(0, 0.12, xy.shape).cumsum(axis=0) + rng.normal(0, 0.15, xy.shape)
    labels = np.repeat(np.arange(motions), [body.shape[1] for body in bodies])
    first, time = rng.integers(-frames, frames - 5, len(labels)), np.arange(frames)[:, None]
    alive = (time >= first) & (time < np.maximum(first, 0) + rng.integers(5, 2 * frames, len(labels)))
    alive &= (seen[..., 2] > 2) & ((xy > 0) & (xy < (WIDTH, HEIGHT))).all(axis=2)
    kept = alive.sum(axis=0) >= 5
    return np.where(alive[..., None], xy, np.nan).swapaxes(0, 1)[kept], np.unique(labels[kept], return_inverse=True)[1]
