"""Playing the shot at its own rate, without skipping a frame."""

from __future__ import annotations

from collections.abc import Callable

from PyQt6.QtCore import QObject, Qt, QTimer, pyqtSignal

from twinplate.widgets.state import State


class Playback(QObject):
    changed = pyqtSignal()

    def __init__(self, state: State, caught_up: Callable[[], bool]) -> None:
        super().__init__()
        self._state, self._caught_up, self._timer, self.way = state, caught_up, QTimer(self), 0
        self._timer.setTimerType(Qt.TimerType.PreciseTimer)
        self._timer.timeout.connect(self._tick)
        state.opened.connect(lambda: self.play(0))

    def play(self, way: int) -> None:
        """Forwards with 1, backwards with -1; 0 stops."""
        self.way = way
        self._timer.start(round(1000 / (self._state.shot.format.fps or 24))) if way else self._timer.stop()
        self.changed.emit()

    def step(self, frames: int) -> None:
        self.play(0)
        self._state.go_to(self._state.view.frame + frames)

    def _tick(self) -> None:
        frames = self._state.shot.frames
        if self._caught_up():
            self._state.go_to(frames[(self._state.view.frame + self.way - frames[0]) % len(frames)])
