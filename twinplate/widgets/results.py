"""What the background work has made so far, and how far each piece of it can be trusted."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

import numpy as np
from msgspec.structs import replace
from PyQt6.QtCore import QObject, pyqtSignal

from twinplate.core.document.masks import Mask
from twinplate.core.extent import ViewFrame
from twinplate.core.pipeline.shake_report import Report
from twinplate.core.roto.keys import Key
from twinplate.core.stabilise.warps import Warp
from twinplate.widgets.state import State

Quality = Literal["failed", "stale", "draft", "done"]
FrameState = Quality | Literal["none", "queued", "working", "locked"]

DOUBTFUL_PERCENTILE = 80
LEAST_FILL_DOUBT = 0.35
LEAST_MATTE_DOUBT = 0.08


class Result(NamedTuple):
    quality: Quality
    digest: str | None = None
    doubt: float = 0.0

    @property
    def is_final(self) -> bool:
        return self.quality in ("done", "failed")


def _least_sure(results: Iterable[tuple[ViewFrame, Result]], least_doubt: float) -> list[int]:
    """The frames of the least sure fifth, unless even those are sure; the least sure first."""
    done = sorted((result.doubt, at.frame) for at, result in results if result.quality == "done")
    doubts = {frame: doubt for doubt, frame in done}
    bar = max(np.percentile([*doubts.values(), 0], DOUBTFUL_PERCENTILE), least_doubt)
    return sorted((frame for frame, doubt in doubts.items() if doubt >= bar), key=lambda frame: -doubts[frame])


class Results(QObject):
    changed = pyqtSignal()

    def __init__(self, state: State) -> None:
        super().__init__()
        self._state = state
        self.fills: dict[ViewFrame, Result] = {}
        """Since the last edit that could touch them."""
        self.stale_fills: dict[ViewFrame, Result] = {}
        """From before it."""
        self.mattes: dict[str, dict[ViewFrame, Result]] = {}
        """By id, the raw mattes of each mask that needs workers."""
        self._matte_keys: dict[str, object] = {}
        self.working: set[int] = set()
        self.filling = False
        self.shake_report: Report | None = None
        state.opened.connect(self.clear)
        state.edited.connect(self._drop_outdated_mattes)

    def clear(self) -> None:
        self.fills = {}
        self.stale_fills = {}
        self.mattes = {mask_id: {} for mask_id in self.mattes}

    def outdate_fills(self) -> None:
        """Until it is shown otherwise, every fill may have been touched."""
        self.stale_fills.update(self.fills)
        self.fills = {}

    def forget(self, digest: str | None) -> None:
        """What has this digest; with None, what has failed."""
        for results in (self.fills, self.stale_fills, *self.mattes.values()):
            for at in [at for at, result in results.items() if result.digest == digest]:
                del results[at]

    def _drop_outdated_mattes(self) -> None:
        project = self._state.project
        keys: dict[str, object] = {
            mask.id: (key, [replace(one, name="") for one in project.masks_read_by(mask)], project.sam_model)
            for mask in project.working_masks
            if (key := mask.cache_key()) is not None
        }
        kept = {mask_id for mask_id, key in keys.items() if key == self._matte_keys.get(mask_id)}
        self.mattes = {mask_id: self.mattes[mask_id] if mask_id in kept else {} for mask_id in keys}
        self._matte_keys = keys

    def fill_result(self, at: ViewFrame) -> Result | None:
        """The best that there is to show."""
        if result := self.fills.get(at):
            return result
        stale = self.stale_fills.get(at)
        return stale._replace(quality="stale") if stale and stale.digest else None

    def fill(self, at: ViewFrame) -> str | None:
        """Its digest."""
        return (result := self.fill_result(at)) and result.digest

    def matte(self, mask: Mask, at: ViewFrame) -> str | None:
        """The digest of a mask's raw matte."""
        return (result := self.mattes.get(mask.id, {}).get(at)) and result.digest

    def steadied(self, at: ViewFrame) -> tuple[Warp, Key | None] | None:
        """A picture's correction, and its logos."""
        if not (report := self.shake_report):
            return None
        logos = (key for key in reversed(report.logos) if key.view == at.view and key.frame <= at.frame)
        return report.warps[at.frame - self._state.shot.frames[0]], next(logos, None)

    def state_of(self, frame: int) -> FrameState:
        """That of its least finished eye."""
        results = [self.fill_result(ViewFrame(view, frame)) for view in self._state.shot.views]
        found = {result and result.quality for result in results}
        if found == {"done"}:
            return "locked" if any(lock.frame == frame for lock in self._state.project.locks) else "done"
        for quality in ("failed", "draft"):
            if quality in found:
                return quality
        if frame in self.working:
            return "working"
        if "stale" in found:
            return "stale"
        return "queued" if self.filling else "none"

    def doubtful_fills(self) -> list[int]:
        """The finished frames that most need a look."""
        return _least_sure(self.fills.items(), LEAST_FILL_DOUBT)

    def doubtful_mattes(self, mask: Mask) -> list[int]:
        return _least_sure(self.mattes.get(mask.id, {}).items(), LEAST_MATTE_DOUBT)
