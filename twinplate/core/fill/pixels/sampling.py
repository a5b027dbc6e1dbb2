"""Reading pictures between their pixels."""

import cv2
import numpy as np

from twinplate.core.fill.pixels.highlights import Highlights
from twinplate.core.geometry import Box, Matte, X, Y, coverage, offset, square
from twinplate.core.kernels import frozen, kernel
from twinplate.core.media.coded import CodedPixels, Pixels
from twinplate.core.media.pixels import Tone, to_float

REACH = 3
"""How far from a position its sample reads."""
PHASES = 64
"""Weights are tabled for so many positions between two pixels."""
TAPS = 2 * REACH
LANES = 32
"""Values of a row that are filtered together: room for the taps of up to five channels, in whole vectors."""
_TOTAL, _LOW, _HIGH = 0, LANES, 2 * LANES
"""Where each result of filtering the columns starts, in their one array."""
_OFFSETS = np.arange(1 - REACH, REACH + 1) - np.linspace(0, 1, PHASES + 1)[:, None]
_LANCZOS = np.sinc(_OFFSETS) * np.sinc(_OFFSETS / REACH)
_WEIGHTS = (_LANCZOS / _LANCZOS.sum(axis=1, keepdims=True)).astype(np.float32)


@kernel
def _is_hidden(hole: np.ndarray, x: int, y: int) -> bool:
    return 0 <= x < hole.shape[1] and 0 <= y < hole.shape[0] and hole[y, x] > 0


@kernel
def _columns(flat: np.ndarray, start: int, stride: int, phase: int, lanes: int, columns: np.ndarray) -> None:
    """The weighted sum, the least and the greatest of each column of six rows. It is written to run as SIMD."""
    weights = _WEIGHTS[phase]
    for lane in range(lanes):
        total = np.float32(0)
        low = high = flat[np.uint64(start + lane)]  # Unsigned, so that numba does not check for a negative index.
        for j in range(TAPS):
            value = flat[np.uint64(start + j * stride + lane)]
            total += weights[j] * np.float32(value)
            low = min(low, value)
            high = max(high, value)
        columns[np.uint64(_TOTAL + lane)] = total
        columns[np.uint64(_LOW + lane)] = low
        columns[np.uint64(_HIGH + lane)] = high


@kernel
def _sample(
    pixels: np.ndarray, unit: np.float32, points: np.ndarray, hole: np.ndarray, near: np.ndarray, left: int, top: int
) -> np.ndarray:
    """`hole`, and what is `near` it, start at (left, top). A tap on the hole reads the nearest pixel instead."""
    height, width, channels = pixels.shape
    result = np.empty((len(points), channels), np.float32)
    flat = pixels.reshape(-1)
    block = np.zeros(TAPS * LANES, pixels.dtype)
    columns = np.empty(3 * LANES, np.float32)
    for n in range(len(points)):
        u = min(max(points[n, X], 0), width - 1)
        v = min(max(points[n, Y], 0), height - 1)
        x = int(u) + 1 - REACH
        y = int(v) + 1 - REACH
        column = int(u + 0.5)
        row = int(v + 0.5)
        across = int((u - int(u)) * PHASES + 0.5)
        down = int((v - int(v)) * PHASES + 0.5)
        start = channels * (y * width + x)
        is_inside = 0 <= x <= width - TAPS and y >= 0 and start + (TAPS - 1) * channels * width + LANES <= len(flat)
        if is_inside and not _is_hidden(near, column - left, row - top):
            _columns(flat, start, channels * width, down, len(columns) // 3, columns)
        elif _is_hidden(hole, column - left, row - top):
            result[n] = np.nan
            continue
        else:  # By the frame's edge or the hole, the taps are gathered one by one.
            for j in range(TAPS):
                for i in range(TAPS):
                    p = min(max(x + i, 0), width - 1)
                    q = min(max(y + j, 0), height - 1)
                    if _is_hidden(hole, p - left, q - top):
                        p, q = column, row
                    for c in range(channels):
                        block[j * LANES + i * channels + c] = pixels[q, p, c]
            _columns(block, 0, LANES, down, LANES, columns)
        for c in range(channels):
            total = np.float32(0)
            low = np.float32(np.inf)
            high = np.float32(-np.inf)
            for i in range(TAPS):
                lane = i * channels + c
                total += _WEIGHTS[across, i] * columns[np.uint64(_TOTAL + lane)]
                low = min(low, columns[np.uint64(_LOW + lane)])
                high = max(high, columns[np.uint64(_HIGH + lane)])
            result[n, c] = unit * min(max(total, low), high)  # Unclamped, a bright highlight rings below black.
    return result


def _sampled_crop(crop: np.ndarray, box: Box, points: np.ndarray, hole: Matte | None, unit: float) -> np.ndarray:
    """From the part of a picture that covers a box."""
    if not hole or (around := hole.box.grown(REACH) & box).empty:
        around = Box.of((1, 1), *box.origin)
    alpha = coverage(hole, around)
    near = cv2.dilate(alpha, square(REACH))
    left, top = around.moved(-box.x0, -box.y0).origin
    return _sample(frozen(crop), np.float32(unit), offset(points, -box.x0, -box.y0), alpha, near, left, top)


def sample(pixels: Pixels, points: np.ndarray, hole: Matte | None = None, tone: Tone | None = None) -> np.ndarray:
    """(N, channels) float32 values at (N, 2) positions, by Lanczos interpolation; NaN for those in the hole.

    Given the tone, it keeps the lamps of linear footage from ringing.
    """
    frame = Box.of(pixels.shape[1::-1])
    if not len(points):
        return np.empty((0, pixels.shape[2]), np.float32)
    box = Box.around(Box.around(points).corners.clip(0, np.subtract(frame.size, 1))).grown(REACH) & frame
    if isinstance(pixels, CodedPixels):
        return pixels.coloured_at(_sampled_crop(pixels.luma[*box.slices, None], box, points, hole, 1), points, box)
    crop = pixels[box.slices]
    if crop.dtype in (np.uint8, np.uint16):
        return _sampled_crop(crop, box, points, hole, 1 / np.iinfo(crop.dtype).max)
    crop = to_float(crop)
    highlights = Highlights.among([crop], tone)
    return highlights.restored(_sampled_crop(highlights.tamed(crop), box, points, hole, 1)[None])[0]
