"""Masks from Cryptomatte passes, in which each pixel lists the objects that cover it, and by how much."""

import re
from contextlib import suppress

import numpy as np
from msgspec import DecodeError
from msgspec.json import decode

from twinplate.core.media.naming import MONO
from twinplate.core.media.still.channels import Channel, layer_names
from twinplate.core.media.still.picture import Still

_RANKS = (("r", "g"), ("b", "a"))
"""Each layer has two pairs of channels: an object's ID, and its coverage."""


def manifests(still: Still) -> dict[str, dict[str, int]]:
    """For each Cryptomatte of a still that lists its objects, the bits of their IDs."""
    found = {}
    for stem, manifest in still.cryptomattes.items():
        with suppress(DecodeError, ValueError):
            found[stem] = {name: int(bits, 16) for name, bits in decode(manifest, type=dict[str, str]).items()}
    return found


def _plane(still: Still, channel: Channel, view: str) -> np.ndarray:
    single = still.in_layer(f"{channel.layer}.{channel.name}")
    return single.pixels(view if view in single.colour else MONO)[..., 0].astype(np.float32)


def coverage(still: Still, name: str, view: str) -> np.ndarray:
    """How much of each pixel an object covers, as (height, width) float32. It may be absent from this frame."""
    width, height = still.picture_part.size
    total = np.zeros((height, width), np.float32)
    owner = next(((stem, objects[name]) for stem, objects in manifests(still).items() if name in objects), None)
    if not owner:
        return total
    stem, identity = owner
    for layer in layer_names(still.channels):
        if re.fullmatch(rf"{re.escape(stem)}\d\d", layer):
            by_role = {channel.role: channel for channel in still.channels if channel.layer == layer}
            for ids, shares in _RANKS:
                if ids in by_role and shares in by_role:
                    is_object = _plane(still, by_role[ids], view).view(np.uint32) == identity
                    total += _plane(still, by_role[shares], view) * is_object
    return total
