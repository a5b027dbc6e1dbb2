"""Checking a result: going to what is least sure, holding a motion still, and locking what is approved."""

from twinplate.app.controllers.background_jobs import BackgroundJobs, JobKind
from twinplate.app.controllers.document import Document
from twinplate.core.document.locks import lock
from twinplate.core.document.model import Lock
from twinplate.core.errors import CacheMiss
from twinplate.core.extent import ViewFrame, view_frames
from twinplate.core.jobs.cache import Cache
from twinplate.core.media.patch import Patch
from twinplate.core.pipeline.previews import make_lock
from twinplate.core.pipeline.scene import Scene
from twinplate.widgets.results import Results


class Reviewing:
    def __init__(self, document: Document, results: Results, jobs: BackgroundJobs, cache: Cache) -> None:
        self._document = document
        self._state = document.state
        self._results = results
        self._jobs = jobs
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
        elif state.drawn_mask:
            state.change(steady=(state.drawn_mask.motion, view.frame), playing=1)

    def is_locked(self, frame: int) -> bool:
        return any(one.frame == frame for one in self._state.project.locks)

    def lock(self, frames: range) -> None:
        """Those of these frames that are finished; or, if there are none left to lock, unlock them all."""
        done = [frame for frame in frames if self._results.state_of(frame) == "done"]
        if not done:
            kept = tuple(one for one in self._state.project.locks if one.frame not in frames)
            self._document.change("Unlock frames", locks=kept)
            return
        pictures = view_frames(self._state.shot.views, done)
        folder = self._document.own_folder
        try:
            self._add_locks([lock(at, self._shown_fill(at), folder) for at in pictures])
        except CacheMiss:  # The project as it is now gives the very same pixels again.
            calls = [(at, folder) for at in pictures]
            self._jobs.start(
                (JobKind.LOCK, frames),
                "Locking",
                Scene(self._state.project),
                lambda job: list(job.map("Locking", make_lock, calls)),
                self._add_locks,
            )

    def _shown_fill(self, at: ViewFrame) -> Patch | None:
        digest = self._results.fill(at)
        return self._cache.load(digest, Patch | None) if digest else None

    def _add_locks(self, new: list[Lock]) -> None:
        by_picture = {one.at: one for one in (*self._state.project.locks, *new)}
        self._document.change("Lock frames", locks=tuple(by_picture.values()))
