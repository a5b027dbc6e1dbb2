"""Pure functions whose results are cached under what they read.

A task sees the outside world only through other tasks and through facts. Each result is stored
with a trace: the calls that it made and the digest of each answer. It is reused when those calls
still give those digests, so a result that comes out unchanged stops an edit from spreading.
"""

from __future__ import annotations

import sys
import threading
from collections import OrderedDict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, cached_property, update_wrapper
from pathlib import Path
from typing import Any, Concatenate, Generic, ParamSpec, TypeVar, get_type_hints

import msgspec
from filelock import FileLock

from twinplate.core.errors import Cancelled, Fault
from twinplate.core.files import atomic, reporting
from twinplate.core.jobs.cache import Cache, digest

World = TypeVar("World")
Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
Call = tuple[str, tuple[str | int | None, ...]]

LOADS = 5
TRACES_KEPT = 6
"""Per call, so that undo finds its results again."""
VALUES_HELD = 36 if sys.platform == "darwin" else 200
"""Each holds a file open. macOS allows a process 256, and Linux 1024."""

_TASKS: dict[str, Task[..., Any]] = {}


class Trace(msgspec.Struct, array_like=True):
    reads: list[tuple[Call, str]]
    result: str


@cache
def code_version() -> str:
    """Results of other code are not ours to reuse."""
    return digest(
        [file.read_text("utf-8") for file in sorted(Path(__file__).parents[1].rglob("*.py"), key=Path.as_posix)]
    )


class Task(Generic[Arguments, Result]):
    """A function of a `Work` and of positional strings and integers."""

    def __init__(self, function: Callable[..., Result], *, stored: bool) -> None:
        self.function = function
        self.stored = stored
        self.name = f"{function.__module__}.{function.__qualname__}"
        update_wrapper(self, function)
        _TASKS[self.name] = self

    def __call__(self, work: Work[Any], /, *args: Arguments.args, **_: Arguments.kwargs) -> Result:
        call: Any = self.name, args
        value, work.reads[call] = work.session.answer(call)
        return value

    def receipt(self, work: Work[Any], /, *args: Arguments.args, **_: Arguments.kwargs) -> str:
        """Make the result, and return only the digest under which the cache holds it."""
        call: Any = self.name, args
        self(work, *args, **_)
        return work.reads[call]

    def known(self, work: Work[Any], /, *args: Arguments.args, **_: Arguments.kwargs) -> str | None:
        """The result's digest, if the cache can vouch for it without any task being run."""
        call: Any = self.name, args
        return work.session.known(call)

    def __reduce__(self) -> str:
        return self.function.__qualname__

    @cached_property
    def kind(self) -> Any:
        return get_type_hints(self.function)["return"]


def task(function: Callable[Concatenate[Work[Any], Arguments], Result]) -> Task[Arguments, Result]:
    """Cache a function on disk. Its return annotation says how to read the result back."""
    return Task(function, stored=True)


def fact(function: Callable[Concatenate[Work[Any], Arguments], Result]) -> Task[Arguments, Result]:
    """Mark a cheap function that looks at `work.world`. Every job asks it again."""
    return Task(function, stored=False)


@dataclass
class Work(Generic[World]):
    """What a running task holds: the way to other tasks, and the record of those that it called."""

    session: Session[World]
    reads: dict[Call, str] = field(default_factory=dict)

    @property
    def world(self) -> World:
        """For facts. A stored task may use only those parts of it that a fact has just described."""
        return self.session.world

    def check(self) -> None:
        """Raise `Cancelled` if the job was. Long loops call this."""
        self.session.check()


class Session(Generic[World]):
    """One process's answers about one unchanging world.

    `scope` keeps the traces of unrelated worlds apart. The job is cancelled once `flag` exists.
    """

    def __init__(self, world: World, cache: Cache, scope: str = "", flag: Path | None = None) -> None:
        self.world = world
        self.cache = cache
        self._scope = scope
        self._flag = flag
        self._digests: dict[Call, str] = {}
        self._unknown: set[Call] = set()
        self._values: OrderedDict[Call, Any] = OrderedDict()
        self._lock = threading.Lock()

    def check(self) -> None:
        if self._flag and self._flag.exists():
            raise Cancelled

    def beside(self, world: World, name: str) -> Session[World]:
        """A session of the same job about another world, which is derived from this one."""
        return Session(world, self.cache, f"{self._scope} {name}", self._flag)

    def answer(self, call: Call) -> tuple[Any, str]:
        """A call's value and digest."""
        with self._lock:
            if call in self._values:
                self._values.move_to_end(call)
                return self._values[call], self._digests[call]
        task = _TASKS[call[0]]
        if not task.stored:
            value = task.function(Work(self), *call[1])
            self._digests[call] = digest(value)
        else:
            value = self._loaded(call)
        with self._lock:
            self._values[call] = value
            if len(self._values) > VALUES_HELD:
                self._values.popitem(last=False)
        return value, self._digests[call]

    def _loaded(self, call: Call) -> Any:
        """The cache may drop a value at any moment, even one that has just been made."""
        name = self.digest(call)
        for _ in range(LOADS):
            with suppress(KeyError):
                return self.cache.load(name, _TASKS[call[0]].kind)
            name = self._digests[call] = self._compute(call)
        raise Fault(f"The cache in {self.cache.root} keeps losing what is written to it.")

    def digest(self, call: Call) -> str:
        """A call's digest, without loading its value if a trace vouches for it."""
        if call not in self._digests:
            self.check()
            if not _TASKS[call[0]].stored:
                return self.answer(call)[1]
            self._digests[call] = self._recall(call, self.digest) or self._compute_once(call)
        return self._digests[call]

    def known(self, call: Call) -> str | None:
        if call in self._digests or not _TASKS[call[0]].stored:
            return self.digest(call)
        if call in self._unknown or not (found := self._recall(call, self.known)):
            self._unknown.add(call)
            return None
        return self._digests.setdefault(call, found)

    def _trace_file(self, call: Call) -> Path:
        return self.cache.path("traces", digest((code_version(), self._scope, call)))

    def _traces(self, call: Call) -> list[Trace]:
        with suppress(OSError, msgspec.DecodeError, UnicodeDecodeError):
            return msgspec.msgpack.decode(self._trace_file(call).read_bytes(), type=list[Trace])
        return []

    def _recall(self, call: Call, digest_of: Callable[[Call], str | None]) -> str | None:
        # Reads are checked in order, so each is one that the task itself would make now.
        for trace in self._traces(call):
            if all(read[0] in _TASKS and digest_of(read) == seen for read, seen in trace.reads):
                return trace.result
        return None

    def _compute_once(self, call: Call) -> str:
        """Wait for a worker that is making the same result. Calls form no cycle, so neither do waits."""
        lock = FileLock(self._trace_file(call).with_suffix(".lock"))
        with reporting("write to the cache in", self.cache.root):
            lock.acquire(poll_interval=0.004)
        try:
            return self._recall(call, self.digest) or self._compute(call)
        finally:
            lock.release()

    def _compute(self, call: Call) -> str:
        self.check()
        work = Work(self)
        result = self.cache.store(_TASKS[call[0]].function(work, *call[1]))
        traces = [Trace(list(work.reads.items()), result), *self._traces(call)]
        # Windows does not replace a file that is being read, and a lost trace costs only time.
        with suppress(Fault), atomic(self._trace_file(call)) as draft:
            draft.write_bytes(msgspec.msgpack.encode(traces[:TRACES_KEPT]))
        return result
