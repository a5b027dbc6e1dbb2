"""A piece of background work, as the artist sees it."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable


class Activity:
    def __init__(self, name: str, cancel: Callable[[], None]) -> None:
        self.name, self.cancel, self.going = name, cancel, threading.Event()
        self.stage, self.done, self.total = name, 0, 0
        self._since, self._counted = time.monotonic(), 0
        self.going.set()

    def report(self, stage: str, done: int, total: int) -> None:
        if stage != self.stage or done <= self._counted or not self._counted:
            self._since, self._counted = time.monotonic(), done  # The first step has the start-up in it.
        self.stage, self.done, self.total = stage, done, total

    def pause(self, on: bool) -> None:
        self.going.clear() if on else self.going.set()
        self._since, self._counted = time.monotonic(), self.done

    @property
    def status(self) -> str:
        count = f"{self.done} of {self.total}" if self.total > 1 else ""
        if not self.going.is_set():
            return f"{count}  paused"
        if self.done < self._counted + 2:
            return count
        seconds = (time.monotonic() - self._since) * (self.total - self.done) / (self.done - self._counted)
        return f"{count}  " + (f"{seconds / 60:.0f} min left" if seconds > 90 else f"{max(seconds, 1):.0f} s left")
