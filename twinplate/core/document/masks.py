"""What every kind of mask has and does, and how their roles combine."""

import uuid
from collections.abc import Callable, Hashable, Sequence
from typing import Annotated, Literal, Self

from msgspec import Meta, Struct, field

from twinplate.core.document.mask_recipes import Finish, Recipe
from twinplate.core.extent import ViewFrame
from twinplate.core.fill.engines import ENGINES
from twinplate.core.geometry import Box, Matte
from twinplate.core.media.naming import LEFT, RIGHT
from twinplate.core.roto.keys import Key
from twinplate.core.roto.splines import Pose
from twinplate.core.surfaces.settings import PerCent

MOST_GROW = 500
HALO_DIVISOR = 130
"""An object's blur and stray tips reach about the frame's longer side over this."""

Role = Literal["remove", "keep", "avoid", "matte"]
"""What to keep stays in front of the fill. Neither that nor what to avoid is copied from. A matte is only exported."""
Eyes = Literal["both", "left", "right", "each"]
"""With "each", no key carries to the other eye."""


def new_id() -> str:
    return uuid.uuid4().hex[:12]


def check_engine(name: str) -> None:
    if name not in ENGINES:
        raise ValueError(f"the engine is {name!r}, and not one of {', '.join(ENGINES)}")


class Filling(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """How one mask and its effects are filled. What is None is as the project has it."""

    engine: str | None = None
    sources: tuple[int, int] | None = None
    grain: PerCent = 100
    """How much it takes of the grain that is measured around it."""

    def __post_init__(self) -> None:
        if self.engine is not None:
            check_engine(self.engine)


class Mask(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, tag_field="kind"):
    """Each kind says for itself what it reads and how it is evaluated."""

    id: str = field(default_factory=new_id)
    """It never changes, and no other mask of the project has it."""
    name: str
    role: Role = "remove"
    grow: Annotated[int, Meta(ge=-MOST_GROW, le=MOST_GROW)] = 0
    feather: Annotated[int, Meta(ge=0, le=MOST_GROW)] = 0
    """The width of a soft edge, which is added outside so that the object stays wholly covered."""
    invert: bool = False
    lifetime: tuple[int, int] | None = None
    """Its first and last frames."""
    eyes: Eyes = "both"
    filling: Filling = Filling()

    def recipe(self, at: ViewFrame) -> Recipe:
        """How its raw matte in a picture is made."""
        raise NotImplementedError

    def cache_key(self) -> Hashable | None:
        """All of itself that its raw mattes depend on. None if they are so quick that they need no worker."""
        raise NotImplementedError

    def draft(self, at: ViewFrame, frame: Box) -> Matte | None:
        """Its raw matte, as well as that can be had at once."""
        return None

    def finish(self, at: ViewFrame) -> Finish | None:
        """None where the mask is off."""
        return Finish((), self.invert, self.grow, self.feather) if self.lives_in(at) else None

    def matte(self, at: ViewFrame, frame: Box, raw: Matte | None) -> Matte | None:
        """The finished matte, given the raw one."""
        finish = self.finish(at)
        return finish.applied(raw, frame) if finish else None

    def lives_in(self, at: ViewFrame) -> bool:
        return self.is_in_view(at.view) and bool(self.frames_within(range(at.frame, at.frame + 1)))

    def is_in_view(self, view: str) -> bool:
        return {view, self.eyes} != {LEFT, RIGHT}

    def frames_within(self, frames: range) -> range:
        """Those that lie in its lifetime."""
        first, last = self.lifetime or (frames[0], frames[-1])
        return range(max(first, frames.start), min(last + 1, frames.stop))

    @property
    def parent_id(self) -> str | None:
        """The mask that it is derived from."""
        return None

    @property
    def reads_other_masks(self) -> bool:
        """Whether it also depends on every mask that has no parent."""
        return False

    @property
    def marks(self) -> Sequence[Key | Pose]:
        """All that is keyed."""
        return ()

    @property
    def is_blank(self) -> bool:
        """Whether it is still waiting to be drawn."""
        return False

    def with_paths(self, change: Callable[[str], str]) -> Self:
        """With every path in it changed."""
        return self


def hole_from(union_of: Callable[[Role], Matte | None]) -> Matte | None:
    """What a fill replaces, given the union of each role's mattes: what is removed, less what is kept in front."""
    removed = union_of("remove")
    return removed and removed.less(union_of("keep"))


def halo(frame: Box) -> int:
    """By how many pixels a matte that hugs an object must grow to take all of it."""
    return max(round(max(frame.size) / HALO_DIVISOR), 2)
