"""Hands calls to an executor, most urgent first and never more than it has workers.

Holding the rest back is what lets the frame on screen jump the queue. Any call is ready at any
time, because a task computes whatever it needs and cannot find.
"""

import heapq
import itertools
import math
import threading
import time
import uuid
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future, wait
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Self

from twinplate.core.errors import Cancelled, Fault
from twinplate.core.jobs import workers
from twinplate.core.jobs.cache import Cache, most_bytes
from twinplate.core.jobs.farm import Farm
from twinplate.core.jobs.machine_limits import usable_workers

Progress = Callable[[str, int, int], None]
"""Told the name of a stage, how many of its steps are done, and how many it has."""

ATTEMPTS = 3
TRIM_SECONDS = 30
RESULTS_AHEAD = 2
"""Calls for each worker that are handed out ahead of the one that is waited for. Their results take memory."""
EFFECTS_AHEAD = 24
"""The same where there are no results. It keeps all workers busy where only one frame in a dozen has work."""


@dataclass(order=True)
class _Request:
    rank: float
    serial: int
    job: Job = field(compare=False)
    function: Callable[..., Any] = field(compare=False)
    args: tuple[Any, ...] = field(compare=False)
    future: Future[Any] = field(compare=False, default_factory=Future)
    attempts: int = field(compare=False, default=0)


class Job:
    """Calls about one snapshot of the world, which are cancelled together."""

    def __init__(self, scheduler: Scheduler, ticket: workers.Ticket, progress: Progress | None) -> None:
        self.scheduler = scheduler
        self.ticket = ticket
        self.cancelled = False
        self.progress: Progress = progress or (lambda stage, done, total: None)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.cancel()

    def submit[Value](self, function: Callable[..., Value], *args: object, rank: float = 0) -> Future[Value]:
        """Run `function(work, *args)` in a worker. A lower rank goes first."""
        return self.scheduler._add(self, function, args, rank)

    def result[Value](self, function: Callable[..., Value], *args: object) -> Value:
        return self._wait(self.submit(function, *args))

    def _wait[Value](self, future: Future[Value]) -> Value:
        """A cancelled call may never report, as on a farm that has lost its workers."""
        while not (future.done() or self.cancelled):
            wait([future], timeout=0.1)
        if self.cancelled or future.cancelled():
            raise Cancelled
        return future.result()

    def map[Value](
        self,
        stage: str,
        function: Callable[..., Value],
        calls: Iterable[tuple[Any, ...]],
        rank: float = 0,
        lead: int = RESULTS_AHEAD,
    ) -> Iterator[Value]:
        """Yield the calls' results in order, running only a few ahead so that memory stays flat."""
        waiting = deque(calls)
        total = len(waiting)
        ahead: deque[Future[Value]] = deque()
        for done in range(total):
            self.progress(stage, done, total)
            while waiting and len(ahead) < lead * self.scheduler.count:
                ahead.append(self.submit(function, *waiting.popleft(), rank=rank))
            yield self._wait(ahead.popleft())
        if total:
            self.progress(stage, total, total)

    def run(self, stage: str, function: Callable[..., object], calls: Iterable[tuple[Any, ...]]) -> None:
        """Make the calls for their effect."""
        deque(self.map(stage, function, calls, lead=EFFECTS_AHEAD), maxlen=0)

    @contextmanager
    def meanwhile(self, calls: Iterable[tuple[Any, ...]]) -> Iterator[None]:
        """Within this, workers that would be idle make calls, each a function and its arguments, for their effect."""
        spare = {self.submit(*call, rank=math.inf) for call in (calls if self.scheduler.count > 1 else ())}
        try:
            yield
        finally:
            self.scheduler._withdraw(spare)

    def cancel(self) -> None:
        """Drop the waiting calls, and tell the running ones to stop."""
        self.scheduler._cancel(self)


