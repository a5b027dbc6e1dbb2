"""Learning, while a shot plays, what an object looks like against its surroundings.

A small network is trained on the key's own pixels, and then a little on every frame. Nothing is learnt beforehand.
"""

from __future__ import annotations

from itertools import pairwise

import cv2
import numpy as np

HIDDEN = (32, 16)
BATCH = 512
JITTER = np.float32(0.1)
"""Noise on the samples, so that the network still knows the object when the light has changed a little."""
PLACE, CONTEXT = 1.0, 0.6
"""How loudly a pixel's place and its wider surroundings speak, beside its own colour."""

Network = list[np.ndarray]
"""Each layer's weights, with its biases as a last row."""


def features(rgb: np.ndarray, rough_shape: np.ndarray) -> np.ndarray:
    """(height, width, n): colour, its surroundings and its texture, and the place within the object's rough shape."""
    lab = (cv2.cvtColor(rgb, cv2.COLOR_RGB2LAB).astype(np.float32) - 128) / np.array((48, 12, 12), np.float32)
    near, far = (cv2.blur(cv2.blur(lab, (size, size)), (size, size)) for size in (3, 9))
    texture = np.log(cv2.blur(np.abs(lab - near)[..., 0], (5, 5)) + 0.02) + 2.5
    moments = cv2.moments(rough_shape.view(np.uint8))
    area = max(moments["m00"], 1)
    y, x = np.indices(rough_shape.shape, np.float32)
    place = [PLACE * np.tanh((axis - moments[m] / area) / (2 * area**0.5)) for axis, m in ((x, "m10"), (y, "m01"))]
    return cv2.merge([lab, near, CONTEXT * far, texture, *place])


def examples(described: np.ndarray, on: np.ndarray, off: np.ndarray, count: int, seed: int) -> np.ndarray:
    """Rows of features and then 1 or 0, drawn from the pixels that are known to lie on the object and off it."""
    rng = np.random.default_rng(seed)
    flat = described.reshape(-1, described.shape[2])
    rows = [np.empty((0, flat.shape[1] + 1), np.float32)]
    for label, where, share in ((1, on, count // 3), (0, off, count - count // 3)):
        if where.any():
            chosen = flat[rng.choice(np.flatnonzero(where), share)]
            rows.append(np.column_stack([chosen, np.full(share, label, np.float32)]))
    return np.vstack(rows)


def _activations(network: Network, inputs: np.ndarray) -> list[np.ndarray]:
    values = [inputs]
    for layer in network:
        sums = values[-1] @ layer[:-1]
        sums += layer[-1]
        values.append(sums if layer is network[-1] else np.maximum(sums, 0, out=sums))
    return values


def odds(network: Network, described: np.ndarray) -> np.ndarray:
    """The log of the odds that each pixel lies on the object."""
    return _activations(network, described.reshape(-1, described.shape[2]))[-1].reshape(described.shape[:2])


def retrained(network: Network, lessons: np.ndarray, steps: int = 25, rate: float = 0.004) -> Network:
    """By Adam's rule, on random batches of `examples`."""
    rng = np.random.default_rng(len(lessons))
    network = [layer.copy() for layer in network]
    means, powers = ([np.zeros_like(layer) for layer in network] for _ in range(2))
    for step in range(1, steps + 1):
        batch = lessons[rng.integers(len(lessons), size=BATCH)]
        values = _activations(network, batch[:, :-1] + JITTER * rng.standard_normal(batch[:, :-1].shape, np.float32))
        error = (0.5 + 0.5 * np.tanh(values[-1] / 2) - batch[:, -1:]) / BATCH
        for layer, inputs, mean, power in reversed(list(zip(network, values, means, powers, strict=False))):
            slope = np.vstack([inputs.T @ error, error.sum(axis=0)])
            error = (error @ layer[:-1].T) * (inputs > 0)
            mean += 0.1 * (slope - mean)
            power += 0.01 * (slope**2 - power)
            layer -= rate * (1 - step / (steps + 1)) * mean / (np.sqrt(power / (1 - 0.99**step)) + 1e-6)
    return network


def trained(lessons: np.ndarray, steps: int = 400) -> Network:
    rng = np.random.default_rng(0)
    sizes = (lessons.shape[1] - 1, *HIDDEN, 1)
    blank = [rng.normal(0, (0.5 / rows) ** 0.5, (rows + 1, columns)) for rows, columns in pairwise(sizes)]
    return retrained([layer.astype(np.float32) for layer in blank], lessons, steps, 0.02)
