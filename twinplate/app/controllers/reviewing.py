"""Checking a result: going to what is least sure, holding a motion still, and locking what is approved."""

from __future__ import annotations

from twinplate.app.controllers.document import Document
from twinplate.core.document.locks import lock
from twinplate.core.document.masks import Mask
from twinplate.core.jobs.cache import Cache
from twinplate.core.media.patch import Patch
from twinplate.widgets.results import Results


class Reviewing:
    def __init__(self, document: Document, results: Results, cache: Cache) -> None:
        self._document = document
        self._state = document.state
        self._results = results
        self._cache = cache

    def _go_on(self, frames: list[int]) -> None:
        """To the first of these frames, or to the one after this."""
        if frames:
            here = self._state.view.frame
            self._state.go_to(frames[(frames.index(here) + 1) % len(frames) if here in frames else 0])

    def go_to_doubtful_fill(self) -> None:
        here = self._state.view.frame
        self._go_on(sorted(self._results.doubtful_fills(), key=lambda frame: (frame <= here, frame)))

    def go_to_doubtful_matte(self) -> None:
        if mask := self._state.mask:
            self._go_on(self._results.doubtful_mattes(mask))

    def hold_still(self) -> None:
        """Loop with the selected cluster, or else the current mask, held where it is now; or let it go."""
        state = self._state
        view = self._state.view
        clusters = self._state.project.clusters
        if view.steady:
            state.change(steady=None, playing=0)
        elif clusters and view.cluster is not None:
            state.change(steady=(clusters.fit(view.cluster, state.shot.frames).motion, view.frame), playing=1)
        elif isinstance(state.mask, Mask):
            state.change(steady=(state.mask.motion, view.frame), playing=1)

    def is_locked(self, frame: int) -> bool:
        return any(one.frame == frame for one in self._state.project.locks)

    def lock(self, frames: range) -> None:
        """Those of these frames that are finished; or, if there are none left to lock, unlock them all."""
        state = self._state
        folder = self._document.own_folder
        if done := [frame for frame in frames if self._results.state_of(frame) == "done"]:
            fills = {(view, frame): self._results.fill(view, frame) for frame in done for view in state.shot.views}
            new = [
                lock(*picture, self._cache.load(digest, Patch | None), folder)
                for picture, digest in fills.items()
                if digest
            ]
            self._document.change("Lock frames", locks=(*state.project.locks, *new))
        else:
            self._document.change(
                "Unlock frames", locks=tuple(one for one in state.project.locks if one.frame not in frames)
            )
