"""What the artist chooses about stabilising."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from twinplate.core.motion.poses import Motion


class Stabilisation(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    method: Literal["auto", "thesis"] = "auto"
    crop: Annotated[int, Meta(ge=1, le=50)] = 15
    """The most of the width, in per cent, that may be cropped or filled."""
    borders: Literal["crop", "fill"] = "crop"
    shutter: bool = True
    """Whether the skew and wobble of a rolling shutter are undone."""
    logos: bool = True
    lock: Motion | None = None
    """A cluster's or a surface's motion, to be held still in place of the camera's."""
    locked_to: str = ""
