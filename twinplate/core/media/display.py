"""From the footage's values to the screen's, through OpenColorIO. None of it reaches an exported plate."""

import os
from functools import cache, lru_cache
from typing import Any, NamedTuple

import numpy as np

from twinplate.core.errors import Fault
from twinplate.core.kernels import kernel
from twinplate.core.media.clip import Encoding
from twinplate.core.media.pixels import convert, to_rgb

AS_IS = "As it is"
"""In place of a colour space: the values go to the screen unchanged."""


class ViewLut(NamedTuple):
    nodes: int = 49
    """Along each axis of the cube. This many keep a view within one 8-bit level of OpenColorIO's own, on average."""
    knee: float = 2.0**-9
    """In linear light, nodes are spaced evenly below this value and by stops above it."""
    brightest: float = 256.0
    """Linear light is clipped here, where the usual views have long reached white."""


TUNING = ViewLut()

_CODES = 2**16
_LAST_CELL_MARGIN = 0.001
"""Keeps the brightest code inside the cube's last cell, so that the corner beyond it exists."""
# What to take each encoding for: the first of these names that the config knows.
_SPACES: dict[Encoding, tuple[str, ...]] = {
    "display": (),
    "linear": ("scene_linear",),
    "log": ("ADX10", "compositing_log"),
    "hlg": ("Rec.2100-HLG - Display",),
    "pq": ("Rec.2100-PQ - Display",),
}


@cache
def _config() -> Any:
    import PyOpenColorIO as ocio

    place = os.environ.get("OCIO") or "ocio://studio-config-latest"
    try:
        return ocio.Config.CreateFromFile(place)
    except (ocio.Exception, ocio.ExceptionMissingFile) as error:
        raise Fault(f"Cannot read the OpenColorIO config {place}: {error}") from error


def colour_spaces() -> list[str]:
    return [AS_IS, *_config().getColorSpaceNames()]


def views() -> list[str]:
    """The config's "views" of its default display. They have nothing to do with a shot's eyes."""
    return list(_config().getViews(_config().getDefaultDisplay()))


def default_space(encoding: Encoding) -> str:
    names = _SPACES[encoding]
    if encoding == "linear" and not os.environ.get("OCIO"):
        names = ("Linear Rec.709 (sRGB)",)  # OpenEXR's own default, for those with no colour pipeline.
    return next((space.getName() for name in names if (space := _config().getColorSpace(name))), AS_IS)


@kernel
def _look_up(codes: np.ndarray, shaper: np.ndarray, cube: np.ndarray, nodes: int) -> np.ndarray:
    """(N, 3) codes through a (nodes ** 3, 3) cube, by tetrahedral interpolation, which keeps greys grey."""
    red_step = nodes * nodes
    green_step = nodes
    blue_step = 1
    diagonal = red_step + green_step + blue_step
    result = np.empty(codes.shape, np.uint8)
    for n in range(len(codes)):
        red = shaper[codes[n, 0]]
        green = shaper[codes[n, 1]]
        blue = shaper[codes[n, 2]]
        corner = int(red) * red_step + int(green) * green_step + int(blue) * blue_step
        red -= np.floor(red)
        green -= np.floor(green)
        blue -= np.floor(blue)
        high = max(red, green, blue)
        low = min(red, green, blue)
        middle = red + green + blue - high - low
        high_step = red_step if red == high else green_step if green == high else blue_step
        low_step = blue_step if blue == low else green_step if green == low else red_step
        for channel in range(3):
            result[n, channel] = (
                (1 - high) * cube[corner, channel]
                + (high - middle) * cube[corner + high_step, channel]
                + (middle - low) * cube[corner + diagonal - low_step, channel]
                + low * cube[corner + diagonal, channel]
                + 0.5
            )
    return result


def _spacing(linear: bool) -> tuple[np.ndarray, np.ndarray]:
    """Where each 16-bit code lies along an axis of the cube, from 0 to 1, and the value at each node."""
    nodes = np.linspace(0, 1, TUNING.nodes)
    if not linear:
        return np.linspace(0, 1, _CODES), nodes
    light = np.nan_to_num(np.arange(_CODES, dtype=np.uint16).view(np.float16))  # The codes are half floats' bits.
    light = light.astype(float).clip(0, TUNING.brightest)
    span = np.log1p(TUNING.brightest / TUNING.knee)
    return np.log1p(light / TUNING.knee) / span, TUNING.knee * np.expm1(nodes * span)


@lru_cache(maxsize=4)
def _baked(space: str, view: str | None, linear: bool) -> tuple[np.ndarray, np.ndarray]:
    """The shaper and the cube for `_look_up`. A view costs too much to run on each frame."""
    import PyOpenColorIO as ocio

    places, nodes = _spacing(linear)
    cube = np.stack(np.meshgrid(nodes, nodes, nodes, indexing="ij"), axis=-1).reshape(-1, 3).astype(np.float32)
    display = _config().getDefaultDisplay()
    view = view or _config().getDefaultView(display)
    try:
        processor = _config().getProcessor(space, display, view, ocio.TRANSFORM_DIR_FORWARD)
    except (ocio.Exception, ocio.ExceptionMissingFile) as error:
        raise Fault(f"OpenColorIO cannot show '{space}' through the view '{view}': {error}") from error
    processor.getDefaultCPUProcessor().applyRGB(cube)
    shaper = places * (TUNING.nodes - 1 - _LAST_CELL_MARGIN)
    return shaper.astype(np.float32), 255 * np.nan_to_num(cube).clip(0, 1)


def to_screen(pixels: np.ndarray, encoding: Encoding, space: str | None = None, view: str | None = None) -> np.ndarray:
    """Any picture as (height, width, 3) uint8 for an sRGB monitor."""
    space = space or default_space(encoding)
    rgb = to_rgb(pixels)
    if space == AS_IS:
        return convert(rgb, np.uint8)
    linear = encoding == "linear" or "lin" in space.lower() or space in ("ACEScg", "ACES2065-1")
    codes = convert(rgb, np.float16).view(np.uint16) if linear else convert(rgb, np.uint16)
    shaper, cube = _baked(space, view, linear)
    return _look_up(codes.reshape(-1, 3), shaper, cube, TUNING.nodes).reshape(rgb.shape)
