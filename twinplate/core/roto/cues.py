"""What speaks for and against a pixel lying on the object. Each cue is in log odds, so that they add up."""

from __future__ import annotations

from functools import cached_property

import cv2
import maxflow
import numpy as np

from twinplate.core.geometry import Box, signed_distance
from twinplate.core.motion.flow import dense_flow

KEY, RIGID = 10, 25
"""How much the key counts where it matches, and how much more if it matches as a rigid whole."""
SMOOTHNESS = 6.0
SPEEDS = 32
"""Bins along each axis of a histogram of velocities."""


def _length(vectors: np.ndarray) -> np.ndarray:
    return cv2.magnitude(*cv2.split(vectors))


def _read(field: np.ndarray, places: np.ndarray) -> np.ndarray:
    return cv2.remap(field, places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def _affine(before: np.ndarray, after: np.ndarray, where: np.ndarray) -> np.ndarray:
    before, after = (places[::4, ::4][where[::4, ::4]] for places in (before, after))
    matrix = cv2.estimateAffine2D(before, after, method=cv2.LMEDS, maxIters=60)[0] if len(before) > 8 else None
    return (
        np.vstack([matrix, (0, 0, 1)]) if matrix is not None and 0.5 < np.linalg.det(matrix[:, :2]) < 2 else np.eye(3)
    )


class Step:
    """The motion between two 8-bit RGB pictures of one size."""

    def __init__(self, before: np.ndarray, after: np.ndarray) -> None:
        first, self.grey = (cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY) for picture in (before, after))
        self.grid = Box.of(first.shape[::-1]).grid()
        self.onward = dense_flow(first, self.grey, fine=True)
        self.origin = self.grid + dense_flow(self.grey, first, fine=True)
        self._round_trip = _length(self.origin - self.grid + self.carried(self.onward))
        self._change = cv2.blur(cv2.cvtColor(cv2.absdiff(self.carried(before), after), cv2.COLOR_RGB2GRAY), (3, 3))

    def carried(self, field: np.ndarray) -> np.ndarray:
        """A field of the first picture, in the second."""
        return _read(field, self.origin)

    @cached_property
    def trust(self) -> np.ndarray:
        """From 0 to 1: whether each pixel of the second picture was really seen in the first."""
        return np.exp(-0.5 * (self._round_trip / 1.5) ** 2 - self._change / np.float32(12))

    def back_map(self, where: np.ndarray) -> np.ndarray:
        """The affine map that takes these pixels of the second picture to the first."""
        return _affine(self.grid, self.origin, where & (self.trust > 0.3))

    def by_speed(self, shape: np.ndarray, habit: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
        """Whether each pixel moves as the `shape` in the first picture does, or as its surroundings do.

        Also returns the histogram of the shape's velocities. `habit` stands in for that while the object is hidden.
        """
        depth = signed_distance(shape)
        ends = self.grid + self.onward
        points, moved = (places[::6, ::6][depth[::6, ::6] < -4] for places in (self.grid, ends))
        plane = cv2.findHomography(points, moved, cv2.LMEDS, maxIters=100)[0] if len(points) > 20 else None
        plane = np.eye(3) if plane is None else plane

        def binned(start: np.ndarray, end: np.ndarray) -> np.ndarray:
            speed = 4 * np.arcsinh(end - cv2.perspectiveTransform(start, plane)) + SPEEDS / 2
            column, row = cv2.split(speed.clip(0, SPEEDS - 1).astype(np.int32))
            return row * SPEEDS + column

        def histogram(bins: np.ndarray) -> np.ndarray:
            shares = np.bincount(bins, minlength=SPEEDS**2).astype(np.float32) / max(len(bins), 1)
            return cv2.GaussianBlur(shares.reshape(SPEEDS, SPEEDS), (0, 0), 1.2).ravel() + 3e-4

        bins = binned(self.grid, ends)
        own = histogram(bins[depth > 1]) if habit is None else habit
        odds = np.log(own / histogram(bins[depth < -5])).clip(-3, 3)[binned(self.origin, self.grid)]
        return odds * (0.2 + np.exp(-((self._round_trip / 3) ** 2))), own


def by_key(grey: np.ndarray, key_grey: np.ndarray, key_depth: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """What the key itself says wherever the picture still looks like it, so that errors do not pile up.

    The key's picture and signed distance come roughly aligned. Also returns the affine map that aligns them better.
    """
    grid = Box.of(grey.shape[::-1]).grid()
    places = grid + dense_flow(grey, key_grey, fine=True)
    one = grey.astype(np.float32)
    other = _read(key_grey, places).astype(np.float32)
    depth = _read(key_depth, places)
    a, b, aa, bb, ab = (cv2.blur(x, (9, 9)) for x in (one, other, one * one, other * other, one * other))
    alike = ((2 * (ab - a * b) + 8) / (aa - a * a + bb - b * b + 8)).clip(0, 1) ** 2 * np.exp(-np.abs(a - b) / 25)
    if not (inside := depth > 1).any():
        return np.zeros_like(one), np.eye(3)
    better = _affine(grid, places, inside & (alike > 0.4))
    match = float(alike[inside].mean())
    rigidity = alike * np.exp(-_length(cv2.perspectiveTransform(grid, better) - places) / 2)
    own = key_depth > 0
    # Judged near each pixel as well as overall, since a rigid body may have limbs that are not.
    size = int(own.sum() ** 0.5 / 4) | 1
    total, share = (cv2.blur(cv2.blur(x.astype(np.float32), (size, size)), (size, size)) for x in (rigidity * own, own))
    rigidity = np.minimum(total / (share + 1e-3), rigidity[inside].mean())
    # The flow is least sure at the edge, where a rigid object's own outline is the better guide.
    return KEY * match * alike * np.tanh(depth / 1.5) + RIGID * rigidity**2 * np.tanh(key_depth / 2), better


def decided(odds: np.ndarray, rgb: np.ndarray) -> np.ndarray:
    """The shape that best agrees with the odds, with its outline on the picture's edges: a graph cut."""
    graph = maxflow.Graph[float](odds.size, 2 * odds.size)
    nodes = graph.add_grid_nodes(odds.shape)
    values = rgb.astype(np.float32)
    for axis in (0, 1):
        contrast = (values - np.roll(values, -1, axis)) ** 2 @ np.ones(3, np.float32)
        neighbour = np.zeros((3, 3))
        neighbour[2 - axis, 1 + axis] = 1
        ties = SMOOTHNESS * (0.1 + np.exp(-contrast / (2 * contrast.mean() + 1e-3)))
        graph.add_grid_edges(nodes, ties, neighbour, symmetric=True)
    graph.add_grid_tedges(nodes, np.maximum(-odds, 0), np.maximum(odds, 0))
    graph.maxflow()
    return graph.get_grid_segments(nodes)


def touching(shape: np.ndarray, anchor: np.ndarray) -> np.ndarray:
    """The pieces of a shape that reach an anchor."""
    count, pieces = cv2.connectedComponents(shape.view(np.uint8))
    return shape & (np.bincount(pieces[anchor], minlength=count) > 0)[pieces]
