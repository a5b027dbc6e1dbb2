"""What the background work has made so far, and how far each piece of it can be trusted."""

from __future__ import annotations

from functools import lru_cache
from typing import Literal, NamedTuple

import numpy as np
from msgspec.structs import replace
from PyQt6.QtCore import QObject, pyqtSignal

from twinplate.core.document.masks import Mask
from twinplate.core.document.model import AnyMask
from twinplate.core.motion.poses import Motion
from twinplate.core.pipeline.shake_report import Report
from twinplate.core.roto.keys import Key
from twinplate.core.stabilise.warps import Warp
from twinplate.widgets.state import State

Quality = Literal["failed", "stale", "draft", "done"]
FrameState = Quality | Literal["none", "queued", "working", "locked"]
Picture = tuple[str, int]
"""A view and a frame."""
_STILL = Motion.fixed()


class Result(NamedTuple):
    quality: Quality
    digest: str | None = None
    doubt: float = 0.0


@lru_cache(maxsize=64)
def essence(mask: AnyMask) -> AnyMask | None:
    """A mask without all that the workers' part of it does not depend on; None if it needs no worker."""
    if not isinstance(mask, Mask):
        return replace(mask, name="", role="remove")
    if mask.method == "affine" or not mask.keys:
        return None
    travel = {field: getattr(mask, field) for field in ("hero", "eyes", "anchor", "offset", "method", "keys")}
    return Mask(name="", motion=_STILL, **travel)


def _least_sure(doubts: dict[int, float], floor: float) -> list[int]:
    bar = max(np.percentile([*doubts.values(), 0], 80), floor)
    return sorted(frame for frame, doubt in doubts.items() if doubt >= bar)


def _doubts(results: dict[Picture, Result]) -> dict[int, float]:
    done = sorted((result.doubt, frame) for (_, frame), result in results.items() if result.quality == "done")
    return {frame: doubt for doubt, frame in done}


class Results(QObject):
    changed = pyqtSignal()

    def __init__(self, state: State) -> None:
        super().__init__()
        self._state = state
        self.fills: dict[Picture, Result] = {}
        self.mattes: dict[AnyMask | None, dict[Picture, Result]] = {}
        """By each mask's essence."""
        self.working: set[int] = set()
        self.filling = False
        self.steadying: Report | None = None

    def fill(self, view: str, frame: int) -> str | None:
        """The digest of the best that there is to show."""
        return (result := self.fills.get((view, frame))) and result.digest

    def matte(self, mask: AnyMask, view: str, frame: int) -> str | None:
        return (result := self.mattes.get(essence(mask), {}).get((view, frame))) and result.digest

    def steadied(self, view: str, frame: int) -> tuple[Warp, Key | None] | None:
        """A picture's correction, and its logos."""
        if not (report := self.steadying):
            return None
        logos = (key for key in reversed(report.logos) if key.view == view and key.frame <= frame)
        return report.warps[frame - self._state.shot.frames[0]], next(logos, None)

    def state_of(self, frame: int) -> FrameState:
        """That of its least finished eye."""
        found = [(result := self.fills.get((view, frame))) and result.quality for view in self._state.shot.views]
        if set(found) == {"done"}:
            return "locked" if any(lock.frame == frame for lock in self._state.project.locks) else "done"
        for quality in ("failed", "draft"):
            if quality in found:
                return quality
        if frame in self.working:
            return "working"
        return "stale" if "stale" in found else "queued" if self.filling else "none"

    def doubtful_fills(self) -> list[int]:
        """The finished frames that most need a look: the least sure fifth, unless even those are sure."""
        return _least_sure(_doubts(self.fills), 0.35)

    def doubtful_mattes(self, mask: AnyMask) -> list[int]:
        """Likewise, the least sure first."""
        doubts = _doubts(self.mattes.get(essence(mask), {}))
        return sorted(_least_sure(doubts, 0.08), key=lambda frame: -doubts[frame])