class Scheduler:
    """Owns an executor, and replaces it when one of its workers dies."""

    def __init__(
        self,
        count: int | None = None,
        executor: Callable[[int], Executor] = workers.processes,
        cache: Cache | None = None,
    ) -> None:
        """Without a `count`, there are as many workers as the machine allows."""
        self._count = count
        self._new_executor = executor
        self._size = count or usable_workers()
        self._executor = executor(self._size)
        self.cache = cache or Cache.default()
        self._most_bytes = most_bytes()
        self._waiting: list[_Request] = []
        self._running: list[_Request] = []
        self._serials = itertools.count()
        self._closed = False
        self._changed = threading.Condition()
        self._dispatcher = threading.Thread(target=self._dispatch, name="scheduler", daemon=True)
        self._dispatcher.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def count(self) -> int:
        """How many calls run at once. Unless it was given, it follows a farm's size."""
        return self._count or (self._executor.size if isinstance(self._executor, Farm) else self._size)

    def job(self, world: object, scope: str = "", progress: Progress | None = None) -> Job:
        flag = self.cache.path("cancelled", uuid.uuid4().hex)
        return Job(self, workers.Ticket(flag, world, self.cache, scope), progress)

    def switch(self, executor: Callable[[int], Executor]) -> None:
        """Cancel everything, and run what comes next elsewhere."""
        self._cancel_all()
        self._count = None
        self._new_executor = executor
        self._replace_executor(wait=True)

    def size_for(self, pixels: int) -> bool:
        """Have as many workers as memory allows with frames of this size. If that is a change, cancel everything."""
        size = usable_workers(pixels)
        if self._count or size == self._size:
            return False
        self._size = size
        if isinstance(self._executor, Farm):
            return False
        self._cancel_all()
        self._replace_executor()
        return True

    def _replace_executor(self, *, wait: bool = False) -> None:
        old = self._executor
        self._executor = self._new_executor(self._size)
        old.shutdown(wait=wait)

    def _cancel_all(self) -> None:
        with self._changed:
            jobs = {request.job for request in self._waiting + self._running}
        for job in jobs:
            job.cancel()

    def close(self) -> None:
        """Cancel everything, and wait until the workers have gone."""
        with self._changed:
            self._closed = True
            self._changed.notify()
        self._cancel_all()
        self._dispatcher.join()
        self._executor.shutdown()
        self.cache.trim(self._most_bytes)

    def _add(self, job: Job, function: Callable[..., Any], args: tuple[Any, ...], rank: float) -> Future[Any]:
        request = _Request(rank, next(self._serials), job, function, args)
        with self._changed:
            if job.cancelled or self._closed:
                request.future.cancel()
            else:
                heapq.heappush(self._waiting, request)
                self._changed.notify()
        return request.future

    def _withdraw(self, futures: set[Future[Any]]) -> None:
        with self._changed:
            self._waiting = sorted(request for request in self._waiting if request.future not in futures)

    def _cancel(self, job: Job) -> None:
        with self._changed:
            job.cancelled = True
            dropped = [request for request in self._waiting if request.job is job]
            self._waiting = sorted(request for request in self._waiting if request.job is not job)
            if any(request.job is job for request in self._running):
                with suppress(OSError):  # Without its flag a call merely runs to its end.
                    job.ticket.flag.parent.mkdir(parents=True, exist_ok=True)
                    job.ticket.flag.touch()
        for request in dropped:
            request.future.cancel()

    def _dispatch(self) -> None:
        trimmed = -float(TRIM_SECONDS)
        while request := self._next():
            self._start(request).add_done_callback(partial(self._finish, request))
            if time.monotonic() - trimmed > TRIM_SECONDS:
                trimmed = time.monotonic()
                threading.Thread(target=self.cache.trim, args=[self._most_bytes], daemon=True).start()

    def _next(self) -> _Request | None:
        with self._changed:
            self._changed.wait_for(lambda: self._closed or (self._waiting and len(self._running) < self.count))
            if self._closed:
                return None
            self._running.append(heapq.heappop(self._waiting))
            return self._running[-1]

    def _start(self, request: _Request) -> Future[Any]:
        request.attempts += 1
        try:
            return self._executor.submit(workers.run, request.job.ticket, request.function, *request.args)
        except BrokenExecutor:
            self._replace_executor()
            request.attempts -= 1
            return self._start(request)
        except Exception as error:  # Such as no room for another process. The caller must hear, or it waits for ever.
            failed: Future[Any] = Future()
            failed.set_exception(error)
            return failed

    def _finish(self, request: _Request, outcome: Future[Any]) -> None:
        error = outcome.exception()
        with self._changed:
            self._running.remove(request)
            self._changed.notify()
            cancelled = request.job.cancelled
            if cancelled and all(other.job is not request.job for other in self._running):
                with suppress(OSError):
                    request.job.ticket.flag.unlink()
            if isinstance(error, BrokenExecutor) and not cancelled:
                if request.attempts < ATTEMPTS:
                    heapq.heappush(self._waiting, request)
                    return
                error = Fault(f"A worker process died {ATTEMPTS} times running; memory may have run out.")
        if cancelled:
            request.future.cancel()
        elif error:
            request.future.set_exception(error)
        else:
            request.future.set_result(outcome.result())
