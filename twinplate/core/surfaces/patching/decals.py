"""Images that are stuck on a surface."""

import cv2
import numpy as np
from msgspec import Struct

from twinplate.core.geometry import Size, translation
from twinplate.core.media.pixels import Tone
from twinplate.core.surfaces.blur import as_light
from twinplate.core.surfaces.patching.sheets import PlaneGrid, Sheet
from twinplate.core.surfaces.quads import PlaneSize

FLAT_MARGIN = 0.5
"""A flattened surface has this share of its width and height round it, for the painter to clone from."""
FINENESS = 1.4
"""An image is reduced to so many pixels for each of the nearest picture's, so that resampling hardly softens it."""
CLEAR_BORDER = 8
"""Pixels. They outlast the halving for a distant picture."""


class Decal(Struct, frozen=True, eq=False):
    grid: PlaneGrid
    light: np.ndarray
    """(height, width, channels + 1) float32: linear light times alpha, and then alpha."""
    sheet: Sheet
    """The footage in whose light it has its own colours."""
    is_filmed: bool
    """Whether it has that footage's blur already."""


def _stretched(pixels: Size, size: PlaneSize, margin: float) -> PlaneGrid:
    """An image whose outer edges are a surface's, or lie a share of its size beyond them."""
    step = np.multiply(size, 1 + 2 * margin) / pixels
    return PlaneGrid(translation(*(step / 2 - np.multiply(size, margin))) @ np.diag([*step, 1]), pixels)


def flattening(size: PlaneSize, scale: float) -> PlaneGrid:
    """A surface and its margin, with so many pixels to the plane's unit."""
    width, height = (max(round(side * (1 + 2 * FLAT_MARGIN) * scale), 1) for side in size)
    return _stretched((width, height), size, FLAT_MARGIN)


def decal_of(image: np.ndarray, size: PlaneSize, nearest: float, sheet: Sheet, tone: Tone, *, is_filmed: bool) -> Decal:
    """From an image with a straight alpha: a flattened surface if it `is_filmed`, and else one that fills the corners.

    `nearest` is the most pixels that any picture has to the plane's unit.
    """
    margin = FLAT_MARGIN if is_filmed else 0
    alpha = image[..., -1:]
    light = np.dstack([as_light(tone.working(image[..., :-1])) * alpha, alpha])
    needed = np.ceil(np.multiply(size, (1 + 2 * margin) * nearest * FINENESS)).astype(int)
    own = light.shape[1::-1]
    pixels = tuple(np.minimum(needed, own).tolist() if is_filmed else needed.tolist())
    light = cv2.resize(light, pixels, interpolation=cv2.INTER_AREA)
    to_plane = _stretched(pixels, size, margin).to_plane @ translation(-CLEAR_BORDER, -CLEAR_BORDER)
    light = np.pad(light, [(CLEAR_BORDER, CLEAR_BORDER)] * 2 + [(0, 0)])
    return Decal(PlaneGrid(to_plane, (light.shape[1], light.shape[0])), light, sheet, is_filmed)
