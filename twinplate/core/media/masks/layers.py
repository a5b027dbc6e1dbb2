"""Which layers of a file are its mask."""

from typing import NamedTuple

import numpy as np

from twinplate.core.errors import Fault
from twinplate.core.media.masks import cryptomatte
from twinplate.core.media.masks.readings import alpha_of, reading_of
from twinplate.core.media.naming import MONO, listed
from twinplate.core.media.pixels import convert
from twinplate.core.media.still.channels import (
    MOST_LISTED,
    WhichLayer,
    find_layer,
    layer_names,
    picture_layers,
    sole_layer,
    views_of,
)
from twinplate.core.media.still.picture import Still


class MaskLayers(NamedTuple):
    """The mask is all of these together. With none, it is the file's plain picture."""

    layers: tuple[str, ...] = ()
    objects: tuple[str, ...] = ()
    """By their names in a Cryptomatte."""


def _named(still: Still, wanted: str, objects: list[str], path: str) -> MaskLayers:
    is_one_name = wanted in objects or wanted in layer_names(still.channels)
    names = [wanted] if is_one_name else [name.strip() for name in wanted.split(",")]
    layers = []
    for name in (name for name in names if name not in objects):
        try:
            layers.append(find_layer(still.channels, name, path))
        except WhichLayer as fault:
            also = f" Its Cryptomatte has the objects {listed(objects, MOST_LISTED)}." if objects else ""
            raise WhichLayer(f"{fault}{also}", fault.layers + objects) from None
        if any(channels[0].is_cryptomatte for channels in views_of(still.channels, layers[-1]).values()):
            raise Fault(f"The layer {layers[-1]} of {path} holds IDs, and is not a mask. Name one of its objects.")
    return MaskLayers(tuple(layers), tuple(name for name in names if name in objects))


def choose(still: Still, wanted: str | None, path: str) -> MaskLayers:
    """From names with commas between them, or from the file itself. Raises `WhichLayer` if that leaves a choice."""
    manifests = cryptomatte.manifests(still)
    objects = list(dict.fromkeys(name for manifest in manifests.values() for name in manifest))
    if wanted:
        return _named(still, wanted, objects, path)
    if not (still.file and still.file.format_name == "openexr"):
        return MaskLayers()
    every_layer = layer_names(still.channels)
    pictures = picture_layers(still.channels)
    if still.cryptomattes or any(channel.is_cryptomatte for channel in still.channels):
        problem = "is a Cryptomatte, whose picture is not a mask"
    elif (sole := every_layer[0] if len(every_layer) == 1 else sole_layer(pictures)) is not None:
        return MaskLayers((sole,) if sole else ())
    else:
        problem = "has several layers"
    choices = [*objects, *pictures] or every_layer
    raise WhichLayer(f"{path} {problem}. Choose with --mask-layer: {listed(choices, MOST_LISTED)}.", choices)


def united(still: Still, chosen: MaskLayers, view: str) -> np.ndarray:
    """Several layers and objects as one grey picture: (height, width, 1) uint8."""
    mattes = []
    for name in chosen.layers:
        layer = still.in_layer(name)
        if layer.colour:
            pixels = layer.pixels(view if view in layer.colour else MONO)
            mattes.append(alpha_of(pixels, "alpha" if reading_of([pixels], lossy=False) == "alpha" else "grey"))
    if chosen.objects:  # Neighbouring objects share the pixels of their edge, so their coverage adds up.
        covered = np.sum([cryptomatte.coverage(still, name, view) for name in chosen.objects], axis=0)
        mattes.append(convert(covered, np.uint8))
    return np.maximum.reduce(mattes)[..., None]
