"""What speaks for and against a pixel lying on the object. Each cue is in log odds, so that they add up.

Distances are in pixels of a crop, and a shape's depth is the signed distance from its edge: positive within it.
"""

from functools import cached_property
from typing import NamedTuple

import cv2
import maxflow
import numpy as np

from twinplate.core.geometry import Box, signed_distance
from twinplate.core.motion.flow import dense_flow
from twinplate.core.roto.appearance import smoothed
from twinplate.core.roto.crops import Crop


class MaskCues(NamedTuple):
    round_trip: float = 1.5
    """Pixels by which the flow there and back may miss, as a Gaussian's sigma, for a pixel to have been seen before."""
    change: float = 12
    """8-bit levels by which it may have changed before that trust falls to 1 / e."""
    affine_trust: float = 0.3
    """Pixels that are trusted less are left out of the object's affine motion."""
    affine_step: int = 4
    """That is fitted to pixels so far apart, since neighbours share their flow."""
    affine_trials: int = 60
    """Random samples: enough where most pixels agree."""
    fewest_for_affine: int = 9
    """With fewer, a median of misses means little."""
    area_changes: tuple[float, float] = (0.5, 2)
    """A map that scales areas by less or more than this is a failed fit."""

    plane_step: int = 6
    """The background's homography is fitted to pixels so far apart."""
    plane_clearance: float = 4
    """And so far outside the shape, since the flow smears over its edge."""
    plane_trials: int = 100
    """More than for an affine map, since each takes a point more."""
    fewest_for_plane: int = 21
    """With fewer, the background is taken to rest."""
    velocity_bins: int = 32
    """Along each axis of a histogram of velocities."""
    bins_per_unit: float = 4
    """Of the arcsinh of pixels a frame, so that slow motion is told apart finely, and fast motion coarsely."""
    histogram_blur: float = 1.2
    """In bins, since an object's velocity changes from frame to frame."""
    histogram_floor: float = 3e-4
    """The share added to every bin, so that a velocity that neither side has is no evidence."""
    object_depth: float = 1
    """Pixels deeper than this are the object's own, and not mixed with its background."""
    background_clearance: float = 5
    """The background's velocities are taken so far outside it."""
    surest_motion: float = 3
    """In log odds, so that a shadow that moves along can be outvoted."""
    motion_round_trip: float = 3
    """Pixels of miss at which the cue falls to 1 / e. A rough velocity still tells."""
    least_motion_weight: float = 0.2
    """What is left of it where the flow has failed, as it does on quick limbs."""

    key_weight: float = 10
    """How much the key counts where it matches: enough to undo drift."""
    rigid_weight: float = 25
    """And how much more if it matches as a rigid whole, when its outline is simply right."""
    key_softness: float = 1.5
    """Pixels over which the cue changes sign at the key's edge, as the flow is that unsure."""
    rigid_softness: float = 2
    """The same for the rigid outline."""
    match_window: int = 9
    """Pixels on the side of the patches that are compared with the key's."""
    match_noise: float = 8
    """Squared levels added to both sides of their correlation, so that flat patches match."""
    match_brightness: float = 25
    """Levels by which their means may differ before the match falls to 1 / e."""
    least_match: float = 0.4
    """Pixels that match worse are left out of the key's alignment."""
    rigid_tolerance: float = 2
    """Pixels by which the flow may depart from that alignment before rigidity falls to 1 / e."""
    rigid_window: float = 1 / 4
    """Of the object's size. Rigidity is judged locally too, since a rigid body may have limbs that are not."""

    least_size: float = 5
    """Pixels, so that a speck still has room to move."""
    least_own: float = 0.15
    """The share of a histogram's bin that is left to an object, however common that is in its background."""

    smoothness: float = 6.0
    """In log odds: what a pixel of outline costs where the picture has no edge."""
    on_an_edge: float = 0.1
    """The share of that which it costs even on an edge, so that outlines stay short."""


TUNING = MaskCues()


def _length(vectors: np.ndarray) -> np.ndarray:
    return cv2.magnitude(*cv2.split(vectors))


