"""The channels of a still: the layers that they form, which layer is the picture, and which hold data."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from twinplate.core.errors import Fault
from twinplate.core.media.naming import listed

PLAIN = ""
"""In place of a layer's name: the first channels that are plainly R, G and B, or Y; or else the file's first."""
UNNAMED = "rgba"
"""What compositors call the layer of the channels that name none."""
MOST_LISTED = 30

# What Nuke, Arnold, Redshift, Blender, Mantra and Karma, RenderMan, V-Ray and Unreal call the finished picture.
_BEAUTY_NAMES = ("rgba", "rgb", "beauty", "combined", "c", "ci", "rgb_color", "finalimage", "final", "main", "image")
_SPELLINGS = {"red": "r", "green": "g", "blue": "b", "alpha": "a"}
_MATTE_WORDS = re.compile(r"alpha|mask|matte|opacity|^channel\d+$", re.IGNORECASE)
_DATA_WORDS = re.compile(
    r"""
    .*(depth|normal|position|motion|velocit|vector|disparit).* | (obj|object|mat|material|mtl|prim|render)?ids?
    | index | forward | backward | uvw? | st(map)? | mv | z | n[gnsw]? | p[ow]? | p(ref|world) | nworld | wp[pn]?
    """,
    re.IGNORECASE | re.VERBOSE,
)
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")


class WhichLayer(Fault):
    """A file has several layers, and nothing says which is meant."""

    def __init__(self, message: str, layers: Iterable[str] = ()) -> None:
        super().__init__(message)
        self.layers = list(layers)


class Channel(NamedTuple):
    part: int
    plane: int
    """Its place on the last axis of its part's pixels."""
    view: str
    layer: str
    name: str
    is_plain: bool
    """Whether its own name has no layer in it, though its part may name one."""
    is_cryptomatte: bool

    @property
    def role(self) -> str:
        """Its name in one spelling: r, g, b, a and y are those of a picture."""
        return _SPELLINGS.get(self.name.lower(), self.name.lower())

    @property
    def is_data(self) -> bool:
        """Whether it holds IDs, distances or directions, between which an average means nothing."""
        own_layer = self.layer.rpartition(".")[2]  # Before it comes the name of a render layer, which may be anything.
        if self.is_cryptomatte or any(_DATA_WORDS.fullmatch(word) for word in _WORD.findall(own_layer)):
            return True
        is_matte = _MATTE_WORDS.search(self.name) or _MATTE_WORDS.search(own_layer)
        return not (self.role in tuple("rgbay") or is_matte)


ViewChannels = dict[str, list[Channel]]
"""For each view, the channels of one part that make a picture: grey or RGB, then any alpha."""


def _by_view(channels: Iterable[Channel]) -> dict[tuple[str, int], list[Channel]]:
    groups: dict[tuple[str, int], list[Channel]] = {}
    for channel in channels:
        groups.setdefault((channel.view, channel.part), []).append(channel)
    return groups


def _in_roles(channels: list[Channel], roles: str) -> list[Channel]:
    """Those with these roles, in this order, and then any alpha. None of them, unless all are there."""
    by_role = {channel.role: channel for channel in reversed(channels)}
    if not by_role.keys() >= set(roles) or (roles == "y" and "x" in by_role):
        return []
    return [by_role[role] for role in roles + "a" if role in by_role]


def _pictures(channels: list[Channel]) -> ViewChannels:
    """Views are found by name, as a file's order means nothing."""
    views: ViewChannels = {}
    for roles in ("rgb", "y"):
        for (view, _), group in _by_view(channels).items():
            if picture := _in_roles(group, roles):
                views.setdefault(view, picture)
    return views


def _leading(channels: list[Channel]) -> list[Channel]:
    return channels[:3] if len(channels) >= 3 else channels[:1]


def layer_names(channels: list[Channel]) -> list[str]:
    return list(dict.fromkeys(channel.layer for channel in channels))


def views_of(channels: list[Channel], layer: str) -> ViewChannels:
    """The picture in a layer, in PLAIN, or in one channel such as "mattes.R". Empty if the still has no such thing."""
    if layer == PLAIN:
        plain = [channel for channel in channels if channel.is_plain or channel.layer.lower() == UNNAMED]
        first = _leading([channel for channel in channels if channel.part == 0])
        return _pictures(plain) or {first[0].view: first}
    own = [channel for channel in channels if channel.layer == layer]
    own = own or [channel for channel in channels if f"{channel.layer}.{channel.name}" == layer]
    return _pictures(own) or {view: _leading(group) for (view, _), group in _by_view(own).items()}


def find_layer(channels: list[Channel], wanted: str, path: object) -> str:
    """The full name of the layer or channel that a user means, who may leave off its start and ignore its case."""
    layers = layer_names(channels)
    singles = list(dict.fromkeys(f"{channel.layer}.{channel.name}" for channel in channels))
    for names in (layers, singles):
        if exact := [name for name in (wanted, f"{UNNAMED}.{wanted}") if name in names]:
            return exact[0]
        matches = [name for name in names if f".{name}".casefold().endswith(f".{wanted}".casefold())]
        if len(matches) == 1:
            return matches[0]
        if matches:
            raise WhichLayer(f"In {path}, '{wanted}' could be any of {listed(matches, MOST_LISTED)}.", matches)
    raise WhichLayer(f"{path} has no layer '{wanted}'. It has {listed(layers, MOST_LISTED)}.", layers)


def picture_layers(channels: list[Channel]) -> dict[str, ViewChannels]:
    """The layers that hold colours or mattes."""
    pictures = [channel for channel in channels if not channel.is_data]
    return {layer: views_of(channels, layer) for layer in layer_names(pictures)}


def sole_layer(layers: dict[str, ViewChannels]) -> str | None:
    """The one among these, or PLAIN if they are just the eyes of one picture, in parts with unlike names."""
    if len(layers) == 1:
        return next(iter(layers))
    views = [view for layer in layers.values() for view in layer]
    are_plain = all(picture[0].is_plain for layer in layers.values() for picture in layer.values())
    return PLAIN if layers and are_plain and len(views) == len(set(views)) else None


def beauty_layer(channels: list[Channel], path: object) -> str:
    """The layer that is the finished picture. Raises `WhichLayer` unless one clearly is."""
    names = layer_names(channels)
    if len(names) == 1:
        return names[0]
    coloured = {
        layer: views
        for layer, views in picture_layers(channels).items()
        if any(_pictures(picture) for picture in views.values())
    }
    if (sole := sole_layer(coloured)) is not None:
        return sole
    for usual in _BEAUTY_NAMES:
        matches = [layer for layer in coloured if layer.rpartition(".")[2].lower() == usual]
        if len(matches) == 1:
            return matches[0]
        if matches:
            break
    raise WhichLayer(
        f"{path} has several layers, and none is clearly the picture. "
        f"Choose one with --layer: {listed(names, MOST_LISTED)}.",
        names,
    )
