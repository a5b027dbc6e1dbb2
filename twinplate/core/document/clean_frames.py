"""Reading the pictures that the artist has painted clean."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from twinplate.core.document.model import CleanFrame, Clone
from twinplate.core.errors import Fault
from twinplate.core.geometry import Box
from twinplate.core.media.naming import MONO, is_still
from twinplate.core.media.pixels import luma, mix, to_float, to_rgb
from twinplate.core.media.shot import open_clip
from twinplate.core.roto.strokes import Stroke


def _apply(clone: Clone, values: np.ndarray, frame: Box) -> None:
    """The outer third of the brush is soft."""
    x, y = np.rint(clone.source).astype(int).tolist()
    soft = round(clone.radius / 3)
    limit = frame & frame.moved(-x, -y)
    core = Stroke("brush", np.array(clone.points), clone.radius - soft).matte(limit)
    if mark := core and core.feathered(soft, limit):
        mix(values[mark.box.slices], values[mark.box.moved(x, y).slices], mark.alpha)


def _has_alpha(channels: int) -> bool:
    return channels % 2 == 0


def read_clean_frame(painted: CleanFrame, frame: Box, channels: int) -> np.ndarray:
    """As (height, width, channels) float32, whatever the painting program saved."""
    if not (is_still(painted.path) and Path(painted.path).is_file()):
        raise Fault(f"The clean frame {painted.path} is missing, or is not a still.")
    still = open_clip(painted.path)
    if still.format.size != frame.size:
        own, wanted = (f"{width}x{height}" for width, height in (still.format.size, frame.size))
        raise Fault(f"The clean frame {painted.path} is {own} pixels, but the shot is {wanted}.")
    saved = to_float(still.load(still.frames[0]).pixels(painted.view if len(still.format.views) > 1 else MONO))
    values = to_rgb(saved) if channels > 2 else luma(saved)[..., None]
    if _has_alpha(channels):
        alpha = saved[..., -1] if _has_alpha(saved.shape[2]) else np.ones(frame.shape, np.float32)
        values = np.dstack([values, alpha])
    for clone in painted.clones:
        _apply(clone, values, frame)
    return values
