"""Pure functions whose results are cached under what they read.

A *fact* is a cheap function of the world. A *task* is never shown the world: it can only call facts and other
tasks, so all that it reads is traced.
"""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, update_wrapper
from types import GenericAlias
from typing import Any, Concatenate, NamedTuple, Protocol, get_type_hints

from msgspec import msgpack

from twinplate.core.jobs.cache import Cache

TASKS: dict[str, Task[..., Any]] = {}
"""By the names that traces know them under."""


class Call(NamedTuple):
    task: Task[..., Any]
    args: tuple[Any, ...]


@dataclass(frozen=True)
class Deferred[Value]:
    """A fact that is too costly to read at once, such as a file. Only its stamp is traced."""

    stamp: object
    """Something that changes whenever what `read` gives does."""
    read: Callable[[], Value]


class Answers(Protocol):
    """Whatever answers calls: a `Session`."""

    def answer(self, call: Call) -> tuple[Any, str]: ...

    def known(self, call: Call) -> str | None: ...

    def check(self) -> None: ...


@dataclass
class Work:
    """What a running task holds: the way to other tasks, and the record of those that it called."""

    _session: Answers
    reads: dict[Call, str] = field(default_factory=dict, kw_only=True)

    def ask(self, call: Call) -> Any:
        value, self.reads[call] = self._session.answer(call)
        return value

    def check(self) -> None:
        """Raise `Cancelled` if the job was. Long loops call this."""
        self._session.check()


@dataclass
class JobWork[World](Work):
    """What a job's own function holds. Its result is never cached, so it may see the world and the cache."""

    world: World
    cache: Cache

    def known(self, call: Call) -> str | None:
        """A call's digest, if the cache can vouch for it without any task being run."""
        return self._session.known(call)


def positional(function: Callable[..., object], args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[Any, ...]:
    """A function's arguments after its first, so that a call has one key however it is spelt."""
    if not kwargs:
        return args
    bound = inspect.signature(function).bind(None, *args, **kwargs)
    bound.apply_defaults()
    if bound.kwargs:
        raise TypeError(f"{function.__name__} cannot be cached, since {', '.join(bound.kwargs)} is keyword-only")
    return bound.args[1:]


class Task[**Arguments, Value]:
    """Its arguments, after the first, are small and hashable. Its annotations say how to read them back."""

    def __init__(self, function: Callable[..., Value], *, is_fact: bool = False, is_sparse: bool = False) -> None:
        self.function = function
        self.is_fact = is_fact
        self.is_sparse = is_sparse
        self.name = f"{function.__module__}.{function.__qualname__}"
        update_wrapper(self, function)
        TASKS[self.name] = self

    def __call__(self, work: Work, /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Value:
        return work.ask(self.call(*args, **kwargs))

    def call(self, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Call:
        return Call(self, positional(self.function, args, kwargs))

    def digest(self, work: Work, /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> str:
        """Make the result, and return only the digest under which the cache holds it."""
        call = self.call(*args, **kwargs)
        work.ask(call)
        return work.reads[call]

    def run(self, work: Work, *args: Any) -> Value:
        return self.function(work, *args)

    def __reduce__(self) -> str:
        return self.function.__qualname__

    @cached_property
    def result_type(self) -> Any:
        return get_type_hints(self.function)["return"]

    @property
    def argument_types(self) -> list[Any]:
        hints = get_type_hints(self.function)
        _, *names = inspect.signature(self.function).parameters
        return [hints.get(name, Any) for name in names]

    @cached_property
    def argument_decoder(self) -> msgpack.Decoder[Any]:
        return msgpack.Decoder(GenericAlias(tuple, tuple(self.argument_types)))


def task[**Arguments, Value](function: Callable[Concatenate[Work, Arguments], Value]) -> Task[Arguments, Value]:
    """Cache a function of a `Work` on disk."""
    return Task(function)


def sparse_task[**Arguments, Value](function: Callable[Concatenate[Work, Arguments], Value]) -> Task[Arguments, Value]:
    """A task whose result is mostly runs of one value, as a matte is. It is compressed, and so is not mapped."""
    return Task(function, is_sparse=True)


def fact[**Arguments, Value](function: Callable[Concatenate[Any, Arguments], Value]) -> Task[Arguments, Value]:
    """Mark a cheap function of the world. Tasks call it with their `Work`, and every job asks it afresh."""
    return Task(function, is_fact=True)