def read(field: np.ndarray, places: np.ndarray) -> np.ndarray:
    return cv2.remap(field, places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def _sampled(field: np.ndarray, where: np.ndarray, step: int) -> np.ndarray:
    return field[::step, ::step][where[::step, ::step]]


def affine(before: np.ndarray, after: np.ndarray, where: np.ndarray) -> np.ndarray:
    before = _sampled(before, where, TUNING.affine_step)
    after = _sampled(after, where, TUNING.affine_step)
    if len(before) < TUNING.fewest_for_affine:
        return np.eye(3)
    matrix, _ = cv2.estimateAffine2D(before, after, method=cv2.LMEDS, maxIters=TUNING.affine_trials)
    least, most = TUNING.area_changes
    if matrix is None or not least < np.linalg.det(matrix[:, :-1]) < most:
        return np.eye(3)
    return np.vstack([matrix, (0, 0, 1)])


def homography(before: np.ndarray, after: np.ndarray, where: np.ndarray) -> np.ndarray:
    before = _sampled(before, where, TUNING.plane_step)
    after = _sampled(after, where, TUNING.plane_step)
    if len(before) < TUNING.fewest_for_plane:
        return np.eye(3)
    plane, _ = cv2.findHomography(before, after, cv2.LMEDS, maxIters=TUNING.plane_trials)
    return np.eye(3) if plane is None else plane


def _velocity_bins(start: np.ndarray, end: np.ndarray, background: np.ndarray) -> np.ndarray:
    """Each pixel's place in a flattened histogram of velocities against the background's plane."""
    bins = TUNING.velocity_bins
    velocity = end - cv2.perspectiveTransform(start, background)
    place = TUNING.bins_per_unit * np.arcsinh(velocity) + bins / 2
    column, row = cv2.split(place.clip(0, bins - 1).astype(np.int32))
    return row * bins + column


def _histogram(binned: np.ndarray) -> np.ndarray:
    bins = TUNING.velocity_bins
    shares = np.bincount(binned, minlength=bins**2).astype(np.float32) / max(len(binned), 1)
    return cv2.GaussianBlur(shares.reshape(bins, bins), (0, 0), TUNING.histogram_blur).ravel() + TUNING.histogram_floor


class TwoWayFlow:
    """The motion between two 8-bit RGB pictures of one size."""

    def __init__(self, before: np.ndarray, after: np.ndarray) -> None:
        first = cv2.cvtColor(before, cv2.COLOR_RGB2GRAY)
        second = cv2.cvtColor(after, cv2.COLOR_RGB2GRAY)
        self.grid = Box.of(first.shape[::-1]).grid()
        self.forward = dense_flow(first, second, fine=True)
        self.origin = self.grid + dense_flow(second, first, fine=True)
        """Where each pixel of the second picture was in the first."""
        self._round_trip = _length(self.origin - self.grid + self.carried(self.forward))
        change = cv2.absdiff(self.carried(before), after)
        self._change = cv2.blur(cv2.cvtColor(change, cv2.COLOR_RGB2GRAY), (3, 3))

    def carried(self, field: np.ndarray) -> np.ndarray:
        """A field of the first picture, in the second."""
        return read(field, self.origin)

    @cached_property
    def trust(self) -> np.ndarray:
        """From 0 to 1: whether each pixel of the second picture was really seen in the first."""
        return np.exp(-0.5 * (self._round_trip / TUNING.round_trip) ** 2 - self._change / np.float32(TUNING.change))

    def back_map(self, where: np.ndarray) -> np.ndarray:
        """The 3x3 affine map that takes these pixels of the second picture to the first."""
        return affine(self.grid, self.origin, where & (self.trust > TUNING.affine_trust))

    def velocities(self, last_crop: Crop, crop: Crop) -> np.ndarray:
        """(height, width, 2): how far each pixel has come in the frame, given the crops that the pictures are."""
        origin = cv2.perspectiveTransform(self.origin, last_crop.to_frame)
        return cv2.perspectiveTransform(self.grid, crop.to_frame) - origin

    def by_motion(self, shape: np.ndarray) -> np.ndarray:
        """Whether each pixel moves as the boolean `shape` in the first picture does, or as its surroundings do."""
        depth = signed_distance(shape)
        ends = self.grid + self.forward
        background = homography(self.grid, ends, depth < -TUNING.plane_clearance)
        in_first = _velocity_bins(self.grid, ends, background)
        velocities = _histogram(in_first[depth > TUNING.object_depth])
        surroundings = _histogram(in_first[depth < -TUNING.background_clearance])
        odds = np.log(velocities / surroundings).clip(-TUNING.surest_motion, TUNING.surest_motion)
        weight = TUNING.least_motion_weight + np.exp(-((self._round_trip / TUNING.motion_round_trip) ** 2))
        return odds[_velocity_bins(self.origin, self.grid, background)] * weight


def _local_match(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """From 0 to 1: how alike two aligned float pictures are around each pixel, in the manner of SSIM."""
    window = (TUNING.match_window, TUNING.match_window)
    a, b, aa, bb, ab = (cv2.blur(x, window) for x in (one, other, one * one, other * other, one * other))
    covariance = ab - a * b
    variances = aa - a * a + bb - b * b
    structure = (2 * covariance + TUNING.match_noise) / (variances + TUNING.match_noise)
    return structure.clip(0, 1) ** 2 * np.exp(-np.abs(a - b) / TUNING.match_brightness)


def _local_mean(values: np.ndarray, shape: np.ndarray) -> np.ndarray:
    """Over the part of a shape that is near each pixel."""
    size = int(TUNING.rigid_window * shape.sum() ** 0.5) | 1
    weight = shape.astype(np.float32)
    return smoothed(values * weight, size) / (smoothed(weight, size) + 1e-3)


def by_key(grey: np.ndarray, key_grey: np.ndarray, key_depth: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """What the key itself says wherever the picture still looks like it, so that errors do not pile up.

    The key's 8-bit picture and its depth come roughly aligned. Also returns the 3x3 map that aligns them better.
    """
    grid = Box.of(grey.shape[::-1]).grid()
    places = grid + dense_flow(grey, key_grey, fine=True)
    depth = read(key_depth, places)
    inside = depth > TUNING.object_depth
    if not inside.any():
        return np.zeros(grey.shape, np.float32), np.eye(3)
    match = _local_match(grey.astype(np.float32), read(key_grey, places).astype(np.float32))
    by_flow = TUNING.key_weight * float(match[inside].mean()) * match * np.tanh(depth / TUNING.key_softness)
    alignment = affine(grid, places, inside & (match > TUNING.least_match))
    departure = _length(cv2.perspectiveTransform(grid, alignment) - places)
    rigidity = match * np.exp(-departure / TUNING.rigid_tolerance)
    rigidity = np.minimum(_local_mean(rigidity, key_depth > 0), rigidity[inside].mean())
    # The flow is least sure at the edge, where a rigid object's own outline is the better guide.
    by_outline = TUNING.rigid_weight * rigidity**2 * np.tanh(key_depth / TUNING.rigid_softness)
    return by_flow + by_outline, alignment


def sizes_outside(shape: np.ndarray, size: float) -> np.ndarray:
    """How far each pixel lies outside a boolean shape, in units of a size in pixels."""
    return np.maximum(-signed_distance(shape), 0) / np.float32(max(size, TUNING.least_size))


def own_shares(believed: np.ndarray, background: np.ndarray, background_share: float) -> np.ndarray:
    """An object's histogram, from that of a shape of which up to some share is really background. Each adds up to 1."""
    own = np.maximum(believed - background_share * background, TUNING.least_own * believed)
    return own / (own.sum() + 1e-6)


def graph_cut(odds: np.ndarray, rgb: np.ndarray) -> np.ndarray:
    """The boolean shape that best agrees with (height, width) log odds, with its outline on the picture's edges."""
    graph = maxflow.Graph[float](odds.size, 2 * odds.size)
    nodes = graph.add_grid_nodes(odds.shape)
    values = rgb.astype(np.float32)
    below = np.array([(0, 0, 0), (0, 0, 0), (0, 1, 0)])
    for axis, neighbour in enumerate((below, below.T)):
        contrast = (values - np.roll(values, -1, axis)) ** 2 @ np.ones(3, np.float32)
        flatness = np.exp(-contrast / (2 * contrast.mean() + 1e-3))
        graph.add_grid_edges(nodes, TUNING.smoothness * (TUNING.on_an_edge + flatness), neighbour, symmetric=True)
    graph.add_grid_tedges(nodes, np.maximum(-odds, 0), np.maximum(odds, 0))
    graph.maxflow()
    return graph.get_grid_segments(nodes)


def pieces_of(shape: np.ndarray, gap: float) -> tuple[np.ndarray, np.ndarray]:
    """Each pixel's piece by number, 0 off the shape, and each one's area. Parts within twice `gap` are one piece."""
    joined = signed_distance(shape) > -gap if gap else shape
    count, pieces = cv2.connectedComponents(joined.view(np.uint8))
    return pieces * shape, np.bincount(pieces[shape], minlength=count)


def touching(shape: np.ndarray, anchor: np.ndarray) -> np.ndarray:
    """The pieces of a boolean shape that reach another."""
    count, pieces = cv2.connectedComponents(shape.view(np.uint8))
    anchored = np.bincount(pieces[anchor], minlength=count) > 0
    return shape & anchored[pieces]
