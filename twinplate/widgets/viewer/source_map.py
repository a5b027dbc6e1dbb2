"""Where a fill came from and how sure it is, as colours."""

import numpy as np

from twinplate.core.media.patch import Origin, Patch
from twinplate.core.media.pixels import mix

LEGENDS = {
    "sources": "Blue: earlier frames. Orange: later. Darker: farther. "
    "Green: the other eye. White: a clean frame. Magenta: invented.",
    "confidence": "Green: the sources agree. Red: doubtful or invented.",
    "change": "What the fill changed, four times as bright.",
    "disparity": "Warm is near, and cool is far.",
    "wipe": "The original is left of the line, and the fill right of it. Drag the line.",
}
_COLOURS = {Origin.INVENTED: (1, 0.1, 0.9), Origin.OTHER_EYE: (0.2, 0.9, 0.3), Origin.CLEAN_FRAME: (1, 1, 1)}


def tint(rgb: np.ndarray, patch: Patch, what: str) -> None:
    """Lay the sources or the confidence over a picture for the screen."""
    provenance = patch.provenance
    if what == "confidence":
        sure = provenance.confidence / 255
        colours = np.dstack([(2 - 2 * sure).clip(0, 1), (2 * sure).clip(0, 0.9), 0.15 + 0 * sure])
    else:
        nearness = 1 / (1 + 0.25 * np.log2(np.maximum(np.abs(provenance.frames), 1)))
        colours = np.where(provenance.frames[..., None] < 0, (0.2, 0.55, 1), (1, 0.6, 0.1)) * nearness[..., None]
        for origin, colour in _COLOURS.items():
            colours[provenance.origin == origin] = colour
    mix(rgb[patch.box.slices], colours, (patch.matte.alpha > 0) * np.uint8(170))
