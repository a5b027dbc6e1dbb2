"""Calls that all run in one worker of a pool, so that what they load, such as a model, is loaded once."""

import threading
from collections.abc import Callable
from multiprocessing.context import BaseContext


class Host:
    """Shared by a pool's workers. The first to need it serves them all, from a thread.

    If that worker dies, the whole pool is replaced, and this with it.
    """

    def __init__(self, context: BaseContext) -> None:
        self._claim = context.Lock()
        self._turn = context.Lock()
        self._asking, self._serving = context.Pipe()

    def call[Value](self, function: Callable[..., Value], *args: object) -> Value:
        if self._claim.acquire(block=False):
            threading.Thread(target=self._serve, daemon=True).start()
        with self._turn:
            self._asking.send((function, args))
            value, error = self._asking.recv()
        if error:
            raise error
        return value

    def _serve(self) -> None:
        while True:
            try:
                function, args = self._serving.recv()
                self._serving.send((function(*args), None))
            except Exception as error:
                self._serving.send((None, error))


_host: Host | None = None


def join(host: Host) -> None:
    """Make this process one of those that share a host."""
    global _host
    _host = host


def hosted[Value](function: Callable[..., Value], *args: object) -> Value:
    """Call a function in the pool's host. Where workers are threads or a farm's, that is this process."""
    return _host.call(function, *args) if _host else function(*args)
