"""What the artist chooses about how a patch sits in the shot."""

from typing import Annotated

from msgspec import Meta, Struct

MOST_PER_CENT = 200
PerCent = Annotated[int, Meta(ge=0, le=MOST_PER_CENT)]


class Matching(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """How much a patch takes of what is measured in each picture, in per cent."""

    light: PerCent = 100
    motion_blur: PerCent = 100
    focus: PerCent = 100
    grain: PerCent = 100
    foreground: bool = True
    """Whether what passes in front of the surface stays in front of the patch."""
