"""Where in its pixels a mask file keeps the mask, and reading it from there."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

import cv2
import numpy as np

from twinplate.core.media.pixels import colour_of, convert, has_alpha, to_float

Reading = Literal["grey", "alpha", "labels", "lossy", "compressed", "compressed alpha"]
"""The mask is the brightness; the alpha; any value but 0; brightness past one half; brightness past half of its own
level; or the alpha without its noise."""


class MaskSurvey(NamedTuple):
    most_labels: int = 16
    """With more levels than this, a picture is a soft matte, or a picture."""
    least_soft_levels: int = 4
    """With fewer, black among them, one label that lies inside another would pass for a soft edge."""
    white: float = 0.9
    """A grey mask that gets this bright was painted in white, so its dimmer levels are meant to be dim."""
    faintest: int = 20
    """In 8-bit levels. After lossy compression, anything dimmer may be noise, or the black of video."""
    flat_side: int = 5
    """A mask's own level is one that holds over squares of this many pixels, as ringing never does."""
    flat_ratio: float = 0.75
    """The dimmest pixel of such a square has at least this share of the level of its brightest."""
    flat_squares: int = 16
    """A level that holds over fewer squares than this is an artefact."""


TUNING = MaskSurvey()

_WITHOUT_NOISE = np.arange(256, dtype=np.uint8)
"""For each level: what is nearly clear is clear, and what is nearly solid is solid."""
_WITHOUT_NOISE[: TUNING.faintest + 1] = 0
_WITHOUT_NOISE[255 - TUNING.faintest :] = 255


def _brightest(pixels: np.ndarray) -> np.ndarray:
    return np.maximum.reduce(list(np.moveaxis(colour_of(pixels), 2, 0)))


def _levels(plane: np.ndarray) -> np.ndarray:
    """Its distinct values, rising, with white at 1. Only the start of each run is sorted, as masks are mostly flat."""
    values = plane.ravel()
    starts = np.append(values[:1], values[1:][values[1:] != values[:-1]])
    return np.unique(to_float(starts[None]))


def _fades_out(plane: np.ndarray, levels: np.ndarray) -> bool:
    """Whether only its dimmer levels border on black, as in a soft matte. Labels border on it whatever they are."""
    if len(levels) < TUNING.least_soft_levels:
        return False
    values = to_float(plane)
    beside_black = cv2.dilate((values == 0).view(np.uint8), None) > 0
    return 0 < values[beside_black].max(initial=0) <= np.median(levels)


def _is_coloured(pixels: np.ndarray) -> bool:
    return bool((colour_of(pixels) != pixels[..., :1]).any())


def is_blank(pixels: np.ndarray) -> bool:
    """Whether a picture is all of one value, and so says nothing of how its clip holds a mask."""
    return bool((pixels[0] == pixels[0, 0]).all() and (pixels[1:] == pixels[:-1]).all())


def _may_be_labels(pixels: np.ndarray, plane: np.ndarray, levels: np.ndarray) -> bool:
    is_white = levels[-1] >= TUNING.white and not _is_coloured(pixels)
    return not (is_white or _fades_out(plane, levels))


def reading_of(pictures: Iterable[np.ndarray], *, lossy: bool) -> Reading:
    """How these frames of one clip hold their mask. It looks at no more of them than it must."""
    labels = np.zeros(0, np.float32)
    are_labels = not lossy
    has_shape = False
    is_ever_clear = False
    for pixels in pictures:
        transparent = has_alpha(pixels.shape[2])
        if transparent:
            alphas = _levels(pixels[..., -1])
            if len(alphas) > 1:
                return "alpha"
            is_ever_clear = is_ever_clear or alphas[0] < 1
        has_shape = has_shape or not is_blank(pixels)
        if are_labels:
            plane = _brightest(pixels)
            levels = _levels(plane)
            labels = np.union1d(labels, levels)
            are_labels = len(labels) <= TUNING.most_labels and _may_be_labels(pixels, plane, levels)
        if not (are_labels or transparent):
            break
    if is_ever_clear and not has_shape:  # Sheets of one colour, which differ only in how clear they are.
        return "alpha"
    if lossy:
        return "compressed"
    return "labels" if are_labels and labels.any() else "grey"


def _own_white(plane: np.ndarray) -> int:
    """The 8-bit level that a compressed mask was painted with; the dimmest, if there are several."""
    x, y, width, height = cv2.boundingRect((plane > TUNING.faintest).view(np.uint8))
    if not width:
        return 255
    lit = np.ascontiguousarray(plane[y : y + height, x : x + width])
    square = np.ones((TUNING.flat_side, TUNING.flat_side), np.uint8)
    low = cv2.erode(lit, square)
    least = cv2.convertScaleAbs(cv2.dilate(lit, square), alpha=TUNING.flat_ratio)
    is_flat = (low >= least) & (low > TUNING.faintest)
    squares_up_to = cv2.calcHist([lit], [0], is_flat.view(np.uint8), [256], [0, 256]).cumsum()
    if squares_up_to[-1] >= TUNING.flat_squares:
        return int(np.searchsorted(squares_up_to, TUNING.flat_squares))
    peak = int(lit.max())  # Wires and hairs are nowhere flat.
    return peak if peak > 2 * TUNING.faintest else 255


def alpha_of(pixels: np.ndarray, reading: Reading | None = None, *, lossy: bool = False) -> np.ndarray:
    """A picture's mask as (height, width) uint8. Without a reading, the picture itself decides."""
    reading = reading or reading_of([pixels], lossy=lossy)
    is_alpha = reading in ("alpha", "compressed alpha")
    plane = pixels[..., -1] if is_alpha and has_alpha(pixels.shape[2]) else _brightest(pixels)
    if reading == "labels":
        return (to_float(plane) > 0) * np.uint8(255)
    if reading == "lossy":
        return (to_float(plane) > 0.5) * np.uint8(255)
    plane = convert(plane, np.uint8)
    if reading == "compressed":  # Compression rings around every edge, and that must not count.
        return (plane > max(_own_white(plane) // 2, TUNING.faintest)) * np.uint8(255)
    if reading == "compressed alpha":
        return cv2.LUT(plane, _WITHOUT_NOISE)
    return plane
