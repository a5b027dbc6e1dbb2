"""What the artist chooses about tracing."""

from typing import Annotated

from msgspec import Meta, Struct


class Fidelity(Struct, frozen=True):
    tolerance: Annotated[float, Meta(ge=0.1, le=100)] | None = None
    """Pixels by which an outline may miss between keys, as a root mean square. None suits it to the object."""
    points: Annotated[int, Meta(ge=4, le=200)] = 60
    """The most that a shape may have."""
