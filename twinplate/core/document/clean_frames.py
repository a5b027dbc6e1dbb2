"""Reading the pictures that the artist has painted clean."""

from pathlib import Path

import numpy as np

from twinplate.core.document.model import CleanFrame
from twinplate.core.errors import Fault
from twinplate.core.media.clip import size_text
from twinplate.core.media.naming import MONO, is_still
from twinplate.core.media.pixels import has_alpha, premultiplied, to_float, unpremultiplied, with_channels
from twinplate.core.media.shot import Shot, open_clip


def read_clean_frame(painted: CleanFrame, shot: Shot) -> np.ndarray:
    """Its file, as (height, width, channels) float32 with the shot's channels and kind of alpha."""
    if not (is_still(painted.path) and Path(painted.path).is_file()):
        raise Fault(f"The clean frame {painted.path} is missing, or is not a still.")
    still = open_clip(painted.path)
    if still.format.size != shot.size:
        own = size_text(still.format.size)
        raise Fault(f"The clean frame {painted.path} is {own} pixels, but the shot is {size_text(shot.size)}.")
    saved = to_float(still.load(still.frames[0]).pixels(painted.view if len(still.format.views) > 1 else MONO))
    values = with_channels(saved, shot.format.channels)
    if has_alpha(shot.format.channels) and still.format.premultiplied != shot.format.premultiplied:
        values = premultiplied(values) if shot.format.premultiplied else unpremultiplied(values)
    return values
