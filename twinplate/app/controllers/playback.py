"""Playing the shot at its own rate, without skipping a frame."""

import time
from collections import deque
from collections.abc import Callable

from PyQt6.QtCore import QObject, Qt, QTimer

from twinplate.widgets.state import State, View


class Playback(QObject):
    def __init__(self, state: State, caught_up: Callable[[], bool]) -> None:
        super().__init__()
        self._state = state
        self._caught_up = caught_up
        self._timer = QTimer(self)
        self._shown = deque[float](maxlen=24)
        self._due = 0.0
        self.wanted = 24.0
        self._timer.setTimerType(Qt.TimerType.PreciseTimer)
        self._timer.setSingleShot(True)
        self._timer.timeout.connect(self._tick)
        state.opened.connect(lambda: setattr(self, "wanted", float(state.shot.format.fps or 24)))
        state.viewed.connect(self._follow_view)

    @property
    def achieved(self) -> float | None:
        """Frames a second, lately."""
        playing = self._state.view.playing and len(self._shown) > 3
        return (len(self._shown) - 1) / (self._shown[-1] - self._shown[0]) if playing else None

    def play(self, way: int) -> None:
        """Forwards with 1, backwards with -1; 0 stops."""
        self._state.change(playing=way)

    def step(self, frames: int) -> None:
        self.play(0)
        self._state.go_to(self._state.view.frame + frames)

    def mark(self, *, start: bool) -> None:
        """Set the in point or the out point. The other gives way if it must."""
        view = self._state.view
        frames = self._state.shot.frames
        first = view.frame if start else view.span[0] if view.span[0] <= view.frame else frames[0]
        last = view.frame if not start else view.span[-1] if view.span[-1] >= view.frame else frames[-1]
        self._state.change(span=range(first, last + 1))

    def _follow_view(self, before: View) -> None:
        if self._state.view.playing and not before.playing:
            self._shown.clear()
            self._due = time.perf_counter()
            self._timer.start(0)

    def _tick(self) -> None:
        view = self._state.view
        now = time.perf_counter()
        if not view.playing:
            return
        if not self._caught_up():
            self._timer.start(2)
            return
        # By the clock, as whole milliseconds would make 24 a second 23.8. Time that was lost is not made up.
        self._due = max(self._due + 1 / self.wanted, now)
        self._timer.start(round(1000 * (self._due - now)))
        self._shown.append(now)
        way = (
            -view.playing
            if view.bounce and view.frame in view.span and view.frame + view.playing not in view.span
            else view.playing
        )
        self._state.change(
            frame=view.frame + way if view.frame + way in view.span else view.span[-(way < 0)], playing=way
        )
