"""A piece of background work, as the artist sees it."""

import threading
import time
from collections.abc import Callable


class Activity:
    def __init__(self, title: str, cancel: Callable[[], None]) -> None:
        self.title = title
        self.cancel = cancel
        self.going = threading.Event()
        self.stage = title
        self.done = 0
        self.total = 0
        self._since = time.monotonic()
        self._counted = 0
        self.going.set()

    def report(self, stage: str, done: int, total: int) -> None:
        if stage != self.stage or done <= self._counted or not self._counted:
            # The first step has the start-up in it.
            self._since = time.monotonic()
            self._counted = done
        self.stage = stage
        self.done = done
        self.total = total

    def pause(self, on: bool) -> None:
        if on:
            self.going.clear()
        else:
            self.going.set()
        self._since = time.monotonic()
        self._counted = self.done

    @property
    def status(self) -> str:
        count = f"{self.done} of {self.total}" if self.total > 1 else ""
        if not self.going.is_set():
            return f"{count}  paused"
        if self.done < self._counted + 2:
            return count
        seconds = (time.monotonic() - self._since) * (self.total - self.done) / (self.done - self._counted)
        return f"{count}  " + (f"{seconds / 60:.0f} min left" if seconds > 90 else f"{max(seconds, 1):.0f} s left")
