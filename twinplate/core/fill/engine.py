"""What an engine is."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from twinplate.core.extent import ViewFrame
from twinplate.core.fill.plates import Plates
from twinplate.core.media.patch import Patch


class Preparation(NamedTuple):
    """A part of each picture's fill that its neighbours need too. Done ahead, it keeps workers from waiting."""

    title: str
    run: Callable[[Plates, ViewFrame], object]
    lead: int
    """By how many frames it should run ahead of the finished fills."""
    eye_by_eye: bool = False
    """Whether the second eye's waits for the first's."""


class Unseen(NamedTuple):
    """Of one picture's hole, in pixels."""

    never_seen: int
    hole: int


@dataclass(frozen=True)
class Engine:
    title: str
    preparations: tuple[Preparation, ...]
    passes: tuple[Callable[[Plates, ViewFrame], Patch | None], ...]
    """The finished fill after one pass, after two, and so on."""
    forecast: Callable[[Plates, ViewFrame], Unseen] | None = None
    """If it can tell beforehand what it will have to invent."""
    regrains: bool = False
    takes_clean_frames: bool = False
    takes_inventor: bool = False
    """Otherwise it invents as its paper does."""

    def fill(self, plates: Plates, at: ViewFrame, passes: int = 1) -> Patch | None:
        """What replaces a picture's hole, or None if it has none."""
        return self.passes[min(passes, len(self.passes)) - 1](plates, at)
