"""What was removed, as a layer that gives the shot back when it is laid over the clean plate.

"Over" is `layer + (1 - alpha) * plate`, on premultiplied values. Any alpha above some least one can give the shot
back, each with its own colour. The least carries as little as possible of the plate with it, so a shadow is
translucent black, and still looks like a shadow on other ground.
"""

import numpy as np

from twinplate.core.media.pixels import colour_of, from_float, to_float

_OPAQUE = 0.999
"""A plate's alpha above this differs from 1 only by the rounding of its fill."""


def _share(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    """From 0 to 1, and 0 where there is no whole."""
    return np.divide(np.clip(part, 0, whole), whole, out=np.zeros_like(part), where=whole > 0)


def _least_alpha(shot: np.ndarray, plate: np.ndarray, *, has_white: bool) -> np.ndarray:
    """With less, the layer's colour would have to be darker than black, or brighter than white."""
    darkening = _share(plate - shot, plate)
    brightening = _share(shot - plate, 1 - plate) if has_white else 0
    return np.maximum(darkening, brightening).max(axis=2, keepdims=True)


def _rounded_up(alpha: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """To the next value that the type holds, as float32."""
    stored = from_float(alpha, dtype)
    is_short = to_float(stored) < alpha
    if dtype.kind == "f":
        return to_float(np.nextafter(stored, dtype.type(1), out=stored, where=is_short))
    return to_float(stored + is_short)


def object_layer(shot: np.ndarray, plate: np.ndarray, solid: np.ndarray, dtype: np.typing.DTypeLike) -> np.ndarray:
    """The layer, with an alpha that `dtype` holds exactly. Floats have no white, so in them added light needs no alpha.

    `shot`, `plate` and the result are premultiplied (height, width, 4) float32. `solid` is (height, width), from 0
    to 1: the layer is at least so opaque, except on a plate that is not, where the shot's own alpha decides.
    """
    dtype = np.dtype(dtype)
    shot_colour = colour_of(shot)
    plate_colour = colour_of(plate)
    shot_alpha = shot[..., -1:]
    plate_alpha = plate[..., -1:]
    added_alpha = _share(shot_alpha - plate_alpha, 1 - plate_alpha)
    alpha = np.where(plate_alpha > _OPAQUE, solid[..., None], added_alpha)
    alpha = np.maximum(alpha, _least_alpha(shot_colour, plate_colour, has_white=dtype.kind != "f"))
    alpha = _rounded_up(alpha, dtype)
    colour = shot_colour - (1 - alpha) * plate_colour
    darkest = np.minimum(shot_colour, 0)  # Rounding must not make light negative.
    return np.dstack([np.maximum(colour, darkest), alpha])
