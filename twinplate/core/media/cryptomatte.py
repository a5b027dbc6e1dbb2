"""Masks from Cryptomatte passes, in which each pixel lists the objects that cover it, and by how much."""

from __future__ import annotations

import json
import re
from contextlib import suppress

import numpy as np

from twinplate.core.media.channels import Channel, layer_names
from twinplate.core.media.naming import MONO
from twinplate.core.media.stills import Still

_NAME_ATTRIBUTE = re.compile(r"(cryptomatte/\w+)/name")
_RANKS = (("r", "g"), ("b", "a"))
"""Each layer has two pairs of channels: an object's ID, and its coverage."""


def is_cryptomatte(layer: str) -> bool:
    return "crypto" in layer.lower()


def manifests(still: Still) -> dict[str, dict[str, str]]:
    """For each Cryptomatte in a still, its objects' IDs in hexadecimal. Empty where they are in a file apart."""
    found: dict[str, dict[str, str]] = {}
    for spec in (part.spec for part in still.parts):
        for attribute in spec.extra_attribs:
            if key := _NAME_ATTRIBUTE.fullmatch(attribute.name):
                objects = found.setdefault(attribute.value, {})
                with suppress(ValueError, TypeError):
                    objects.update(json.loads(spec.get_string_attribute(f"{key[1]}/manifest")))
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
                    is_object = _plane(still, by_role[ids], view).view(np.uint32) == int(identity, 16)
                    total += _plane(still, by_role[shares], view) * is_object
    return total
