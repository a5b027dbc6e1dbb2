"""From the footage's values to the screen's, through OpenColorIO. None of it reaches an exported plate."""

from __future__ import annotations

import os
from functools import cache, lru_cache
from typing import Any

import numpy as np

from twinplate.core.errors import Fault
from twinplate.core.kernels import kernel
from twinplate.core.media.clip import Encoding
from twinplate.core.media.pixels import convert, to_rgb

AS_IS = "As it is"
"""In place of a colour space: the values go to the screen unchanged."""

NODES = 49
_KNEE = 2.0**-9
_BRIGHTEST = 256.0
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
    return list(_config().getViews(_config().getDefaultDisplay()))


def default_space(encoding: Encoding) -> str:
    names = _SPACES[encoding]
    if encoding == "linear" and not os.environ.get("OCIO"):
        names = ("Linear Rec.709 (sRGB)",)  # OpenEXR's own default, for those with no colour pipeline.
    return next((space.getName() for name in names if (space := _config().getColorSpace(name))), AS_IS)


@kernel
def _look_up(codes: np.ndarray, shaper: np.ndarray, cube: np.ndarray) -> np.ndarray:
    """Tetrahedral interpolation, which keeps greys grey."""
    result = np.empty(codes.shape, np.uint8)
    for n in range(len(codes)):
        r = shaper[codes[n, 0]]
        g = shaper[codes[n, 1]]
        b = shaper[codes[n, 2]]
        corner = (int(r) * NODES + int(g)) * NODES + int(b)
        r = r - np.floor(r)
        g = g - np.floor(g)
        b = b - np.floor(b)
        high, low = max(r, g, b), min(r, g, b)
        middle = r + g + b - high - low
        far = NODES * NODES + NODES + 1
        first = NODES * NODES if r == high else NODES if g == high else 1
        second = far - (1 if b == low else NODES if g == low else NODES * NODES)
        for c in range(3):
            result[n, c] = (
                (1 - high) * cube[corner, c]
                + (high - middle) * cube[corner + first, c]
                + (middle - low) * cube[corner + second, c]
                + low * cube[corner + far, c]
                + 0.5
            )
    return result


@lru_cache(maxsize=4)
def _baked(space: str, view: str | None, linear: bool) -> tuple[np.ndarray, np.ndarray]:
    """Where each 16-bit code lies along the cube's axes, and the cube. A view costs too much to run per frame."""
    import PyOpenColorIO as ocio

    places = np.linspace(0, 1, 2**16)
    nodes = np.linspace(0, 1, NODES)
    if linear:  # The codes are the bits of half floats, and the nodes are spaced by stops.
        halves = np.nan_to_num(np.arange(2**16, dtype=np.uint16).view(np.float16)).astype(float)
        span = np.log1p(_BRIGHTEST / _KNEE)
        places = np.log1p(halves.clip(0, _BRIGHTEST) / _KNEE) / span
        nodes = _KNEE * np.expm1(nodes * span)
    cube = np.stack(np.meshgrid(nodes, nodes, nodes, indexing="ij"), axis=-1).reshape(-1, 3).astype(np.float32)
    display = _config().getDefaultDisplay()
    view = view or _config().getDefaultView(display)
    try:
        processor = _config().getProcessor(space, display, view, ocio.TRANSFORM_DIR_FORWARD)
    except (ocio.Exception, ocio.ExceptionMissingFile) as error:
        raise Fault(f"OpenColorIO cannot show '{space}' through the view '{view}': {error}") from error
    processor.getDefaultCPUProcessor().applyRGB(cube)
    return (places * (NODES - 1.001)).astype(np.float32), 255 * np.nan_to_num(cube).clip(0, 1)


def to_screen(pixels: np.ndarray, encoding: Encoding, space: str | None = None, view: str | None = None) -> np.ndarray:
    """Any picture as 8-bit RGB for an sRGB monitor."""
    space = space or default_space(encoding)
    rgb = to_rgb(pixels)
    if space == AS_IS:
        return convert(rgb, np.uint8)
    linear = encoding == "linear" or "lin" in space.lower() or space in ("ACEScg", "ACES2065-1")
    codes = convert(rgb, np.float16).view(np.uint16) if linear else convert(rgb, np.uint16)
    return _look_up(codes.reshape(-1, 3), *_baked(space, view, linear)).reshape(rgb.shape)
