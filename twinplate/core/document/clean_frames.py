"""Reading the pictures that the artist has painted clean."""

from pathlib import Path

import numpy as np

from twinplate.core.document.model import CleanFrame, Clone
from twinplate.core.errors import Fault
from twinplate.core.geometry import Box
from twinplate.core.media.clip import size_text
from twinplate.core.media.naming import MONO, is_still
from twinplate.core.media.pixels import has_alpha, mix, premultiplied, to_float, unpremultiplied, with_channels
from twinplate.core.media.shot import Shot, open_clip
from twinplate.core.roto.strokes import Stroke


def _apply(clone: Clone, values: np.ndarray, frame: Box) -> None:
    """The outer third of the brush is soft."""
    x, y = np.rint(clone.source).astype(int).tolist()
    soft = round(clone.radius / 3)
    limit = frame & frame.moved(-x, -y)
    core = Stroke("brush", np.array(clone.points), clone.radius - soft).matte(limit)
    if mark := core and core.feathered(soft, limit):
        mix(values[mark.box.slices], values[mark.box.moved(x, y).slices], mark.alpha)


def read_clean_frame(painted: CleanFrame, shot: Shot) -> np.ndarray:
    """As (height, width, channels) float32 with the shot's channels and kind of alpha, whatever was saved."""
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
    for clone in painted.clones:
        _apply(clone, values, shot.box)
    return values
