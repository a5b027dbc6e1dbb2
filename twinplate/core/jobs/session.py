"""Answering calls: from the cache where a trace vouches for a result, and otherwise by running the task.

Each result is stored with a trace: the calls that it made and the digest of each answer. It is reused when those
calls still give those digests, so a result that comes out unchanged stops an edit from spreading.
"""

import threading
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from cachetools import LRUCache
from filelock import FileLock
from msgspec import DecodeError, Raw, Struct, msgpack

from twinplate.core.errors import CacheMiss, Cancelled, Fault
from twinplate.core.files import atomic, reporting
from twinplate.core.jobs.cache import Cache, despite_deletion, digest, size_of
from twinplate.core.jobs.tasks import TASKS, Call, Deferred, JobWork, Work
from twinplate.core.jobs.version import code_version

LOAD_ATTEMPTS = 5
TRACES_KEPT = 6
"""Per call, so that undo finds its results again."""
VALUES_HELD = 1500
"""A fill reads about so many. They are mapped, and take no memory of their own."""
SPARSE_BYTES_HELD = 20 * 2**20


class Read(Struct, array_like=True):
    """One call that a task made, and the digest of the answer."""

    task: str
    args: Raw
    digest: str

    def call(self) -> Call | None:
        """None if no task of this program takes it."""
        with suppress(KeyError, DecodeError, UnicodeDecodeError):
            task = TASKS[self.task]
            return Call(task, task.argument_decoder.decode(self.args))
        return None


class Trace(Struct, array_like=True):
    reads: list[Read]
    result: str


class Session[World]:
    """One process's answers about one unchanging world.

    `scope` keeps the traces of unrelated worlds apart. The job is cancelled once `flag` exists.
    """

    def __init__(self, world: World, cache: Cache, scope: str = "", flag: Path | None = None) -> None:
        self._world = world
        self._cache = cache
        self._scope = scope
        self._flag = flag
        self._digests: dict[Call, str] = {}
        self._unknown: set[Call] = set()
        self._values = LRUCache[Call, Any](VALUES_HELD)
        self._sparse_values = LRUCache[str, Any](SPARSE_BYTES_HELD, size_of)
        self._lock = threading.Lock()

    def work(self) -> JobWork[World]:
        """For a function that is not a task."""
        return JobWork(self, self._world, self._cache)

    def check(self) -> None:
        if self._flag and self._flag.exists():
            raise Cancelled

    def answer(self, call: Call) -> tuple[Any, str]:
        """A call's value and digest."""
        if call.task.is_sparse:
            return self._unpack(call), self._digests[call]
        with self._lock:
            if call in self._values:
                return self._values[call], self._digests[call]
        value = self._observe(call) if call.task.is_fact else self._load(call)
        with self._lock:
            self._values[call] = value
        return value, self._digests[call]

    def known(self, call: Call) -> str | None:
        """A call's digest, if traces vouch for it without any task being run."""
        self._settle(call, may_run=False)
        return self._digests.get(call)

    def _observe(self, call: Call) -> Any:
        value = call.task.function(self._world, *call.args)
        self._digests[call] = digest(value.stamp if isinstance(value, Deferred) else value)
        return value

    def _unpack(self, call: Call) -> Any:
        """Sparse values are held by digest, since several tasks often hand on the same one."""
        self._settle(call, may_run=True)
        with self._lock, suppress(KeyError):
            return self._sparse_values[self._digests[call]]
        value = self._load(call)
        with self._lock, suppress(ValueError):  # It is too large to hold.
            self._sparse_values[self._digests[call]] = value
        return value

    def _load(self, call: Call) -> Any:
        """The cache may drop a value at any moment, even one that has just been made."""
        self._settle(call, may_run=True)
        for _ in range(LOAD_ATTEMPTS):
            with suppress(CacheMiss):
                return self._cache.load(self._digests[call], call.task.result_type)
            self._run(call)
        raise Fault(f"The cache in {self._cache.root} keeps losing what is written to it.")

    def _settle(self, call: Call, *, may_run: bool) -> None:
        """Find a call's digest. Traces can chain through a whole shot, so they are walked with a stack of our own."""
        searches: list[tuple[Call | None, Iterator[Call]]] = [(None, iter([call]))]
        while searches:
            sought, search = searches[-1]
            needed = next(search, None)
            if needed is None:
                searches.pop()
                if sought and sought not in self._digests:
                    self._run_once(sought) if may_run else self._unknown.add(sought)
            elif needed not in self._digests and (may_run or needed not in self._unknown):
                self.check()
                if needed.task.is_fact:
                    self.answer(needed)
                else:
                    searches.append((needed, self._search_traces(needed)))

    def _search_traces(self, call: Call) -> Iterator[Call]:
        """Take a call's digest from the first trace that still holds. Each call that is yielded must be settled first.

        Reads are checked in order, so each is one that the task itself would make now.
        """
        for trace in self._traces(call):
            for read in trace.reads:
                if not (needed := read.call()):
                    break
                yield needed
                if self._digests.get(needed) != read.digest:
                    break
            else:
                self._digests[call] = trace.result
                return

    def _trace_file(self, call: Call) -> Path:
        return self._cache.path("traces", digest((code_version(), self._scope, call.task.name, call.args)))

    def _traces(self, call: Call) -> list[Trace]:
        with suppress(OSError, DecodeError, UnicodeDecodeError):
            return msgpack.decode(self._trace_file(call).read_bytes(), type=list[Trace])
        return []

    def _acquire(self, lock: FileLock) -> None:
        with reporting("write to the cache in", self._cache.root):
            lock.acquire(poll_interval=0.004)

    def _run_once(self, call: Call) -> None:
        """Wait for a worker that is making the same result. Calls form no cycle, so neither do waits."""
        lock = FileLock(self._trace_file(call).with_suffix(".lock"))
        despite_deletion(lambda: self._acquire(lock))
        try:
            for needed in self._search_traces(call):
                self._settle(needed, may_run=True)
            if call not in self._digests:
                self._run(call)
        finally:
            with suppress(OSError):  # At worst, two workers now make the same result.
                Path(lock.lock_file).unlink()
            lock.release()

    def _run(self, call: Call) -> None:
        self.check()
        work = Work(self)
        result = self._cache.store(call.task.run(work, *call.args), compressed=call.task.is_sparse)
        reads = [Read(made.task.name, Raw(msgpack.encode(made.args)), seen) for made, seen in work.reads.items()]
        traces = [Trace(reads, result), *self._traces(call)]
        # Windows does not replace a file that is being read, and a lost trace costs only time.
        with suppress(Fault), atomic(self._trace_file(call), disposable=True) as draft:
            draft.write_bytes(msgpack.encode(traces[:TRACES_KEPT]))
        self._digests[call] = result
