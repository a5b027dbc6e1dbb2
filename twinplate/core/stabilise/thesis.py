"""The stabiliser of the thesis (appendix A): a dominant vector for each frame and scan line, and an adaptive filter."""

from __future__ import annotations

from collections.abc import Iterable

import cv2
import numpy as np

from twinplate.core.geometry import Box, Size, translation
from twinplate.core.motion.camera import dominant_motion
from twinplate.core.motion.flow import dense_flow
from twinplate.core.stabilise.settings import Stabilisation
from twinplate.core.stabilise.steps import by_scan_line
from twinplate.core.stabilise.warps import KNOTS, Corrections

BLOCK = 8
TEXTURED = 3.0
"""The least mean gradient of a block, in 8-bit levels a pixel."""
SLICES = 15
ALPHAS = (0.7, 0.5, 0.7)
"""After a change of regime; at other times alpha is ALPHA."""
ALPHA = 0.9
K1 = 0.5
K2 = 3
SAMPLES = 7
LEAK = 0.9
"""Of the difference between scan lines, so much is remembered each frame. A zoom would pile it up without end."""


def block_motion(grey: np.ndarray, previous: np.ndarray) -> np.ndarray:
    """(rows, columns, 3): each block's backward vector, and 1 if it has the texture to bear that out."""
    slope = cv2.magnitude(*(cv2.Sobel(grey, cv2.CV_32F, x, 1 - x, scale=1 / 8) for x in (0, 1)))
    size = [max(side // BLOCK, 1) for side in grey.shape[::-1]]
    field = cv2.resize(cv2.merge([dense_flow(grey, previous), slope]), size, interpolation=cv2.INTER_AREA)
    field[..., 2] = field[..., 2] > TEXTURED
    return field


def _dominant(field: np.ndarray, layer: np.ndarray, iterations: int) -> tuple[np.ndarray, np.ndarray]:
    """Of a frame or a slice, with the spatial prior about its own centre."""
    positions = (2 * Box.of(layer.shape[::-1]).grid() + 1) / layer.shape[::-1] - 1
    vectors = field[..., :2].reshape(-1, 2)
    textured = field[..., 2].ravel()
    vector, new = dominant_motion(vectors, positions.reshape(-1, 2), layer.ravel(), iterations, textured)
    return vector * textured.any(), new.reshape(layer.shape)


def _scan_lines(field: np.ndarray, whole: np.ndarray, layers: dict[int, np.ndarray]) -> np.ndarray:
    """A.2.3. Each slice's layer is kept in `layers` for the next frame."""
    height = len(field)
    centres = (np.arange(SLICES) + 0.5) / SLICES
    found = []
    for index, centre in enumerate(centres):
        rows = slice(max(int(height * (centre - 0.75 / SLICES)), 0), int(height * (centre + 0.75 / SLICES)) + 1)
        vector, layers[index] = _dominant(field[rows], (layers.get(index, 1) + whole[rows]) / 2, 2)
        found.append((*vector, layers[index].sum()))
    vectors = np.array(found)[:, :2]
    shares = np.array(found)[:, 2] / (np.sum(found, axis=0)[2] + 1e-9)
    return by_scan_line(centres, vectors, shares * (shares >= 0.5 / SLICES), 3 / SLICES)


def dominant_vectors(fields: Iterable[np.ndarray], *, slices: bool) -> np.ndarray:
    """(frames, KNOTS, 2), for the block motion of each frame of a scene."""
    layer = None
    layers = dict[int, np.ndarray]()
    found = []
    for field in fields:
        vector, layer = _dominant(field, np.ones(field.shape[:2]) if layer is None else layer, 1)
        found.append(_scan_lines(field, layer, layers) if slices else np.tile(vector, (KNOTS, 1)))
    return np.array(found)


def _is_correlated(vectors: np.ndarray) -> bool:
    """A.9 and A.10."""
    intended = abs(vectors.mean())
    unwanted = np.abs(np.diff(vectors)).sum() / max(len(vectors) - 1, 1)
    return unwanted < K1 * intended and intended > K2


def jitter(vectors: np.ndarray, limit: float) -> np.ndarray:
    """A.6 to A.13, along one axis: the unwanted displacement of each frame, which never passes the limit."""
    regimes = [_is_correlated(vectors[max(t + 2 - SAMPLES, 0) : t + 2]) for t in range(len(vectors))]
    result = np.zeros(len(vectors))
    intended = 0.0
    alphas = list[float]()
    for t in range(1, len(vectors)):
        if not alphas and regimes[t - 1] != regimes[t] and all(regime == regimes[t] for regime in regimes[t : t + 2]):
            alphas = list(ALPHAS)
        alpha = alphas.pop() if alphas else ALPHA
        intended = alpha * intended + (1 - alpha) * vectors[t - 1 : t + 2].mean()
        result[t] = np.clip(result[t - 1] + vectors[t] - intended, -limit, limit)
        intended = result[t - 1] + vectors[t] - result[t]
    return result


def corrections(vectors: np.ndarray, size: Size, settings: Stabilisation) -> Corrections:
    """For one scene, from its dominant vectors. The usual crop limit of 15 % gives the thesis's drift limit of 5 %."""
    middle = vectors[:, KNOTS // 2 - 1 : KNOTS // 2 + 1].mean(axis=1)
    limit = np.multiply(size, settings.crop / 300)
    middle[0] = 0
    wobbles = np.zeros_like(vectors)
    shifts = -np.column_stack([jitter(middle[:, axis], limit[axis]) for axis in (0, 1)])
    for t in range(1, len(vectors)):
        wobbles[t] = (LEAK * wobbles[t - 1] - vectors[t] + middle[t]).clip(-limit / 2, limit / 2)
    zoom = 1 - 2 * (np.abs(shifts[:, None] + wobbles) / size).max() * (settings.borders == "crop")
    centre = (np.array(size) - 1) / 2
    cropping = translation(*centre) @ np.diag([zoom, zoom, 1]) @ translation(*-centre)
    return Corrections(np.array([translation(*shift) @ cropping for shift in shifts]), wobbles)
