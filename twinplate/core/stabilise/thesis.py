"""The stabiliser of the thesis (appendix A): a dominant vector for each frame and scan line, and an adaptive filter."""

from collections.abc import Iterable
from typing import NamedTuple

import cv2
import numpy as np

from twinplate.core.geometry import Box, Size, translation
from twinplate.core.motion.camera import dominant_motion
from twinplate.core.motion.flow import dense_flow
from twinplate.core.stabilise.logos import edge_strength
from twinplate.core.stabilise.settings import Stabilisation
from twinplate.core.stabilise.steps import by_scan_line
from twinplate.core.stabilise.warps import KNOTS, Corrections


class ThesisStabiliser(NamedTuple):
    block: int = 8
    """Pixels on the side of a block that has one vector."""
    least_texture: float = 3.0
    """The least mean gradient of a block, in 8-bit levels a pixel. A flatter one's vector is a guess."""
    slices: int = 15
    """A.2.3: the horizontal bands that each have a dominant vector."""
    slice_height: float = 1.5
    """In gaps between slices, so that they overlap."""
    slice_iterations: int = 2
    """One more than for a whole frame, since a slice's layer starts farther from the truth."""
    least_slice_share: float = 0.5
    """A slice with less than this share of the mean slice's layer is mostly foreground, and is left out."""
    slice_spread: float = 3
    """A.14's sigma, in gaps between slices."""
    alpha: float = 0.9
    """How much of the intended motion is remembered each frame."""
    alphas_after_change: tuple[float, ...] = (0.7, 0.5, 0.7)
    """Less is remembered just after a pan starts or stops, so that the picture does not lag."""
    k1: float = 0.5
    """A.9 and A.10: in a pan, the mean change of the vectors is below this share of their mean."""
    k2: float = 3
    """A.9 and A.10: and that mean is over so many pixels."""
    samples: int = 7
    """The frames over which both are measured."""
    crop_to_drift: int = 3
    """The crop limit over the drift limit. The usual 15 % gives the thesis's 5 %."""
    wobble_to_drift: float = 0.5
    """The limit of wobble over that of drift. Both, on both sides, then just fit the crop."""
    wobble_memory: float = 0.9
    """Of the difference between scan lines, so much is remembered each frame. A zoom would pile it up without end."""


TUNING = ThesisStabiliser()


