"""Which pictures a shot has, and the name of one of them."""

from collections.abc import Iterable
from typing import NamedTuple

from msgspec import Struct

from twinplate.core.geometry import Box


class ViewFrame(NamedTuple):
    """One picture of a shot: a frame, as one eye sees it. Code calls it `at`."""

    view: str
    frame: int

    def later(self, frames: int) -> ViewFrame:
        """The same eye's picture so many frames on, or back if that is negative."""
        return ViewFrame(self.view, self.frame + frames)

    def in_view(self, view: str) -> ViewFrame:
        return ViewFrame(view, self.frame)


def view_frames(views: Iterable[str], frames: Iterable[int]) -> list[ViewFrame]:
    """Frame by frame, with each frame's eyes together."""
    views = tuple(views)
    return [ViewFrame(view, frame) for frame in frames for view in views]


class Extent(Struct, frozen=True):
    """A shot's views and frames, and what all of its pictures have in common."""

    views: tuple[str, ...]
    first: int
    last: int
    box: Box
    channels: int
    linear: bool = False
    """Whether values are linear light, which has no upper limit."""
    deep: bool = False
    """Whether they have more than 8 bits."""

    @property
    def frames(self) -> range:
        return range(self.first, self.last + 1)

    def has(self, at: ViewFrame) -> bool:
        return self.first <= at.frame <= self.last

    def other_eyes(self, at: ViewFrame) -> list[ViewFrame]:
        """The same frame in the other eye; nothing in mono."""
        return [at.in_view(view) for view in self.views if view != at.view]
