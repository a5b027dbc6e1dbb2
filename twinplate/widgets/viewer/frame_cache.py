"""Renderings, made ahead by a thread of their own and kept within a size."""

import threading
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from cachetools import LRUCache
from PyQt6.QtCore import QObject, pyqtSignal

from twinplate.core.errors import CacheMiss, Fault
from twinplate.core.jobs.cache import Cache
from twinplate.core.media.shot import Shot
from twinplate.widgets.viewer.renderings import PanePicture, Rendering

MEGABYTE = 2**20
FEWEST_MEGABYTES = 400
USUAL_MEGABYTES = 1200
_UNREADABLE = np.array([[(20, 20, 60, 255)]], np.uint8)


class FrameCache(QObject):
    arrived = pyqtSignal()
    failed = pyqtSignal(str)
    lost = pyqtSignal(str)
    """The digest of something that the workers had made, and that is gone from the cache."""

    def __init__(self, cache: Cache) -> None:
        super().__init__()
        self.cache = cache
        self._closed = False
        self._changed = threading.Condition()
        self._shot: Shot | None = None
        self._requested: Iterator[Rendering] | None = None
        self.resize(USUAL_MEGABYTES)
        self._thread = threading.Thread(target=self._serve, name="frame cache", daemon=True)
        self._thread.start()

    def resize(self, megabytes: int) -> None:
        self.held = LRUCache[Rendering, Any](
            megabytes * MEGABYTE, lambda made: 2000 + (0 if made is None else made.nbytes)
        )

    def turn_to(self, shot: Shot) -> None:
        with self._changed:
            if shot is not self._shot:
                self._shot = shot
                self._requested = None
                self.held.clear()

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify()
        self._thread.join()

    def get(self, rendering: Rendering) -> Any:
        with self._changed:
            return self.held.get(rendering)

    def frames(self) -> set[int]:
        """Those of which some picture is held."""
        with self._changed:
            return {held.eyes[0].at.frame for held in self.held if isinstance(held, PanePicture)}

    def now(self, rendering: Rendering) -> Any:
        """For what is quick to make."""
        return self.get(rendering) if rendering in self.held else self._make(rendering, self._shot)

    def request(self, renderings: Iterable[Rendering]) -> None:
        """Make these, in this order, in place of whatever was wanted before."""
        with self._changed:
            self._requested = iter(renderings)
            self._changed.notify()

    def _serve(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._closed or self._requested)
                if self._closed or not self._requested:
                    return
                rendering = next(self._requested, None)
                shot = self._shot
                if rendering is None:
                    self._requested = None
            if rendering and rendering not in self.held and self._make(rendering, shot) is not None:
                self.arrived.emit()

    def _make(self, rendering: Rendering, shot: Shot | None) -> Any:
        assert shot
        try:
            made: Any = rendering.make(shot, self.cache)
        except CacheMiss as miss:
            self.lost.emit(miss.digest)
            return None
        except Exception as error:  # The thread must outlive any one frame.
            if shot is self._shot:
                self.failed.emit(str(error) if isinstance(error, Fault) else f"A frame cannot be shown: {error!r}")
            made = _UNREADABLE if isinstance(rendering, PanePicture) else None
        with self._changed:
            if shot is self._shot and self.held.getsizeof(made) <= self.held.maxsize:
                self.held[rendering] = made
        return made