def block_motion(grey: np.ndarray, previous: np.ndarray) -> np.ndarray:
    """(rows, columns, 3): each block's backward vector in pixels, and 1 if it has the texture to bear that out."""
    size = [max(side // TUNING.block, 1) for side in grey.shape[::-1]]
    per_pixel = cv2.merge([dense_flow(grey, previous), edge_strength(grey)])
    vectors, texture = split_blocks(cv2.resize(per_pixel, size, interpolation=cv2.INTER_AREA))
    return np.dstack([vectors, texture > TUNING.least_texture])


def split_blocks(blocks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The (rows, columns, 2) vectors and the (rows, columns) texture of a block motion."""
    return blocks[..., :2], blocks[..., 2]


def _dominant(blocks: np.ndarray, layer: np.ndarray, iterations: int) -> tuple[np.ndarray, np.ndarray]:
    """The dominant vector and new layer of a frame or a slice, with the spatial prior about its own centre."""
    size = layer.shape[::-1]
    positions = (2 * Box.of(size).grid() + 1) / size - 1
    vectors, textured = split_blocks(blocks)
    vector, new_layer = dominant_motion(
        vectors.reshape(-1, 2), positions.reshape(-1, 2), layer.ravel(), iterations, textured.ravel()
    )
    return vector * textured.any(), new_layer.reshape(layer.shape)


def _slice_vectors(blocks: np.ndarray, frame_layer: np.ndarray, layers: dict[int, np.ndarray]) -> np.ndarray:
    """A.2.3: (KNOTS, 2) vectors. Each slice's layer is kept in `layers` for the next frame."""
    height = len(blocks)
    centres = (np.arange(TUNING.slices) + 0.5) / TUNING.slices
    half_slice = TUNING.slice_height / 2 / TUNING.slices
    vectors = np.empty((TUNING.slices, 2))
    supports = np.empty(TUNING.slices)
    for index, centre in enumerate(centres):
        top = max(int(height * (centre - half_slice)), 0)
        bottom = int(height * (centre + half_slice)) + 1
        start = (layers.get(index, 1) + frame_layer[top:bottom]) / 2
        vectors[index], layers[index] = _dominant(blocks[top:bottom], start, TUNING.slice_iterations)
        supports[index] = layers[index].sum()
    shares = supports / (supports.sum() + 1e-9)
    shares[shares < TUNING.least_slice_share / TUNING.slices] = 0
    return by_scan_line(centres, vectors, shares, TUNING.slice_spread / TUNING.slices)


def dominant_vectors(fields: Iterable[np.ndarray], *, slices: bool) -> np.ndarray:
    """(frames, KNOTS, 2) pixels, for the block motion of each frame of a scene."""
    layer = None
    slice_layers = dict[int, np.ndarray]()
    found = []
    for blocks in fields:
        if layer is None:
            layer = np.ones(blocks.shape[:2])
        vector, layer = _dominant(blocks, layer, iterations=1)
        found.append(_slice_vectors(blocks, layer, slice_layers) if slices else np.tile(vector, (KNOTS, 1)))
    return np.array(found)


def _is_correlated(vectors: np.ndarray) -> bool:
    """A.9 and A.10: whether the camera pans."""
    intended = abs(vectors.mean())
    unwanted = np.abs(np.diff(vectors)).sum() / max(len(vectors) - 1, 1)
    return unwanted < TUNING.k1 * intended and intended > TUNING.k2


def jitter(vectors: np.ndarray, limit: float) -> np.ndarray:
    """A.6 to A.13, along one axis: each frame's unwanted displacement, which never passes the limit. All in pixels."""
    # The filter looks one frame ahead.
    panning = [_is_correlated(vectors[: t + 2][-TUNING.samples :]) for t in range(len(vectors))]
    result = np.zeros(len(vectors))
    intended = 0.0
    coming_alphas = list[float]()
    for t in range(1, len(vectors)):
        has_changed = panning[t - 1] not in panning[t : t + 2]
        if has_changed and not coming_alphas:
            coming_alphas = list(TUNING.alphas_after_change)
        alpha = coming_alphas.pop(0) if coming_alphas else TUNING.alpha
        intended = alpha * intended + (1 - alpha) * vectors[t - 1 : t + 2].mean()
        displacement = result[t - 1] + vectors[t]
        result[t] = np.clip(displacement - intended, -limit, limit)
        intended = displacement - result[t]  # Drift past the limit becomes intended.
    return result


def corrections(vectors: np.ndarray, size: Size, settings: Stabilisation) -> Corrections:
    """For one scene, from its (frames, KNOTS, 2) dominant vectors, in pixels of a picture of this size."""
    middle = vectors[:, KNOTS // 2 - 1 : KNOTS // 2 + 1].mean(axis=1)
    middle[0] = 0
    drift_limit = np.multiply(size, settings.crop / (100 * TUNING.crop_to_drift))
    shifts = -np.column_stack([jitter(along, limit) for along, limit in zip(middle.T, drift_limit, strict=True)])
    wobble_limit = TUNING.wobble_to_drift * drift_limit
    wobbles = np.zeros_like(vectors)
    for t in range(1, len(vectors)):
        wobble = TUNING.wobble_memory * wobbles[t - 1] - vectors[t] + middle[t]
        wobbles[t] = wobble.clip(-wobble_limit, wobble_limit)
    border = (np.abs(shifts[:, None] + wobbles) / size).max()
    zoom = 1 - 2 * border if settings.borders == "crop" else 1
    centre = (np.array(size) - 1) / 2
    cropping = translation(*centre) @ np.diag([zoom, zoom, 1]) @ translation(*-centre)
    return Corrections(np.array([translation(*shift) @ cropping for shift in shifts]), wobbles)
