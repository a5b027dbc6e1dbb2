"""Reading the images that are stuck on surfaces."""

from pathlib import Path

import numpy as np

from twinplate.core.document.surfaces import Sticker
from twinplate.core.errors import Fault
from twinplate.core.extent import ViewFrame
from twinplate.core.files import is_utf8
from twinplate.core.media import naming
from twinplate.core.media.pixels import has_colour, to_float, unpremultiplied, with_channels
from twinplate.core.media.shot import Shot, open_clip

DISPLAY_GAMMA = 2.2


def read_sticker(path: str, shot: Shot) -> np.ndarray:
    """As float32 with the shot's colour channels and encoding, and then a straight alpha."""
    if not (naming.is_still(path) and Path(path).is_file()):
        raise Fault(f"The image {path} is missing, or is not a still.")
    still = open_clip(path)
    saved = to_float(still.load(still.frames[0]).pixels(still.format.views[0]))
    channels = 4 if has_colour(shot.format.channels) else 2
    values = with_channels(unpremultiplied(saved) if still.format.premultiplied else saved, channels)
    is_linear, wants_linear = (form.encoding == "linear" for form in (still.format, shot.format))
    if is_linear != wants_linear:
        values[..., :-1] = np.maximum(values[..., :-1], 0) ** (DISPLAY_GAMMA if wants_linear else 1 / DISPLAY_GAMMA)
    return values


def sticker_from(path: str, at: ViewFrame, shot: Shot, *, painted: bool = False) -> Sticker:
    """From a file as a user named it."""
    path = naming.absolute(path)
    if not is_utf8(path):
        raise Fault(f"The name of {path} is not UTF-8, as that of an inserted image must be. Rename it, or link to it.")
    read_sticker(path, shot)
    return Sticker(path, *at, painted)
